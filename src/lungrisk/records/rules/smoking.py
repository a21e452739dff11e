"""The smoking history as a whole: its parts in order, and what gives way where they cannot all be true."""

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.people.checks import HISTORY_SLACK_YEARS, pack_years_disagree, too_few_pack_years
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.records.rules import amounts
from lungrisk.records.rules.charts import Charts, Role, only
from lungrisk.records.rules.notes import RuleNote
from lungrisk.records.rules.observed_smoking import SmokingStart, start_of_smoking
from lungrisk.records.rules.quitting import time_since_quitting
from lungrisk.records.rules.smoking_status import classify_smoking_records, decide_smoking_status

_AMOUNTS = ("cigarettes_per_day", "smoking_years", "pack_years")
# Pack-years are recorded as whole numbers.
_PACK_YEARS_ROUNDING = 0.5


def write_smoking(charts: Charts, *, open_ranges: bool) -> None:
    records = classify_smoking_records(charts)
    status = decide_smoking_status(charts, records)
    quit_years = time_since_quitting(charts, records, status)
    start = start_of_smoking(charts)
    # Rounded, so that a record of that very day is not a hair before it.
    last_possible_day = np.round(charts.lives.index_day - np.nan_to_num(quit_years.low) * DAYS_A_YEAR, 4)
    charts.write_range("cigarettes_per_day", amounts.cigarettes_per_day(charts, records))
    charts.write_range("smoking_years", amounts.smoking_years(charts, records, start, last_possible_day))
    charts.write_range("pack_years", amounts.pack_years(charts, last_possible_day))
    charts.write_range("quit_years", quit_years)
    charts.values["smoking_start_age"] = start.age

    _fit_years_before_quitting(charts)
    _fit_start_before_years(charts)
    _bring_values_up_to_exact_totals(charts)
    _take_years_seen_since_start(charts, start)
    _reconcile_amounts(charts)
    for name in (*_AMOUNTS, "quit_years"):
        is_beyond_limit = charts.values[f"{name}_high"] > VARIABLES[name].high
        _leave_empty(charts, name, Role.HIGH, is_beyond_limit | (open_ranges and name in _AMOUNTS), Role.SKIPPED)


def _fit_years_before_quitting(charts: Charts) -> None:
    """Years smoked that do not fit before the time of quitting show a relapse that has no code."""
    age = _age_or_limit(charts)
    charts.values["smoking_years_low"] = np.minimum(charts.values["smoking_years_low"], age)
    quit_later = _reached(charts, "smoking_years") + _reached(charts, "quit_years") > age
    charts.note(RuleNote.YEARS_OUTLAST_QUITTING, quit_later)
    _leave_empty(charts, "quit_years", Role.DECIDES, quit_later)
    _leave_empty(charts, "quit_years", Role.LOW, quit_later)
    charts.values["quit_years_low"][quit_later] = 0
    _leave_empty(charts, "smoking_years", Role.HIGH, quit_later)
    _leave_empty(charts, "pack_years", Role.HIGH, quit_later)


def _fit_start_before_years(charts: Charts) -> None:
    start_age = charts.values["smoking_start_age"]
    is_too_late = (_reached(charts, "smoking_years") > _years_available(charts, HISTORY_SLACK_YEARS)) & ~np.isnan(
        start_age
    )
    is_too_late |= start_age > _age_or_limit(charts) + 1
    charts.note(RuleNote.START_TOO_LATE, is_too_late)
    _leave_empty(charts, "smoking_start_age", Role.DECIDES, is_too_late)


def _bring_values_up_to_exact_totals(charts: Charts) -> None:
    """A range of one number leaves no room for a smaller value."""
    for name in ("smoking_years", "pack_years"):
        low = charts.values[f"{name}_low"]
        is_short = (low == charts.values[f"{name}_high"]) & (charts.values[name] < low)
        charts.values[name] = np.where(is_short, low, charts.values[name])


def _take_years_seen_since_start(charts: Charts, start: SmokingStart) -> None:
    """The other commands derive the years from a whole age. Where that falls short of the range, they give no risk."""
    values = charts.values
    derived_later = charts.lives.age - values["smoking_start_age"] - values["quit_years"]
    follows_from_pack_years = ~np.isnan(values["pack_years"] * values["cigarettes_per_day"])
    falls_short = np.isnan(values["smoking_years"]) & (derived_later < values["smoking_years_low"])
    is_taken = falls_short & ~follows_from_pack_years
    values["smoking_years"] = np.where(is_taken, values["smoking_years_low"], values["smoking_years"])
    charts.cite("smoking_years", Role.DECIDES, start.facts.of(is_taken))


