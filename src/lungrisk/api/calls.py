"""Check the arguments of a verb against its signature, so that a wrong call names the option and not a type."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from numbers import Real
from os import PathLike
from typing import Any, ParamSpec, TypeVar

import numpy as np

from lungrisk.api.options import Assume, FilePath, Models, Names, Years
from lungrisk.errors import UsageError
from lungrisk.wording import suggestion

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


def checked_call(verb: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    signature = inspect.signature(verb)

    @wraps(verb)
    def call(*positional: Parameters.args, **named: Parameters.kwargs) -> Returned:
        for name in named.keys() - signature.parameters.keys():
            raise UsageError(f"{verb.__name__} has no option {name}.{suggestion(name, signature.parameters)}")
        try:
            bound = signature.bind(*positional, **named)
        except TypeError as error:
            raise UsageError(f"Cannot call {verb.__name__}: {error}. Give each option by its name.") from None
        for name, value in bound.arguments.items():
            parameter = signature.parameters[name]
            if name == "horizon" and parameter.annotation != Years and _holds_several(value):
                raise UsageError(
                    f"`{verb.__name__}` takes one --horizon; only `validate` takes several. Run it once for each."
                )
            if value is not parameter.default:
                bound.arguments[name] = _checked(name, value, parameter.annotation)
        return verb(*bound.args, **bound.kwargs)

    return call


def _checked(name: str, value: Any, annotation: object) -> Any:
    if value is None:
        return None
    if annotation in (int, int | None):
        # R has no whole numbers unless it is told: its 2 arrives as 2.0.
        _require(name, value, "a whole number", is_met=_is_a_number(value) and float(value).is_integer())
        return int(value)
    if annotation in (float, float | None):
        _require(name, value, "a number", is_met=_is_a_number(value))
    elif annotation == Years:
        return _number_or_numbers(name, value)
    elif annotation in (bool, bool | None):
        # The text "no" would count as true.
        _require(name, value, "True or False", is_met=isinstance(value, bool | np.bool_ | int))
        return bool(value)
    elif annotation in (str, str | None):
        _require(name, value, "one text", is_met=isinstance(value, str))
    elif annotation in (FilePath, FilePath | None):
        _require(name, value, "a path", is_met=isinstance(value, str | PathLike))
    elif annotation == Names or (annotation == Assume and not isinstance(value, Mapping)):
        return _one_or_several(name, value, (str,), "a text, or a list of them")
    elif name.startswith("on_"):
        _require(name, value, "a function", is_met=callable(value))
    elif annotation == Models:
        return _one_or_several(name, value, (str, PathLike), "a model's id, its file or a fit, or a list of them")
    return value


def _is_a_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _holds_several(value: object) -> bool:
    return isinstance(value, list | tuple | range | np.ndarray) and np.size(np.asarray(value, dtype=object)) > 1


def _number_or_numbers(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    numbers = list(value) if is_list else [value]
    for number in numbers:
        _require(name, number, "a number, or a list of them", is_met=_is_a_number(number))
    return numbers if is_list else value


def _one_or_several(name: str, value: Any, kinds: tuple[type, ...], wanted: str) -> Any:
    if isinstance(value, kinds):
        return value
    several = list(value) if isinstance(value, Iterable) else [value]
    for one in several:
        _require(name, one, wanted, is_met=isinstance(one, kinds))
    return several


def _require(name: str, value: object, wanted: str, *, is_met: bool) -> None:
    if not is_met:
        # Anything else could be a frame of people.
        given = repr(value) if isinstance(value, Real | str) else f"a {type(value).__name__}"
        raise UsageError(f"{name} takes {wanted}, not {given}.")
