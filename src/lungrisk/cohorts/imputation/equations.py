"""One chain's regressions: redraw a variable, given all the others."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.cohorts.imputation.draws import (
    DONORS,
    LevelModel,
    Limits,
    LinearFit,
    any_value_within,
    level_by_chance,
    matched_values,
    normal_within,
)
from lungrisk.cohorts.imputation.histories import PARENTS, asked_of, children_of
from lungrisk.cohorts.imputation.limits import limits_of
from lungrisk.people.batch import People
from lungrisk.people.checks import would_be_impossible
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CURRENT

# With fewer, a case's nearest donors among the cases would be unlike them in everything else.
FEWEST_CASE_DONORS = 20
# The share of people who must lack two numbers for a second regression to make a difference.
_WORTH_A_REGRESSION = 0.01
_BLOCK_ROWS, _ROWS_FOR_SCALING = 4096, 30_000
_SKEWED = ("cigarettes_per_day", "pack_years")
_Column = NDArray[Any]


class Equations:
    """On the people who have a gap, and those to whom the regressions are fitted.

    `fitted` holds the rows of the donors of each variable, in the order in which the variables are drawn.
    """

    def __init__(
        self,
        *,
        variables: Mapping[str, Variable],
        given: Mapping[str, _Column],
        ranges: Mapping[str, tuple[_Column, _Column]],
        predictors: Sequence[_Column],
        is_case: Bools,
        fitted: Mapping[str, Indices],
        random: np.random.Generator,
    ) -> None:
        self._variables, self._given, self._ranges = variables, given, ranges
        self._is_case, self._fitted, self._random = is_case, fitted, random
        self._order = list(fitted)
        self._missing = {name: np.flatnonzero(np.isnan(given[name])) for name in fitted}
        # A variable that has gaps and is not drawn can predict nothing.
        usable = [name for name, values in given.items() if name in fitted or not np.isnan(values).any()]
        self.current = {name: given[name].copy() if name in fitted else given[name] for name in usable}
        # Sorted, and without the donors of whom only a range is known.
        self._recorded = {name: _known(np.sort(given[name][rows])) for name, rows in fitted.items()}
        self._levels = {
            name: self._levels_of(name) for name in self.current if variables[name].kind in ("category", "flag")
        }
        self._models = {name: LevelModel(self._levels[name].size) for name in fitted if name in self._levels}
        self._allowed = {name: self._allowed_levels(name) for name in self._models}
        self._blind = {name: self._blind_draws(name) for name in self._models}
        for name in fitted:
            self._set(name, self._first_values(name))
        self._lay_out(predictors)

    def _lay_out(self, predictors: Sequence[_Column]) -> None:
        """The table of standardised predictors, and the variable to which each of its columns belongs."""
        size = self._is_case.size

        def columns(part: slice) -> dict[str, list[_Column]]:
            fixed = [np.ones(self._is_case[part].size), *(column[part] for column in predictors)]
            return {"": fixed} | {name: self._columns(name, values[part]) for name, values in self.current.items()}

        def block(part: slice) -> Floats:
            return np.array([column for several in columns(part).values() for column in several], dtype=float).T

        self._owner = np.array([name for name, several in columns(slice(0)).items() for _ in several])
        some = block(slice(None, None, size // _ROWS_FOR_SCALING + 1))
        self._centre, self._scale = some.mean(axis=0), some.std(axis=0)
        self._centre[0] = 0
        self._scale[self._scale < 1e-9] = 1
        # It has a row for nearly everyone, so it is made in blocks and held in 32 bits.
        self._table = np.empty((size, self._owner.size), dtype=np.float32)
        for part in (slice(start, start + _BLOCK_ROWS) for start in range(0, size, _BLOCK_ROWS)):
            self._table[part] = (block(part) - self._centre) / self._scale

    def _columns(self, name: str, values: _Column) -> list[_Column]:
        if name in self._levels:
            return [values == level for level in self._levels[name][1:]]
        values = values.astype(float)
        return [values, (values - 60) ** 2] if name == "age" else [_on_its_scale(name, values)]

    def _predicted(self, rows: Indices, coefficients: Floats) -> Floats:
        parts = np.array_split(rows, rows.size // _BLOCK_ROWS + 1)
        blocks = [coefficients @ self._table.take(part, axis=0).astype(float).T for part in parts]
        return np.concatenate(blocks, axis=-1)

    def _ends(self, drawing: str, rows: Indices, name: str) -> tuple[Floats, Floats]:
        """What was drawn earlier in a cycle counts as known, and what comes later does not."""
        if name in self._order[: self._order.index(drawing)]:
            values = self.current[name].take(rows).astype(float)
        else:
            values = self._given[name].take(rows).astype(float) if name in self._given else np.full(rows.size, np.nan)
        if name not in self._ranges:
            return values, values
        low, high = (np.where(np.isnan(values), end[rows], values) for end in self._ranges[name])
        return low, high

    def _limits(self, name: str, rows: Indices) -> Limits:
        low, high = limits_of(self._variables[name], partial(self._ends, name, rows))
        if self._recorded[name].min(initial=0) >= 0:
            # A user's own number declares no limits, but "<0.1" in an assay does not mean below 0.
            low = np.where(np.isinf(low) & (high > 0), 0, low)
        return low, high

    def _asked(self, name: str) -> Bools:
        """Which of those who lack the variable have one, as their parent variable now stands."""
        missing, parent = self._missing[name], PARENTS.get(name)
        known = {parent.name: self.current[parent.name][missing]} if parent and parent.name in self.current else {}
        return np.broadcast_to(asked_of(name, known), missing.size)

    def _set(self, name: str, values: Floats) -> None:
        self.current[name][self._missing[name]] = np.where(self._asked(name), values, 0)

    def _first_values(self, name: str) -> Floats:
        missing, recorded = self._missing[name], self._recorded[name]
        if name in self._levels:
            shares = (recorded == self._levels[name][:, None]).sum(axis=1, keepdims=True) + 1e-9
            return self._levels[name][level_by_chance(shares * self._allowed[name], self._random)]
        drawn = self._random.choice(recorded, missing.size) if recorded.size else np.full(missing.size, np.nan)
        if name in self._ranges:
            low, high = (end[missing] for end in self._ranges[name])
            has_range = ~np.isnan(np.fmax(low, high))
            least, most = self._limits(name, missing[has_range])
            within = any_value_within(recorded, (least, most), self._random)
            # Evenly through a band, and at the known end of a range that is open.
            guess = np.where(np.isnan(high[has_range]) | np.isinf(most), least, most)
            is_band = np.isfinite(least) & (guess > least)
            guess[is_band] = self._random.uniform(least[is_band], most[is_band])
            drawn[has_range] = np.where(np.isnan(within), guess, within)
            drawn[np.isnan(drawn)] = self._random.choice(_known(drawn), np.isnan(drawn).sum())
        return np.asarray(drawn, dtype=float)

    def redraw(self, name: str) -> None:
        missing = self._missing[name]
        known = self._table.take(self._fitted[name], axis=0).astype(float)
        # A variable's children would only tell it what it was before.
        # A column of zeros gets no coefficient, and saves copying the others again.
        known[:, np.isin(self._owner, [name, *children_of(name)])] = 0
        self._set(name, self._drawn_levels(name, known) if name in self._levels else self._drawn_numbers(name, known))
        places = np.flatnonzero(self._owner == name)
        for place, column in zip(places, self._columns(name, self.current[name][missing]), strict=True):
            self._table[missing, place] = (column - self._centre[place]) / self._scale[place]

    def _drawn_numbers(self, name: str, known: Floats) -> Floats:
        """Those who also lack the number that is drawn next get this one without it, so the two are drawn as a pair.

        Years quit and years smoked all but settle each other. Each drawn given the other, they would hardly move
        from their first values, which know nothing of the outcome, and the AUC would fall.
        """
        missing, asked = self._missing[name], self._asked(name)
        drawn = np.zeros(missing.size)
        following = dict(pairwise(self._order)).get(name)
        lacks_both = np.zeros(missing.size, dtype=bool)
        if following is not None and following not in self._levels:
            lacks_both = np.isnan(self._given[following][missing])
            lacks_both &= lacks_both.sum() > _WORTH_A_REGRESSION * self._is_case.size
        alone, paired = np.flatnonzero(asked & ~lacks_both), np.flatnonzero(asked & lacks_both)
        if alone.size:
            drawn[alone] = self._numbers_for(name, known, missing[alone])
        if paired.size:
            known[:, self._owner == following] = 0
            drawn[paired] = self._numbers_for(name, known, missing[paired])
        return drawn

    def _numbers_for(self, name: str, known: Floats, rows: Indices) -> Floats:
        fitted, random = self._fitted[name], self._random
        values = self.current[name][fitted].astype(float)
        low, high = self._limits(name, rows)
        fit = LinearFit.fit(known, _on_its_scale(name, values), partial(self._predicted, rows), random)
        # These stand where matching finds no donor within the limits.
        drawn = any_value_within(self._recorded[name], (low, high), random)
        has_donors = ~np.isnan(drawn)
        for donors, is_taker in _by_outcome(self._is_case[fitted], self._is_case[rows]):
            takers = np.flatnonzero(is_taker & has_donors)
            limits = low[takers], high[takers]
            matched = matched_values(values[donors], fit.known[donors], fit.unknown[takers], limits, random)
            drawn[takers] = np.where(np.isnan(matched), drawn[takers], matched)
        if not has_donors.all():
            limits = low[~has_donors], high[~has_donors]
            drawn[~has_donors] = self._from_the_regression(name, fit.unknown[~has_donors], fit.residual_sd, limits)
        return drawn

    def _from_the_regression(self, name: str, means: Floats, sd: float, limits: Limits) -> Floats:
        """Over the cycles, this fits a regression to values that are known only as ranges."""
        # Ages are in completed years, and rules count them so.
        is_whole = self._variables[name].whole or name == "age"
        low, high = (limits[0] - 0.5, limits[1] + 0.5) if is_whole else limits
        drawn = normal_within(means, sd, (_on_its_scale(name, low), _on_its_scale(name, high)), self._random)
        drawn = np.expm1(drawn) if name in _SKEWED else drawn
        return np.clip(np.round(drawn) if is_whole else drawn, *limits)

    def _levels_of(self, name: str) -> Floats:
        if name not in self._fitted:
            return np.unique(self._given[name])
        low, high = self._ranges.get(name, (np.empty(0), np.empty(0)))
        codes = range(len(self._variables[name].levels) or 2)
        in_a_range = [code for code in codes if (~np.isnan(np.fmax(low, high)) & ~(low > code) & ~(high < code)).any()]
        return np.union1d(self._recorded[name], in_a_range)

    def _allowed_levels(self, name: str) -> Bools:
        """A level outside a person's range, or that contradicts what is known of them, is never drawn."""
        missing, levels = self._missing[name], self._levels[name][:, None]
        people = People(
            missing.size,
            {other: values[missing].astype(float) for other, values in self._given.items()},
            ranges={other: (low[missing], high[missing]) for other, (low, high) in self._ranges.items()},
        )
        low, high = self._ends(name, missing, name)
        in_range = ~(levels < low) & ~(levels > high)
        possible = [~would_be_impossible(people, name, np.full(missing.size, level, float)) for level in levels[:, 0]]
        allowed = in_range & np.array(possible)
        return np.asarray(np.where(allowed.any(axis=0), allowed, in_range))

    def _blind_draws(self, name: str) -> tuple[Indices, Indices]:
        """Those whose range holds a level that hardly anyone has on record, and a level for each.

        No regression can share them out. The shares are drawn anew for each set, so the intervals show the doubt.
        """
        missing, levels = self._missing[name], self._levels[name][:, None]
        is_unrecorded = (self._recorded[name] == levels).sum(axis=1) < DONORS
        has_range = ~np.isnan(np.fmax(*self._ends(name, missing, name)))
        places = np.flatnonzero(has_range & self._allowed[name][is_unrecorded].any(axis=0))
        if not places.size:
            return places, places
        chances = self._random.dirichlet(np.ones(levels.size))[:, None] * self._allowed[name][:, places]
        if name == "smoking_status" and "quit_years" in self._given:
            # No time since quitting is how a current smoker is recorded.
            is_implied = (levels == CURRENT) & (self._given["quit_years"][missing[places]] == 0)
            chances[is_implied] *= 1 + 1e9
        return places, level_by_chance(chances, self._random)

    def _drawn_levels(self, name: str, known: Floats) -> Floats:
        missing, levels = self._missing[name], self._levels[name]
        if levels.size == 1:
            return np.full(missing.size, levels[0])
        level = np.searchsorted(levels, self.current[name][self._fitted[name]])
        unknown = partial(self._predicted, missing)
        drawn = self._models[name].draw(known, level, unknown, self._allowed[name], self._random)
        places, blind = self._blind[name]
        drawn[places] = blind
        return levels[drawn]


def _known(values: _Column) -> Floats:
    return values[~np.isnan(values)].astype(float)


def _on_its_scale(name: str, values: Floats) -> Floats:
    return np.log1p(values) if name in _SKEWED else values


def _by_outcome(donor_is_case: Bools, taker_is_case: Bools) -> list[tuple[Bools, Bools]]:
    """Donors, and those who take from them. Cases differ in spread and skew too, which no coefficient carries."""
    groups = [(~donor_is_case, ~taker_is_case), (donor_is_case, taker_is_case)]
    if min(donors.sum() for donors, _ in groups) < FEWEST_CASE_DONORS:
        return [(np.ones_like(donor_is_case), np.ones_like(taker_is_case))]
    return groups
