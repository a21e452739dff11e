"""Dealing the facts out to blocks of people, and within a block to their variables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lungrisk.arrays import Floats, Indices
from lungrisk.records.dates import partial_date_bounds
from lungrisk.records.events import Patients
from lungrisk.records.facts import EXCLUDING_VARIABLES, FACT_VARIABLES, FactNote, Facts
from lungrisk.records.rules.charts import Charts
from lungrisk.records.rules.given_columns import read_given
from lungrisk.records.rules.history import FactArrays, History
from lungrisk.records.rules.lives import Lives

# So that a block's arrays stay in the processor's cache.
BLOCK_PEOPLE = 1 << 16


@dataclass(frozen=True, kw_only=True)
class Block:
    # Places among the patients.
    people: slice
    lives: Lives
    given: pl.DataFrame
    facts: FactArrays
    # Places in `facts`.
    rows_by_variable: dict[str, Indices]

    def charts(self, *, with_evidence: bool) -> Charts:
        first, size = self.people.start, self.people.stop - self.people.start
        histories = {}
        for variable, rows in self.rows_by_variable.items():
            person = self.facts.person[rows].astype(np.intp) - first
            history = History(self.facts, size, rows, person, self.facts.day[rows].astype(float))
            histories[variable] = _undated_if_before_birth(history, self.lives)
        for variable in EXCLUDING_VARIABLES:
            histories[variable] = _past_if_it_may_be(histories[variable], self.lives)
        return Charts(self.lives, histories, read_given(self.given), with_evidence=with_evidence)


def blocks_of(patients: Patients, facts: Facts, as_of: float | None) -> Iterator[Block]:
    """Always at least one, so that no people still give the columns."""
    size = patients.columns.height
    arrays = FactArrays(facts.rows)
    variables = list(FACT_VARIABLES.categories)
    block_count = max(-(-size // BLOCK_PEOPLE), 1)
    group_count = block_count * len(variables)
    # NumPy sorts small whole numbers in linear time.
    group = (arrays.person // BLOCK_PEOPLE).astype(np.min_scalar_type(group_count))
    group = group * len(variables) + arrays.variable.astype(group.dtype)
    group_ends = np.cumsum(np.bincount(group, minlength=group_count))
    rows_of_groups = iter(np.split(np.argsort(group, kind="stable"), group_ends))

    for first in range(0, block_count * BLOCK_PEOPLE, BLOCK_PEOPLE):
        people = slice(first, min(first + BLOCK_PEOPLE, size))
        yield Block(
            people=people,
            lives=_lives(patients, facts, as_of, people),
            given=patients.columns[people],
            facts=arrays,
            rows_by_variable={variable: next(rows_of_groups) for variable in variables},
        )


def _undated_if_before_birth(history: History, lives: Lives) -> History:
    is_placeholder = history.day < lives.start_of_birth_year[history.person]
    return replace(history, day=np.where(is_placeholder, np.nan, history.day))


def _past_if_it_may_be(history: History, lives: Lives) -> History:
    """A lung cancer "in 2026" may well be before an index date in April, though the year's middle is after it."""
    index_day = lives.index_day[history.person]
    is_partial = history.has_note(FactNote.PARTIAL_DATE) & ~history.means("ended", "cause of death")
    later = np.flatnonzero(is_partial & (history.day > index_day))
    day = history.day.copy()
    day[later] = _by_index_day(day[later], partial_date_bounds(day[later])[0], index_day[later])
    return replace(history, day=day)


def _by_index_day(middle: Floats, first: Floats, index_day: Floats) -> Floats:
    return np.where((first <= index_day) & (index_day < middle), index_day, middle)


def _lives(patients: Patients, facts: Facts, as_of: float | None, people: slice) -> Lives:
    size = people.stop - people.start

    def days(column: Floats | None) -> Floats:
        return np.full(size, np.nan) if column is None else column[people]

    baseline = days(patients.baseline) if as_of is None else np.full(size, float(as_of))
    return Lives(
        baseline=baseline,
        born_from=days(patients.born_from),
        born_to=days(patients.born_to),
        died=_by_index_day(days(patients.died), days(patients.died_from), baseline),
        left=_by_index_day(days(patients.left), days(patients.left_from), baseline),
        scanned=days(patients.scanned),
        recorded_until=days(patients.recorded_until),
        first_event=days(facts.first_event),
    )
