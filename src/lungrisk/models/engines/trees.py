"""An ensemble of decision trees, evaluated as XGBoost does: in 32-bit floats, with a side for missing values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.models.arithmetic import sum_in_order
from lungrisk.spans import Span, as_span, has_spans


@dataclass(frozen=True, eq=False)
class Trees:
    """The nodes of all the trees, in one sequence. Both children of a leaf are the leaf itself."""

    roots: Indices
    feature: Indices
    # A split's threshold, or a leaf's contribution.
    value: NDArray[np.float32]
    missing_goes_left: Bools
    # For each node, its left child and then its right.
    children: Indices

    def margin(self, features: Sequence[Floats], *, zero_is_missing: bool = False) -> Floats:
        """The sum of each person's leaves. A missing value is NaN."""
        if has_spans(*features):
            return self._bounds([as_span(feature) for feature in features], zero_is_missing)  # type: ignore[return-value]
        known = np.array(features, dtype=np.float32)
        known[(known == 0) & zero_is_missing] = np.nan
        # Each feature twice, with its missing values below every threshold and then above.
        sided = np.concatenate([np.where(np.isnan(known), np.float32(side), known) for side in (-np.inf, np.inf)])
        row = self.feature + len(features) * ~self.missing_goes_left

        def leaves(people: slice) -> Floats:
            values = np.ascontiguousarray(sided[:, people].T)
            starts = np.arange(len(values)) * len(sided)
            node = self.roots[:, None]
            while True:
                goes_right = values.take(starts + row.take(node)) >= self.value.take(node)
                child = self.children.take(2 * node + goes_right)
                if (child == node).all():
                    return self.value.take(child).astype(float)
                node = child

        return sum_in_order(leaves, self.roots.size, known.shape[1])

    @cached_property
    def _splits_by_depth(self) -> list[Indices]:
        children = self.children.reshape(-1, 2)
        levels: list[Indices] = []
        nodes = self.roots
        while True:
            splits = nodes[children[nodes, 0] != nodes]
            if not splits.size:
                return levels
            levels.append(splits)
            nodes = children[splits].ravel()

    def _bounds(self, features: list[Span], zero_is_missing: bool) -> Span:
        """From the least and the greatest leaf of each tree that the ranges can reach."""
        low = np.array([feature.low for feature in features], dtype=np.float32)
        high = np.array([feature.high for feature in features], dtype=np.float32)
        is_missing = np.isnan(low) | (zero_is_missing & (low == 0) & (high == 0))
        may_be_missing = is_missing | (zero_is_missing & (low <= 0) & (high >= 0))
        low[is_missing], high[is_missing] = np.inf, -np.inf

        def least_leaves(sign: int, people: slice) -> Floats:
            least = np.repeat(sign * self.value[:, None], low[:, people].shape[1], axis=1)
            for nodes in reversed(self._splits_by_depth):
                row, threshold = self.feature[nodes], self.value[nodes, None]
                missing, missing_left = may_be_missing[row, people], self.missing_goes_left[nodes, None]
                may_go_left = (low[row, people] < threshold) | (missing & missing_left)
                may_go_right = (high[row, people] >= threshold) | (missing & ~missing_left)
                left, right = self.children.reshape(-1, 2)[nodes].T
                least[nodes] = np.minimum(
                    np.where(may_go_left, least[left], np.inf), np.where(may_go_right, least[right], np.inf)
                )
            return least[self.roots].astype(float)

        lowest = sum_in_order(partial(least_leaves, 1), self.roots.size, low.shape[1])
        highest = -sum_in_order(partial(least_leaves, -1), self.roots.size, low.shape[1])
        return Span(lowest, highest)
