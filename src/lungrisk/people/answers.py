"""Answers that take the place of what a record says.

The record and the answers may be of different days, so each is brought to the day of assessment before they meet.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.people.annotations import EXCLUSION, SAYS_NOT_EXCLUDED
from lungrisk.people.batch import People
from lungrisk.people.derivation import is_stated
from lungrisk.people.exclusions import EXCLUSIONS, PastEvents, is_excluded, take_in_lapses
from lungrisk.people.overriding import QUITTING, override
from lungrisk.people.preparation import check_and_derive
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.people.timing import age_from_birth_date, quit_years_from_date, spans_from_quit_age, years_between
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CURRENT, FORMER, NEVER, VARIABLES

# A record made this long after an answer may know better. A round of calls is over by then.
OLD_ANSWER_DAYS = 90
_TOTALS = ("cigarettes_per_day", "smoking_years", "pack_years")
# Whoever reports a death or a diagnosis means that it has happened.
_ANY_DATE_IS_PAST = PastEvents(VARIABLES["death_date"].high)


@dataclass(frozen=True)
class Answers:
    """One file's answers for some people of a batch."""

    source: str
    variables: Mapping[str, Variable]
    rows: Bools
    # Of those rows. Their baseline_date is the day of the answers.
    as_read: People
    # For each of the file's other columns that the run reads, which of those people have a cell in it.
    has_cell: Mapping[str, Bools]


def apply_answers(people: People, as_read: People, oldest_first: Iterable[Answers]) -> None:
    """`people` are checked, and as of the day of assessment. Only those with an answer are touched."""
    for answers in oldest_first:
        record = people.take(answers.rows)
        _apply(record, as_read.take(answers.rows), answers)
        people.put(answers.rows, record)


def _apply(record: People, record_as_read: People, answers: Answers) -> None:
    as_read = answers.as_read.copy()
    _withdraw_outdated(as_read, record, record_as_read)
    told = _on_the_day(as_read, answers.variables, record)
    _settle_exclusions(record, told, as_read)
    names = sorted((told.values.keys() | told.ranges.keys()) & {*VARIABLES, *answers.variables} - {"baseline_date"})
    used = override(record, record_as_read, told, names)
    sources = {name: rows & is_stated(as_read, name) for name, rows in used.items()} | dict(answers.has_cell)
    for name, rows in sources.items():
        record.remark(name, "answered", Reason(ReasonKind.ANSWERED, name, answers.source), rows)


def _dates_or(people: People, otherwise: Floats) -> Floats:
    return np.where(np.isfinite(people["baseline_date"]), people["baseline_date"], otherwise)


def _has_quit(answers: People) -> Bools:
    has_span = (answers.low("quit_years") > 0) | (answers.low("quit_age") > 0)
    return np.asarray(has_span | np.isfinite(answers.low("quit_date")))


def is_old(answered_on: Floats, recorded_on: Floats) -> Bools:
    return np.asarray(answered_on < recorded_on - OLD_ANSWER_DAYS)


def _withdraw_outdated(answers: People, record: People, record_as_read: People) -> None:
    """Since an old answer, someone may have fallen ill, smoked again or told their doctor more.

    Where the record says so for sure, it holds. It never holds the other way round, which could cost a screen.
    """
    answered_on = answers["baseline_date"]
    rows = is_old(answered_on, _dates_or(record_as_read, record["baseline_date"]))
    flags = [name for name in answers.values if name in VARIABLES and VARIABLES[name].kind == "flag"]
    says_more = {name: record[name] > answers[name] for name in flags}
    for name in _TOTALS:
        is_sure = is_stated(record_as_read, name) & ~record.inexact(name)
        says_more[name] = is_sure & (record[name] > answers.high(name))
    has_stopped = (answers.high("smoking_status") < CURRENT) | _has_quit(answers)
    has_smoked_since = record.high("quit_years") < years_between(answered_on, record["baseline_date"])
    has_a_history = (record["pack_years"] > 0) & ~record.inexact("pack_years")
    says_more["smoking_status"] = (has_stopped & has_smoked_since & (record.low("smoking_status") > NEVER)) | (
        (answers["smoking_status"] == NEVER) & has_a_history
    )
    for name, its_rows in says_more.items():
        is_outdated = rows & its_rows & ~record.marked(name, "answered")
        record.remark(name, "converted", Reason(ReasonKind.ANSWER_MAY_BE_OLD, name), is_outdated)
        for answer in (name, *QUITTING) if name == "smoking_status" else (name,):
            answers.clear(answer, is_outdated)


