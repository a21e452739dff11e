"""From what was typed in the form to lungrisk's variables: units, ages and years, and what cannot be right."""

import math
from collections.abc import Collection, Mapping, Sequence
from datetime import date

from lungrisk.consultation.breaks import with_stopping_bounded, years_less_breaks
from lungrisk.people.dates import spell_date
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.report.person import without_variable_names
from lungrisk.scoring.typed import TypedPeople, WrongValue, by_plain_name, read_people
from lungrisk.web.questions import NOT_ASKED_IF, FormField, FormQuestion

DATE = "baseline_date"
# Where a fault is shown, for a variable that has no question of its own.
_QUESTION_FOR = {
    "birth_date": "age",
    "quit_date": "quit_years",
    "quit_age": "quit_years",
    "race": "ethnicity",
    "smoking_start_age": "smoking_years",
    "pack_years": "smoking_years",
    "bmi": "weight",
}


class _WrongAnswer(Exception):
    """To the question that is being read."""


class FormAnswers:
    def __init__(self, sent: Sequence[tuple[str, str]], variables: Mapping[str, Variable]) -> None:
        self._sent = sent
        self.variables = variables
        # By field, as typed.
        self.typed = dict(sent)
        # By variable.
        self.record: dict[str, float | str] = {}
        # By question.
        self.errors: dict[str, str] = {}
        # The other tobacco that was counted as cigarettes.
        self.converted: list[str] = []
        # By question: the answers in force, as they were given.
        self.in_force: dict[str, str] = {}
        # None if they are not known.
        self.break_years: float | None = None

    @property
    def has_symptoms(self) -> bool:
        return self.typed.get("symptoms") == "1"

    def was_asked(self, question: FormQuestion) -> bool:
        return any(name in self.typed for name in (*question.field_names, f"{question.name}_asked"))

    def read(self, questions: Sequence[FormQuestion]) -> TypedPeople | None:
        """None if there are errors."""
        try:
            by_plain_name(self._sent)
        except WrongValue as error:
            self.errors[error.name] = str(error)
            return None
        day = VARIABLES[DATE].value_of(self.typed.get(DATE, ""))
        if day is None:
            self.errors[DATE] = "Give the date of this assessment."
            return None
        self.record[DATE] = spell_date(day)
        if self.has_symptoms:
            questions = questions[:1]
        elif self.typed.get("prior_lung_cancer") == "1":
            questions = questions[:2]
        for question in questions:
            if self.is_hidden(question) or not self.was_asked(question):
                continue
            try:
                self._read_answer(question)
            except _WrongAnswer as error:
                self.errors[question.name] = str(error)
        return None if self.errors else self._person()

    def is_hidden(self, question: FormQuestion) -> bool:
        """Whether an earlier answer leaves nothing to ask."""
        if question.only_if not in NOT_ASKED_IF:
            return False
        earlier_question, hiding_answers = NOT_ASKED_IF[question.only_if]
        return self.record.get(earlier_question) in hiding_answers

    def _person(self) -> TypedPeople | None:
        person = self._checked(self.record)
        if person is None or "smoking_start_age" not in self.record:
            return person
        try:
            self._allow_for_breaks()
        except _WrongAnswer as error:
            self.errors["smoking_years"] = str(error)
            return None
        return self._checked(self.record)

    def _checked(self, record: Mapping[str, float | str]) -> TypedPeople | None:
        try:
            person = read_people([record.items()], self.variables)
        except WrongValue as error:
            value = record.get(error.name)
            shown = f"{value:.4g}" if isinstance(value, float) else value
            self._report(f"that comes to {shown}, but {error}".rstrip("."), [error.name])
            return None
        for reason, names in person.faults.items():
            self._report(str(reason), names)
        return None if self.errors else person

    def _report(self, fault: str, names: list[str]) -> None:
        """At the last question that gave one of these variables, and in the form's words for them."""
        questions = {name if name in self.in_force else _QUESTION_FOR.get(name) for name in names}
        last_asked = next((question for question in reversed(self.in_force) if question in questions), "age")
        self.errors.setdefault(last_asked, f"Check this: {without_variable_names(fault)}.")

    def _allow_for_breaks(self) -> None:
        without_total = {name: value for name, value in self.record.items() if name != "smoking_years"}
        unbroken = read_people([with_stopping_bounded(without_total).items()], self.variables).people
        shortest, longest = float(unbroken.low("smoking_years")[0]), float(unbroken.high("smoking_years")[0])
        breaks = self.break_years or 0
        if breaks > longest:
            raise _WrongAnswer("The breaks are longer than the time between starting and stopping.")
        if "smoking_years" in self.record:
            total = float(self.record["smoking_years"])
            if self.break_years is not None and (total + breaks < shortest - 1 or total + breaks > longest + 1):
                years = longest - breaks if total + breaks > longest else shortest - breaks
                raise _WrongAnswer(
                    f"Those ages and breaks give {years:.0f} years of smoking, which is not the total given."
                )
        elif self.break_years is None:
            # With breaks of an unknown length, the start gives only the most that the years could be.
            del self.record["smoking_start_age"]
            if not math.isnan(longest):
                self.record["smoking_years_high"] = longest
        elif breaks:
            self.record |= years_less_breaks(unbroken, breaks)

    def _read_answer(self, question: FormQuestion) -> None:
        self.in_force[question.name] = "not known"
        if question.choices is not None:
            self._read_choice(question.name, question.choices)
            return
        if self.typed.get(f"{question.name}_unknown"):
            return
        values = {field.name: self._value_in(field) for field in question.fields}
        given = {name: value for name, value in values.items() if value is not None}
        if "smoking_start_age" not in given:
            # The 0 that the form offers for breaks goes with a start age. Without one, nobody has said it.
            untouched = [field.name for field in question.fields if self.typed.get(field.name) == field.initial]
            given = {name: value for name, value in given.items() if name not in untouched}
        if not given:
            return
        answered = [field for field in question.fields if field.name in given]
        self.in_force[question.name] = ", ".join(
            f"{field.label.lower()}: {self.typed[field.name].strip()}" for field in answered
        )
        match question.name:
            case "age":
                self._read_age(given)
            case "cigarettes_per_day":
                self._read_amount(question, given)
            case "smoking_years":
                self._read_years_smoked(given)
            case "quit_years":
                self._read_time_since_quitting(given)
            case "height" | "weight":
                self._read_measurement(question, given)
            case _:
                self.record |= given

    def _read_choice(self, name: str, choices: Mapping[str, str]) -> None:
        answer = self.typed.get(name)
        if not answer:
            return
        if answer not in choices:
            raise _WrongAnswer("Choose one of the answers.")
        if name in self.variables:
            self.record[name] = answer
        self.in_force[name] = choices[answer]

    def _value_in(self, field: FormField) -> float | None:
        text = self.typed.get(field.name, "")
        if math.isnan(field.variable.read(text)):
            return None
        value = field.variable.value_of(text)
        if value is None:
            raise _WrongAnswer(f"“{field.label}” must be {field.variable.allowed}.")
        return value

    def _read_age(self, given: dict[str, float]) -> None:
        _require_one_way(given)
        if "age" in given:
            self.record["age"] = given["age"]
            return
        self.record["birth_date"] = spell_date(given["birth_date"])
        if read_people([self.record.items()], self.variables).people.unknown("age")[0]:
            raise _WrongAnswer("That date gives no age from 0 to 120 on the date of this assessment.")

    def _read_amount(self, question: FormQuestion, given: dict[str, float]) -> None:
        for alternatives in (("cigarettes_per_day", "packs"), ("grams", "ounces")):
            _require_one_way([name for name in alternatives if given.get(name)])
        other_tobacco = [field for field in question.fields if field.is_folded and given.get(field.name)]
        self.converted = [f"{field.label.lower()} {given[field.name]:g}" for field in other_tobacco]
        self.record[question.name] = _total(question, given)

    def _read_years_smoked(self, given: dict[str, float]) -> None:
        self.break_years = given.pop("breaks", None)
        self.record |= given

    def _read_time_since_quitting(self, given: dict[str, float]) -> None:
        parts_of_date = [given.pop(name, None) for name in ("quit_year", "quit_month", "quit_day")]
        if not any(parts_of_date):
            _require_one_way(given)
            self.record |= given
            return
        _require_one_way([*given, "quit_date"])
        parts = [int(part) for part in parts_of_date if part is not None]
        if None in parts_of_date[: len(parts)]:
            raise _WrongAnswer("A month needs its year, and a day needs its month.")
        try:
            first_day = date(*[*parts, 1, 1][:3])
        except ValueError:
            raise _WrongAnswer("That month has no such day.") from None
        if first_day.isoformat() > str(self.record[DATE]):
            raise _WrongAnswer("That is in the future.")
        self.record["quit_date"] = "-".join(f"{part:02}" for part in parts)

    def _read_measurement(self, question: FormQuestion, given: dict[str, float]) -> None:
        """In metric, or in a large and a small imperial unit."""
        metric, large, small = question.fields[:3]
        _require_one_way({"imperial" if name in (large.name, small.name) else name for name in given})
        in_large, in_small = given.get(large.name, 0), given.get(small.name, 0)
        if in_large % 1:
            raise _WrongAnswer(f"Give whole {large.name}, and the rest as {small.name}.")
        if in_large and in_small * small.worth >= large.worth - 1e-9:
            raise _WrongAnswer(f"With {large.name}, give only the {small.name} that are left over.")
        self.record |= given if "bmi" in given else {metric.name: _total(question, given)}


def _require_one_way(ways_used: Collection[str]) -> None:
    if len(ways_used) > 1:
        raise _WrongAnswer("Answer in one way only, and empty the other.")


def _total(question: FormQuestion, given: Mapping[str, float]) -> float:
    total = sum(field.worth * given.get(field.name, 0) for field in question.fields)
    # Only float noise goes: 100 / 7 a day for 28 years must still come to 20 pack-years.
    return float(f"{total:.15g}")
