"""From gathered people to their imputer, and from its draws to an imputed set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from lungrisk.arrays import Bools, Indices
from lungrisk.cohorts.cohort import DESCRIBED, OLDEST, Cohort, combined, notes_of
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.gather import Gathered
from lungrisk.cohorts.groups import known_levels_of, levels_of
from lungrisk.cohorts.imputation.chain import Imputer, Values, outcome_predictors
from lungrisk.cohorts.imputation.histories import NEVER_IMPUTED, asked_of, children_of, with_relatives
from lungrisk.cohorts.imputation.records import Records, as_observed
from lungrisk.cohorts.sample import Sample
from lungrisk.models.catalogue import MADE_ELSEWHERE, known_variables, own_variables
from lungrisk.people.derivation import with_derivable
from lungrisk.people.variable import Variable
from lungrisk.scoring.checked_rule import CheckedRule
from lungrisk.scoring.plan import Plan, Scored
from lungrisk.scoring.request import Request


def can_be_imputed(variable: Variable) -> bool:
    """An outcome cannot, nor a risk made elsewhere."""
    return variable.name not in NEVER_IMPUTED and variable.description != MADE_ELSEWHERE


def variables_for_scoring(
    plan: Plan, rules: Sequence[CheckedRule], request: Request
) -> tuple[dict[str, Variable], list[str]]:
    """The variables to gather, which describe the people and impute their gaps; and the names that results need."""
    models = [chosen.model for chosen in plan.models]
    models += [chosen.model for rule in rules for chosen in rule.models]
    read = [name for model in models for name in model.inputs]
    read += [name for rule in rules for name in rule.variables]
    stand_ins = [stand_in.variable for model in models for stand_in in model.stand_ins.values()]
    # A parent that only stands in for its child, as copd does for emphysema, is drawn as a parent.
    stand_ins = [name for name in stand_ins if set(read).isdisjoint(children_of(name))]
    known = known_variables() | {
        name: variable for name, variable in own_variables(models).items() if can_be_imputed(variable)
    }
    needed = [name for name in dict.fromkeys([*read, *stand_ins]) if name in known and can_be_imputed(known[name])]
    wanted = [*DESCRIBED, *with_relatives(needed)] if request.imputes else DESCRIBED
    at_hand = with_derivable(plan.available | request.elsewhere)
    return {name: known[name] for name in wanted if name in at_hand}, needed


def imputer_for(files: Mapping[str, Gathered], design: Design) -> Imputer:
    """One model for all the files, given by name, so that one can borrow from another."""
    cohorts = [file.cohort for file in files.values()]
    cohort = combined(cohorts)
    variables = {
        name: variable
        for file in files.values()
        for name, variable in file.asked.variables.items()
        if can_be_imputed(variable)
    }
    needed = [name for file in files.values() for name in file.asked.needed if name in variables]
    outcomes = [] if design.impute_without_outcome else _outcome_columns(cohorts, cohort)
    in_file = _members(files, cohort.size) if len(files) > 1 else {}
    everyone = Sample(cohort, np.arange(cohort.size))
    in_level = {} if design.cohort is None else known_levels_of(everyone, design.cohort)
    return Imputer(
        variables=variables,
        needed=list(dict.fromkeys(needed)),
        values=_values_to_impute_from({name: cohort.traits[name] for name in variables}, files),
        ranges=cohort.ranges,
        predictors=[
            *(column for columns in outcomes for column in columns),
            # With a column for every file, one that lacks a variable is taken to be like the average of the others.
            *in_file.values(),
            *_design_columns(everyone, design, variables),
        ],
        is_case=np.any([is_case for is_case, *_ in outcomes], axis=0) if outcomes else None,
        cohorts=in_file | in_level,
        seed=design.seed,
    )


def rows_by_file(files: Mapping[str, Gathered]) -> dict[str, slice]:
    """Each file's people, among those of the imputer."""
    ends = accumulate((file.cohort.size for file in files.values()), initial=0)
    return {name: slice(start, stop) for name, (start, stop) in zip(files, pairwise(ends), strict=True)}


def _members(files: Mapping[str, Gathered], size: int) -> dict[str, Bools]:
    members = {}
    for name, rows in rows_by_file(files).items():
        members[name] = np.zeros(size, dtype=bool)
        members[name][rows] = True
    return members


