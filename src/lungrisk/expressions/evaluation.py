"""Run a checked tree on columns, with SQL's three-valued logic.

NULL is NaN among numbers and truth values, and None in text, which is held in object arrays.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lungrisk.arrays import Bools, Floats, anyone
from lungrisk.expressions.tree import Call, Constant, Node, Reference, references

Column = NDArray[Any]


def evaluate(node: Node, column: Callable[[Reference], Column], size: int) -> Column:
    if isinstance(node, Reference):
        return column(node)
    if isinstance(node, Constant):
        if node.type == "text":
            return np.full(size, node.value, dtype=object)
        return np.full(size, np.nan if node.value is None else node.value, dtype=float)
    arguments = [evaluate(argument, column, size) for argument in node.arguments]
    if node.operator in _NULL_AWARE:
        return _NULL_AWARE[node.operator](*arguments)
    with np.errstate(all="ignore"):
        result = np.asarray(STRICT[node.operator](*arguments), dtype=float)
    null = ~np.isfinite(result)
    for argument, values in zip(node.arguments, arguments, strict=True):
        if not isinstance(argument, Constant) or argument.value is None:
            null |= _is_null(values)
    return np.where(null, np.nan, result) if anyone(null) else result


def rests_on(node: Node, column: Callable[[Reference], Column], spoilt: Mapping[Reference, Bools], size: int) -> Bools:
    """The rows whose result needs one of these cells. A branch that is not taken needs none."""
    if isinstance(node, Reference) and node in spoilt:
        return spoilt[node]
    if not isinstance(node, Call) or spoilt.keys().isdisjoint(references(node)):
        return np.zeros(size, dtype=bool)
    arguments = [
        _Argument(evaluate(argument, column, size), rests_on(argument, column, spoilt, size))
        for argument in node.arguments
    ]
    if node.operator in ("case", "strict_case"):
        return _case_rests_on(arguments, size)
    if node.operator == "coalesce":
        return _coalesce_rests_on(arguments, size)
    rows: Bools = reduce(np.logical_or, (argument.is_spoilt for argument in arguments))
    if node.operator in ("and", "or"):
        # One sound argument can settle it, whatever the others hold.
        settling = 1 if node.operator == "or" else 0
        for values, is_spoilt in arguments:
            rows = rows & (is_spoilt | (values != settling))
    return rows


class _Argument(NamedTuple):
    values: Column
    is_spoilt: Bools


def _case_rests_on(arguments: list[_Argument], size: int) -> Bools:
    rows, reached = np.zeros(size, dtype=bool), np.ones(size, dtype=bool)
    for condition, result in zip(arguments[:-1:2], arguments[1::2], strict=True):
        holds = condition.values == 1
        rows |= reached & (condition.is_spoilt | (holds & result.is_spoilt))
        reached &= ~holds
    return rows | (reached & arguments[-1].is_spoilt)


def _coalesce_rests_on(arguments: list[_Argument], size: int) -> Bools:
    rows, reached = np.zeros(size, dtype=bool), np.ones(size, dtype=bool)
    for values, is_spoilt in arguments:
        rows |= reached & is_spoilt
        reached &= _is_null(values)
    return rows


def _is_null(values: Column) -> Bools:
    null: Bools = np.equal(values, np.array(None)) if values.dtype == object else np.isnan(values)
    return null


def _all(*parts: Floats) -> Floats:
    lowest = reduce(np.minimum, parts)
    return np.where(np.isnan(lowest) & (reduce(np.fmin, parts) == 0), 0.0, lowest)


def _any(*parts: Floats) -> Floats:
    highest = reduce(np.maximum, parts)
    return np.where(np.isnan(highest) & (reduce(np.fmax, parts) == 1), 1.0, highest)


def _case(*parts: Column) -> Column:
    """Pairs of condition and result, then the default."""
    return np.select([condition == 1 for condition in parts[:-1:2]], parts[1::2], parts[-1])


def _strict_case(*parts: Column) -> Column:
    """As `_case`, but an unknown condition, once reached, makes the result unknown."""
    null = np.array(None if parts[-1].dtype == object else np.nan)
    results = [np.where(np.isnan(when), null, then) for when, then in zip(parts[:-1:2], parts[1::2], strict=True)]
    return np.select([condition != 0 for condition in parts[:-1:2]], results, parts[-1])


def _coalesce(*parts: Column) -> Column:
    return reduce(lambda first, second: np.where(_is_null(first), second, first), parts)


def _level(codes: Floats, *levels: Column) -> Column:
    """A category's codes as its words."""
    return np.select([codes == code for code in range(len(levels))], levels, np.array(None))


def _round(values: Floats, decimals: Floats | float = 0) -> Floats:
    """Halves go away from zero, as in SQL."""
    scale = 10.0 ** np.trunc(decimals)
    rounded: Floats = np.sign(values) * np.floor(np.abs(values) * scale + 0.5) / scale
    return rounded


_NULL_AWARE: dict[str, Callable[..., Column]] = {
    "and": _all,
    "or": _any,
    "is_null": lambda values: _is_null(values).astype(float),
    "case": _case,
    "strict_case": _strict_case,
    "coalesce": _coalesce,
    "level": _level,
    "most": lambda *parts: reduce(np.fmax, parts),
    "least_known": lambda *parts: reduce(np.fmin, parts),
}

# NULL in any argument gives NULL, and so does a result that is not finite.
STRICT: dict[str, Callable[..., Column]] = {
    "not": lambda truth: 1 - truth,
    "=": np.equal,
    "<>": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": np.fmod,
    "negate": np.negative,
    "abs": np.abs,
    "ceil": np.ceil,
    "exp": np.exp,
    "floor": np.floor,
    "greatest": lambda *parts: reduce(np.maximum, parts),
    "least": lambda *parts: reduce(np.minimum, parts),
    "ln": np.log,
    "log10": np.log10,
    "power": np.power,
    "round": _round,
    "sqrt": np.sqrt,
}
