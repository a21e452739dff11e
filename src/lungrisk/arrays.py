"""The array types that pass between modules, and a few operations on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Indices = NDArray[np.intp]
# With fewer values, a plain search is as quick as buckets.
_FEWEST_BUCKETED, _BUCKETS_A_CUT = 5000, 32


def anyone(rows: Bools) -> bool:
    """As `rows.any()`, whose overhead would be most of the time it takes to score one person."""
    return bool(np.count_nonzero(rows))


def _rises(values: NDArray[Any]) -> bool:
    return bool((values[1:] >= values[:-1]).all())


def order_of(keys: NDArray[Any]) -> Indices | slice:
    """What sorts them."""
    return slice(None) if _rises(keys) else np.argsort(keys)


def number_reached(cuts: Floats, values: Floats) -> Indices:
    """How many of the rising cuts are at or below each value. It is `np.searchsorted`, but several times quicker."""
    if _rises(values):
        runs = np.diff(np.searchsorted(values, cuts), prepend=0, append=values.size)
        return np.repeat(np.arange(cuts.size + 1), runs)
    if values.size < _FEWEST_BUCKETED or not cuts.size or not 1e-300 < float(cuts[-1]) - float(cuts[0]) < 1e300:
        return np.searchsorted(cuts, values, side="right")
    return _reached_by_bucket(cuts.astype(float, copy=False), values)


def _reached_by_bucket(cuts: Floats, values: Floats) -> Indices:
    """A table gives the cuts in the buckets below a value's own. Few values pass more than one more."""
    lowest, highest = cuts[0], cuts[-1]
    buckets = min(_BUCKETS_A_CUT * cuts.size, values.size)

    def bucket_of(numbers: Floats) -> Indices:
        with np.errstate(over="ignore"):
            scaled = (numbers - lowest) / (highest - lowest)
            scaled *= buckets
        # NaN goes beyond the last cut, as in a sort.
        np.fmin(scaled, buckets + 1, out=scaled)
        return np.asarray(scaled.clip(0, buckets + 1, out=scaled).astype(np.intp))

    cuts_below = np.cumsum(np.bincount(bucket_of(cuts) + 1))
    reached = cuts_below.take(bucket_of(values))
    # No value reaches NaN.
    next_cut = np.append(cuts, np.nan)
    reached += values >= next_cut.take(reached)
    further = np.flatnonzero(values >= next_cut.take(reached))
    reached[further] = np.searchsorted(cuts, values[further], side="right")
    return reached


def sums_by(place: Indices, values: Floats | None, size: int = 0) -> Floats:
    """The sum of the values at each place. `np.bincount` gives integers where there are none."""
    return np.bincount(place, values, size).astype(float, copy=False)


def without_float_noise(values: Floats) -> Floats:
    """60.3 − 20.3 falls just short of 40 in binary, which would put someone in the wrong band."""
    rounded = np.round(values, 6)
    # A cell that cannot be read is infinite.
    with np.errstate(invalid="ignore"):
        return np.where(np.abs(values - rounded) < 1e-11, rounded, values)
