"""Today's people as they were on an earlier day, had nothing happened to them but the passing of time."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Floats, without_float_noise
from lungrisk.files.mapping import MappedColumn
from lungrisk.files.table import Table
from lungrisk.people import timing
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CURRENT, FORMER
from lungrisk.records.settings import ExtractionSettings
from lungrisk.scoring.plan import Plan

_CHEST_CT_DATE = Variable("chest_ct_date", "date", "The day of the last chest CT")


def day_of_assessment(table: Table, plan: Plan) -> float | None:
    """`--as-of`, or else the baseline_date that everyone shares, which takes a pass. None if there is no such day."""
    source = plan.mapping.sources.get("baseline_date")
    if plan.as_of is not None or source is None:
        return plan.as_of

    def days_in(frame: pl.DataFrame) -> list[float]:
        days = source.read(frame, plan.mapping.styles)
        return list(np.unique(days[np.isfinite(days)])[:2])

    days = {day for of_batch in table.mapped(source.columns, days_in) for day in of_batch}
    return float(days.pop()) if len(days) == 1 else None


def as_they_may_have_been(people: People, today: float, earlier_day: float) -> Iterator[People]:
    """A few versions of them, since a file need not say when a birthday fell, nor whether its totals are kept up."""
    years = float(timing.years_between(np.array([earlier_day]), np.array([today]))[0])
    for birthdays in sorted({np.floor(years), np.ceil(years)}):
        younger = _younger(people, earlier_day, years, birthdays)
        yield younger
        with_stated_totals = _with_less_time_since_the_last_record(younger, years)
        yield with_stated_totals
        yield _with_less_smoked(with_stated_totals, people, years)


def had_a_recent_ct(plan: Plan, frame: pl.DataFrame, day: float) -> Bools:
    """Whom `extract` would have excluded on that day. A later extract keeps the scan's date, but not the exclusion."""
    column = plan.mapping.annotations.get(_CHEST_CT_DATE.name)
    if column is None:
        return np.zeros(frame.height, dtype=bool)
    days_since = day - MappedColumn(_CHEST_CT_DATE, column).read(frame, plan.mapping.styles)
    return np.asarray((days_since >= 0) & (days_since < ExtractionSettings.ct_days))


def _younger(people: People, day: float, years: float, birthdays: float) -> People:
    younger = people.copy()
    by = np.where(people["age"] % 1 > 0, years, birthdays)
    _take_off(younger, "age", by)
    younger.values["baseline_date"] = np.full(people.size, day)
    if younger.has("birth_date"):
        timing.age_from_birth_date(younger)
    return younger


def _years_of_smoking_since(people: People, years: float) -> Floats:
    """The most of those last years in which each person can have smoked."""
    may_have_smoked = ~(people.high("smoking_status") < FORMER)
    return np.where(may_have_smoked, np.maximum(years - np.nan_to_num(people.low("quit_years")), 0), 0)


def _with_less_time_since_the_last_record(people: People, years: float) -> People:
    """What a record states stays. Only the time since quitting, and the most that can have been smoked, were less."""
    earlier = people.copy()
    smoked = _years_of_smoking_since(people, years)
    _lower_the_upper_end(earlier, "smoking_years", smoked)
    _lower_the_upper_end(earlier, "pack_years", smoked * np.nan_to_num(people.high("cigarettes_per_day")) / 20)
    _take_off(earlier, "quit_years", np.full(people.size, years))

    # An old record of "current" leaves open that they have quit since. It may have been fresh then.
    is_stale = (people["smoking_status"] == CURRENT) & people.has_range("smoking_status")
    was_fresh = is_stale & (earlier.high("quit_years") <= timing.STILL_CURRENT_YEARS)
    for name in ("smoking_status", "quit_years"):
        earlier.drop_range(name, was_fresh)
        earlier.forget_remarks(name, was_fresh, but="answered")
    earlier.fill("quit_years", 0, was_fresh)
    return earlier


def _with_less_smoked(with_stated_totals: People, today: People, years: float) -> People:
    """Where the totals count up to the day of assessment."""
    earlier = with_stated_totals.copy()
    smoked = _years_of_smoking_since(today, years)
    packs = np.nan_to_num(today["cigarettes_per_day"], nan=0) / 20
    average_packs = np.nan_to_num(today["pack_years"] / np.maximum(today["smoking_years"], 1))
    for name, by in {"smoking_years": smoked, "pack_years": smoked * np.where(packs > 0, packs, average_packs)}.items():
        if name in today.ranges:
            earlier.ranges[name] = today.ranges[name]
        _take_off(earlier, name, by)
    return earlier


def _less(values: Floats, by: Floats) -> Floats:
    return np.asarray(np.maximum(without_float_noise(values - by), 0))


def _take_off(people: People, name: str, by: Floats) -> None:
    """From the value, and from both ends of its range."""
    if name in people.values:
        people.values[name] = _less(people[name], by)
    if name in people.ranges:
        low, high = people.ranges[name]
        people.ranges[name] = (_less(low, by), _less(high, by))


def _lower_the_upper_end(people: People, name: str, by: Floats) -> None:
    if name in people.ranges:
        low, high = people.ranges[name]
        people.ranges[name] = (low, np.maximum(_less(high, by), np.nan_to_num(low)))
