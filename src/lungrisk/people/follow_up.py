"""Outcomes and their times, from dates or days, cut off at the date of censoring."""

from collections.abc import Collection

import numpy as np

from lungrisk.arrays import Bools, Floats, anyone
from lungrisk.people.annotations import IS_EXTRACTED
from lungrisk.people.batch import People
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.people.exclusions import stated_as
from lungrisk.people.reasons import Reason, ReasonKind

_FOLLOWS_FROM = {
    "lung_cancer_date": ("lung_cancer", "followup_years", "prior_lung_cancer"),
    "death_date": ("death", "death_followup_years"),
}
_EVENTS_BY_TIME = {"followup_years": ("lung_cancer",), "death_followup_years": ("death", "lung_cancer_death")}
_LONGEST_MONTH_DAYS = 31


def from_dates(given: Collection[str]) -> set[str]:
    """The variables that follow from these."""
    return {name for date, names in _FOLLOWS_FROM.items() if {date, "baseline_date"} <= set(given) for name in names}


def settle_partial_date(people: People, date: str, as_of: Floats | float | None) -> None:
    """A month that lies wholly in follow-up stands for its middle. Any other partial date cannot time an event."""
    is_partial = people.has_range(date) & people.unknown(date)
    if not is_partial.any():
        return
    first, last = people.low(date), people.high(date)
    start = people["baseline_date"] if as_of is None else np.maximum(people["baseline_date"], as_of)
    is_month = is_partial & people.fillable(date) & (last - first < _LONGEST_MONTH_DAYS) & (first > start)
    people.fill(date, np.floor((first + last) / 2), is_month)
    people.drop_range(date, is_month)
    people.remark(date, "converted", Reason(ReasonKind.MIDDLE_OF_MONTH, date), is_month)
    people.reject([date], Reason(ReasonKind.NO_DAY, date), is_partial & ~is_month)


def entered_after_censoring(people: People) -> Bools:
    rows = np.zeros(people.size, dtype=bool)
    for time in _EVENTS_BY_TIME:
        for reason, its_rows in people.notes_on(time, "impossible"):
            if reason.kind is ReasonKind.ENTERED_AFTER_CENSORING:
                rows |= its_rows
    return rows


def died_or_left_before(people: People) -> Bools:
    """Those who had died or left by an extract's index date, unless their follow-up shows that this came later."""
    is_stated = stated_as(people, ReasonKind.DIED) | stated_as(people, ReasonKind.LEFT)
    if people.has(IS_EXTRACTED):
        # A record that has ended, as an OMOP observation period does, excludes nobody from screening.
        is_stated |= people["censor_date"] <= people["baseline_date"]
    if not anyone(is_stated) or not any(map(people.has, _EVENTS_BY_TIME)):
        return np.zeros(people.size, dtype=bool)
    is_followed = np.any([people[time] > 0 for time in _EVENTS_BY_TIME], axis=0)
    return np.asarray(is_stated & ~is_followed)


def derive_follow_up(people: People, censor_day: float | None) -> None:
    """An empty date means that the event did not happen. Until it is censored, such a time is infinite."""
    if people.has("baseline_date", "death_date"):
        _from_date(people, "death_date", "death", "death_followup_years", otherwise=np.inf)
    if people.has("death", "lung_cancer_death"):
        # A cause of death is often left blank for the living.
        people.fill("lung_cancer_death", 0, people.fillable("lung_cancer_death") & (people["death"] == 0))
    if not people.has("baseline_date"):
        return
    if people.has("lung_cancer_date"):
        earlier = _years_to(people, people["lung_cancer_date"]) < 0
        people.fill("prior_lung_cancer", 1, earlier)
        is_read = ~people.unknown("baseline_date") & ~people.marked("lung_cancer_date", "impossible")
        people.fill("prior_lung_cancer", 0, people.fillable("prior_lung_cancer") & is_read)
        end = people["death_followup_years"] if people.has("death_followup_years") else np.inf
        _from_date(people, "lung_cancer_date", "lung_cancer", "followup_years", otherwise=end)
        # A registry may date a diagnosis after the death.
        people.fill("followup_years", end, (people["followup_years"] > end) & (people["death"] == 1))
        for name in ("lung_cancer", "followup_years"):
            people.fill(name, np.nan, earlier)
    if censor_day is not None or people.has("censor_date"):
        _censor(people, censor_day)
    for time in _EVENTS_BY_TIME:
        if people.has(time):
            people.fill(time, np.nan, np.isinf(people[time]))


def _years_to(people: People, day: Floats) -> Floats:
    return (day - people["baseline_date"]) / DAYS_A_YEAR


def _from_date(people: People, date: str, event: str, time: str, *, otherwise: Floats | float) -> None:
    happened = ~people.unknown(date)
    did_not = people.fillable(date)
    people.fill(event, happened.astype(float), people.fillable(event) & (happened | did_not))
    # Where the flag denies the date, nobody can tell when follow-up ended.
    people.fill(time, _years_to(people, people[date]), people.fillable(time) & happened & (people[event] == 1))
    people.fill(time, otherwise, people.fillable(time) & did_not & (people[event] == 0))
    people.inherit(event, [date], people.fillable(event), "impossible")


def _censor(people: People, censor_day: float | None) -> None:
    limit = _years_to(people, np.fmin(people["censor_date"], np.nan if censor_day is None else censor_day))
    events = dict(_EVENTS_BY_TIME)
    if not people.has("death_followup_years"):
        events = {"followup_years": ("lung_cancer", "death", "lung_cancer_death")}
    for time in filter(people.has, events):
        cut = people[time] > limit
        people.fill(time, limit, cut)
        for event in filter(people.has, events[time]):
            people.fill(event, 0, cut & ~people.marked(event, "impossible"))
        people.reject([time], Reason(ReasonKind.ENTERED_AFTER_CENSORING), limit < 0)
        people.inherit(time, ["censor_date"], np.ones(people.size, dtype=bool), "impossible")
        people.fill(time, np.nan, people.marked("censor_date", "impossible"))
