"""Net benefit: whether a model is worth using, and at which thresholds."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.results import metrics
from lungrisk.results.result import describing, of_formula
from lungrisk.results.table import Holds, ResultRow, ResultTable, Tables, together
from lungrisk.stats.decision import AVERAGE_THRESHOLDS, RANGE_THRESHOLDS, average_of
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.targets import OffTarget, Targets

DECISION_CURVES = ResultTable("decision_curves", Holds.CURVES, keys=("off_target", "threshold"))
NET_BENEFIT = ResultTable("net_benefit", keys=("off_target",))
NET_BENEFIT_DIFFERENCES = ResultTable("net_benefit_differences", keys=("off_target",), extras=("other_ranges",))

# A rule joins the decision curves if it answers for this share; they then use the people it answers for.
SHARE_FOR_A_CURVE = 0.8
SCREEN_ALL = "screen everyone"
_AVERAGED_PER = 100_000


@dataclass(frozen=True)
class _Curve:
    """Of a model, a rule or screening everyone, from a threshold of 0.1% upward."""

    net_benefits: list[stats.Estimate]
    # The heads selected at each threshold that is drawn or averaged.
    cases: Floats
    others: Floats
    is_off_target: bool = False

    @property
    def average(self) -> stats.Estimate:
        return average_of(self.net_benefits[: AVERAGE_THRESHOLDS.size])

    @property
    def mean_counts(self) -> tuple[float, float]:
        """The cases and the others, over the thresholds that are averaged."""
        return float(self.cases[: AVERAGE_THRESHOLDS.size].mean()), float(self.others[: AVERAGE_THRESHOLDS.size].mean())


def net_benefit(comparison: Comparison, targets: Targets, *, with_differences: bool = True) -> Tables:
    is_answered = {rule.id: ~np.isnan(comparison.sample.answer(rule.id)) for rule in comparison.rules}
    rules = [rule for rule, rows in is_answered.items() if rows.mean() >= SHARE_FOR_A_CURVE]
    answered = comparison.among(np.all([comparison.sample.everyone, *(is_answered[rule] for rule in rules)], axis=0))
    selections = {rule: answered.sample.answer(rule) == 1 for rule in rules}
    # A rule that selects none of these people is the line at 0.
    selections = {rule: selected for rule, selected in selections.items() if selected.any()}
    selections[SCREEN_ALL] = answered.sample.everyone
    judged = targets.within(answered)
    return together(*(_at_one_horizon(at, off_target, selections, with_differences) for at, off_target in judged))


def _at_one_horizon(
    comparison: Comparison, off_target: OffTarget, selections: dict[str, Bools], with_differences: bool
) -> Tables:
    outcome, risks = comparison.outcome, {column: comparison.sample.risk(column) for column in off_target}
    # Far enough for the curves to part, which is at a few times the cohort's own risk.
    per_cent_drawn = min(max(math.ceil(500 * outcome.observed_risk().estimate), 2), 50)
    drawn = np.arange(1, 10 * per_cent_drawn + 1) / 1000
    # Only the range in which a model is better than a rule needs the highest thresholds.
    beyond = (RANGE_THRESHOLDS if with_differences else AVERAGE_THRESHOLDS)[drawn.size :]
    curves = {column: _of_a_risk(risk, outcome, drawn, beyond, off_target[column]) for column, risk in risks.items()}
    curves |= {name: _of_a_selection(selected, outcome, drawn, beyond) for name, selected in selections.items()}
    resampled = _resampled_averages(comparison, risks, selections) if comparison.design.resamples else {}
    return {
        DECISION_CURVES: [row for name, curve in curves.items() for row in _points(comparison, name, curve, drawn)],
        NET_BENEFIT: [_average(comparison, name, curve, resampled.get(name)) for name, curve in curves.items()],
        NET_BENEFIT_DIFFERENCES: [
            _difference(comparison, curves, first, second, resampled, is_rule=second in selections)
            for first, second in permutations(curves, 2)
            if with_differences and first in risks and second != SCREEN_ALL
        ],
    }


def _of_a_risk(risk: Floats, outcome: stats.Outcome, drawn: Floats, beyond: Floats, is_off_target: bool) -> _Curve:
    net_benefits = stats.net_benefit(risk, outcome, drawn)
    if beyond.size:
        net_benefits += stats.net_benefit(risk, outcome, beyond, intervals=False)
    bands = max(drawn.size, AVERAGE_THRESHOLDS.size) + 1

    def selected(risks: Floats) -> Floats:
        band = np.minimum((risks * 1000 + 1e-9).astype(np.intp), bands - 1)
        return (risks.size - np.cumsum(np.bincount(band, minlength=bands))[:-1]).astype(float)

    cases = selected(risk[outcome.cases])
    return _Curve(net_benefits, cases, selected(risk) - cases, is_off_target)


def _of_a_selection(selected: Bools, outcome: stats.Outcome, drawn: Floats, beyond: Floats) -> _Curve:
    net_benefits = stats.net_benefit_of_selection(selected, outcome, np.append(drawn, beyond))
    cases, size = np.count_nonzero(selected[outcome.cases]), len(net_benefits)
    return _Curve(net_benefits, np.full(size, cases), np.full(size, np.count_nonzero(selected) - cases))


def _from_counts(threshold: float) -> Callable[[float, float, float], float]:
    return lambda cases, others, people: (cases - others * threshold / (1 - threshold)) / people


def _average_from_counts(cases: float, others: float, people: float) -> float:
    return _AVERAGED_PER * _from_counts(float(AVERAGE_THRESHOLDS.mean()))(cases, others, people)


def _difference_from_counts(
    cases: float, others: float, rivals_cases: float, rivals_others: float, people: float
) -> float:
    return _average_from_counts(cases - rivals_cases, others - rivals_others, people)


def _points(comparison: Comparison, name: str, curve: _Curve, drawn: Floats) -> Iterator[ResultRow]:
    for place, threshold in enumerate(drawn.tolist()):
        counts = curve.cases[place], curve.others[place], comparison.sample.size
        result = of_formula(curve.net_benefits[place], _from_counts(threshold), *counts)
        yield comparison.row(name, {metrics.NET_BENEFIT: result}, off_target=curve.is_off_target, threshold=threshold)


def _average(comparison: Comparison, name: str, curve: _Curve, resampled: Floats | None) -> ResultRow:
    average = curve.average if resampled is None else stats.with_percentiles(curve.average, resampled)
    result = of_formula(average, _average_from_counts, *curve.mean_counts, comparison.sample.size)
    return comparison.row(name, {metrics.AVERAGE_NET_BENEFIT: result}, off_target=curve.is_off_target)


def _difference(
    comparison: Comparison,
    curves: dict[str, _Curve],
    model: str,
    rival: str,
    resampled: dict[str, Floats],
    *,
    is_rule: bool,
) -> ResultRow:
    difference = comparison.number(curves[model].average.estimate - curves[rival].average.estimate)
    if resampled:
        difference = stats.with_percentiles(difference, resampled[model] - resampled[rival], 0)
    counts = (*curves[model].mean_counts, *curves[rival].mean_counts, comparison.sample.size)
    results = {metrics.AVERAGE_NET_BENEFIT_DIFFERENCE: of_formula(difference, _difference_from_counts, *counts)}
    details: dict[str, Any] = {"off_target": curves[model].is_off_target}
    if is_rule:
        compared = (curves[name].net_benefits[: RANGE_THRESHOLDS.size] for name in (model, rival))
        better = stats.better_range(next(compared), next(compared), RANGE_THRESHOLDS)
        results[metrics.BETTER_FROM] = describing(comparison.number(better.low), curves[rival].cases[0])
        results[metrics.BETTER_TO] = describing(comparison.number(better.high), curves[rival].cases[0])
        details["other_ranges"] = better.other_ranges
    return comparison.row(model, results, rival, **details)


def _resampled_averages(
    comparison: Comparison, risks: dict[str, Floats], selections: dict[str, Bools]
) -> dict[str, Floats]:
    def averages(rows: Indices, outcome: stats.Outcome) -> list[float]:
        estimates = [stats.average_net_benefit(risk[rows], outcome) for risk in risks.values()]
        for selected in selections.values():
            curve = stats.net_benefit_of_selection(selected[rows], outcome, AVERAGE_THRESHOLDS, intervals=False)
            estimates.append(average_of(curve))
        return [average.estimate for average in estimates]

    return dict(zip([*risks, *selections], comparison.bootstrap("net benefit", averages).T, strict=True))
