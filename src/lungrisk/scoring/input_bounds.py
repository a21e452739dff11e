"""Everything that a person's unknown values could be, as a few regions. A region is a range for each variable."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lungrisk.arrays import Bools, Floats, Indices, anyone, without_float_noise
from lungrisk.people.batch import People
from lungrisk.people.checks import HISTORY_SLACK_YEARS, PACK_YEARS_SLACK
from lungrisk.people.ranges import limits_of
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CURRENT, FORMER, NEVER
from lungrisk.spans import Span

AMOUNTS = ("cigarettes_per_day", "smoking_years", "pack_years", "quit_years")
HISTORY = ("age", "smoking_status", *AMOUNTS, "smoking_start_age")
# For fewer, it is the number of NumPy calls that takes the time, so several years or answers are tried together.
REGIONS_AT_ONCE = 16_384
# Someone who has smoked has smoked something.
_LEAST_AMOUNT = 1e-9
# Where models change class, so that a piece lies within one.
_AMOUNT_STARTS = np.array([0, 2, 5, 10, 15, 20, 30, 40, 60, 80, 120, 160, 200.0])
_PIECES = _AMOUNT_STARTS.size - 1
# The first of each pair implies the second, and so bounds it.
_IMPLIES = (("family_lung_cancer", "family_lung_cancer_count"), ("family_lung_cancer_early", "family_lung_cancer"))


@dataclass(frozen=True)
class InputBounds:
    """A row for each region. A person's regions are next to one another. In each, every category has one value."""

    # Whose region it is.
    person: Indices
    # For a variable that is known in every region, these are the same array.
    low: Mapping[str, Floats]
    high: Mapping[str, Floats]
    # Where pack-years have no upper end of their own, and so follow the amount and the years.
    is_product: Bools
    _open_rows: dict[str, Bools] = field(default_factory=dict, init=False)

    @property
    def size(self) -> int:
        return self.person.size

    @property
    def is_first(self) -> Bools:
        """Each person's first region."""
        return np.diff(self.person, prepend=-1) > 0

    def people_with(self, rows: Bools, people: int) -> Bools:
        """Which of so many people have one of these regions."""
        has_one = np.zeros(people, dtype=bool)
        has_one[self.person.take(np.flatnonzero(rows))] = True
        return has_one

    def is_always_known(self, name: str) -> bool:
        return self.low[name] is self.high[name]

    def take(self, rows: Bools) -> "InputBounds":
        return self.at(np.flatnonzero(rows))

    def at(self, places: Indices) -> "InputBounds":
        low = {name: ends.take(places) for name, ends in self.low.items()}
        high = low
        if self.high is not self.low:
            high = {name: low[name] if self.is_always_known(name) else self.high[name].take(places) for name in low}
        return InputBounds(self.person.take(places), low, high, self.is_product.take(places))

    def is_open(self, name: str) -> Bools:
        """Where the variable can have more than one value."""
        if self.is_always_known(name):
            return np.zeros(self.size, dtype=bool)
        if name not in self._open_rows:
            self._open_rows[name] = self.low[name] < self.high[name]
        return self._open_rows[name]

    def is_ever_open(self, name: str) -> bool:
        return not self.is_always_known(name) and anyone(self.is_open(name))

    def any_open(self, names: Iterable[str]) -> Bools:
        rows = np.zeros(self.size, dtype=bool)
        for name in names:
            if not self.is_always_known(name):
                rows |= self.is_open(name)
        return rows

    def as_people(self, names: Iterable[str], rows: Indices | slice = slice(None)) -> People:
        """For a formula: a plain array where none of the rows leaves the variable open, and otherwise a span."""

        def of_rows(column: NDArray[Any]) -> NDArray[Any]:
            return column[rows] if isinstance(rows, slice) else column.take(rows)

        values: dict[str, Any] = {}
        for name in names:
            values[name] = of_rows(self.low[name])
            if self.is_ever_open(name) and anyone(of_rows(self.is_open(name))):
                values[name] = Span(values[name], of_rows(self.high[name]))
        return People(of_rows(self.is_product).size, values)

    def within(self, name: str, rows: Bools, low: Floats | float, high: Floats | float) -> "InputBounds":
        """Narrow a variable, in the rows where it is open."""
        if self.is_always_known(name):
            return self
        places = np.flatnonzero(rows & self.is_open(name))
        if not places.size:
            return self
        least = low[places] if isinstance(low, np.ndarray) else low
        most = high[places] if isinstance(high, np.ndarray) else high
        lows, highs = self.low[name].copy(), self.high[name].copy()
        old_highs = highs[places]
        lows[places] = new_lows = np.minimum(np.maximum(least, lows[places]), old_highs)
        highs[places] = np.minimum(np.maximum(most, new_lows), old_highs)
        return InputBounds(self.person, {**self.low, name: lows}, {**self.high, name: highs}, self.is_product)

    def copies(self, counts: Indices) -> tuple[Indices, Indices]:
        """For so many copies of each region: which region each copies, and its number among that region's copies."""
        originals = np.repeat(np.arange(self.size), counts)
        starts = np.cumsum(counts) - counts
        return originals, np.arange(originals.size) - starts[originals]

    def split(self, name: str, rows: Bools) -> "InputBounds":
        """Into pieces that grow along the range, since risks change fastest at its low end."""
        rows = rows & self.is_open(name) & np.isfinite(self.high[name] - self.low[name])
        if not rows.any():
            return self
        originals, piece = self.copies(np.where(rows, _PIECES, 1))
        regions = self.at(originals)
        if name == "cigarettes_per_day":
            start = _AMOUNT_STARTS[piece]
            end = np.nextafter(_AMOUNT_STARTS[piece + 1], 0)
        else:
            width = regions.high[name] - regions.low[name]
            start = regions.low[name] + width * (piece / _PIECES) ** 2
            end = regions.low[name] + width * ((piece + 1) / _PIECES) ** 2
        return regions.within(name, rows[originals], start, np.where(piece == _PIECES - 1, np.inf, end))


