"""Decisions on the rows of a table."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lungrisk.arrays import Floats
from lungrisk.errors import UsageError
from lungrisk.files.table import ROW, Table
from lungrisk.scoring.plan import Plan, Prepared, Scored
from lungrisk.scoring.rule_bounds import INVITE
from lungrisk.selection.capacity import Queue, queue_keys
from lungrisk.selection.decisions import Decided, Decider, Evaluated


@dataclass(frozen=True, kw_only=True)
class Selector(Decider):
    plan: Plan
    # None without a capacity.
    queue: Queue | None = None

    @classmethod
    def of(cls, plan: Plan, *, asks_assumed: bool = False) -> "Selector":
        return cls(plan=plan, rule=plan.rules[0], given=plan.mapping.given, asks_assumed=asks_assumed)

    @property
    def columns(self) -> list[str]:
        return self.plan.columns

    def with_capacity(self, table: Table, capacity: int | None) -> "Selector":
        """With the queue, and the last who gets a place unless there is room for all. That takes a pass."""
        if capacity is None:
            return self
        if not self.ranked_by:
            raise UsageError(
                f"--capacity ranks people by risk, and {self.rule.rule.id} sets no threshold for a model. "
                "Name the one to rank by, as in -m plcom2012."
            )
        queue = Queue.of(table.mapped(self.columns, self._keys_of_those_who_qualify))
        return replace(self, queue=queue, cutoff=queue.cutoff(capacity))

    def _score_and_evaluate(self, frame: pl.DataFrame, prepared: Prepared | None = None) -> tuple[Scored, Evaluated]:
        scored = self.plan.score_prepared(prepared or self.plan.prepare(frame))
        return scored, self.evaluate_rows(scored)

    def evaluate_rows(self, scored: Scored) -> Evaluated:
        plan, frame = self.plan, scored.prepared.frame
        has_answered_cells = any(update.cells.width for update in plan.updates)
        newer_cells = cache(plan.cells_without_old_answers(frame)) if has_answered_cells else None
        return self.evaluate(scored, cache(plan.cells_of(frame)), newer_cells)

    def _keys_of_those_who_qualify(self, frame: pl.DataFrame) -> NDArray[np.complex128]:
        scored, evaluated = self._score_and_evaluate(frame)
        keys = queue_keys(self.priority.lowest(evaluated.risks), scored.prepared.frame[ROW].to_numpy())
        return keys[np.flatnonzero(evaluated.decisions == INVITE)]

    def select(self, frame: pl.DataFrame, prepared: Prepared | None = None) -> tuple[Scored, Evaluated, Decided]:
        """`prepared` are the frame's people, if they have been prepared already."""
        scored, evaluated = self._score_and_evaluate(frame, prepared)
        # Giving places writes into the decisions, and `evaluated` must still say who qualifies.
        to_decide = replace(evaluated, decisions=evaluated.decisions.copy())
        return scored, evaluated, self.decide(to_decide, scored.prepared.frame[ROW].to_numpy())

    def ranks(self, scored: Scored, evaluated: Evaluated) -> Floats | None:
        """Each person's place in the queue, from 1; NaN for those who are not in it. None without a capacity."""
        if self.queue is None:
            return None
        qualifies = evaluated.decisions == INVITE
        priorities = self.priority.lowest(evaluated.risks)
        rows = scored.prepared.frame[ROW].to_numpy()
        ranks = np.full(qualifies.size, np.nan)
        ranks[qualifies] = self.queue.ranks(priorities[qualifies], rows[qualifies])
        return ranks
