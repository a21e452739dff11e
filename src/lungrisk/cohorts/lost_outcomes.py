"""People with no usable outcome are left out. That biases every result if cases and non-cases are lost unequally."""

import math
from dataclasses import astuple, dataclass

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.errors import InputError
from lungrisk.people.batch import People
from lungrisk.people.follow_up import died_or_left_before, entered_after_censoring
from lungrisk.wording import counted, people_count

# The most by which the loss may lower, or raise, the odds of being a case.
_MOST_LOWERED, _MOST_RAISED = 0.05, 0.1
_VERY_FEW = 3
_STANDARD_ERRORS = 3
# A column of ones may hold a few stray zeros.
_NEARLY_ALL = 0.95
_A_DAY = 1 / 365


@dataclass(frozen=True)
class OutcomeCounts:
    """Someone whose event is filled in but cannot be read is probably a case, and counts as one that is lost."""

    cases: int = 0
    cases_lost: int = 0
    unreadable: int = 0
    non_cases: int = 0
    non_cases_lost: int = 0
    # People with a date of which only the month is known.
    dated_by_month: int = 0

    @classmethod
    def among(cls, people: People, event: str, is_known: Bools) -> "OutcomeCounts":
        had_lung_cancer = (people["prior_lung_cancer"] == 1) | people.marked("prior_lung_cancer", "excluded")
        at_risk = ~had_lung_cancer & ~entered_after_censoring(people) & ~died_or_left_before(people)
        unreadable = people.marked(event, "impossible")
        case = (people[event] == 1) | unreadable
        non_case = people[event] == 0
        by_month = people.marked("lung_cancer_date", "converted") | people.marked("death_date", "converted")
        groups = (case, case & ~is_known, unreadable, non_case, non_case & ~is_known, by_month)
        return cls(*(int(np.count_nonzero(rows & at_risk)) for rows in groups))

    def __add__(self, other: "OutcomeCounts") -> "OutcomeCounts":
        return OutcomeCounts(*map(sum, zip(astuple(self), astuple(other), strict=True)))


def refuse_unequal_loss(counts: OutcomeCounts, table: str, *, event: str, time: str | None, date: str | None) -> None:
    """`date` is the column of the event's date, if the file has one."""
    if not (counts.cases and counts.non_cases):
        return
    cases_kept = 1 - counts.cases_lost / counts.cases
    non_cases_kept = 1 - counts.non_cases_lost / counts.non_cases
    lost = (counts.cases_lost + counts.non_cases_lost) / (counts.cases + counts.non_cases)
    standard_error = math.sqrt(lost * (1 - lost) * (1 / counts.cases + 1 / counts.non_cases))
    if abs(cases_kept - non_cases_kept) <= _STANDARD_ERRORS * standard_error:
        return
    if counts.cases_lost > _VERY_FEW and cases_kept < (1 - _MOST_LOWERED) * non_cases_kept:
        raise InputError(f"In {table}, {_cases_lost(counts, event, time, date)}")
    if counts.non_cases_lost > _VERY_FEW and cases_kept > (1 + _MOST_RAISED) * non_cases_kept:
        raise InputError(f"In {table}, {_non_cases_lost(counts, event, time, date)}")


def refuse_blank_non_cases(events: Floats, times: Floats | None, table: str, event: str) -> None:
    """Outcomes are never imputed, so non-cases who were left blank would vanish."""
    recorded, blanks = events[~np.isnan(events)], int(np.isnan(events).sum())
    if 0 < recorded.size < blanks and np.mean(recorded != 0) > _NEARLY_ALL:
        raise InputError(
            f"In {table}, {event} is blank for {people_count(blanks)} and 1 for nearly all the rest, so only "
            "cases would be studied. Give the others a 0, not an empty cell, and the time for which they were followed."
        )
    if times is not None:
        _refuse_blanks_followed_longer(events, times, table, event)


def _refuse_blanks_followed_longer(events: Floats, times: Floats, table: str, event: str) -> None:
    """An event cuts follow-up short, so blanks who were followed for longer than the rest lack their cases."""
    is_timed = ~np.isnan(times)
    blank, recorded = times[is_timed & np.isnan(events)], times[is_timed & ~np.isnan(events)]
    if blank.size <= max(_MOST_RAISED * recorded.size, _VERY_FEW) or not (events == 1).any() or not recorded.size:
        return
    standard_error = times[is_timed].std() * math.sqrt(1 / blank.size + 1 / recorded.size)
    if blank.mean() - recorded.mean() > _STANDARD_ERRORS * standard_error + _A_DAY:
        raise InputError(
            f"In {table}, {event} is blank for {people_count(blank.size)}, who were followed for longer than the "
            f"other {recorded.size:,}, as non-cases are. If a blank means no event, write 0: leaving them out would "
            f'make the risk seem too high. If their outcome is truly unknown, add --where "{event} IS NOT NULL".'
        )


def _cases_lost(counts: OutcomeCounts, event: str, time: str | None, date: str | None) -> str:
    effect = "Leaving them out would make every model seem to predict too many cases."
    give_a_date = f"Give each case a {date} after baseline_date: the month, as in 2003-05, or a best estimate will do."
    if 2 * counts.unreadable < counts.cases_lost:
        cure = give_a_date if date else f"Give each case its {time}: a best estimate will do."
        return (
            f"the time of {event} is missing or impossible for {counts.cases_lost:,} of "
            f"{counted(counts.cases, 'case')}, but for {counts.non_cases_lost:,} of "
            f"{counted(counts.non_cases, 'non-case')}. {effect} {cure}"
        )
    if date:
        cure = f"{give_a_date} Leave it empty only where there was no event."
    else:
        cure = "Write 1 for a case and 0 for a non-case. Leave it empty only where nobody knows which."
    return (
        f"{date or event} is filled in but cannot be used for {people_count(counts.unreadable)}, who may well be "
        f"cases, beside {counted(counts.cases - counts.unreadable, 'known case')}. {effect} {cure}"
    )


def _non_cases_lost(counts: OutcomeCounts, event: str, time: str | None, date: str | None) -> str:
    if date:
        cure = (
            f"{date} is for the event alone: empty it for the others, and give the day on which their follow-up ended "
            "in a censor_date column, or with --censor-date. Any death_date must be a date."
        )
    else:
        cure = f"Fill in {time} for everyone: without the event, it is the time to the end of follow-up."
    return (
        f"{counts.non_cases_lost:,} of {counted(counts.non_cases, 'non-case')} of {event} have no usable follow-up, "
        f"against {counts.cases_lost:,} of {counted(counts.cases, 'case')}. Leaving them out would make the risk "
        f"seem too high. {cure}"
    )