def _values_to_impute_from(observed: Mapping[str, Values], files: Mapping[str, Gathered]) -> dict[str, Values]:
    """With what only records show. A top code becomes a gap; an assumed value fills one, if any value is recorded."""
    values = dict(observed)
    rows = rows_by_file(files)
    for name in observed:
        if not (~np.isnan(observed[name]) & asked_of(name, observed)).any():
            continue
        for label, file in files.items():
            for records in file.records:
                people = records.prepared.people
                is_top_code = people.marked(name, "capped") & (name in file.asked.imputable)
                differs = is_top_code | people.marked(name, "assumed")
                if not differs.any():
                    continue
                if values[name] is observed[name]:
                    values[name] = observed[name].copy()
                places = rows[label].start + records.places[differs]
                values[name][places] = np.where(is_top_code, np.nan, people[name])[differs]
    return values


def _outcome_columns(cohorts: Sequence[Cohort], whole: Cohort) -> list[list[Values]]:
    """For each outcome that any file has."""
    columns = []
    for name in dict.fromkeys(name for cohort in cohorts for name in cohort.follow_up):
        if shared := whole.follow_up.get(name):
            columns.append(outcome_predictors(shared.event, shared.time))
            continue
        events, times = [], []
        for cohort in cohorts:
            follow_up = cohort.follow_up.get(name)
            unknown = np.full(cohort.size, np.nan)
            events.append(unknown if follow_up is None else follow_up.event)
            times.append(unknown if follow_up is None else follow_up.time)
        known_times = [time for time in times if time is not None]
        time = np.concatenate(known_times) if len(known_times) == len(cohorts) else None
        columns.append(outcome_predictors(np.concatenate(events), time))
    return columns


def _design_columns(everyone: Sample, design: Design, variables: Mapping[str, Variable]) -> list[Values]:
    """Whatever the analysis tells people apart by, the imputation must know of too."""
    cohort = everyone.cohort
    columns: list[Values] = []
    for name in cohort.words:
        columns += levels_of(everyone, name).values()
    for name in filter(None, (design.cohort, *design.measurements)):
        values = cohort.traits.get(cohort.meanings.get(name, name))
        if values is not None and cohort.meanings.get(name) not in variables:
            is_missing = np.isnan(values)
            mean = 0 if is_missing.all() else float(np.nanmean(values))
            columns += [is_missing, np.nan_to_num(values, nan=mean)]
    if design.weights and cohort.survey:
        survey, places = cohort.survey
        columns.append(np.log(np.where(places >= 0, survey.weights[places], survey.weights.mean())))
    return columns


def imputed_cohort(file: Gathered, drawn: Mapping[str, Values]) -> Cohort:
    """Those with gaps are completed from the values drawn for this file, and scored again."""
    recorded, plan, variables = file.cohort, file.asked.plan, file.asked.variables
    cohort = replace(
        recorded,
        observed=recorded,
        smoking_status=recorded.smoking_status.copy(),
        risks=dict(recorded.risks),
        answers=dict(recorded.answers),
        traits=dict(recorded.traits),
        notes=dict(recorded.notes),
        ranks={},
    )
    for records in file.records:
        scored = plan.score_prepared(records.completed(plan, drawn))
        people, places = scored.prepared.people, records.places
        cohort.smoking_status[places] = people["smoking_status"]
        for column in recorded.risks:
            _overwrite(cohort.risks, recorded.risks, column, places, scored.risks[column].values)
        for rule in recorded.answers:
            _overwrite(cohort.answers, recorded.answers, rule, places, scored.answers[rule])
        for name in variables:
            _overwrite(cohort.traits, recorded.traits, name, places, as_observed(people, name, float))
        if OLDEST in recorded.traits:
            # A drawn age is the person's age, for a model's age limits as it is for the rule's.
            has_age = places[~people.has_range("age")]
            _overwrite(cohort.traits, recorded.traits, OLDEST, has_age, np.full(has_age.size, np.nan))
        _count_notes_again(cohort, records, plan, scored)
    return cohort


def _overwrite(
    imputed: dict[str, Values], recorded: Mapping[str, Values], name: str, places: Indices, values: Values
) -> None:
    """An imputed set shares each array with the recorded cohort until one of its values differs."""
    if imputed[name] is recorded[name]:
        if np.array_equal(recorded[name][places], values.astype(recorded[name].dtype), equal_nan=True):
            return
        imputed[name] = recorded[name].copy()
    imputed[name][places] = values


def _count_notes_again(cohort: Cohort, records: Records, plan: Plan, completed: Scored) -> None:
    """What was said of these people as recorded gives way to what is said of them now. Some gaps may remain."""
    had_lung_cancer = cohort.had_lung_cancer[records.places]
    if not records.notes:
        records.notes.update(notes_of(plan.score_prepared(records.as_recorded()), had_lung_cancer))
    for key, counts in notes_of(completed, had_lung_cancer).items():
        cohort.notes[key] = cohort.notes[key] + counts - records.notes[key]
