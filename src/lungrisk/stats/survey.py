"""How people were sampled: their weights, and the strata and clusters that decide the variance."""

import copy
import math
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.errors import InputError, UsageError
from lungrisk.stats.checked import numbers

# Sums of weights that should be equal may differ in the last bits.
ALL_BUT_ROUNDING = 1 - 1e-12


class Survey:
    """Variances are by Taylor linearisation, with clusters drawn with replacement, as in R's `survey`.

    Clusters are numbered within their stratum; without them, each person is one. A stratum with a single cluster
    is compared with the whole sample's mean.

    Clusters cannot show the variance of a subgroup that lies in fewer than `fewest_clusters` of them, by their
    effective number: in one, it would be 0. Such a subgroup's variance is at least that of independent people, and
    they are resampled singly.
    """

    def __init__(
        self,
        weights: ArrayLike | None = None,
        *,
        strata: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
        fewest_clusters: int = 0,
    ) -> None:
        sizes = {np.size(given) for given in (weights, strata, clusters) if given is not None}
        if len(sizes) != 1:
            raise UsageError("Give weights, strata or clusters, each with one value for each person.")
        (size,) = sizes
        self._fewest_clusters = fewest_clusters
        self.is_in_few_clusters = False
        self.weights: Floats = np.ones(size) if weights is None else numbers(weights, "weights", low=0)
        stratum = np.zeros(size, dtype=np.intp) if strata is None else _codes(strata, "strata")
        # Each person's cluster, each cluster's stratum, and the clusters that each stratum has in the whole sample.
        self._cluster: Indices | None = None
        self._stratum: Indices = stratum
        if clusters is not None:
            distinct, self._cluster = np.unique(stratum * size + _codes(clusters, "clusters"), return_inverse=True)
            self._stratum = distinct // size
        self._drawn: Indices = np.bincount(self._stratum)
        if self._stratum.size < 2:
            raise InputError("There is only one cluster, and a variance needs two or more.")

    @property
    def strata(self) -> int:
        return self._drawn.size

    @property
    def clusters(self) -> int:
        return int(self._drawn.sum())

    @property
    def lonely_clusters(self) -> int:
        return int(np.count_nonzero(self._drawn == 1))

    @property
    def clusters_drawn(self) -> Indices:
        """In each stratum of the whole sample."""
        return self._drawn

    @property
    def clusters_of_people(self) -> Indices | None:
        """None if each person is one."""
        return self._cluster

    @property
    def strata_of_clusters(self) -> Indices:
        return self._stratum

    @property
    def strata_of_people(self) -> Indices:
        return self._stratum if self._cluster is None else self._stratum[self._cluster]

    @property
    def degrees_of_freedom(self) -> int:
        """Clusters less strata. A stratum with a single cluster counts for one, as it is compared with all the rest."""
        return min(int(np.maximum(self._drawn[self._drawn > 0] - 1, 1).sum()), self.clusters - 1)

    @property
    def occupied_clusters(self) -> int:
        """Those that have someone in them."""
        return self.weights.size if self._cluster is None else int(np.count_nonzero(np.bincount(self._cluster)))

    @property
    def effective_clusters(self) -> int:
        """Kish's effective number, from each cluster's total weight: near 1 if one cluster holds nearly everyone."""
        sizes = self.weights if self._cluster is None else np.bincount(self._cluster, self.weights)
        return round(float(sizes.sum() ** 2 / (sizes @ sizes))) if sizes.any() else 0

    def take(self, rows: Bools | Indices) -> Self:
        """A subgroup. The clusters that have nobody in it still count, as they might have had."""
        part = copy.copy(self)
        part.weights = self.weights[rows]
        if self._cluster is None:
            part._stratum = self._stratum[rows]
        else:
            part._cluster = self._cluster[rows]
            part.is_in_few_clusters = part.effective_clusters < self._fewest_clusters
        return part

    def covariance(self, influences: Floats) -> Floats:
        """Each row is a statistic, and holds each person's weighted share of its error."""
        by_design = self._by_design(influences)
        if self.is_in_few_clusters:
            return max(by_design, influences @ influences.T, key=np.trace)
        return by_design

    def _by_design(self, influences: Floats) -> Floats:
        if self._cluster is not None:
            influences = np.stack(
                [np.bincount(self._cluster, influence, self._stratum.size) for influence in influences]
            )
        drawn = self._drawn
        inflation = drawn / np.maximum(drawn - 1, 1)
        totals = np.stack([np.bincount(self._stratum, influence, drawn.size) for influence in influences])
        within = (influences * inflation[self._stratum]) @ influences.T
        return np.asarray(within - (totals * (drawn > 1) * inflation / drawn) @ totals.T)

    def redrawn(self, random: np.random.Generator) -> Floats:
        """How often each person counts in one bootstrap sample: all but one cluster of each stratum (Rao and Wu)."""
        if self.is_in_few_clusters:
            size = self.weights.size
            return np.bincount(random.integers(size, size=size), minlength=size).astype(float)
        drawn, present = self._drawn, np.bincount(self._stratum, minlength=self._drawn.size)
        stratum = np.repeat(np.arange(drawn.size), np.maximum(drawn - 1, 1))
        pick = random.integers(drawn[stratum])
        places = ((np.cumsum(present) - present)[stratum] + pick)[pick < present[stratum]]
        times = np.bincount(np.argsort(self._stratum, kind="stable")[places], minlength=self._stratum.size)
        return self._for_each_person(times * (drawn / np.maximum(drawn - 1, 1))[self._stratum])

    def coin_tosses(self, random: np.random.Generator) -> Floats:
        """One number from 0 to 1 for each cluster."""
        if self.is_in_few_clusters:
            return random.random(self.weights.size)
        return self._for_each_person(random.random(self._stratum.size))

    def _for_each_person(self, cluster_values: Floats) -> Floats:
        return cluster_values if self._cluster is None else cluster_values[self._cluster]


