"""The start of smoking, and the time that lies between records of current smoking."""

from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Floats, Indices
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.records.rules.charts import Charts, Role, only
from lungrisk.records.rules.history import History, person_and_day, timeline_keys
from lungrisk.records.rules.lives import in_years
from lungrisk.records.rules.notes import Unused
from lungrisk.records.rules.smoking_status import SmokingRecords


@dataclass(frozen=True, kw_only=True)
class SmokingStart:
    age: Floats
    # The day by which they had started.
    day: Floats
    facts: History


def start_of_smoking(charts: Charts) -> SmokingStart:
    """From the latest record of an age or a date; of several on that day, the earliest start."""
    lives = charts.lives
    ages = _usable_ages(charts)
    dates = _usable_dates(charts)
    facts = ages.plus(dates)
    age = np.concatenate([ages.number, in_years(dates.number - lives.born[dates.person])])
    # Someone who started at 18 did so by the day before they were 19.
    age_reached = np.where(ages.number % 1 == 0, ages.number + 1, ages.number)
    day_of_age = np.floor(lives.born_to[ages.person] + age_reached * DAYS_A_YEAR)
    day = np.minimum(np.concatenate([day_of_age, dates.ends[1]]), facts.day)

    is_latest = facts.day == facts.last_day[facts.person]
    start_age = facts.least(only(is_latest, age))
    start_day = facts.least(only(is_latest, day))
    is_deciding = is_latest & ((age == start_age[facts.person]) | (day == start_day[facts.person]))
    deciding = facts.where(is_deciding)
    charts.cite("smoking_start_age", Role.DECIDES, deciding)
    return SmokingStart(age=start_age, day=start_day, facts=deciding)


def _usable_ages(charts: Charts) -> History:
    name = "smoking_start_age"
    ages = charts.measurements(name)
    ages = charts.skip(name, ages, ages.number == 0, Unused.ZERO)
    # A day's grace for the calendar, since years here are days / 365.25.
    oldest_then = np.fmin(in_years(ages.day + 1 - charts.lives.born_from[ages.person]), VARIABLES["age"].high)
    return charts.skip(name, ages, ~((ages.number > 0) & (ages.number <= oldest_then)), Unused.IMPOSSIBLE)


def _usable_dates(charts: Charts) -> History:
    name = "start_date"
    dates = charts.measurements(name)
    is_impossible = np.isnan(dates.number) | (dates.number <= charts.lives.born_to[dates.person])
    dates = charts.skip(name, dates, is_impossible, Unused.IMPOSSIBLE)
    return charts.skip(name, dates, dates.ends[0] > dates.day, Unused.AFTER_OWN_RECORD)


class ObservedSmoking:
    """The spells between consecutive deciding records that both say "current". A stated start acts as one."""

    def __init__(self, records: SmokingRecords, start: SmokingStart) -> None:
        starters = np.flatnonzero(~np.isnan(start.day))
        smoking = np.concatenate(
            [timeline_keys(records.current.person, records.current.day), timeline_keys(starters, start.day[starters])]
        )
        not_smoking = records.former.plus(records.not_current, records.never).of(records.current.exists)
        # The last bit sorts "current" first on each day, where it wins.
        marked = np.sort(np.concatenate([smoking * 2, timeline_keys(not_smoking.person, not_smoking.day) * 2 + 1]))
        marked = marked[np.diff(marked // 2, prepend=-1) != 0]
        keys = marked // 2
        person, day = person_and_day(keys)
        is_current = marked % 2 == 0
        is_spell = is_current[:-1] & is_current[1:] & (person[:-1] == person[1:]) & records.current.exists[person[1:]]

        self._starts = keys[:-1][is_spell]
        self._ends = keys[1:][is_spell]
        lengths = np.diff(day)[is_spell]
        self._days_before_spell = np.concatenate([[0], np.cumsum(lengths)])
        self.days: Floats = np.bincount(person[1:][is_spell], lengths, records.current.people).astype(float)

    def days_after(self, person: Indices, day: Floats) -> Floats:
        """For each of these people and days."""
        days_of_all_up_to_person = np.cumsum(self.days)[person]
        keys = timeline_keys(person, day)
        spells_ended = np.searchsorted(self._ends, keys, side="right")
        next_start = np.append(self._starts, np.iinfo(np.int64).max)[spells_ended]
        days_into_next = np.maximum(keys - next_start, 0)
        return np.asarray(days_of_all_up_to_person - self._days_before_spell[spells_ended] - days_into_next)

    def bounding(self, facts: History) -> History:
        """Those of these facts that start or end a spell."""
        return facts.where(np.isin(timeline_keys(facts.person, facts.day), np.concatenate([self._starts, self._ends])))
