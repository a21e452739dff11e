"""Ages and spans of time from dates, and moving a history on to the day of assessment."""

import numpy as np

from lungrisk.arrays import Bools, Floats, anyone, without_float_noise
from lungrisk.people.batch import People
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.people.ranges import closed_ends
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.people.vocabulary import CURRENT, FORMER, NEVER, VARIABLES

# For this long after it was recorded, "current smoker" is taken to hold.
STILL_CURRENT_YEARS = 2
# Two ages in completed years are each short of the truth by up to this.
_NEARLY_A_YEAR = 1 - 1 / DAYS_A_YEAR
_LONGEST_LIFE = VARIABLES["age"].high
_QUIT_AGE_EXCEEDS_AGE = Reason(ReasonKind.CONTRADICTION, value="quit_age exceeds age")
Ends = tuple[Floats, Floats]


def years_on(days: Floats, years: Floats) -> Floats:
    """The same day of the year, so many years on. 29 February becomes 1 March."""
    day = days.astype("int64").astype("datetime64[D]")
    month = day.astype("datetime64[M]")
    later = (month + 12 * years.astype("int64")).astype("datetime64[D]") + (day - month)
    return np.asarray(later.astype("int64"), dtype=float)


def years_between(first: Floats, last: Floats) -> Floats:
    """By the calendar, so that it is whole on each anniversary."""
    is_known = np.isfinite(first) & np.isfinite(last)
    first, last = np.where(is_known, first, 0), np.where(is_known, last, 0)
    # A day more, so that the guess is never too few.
    whole = np.floor((last - first + 2) / DAYS_A_YEAR)
    whole -= years_on(first, whole) > last
    before, after = years_on(first, whole), years_on(first, whole + 1)
    return np.where(is_known, whole + (last - before) / (after - before), np.nan)


def _time_since(people: People, date: str, among: Bools | bool) -> tuple[Floats, Ends]:
    """The years from that date to baseline_date, for those rows. A partial date gives its middle, and a range."""
    day = np.where(among, people["baseline_date"], np.nan)
    if date not in people.ranges:
        years = years_between(people[date], day)
        return years, (years, years)
    first, last = people.low(date), people.high(date)
    middle = np.floor((first + np.minimum(last, np.maximum(day, first))) / 2)
    years = years_between(np.where(people.unknown(date), middle, people[date]), day)
    return years, (np.maximum(years_between(last, day), 0), years_between(first, day))


def _from_date(people: People, name: str, date: str, years: Floats, ends: Ends) -> None:
    """A number of years goes stale and a date does not, so the date wins where they differ."""
    low, high = ends
    given = people[name]
    variable = VARIABLES[name]
    is_wrong = variable.disallows(years) & people.fillable(name)
    people.reject([name, date], Reason(ReasonKind.IMPLIED_IMPOSSIBLE, name, (date, "baseline_date")), is_wrong)
    agrees = (np.floor(given) >= np.floor(low)) & (np.floor(given) <= np.floor(high))
    rows = ~np.isnan(years) & ~variable.disallows(years) & ~agrees
    is_replaced = rows & ~np.isnan(given)
    people.forget_remarks(name, rows)
    people.drop_range(name, is_replaced)
    people.remark(name, "converted", Reason(ReasonKind.TAKEN_FROM_DATE, name, date), is_replaced)
    people.fill(name, years, rows)
    is_partial = rows & (low < high)
    people.narrow(name, low, np.minimum(high, variable.high), is_partial)
    people.remark(name, "approximate", Reason(ReasonKind.FROM_PARTIAL_DATE, name, date), is_partial)
    people.inherit(name, [date], people.fillable(name), "impossible")


def age_from_birth_date(people: People, among: Bools | bool = True) -> None:
    years, (low, high) = _time_since(people, "birth_date", among)
    _from_date(people, "age", "birth_date", np.floor(years), (np.floor(low), np.floor(high)))


def quit_years_from_date(people: People, among: Bools | bool = True) -> None:
    years, ends = _time_since(people, "quit_date", among)
    _from_date(people, "quit_years", "quit_date", years, ends)


