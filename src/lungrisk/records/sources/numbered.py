"""Columns of ids and codes that are whole numbers. Many programs store them as floats, which may lose digits."""

import polars as pl

from lungrisk.errors import InputError
from lungrisk.files.cells import as_text
from lungrisk.people.variable import BLANK_WORDS

# The last two are the nulls of PostgreSQL and MySQL.
_BLANKS = [*BLANK_WORDS, "\\n", "0000-00-00"]
_EXPONENT = r"^-?\d(\.\d+)?[eE]\+\d+$"
_FIRST_INEXACT_32, _FIRST_INEXACT_64 = 2**24, 2**53
# R and spreadsheets keep this many digits of a number.
KEPT_DIGITS = 15


def spoilt(column: str, table: str) -> InputError:
    return InputError(
        f"Column {column} of {table} has lost digits, as when a spreadsheet shows a long number as 1.09248E+15, or a "
        "program stores it as a float. They cannot be restored. Use the original file, or export it again with that "
        "column as text."
    )


def filled_text(cells: pl.Series) -> pl.Series:
    """Trimmed, and null for the words under which programs export an empty cell."""
    text = as_text(cells).str.strip_chars()
    return text.set(text.str.to_lowercase().is_in(_BLANKS).fill_null(True), None)


def exact_ids(cells: pl.Series, table: str) -> pl.Series:
    """Whole numbers or trimmed text, with 8507 for 8507.0, and null for a blank."""
    if cells.dtype.is_integer():
        return cells
    if cells.dtype.is_float():
        first_inexact = _FIRST_INEXACT_32 if cells.dtype == pl.Float32 else _FIRST_INEXACT_64
        numbers = cells.cast(pl.Float64).fill_nan(None)
        if ((numbers.abs() >= first_inexact) | (numbers != numbers.floor())).any():
            raise spoilt(cells.name, table)
        return numbers.cast(pl.Int64)
    text = as_text(cells)
    if text.cast(pl.Int64, strict=False).null_count() == text.null_count():
        return text
    text = filled_text(text).str.replace(r"^(-?\d+)\.0*$", "$1")
    exponents = text.filter(text.str.contains(_EXPONENT)).unique()
    return text.replace({spelling: _in_full(spelling, cells.name, table) for spelling in exponents})


def _in_full(spelling: str, column: str, table: str) -> str:
    """R writes 100000 as 1e+05, but only where that is both shorter and exact. A spreadsheet writes a capital E."""
    digits = f"{float(spelling):.0f}"
    if "E" in spelling or not len(spelling) < len(digits) <= KEPT_DIGITS:
        raise spoilt(column, table)
    return digits


def exact_text(cells: pl.Series, table: str) -> pl.Series:
    return exact_ids(cells, table).cast(pl.String)


def whole_numbers(cells: pl.Series, table: str) -> pl.Series:
    numbers = cells.cast(pl.Int64, strict=False) if cells.dtype == pl.String else None
    if numbers is not None and numbers.null_count() == cells.null_count():
        return numbers
    ids = exact_ids(cells, table)
    numbers = ids.cast(pl.Int64, strict=False)
    if numbers.null_count() > ids.null_count():
        raise InputError(
            f"Column {cells.name} of {table} must hold whole numbers, but has other text. Check that the header fits "
            "the rows, and export numbers and not their labels."
        )
    return numbers
