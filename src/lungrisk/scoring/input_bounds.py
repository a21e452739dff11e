"""Everything that a person's unknown values could be, as a few boxes: a range for each variable."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices, without_float_noise
from lungrisk.people.batch import People
from lungrisk.people.checks import HISTORY_SLACK_YEARS, PACK_YEARS_SLACK
from lungrisk.people.ranges import limits_of
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CURRENT, FORMER, NEVER
from lungrisk.spans import Span

AMOUNTS = ("cigarettes_per_day", "smoking_years", "pack_years", "quit_years")
HISTORY = ("age", "smoking_status", *AMOUNTS, "smoking_start_age")
# Someone who has smoked has smoked something.
_LEAST_AMOUNT = 1e-9
# Where models change class, so that a piece lies within one.
_AMOUNT_STARTS = np.array([0, 2, 5, 10, 15, 20, 30, 40, 60, 80, 120, 160, 200.0])
_PIECES = _AMOUNT_STARTS.size - 1
# Each implies the next, so a known one bounds the other.
_IMPLIES = (("family_lung_cancer", "family_lung_cancer_count"), ("family_lung_cancer_early", "family_lung_cancer"))


@dataclass(frozen=True)
class InputBounds:
    """A person's boxes are next to one another. In each, every category has one value."""

    owner: Indices
    # For a variable that is known in every box, these are the same array.
    low: Mapping[str, Floats]
    high: Mapping[str, Floats]
    # Where pack-years have no upper end of their own, and so follow the amount and the years.
    is_product: Bools

    @property
    def size(self) -> int:
        return self.owner.size

    def take(self, rows: Bools | Indices | slice) -> "InputBounds":
        rows = np.flatnonzero(rows) if isinstance(rows, np.ndarray) and rows.dtype == bool else rows
        low = {name: it[rows] for name, it in self.low.items()}
        high = {name: low[name] if it is self.low[name] else it[rows] for name, it in self.high.items()}
        return InputBounds(self.owner[rows], low, high, self.is_product[rows])

    def is_open(self, name: str) -> Bools:
        low, high = self.low[name], self.high[name]
        return np.zeros(self.size, dtype=bool) if low is high else low < high

    def any_open(self, names: Iterable[str]) -> Bools:
        rows = np.zeros(self.size, dtype=bool)
        for name in (it for it in names if self.low[it] is not self.high[it]):
            rows |= self.is_open(name)
        return rows

    def as_people(self, names: Iterable[str]) -> People:
        """For a formula: a plain array where no box leaves the variable open, and otherwise a span."""
        values: dict[str, Any] = {
            it: Span(self.low[it], self.high[it]) if self.is_open(it).any() else self.low[it] for it in names
        }
        return People(self.size, values)

    def within(self, name: str, rows: Bools, low: Floats | float, high: Floats | float) -> "InputBounds":
        """Narrow a variable, in the rows where it is open."""
        rows = rows & self.is_open(name)
        if not rows.any():
            return self
        lows = np.where(rows, np.clip(low, self.low[name], self.high[name]), self.low[name])
        highs = np.where(rows, np.clip(high, lows, self.high[name]), self.high[name])
        return replace(self, low={**self.low, name: lows}, high={**self.high, name: highs})

    def repeated(self, rows: Bools, times: int) -> tuple["InputBounds", Indices, Bools]:
        """Those rows so many times over; each box's number among its copies; and which boxes are copies."""
        counts = np.where(rows, times, 1)
        places = np.repeat(np.arange(self.size), counts)
        return self.take(places), np.arange(places.size) - (np.cumsum(counts) - counts)[places], rows[places]

    def split(self, name: str, rows: Bools) -> "InputBounds":
        """Into pieces that grow along the range, since risks change fastest at its low end."""
        if not (rows := rows & self.is_open(name) & np.isfinite(self.high[name] - self.low[name])).any():
            return self
        boxes, piece, is_piece = self.repeated(rows, _PIECES)
        low, width = boxes.low[name], boxes.high[name] - boxes.low[name]
        start, end = (low + width * (it / _PIECES) ** 2 for it in (piece, piece + 1))
        if name == "cigarettes_per_day":
            start, end = _AMOUNT_STARTS[piece], np.nextafter(_AMOUNT_STARTS[piece + 1], 0)
        return boxes.within(name, is_piece, start, np.where(piece == _PIECES - 1, np.inf, end))


def cover(people: People, variables: Mapping[str, Variable], to_split: Collection[str] = ()) -> InputBounds:
    """Boxes that between them hold every allowed set of answers. `variables` must include the smoking history."""
    low, high = {}, {}
    for name, variable in variables.items():
        low[name] = high[name] = people[name]
        if (unknown := np.isnan(low[name])).any():
            least, most = limits_of(variable)
            ends = people.ranges.get(name, (np.nan, np.nan))
            low[name] = np.where(unknown, np.fmax(ends[0], least), low[name])
            high[name] = np.where(unknown, np.fmin(ends[1], most), high[name])
    boxes = InputBounds(
        np.arange(people.size), low, high, people.unknown("pack_years") & np.isnan(people.high("pack_years"))
    )
    for name in (name for name, it in variables.items() if it.levels and boxes.is_open(name).any()):
        boxes, level, is_copy = boxes.repeated(boxes.is_open(name), len(variables[name].levels))
        is_allowed = ~is_copy | ((level >= boxes.low[name]) & (level <= boxes.high[name]))
        boxes = boxes.within(name, is_copy, level.astype(float), level.astype(float))
        boxes = boxes if is_allowed.all() else boxes.take(is_allowed)
    for one, other in (pair for pair in _IMPLIES if variables.keys() >= set(pair)):
        boxes = boxes.within(other, boxes.low[one] > 0, 1, np.inf)
    boxes = _within_a_life(_by_status(boxes, people))
    # Given pack-years, more years mean fewer a day, which one box cannot show.
    boxes = boxes.split("smoking_years", ~boxes.is_product & boxes.is_open("cigarettes_per_day"))
    boxes = _agreeing_with_pack_years(boxes)
    for name in (it for it in to_split if it in variables):
        boxes = boxes.split(name, np.ones(boxes.size, dtype=bool))
    return _with_pack_years(boxes)


