"""A table of people that can be read more than once, a batch at a time."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import polars as pl
from polars.io.plugins import register_io_source

from lungrisk.arrays import Bools
from lungrisk.errors import InputError
from lungrisk.progress import counter, counting_rows
from lungrisk.threads import Result, in_threads

BATCH_ROWS = 65_536
# So that a batch of a very wide table is still small.
_MOST_CELLS_STREAMED = 40 * BATCH_ROWS
SAMPLE_ROWS = 10_000
MOST_COLUMNS = 50_000
# The position of each row in the input, from 0. No user's column has this name.
ROW = "\0row"


@dataclass(frozen=True)
class Style:
    """What must be known of a column, besides its cells, to read them."""

    decimal_comma: bool = False
    # Whether 2.190 is over two thousand; None if the file does not show.
    groups_thousands: bool | None = False
    # A statistics package's value labels, by `code_key`.
    labels: Mapping[str, str] = field(default_factory=dict)
    # Whether 01/03/1976 is in March; None until it is known.
    day_first: bool | None = None
    # The joined file that it came from, which may write dates in its own way.
    origin: str = ""
    # By row, the people whom that file lacks; None if it has them all.
    not_joined: Bools | None = field(default=None, compare=False)
    # As a row of units below the header gives it, such as "lb".
    unit: str = ""
    # The date, in days since 1970, from which a workbook counts days; None where a number is no date.
    day_zero: float | None = None


PLAIN = Style()


@dataclass(frozen=True)
class Table:
    frame: pl.LazyFrame
    name: str
    paths: tuple[Path, ...] = ()
    styles: Mapping[str, Style] = field(default_factory=dict)
    # The columns of text that the file stores as numbers.
    stored_as_numbers: frozenset[str] = frozenset()
    # Polars skips the fields that a query does not use, and with them a quote that would derail the row.
    reads_every_field: bool = False
    # Columns on which joined files disagree, with the message for whoever uses one.
    clashes: Mapping[str, str] = field(default_factory=dict)
    # What the user should know of how it was put together.
    remarks: tuple[str, ...] = ()
    # Of a sample whose design is known: a row for each person in the whole sample, where `kept` marks this table's.
    design_rows: pl.DataFrame | None = field(default=None, compare=False)
    # Only to show progress, where it is cheap to know. It may count rows that are then skipped.
    expected_rows: int | None = None
    is_delimited_text: bool = False
    can_be_joined = True

    @cached_property
    def columns(self) -> list[str]:
        return self.frame.collect_schema().names()

    @property
    def optimizations(self) -> pl.QueryOptFlags:
        return pl.QueryOptFlags(projection_pushdown=not self.reads_every_field)

    def stores_as_numbers(self, columns: Sequence[str]) -> bool:
        return bool(columns) and self.stored_as_numbers.issuperset(columns)

    def with_empty_columns(self, names: Sequence[str]) -> Self:
        return replace(self, frame=self.frame.with_columns(pl.lit(None, pl.String).alias(name) for name in names))

    def numbered(self, columns: list[str]) -> pl.LazyFrame:
        return self.frame.with_row_index(ROW).select(ROW, *columns)

    def sample(self, columns: list[str]) -> pl.DataFrame:
        return self.numbered(columns).head(SAMPLE_ROWS).collect(optimizations=self.optimizations)

    def batches(self, columns: list[str]) -> Iterator[pl.DataFrame]:
        return counting_rows(self._batches(columns, BATCH_ROWS), self.expected_rows)

    def _batches(self, columns: list[str], rows: int) -> Iterator[pl.DataFrame]:
        yield from self.numbered(columns).collect_batches(chunk_size=rows, optimizations=self.optimizations)

    def mapped(self, columns: list[str], work: Callable[[pl.DataFrame], Result]) -> Iterator[Result]:
        """What `work` makes of each batch, in order. It may run elsewhere, so it must change nothing outside it."""
        return in_threads(work, self.batches(list(dict.fromkeys(columns))))

    def streamed(
        self, columns: list[str], work: Callable[[pl.DataFrame], pl.DataFrame], schema: pl.Schema
    ) -> pl.LazyFrame:
        """A query for the rows that `work` makes of each batch. It is called from several threads at once."""
        source = self.numbered(columns)
        if self.is_delimited_text:
            # Left to itself, Polars cuts such a file so small that the calls would add a tenth to the time.
            rows = min(BATCH_ROWS, _MOST_CELLS_STREAMED // max(len(columns), 1))
            # Polars moves no selection of rows or columns past `map_batches`, so this source is asked for none.
            source = register_io_source(lambda *_: self._batches(columns, rows), schema=source.collect_schema())
        report_rows = counter(self.expected_rows)
        heights: list[int] = []

        def work_and_report(batch: pl.DataFrame) -> pl.DataFrame:
            result = work(batch)
            heights.append(batch.height)
            report_rows(sum(heights))
            return result

        return source.map_batches(work_and_report, schema=schema, streamable=True)

    def count(self) -> int:
        return int(self.frame.select(pl.len()).collect().item())


def usable_names(names: Sequence[str], table: str) -> list[str]:
    """A header's names, each its own."""
    if len(names) > MOST_COLUMNS:
        raise InputError(f"{table} has {len(names):,} columns, and the limit is {MOST_COLUMNS:,}. Save those you need.")
    if repeated := [name for name, times in Counter(names).items() if name and times > 1]:
        raise InputError(f"{table} has more than one column named {repeated[0]}. Rename or remove one.")
    return [_not_a_pattern(name) or unnamed(number) for number, name in enumerate(names, 1)]


def _not_a_pattern(name: str) -> str:
    """Polars would take a name such as * or ^a$ for a pattern, but not with a space after it."""
    return f"{name} " if re.fullmatch(r"\*|\^.*\$", name, re.DOTALL) else name


def of_frame(frame: pl.LazyFrame, name: str, paths: tuple[Path, ...] = ()) -> Table:
    names = frame.collect_schema().names()
    changed = {old: new for old, new in zip(names, usable_names(names, name), strict=True) if old != new}
    return Table(frame.rename(changed) if changed else frame, name, paths)


def unnamed(number: int) -> str:
    return f"unnamed column {number}"


def without_blank_rows(frame: pl.LazyFrame) -> pl.LazyFrame:
    return frame.filter(pl.any_horizontal(pl.all().str.strip_chars() != ""))
