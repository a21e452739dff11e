"""Cox regression. The predictors, a row for each person, are never copied or sorted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from lungrisk.arrays import Floats, Indices, sums_by
from lungrisk.errors import InputError, UsageError
from lungrisk.stats.checked import flags, numbers
from lungrisk.stats.estimate import ChiSquare, Estimate, chi_square
from lungrisk.stats.risk_sets import TIES, Baseline, RiskSets, Ties, grouped_sums

_MOST_STEPS, _MOST_HALVINGS = 40, 30
# In standard deviations of a predictor.
_LONGEST_STEP, _SHORT_STEP = 5.0, 1e-3
_BLOCK_CELLS = 100_000
# The share of a predictor's variance that the earlier ones must leave.
_LEAST_OWN_VARIANCE = 1e-11
Fault = Literal["constant", "collinear", "separation", "no convergence"]


class CannotFit(InputError):
    """`columns` starts with the predictor at fault; for collinearity, those that give it follow."""

    def __init__(self, fault: Fault, columns: Sequence[int]) -> None:
        super().__init__(f"The model cannot be fitted: {fault}, in column {columns[0]}. Leave that one out.")
        self.fault, self.columns = fault, list(columns)


@dataclass(frozen=True)
class _PartialLikelihood:
    """The partial likelihood at some coefficients."""

    x: Floats
    centre: Floats
    sets: RiskSets
    coefficients: Floats

    @cached_property
    def predictor(self) -> Floats:
        return np.asarray(np.dot(self.x, self.coefficients) - self.centre @ self.coefficients)

    @cached_property
    def hazard(self) -> Floats:
        return self.sets.weights * np.exp(self.predictor)

    @cached_property
    def hazard_at_risk(self) -> Floats:
        """For each case, the sum of the hazards of those at risk."""
        return self.sets.among_at_risk(self.hazard)

    @cached_property
    def likelihood(self) -> float:
        sets = self.sets
        return float(
            sets.weights[sets.cases] @ self.predictor[sets.cases] - sets.case_weight @ np.log(self.hazard_at_risk)
        )

    @cached_property
    def means(self) -> Floats:
        """For each case, the means of the centred predictors among those at risk."""
        sets = self.sets
        if self.x.shape[1] == 1:
            return (sets.among_at_risk(self.hazard * self.x[:, 0]) / self.hazard_at_risk)[:, None] - self.centre
        everyone = sets.still_to_come(grouped_sums(sets.slot, sets.times.size, self.hazard, self.x))
        tied = sets.among_tied(self.hazard[sets.cases, None] * self.x[sets.cases])
        return (everyone[sets.when] - sets.gone[:, None] * tied) / self.hazard_at_risk[:, None] - self.centre

    def score(self, by_case: Floats | float = 1) -> Floats:
        sets = self.sets
        observed = (by_case * sets.weights[sets.cases]) @ (self.x[sets.cases] - self.centre)
        return np.asarray(observed - (by_case * sets.case_weight) @ self.means)

    def information(self, by_case: Floats | float = 1) -> Floats:
        """`by_case` must not be negative."""
        weight = by_case * self.sets.case_weight
        information = -(self.means.T * weight) @ self.means
        if self.x.shape[1] == 1:
            squares = self.sets.among_at_risk(self.hazard * (self.x[:, 0] - self.centre) ** 2)
            return np.asarray(information + weight @ (squares / self.hazard_at_risk))
        root = np.sqrt(np.maximum(self.hazard * self.sets.until_exit(weight / self.hazard_at_risk), 0))
        rows = _BLOCK_CELLS // self.x.shape[1] + 1
        for start in range(0, len(self.x), rows):
            block = self.x[start : start + rows] - self.centre
            block *= root[start : start + rows, None]
            information += block.T @ block
        return np.asarray(information)

    def residuals(self, clusters: Indices) -> Floats:
        """The weighted score residuals, summed in each cluster."""
        sets, cluster_count = self.sets, int(clusters.max()) + 1
        jumps = sets.case_weight / self.hazard_at_risk
        event_weights = sets.weights[sets.cases]
        martingale = -self.hazard * sets.until_exit(jumps)
        martingale[sets.cases] += event_weights
        sums = grouped_sums(clusters, cluster_count, martingale, self.x)
        sums -= sums_by(clusters, martingale, cluster_count)[:, None] * self.centre
        steps = self.means * jumps[:, None]
        sums += grouped_sums(clusters, cluster_count, self.hazard, sets.so_far(sets.by_slot(steps)), sets.slot)
        case_terms = self.hazard[sets.cases, None] * sets.among_tied(sets.gone[:, None] * steps)
        case_terms += (event_weights / sets.tied)[:, None] * sets.among_tied(self.means)
        return sums - grouped_sums(clusters[sets.cases], cluster_count, np.ones(event_weights.size), case_terms)


@dataclass(frozen=True)
class CoxFit:
    """A fitted Cox proportional hazards model."""

    coefficients: Floats
    # By the model; and the sandwich, where there are clusters or weights.
    model_variance: Floats
    variance: Floats
    log_likelihood: float
    # The means of the predictors, to which the baseline refers.
    centre: Floats
    _at_maximum: _PartialLikelihood

    @property
    def se(self) -> Floats:
        """The standard errors of the coefficients."""
        return np.sqrt(np.diag(self.variance))

    @cached_property
    def null_log_likelihood(self) -> float:
        """The log partial likelihood with every coefficient at 0."""
        return null_likelihood(self._at_maximum.sets)

    @cached_property
    def baselines(self) -> list[Baseline]:
        """By stratum, in the order of their labels."""
        return self._at_maximum.sets.baselines(self.predictor(self._at_maximum.x))

    def predictor(self, x: ArrayLike) -> Floats:
        """The linear predictor for each row of `x`, centred on the means of the fitted data."""
        return np.asarray(np.asarray(x, dtype=float) @ self.coefficients - self.centre @ self.coefficients)

    def influences(self) -> Floats:
        """Each person's share of each coefficient's error."""
        return self._at_maximum.residuals(np.arange(len(self._at_maximum.x))) @ self.model_variance

    def risk(self, x: ArrayLike, horizon: float, *, other: "CoxFit | None" = None, stratum: int = 0) -> Floats:
        """By the horizon. With `other`, a fit of other deaths to the same predictors, those compete."""
        baseline = self.baselines[stratum]
        relative = np.exp(self.predictor(x))
        if other is None:
            return -np.expm1(-baseline.at(horizon) * relative)
        death_relative = np.exp(other.predictor(x))
        times = baseline.times[baseline.times <= horizon]
        hazards_before = baseline.at(times, just_before=True)
        death_hazards_before = other.baselines[stratum].at(times, just_before=True)
        jumps = baseline.at(times) - hazards_before
        risk = np.zeros(relative.size)
        for jump, hazard, death_hazard in zip(jumps, hazards_before, death_hazards_before, strict=True):
            risk += jump * relative * np.exp(-hazard * relative - death_hazard * death_relative)
        return risk

    def proportional_hazards(self, groups: Sequence[Sequence[int]]) -> list[ChiSquare]:
        """For each group of columns, the score test that their effects change in step with time."""
        point = self._at_maximum
        time = point.sets.times[point.sets.when]
        score = point.score(time)
        # The information about the effects, that between them and their trends, and that about the trends.
        effects, cross, trends = (point.information(time**power) for power in range(3))
        variance = trends - cross @ np.linalg.solve(effects, cross)
        # With weights, the test takes each case for one.
        scale = point.sets.case_weight.mean()
        tests = []
        for columns in map(list, groups):
            statistic = score[columns] @ np.linalg.lstsq(variance[np.ix_(columns, columns)], score[columns])[0]
            tests.append(chi_square(Estimate(float(statistic / scale)), len(columns)))
        return tests


def null_likelihood(sets: RiskSets) -> float:
    return _PartialLikelihood(np.zeros((sets.size, 0)), np.zeros(0), sets, np.zeros(0)).likelihood


def fit_cox(x: Floats, sets: RiskSets, clusters: Indices | None = None, *, start: Floats | None = None) -> CoxFit:
    """By Newton's method, with steps capped and halved. Raises CannotFit."""
    centre = np.ones(len(x)) @ x / len(x)
    point = _PartialLikelihood(x, centre, sets, np.zeros(x.shape[1]) if start is None else start)
    with np.errstate(all="ignore"):
        information = point.information()
        spread = _spreads(information, centre, sets.case_weight.sum())
        moves, gain = np.ones(spread.size), math.inf
        for _ in range(_MOST_STEPS):
            scale = np.sqrt(np.diag(information))
            try:
                variance = np.linalg.inv(information / np.outer(scale, scale)) / np.outer(scale, scale)
            except np.linalg.LinAlgError:
                break
            score = point.score()
            step = variance @ score
            if not np.isfinite(step).all():
                break
            moves = np.abs(step) * spread
            gain = float(step @ score) / sets.case_weight.mean()
            if abs(gain) < 1e-9 and moves.max() < _SHORT_STEP:
                influences = None if clusters is None else point.residuals(clusters) @ variance
                robust = variance if influences is None else influences.T @ influences
                return CoxFit(point.coefficients + step, variance, robust, point.likelihood, centre, point)
            point = _after_step(point, step)
            information = point.information()
    # Under separation the likelihood levels off, while a coefficient goes on growing.
    raise CannotFit("separation" if gain < 1e-4 else "no convergence", [int(moves.argmax())])


