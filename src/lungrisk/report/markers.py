"""What a marker adds, in words and tables."""

from dataclasses import dataclass

from lungrisk.development.markers import CASES, MARKER_GAIN, MARKER_TERMS, MARKER_THIRDS, NON_CASES, RECLASSIFICATION
from lungrisk.report import formats
from lungrisk.results import marker_metrics, metrics
from lungrisk.results.result import Result
from lungrisk.results.table import ResultRow
from lungrisk.stats.added_value import FOLDS
from lungrisk.validation.findings import Analysis
from lungrisk.wording import listed

_SIGNIFICANT = 0.05
_CELLS = (
    marker_metrics.BELOW_IN_BOTH,
    marker_metrics.MOVED_UP,
    marker_metrics.MOVED_DOWN,
    marker_metrics.ABOVE_IN_BOTH,
)


def is_a_gain(test_p: float, auc_difference: Result) -> bool:
    return test_p < _SIGNIFICANT and auc_difference.low > 0


@dataclass(frozen=True, kw_only=True)
class MarkerReport:
    analysis: Analysis
    markers: tuple[str, ...]
    # "odds ratio" or "hazard ratio".
    ratio_name: str
    is_held_out: bool
    formatter: formats.ResultFormatter

    @property
    def _gain(self) -> ResultRow:
        return self.analysis.row(MARKER_GAIN)

    @property
    def _threshold(self) -> str:
        return self.formatter.number(self._gain, marker_metrics.THRESHOLD)

    @property
    def verdict(self) -> str:
        gain, markers = self._gain, listed(self.markers)
        test, auc = gain[marker_metrics.WALD], gain[marker_metrics.AUC_DIFFERENCE]
        if auc.is_withheld or test.is_withheld:
            finding = f"What {markers} adds is withheld"
        elif is_a_gain(test.p, auc):
            finding = f"Adding {markers} improves discrimination"
        elif test.p < _SIGNIFICANT:
            finding = f"Adding {markers} improves the fit, but shows no clear gain in discrimination"
        else:
            finding = f"Adding {markers} shows no gain"
        change = self.formatter.with_limits(gain, marker_metrics.AUC_DIFFERENCE)
        return f"{finding}: the AUC changes by {change}, against the model recalibrated on the same people without it."

    @property
    def association(self) -> str:
        ratios = []
        for row in self.analysis.rows(MARKER_TERMS):
            (metric,) = row.results
            term = row.details["term"]
            unit = f"one standard deviation of {term}" if metric is marker_metrics.RATIO_PER_SD else term
            ratios.append(f"{self.formatter.with_limits(row, metric)} for {unit}")
        p = self.formatter.p(self._gain, marker_metrics.WALD)
        return (
            f"Given the model's risk, the {self.ratio_name} in the training people is {listed(ratios)}. "
            f"Wald test of the added terms: p {p if p.startswith('<') else f'= {p}'}."
        )

    @property
    def differences_caption(self) -> str:
        where = "in the people held out" if self.is_held_out else f"by {FOLDS}-fold cross-validation"
        source = self._gain.details["threshold_source"]
        return (
            f"The model with the marker minus the model without it, {where}. "
            f"The threshold is a risk of {self._threshold}, {source}."
        )

    @property
    def differences(self) -> list[list[str]]:
        gain, formatter = self._gain, self.formatter

        def per_10_000(value: float) -> str:
            return formats.one(10_000 * value)

        def scaled(result: Result) -> str:
            return formats.with_limits(result, formatter.limited(per_10_000, result))

        return [
            ["measure", "difference (95% interval)"],
            ["AUC", formatter.with_limits(gain, marker_metrics.AUC_DIFFERENCE)],
            ["Brier score × 10,000 (lower is better)", scaled(gain[marker_metrics.BRIER_DIFFERENCE])],
            ["Net benefit, cases in 10,000 people", scaled(gain[marker_metrics.NET_BENEFIT_DIFFERENCE])],
            ["Cases found at an equal number screened", formatter.with_limits(gain, marker_metrics.EXTRA_CASES)],
        ]

    @property
    def reclassification_caption(self) -> str:
        weighted = "for any censoring and to the population" if self.analysis.is_weighted else "for any censoring"
        return f"Whom the marker moves across {self._threshold}, weighted {weighted}."

    @property
    def reclassification(self) -> list[list[str]]:
        rows = [["people", *(metric.label.lower() for metric in (*_CELLS, marker_metrics.NET_MOVED_UP))]]
        for label, subgroup in {"cases": CASES, "non-cases": NON_CASES}.items():
            row = self.analysis.row(RECLASSIFICATION, subgroup=subgroup)
            counts = [self.formatter.number(row, metric) for metric in _CELLS]
            rows.append([label, *counts, self.formatter.with_limits(row, marker_metrics.NET_MOVED_UP)])
        return rows

    @property
    def thirds_caption(self) -> str:
        where = "in the people held out" if self.is_held_out else "by cross-validation"
        return f"Observed risk by thirds of the markers' joint score, within thirds of the model's risk, {where}."

    @property
    def thirds(self) -> list[list[str]]:
        """Empty for a lone term."""
        rows = [
            [
                f"risk {row.details['risk_group']}, score {row.details['marker_third']}",
                self.formatter.with_limits(row, metrics.OBSERVED_RISK),
                self.formatter.with_limits(row, metrics.RISK_RATIO) if metrics.RISK_RATIO in row.results else "",
            ]
            for row in self.analysis.rows(MARKER_THIRDS)
        ]
        return [["thirds, 1 the lowest", "observed risk (95% interval)", "ratio to score 1"], *rows] if rows else []

    @property
    def methods(self) -> str:
        how, fits = "in the people held out", "take the two fits as fixed"
        if not self.is_held_out:
            how = f"on the risks from {FOLDS}-fold cross-validation, which refitted both after any imputation"
            fits = "for the AUC and the Brier score also hold the variance between the folds' fits"
        return (
            f"To judge {listed(self.markers)}, we recalibrated the model in the same way on the same people without "
            f"the added terms, and compared the two {how}. We tested the added terms together by Wald's test. The "
            f"intervals of the paired differences come from influence functions, and {fits}. Net "
            f"benefit and reclassification are at a risk of {self._threshold}, "
            f"{self._gain.details['threshold_source']}. Cases found are at the number that the model without the "
            "marker screens there."
        )

    def __str__(self) -> str:
        return (
            f"{self.verdict}\n{self.association}\n\n"
            f"{self.differences_caption}\n{formats.aligned(self.differences)}\n\n"
            f"{self.reclassification_caption}\n{formats.aligned(self.reclassification)}"
        )
