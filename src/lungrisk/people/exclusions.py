"""Who has died or has had lung cancer, by a flag or by a date; and of whom the record leaves that in doubt."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.people.batch import People
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.people.reasons import Note, Reason, ReasonKind
from lungrisk.people.vocabulary import VARIABLES


class Exclusion(NamedTuple):
    flag: str
    date: str
    # The variable that says the same of the time after the assessment.
    outcome: str
    subject: str
    reason: Reason
    # Beside a rule's answer.
    note: Reason


EXCLUSIONS = (
    Exclusion(
        flag="deceased",
        date="death_date",
        outcome="death",
        subject="death",
        reason=Reason(ReasonKind.DIED),
        note=Reason(ReasonKind.DIED),
    ),
    Exclusion(
        flag="prior_lung_cancer",
        date="lung_cancer_date",
        outcome="lung_cancer",
        subject="an earlier lung cancer",
        reason=Reason(ReasonKind.HAD_LUNG_CANCER),
        note=Reason(ReasonKind.NOT_FOR_SCREENING),
    ),
)
FOLLOW_UP_TIMES = ("followup_years", "followup_days", "death_followup_years", "death_followup_days")


def is_cohort(variables: Collection[str]) -> bool:
    """Whether there are times of follow-up, so that an outcome is known to come after the assessment."""
    return any(time in variables for time in FOLLOW_UP_TIMES)


def undated_outcomes(variables: Collection[str]) -> list[str]:
    """The outcomes that nothing places before or after the assessment."""
    return [
        exclusion.outcome
        for exclusion in EXCLUSIONS
        if exclusion.outcome in variables and not is_cohort(variables)
        if exclusion.flag not in variables and exclusion.date not in variables
    ]


class PastEvents(NamedTuple):
    """Which events come before the assessment."""

    # Those up to this day; None for each person's baseline_date.
    until: float | None
    # The outcomes of which nobody can tell.
    undated: tuple[str, ...] = ()
    # Whether such an event makes its flag 1. Not where its date may yet be read as an outcome of follow-up.
    sets_flags: bool = False


def _day_of_outcome(people: People, outcome: str) -> Floats:
    """From a time of follow-up. NaN without the event."""
    times = FOLLOW_UP_TIMES[::-1] if outcome == "death" else FOLLOW_UP_TIMES[:2]
    days = np.full(people.size, np.nan)
    for time in filter(people.has, times):
        days = np.where(np.isnan(days), people[time] * (DAYS_A_YEAR if time.endswith("years") else 1), days)
    return np.where(people[outcome] == 1, people["baseline_date"] + days, np.nan)


def mark_exclusions(people: People, events: PastEvents) -> None:
    """On the values as they were read. Without a date of assessment, any date is past."""
    until = events.until
    for exclusion in EXCLUSIONS:
        flag, outcome = exclusion.flag, exclusion.outcome
        unreadable = Reason(ReasonKind.UNREADABLE_EXCLUSION, flag)
        if people.has(flag):
            people.remark(flag, "excluded", exclusion.reason, people[flag] == 1)
            people.remark(flag, "doubtful", unreadable, VARIABLES[flag].disallows(people[flag]))
        if people.has(exclusion.date):
            is_past, is_unclear = _place_in_time(people, exclusion.date, until)
            people.remark(flag, "excluded", exclusion.reason, is_past)
            people.remark(flag, "doubtful", unreadable, is_unclear)
        if until is not None and until < VARIABLES[exclusion.date].high and people.has(outcome, "baseline_date"):
            people.remark(flag, "excluded", exclusion.reason, _day_of_outcome(people, outcome) < until)
        if outcome in events.undated:
            people.remark(flag, "doubtful", Reason(ReasonKind.UNDATED_OUTCOME, outcome), np.abs(people[outcome]) > 0)


def _place_in_time(people: People, date: str, until: float | None) -> tuple[Bools, Bools]:
    """Whose date is on or before the assessment, and whose could be on either side of it or cannot be read."""
    assessed = people["baseline_date"] if until is None else until
    first, last = people.low(date), people.high(date)
    # A date far ahead, such as 9999-12-31, can only mean that there has been no event.
    is_to_come = np.isfinite(first) & ((first > assessed) | (first > VARIABLES[date].high))
    is_past = (first >= VARIABLES[date].low) & np.isfinite(first) & ~is_to_come & ~(last > assessed)
    return is_past, ~np.isnan(first) & ~is_past & ~is_to_come


def flag_the_excluded(people: People) -> None:
    """So that a rule or a model that reads the flag sees what a date has shown."""
    for exclusion in EXCLUSIONS:
        if exclusion.flag in people.remarks:
            people.fill(exclusion.flag, 1, people.marked(exclusion.flag, "excluded"))


def is_excluded(people: People, exclusion: Exclusion) -> Bools:
    # The flag may also have been assumed.
    return np.asarray(people.marked(exclusion.flag, "excluded") | (people[exclusion.flag] == 1))


def anyone_excluded(people: People) -> Bools:
    return np.asarray(np.any([is_excluded(people, exclusion) for exclusion in EXCLUSIONS], axis=0))


def doubts(people: People) -> list[Note]:
    """Each reason why someone who is not excluded may have to be."""
    notes = [note for exclusion in EXCLUSIONS for note in people.notes_on(exclusion.flag, "doubtful")]
    return [(reason, rows & ~anyone_excluded(people)) for reason, rows in notes]