def spans_from_quit_age(people: People) -> None:
    """At 66, someone who quit at 51 did so between 14 and 16 years ago."""
    # Records write 0, or a current smoker's age, for someone who has not quit.
    has_quit = (people.low("quit_age") > 0) & (people["smoking_status"] != CURRENT)
    has_quit |= (people["quit_age"] > 0) & (people["quit_age"] < np.floor(people["age"]))
    youngest, oldest = closed_ends(people, "age", people.has_range("age"))
    earliest, latest = closed_ends(people, "quit_age", people.has_range("quit_age"))
    rows = has_quit & people.fillable("quit_years") & ~np.isnan(youngest)
    people.reject(["quit_age", "quit_years"], _QUIT_AGE_EXCEEDS_AGE, rows & (earliest > oldest))
    rows &= earliest <= oldest
    low = np.maximum(youngest - latest - _NEARLY_A_YEAR, 0)
    high = oldest - earliest + _NEARLY_A_YEAR
    people.narrow("quit_years", low, np.minimum(high, _LONGEST_LIFE), rows)
    rows &= ~people.marked("age", "capped") & ~people.marked("quit_age", "capped")
    people.fill("quit_years", np.maximum(without_float_noise(people["age"] - people["quit_age"]), 0), rows)
    people.remark("quit_years", "approximate", Reason(ReasonKind.FROM_QUIT_AGE), rows)
    people.inherit("quit_years", ["quit_age"], people.fillable("quit_years"), "impossible")

    years = without_float_noise(people["quit_age"] - people["smoking_start_age"])
    # Pack-years come before the start age, because they allow for breaks in smoking.
    follows = (people["pack_years"] > 0) & (people["cigarettes_per_day"] > 0)
    is_exact = ~people.has_range("quit_age") & ~people.has_range("smoking_start_age")
    people.fill(
        "smoking_years", years, has_quit & is_exact & ~follows & (years >= 0) & people.fillable("smoking_years")
    )


def years_since_record(people: People, as_of: Floats | float) -> tuple[Floats, Ends]:
    """From baseline_date to `as_of`. Where that date cannot be read, the record could be of any age."""
    years = np.nan_to_num(years_between(people["baseline_date"], np.full(people.size, as_of)))
    return years, (years, np.where(people.marked("baseline_date", "impossible"), _LONGEST_LIFE, years))


def move_age_on(people: People, years: Floats, ends: Ends) -> None:
    """An age in completed years may have passed one birthday more than the whole years that have gone by."""
    is_whole = ~(people["age"] % 1 > 0)
    least, most = ends
    least = np.where(is_whole, np.floor(least), least)
    most = np.where(is_whole, np.ceil(most), most)
    _shift(people, "age", np.where(is_whole, np.round(years), years), (least, most), Reason(ReasonKind.AGE_MOVED_ON))


def move_smoking_on(people: People, years: Floats, ends: Ends) -> None:
    """Someone who had quit stays so. A smoker may have gone on, or have stopped on any day since."""
    least, most = ends
    status = people["smoking_status"]
    quit = np.nan_to_num(people.low("quit_years"))
    # Going back in time, only those who had quit by then were not smoking.
    has_quit = ((people.high("smoking_status") == FORMER) | (quit > 0)) & (quit + least >= 0)
    may_smoke = (status != NEVER) & ~has_quit
    smoked = np.where(status == CURRENT, years, np.minimum(years + quit, 0) * (status == FORMER))
    least_smoked = np.minimum(least, 0) * may_smoke
    most_smoked = np.maximum(most, 0) * may_smoke
    note = Reason(ReasonKind.SMOKING_MOVED_ON)
    _shift(people, "smoking_years", smoked, (least_smoked, most_smoked), note)
    most_packs = np.fmin(people.high("cigarettes_per_day"), VARIABLES["cigarettes_per_day"].high) / 20
    packs = np.nan_to_num(people["cigarettes_per_day"]) / 20
    _shift(people, "pack_years", smoked * packs, (least_smoked * most_packs, most_smoked * most_packs), note)

    is_stale = (status == CURRENT) & (most > STILL_CURRENT_YEARS)
    was_not_smoking = has_quit | (status == FORMER)
    least_longer = np.where(was_not_smoking, least, np.minimum(least, 0))
    most_longer = np.where(was_not_smoking | is_stale | np.isnan(status), most, 0)
    _shift(people, "quit_years", years * was_not_smoking, (least_longer, most_longer), note)
    has_either_status = is_stale | ((status == FORMER) & may_smoke)
    people.set_range("smoking_status", FORMER, CURRENT, has_either_status)
    people.remark("smoking_status", "approximate", note, has_either_status)


def _shift(people: People, name: str, by: Floats, ends: Ends, note: Reason) -> None:
    """Add `by` to the value, and the least and the most that could be added to the ends of its range."""
    least, most = ends
    rows = (least != 0) | (most != 0)
    if not anyone(rows) or not people.has_value_or_range(name):
        return

    def moved(values: Floats, distance: Floats) -> Floats:
        return np.clip(without_float_noise(values + distance), 0, VARIABLES[name].high)

    low = moved(people.low(name), least)
    high = moved(people.high(name), most)
    people.set_range(name, low, high, rows & (people.has_range(name) | (least < most)))
    people.fill(name, moved(people[name], by), rows)
    people.remark(name, "approximate", note, rows & (least < most) & ~people.unknown(name))
