"""Read and score one file for a study, and record how."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lungrisk.cohorts.cohort import Cohort, Gatherer
from lungrisk.cohorts.columns import NamedColumns
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.flow import LeftOut
from lungrisk.cohorts.follow_up import find_outcomes
from lungrisk.cohorts.imputation.histories import NEVER_IMPUTED, with_relatives
from lungrisk.cohorts.imputation.records import Records
from lungrisk.cohorts.sampling import (
    FEWEST_CLUSTERS,
    design_for,
    has_enough_clusters,
    too_few_clusters,
    without_body_weight,
)
from lungrisk.errors import InputError, UsageError
from lungrisk.files.mapping import MappedColumn
from lungrisk.files.table import Table
from lungrisk.memory import Budget
from lungrisk.models.catalogue import MADE_ELSEWHERE, known_variables, own_variables
from lungrisk.people.derivation import with_derivable
from lungrisk.people.reasons import ReasonKind
from lungrisk.people.variable import Variable, plain_name
from lungrisk.results.identifying import shown_condition
from lungrisk.scoring.checked_rule import CheckedRule
from lungrisk.scoring.coverage import by_reason
from lungrisk.scoring.file_checks import refuse_heaped_codes
from lungrisk.scoring.model_set import SHARE_FOR_A_DEFAULT
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.planning import make_plan
from lungrisk.scoring.request import Request
from lungrisk.scoring.tally import Tally
from lungrisk.validation.age_limits import age_limits_of
from lungrisk.validation.analyses.description import DESCRIBED
from lungrisk.validation.populations import companion_of
from lungrisk.validation.source import CohortSource
from lungrisk.wording import SentenceWithCounts, listed, people_count, prefixed

_MOST_OPEN_ENDED = 0.05


@dataclass(frozen=True)
class Intake:
    name: str
    # As messages call the file.
    table: str
    cohort: Cohort
    source: CohortSource
    # With this file's own weights, strata and clusters.
    design: Design
    # Why an outcome that the file has cannot be studied.
    skipped: list[str]
    # For imputation: the variables that results need, and all that may be drawn or help to; the people with gaps
    # in the first; and the variables for lack of which someone had no result.
    plan: Plan
    needed: list[str]
    variables: dict[str, Variable]
    records: list[Records]
    lacking: set[str]


def take_in(
    table: Table, request: Request, design: Design, *, name: str, on_progress: Callable[[int], None] | None = None
) -> Intake:
    """The request must also read the design's variables."""
    request = without_body_weight(request, design)
    named_models = request.models or ()
    wanted = (companion_of(named_models[0], it) for it in named_models if design.own_population)
    companions = {it.column: it for it in wanted if it not in named_models}
    planned = make_plan(table, replace(request, extras=(*request.extras, *companions.values())))
    plan = planned.plan
    design = design_for(table, plan, request, design)
    outcomes, skipped = find_outcomes(table.name, plan.available, design)
    if outcomes and request.models == ():
        raise UsageError("There is no model to validate. Name one with -m, or leave -m out.")
    if outcomes and not plan.models:
        raise InputError(
            f"No model can score {SHARE_FOR_A_DEFAULT:.0%} of {table.name}. `--assume reference` supplies the "
            "predictors that a file lacks altogether; -m runs a model on whoever it can score.\n"
            + "\n".join(f"  {line}" for line in (*by_reason(planned.not_run), *plan.hints))
        )
    named = NamedColumns.find(table, plan, design, request.layout.spelling)
    if design.marker in named.columns:
        marker_variable = Variable(plain_name(design.marker), "number", "The marker")
        refuse_heaped_codes(table, plan, MappedColumn(marker_variable, named.columns[design.marker]))
    elif design.marker and (mapped := plan.mapping.sources.get(named.variables[design.marker])):
        refuse_heaped_codes(table, plan, mapped)
    rules = [it for it in plan.rules if it.rule.id != design.first_stage]
    needed, variables = _for_imputation(plan, rules, request)
    # In bytes: what is held of each person, and the working arrays of an analysis.
    each = 40 + 6 * len(variables) + 24 * len(plan.models) + 80 * len(outcomes)
    budget = Budget(each, "Name fewer models with -m, or one --outcome")
    # Those whom --where keeps cannot be counted beforehand.
    budget.check(table.count() if plan.where is None else 0)

    def on_batch(tally: Tally) -> None:
        budget.check(tally.people)
        if on_progress:
            on_progress(tally.rows_read)

    imputable = variables.keys() & with_relatives(needed) if design.imputes else ()
    cohort, tally, records = Gatherer(planned, design, named, outcomes, [*variables], imputable).gather(table, on_batch)
    _require_an_end(table, plan, cohort)
    for outcome in outcomes:
        outcome.refuse_unequal_loss(cohort.follow_up[outcome.event], table.name)
    _require_clusters(table, design, cohort)
    if design.marker:
        marker = cohort.traits[cohort.meanings.get(design.marker, design.marker)]
        if np.unique(marker[~np.isnan(marker)]).size < 2:
            raise InputError(
                f"The marker {design.marker} has fewer than two values in {table.name}. Check that column."
            )

    not_run = planned.not_run
    for shortfall in planned.passed_over:
        model_id = shortfall.model.model.id
        not_run[model_id] = SentenceWithCounts(not_run[model_id], f"can score too few. {shortfall.cure}".strip())
    source = CohortSource(
        models=tuple(it for it in plan.models if it.column not in companions),
        results=tuple(plan.results),
        rules=tuple(it.rule for it in rules),
        first_stage=plan.rules[-1].rule if design.first_stage else None,
        where=shown_condition(table, plan, request.where, plan.where) if request.where and plan.where else None,
        conditions={one.rule.id: shown_condition(table, plan, one.rule.condition, one.condition) for one in plan.rules},
        synthetic=tally.synthetic > 0,
        records_deaths="death" in plan.available,
        layout=request.layout.name,
        fitted_here=tuple(it.column for it in plan.models if request.layout.study in it.model.fitted_to),
        as_of=plan.as_of,
        censor_date=plan.censor_date,
        age_limits={checked.rule.id: ages for checked in plan.rules if (ages := age_limits_of(checked.condition))},
        assumed=dict(sorted(tally.assumed.items())),
        not_run=not_run,
        # What is said of the table itself holds counts.
        remarks=tuple(SentenceWithCounts(text) if text in table.remarks else text for text in plan.remarks),
        warnings=(*plan.hints, *_month_warnings(cohort), *_survey_warnings(design, cohort)),
        filtered=Counter({LeftOut.FAILS_WHERE: tally.where_false, LeftOut.WHERE_UNKNOWN: tally.where_unknown}),
    )
    results = [*(it.column for it in plan.models), *(it.rule.id for it in rules)]
    reasons = [reason for column in results for reason in tally.reasons[column]]
    lacking = {reason.variable for reason in reasons if reason.kind is ReasonKind.MISSING} | {"smoking_status"}
    return Intake(name, table.name, cohort, source, design, skipped, plan, needed, variables, records, lacking)


