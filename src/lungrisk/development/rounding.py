"""Numbers for a model file or a figure that come from people's values, but are nobody's own."""

import math

import numpy as np
from numpy.typing import NDArray

from lungrisk.arrays import Floats
from lungrisk.results.identifying import SMALLEST_GROUP

# A cut that every known value is on one side of, so that it parts them from the missing values.
_BEYOND_ALL = 1e30
_MOST_RECORDED_DECIMALS = 4


def _round_step(most: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is at most this."""
    power = 10.0 ** math.floor(math.log10(most))
    return max(factor * power for factor in (1, 2, 5) if factor == 1 or factor * power <= most)


def _without_noise(value: float) -> float:
    """Adding 0 turns -0 into 0."""
    return float(f"{value:.12g}") + 0.0


def covering_range(values: Floats) -> list[float]:
    """An end that few people share is moved out to the next round number, in steps of up to a fifth of the width."""
    low, high = float(values.min()), float(values.max())
    width = (high - low) or abs(high) or 1
    step = _round_step(width / 5)
    if np.count_nonzero(values == low) < SMALLEST_GROUP and low != 0:
        low = (math.ceil(round(low / step, 6)) - 1) * step
    if np.count_nonzero(values == high) < SMALLEST_GROUP and high != 0:
        high = (math.floor(round(high / step, 6)) + 1) * step
    return [_without_noise(low), _without_noise(high)]


def inner_range(low: float, high: float) -> tuple[float, float]:
    """Round numbers just within these two."""
    if low == high:
        return low, high
    step = _round_step((high - low) / 20)
    return _without_noise(math.ceil(low / step) * step), _without_noise(math.floor(high / step) * step)


class Cuts:
    """Moves a tree's cuts of one feature, which XGBoost puts on people's values, to between those values."""

    def __init__(self, values: Floats) -> None:
        # The trees compare in 32 bits.
        self._values: NDArray[np.float32] = np.unique(values[~np.isnan(values)].astype(np.float32))
        exact = self._values.astype(float)
        # A cut has one decimal more than was recorded, so that it is no value of anyone held out either.
        recorded = (
            decimals
            for decimals in range(_MOST_RECORDED_DECIMALS + 1)
            if np.array_equal(exact.round(decimals).astype(np.float32), self._values)
        )
        self._decimals = next(recorded, 0)

    def between_values(self, cut: float) -> float:
        """The same people are below it. Only where 32 bits leave no room between two values does it pass one."""
        for place in range(int(np.searchsorted(self._values, np.float32(cut))), self._values.size):
            if place == 0:
                return -_BEYOND_ALL
            below, above = self._values[place - 1 : place + 1]
            if np.nextafter(below, above) < above:
                return self._short_number_between(below, above)
        return _BEYOND_ALL

    def _short_number_between(self, below: np.float32, above: np.float32) -> float:
        middle = (float(below) + float(above)) / 2
        for decimals in range(self._decimals, 20):
            candidate: float = round((math.floor(middle * 10**decimals) + 0.5) / 10**decimals, decimals + 1)
            if below < np.float32(candidate) < above:
                return candidate
        return middle
