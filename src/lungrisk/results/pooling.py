"""One result from those of the imputed sets, as its metric declares."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from statistics import fmean, median

from lungrisk import stats
from lungrisk.results.metric import Kind, Metric
from lungrisk.results.result import Result, Share, as_result
from lungrisk.results.table import ResultRow, Tables
from lungrisk.stats.pooling import RANGE


def pooled_row(by_set: Sequence[ResultRow]) -> ResultRow:
    results = {
        metric: pooled_result(metric, [row.results[metric] for row in by_set])
        for metric in by_set[0].results
        if all(metric in row.results for row in by_set)
    }
    return replace(by_set[0], results=results)


def pooled_tables(by_set: Sequence[Tables], pool: Callable[[Sequence[ResultRow]], ResultRow] = pooled_row) -> Tables:
    """A row that some sets lack is not given."""
    pooled = {}
    for table, first_rows in by_set[0].items():
        alike: dict[Hashable, list[ResultRow]] = {}
        for row in (row for tables in by_set for row in tables.get(table, ())):
            key = (row.model, row.versus, row.subgroup, row.horizon, *map(row.details.get, table.keys))
            alike.setdefault(key, []).append(row)
        in_every_set = (same for same in alike.values() if len(same) >= len(by_set))
        pooled[table] = first_rows if table.is_of_first_set else list(map(pool, in_every_set))
    return pooled


def pooled_result(metric: Metric, by_set: Sequence[Result]) -> Result:
    """Every count behind it is the mean over the sets, even if the estimate is the same in each."""
    made_of = by_set[0].made_of
    if made_of is not None:
        made_of = replace(made_of, heads=_means([result.made_of.heads for result in by_set if result.made_of]))
    return replace(
        _pooled_estimate(metric, by_set),
        n=round(fmean([result.n or 0 for result in by_set])),
        events=round(fmean([result.events or 0 for result in by_set])),
        made_of=made_of,
        describes=_means([result.describes for result in by_set]),
    )


def _means(by_set: Sequence[tuple[float, ...]]) -> tuple[float, ...]:
    return tuple(map(fmean, zip(*by_set, strict=False)))


def _pooled_estimate(metric: Metric, by_set: Sequence[Result]) -> Result:
    first, estimates = by_set[0], [result.estimate for result in by_set]
    if metric.pooling != "median" and any(map(math.isnan, estimates)):
        return Result(math.nan, method=first.method)
    p = median(result.p for result in by_set)
    # A result that no imputed value touches keeps its own interval, which may be exact.
    has_one_se = math.isnan(first.se) or all(result.se == first.se for result in by_set)
    if has_one_se and all(estimate == first.estimate for estimate in estimates):
        return first if math.isnan(first.p) else replace(first, p=p)
    # The spread between sets leaves out sampling error, so it must not pass for an interval.
    spread = min(estimates), max(estimates)
    if metric.pooling == "median":
        return Result(median(estimates), p=p, method=first.method, imputed_range=spread)
    null = None if math.isnan(first.p) else metric.null
    pooled = stats.pool([result.as_estimate() for result in by_set], metric.pooling, null)
    if pooled.method == RANGE:
        return Result(pooled.estimate, method=RANGE, imputed_range=spread)
    return as_result(
        replace(pooled, low=max(pooled.low, metric.low), high=min(pooled.high, _most_possible(metric, by_set)))
    )


def _most_possible(metric: Metric, by_set: Sequence[Result]) -> float:
    """An unweighted count of some people cannot exceed the people whom they are among."""
    wholes = []
    for result in by_set:
        is_head_count = isinstance(result.made_of, Share) and math.isclose(result.estimate, result.made_of.heads[0])
        if metric.kind is not Kind.COUNT or not is_head_count:
            return metric.high
        assert result.made_of is not None
        wholes.append(result.made_of.heads[1])
    return fmean(wholes)
