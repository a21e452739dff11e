"""The smoking history as a whole: its parts in order, and what gives way where they cannot all be true."""

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.people.checks import HISTORY_SLACK_YEARS, pack_years_disagree, too_few_pack_years
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.records.rules import amounts
from lungrisk.records.rules.charts import Charts, RangedValue, only
from lungrisk.records.rules.notes import Finding
from lungrisk.records.rules.observed_smoking import start_of_smoking
from lungrisk.records.rules.quitting import time_since_quitting
from lungrisk.records.rules.smoking_status import classify_smoking_records, decide_smoking_status

# Pack-years are recorded as whole numbers.
_PACK_YEARS_ROUNDING = 0.5


def write_smoking(charts: Charts, *, open_ranges: bool) -> None:
    records = classify_smoking_records(charts)
    status = decide_smoking_status(charts, records)
    quit_years = time_since_quitting(charts, records, status)
    start = start_of_smoking(charts)
    last_possible_day = np.round(charts.lives.index_day - np.nan_to_num(quit_years.low) * DAYS_A_YEAR, 4)
    daily = amounts.cigarettes_per_day(charts, records)
    years = amounts.smoking_years(charts, records, start, last_possible_day)
    pack_years = amounts.pack_years(charts, last_possible_day)

    quit_later = _fit_years_into_life(charts, years, quit_years)
    disagree = _ranges_cannot_all_hold(daily, years, pack_years) | _values_disagree(daily, years, pack_years)
    charts.note(Finding.AMOUNTS_DISAGREE, disagree)
    for name, amount in (("cigarettes_per_day", daily), ("smoking_years", years), ("pack_years", pack_years)):
        is_open = disagree | open_ranges | (amount.high > VARIABLES[name].high)
        if name != "cigarettes_per_day":
            is_open |= quit_later
        amount.high = only(~is_open, amount.high)
    _empty_understated_values(daily, years, pack_years)

    charts.write_range("cigarettes_per_day", daily)
    charts.write_range("smoking_years", years)
    charts.write_range("quit_years", quit_years)
    charts.write_range("pack_years", pack_years)
    charts.values["smoking_start_age"] = _start_age_that_fits(charts, start.age, years, quit_years)


def _fit_years_into_life(charts: Charts, years: RangedValue, quit_years: RangedValue) -> Bools:
    """Years smoked that do not fit before quitting show a relapse that has no code. Returns who has that."""
    age = np.fmin(charts.lives.age, VARIABLES["age"].high)
    years.low = np.minimum(years.low, age)
    quit_later = np.nan_to_num(_least(years)) + _least(quit_years) > age
    charts.note(Finding.YEARS_OUTLAST_QUITTING, quit_later)
    quit_years.value = only(~quit_later, quit_years.value)
    quit_years.low = np.where(quit_later, 0, quit_years.low)
    quit_years.high = only(quit_years.high <= VARIABLES["quit_years"].high, quit_years.high)
    return quit_later


def _start_age_that_fits(charts: Charts, start_age: Floats, years: RangedValue, quit_years: RangedValue) -> Floats:
    age = np.fmin(charts.lives.age, VARIABLES["age"].high)
    age_accounted_for = start_age + np.nan_to_num(_least(years)) + np.nan_to_num(_least(quit_years))
    is_too_late = (age_accounted_for > age + HISTORY_SLACK_YEARS) | (start_age > np.minimum(age + 1, 120))
    charts.note(Finding.START_TOO_LATE, is_too_late)
    return only(~is_too_late, start_age)


def _ranges_cannot_all_hold(daily: RangedValue, years: RangedValue, pack_years: RangedValue) -> Bools:
    too_many = pack_years.low > daily.high * years.high / 20 + _PACK_YEARS_ROUNDING
    too_few = pack_years.high < daily.low * years.low / 20 - _PACK_YEARS_ROUNDING
    return np.asarray(too_many | too_few | (years.low > years.high))


def _values_disagree(daily: RangedValue, years: RangedValue, pack_years: RangedValue) -> Bools:
    """By the check that every command makes, which would empty all three."""
    return _has_too_few_pack_years(daily, years, pack_years) | _has_too_many_pack_years(daily, years, pack_years)


def _empty_understated_values(daily: RangedValue, years: RangedValue, pack_years: RangedValue) -> None:
    """Records understate, so the smaller side gives way. Its range still holds what was recorded."""
    pack_years.value = only(~_has_too_few_pack_years(daily, years, pack_years), pack_years.value)
    daily.value = only(~_has_too_many_pack_years(daily, years, pack_years), daily.value)
    years.value = only(~_has_too_many_pack_years(daily, years, pack_years), years.value)


def _has_too_few_pack_years(daily: RangedValue, years: RangedValue, pack_years: RangedValue) -> Bools:
    return too_few_pack_years(_most(pack_years, "pack_years"), _least(daily), _least(years))


def _has_too_many_pack_years(daily: RangedValue, years: RangedValue, pack_years: RangedValue) -> Bools:
    arguments = (_least(pack_years), _most(daily, "cigarettes_per_day"), _most(years, "smoking_years"))
    return pack_years_disagree(*arguments) & ~too_few_pack_years(*arguments)


def _least(ranged: RangedValue) -> Floats:
    """As the checks see it: the value, or without one the lower end."""
    return np.where(np.isnan(ranged.value), ranged.low, ranged.value)


def _most(ranged: RangedValue, name: str) -> Floats:
    return np.where(np.isnan(ranged.value), np.fmin(ranged.high, VARIABLES[name].high), ranged.value)
