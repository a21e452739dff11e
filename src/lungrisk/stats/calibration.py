"""Whether predicted risks are the right size, overall."""

import math
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from lungrisk.arrays import Floats
from lungrisk.errors import UsageError
from lungrisk.stats.checked import flags, shares
from lungrisk.stats.estimate import Estimate, Z
from lungrisk.stats.logit_regression import LogitRegression, Terms
from lungrisk.stats.outcome import Outcome, Rows, as_outcome

Interval = Literal["delta", "poisson_log", "poisson_wald"]
INTERVALS: tuple[Interval, ...] = get_args(Interval)


def mean_with_influence(risk: Floats, outcome: Outcome, rows: Rows) -> tuple[float, Floats]:
    weights = outcome.person_weights[rows]
    mean = float(np.average(risk[rows], weights=weights))
    influence = np.zeros(outcome.n)
    influence[rows] = weights * (risk[rows] - mean) / weights.sum()
    return mean, influence


def expected_to_observed(
    risk: ArrayLike, outcome: Outcome | ArrayLike, *, among: ArrayLike | None = None, interval: Interval = "delta"
) -> Estimate:
    """Mean predicted risk over observed risk, in everyone or in those flagged; above 1 is over-prediction.

    The interval is the delta method's, on the log scale. The two Poisson ones count the events alone:
    `poisson_log` is that of Robbins 2021, and `poisson_wald` that of Pan 2023.
    """
    outcome = as_outcome(outcome)
    if interval not in INTERVALS or (outcome.survey and interval != "delta"):
        raise UsageError("The interval of E/O must be delta; or, without a survey, poisson_log or poisson_wald.")
    rows = slice(None) if among is None else np.flatnonzero(flags(among, "among", outcome.n))
    return ratio_to(outcome.observed_risk(among), shares(risk, "risk", outcome.n), outcome, rows, interval)


def ratio_to(
    observed: Estimate, predicted: Floats, outcome: Outcome, rows: Rows, interval: Interval = "delta"
) -> Estimate:
    result = Estimate(math.nan, n=observed.n, events=observed.events, method=outcome.method)
    if not observed.estimate > 0:
        return result
    if outcome.survey is None:
        ratio = float(predicted[rows].mean()) / observed.estimate
        relative_error = observed.se / observed.estimate if interval == "delta" else observed.events**-0.5
        se = ratio * relative_error
    else:
        expected, expected_influence = mean_with_influence(predicted, outcome, rows)
        _, observed_influence = outcome.risk_with_influence(rows)
        ratio = expected / observed.estimate
        se = outcome.standard_error(expected_influence - ratio * observed_influence) / observed.estimate
    result = replace(result, estimate=ratio, se=se).with_log_interval()
    if interval != "poisson_wald":
        return result
    margin = Z * observed.events**-0.5
    return replace(result, low=ratio / (1 + margin), high=ratio / (1 - margin) if margin < 1 else math.inf, p=math.nan)


def relative_improvement(ratio: float, over: float) -> float:
    """The share of another model's error in E/O that this one removes (Pan 2023). Unstable where that is near 1."""
    return 1 - abs(ratio - 1) / abs(over - 1) if over != 1 else math.nan


@dataclass(frozen=True)
class Calibration:
    """Calibration in the large, and the calibration slope."""

    # The intercept with the slope fixed at 1; ideally 0.
    in_the_large: Estimate
    # The slope, ideally 1, and the intercept fitted with it, which `rms::val.prob` calls "Intercept".
    slope: Estimate
    joint_intercept: Estimate
    # Risks of 0 or 1 have no logit. They take part as 1e-12 from the bound.
    risks_at_bounds: int


def calibration(risk: ArrayLike, outcome: Outcome | ArrayLike) -> Calibration:
    """Logistic regression of the outcome on the logit of risk, weighted for censoring.

    The variance is the sandwich, except under `binary` without a survey. Each p value tests the ideal value.
    """
    outcome = as_outcome(outcome)
    return calibration_by(LogitRegression(shares(risk, "risk", outcome.n), outcome))


def calibration_by(regression: LogitRegression) -> Calibration:
    predicted, outcome = regression.risk, regression.outcome

    def estimates(terms: Terms, ideals: tuple[float, ...], *, logit_is_offset: bool = False) -> list[Estimate]:
        fitted = regression.fit(terms, ideals, logit_is_offset=logit_is_offset)
        if fitted is None:
            return [outcome.result(math.nan, method="logistic") for _ in ideals]
        is_plain = outcome.method == "binary" and outcome.survey is None
        errors = np.sqrt(np.diag(fitted.variance)) if is_plain else map(outcome.standard_error, fitted.influences)
        return [
            outcome.result(value, se, "logistic").with_normal_interval().with_test_against(ideal)
            for value, se, ideal in zip(fitted.coefficients, errors, ideals, strict=True)
        ]

    (in_the_large,) = estimates(lambda logit: [], ideals=(0,), logit_is_offset=True)
    intercept, slope = estimates(lambda logit: [logit], ideals=(0, 1))
    risks_at_bounds = int(np.count_nonzero((predicted == 0) | (predicted == 1)))
    return Calibration(in_the_large, slope, intercept, risks_at_bounds)


@dataclass(frozen=True)
class Brier:
    """The Brier score, and its scaled form."""

    score: Estimate
    # The share of the score of giving everyone the observed risk that the model removes.
    scaled: Estimate


def brier(risk: ArrayLike, outcome: Outcome | ArrayLike) -> Brier:
    """The mean squared error of the risks, weighted for censoring. The variance takes those weights as known."""
    outcome = as_outcome(outcome)
    weights = outcome.weights / outcome.weights.sum()
    errors = (outcome.is_case - shares(risk, "risk", outcome.n)) ** 2
    null_errors = (outcome.is_case - weights @ outcome.is_case) ** 2
    score = float(weights @ errors)
    null_score = float(weights @ null_errors) or math.nan
    scaled_se = outcome.standard_error(weights * (errors - score / null_score * null_errors)) / null_score
    return Brier(
        outcome.result(score, outcome.standard_error(weights * (errors - score))).with_normal_interval(0, 1),
        outcome.result(1 - score / null_score, scaled_se).with_normal_interval(most=1),
    )