def _codes(labels: ArrayLike, name: str) -> Indices:
    values = np.asarray(labels)
    try:
        distinct, codes = np.unique(values, return_inverse=True)
    except TypeError:
        distinct = None
    if distinct is None or values.ndim != 1 or (distinct != distinct).any():
        raise InputError(f"{name} must hold one number or text for each person, with none missing.")
    return codes


def standard_error(influence: Floats, survey: Survey | None) -> float:
    variance = influence @ influence if survey is None else survey.covariance(influence[None])[0, 0]
    return math.sqrt(max(variance, 0))


def weights_of(survey: Survey | None, size: int) -> Floats:
    return np.ones(size) if survey is None else numbers(survey.weights, "weights", size)


def quantiles(values: Floats, shares: ArrayLike, survey: Survey | None) -> Floats:
    """Linear between values (R's type 7); with a survey, the first value to reach that share of the weight."""
    if survey is not None:
        return cut_points(values, shares, survey.weights)
    # NumPy sorts with vector instructions, and partitions at several places without.
    ordered = np.sort(values)
    places = np.asarray(shares) * (values.size - 1)
    if np.isnan(ordered[-1]):
        return np.full(places.shape, np.nan)
    low = ordered[np.floor(places).astype(np.intp)]
    high = ordered[np.ceil(places).astype(np.intp)]
    return np.asarray(low + (high - low) * (places % 1))


def cut_points(values: Floats, shares: ArrayLike, weights: Floats | None) -> Floats:
    return quantile_function(values, weights)(shares)


def quantile_function(values: Floats, weights: Floats | None) -> Callable[[ArrayLike], Floats]:
    """It gives the first value to reach each share of the weight. One sort serves every call."""
    if weights is None:
        ordered, reached = np.sort(values), None
    else:
        order = np.argsort(values)
        ordered, reached = values[order], np.cumsum(weights[order])

    def values_at(shares: ArrayLike) -> Floats:
        wanted = np.asarray(shares) * ALL_BUT_ROUNDING
        if reached is None:
            places = np.ceil(wanted * ordered.size).astype(np.intp) - 1
        else:
            places = np.searchsorted(reached[:-1], wanted * reached[-1])
        return np.asarray(ordered.take(places, mode="clip"))

    return values_at
