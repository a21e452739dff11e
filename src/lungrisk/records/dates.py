"""The dates of coded records, which may give only a year or a month. Days count from 1970."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lungrisk.arrays import Bools, Floats
from lungrisk.files.cells import as_text, read_values
from lungrisk.files.dates import with_date_order
from lungrisk.files.table import PLAIN, Style, Table
from lungrisk.people.dates import read_date
from lungrisk.people.headers import named_by
from lungrisk.people.range_cells import Range, read_range
from lungrisk.people.variable import Variable
from lungrisk.records.keys import Cache, keys_of

ANY_DATE = Variable("date", "date", "")
# Records use a date in 9999 to mean none.
_FIRST_PLACEHOLDER = read_date("9999-01-01")
_TIME = r"([ T][0-9][0-9:.]* ?(Z|UTC|[+-][0-9:]+)?)?$"
_YEAR_FIRST = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}" + _TIME
_YEAR_LAST = r"^[0-9]{2}/[0-9]{2}/[0-9]{4}" + _TIME
_LONGEST_MONTH, _DAYS_TO_THE_15TH, _DAYS_AFTER_1_JULY = 31, 14, 183
# Before every day, so that the first of a person's events is undated if any is.
UNDATED = np.iinfo(np.int32).min

Days = NDArray[np.int32]


class DatesRead(NamedTuple):
    # As `middle_day` gives them, or UNDATED.
    days: Days
    is_partial: Bools


class EventDates:
    """Reads one stream's dates, each distinct text once. Threads may share it."""

    def __init__(self, style: Style) -> None:
        self._style = style
        self._texts = Cache(day=np.int32, is_partial=bool)

    def read(self, cells: pl.Series) -> DatesRead:
        if cells.dtype in (pl.Date, pl.Datetime):
            days = cells.dt.date().to_physical().fill_null(UNDATED).to_numpy()
            is_placeholder = days >= int(_FIRST_PLACEHOLDER)
            return DatesRead(np.where(is_placeholder, UNDATED, days), np.zeros(len(days), dtype=bool))
        places, cached = self._texts.look_up(keys_of(cells), lambda rows: self._fields(cells.gather(rows)))
        return DatesRead(cached.entries["day"].take(places), cached.entries["is_partial"].take(places))

    def _fields(self, cells: pl.Series) -> dict[str, Any]:
        first, last = day_bounds(cells, self._style)
        return {"day": np.nan_to_num(middle_day(first, last), nan=UNDATED), "is_partial": first < last}


def day_bounds(cells: pl.Series, style: Style) -> tuple[Floats, Floats]:
    """The first and the last day that each cell may mean; NaN if it is empty, unreadable or in 9999."""
    if cells.dtype in (pl.Date, pl.Datetime):
        first = last = read_values(cells, ANY_DATE)
    else:
        first, last = _bounds_of_text(as_text(cells), style)
    is_dated = first < _FIRST_PLACEHOLDER
    return np.where(is_dated, first, np.nan), np.where(is_dated, last, np.nan)


def unreadable_dates(cells: pl.Series, style: Style, variable: Variable = ANY_DATE) -> Bools:
    """Which cells are neither a date, nor one of this variable's ways to say that there is none."""
    if cells.dtype in (pl.Date, pl.Datetime):
        return np.zeros(len(cells), dtype=bool)
    text = as_text(cells)
    is_unreadable = np.isnan(_bounds_of_text(text, style)[0])
    undated = text.filter(is_unreadable)
    # MySQL writes 0000-00-00 for no date.
    is_zeros = undated.str.contains("^0000-00-00").fill_null(False).to_numpy()
    is_unreadable[is_unreadable] = np.isinf(read_values(undated, variable, style)) & ~is_zeros
    return is_unreadable


def middle_day(first: Floats, last: Floats) -> Floats:
    """The day for which a partial date stands: 1 July of a year, or the 15th of a month."""
    middle = np.where(last - first > _LONGEST_MONTH, last - _DAYS_AFTER_1_JULY, first + _DAYS_TO_THE_15TH)
    return np.where(first == last, first, middle)


def partial_date_bounds(middle: Floats) -> tuple[Floats, Floats]:
    """The first and the last day of the year or month for which each `middle_day` stands."""
    days = middle.astype(np.int64).astype("datetime64[D]")
    months, years = days.astype("datetime64[M]"), days.astype("datetime64[Y]")
    is_month = (days - months).astype(int) == _DAYS_TO_THE_15TH
    first, after = (np.where(is_month, months + step, years + step).astype("datetime64[D]") for step in (0, 1))
    return first.astype(np.int64).astype(float), after.astype(np.int64) - 1.0


def date_styles(table: Table, columns: Sequence[str], day_first: bool | None = None) -> dict[str, Style]:
    """The table's styles, with the order of day and month in these columns: as stated, or as their first rows show."""
    styles = dict(table.styles)
    for column in columns:
        style = styles.get(column, PLAIN)
        header = named_by(column)
        stated = (day_first, style.day_first, header.day_first if header else None)
        styles[column] = replace(style, day_first=next((order for order in stated if order is not None), None))
    return with_date_order(styles, columns, table.sample(list(dict.fromkeys(columns))))


def _bounds_of_text(text: pl.Series, style: Style) -> tuple[Floats, Floats]:
    first = _usual_dates(text, style)
    last = first.copy()
    is_unread = np.isnan(first) & text.is_not_null().to_numpy()
    if is_unread.any():
        unread = text.filter(is_unread)
        spellings = unread.unique()
        places = unread.replace_strict(spellings, range(len(spellings)), return_dtype=pl.UInt32).to_numpy()
        days = read_values(spellings, ANY_DATE, style)
        bounds = np.array([_bounds(spelling, day) for spelling, day in zip(spellings, days, strict=True)])
        first[is_unread], last[is_unread] = bounds[places].T
    return first, last


def _usual_dates(text: pl.Series, style: Style) -> Floats:
    """Polars reads the commonest spellings many times faster than Python. Any other is NaN."""
    forms = {_YEAR_FIRST: "%Y-%m-%d"}
    if style.day_first is not None:
        forms[_YEAR_LAST] = "%d/%m/%Y" if style.day_first else "%m/%d/%Y"
    cell = pl.first()
    dates = (
        pl.when(cell.str.contains(pattern)).then(cell.str.head(10)).str.to_date(form, strict=False, cache=False)
        for pattern, form in forms.items()
    )
    return text.to_frame().select(pl.coalesce(dates).to_physical().cast(pl.Float64)).to_series().to_numpy(writable=True)


def _bounds(spelling: str, day: float) -> Range:
    if math.isfinite(day):
        return Range(day, day)
    return read_range(ANY_DATE, spelling) or Range(math.nan, math.nan)
