"""The results of `--leave-out`, in words, a table and a forest plot."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from lungrisk.development.left_out_sites import FEWEST_SITE_CASES, LEFT_OUT_SITES, SITE_METRICS
from lungrisk.report import formats
from lungrisk.results import metrics
from lungrisk.results.metric import Metric
from lungrisk.results.sites import spread_metrics
from lungrisk.results.table import ResultRow
from lungrisk.validation.findings import Analysis

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HEADINGS = {metrics.AUC: "AUC", metrics.EO: "predicted / observed", metrics.SLOPE: "calibration slope"}
_MAIN_METRICS = (metrics.AUC, metrics.EO)
_POOLED, _NEW_SITE = "pooled", "range for a new site"
_SIGNIFICANT = 0.05


@dataclass(frozen=True, kw_only=True)
class LeftOutReport:
    analysis: Analysis
    column: str
    formatter: formats.ResultFormatter

    @property
    def _by_site(self) -> dict[str, ResultRow]:
        return {row.details["site"]: row for row in self.analysis.rows(LEFT_OUT_SITES) if row.details["site"]}

    @property
    def _pooled(self) -> ResultRow:
        return self.analysis.row(LEFT_OUT_SITES, site=None)

    @property
    def verdict(self) -> str:
        pooled, opening = self._pooled, f"Fitted without each value of {self.column} in turn, and judged on it"
        if not pooled.results:
            return f"{opening}: fewer than two have results, so nothing is pooled."
        figures = (f"{_HEADINGS[metric]} {self.formatter.with_limits(pooled, metric)}" for metric in _MAIN_METRICS)
        text = f"{opening}, pooled by random effects: {'; '.join(figures)}."
        for metric in _MAIN_METRICS:
            i2 = spread_metrics(metric).i2
            if pooled[i2].p < _SIGNIFICANT:
                share = self.formatter.number(pooled, i2)
                text += f" The sites differ in {_HEADINGS[metric]} (I² {share}), so the mean may not hold at any one."
        return text

    @property
    def table(self) -> list[list[str]]:
        formatter, pooled = self.formatter, self._pooled

        def cells(label: str, row: ResultRow) -> list[str]:
            auc = row[metrics.AUC]
            if not (row.has(metrics.AUC) or auc.is_withheld):
                return [label, "", "", "not judged", "", ""]
            figures = (formatter.with_limits(row, metric) for metric in SITE_METRICS)
            return [label, formats.whole(auc.n), formats.whole(auc.events), *figures]

        rows = [["left out", "people", "cases", *(_HEADINGS[metric] for metric in SITE_METRICS)]]
        rows += [cells(site, row) for site, row in self._by_site.items()]
        if not pooled.results:
            return rows
        spreads = list(map(spread_metrics, SITE_METRICS))
        rows.append(cells(_POOLED, pooled))
        rows.append(["I²", "", "", *(formatter.number(pooled, spread.i2) for spread in spreads)])
        if any(pooled.has(spread.prediction) for spread in spreads):
            rows.append([_NEW_SITE, "", "", *(formatter.limits(pooled, spread.prediction) for spread in spreads)])
        return rows

    @property
    def methods(self) -> str:
        return (
            f"For internal-external cross-validation, we left out each value of {self.column} in turn, repeated "
            "every step on the other people, imputation included, and judged that model on those left out. We pooled "
            f"those with at least {FEWEST_SITE_CASES} cases by random effects (REML, with the Hartung-Knapp "
            "interval), the AUC on the logit scale and predicted / observed on the log scale. The final model was "
            "fitted to everyone."
        )

    def figure(self) -> "Figure":
        from lungrisk.report.drawing import GREY, SeriesStyle
        from lungrisk.report.forest import ForestPanel, forest

        rows = self._by_site
        styles = {site: SeriesStyle(site, GREY, "o") for site in rows}
        if self._pooled.results:
            rows[_POOLED] = self._pooled
            styles[_POOLED] = SeriesStyle(_POOLED, "#0072B2", "D")

        def panel(metric: Metric, title: str) -> ForestPanel:
            is_ratio = metric.pooling == "log"
            return ForestPanel(
                title=title,
                axis=_HEADINGS[metric],
                results={label: row[metric] for label, row in rows.items()},
                remarks=dict.fromkeys(rows, "not judged"),
                show=formats.style_of(metric),
                formatter=self.formatter,
                reference=metric.null if is_ratio else None,
                is_log=is_ratio,
            )

        panels = [panel(metrics.AUC, "Discrimination"), panel(metrics.EO, "Calibration")]
        return forest(styles, panels, across=2, with_limits=True)

    def __str__(self) -> str:
        return f"{self.verdict}\n{formats.aligned(self.table)}"
