"""A cell that is not one plain value: a band such as 10-19 or 80+, a year, a vague word, or a number with its unit."""

import math
import re
from typing import NamedTuple

from lungrisk.people.dates import read_date
from lungrisk.people.variable import Variable, plain_cell, plain_name, read_number, squashed

# "Under 20" stops this far short of 20.
_JUST = 1e-6
_NUMBER = r"(\d+(?:[.,]\d+)?)"
_UNIT = r"([a-z/ ]*?)"
_BETWEEN = re.compile(rf"(?:between )?{_NUMBER} ?(?:-|–|—|to|and) ?{_NUMBER}{_UNIT}")
# Each form, with the ends that it gives as distances from its number.
_OPEN_BANDS = tuple(
    (re.compile(form.replace("N", _NUMBER).replace("U", _UNIT)), low, high)
    for form, low, high in (
        (r"N ?\+U", 0, math.nan),
        (r"NU ?(?:\+|plus|(?:or|and|&) (?:more|over|older|above|greater|higher))[a-z/ ]*", 0, math.nan),
        (r"(?:>=|≥|at least) ?NU", 0, math.nan),
        (r"(?:>|over|above|more than|greater than) ?NU", _JUST, math.nan),
        (r"NU ?(?:or|and|&) (?:less|fewer|under|younger|below)[a-z/ ]*", math.nan, 0),
        (r"(?:<=|≤|up to|at most) ?NU", math.nan, 0),
        (r"(?:<|under|below|less than|fewer than) ?NU", math.nan, -_JUST),
    )
)
_QUANTITY = re.compile(rf"{_NUMBER} ?([a-z/ ]+)")
_YEAR = r"(?P<year>(?:18|19|20)\d\d)"
_PARTIAL_DATES = tuple(
    re.compile(form) for form in (_YEAR + r"(?:[-/](?P<month>\d\d?))?", r"(?P<month>\d\d?|[a-z]{3,9})[-/ ]" + _YEAR)
)


class Range(NamedTuple):
    """NaN is an open end. The ends are the same for a number with its unit."""

    low: float
    high: float


def read_range(variable: Variable, text: str, scale: float = 1) -> Range | None:
    """None if the text is no such cell. `scale` is the column's unit, for a cell that states none."""
    word = plain_cell(text)
    if variable.kind == "category":
        levels = variable.vague_words.get(plain_name(word))
        return None if levels is None else Range(*(float(variable.levels.index(level)) for level in levels))
    if variable.kind == "date":
        return _partial_date(word)
    if variable.kind == "flag":
        return None
    if band := _band(word):
        ends, unit = band
        worth = _worth(variable, unit) if unit.strip() else scale
        return Range(ends.low * worth, ends.high * worth) if math.isfinite(worth) else None
    return _quantity(variable, word)


def _band(word: str) -> tuple[Range, str] | None:
    if parts := _BETWEEN.fullmatch(word):
        return Range(read_number(parts[1]), read_number(parts[2])), parts[3]
    for form, low, high in _OPEN_BANDS:
        if parts := form.fullmatch(word):
            return Range(read_number(parts[1]) + low, read_number(parts[1]) + high), parts[2]
    return None


def _worth(variable: Variable, unit: str) -> float:
    return variable.units.get(squashed(unit), math.nan)


def _quantity(variable: Variable, word: str) -> Range | None:
    """Such as 170 cm, or in two parts as 12 st 4 lb and 5'10"."""
    word = re.sub(r"^(\d) ?(?:['’]|ft) ?(?:(\d\d?) ?(?:[\"”]|''|in)?)?$", _feet_and_inches, word)
    parts = _QUANTITY.findall(word)
    if not parts or _QUANTITY.sub("", word):
        return None
    total = round(sum(read_number(number) * _worth(variable, unit) for number, unit in parts), 9)
    return Range(total, total) if math.isfinite(total) else None


def _feet_and_inches(parts: re.Match[str]) -> str:
    return f"{parts[1]} ft {parts[2] or 0} in"


def _partial_date(word: str) -> Range | None:
    parts = next(filter(None, (form.fullmatch(word) for form in _PARTIAL_DATES)), None)
    if parts is None:
        return None
    year = parts["year"]
    first_month = parts["month"] or "1"
    last_month = parts["month"] or "12"
    first = read_date(f"1.{first_month}.{year}")
    last_days = filter(math.isfinite, (read_date(f"{day}.{last_month}.{year}") for day in (31, 30, 29, 28)))
    return Range(first, next(last_days)) if math.isfinite(first) else None
