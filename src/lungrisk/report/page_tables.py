"""The columns and rows of the page's tables, where a template could not plainly work them out."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import groupby

from lungrisk.cohorts.cohort import DESCRIBED
from lungrisk.people.reasons import ReasonKind
from lungrisk.report.formats import WITHHELD_WORD, ResultFormatter
from lungrisk.report.gains import Matching
from lungrisk.results import metrics
from lungrisk.results.disclosure import ROUNDED_TO
from lungrisk.results.metric import Metric
from lungrisk.results.table import ResultRow, ResultTable
from lungrisk.validation.analyses.calibration import CALIBRATION
from lungrisk.validation.analyses.discrimination import RANKING
from lungrisk.validation.analyses.flow import COVERAGE
from lungrisk.validation.analyses.subgroups import BY_SUBGROUP, SCREENING, SIZES, left_out_label
from lungrisk.validation.findings import Analysis

SUBGROUP_RANKING, SUBGROUP_CALIBRATION = BY_SUBGROUP[RANKING], BY_SUBGROUP[CALIBRATION]
_MOST_REASONS = 2


@dataclass(frozen=True)
class MetricColumn:
    """Where a metric's label and its interval will do, a template lists the metric itself."""

    metric: Metric
    heading: str = ""
    with_interval: bool = True
    # Whether it shows the p value in place of the estimate.
    is_p: bool = False

    @property
    def label(self) -> str:
        return self.heading or ("p" if self.is_p else self.metric.label)


def as_column(column: Metric | MetricColumn) -> MetricColumn:
    return column if isinstance(column, MetricColumn) else MetricColumn(column)


def columns_in(rows: Collection[ResultRow], columns: Iterable[Metric | MetricColumn]) -> list[MetricColumn]:
    """Those that some row holds."""
    return [column for column in map(as_column, columns) if holding(rows, column.metric)]


def holding(rows: Iterable[ResultRow], metric: Metric) -> list[ResultRow]:
    return [row for row in rows if metric in row]


def models_in(rows: Iterable[ResultRow]) -> list[str | None]:
    return list(dict.fromkeys(row.model for row in rows))


def is_published_threshold(row: ResultRow) -> bool:
    return "of" in row.details


def is_off_target(row: ResultRow) -> bool:
    return bool(row.details.get("off_target"))


def pasteable_rules(rows: Iterable[ResultRow]) -> list[str]:
    return [str(row.details["as_a_rule"]) for row in rows if row.details["as_a_rule"]]


def by_horizon(rows: Iterable[ResultRow]) -> list[ResultRow]:
    return sorted(rows, key=lambda row: row.horizon or 0)


def matched_columns(matching: Matching, columns: Iterable[Metric | MetricColumn]) -> list[MetricColumn]:
    return [replace(column, metric=matching.variant(column.metric)) for column in map(as_column, columns)]


def models_with_extra_ties(rows: list[ResultRow], of_rule: ResultRow, *, has_rounded_weights: bool) -> list[str | None]:
    """Those whose threshold more people reach than the rule selects."""
    by_rule, tolerance = of_rule[metrics.SELECTED], 0.001
    if has_rounded_weights and by_rule.made_of:
        # Each total is a rounded count times a mean weight of three digits, so two equal ones can come apart.
        tolerance += 0.01 + ROUNDED_TO / max(by_rule.made_of.heads[0], 1)
    return [row.model for row in rows if row[metrics.SELECTED].estimate > by_rule.estimate * (1 + tolerance)]


@dataclass(frozen=True)
class Characteristic:
    """A row of the cohort table: a variable, or one of its levels."""

    label: str
    # By group of people.
    cells: dict[str, str]
    is_level: bool = False
    p: str = ""


def characteristics(analysis: Analysis, table: ResultTable, formatter: ResultFormatter) -> list[Characteristic]:
    described = []
    for variable, rows in groupby(analysis.rows(table), key=lambda row: row.details["variable"]):
        by_level: dict[str | None, dict[str, str]] = {}
        p = ""
        for row in rows:
            if metrics.GROUPS_DIFFER in row:
                p = formatter.number(row, metrics.GROUPS_DIFFER)
            else:
                by_level.setdefault(row.details["level"], {})[row.details["group"]] = _summary(row, formatter)
        label = DESCRIBED.get(variable, variable.replace("_", " ").capitalize())
        # A measurement, or the yes of a flag, stands beside the variable's name.
        described.append(Characteristic(label, by_level.pop(None, {}) or by_level.pop("yes", {}), p=p))
        for level, cells in by_level.items():
            described.append(Characteristic(str(level).replace("_", " "), cells, is_level=True))
    return described


def groups_described(analysis: Analysis, table: ResultTable) -> list[str]:
    return list(dict.fromkeys(row.details["group"] for row in holding(analysis.rows(table), metrics.PEOPLE)))


def _summary(row: ResultRow, formatter: ResultFormatter) -> str:
    if row[metrics.PEOPLE].is_withheld:
        return WITHHELD_WORD
    if metrics.MEDIAN in row:
        quartiles = f"{formatter.number(row, metrics.Q1)} to {formatter.number(row, metrics.Q3)}"
        return f"{formatter.number(row, metrics.MEDIAN)} ({quartiles})"
    people = formatter.number(row, metrics.PEOPLE)
    return f"{people} ({formatter.number(row, metrics.SHARE)})" if row.has(metrics.SHARE) else people


def commonest_reasons(analysis: Analysis, model: str, status: str, formatter: ResultFormatter) -> str:
    """Without the assumptions, which the overview lists."""
    texts = []
    for row in analysis.rows(COVERAGE, model=model, status=status):
        reason = row.details["reason"]
        if reason and reason.kind is not ReasonKind.ASSUMED:
            texts.append(f"{reason} ({formatter.number(row, metrics.PEOPLE)})")
    if len(texts) > _MOST_REASONS:
        texts[_MOST_REASONS:] = [f"and {len(texts) - _MOST_REASONS} more"]
    return "; ".join(texts)


def by_cases_gained(analysis: Analysis, subgroup: str, rule: str) -> list[ResultRow]:
    """Every model in one subgroup, from that which gains most on the rule. Those with no number to show come last."""
    rows = holding(analysis.rows(SCREENING, subgroup=subgroup, versus=rule), metrics.EXTRA_CASES)
    shown = [row for row in rows if row.has(metrics.EXTRA_CASES)]
    others = [row for row in rows if not row.has(metrics.EXTRA_CASES)]
    return sorted(shown, key=lambda row: -row[metrics.EXTRA_CASES].estimate) + others


def references_in(rows: Iterable[ResultRow]) -> dict[str, str | None]:
    """By subgroup, the group that it is set against."""
    return {row.subgroup: row.versus for row in rows}


def subgroup_sizes(analysis: Analysis, rules: Collection[str]) -> list[ResultRow]:
    """Without the people whom a rule leaves out, who have a table of their own."""
    return [row for row in analysis.rows(SIZES) if row.subgroup not in map(left_out_label, rules)]
