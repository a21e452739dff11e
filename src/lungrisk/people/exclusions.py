"""Who is not for screening, by a flag, a date or the column `exclusion`; and of whom that is in doubt."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.people.annotations import EXCLUSION, IS_EXTRACTED, LAPSES_ON, STATED_EXCLUSION, STATED_KINDS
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
# Each can leave in doubt whether someone is for screening.
DOUBTED = (*(exclusion.flag for exclusion in EXCLUSIONS), EXCLUSION)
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


def mark_exclusions(people: People, events: PastEvents, as_of: Floats | float | None) -> None:
    """On the values as they were read. Without a date of assessment, any date is past."""
    if people.has(STATED_EXCLUSION):
        _mark_stated_exclusions(people, as_of)
    until = events.until
    for exclusion in EXCLUSIONS:
        flag, outcome = exclusion.flag, exclusion.outcome
        unreadable = Reason(ReasonKind.UNREADABLE_EXCLUSION, flag)
        if people.has(flag):
            people.remark(flag, "excluded", exclusion.reason, _is_flagged(people, flag))
            people.remark(flag, "doubtful", unreadable, VARIABLES[flag].disallows(people[flag]))
        if people.has(exclusion.date):
            is_past, is_unclear = _place_in_time(people, exclusion.date, until)
            _exclude_for_good(people, exclusion, is_past)
            people.remark(flag, "doubtful", unreadable, is_unclear)
        if until is not None and until < VARIABLES[exclusion.date].high and people.has(outcome, "baseline_date"):
            _exclude_for_good(people, exclusion, _day_of_outcome(people, outcome) < until)
        if outcome in events.undated:
            people.remark(flag, "doubtful", Reason(ReasonKind.UNDATED_OUTCOME, outcome), np.abs(people[outcome]) > 0)


def _exclude_for_good(people: People, exclusion: Exclusion, rows: Bools) -> None:
    people.remark(exclusion.flag, "excluded", exclusion.reason, rows)
    if people.has(LAPSES_ON):
        people.fill(LAPSES_ON, np.nan, rows)


def _is_flagged(people: People, flag: str) -> Bools:
    """But for a lung cancer that no longer excludes."""
    return np.asarray((people[flag] == 1) & ~people.marked(flag, "doubtful"))


def _mark_stated_exclusions(people: People, as_of: Floats | float | None) -> None:
    """Those of the column `exclusion`. Without a date of assessment, none has lapsed."""
    stated = {kind: people[STATED_EXCLUSION] == place for place, kind in enumerate(STATED_KINDS)}
    assessed = people["baseline_date"] if as_of is None else as_of
    # A date such as 1900-01-01 stands for none.
    lapses = (people[LAPSES_ON] >= VARIABLES["death_date"].low) & np.isfinite(people[LAPSES_ON])
    lapses &= ~stated[ReasonKind.DIED]
    has_lapsed = lapses & (people[LAPSES_ON] <= assessed)
    flags = {exclusion.reason.kind: exclusion.flag for exclusion in EXCLUSIONS}
    for kind, rows in stated.items():
        if kind is ReasonKind.UNREADABLE_EXCLUSION:
            people.remark(EXCLUSION, "doubtful", Reason(kind, EXCLUSION), rows & ~has_lapsed)
            continue
        people.remark(EXCLUSION, "excluded", Reason(kind), rows & ~has_lapsed)
        if kind in flags:
            people.remark(flags[kind], "excluded", Reason(kind), rows & ~has_lapsed)

    # `extract --lung-cancer-years` leaves such a person unexcluded. But so would a user who sets the flag later, and
    # no model is made for them, so they are never simply invited.
    said_to_have_had = stated[ReasonKind.HAD_LUNG_CANCER]
    is_passed_over = (people[IS_EXTRACTED] == 1) & (people["prior_lung_cancer"] == 1)
    is_old = np.where(said_to_have_had, has_lapsed, is_passed_over)
    people.remark("prior_lung_cancer", "doubtful", Reason(ReasonKind.OLD_LUNG_CANCER), is_old)
    del people.values[STATED_EXCLUSION]
    if people.has(LAPSES_ON):
        # A date such as 9999-12-31 stands for never.
        is_to_lapse = lapses & ~has_lapsed & (people[LAPSES_ON] <= VARIABLES["death_date"].high)
        people.fill(LAPSES_ON, np.nan, ~is_to_lapse)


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
    return np.asarray(people.marked(exclusion.flag, "excluded") | _is_flagged(people, exclusion.flag))


def other_exclusions(people: People) -> list[Note]:
    """Those that the column `exclusion` states, and that no flag stands for."""
    of_flags = [exclusion.reason for exclusion in EXCLUSIONS]
    return [(reason, rows) for reason, rows in people.notes_on(EXCLUSION, "excluded") if reason not in of_flags]


def stated_as(people: People, kind: ReasonKind) -> Bools:
    """Those whom the column `exclusion` excludes for this reason."""
    nobody = np.zeros(people.size, dtype=bool)
    return next((rows for reason, rows in people.notes_on(EXCLUSION, "excluded") if reason.kind is kind), nobody)


def anyone_excluded(people: People) -> Bools:
    by_flag = np.any([is_excluded(people, exclusion) for exclusion in EXCLUSIONS], axis=0)
    return np.asarray(by_flag | people.marked(EXCLUSION, "excluded"))


def excluded_until(people: People) -> Floats:
    """The day on which all of someone's exclusions will have lapsed. NaN if one never does, or if they have none."""
    lapses = people.marked(EXCLUSION, "excluded")
    for exclusion in EXCLUSIONS:
        lapses &= ~is_excluded(people, exclusion) | stated_as(people, exclusion.reason.kind)
    return np.where(lapses, people[LAPSES_ON], np.nan)


def take_in_lapses(record: People, answers: People) -> None:
    """Before the record takes in the answers' exclusions. Of two, the later day holds, or else none."""
    answered, on_record = excluded_until(answers), excluded_until(record)
    days = np.where(anyone_excluded(record), np.maximum(on_record, answered), answered)
    record.fill(LAPSES_ON, days, anyone_excluded(answers))


def doubts(people: People) -> list[Note]:
    """Each reason why someone who is not excluded may have to be."""
    notes = [note for name in DOUBTED for note in people.notes_on(name, "doubtful")]
    return [(reason, rows & ~anyone_excluded(people)) for reason, rows in notes]
