"""The bootstrap and the permutation test. The same seed gives the same result."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.errors import InputError, UsageError
from lungrisk.stats.checked import numbers
from lungrisk.stats.estimate import Estimate
from lungrisk.stats.outcome import Outcome, as_outcome

# If more resamples than this give no result, the rest are not a fair sample.
_MOST_FAILED = 0.05


def _rounds(resamples: int) -> range:
    if resamples < 1:
        raise UsageError("There must be at least one resample.")
    return range(resamples)


def bootstrap(
    statistic: Callable[[Indices, Outcome], ArrayLike],
    outcome: Outcome | ArrayLike,
    resamples: int = 1000,
    seed: int = 1,
) -> Floats:
    """The statistic in each resample, one to a row. It is given the people drawn, and their outcome.

    Someone drawn twice has twice the weight. Censoring is estimated anew, and a survey's clusters are drawn whole.
    """
    outcome, random = as_outcome(outcome), np.random.default_rng(seed)
    failed = np.full(np.shape(statistic(np.arange(outcome.n), outcome)), math.nan)
    results = []
    for _ in _rounds(resamples):
        if outcome.survey is None:
            times = np.bincount(random.integers(outcome.n, size=outcome.n), minlength=outcome.n).astype(float)
        else:
            times = outcome.survey.redrawn(random)
        rows = np.flatnonzero(times)
        try:
            drawn = outcome.take(rows, times=times[rows])
        except InputError:
            # Nobody drawn is followed as far as the horizon.
            results.append(failed)
        else:
            results.append(np.asarray(statistic(rows, drawn), dtype=float))
    return np.array(results)


def with_percentiles(result: Estimate, resampled: ArrayLike, null: float | None = None) -> Estimate:
    """The result with its bootstrap interval, and its test against `null`."""
    resamples = np.asarray(resampled, dtype=float)
    values = resamples[np.isfinite(resamples)]
    if values.size < max((1 - _MOST_FAILED) * resamples.size, 2):
        return result
    low, high = np.quantile(values, [0.025, 0.975]).tolist()
    result = replace(result, se=float(values.std(ddof=1)), low=low, high=high, method="bootstrap")
    if null is None:
        return result
    beyond = min((values <= null).sum(), (values >= null).sum())
    return replace(result, p=min(2 * (1 + float(beyond)) / (1 + values.size), 1.0))


def permutation_test(
    first: ArrayLike,
    second: ArrayLike,
    outcome: Outcome | ArrayLike,
    resamples: int = 2000,
    seed: int = 1,
    on_resample: Callable[[], None] | None = None,
) -> Estimate:
    """The first AUC minus the second, tested by swapping each person's two ranks (Bandos 2005).

    Ranks are swapped, never scores, whose scales differ. A survey's clusters are swapped whole.
    """
    outcome, random = as_outcome(outcome), np.random.default_rng(seed)
    first_ranks = _doubled_mid_ranks(numbers(first, "score", outcome.n))
    second_ranks = _doubled_mid_ranks(numbers(second, "score", outcome.n))
    is_case = outcome.is_case
    case_weights, other_weights = outcome.weights[is_case], outcome.other_weights
    if not case_weights.size or not other_weights.any():
        return outcome.result(math.nan, method="permutation")

    def auc(ranks: Indices) -> float:
        others_at_rank = np.bincount(ranks, other_weights)
        others_below = np.cumsum(others_at_rank) - others_at_rank / 2
        return float(case_weights @ others_below[ranks[is_case]] / (case_weights.sum() * other_weights.sum()))

    difference = auc(first_ranks) - auc(second_ranks)
    as_large = 0
    for _ in _rounds(resamples):
        tosses = random.random(outcome.n) if outcome.survey is None else outcome.survey.coin_tosses(random)
        shift = (tosses < 0.5) * (second_ranks - first_ranks)
        if abs(auc(first_ranks + shift) - auc(second_ranks - shift)) >= abs(difference) - 1e-12:
            as_large += 1
        if on_resample:
            on_resample()

    return replace(outcome.result(difference, method="permutation"), p=(1 + as_large) / (1 + resamples))


def _doubled_mid_ranks(values: Floats) -> Indices:
    _, level, tied = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Indices = (2 * np.cumsum(tied) - tied)[level]
    return ranks


def cross_validation_folds(
    is_case: Bools, clusters: Indices | None, folds: int, random: np.random.Generator
) -> Indices:
    """Each person's fold. A cluster stays whole.

    The cases are dealt evenly, or a fold with many would get risks that are too low.
    """
    units = np.arange(is_case.size) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    cases = np.bincount(units, is_case)
    order = np.lexsort((random.random(cases.size), cases))
    return (np.argsort(order) % folds)[units]
