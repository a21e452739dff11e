"""The dates of each person's life, and their age on the index date."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lungrisk.arrays import Bools, Floats, without_float_noise
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.people.timing import years_between
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.records.dates import middle_day

ADULT_AGE = 18


def in_years(days: Floats) -> Floats:
    return without_float_noise(days / DAYS_A_YEAR)


def _first_day_of_month(days: Floats, unit: str, months_on: int) -> Floats:
    """The start of each day's month or year ("M" or "Y"), so many months on."""
    day = np.nan_to_num(days).astype("int64").astype("datetime64[D]")
    month = day.astype(f"datetime64[{unit}]").astype("datetime64[M]") + np.timedelta64(months_on, "M")
    return np.where(np.isnan(days), np.nan, month.astype("datetime64[D]").astype("int64"))


@dataclass(frozen=True, kw_only=True)
class Lives:
    """In days, as in `Patients`, with NaN for none."""

    # As given: `as_of`, or the person's own.
    baseline: Floats
    born_from: Floats
    born_to: Floats
    died: Floats
    left: Floats
    scanned: Floats
    recorded_until: Floats
    first_event: Floats

    @cached_property
    def is_born_later(self) -> Bools:
        return np.asarray(self.born_from > self.baseline)

    @cached_property
    def index_day(self) -> Floats:
        """NaN for someone who cannot be assessed."""
        return np.where(self.is_born_later, np.nan, self.baseline)

    @cached_property
    def has_partial_birth_date(self) -> Bools:
        return np.asarray(self.born_from < self.born_to)

    @cached_property
    def born(self) -> Floats:
        return middle_day(self.born_from, self.born_to)

    @cached_property
    def start_of_birth_year(self) -> Floats:
        return _first_day_of_month(self.born_from, "Y", 0)

    @cached_property
    def eighteenth_birthday(self) -> Floats:
        day_of_month = self.born - _first_day_of_month(self.born, "M", 0)
        return _first_day_of_month(self.born, "M", 12 * ADULT_AGE) + day_of_month

    @cached_property
    def age(self) -> Floats:
        """A date of birth that gives an impossible age, such as 1 January 1900, stands for none."""
        age = _completed_years(self.born, self.index_day)
        return np.where(age <= VARIABLES["age"].high, age, np.nan)

    def age_range(self) -> tuple[Floats, Floats]:
        """Only for a partial date of birth."""
        low, high = np.full((2, self.age.size), np.nan)
        is_ranged = self.has_partial_birth_date & ~np.isnan(self.age)
        index_day = self.index_day[is_ranged]
        low[is_ranged] = _completed_years(self.born_to[is_ranged], index_day)
        high[is_ranged] = np.minimum(_completed_years(self.born_from[is_ranged], index_day), VARIABLES["age"].high)
        return low, high

    @property
    def has_events(self) -> Bools:
        """By the index date."""
        return np.asarray(self.first_event <= self.index_day)


def _completed_years(born: Floats, day: Floats) -> Floats:
    return np.maximum(np.floor(years_between(born, day)), 0)
