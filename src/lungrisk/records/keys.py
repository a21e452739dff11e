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
_SPREAD = 0x9E3779B97F4A7C15


class KeyIndex:
    """The place of each of some keys. Those that lose their slot to another key go into a smaller index."""

    def __init__(self, keys: Keys, multiplier: int = _SPREAD) -> None:
        self.keys = keys
        self._multiplier = np.uint64(multiplier)
        bits = (4 * len(keys) + 8192).bit_length()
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
        if not self.keys.size:
            return np.full(len(keys), ABSENT)
        places = self._slots(keys)
        places[:] = self._place_in_slot.take(places)
        missed = np.flatnonzero(self.keys.take(places) != keys)
        if missed.size:
            places[missed] = self._overflow_places[self._overflow.places(keys[missed])] if self._overflow else ABSENT
        return places

    def _slots(self, keys: Keys) -> Indices:
        slots = keys * self._multiplier
        slots >>= self._shift
        return slots.view(np.intp)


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
        keys = keys * np.uint64(_SPREAD)
        keys += _hashes(column)
    return keys


def _hashes(cells: pl.Series) -> Keys:
    # Two batches need not number their categories alike.
    return (cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells).hash().to_numpy()
