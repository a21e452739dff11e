"""Interval arithmetic on arrays, so that a formula written for values also gives bounds for ranges of them.

A span holds every result that values within its inputs' spans could give. It is exact where each input occurs
once in the formula, and otherwise wider than it need be. A truth is a span within 0 and 1.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from lungrisk.arrays import Floats


class NotBoundable(Exception):
    """The formula did something with a range for which no bound is known."""


class Span(NDArrayOperatorsMixin):
    __slots__ = ("high", "low")

    def __init__(self, low: Any, high: Any) -> None:
        self.low: Floats = np.asarray(low, dtype=float)
        self.high: Floats = np.asarray(high, dtype=float)

    def __getitem__(self, rows: Any) -> "Span":
        return Span(self.low[rows], self.high[rows])

    def __iter__(self) -> Iterator["Span"]:
        return map(Span, self.low, self.high)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> "Span":
        # In `a += b`, the result simply replaces a.
        if method != "__call__" or options.keys() - {"out"} or ufunc.__name__ not in _OPERATIONS:
            raise NotBoundable
        if ufunc is np.multiply and inputs[0] is inputs[1]:
            return _rising(np.square)(_absolute(inputs[0]))
        return _OPERATIONS[ufunc.__name__](*map(as_span, inputs))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> "Span":
        if function is not np.where:
            raise NotBoundable
        condition, then, otherwise = map(as_span, arguments)
        can_hold, can_fail = condition.high > 0, condition.low == 0
        # No range holds both a number and NaN.
        if (can_hold & can_fail & (np.isnan(then.low) != np.isnan(otherwise.low))).any():
            raise NotBoundable
        low = np.minimum(np.where(can_hold, then.low, np.inf), np.where(can_fail, otherwise.low, np.inf))
        high = np.maximum(np.where(can_hold, then.high, -np.inf), np.where(can_fail, otherwise.high, -np.inf))
        return Span(low, high)

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise NotBoundable

    def __bool__(self) -> bool:
        raise NotBoundable

    def __getattr__(self, name: str) -> Any:
        """Such as an array's `astype` or `shape`."""
        raise AttributeError(name) if name.startswith("_") else NotBoundable


def as_span(values: Any) -> Span:
    return values if isinstance(values, Span) else Span(values, values)


def through(
    function: Callable[[Floats], Floats], values: Floats, turns: Callable[[], Iterable[float]] = tuple
) -> Floats:
    """Apply a function that only rises or only falls between its turns. At a step, give a turn on each side."""
    span: Any = values
    if not isinstance(span, Span):
        return function(values)
    turns_within = (turn for turn in turns() if (span.low < turn).any() and (turn < span.high).any())
    within = (np.clip(turn, span.low, span.high) for turn in turns_within)
    results = [function(span.low), function(span.high), *map(function, within)]
    bounds: Any = Span(reduce(np.minimum, results), reduce(np.maximum, results))
    return bounds  # type: ignore[no-any-return]


def has_spans(*values: Any) -> bool:
    return any(isinstance(value, Span) for value in values)


def _rising(function: Callable[..., Any]) -> Callable[..., Span]:
    return lambda *spans: Span(function(*(span.low for span in spans)), function(*(span.high for span in spans)))


def _from(least: float, function: Callable[[Floats], Floats]) -> Callable[[Span], Span]:
    """For a function that has no value below `least`."""
    return lambda span: Span(function(np.maximum(span.low, least)), function(span.high))


def _ends(span: Span) -> list[Floats]:
    return [span.low] if span.low is span.high else [span.low, span.high]


def _corners(function: Callable[[Floats, Floats], Floats], left: Span, right: Span) -> Span:
    """0 × ∞ at one corner says nothing that the others do not."""
    corners = [function(first, second) for first in _ends(left) for second in _ends(right)]
    return Span(reduce(np.fmin, corners), reduce(np.fmax, corners))


def _divide(numerator: Span, denominator: Span) -> Span:
    result = _corners(np.divide, numerator, denominator)
    passes_zero = (denominator.low < 0) & (denominator.high >= 0)
    return Span(np.where(passes_zero, -np.inf, result.low), np.where(passes_zero, np.inf, result.high))


def _power(base: Span, exponent: Span) -> Span:
    """A range that goes below 0 has known bounds only under an even power."""
    is_one_exponent = exponent.low == exponent.high
    is_even = is_one_exponent & (exponent.low % 2 == 0)
    corners_suffice = (base.low >= 0) | ((base.low == base.high) & is_one_exponent)
    even = _corners(np.power, _absolute(base), exponent)
    plain = _corners(np.power, base, exponent)
    low = np.select([is_even, corners_suffice], [even.low, plain.low], -np.inf)
    high = np.select([is_even, corners_suffice], [even.high, plain.high], np.inf)
    return Span(low, high)


def _absolute(span: Span) -> Span:
    return Span(np.maximum(np.maximum(span.low, -span.high), 0), np.maximum(-span.low, span.high))


def _equal(left: Span, right: Span) -> Span:
    must_be = (left.low == right.high) & (left.high == right.low)
    may_be = (left.low <= right.high) & (right.low <= left.high)
    return Span(must_be, may_be)


def _not(truth: Span) -> Span:
    return Span(1 - truth.high, 1 - truth.low)


_OPERATIONS: dict[str, Callable[..., Span]] = {
    **{
        ufunc.__name__: _rising(ufunc)
        for ufunc in (np.add, np.exp, np.expm1, np.floor, np.ceil, np.minimum, np.maximum)
    },
    **{ufunc.__name__: _from(0, ufunc) for ufunc in (np.log, np.log10, np.sqrt)},
    "log1p": _from(-1, np.log1p),
    "subtract": lambda left, right: Span(left.low - right.high, left.high - right.low),
    "negative": lambda span: Span(-span.high, -span.low),
    "multiply": lambda left, right: _corners(np.multiply, left, right),
    "divide": _divide,
    "power": _power,
    "absolute": _absolute,
    "less": lambda left, right: Span(left.high < right.low, left.low < right.high),
    "less_equal": lambda left, right: Span(left.high <= right.low, left.low <= right.high),
    "greater": lambda left, right: Span(left.low > right.high, left.high > right.low),
    "greater_equal": lambda left, right: Span(left.low >= right.high, left.high >= right.low),
    "equal": _equal,
    "not_equal": lambda left, right: _not(_equal(left, right)),
    "bitwise_and": _rising(np.minimum),
    "bitwise_or": _rising(np.maximum),
    "invert": _not,
}
