"""When more people qualify than there are places: who comes first, and where the places run out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.expressions.possibilities import Possible
from lungrisk.expressions.tree import Call, Constant, Reference
from lungrisk.models.model import ModelAt
from lungrisk.scoring.checked_rule import CheckedRule
from lungrisk.scoring.rule_bounds import RuleBounds
from lungrisk.scoring.scope import RISK
from lungrisk.selection.questions import without_assumptions


@dataclass(frozen=True)
class Cutoff:
    """The last person who gets a place. Of people with the same priority, those earlier in the file come first."""

    priority: float
    row: int

    def admits(self, priorities: Floats, rows: Indices) -> Bools:
        return np.asarray((priorities > self.priority) | ((priorities == self.priority) & (rows <= self.row)))


@dataclass(frozen=True)
class Priority:
    """A person's priority is their highest risk, as a multiple of that model's threshold."""

    thresholds: list[tuple[ModelAt, float]]

    @property
    def models(self) -> tuple[ModelAt, ...]:
        return tuple({model.column: model for model, _ in self.thresholds}.values())

    def lowest(self, risks: Mapping[str, Possible]) -> Floats:
        """The least that each person's can be, by which places are given."""
        return self._from_risks({column: bounds.low for column, bounds in risks.items()})

    def highest(self, risks: Mapping[str, Possible]) -> Floats:
        return self._from_risks({column: bounds.high for column, bounds in risks.items()})

    def _from_risks(self, risks: Mapping[str, Floats]) -> Floats:
        highest: Floats = np.fmax.reduce([risks[model.column] / threshold for model, threshold in self.thresholds])
        return np.nan_to_num(highest, nan=-np.inf, neginf=-np.inf)

    def above(self, cutoff: Cutoff, bounds: RuleBounds) -> RuleBounds:
        """For the same people, the rule that their priority be above that of the last who gets a place."""
        comparisons = []
        for model, threshold in self.thresholds:
            risk = Reference(RISK + model.column, "number")
            needed = Constant(max(cutoff.priority * threshold, -1.0), "number")
            comparisons.append(Call(">", (risk, needed), "truth"))
        return replace(bounds, rule=CheckedRule(bounds.rule.rule, Call("or", tuple(comparisons), "truth"), self.models))

    def place_rests_on_assumptions(self, cutoff: Cutoff, bounds: RuleBounds) -> Bools:
        """Whether, without the assumed values, the priority could be on either side of the cutoff."""
        people, has_assumptions = without_assumptions(bounds)
        unassumed = replace(bounds, people=people)
        risks = {model.column: unassumed.risk(model) for model in self.models}
        low, high = self.lowest(risks), self.highest(risks)
        return has_assumptions & (low < high) & (low <= cutoff.priority) & (high >= cutoff.priority)


def queue_keys(priorities: Floats, rows: Indices) -> NDArray[np.complex128]:
    """Keys that sort as the queue does: by falling priority, and then by row.

    NumPy sorts and searches complex numbers by one part and then the other, far faster than it does records.
    """
    keys = np.empty(priorities.size, dtype=np.complex128)
    keys.real = -priorities
    keys.imag = rows
    return keys


@dataclass(frozen=True, eq=False)
class Queue:
    """Everyone who qualifies, in the order in which they get places."""

    keys: NDArray[np.complex128]

    @classmethod
    def of(cls, keys_by_batch: Iterable[NDArray[np.complex128]]) -> "Queue":
        keys = np.concatenate([np.empty(0, dtype=np.complex128), *keys_by_batch])
        keys.sort()
        return cls(keys)

    def cutoff(self, capacity: int) -> Cutoff | None:
        """None if there is room for all."""
        if self.keys.size <= capacity:
            return None
        last = self.keys[capacity - 1]
        return Cutoff(priority=-float(last.real), row=int(last.imag))

    def ranks(self, priorities: Floats, rows: Indices) -> Indices:
        """One more than the number who come before each of these people."""
        return np.searchsorted(self.keys, queue_keys(priorities, rows)) + 1
