"""The ages at which a rule can select someone, read from its condition."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lungrisk.arrays import Bools
from lungrisk.cohorts.cohort import OLDEST
from lungrisk.cohorts.sample import Sample
from lungrisk.expressions.evaluation import evaluate
from lungrisk.expressions.tree import Call, Constant, Node, references

_AGES = np.arange(151.0)


@dataclass(frozen=True)
class AgeLimits:
    """In completed years, inclusive. `high` is infinite where there is no upper limit."""

    low: float
    high: float

    def __str__(self) -> str:
        if self.low == self.high:
            return f"{self.low:g}"
        if math.isinf(self.high):
            return f"{self.low:g} or more"
        return f"{self.low:g}-{self.high:g}" if self.low else f"up to {self.high:g}"

    @property
    def condition(self) -> str:
        return f"age >= {self.low:g}" if math.isinf(self.high) else f"age BETWEEN {self.low:g} AND {self.high:g}"

    def admit(self, sample: Sample) -> Bools:
        """An unknown age puts nobody outside; one of "80 or more" is outside a limit of 80."""
        age = np.floor(sample.trait("age"))
        return ~((age < self.low) | (np.fmax(age, np.floor(sample.trait(OLDEST))) > self.high))


def age_limits_of(condition: Node) -> AgeLimits | None:
    """The youngest and the oldest for whom the condition could hold; None if age rules nobody out."""
    possible = _AGES[evaluate(_of_age_alone(condition), lambda _: _AGES, _AGES.size) != 0]
    if not possible.size or (possible[0], possible[-1]) == (_AGES[0], _AGES[-1]):
        return None
    return AgeLimits(float(possible[0]), math.inf if possible[-1] == _AGES[-1] else float(possible[-1]))


def _of_age_alone(node: Node) -> Node:
    """The condition, with every test of anything but age made unknown."""
    if all(reference.key == "age" for reference in references(node)):
        return node
    if isinstance(node, Call) and node.operator in ("and", "or", "not"):
        return replace(node, arguments=tuple(map(_of_age_alone, node.arguments)))
    return Constant(None, "truth")
