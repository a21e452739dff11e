"""The smooth calibration curve, and its distance from the diagonal."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from lungrisk.arrays import Floats
from lungrisk.errors import UsageError
from lungrisk.stats.checked import shares
from lungrisk.stats.estimate import Estimate
from lungrisk.stats.logit_regression import LogitRegression
from lungrisk.stats.outcome import Outcome, as_outcome
from lungrisk.stats.survey import quantiles


@dataclass(frozen=True)
class SmoothCalibration:
    """A smooth calibration curve, with the integrated calibration index (ICI), E50, E90 and Emax."""

    # Of the distance from each person's risk to the curve: the mean, the median, the 90th percentile and the largest.
    ici: Estimate
    e50: Estimate
    e90: Estimate
    emax: Estimate
    # The curve at each person's risk; NaN if it cannot be fitted.
    observed: Floats = field(repr=False, compare=False)
    # The spline's, as logits.
    knots: tuple[float, ...] = ()


def smooth_calibration(
    risk: ArrayLike, outcome: Outcome | ArrayLike, smoother: Literal["spline", "lowess"] = "spline"
) -> SmoothCalibration:
    """Logistic regression on a restricted cubic spline of the logit of risk, with three knots.

    `lowess` is the curve of `rms::val.prob`, for a binary outcome without a survey.
    """
    outcome = as_outcome(outcome)
    predicted = shares(risk, "risk", outcome.n)
    if smoother == "spline":
        return spline_calibration_by(LogitRegression(predicted, outcome))
    if smoother == "lowess" and outcome.method == "binary" and outcome.survey is None:
        return _with_distances(predicted, _lowess(predicted, outcome.is_case.astype(float)), outcome, smoother)
    raise UsageError("The smoother must be spline; or lowess, for a binary outcome without a survey.")


def spline_calibration_by(regression: LogitRegression) -> SmoothCalibration:
    knots = quantiles(regression.logit, [0.1, 0.5, 0.9], regression.outcome.survey)
    curve = _with_distances(regression.risk, _spline(regression, knots), regression.outcome, "spline")
    return replace(curve, knots=tuple(knots.tolist()))


def _with_distances(predicted: Floats, observed: Floats, outcome: Outcome, smoother: str) -> SmoothCalibration:
    distances = np.abs(observed - predicted)
    summaries = (outcome.mean(distances), *quantiles(distances, [0.5, 0.9], outcome.survey), distances.max())
    ici, e50, e90, emax = (outcome.result(summary, method=smoother) for summary in summaries)
    return SmoothCalibration(ici, e50, e90, emax, observed)


def _spline(regression: LogitRegression, knots: Floats) -> Floats:
    low, middle, high = knots

    def line_and_bend(logit: Floats) -> list[Floats]:
        first, second, third = (np.maximum(logit - knot, 0) for knot in knots)
        bend = first * first * first
        bend += (third * third * third * (middle - low) - second * second * second * (high - low)) / (high - middle)
        return [logit, bend / (high - low) ** 2]

    if low < middle < high:
        fit = regression.fit(line_and_bend, ideals=(0, 1, 0))
    else:
        # Where ties leave no three knots, a straight line is all that the risks can show.
        fit = regression.fit(lambda logit: [logit], ideals=(0, 1))
    return np.full(regression.logit.size, math.nan) if fit is None else fit.fitted


def _lowess(x: Floats, y: Floats) -> Floats:
    """Cleveland's local lines over two thirds of the people, fitted at steps of 1% of the range."""
    ordered, anchors = np.sort(x), [x.min()]
    while anchors[-1] < ordered[-1]:
        near, beyond = np.searchsorted(ordered, [anchors[-1] + np.ptp(x) / 100, anchors[-1]], side="right")
        anchors.append(ordered[max(near - 1, beyond)])
    neighbours, fitted = max(2 * x.size // 3 - 1, 0), []
    for anchor in anchors:
        distance = np.abs(x - anchor)
        reach = np.partition(distance, neighbours)[neighbours]
        weights = np.maximum(1 - (distance / reach) ** 3, 0) ** 3 if reach else (distance == 0).astype(float)
        centre, level = np.average(x, weights=weights), np.average(y, weights=weights)
        spread = np.average((x - centre) ** 2, weights=weights)
        slope = np.average((x - centre) * y, weights=weights) / spread if spread > (np.ptp(x) / 1000) ** 2 else 0
        fitted.append(level + slope * (anchor - centre))
    return np.asarray(np.interp(x, anchors, fitted))
