"""Calibration: whether the risks are the right size."""

import math
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Floats, Indices
from lungrisk.results import metrics
from lungrisk.results.metric import Metric
from lungrisk.results.result import Result, as_result, describing, of_formula, of_inverse_share, of_share
from lungrisk.results.table import Estimates, Holds, Order, ResultRow, ResultTable, Tables, together
from lungrisk.stats.calibration import calibration_by
from lungrisk.stats.checked import shares
from lungrisk.stats.logit_regression import LogitRegression
from lungrisk.stats.smooth import spline_calibration_by
from lungrisk.stats.survey import quantiles
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.targets import OffTarget, Targets

OBSERVED = ResultTable("observed")
CALIBRATION = ResultTable("calibration", keys=("off_target",), extras=("hosmer_lemeshow_df",), order=Order.BY_AUC)
CALIBRATION_GROUPS = ResultTable("calibration_groups", keys=("off_target",))
CALIBRATION_CURVES = ResultTable("calibration_curves", Holds.CURVES, keys=("off_target", "point"))
EO_IMPROVEMENTS = ResultTable("eo_improvements", keys=("off_target",))

FEW_EVENTS = 100
_CURVE_POINTS, _CURVE_SAMPLE = 40, 5000
_RESAMPLED = ("ici", "e50", "e90")


def observed_risk(estimate: stats.Estimate) -> Result:
    return of_share(estimate, estimate.events, estimate.n)


def _eo(estimate: stats.Estimate) -> Result:
    return of_inverse_share(estimate, estimate.events, estimate.n)


def observed_risks(comparison: Comparison, targets: Targets) -> Tables:
    horizons = map(comparison.at, dict.fromkeys([comparison.horizon, *targets.by_horizon]))
    return {
        OBSERVED: [at.row(None, {metrics.OBSERVED_RISK: observed_risk(at.outcome.observed_risk())}) for at in horizons]
    }


def overall_calibration(comparison: Comparison, targets: Targets, *, with_slope: bool = False) -> list[ResultRow]:
    """Only the mean risk and E/O, which are quick enough for every subgroup."""
    rows = []
    for at_horizon, off_target in targets.within(comparison):
        for column, is_off_target in off_target.items():
            risk = comparison.sample.risk(column)
            results = _mean_and_eo(at_horizon, risk)
            if with_slope:
                results[metrics.SLOPE] = as_result(stats.calibration(risk, at_horizon.outcome).slope)
            rows.append(at_horizon.row(column, results, off_target=is_off_target))
    return rows


def calibration(comparison: Comparison, targets: Targets) -> Tables:
    return together(*(_at_one_horizon(*judged) for judged in targets.within(comparison)))


def _mean_and_eo(comparison: Comparison, risk: Floats) -> dict[Metric, Result]:
    ratio = stats.expected_to_observed(risk, comparison.outcome, interval=comparison.design.eo_interval)
    return {metrics.MEAN_RISK: as_result(comparison.number(comparison.outcome.mean(risk))), metrics.EO: _eo(ratio)}


def _at_one_horizon(comparison: Comparison, off_target: OffTarget) -> Tables:
    resampled = _resampled(comparison, list(off_target)) if comparison.design.resamples else {}
    tables = together(
        *(_of_one_model(comparison, column, is_off, resampled.get(column)) for column, is_off in off_target.items())
    )
    ratios = {str(row.model): row[metrics.EO].estimate for row in tables[CALIBRATION]}
    return tables | {EO_IMPROVEMENTS: list(_eo_improvements(comparison, off_target, ratios, resampled))}


def _of_one_model(
    comparison: Comparison, column: str, is_off_target: bool, resampled: dict[str, Floats] | None
) -> Tables:
    risk, outcome = comparison.sample.risk(column), comparison.outcome
    fit, smooth = _line_and_curve(risk, outcome)
    tenths = stats.risk_groups(risk, 10, outcome.survey)
    brier, test = stats.brier(risk, outcome), stats.hosmer_lemeshow(risk, outcome, tenths)
    errors: dict[str, stats.Estimate] = {name: getattr(smooth, name) for name in _RESAMPLED}
    if resampled:
        errors = {name: stats.with_percentiles(error, resampled[name]) for name, error in errors.items()}
    overall = _mean_and_eo(comparison, risk)
    mean_risk, counts = overall[metrics.MEAN_RISK].estimate, (outcome.events, outcome.n)
    results: Estimates = {
        **overall,
        metrics.CITL: of_formula(fit.in_the_large, lambda cases, people: math.log(cases / people), *counts),
        metrics.SLOPE: fit.slope,
        metrics.JOINT_INTERCEPT: of_formula(
            fit.joint_intercept, lambda cases, people: math.log(cases / people), *counts
        ),
        metrics.ICI: of_formula(errors["ici"], lambda cases, people: abs(mean_risk - cases / people), *counts),
        metrics.E50: errors["e50"],
        metrics.E90: errors["e90"],
        metrics.EMAX: smooth.emax,
        metrics.BRIER: of_formula(brier.score, lambda cases, people: cases / people, *counts),
        metrics.SCALED_BRIER: brier.scaled,
        metrics.HOSMER_LEMESHOW: test,
        metrics.RISKS_OF_0_OR_1: fit.risks_at_bounds,
    }
    return {
        CALIBRATION: [comparison.row(column, results, off_target=is_off_target, hosmer_lemeshow_df=test.df)],
        CALIBRATION_GROUPS: list(_in_risk_groups(comparison, column, tenths, is_off_target)),
        CALIBRATION_CURVES: list(_curve(comparison, column, smooth.observed, is_off_target)),
    }


