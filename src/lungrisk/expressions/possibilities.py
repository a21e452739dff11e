"""What an expression could give, when some of its columns are known only to lie within a range."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.expressions.evaluation import STRICT, Column, evaluate
from lungrisk.expressions.tree import Call, Constant, Node, Reference
from lungrisk.spans import NotBoundable, Span


@dataclass(frozen=True)
class Possible:
    """Both ends are NaN where the result can only be NULL."""

    low: Floats
    high: Floats
    may_be_null: Bools

    @classmethod
    def exactly(cls, values: Floats) -> "Possible":
        return cls(values, values, np.isnan(values))

    @property
    def can_hold(self) -> Bools:
        return self.high > 0

    @property
    def can_fail(self) -> Bools:
        return np.asarray(self.low == 0)

    @property
    def must_hold(self) -> Bools:
        return (self.low > 0) & ~self.may_be_null

    @property
    def is_open(self) -> Bools:
        """Whether more than one result is possible."""
        return (self.low < self.high) | (self.may_be_null & ~np.isnan(self.low))


@dataclass(frozen=True)
class PossibleTruth:
    """The same for a condition, as flags, which are many times quicker to combine than numbers."""

    can_hold: Bools
    can_fail: Bools
    may_be_null: Bools

    @property
    def low(self) -> Floats:
        return self._as_numbers(~self.can_fail)

    @property
    def high(self) -> Floats:
        return self._as_numbers(self.can_hold)

    @property
    def must_hold(self) -> Bools:
        return self.can_hold & ~(self.can_fail | self.may_be_null)

    @property
    def is_open(self) -> Bools:
        return (self.can_hold & self.can_fail) | (self.may_be_null & (self.can_hold | self.can_fail))

    def _as_numbers(self, flags: Bools) -> Floats:
        numbers = flags.astype(float)
        numbers[~(self.can_hold | self.can_fail)] = np.nan
        return numbers


PossibleResult = Possible | PossibleTruth


@dataclass(frozen=True)
class Columns:
    size: int
    numbers: Callable[[Reference], Possible]
    # Text, with None where it is unknown.
    words: Callable[[Reference], Column]


def possible(node: Node, columns: Columns) -> PossibleResult:
    if isinstance(node, Reference) and node.type != "text":
        return columns.numbers(node)
    if isinstance(node, Constant) and isinstance(node.value, float):
        values = np.broadcast_to(node.value, columns.size)
        return Possible(values, values, np.zeros(columns.size, dtype=bool))
    if not isinstance(node, Call):
        return Possible.exactly(evaluate(node, columns.words, columns.size))
    if any(argument.type == "text" for argument in node.arguments):
        return _of_text(node, columns)
    parts = [possible(argument, columns) for argument in node.arguments]
    if node.operator in _NULL_AWARE:
        return _NULL_AWARE[node.operator](*parts)
    if node.type == "truth":
        return _comparison(node.operator, *parts)
    if node.operator == "floor" and _is_finite(parts[0]):
        return _rounded_down(parts[0])
    with np.errstate(all="ignore"):
        return _arithmetic(node, parts)


def _anything(node: Node, size: int) -> Possible:
    low, high = (0, 1) if node.type == "truth" else (-np.inf, np.inf)
    return Possible(np.full(size, low, float), np.full(size, high, float), np.zeros(size, dtype=bool))


def _where(rows: Bools, then: Possible, otherwise: Possible) -> Possible:
    return Possible(
        np.where(rows, then.low, otherwise.low),
        np.where(rows, then.high, otherwise.high),
        np.where(rows, then.may_be_null, otherwise.may_be_null),
    )


def _of_text(node: Call, columns: Columns) -> Possible:
    """Text has no order to bound, so it is either known or could be anything."""
    is_open = np.zeros(columns.size, dtype=bool)

    def column(reference: Reference) -> Column:
        if reference.type == "text":
            words = columns.words(reference)
            is_open[np.equal(words, np.array(None))] = True
            return words
        numbers = columns.numbers(reference)
        is_open[numbers.is_open] = True
        return numbers.low

    known = Possible.exactly(evaluate(node, column, columns.size))
    return _where(is_open, _anything(node, columns.size), known)


def _nulls_among(parts: list[PossibleResult]) -> tuple[Bools, Bools]:
    """The rows in which some part may be NULL, and those in which one can be nothing else."""
    may_be_null = reduce(np.logical_or, (part.may_be_null for part in parts))
    if not may_be_null.any():
        return may_be_null, may_be_null
    return may_be_null, reduce(np.logical_or, (np.isnan(part.low) for part in parts if part.may_be_null.any()))


def _comparison(operator: str, left: PossibleResult, right: PossibleResult) -> PossibleTruth:
    """A comparison of ranges is exact, and is NULL only where a side is."""
    if operator == "<>":
        equal = _comparison("=", left, right)
        return PossibleTruth(equal.can_fail, equal.can_hold, equal.may_be_null)
    if operator in ("<", "<="):
        return _comparison(operator.replace("<", ">"), right, left)
    may_be_null, is_null = _nulls_among([left, right])
    compare = STRICT[operator]
    if left.low is left.high and right.low is right.high:
        can_hold = must_hold = compare(left.low, right.low)
    elif operator == "=":
        can_hold = (left.low <= right.high) & (right.low <= left.high)
        must_hold = (left.low == right.high) & (left.high == right.low)
    else:
        can_hold = compare(left.high, right.low)
        must_hold = compare(left.low, right.high)
    # No comparison with NaN holds, and none should fail.
    return PossibleTruth(can_hold, ~(must_hold | is_null), may_be_null | is_null)


def _is_finite(part: PossibleResult) -> bool:
    return bool(np.isfinite(part.low).all() and (part.high is part.low or np.isfinite(part.high).all()))


def _rounded_down(part: PossibleResult) -> Possible:
    """As `_arithmetic` would, in a third of the steps. Every limit of age takes it."""
    low = np.floor(part.low)
    return Possible(low, low if part.high is part.low else np.floor(part.high), part.may_be_null)


def _arithmetic(node: Call, parts: list[PossibleResult]) -> Possible:
    operation = STRICT[node.operator]
    may_be_null, is_null = _nulls_among(parts)
    exact = np.asarray(operation(*(part.low for part in parts)), dtype=float)
    is_defined = np.isfinite(exact) & ~is_null
    low = high = exact if is_defined.all() else np.where(is_defined, exact, np.nan)
    is_wide = np.zeros_like(is_null)
    for part in parts:
        if part.low is not part.high:
            is_wide |= (part.low != part.high) & ~is_null
    if is_wide.any():
        span: Any
        try:
            span = operation(*(Span(part.low, part.high) for part in parts))
        except NotBoundable:
            span = _anything(node, is_wide.size)
        # An end that is NaN could be anything.
        low = np.where(is_wide, np.fmax(span.low, -np.inf), low)
        high = np.where(is_wide, np.fmin(span.high, np.inf), high)
        may_be_undefined = np.isinf(low) | np.isinf(high)
        if node.operator == "sqrt":
            may_be_undefined |= parts[0].low < 0
        may_be_null = may_be_null | (is_wide & may_be_undefined)
    return Possible(low, high, may_be_null | np.isnan(low))


def _and(left: PossibleResult, right: PossibleResult) -> PossibleResult:
    # NULL AND FALSE is FALSE.
    null_by_left = left.may_be_null & (right.can_hold | right.may_be_null)
    null_by_right = right.may_be_null & (left.can_hold | left.may_be_null)
    return PossibleTruth(left.can_hold & right.can_hold, left.can_fail | right.can_fail, null_by_left | null_by_right)


def _or(left: PossibleResult, right: PossibleResult) -> PossibleResult:
    # NULL OR TRUE is TRUE.
    null_by_left = left.may_be_null & (right.can_fail | right.may_be_null)
    null_by_right = right.may_be_null & (left.can_fail | left.may_be_null)
    return PossibleTruth(left.can_hold | right.can_hold, left.can_fail & right.can_fail, null_by_left | null_by_right)


def _all(*parts: PossibleResult) -> PossibleResult:
    return reduce(_and, parts)


def _any(*parts: PossibleResult) -> PossibleResult:
    return reduce(_or, parts)


def _among(choices: list[tuple[Bools, PossibleResult]]) -> Possible:
    """Each choice, with the rows that could reach it."""
    low = reduce(np.fmin, (np.where(rows, choice.low, np.nan) for rows, choice in choices))
    high = reduce(np.fmax, (np.where(rows, choice.high, np.nan) for rows, choice in choices))
    return Possible(low, high, reduce(np.logical_or, (rows & choice.may_be_null for rows, choice in choices)))


def _case(*parts: PossibleResult, strict: bool = False) -> Possible:
    reached, choices = np.ones(parts[0].low.size, dtype=bool), []
    for condition, result in zip(parts[:-1:2], parts[1::2], strict=True):
        choices.append((reached & condition.can_hold, result))
        if strict:
            choices.append((reached & condition.may_be_null, Possible.exactly(np.full(reached.size, np.nan))))
            reached = reached & condition.can_fail
        else:
            reached = reached & (condition.can_fail | condition.may_be_null)
    return _among([*choices, (reached, parts[-1])])


def _coalesce(*parts: PossibleResult) -> Possible:
    reached, choices = np.ones(parts[0].low.size, dtype=bool), []
    for part in parts:
        choices.append((reached, part))
        reached = reached & part.may_be_null
    first_known = _among(choices)
    return Possible(first_known.low, first_known.high, reached)


_NULL_AWARE: dict[str, Callable[..., PossibleResult]] = {
    "and": _all,
    "or": _any,
    "not": lambda truth: Possible(1 - truth.high, 1 - truth.low, truth.may_be_null),
    "is_null": lambda part: PossibleTruth(part.may_be_null, ~np.isnan(part.low), np.zeros_like(part.may_be_null)),
    "case": _case,
    "strict_case": lambda *parts: _case(*parts, strict=True),
    "coalesce": _coalesce,
}
