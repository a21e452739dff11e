"""The efficient frontiers, drawn once from the pooled totals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lungrisk.planning import tables
from lungrisk.results import plan_metrics as metrics
from lungrisk.results.metric import Metric
from lungrisk.results.result import as_result
from lungrisk.results.table import ResultRow, Tables
from lungrisk.stats import Estimate
from lungrisk.stats.frontier import frontier
from lungrisk.stats.totals import Selections


@dataclass(frozen=True)
class Frontier:
    name: str
    cost: Metric
    effect: Metric


FRONTIERS = (
    Frontier("deaths_averted", metrics.SCREENED, metrics.DEATHS_AVERTED),
    Frontier("life_years", metrics.SCREENED, metrics.LIFE_YEARS),
    Frontier("cost", metrics.COST, metrics.LIFE_YEARS_DISCOUNTED),
)


def frontier_rows(pooled: Tables, selections: Selections) -> Iterator[ResultRow]:
    """`selections` are those of one imputed set."""
    for kind in FRONTIERS:
        rows = pooled.get(tables.COSTS if kind.cost is metrics.COST else tables.STRATEGIES)
        if rows:
            yield from _rows_of(kind, rows, selections)


def _rows_of(kind: Frontier, rows: Sequence[ResultRow], selections: Selections) -> Iterator[ResultRow]:
    for standing in frontier([row[kind.cost].estimate for row in rows], [row[kind.effect].estimate for row in rows]):
        row = rows[standing.strategy]
        results = {metric: row[metric] for metric in (kind.cost, kind.effect)}
        if standing.versus is not None:
            # Between two strategies that differ by one person, the ICER would tell that person's risk.
            changed = int(np.count_nonzero(selections[:, standing.strategy] != selections[:, standing.versus]))
            results[metrics.ICER] = as_result(Estimate(standing.icer, n=changed), describes=(len(selections),))
        twin = None if standing.twin is None else rows[standing.twin].model
        yield ResultRow(
            model=row.model,
            versus=None if standing.versus is None else rows[standing.versus].model,
            details={"frontier": kind.name, "status": standing.status, "twin": twin},
            results=results,
        )
