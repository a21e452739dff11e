"""From what was typed in the form to lungrisk's variables: units, ages and years, and what cannot be right."""

import math
from collections.abc import Collection, Mapping, Sequence

from lungrisk.people.dates import spell_date
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.scoring.typed import TypedPeople, WrongValue, by_plain_name, read_people
from lungrisk.selection.reasons import in_words
from lungrisk.web.questions import NOT_ASKED_IF, FormField, FormQuestion

DATE = "baseline_date"
# Where a fault is shown, for a variable that has no question of its own.
_QUESTION_FOR = {
    "birth_date": "age",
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
        # Whether the years since quitting come from a year or an age, and so may be out by up to one.
        self.is_quit_rough = False
        self._break_years = 0.0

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
        has_had_lung_cancer = self.typed.get("prior_lung_cancer") == "1"
        for question in questions[:1] if has_had_lung_cancer else questions:
            if self._is_hidden(question) or self.typed.get(f"{question.name}_unknown"):
                continue
            try:
                self._read_answer(question)
            except _WrongAnswer as error:
                self.errors[question.name] = str(error)
        return None if self.errors else self._person({question.name for question in questions})

    def _is_hidden(self, question: FormQuestion) -> bool:
        if question.only_if not in NOT_ASKED_IF:
            return False
        earlier_question, hiding_answers = NOT_ASKED_IF[question.only_if]
        return self.record.get(earlier_question) in hiding_answers

    def _person(self, asked: Collection[str]) -> TypedPeople | None:
        try:
            person = read_people([self.record.items()], self.variables)
        except WrongValue as error:
            fault = f"that comes to {self.record.get(error.name)}, but {error}"
            self._report(fault.rstrip("."), [error.name], asked)
            return None
        for reason, names in person.faults.items():
            self._report(str(reason), names, asked)
        return None if self.errors else person

    def _report(self, fault: str, names: list[str], asked: Collection[str]) -> None:
        """At the last question that gave one of these variables, and in the form's words for them."""
        plain = " ".join(in_words(word) if word in self.variables else word for word in fault.split())
        questions = [_QUESTION_FOR.get(name, name) for name in names]
        last_asked = next((question for question in reversed(questions) if question in asked), "age")
        self.errors.setdefault(last_asked, f"Check this: {plain}.")

    def _read_answer(self, question: FormQuestion) -> None:
        if question.choices is not None:
            self._read_choice(question.name, question.choices)
            return
        values = {field.name: self._value_in(field) for field in question.fields}
        given = {name: value for name, value in values.items() if value is not None}
        if not given:
            return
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

    def _read_choice(self, name: str, choices: Collection[str]) -> None:
        answer = self.typed.get(name)
        if not answer:
            return
        if answer not in choices:
            raise _WrongAnswer("Choose one of the answers.")
        self.record[name] = answer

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
        record = self.record | {"birth_date": spell_date(given["birth_date"])}
        age = float(read_people([record.items()], self.variables).people["age"][0])
        if math.isnan(age):
            raise _WrongAnswer("That date gives no age from 0 to 120 on the date of this assessment.")
        self.record["age"] = age

    def _read_amount(self, question: FormQuestion, given: dict[str, float]) -> None:
        for alternatives in (("cigarettes_per_day", "packs"), ("grams", "ounces")):
            _require_one_way([name for name in alternatives if given.get(name)])
        other_tobacco = [field for field in question.fields if field.is_folded and given.get(field.name)]
        self.converted = [f"{field.label.lower()} {given[field.name]:g}" for field in other_tobacco]
        self.record[question.name] = _total(question, given)

    def _read_years_smoked(self, given: dict[str, float]) -> None:
        if "smoking_years" in given:
            if given.get("breaks") and "smoking_start_age" not in given:
                raise _WrongAnswer("The total already leaves out any breaks. Set the breaks to 0.")
            self.record["smoking_years"] = given["smoking_years"]
        # With breaks of an unknown length, the start does not give the years.
        if "smoking_start_age" in given and "breaks" in given:
            self.record["smoking_start_age"] = given["smoking_start_age"]
            self._break_years = given["breaks"]
            if self.record.get("smoking_status") == "current":
                self._work_out_years_smoked(quit_years=0)

    def _work_out_years_smoked(self, quit_years: float) -> None:
        if "age" not in self.record or "smoking_start_age" not in self.record:
            return
        age_at_stopping = float(self.record["age"]) - quit_years
        years = round(age_at_stopping - float(self.record["smoking_start_age"]) - self._break_years, 6)
        if years < 0:
            raise _WrongAnswer(
                "The age at starting, the breaks and the time since stopping add up to more than your age."
            )
        total = float(self.record.setdefault("smoking_years", years))
        if abs(total - years) > 1:
            raise _WrongAnswer(f"Those ages and breaks give {years:g} years of smoking, which is not the total given.")

    def _read_time_since_quitting(self, given: dict[str, float]) -> None:
        _require_one_way(given)
        if "quit_years" in given:
            years = given["quit_years"]
        elif "quit_year" in given:
            years = float(str(self.record[DATE])[:4]) - given["quit_year"]
        elif "age" in self.record:
            years = float(self.record["age"]) - given["quit_age"]
        else:
            return
        if years < 0:
            raise _WrongAnswer("That is in the future.")
        self.is_quit_rough = "quit_years" not in given
        self.record["quit_years"] = years = round(years, 6)
        self._work_out_years_smoked(years)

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
    return round(sum(field.worth * given.get(field.name, 0) for field in question.fields), 6)
