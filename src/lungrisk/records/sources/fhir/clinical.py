"""The events of an Observation, a Condition, a Procedure or a FamilyMemberHistory."""

import math
from collections import Counter
from enum import StrEnum
from typing import NamedTuple

from lungrisk.people.dates import DAYS_A_YEAR, read_date, spell_date
from lungrisk.records.events import Context
from lungrisk.records.facts import FactNote
from lungrisk.records.sources.fhir.concepts import Concepts, ListedConcept
from lungrisk.records.sources.fhir.resources import (
    ClinicalResource,
    Component,
    Condition,
    FamilyMemberHistory,
    Observation,
    Period,
    Procedure,
    QuantityRange,
    codes_of,
)
from lungrisk.records.sources.fhir.skips import FhirSkip

_FINAL = ("final", "amended", "corrected")
_DOUBTED = {"refuted", "entered-in-error", "unconfirmed", "provisional", "differential"}
_RETRACTED = {"refuted", "entered-in-error"}
_OVER = {"inactive", "remission", "resolved"}
_NOT_SMOKING = ("former", "not_current", "never")
# Yes, present and positive: in SNOMED CT, LOINC and HL7.
_AFFIRMING = {"373066001", "52101004", "410515003", "10828004", "LA33-6", "LA9633-4", "Y"}
_LENGTH_OF_A_DATE = len("2026-03-01")
_TO_THE_MIDDLE = {len("2026"): "-07-01", len("2026-03"): "-15"}


class Smoking(StrEnum):
    """What an event says of a current smoker's period, which runs on to the index date unless they stopped."""

    RUNS_ON = "runs on"
    STOPPED = "stopped"


class Event(NamedTuple):
    # `code` and `answer` are places in `Concepts.codings`.
    date: str | None
    code: int
    is_listed: bool = True
    answer: int | None = None
    value: str | None = None
    unit: str | None = None
    context: Context | None = None
    note: FactNote | None = None
    smoking: Smoking | None = None


def day_of_text(date: str | None) -> float:
    """NaN if it cannot be read. A partial date stands for its middle."""
    if date is None:
        return math.nan
    day = read_date(date[:_LENGTH_OF_A_DATE] + _TO_THE_MIDDLE.get(len(date), ""))
    return day if math.isfinite(day) else math.nan


def is_retracted(resource: ClinicalResource) -> bool:
    if isinstance(resource, Condition):
        return not _RETRACTED.isdisjoint(codes_of(resource.verification_status))
    return resource.status in _RETRACTED


def _date(timestamp: str | None) -> str | None:
    """The day at the place of care, which is the one written."""
    return timestamp[:_LENGTH_OF_A_DATE] if timestamp else None


def _start(period: Period | None) -> str | None:
    return period.start if period else None


