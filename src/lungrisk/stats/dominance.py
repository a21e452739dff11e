"""Count the pairs in which a case is both earlier and lower than a person, without forming them."""

import numpy as np

from lungrisk.arrays import Floats, Indices, sums_by
from lungrisk.stats.incidence import from_the_end

_BITS = 4
_DIGITS = 1 << _BITS


def dominated(
    places: Indices, case_weights: Floats, earlier: Indices, lower: Indices, weights: Floats
) -> tuple[Floats, Floats]:
    """For each person, the weight of the cases that are earlier and lower; and for each case, that of such people.

    The cases are in order of time, and `places` are theirs in order of score. `earlier` and `lower` are each person's
    number of cases that come first in those two orders. It is a wavelet tree with 16 branches: a node holds the cases
    whose places share their first digits, and each person descends it with a slot among that node's cases.
    """
    count = places.size
    cases = np.arange(count)
    by_person, by_case = np.zeros(earlier.size), np.zeros(count)
    slot = earlier
    for shift in reversed(range(0, count.bit_length(), _BITS)):
        # A node of `width` cases has one more slot than that.
        width, child_width = _DIGITS << shift, 1 << shift
        cases = cases[np.argsort(places[cases] // width, kind="stable")]
        case_slot = np.arange(count) + np.arange(count) // width
        digit = _digit(places[cases], shift)
        node = np.arange(count + count // width + 1) // (width + 1)
        first = node * (width + 1)
        after = np.minimum((node + 1) * (width + 1), node.size)

        cell = slot << _BITS
        cell += _digit(lower, shift)
        weight_in_slot = np.zeros((node.size, _DIGITS))
        weight_in_slot[case_slot + 1, digit] = case_weights[cases]
        before = _within_nodes(weight_in_slot, first)
        by_person += (np.cumsum(before, axis=1) - before).take(cell)

        arriving = sums_by(cell, weights, (node.size + 1) * _DIGITS).reshape(-1, _DIGITS)
        higher = from_the_end(arriving.sum(axis=1, keepdims=True) - np.cumsum(arriving, axis=1))
        by_case[cases] += higher[case_slot + 1, digit] - higher[after[case_slot], digit]
        if shift:
            child = node[:, None] * _DIGITS + np.arange(_DIGITS)
            slot = (child * (child_width + 1) + _within_nodes(weight_in_slot > 0, first)).take(cell)
    return by_person, by_case


def _digit(places: Indices, shift: int) -> Indices:
    return (places >> shift) & (_DIGITS - 1)


def _within_nodes(values: np.ndarray, first: Indices) -> np.ndarray:
    """Cumulative sums over the slots, which start anew at the first slot of each node."""
    sums = np.cumsum(values, axis=0)
    return np.asarray(sums - sums[first])
