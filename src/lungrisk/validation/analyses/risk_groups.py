"""How groups of risk fare over time, and whether a second marker tells people within one apart."""

from collections.abc import Iterator

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats
from lungrisk.results import metrics
from lungrisk.results.result import of_formula, of_share
from lungrisk.results.table import Estimates, Holds, ResultRow, ResultTable, Tables, together
from lungrisk.stats.groups import members
from lungrisk.validation.analyses.calibration import FEW_EVENTS, observed_risk
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.yields import heads

LOG_RANK = ResultTable("log_rank", extras=("df",))
INCIDENCE_CURVES = ResultTable("incidence_curves", Holds.CURVES, keys=("years",))
MARKER = ResultTable("marker", keys=("risk_group", "marker_third"))

_STEPS_A_YEAR, _MOST_STEPS = 4, 60


def by_risk_group(comparison: Comparison) -> Tables:
    """In fifths of each model's risk, or thirds with few events; or in fewer `--risk-groups`."""
    sample, outcome = comparison.sample, comparison.outcome
    count = min(comparison.design.risk_groups or 5, 5 if outcome.events >= FEW_EVENTS else 3)
    thirds, parts = _marker_thirds(comparison), list[Tables]()
    for model in comparison.models:
        group = stats.risk_groups(sample.risk(model.column), count, sample.survey)
        if outcome.time is not None:
            test = stats.log_rank(group, outcome)
            parts.append({LOG_RANK: [comparison.row(model.column, {metrics.LOG_RANK: test}, df=test.df)]})
            parts.append({INCIDENCE_CURVES: list(_incidence_curves(comparison, model.column, members(group)))})
        if thirds:
            parts.append({MARKER: list(_by_marker(comparison, model.column, members(group), thirds))})
    return together(*parts)


def _times(horizon: float) -> Floats:
    """Quarters of a year; or whole years, if the horizon is far."""
    per_year = 1 if horizon * _STEPS_A_YEAR > _MOST_STEPS else _STEPS_A_YEAR
    return np.append(np.arange(0, horizon * per_year) / per_year, horizon)


def _incidence_curves(comparison: Comparison, column: str, groups: list[Bools]) -> Iterator[ResultRow]:
    outcome, times = comparison.outcome, _times(comparison.horizon)
    case_times = np.asarray(outcome.time)[outcome.cases]
    for number, rows in enumerate(groups, 1):
        people = heads(rows)
        cases_by_then = np.searchsorted(np.sort(case_times[rows[outcome.cases]]), times, side="right")
        curve = stats.incidence_over_time(outcome, times, rows)
        for time, cases, risk in zip(times.tolist(), cases_by_then, curve, strict=True):
            results: Estimates = {metrics.RISK_BY_THEN: of_share(risk.estimate, cases, people), metrics.AT_RISK: risk.n}
            yield comparison.row(column, results, within=f"risk_group={number}", years=time)


def _marker_thirds(comparison: Comparison) -> list[Bools]:
    """Cut among everyone who has it, so that a third means the same in each risk group."""
    sample, marker = comparison.sample, comparison.design.marker
    if marker is None:
        return []
    values = sample.trait(sample.cohort.meanings.get(marker, marker))
    is_known = ~np.isnan(values)
    distinct = np.unique(values[is_known])
    if distinct.size <= 3:
        return [values == value for value in distinct] if distinct.size > 1 else []
    third = np.full(values.size, -1)
    third[is_known] = stats.risk_groups(values[is_known], 3, sample.take(is_known).survey)
    return members(third)


def _risk_ratio(cases: float, people: float, reference_cases: float, reference_people: float) -> float:
    return (cases / people) / (reference_cases / reference_people)


def _by_marker(comparison: Comparison, column: str, groups: list[Bools], thirds: list[Bools]) -> Iterator[ResultRow]:
    for (group, third), results in risks_by_third(comparison.outcome, groups, thirds).items():
        within = f"risk_group={group}, marker_third={third}"
        yield comparison.row(column, results, within=within, risk_group=group, marker_third=third)


def risks_by_third(
    outcome: stats.Outcome, groups: list[Bools], thirds: list[Bools]
) -> dict[tuple[int, int], Estimates]:
    """By the numbers of the group and of the third: the observed risk, and its ratio to that of the lowest third."""
    by_third = {}
    for group_number, group in enumerate(groups, 1):
        lowest = group & thirds[0]
        for third_number, rows in enumerate((group & third for third in thirds), 1):
            if not rows.any():
                continue
            results: Estimates = {metrics.OBSERVED_RISK: observed_risk(outcome.observed_risk(rows))}
            if third_number > 1:
                counts = (heads(rows[outcome.cases]), heads(rows), heads(lowest[outcome.cases]), heads(lowest))
                ratio = of_formula(stats.risk_ratio(rows, lowest, outcome), _risk_ratio, *counts)
                results = {**results, metrics.RISK_RATIO: ratio}
            by_third[group_number, third_number] = results
    return by_third
