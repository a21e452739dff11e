"""`--chances`: how likely each person who must be asked is to qualify."""

from dataclasses import dataclass

from lungrisk.arrays import Floats
from lungrisk.files.table import Table
from lungrisk.results.table import Tables
from lungrisk.selection.decisions import Decided, Evaluated
from lungrisk.selection.selector import Selector


@dataclass(frozen=True)
class Chances:
    # NaN for those who are not asked.
    values: Floats


@dataclass(frozen=True)
class ChanceModel:
    @classmethod
    def learnt_from(cls, table: Table, selector: Selector) -> "ChanceModel":
        raise NotImplementedError

    def chances(self, selector: Selector, evaluated: Evaluated, decided: Decided) -> Chances:
        raise NotImplementedError


@dataclass
class ChanceCounts:
    def add(self, chances: Chances) -> None:
        raise NotImplementedError

    def tables(self) -> Tables:
        return {}
