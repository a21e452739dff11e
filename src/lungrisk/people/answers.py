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
from lungrisk.people.timing import spans_from_quit_age, years_between
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CURRENT, FORMER, VARIABLES

# A record made this long after an answer may know better. A round of calls is over by then.
OLD_ANSWER_DAYS = 90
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
    recorded_on = _dates_or(record_as_read, record["baseline_date"])
    _withdraw_outdated(as_read, record, as_read["baseline_date"] < recorded_on - OLD_ANSWER_DAYS)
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


def _withdraw_outdated(answers: People, record: People, is_old: Bools) -> None:
    """Since an old answer, someone may have fallen ill or started smoking again. Then the record holds."""
    flags = [name for name in answers.values if name in VARIABLES and VARIABLES[name].kind == "flag"]
    denied = {name: (answers[name] == 0) & (record[name] == 1) for name in flags}
    has_stopped = (answers.high("smoking_status") < CURRENT) | _has_quit(answers)
    denied["smoking_status"] = has_stopped & (record.low("smoking_status") == CURRENT)
    for name, rows in denied.items():
        is_outdated = is_old & rows & ~record.marked(name, "answered")
        record.remark(name, "converted", Reason(ReasonKind.ANSWER_MAY_BE_OLD, name), is_outdated)
        for answer in (name, *QUITTING) if name == "smoking_status" else (name,):
            answers.clear(answer, is_outdated)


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
    needs_age = is_stated(told, "quit_age") & ~is_stated(told, "age")
    if needs_age.any():
        told.copy_variable("age", record, needs_age)
        spans_from_quit_age(told)
        told.clear("age", needs_age)
    return told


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
