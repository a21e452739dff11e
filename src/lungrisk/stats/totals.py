"""Weighted totals over many selections of the same people, with their variances by Taylor linearisation.

The variances are those of `Survey.covariance`. Here every selection is summed in one pass, by matrix products, so that
fifty cost little more than one.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lungrisk.arrays import Floats, Indices
from lungrisk.stats.estimate import Estimate
from lungrisk.stats.survey import Survey

# A row for each person, and a column for each selection: 1 or 0; or -1 too, for one selection less another.
Selections = NDArray[np.int8]
# Few enough for their arrays to stay in the processor's cache.
_PEOPLE_AT_ONCE, _UNITS_AT_ONCE = 4096, 256


@dataclass(frozen=True)
class Total:
    """A total, or a sum or a ratio of totals, and how it moves with each total that was summed."""

    value: float
    gradient: Floats

    def __add__(self, other: "Total") -> "Total":
        return Total(self.value + other.value, self.gradient + other.gradient)

    def __sub__(self, other: "Total") -> "Total":
        return self + other * -1

    def __mul__(self, factor: float) -> "Total":
        return Total(self.value * factor, self.gradient * factor)

    def __truediv__(self, divisor: "Total") -> "Total":
        """NaN for a divisor of 0."""
        ratio = self.value / divisor.value if divisor.value else math.nan
        return Total(ratio, (self.gradient - ratio * divisor.gradient) / (divisor.value or 1))


@dataclass(frozen=True)
class Totals:
    """Of one selection: each value's total among the selected, and then each one's among everyone."""

    names: tuple[str, ...]
    sums: Floats
    # By the design; and of independent people too, where the clusters are too few to show the variance.
    covariances: tuple[Floats, ...]

    def selected(self, name: str) -> Total:
        return self._total(self.names.index(name))

    def everyone(self, name: str) -> Total:
        return self._total(len(self.names) + self.names.index(name))

    def _total(self, place: int) -> Total:
        gradient = np.zeros(self.sums.size)
        gradient[place] = 1
        return Total(float(self.sums[place]), gradient)

    def estimate(self, total: Total) -> Estimate:
        if math.isnan(total.value):
            return Estimate(math.nan)
        gradient = total.gradient
        variance = max(float(gradient @ covariance @ gradient) for covariance in self.covariances)
        # A share of 100% has none, but for what is left of subtracting large products.
        noise = 1e-13 * float(np.abs(gradient) @ np.abs(self.covariances[0]) @ np.abs(gradient))
        return Estimate(total.value + 0.0, math.sqrt(variance) if variance > noise else 0.0)


def totals_by_selection(values: Mapping[str, Floats], selections: Selections, survey: Survey) -> list[Totals]:
    """`survey` is that of these people. Those of its sample who are not among them count as zeros."""
    weighted = np.stack([column * survey.weights for column in values.values()], axis=1)
    strata, clusters, drawn = survey.strata_of_people, survey.clusters_of_people, survey.clusters_drawn
    inflation = drawn / np.maximum(drawn - 1, 1)
    if clusters is None:
        covariances = _products_of_people(weighted, selections, inflation[strata])
    else:
        covariances = np.zeros((selections.shape[1], 2 * len(values), 2 * len(values)))
        for units, sums in _sums_by_unit(weighted, selections, clusters):
            covariances += _products(sums, inflation[survey.strata_of_clusters[units]])

    totals, of_lonely = np.zeros((2, selections.shape[1], 2 * len(values)))
    for units, sums in _sums_by_unit(weighted, selections, strata):
        is_lonely = drawn[units] == 1
        covariances -= _products(sums, np.where(is_lonely, 0, inflation[units] / drawn[units]))
        totals += sums.sum(axis=1)
        of_lonely += sums[:, is_lonely].sum(axis=1)
    # The one cluster of a stratum is compared with the mean of all clusters.
    mean = totals / survey.clusters
    covariances += survey.lonely_clusters * _outer(mean, mean) - _outer(of_lonely, mean) - _outer(mean, of_lonely)

    kinds = [covariances]
    if survey.is_in_few_clusters:
        kinds.append(_products_of_people(weighted, selections, np.ones(len(weighted))))
    return [Totals(tuple(values), sums, tuple(matrices)) for sums, *matrices in zip(totals, *kinds, strict=True)]


def disagreements(selections: Selections) -> Indices:
    """For each two selections, the people whom only one of them selects."""
    in_both = np.zeros((selections.shape[1],) * 2)
    for start in range(0, len(selections), _PEOPLE_AT_ONCE):
        # Counts this small are exact in 32 bits.
        selected = selections[start : start + _PEOPLE_AT_ONCE].astype(np.float32)
        in_both += selected.T @ selected
    sizes = np.diag(in_both)
    return np.asarray(sizes[:, None] + sizes - 2 * in_both, dtype=np.intp)


def _outer(first: Floats, second: Floats) -> Floats:
    return first[:, :, None] * second[:, None, :]


def _products(sums: Floats, factors: Floats) -> Floats:
    """For each selection, Σ factor × sums × sumsᵀ over the units."""
    return np.asarray((sums * factors[:, None]).transpose(0, 2, 1) @ sums)


def _with_everyone(selections: Selections) -> Floats:
    """As numbers, with a last column that selects everyone."""
    numbers = np.ones((len(selections), selections.shape[1] + 1))
    numbers[:, :-1] = selections
    return numbers


def _sums_by_unit(weighted: Floats, selections: Selections, unit: Indices) -> Iterator[tuple[Indices, Floats]]:
    """Some strata or clusters at a time, and their sums by selection, unit and total, as `Totals` orders those."""
    from scipy.sparse import csc_array

    width = weighted.shape[1]
    # NumPy sorts small integers in one pass.
    order = np.argsort(unit.astype(np.min_scalar_type(unit.max(initial=0))), kind="stable")
    sizes = np.bincount(unit)
    occupied = np.flatnonzero(sizes)
    ends, place_of_unit = np.cumsum(sizes), np.cumsum(sizes > 0) - 1
    for first in range(0, occupied.size, _UNITS_AT_ONCE):
        units = occupied[first : first + _UNITS_AT_ONCE]
        members = order[ends[units[0]] - sizes[units[0]] : ends[units[-1]]]
        sums = np.zeros((units.size * width, selections.shape[1] + 1))
        for start in range(0, members.size, _PEOPLE_AT_ONCE):
            people = members[start : start + _PEOPLE_AT_ONCE]
            places = place_of_unit[unit[people]] - first
            # A column for each person holds their values, in the rows of their unit.
            rows = (places - places[0])[:, None] * width + np.arange(width)
            columns = np.arange(people.size + 1) * width
            by_unit = csc_array((weighted[people].ravel(), rows.ravel(), columns))
            sums[places[0] * width : (places[-1] + 1) * width] += by_unit @ _with_everyone(selections[people])
        by_selection = sums.reshape(units.size, width, -1).transpose(2, 0, 1)
        selected, everyone = by_selection[:-1], by_selection[-1]
        yield units, np.concatenate([selected, np.broadcast_to(everyone, selected.shape)], axis=2)


def _products_of_people(weighted: Floats, selections: Selections, factors: Floats) -> Floats:
    """As `_products`, where each person is a unit."""
    width, count = weighted.shape[1], selections.shape[1]
    first, second = np.triu_indices(width)
    has_signs = selections.min(initial=0) < 0
    signed, squared = np.zeros((2, count + 1, first.size))
    for start in range(0, len(weighted), _PEOPLE_AT_ONCE):
        people = slice(start, start + _PEOPLE_AT_ONCE)
        values = weighted[people].T.copy()
        products = (values * factors[people])[first] * values[second]
        selected = _with_everyone(selections[people])
        signed += (products @ selected).T
        if has_signs:
            squared += (products @ np.abs(selected)).T

    def symmetric(triangles: Floats) -> Floats:
        matrices = np.empty((len(triangles), width, width))
        matrices[:, first, second] = matrices[:, second, first] = triangles
        return matrices

    among_selected = symmetric((squared if has_signs else signed)[:-1])
    with_everyone = symmetric(signed[:-1])
    among_everyone = np.broadcast_to(symmetric(signed[-1:]), with_everyone.shape)
    return np.block([[among_selected, with_everyone], [with_everyone, among_everyone]])
