"""Which figures a report has, and what goes into its forest plots. `plots` draws the curves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from itertools import islice

from matplotlib.figure import Figure

from lungrisk.report import formats, plots
from lungrisk.report.calibration_verdict import within_ranges
from lungrisk.report.drawing import INK, PHONE_INCHES, WIDTH_INCHES, SeriesStyle, shortened
from lungrisk.report.forest import ForestPanel, forest
from lungrisk.report.formats import ResultFormatter
from lungrisk.report.gains import Matching, matchings
from lungrisk.report.page_tables import SUBGROUP_CALIBRATION, SUBGROUP_RANKING, is_published_threshold, subgroup_sizes
from lungrisk.report.phrases import paragraph
from lungrisk.results import metrics
from lungrisk.results.metric import Metric
from lungrisk.results.result import Result
from lungrisk.results.table import ResultRow, ResultTable
from lungrisk.validation.analyses import model_ranges, subgroups
from lungrisk.validation.analyses.calibration import CALIBRATION, CALIBRATION_GROUPS
from lungrisk.validation.analyses.discrimination import AUC_BY_YEAR, AUC_DIFFERENCES, RANKING
from lungrisk.validation.analyses.net_benefit import DECISION_CURVES
from lungrisk.validation.analyses.risk_groups import INCIDENCE_CURVES
from lungrisk.validation.analyses.screening import SCREENING
from lungrisk.validation.analyses.selection import SELECTION
from lungrisk.validation.findings import Analysis
from lungrisk.wording import years

# Where a figure or a table has room for only a few models, it shows the leading ones.
MOST_SIDE_BY_SIDE = 5
_GROUPS_FOR_A_ZOOM, _ZOOM_PER_CENT = 20, 5


class FigureKind(StrEnum):
    """In lower case, each starts the name of a file."""

    SUMMARY = auto()
    AUC = auto()
    AUC_BY_YEAR = auto()
    RISK_GROUPS = auto()
    SCREENING = auto()
    CAPTURE = auto()
    EO = auto()
    CALIBRATION = auto()
    CALIBRATION_ZOOM = auto()
    DECISION_CURVES = auto()
    SUBGROUPS = auto()
    SUBGROUP_CALIBRATION = auto()
    COHORTS = auto()


def _by_model(rows: Sequence[ResultRow], metric: Metric) -> dict[str, Result]:
    """Of several rows for one model, the first."""
    return {str(row.model): row[metric] for row in reversed(rows)}


def _risk_groups_by_subgroup(analysis: Analysis, rules: Mapping[str, str]) -> dict[str, list[ResultRow]]:
    """Of every model that is calibrated. Only the subgroups of `--by` have any."""
    by_subgroup: dict[str, list[ResultRow]] = {row.subgroup: [] for row in subgroup_sizes(analysis, rules)}
    for row in analysis.rows(subgroups.BY_SUBGROUP[CALIBRATION_GROUPS]):
        subgroup, _, _ = row.subgroup.rpartition(", ")
        if subgroup in by_subgroup:
            by_subgroup[subgroup].append(row)
    return {subgroup: rows for subgroup, rows in by_subgroup.items() if rows}


@dataclass(frozen=True)
class StudyFigures:
    # By result column.
    styles: Mapping[str, SeriesStyle]
    # By rule's id.
    rule_names: Mapping[str, str]
    formatter: ResultFormatter

    def draw(self, analysis: Analysis) -> Iterator[tuple[FigureKind, Figure]]:
        """A figure with nothing to show is absent."""
        yield FigureKind.SUMMARY, self.summary(analysis)
        if analysis.outcome is None:
            return
        rules, models = self._rules(), self._models(analysis)
        leading = dict(islice(models.items(), 2 * MOST_SIDE_BY_SIDE))
        matched_rules = self._matched_rules(analysis)
        yield FigureKind.AUC, self._ranking(analysis, models)
        if len({row.horizon for row in analysis.rows(AUC_BY_YEAR) if row.has(metrics.AUC_BY_YEAR)}) > 1:
            yield FigureKind.AUC_BY_YEAR, plots.auc_by_year(analysis, leading)
        if analysis.rows(INCIDENCE_CURVES):
            yield FigureKind.RISK_GROUPS, plots.incidence(analysis, dict(islice(models.items(), 2)))
        if matched_rules:
            yield FigureKind.SCREENING, self._screening(analysis, models, matched_rules)
        yield FigureKind.CAPTURE, plots.capture(analysis, leading, rules)
        if analysis.rows(CALIBRATION):
            yield FigureKind.EO, self._calibration(analysis)
            yield FigureKind.CALIBRATION, plots.calibration(analysis, models)
            if len(analysis.rows(CALIBRATION_GROUPS)) > _GROUPS_FOR_A_ZOOM / 2 * len(analysis.rows(CALIBRATION)):
                yield FigureKind.CALIBRATION_ZOOM, plots.calibration(analysis, models, _ZOOM_PER_CENT)
        if analysis.rows(DECISION_CURVES):
            yield FigureKind.DECISION_CURVES, plots.decision_curves(analysis, models, rules)
        if subgroup_sizes(analysis, rules):
            yield FigureKind.SUBGROUPS, self._subgroups(analysis, matched_rules)
        risk_groups = _risk_groups_by_subgroup(analysis, rules)
        if risk_groups and analysis.rows(CALIBRATION):
            yield FigureKind.SUBGROUP_CALIBRATION, plots.calibration_by_subgroup(analysis, risk_groups, models)

    def side_by_side(self, analyses: Mapping[str, Analysis]) -> Figure:
        """One population and outcome, by cohort."""
        columns = dict.fromkeys(model.column for analysis in analyses.values() for model in analysis.models)
        rows, aucs, ratios = {}, {}, {}
        for column in islice(columns, MOST_SIDE_BY_SIDE):
            style = self.styles[column]
            for cohort, analysis in analyses.items():
                key = f"{column} {cohort}"
                if analysis.rows(RANKING, model=column):
                    rows[key] = replace(style, label=f"{style.label}: {cohort}")
                    aucs[key] = analysis.row(RANKING, model=column)[metrics.AUC]
                if analysis.rows(CALIBRATION, model=column):
                    ratios[key] = analysis.row(CALIBRATION, model=column)[metrics.EO]
        panels = [self._panel(metrics.AUC, aucs, "Discrimination")]
        if ratios:
            panel = self._panel(metrics.EO, ratios, "Calibration", "Predicted / observed")
            panels.append(replace(panel, remarks=dict.fromkeys(rows, "not judged")))
        return forest(rows, panels, across=len(panels), with_limits=True)

    def _models(self, analysis: Analysis) -> dict[str, SeriesStyle]:
        return {model.column: self.styles[model.column] for model in analysis.models}

    def _rules(self) -> dict[str, str]:
        return {rule: shortened(name) for rule, name in self.rule_names.items()}

    def _matched_rules(self, analysis: Analysis) -> dict[str, str]:
        return {rule: name for rule, name in self._rules().items() if analysis.rows(SCREENING, versus=rule)}

    def _panel(self, metric: Metric, results: Mapping[str, Result], title: str, axis: str = "") -> ForestPanel:
        """The dashed line is at the metric's null: the ideal of calibration, or no difference."""
        return ForestPanel(
            title=title,
            axis=axis or metric.label,
            results=results,
            show=formats.style_of(metric),
            formatter=self.formatter,
            reference=metric.reference_line,
            is_log=metric.pooling == "log",
            is_share=metric.style in ("per_cent", "risk"),
        )

    def _extra_cases(self, matching: Matching, title: str, rule_name: str) -> ForestPanel:
        gains = matching.by_model(metrics.EXTRA_CASES)
        return self._panel(metrics.EXTRA_CASES, gains, title, f"More cases than {rule_name}")

    def summary(self, analysis: Analysis, *, for_phones: bool = False) -> Figure:
        """For phones, the panels stand one above another."""
        if analysis.outcome is None:
            return self._selection(analysis, for_phones=for_phones)
        models, rules = self._models(analysis), self._matched_rules(analysis)
        aucs = _by_model(analysis.rows(RANKING), metrics.AUC)
        panels = [self._panel(metrics.AUC, aucs, "Discrimination", "AUC (higher is better)")]
        if ratios := _by_model(analysis.rows(CALIBRATION), metrics.EO):
            title = "Calibration"
            if any(analysis.row(CALIBRATION, model=model).details["off_target"] for model in ratios):
                title += "\n(some off target)"
            panel = self._panel(metrics.EO, ratios, title, "Predicted / observed")
            panels.append(replace(panel, remarks=dict.fromkeys(analysis.not_calibrated, "not judged")))
        for rule, name in islice(rules.items(), 1):
            fair = matchings(analysis, rule)[0]
            panels.append(self._extra_cases(fair, f"Same number screened\n{fair.ages}".strip(), name))
        if for_phones:
            return forest(models, panels, across=1, with_limits=False, width=PHONE_INCHES)
        return forest(models, panels, across=len(panels), with_limits=len(panels) < 3)

    def _ranking(self, analysis: Analysis, models: Mapping[str, SeriesStyle]) -> Figure:
        best = analysis.models[0].column
        aucs = _by_model(analysis.rows(RANKING), metrics.AUC)
        panels = [self._panel(metrics.AUC, aucs, f"AUC at {years(analysis.horizon)}")]
        if differences := _by_model(analysis.rows(AUC_DIFFERENCES, versus=best), metrics.AUC_DIFFERENCE):
            panel = self._panel(metrics.AUC_DIFFERENCE, differences, "Against the first")
            panels.append(replace(panel, remarks={best: "reference"}))
        return forest(models, panels, across=len(panels), with_limits=True)

    def _screening(self, analysis: Analysis, models: Mapping[str, SeriesStyle], rules: Mapping[str, str]) -> Figure:
        panels = []
        for rule, name in rules.items():
            of_rule = analysis.row(SCREENING, model=rule)
            reference = of_rule[metrics.SENSITIVITY].estimate if of_rule.has(metrics.SENSITIVITY) else None
            axis = "Cases found (the rule's: withheld)" if reference is None else "Cases found (dashed: the rule)"
            for matching in matchings(analysis, rule):
                title = f"Matched to {name}\n{matching.ages}".strip()
                panel = self._panel(metrics.SENSITIVITY, matching.by_model(metrics.SENSITIVITY), title, axis)
                panels.append(replace(panel, reference=reference))
                panels.append(self._extra_cases(matching, paragraph("Cases gained", matching.ages), name))
        return forest(models, panels, across=2, with_limits=True)

    def _calibration(self, analysis: Analysis) -> Figure:
        # Off target, a model has more than one row.
        rows = {f"{row.model} {row.horizon}": row for row in analysis.rows(CALIBRATION)}
        styles = {key: plots.calibration_style(row, self.styles) for key, row in rows.items()}
        panels = [
            self._panel(metric, {key: row[metric] for key, row in rows.items()}, title)
            for metric, title in ((metrics.EO, "Predicted / observed"), (metrics.SLOPE, "Calibration slope"))
        ]
        if any(row.has(metrics.SLOPE) for row in analysis.rows(model_ranges.CALIBRATION)):
            slopes = {key: within_ranges(analysis, row)[metrics.SLOPE] for key, row in rows.items()}
            panels.append(self._panel(metrics.SLOPE, slopes, "Slope within the ranges"))
        return forest(styles, panels, across=2, with_limits=True)

    def _subgroups(self, analysis: Analysis, rules: Mapping[str, str]) -> Figure:
        """The leading model that is calibrated, if any is; at the common threshold, beside the first rule."""
        column = analysis.row(CALIBRATION).model or analysis.models[0].column
        sizes, style = subgroup_sizes(analysis, rules), self.styles[column]
        groups = {row.subgroup: replace(style, label=formats.subgroup(row.subgroup)) for row in sizes}

        def by_subgroup(table: ResultTable, metric: Metric, **wanted: object) -> dict[str, Result]:
            return {row.subgroup: row[metric] for row in reversed(analysis.rows(table, model=column, **wanted))}

        panels = [self._panel(metrics.AUC, by_subgroup(SUBGROUP_RANKING, metrics.AUC), style.label)]
        if ratios := by_subgroup(SUBGROUP_CALIBRATION, metrics.EO):
            panels.append(self._panel(metrics.EO, ratios, "", "Predicted / observed"))
        for rule in islice(rules, 1):
            sensitivities = by_subgroup(subgroups.SCREENING, metrics.SENSITIVITY, versus=rule)
            panels.append(self._panel(metrics.SENSITIVITY, sensitivities, "", "Cases found"))
        remarks = {
            row.subgroup: formats.WITHHELD_WORD if row[metrics.OBSERVED_RISK].is_withheld else "too few"
            for row in sizes
        }
        panels = [replace(panel, remarks=remarks) for panel in panels]
        return forest(groups, panels, across=len(panels), with_limits=False)

    def _selection(self, analysis: Analysis, *, for_phones: bool) -> Figure:
        """A model matched to a rule selects the rule's share, so only rules and published thresholds are drawn."""
        rows, styles = analysis.rows(SELECTION, versus=None), {}
        for row in rows:
            if is_published_threshold(row):
                style, threshold = self.styles[row.details["of"]], formats.exact_per_cent(row.details["at_least"])
                styles[str(row.model)] = replace(style, label=f"{style.label} ≥ {threshold}")
            else:
                styles[str(row.model)] = SeriesStyle(self.rule_names[str(row.model)], INK, "o")
        shares = _by_model(rows, metrics.SHARE_SELECTED)
        panel = self._panel(metrics.SHARE_SELECTED, shares, "Who is selected", "Share of everyone")
        width = PHONE_INCHES if for_phones else WIDTH_INCHES
        return forest(styles, [replace(panel, reach=(0,))], across=1, with_limits=not for_phones, width=width)
