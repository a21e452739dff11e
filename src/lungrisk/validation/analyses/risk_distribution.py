"""How widely each model's predicted risks are spread."""

from collections.abc import Iterator

from lungrisk.results.groups_metrics import RISK_CENTILES
from lungrisk.results.identifying import SMALLEST_GROUP
from lungrisk.results.result import describing
from lungrisk.results.table import Order, ResultRow, ResultTable
from lungrisk.stats.survey import quantiles
from lungrisk.validation.comparison import Comparison

RISK_DISTRIBUTION = ResultTable("risk_distribution", order=Order.BY_AUC)


def risk_distribution(comparison: Comparison) -> Iterator[ResultRow]:
    """A centile with few people beyond it is left out: like the highest risk, it would be one person's."""
    sample = comparison.sample
    beyond = {share: round(sample.size * min(share, 1 - share), 6) for share in RISK_CENTILES}
    shares = [share for share, people in beyond.items() if people >= SMALLEST_GROUP]
    if not shares or not comparison.is_followed:
        return
    for model in comparison.models:
        if model.is_risk:
            risks = quantiles(sample.risk(model.column), shares, sample.survey)
            results = {
                RISK_CENTILES[share]: describing(comparison.number(risk), beyond[share])
                for share, risk in zip(shares, risks, strict=True)
            }
            yield comparison.row(model.column, results)
