"""What a record will allow on days to come, as `people/timing.py` would move it on to each of them."""

from dataclasses import dataclass, fields

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.people.annotations import RECORDED_ON
from lungrisk.people.batch import People
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.people.timing import STILL_CURRENT_YEARS, years_between, years_on
from lungrisk.people.vocabulary import CURRENT, FORMER, NEVER, VARIABLES
from lungrisk.scoring.input_bounds import AMOUNTS

CHANGED_BY_TIME = frozenset({"age", "smoking_status", "smoking_years", "pack_years", "quit_years", "baseline_date"})
# Coarser than the noise of moving on in two steps, so that a total reaches its limit on the same day as in one.
_DECIMALS = 7


@dataclass(frozen=True)
class Ageing:
    """How each person's values move after the day of assessment. Days count from 1970."""

    assessed: Floats
    recorded: Floats
    years_since_record: Floats
    # The ends of these dates; NaN without one.
    born_from: Floats
    born_to: Floats
    quit_from: Floats
    quit_to: Floats
    # On the day of assessment; by the date of birth, where there is one.
    lowest_age: Floats
    highest_age: Floats
    # An age in completed years, whose next birthday could be any day.
    has_whole_age: Bools
    has_quit: Bools
    may_smoke: Bools
    most_packs_a_day: Floats
    # Its years count from another day than the record's, so a leap day can put them a day ahead.
    has_answered_smoking: Bools
    # An assumption gives the same value on any day.
    has_assumed_age: Bools
    has_assumed_quit_years: Bools

    @classmethod
    def of(cls, people: People) -> "Ageing":
        assessed = people["baseline_date"]
        has_moved = ~np.isnan(people[RECORDED_ON]) & ~VARIABLES["baseline_date"].disallows(people[RECORDED_ON])
        # The day of an answer is not kept, so an age that was answered may rise tomorrow.
        has_moved &= ~people.marked("age", "answered")
        recorded = np.where(has_moved, people[RECORDED_ON], assessed)
        elapsed = _years_where(recorded != assessed, recorded, assessed)
        # A record is moved on before anything is assumed.
        is_former = (people.high("smoking_status") == FORMER) & ~people.marked("smoking_status", "assumed")
        has_assumed_quit_years = people.marked("quit_years", "assumed")
        has_quit = is_former | ((people.low("quit_years") > 0) & ~has_assumed_quit_years)
        is_amount_unknown = people.marked("cigarettes_per_day", "assumed") & ~people.marked("pack_years", "assumed")
        most_a_day = np.where(is_amount_unknown, np.nan, people.high("cigarettes_per_day"))
        has_birth_date = (people.low("birth_date") <= assessed) & ~people.marked("age", "impossible")
        has_quit_date = (people.low("quit_date") <= assessed) & (people["smoking_status"] != CURRENT)
        has_quit_date &= ~people.marked("quit_years", "impossible")
        # A part of a year leaves a whole age with a range, and can make a whole number of one that was not.
        was_whole = people.has_range("age") | (elapsed % 1 == 0)
        return cls(
            assessed=assessed,
            recorded=recorded,
            years_since_record=elapsed,
            born_from=np.where(has_birth_date, people.low("birth_date"), np.nan),
            born_to=people.high("birth_date"),
            quit_from=np.where(has_quit_date, people.low("quit_date"), np.nan),
            quit_to=people.high("quit_date"),
            lowest_age=_age(people.high("birth_date"), assessed, has_birth_date, otherwise=people.low("age")),
            highest_age=_age(people.low("birth_date"), assessed, has_birth_date, otherwise=people.high("age")),
            has_whole_age=~(people["age"] % 1 > 0) & was_whole,
            has_quit=has_quit,
            may_smoke=(people.high("smoking_status") != NEVER) & ~has_quit,
            most_packs_a_day=np.fmin(most_a_day, VARIABLES["cigarettes_per_day"].high) / 20,
            has_answered_smoking=np.any([people.marked(name, "answered") for name in AMOUNTS], axis=0),
            has_assumed_age=people.marked("age", "assumed"),
            has_assumed_quit_years=has_assumed_quit_years,
        )

    def take(self, rows: Bools) -> "Ageing":
        places = np.flatnonzero(rows)
        return Ageing(*(getattr(self, field.name)[places] for field in fields(self)))

    def birthday(self, number: Indices) -> Floats:
        """The earliest day on which each person could have that birthday, where 0 is their last."""
        has_birth_date = ~np.isnan(self.born_from)
        years = np.where(has_birth_date, self.highest_age, np.ceil(self.years_since_record) - 1) + number.astype(float)
        return years_on(np.where(has_birth_date, self.born_from, self.recorded), years) + ~has_birth_date

    def during(self, people: People, first: Floats, last: Floats) -> People:
        """With ranges that hold every day from `first` to `last`. `people` are as a decision sees them."""
        moved = People(people.size, dict(people.values), ranges=dict(people.ranges))
        least = years_between(self.recorded, first)
        most = least if last is first else years_between(self.recorded, last)
        self._move_age(moved, (first, last), (least, most))
        self._move_smoking(moved, (first, last), (least, most))
        if moved.has("baseline_date"):
            _set_ends(moved, "baseline_date", first, last)
        return moved

    def _move_age(self, people: People, days: tuple[Floats, Floats], years: tuple[Floats, Floats]) -> None:
        (first, last), (least, most) = days, years
        elapsed = self.years_since_record
        least_older = np.where(self.has_whole_age, np.floor(least) - np.floor(elapsed), least - elapsed)
        most_older = np.where(self.has_whole_age, np.ceil(most) - np.ceil(elapsed), most - elapsed)
        low = _plus(people.low("age"), np.where(self.has_assumed_age, 0, least_older))
        high = _plus(people.high("age"), most_older)
        is_dated = ~np.isnan(self.born_from)
        if is_dated.any():
            low = np.where(is_dated, np.floor(years_between(self.born_to, first)), low)
            high = np.where(is_dated, np.floor(years_between(self.born_from, last)), high)
        _set_ends(people, "age", low, high)

    def _move_smoking(self, people: People, days: tuple[Floats, Floats], years: tuple[Floats, Floats]) -> None:
        (first, last), (least, most) = days, years
        elapsed = self.years_since_record
        smoked = np.where(self.may_smoke, most - elapsed + np.where(self.has_answered_smoking, 1 / DAYS_A_YEAR, 0), 0)
        for name, added in (("smoking_years", smoked), ("pack_years", smoked * self.most_packs_a_day)):
            _set_ends(people, name, people.low(name), _plus(people.high(name), added))

        status = people["smoking_status"]
        turns_stale = self.may_smoke & (elapsed <= STILL_CURRENT_YEARS) & (most > STILL_CURRENT_YEARS)
        may_have_quit = (status != NEVER) & (status != CURRENT)
        most_longer = np.where(turns_stale, most - np.minimum(elapsed, 0), np.where(may_have_quit, most - elapsed, 0))
        least_longer = np.where(self.has_quit & ~self.has_assumed_quit_years, least - elapsed, 0)
        low = _plus(people.low("quit_years"), least_longer)
        high = _plus(people.high("quit_years"), most_longer)
        is_dated = ~np.isnan(self.quit_from)
        if is_dated.any():
            low = np.where(is_dated, np.maximum(years_between(self.quit_to, first), 0), low)
            high = np.where(is_dated, years_between(self.quit_from, last), high)
        _set_ends(people, "quit_years", low, high)
        has_either_status = turns_stale & (status == CURRENT)
        people.fill("smoking_status", np.nan, has_either_status)
        people.set_range("smoking_status", FORMER, CURRENT, has_either_status)


def _years_where(rows: Bools, first: Floats, last: Floats) -> Floats:
    """0 in the other rows, for which the calendar, being slow, is not consulted."""
    years = np.zeros(rows.size)
    years[rows] = years_between(first[rows], last[rows])
    return years


def _age(born: Floats, day: Floats, has_birth_date: Bools, *, otherwise: Floats) -> Floats:
    return np.where(has_birth_date, np.floor(_years_where(has_birth_date, born, day)), otherwise)


def _plus(values: Floats, added: Floats) -> Floats:
    return np.where(added == 0, values, np.round(values + added, _DECIMALS))


def _set_ends(people: People, name: str, low: Floats, high: Floats) -> None:
    low, high = np.minimum(low, VARIABLES[name].high), np.minimum(high, VARIABLES[name].high)
    is_exact = low == high
    people.values[name] = np.where(is_exact, low, np.nan)
    people.ranges[name] = (np.where(is_exact, np.nan, low), np.where(is_exact, np.nan, high))
