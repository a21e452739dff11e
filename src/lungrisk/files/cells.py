"""Turn a column of any type into the numbers or the text that the rest of lungrisk works on."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from lungrisk.arrays import Floats
from lungrisk.errors import ErrorKind, InputError
from lungrisk.files.table import PLAIN, Style
from lungrisk.people.dates import readings
from lungrisk.people.variable import MISSING_WORDS, Variable, read_number

# For so few, a query costs more than reading each.
_FEW_CELLS, _FEW_WORDS = 50, 12
GROUPED = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"
_TRUTHS = {"true": "1", "false": "0"}
# A gap that says why, as SAS and Stata write one. Those of SPSS and haven are written so too.
SPECIAL_MISSING = re.compile(r"\.[a-z_]", re.IGNORECASE)
# pandas reads the 0 of a SAS transport file as 16 ** -65, and saving it may round that.
_SAS_ZERO_ABOVE, _SAS_ZERO_BELOW = 4.9e-79, 5.5e-79
# A smaller number could be a year, an age or a code. The larger is in 2200.
_FIRST_DAY_COUNT, _LAST_DAY_COUNT = 2201, 109_575
_MISSING_CODES = (7777, 8888, 9998, 9999, 77777, 88888, 99998, 99999)


def code_key(text: str) -> str:
    """One spelling for 1, 1.0, 01 and TRUE, and for any case or padding of a word."""
    word = text.strip().lower()
    try:
        number = float(_TRUTHS.get(word, word).replace(",", "."))
    except ValueError:
        return word
    return repr(0.0 if _SAS_ZERO_ABOVE < number < _SAS_ZERO_BELOW else number + 0.0)


def is_number(text: str) -> bool:
    return code_key(text).removeprefix("-").replace(".", "", 1).isdecimal()


def has_text_form(cells: pl.Series) -> bool:
    dtype = cells.dtype.inner if isinstance(cells.dtype, pl.List) else cells.dtype
    return not dtype.is_nested() and dtype not in (pl.Object, pl.Binary) and cells.dtype != pl.List(pl.Duration)


def as_text(cells: pl.Series) -> pl.Series:
    """A whole number has no decimal point, since many packages store ids and codes as floats."""
    dtype = cells.dtype
    if isinstance(dtype, pl.String):
        return cells
    if not has_text_form(cells):
        raise InputError(f"Column {cells.name} holds values of type {dtype}. Make them numbers or text.")
    if isinstance(dtype, pl.Duration):
        return as_text(cells.dt.total_days(fractional=True)) + " days"
    if isinstance(dtype, pl.List):
        return cells.cast(pl.List(pl.String)).list.join("|")
    return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0") if dtype.is_float() else cells.cast(pl.String)


def without_special_labels(style: Style) -> Style:
    """So that a gap stays one, whatever its label says."""
    labels = {code: label for code, label in style.labels.items() if not SPECIAL_MISSING.fullmatch(code)}
    return replace(style, labels=labels)


def by_labels(cells: pl.Series, style: Style) -> pl.Series:
    """Each labelled code as its label."""
    if not style.labels:
        return cells
    text = as_text(cells)
    codes = text.drop_nulls().unique()
    return text.replace(codes, pl.Series([style.labels.get(code_key(code), code) for code in codes], dtype=pl.String))


def read_each(cells: pl.Series, read: Callable[[str], float]) -> Floats:
    """Apply `read` once to each distinct value."""
    text = as_text(cells)
    if len(text) <= _FEW_CELLS:
        return np.array([np.nan if word is None else read(word) for word in text.to_list()], dtype=float)
    usual = set(text.head(_FEW_CELLS * 10).to_list()) - {None}
    if len(usual) > _FEW_WORDS or text.null_count() == len(text):
        return _read_distinct(text, read)
    # Comparing with a few words is several times quicker than hashing each cell.
    places = np.zeros(len(text), dtype=np.int8)
    for place, word in enumerate(usual, 1):
        # Without gaps, == does the same and starts no query.
        is_word = text.eq_missing(word) if text.has_nulls() else text == word
        places += is_word.to_numpy() * np.int8(place)
    values = np.array([np.nan, *map(read, usual)]).take(places)
    if len(text) - np.count_nonzero(places) > text.null_count():
        others = np.flatnonzero(places == 0)
        values[others] = _read_distinct(text.gather(others), read)
    return values


def _read_distinct(text: pl.Series, read: Callable[[str], float]) -> Floats:
    distinct = text.drop_nulls().unique()
    values = pl.Series([read(word) for word in distinct], dtype=pl.Float64)
    return text.replace_strict(distinct, values, default=None, return_dtype=pl.Float64).to_numpy()


def read_values(cells: pl.Series, variable: Variable, style: Style = PLAIN) -> Floats:
    read = partial(variable.read, decimal_comma=style.decimal_comma)
    dtype = cells.dtype
    if variable.kind == "date":
        if dtype in (pl.Date, pl.Datetime):
            return cells.dt.date().to_physical().cast(pl.Float64).to_numpy()
        return read_each(cells, partial(_read_date, variable, cells.name, style))
    if variable.kind == "category":
        return read_each(cells, read)
    if isinstance(dtype, pl.Float64):
        return _with_true_zeros(cells.to_numpy())
    if dtype in (pl.Int8, pl.Int16, pl.Int32, pl.Int64):
        # Quicker than a cast in Polars, which waits for its busy threads.
        return np.asarray(cells.to_numpy(), dtype=float)
    if dtype.is_integer() or dtype in (pl.Boolean, pl.Null):
        return cells.cast(pl.Float64).to_numpy()
    # A 32-bit float goes through text too, so that 27.3 stays 27.3.
    text = as_text(cells) if style.groups_thousands is False else _ungrouped(as_text(cells), style)
    if variable.kind == "flag" or variable.whole:
        # These are parsed in a third of the time of a float.
        small_numbers = text.cast(pl.Int8, strict=False)
        if small_numbers.null_count() == text.null_count():
            return np.asarray(small_numbers.to_numpy(), dtype=float)
    numbers = text.cast(pl.Float64, strict=False)
    values = numbers.to_numpy(writable=True)
    if numbers.null_count() > text.null_count():
        words = numbers.is_null() & text.is_not_null()
        values[words.to_numpy()] = read_each(text.filter(words), read)
    return _with_true_zeros(values)


def _with_true_zeros(values: Floats) -> Floats:
    is_zero = (values > _SAS_ZERO_ABOVE) & (values < _SAS_ZERO_BELOW)
    return np.where(is_zero, 0.0, values) if is_zero.any() else values


def _ungrouped(text: pl.Series, style: Style) -> pl.Series:
    is_grouped = text.str.strip_chars().str.contains(GROUPED).fill_null(False)
    if style.groups_thousands is None and is_grouped.any():
        raise InputError(
            f"Column {text.name} has numbers such as {text.filter(is_grouped)[0]}, where the point could mark "
            "decimals or thousands. Save the file without thousands separators, or with commas between its fields.",
            column=text.name,
        )
    return text.str.replace_all(".", "", literal=True).zip_with(is_grouped, text)


def day_count(text: str) -> int | None:
    """The whole days of a number that can only be a workbook's date."""
    number = read_number(text.strip())
    is_count = _FIRST_DAY_COUNT <= number < _LAST_DAY_COUNT and number not in _MISSING_CODES
    return int(number) if is_count else None


