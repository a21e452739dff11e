"""Decisions on the rows of a table."""

from dataclasses import dataclass, replace
from functools import cache, partial

import polars as pl

from lungrisk.errors import UsageError
from lungrisk.files.table import ROW, Table
from lungrisk.scoring.judging import INVITE
from lungrisk.scoring.plan import Plan, Scored
from lungrisk.selection.decisions import Cutoff, Decided, Decider, Judged


@dataclass(frozen=True, kw_only=True)
class Selector(Decider):
    plan: Plan

    @classmethod
    def of(cls, plan: Plan) -> "Selector":
        return cls(plan=plan, rule=plan.rules[0], given=plan.mapping.given)

    @property
    def columns(self) -> list[str]:
        return self.plan.columns

    def with_capacity(self, table: Table, capacity: int | None) -> "Selector":
        """With the last who gets a place, unless there is room for all. Only the leading candidates are held."""
        if capacity is None:
            return self
        if not self.ranked_by:
            raise UsageError(
                f"--capacity ranks people by risk, and {self.rule.rule.id} sets no threshold for a model. "
                "Name the one to rank by, as in -m plcom2012."
            )
        leading = pl.DataFrame()
        for candidates in table.mapped(self.columns, partial(self._candidates, most=capacity + 1)):
            leading = pl.concat([leading, candidates], how="diagonal")
            leading = _first(leading, capacity + 1) if leading.height > 2 * capacity + 2 else leading
        if leading.height <= capacity:
            return self
        return replace(
            self, cutoff=Cutoff(*leading.sort(["priority", ROW], descending=[True, False]).row(capacity - 1))
        )

    def _of_rows(self, frame: pl.DataFrame) -> tuple[Scored, Judged]:
        scored = self.plan.score(frame)
        return scored, self.judged(scored, cache(self.plan.cells_of(scored.prepared.frame)))

    def _candidates(self, frame: pl.DataFrame, most: int) -> pl.DataFrame:
        """Those who qualify, with their priority."""
        scored, judged = self._of_rows(frame)
        everyone = pl.DataFrame({"priority": self.priorities(judged), ROW: scored.prepared.frame[ROW]})
        return _first(everyone.filter(pl.Series(judged.decisions == INVITE)), most)

    def select(self, frame: pl.DataFrame) -> tuple[Scored, Decided]:
        scored, judged = self._of_rows(frame)
        return scored, self.decide(judged, scored.prepared.frame[ROW].to_numpy())


def _first(candidates: pl.DataFrame, most: int) -> pl.DataFrame:
    return candidates.top_k(min(most, candidates.height), by=["priority", ROW], reverse=[False, True])
