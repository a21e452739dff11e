"""All that one run of `select` works out for a batch: the decisions, and what the options add to them."""

from dataclasses import dataclass

import polars as pl

from lungrisk.arrays import Floats
from lungrisk.scoring.plan import Prepared, Scored
from lungrisk.selection.chances import ChanceModel, Chances
from lungrisk.selection.changes import Changes, Comparer
from lungrisk.selection.decisions import Decided, Evaluated
from lungrisk.selection.selector import Selector


@dataclass(frozen=True)
class Selected:
    scored: Scored
    evaluated: Evaluated
    decided: Decided
    # Each of these is None without its option: --capacity, --chances and --since.
    ranks: Floats | None
    chances: Chances | None
    changes: Changes | None


@dataclass(frozen=True)
class SelectionRun:
    """Like a plan, it can be pickled, and no batch changes it."""

    selector: Selector
    chance_model: ChanceModel | None = None
    comparer: Comparer | None = None

    @property
    def columns(self) -> list[str]:
        """The file's columns that it reads."""
        to_compare = self.comparer.columns if self.comparer else []
        return list(dict.fromkeys([*self.selector.columns, *to_compare]))

    def select(self, frame: pl.DataFrame, prepared: Prepared | None = None) -> Selected:
        scored, evaluated, decided = self.selector.select(frame, prepared)
        return Selected(
            scored,
            evaluated,
            decided,
            ranks=self.selector.ranks(scored, evaluated),
            chances=self.chance_model.chances(self.selector, evaluated, decided) if self.chance_model else None,
            changes=self.comparer.changes(self.selector, scored, evaluated, decided) if self.comparer else None,
        )
