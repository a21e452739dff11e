"""The people to whom a model is fitted, and their imputed sets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.cohorts.follow_up import FollowUp
from lungrisk.cohorts.imputation.chain import Imputer, Values
from lungrisk.cohorts.imputation.histories import complete
from lungrisk.files.table import BATCH_ROWS
from lungrisk.models.application import Scorer
from lungrisk.models.model import ModelAt
from lungrisk.people.assumptions import Assumption
from lungrisk.people.batch import People
from lungrisk.people.vocabulary import outcome_name
from lungrisk.stats.case_cohort import CaseCohort
from lungrisk.stats.outcome import Method
from lungrisk.wording import SentenceWithCounts, people_count, years


@dataclass(frozen=True)
class TrainingCounts:
    people: int
    # In all follow-up, and within the horizon. None where no outcome is read.
    cases: int | None
    cases_within: int | None


def training_in_words(counts: TrainingCounts, event: str, horizon: float) -> SentenceWithCounts:
    """What follows "Trained on"."""
    text = people_count(counts.people)
    if counts.cases is not None:
        text += f", with {counts.cases:,} cases of {outcome_name(event)}"
    if counts.cases_within is not None and counts.cases_within != counts.cases:
        text += f" in all follow-up ({counts.cases_within:,} within {years(horizon)})"
    return SentenceWithCounts(f"{text}.", "a local cohort.")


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
    # The design that gave the weights, if they are those of a case-cohort sample.
    case_cohort: CaseCohort | None = None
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
        if self.case_cohort:
            return self.case_cohort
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
        return TrainingData(
            values={name: values[places] for name, values in self.values.items()},
            follow_up=self.follow_up.take(places),
            weights=None if self.weights is None else self.weights[places],
            clusters=None if self.clusters is None else self.clusters[places],
            strata=None if self.strata is None else self.strata[places],
            case_cohort=None if self.case_cohort is None else self.case_cohort.take(places),
        )

    def batches(self) -> Iterator[tuple[slice, People]]:
        for start in range(0, self.size, BATCH_ROWS):
            rows = slice(start, start + BATCH_ROWS)
            yield rows, People(self.follow_up.event[rows].size, _part(self.values, rows))

    def table(self, formulas: Sequence[Callable[[People], Floats | Bools]]) -> Floats:
        """A row for each person, and a column for each formula."""
        table = np.empty((self.size, len(formulas)))
        if not formulas:
            return table
        for rows, people in self.batches():
            with np.errstate(all="ignore"):
                table[rows] = np.array([formula(people) for formula in formulas], dtype=float).T
        return table

    def risks(self, model: ModelAt) -> Floats:
        return self.table([lambda people: Scorer(people).apply(model).values])[:, 0]

    def outcome(self, horizon: float, method: Method) -> stats.Outcome:
        is_plain = self.weights is None and self.clusters is None and self.strata is None
        return self.follow_up.at(horizon, method, None if is_plain else self.survey)


def _part(columns: Mapping[str, Values], rows: slice) -> dict[str, Floats]:
    return {name: values[rows].astype(float) for name, values in columns.items()}


@dataclass(kw_only=True)
class TrainingSets(Sequence[TrainingData]):
    """The usable people of each imputed set, or of the one set. Only the values drawn are kept between visits."""

    recorded: TrainingData
    is_usable: Callable[[TrainingData], Bools]
    imputer: Imputer | None
    imputations: int
    assumptions: tuple[Assumption, ...]
    on_step: Callable[[str], None]
    # By set: the values of each variable's gaps, and who is usable.
    _filled: dict[int, dict[str, Values]] = field(default_factory=dict)
    _usable: dict[int, Bools] = field(default_factory=dict)
    # A set that is still in use is not made again.
    _in_use: WeakValueDictionary[int, TrainingData] = field(default_factory=WeakValueDictionary)

    def __len__(self) -> int:
        return self.imputations if self.imputer else 1

    def __getitem__(self, number: int) -> TrainingData:  # type: ignore[override]
        if number not in range(len(self)):
            raise IndexError(number)
        if (in_use := self._in_use.get(number)) is not None:
            return in_use
        people = self.completed(number)
        if number not in self._usable:
            self._usable[number] = self.is_usable(people)
        usable = self._in_use[number] = people.take(self._usable[number])
        return usable

    def completed(self, number: int) -> TrainingData:
        if self.imputer is None:
            return self.recorded
        if number not in self._filled:
            self.on_step(f"Imputing: {number + 1} of {len(self)}")
            self._filled[number] = self._values_of_gaps(self.imputer.draw(number + 1))
        values = dict(self.recorded.values)
        for name, filled in self._filled[number].items():
            values[name] = values[name].astype(np.result_type(values[name], filled))
            values[name][np.isnan(values[name])] = filled
        return replace(self.recorded, values=values)

    def _values_of_gaps(self, drawn: Mapping[str, Values]) -> dict[str, Values]:
        """Those drawn, and those that follow from them."""
        recorded = self.recorded
        pieces: dict[str, list[Values]] = {
            name: [] for name, values in recorded.values.items() if np.isnan(values).any()
        }
        for rows, people in recorded.batches():
            for name, (low, high) in recorded.ranges.items():
                people.ranges[name] = (low[rows].astype(float), high[rows].astype(float))
            complete(people, _part(drawn, rows), self.assumptions)
            for name, of_variable in pieces.items():
                is_gap = np.isnan(recorded.values[name][rows])
                of_variable.append(people[name][is_gap].astype(np.float32))
        filled = {name: np.concatenate(pieces.pop(name)) for name in list(pieces)}
        return {name: values for name, values in filled.items() if not np.isnan(values).all()}
