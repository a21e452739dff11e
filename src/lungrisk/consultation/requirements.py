"""A rule taken apart into what it requires of one person, and whether each part holds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, product

from lungrisk.expressions.tree import Call, Node, Reference, column_of, references
from lungrisk.models.model import ModelAt
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import NEVER
from lungrisk.scoring.rule_bounds import RuleBounds
from lungrisk.scoring.scope import RISK
from lungrisk.selection.reasons import compared_with_a_number, joined_by

_OPPOSITES = {">=": "<", ">": "<=", "<=": ">", "<": ">=", "=": "<>", "<>": "=", "and": "or", "or": "and"}


@dataclass(frozen=True, eq=False)
class RuleCondition:
    """A part of a rule with no AND, OR or NOT left in it."""

    # None while it is open.
    holds: bool | None
    # The variables that it reads, those of its models included.
    inputs: tuple[str, ...]
    # For a comparison with a number: what is compared, and how. A flag is compared with 1.
    subject: Variable | ModelAt | None = None
    operator: str = ""
    limit: float = math.nan

    @property
    def variable(self) -> str | None:
        return self.subject.name if isinstance(self.subject, Variable) else None

    @property
    def model_column(self) -> str | None:
        return self.subject.column if isinstance(self.subject, ModelAt) else None

    @property
    def is_lower_limit(self) -> bool:
        return self.operator in (">=", ">")

    @property
    def is_upper_limit(self) -> bool:
        return self.operator in ("<=", "<")

    @property
    def needs_smoking(self) -> bool:
        """Whether it is a smoking status that no never-smoker has."""
        if self.variable != "smoking_status":
            return False
        return self.operator == ("<>" if self.limit == NEVER else "=")


# Conditions that must all hold.
Way = tuple[RuleCondition, ...]


def way_holds(way: Way) -> bool | None:
    outcomes = {condition.holds for condition in way}
    if False in outcomes:
        return False
    return None if None in outcomes else True


@dataclass(frozen=True)
class Requirement:
    """One of the things that a rule needs. Any of its ways will do."""

    ways: tuple[Way, ...]

    @property
    def holds(self) -> bool | None:
        outcomes = set(map(way_holds, self.ways))
        if True in outcomes:
            return True
        return None if None in outcomes else False

    @property
    def only_condition(self) -> RuleCondition | None:
        conditions = [*chain.from_iterable(self.ways)]
        return conditions[0] if len(conditions) == 1 else None

    @property
    def nearest_ways(self) -> tuple[Way, ...]:
        """Without any way that still needs all that another needs, and more."""
        needs = [{condition for condition in way if not condition.holds} for way in self.ways]
        return tuple(
            way
            for way, its_needs in zip(self.ways, needs, strict=True)
            if not any(other < its_needs for other in needs)
        )

    @property
    def failed_age_limit(self) -> RuleCondition | None:
        """The nearest one, if age alone closes every way."""
        limits = []
        for way in self.ways:
            failed = [condition for condition in way if condition.variable == "age" and condition.holds is False]
            if not failed:
                return None
            limits.append(failed[0])
        if all(limit.is_lower_limit for limit in limits):
            return min(limits, key=lambda condition: condition.limit)
        if all(limit.is_upper_limit for limit in limits):
            return max(limits, key=lambda condition: condition.limit)
        return None

    @property
    def open_conditions(self) -> list[RuleCondition]:
        """Those on which it still hangs."""
        if self.holds is not None:
            return []
        open_ways = [way for way in self.nearest_ways if way_holds(way) is None]
        return [condition for way in open_ways for condition in way if condition.holds is None]


def requirements_of(bounds: RuleBounds) -> list[Requirement]:
    parts = joined_by("and", bounds.rule.condition)
    return [Requirement(tuple(_ways(bounds, part, is_negated=False))) for part in parts]


def _ways(bounds: RuleBounds, node: Node, *, is_negated: bool) -> Iterator[Way]:
    if not (isinstance(node, Call) and node.operator in ("and", "or", "not")):
        yield (_condition(bounds, node, is_negated=is_negated),)
        return
    if node.operator == "not":
        yield from _ways(bounds, node.arguments[0], is_negated=not is_negated)
        return
    operator = _OPPOSITES[node.operator] if is_negated else node.operator
    ways_by_part = [_ways(bounds, part, is_negated=is_negated) for part in node.arguments]
    if operator == "or":
        yield from chain.from_iterable(ways_by_part)
        return
    for ways in product(*ways_by_part):
        yield tuple(chain.from_iterable(ways))


def _condition(bounds: RuleBounds, node: Node, *, is_negated: bool) -> RuleCondition:
    models = {RISK + model.column: model for model in bounds.rule.models}
    inputs: list[str] = []
    for reference in references(node):
        inputs += models[reference.key].model.inputs if reference.key in models else [column_of(reference)]
    holds = _holds(bounds, node, is_negated=is_negated)
    comparison = (node, "=", 1.0) if isinstance(node, Reference) else compared_with_a_number(node)
    if comparison is None:
        return RuleCondition(holds, tuple(dict.fromkeys(inputs)))
    reference, operator, limit = comparison
    subject = models.get(reference.key) or bounds.variables.get(reference.key)
    return RuleCondition(holds, tuple(inputs), subject, _OPPOSITES[operator] if is_negated else operator, limit)


def _holds(bounds: RuleBounds, node: Node, *, is_negated: bool) -> bool | None:
    outcome = bounds.condition(Call("not", (node,), "truth") if is_negated else node)
    if outcome.must_hold[0]:
        return True
    return None if outcome.can_hold[0] else False
