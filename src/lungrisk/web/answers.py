"""From what was typed in the form to lungrisk's variables: units, ages and years, and what cannot be right."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from lungrisk.people.batch import People
from lungrisk.people.dates import spell_date
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.scoring.typed import WrongValue, faults_of, read_people
from lungrisk.selection.reasons import in_words
from lungrisk.web.questions import NOT_ASKED_IF, Box, Question

DATE = "baseline_date"
_HOMES = {"birth_date": "age", "smoking_start_age": "smoking_years", "pack_years": "smoking_years", "bmi": "weight"}


class _Wrong(Exception):
    """Of the question that is being read."""


@dataclass
class Answers:
    typed: Mapping[str, str]
    variables: Mapping[str, Variable]
    record: dict[str, float | str] = field(default_factory=dict)
    # By question.
    errors: dict[str, str] = field(default_factory=dict)
    converted: list[str] = field(default_factory=list)
    # Whether the years since quitting come from a year or an age, and so may be out by up to one.
    is_quit_rough: bool = False
    _breaks: float = 0

    def read(self, questions: Sequence[Question]) -> People | None:
        """None if there are errors."""
        day = VARIABLES[DATE].value_of(self.typed.get(DATE, ""))
        if day is None:
            self.errors[DATE] = "Give the date of this assessment."
            return None
        self.record[DATE] = spell_date(day)
        for question in questions[: 1 if self.typed.get("prior_lung_cancer") == "1" else None]:
            parent, hiding = NOT_ASKED_IF.get(question.only_if, ("", ()))
            if self.record.get(parent) in hiding or self.typed.get(f"{question.name}_unknown"):
                continue
            try:
                self._read(question)
            except _Wrong as error:
                self.errors[question.name] = str(error)
        return None if self.errors else self._checked({it.name for it in questions})

    def _checked(self, asked: set[str]) -> People | None:
        try:
            people = read_people([self.record], self.variables)
            faults = {str(reason): names for reason, names in faults_of(people).items()}
        except WrongValue as error:
            faults = {f"that comes to {self.record.get(error.name)}, but {error}".rstrip("."): [error.name]}
        for text, names in faults.items():
            plain = " ".join(in_words(word) if word in self.variables else word for word in text.split())
            homes = [it for name in names if (it := _HOMES.get(name, name)) in asked] or ["age"]
            self.errors.setdefault(homes[-1], f"Check this: {plain}.")
        return None if faults else people

    def _read(self, question: Question) -> None:
        if question.choices is not None:
            if answer := self.typed.get(question.name):
                if answer not in question.choices:
                    raise _Wrong("Choose one of the answers.")
                self.record[question.name] = answer
            return
        given = {box.name: it for box in question.boxes if (it := self._value(box)) is not None}
        readers: dict[str, Callable[[Question, dict[str, float]], None]] = {
            "age": self._age,
            "cigarettes_per_day": self._amount,
            "smoking_years": self._duration,
            "quit_years": self._stop,
            "height": self._measure,
            "weight": self._measure,
        }
        if given and question.name in readers:
            readers[question.name](question, given)
        else:
            self.record |= given

    def _value(self, box: Box) -> float | None:
        text = self.typed.get(box.name, "")
        if math.isnan(box.variable.read(text)):
            return None
        if (value := box.variable.value_of(text)) is None:
            raise _Wrong(f"“{box.label}” must be {box.variable.allowed}.")
        return value

    def _age(self, question: Question, given: dict[str, float]) -> None:
        _one_way(given)
        if "age" in given:
            self.record["age"] = given["age"]
            return
        people = read_people([{**self.record, "birth_date": spell_date(given["birth_date"])}], self.variables)
        if people.unknown("age")[0]:
            raise _Wrong("That date gives no age from 0 to 120 on the date of this assessment.")
        self.record["age"] = float(people["age"][0])

    def _amount(self, question: Question, given: dict[str, float]) -> None:
        for pair in (("cigarettes_per_day", "packs"), ("grams", "ounces")):
            _one_way({name: it for name in pair if (it := given.get(name))})
        self.converted = [
            f"{it.label.lower()} {given[it.name]:g}" for it in question.boxes if it.is_folded and given.get(it.name)
        ]
        self.record[question.name] = _total(question, given)

    def _duration(self, question: Question, given: dict[str, float]) -> None:
        if "smoking_years" in given:
            if given.get("breaks") and "smoking_start_age" not in given:
                raise _Wrong("The total already leaves out any breaks. Set the breaks to 0.")
            self.record["smoking_years"] = given["smoking_years"]
        # With breaks of an unknown length, the start does not give the years.
        if given.keys() >= {"smoking_start_age", "breaks"}:
            self.record["smoking_start_age"], self._breaks = given["smoking_start_age"], given["breaks"]
            if self.record.get("smoking_status") == "current":
                self._work_out_years(0)

    def _work_out_years(self, quit: float) -> None:
        if not self.record.keys() >= {"age", "smoking_start_age"}:
            return
        years = round(float(self.record["age"]) - quit - float(self.record["smoking_start_age"]) - self._breaks, 6)
        if years < 0:
            raise _Wrong("The age at starting, the breaks and the time since stopping add up to more than your age.")
        if abs(float(self.record.setdefault("smoking_years", years)) - years) > 1:
            raise _Wrong(f"Those ages and breaks give {years:g} years of smoking, which is not the total given.")

    def _stop(self, question: Question, given: dict[str, float]) -> None:
        _one_way(given)
        now = {"quit_year": float(str(self.record[DATE])[:4]), "quit_age": self.record.get("age")}
        ((name, value),) = given.items()
        if name in now:
            if now[name] is None:
                return
            value, self.is_quit_rough = round(float(now[name] or 0) - value, 6), True
        if value < 0:
            raise _Wrong("That is in the future.")
        self.record["quit_years"] = value
        self._work_out_years(value)

    def _measure(self, question: Question, given: dict[str, float]) -> None:
        metric, large, small = (box.name for box in question.boxes[:3])
        _one_way({name if name in (metric, "bmi") else "imperial": it for name, it in given.items()})
        if given.get(large, 0) % 1:
            raise _Wrong(f"Give whole {large}, and the rest as {small}.")
        if given.get(large) and given.get(small, 0) * question.boxes[2].worth >= question.boxes[1].worth - 1e-9:
            raise _Wrong(f"With {large}, give only the {small} that are left over.")
        self.record |= given if "bmi" in given else {metric: _total(question, given)}


def _one_way(given: Mapping[str, float]) -> None:
    if len(given) > 1:
        raise _Wrong("Answer in one way only, and empty the other.")


def _total(question: Question, given: Mapping[str, float]) -> float:
    return round(sum(box.worth * given.get(box.name, 0) for box in question.boxes), 6)
