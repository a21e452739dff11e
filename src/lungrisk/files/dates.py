"""What a column of dates shows only as a whole: the order of day and month, and a lost time zone.

Both are judged once, on its first rows.
"""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import time

import polars as pl

from lungrisk.errors import ErrorKind, InputError
from lungrisk.files.cells import as_text
from lungrisk.files.table import PLAIN, Style
from lungrisk.people.dates import readings

_UTC_TIME = r"(?i)[ t](\d\d:\d\d)(?::(\d\d)[.\d]*)? ?(?:z|utc|gmt|\+00(?::?00)?)$"
_MINUTES_A_DAY = 24 * 60
# Midnight in New Zealand's summer. Any earlier time in UTC is the midnight of a place that has the same date.
_FIRST_HOUR_OF_NEXT_DAY = 11
# With no zone, fewer times than this at one hour may well be appointments, unless the hour is this late.
_FEWEST_TIMES, _LATE_HOUR = 20, 21


def with_date_order(styles: Mapping[str, Style], columns: Iterable[str], sample: pl.DataFrame) -> dict[str, Style]:
    """A date such as 25/03/1976 settles its column, and any column of the same file that has no such date."""
    shown = {}
    for column in columns:
        _refuse_shifted_midnights(sample[column])
        shown[column] = _orders_shown(sample[column]) or _order_stated(styles.get(column, PLAIN).unit)
    settled = dict(styles)
    for column, orders in shown.items():
        style = styles.get(column, PLAIN)
        same_file = [other for other in shown if styles.get(other, PLAIN).origin == style.origin]
        orders = orders or {order for other in same_file for order in shown[other]}
        if style.day_first is None and orders and (shown[column] or len(orders) == 1):
            # Where a column shows both orders, either one leads to the message that says so.
            settled[column] = replace(style, day_first=max(orders))
    return settled


def _orders_shown(cells: pl.Series) -> set[bool]:
    """True if some date can only be day first; False if some date can only be month first."""
    orders = set()
    for day_first, month_first in map(readings, as_text(cells).drop_nulls().unique()):
        if math.isfinite(day_first) != math.isfinite(month_first):
            orders.add(math.isfinite(day_first))
    return orders


def _order_stated(unit: str) -> set[bool]:
    """As a row of units gives it: dd/mm/yyyy."""
    form = re.fullmatch(r"(d+\Wm+|m+\Wd+)\Wy+", unit.lower())
    return {form[0].startswith("d")} if form else set()


def look_like_midnights(times: pl.Series) -> bool:
    """Whether these times of day are the midnight of one place, give or take its summer time and a few strays."""
    minutes = times.drop_nulls().to_physical().to_numpy() / 60e9
    on_a_quarter = minutes[minutes % 15 == 0]
    within_an_hour = (((on_a_quarter - first) % _MINUTES_A_DAY <= 60).sum() for first in set(on_a_quarter))
    return bool(max(within_an_hour, default=0) > 0.8 * len(minutes))


def _refuse_shifted_midnights(cells: pl.Series) -> None:
    """Spark, Arrow and R's readr store a local midnight in UTC, where it falls on the day before."""
    hour = _FIRST_HOUR_OF_NEXT_DAY
    if isinstance(cells.dtype, pl.Datetime):
        if cells.dtype.time_zone not in (None, "UTC", "Etc/UTC", "GMT"):
            return
        # Spark's own Parquet files do not even say that they are in UTC.
        if cells.dtype.time_zone is None and cells.count() < _FEWEST_TIMES:
            hour = _LATE_HOUR
        times = cells.dt.time().drop_nulls()
    else:
        parts = as_text(cells).str.strip_chars().str.extract_groups(_UTC_TIME).struct
        times = (parts[0] + ":" + parts[1].fill_null("00")).str.to_time("%H:%M:%S", strict=False).drop_nulls()
    late = times.filter(times.dt.hour() >= hour)
    # Noon is chosen just because it keeps its date everywhere.
    if len(late) and look_like_midnights(times) and not (times == time(12)).all():
        raise InputError(
            f"Column {cells.name} has times such as {late[0]:%H:%M}, which look like midnights of another time zone "
            "stored in UTC, so its dates may be a day early.",
            'Save it as dates, taken in the zone where they were recorded: as.Date(x, tz = "Europe/London") in R, '
            'x.dt.tz_convert("Europe/London").dt.date in pandas, or to_date(x) in a Spark session with that zone.',
            kind=ErrorKind.DATES_IN_ANOTHER_ZONE,
            column=cells.name,
        )
