"""The terms of a fractional polynomial."""

import math

import numpy as np

from lungrisk.arrays import Floats

Powers = tuple[float, ...]


def shift_and_scale(values: Floats) -> tuple[float, float]:
    """To make the values positive, and near 1."""
    distinct = np.unique(values)
    least = distinct[0]
    shift = 0.0
    if least <= 0:
        smallest_step = np.diff(distinct).min()
        shift = math.ceil(round(10 * (smallest_step - least), 9)) / 10
    # Rounding must not leave the least value at 0.
    if least + shift <= 0:
        shift += 0.1
    return shift, 10.0 ** round(math.log10(values.mean() + shift))


def polynomial_term(x: Floats, powers: Powers, place: int) -> Floats:
    """Power 0 means ln x, and a repeated power is multiplied by ln x."""
    power = powers[place]
    # A positive power of 0 outweighs its logarithm.
    return np.where((x == 0) & (power > 0), 0, x**power * np.log(x) ** logs_in(powers, place))


def logs_in(powers: Powers, place: int) -> int:
    """How many times the term at this place is multiplied by ln x."""
    return powers[:place].count(powers[place]) + (powers[place] == 0)
