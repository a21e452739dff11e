"""The expected days are counted by Python's own calendar."""

from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

from lungrisk.errors import InputError
from lungrisk.files.table import PLAIN, Style, of_frame
from lungrisk.records.dates import date_styles, day_bounds, middle_day


def day(text):
    return np.nan if text is None else (date.fromisoformat(text) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("cell", "first", "middle", "last"),
    [
        ("1957-08-18", "1957-08-18", "1957-08-18", "1957-08-18"),
        ("1957-08-18T23:30:00-05:00", "1957-08-18", "1957-08-18", "1957-08-18"),
        (" 18 Aug 1957 ", "1957-08-18", "1957-08-18", "1957-08-18"),
        (19570818, "1957-08-18", "1957-08-18", "1957-08-18"),
        (date(2157, 8, 18), "2157-08-18", "2157-08-18", "2157-08-18"),
        (datetime(1957, 8, 18, 9), "1957-08-18", "1957-08-18", "1957-08-18"),
        ("1957", "1957-01-01", "1957-07-01", "1957-12-31"),
        (1960, "1960-01-01", "1960-07-01", "1960-12-31"),
        (1960.0, "1960-01-01", "1960-07-01", "1960-12-31"),
        ("1957-08", "1957-08-01", "1957-08-15", "1957-08-31"),
        ("1960-02", "1960-02-01", "1960-02-15", "1960-02-29"),
        *((cell, None, None, None) for cell in (None, "", "soon", "1957-02-30", "03-04-05", "9999-12-31")),
        (date(9999, 1, 1), None, None, None),
    ],
)
def test_a_date_has_a_first_a_middle_and_a_last_day(cell, first, middle, last):
    bounds = day_bounds(pl.Series("date", [cell, None]), PLAIN)
    np.testing.assert_array_equal(bounds, [[day(first), np.nan], [day(last), np.nan]])
    np.testing.assert_array_equal(middle_day(*bounds), [day(middle), np.nan])


@pytest.mark.parametrize(("day_first", "expected"), [(True, "2001-04-03"), (False, "2001-03-04")])
def test_the_order_of_day_and_month_is_the_stated_one(day_first, expected):
    first, _ = day_bounds(pl.Series("date", ["03/04/2001", "3/4/2001", "03/04/2001 10:00"]), Style(day_first=day_first))
    assert first.tolist() == [day(expected)] * 3


def test_the_order_of_day_and_month_is_shown_by_the_column_and_never_guessed():
    table = of_frame(pl.LazyFrame({"date": ["03/04/2001", "25/04/2001"]}), "events")
    assert date_styles(table, ["date"])["date"].day_first
    with pytest.raises(InputError, match="--date-order dmy or"):
        day_bounds(pl.Series("date", ["03/04/2001"]), PLAIN)
    with pytest.raises(InputError, match="read with the day first, but holds 04/25/2001"):
        day_bounds(pl.Series("date", ["04/25/2001"]), Style(day_first=True))
