"""The people to whom a model is fitted. Those held out are set aside before anything is learned, even a gap's value."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from lungrisk import stats
from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.cohorts.columns import NamedColumns
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.follow_up import FollowUp, OutcomeColumns
from lungrisk.cohorts.imputation.chain import Imputer, Values, outcome_predictors
from lungrisk.cohorts.imputation.histories import complete
from lungrisk.cohorts.imputation.ranges import Ranges, joined_ranges, ranges_of_gaps, without_top_codes
from lungrisk.cohorts.sampling import NOBODY_SAMPLED
from lungrisk.development.settings import Settings
from lungrisk.errors import InputError
from lungrisk.files.table import BATCH_ROWS, ROW, Table
from lungrisk.memory import Budget
from lungrisk.models.application import Scorer
from lungrisk.models.model import ModelAt
from lungrisk.people.assumptions import Assumption, assume
from lungrisk.people.batch import People
from lungrisk.people.reasons import Reason
from lungrisk.people.variable import Variable
from lungrisk.scoring.plan import Plan
from lungrisk.stats.outcome import Method
from lungrisk.threads import in_threads

HELD_OUT = "held_out"
_BYTES_EACH = 200


@dataclass(frozen=True)
class TrainingData:
    # In 32 bits where that loses nothing.
    values: Mapping[str, Values]
    # All NaN where the file has no outcome.
    follow_up: FollowUp
    weights: Floats | None
    # Numbered apart across the strata, which are a survey's and not a Cox model's.
    clusters: Indices | None
    strata: Indices | None
    # Of the gaps. Only imputation reads them, so `take` leaves them behind.
    ranges: Mapping[str, tuple[Values, Values]] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return self.follow_up.event.size

    @cached_property
    def is_case(self) -> Bools:
        return np.asarray(self.follow_up.event == 1)

    def cases_within(self, horizon: float) -> int:
        return int(self.follow_up.is_case(horizon).sum())

    @property
    def cluster_count(self) -> int:
        return self.size if self.clusters is None else np.unique(self.clusters).size

    @property
    def survey(self) -> stats.Survey:
        weights = np.ones(self.size) if self.weights is None else self.weights
        return stats.Survey(weights, strata=self.strata, clusters=self.clusters)

    @cached_property
    def likelihood_weights(self) -> Floats | None:
        """Scaled so that the cases add up to their effective number (Kish), on which AIC and likelihood tests rest."""
        if self.weights is None or not self.is_case.any():
            return self.weights
        of_cases = self.weights[self.is_case]
        return np.asarray(self.weights * (of_cases.sum() / (of_cases @ of_cases)))

    def take(self, rows: Bools | Indices) -> "TrainingData":
        places = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp)
        if rows.dtype == bool and places.size == self.size:
            return self
        values = {name: it[places] for name, it in self.values.items()}
        design = (None if column is None else column[places] for column in (self.weights, self.clusters, self.strata))
        return TrainingData(values, self.follow_up.take(places), *design)  # type: ignore[arg-type]

    def batches(self) -> Iterator[tuple[slice, People]]:
        for rows in (slice(start, start + BATCH_ROWS) for start in range(0, self.size, BATCH_ROWS)):
            values = {name: it[rows].astype(float) for name, it in self.values.items()}
            yield rows, People(self.follow_up.event[rows].size, values)

    def table(self, columns: Sequence[Callable[[People], Floats | Bools]]) -> Floats:
        """A row for each person."""
        table = np.empty((self.size, len(columns)))
        for rows, people in self.batches() if columns else ():
            with np.errstate(all="ignore"):
                table[rows] = np.array([it(people) for it in columns], dtype=float).T
        return table

    def risks(self, model: ModelAt) -> Floats:
        return self.table([lambda people: Scorer(people).apply(model).values])[:, 0]

    def outcome(self, horizon: float, method: Method) -> stats.Outcome:
        is_plain = self.weights is None and self.clusters is None and self.strata is None
        return self.follow_up.at(horizon, method, None if is_plain else self.survey)


@dataclass(frozen=True)
class HoldoutSplit:
    training: TrainingData
    # Those held out who could be judged, without their predictors.
    test: TrainingData
    # By the row's position in the file.
    is_held_out: Bools
    # The people at each step, from all in the file.
    flow: Counter[str]
    synthetic: bool


def split_people(
    table: Table,
    plan: Plan,
    names: Sequence[str],
    needed: Sequence[str],
    outcome: OutcomeColumns | None,
    design: Design,
    settings: Settings,
    named: NamedColumns,
    on_progress: Callable[[int], None] | None,
    *,
    imputes: bool,
) -> HoldoutSplit:
    """Holds the variables in `names`. The plan's one rule, if any, says who is held out."""
    values, follow_ups, frames, flow = {name: list[Values]() for name in names}, [], [], Counter[str]()
    synthetic, faults, ranges = False, list[Reason](), list[tuple[int, Ranges]]()
    # Each value is held as it was recorded, and in a completed set.
    budget = Budget((_BYTES_EACH + 8 * len(names)) * (1 - settings.held_share), "Name fewer predictors")
    budget.check(table.count() if plan.where is None else 0)
    for scored in in_threads(plan.score, table.batches(list(dict.fromkeys([*plan.columns, *named.columns.values()])))):
        people, kept = scored.prepared.people, scored.prepared.frame
        if imputes:
            people = without_top_codes(people, needed)
            ranges.append((people.size, ranges_of_gaps(people)))
        dropped = scored.prepared.where_false + scored.prepared.where_unknown
        flow.update({"in the file": people.size + dropped, "left out: not meeting --where": dropped})
        budget.check(flow["in the file"] - flow["left out: not meeting --where"])
        nobody = np.zeros(people.size, dtype=bool)
        follow_ups.append(outcome.read(people) if outcome else FollowUp(people[""], None, nobody))
        for name, parts in values.items():
            narrow = people[name].astype(np.float32)
            parts.append(narrow if np.array_equal(narrow, people[name], equal_nan=True) else people[name])
        frames.append(
            named.design_rows(design, kept).with_columns(
                kept[ROW],
                held=pl.Series(scored.answers.get(HELD_OUT, nobody), dtype=pl.Float32),
                had=pl.Series(people["prior_lung_cancer"] == 1),
                wrong=pl.Series(_first_fault(people, needed, faults)),
            )
        )
        synthetic |= bool((people["synthetic"] == 1).any())
        if on_progress:
            on_progress(flow["in the file"])
    rows, follow_up = pl.concat(frames), FollowUp.joined(follow_ups)
    assert follow_up is not None
    if outcome:
        outcome.refuse_unequal_loss(follow_up, table.name)
    strata = _numbered(rows, "stratum") if design.strata else None
    clusters = _numbered(rows, "stratum", "cluster") if design.cluster else None
    weights = rows["weight"].to_numpy() if design.weights else np.ones(rows.height)
    held = rows["held"].to_numpy() if settings.holdout_where else _at_random(rows.height, clusters, design, settings)
    in_design = np.all([weights > 0, *(codes >= 0 for codes in (strata, clusters) if codes is not None)], axis=0)
    if design.is_survey and rows.height and not in_design.any():
        raise InputError(NOBODY_SAMPLED)
    unusable = {
        "left out: no weight, stratum or cluster": ~in_design,
        "left out: had lung cancer before": rows["had"].to_numpy(),
        "left out: outcome or follow-up time unknown or impossible": ~follow_up.known & (outcome is not None),
        **{f"left out: {fault}": rows["wrong"].to_numpy() == number for number, fault in enumerate(faults)},
    }
    steps = {"held out": held == 1, "left out: not known whether held out": np.isnan(held), **unusable}
    trains, is_held_out = np.ones(rows.height, dtype=bool), np.zeros(flow["in the file"], dtype=bool)
    for step, those in steps.items():
        flow[step], trains = int((those & trains).sum()), trains & ~those
    is_held_out[rows[ROW].to_numpy()[held == 1]] = True
    if settings.holdout_where and not flow["held out"]:
        raise InputError("--holdout-where is true of nobody. Check its values.")
    everyone = TrainingData({}, follow_up, weights if design.weights else None, clusters, strata)
    training = replace(everyone.take(trains), values={name: np.concatenate(values.pop(name))[trains] for name in names})
    training = replace(training, ranges=joined_ranges(ranges, trains))
    test = everyone.take((held == 1) & ~np.any(list(unusable.values()), axis=0))
    return HoldoutSplit(training, test, is_held_out, +flow, synthetic)


