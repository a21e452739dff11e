"""The units of events, in UCUM and in everyday spellings, each with its worth in its variable's own unit."""

from lungrisk.people import units
from lungrisk.people.variable import BLANK_WORDS, squashed

CIGARETTES_A_PACK = 20
_A_DAY = ("perd", "perday", "aday", "daily", "per24h", "per24hrs", "per24hours")
_A_WEEK = ("perwk", "perweek", "aweek", "weekly")
_COUNTED = {
    **dict.fromkeys(("cigarettes", "cigarette", "cigs", "cig"), 1),
    **dict.fromkeys(("packs", "pack", "packets", "pk", "pks"), CIGARETTES_A_PACK),
}


def _rates(counted: dict[str, int], periods: tuple[str, ...], days: int = 1) -> dict[str, float]:
    return {thing + period: worth / days for thing, worth in counted.items() for period in periods}


def _daily(worth_of_one: int) -> dict[str, float]:
    """`worth_of_one` is for a unit that does not say what it counts, such as /d."""
    counted = {**_COUNTED, **dict.fromkeys(("", "1", "no", "number", "count"), worth_of_one)}
    return {**_rates(counted, _A_DAY), "cpd": 1, "ppd": CIGARETTES_A_PACK}


def _amounts(worth_of_one: int) -> dict[str, float]:
    weekly = _rates({**_COUNTED, "": worth_of_one}, _A_WEEK, days=7)
    return {**_COUNTED, **_daily(worth_of_one), **weekly, "": worth_of_one, "day": worth_of_one}


_AGE = {**units.AGE, "a": 1, "": 1}
_YEARS = {**units.YEARS, "a": 1, "mo": 1 / 12, "wk": units.YEARS["week"], "d": units.YEARS["day"]}
# An empty unit is listed only where a number could be in no other.
_WORTHS: dict[str, dict[str, float]] = {
    "cigarettes_per_day": _amounts(1),
    "packs_per_day": _amounts(CIGARETTES_A_PACK),
    "smoking_years": _YEARS,
    "quit_years": _YEARS,
    "smoking_start_age": _AGE,
    "pack_years": {**units.PACK_YEARS, **dict.fromkeys(("packyear", "packyr", "pkyr", "pkyrs", "packa", ""), 1)},
    "bmi": dict.fromkeys(("kgperm2", "kgm2", "kgpersqm", "kgpermsq", ""), 1),
    "height": {
        **{unit: worth for unit, worth in units.HEIGHT.items() if unit not in units.IN_CELLS_ONLY},
        "centimetre": 1,
        "centimeter": 1,
        "metre": 100,
        "meter": 100,
        "ini": 2.54,
        "inus": 2.54,
    },
    "weight": {
        **units.WEIGHT,
        "kilogram": 1,
        "g": 0.001,
        "gram": 0.001,
        "grams": 0.001,
        "lbav": units.WEIGHT["lb"],
        **dict.fromkeys(("oz", "ozav", "ounces"), units.WEIGHT["lb"] / 16),
    },
}
_DAILY = _daily(1)


def unit_key(unit: str | None) -> str:
    """One spelling for {packs}/d, packs/d and Packs per d. Empty if there is no unit."""
    text = (unit or "").strip().lower().replace("(s)", "s")
    # A sign such as % is a unit too.
    return "" if text in BLANK_WORDS else squashed(text.replace("/", "per")) or text


def worth_of(variable: str, key: str) -> float | None:
    """None for a unit that is unknown, or is missing where one is needed."""
    return _WORTHS.get(variable, {}).get(key)


def is_daily(key: str) -> bool:
    return key in _DAILY