def _for_imputation(plan: Plan, rules: list[CheckedRule], request: Request) -> tuple[list[str], dict[str, Variable]]:
    """A risk made elsewhere is never imputed."""
    models = [it.model for it in (*plan.models, *(model for rule in rules for model in rule.models))]
    needed = [*(name for it in models for name in it.inputs), *(name for it in rules for name in it.variables)]
    needed += [it.variable for model in models for it in model.stand_ins.values()]
    known = known_variables() | {
        name: it for name, it in own_variables(models).items() if it.description != MADE_ELSEWHERE
    }
    needed = [name for name in dict.fromkeys(needed) if name in known and name not in NEVER_IMPUTED]
    wanted = dict.fromkeys((*DESCRIBED, *(with_relatives(needed) if request.imputes else ())))
    at_hand = with_derivable(plan.available | request.elsewhere)
    return needed, {name: known[name] for name in wanted if name in at_hand}


def _require_clusters(table: Table, design: Design, cohort: Cohort) -> None:
    if design.cluster is None or cohort.design_rows is None:
        return
    cure = "" if design.strata else "If they are numbered within strata, name those with --strata."
    if cohort.design_rows.select(pl.selectors.by_name("stratum", "cluster", require_all=False)).n_unique() == 1:
        raise too_few_clusters(design, 1, f"the people of {table.name}", cure)
    assert cohort.survey is not None
    survey, places = cohort.survey
    if not has_enough_clusters(survey):
        raise too_few_clusters(design, survey.clusters, f"the people of {table.name}", cure, survey.effective_clusters)
    kept = survey.take(places[places >= 0])
    if 0 < kept.effective_clusters < FEWEST_CLUSTERS:
        unstratified, cure = replace(design, strata=None), "Widen --where."
        raise too_few_clusters(unstratified, kept.occupied_clusters, "the people kept", cure, kept.effective_clusters)


def _month_warnings(cohort: Cohort) -> list[str]:
    people = max((follow_up.counts.dated_by_month for follow_up in cohort.follow_up.values()), default=0)
    if not people:
        return []
    text = "A date of diagnosis or death has no day for {}, so the middle of its month is used."
    return [SentenceWithCounts(text.format(people_count(people)), text.format("some people"))]


def _survey_warnings(design: Design, cohort: Cohort) -> list[str]:
    if cohort.survey is None:
        return []
    (survey, places), warnings = cohort.survey, []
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


def _require_an_end(table: Table, plan: Plan, cohort: Cohort) -> None:
    """With dates but no end to follow-up, only those who had an event would have a time."""
    if plan.censor_date is not None or not plan.mapping.sources.keys() & {"lung_cancer_date", "death_date"}:
        return
    for follow_up in cohort.follow_up.values():
        open_ended = (follow_up.event == 0) & ~follow_up.known
        if open_ended.mean() > _MOST_OPEN_ENDED:
            raise InputError(
                f"{table.name} has dates of events, but does not say when follow-up ended for "
                f"{people_count(int(open_ended.sum()))} without one. Give the last day on which an event would have "
                "been recorded, as in --censor-date 2022-12-31, or fill in a censor_date column."
            )