def _by_status(boxes: InputBounds, people: People) -> InputBounds:
    """A status that contradicts a known amount is no possible answer, unless every status does."""
    status, low, high = boxes.low["smoking_status"], boxes.low, boxes.high
    if people.unknown("smoking_status").any():
        has_smoked = np.any([low[it] > 0 for it in AMOUNTS], axis=0)
        is_possible = np.where(status == NEVER, ~has_smoked, (status == FORMER) | (low["quit_years"] == 0))
        is_possible &= (status == NEVER) | (high["cigarettes_per_day"] > 0)
        boxes = boxes.take(is_possible | (np.bincount(boxes.owner, is_possible) == 0)[boxes.owner])
        status = boxes.low["smoking_status"]
    for name in (*AMOUNTS, "smoking_start_age"):
        boxes = boxes.within(name, (status == NEVER) | ((status == CURRENT) & (name == "quit_years")), 0, 0)
    return boxes.within("cigarettes_per_day", status > NEVER, _LEAST_AMOUNT, np.inf)


def _within_a_life(boxes: InputBounds) -> InputBounds:
    everyone, low, oldest = np.ones(boxes.size, dtype=bool), boxes.low, boxes.high["age"]
    start, years, quit = (low[it] for it in ("smoking_start_age", "smoking_years", "quit_years"))
    since_starting = np.minimum(oldest, oldest + HISTORY_SLACK_YEARS - start)
    boxes = boxes.within("smoking_years", everyone, 0, without_float_noise(since_starting - quit))
    boxes = boxes.within("quit_years", everyone, 0, without_float_noise(since_starting - years))
    boxes = boxes.within("smoking_start_age", everyone, 0, oldest + HISTORY_SLACK_YEARS - years - quit)
    return boxes.within("age", everyone, without_float_noise(years + quit), np.inf)


def _with_pack_years(boxes: InputBounds) -> InputBounds:
    low, high = boxes.low, boxes.high
    if boxes.is_product.any():
        least, most = (without_float_noise(it["cigarettes_per_day"] * it["smoking_years"] / 20) for it in (low, high))
        # Where fewer than the stated least would follow, the amount or the years must be understated.
        most = np.where(most < low["pack_years"], np.inf, most)
        boxes = boxes.within("pack_years", boxes.is_product, least, most)
    return boxes


def _agreeing_with_pack_years(boxes: InputBounds) -> InputBounds:
    """Where they are given, only the amounts that would not contradict them."""
    low, high = boxes.low, boxes.high
    if (given := ~boxes.is_product & boxes.is_open("cigarettes_per_day")).any():
        with np.errstate(divide="ignore"):
            least = 20 * (low["pack_years"] - 0.5) / (1 + PACK_YEARS_SLACK) / (high["smoking_years"] + 1) - 0.5
            most = (
                20 * (high["pack_years"] + 0.5) / (1 - PACK_YEARS_SLACK) / np.maximum(low["smoking_years"] - 1, 0) + 0.5
            )
        boxes = boxes.within("cigarettes_per_day", given, least, most)
    return boxes


def a_year_on(boxes: InputBounds) -> InputBounds:
    """If each person's smoking stays as it is. What is known stays one array."""
    status = boxes.low["smoking_status"]

    def older(now: Mapping[str, Floats]) -> dict[str, Floats]:
        return {
            "age": now["age"] + 1,
            "smoking_years": now["smoking_years"] + (status == CURRENT),
            "quit_years": now["quit_years"] + (status == FORMER),
            "pack_years": without_float_noise(now["pack_years"] + (status == CURRENT) * now["cigarettes_per_day"] / 20),
        }

    low, high, both = older(boxes.low), older(boxes.high), [it for it in HISTORY if boxes.low[it] is boxes.high[it]]
    high |= {it: low[it] for it in low if it in both and (it != "pack_years" or "cigarettes_per_day" in both)}
    return replace(boxes, low={**boxes.low, **low}, high={**boxes.high, **high})


def over_the_years(boxes: InputBounds, years: int) -> InputBounds:
    """Boxes that hold every one of the coming years. Nothing falls with time, so only the upper ends move."""
    status, high = boxes.low["smoking_status"], boxes.high
    # A little more, since the years are added one by one.
    ahead, smoked = years + 1e-6, (years + 1e-6) * (status == CURRENT)
    grown = {
        "age": high["age"] + ahead,
        "smoking_years": high["smoking_years"] + smoked,
        "quit_years": high["quit_years"] + ahead * (status == FORMER),
        "pack_years": high["pack_years"] + smoked * high["cigarettes_per_day"] / 20,
    }
    return replace(boxes, high={**high, **grown})
