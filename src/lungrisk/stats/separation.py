"""Royston and Sauerbrei's D: the log hazard ratio between the upper and the lower half of the scores."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lungrisk.arrays import Floats, Indices
from lungrisk.errors import UsageError
from lungrisk.stats.checked import numbers
from lungrisk.stats.estimate import Estimate
from lungrisk.stats.outcome import Outcome
from lungrisk.stats.proportional import CannotFit, fit_cox
from lungrisk.stats.risk_sets import RiskSets
from lungrisk.stats.survey import Survey

_KAPPA = math.sqrt(8 / math.pi)


@dataclass(frozen=True)
class Separation:
    """Royston's D, a measure of discrimination, and the R² that follows from it."""

    d: Estimate
    # The share of variation explained, on the scale of the log hazard.
    r2: Estimate


def r2_of_d(d: float) -> float:
    """The share of variation explained (R²) that corresponds to a value of Royston's D."""
    return (d / _KAPPA) ** 2 / (math.pi**2 / 6 + (d / _KAPPA) ** 2)


def royston_d(score: ArrayLike, outcome: Outcome) -> Separation:
    """Follow-up is cut at the horizon, competing events are censored, and tied times are Efron's."""
    return next(royston_d_of_each([score], outcome))


def royston_d_of_each(scores: Iterable[ArrayLike], outcome: Outcome) -> Iterator[Separation]:
    """The scores share their risk sets, and the normal score of each place."""
    if outcome.time is None:
        raise UsageError("Royston's D needs times. Give them to Outcome.")
    sets = RiskSets(outcome.time, outcome.is_case, outcome.person_weights) if outcome.events else None
    by_place, summed = _blom(outcome.n)
    for score in scores:
        normal = _normal_scores(numbers(score, "score", outcome.n), by_place, summed, outcome.survey)
        d = _cox_slope(normal, sets, outcome).times(_KAPPA).with_normal_interval()
        yield Separation(d, r2_of(d))


def r2_of(d: Estimate) -> Estimate:
    low, high = sorted(map(r2_of_d, (d.low, d.high)))
    r2 = r2_of_d(d.estimate)
    se = d.se * 2 * r2 * (1 - r2) / abs(d.estimate or math.nan)
    return replace(d, estimate=r2, se=se, low=0 if d.low < 0 < d.high else low, high=high)


def _sorted_with_order(values: Floats) -> tuple[Floats, Indices]:
    """Of finite values. NumPy sorts several times faster than it finds an order."""
    # So each value carries its place in its last bits, and those that this puts out of order are then mended.
    last_bits = (1 << values.size.bit_length()) - 1
    carrying = values.view(np.int64) & ~last_bits
    carrying |= np.arange(values.size)
    carrying.sort()
    order = carrying & last_bits
    ordered = values.take(order)
    if (ordered[1:] < ordered[:-1]).any():
        mended = np.argsort(ordered, kind="stable")
        return ordered.take(mended), order.take(mended)
    return ordered, order


def _normal_scores(values: Floats, by_place: Floats, summed: Floats, survey: Survey | None) -> Floats:
    """Blom's. People who tie, or who stand for several, get the mean of the places that they fill."""
    ordered, order = _sorted_with_order(values)
    scores, size = by_place, values.size
    is_new = np.append(True, ordered[1:] != ordered[:-1])
    if survey is not None or not is_new.all():
        ends = np.append(np.flatnonzero(is_new), size)
        if survey is None:
            scores = np.diff(summed[ends]) / np.diff(ends)
        else:
            filled = np.add.reduceat(survey.weights[order], ends[:-1]) * (size / survey.weights.sum())
            scores = np.diff(np.interp(np.append(0, np.cumsum(filled)), np.arange(size + 1), summed)) / filled
        scores = np.repeat(scores, np.diff(ends))
    by_person = np.empty(size)
    by_person[order] = scores
    return by_person


def _blom(size: int) -> tuple[Floats, Floats]:
    """The score of each place, and their running sum from 0."""
    from scipy.special import ndtri

    lower = ndtri((np.arange(1, size // 2 + 1) - 3 / 8) / (size + 1 / 4))
    scores = np.concatenate([lower, np.zeros(size % 2), -lower[::-1]])
    return scores, np.append(0, np.cumsum(scores))


def _cox_slope(normal: Floats, sets: RiskSets | None, outcome: Outcome) -> Estimate:
    if sets is None:
        return outcome.result(math.nan, method="Efron")
    # For a standard normal predictor and a rare event, the slope is near the mean of the cases.
    start = np.average(normal[sets.cases], weights=sets.weights[sets.cases], keepdims=True)
    try:
        fit = fit_cox(normal[:, None], sets, start=start)
    except CannotFit:
        return outcome.result(math.nan, method="Efron")
    se = fit.se[0] if outcome.survey is None else outcome.standard_error(fit.influences()[:, 0])
    return outcome.result(fit.coefficients[0], se, "Efron")
