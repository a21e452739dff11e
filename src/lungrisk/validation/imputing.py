"""Complete a study's cohorts, one imputed set at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.cohorts.cohort import EVER_SMOKERS, EVERYONE, NOT_SCORED, NOTED, Cohort, combined
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.groups import known_levels_of, levels_of
from lungrisk.cohorts.imputation.chain import FEWEST_DONORS, Imputer, Values, outcome_predictors
from lungrisk.cohorts.imputation.histories import children_of
from lungrisk.cohorts.imputation.records import Records, as_observed, to_impute_from
from lungrisk.cohorts.sample import Sample
from lungrisk.people.reasons import Reason
from lungrisk.people.vocabulary import CURRENT, FORMER, NEVER, VARIABLES
from lungrisk.scoring.coverage import count_notes
from lungrisk.scoring.plan import Plan, Scored
from lungrisk.validation.intake import Intake
from lungrisk.wording import listed


def imputer_for(intakes: Sequence[Intake], design: Design) -> Imputer | None:
    """One model for all the cohorts, so that one can borrow from another. None if no gap that matters can be filled."""
    if not design.imputes or not any(it.records for it in intakes):
        return None
    cohort = combined([it.cohort for it in intakes])
    variables = {name: variable for it in intakes for name, variable in it.variables.items() if name in cohort.traits}
    events = dict.fromkeys(
        event for it in intakes for event in it.cohort.follow_up if not design.impute_without_outcome
    )
    outcomes = [_outcome(intakes, event) for event in events]
    batches = [
        replace(records, places=records.places + rows.start)
        for intake, rows in zip(intakes, _rows_of(intakes), strict=True)
        for records in intake.records
    ]
    values, ranges = to_impute_from({name: cohort.traits[name] for name in variables}, batches)
    imputer = Imputer(
        variables=variables,
        needed=[*dict.fromkeys(name for intake in intakes for name in _needed(intake))],
        values=values,
        ranges=ranges,
        predictors=[*(column for it in outcomes for column in it), *_of_the_design(intakes, cohort, design)],
        favoured=np.any([it[0] == 1 for it in outcomes], axis=0) if outcomes else None,
        cohorts=_cohorts(intakes, cohort, design),
        seed=design.seed,
    )
    lacking = {name for intake in intakes for name in intake.lacking}
    matters = any(name in lacking for name in imputer.filled) or ranges.keys() & imputer.targets
    return imputer if matters else None


def _needed(intake: Intake) -> list[str]:
    """But for a parent that only stands in for its child, as copd does for emphysema: it is drawn as a parent."""
    plan = intake.plan
    models = [*plan.models, *(model for rule in plan.rules for model in rule.models)]
    read = {name for model in models for name in model.model.inputs}.union(*(rule.variables for rule in plan.rules))
    return [name for name in intake.needed if name in read or read.isdisjoint(children_of(name))]


def _rows_of(intakes: Sequence[Intake]) -> list[slice]:
    """Each file's people, among those of all the files."""
    return [slice(*ends) for ends in pairwise(accumulate((intake.cohort.size for intake in intakes), initial=0))]


def _cohorts(intakes: Sequence[Intake], cohort: Cohort, design: Design) -> dict[str, Bools]:
    """The files, if there are several, and the levels of `--cohort`."""
    cohorts = {}
    if len(intakes) > 1:
        for intake, rows in zip(intakes, _rows_of(intakes), strict=True):
            cohorts[intake.name] = np.zeros(cohort.size, dtype=bool)
            cohorts[intake.name][rows] = True
    if design.cohort is not None:
        cohorts |= known_levels_of(Sample(cohort, np.arange(cohort.size)), design.cohort)
    return cohorts


def _outcome(intakes: Sequence[Intake], event: str) -> list[Floats]:
    parts = [(it.cohort.follow_up.get(event), np.full(it.cohort.size, np.nan)) for it in intakes]
    events = np.concatenate([unknown if it is None else it.event for it, unknown in parts])
    if all(it is None or it.time is not None for it, _ in parts):
        return outcome_predictors(
            events, np.concatenate([unknown if it is None else np.asarray(it.time) for it, unknown in parts])
        )
    return outcome_predictors(events, None)


