"""The user's own figures: uptake, scales, capacity and prices. Every later release must open these files."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from numbers import Real
from pathlib import Path
from typing import Any

from lungrisk.errors import UsageError
from lungrisk.files.toml_files import read_toml
from lungrisk.wording import listed, suggestion


@dataclass(frozen=True)
class Prices:
    assessment: float
    invitation: float
    scan: float
    false_alarm: float
    # The net change in the cost of caring for a cancer, which may be negative.
    diagnosis: float


@dataclass(frozen=True)
class Scenario:
    """The names are the keys of the file."""

    # The share of the eligible who start, or the column that holds each person's chance of starting.
    uptake: float | str = 1.0
    # None for the trial's attendance.
    adherence: float | None = None
    risk_scale: float = 1.0
    false_alarm_scale: float = 1.0
    scans_per_scanner: float | None = None
    # These four come together, or not at all.
    discount: float | None = None
    currency: str | None = None
    price_year: int | None = None
    costs: Prices | None = None


@dataclass(frozen=True)
class _Allowed:
    words: str
    low: float = 0
    high: float = math.inf


_SHARE = _Allowed("a share from 0 to 1, such as 0.55 for 55%", high=1)
_NOT_NEGATIVE = _Allowed("a number, 0 or more")
# Beyond these limits a figure is a slip: 66 for 66%, or 4.000 for four thousand.
_NUMBERS = {
    "uptake": _SHARE,
    "adherence": _SHARE,
    "risk_scale": _Allowed("a multiple above 0 and up to 10, such as 0.66", low=math.nextafter(0, 1), high=10),
    "false_alarm_scale": _Allowed("a multiple from 0 to 4, such as 0.34", high=4),
    "scans_per_scanner": _Allowed("a year's scans, 50 or more, written as 4000", low=50),
    "discount": _Allowed("a yearly rate from 0 to below 1, such as 0.035 for 3.5%", high=math.nextafter(1, 0)),
}
_KEYS = [field.name for field in fields(Scenario)]
_PRICES = [field.name for field in fields(Prices)]
_FOR_COSTS = ("discount", "currency", "price_year", "costs")
_LONGEST_CURRENCY = 12


def read_scenario(path: Path) -> Scenario:
    return scenario_of(read_toml(path, "scenario"), f"the scenario {path}")


def scenario_of(document: Mapping[str, Any], name: str = "the scenario") -> Scenario:
    try:
        return _scenario(document)
    except UsageError as error:
        raise UsageError(f"In {name}: {error}") from None


def _scenario(document: Mapping[str, Any]) -> Scenario:
    _refuse_unknown(document, _KEYS, misplaced=_PRICES, its_place="under [costs]")
    given = dict(document)
    if "costs" in given:
        given["costs"] = _prices(given["costs"])
    for key in _NUMBERS.keys() & given.keys():
        if not (key == "uptake" and _is_a_column(given[key])):
            given[key] = _number(key, given[key], _NUMBERS[key])
    if given.keys() & set(_FOR_COSTS):
        if absent := [key for key in _FOR_COSTS if key not in given]:
            raise UsageError(f"{listed(absent)} must be given too. Costs need {listed(_FOR_COSTS)}, or none of them.")
        currency, year = given["currency"], given["price_year"]
        if not (
            isinstance(currency, str) and currency.isprintable() and 0 < len(currency.strip()) <= _LONGEST_CURRENCY
        ):
            raise UsageError('currency must be a short name in quotes, such as "GBP".')
        if not isinstance(year, Real) or year not in range(1900, 2200):
            raise UsageError(f"price_year must be one year, such as 2025, not {year!r}.")
        given |= {"currency": currency.strip(), "price_year": int(float(year))}
    return Scenario(**given)


def _is_a_column(uptake: object) -> bool:
    """A number in quotes, such as "50%", is a slip and not a column's name."""
    return isinstance(uptake, str) and not re.fullmatch(r"[\d.,\s%]*", uptake)


def _prices(table: object) -> Prices:
    if not isinstance(table, Mapping):
        raise UsageError(f"costs must be a table, [costs], with a price for {listed(_PRICES)}.")
    _refuse_unknown(table, _PRICES, misplaced=_KEYS, its_place="above [costs]")
    if absent := [key for key in _PRICES if key not in table]:
        raise UsageError(f"[costs] has no price for {listed(absent)}. None is built in: give yours, which may be 0.")
    any_number = _Allowed("a number", low=-math.inf)
    return Prices(
        **{key: _number(key, table[key], any_number if key == "diagnosis" else _NOT_NEGATIVE) for key in _PRICES}
    )


def _refuse_unknown(
    table: Mapping[str, Any], known: Collection[str], *, misplaced: Collection[str], its_place: str
) -> None:
    for key in table:
        if key in misplaced:
            raise UsageError(f"{key} is in the wrong place. Put it {its_place}.")
        if key not in known:
            raise UsageError(f"there is no key {key}.{suggestion(str(key), known)} The keys are {listed(known)}.")


def _number(key: str, value: object, allowed: _Allowed) -> float:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and allowed.low <= number <= allowed.high):
        raise UsageError(f"{key} must be {allowed.words}, not {value!r}.")
    return number
