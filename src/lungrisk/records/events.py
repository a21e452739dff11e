"""What every source gives: its patients, and streams of their dated, coded events. Days count from 1970."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from lungrisk.arrays import Floats
from lungrisk.files.table import Style

# The system of an event that needs no code list, because its source says what it is. The code is then a variable of
# the code lists, such as `packs_per_day`, or a variable and its value, such as `smoking_status=former`.
STATED = "stated"


class Coding(NamedTuple):
    system: str
    code: str
    # True for a concept's ancestor: a kind of a disease is that disease, but a kind of a question is another question.
    is_for_diseases_only: bool = False


class Context(StrEnum):
    """What an event is of, if not of the person on its date."""

    HISTORY = "history"
    FAMILY = "family"
    CAUSE_OF_DEATH = "cause of death"


@dataclass(frozen=True)
class CodeColumns:
    """Where a stream has a code. A source may have several for one event, such as its own and a standard one."""

    names: tuple[str, ...]
    # From the cells of those columns, in the order to try: the first that matches decides. It is called once for
    # each distinct set of cells, and raises InputError for a code that was spoilt.
    codings: Callable[[tuple[Any, ...]], Sequence[Coding]]


@dataclass(frozen=True, kw_only=True)
class EventStream:
    """The events of one file or table, in any order.

    Each batch has the columns `id` (text or whole numbers), `date` (dates, or text that may be partial), `row` (from
    1) and those of `code`. It may have `value` (numbers, dates or text), `unit`, `context`, `resource` (an id that
    the evidence gives in place of the row), `note` (a `FactNote`) and the columns of `answer`.
    """

    # As messages and the evidence call it.
    name: str
    batches: Callable[[], Iterator[pl.DataFrame]]
    code: CodeColumns
    # A coded answer to the question in `code`. Without these, a `value` that is a code in any system is the answer.
    answer: CodeColumns | None = None
    # By column: how its text is to be read, such as the order of a date.
    styles: Mapping[str, Style] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Patients:
    """In the order of the output. A date is NaN where there is none, and None where the source has no such column."""

    # `id`, as text and with no repeat; and whatever passes through, such as `sex`. It wins over a derived value.
    columns: pl.DataFrame
    # The two differ if only the year or the month is known.
    born_from: Floats
    born_to: Floats
    # Minus infinity for someone who is known to have died, but not when.
    died: Floats | None = None
    left: Floats | None = None
    # Where a source may give those two as a year or a month: the first day that each can be.
    died_from: Floats | None = None
    left_from: Floats | None = None
    # A chest CT that the patients' table gives, besides any among the events.
    scanned: Floats | None = None
    # Each person's own index date.
    baseline: Floats | None = None
    # The last day that the source could have recorded. It ends follow-up, and excludes nobody.
    recorded_until: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class CodedRecords:
    patients: Patients
    streams: Sequence[EventStream]
    # Without a table of diagnoses, no code does not mean no disease.
    has_diagnoses: bool
    has_causes_of_death: bool = False
    # Its tables were not exported from one database. In a part of one, a small table may rightly be about nobody.
    may_differ_in_ids: bool = False
    # The systems of its diagnoses, where they are known without any event. No code in them then means no disease.
    systems: Sequence[str] = ()
    # Every file that is read, so that no output replaces one.
    files: Sequence[Path] = ()
    # A reader may add to these while its streams are read: the rows that it skipped, by why; and what to say first.
    skipped: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
