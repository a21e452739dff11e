"""Draw the missing values of one variable from its regression on the others.

Predictors are rows of standardised columns, the first being 1.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices, number_reached

# The linear predictors that some coefficients give for the unknown rows.
Predict = Callable[[Floats], Floats]
# The least and the most that each row's value may be; infinite where there is no limit.
Limits = tuple[Floats, Floats]
DONORS = 5
_WIDENING = 1.25
# Enough to keep a predictor that does not vary, or that separates the levels, from taking over.
_LINEAR_RIDGE, _LOGISTIC_RIDGE = 1e-6, 2.0
_MOST_STEPS, _LATER_STEPS, _LONGEST_STEP = 25, 2, 2.0


def _ridge(strength: float, size: int) -> Floats:
    """The intercept is left free, so that it takes up a predictor that is the same for every known row."""
    return np.append(1e-3, np.full(size - 1, strength))


def _sampling_error(inverse: Floats, ridge: Floats, random: np.random.Generator) -> Floats:
    """Of ridged coefficients. It is nil in a direction of which the known rows say nothing."""
    variances, directions = np.linalg.eigh(inverse - (inverse * ridge) @ inverse)
    root = (directions * np.sqrt(np.maximum(variances, 0))) @ directions.T
    return np.asarray(root @ random.standard_normal(len(inverse)))


@dataclass(frozen=True)
class LinearFit:
    """The predictions for the known rows; and for the unknown ones, from coefficients that are drawn."""

    known: Floats
    unknown: Floats
    residual_sd: float

    @classmethod
    def fit(cls, known: Floats, values: Floats, unknown: Predict, random: np.random.Generator) -> "LinearFit":
        ridge = _ridge(_LINEAR_RIDGE * len(known), known.shape[1])
        # Unlike `@`, `dot` lets other threads run while it makes a small result.
        inverse = np.linalg.inv(np.dot(known.T, known) + np.diag(ridge)).astype(float)
        coefficients = inverse @ np.dot(known.T, values)
        fitted = known @ coefficients
        spread = np.sqrt(((values - fitted) ** 2).sum() / random.chisquare(max(len(values) - known.shape[1], 1)))
        wanted = unknown(coefficients + spread * _sampling_error(inverse, ridge, random))
        # People with the same predictors must tie exactly, whatever the last bits of their sums.
        scale = values.std() or 1
        return cls(np.round(fitted / scale, 9) * scale, wanted, float(spread))


def matched_values(
    values: Floats, fitted: Floats, wanted: Floats, limits: Limits, random: np.random.Generator
) -> Floats:
    """Predictive mean matching: for each prediction wanted, the value of a donor whose own is among the nearest.

    A value outside the limits is put back, and the search widens. NaN where it finds none.
    """
    order = np.argsort(fitted)
    ordered, values = fitted.take(order), values.take(order)
    midpoints = (ordered[:-DONORS] + ordered[DONORS:]) / 2
    # The number of midpoints below each prediction.
    nearest = midpoints.size - number_reached(-midpoints[::-1], -wanted)
    any_tied_with = _tie_breaker(ordered, random)
    low, high = limits
    drawn = np.full(wanted.size, np.nan)
    waiting = np.arange(wanted.size)
    width = DONORS
    while waiting.size and width <= ordered.size:
        first = np.clip(nearest - (width - DONORS) // 2, 0, ordered.size - width)
        offered = values.take(any_tied_with(first + random.integers(width, size=waiting.size)))
        drawn[waiting] = offered
        misfits = np.flatnonzero(~((low <= offered) & (offered <= high)))
        waiting, nearest, low, high = waiting[misfits], nearest[misfits], low[misfits], high[misfits]
        width = int(width * _WIDENING)
    drawn[waiting] = np.nan
    return drawn


def _tie_breaker(ordered: Floats, random: np.random.Generator) -> Callable[[Indices], Indices]:
    """Any of the donors who are tied with a chosen one is as near."""
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    sizes = np.diff(starts)
    tie_start, tie_size = np.repeat(starts[:-1], sizes), np.repeat(sizes, sizes)

    def any_tied_with(chosen: Indices) -> Indices:
        places, choices = tie_start.take(chosen), tie_size.take(chosen)
        tied = np.flatnonzero(choices > 1)
        places[tied] += random.integers(choices[tied])
        return places

    return any_tied_with


def any_value_within(values: Floats, limits: Limits, random: np.random.Generator) -> Floats:
    """One of the sorted values, at random. NaN where too few lie within the limits to stand for them."""
    low, high = limits
    if not values.size:
        return np.full(low.size, np.nan)
    # Answers repeat, so their distinct values are far fewer to search.
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    distinct, starts = values[starts], np.append(starts, values.size)
    first = starts[::-1].take(number_reached(-distinct[::-1], -low))
    choices = starts.take(number_reached(distinct, high)) - first
    # Values that stop at a top code say nothing of what lies above it.
    takers = np.flatnonzero((choices >= DONORS) & (low < values[-1]))
    drawn = np.full(low.size, np.nan)
    drawn[takers] = values.take(first[takers] + random.integers(choices[takers]))
    return drawn


def normal_within(means: Floats, sd: float, limits: Limits, random: np.random.Generator) -> Floats:
    low, high = limits
    drawn = np.clip(means, low, high)
    has_room = (high - low > 1e-6) & (sd > 1e-6)
    if has_room.any():
        # Slow to import, and most studies never come here.
        from scipy.stats import truncnorm

        means, low, high = means[has_room], low[has_room], high[has_room]
        drawn[has_room] = truncnorm.rvs((low - means) / sd, (high - means) / sd, means, sd, random_state=random)
    return drawn


def level_by_chance(chances: Floats, random: np.random.Generator) -> Indices:
    """`chances` has a row for each level, and its columns need not sum to 1."""
    reached = np.cumsum(chances, axis=0)
    return np.asarray((reached[:-1] <= random.random(chances.shape[1]) * reached[-1]).sum(axis=0))


def _chances(logits: Floats) -> Floats:
    """A row for each level; the first has the logit 0."""
    odds = np.exp(np.vstack([np.zeros(logits.shape[1]), np.clip(logits, -50, 50)]))
    return np.asarray(odds / odds.sum(axis=0))


@dataclass
class LevelModel:
    """Logistic regression, or multinomial. It keeps its fit, which changes little from one cycle to the next."""

    levels: int
    _coefficients: Floats | None = None
    _covariance: Floats | None = None

    def draw(
        self, known: Floats, level: Indices, unknown: Predict, allowed: Bools, random: np.random.Generator
    ) -> Indices:
        """`allowed` has a row for each level, and a column for each unknown row."""
        counts = np.bincount(level, minlength=self.levels)
        coefficients, covariance = self._fit(known, level, counts)
        ridge = np.tile(_ridge(_LOGISTIC_RIDGE, known.shape[1]), self.levels - 1)
        drawn = coefficients + _sampling_error(covariance, ridge, random).reshape(coefficients.shape)
        # Noise in many slopes would make a rare level commoner, so the intercepts are set to drawn shares.
        shares, logits = random.dirichlet(counts + 0.5), drawn @ known.T
        shift = np.zeros((self.levels - 1, 1))
        for _ in range(3):
            log_ratios = np.log(shares / _chances(logits + shift).mean(axis=1))
            shift += (log_ratios[1:] - log_ratios[0])[:, None]
        return level_by_chance(_chances(unknown(drawn) + shift) * (allowed | ~allowed.any(axis=0)), random)

    def _fit(self, known: Floats, level: Indices, counts: Indices) -> tuple[Floats, Floats]:
        coefficients, covariance = self._coefficients, self._covariance
        is_first = coefficients is None
        if coefficients is None:
            coefficients = np.zeros((self.levels - 1, known.shape[1]))
            coefficients[:, 0] = np.log((counts[1:] + 0.5) / (counts[0] + 0.5))
        ridge = _ridge(_LOGISTIC_RIDGE, known.shape[1])
        is_level = level == np.arange(1, self.levels)[:, None]
        for _ in range(_MOST_STEPS if is_first else _LATER_STEPS):
            chances = _chances(coefficients @ known.T)[1:]
            if is_first or covariance is None:
                penalised = _information(known, chances) + np.diag(np.tile(ridge, self.levels - 1))
                covariance = np.linalg.inv(penalised).astype(float)
            step = covariance @ ((is_level - chances) @ known - ridge * coefficients).ravel()
            coefficients = coefficients + step.reshape(coefficients.shape) / max(np.abs(step).max() / _LONGEST_STEP, 1)
            # A small fraction of the noise that is drawn next.
            if (np.abs(step) < 0.3 * np.sqrt(np.diag(covariance))).all():
                break
        assert covariance is not None
        self._coefficients, self._covariance = coefficients, covariance
        return coefficients, covariance


def _information(known: Floats, chances: Floats) -> Floats:
    weighted = np.hstack([known * chance[:, None] for chance in chances])
    information = -weighted.T @ weighted
    size = known.shape[1]
    for start in range(0, len(information), size):
        information[start : start + size, start : start + size] += known.T @ weighted[:, start : start + size]
    return np.asarray(information)
