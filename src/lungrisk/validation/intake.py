"""Read and score one file for a study, and record how."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lungrisk.cohorts.age_limits import age_limits_of
from lungrisk.cohorts.baseline_conditions import refuse_where_on_follow_up
from lungrisk.cohorts.budget import Budget
from lungrisk.cohorts.cohort import Cohort
from lungrisk.cohorts.columns import NamedColumns
from lungrisk.cohorts.flow import LeftOut
from lungrisk.cohorts.follow_up import OutcomeColumns, find_outcomes
from lungrisk.cohorts.gather import Gathered, Gathering, Purpose, gather, require_clusters, require_usable_outcomes
from lungrisk.cohorts.imputation.histories import with_relatives
from lungrisk.cohorts.imputation.sets import variables_for_scoring
from lungrisk.cohorts.sampling import design_for, without_body_weight
from lungrisk.cohorts.undeclared_subcohort import column_of_a_subcohort
from lungrisk.errors import InputError, UsageError
from lungrisk.files.mapping import MappedColumn
from lungrisk.files.table import Table
from lungrisk.models.model import ModelAt
from lungrisk.people.reasons import ReasonKind
from lungrisk.people.variable import Variable, plain_name
from lungrisk.results.identifying import shown_condition
from lungrisk.scoring.checked_rule import CheckedRule
from lungrisk.scoring.coverage import by_reason
from lungrisk.scoring.file_checks import refuse_heaped_codes
from lungrisk.scoring.model_set import SHARE_FOR_A_DEFAULT
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.planning import Planned, make_plan
from lungrisk.scoring.request import Request
from lungrisk.validation.budget import study_budget
from lungrisk.validation.design import StudyDesign
from lungrisk.validation.lag import check_follow_up_options, with_models_at_lag
from lungrisk.validation.populations import companion_of
from lungrisk.validation.source import CohortSource
from lungrisk.wording import SentenceWithCounts, listed, people_count, prefixed


@dataclass(frozen=True, kw_only=True)
class Intake:
    name: str
    gathered: Gathered
    # The gathered people, or one imputed set of them.
    cohort: Cohort
    source: CohortSource
    # With this file's own weights, strata and clusters.
    design: StudyDesign
    # Why an outcome that the file has cannot be studied.
    skipped: list[str]
    # The variables for lack of which someone had no result.
    lacking: set[str]


def take_in(
    table: Table,
    request: Request,
    design: StudyDesign,
    *,
    name: str,
    budget_for: Callable[[Gathering], Budget] = study_budget,
    on_progress: Callable[[int], None] | None = None,
) -> Intake:
    """For a study of outcomes, the request must also read the design's variables."""
    request = without_body_weight(request, design)
    if design.matched_set:
        # A control can serve in several sets, and become a case later.
        request = replace(request, allow_repeated_ids=True)
    if design.is_only_matched:
        _refuse_options_that_need_a_cohort(design)
        request = replace(request, rules=())
    companions = _companions(request.models or ()) if design.own_population else {}
    planned = make_plan(table, replace(request, extras=(*request.extras, *companions.values())))
    plan = planned.plan
    design = design_for(table, plan, request, design)
    outcomes, skipped = find_outcomes(table.name, plan.available, design) if request.is_study else ([], [])
    if design.matched_set:
        # Sets are matched for one outcome: the first.
        outcomes = outcomes[:1]
    if outcomes:
        _require_a_model(table, request, planned)
        refuse_where_on_follow_up(plan, design)
    else:
        _refuse_options_that_need_an_outcome(table, design)
    check_follow_up_options(table.name, design, outcomes, plan.models)
    planned, at_lag = with_models_at_lag(planned, design.lag)
    companions |= at_lag
    rules = [checked for checked in plan.rules if checked.rule.id != design.first_stage]
    gathered = _gather(table, request, planned, design, outcomes, rules, budget_for, on_progress)

    results = [*(model.column for model in plan.models), *(checked.rule.id for checked in rules)]
    reasons = [reason for result in results for reason in gathered.tally.reasons[result]]
    return Intake(
        name=name,
        gathered=gathered,
        cohort=gathered.cohort,
        source=_source(table, request, design, gathered, rules, companions),
        design=design,
        skipped=skipped,
        lacking={reason.variable for reason in reasons if reason.kind is ReasonKind.MISSING} | {"smoking_status"},
    )


