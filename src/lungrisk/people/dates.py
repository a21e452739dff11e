"""One typed date, as days since 1970."""

import math
import re
from datetime import date, timedelta

_EPOCH = date(1970, 1, 1)
DAYS_A_YEAR = 365.25

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_TIME = r"([ t:]\d[\d:.]* ?([ap]m|z|utc|[+-][\d:]+)?)?"
_YEAR = r"(?P<year>\d{4})"
_MONTH_NAME = r"(?P<month>[a-z]{3,9})\.?"
_PLAIN_FORMS = tuple(
    re.compile(form + _TIME, re.ASCII)
    for form in (
        _YEAR + r"[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>(18|19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?)(st|nd|rd|th)?[-/. ]*" + _MONTH_NAME + r"[-/, ]*" + _YEAR,
        _MONTH_NAME + r" (?P<day>\d\d?)(st|nd|rd|th)?,? " + _YEAR,
        # Wherever dots are used, the day comes first.
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?" + _YEAR,
    )
)
_EITHER_WAY = re.compile(r"(\d\d?)[-/](\d\d?)[-/](\d{4})" + _TIME, re.ASCII)


def _days(year: str, month: str, day: str) -> float:
    named = (number for number, name in enumerate(_MONTHS, 1) if name.startswith(month))
    try:
        return days_since_1970(date(int(year), int(month) if month.isdecimal() else next(named, 0), int(day)))
    except ValueError:
        return math.inf


def readings(text: str) -> tuple[float, float]:
    """The date if the day comes first, and if the month does; infinite where there is none.

    Most spellings leave no doubt, so the two are the same. A year of two digits is never read.
    """
    word = text.strip().lower()
    if parts := _EITHER_WAY.fullmatch(word):
        return _days(parts[3], parts[2], parts[1]), _days(parts[3], parts[1], parts[2])
    parts = next(filter(None, (form.fullmatch(word) for form in _PLAIN_FORMS)), None)
    day = _days(parts["year"], parts["month"], parts["day"]) if parts else math.inf
    return day, day


def read_date(text: str) -> float:
    """Infinite unless the text alone settles it."""
    days = set(filter(math.isfinite, readings(text)))
    return days.pop() if len(days) == 1 else math.inf


def date_of(day: float) -> date:
    return _EPOCH + timedelta(int(day))


def days_since_1970(when: date) -> float:
    return float((when - _EPOCH).days)


def spell_date(day: float) -> str:
    return str(date_of(day))
