"""A sheet as a list of its filled cells, so that a stray cell far from the table costs no memory."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import polars as pl

from lungrisk.errors import InputError
from lungrisk.files.cells import as_text
from lungrisk.people.dates import read_date

MOST_CELLS = 100_000_000
# Beyond those that a table of its size may have. Each costs about 60 bytes.
_MOST_EMPTY_CELLS, _EMPTY_FOR_EACH_FILLED = 3_000_000, 50
DAY_ZERO_1900, DAY_ZERO_1904 = read_date("1899-12-30"), read_date("1904-01-01")
# Rows and columns count from 0. A cell has text or a number; `digits` is the width to which zeros pad a number.
CELLS = pl.Schema({"row": pl.Int32, "column": pl.Int32, "text": pl.String, "number": pl.Float64, "digits": pl.Int32})
# By their codes in Excel's binary formats.
ERRORS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!", 42: "#N/A"}
OTHER_ERROR, NOT_CALCULATED = "#ERROR!", "#NOT CALCULATED"

Cell = tuple[int, int, str | None, float | None, int]


class Merge(NamedTuple):
    first_row: int
    last_row: int
    first_column: int
    last_column: int


@dataclass(frozen=True)
class Content:
    cells: pl.DataFrame
    merges: Sequence[Merge]

    @classmethod
    def of(cls, cells: Sequence[Cell], merges: Sequence[Merge]) -> "Content":
        return cls(pl.DataFrame(cells, schema=CELLS, orient="row"), merges)

    def as_shown(self) -> pl.DataFrame:
        """The row, column and text of each cell that shows something, and whether it is a number."""
        number = self.cells["number"]
        whole = number.cast(pl.Int64, strict=False)
        digits = whole.cast(pl.String).str.zfill(self.cells["digits"].fill_null(0))
        text = digits.zip_with((whole == number).fill_null(False), as_text(number)).fill_null(self.cells["text"])
        cells = self.cells.select("row", "column", text=text, is_number=number.is_not_null())
        return cells.filter(pl.col("text").str.strip_chars() != "")


@dataclass(frozen=True)
class Sheet:
    title: str
    is_visible: bool
    # The date, in days since 1970, from which the workbook counts days.
    day_zero: float
    load: Callable[[], Content]


def padded_digits(number_format: str) -> int:
    """6 for 000000, which shows 1 as 000001."""
    return len(number_format) if re.fullmatch("00+", number_format) else 0


def spell_time(days: float, day_zero: float) -> str:
    """A cell that is formatted as a date."""
    try:
        return str(datetime(1970, 1, 1) + timedelta(seconds=round((day_zero + days) * 86_400)))
    except (OverflowError, ValueError):
        return OTHER_ERROR


def is_too_sparse(cells: pl.DataFrame, rows: int, columns: int) -> bool:
    """Whether a grid of this size would be mostly waste."""
    used = cells["row"].n_unique() * cells["column"].n_unique()
    allowed = min(used, _EMPTY_FOR_EACH_FILLED * cells.height) + _MOST_EMPTY_CELLS
    return rows * columns > min(allowed, MOST_CELLS)


def too_large(cells: pl.DataFrame, title: str, name: str) -> InputError:
    from xlsxwriter.utility import xl_rowcol_to_cell

    last = xl_rowcol_to_cell(*cells.select(pl.max("row", "column")).row(0))
    return InputError(
        f"The sheet {title} of {name} runs to cell {last}, which is too large to read. Delete the rows below the "
        "table and the columns to its right, or copy the table to a new workbook and save that as CSV."
    )
