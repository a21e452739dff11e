"""One result from those of several sites, as its metric declares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from lungrisk.results.metric import Better, Kind, Metric
from lungrisk.results.result import Result, as_result
from lungrisk.stats import Estimate
from lungrisk.stats.estimate import Z
from lungrisk.stats.meta_analysis import can_be_pooled, random_effects


@dataclass(frozen=True)
class SpreadMetrics:
    """How far the sites differ in one metric."""

    # Its p value is that of Cochran's Q.
    i2: Metric
    tau2: Metric
    # Its limits are those for a new site, about the pooled estimate.
    prediction: Metric


@cache
def spread_metrics(metric: Metric) -> SpreadMetrics:
    """`<metric>_i2`, `<metric>_tau2` and `<metric>_prediction`. They follow from a metric, and are not declared."""
    return SpreadMetrics(
        i2=Metric(f"{metric.id}_i2", "I²", Kind.STATISTIC, "per_cent", low=0, high=1),
        tau2=Metric(f"{metric.id}_tau2", "τ²", Kind.STATISTIC, "four", low=0),
        prediction=replace(
            metric,
            id=f"{metric.id}_prediction",
            label=f"{metric.label} at a new site",
            kind=Kind.STATISTIC,
            better=Better.NEITHER,
            heading="",
        ),
    )


def is_poolable(metric: Metric, result: Result) -> bool:
    """A count, or an estimate with a standard error. Never a test statistic, a range or what is withheld."""
    if metric.pooling == "median" or metric.kind is Kind.VALUE:
        return False
    if metric.kind is Kind.COUNT:
        return math.isfinite(result.estimate)
    return can_be_pooled(result.as_estimate(), metric.pooling)


def pooled_over_sites(metric: Metric, by_site: Sequence[Result]) -> dict[Metric, Result]:
    """The sum of a count; or else the random-effects mean on the metric's scale, with its `spread_metrics`.

    Results that are not poolable are left out, and it is empty unless two remain. Two give no prediction interval.
    Each result describes every group of people behind the sites' own, so `--min-cell` withholds it with any of them.
    """
    poolable = [result for result in by_site if is_poolable(metric, result)]
    if len(poolable) < 2 or metric.pooling == "median":
        return {}
    groups = tuple(size for result in poolable for size in _group_sizes(result))
    if metric.kind is Kind.COUNT:
        return {metric: as_result(_total(metric, poolable), describes=groups)}
    is_tested = not all(math.isnan(result.p) for result in poolable)
    estimates = [result.as_estimate() for result in poolable]
    pooled = random_effects(estimates, metric.pooling, metric.null if is_tested else None)
    spread = spread_metrics(metric)
    bare = replace(pooled.mean, se=math.nan, low=math.nan, high=math.nan, p=math.nan)
    results = {
        metric: _within_range(metric, pooled.mean),
        spread.i2: replace(bare, estimate=pooled.i2, p=pooled.heterogeneity_p),
        spread.tau2: replace(bare, estimate=pooled.tau2),
    }
    low, high = pooled.prediction
    if not math.isnan(low):
        results[spread.prediction] = _within_range(metric, replace(bare, low=low, high=high))
    return {pooled_metric: as_result(estimate, describes=groups) for pooled_metric, estimate in results.items()}


def _total(metric: Metric, by_site: Sequence[Result]) -> Estimate:
    """Of these sites alone: its interval allows for no others.

    The sites' distances to their own limits add in squares, on each side apart (the method of variance estimates
    recovery). So the sum's limits lie within the sums of theirs, and keep to any bound that those keep to.
    """
    total = math.fsum(result.estimate for result in by_site)
    se = math.hypot(*(result.se for result in by_site))
    below, above = (math.hypot(*side) for side in zip(*map(_margins, by_site), strict=True))
    people, cases = sum(result.n or 0 for result in by_site), sum(result.events or 0 for result in by_site)
    estimate = Estimate(total, se, n=people, events=cases, method="sum")
    if not below + above > 0:
        return estimate
    return _within_range(metric, replace(estimate, low=total - below, high=total + above))


def _margins(result: Result) -> tuple[float, float]:
    """From the estimate down to its lower limit, and up to its upper one."""
    if math.isnan(result.high - result.low):
        return Z * result.se, Z * result.se
    return max(result.estimate - result.low, 0), max(result.high - result.estimate, 0)


def _within_range(metric: Metric, estimate: Estimate) -> Estimate:
    return replace(estimate, low=max(estimate.low, metric.low), high=min(estimate.high, metric.high))


def _group_sizes(result: Result) -> tuple[float, ...]:
    people, cases = result.n or 0, result.events or 0
    heads = result.made_of.heads if result.made_of else ()
    return (people, cases, people - cases, *heads, *result.describes)