def _read_date(variable: Variable, column: str, style: Style, text: str) -> float:
    if style.day_zero is not None and (days := day_count(text)):
        return style.day_zero + days
    day_first = style.day_first
    # Dots mean that the day comes first, unless the user or the file says otherwise.
    spelling = re.sub(r"^\s*(\d\d?)\. ?(\d\d?)\. ?", r"\1/\2/", text) if day_first is False else text
    if_day_first, if_month_first = readings(spelling)
    if if_day_first == if_month_first:
        return if_day_first if math.isfinite(if_day_first) else variable.read(text)
    if day_first is None and math.isinf(if_day_first + if_month_first):
        return min(if_day_first, if_month_first)
    if day_first is None:
        raise InputError(
            f"Column {column} has dates such as {text.strip()}, which could be day first or month first.",
            "Say which, with --date-order dmy or --date-order mdy.",
            kind=ErrorKind.DATE_ORDER_UNKNOWN,
            column=column,
        )
    day = if_day_first if day_first else if_month_first
    if math.isinf(day):
        raise InputError(
            f"Column {column} is read with the {'day' if day_first else 'month'} first, but holds {text.strip()}.",
            "Check --date-order. If a spreadsheet has mixed the two orders, export the dates again, year first.",
            kind=ErrorKind.DATE_ORDER_CONTRADICTED,
            column=column,
        )
    return day


def as_words(cells: pl.Series, style: Style) -> pl.Series:
    """Trimmed text, null where a cell is empty or says that it is missing."""
    text = as_text(by_labels(cells, without_special_labels(style))).str.strip_chars()
    return text.set(text.str.to_lowercase().is_in(list(MISSING_WORDS)).fill_null(True), None)
