"""Draws for people who are not in memory together, from donors whom the chained equations have completed.

A chain's draw for one person depends on everyone beside them. These depend on the person and the donors alone.
Variables are drawn in turn, each from the donors with a like prediction from the earlier ones, and within the
person's limits. A draw is weighted by how likely it makes what is known of the smoking history.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lungrisk.arrays import Bools, Floats, Indices, without_float_noise
from lungrisk.cohorts.imputation.histories import PARENTS, asked_of
from lungrisk.cohorts.imputation.limits import limits_of
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CURRENT, FORMER, NEVER

STATUS = "smoking_status"
# In the order in which they are drawn.
AMOUNTS = ("quit_years", "smoking_years", "cigarettes_per_day", "pack_years")
_DONORS_IN_A_CLASS, _MOST_CLASSES = 60, 20
# Rows of all the sets together, which bounds the memory of a regression.
_MOST_FITTED = 50_000
_QUANTILES, _CELLS = 256, 512
# As if so many more donors had shown no effect. It keeps a small ethnic group near the rest.
_RIDGE = 10
# An answer counts as like those within so many years of it, or within this share of an amount.
_LIKE_YEARS, _LIKE_SHARE = 2, 0.2
# Weights stay above 0 for someone who is like no donor.
_LEAST_WEIGHT = 1e-4
# Their square roots spread each person's draws evenly over all variables at once.
_PRIMES = [number for number in range(2, 600) if all(number % factor for factor in range(2, number))]

# A row for each person, and either one column or a column for each draw.
Columns = Mapping[str, Floats]
_Bits = NDArray[np.uint64]


@dataclass(frozen=True)
class DonorRegression:
    """A ridge regression, which serves only to say which donors are alike."""

    # A category has an effect for each level, and anything else one slope.
    effects: Mapping[str, Floats]

    @classmethod
    def fit(cls, predictors: Sequence[Variable], sets: Columns, outcome: Floats, donors: float) -> "DonorRegression":
        if not predictors:
            return cls({})
        blocks = [_design(variable, sets[variable.name]) for variable in predictors]
        design = np.hstack(blocks)
        design -= design.mean(axis=0)
        covariance = design.T @ design / len(design) + np.eye(design.shape[1]) * _RIDGE / donors / 4
        effects = np.linalg.solve(covariance, design.T @ outcome / len(design))
        by_variable = np.split(effects, np.cumsum([block.shape[1] for block in blocks])[:-1])
        return cls({variable.name: part for variable, part in zip(predictors, by_variable, strict=True)})

    def predict(self, values: Columns) -> Floats:
        total = np.zeros(1)
        for name, effects in self.effects.items():
            column = np.nan_to_num(values[name]) if effects.size > 1 else values[name]
            total = total + (effects[column.astype(np.intp)] if effects.size > 1 else effects[0] * column)
        return total


def _design(variable: Variable, values: Floats) -> Floats:
    if variable.levels:
        return np.asarray(values[:, None] == np.arange(len(variable.levels)), dtype=float)
    return values[:, None]


@dataclass(frozen=True)
class Deck:
    """The values of one variable, in each imputed set and each class of like donors."""

    predictor: DonorRegression
    class_edges: Floats
    # By set and class: the values in order, and how many of them lie below each cell of an even grid.
    quantiles: Floats
    below: Indices
    grid_start: float
    cell_width: float

    @classmethod
    def fit(cls, predictors: Sequence[Variable], donors: Columns, outcome: Floats, rows: Bools) -> "Deck":
        """Every array has a row for each set."""
        values = {variable.name: donors[variable.name] for variable in predictors}
        rows = rows & ~np.isnan(sum(values.values(), outcome))
        in_a_set = rows.sum() / len(rows)
        fitted = np.flatnonzero(rows)[:: rows.sum() // _MOST_FITTED + 1]
        stacked = {name: column.take(fitted) for name, column in values.items()}
        predictor = DonorRegression.fit(predictors, stacked, outcome.take(fitted), in_a_set)
        predictions = np.broadcast_to(predictor.predict(values), rows.shape)
        classes = int(np.clip(in_a_set // _DONORS_IN_A_CLASS, 1, _MOST_CLASSES))
        edges = np.unique(np.quantile(predictions[rows], np.arange(1, classes) / classes, method="lower"))
        edges = edges[edges < predictions[rows].max()]
        class_of = np.searchsorted(edges, predictions)

        quantiles = np.empty((len(rows), edges.size + 1, _QUANTILES))
        for number, like in np.ndindex(*quantiles.shape[:2]):
            members = rows[number] & (class_of[number] == like)
            quantiles[number, like] = _quantiles(outcome[number, members] if members.any() else outcome[rows])
        start = float(quantiles.min())
        width = float(quantiles.max() - start or 1) / (_CELLS - 1)
        cells = np.floor((quantiles.reshape(-1, _QUANTILES) - start) / width)
        below = np.array([np.searchsorted(row, np.arange(_CELLS + 1)) for row in cells])
        return cls(predictor, edges, quantiles.ravel(), below.ravel(), start, width)

    def piles(self, values: Columns, sets: Indices) -> Indices:
        """The set and the class from which each draw comes, as one number."""
        classes = np.searchsorted(self.class_edges, self.predictor.predict(values))
        return np.asarray(sets * (self.class_edges.size + 1) + classes, dtype=np.intp)

    def _count_below(self, piles: Indices, limit: Floats, *, or_at: bool) -> Indices:
        cell = np.clip(np.floor((limit - self.grid_start) / self.cell_width) + or_at, 0, _CELLS)
        return np.asarray(self.below.take(piles * (_CELLS + 1) + cell.astype(np.intp)))

    def share_within(self, piles: Indices, low: Floats, high: Floats) -> Floats:
        within = self._count_below(piles, high, or_at=True) - self._count_below(piles, low, or_at=False)
        return within / _QUANTILES + _LEAST_WEIGHT

    def draw(self, piles: Indices, low: Floats, high: Floats, uniform: Floats) -> Floats:
        """Where no donor lies within the limits, it is the limit nearest to them."""
        first, end = self._count_below(piles, low, or_at=False), self._count_below(piles, high, or_at=True)
        place = np.minimum(first + (uniform * (end - first)).astype(np.intp), _QUANTILES - 1)
        return np.asarray(np.clip(self.quantiles.take(piles * _QUANTILES + place), low, high))


def _quantiles(values: Floats) -> Floats:
    shares = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    return np.asarray(np.sort(values)[(shares * values.size).astype(np.intp)])


@dataclass(frozen=True)
class HotDeck:
    variables: Mapping[str, Variable]
    # For all but the status, in the order in which they are drawn.
    decks: Mapping[str, Deck]
    # Whether someone has smoked; and if so, whether they still do. None where no donor can say.
    ever_smoked: Deck | None
    still_smokes: Deck | None

    @classmethod
    def fit(cls, variables: Mapping[str, Variable], values: Columns) -> "HotDeck":
        """The donors' values have a row for each set. All but smoking is drawn in their order: parents first."""
        everyone = np.ones(next(iter(values.values())).shape, dtype=bool)
        earlier: list[Variable] = []
        decks = {}
        for name in (name for name in values if name not in (STATUS, *AMOUNTS)):
            decks[name] = Deck.fit(earlier, values, values[name], everyone & asked_of(name, values))
            earlier.append(variables[name])
        if STATUS not in values:
            return cls(variables, decks, None, None)

        status = values[STATUS]
        is_smoker = status > NEVER
        ever_smoked = Deck.fit(earlier, values, is_smoker.astype(float), status >= NEVER)
        still_smokes = None
        if is_smoker.any():
            still_smokes = Deck.fit(earlier, values, (status == CURRENT).astype(float), is_smoker)
        earlier.append(variables[STATUS])
        for name in (name for name in AMOUNTS if name in values):
            outcome = _years_not_smoking(values) if _is_drawn_as_the_rest(name, values) else values[name]
            decks[name] = Deck.fit(earlier, values, outcome, everyone & asked_of(name, values))
            earlier.append(variables[name])
        return cls(variables, decks, ever_smoked, still_smokes)

    def draw(self, people: People, sets: Indices, seed: int = 0) -> tuple[dict[str, Floats], Floats]:
        """The values and the weights, with a row for each person and a column for each of `sets`.

        What no donor has stays unknown.
        """
        draws = _Draws(self, people, sets, seeds_of(people, self.variables, seed))
        for name in self.decks:
            if name not in AMOUNTS:
                draws.fill_gaps(name)
        if self.ever_smoked is not None:
            draws.draw_status(self.ever_smoked, self.still_smokes)
            for name in AMOUNTS:
                draws.draw_amount(name)
        draws.settle_children()
        draws.derive_the_rest()
        return draws.values, draws.weights


