"""When more people qualify than there are places: who comes first, and where the places run out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.expressions.possibilities import Possible
from lungrisk.expressions.tree import Call, Constant, Reference
from lungrisk.models.model import ModelAt
from lungrisk.scoring.checked_rule import CheckedRule
from lungrisk.scoring.rule_bounds import RuleBounds
from lungrisk.scoring.scope import RISK
from lungrisk.selection.questions import without_assumptions

if TYPE_CHECKING:
    import polars as pl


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


def leading(candidates: "pl.DataFrame", most: int) -> "pl.DataFrame":
    """The first so many in the queue, in no order. Candidates have the columns `priority` and `row`."""
    return candidates.top_k(min(most, candidates.height), by=["priority", "row"], reverse=[False, True])


def find_cutoff(batches: Iterable["pl.DataFrame"], capacity: int) -> Cutoff | None:
    """None if there is room for all. Only the leading candidates are held."""
    # `risk` decides with this module, and must start without Polars.
    import polars as pl

    held = pl.DataFrame()
    for candidates in batches:
        held = pl.concat([held, candidates], how="diagonal")
        if held.height > 2 * (capacity + 1):
            held = leading(held, capacity + 1)
    if held.height <= capacity:
        return None
    return Cutoff(**held.sort(["priority", "row"], descending=[True, False]).row(capacity - 1, named=True))