def require_times_for_horizons(intake: Intake) -> None:
    """Without times, an outcome is taken as known at the horizon, and the same cases would be given for each."""
    table, follow_up = intake.gathered.table, intake.cohort.follow_up
    if not follow_up:
        raise InputError(
            f"{table} has no outcome to study at several horizons. Give one --horizon. To select by a model at "
            "several, name each, as in -m bach@3,bach@6."
        )
    if intake.design.is_only_matched:
        raise UsageError(
            "Several horizons need people who stand for a cohort, and matched sets do so only with --weights. "
            "Give one --horizon, or each person's weight."
        )
    for event, of_event in follow_up.items():
        if of_event.time is None:
            raise InputError(
                f"{table} has no follow-up times for {event}, so its cases cannot be counted at several horizons. "
                "Give one --horizon, the time for which everyone was followed; or add followup_years."
            )


def _companions(models: Sequence[ModelAt]) -> dict[str, ModelAt]:
    """By result column: the first model at the horizons of the others, unless it was named so."""
    companions = [companion_of(models[0], model) for model in models]
    return {companion.column: companion for companion in companions if companion not in models}


def _require_a_model(table: Table, request: Request, planned: Planned) -> None:
    if request.models == ():
        raise UsageError("There is no model to validate. Name one with -m, or leave -m out.")
    if not planned.plan.models:
        raise InputError(
            f"No model can score {SHARE_FOR_A_DEFAULT:.0%} of {table.name}. `--assume reference` supplies the "
            "predictors that a file lacks altogether; -m runs a model on whoever it can score.\n"
            + "\n".join(f"  {line}" for line in (*by_reason(planned.not_run), *planned.plan.hints))
        )


def _refuse_options_that_need_an_outcome(table: Table, design: StudyDesign) -> None:
    options = {
        "--subcohort": design.subcohort,
        "--matched-set": design.matched_set,
        "--marker": design.marker,
        "--sensitivity": design.sensitivity,
        "--resamples": design.resamples,
        "--own-population": design.own_population,
    }
    for option, is_given in options.items():
        if is_given:
            raise InputError(
                f"{table.name} has no outcome to go with {option}. It needs lung_cancer or lung_cancer_death; or name "
                "another column of 0 and 1 with --outcome."
            )


def _refuse_options_that_need_a_cohort(design: StudyDesign) -> None:
    options = {
        "--by": design.by,
        "--marker": design.marker,
        "--sensitivity": design.sensitivity,
        "--resamples": design.resamples,
        "--own-population": design.own_population,
        "--first-stage": design.first_stage,
        "--off-target": design.off_target,
        "--risk-groups": design.risk_groups,
        "--eo-interval": design.eo_interval != "delta",
        "--whole-follow-up": design.whole_follow_up,
        "--censoring-by": design.censoring_by,
        "--strata": design.strata,
        "--cluster": design.cluster,
    }
    for option, is_given in options.items():
        if is_given:
            raise UsageError(
                f"{option} needs people who stand for a cohort, and matched sets do so only with --weights. Leave it "
                "out, or give each person's weight. For the sets of one subgroup, use --where."
            )


def _gather(
    table: Table,
    request: Request,
    planned: Planned,
    design: StudyDesign,
    outcomes: Sequence[OutcomeColumns],
    rules: Sequence[CheckedRule],
    budget_for: Callable[[Gathering], Budget],
    on_progress: Callable[[int], None] | None,
) -> Gathered:
    plan = planned.plan
    named = NamedColumns.find(table, plan, design, request.layout.spelling)
    if design.marker:
        _refuse_codes_in_marker(table, plan, named, design.marker)
    variables, needed = variables_for_scoring(plan, rules, request)
    asked = Gathering(
        purpose=Purpose.SCORING,
        planned=planned,
        design=design,
        named=named,
        outcomes=outcomes,
        variables=variables,
        needed=needed,
        imputable=variables.keys() & with_relatives(needed) if design.imputes else (),
    )
    gathered = gather(table, asked, budget_for(asked), on_progress)
    require_usable_outcomes(gathered)
    require_clusters(gathered)
    if design.marker:
        values = gathered.cohort.traits[named.variables.get(design.marker, design.marker)]
        if np.unique(values[~np.isnan(values)]).size < 2:
            raise InputError(
                f"The marker {design.marker} has fewer than two values in {table.name}. Check that column."
            )
    return gathered


def _refuse_codes_in_marker(table: Table, plan: Plan, named: NamedColumns, marker: str) -> None:
    if marker in named.columns:
        variable = Variable(plain_name(marker), "number", "The marker")
        refuse_heaped_codes(table, plan, MappedColumn(variable, named.columns[marker]))
    elif mapped := plan.mapping.sources.get(named.variables[marker]):
        refuse_heaped_codes(table, plan, mapped)


