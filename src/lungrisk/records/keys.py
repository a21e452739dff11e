"""Look up millions of cells among known ones. A join in Polars would index the known ones again for every batch.

Text is compared by a hash of 64 bits. The chance that any of a million unknown texts passes for any of a million known
ones is under one in ten million.
"""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lungrisk.arrays import Indices

Keys = NDArray[np.uint64]
ABSENT = -1
# 2 ** 64 over the golden ratio. Multiplying by it spreads keys evenly over the highest bits.
_SPREAD = 0x9E3779B97F4A7C15


class KeyIndex:
    """The place of each of some keys. Those that lose their slot to another key go into a smaller index."""

    def __init__(self, keys: Keys, multiplier: int = _SPREAD) -> None:
        self._keys = keys
        self._multiplier = np.uint64(multiplier)
        bits = (4 * len(keys) + 1024).bit_length()
        self._shift = np.uint64(64 - bits)
        slots = self._slots(keys)
        self._place_in_slot = np.zeros(2**bits, dtype=np.int32)
        # The last to be written stays, and the first keys are usually the commonest.
        self._place_in_slot[slots[::-1]] = np.arange(len(keys))[::-1]
        displaced = np.flatnonzero(keys[self._place_in_slot[slots]] != keys)
        self._overflow = KeyIndex(keys[displaced], multiplier * _SPREAD % 2**64) if displaced.size else None
        self._overflow_places = np.append(displaced, ABSENT)

    def places(self, keys: Keys) -> Indices:
        """ABSENT for a key that is not known."""
        if not self._keys.size:
            return np.full(len(keys), ABSENT)
        places = self._place_in_slot.take(self._slots(keys)).astype(np.intp)
        missed = np.flatnonzero(self._keys.take(places) != keys)
        places[missed] = self._overflow_places[self._overflow.places(keys[missed])] if self._overflow else ABSENT
        return places

    def _slots(self, keys: Keys) -> NDArray[np.int64]:
        slots = keys * self._multiplier
        slots >>= self._shift
        return slots.view(np.int64)


class DistinctRows:
    """Numbers the distinct rows of one batch after another, from 0."""

    def __init__(self) -> None:
        self._keys = np.empty(0, dtype=np.uint64)
        self._index = KeyIndex(self._keys)

    def number(self, keys: Keys) -> tuple[Indices, Indices]:
        """Each row's number; and for each new number, the first row that has it."""
        numbers = self._index.places(keys)
        new_rows = np.flatnonzero(numbers == ABSENT)
        if not new_rows.size:
            return numbers, new_rows
        first_rows = new_rows[pl.Series(keys[new_rows]).arg_unique().to_numpy()]
        numbers[new_rows] = len(self._keys) + KeyIndex(keys[first_rows]).places(keys[new_rows])
        self._keys = np.append(self._keys, keys[first_rows])
        self._index = KeyIndex(self._keys)
        return numbers, first_rows


def keys_of(*columns: pl.Series) -> Keys:
    """The same for rows whose cells are all the same."""
    keys = _hashes(columns[0])
    for column in columns[1:]:
        keys = keys * np.uint64(_SPREAD)
        keys += _hashes(column)
    return keys


def _hashes(cells: pl.Series) -> NDArray[Any]:
    # Two batches need not number their categories alike.
    return (cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells).hash().to_numpy()
