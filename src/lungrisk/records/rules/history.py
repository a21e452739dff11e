"""Some of the facts of many people, and what can be asked of them for each person."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.records.facts import MEANINGS, FactNote, Skip

_PLACE_OF_MEANING = {meaning: place for place, meaning in enumerate(MEANINGS.categories)}
# More than any two days of a life are apart.
_DAYS_PER_PERSON = 1 << 24


def _places(column: pl.Series) -> NDArray[np.int8]:
    """Each member's place in its enum, or -1."""
    return column.to_physical().cast(pl.Int8).fill_null(-1).to_numpy()


def _place_of(member: StrEnum) -> int:
    return list(type(member)).index(member)


class FactArrays:
    """The columns of `Facts.rows` that the rules read."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.person = rows["person"].to_numpy()
        self.variable = _places(rows["variable"])
        self.day = rows["day"].cast(pl.Float32).to_numpy()
        self.meaning = _places(rows["meaning"])
        self.number = rows["number"].to_numpy()
        self.low = rows["low"].to_numpy()
        self.high = rows["high"].to_numpy()
        self.skipped = _places(rows["skipped"])
        self.note = _places(rows["note"])
        self.coding = rows["coding"].fill_null(0).to_numpy()


@dataclass(frozen=True)
class History:
    """Facts in no order. An array here has a value for each fact, unless its docstring says for each person."""

    facts: FactArrays
    people: int
    # Places in `facts`.
    rows: Indices
    # From 0 to `people`.
    person: Indices
    # NaN if the fact is undated.
    day: Floats

    def __len__(self) -> int:
        return self.rows.size

    def where(self, is_kept: Bools) -> Self:
        if is_kept.all():
            return self
        return self.take(np.flatnonzero(is_kept))

    def take(self, places: Indices) -> Self:
        return type(self)(self.facts, self.people, self.rows[places], self.person[places], self.day[places])

    def plus(self, *others: Self) -> Self:
        parts = (self, *others)
        return type(self)(
            self.facts,
            self.people,
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.person for part in parts]),
            np.concatenate([part.day for part in parts]),
        )

    @cached_property
    def number(self) -> Floats:
        return self.facts.number[self.rows]

    @cached_property
    def band(self) -> tuple[Floats, Floats]:
        """Rounded, since the ends are stored with only 7 digits."""
        low = self.facts.low[self.rows].astype(float)
        high = self.facts.high[self.rows].astype(float)
        return np.round(low, 4), np.round(high, 4)

    @cached_property
    def has_band(self) -> Bools:
        return np.asarray(np.isfinite(self.facts.low[self.rows]) | np.isfinite(self.facts.high[self.rows]))

    @cached_property
    def ends(self) -> tuple[Floats, Floats]:
        """The least and the most that a fact allows: its band, where an open end is infinite, or else its number."""
        low, high = self.band
        least = np.where(self.has_band, np.where(np.isnan(low), -np.inf, low), self.number)
        most = np.where(self.has_band, np.where(np.isnan(high), np.inf, high), self.number)
        return least, most

    @cached_property
    def meaning(self) -> NDArray[np.int8]:
        return self.facts.meaning[self.rows]

    @property
    def person_and_code(self) -> NDArray[np.int64]:
        """One number for the two."""
        return np.asarray((self.person.astype(np.int64) << 32) + self.facts.coding[self.rows])

    @property
    def is_dated(self) -> Bools:
        return np.asarray(~np.isnan(self.day))

    def means(self, *meanings: str) -> Bools:
        is_meant = np.zeros(len(self), dtype=bool)
        for meaning in meanings:
            is_meant |= self.meaning == _PLACE_OF_MEANING[meaning]
        return is_meant

    def was_skipped_for(self, why: Skip) -> Bools:
        return np.asarray(self.facts.skipped[self.rows] == _place_of(why))

    def has_note(self, note: FactNote) -> Bools:
        return np.asarray(self.facts.note[self.rows] == _place_of(note))

    def on(self, days: Floats) -> Self:
        """The facts of each person's given day."""
        return self.where(self.day == days[self.person])

    def after(self, days: Floats) -> Self:
        """The facts after each person's given day; none where that is unknown."""
        return self.where(self.day > days[self.person])

    def of(self, is_chosen: Bools) -> Self:
        """The facts of the chosen people."""
        return self.where(is_chosen[self.person])

    def latest(self) -> Self:
        """The facts of each person's last day."""
        return self.on(self.last_day)

    @cached_property
    def exists(self) -> Bools:
        """For each person, whether there is any fact."""
        has_fact = np.zeros(self.people, dtype=bool)
        has_fact[self.person] = True
        return has_fact

    @cached_property
    def first_day(self) -> Floats:
        """For each person."""
        return self.least(self.day)

    @cached_property
    def last_day(self) -> Floats:
        """For each person."""
        return self.greatest(self.day)

    def least(self, values: Floats) -> Floats:
        """For each person; NaN without any."""
        least = np.full(self.people, np.nan)
        np.fmin.at(least, self.person, values)
        return least

    def greatest(self, values: Floats) -> Floats:
        """For each person; NaN without any."""
        greatest = np.full(self.people, np.nan)
        np.fmax.at(greatest, self.person, values)
        return greatest

    def mean(self) -> Floats:
        """For each person, of the numbers. Whole billionths add up to the same sum in any order."""
        billionths = np.bincount(self.person, np.round(self.number * 1e9), self.people)
        counts = np.bincount(self.person, minlength=self.people)
        return np.asarray(billionths / np.where(counts > 0, counts * 1e9, np.nan))


def timeline_keys(person: Indices, day: Floats) -> NDArray[np.int64]:
    """One number that sorts by person, and then by day."""
    return person.astype(np.int64) * _DAYS_PER_PERSON + (day.astype(np.int64) + _DAYS_PER_PERSON // 2)


def person_and_day(keys: NDArray[np.int64]) -> tuple[Indices, Floats]:
    person, shifted_day = np.divmod(keys, _DAYS_PER_PERSON)
    return person.astype(np.intp), (shifted_day - _DAYS_PER_PERSON // 2).astype(float)


def open_if_infinite(ends: Floats) -> Floats:
    return np.where(np.isfinite(ends), ends, np.nan)
