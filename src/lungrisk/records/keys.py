"""Look up millions of cells among known ones. A join in Polars would index the known ones again for every batch.

Text is compared by a hash of 64 bits. The chance that any of a million unknown texts passes for any of a million known
ones is under one in ten million.
"""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lungrisk.arrays import Indices

Keys = NDArray[np.uint64]
# An array with named fields.
Entries = NDArray[Any]
ABSENT = -1
# A cache that has more starts again, so that free text cannot fill the memory.
MOST_CACHED = 200_000
# 2 ** 64 over the golden ratio. Multiplying by it spreads keys evenly over the highest bits.
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_FEWEST_SLOTS = 2**15


class KeyIndex:
    """The place of each of some keys.

    A key's lowest bits choose its slot, which holds the key XOR its place. So XOR with the same key gives the place
    back, and XOR with any other gives a number too large to be one. Keys that lose their slot go into a second index.
    """

    def __init__(self, keys: Keys) -> None:
        self.keys = keys
        self._slot_mask = np.uint64(2 ** (2 * len(keys) + _FEWEST_SLOTS).bit_length() - 1)
        # An empty slot has the opposite of its keys' lowest bits.
        self._table = ~np.arange(self._slot_mask + 1, dtype=np.uint64)
        places = np.arange(len(keys), dtype=np.uint64)
        # The last to be written stays, and the first keys are usually the commonest.
        self._table[self._slots(keys)[::-1]] = (keys ^ places)[::-1]
        displaced = np.flatnonzero(self._unmasked(keys) >= len(keys))
        self._overflow = KeyIndex(_shuffled(keys[displaced])) if displaced.size else None
        self._overflow_places = np.append(displaced, ABSENT)

    def places(self, keys: Keys) -> Indices:
        """ABSENT for a key that is not known."""
        unmasked = self._unmasked(keys)
        missed = np.flatnonzero(unmasked >= len(self.keys))
        places = unmasked.view(np.intp)
        if self._overflow and missed.size:
            places[missed] = self._overflow_places.take(self._overflow.places(_shuffled(keys.take(missed))))
        else:
            places[missed] = ABSENT
        return places

    def _slots(self, keys: Keys) -> Indices:
        return (keys & self._slot_mask).view(np.intp)

    def _unmasked(self, keys: Keys) -> Keys:
        held = self._table.take(self._slots(keys))
        held ^= keys
        return held


def _shuffled(keys: Keys) -> Keys:
    """Other lowest bits for each key. Different keys stay different."""
    return (keys * _SPREAD).byteswap()


@dataclass(frozen=True)
class Cached:
    """What a cache holds at one moment."""

    index: KeyIndex
    entries: Entries
    # How often it has started again. Until it does, an entry keeps its place.
    restarts: int


class Cache:
    """Works out an entry once for each distinct key, over one batch after another. Threads may share it."""

    def __init__(self, **fields: type) -> None:
        self._empty = Cached(KeyIndex(np.empty(0, np.uint64)), np.empty(0, list(fields.items())), restarts=0)
        self._cached = self._empty
        self._lock = Lock()

    def look_up(self, keys: Keys, work_out: Callable[[Indices], dict[str, Any]]) -> tuple[Indices, Cached]:
        """Each key's place among the entries. `work_out` gives the fields for the first row with each new key."""
        cached = self._cached
        places = cached.index.places(keys)
        if not places.size or places.min() != ABSENT:
            return places, cached
        with self._lock:
            if len(self._cached.entries) > MOST_CACHED:
                self._cached = Cached(self._empty.index, self._empty.entries, self._cached.restarts + 1)
            latest = self._cached
            rows = np.flatnonzero(places == ABSENT) if latest.restarts == cached.restarts else np.arange(len(keys))
            # Another thread may have added some since.
            new_rows = rows[latest.index.places(keys[rows]) == ABSENT]
            if new_rows.size:
                first_rows = new_rows[pl.Series(keys[new_rows]).arg_unique().to_numpy()]
                latest = self._cached = _extended(latest, keys[first_rows], work_out(first_rows))
        places[rows] = latest.index.places(keys[rows])
        return places, latest


def _extended(cached: Cached, keys: Keys, fields: dict[str, Any]) -> Cached:
    entries = np.empty(len(keys), cached.entries.dtype)
    for name, values in fields.items():
        entries[name] = values
    return Cached(KeyIndex(np.append(cached.index.keys, keys)), np.append(cached.entries, entries), cached.restarts)


def keys_of(*columns: pl.Series) -> Keys:
    """The same for rows whose cells are all the same."""
    keys = _hashes(columns[0])
    for column in columns[1:]:
        keys = keys * _SPREAD
        keys += _hashes(column)
    return keys


def _hashes(cells: pl.Series) -> Keys:
    # Two batches need not number their categories alike.
    return (cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells).hash().to_numpy()
