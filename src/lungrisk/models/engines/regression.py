"""Models whose terms are expressions: logistic, Cox, boosted trees, and another model recalibrated."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.expressions.evaluation import evaluate
from lungrisk.expressions.possibilities import Columns, Possible, possible
from lungrisk.expressions.tree import Call, Node, Reference, references
from lungrisk.models.arithmetic import cox_risk, logistic
from lungrisk.models.conditions import Who
from lungrisk.models.engines.trees import Trees
from lungrisk.models.model import Formula
from lungrisk.people.batch import People
from lungrisk.spans import Span, as_span, has_spans, through
from lungrisk.stats.updating import cloglog, logit_of

Link = Literal["logit", "cloglog"]


def without_guessing(node: Node) -> Node:
    """SQL's CASE sends a missing value to its ELSE, which would score it as if it were known."""
    if not isinstance(node, Call):
        return node
    operator = "strict_case" if node.operator == "case" else node.operator
    return Call(operator, tuple(map(without_guessing, node.arguments)), node.type)


def values_of(term: Node, people: People) -> Floats:
    if not has_spans(*(people[reference.key] for reference in references(term))):
        return evaluate(term, lambda reference: people[reference.key], people.size)

    def column(reference: Reference) -> Possible:
        span = as_span(people[reference.key])
        return Possible(span.low, span.high, np.isnan(span.low))

    bounds = possible(term, Columns(people.size, column, lambda reference: people[reference.key]))
    return Span(bounds.low, bounds.high)  # type: ignore[return-value]


def _needs(name: str, terms: list[Node], people: People) -> Bools:
    """A missing value matters only to those for whom it leaves a term unknown."""
    needed = ~people.fillable(name)
    if not needed.all():
        for term in terms:
            needed |= np.isnan(values_of(term, people))
    return needed


def needed_by(terms: Iterable[Node]) -> dict[str, Who]:
    """Each input of these terms."""
    using: dict[str, list[Node]] = {}
    for term in terms:
        for name in dict.fromkeys(reference.key for reference in references(term)):
            using.setdefault(name, []).append(term)
    return {name: partial(_needs, name, terms) for name, terms in using.items()}


@dataclass(frozen=True)
class Linear:
    constant: float
    terms: tuple[tuple[Node, float], ...]

    def __call__(self, person: People) -> Floats:
        predictor = np.full(person.size, self.constant, dtype=float)
        for term, coefficient in self.terms:
            predictor += coefficient * values_of(term, person)
        return predictor


@dataclass(frozen=True)
class Logistic:
    predictor: Linear

    def __call__(self, person: People, horizon: float) -> Floats:
        return logistic(self.predictor(person))


@dataclass(frozen=True)
class Boosted:
    features: tuple[Node, ...]
    trees: Trees
    slope: float
    centre: float

    def __call__(self, person: People) -> Floats:
        return self.slope * self.trees.margin([values_of(feature, person) for feature in self.features]) - self.centre


@dataclass(frozen=True)
class Hazard:
    predictor: Linear | Boosted
    # The survival at each horizon, by the condition of its stratum; without strata, under None.
    baselines: Mapping[Node | None, Mapping[float, float]]

    def baseline(self, person: People, horizon: float) -> Floats | float:
        """The cumulative hazard; NaN for someone who is not in exactly one stratum."""
        if None in self.baselines:
            return -math.log(self.baselines[None][horizon])
        strata = [
            (values_of(condition, person), survival[horizon])
            for condition, survival in self.baselines.items()
            if condition is not None
        ]
        hazard = sum(is_in * -math.log(survival) for is_in, survival in strata)
        return np.where(sum(is_in for is_in, _ in strata) == 1, hazard, np.nan)


@dataclass(frozen=True)
class Cox:
    event: Hazard

    def __call__(self, person: People, horizon: float) -> Floats:
        relative = np.exp(self.event.predictor(person))
        risk: Floats = -np.expm1(-self.event.baseline(person, horizon) * relative)
        return risk


def on_link(result: Floats, link: Link, *, is_risk: bool) -> Floats:
    """A score is on either scale already."""
    if not is_risk:
        return result
    return through(cloglog if link == "cloglog" else logit_of, result)


@dataclass(frozen=True)
class Recalibrated:
    base: Formula
    base_horizon: float
    base_is_risk: bool
    link: Link
    slope: float
    # The intercept, and any added terms.
    added: Linear

    def __call__(self, person: People, horizon: float) -> Floats:
        before = on_link(self.base(person, self.base_horizon), self.link, is_risk=self.base_is_risk)
        predictor = self.slope * before + self.added(person)
        return logistic(predictor) if self.link == "logit" else cox_risk(math.exp(-1), predictor)
