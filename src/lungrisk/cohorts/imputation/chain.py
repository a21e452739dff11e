"""Chained equations: what is drawn, from whom, and how often."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.cohorts.imputation.blanks import refuse_blanks_that_are_answers
from lungrisk.cohorts.imputation.equations import Equations
from lungrisk.cohorts.imputation.histories import PARENTS, asked_of, children_of, to_draw, with_relatives
from lungrisk.people.derivation import with_sources
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CURRENT, FORMER, VARIABLES

CYCLES = 10
FEWEST_DONORS = 10
# Beyond this many people, each chain fits its regressions to a new sample of them.
MOST_FITTED = 30_000
Values = NDArray[Any]


@dataclass(frozen=True, kw_only=True)
class Imputer:
    # Those that are needed, and any others that may help to predict them.
    variables: Mapping[str, Variable]
    needed: Sequence[str]
    # NaN where unknown.
    values: Mapping[str, Values]
    # The lowest and highest that an unknown value can be. NaN is an open end.
    ranges: Mapping[str, tuple[Values, Values]] = field(default_factory=dict)
    # Further predictors, without gaps: the outcome, the cohort.
    predictors: Sequence[Values] = ()
    # The cases: every sample holds them, and they take values from each other. A predictor must tell them apart.
    is_case: Bools | None = None
    # By name, the people of each cohort, where there are several.
    cohorts: Mapping[str, Bools] = field(default_factory=dict)
    seed: int = 1
    cycles: int = CYCLES
    # A resample may lose a rare answer by luck, so its blanks are not suspect.
    is_resample: bool = False

    @cached_property
    def size(self) -> int:
        return len(next(iter(self.values.values())))

    def gaps(self, name: str) -> Bools:
        return np.isnan(self.values[name]) & asked_of(name, self.values)

    def ranged(self, name: str) -> Bools:
        """The gaps that are known to lie in a range."""
        if name not in self.ranges:
            return np.zeros(self.size, dtype=bool)
        return np.asarray(self.gaps(name) & ~np.isnan(np.fmax(*self.ranges[name])))

    def recorded(self, name: str) -> Bools:
        return ~np.isnan(self.values[name]) & asked_of(name, self.values)

    def donors(self, name: str) -> Bools:
        """Those with a range count, or a cohort whose heavy smokers all said 40+ would seem to have none."""
        return self.recorded(name) | self.ranged(name)

    @cached_property
    def targets(self) -> list[str]:
        """The variables that have gaps, and enough values to fill them from."""
        related = [name for name in with_relatives(self.needed) if name in self.values and not self._is_idle(name)]
        known = [name for name in related if self.donors(name).sum() >= FEWEST_DONORS]
        return [name for name in to_draw(self.needed, known) if self.gaps(name).any()]

    def _is_idle(self, name: str) -> bool:
        """A parent that nothing needs, and that is known only from its children, as copd may be from emphysema."""
        if name in self.needed or self.variables[name].kind != "flag" or (self.values[name] == 0).any():
            return False
        children = [child for child in children_of(name) if child in self.needed and child in self.values]
        is_unknown = np.isnan(self.values[name])
        return bool(children) and all((self.values[child][is_unknown] == 0).any() for child in children)

    @cached_property
    def filled(self) -> list[str]:
        """The targets, and what follows from them."""
        following = [name for name in self.needed if with_sources([name]).intersection(self.targets)]
        following = [name for name in following if name in self.values and self.donors(name).any()]
        return [*dict.fromkeys((*self.targets, *following))]

    @cached_property
    def unasked(self) -> list[tuple[str, int]]:
        """Each variable with a kind of smoker who was never asked it. Other smokers cannot answer for them."""
        status = self.values.get("smoking_status", np.nan)
        return [
            (name, kind)
            for name, kind in product(self.targets, (FORMER, CURRENT))
            if (self.donors(name) & (status == kind)).sum() < FEWEST_DONORS < (self.gaps(name) & (status == kind)).sum()
        ]

    def _left_as_gaps(self, name: str, status: Values | float) -> Bools:
        kinds = [kind for unasked, kind in self.unasked if unasked == name]
        return np.asarray(np.isin(status, kinds) & self.gaps(name) & ~self.ranged(name))

    @cached_property
    def counts(self) -> dict[str, int]:
        """How many gaps are filled, for each target that has any to fill."""
        status = self.values.get("smoking_status", np.nan)
        counts = {name: int((self.gaps(name) & ~self._left_as_gaps(name, status)).sum()) for name in self.targets}
        return {name: count for name, count in counts.items() if count}

    def warnings(self, matters: Callable[[str, Bools], bool] = lambda name, rows: True) -> list[str]:
        """What the file could not supply."""
        texts = [
            f"{name} is known for almost no {VARIABLES['smoking_status'].levels[kind]} smoker, so it is not imputed "
            f"for them, and they have no result that needs it. To include them, state a value with --assume."
            for name, kind in self.unasked
            if matters(name, self.gaps(name) & (self.values["smoking_status"] == kind))
        ]
        for name in self.targets:
            if self._has_only_ranges(name):
                texts.append(f"{name} is known only as a range, or nearly, so each value was drawn within its range.")
        return texts

    def _has_only_ranges(self, name: str) -> bool:
        ranged, recorded = self.ranged(name), self.recorded(name)
        if name == "smoking_status":
            recorded &= PARENTS["smoking_years"].is_asked(self.values[name])
        return bool(recorded.sum() < FEWEST_DONORS <= ranged.sum())

    def refuse_suspect_blanks(self) -> None:
        variables = {name: self.variables[name] for name in self.targets}
        refuse_blanks_that_are_answers(variables, self.values, self.ranges, self.cohorts)

    @cached_property
    def _checked_targets(self) -> list[str]:
        if not self.is_resample:
            self.refuse_suspect_blanks()
        return self.targets

    def draw(self, number: int) -> dict[str, Values]:
        """Each target with its gaps filled. A set depends on the seed and its number alone."""
        rows, of_rows = self._run_chain(number)
        drawn = {name: self.values[name].copy() for name in of_rows}
        for name, values in drawn.items():
            values[rows] = of_rows[name]
        for name, _ in self.unasked:
            drawn[name][self._left_as_gaps(name, drawn.get("smoking_status", self.values["smoking_status"]))] = np.nan
        return drawn

    def _run_chain(self, number: int) -> tuple[Indices, dict[str, Values]]:
        """The people who have a gap or are fitted to, and their values of each target."""
        targets = self._checked_targets
        random = np.random.default_rng([self.seed, number])
        fitted = {name: self._sample(self.donors(name), random) for name in targets}
        takes_part = np.zeros(self.size, dtype=bool)
        for name in targets:
            takes_part |= fitted[name] | np.isnan(self.values[name])
        rows = np.flatnonzero(takes_part)
        equations = Equations(
            variables=self.variables,
            given={name: values[rows] for name, values in self.values.items()},
            ranges={name: (low[rows], high[rows]) for name, (low, high) in self.ranges.items()},
            predictors=[column[rows] for column in self.predictors],
            is_case=np.zeros(rows.size, dtype=bool) if self.is_case is None else self.is_case[rows],
            fitted={name: np.flatnonzero(donors[rows]) for name, donors in fitted.items()},
            random=random,
        )
        for _ in range(self.cycles if len(targets) > 1 or self.ranges else 1):
            for name in targets:
                equations.redraw(name)
        return rows, {name: equations.current[name] for name in targets}

    def _sample(self, donors: Bools, random: np.random.Generator) -> Bools:
        if donors.sum() <= MOST_FITTED:
            return donors
        cases = np.zeros_like(donors) if self.is_case is None else donors & self.is_case
        cases_sampled = min(int(cases.sum()), MOST_FITTED // 2)
        chance_of_a_case = cases_sampled / max(cases.sum(), 1)
        chance_of_another = (MOST_FITTED - cases_sampled) / max((donors & ~cases).sum(), 1)
        chances = np.where(cases, chance_of_a_case, chance_of_another)
        return np.asarray(donors & (random.random(self.size) < chances))


def outcome_predictors(event: Floats, time: Floats | None) -> list[Values]:
    """The event and the Nelson-Aalen cumulative hazard at the person's exit (White and Royston 2009)."""
    known = ~np.isnan(event if time is None else event + time)
    is_case = known & (event == 1)
    columns: list[Values] = [is_case]
    if not known.all():
        columns.append(~known)
    if time is None or not is_case.any():
        return columns
    times, events = np.unique(time[is_case], return_counts=True)
    at_risk = known.sum() - np.searchsorted(np.sort(time[known]), times, side="left")
    hazard = np.append(0, np.cumsum(events / at_risk))
    return [*columns, hazard[np.searchsorted(times, np.where(known, time, -1), side="right")]]
