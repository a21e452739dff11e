"""A batch of people: one array per variable, and what is to be said about some of the values."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices, anyone
from lungrisk.people.reasons import Note, Reason

# impossible: the value was emptied, and nothing may fill it. assumed: it rests on the user's
# assumption. converted: it follows from another by a convention that the user should know of.
# approximate: a risk uses the value, but a rule must hold over its range. capped: the same, and
# no value follows from it. excluded, doubtful: the person is not, or may not be, for screening.
# unrecorded: a 0 that stands for no code in a health record. Only a decision treats it as assumed.
# answered: an update gave it, in place of the record. not_joined: its column is of a joined file that lacks the person.
Standing = Literal[
    "impossible",
    "assumed",
    "unrecorded",
    "converted",
    "approximate",
    "capped",
    "excluded",
    "doubtful",
    "answered",
    "not_joined",
]


@dataclass(frozen=True)
class Remark:
    standing: Standing
    reason: Reason
    rows: Bools


@dataclass
class People:
    """Arrays are replaced, never written into: they may be views of the caller's frame."""

    size: int
    values: dict[str, Floats] = field(default_factory=dict)
    remarks: dict[str, tuple[Remark, ...]] = field(default_factory=dict)
    # The lowest and highest that a variable can be, with or without a value. NaN is an open end; both are NaN for
    # someone who has no range.
    ranges: dict[str, tuple[Floats, Floats]] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Floats:
        """A variable's values; NaN where unknown."""
        return self.values[name] if name in self.values else np.full(self.size, np.nan)

    def has(self, *names: str) -> bool:
        return all(map(self.values.__contains__, names))

    def has_value_or_range(self, name: str) -> bool:
        return name in self.values or name in self.ranges

    def unknown(self, name: str) -> Bools:
        return np.isnan(self.values[name]) if name in self.values else np.ones(self.size, dtype=bool)

    def fillable(self, name: str) -> Bools:
        """Who simply lacks the value, rather than having had an impossible one."""
        unknown = self.unknown(name)
        return unknown & ~self.marked(name, "impossible") if name in self.remarks else unknown

    def has_range(self, name: str) -> Bools:
        if name not in self.ranges:
            return np.zeros(self.size, dtype=bool)
        low, high = self.ranges[name]
        return np.asarray(~np.isnan(low) | ~np.isnan(high))

    def low(self, name: str) -> Floats:
        """The lower end of the range; without a range, the value. NaN where there is no limit."""
        return np.where(self.has_range(name), self.ranges[name][0], self[name]) if name in self.ranges else self[name]

    def high(self, name: str) -> Floats:
        return np.where(self.has_range(name), self.ranges[name][1], self[name]) if name in self.ranges else self[name]

    def inexact(self, name: str) -> Bools:
        """Who has a range, and no value that can be relied on."""
        rows = self.has_range(name)
        return rows & (self.unknown(name) | self.marked(name, "approximate", "capped")) if anyone(rows) else rows

    def set_range(self, name: str, low: Floats | float, high: Floats | float, rows: Bools) -> None:
        if anyone(rows):
            old_low, old_high = self.ranges.get(name, (np.nan, np.nan))
            self.ranges[name] = (np.where(rows, low, old_low), np.where(rows, high, old_high))

    def drop_range(self, name: str, rows: Bools) -> None:
        if name in self.ranges:
            self.set_range(name, np.nan, np.nan, rows)

    def narrow(self, name: str, low: Floats | float, high: Floats | float, rows: Bools) -> None:
        """To what lies both in this range and in any earlier one. Where nothing does, the earlier one stands."""
        old_low, old_high = self.ranges.get(name, (np.nan, np.nan))
        low, high = np.fmax(low, old_low), np.fmin(high, old_high)
        self.set_range(name, low, high, rows & ~np.greater(low, high))

    def remarks_on(self, name: str, *standings: Standing) -> Iterator[Remark]:
        return (remark for remark in self.remarks.get(name, ()) if remark.standing in standings)

    def notes_on(self, name: str, *standings: Standing) -> list[Note]:
        return [(remark.reason, remark.rows) for remark in self.remarks_on(name, *standings)]

    def marked(self, name: str, *standings: Standing) -> Bools:
        """Those whose value has a remark of one of these standings."""
        rows = np.zeros(self.size, dtype=bool)
        for remark in self.remarks_on(name, *standings):
            rows |= remark.rows
        return rows

    def remark(self, name: str, standing: Standing, reason: Reason, rows: Bools) -> None:
        if anyone(rows):
            self.remarks[name] = (*self.remarks.get(name, ()), Remark(standing, reason, rows))

    def forget_remarks(self, name: str, rows: Bools, *, but: Standing | None = None) -> None:
        if name in self.remarks:
            self.remarks[name] = tuple(
                remark if remark.standing == but else replace(remark, rows=remark.rows & ~rows)
                for remark in self.remarks[name]
            )

    def inherit(self, name: str, sources: Iterable[str], rows: Bools, *standings: Standing) -> None:
        """Say of `name`, in these rows, what is said of the variables it comes from."""
        for remark in [remark for source in sources for remark in self.remarks_on(source, *standings)]:
            self.remark(name, remark.standing, remark.reason, remark.rows & rows)

    def fill(self, name: str, values: Floats | float, rows: Bools) -> None:
        if anyone(rows):
            self.values[name] = np.where(rows, values, self.values.get(name, np.nan))

    def reject(self, names: Iterable[str], reason: Reason, rows: Bools) -> None:
        """Empty these variables as impossible."""
        if not anyone(rows):
            return
        for name in names:
            # A range that was given beside the value does not come from it.
            self.drop_range(name, rows & self.inexact(name))
            self.fill(name, np.nan, rows)
            self.remark(name, "impossible", reason, rows)

    def copy(self) -> "People":
        return People(self.size, dict(self.values), dict(self.remarks), dict(self.ranges))

    def with_constants(self, constants: Mapping[str, float]) -> "People":
        """These people, as if everyone had these values."""
        filled = {name: np.full(self.size, value, float) for name, value in constants.items()}
        return People(self.size, self.values | filled)

    def clear(self, name: str, rows: Bools) -> None:
        """As if these people had never had the variable."""
        if anyone(rows):
            if name in self.values:
                self.fill(name, np.nan, rows)
            self.drop_range(name, rows)
            self.forget_remarks(name, rows)

    def copy_variable(self, name: str, other: "People", rows: Bools) -> None:
        """In these rows, take its value, its range and the remarks on it from other data on the same people."""
        self.clear(name, rows)
        self.fill(name, other[name], rows)
        self.set_range(name, other.low(name), other.high(name), rows & other.has_range(name))
        for remark in other.remarks.get(name, ()):
            self.remark(name, remark.standing, remark.reason, remark.rows & rows)

    def put(self, rows: Bools, part: "People") -> None:
        """The reverse of `take`: these rows become the people of `part`."""

        def spread(values: np.ndarray, others: np.ndarray | float) -> np.ndarray:
            whole = np.array(np.broadcast_to(others, self.size))
            whole[rows] = values
            return whole

        for name, values in part.values.items():
            self.values[name] = spread(values, self[name])
        for name, (low, high) in part.ranges.items():
            old_low, old_high = self.ranges.get(name, (np.nan, np.nan))
            self.ranges[name] = (spread(low, old_low), spread(high, old_high))
        for name, remarks in part.remarks.items():
            self.forget_remarks(name, rows)
            for remark in remarks:
                self.remark(name, remark.standing, remark.reason, spread(remark.rows, False))

    def take(self, rows: Bools) -> "People":
        return self.at(np.flatnonzero(rows))

    def at(self, places: Indices) -> "People":
        return People(
            places.size,
            {name: values.take(places) for name, values in self.values.items()},
            {
                name: tuple(replace(remark, rows=remark.rows.take(places)) for remark in remarks)
                for name, remarks in self.remarks.items()
            },
            {name: (low.take(places), high.take(places)) for name, (low, high) in self.ranges.items()},
        )