def _line_and_curve(risk: Floats, outcome: stats.Outcome) -> tuple[stats.Calibration, stats.SmoothCalibration]:
    regression = LogitRegression(shares(risk, "risk", outcome.n), outcome)
    return calibration_by(regression), spline_calibration_by(regression)


def _in_risk_groups(comparison: Comparison, column: str, tenths: Indices, is_off_target: bool) -> Iterator[ResultRow]:
    risk, outcome = comparison.sample.risk(column), comparison.outcome
    groups = comparison.design.risk_groups or (10 if outcome.events >= FEW_EVENTS else 5)
    for number, group in enumerate(stats.calibration_groups(risk, outcome, tenths if groups == 10 else groups), 1):
        results: Estimates = {
            metrics.MEAN_RISK: stats.Estimate(group.mean_risk, n=group.observed.n, events=group.observed.events),
            metrics.OBSERVED_RISK: observed_risk(group.observed),
            metrics.EO: _eo(group.ratio),
        }
        yield comparison.row(column, results, within=f"risk_group={number}", off_target=is_off_target)


def _curve(comparison: Comparison, column: str, smoothed: Floats, is_off_target: bool) -> Iterator[ResultRow]:
    """From the 1st to the 99th percentile of risk, beyond which few people hold it up."""
    risk, outcome = comparison.sample.risk(column), comparison.outcome
    step = math.ceil(risk.size / _CURVE_SAMPLE)
    distinct, places = np.unique(risk[::step], return_index=True)
    low, high = quantiles(risk, [0.01, 0.99], None).tolist()
    grid = np.unique(np.linspace(low, high, _CURVE_POINTS))
    observed = np.interp(grid, distinct, smoothed[::step][places])
    is_drawn = np.isfinite(observed)
    for number, (x, y) in enumerate(zip(grid[is_drawn], observed[is_drawn], strict=True), 1):
        results = {
            metrics.PREDICTED_RISK: describing(x, outcome.n),
            metrics.OBSERVED_RISK: of_share(y, outcome.events, outcome.n),
        }
        yield comparison.row(column, results, off_target=is_off_target, point=number)


def _resampled(comparison: Comparison, columns: list[str]) -> dict[str, dict[str, Floats]]:
    """By result column: E/O, and each error of the smooth curve, in every resample."""
    risks = [comparison.sample.risk(column) for column in columns]

    def statistics(risk: Floats, outcome: stats.Outcome) -> list[float]:
        smooth = stats.smooth_calibration(risk, outcome)
        ratio = stats.expected_to_observed(risk, outcome)
        return [ratio.estimate, *(getattr(smooth, name).estimate for name in _RESAMPLED)]

    def of_each_model(rows: Indices, outcome: stats.Outcome) -> list[list[float]]:
        return [statistics(risk[rows], outcome) for risk in risks]

    by_model = comparison.bootstrap("calibration", of_each_model).transpose(1, 2, 0)
    return {
        column: dict(zip(("eo", *_RESAMPLED), drawn, strict=True))
        for column, drawn in zip(columns, by_model, strict=True)
    }


def _eo_improvements(
    comparison: Comparison, off_target: OffTarget, ratios: dict[str, float], resampled: dict[str, dict[str, Floats]]
) -> Iterator[ResultRow]:
    """Each model's E/O against every other's."""
    for first, second in permutations(ratios, 2):
        drawn = (resampled[first]["eo"], resampled[second]["eo"]) if resampled else None
        results = _eo_improvement(comparison, ratios[first], ratios[second], drawn)
        yield comparison.row(first, results, second, off_target=off_target[first] or off_target[second])


def _eo_improvement(
    comparison: Comparison, ratio: float, rival: float, resampled: tuple[Floats, Floats] | None
) -> Estimates:
    counts = comparison.events, comparison.sample.size

    def both_ratios(cases: float, people: float) -> tuple[float, float]:
        """As they would be with these counts."""
        change = (counts[0] / counts[1]) / (cases / people)
        return ratio * change, rival * change

    def improvement(cases: float, people: float) -> float:
        return stats.relative_improvement(*both_ratios(cases, people))

    def closer_by(cases: float, people: float) -> float:
        first, second = both_ratios(cases, people)
        return abs(second - 1) - abs(first - 1)

    closer = comparison.number(closer_by(*counts))
    if resampled:
        closer = stats.with_percentiles(closer, np.abs(resampled[1] - 1) - np.abs(resampled[0] - 1), 0)
    return {
        metrics.RI_EO: of_formula(comparison.number(improvement(*counts)), improvement, *counts),
        metrics.EO_CLOSER_BY: of_formula(closer, closer_by, *counts),
    }
