"""What one kind of event states: from its code, its answer, its context, its unit and any value that is text."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from lungrisk.people.range_cells import read_range
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.records.code_rows import DATE_QUESTIONS, DISEASES, EXCLUDE, LOOKUPS, MEASUREMENTS, QUESTION, CodeRow
from lungrisk.records.codes import CodeLists
from lungrisk.records.events import STATED, Coding, Context
from lungrisk.records.facts import Skip
from lungrisk.records.systems import normalised
from lungrisk.records.units import CIGARETTES_A_PACK, is_daily, unit_key, worth_of

_AMOUNT = "cigarettes_per_day"
# More than 5 packs a day is probably a number of cigarettes.
_MOST_IN_PACKS = 5 * CIGARETTES_A_PACK
# Its name says "pack per year", and senders differ on what that is.
_NEEDS_ITS_UNIT = Coding("loinc", "8664-5")
# A past `not_current` is how newer OMOP vocabularies say "ex-smoker".
_EVER_IF_PAST = ("current", "former", "not_current", "maybe_current", "ever")
_WITH_ANSWERS = ("smoking_status", "ethnicity", "context")
# On a code that is no question, a shorter value is an amount.
_SHORTEST_ANSWER = 5


class Unanswered(StrEnum):
    """Why an event with a listed code says nothing."""

    NO_ANSWER = "a question with no answer"
    UNLISTED_ANSWER = "an answer that is in no code list"


class CodeMatch(NamedTuple):
    coding: Coding
    row: CodeRow


@dataclass(frozen=True, kw_only=True)
class EventKind:
    """All that decides what an event states. Events of one kind differ only in person, date and number."""

    matches: Sequence[CodeMatch]
    # The codings of its answer, where the source has columns for one; else None, and `text` may be an answer.
    answer: Sequence[Coding] | None
    context: str | None
    unit: str | None
    has_number: bool
    # Its value, if that is no number or may be an answer.
    text: str | None


class Statement(NamedTuple):
    """A fact, but for its person and date."""

    coding: Coding
    variable: str
    meaning: str | None = None
    number: float | None = None
    # In place of `number`: what to multiply the event's own number by, and the most that the product may be.
    factor: float | None = None
    most: float = math.inf
    low: float | None = None
    high: float | None = None
    skipped: Skip | None = None


@dataclass(frozen=True)
class Interpretation:
    # The one under which the event is counted.
    coding: Coding
    statements: Sequence[Statement] = ()
    is_matched: bool = True
    unanswered: Unanswered | None = None


def matches_of(codings: Sequence[Coding], code_lists: CodeLists) -> list[CodeMatch]:
    """The first coding that matches decides. Failing that, all the ancestors count together."""
    inherited: list[CodeMatch] = []
    for coding in codings:
        matches = [CodeMatch(coding, row) for row in code_lists.rows_for(coding) if row.variable not in LOOKUPS]
        if coding.is_for_diseases_only:
            inherited += [match for match in matches if match.row.variable in DISEASES]
        elif matches:
            return matches
    # Of one disease, an ancestor that excludes it wins, and then one that makes it a history.
    inherited.sort(key=lambda match: (match.row.value == EXCLUDE, match.row.value == "history"))
    return list({match.row.variable: match for match in inherited}.values())


def takes_an_answer(matches: Sequence[CodeMatch]) -> bool:
    return any(match.row.variable in _WITH_ANSWERS for match in matches)


def takes_a_date(matches: Sequence[CodeMatch]) -> bool:
    return any(match.row.variable in DATE_QUESTIONS for match in matches)


def interpret(event: EventKind, code_lists: CodeLists) -> Interpretation:
    coding = event.matches[0].coding
    listed = [match for match in event.matches if match.row.value != EXCLUDE]
    measurements = [_measurement(match, event) for match in listed if match.row.variable in MEASUREMENTS]
    coded = [match for match in listed if match.row.variable not in MEASUREMENTS]
    findings = [match for match in coded if not _is_question(match.row)]
    context = event.context
    if answers := _answers(event, coded, code_lists):
        # A row with an answer is read by that alone.
        coding = answers[0].coding
        findings = [match for match in answers if match.row.value != EXCLUDE]
        context = context or next((match.row.value for match in coded if match.row.variable == "context"), None)
    elif coded and not measurements:
        if event.answer:
            return Interpretation(event.answer[0], is_matched=False)
        if event.text and any(_is_question(match.row) for match in coded):
            return Interpretation(coding, unanswered=Unanswered.UNLISTED_ANSWER)
        if not findings:
            return Interpretation(coding, unanswered=Unanswered.NO_ANSWER)

    value_is_the_answer = bool(answers) and event.answer is None
    if not measurements and not value_is_the_answer:
        measurements = _amount_on_status(findings, event)
    in_context = (_in_context(statement, context) for statement in (*measurements, *map(_finding, findings)))
    return Interpretation(coding, [statement for statement in in_context if statement])


def _is_question(row: CodeRow) -> bool:
    return row.value == QUESTION or row.variable == "context"


def _amount_on_status(findings: Sequence[CodeMatch], event: EventKind) -> list[Statement]:
    """A value with a daily unit, on the code of a smoker or an ex-smoker. A number with no unit may be one."""
    smokers = [match for match in findings if match.row.value in ("current", "former")]
    if event.has_number and not unit_key(event.unit):
        return [Statement(coding, _AMOUNT, skipped=Skip.UNKNOWN_UNIT) for coding, _ in smokers]
    if not is_daily(unit_key(event.unit)) or not (event.has_number or event.text):
        return []
    return [_measurement(CodeMatch(coding, replace(row, variable=_AMOUNT)), event) for coding, row in smokers]


def _answers(event: EventKind, asked: Sequence[CodeMatch], code_lists: CodeLists) -> list[CodeMatch]:
    """The matches of its answer that bear on what was asked. A context asks about anything."""
    if not asked:
        return []
    variables = {match.row.variable for match in asked}

    def bearing(codings: Sequence[Coding]) -> list[CodeMatch]:
        matches = (match for match in matches_of(codings, code_lists) if not _is_question(match.row))
        return [match for match in matches if "context" in variables or match.row.variable in variables]

    if event.answer is not None:
        return bearing(event.answer)
    is_question = any(_is_question(match.row) for match in asked)
    if not event.text or (not is_question and len(event.text) < _SHORTEST_ANSWER):
        return []
    in_its_system = bearing([Coding(asked[0].coding.system, event.text)]) if asked[0].row.system != STATED else []
    # The codes of diseases mean different things in different systems.
    if in_its_system or "context" in variables:
        return in_its_system
    in_each_system = filter(None, (bearing([Coding(system, event.text)]) for system in code_lists.variables_in))
    by_value = {matches[0].row.value: matches for matches in reversed(list(in_each_system))}
    return next(iter(by_value.values())) if len(by_value) == 1 else []


def _finding(match: CodeMatch) -> Statement:
    coding, row = match
    if row.variable in ("smoking_status", "ethnicity"):
        return Statement(coding, row.variable, row.value, low=row.low, high=row.high)
    return Statement(coding, row.variable, {"1": "diagnosed", "history": "history", "0": "ended"}[row.value])


def _measurement(match: CodeMatch, event: EventKind) -> Statement:
    coding, row = match
    variable = _AMOUNT if row.variable == "packs_per_day" else row.variable
    factor = _factor(match, event.unit)
    if variable in DATE_QUESTIONS:
        return Statement(coding, variable, factor=factor)
    is_in_packs = variable == _AMOUNT and factor == CIGARETTES_A_PACK
    statement = Statement(coding, variable, most=_MOST_IN_PACKS if is_in_packs else math.inf)
    if event.has_number:
        return statement._replace(factor=factor, skipped=None if factor else Skip.UNKNOWN_UNIT)
    if event.text:
        return _from_text(statement, event.text, factor)
    return statement._replace(skipped=Skip.NO_VALUE)


def _factor(match: CodeMatch, unit: str | None) -> float | None:
    """What turns the event's number into the variable's own unit. That of a start is for an age."""
    key = unit_key(unit)
    if not key and normalised(match.coding) == _NEEDS_ITS_UNIT:
        return None
    variable = "smoking_start_age" if match.row.variable == "start_date" else match.row.variable
    factor = worth_of(variable, key)
    # A source that names the variable has named its unit too.
    return 1 if factor is None and not key and match.coding.system == STATED else factor


def _from_text(statement: Statement, text: str, factor: float | None) -> Statement:
    """A band such as 0.5-1, or a number with its unit."""
    variable = VARIABLES[statement.variable]
    text = re.sub(r"(?<![\w.])\.(?=\d)", "0.", text)
    band = read_range(variable, text, factor or math.nan)
    if band is None or band.low > band.high:
        lacks_only_a_unit = factor is None and read_range(variable, text) is not None
        return statement._replace(skipped=Skip.UNKNOWN_UNIT if lacks_only_a_unit else Skip.UNREADABLE)
    most = _MOST_IN_PACKS if "pack" in text.lower() and statement.variable == _AMOUNT else statement.most
    if band.low > most or band.high > most:
        return statement._replace(skipped=Skip.OVER_FIVE_PACKS)
    if band.low == band.high:
        return statement._replace(number=band.low)
    low, high = (None if math.isnan(end) else end for end in band)
    return statement._replace(low=low, high=high)


def _in_context(statement: Statement, context: str | None) -> Statement | None:
    """None if it then says nothing of the person."""
    variable = statement.variable
    if context == Context.FAMILY:
        if variable == "prior_lung_cancer":
            return statement._replace(variable="family_lung_cancer")
        return statement if variable.startswith("family_") else None
    if context == Context.CAUSE_OF_DEATH:
        is_a_cause = variable in DISEASES and statement.meaning == "diagnosed" and not variable.startswith("family_")
        return statement._replace(meaning="cause of death") if is_a_cause else None
    if context == Context.HISTORY:
        return _as_history(statement)
    return statement


def _as_history(statement: Statement) -> Statement | None:
    if statement.variable in DISEASES:
        return statement._replace(meaning="history")
    if statement.variable == "smoking_status" and statement.meaning != "hint":
        return statement._replace(meaning="ever") if statement.meaning in _EVER_IF_PAST else None
    # These count only by their date, and a history has none.
    return None if statement.variable in ("palliative", "chest_ct") else statement