def _source(
    table: Table,
    request: Request,
    design: StudyDesign,
    gathered: Gathered,
    rules: Sequence[CheckedRule],
    companions: Collection[str],
) -> CohortSource:
    planned, plan, tally = gathered.asked.planned, gathered.asked.plan, gathered.tally
    not_run = planned.not_run
    for shortfall in planned.passed_over:
        model_id = shortfall.model.model.id
        not_run[model_id] = SentenceWithCounts(not_run[model_id], f"can score too few. {shortfall.cure}".strip())
    conditions, age_limits = {}, {}
    for checked in plan.rules:
        conditions[checked.rule.id] = shown_condition(table, plan, checked.rule.condition, checked.condition)
        if limits := age_limits_of(checked.condition):
            age_limits[checked.rule.id] = limits
    return CohortSource(
        models=tuple(model for model in plan.models if model.column not in companions),
        results=tuple(plan.results),
        rules=tuple(checked.rule for checked in rules),
        first_stage=plan.rules[-1].rule if design.first_stage else None,
        where=shown_condition(table, plan, request.where, plan.where) if request.where and plan.where else None,
        conditions=conditions,
        synthetic=tally.synthetic > 0,
        records_deaths="death" in plan.available,
        layout=request.layout.name,
        fitted_here=tuple(chosen.column for chosen in plan.models if request.layout.study in chosen.model.fitted_to),
        as_of=plan.as_of,
        censor_date=plan.censor_date,
        age_limits=age_limits,
        assumed=dict(sorted(tally.assumed.items())),
        not_run=not_run,
        remarks=remarks_on_reading(table, plan),
        warnings=(
            *_sample_warnings(table, design, gathered),
            *plan.hints,
            *_month_warnings(gathered.cohort),
            *_survey_warnings(design, gathered.cohort),
        ),
        filtered=Counter({LeftOut.FAILS_WHERE: tally.where_false, LeftOut.WHERE_UNKNOWN: tally.where_unknown}),
    )


def remarks_on_reading(table: Table, plan: Plan) -> tuple[str, ...]:
    """What is said of the table itself holds counts."""
    return tuple(SentenceWithCounts(text) if text in table.remarks else text for text in plan.remarks)


def _sample_warnings(table: Table, design: StudyDesign, gathered: Gathered) -> list[str]:
    follow_ups = gathered.cohort.follow_up.values()
    if design.is_weighted or design.matched_set or design.lead is not None or not follow_ups:
        return []
    is_case = np.zeros_like(gathered.is_kept)
    is_case[gathered.is_kept] = np.any([follow_up.event == 1 for follow_up in follow_ups], axis=0)
    column = column_of_a_subcohort(table, gathered.asked.plan, gathered.is_kept, is_case)
    if column is None:
        return []
    return [
        f"Is this file a case-cohort sample? Everyone without {column} = 1 is a case. If so, the risks, calibration "
        f"and net benefit here are wrong: give --subcohort {column} and --cohort-size."
    ]


def _month_warnings(cohort: Cohort) -> list[str]:
    people = max((follow_up.counts.dated_by_month for follow_up in cohort.follow_up.values()), default=0)
    if not people:
        return []
    text = "A date of diagnosis or death has no day for {}, so the middle of its month is used."
    return [SentenceWithCounts(text.format(people_count(people)), text.format("some people"))]


def _survey_warnings(design: StudyDesign, cohort: Cohort) -> list[str]:
    if cohort.survey is None:
        return []
    survey, places = cohort.survey
    warnings = []
    if outside := int(np.count_nonzero(places < 0)):
        lacking = listed(filter(None, (design.weights, design.strata, design.cluster)), "or")
        who = SentenceWithCounts(f"{outside:,} of {people_count(cohort.size)}.", "some people.")
        warnings.append(prefixed(f"Left out, for lack of a {lacking}: ", who))
    # Holding clusters out for a new model leaves strata with one, which is no fault of the file.
    if design.cluster and survey.lonely_clusters and design.lead is None:
        warnings.append(
            "Some strata have a single cluster. Each is compared with the overall mean, which widens intervals."
        )
    return warnings


def with_mixed_weights_noted(intakes: Sequence[Intake]) -> list[Intake]:
    """Where only some files have weights, the others say so. The combination repeats every file's warnings."""
    weighted = [intake.name for intake in intakes if intake.design.weights]
    noted = []
    for intake in intakes:
        if weighted and not intake.design.weights:
            text = (
                f"{intake.name} has no survey weights, so each of its people counts once. In the combined cohort, "
                f"the weights of {listed(weighted)} are scaled to average 1, so its totals stand for no population."
            )
            noted.append(replace(intake, source=replace(intake.source, warnings=(*intake.source.warnings, text))))
        else:
            noted.append(intake)
    return noted
