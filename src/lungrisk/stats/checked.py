"""Callers' arrays, checked. A missing value is refused, because dropping it would change who is studied."""

import math

import numpy as np
from numpy.typing import ArrayLike

from lungrisk.arrays import Bools, Floats
from lungrisk.errors import InputError


def numbers(
    values: ArrayLike, name: str, size: int | None = None, low: float = -math.inf, high: float = math.inf
) -> Floats:
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers, with none missing.") from None
    if array.ndim != 1 or not array.size or size not in (None, array.size):
        wanted = "at least one" if size is None else f"{size:,}"
        raise InputError(f"{name} must hold one value for each person ({wanted}), but has shape {array.shape}.")
    least, most = array.min(), array.max()
    if not -math.inf < least <= most < math.inf:
        raise InputError(f"{name} has missing or infinite values. Leave those people out of every array first.")
    if least < low or most > high:
        allowed = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be {allowed}.")
    return array


def shares(values: ArrayLike, name: str, size: int | None = None) -> Floats:
    return numbers(values, name, size, 0, 1)


def flags_or_shares(values: ArrayLike, name: str, size: int | None = None) -> Bools | Floats:
    """Whole places stay flags, which are quicker to count."""
    are_flags = isinstance(values, np.ndarray) and values.dtype == bool
    return flags(values, name, size) if are_flags else shares(values, name, size)


def flags(values: ArrayLike, name: str, size: int | None = None) -> Bools:
    if isinstance(values, np.ndarray) and values.dtype == bool and values.shape == (size or values.size or 1,):
        return values
    array = numbers(values, name, size)
    is_set: Bools = array == 1
    if np.count_nonzero(is_set) != np.count_nonzero(array != 0):
        raise InputError(f"{name} must be 0 or 1 for each person.")
    return is_set
