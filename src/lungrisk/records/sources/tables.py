"""Read a table of a source under the names of its specification, and make patients of its rows."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from lungrisk.arrays import Floats
from lungrisk.errors import InputError
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.table import PLAIN, ROW, Style, Table
from lungrisk.records.dates import date_styles, day_bounds, middle_day
from lungrisk.records.sources.columns import column_named
from lungrisk.records.sources.numbered import filled_text
from lungrisk.wording import counted


class SourceTable:
    """The columns that a reader needs. An optional one that the file lacks is read as empty."""

    def __init__(self, table: Table, layout: Layout, required: Sequence[str], optional: Sequence[str] = ()) -> None:
        self.name = table.name
        self._table = table
        self._columns = {name: column_named(table, layout, name) for name in required}
        self._absent = []
        for name in optional:
            if column := column_named(table, layout, name, required=False):
                self._columns[name] = column
            else:
                self._absent.append(name)

    def has(self, name: str) -> bool:
        return name in self._columns

    def stores_numbers(self, name: str) -> bool:
        column = self._columns[name]
        return self._table.frame.collect_schema()[column].is_numeric() or column in self._table.stored_as_numbers

    def style(self, name: str) -> Style:
        return self._table.styles.get(self._columns[name], PLAIN) if self.has(name) else PLAIN

    def date_styles(self, names: Sequence[str], day_first: bool | None = None) -> dict[str, Style]:
        styles = date_styles(self._table, [self._columns[name] for name in names if self.has(name)], day_first)
        return {name: styles[self._columns[name]] if self.has(name) else PLAIN for name in names}

    def batches(self) -> Iterator[pl.DataFrame]:
        """With `row`, from 1."""
        return map(self._renamed, self._table.batches(list(dict.fromkeys(self._columns.values()))))

    def whole(self) -> pl.DataFrame:
        rows = self._table.numbered(list(dict.fromkeys(self._columns.values())))
        return self._renamed(rows.collect(engine="streaming", optimizations=self._table.optimizations))

    def days(self, rows: pl.DataFrame, name: str, day_first: bool | None = None) -> pl.Series:
        """Since 1970, or null. These are dates of death and leaving, so one that cannot be read is not passed over."""
        days = pl.Series(name, middle_day(*day_bounds(rows[name], self.date_styles([name], day_first)[name])))
        undated = rows.filter(days.is_nan())
        text = filled_text(undated[name])
        unreadable = undated.filter(~text.str.contains("9999", literal=True))
        if len(unreadable):
            raise InputError(
                f"Column {self._columns[name]} of {self.name} has {counted(len(unreadable), 'date')} that cannot be "
                f"read, the first in row {unreadable['row'][0]:,}. Export it again, with years of four digits."
            )
        return days.fill_nan(None)

    def _renamed(self, rows: pl.DataFrame) -> pl.DataFrame:
        present = rows.select(row=pl.col(ROW) + 1, **{name: pl.col(column) for name, column in self._columns.items()})
        return present.with_columns(pl.lit(None, pl.Int64).alias(name) for name in self._absent)


def looked_up(numbers: pl.Expr, words: Mapping[int, str | None]) -> pl.Expr:
    """Text even if there are no words, and null for any other number."""
    known = pl.Series(list(words), dtype=pl.Int64)
    return numbers.replace_strict(known, pl.Series(list(words.values()), dtype=pl.String), default=None)


def birth_bounds(year: pl.Series, month: pl.Series, day: pl.Series | None = None) -> tuple[Floats, Floats]:
    """The first and last possible birthdays. A month or a day that no calendar has, such as 0 or 99, is unknown."""
    parts = pl.DataFrame({"year": year, "month": month, "day": day}).cast(pl.String)
    year_text, month_text, day_text = pl.col("year"), pl.col("month"), pl.col("day")
    exact = _date(year_text, month_text, day_text)
    month_start = _date(year_text, month_text, pl.lit("1"))
    first = pl.coalesce(exact, month_start, _date(year_text, pl.lit("1"), pl.lit("1")))
    last = pl.coalesce(exact, month_start.dt.month_end(), _date(year_text, pl.lit("12"), pl.lit("31")))
    is_year = year_text.str.len_bytes() == len("1957")
    bounds = parts.select(first=pl.when(is_year).then(first), last=pl.when(is_year).then(last))
    return day_bounds(bounds["first"], PLAIN)[0], day_bounds(bounds["last"], PLAIN)[0]


def _date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    return pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)


def refuse_bad_ids(ids: pl.Series, column: str, table: str) -> None:
    if ids.is_empty():
        raise InputError(f"{table} has no people. Export it again.")
    if ids.null_count():
        raise InputError(f"{table} has {counted(ids.null_count(), 'row')} with no {column}. Give each row one.")
    if repeats := len(ids) - ids.n_unique():
        raise InputError(
            f"{table} has {counted(repeats, 'row')} whose {column} is that of an earlier row. Keep one row for each "
            "person, and check that no file is there twice."
        )
