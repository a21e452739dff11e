"""The one pass over a table by which every job gets its people, and the refusals that need them all."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.cohorts.budget import Budget, Headcount, array_bytes, column_bytes, record_bytes
from lungrisk.cohorts.case_cohort import case_cohort_rows, narrowed, refuse_choosing_by_subcohort, subcohort_rows
from lungrisk.cohorts.cohort import IS_EXCLUDED, OLDEST, Cohort, Values, joined_batches, notes_of
from lungrisk.cohorts.columns import NamedColumns
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.follow_up import OutcomeColumns
from lungrisk.cohorts.imputation.histories import asked_of
from lungrisk.cohorts.imputation.ranges import ranges_of_gaps, without_top_codes
from lungrisk.cohorts.imputation.records import Records, as_observed, have_gaps
from lungrisk.cohorts.matched_sets import set_rows, with_matched_sets
from lungrisk.cohorts.sampling import FEWEST_CLUSTERS, has_enough_clusters, too_few_clusters
from lungrisk.errors import InputError
from lungrisk.files.table import ROW, Table
from lungrisk.memory import return_freed_memory
from lungrisk.models.conditions import Outside
from lungrisk.people.batch import People
from lungrisk.people.exclusions import anyone_excluded
from lungrisk.people.follow_up import died_or_left_before
from lungrisk.people.reasons import Reason, ReasonKind, merged
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import NEVER, VARIABLES
from lungrisk.scoring.plan import Plan, Scored
from lungrisk.scoring.planning import Planned
from lungrisk.scoring.tally import Tally
from lungrisk.wording import people_count

# The memory of many small arrays is not given back to the system, so they are joined as they come.
_BATCHES_JOINED = 32
_MOST_OPEN_ENDED = 0.05


class Purpose(Enum):
    """What is done with the people decides how they are held."""

    # Variables are held as observed, in 32 bits. Those with gaps keep their record, to be scored again once imputed.
    SCORING = auto()
    # The same, but everyone keeps their record, to be written out.
    WRITING = auto()
    # Variables are held exactly, as a model is to read them: an assumed value counts, and a top code that will be
    # imputed does not. Nobody keeps a record.
    FITTING = auto()


@dataclass(frozen=True, kw_only=True)
class Gathering:
    """What to take from a table."""

    purpose: Purpose
    planned: Planned
    design: Design
    named: NamedColumns
    outcomes: Sequence[OutcomeColumns]
    # Those to hold for everyone; those of them that results need; and those whose gaps may be imputed.
    variables: Mapping[str, Variable]
    needed: Sequence[str]
    imputable: Collection[str]
    # Columns that records keep, besides those that the plan reads.
    other_columns: Sequence[str] = ()

    @property
    def plan(self) -> Plan:
        return self.planned.plan


@dataclass(frozen=True, kw_only=True)
class Gathered:
    """The people of one table."""

    # As messages call it.
    table: str
    asked: Gathering
    cohort: Cohort
    tally: Tally
    records: list[Records]
    headcount: Headcount
    # By row of the table: whether `--where` kept it.
    is_kept: Bools
    # For fitting: the places of the people in whom a needed value was impossible, by reason.
    impossible: dict[Reason, Indices]
    # Of one batch of a sampled cohort: how each row was sampled, which can be judged only in the whole table.
    sampling_rows: pl.DataFrame | None = None


def gather(
    table: Table, asked: Gathering, budget: Budget, on_progress: Callable[[int], None] | None = None
) -> Gathered:
    refuse_choosing_by_subcohort(asked.named, asked.design)
    people = _people_to_fit(table, asked.plan, budget)
    headcount = Headcount()
    tally = Tally(asked.planned)
    joined: list[Cohort] = []
    latest: list[Cohort] = []
    records: list[Records] = []
    is_kept: list[Bools] = []
    impossible: dict[Reason, list[Indices]] = {}
    sampling_rows: list[pl.DataFrame] = []
    columns = [*asked.plan.columns, *asked.named.columns.values(), *asked.other_columns]
    if asked.design.matched_set:
        columns += asked.plan.mapping.id_columns
    for batch in table.mapped(columns, partial(_gather_batch, asked=asked, table=table.name)):
        latest.append(batch.cohort)
        if len(latest) == _BATCHES_JOINED:
            joined.append(joined_batches(latest))
            latest = []
        records += [replace(part, places=part.places + tally.people) for part in batch.records]
        for reason, places in batch.impossible.items():
            impossible.setdefault(reason, []).append(places + tally.people)
        is_kept.append(batch.is_kept)
        if batch.sampling_rows is not None:
            sampling_rows.append(batch.sampling_rows.with_columns(kept=batch.is_kept))
        tally.absorb(batch.tally)
        headcount += batch.headcount
        budget.check(headcount, people)
        if on_progress:
            on_progress(tally.rows_read)
    cohort = joined_batches([*joined, *latest])
    if table.design_rows is not None:
        cohort = replace(cohort, design_rows=narrowed(table.design_rows, np.concatenate(is_kept)))
    elif asked.design.subcohort:
        cohort = replace(cohort, design_rows=case_cohort_rows(pl.concat(sampling_rows), asked.design, table.name))
    elif asked.design.matched_set:
        cohort = with_matched_sets(cohort, pl.concat(sampling_rows), asked.design, table.name)
    if asked.purpose is Purpose.WRITING:
        # One at a time, from the records: pieces made between those would leave holes in memory.
        for name in asked.variables:
            cohort.traits[name] = np.concatenate([as_observed(part.prepared.people, name) for part in records])
    return_freed_memory()
    return Gathered(
        table=table.name,
        asked=asked,
        cohort=cohort,
        tally=tally,
        records=records,
        headcount=headcount,
        is_kept=np.concatenate(is_kept),
        impossible={reason: np.concatenate(places) for reason, places in impossible.items()},
    )


def _people_to_fit(table: Table, plan: Plan, budget: Budget) -> int:
    """Counting those whom --where keeps takes a pass of its own, so it is 0 where the whole table would fit."""
    rows = table.count()
    if plan.where is None:
        return rows
    return 0 if budget.surely_fits(rows) else sum(table.mapped(plan.columns, partial(_count_kept, plan)))


def _count_kept(plan: Plan, frame: pl.DataFrame) -> int:
    return plan.prepare(frame).people.size


def _gather_batch(frame: pl.DataFrame, asked: Gathering, table: str) -> Gathered:
    design, named = asked.design, asked.named
    scored = asked.plan.score(frame)
    tally = Tally(asked.planned)
    tally.add(scored)
    people, kept = scored.people, scored.prepared.frame
    is_kept = np.ones(frame.height, dtype=bool)
    if kept.height < frame.height:
        is_kept = frame[ROW].is_in(kept[ROW].implode()).to_numpy()

    to_impute = without_top_codes(people, asked.imputable)
    ranges = ranges_of_gaps(to_impute) if asked.imputable else {}
    store = _in_32_bits_if_exact if asked.purpose is Purpose.FITTING else _in_32_bits
    traits, faults, records = {}, {}, []
    match asked.purpose:
        case Purpose.SCORING:
            traits = _observed_traits(people, kept, asked)
            has_gap = have_gaps(people, asked.imputable)
            records = [Records.for_scoring(asked.plan, scored.prepared, has_gap)] if has_gap.any() else []
        case Purpose.WRITING:
            records = [Records(scored.prepared, np.arange(people.size))]
        case Purpose.FITTING:
            traits = {name: store(to_impute[name]) for name in asked.variables}
            faults = merged(note for name in asked.needed for note in people.notes_on(name, "impossible"))
    had_lung_cancer = people["prior_lung_cancer"] == 1
    cohort = Cohort(
        had_lung_cancer=had_lung_cancer,
        had_died_or_left=died_or_left_before(people),
        smoking_status=_in_32_bits(people["smoking_status"]),
        risks={model.column: scored.risks[model.column].values for model in asked.plan.models},
        answers=dict(scored.answers),
        follow_up={outcome.event: outcome.read(people) for outcome in asked.outcomes},
        traits=traits,
        lows={name: store(low) for name, (low, _) in ranges.items()},
        highs={name: store(high) for name, (_, high) in ranges.items()},
        words={name: named.words(name, kept) for name in named.groupings if name in named.columns},
        meanings=named.variables,
        crossings=named.crossings,
        design_rows=named.design_rows(design, frame, is_kept) if design.is_survey else None,
        notes=notes_of(scored, had_lung_cancer),
    )
    return Gathered(
        table=table,
        asked=asked,
        cohort=cohort,
        tally=tally,
        records=records,
        headcount=_headcount(asked, scored, to_impute, cohort, records),
        is_kept=is_kept,
        impossible={reason: np.flatnonzero(rows) for reason, rows in faults.items()},
        sampling_rows=_sampling_rows(frame, asked),
    )


def _headcount(
    asked: Gathering, scored: Scored, people: People, cohort: Cohort, records: Sequence[Records]
) -> Headcount:
    gaps = np.zeros(people.size, dtype=np.int16)
    for name in asked.imputable:
        if name in asked.variables:
            gaps += people.fillable(name) & asked_of(name, people.values)
    of_records = sum(record_bytes(part.prepared) + part.places.nbytes for part in records)
    of_design = 0 if cohort.design_rows is None else column_bytes(cohort.design_rows)
    has_every_record = asked.purpose is Purpose.WRITING
    return Headcount(
        people=people.size,
        smokers=int(np.count_nonzero(cohort.smoking_status != NEVER)),
        scorable=_count_scorable(asked.plan, scored, gaps > 0),
        with_gaps=int(np.count_nonzero(gaps)),
        gaps=int(gaps.sum()),
        array_bytes=array_bytes(cohort) + (of_records if has_every_record else 0),
        other_bytes=of_design + (0 if has_every_record else of_records),
    )


def _count_scorable(plan: Plan, scored: Scored, has_gap: Bools) -> int:
    is_scorable = np.full(has_gap.size, not plan.models)
    for model in plan.models:
        risks = scored.risks[model.column]
        is_scorable |= ~np.isnan(risks.values)
        for reason, rows in risks.reasons:
            if reason.kind is ReasonKind.MISSING:
                is_scorable |= rows & has_gap
    return int(np.count_nonzero(is_scorable))


def _sampling_rows(frame: pl.DataFrame, asked: Gathering) -> pl.DataFrame | None:
    if asked.design.subcohort:
        return subcohort_rows(asked.named, asked.design, frame)
    if asked.design.matched_set:
        return set_rows(asked.named, asked.design, asked.outcomes[0], frame)
    return None


def _in_32_bits(values: Floats) -> Values:
    return values.astype(np.float32)


def _in_32_bits_if_exact(values: Floats) -> Values:
    narrow = _in_32_bits(values)
    return narrow if np.array_equal(narrow, values, equal_nan=True) else values


def _observed_traits(people: People, frame: pl.DataFrame, asked: Gathering) -> dict[str, Values]:
    """With the variables that a model has a range for; and, exactly, those that an option names."""
    design, named = asked.design, asked.named
    cautions = [caution for chosen in asked.plan.models for caution in chosen.model.cautions]
    with_a_range = [caution.variable for caution in cautions if isinstance(caution, Outside)]
    traits = {name: as_observed(people, name) for name in dict.fromkeys([*asked.variables, *with_a_range])}
    for name in (*named.groupings, *design.measurements):
        if name in named.variables:
            traits[named.variables[name]] = as_observed(people, named.variables[name], float)
    traits |= {name: named.numbers(name, frame) for name in design.measurements if name in named.columns}
    if design.heeds_exclusions:
        traits[IS_EXCLUDED] = anyone_excluded(people).astype(np.float32)
    if "age" in people.ranges:
        oldest = np.fmin(people.high("age"), VARIABLES["age"].high)
        traits[OLDEST] = np.where(people.has_range("age"), oldest, np.nan)
    return traits


def require_usable_outcomes(gathered: Gathered) -> None:
    """For a job that leaves out those whose outcome is unknown."""
    _require_an_end(gathered)
    for outcome in gathered.asked.outcomes:
        outcome.refuse_unequal_loss(gathered.cohort.follow_up[outcome.event], gathered.table)


def _require_an_end(gathered: Gathered) -> None:
    """With dates but no end to follow-up, only those who had an event would have a time."""
    plan = gathered.asked.plan
    if plan.censor_date is not None or not plan.mapping.sources.keys() & {"lung_cancer_date", "death_date"}:
        return
    for follow_up in gathered.cohort.follow_up.values():
        open_ended = (follow_up.event == 0) & ~follow_up.known
        if open_ended.mean() > _MOST_OPEN_ENDED:
            raise InputError(
                f"{gathered.table} has dates of events, but does not say when follow-up ended for "
                f"{people_count(int(open_ended.sum()))} without one. Give the last day on which an event would have "
                "been recorded, as in --censor-date 2022-12-31, or fill in a censor_date column."
            )


def require_clusters(gathered: Gathered) -> None:
    """For a job that gives intervals for the table's people as a whole."""
    design, cohort = gathered.asked.design, gathered.cohort
    if design.cluster is None or cohort.design_rows is None:
        return
    who = f"the people of {gathered.table}"
    cure = "" if design.strata else "If they are numbered within strata, name those with --strata."
    if cohort.design_rows.select(pl.selectors.by_name("stratum", "cluster", require_all=False)).n_unique() == 1:
        raise too_few_clusters(design, 1, who, cure)
    assert cohort.survey is not None
    survey, places = cohort.survey
    if not has_enough_clusters(survey):
        raise too_few_clusters(design, survey.clusters, who, cure, survey.effective_clusters)
    kept = survey.take(places[places >= 0])
    if 0 < kept.effective_clusters < FEWEST_CLUSTERS:
        unstratified = replace(design, strata=None)
        raise too_few_clusters(
            unstratified, kept.occupied_clusters, "the people kept", "Widen --where.", kept.effective_clusters
        )