def _of_the_design(intakes: Sequence[Intake], cohort: Cohort, design: Design) -> Iterator[Values]:
    """Whatever the analysis tells people apart by, the imputation must know of too."""
    file = np.repeat(np.arange(len(intakes)), [it.cohort.size for it in intakes])
    # With a column for every file, one that lacks a variable is taken to be like the average of the others.
    yield from (file == number for number in range(len(intakes) * (len(intakes) > 1)))
    everyone = Sample(cohort, np.arange(cohort.size))
    for name in (it for it in (design.cohort, *design.by) if it in cohort.words):
        yield from levels_of(everyone, str(name)).values()
    for name in (it for it in (design.cohort, design.marker) if it is not None):
        values = cohort.traits.get(cohort.meanings.get(name, name))
        if values is not None and not any(cohort.meanings.get(name) in it.variables for it in intakes):
            yield from (
                np.isnan(values),
                np.nan_to_num(values, nan=float(np.nanmean(values)) if not np.isnan(values).all() else 0),
            )
    if design.weights and cohort.survey:
        survey, places = cohort.survey
        yield np.log(np.where(places >= 0, survey.weights[places], survey.weights.mean()))


def completed(intakes: Sequence[Intake], imputer: Imputer, drawn: dict[str, Values], *, is_first: bool) -> list[Intake]:
    """A pooled study says what its first set says, so only that one gets the warnings."""
    finished = []
    for intake, rows in zip(intakes, _rows_of(intakes), strict=True):
        warnings = [*_borrowing(intake, rows, imputer), *imputer.warnings()] if is_first else []
        source = replace(intake.source, imputed=tuple(imputer.counts), warnings=(*warnings, *intake.source.warnings))
        cohort = _scored_again(intake, {name: values[rows] for name, values in drawn.items()})
        finished.append(replace(intake, cohort=cohort, source=source))
    return finished


def _borrowing(intake: Intake, rows: slice, imputer: Imputer) -> list[str]:
    """Says what this cohort has from the others, for everyone or for one kind of smoker."""
    borrowed, status = [], intake.cohort.smoking_status
    for name in imputer.targets:
        donors, gaps = imputer.donors(name)[rows], imputer.gaps(name)[rows]
        if donors.sum() < FEWEST_DONORS and gaps.any():
            borrowed.append(name)
            continue
        for kind in (FORMER, CURRENT):
            is_absent = donors[status == kind].sum() < FEWEST_DONORS < gaps[status == kind].sum()
            if is_absent and (name, kind) not in imputer.unasked:
                borrowed.append(f"{name} of {VARIABLES['smoking_status'].levels[kind]} smokers")
    if not borrowed:
        return []
    return [f"Absent from {intake.name}, or nearly, and imputed from the other cohorts: {listed(borrowed)}."]


def _scored_again(intake: Intake, drawn: dict[str, Values]) -> Cohort:
    old, plan = intake.cohort, intake.plan
    cohort = replace(
        old,
        observed=old,
        smoking_status=old.smoking_status.copy(),
        risks={name: risks.copy() for name, risks in old.risks.items()},
        answers={name: answers.copy() for name, answers in old.answers.items()},
        traits={name: values.copy() if name in intake.variables else values for name, values in old.traits.items()},
        notes={key: counts.copy() for key, counts in old.notes.items()},
        ranks={},
    )
    for records in intake.records:
        scored, places = plan.score_prepared(records.completed(plan, drawn)), records.places
        people = scored.prepared.people
        cohort.smoking_status[places] = people["smoking_status"]
        for name, risks in cohort.risks.items():
            risks[places] = scored.risks[name].values
        for name, answers in cohort.answers.items():
            answers[places] = scored.answers[name]
        for name in intake.variables.keys() & cohort.traits.keys():
            cohort.traits[name][places] = as_observed(people, name, float)
        _count_notes_again(cohort, records, plan, scored)
    return cohort


def _count_notes_again(cohort: Cohort, records: Records, plan: Plan, completed: Scored) -> None:
    """What was said of these people as recorded gives way to what is said of them now. Some gaps may remain."""
    is_clear = ~cohort.had_lung_cancer[records.places]
    if not records.notes:
        records.notes.update(_notes_of(plan.score_prepared(records.prepared), is_clear))
    for key, counts in _notes_of(completed, is_clear).items():
        cohort.notes[key] = cohort.notes[key] + counts - records.notes[key]


def _notes_of(scored: Scored, is_clear: Bools) -> dict[tuple[str, str, str], Counter[Reason]]:
    populations = {EVERYONE: is_clear, EVER_SMOKERS: is_clear & (scored.people["smoking_status"] > NEVER)}
    return {
        (population, column, kind): count_notes(notes, among)
        for population, among in populations.items()
        for column, risks in scored.risks.items()
        for kind, notes in ((NOT_SCORED, risks.reasons), (NOTED, risks.notes))
    }