def _numbered(rows: pl.DataFrame, *columns: str) -> Indices:
    """From 0, by those of the columns that the rows have; -1 where any is empty."""
    labels = pl.selectors.by_name(*columns, require_all=False)
    ranks = pl.when(pl.all_horizontal(labels.is_not_null())).then(pl.struct(labels)).rank("dense")
    return rows.select(ranks.fill_null(0)).to_series().to_numpy().astype(np.intp) - 1


def _first_fault(people: People, names: Sequence[str], faults: list[Reason]) -> Values:
    """Its place in `faults`, which grows; -1 for none."""
    places = np.full(people.size, -1, dtype=np.int16)
    for name in names:
        for fault, rows in people.notes_on(name, "impossible"):
            if fault not in faults:
                faults.append(fault)
            places[rows & (places < 0)] = faults.index(fault)
    return places


def _at_random(size: int, clusters: Indices | None, design: Design, settings: Settings) -> Values:
    """A cluster stays whole."""
    units = size if clusters is None else int(clusters.max(initial=0)) + 1
    # A stream of its own, so that a cohort simulated with the same seed shares nothing with its split.
    held = np.random.default_rng([design.seed, 0, 1]).permutation(units) < round(settings.held_share * units)
    return (held if clusters is None else held[clusters]).astype(np.float32)