def has_outdated_answer(people: People) -> Bools:
    rows = np.zeros(people.size, dtype=bool)
    for name in people.remarks:
        for reason, its_rows in people.notes_on(name, "converted"):
            if reason.kind is ReasonKind.ANSWER_MAY_BE_OLD:
                rows |= its_rows
    return rows


def _on_the_day(as_read: People, variables: Mapping[str, Variable], record: People) -> People:
    """The answers, and all that follows from them alone."""
    told = as_read.copy()
    told.fill("baseline_date", record["baseline_date"], told.unknown("baseline_date"))
    # Answers from after the day of assessment stand as they are. Going back would only reopen the question.
    day = np.fmax(record["baseline_date"], _dates_or(told, record["baseline_date"]))
    has_no_status = ~is_stated(as_read, "smoking_status")
    told.fill("smoking_status", FORMER, has_no_status & _has_quit(as_read))

    # Whether the years smoked have grown since the answer depends on a status that was not asked, being known.
    years_since = np.nan_to_num(years_between(told["baseline_date"], day))
    is_former = (record.low("smoking_status") == FORMER) & (record.high("smoking_status") == FORMER)
    had_stopped = is_former & ~(record.low("quit_years") < years_since)
    is_lent = had_stopped | (record.low("smoking_status") == CURRENT)
    is_lent &= has_no_status & ~is_stated(as_read, "quit_years")
    told.fill("smoking_status", record["smoking_status"], is_lent)
    check_and_derive(told, variables, day, _ANY_DATE_IS_PAST)
    told.clear("smoking_status", is_lent)
    told.clear("quit_years", is_lent)
    _count_dates_to(told, record["baseline_date"])
    needs_age = is_stated(told, "quit_age") & ~is_stated(told, "age")
    if needs_age.any():
        told.copy_variable("age", record, needs_age)
        spans_from_quit_age(told)
        told.clear("age", needs_age)
    return told


def _count_dates_to(told: People, day: Floats) -> None:
    """Unlike a span of years, a date holds for an earlier day too."""
    is_later = told["baseline_date"] > day
    told.fill("baseline_date", day, is_later)
    for name, date, count in (
        ("age", "birth_date", age_from_birth_date),
        ("quit_years", "quit_date", quit_years_from_date),
    ):
        rows = is_later & (told.high(date) <= day) & ~told.unknown(name)
        if rows.any():
            told.clear(name, rows)
            count(told, rows)


def _settle_exclusions(record: People, told: People, as_read: People) -> None:
    """An answer can exclude someone, or end a doubt. But it lifts no exclusion: the event may have come since."""
    take_in_lapses(record, told)
    record.forget_remarks(EXCLUSION, as_read[SAYS_NOT_EXCLUDED] == 1, but="excluded")
    for remark in told.remarks.get(EXCLUSION, ()):
        record.remark(EXCLUSION, remark.standing, remark.reason, remark.rows)
    for exclusion in EXCLUSIONS:
        is_on_record = is_excluded(record, exclusion)
        told.clear(exclusion.flag, is_on_record)
        told.clear(exclusion.date, is_on_record)
        # These come from a date or from the column `exclusion`, and leave the flag itself empty.
        for remark in told.remarks_on(exclusion.flag, "excluded", "doubtful"):
            record.remark(exclusion.flag, remark.standing, remark.reason, remark.rows & told.fillable(exclusion.flag))
