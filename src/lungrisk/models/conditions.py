"""Groups of people that a model's declaration speaks of. An unknown value puts nobody in a group."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from lungrisk.arrays import Bools
from lungrisk.people.batch import People
from lungrisk.people.vocabulary import CURRENT, FORMER, NEVER

Who = Callable[[People], Bools]


@dataclass(frozen=True, eq=False)
class Outside:
    """People whose value is not in a range. Age counts in completed years."""

    variable: str
    low: float
    high: float
    text: str

    def __call__(self, people: People) -> Bools:
        values = np.floor(people["age"]) if self.variable == "age" else people[self.variable]
        return (values < self.low) | (values > self.high)


@dataclass(frozen=True, eq=False)
class Equal:
    """People with one value of a variable."""

    variable: str
    value: float
    text: str = ""

    def __call__(self, people: People) -> Bools:
        rows: Bools = people[self.variable] == self.value
        return rows


@dataclass(frozen=True, eq=False)
class NotAmong:
    """People with a known value that is none of these."""

    variable: str
    values: tuple[float, ...]
    text: str

    def __call__(self, people: People) -> Bools:
        values = people[self.variable]
        # Not `!=`, which an unknown value would meet.
        differs = ((values < allowed) | (values > allowed) for allowed in self.values)
        rows: Bools = reduce(np.bitwise_and, differs)
        return rows


@dataclass(frozen=True, eq=False)
class Whenever:
    who: Who
    text: str

    def __call__(self, people: People) -> Bools:
        return self.who(people)


class Contradictory(Whenever):
    """A limit that is no part of the model's scope: values that cannot all be right, which someone should correct."""


Condition = Outside | Equal | NotAmong | Whenever


def _range(low: float, high: float) -> str:
    return f"{low:g} to {high:g}" if low < 0 else f"{low:g}-{high:g}"


def developed_for(variable: str, low: float, high: float) -> Outside:
    return Outside(variable, low, high, f"{variable} outside the development range {_range(low, high)}")


def defined_for(variable: str, low: float, high: float) -> Outside:
    return Outside(variable, low, high, f"not defined for {variable} outside {_range(low, high)}")


def defined_from_age(age: float) -> Outside:
    return Outside("age", age, np.inf, f"not defined under the age of {age:g}")


def everyone(people: People) -> Bools:
    return np.ones(people.size, dtype=bool)


def has_smoked(people: People) -> Bools:
    return people["smoking_status"] > NEVER


never_smoked = Equal("smoking_status", NEVER)
has_family_history = Equal("family_lung_cancer", 1)


def quit_this_year(people: People) -> Bools:
    rows: Bools = (people["smoking_status"] == FORMER) & (people["quit_years"] < 1)
    return rows


def smoked_this_year(people: People) -> Bools:
    rows: Bools = (people["smoking_status"] == CURRENT) | quit_this_year(people)
    return rows


def quit_earlier(people: People) -> Bools:
    rows: Bools = (people["smoking_status"] == FORMER) & ~quit_this_year(people)
    return rows


RECENT_QUITTERS = Whenever(quit_this_year, "quit under a year ago, so scored as a current smoker")
