"""The form that QCancer and CanPredict share: a Cox model for each sex, with fractional polynomials.

    risk = 1 − baseline survival ^ exp(Σ coefficient × term)

A term is a product, joined by ":", of a polynomial term (`age_1`), an indicator (`smoking=light`,
`ethnicity=indian`, `alcohol=2`) or a variable as it stands (`copd`).
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from lungrisk.arrays import Bools, Floats, anyone
from lungrisk.errors import InputError
from lungrisk.models.arithmetic import cox_risk
from lungrisk.models.conditions import Equal, Outside, Who
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CURRENT, FEMALE, FORMER, MALE
from lungrisk.polynomials import logs_in, polynomial_term
from lungrisk.spans import has_spans, through
from lungrisk.wording import listed, suggestion

# The amounts of a current smoker's classes: from, and below.
AMOUNTS = {"light": (0, 10), "moderate": (10, 20), "heavy": (20, np.inf)}
_SMOKING_CLASSES = ("former", *AMOUNTS)


@dataclass(frozen=True, kw_only=True)
class Polynomial:
    """Of x = (value + shift) / scale. Power 0 means ln x, and a repeated power is multiplied by ln x."""

    shift: float = 0
    scale: float
    powers: tuple[float, ...]
    centres: tuple[float, ...]
    # A value outside these counts as the nearer one.
    clamp: tuple[float, float] | None = None

    def term(self, values: Floats, place: int) -> Floats:
        """The centred term whose power is at this place."""
        if self.clamp is not None:
            low, high = self.clamp
            values = np.minimum(np.maximum(values, low), high)
        scaled = (values + self.shift) / self.scale
        transform = partial(polynomial_term, powers=self.powers, place=place)
        return through(transform, scaled, partial(self._turning_points, place)) - self.centres[place]

    def _turning_points(self, place: int) -> tuple[float, ...]:
        """x^p × (ln x)^k can turn only where ln x is 0 or −k / p."""
        power = self.powers[place]
        return (1, math.exp(-logs_in(self.powers, place) / power)) if power else (1,)


class Factor(NamedTuple):
    variable: str
    # At most one is set: which term of the variable's polynomial, its level, or the smoking class.
    place: int | None = None
    level: float | None = None
    smoking: str | None = None

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.variable, "cigarettes_per_day") if self.smoking in AMOUNTS else (self.variable,)


class WeightedTerm(NamedTuple):
    """The product of its factors, times a coefficient."""

    factors: tuple[Factor, ...]
    coefficient: float


def parse_term(
    term: str, polynomials: Mapping[str, Polynomial], variables: Mapping[str, Variable]
) -> tuple[Factor, ...]:
    return tuple(_factor(text.strip(), polynomials, variables) for text in term.split(":"))


def _factor(text: str, polynomials: Mapping[str, Polynomial], variables: Mapping[str, Variable]) -> Factor:
    polynomial_terms = {
        f"{name}_{place + 1}": Factor(name, place)
        for name, polynomial in polynomials.items()
        for place in range(len(polynomial.powers))
    }
    if text in polynomial_terms:
        return polynomial_terms[text]
    name, equals, word = (part.strip() for part in text.partition("="))
    if name == "smoking":
        if word not in _SMOKING_CLASSES:
            raise InputError(f"the term {text} needs a class of {listed(_SMOKING_CLASSES, 'or')}.")
        return Factor("smoking_status", smoking=word)
    if text in _SMOKING_CLASSES:
        raise InputError(f"the term {text} must be written smoking={text}.")
    if name not in variables:
        raise InputError(f"the term {text} names no variable.{suggestion(name, [*variables, *polynomial_terms])}")
    variable = variables[name]
    level = variable.value_of(word)
    if level is None and (equals or variable.levels):
        raise InputError(f"the term {text} needs the form {name}=value, where the value is {variable.allowed}.")
    return Factor(name, level=level)


def _smokes(smoking_class: str, person: People) -> Bools:
    least, below = AMOUNTS[smoking_class]
    amount = person["cigarettes_per_day"]
    rows: Bools = (person["smoking_status"] == CURRENT) & (amount >= least) & (amount < below)
    return rows


def in_class(sex: float, smoking_class: str, person: People) -> Bools:
    rows: Bools = (person["sex"] == sex) & _smokes(smoking_class, person)
    return rows


def _if_finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)


@dataclass(frozen=True)
class Equation:
    """The Cox model of one sex."""

    polynomials: Mapping[str, Polynomial]
    terms: tuple[WeightedTerm, ...]
    baseline_survival: Mapping[float, float]

    def risk(self, person: People, horizon: float) -> Floats:
        return cox_risk(self.baseline_survival[horizon], self._linear_predictor(person))

    def _linear_predictor(self, person: People) -> Floats:
        values = {factor: self.value(person, factor) for factor in self._factors}
        predictor = np.zeros(person.size)
        for factors, coefficient in self._terms_in_use:
            predictor += math.prod((values[factor] for factor in factors), start=coefficient)
        return through(_if_finite, predictor)

    def value(self, person: People, factor: Factor) -> Floats | Bools:
        """Age counts in completed years."""
        values = np.floor(person["age"]) if factor.variable == "age" else person[factor.variable]
        if factor.place is not None:
            return self.polynomials[factor.variable].term(values, factor.place)
        if factor.smoking == "former":
            return np.equal(values, FORMER)
        if factor.smoking is not None:
            return _smokes(factor.smoking, person)
        if factor.level is not None:
            return np.equal(values, factor.level)
        return values

    @cached_property
    def _terms_in_use(self) -> list[WeightedTerm]:
        """A term whose coefficient is 0 needs no input."""
        return [term for term in self.terms if term.coefficient]

    @cached_property
    def _factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for term in self._terms_in_use for factor in term.factors))

    @property
    def inputs(self) -> list[str]:
        return [name for factor in self._factors for name in factor.inputs]


@dataclass(frozen=True)
class EachSex:
    female: Equation
    male: Equation

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(["age", "sex", *self.female.inputs, *self.male.inputs]))

    @property
    def needed_by(self) -> dict[str, Who]:
        """An input of one sex's equation is needed by that sex; and an amount that sets only a class, by smokers."""
        female_inputs, male_inputs = set(self.female.inputs), set(self.male.inputs)
        needed_by: dict[str, Who] = {
            name: Equal("sex", FEMALE if name in female_inputs else MALE)
            for name in (female_inputs ^ male_inputs) - {"age", "sex"}
        }
        terms = (*self.female.terms, *self.male.terms)
        if not any(factor.variable == "cigarettes_per_day" for term in terms for factor in term.factors):
            needed_by["cigarettes_per_day"] = Equal("smoking_status", CURRENT)
        return needed_by

    @property
    def cautions(self) -> tuple[Outside, ...]:
        polynomials = (*self.female.polynomials.items(), *self.male.polynomials.items())
        clamps = dict.fromkeys((name, polynomial.clamp) for name, polynomial in polynomials if polynomial.clamp)
        return tuple(
            Outside(name, low, high, f"{name} outside {low:g}-{high:g} scored as the nearer of the two")
            for name, (low, high) in clamps
        )

    def __call__(self, person: People, horizon: float) -> Floats:
        if has_spans(*person.values.values()):
            return np.where(person["sex"] == MALE, self.male.risk(person, horizon), self.female.risk(person, horizon))
        risk = np.empty(person.size)
        for equation, rows in ((self.female, person["sex"] == FEMALE), (self.male, person["sex"] == MALE)):
            if anyone(rows):
                risk[rows] = equation.risk(person.take(rows), horizon)
        return risk
