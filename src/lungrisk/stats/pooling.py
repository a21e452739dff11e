"""Rubin's rules: one result from those of several imputed sets."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from lungrisk.errors import UsageError
from lungrisk.stats.estimate import Estimate, Z

Scale = Literal["plain", "log", "logit", "cloglog"]
RANGE = "range over imputations"


@dataclass(frozen=True)
class _Link:
    transform: Callable[[float], float]
    inverse: Callable[[float], float]
    # How fast the result moves with the transformed one.
    slope: Callable[[float], float]
    low: float = 0
    high: float = 1


def _exp(value: float) -> float:
    return math.exp(min(value, 700))


LINKS: dict[Scale, _Link] = {
    "plain": _Link(transform=float, inverse=float, slope=lambda _: 1, low=-math.inf, high=math.inf),
    "log": _Link(transform=math.log, inverse=_exp, slope=float, high=math.inf),
    "logit": _Link(
        transform=lambda share: math.log(share / (1 - share)),
        inverse=lambda logit: 1 / (1 + _exp(-logit)),
        slope=lambda share: share * (1 - share),
    ),
    "cloglog": _Link(
        transform=lambda risk: math.log(-math.log1p(-risk)),
        inverse=lambda log_hazard: -math.expm1(-_exp(log_hazard)),
        slope=lambda risk: (risk - 1) * math.log1p(-risk),
    ),
}


@dataclass(frozen=True)
class Rubin:
    """A pooled estimate, with its total variance and degrees of freedom."""

    mean: float
    variance: float
    # Infinite where the sets agree.
    df: float


def rubin(estimates: Sequence[float], variances: Sequence[float]) -> Rubin:
    """Pool one estimate and its variance from each imputed data set, by Rubin's rules."""
    sets = len(estimates)
    if sets < 2 or len(variances) != sets:
        raise UsageError("Rubin's rules need an estimate and a variance from each of two or more sets.")
    mean, within = fmean(estimates), fmean(variances)
    between = (1 + 1 / sets) * math.fsum((estimate - mean) ** 2 for estimate in estimates) / (sets - 1)
    df = (sets - 1) * min(1 + within / between, 1e150) ** 2 if between else math.inf
    return Rubin(mean, within + between, df)


def on_scale(result: Estimate, scale: Scale) -> tuple[float, float]:
    """The estimate and its variance. A result that has only limits takes its variance from their width."""
    link = LINKS[scale]
    se = result.se if result.se >= 0 else (result.high - result.low) / (2 * Z)
    return link.transform(result.estimate), (se / link.slope(result.estimate)) ** 2


def pool(results: Sequence[Estimate], scale: Scale = "plain", null: float | None = None) -> Estimate:
    """Results without an interval give their mean and range. `null` is the value to test, in the result's units."""
    from scipy.special import stdtr, stdtrit

    link = LINKS[scale]
    values = [result.estimate for result in results]
    n = round(fmean([result.n for result in results]))
    events = round(fmean([result.events for result in results]))
    if not all(result.se >= 0 or math.isfinite(result.high - result.low) for result in results):
        return Estimate(fmean(values), low=min(values), high=max(values), n=n, events=events, method=RANGE)
    if not all(link.low < value < link.high for value in values):
        # A share of 0 or 1 has no logit, but it has exact limits.
        low = min(result.low for result in results)
        high = max(result.high for result in results)
        return Estimate(fmean(values), low=low, high=high, n=n, events=events, method="widest limits")

    estimates, variances = zip(*(on_scale(result, scale) for result in results), strict=True)
    pooled = rubin(estimates, variances)
    estimate = link.inverse(pooled.mean)
    se = math.sqrt(pooled.variance)
    df = min(pooled.df, 1e9)
    low = high = p = math.nan
    if se:
        margin = float(stdtrit(df, 0.975)) * se
        low, high = link.inverse(pooled.mean - margin), link.inverse(pooled.mean + margin)
        if null is not None:
            p = 2 * float(stdtr(df, -abs(pooled.mean - link.transform(null)) / se))
    return Estimate(estimate, se * link.slope(estimate), low, high, p, n=n, events=events, method="Rubin")