def only(table: Table, rows: Bools) -> Table:
    keeps = pl.col(ROW).map_batches(lambda it: pl.Series(rows[it.to_numpy()]), pl.Boolean, is_elementwise=True)
    return replace(
        table, name=f"the held-out part of {table.name}", frame=table.frame.with_row_index(ROW).filter(keeps).drop(ROW)
    )


def imputer_for(
    recorded: TrainingData, variables: Mapping[str, Variable], needed: list[str], design: Design
) -> Imputer:
    follow_up = recorded.follow_up
    has_outcome = not design.impute_without_outcome and recorded.is_case.any()
    return Imputer(
        variables=variables,
        needed=needed,
        values={name: recorded.values[name] for name in variables},
        ranges=recorded.ranges,
        predictors=[
            *(outcome_predictors(follow_up.event, follow_up.time) if has_outcome else ()),
            *(() if recorded.weights is None else [np.log(recorded.weights)]),
        ],
        favoured=recorded.is_case if has_outcome else None,
        seed=design.seed,
    )


@dataclass
class TrainingSets(Sequence[TrainingData]):
    """The usable people of each imputed set, or of the one set. Only the values drawn are kept between visits."""

    recorded: TrainingData
    usable: Callable[[TrainingData], Bools] | None = None
    imputer: Imputer | None = None
    imputations: int = 1
    assumptions: tuple[Assumption, ...] = ()
    on_set: Callable[[int, int], None] | None = None
    _drawn: dict[int, dict[str, Values]] = field(default_factory=dict)

    _usable: dict[int, Bools] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.imputations if self.imputer else 1

    def __getitem__(self, number: int) -> TrainingData:  # type: ignore[override]
        if number not in range(len(self)):
            raise IndexError(number)
        people = self.completed(number)
        if self.usable and number not in self._usable:
            self._usable[number] = self.usable(people)
        return people.take(self._usable[number]) if self.usable else people

    def completed(self, number: int) -> TrainingData:
        if self.imputer is None:
            return self.recorded
        if number not in self._drawn:
            if self.on_set:
                self.on_set(number + 1, len(self))
            self._drawn[number] = self._draw(self.imputer, number + 1)
        values = dict(self.recorded.values)
        for name, drawn in self._drawn[number].items():
            values[name] = values[name].astype(np.result_type(values[name], drawn))
            values[name][np.isnan(values[name])] = drawn
        return replace(self.recorded, values=values)

    def _draw(self, imputer: Imputer, number: int) -> dict[str, Values]:
        drawn, recorded = imputer.draw(number), self.recorded
        found = {name: list[Values]() for name, it in recorded.values.items() if np.isnan(it).any()}
        for rows, people in recorded.batches():
            people.ranges = {name: (low[rows], high[rows]) for name, (low, high) in recorded.ranges.items()}
            complete(people, {name: it[rows].astype(float) for name, it in drawn.items()})
            assume(people, self.assumptions)
            for name, parts in found.items():
                parts.append(people[name][np.isnan(recorded.values[name][rows])].astype(np.float32))
        return {name: filled for name, it in found.items() if not np.isnan(filled := np.concatenate(it)).all()}
