"""The memory that a job on a cohort will need at its peak, so that one which cannot fit is refused before its work.

What is gathered is measured as it is read. What the job makes of it is estimated, from numbers that
benchmarks/memory.py holds against measured peaks.
"""

from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, field
from operator import add

import polars as pl

from lungrisk import memory
from lungrisk.cohorts.cohort import Cohort
from lungrisk.cohorts.imputation.chain import MOST_FITTED
from lungrisk.errors import InputError
from lungrisk.memory import MIB, size_in_words
from lungrisk.people.variable import Variable
from lungrisk.scoring.plan import Prepared
from lungrisk.wording import people_count

# The libraries that are yet to be loaded, and the report.
_FIXED_BYTES = 120 * MIB
# The regressions of a chain, for each person to whom they are fitted.
_BYTES_A_FITTED_PERSON = 2000
# For freed memory that cannot be used again, and for cohorts unlike those measured.
_MARGIN = 1.05
# Polars does not count the 16 bytes that point to each text.
_BYTES_A_TEXT = 16


@dataclass(frozen=True)
class Headcount:
    """Whatever of some gathered people decides a job's memory."""

    people: float = 0
    # All but those known never to have smoked.
    smokers: float = 0
    # Those whom some model scores, or may once their gaps are filled; everyone, where there is no model.
    scorable: float = 0
    # The people who lack a value that may be imputed, and the values that they lack.
    with_gaps: float = 0
    gaps: float = 0
    # What is held of everyone; and the rest, such as the records of those with gaps.
    array_bytes: float = 0
    other_bytes: float = 0

    def __add__(self, other: "Headcount") -> "Headcount":
        return Headcount(*map(add, astuple(self), astuple(other)))

    def scaled(self, factor: float) -> "Headcount":
        return Headcount(*(factor * count for count in astuple(self)))


@dataclass(frozen=True)
class Budget:
    # The most that the job holds at once, besides what was gathered.
    working_bytes: Callable[[Headcount], float]
    # How to need less, as the start of a sentence.
    cure: str
    free: int = field(default_factory=lambda: memory.free_bytes())

    def needed(self, headcount: Headcount) -> float:
        """On top of what was in use before the people were read."""
        working = self.working_bytes(headcount)
        return _FIXED_BYTES + _MARGIN * (headcount.array_bytes + headcount.other_bytes + working)

    def surely_fits(self, people: int) -> bool:
        """However wide the table, and however many its gaps."""
        person = Headcount(people=1, smokers=1, scorable=1, with_gaps=1, gaps=10, array_bytes=600, other_bytes=400)
        return self.needed(person.scaled(people)) <= self.free

    def check(self, so_far: Headcount, people: float) -> None:
        """Refuses once `people` cannot fit, whatever those yet to be read are like: a file may be sorted by site."""
        if not so_far.people:
            return
        unread = max(people - so_far.people, 0)
        least = so_far + Headcount(people=unread, array_bytes=unread * so_far.array_bytes / so_far.people)
        if self.needed(least) > self.free:
            likely = self.needed(so_far.scaled(least.people / so_far.people))
            raise InputError(
                f"This job needs about {size_in_words(likely)} of memory for {people_count(round(least.people))}, and "
                f"{size_in_words(self.free)} is free. {self.cure}, take a part with --where, or use a larger machine."
            )


def drawing_bytes(headcount: Headcount, variables: Iterable[Variable]) -> float:
    """The peak of drawing one imputed set with these variables in the model."""
    if not headcount.with_gaps:
        return 0
    columns = [max(len(variable.levels) - 1, 1) for variable in variables]
    # The chain's table and its copies of the values, for those with gaps and those to whom it is fitted.
    rows = min(headcount.with_gaps + 5 * MOST_FITTED, headcount.people)
    chain = rows * (4 * sum(columns) + 6 * len(columns) + 40) + 90 * headcount.with_gaps + 12 * headcount.gaps
    chain += _BYTES_A_FITTED_PERSON * min(headcount.people, MOST_FITTED)
    # The chain has ended before its draws are spread over everyone.
    return max(chain + 16 * headcount.people, 3 * len(columns) * headcount.people)


def array_bytes(cohort: Cohort) -> int:
    arrays = [cohort.had_lung_cancer, cohort.had_died_or_left, cohort.smoking_status]
    for columns in (cohort.risks, cohort.answers, cohort.traits, cohort.lows, cohort.highs):
        arrays += columns.values()
    for follow_up in cohort.follow_up.values():
        arrays += [array for array in (follow_up.event, follow_up.time, follow_up.other_death) if array is not None]
    return sum(array.nbytes for array in arrays) + column_bytes(cohort.words.values())


def record_bytes(prepared: Prepared) -> int:
    people = prepared.people
    arrays = [
        *people.values.values(),
        *(remark.rows for remarks in people.remarks.values() for remark in remarks),
        *(end for ends in people.ranges.values() for end in ends),
    ]
    return sum(array.nbytes for array in arrays) + column_bytes(prepared.frame)


def column_bytes(columns: Iterable[pl.Series]) -> int:
    size = 0
    for column in columns:
        size += int(column.estimated_size())
        if column.dtype == pl.String:
            size += _BYTES_A_TEXT * column.len()
    return size
