"""Decisions on the rows of a table."""

from dataclasses import dataclass, replace
from functools import cache, partial

import polars as pl

from lungrisk.arrays import Floats
from lungrisk.errors import UsageError
from lungrisk.files.table import ROW, Table
from lungrisk.scoring.plan import Plan, Scored
from lungrisk.scoring.rule_bounds import INVITE
from lungrisk.selection.capacity import find_cutoff, leading
from lungrisk.selection.decisions import Decided, Decider, Evaluated


@dataclass(frozen=True, kw_only=True)
class Selector(Decider):
    plan: Plan

    @classmethod
    def of(cls, plan: Plan, *, asks_assumed: bool = False) -> "Selector":
        return cls(plan=plan, rule=plan.rules[0], given=plan.mapping.given, asks_assumed=asks_assumed)

    @property
    def columns(self) -> list[str]:
        return self.plan.columns

    def with_capacity(self, table: Table, capacity: int | None) -> "Selector":
        """With the last who gets a place, unless there is room for all. That takes a pass over the table."""
        if capacity is None:
            return self
        if not self.ranked_by:
            raise UsageError(
                f"--capacity ranks people by risk, and {self.rule.rule.id} sets no threshold for a model. "
                "Name the one to rank by, as in -m plcom2012."
            )
        batches = table.mapped(self.columns, partial(self._candidates, most=capacity + 1))
        return replace(self, cutoff=find_cutoff(batches, capacity))

    def _score_and_evaluate(self, frame: pl.DataFrame) -> tuple[Scored, Evaluated]:
        scored = self.plan.score(frame)
        return scored, self.evaluate(scored, cache(self.plan.cells_of(scored.prepared.frame)))

    def _candidates(self, frame: pl.DataFrame, most: int) -> pl.DataFrame:
        """The leading ones of those who qualify, with their priority."""
        scored, evaluated = self._score_and_evaluate(frame)
        everyone = pl.DataFrame({"priority": self.priority.lowest(evaluated.risks), "row": scored.prepared.frame[ROW]})
        return leading(everyone.filter(pl.Series(evaluated.decisions == INVITE)), most)

    def select(self, frame: pl.DataFrame) -> tuple[Scored, Evaluated, Decided]:
        scored, evaluated = self._score_and_evaluate(frame)
        return scored, evaluated, self.decide(evaluated, scored.prepared.frame[ROW].to_numpy())

    def ranks(self, scored: Scored, evaluated: Evaluated) -> Floats | None:
        """Each person's place in the queue, from 1; NaN for those who are not in it. None without a capacity."""
        return None