def bound_inputs(people: People, variables: Mapping[str, Variable], to_split: Collection[str] = ()) -> InputBounds:
    """Regions that between them hold every allowed set of answers. `variables` must include the smoking history."""
    regions = _one_region_each(people, variables)
    for variable in variables.values():
        if variable.levels and regions.is_ever_open(variable.name):
            regions = _one_region_for_each_level(regions, variable)
    for name, implied in _IMPLIES:
        if name in variables and implied in variables:
            regions = regions.within(implied, regions.low[name] > 0, 1, np.inf)
    regions = _within_a_life(_by_status(regions, people))
    # Given pack-years, more years mean fewer a day, which one region cannot show.
    regions = regions.split("smoking_years", ~regions.is_product & regions.is_open("cigarettes_per_day"))
    regions = _agreeing_with_pack_years(regions)
    for name in to_split:
        if name in variables:
            regions = regions.split(name, np.ones(regions.size, dtype=bool))
    return _with_pack_years(regions)


def most_regions(people: People, variables: Mapping[str, Variable], to_split: Collection[str]) -> int:
    """No fewer than `bound_inputs` would make, even if nothing were assumed. It is far quicker to count."""

    def may_be_open(name: str) -> Bools:
        return people.unknown(name) | people.marked(name, "assumed", "unrecorded")

    has_pack_years = ~np.isnan(people.high("pack_years"))
    splits = [(may_be_open(name), len(variable.levels)) for name, variable in variables.items() if variable.levels]
    splits.append((has_pack_years & may_be_open("cigarettes_per_day") & may_be_open("smoking_years"), _PIECES))
    splits += [(may_be_open(name), _PIECES) for name in to_split if name in variables]
    counts = np.ones(people.size)
    for rows, pieces in splits:
        counts[rows] *= pieces
    return int(counts.sum())


def _one_region_each(people: People, variables: Mapping[str, Variable]) -> InputBounds:
    low, high = {}, {}
    for name, variable in variables.items():
        low[name] = high[name] = people[name]
        unknown = np.flatnonzero(np.isnan(low[name]))
        if not unknown.size:
            continue
        least, most = limits_of(variable)
        lows, highs = low[name].astype(float), high[name].astype(float)
        if name in people.ranges:
            given_low, given_high = people.ranges[name]
            lows[unknown] = np.fmax(given_low[unknown], least)
            highs[unknown] = np.fmin(given_high[unknown], most)
        else:
            lows[unknown], highs[unknown] = least, most
        low[name], high[name] = lows, highs
    is_product = people.unknown("pack_years") & np.isnan(people.high("pack_years"))
    return InputBounds(np.arange(people.size), low, high, is_product)


def _one_region_for_each_level(regions: InputBounds, category: Variable) -> InputBounds:
    name = category.name
    is_open = regions.is_open(name)
    first_level = np.where(is_open, np.ceil(regions.low[name]), regions.low[name])
    counts = np.where(is_open, np.floor(regions.high[name]) - first_level + 1, 1)
    originals, number = regions.copies(counts.astype(np.intp))
    levels = first_level[originals] + number.astype(float)
    regions = regions.at(originals)
    return replace(regions, low={**regions.low, name: levels}, high={**regions.high, name: levels})


def _by_status(regions: InputBounds, people: People) -> InputBounds:
    """A status that contradicts a known amount is no possible answer, unless every status does."""
    status = regions.low["smoking_status"]
    if people.unknown("smoking_status").any():
        has_smoked = np.any([regions.low[name] > 0 for name in AMOUNTS], axis=0)
        is_possible = np.where(status == NEVER, ~has_smoked, (status == FORMER) | (regions.low["quit_years"] == 0))
        is_possible &= (status == NEVER) | (regions.high["cigarettes_per_day"] > 0)
        has_no_possible_status = ~regions.people_with(is_possible, people.size)
        is_kept = is_possible | has_no_possible_status[regions.person]
        if not is_kept.all():
            regions = regions.take(is_kept)
        status = regions.low["smoking_status"]
    for name in (*AMOUNTS, "smoking_start_age"):
        is_zero = status != FORMER if name == "quit_years" else status == NEVER
        regions = regions.within(name, is_zero, 0, 0)
    return regions.within("cigarettes_per_day", status > NEVER, _LEAST_AMOUNT, np.inf)


