"""Some of a cohort's people. It holds their places, and fetches an array when it is asked for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lungrisk import stats
from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.cohorts.cohort import Cohort
from lungrisk.cohorts.follow_up import FollowUp
from lungrisk.stats.discrimination import ranks_among

# The trait that numbers the groups of `--censoring-by`.
_CENSORING_GROUP = "censoring group"


def _at_baseline(column: str) -> str:
    return f"{column} at baseline"


@dataclass(frozen=True)
class Sample:
    cohort: Cohort
    # In the cohort, or else in `within`.
    places: Indices
    # A sample in another order than its cohort's keeps what it has fetched, and its subsets fetch from it.
    fetched: dict[int, NDArray[Any]] | None = None
    within: "Sample | None" = None

    @property
    def size(self) -> int:
        return self.places.size

    @property
    def rows(self) -> Indices:
        """In the cohort."""
        return self.places if self.within is None else self.within.places[self.places]

    @property
    def everyone(self) -> Bools:
        return np.ones(self.size, dtype=bool)

    def take(self, among: Bools) -> "Sample":
        if self.fetched is None:
            return replace(self, places=self.places.take(np.flatnonzero(among)))
        return replace(self, places=np.flatnonzero(among), fetched=None, within=self)

    def in_order(self, order: Indices | slice) -> "Sample":
        return replace(self, places=self.rows[order], fetched={}, within=None)

    def _fetch(self, values: NDArray[Any]) -> NDArray[Any]:
        if self.within is not None:
            return self.within._fetch(values).take(self.places)
        if self.fetched is None:
            return values.take(self.places)
        if id(values) not in self.fetched:
            self.fetched[id(values)] = values.take(self.places)
        return self.fetched[id(values)]

    @property
    def as_recorded(self) -> "Sample":
        """These people, before any imputation."""
        return self if self.cohort.observed is None else replace(self, cohort=self.cohort.observed)

    def risk(self, column: str) -> Floats:
        return self._fetch(self.cohort.risks[column])

    def baseline_risk(self, column: str) -> Floats:
        """That by which a programme selects. It differs from `risk` only after a lag."""
        return self._fetch(self.cohort.risks.get(_at_baseline(column), self.cohort.risks[column]))

    def with_later_risks(self, later: dict[str, Floats]) -> "Sample":
        """These risks, of the whole cohort, take the place of those at baseline."""
        baseline = {_at_baseline(column): self.cohort.risks[column] for column in later}
        return Sample(replace(self.cohort, risks=self.cohort.risks | baseline | later, ranks={}), self.rows)

    def with_censoring_groups(self, groups: Indices) -> "Sample":
        of_cohort = np.full(self.cohort.size, np.nan)
        of_cohort[self.rows] = groups
        return Sample(replace(self.cohort, traits=self.cohort.traits | {_CENSORING_GROUP: of_cohort}), self.rows)

    @property
    def censoring_groups(self) -> Floats | None:
        groups = self.cohort.traits.get(_CENSORING_GROUP)
        return None if groups is None else self._fetch(groups)

    def rank(self, column: str) -> NDArray[np.uint32]:
        """In the order of the risks wherever one of two people is a case, of any outcome at any time."""
        cohort = self.cohort
        if column not in cohort.ranks:
            risk = cohort.risks[column]
            is_case = np.any([follow_up.event == 1 for follow_up in cohort.follow_up.values()], axis=0)
            cohort.ranks.setdefault(column, ranks_among(risk[is_case & ~np.isnan(risk)], risk).astype(np.uint32))
        return self._fetch(cohort.ranks[column])

    def answer(self, rule: str) -> Floats:
        return self._fetch(self.cohort.answers[rule])

    def trait(self, name: str) -> Floats:
        values = self.cohort.traits.get(name)
        if values is None:
            return np.full(self.size, np.nan)
        # There are too many to keep, and each is seldom asked for.
        return values.take(self.rows).astype(float)

    def follow_up(self, event: str) -> FollowUp:
        whole = self.cohort.follow_up[event]
        time = None if whole.time is None else self._fetch(whole.time)
        return FollowUp(self._fetch(whole.event), time, self._fetch(whole.other_death))

    @property
    def smoking_status(self) -> Floats:
        return self._fetch(self.cohort.smoking_status).astype(float)

    @property
    def in_survey(self) -> Bools:
        return self.everyone if self.cohort.survey is None else self._fetch(self.cohort.survey[1]) >= 0

    @cached_property
    def survey(self) -> stats.Survey | None:
        """Everyone must be in it."""
        if self.cohort.survey is None:
            return None
        whole, places = self.cohort.survey
        return whole.take(self._fetch(places))
