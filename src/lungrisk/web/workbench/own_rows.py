"""The user's own rows, given back with results beside them, and as like their file as can be."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from lungrisk.errors import InputError
from lungrisk.files.cells import GROUPED, read_values
from lungrisk.files.dates import with_date_order
from lungrisk.files.excel_writing import ISO_DATE, NUMERAL, write_excel
from lungrisk.files.spreadsheet import as_inert
from lungrisk.files.table import PLAIN, Style, Table
from lungrisk.files.table_writing import LONGEST_EXCEL_TEXT
from lungrisk.people.annotations import EXCLUSION, RECORDS_NOTE, REVIEW_ON
from lungrisk.people.headers import named_by
from lungrisk.people.variable import plain_name
from lungrisk.records.dates import ANY_DATE
from lungrisk.selection.call_sheet import DROP_DOWNS, FROM_THE_RECORD
from lungrisk.selection.returned_output import IN_A_CLASH, old_results

_MIDNIGHT = r"^([0-9]{4}-[0-9]{2}-[0-9]{2}) 00:00:00$"
# A whole date with no time of day. Digits alone may be an id.
_WRITTEN_DATE = r"^\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{4})( 0?0:00(:00)?)?\s*$"
_STARTS_WITH_ZERO = r"^-?0[0-9]+(\.[0-9]+)?$"


@dataclass(frozen=True)
class OwnRows:
    table: Table
    # As text, without the results of an earlier run.
    cells: pl.DataFrame
    id_columns: tuple[str, ...]
    day_first: bool | None
    is_from_workbook: bool

    @classmethod
    def of(
        cls, table: Table, id_columns: tuple[str, ...], *, day_first: bool | None, is_from_workbook: bool
    ) -> "OwnRows":
        outdated = set(old_results(table.columns).values())
        if _has_exclusions(table.columns):
            # It says when an exclusion lapses.
            outdated.discard(REVIEW_ON.name)
        cells = table.frame.collect(optimizations=table.optimizations).drop(outdated)
        cells = cells.with_columns(pl.selectors.string().str.replace(_MIDNIGHT, "$1"))
        return cls(table, cells, id_columns, day_first, is_from_workbook)

    def write_csv(self, decisions: pl.DataFrame, path: Path) -> None:
        """Excel knows UTF-8 only by its mark, and where decimals have a comma it expects semicolons."""
        has_decimal_comma = any(style.decimal_comma for style in self.table.styles.values())
        rows = as_inert(self._below_units(self.cells.hstack(self._named_apart(decisions))))
        separator = ";" if has_decimal_comma else ","
        rows.write_csv(path, include_bom=True, separator=separator, decimal_comma=has_decimal_comma)

    def write_workbook(self, decisions: pl.DataFrame, path: Path, on_progress: Callable[[int], None]) -> None:
        cells, results = self._for_excel(), self._named_apart(decisions)
        rows = self._below_units(cells.hstack(results))
        of_numbers, of_dates = self._of_numbers(cells), self._of_dates(cells)
        write_excel(rows, path, of_numbers=of_numbers, of_dates=of_dates, on_progress=on_progress)

    def write_call_sheet(
        self,
        calls: pl.DataFrame,
        is_asked: pl.Series,
        contacts: Collection[str],
        path: Path,
        on_progress: Callable[[int], None],
    ) -> None:
        """`calls` has a row for each who `is_asked`, in the same order. `contacts` are the columns to show."""
        cells = self._for_excel()
        of_numbers = self._of_numbers(cells)
        # Any other name would be taken for answers when the sheet comes back.
        shown = {name: FROM_THE_RECORD + name for name in self.other_columns if name in contacts}
        copies = cells.select(pl.col(name).alias(copy) for name, copy in shown.items())
        rows = calls.select("id").hstack([*copies.filter(is_asked), *calls.drop("id")] if shown else calls.drop("id"))
        numbers_in_sheet = [copy for name, copy in shown.items() if name in of_numbers]
        if set(self.id_columns).issubset(of_numbers):
            numbers_in_sheet.append("id")
        dates = self._of_dates(copies)
        write_excel(
            rows, path, of_numbers=numbers_in_sheet, of_dates=dates, drop_downs=DROP_DOWNS, on_progress=on_progress
        )

    @property
    def other_columns(self) -> list[str]:
        """Than the id. A column called id may be some other number, which a call sheet must not be matched by."""
        return [name for name in self.cells.columns if name not in self.id_columns and plain_name(name) != "id"]

    def _named_apart(self, decisions: pl.DataFrame) -> pl.DataFrame:
        taken = set(map(plain_name, self.cells.columns))
        if _has_exclusions(self.cells.columns):
            # In a later run, this would be read as the day on which an exclusion lapses.
            taken.add(REVIEW_ON.name)
        results = decisions.drop("id", RECORDS_NOTE, strict=False)
        return results.rename({name: IN_A_CLASH + name for name in results.columns if name in taken})

    def _below_units(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Without its row of units, the file would come back with pounds for kilograms."""
        units = {name: style.unit for name, style in self.table.styles.items() if style.unit and name in self.cells}
        if not units:
            return rows
        return pl.concat([pl.DataFrame([dict.fromkeys(rows.columns) | units], schema=rows.schema), rows])

    def _for_excel(self) -> pl.DataFrame:
        """With dates year first, and decimal points."""
        others = self.cells.drop(self.id_columns)
        for cells in others:
            if (cells.str.len_chars() > LONGEST_EXCEL_TEXT).any():
                raise InputError(f"Column {cells.name} has a cell too long for Excel. Download the list as CSV.")
        dates = others.select(pl.when(pl.all().str.contains(_WRITTEN_DATE)).then(pl.all()))
        styles = self._styles_of_dates(dates)
        changed = [_with_decimal_points(cells, self.table.styles.get(cells.name, PLAIN)) for cells in others]
        return self.cells.with_columns(
            _year_first(dates[cells.name], styles[cells.name]).fill_null(cells) if cells.name in styles else cells
            for cells in changed
        )

    def _styles_of_dates(self, dates: pl.DataFrame) -> dict[str, Style]:
        """For each column that has dates, with their order as `select` finds it."""
        styles = {}
        for name in (cells.name for cells in dates if cells.count()):
            meaning = named_by(name)
            day_first = meaning.day_first if meaning and self.day_first is None else self.day_first
            styles[name] = replace(self.table.styles.get(name, PLAIN), day_first=day_first)
        return with_date_order(styles, list(styles), dates)

    def _of_numbers(self, cells: pl.DataFrame) -> list[str]:
        """A look-up in Excel finds a number only by a number, and text only by text."""
        if self.is_from_workbook:
            return [name for name in cells.columns if name in self.table.stored_as_numbers]
        has_numbers = (column for column in cells if column.str.contains(NUMERAL).any())
        return [column.name for column in has_numbers if not column.str.contains(_STARTS_WITH_ZERO).any()]

    def _of_dates(self, cells: pl.DataFrame) -> list[str]:
        has_dates = (column.name for column in cells if column.str.contains(ISO_DATE).any())
        return [name for name in has_dates if name not in self.id_columns]


def _has_exclusions(columns: Iterable[str]) -> bool:
    return EXCLUSION in map(plain_name, columns)


def _with_decimal_points(cells: pl.Series, style: Style) -> pl.Series:
    if not style.decimal_comma:
        return cells
    if style.groups_thousands:
        cells = cells.str.replace_all(".", "", literal=True).zip_with(cells.str.contains(GROUPED), cells)
    return cells.str.replace(r"^(-?[0-9]+),([0-9]+)$", "$1.$2")


def _year_first(dates: pl.Series, style: Style) -> pl.Series:
    """Null where there is no date; and for all, if the day cannot be told from the month."""
    try:
        days = read_values(dates, ANY_DATE, style)
    except InputError:
        return dates.clear(len(dates))
    known_days = pl.Series(dates.name, np.where(np.isfinite(days), days, np.nan), nan_to_null=True)
    return known_days.cast(pl.Int32).cast(pl.Date).cast(pl.String)
