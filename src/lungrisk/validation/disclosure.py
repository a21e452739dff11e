"""Which sets of people may have their size shown, when no count below a minimum may be shown or implied."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from lungrisk.arrays import Bools, Indices
from lungrisk.cohorts.sample import BUCKETS, Sample

Label = TypeVar("Label")


class Ledger:
    """Remembers what a run has shown, so whatever is asked for first comes first.

    A set is refused if it is small, or if it holds or lies within one that was shown and differs from it by few.

    A set is remembered by how many of its people fall in each bucket. One that holds another has at least as many
    in each. The reverse is rarely false, and then only hides more.
    """

    def __init__(self, least: int) -> None:
        self.least = least
        self._shown: defaultdict[int, dict[bytes, Indices]] = defaultdict(dict)

    @property
    def is_on(self) -> bool:
        return self.least > 1

    def is_small(self, count: float) -> bool:
        return 0 < count < self.least

    def allows(self, sample: Sample, sets: Iterable[Bools]) -> bool:
        """All of these sets, or none. Those allowed count as shown from now on."""
        if not self.is_on:
            return True
        added: list[tuple[int, bytes]] = []
        for sketch in (sketch for among in sets for sketch in self._revealed_by(sample, among)):
            if self._knows(sketch):
                continue
            if self._gives_away(sketch):
                for size, key in added:
                    del self._shown[size][key]
                return False
            added.append((int(sketch.sum()), sketch.tobytes()))
            self._shown[added[-1][0]][added[-1][1]] = sketch
        return True

    def allowed_levels(self, sample: Sample, wholes: Sequence[Bools], levels: Mapping[Label, Bools]) -> list[Label]:
        """The levels whose part of each whole may be shown. What the hidden ones add up to is never small."""
        if not self.is_on:
            return list(levels)
        allowed, rest = [], sample.everyone
        for label in sorted(levels, key=lambda it: -levels[it].sum()):
            parts = (whole & it for it in (levels[label], rest & ~levels[label], sample.everyone) for whole in wholes)
            if self.allows(sample, parts):
                allowed.append(label)
                rest = rest & ~levels[label]
        return allowed

    def _revealed_by(self, sample: Sample, among: Bools) -> list[Indices]:
        """The set; and in combined cohorts, what is left of it without the parts that were shown on their own."""
        places, parts = sample.buckets
        sketches = np.bincount(places[among], minlength=parts * BUCKETS).reshape(parts, BUCKETS)
        whole = sketches.sum(axis=0)
        return [whole] if parts == 1 else [whole, whole - sum(it for it in sketches if self._knows(it))]

    def _knows(self, sketch: Indices) -> bool:
        return not sketch.any() or sketch.tobytes() in self._shown.get(int(sketch.sum()), ())

    def _gives_away(self, sketch: Indices) -> bool:
        size = int(sketch.sum())
        if size < self.least:
            return True
        for other_size in (
            it for it in range(size - self.least + 1, size + self.least) if it != size and self._shown.get(it)
        ):
            gaps = (np.array(list(self._shown[other_size].values())) - sketch) * np.sign(other_size - size)
            if (gaps >= 0).all(axis=1).any():
                return True
        return False
