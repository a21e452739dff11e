"""Random-effects meta-analysis: one result from those of several sites, and how far the sites differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lungrisk.errors import UsageError
from lungrisk.stats.estimate import Estimate
from lungrisk.stats.pooling import LINKS, Scale, on_scale

RANDOM_EFFECTS = "random effects"
FEWEST_FOR_PREDICTION = 3


@dataclass(frozen=True)
class RandomEffects:
    # The mean over sites, in the result's own units.
    mean: Estimate
    # The variance between sites, on the scale of pooling, and its share of all the variance.
    tau2: float
    i2: float
    # Of Cochran's Q: whether the sites differ by more than chance.
    heterogeneity_p: float
    # The 95% limits for a new site. NaN with two sites.
    prediction: tuple[float, float]


def can_be_pooled(result: Estimate, scale: Scale) -> bool:
    """It needs a standard error, and a place on the scale: a share of 0 or 1 has no logit."""
    return 0 < result.se < math.inf and LINKS[scale].low < result.estimate < LINKS[scale].high


def random_effects(by_site: Sequence[Estimate], scale: Scale = "plain", null: float | None = None) -> RandomEffects:
    """By REML, with the Hartung-Knapp interval, whose standard error is never below the usual one.

    This is `metafor::rma(method = "REML", test = "adhoc")`, but the prediction interval has k - 2 degrees of freedom
    (Higgins, Thompson and Spiegelhalter 2009). `null` is the value to test, in the result's units.
    """
    from scipy.special import chdtrc, stdtr, stdtrit

    sites, link = len(by_site), LINKS[scale]
    if sites < 2 or not all(can_be_pooled(result, scale) for result in by_site):
        raise UsageError("Random effects need an estimate and a standard error from each of two or more sites.")
    estimates, variances = np.array([on_scale(result, scale) for result in by_site]).T
    tau2 = _reml_tau2(estimates, variances)
    mean, total_weight, squares = map(float, _weighted_fit(estimates, variances + tau2))
    se = math.sqrt(max(squares / (sites - 1), 1) / total_weight)

    def limits(df: int, spread: float) -> tuple[float, float]:
        margin = float(stdtrit(df, 0.975)) * spread
        return link.inverse(mean - margin), link.inverse(mean + margin)

    estimate = link.inverse(mean)
    p = math.nan if null is None else 2 * float(stdtr(sites - 1, -abs(mean - link.transform(null)) / se))
    n, events = sum(result.n for result in by_site), sum(result.events for result in by_site)
    can_predict = sites >= FEWEST_FOR_PREDICTION
    cochran_q = _weighted_fit(estimates, variances)[2]
    return RandomEffects(
        mean=Estimate(estimate, se * link.slope(estimate), *limits(sites - 1, se), p, n, events, RANDOM_EFFECTS),
        tau2=tau2,
        i2=tau2 / (tau2 + _typical_variance(variances)),
        heterogeneity_p=float(chdtrc(sites - 1, cochran_q)),
        prediction=limits(sites - 2, math.sqrt(tau2 + se**2)) if can_predict else (math.nan, math.nan),
    )


def _weighted_fit(estimates: NDArray[np.float64], variances: NDArray[np.float64]) -> tuple[NDArray[np.float64], ...]:
    """The weighted mean, the sum of the weights and the weighted sum of squares. Sites are on the last axis."""
    weights = 1 / variances
    total_weight = weights.sum(axis=-1)
    mean = (weights * estimates).sum(axis=-1) / total_weight
    return mean, total_weight, (weights * (estimates - mean[..., None]) ** 2).sum(axis=-1)


def _reml_tau2(estimates: NDArray[np.float64], variances: NDArray[np.float64]) -> float:
    """The likelihood can have two peaks where sites differ much in size, so a grid finds each."""
    from scipy.optimize import brentq

    def deviance(tau2: float) -> float:
        _, total_weight, squares = _weighted_fit(estimates, variances + tau2)
        return float(np.log(variances + tau2).sum() + np.log(total_weight) + squares)

    def score(tau2: ArrayLike) -> NDArray[np.float64]:
        totals = variances + np.asarray(tau2)[..., None]
        mean, total_weight, _ = _weighted_fit(estimates, totals)
        terms = ((estimates - mean[..., None]) ** 2 + 1 / total_weight[..., None]) / totals**2
        return np.asarray(terms.sum(axis=-1) - total_weight)

    beyond_any_peak = 4 * (np.ptp(estimates) ** 2 + variances.max())
    grid = np.append(0, np.geomspace(variances.min() / 100, beyond_any_peak, 60))
    is_rising = score(grid) > 0
    before_peaks = np.flatnonzero(is_rising[:-1] & ~is_rising[1:])
    peaks = [
        brentq(lambda tau2: float(score(tau2)), grid[step], grid[step + 1], xtol=grid[1] * 1e-10)
        for step in before_peaks
    ]
    return min([0.0, *peaks], key=deviance)


def _typical_variance(variances: NDArray[np.float64]) -> float:
    """Within a site, as Higgins and Thompson (2002) define it for I²."""
    weights = 1 / variances
    # Summed over pairs, since the difference of two squares is lost where one site has nearly all the weight.
    pairs = 2 * (weights[1:] * np.cumsum(weights)[:-1]).sum()
    return float((len(weights) - 1) * weights.sum() / pairs)