class EventReader:
    def __init__(self, concepts: Concepts, as_of: float, skipped: Counter[str]) -> None:
        self._concepts = concepts
        self._as_of = as_of
        self._skipped = skipped

    def _skip(self, why: FhirSkip) -> list[Event]:
        self._skipped[why] += 1
        return []

    def of_condition(self, condition: Condition) -> list[Event]:
        if not _DOUBTED.isdisjoint(codes_of(condition.verification_status)):
            return self._skip(FhirSkip.NOT_ESTABLISHED)
        concept = self._concepts.look_up(condition.code)
        if concept is None:
            return self._skip(FhirSkip.NO_CODE)
        date = _date(condition.onset_date_time or _start(condition.onset_period) or condition.recorded_date)
        events = _findings(concept, date)
        if concept.values.get("smoking_status") == "current" and self._is_over(condition):
            return [event._replace(context=Context.HISTORY) for event in events]
        return events

    def _is_over(self, condition: Condition) -> bool:
        if condition.abatement_date_time:
            return day_of_text(condition.abatement_date_time) <= self._as_of
        return not _OVER.isdisjoint(codes_of(condition.clinical_status))

    def of_procedure(self, procedure: Procedure) -> list[Event]:
        concept = self._concepts.look_up(procedure.code)
        if concept is None:
            return self._skip(FhirSkip.NO_CODE)
        # Palliative care goes on, but a scan that was only begun has shown nothing.
        is_care_under_way = procedure.status == "in-progress" and "palliative" in concept.values
        if procedure.status != "completed" and not is_care_under_way:
            return self._skip(FhirSkip.NOT_ESTABLISHED)
        date = _date(procedure.performed_date_time or _start(procedure.performed_period))
        if concept.values.get("palliative") == "1" and not day_of_text(date) > self._as_of:
            # It is the last day of care that counts.
            end = _date(procedure.performed_period.end) if procedure.performed_period else None
            goes_on = day_of_text(end) > self._as_of if end else is_care_under_way
            date = spell_date(self._as_of) if goes_on and date else end or date
        return _findings(concept, date)

    def of_relative(self, history: FamilyMemberHistory, lung_cancer: ListedConcept) -> list[Event]:
        context = Context.FAMILY if "prior_lung_cancer" in lung_cancer.values else None
        return [Event(_date(history.date), code, context=context) for code in lung_cancer.codes]

    def of_observation(self, observation: Observation) -> list[Event]:
        if observation.status not in _FINAL:
            return self._skip(FhirSkip.NOT_ESTABLISHED)
        if observation.focus and any(focus != observation.subject for focus in observation.focus):
            return self._skip(FhirSkip.ABOUT_ANOTHER)
        recorded = _date(observation.effective_date_time or observation.effective_instant or observation.issued)
        period = observation.effective_period
        date = recorded or _date(_start(period))
        events = []
        status = self._status_over_smoking_period(observation) if period else None
        if period and status:
            if status == "former" and not recorded:
                # On the day that smoking began, they were no former smoker.
                date = _date(period.end)
            events += self._smoking_period(period, status, date)
        events += self._of_part(observation, date)
        for component in observation.component or ():
            events += self._of_part(component, date)
        return events

    def _of_part(self, part: Component, date: str | None) -> list[Event]:
        concept = self._concepts.look_up(part.code)
        if concept is None:
            return self._skip(FhirSkip.NO_CODE)
        if not concept.values:
            # The answer to an unknown question may be about a relative or a household.
            return [Event(date, concept.codes[0], False)]
        if part.data_absent_reason is not None:
            return self._skip(FhirSkip.NO_USABLE_VALUE)
        answer = self._concepts.look_up(part.value_codeable_concept)
        if concept.is_question:
            return self._answered(concept, answer, part, date)
        if part.value_boolean is False:
            return self._skip(FhirSkip.DENIED)
        if answer is not None and _AFFIRMING.isdisjoint(codes_of(part.value_codeable_concept)):
            return _findings(answer, date) if answer.values else self._skip(FhirSkip.DENIED)
        value, unit = self._value_of(part)
        return [event._replace(value=value, unit=unit) for event in _findings(concept, date)]

    def _answered(
        self, question: ListedConcept, answer: ListedConcept | None, part: Component, date: str | None
    ) -> list[Event]:
        (code,) = question.codes
        if answer is not None and not question.values.keys().isdisjoint(("smoking_status", "ethnicity")):
            return [Event(date, code, answer=place, smoking=_says_stopped(answer)) for place in answer.codes]
        # A quit date of "not applicable" or "still smokes" must not make a former smoker.
        if part.value_string or part.value_codeable_concept or part.value_boolean is not None:
            return self._skip(FhirSkip.NO_USABLE_VALUE)
        value, unit = self._value_of(part)
        return [Event(date, code, value=value, unit=unit, smoking=_says_stopped(question))]

    def _value_of(self, part: Component) -> tuple[str | None, str | None]:
        """As text, with its unit."""
        quantity = part.value_quantity
        if quantity is not None and quantity.comparator:
            self._skip(FhirSkip.ONLY_A_LIMIT)
        elif quantity is not None and quantity.value is not None:
            return repr(quantity.value), quantity.code or quantity.unit
        elif part.value_integer is not None:
            return repr(part.value_integer), None
        elif part.value_range is not None:
            return _band(part.value_range)
        return _date(part.value_date_time), None

    def _status_over_smoking_period(self, observation: Observation) -> str | None:
        """The status, if the period runs from starting to stopping. In US Core it is when the status held."""
        question = self._concepts.look_up(observation.code)
        answer = self._concepts.look_up(observation.value_codeable_concept)
        if not (question and answer and "smoking_status" in question.values and _start(observation.effective_period)):
            return None
        components = filter(None, (self._concepts.look_up(part.code) for part in observation.component or ()))
        has_packs = any("packs_per_day" in component.values for component in components)
        status = answer.values.get("smoking_status")
        return status if has_packs and status in ("current", "former") else None

    def _smoking_period(self, period: Period, status: str, date: str | None) -> list[Event]:
        def stated(variable: str, value: str | None, unit: str | None = None) -> Event:
            return Event(date, self._concepts.stated(variable), value=value, unit=unit, note=FactNote.SMOKING_PERIOD)

        def years_until(day: float) -> list[Event]:
            years = (day - day_of_text(period.start)) / DAYS_A_YEAR
            return [stated("smoking_years", repr(years), "a")] if years > 0 else []

        events = [stated("start_date", _date(period.start))]
        if status == "current":
            events += years_until(day_of_text(date))
            events += [event._replace(smoking=Smoking.RUNS_ON) for event in years_until(self._as_of)]
        elif period.end:
            events.append(stated("quit_date", _date(period.end)))
            # A record cannot know of smoking after its own date.
            if day_of_text(period.end) <= day_of_text(date):
                events += years_until(day_of_text(period.end))
        return events


def _findings(concept: ListedConcept, date: str | None) -> list[Event]:
    return [Event(date, code, bool(concept.values), smoking=_says_stopped(concept)) for code in concept.codes]


def _says_stopped(concept: ListedConcept) -> Smoking | None:
    values = concept.values
    has_stopped = values.get("smoking_status") in _NOT_SMOKING or "quit_date" in values or "quit_years" in values
    return Smoking.STOPPED if has_stopped else None


def _band(ends: QuantityRange) -> tuple[str | None, str | None]:
    low, high = ends.low, ends.high
    if not (low and high) or low.value is None or high.value is None:
        return None, None
    unit = low.code or low.unit
    return (f"{low.value}-{high.value}", unit) if unit == (high.code or high.unit) else (None, None)
