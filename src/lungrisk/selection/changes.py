"""`--since`: whose decision differs from an earlier run's, and why."""

from dataclasses import dataclass

import polars as pl

from lungrisk.results.table import Tables
from lungrisk.scoring.plan import Scored
from lungrisk.selection.decisions import Decided, Evaluated
from lungrisk.selection.selector import Selector


@dataclass(frozen=True)
class Changes:
    @property
    def columns(self) -> dict[str, pl.Series]:
        """`previous_decision` and `change`."""
        raise NotImplementedError


@dataclass(frozen=True)
class Comparer:
    @property
    def columns(self) -> list[str]:
        raise NotImplementedError

    def changes(self, selector: Selector, scored: Scored, evaluated: Evaluated, decided: Decided) -> Changes:
        raise NotImplementedError


@dataclass
class ChangeCounts:
    def add(self, changes: Changes) -> None:
        raise NotImplementedError

    def tables(self, comparer: Comparer) -> Tables:
        return {}
