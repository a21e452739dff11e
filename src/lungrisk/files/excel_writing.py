"""Write a table as an Excel workbook, in which text is never a formula, and numbers and dates are real ones."""

import re
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

ISO_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}( [0-9]{2}:[0-9]{2}:[0-9]{2})?$"
# Excel keeps no more than 15 digits of a whole number.
NUMERAL = r"^-?([0-9]{1,15})(?:\.([0-9]+))?(e-[0-9]{1,2})?$"
# Before this day, Excel's calendar is wrong or has no dates.
_FIRST_DATE = datetime(1900, 3, 1)
_ROWS_AT_A_TIME = 2_000
_CELLS_REMEMBERED = 2**16

_CellWriter = Callable[[int, int, Any], object]


class DropDown(NamedTuple):
    """Other text may be typed too."""

    choices: tuple[str, ...]
    # Shown while a cell of the column is selected.
    prompt: str


def write_excel(
    table: pl.DataFrame,
    path: Path,
    *,
    of_numbers: Collection[str] = (),
    of_dates: Collection[str] = (),
    drop_downs: Mapping[str, DropDown] | None = None,
    on_progress: Callable[[int], None] = lambda rows: None,
) -> None:
    """In the columns of text that are named, each cell that spells a number, or a date year first, becomes one."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    book = Workbook(
        path,
        {
            "constant_memory": True,
            "tmpdir": path.parent,
            "default_date_format": "yyyy-mm-dd",
            "nan_inf_to_errors": True,
            "use_zip64": table.estimated_size() > 10**8,
        },
    )
    sheet = _SheetWriter(book)
    sheet.write_header(table.columns)
    for name, drop_down in (drop_downs or {}).items():
        if name in table.columns and table.height:
            sheet.add_drop_down(table.columns.index(name), table.height, drop_down)
    writers = [sheet.writer_for(cells, of_numbers, of_dates) for cells in table]
    try:
        for row, values in enumerate(table.fill_nan(None).iter_rows(), 1):
            for column, value in enumerate(values):
                if value is not None:
                    writers[column](row, column, value)
            if row % _ROWS_AT_A_TIME == 0:
                on_progress(row)
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None
    finally:
        # If the writing was stopped, the rows so far are still in an open file.
        sheet.cells.row_data_fh.close()


class _SheetWriter:
    def __init__(self, book: Any) -> None:
        self.book = book
        self.cells = book.add_worksheet()
        self.shown_as = cache(lambda pattern: book.add_format({"num_format": pattern}) if pattern else None)

    def write_header(self, names: list[str]) -> None:
        bold = self.book.add_format({"bold": True})
        self.cells.freeze_panes(1, 0)
        for column, name in enumerate(names):
            self.cells.set_column(column, column, min(max(len(name) + 2, 11), 40))
            self.cells.write_string(0, column, name, bold)

    def add_drop_down(self, column: int, rows: int, drop_down: DropDown) -> None:
        choices = {"validate": "list", "source": list(drop_down.choices), "show_error": False}
        self.cells.data_validation(1, column, rows, column, choices | {"input_message": drop_down.prompt})

    def writer_for(self, cells: pl.Series, of_numbers: Collection[str], of_dates: Collection[str]) -> _CellWriter:
        writer: _CellWriter = self.cells.write
        if cells.dtype == pl.String:
            # The general `write` would take some text for a formula or a link.
            writer = self.cells.write_string
            if cells.name in of_numbers:
                writer = self._converting(_as_number, self.cells.write_number, writer)
            if cells.name in of_dates:
                writer = self._converting(_as_date, self.cells.write_datetime, writer)
        return writer

    def _converting(
        self, convert: Callable[[str], tuple[object, str] | None], write: Callable[..., object], otherwise: _CellWriter
    ) -> _CellWriter:
        converted = lru_cache(_CELLS_REMEMBERED)(convert)

        def write_cell(row: int, column: int, text: str) -> object:
            value_and_pattern = converted(text)
            if value_and_pattern is None:
                return otherwise(row, column, text)
            value, pattern = value_and_pattern
            return write(row, column, value, self.shown_as(pattern))

        return write_cell


def _as_number(text: str) -> tuple[float, str] | None:
    """With the pattern that shows it as it was written: 000123, 250.00, or a long id in full."""
    numeral = re.fullmatch(NUMERAL, text)
    if numeral is None:
        return None
    whole, decimals, exponent = numeral.groups("")
    is_padded = len(whole) > 1 and whole.startswith("0")
    pattern = "0" * len(whole) if is_padded else "0"
    if decimals:
        pattern += "." + "0" * len(decimals)
    is_plain_fraction = bool(decimals) and not decimals.endswith("0") and not is_padded
    return float(text), "" if exponent or is_plain_fraction else pattern


def _as_date(text: str) -> tuple[datetime, str] | None:
    try:
        moment = datetime.fromisoformat(text) if re.fullmatch(ISO_DATE, text) else None
    except ValueError:
        return None
    if moment is None or moment < _FIRST_DATE:
        return None
    return moment, "yyyy-mm-dd" if moment.time() == datetime.min.time() else "yyyy-mm-dd hh:mm"