def _is_drawn_as_the_rest(name: str, known: Container[str]) -> bool:
    """People start smoking at much the same age, so years smoked are best drawn as what is left of a life."""
    return name == "smoking_years" and "age" in known and "quit_years" in known


def _years_not_smoking(values: Columns) -> Floats:
    return values["age"] - values["quit_years"] - values["smoking_years"]


def seeds_of(people: People, names: Iterable[str], seed: int = 0) -> _Bits:
    """A number for each person, from their own values alone."""
    seeds = np.full(people.size, seed, dtype=np.uint64)
    for name in names:
        for end in (people.low(name), people.high(name)):
            seeds = _mixed(seeds ^ (np.nan_to_num(end, nan=-1) + 0.0).view(np.uint64))
    return seeds


def _mixed(bits: _Bits) -> _Bits:
    """The output function of SplitMix64."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


class _Draws:
    """Some people's values while they are drawn."""

    def __init__(self, hot_deck: HotDeck, people: People, sets: Indices, seeds: _Bits) -> None:
        self._decks, self._variables = hot_deck.decks, hot_deck.variables
        self._people, self._sets, self._seeds = people, sets, seeds
        self._drawn: set[str] = set()
        self._streams = [STATUS, "still_smokes", *self._decks]
        self.values = {name: people[name][:, None] for name in self._variables}
        self.weights = np.ones((people.size, sets.size))

    def _uniform(self, stream: str, rows: Bools | slice = slice(None)) -> Floats:
        number = self._streams.index(stream)
        shift = _mixed(self._seeds[rows] + np.uint64(number)) / 2.0**64
        points = shift[:, None] + np.arange(self._sets.size) * np.sqrt(_PRIMES[number])
        return np.asarray(points - np.floor(points))

    def _ends(self, name: str) -> tuple[Floats, Floats]:
        if name in self._drawn:
            return self.values[name], self.values[name]
        return self._people.low(name)[:, None], self._people.high(name)[:, None]

    def _set(self, name: str, values: Floats) -> None:
        self.values[name] = values
        self._drawn.add(name)

    def _or_nothing(self, name: str, drawn: Floats) -> Floats:
        """0 for those of whom it is not asked, or as near to that as their range allows."""
        if name not in PARENTS:
            return drawn
        return np.where(asked_of(name, self.values), drawn, np.fmax(self._ends(name)[0], 0))

    def fill_gaps(self, name: str) -> None:
        rows = self._people.unknown(name)
        if not rows.any():
            return
        deck = self._decks[name]
        low, high = self._ends(name)
        piles = deck.piles({earlier: self.values[earlier][rows] for earlier in deck.predictor.effects}, self._sets)
        limits = np.fmax(low[rows], -np.inf), np.fmin(high[rows], np.inf)
        drawn = np.repeat(self.values[name], self._sets.size, axis=1)
        drawn[rows] = deck.draw(piles, *limits, self._uniform(name, rows))
        self._set(name, np.where(rows[:, None], self._or_nothing(name, drawn), drawn))

    def _flag(self, deck: Deck, stream: str, must: Bools, may: Bools) -> tuple[Bools, Floats]:
        """The draws, and how likely it was that they would be as they must."""
        piles = deck.piles(self.values, self._sets)
        low, high = must.astype(float), (may | must).astype(float)
        return deck.draw(piles, low, high, self._uniform(stream)) == 1, deck.share_within(piles, low, high)

    def draw_status(self, ever_smoked: Deck, still_smokes: Deck | None) -> None:
        low, high = self._ends(STATUS)
        low, high = np.fmax(low, NEVER), np.fmin(high, CURRENT)
        has_an_amount = np.any([self._ends(name)[0] > 0 for name in AMOUNTS], axis=0)
        has_no_amount = np.any([self._ends(name)[1] == 0 for name in AMOUNTS[1:3]], axis=0)
        must_have_smoked = (low > NEVER) | (has_an_amount & (high > NEVER))
        has_smoked, weights = self._flag(ever_smoked, STATUS, must_have_smoked, (high > NEVER) & ~has_no_amount)
        smokes = low == CURRENT
        if still_smokes is not None:
            has_quit = self._ends("quit_years")[0] > 0
            smokes, if_smoked = self._flag(still_smokes, "still_smokes", smokes, (high == CURRENT) & ~has_quit)
            weights = weights * np.where(has_smoked, if_smoked, 1)
        self.weights = self.weights * weights
        self._set(STATUS, np.where(has_smoked, np.where(smokes, CURRENT, FORMER), NEVER).astype(float))

    def draw_amount(self, name: str) -> None:
        if name not in self._decks:
            return
        deck = self._decks[name]
        low, high = limits_of(self._variables[name], self._ends)
        piles = deck.piles(self.values, self._sets)
        like = _LIKE_YEARS if name in ("quit_years", "smoking_years") else _LIKE_SHARE * low
        margin = np.maximum(like - (high - low) / 2, 0)
        if _is_drawn_as_the_rest(name, self._decks):
            until_quitting = self.values["age"] - self.values["quit_years"]
            least, most = until_quitting - high, until_quitting - low
            rest = deck.draw(piles, least, most, self._uniform(name))
            drawn = np.clip(without_float_noise(until_quitting - rest), low, high)
        else:
            least, most = low, high
            drawn = deck.draw(piles, low, high, self._uniform(name))
        share = deck.share_within(piles, least - margin, most + margin)
        self.weights = self.weights * np.where(asked_of(name, self.values), share, 1)
        self._set(name, self._or_nothing(name, drawn))

    def settle_children(self) -> None:
        """Even where no donor has a variable, it is 0 for those of whom it is not asked."""
        for name in PARENTS.keys() & self.values.keys() - self._decks.keys():
            values = self.values[name]
            if np.isnan(values).any():
                self.values[name] = np.where(np.isnan(values), self._or_nothing(name, values), values)

    def derive_the_rest(self) -> None:
        values = self.values
        self._derive("pack_years", values["cigarettes_per_day"] * values["smoking_years"] / 20)
        self._derive("smoking_start_age", np.maximum(_years_not_smoking(values), 0))
        with np.errstate(divide="ignore", invalid="ignore"):
            if "cigarettes_per_day" not in self._decks:
                self._derive("cigarettes_per_day", 20 * values["pack_years"] / values["smoking_years"])

    def _derive(self, name: str, derived: Floats) -> None:
        low, high = self._people.low(name)[:, None], self._people.high(name)[:, None]
        within = np.clip(without_float_noise(derived), np.fmax(low, 0), np.fmin(high, self._variables[name].high))
        self.values[name] = np.where(np.isnan(self.values[name]), within, self.values[name])