def _reconcile_amounts(charts: Charts) -> None:
    """Records understate, so upper ends go first, and then the values on the smaller side. Lower ends stay."""
    disagree = _ranges_cannot_all_hold(charts) | _has_too_few_pack_years(charts) | _has_too_many_pack_years(charts)
    charts.note(RuleNote.AMOUNTS_DISAGREE, disagree)
    for name in _AMOUNTS:
        _leave_empty(charts, name, Role.HIGH, disagree)
    _leave_empty(charts, "cigarettes_per_day", Role.DECIDES, _has_too_many_pack_years(charts))
    _leave_empty(charts, "smoking_years", Role.DECIDES, _has_too_many_pack_years(charts))
    _leave_empty(charts, "smoking_start_age", Role.DECIDES, _has_too_many_pack_years(charts))
    _leave_empty(charts, "pack_years", Role.DECIDES, _has_too_few_pack_years(charts))


def _ranges_cannot_all_hold(charts: Charts) -> Bools:
    values = charts.values
    fewest = values["cigarettes_per_day_low"] * values["smoking_years_low"] / 20
    most = values["cigarettes_per_day_high"] * values["smoking_years_high"] / 20
    # Where one of the three is to be derived from the others, it must come within its range exactly.
    slack = np.where(np.isnan([values[name] for name in _AMOUNTS]).any(axis=0), 1e-9, _PACK_YEARS_ROUNDING)
    too_few = values["pack_years_high"] < fewest - slack
    too_many = values["pack_years_low"] > most + slack
    return np.asarray(too_few | too_many | (values["smoking_years_low"] > values["smoking_years_high"]))


def _has_too_few_pack_years(charts: Charts) -> Bools:
    """By the check of every command, which would empty all three."""
    daily = _least(charts, "cigarettes_per_day")
    return too_few_pack_years(_most(charts, "pack_years"), daily, _least(charts, "smoking_years"))


def _has_too_many_pack_years(charts: Charts) -> Bools:
    """By that check; or because they would imply more years than the life has room for, or an impossible amount."""
    pack_years = _reached(charts, "pack_years")
    daily = _most(charts, "cigarettes_per_day")
    years = _most(charts, "smoking_years")
    fails_check = pack_years_disagree(pack_years, daily, years) & ~too_few_pack_years(pack_years, daily, years)
    has_years = ~np.isnan(charts.values["smoking_years"])
    has_daily = ~np.isnan(charts.values["cigarettes_per_day"])
    # Without an amount, the years would be derived from the start, with nothing to spare.
    available = _years_available(charts, np.where(has_daily, HISTORY_SLACK_YEARS, 0))
    years_to_fill = np.where(has_years, years, np.clip(available, 0, years))
    return np.asarray(fails_check | (~(has_years & has_daily) & (20 * pack_years > daily * years_to_fill)))


def _years_available(charts: Charts, slack: Floats | float) -> Floats:
    """The most that could have been smoked, between starting and quitting."""
    age_at_quitting = _age_or_limit(charts) - _reached(charts, "quit_years")
    return np.fmin(age_at_quitting, age_at_quitting - charts.values["smoking_start_age"] + slack)


def _age_or_limit(charts: Charts) -> Floats:
    return np.fmin(charts.lives.age, VARIABLES["age"].high)


def _reached(charts: Charts, name: str) -> Floats:
    """The greater of the value and the lower end, or 0 with neither."""
    return np.nan_to_num(np.fmax(charts.values[name], charts.values[f"{name}_low"]))


def _least(charts: Charts, name: str) -> Floats:
    """As the checks see it: the value, or without one the lower end."""
    value = charts.values[name]
    return np.where(np.isnan(value), np.fmax(charts.values[f"{name}_low"], 0), value)


def _most(charts: Charts, name: str) -> Floats:
    value = charts.values[name]
    return np.where(np.isnan(value), np.fmin(charts.values[f"{name}_high"], VARIABLES[name].high), value)


def _leave_empty(charts: Charts, name: str, part: Role, people: Bools, new_role: Role = Role.CONFLICTS) -> None:
    """The value of a variable, or one end of its range."""
    column = name if part is Role.DECIDES else f"{name}_{part}"
    charts.values[column] = only(~people, charts.values[column])
    charts.withdraw(name, people, new_role, roles=[part])