def _after_step(point: _PartialLikelihood, step: Floats) -> _PartialLikelihood:
    # Terms that nearly cancel may each move far, so it is the predictor's move that is capped.
    some_people = point.x[:: len(point.x) // 5000 + 1]
    move = float((some_people @ step).std())
    step = step * min(1, _LONGEST_STEP / max(move, 1e-300))
    for _ in range(_MOST_HALVINGS):
        trial = _PartialLikelihood(point.x, point.centre, point.sets, point.coefficients + step)
        # The allowance keeps rounding near the maximum from looking like a fall.
        if math.inf > trial.likelihood >= point.likelihood - 1e-11 * abs(point.likelihood):
            return trial
        step = step / 2
    return point


def _spreads(information: Floats, centre: Floats, events: float) -> Floats:
    """Each predictor's standard deviation among those at risk. Raises CannotFit if one adds nothing."""
    spread = np.sqrt(np.maximum(np.diag(information), 0) / events)
    is_constant = ~(spread > 1e-7 * np.abs(centre))
    if is_constant.any():
        raise CannotFit("constant", [int(is_constant.argmax())])
    correlation = information / events / np.outer(spread, spread)
    unexplained = correlation.copy()
    for column in range(spread.size):
        if unexplained[column, column] < _LEAST_OWN_VARIANCE:
            parts = np.linalg.solve(correlation[:column, :column], correlation[:column, column])
            raise CannotFit("collinear", [column, *np.flatnonzero(np.abs(parts) > 1e-3).tolist()])
        unexplained -= np.outer(unexplained[column], unexplained[column]) / unexplained[column, column]
    return np.asarray(spread)


def cox(
    predictors: ArrayLike,
    event: ArrayLike,
    time: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    ties: Ties = "efron",
) -> CoxFit:
    """`predictors` has a row for each person. With clusters or weights, `variance` and `se` are robust."""
    is_case = flags(event, "event")
    x = np.ascontiguousarray(predictors, dtype=float)
    x = x[:, None] if x.ndim == 1 else x
    if ties not in TIES:
        raise UsageError(f"ties must be efron or breslow, not {ties!r}.")
    if x.ndim != 2 or len(x) != is_case.size or not x.size or not np.isfinite(np.ones(len(x)) @ x).all():
        raise InputError("predictors must have a row for each person, with no missing or infinite value.")
    if not is_case.any():
        raise InputError("There are no events to fit a model to.")
    weighted = None if weights is None else numbers(weights, "weights", len(x), low=np.finfo(float).tiny)
    stratum = None if strata is None else _numbered(strata, len(x))
    cluster = None if clusters is None else _numbered(clusters, len(x))
    if cluster is None and weights is not None:
        cluster = np.arange(len(x))
    sets = RiskSets(numbers(time, "time", len(x), low=0), is_case, weighted, stratum, ties)
    return fit_cox(x, sets, cluster)


def _numbered(labels: ArrayLike, size: int) -> Indices:
    values = np.asarray(labels)
    if values.shape != (size,) or (values != values).any():
        raise InputError("strata and clusters must each hold a label for every person.")
    return np.searchsorted(np.unique(values), values)
