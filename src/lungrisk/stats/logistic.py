"""Weighted logistic regression by Newton's method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices

_MOST_STEPS = 60
_PRECISION = 1e-9
_LONGEST_STEP = 5.0
_LARGEST_LOGIT = 300.0
_BLOCK_ROWS = 16_384
# Above this many people, a first fit takes only one non-case in so many, and stops at this precision.
_THINNED_ABOVE = 50_000
_THINNING = 10
_ROUGH_PRECISION = 0.01


@dataclass(frozen=True)
class Fit:
    coefficients: Floats
    # By the model.
    variance: Floats
    _columns: Floats
    _is_case: Bools
    _weights: Floats
    _offset: Floats | float

    @property
    def fitted(self) -> Floats:
        fitted = np.empty(self._weights.size)
        offsets = np.broadcast_to(self._offset, fitted.shape)
        for people in blocks_of(fitted.size):
            predictor = offsets[people] + np.dot(self.coefficients, self._columns[:, people])
            fitted[people] = 1 / (1 + np.exp(np.minimum(-predictor, _LARGEST_LOGIT)))
        return fitted

    @property
    def influences(self) -> Floats:
        """For any other variance: each person's share of each coefficient's error."""
        residuals = self._weights * (self._is_case - self.fitted)
        influences: Floats = np.dot(self.variance, self._columns)
        influences *= residuals
        return influences


def blocks_of(people: int) -> list[slice]:
    """Each has few enough to stay in the processor's cache."""
    return [slice(first, first + _BLOCK_ROWS) for first in range(0, people, _BLOCK_ROWS)]


class _RegressionBlock(NamedTuple):
    columns: Floats
    offset: Floats
    weights: Floats
    # The same, but 0 for a non-case.
    case_weights: Floats


class _Derivatives(NamedTuple):
    log_likelihood: float
    score: Floats
    information: Floats


def _derivatives(blocks: list[_RegressionBlock], coefficients: Floats) -> _Derivatives:
    log_likelihood = 0.0
    score = np.zeros(coefficients.size)
    information = np.zeros((coefficients.size, coefficients.size))
    for columns, offset, weights, case_weights in blocks:
        predictor = offset + np.dot(coefficients, columns)
        capped = np.minimum(predictor, _LARGEST_LOGIT)
        odds = np.exp(capped)
        non_case_chance = 1 / (1 + odds)
        expected = weights * odds * non_case_chance
        log_likelihood += case_weights @ predictor + weights @ (np.log(non_case_chance) + (capped - predictor))
        score += columns @ (case_weights - expected)
        variance = expected * non_case_chance
        information += [columns @ (column * variance) for column in columns]
    return _Derivatives(log_likelihood, score, information)


def _thinned(weights: Floats, is_case: Bools, rows: Indices) -> Floats:
    """Weights under which every case counts, and a few of the others stand for the rest."""
    thinned = weights * is_case
    sampled = rows[::_THINNING]
    thinned[sampled] += _THINNING * weights[sampled] * ~is_case[sampled]
    return thinned


def fit_logistic(
    columns: Floats,
    is_case: Bools,
    weights: Floats,
    offset: Floats | float = 0,
    *,
    start: Sequence[float] | None = None,
    precision: float = _PRECISION,
) -> Fit | None:
    """None where no maximum exists, as under perfect separation. `columns` has one row for each term."""
    rows = np.flatnonzero(weights != 0)
    cases_are_rare = _THINNING * np.count_nonzero(is_case) < rows.size
    if precision < _ROUGH_PRECISION and rows.size > _THINNED_ABOVE and cases_are_rare:
        # The cases and a few of the others lead most of the way, at a fraction of the cost.
        thinned = _thinned(weights, is_case, rows)
        kept = np.flatnonzero(thinned)
        kept_offset = np.broadcast_to(offset, weights.shape)[kept]
        rough = newton_fit(
            columns.take(kept, axis=1), is_case[kept], thinned[kept], kept_offset, start, _ROUGH_PRECISION
        )
        start = start if rough is None else rough.coefficients.tolist()
    return newton_fit(columns, is_case, weights, offset, start, precision)


def newton_fit(
    columns: Floats,
    is_case: Bools,
    weights: Floats,
    offset: Floats | float,
    start: Sequence[float] | None,
    precision: float = _PRECISION,
) -> Fit | None:
    """As `fit_logistic`, on everyone from the first step. That suits few people, or a start that is near."""
    offsets = np.broadcast_to(offset, weights.shape)
    blocks = [
        _RegressionBlock(columns[:, people], offsets[people], weights[people], weights[people] * is_case[people])
        for people in blocks_of(weights.size)
    ]

    coefficients = np.zeros(len(columns)) if start is None else np.array(start, dtype=float)
    current = _derivatives(blocks, coefficients)
    for _ in range(_MOST_STEPS):
        if not np.all(np.diag(current.information) > 0) or np.linalg.cond(current.information) > 1e12:
            break
        variance = np.linalg.inv(current.information).astype(float)
        step = variance @ current.score
        if np.abs(step).max() < precision:
            return Fit(coefficients + step, variance, columns, is_case, weights, offset)
        step *= min(1.0, _LONGEST_STEP / np.abs(step).max())
        # The allowance keeps rounding near the maximum from looking like a fall.
        least_allowed = current.log_likelihood - 1e-10 * abs(current.log_likelihood)
        current = _derivatives(blocks, coefficients + step)
        while current.log_likelihood < least_allowed:
            step /= 2
            current = _derivatives(blocks, coefficients + step)
        coefficients = coefficients + step
    return None