def _within_a_life(regions: InputBounds) -> InputBounds:
    everywhere = np.ones(regions.size, dtype=bool)
    oldest = regions.high["age"]
    start = regions.low["smoking_start_age"]
    years = regions.low["smoking_years"]
    quit = regions.low["quit_years"]
    since_starting = np.minimum(oldest, oldest + HISTORY_SLACK_YEARS - start)
    if regions.is_ever_open("smoking_years"):
        regions = regions.within("smoking_years", everywhere, 0, without_float_noise(since_starting - quit))
    if regions.is_ever_open("quit_years"):
        regions = regions.within("quit_years", everywhere, 0, without_float_noise(since_starting - years))
    regions = regions.within("smoking_start_age", everywhere, 0, oldest + HISTORY_SLACK_YEARS - years - quit)
    if not regions.is_ever_open("age"):
        return regions
    return regions.within("age", everywhere, without_float_noise(years + quit), np.inf)


def _with_pack_years(regions: InputBounds) -> InputBounds:
    if not regions.is_product.any():
        return regions
    low, high = regions.low, regions.high
    least = without_float_noise(low["cigarettes_per_day"] * low["smoking_years"] / 20)
    most = without_float_noise(high["cigarettes_per_day"] * high["smoking_years"] / 20)
    # Where fewer than the stated least would follow, the amount or the years must be understated.
    most = np.where(most < low["pack_years"], np.inf, most)
    return regions.within("pack_years", regions.is_product, least, most)


def _agreeing_with_pack_years(regions: InputBounds) -> InputBounds:
    """Where they are given, only the amounts that would not contradict them."""
    rows = ~regions.is_product & regions.is_open("cigarettes_per_day")
    if not rows.any():
        return regions
    low, high = regions.low, regions.high
    fewest_years = np.maximum(low["smoking_years"] - 1, 0)
    most_years = high["smoking_years"] + 1
    with np.errstate(divide="ignore"):
        least = 20 * (low["pack_years"] - 0.5) / (1 + PACK_YEARS_SLACK) / most_years - 0.5
        most = 20 * (high["pack_years"] + 0.5) / (1 - PACK_YEARS_SLACK) / fewest_years + 0.5
    return regions.within("cigarettes_per_day", rows, least, most)


def one_after_another(parts: Sequence[InputBounds]) -> InputBounds:
    """To work on several sets of regions at once. A person's regions are then no longer next to one another."""
    if len(parts) == 1:
        return parts[0]
    low, high = {}, {}
    for name in parts[0].low:
        low[name] = high[name] = np.concatenate([part.low[name] for part in parts])
        if not all(part.is_always_known(name) for part in parts):
            high[name] = np.concatenate([part.high[name] for part in parts])
    person = np.concatenate([part.person for part in parts])
    return InputBounds(person, low, high, np.concatenate([part.is_product for part in parts]))


def a_year_on(regions: InputBounds) -> InputBounds:
    """If each person's smoking stays as it is. What is known stays one array."""
    status = regions.low["smoking_status"]
    smokes = status == CURRENT

    def older(now: Mapping[str, Floats]) -> dict[str, Floats]:
        return {
            "age": now["age"] + 1,
            "smoking_years": now["smoking_years"] + smokes,
            "quit_years": now["quit_years"] + (status == FORMER),
            "pack_years": without_float_noise(now["pack_years"] + smokes * now["cigarettes_per_day"] / 20),
        }

    low = older(regions.low)
    high = low if regions.high is regions.low else older(regions.high)
    for name in low:
        depends_on = (name, "cigarettes_per_day") if name == "pack_years" else (name,)
        if all(map(regions.is_always_known, depends_on)):
            high[name] = low[name]
    lows = {**regions.low, **low}
    return replace(regions, low=lows, high=lows if high is low else {**regions.high, **high})


def over_the_years(regions: InputBounds, years: int) -> InputBounds:
    """Regions that hold every one of the coming years. Nothing falls with time, so only the upper ends move."""
    status, high = regions.low["smoking_status"], regions.high
    # A little more, since the years are added one by one.
    ahead = years + 1e-6
    smoked = ahead * (status == CURRENT)
    grown = {
        "age": high["age"] + ahead,
        "smoking_years": high["smoking_years"] + smoked,
        "quit_years": high["quit_years"] + ahead * (status == FORMER),
        "pack_years": high["pack_years"] + smoked * high["cigarettes_per_day"] / 20,
    }
    return replace(regions, high={**high, **grown})
