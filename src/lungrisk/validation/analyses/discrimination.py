"""Discrimination: whether cases get the higher risks."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations, permutations

from lungrisk import stats
from lungrisk.results import metrics
from lungrisk.results.metric import Metric
from lungrisk.results.table import Order, ResultRow, ResultTable, Tables
from lungrisk.stats.discrimination import Concordance, auc_alone
from lungrisk.stats.separation import royston_d_of_each
from lungrisk.validation.comparison import Comparison

RANKING = ResultTable("ranking", order=Order.BY_AUC)
AUC_DIFFERENCES = ResultTable("auc_differences", order=Order.BY_AUC)
AUC_BY_YEAR = ResultTable("auc_by_year")

MOST_YEARS = 10
# With more models, the permutation test is only of each against the best and against the first named.
_MOST_PERMUTED = 4

# By result column; and by pair of them, the first less the second.
ByModel = dict[str, dict[Metric, stats.Estimate]]
ByPair = dict[tuple[str, str], dict[Metric, stats.Estimate]]


def discrimination(comparison: Comparison, *, with_differences: bool = True) -> Tables:
    sample, outcome = comparison.sample, comparison.outcome
    by_model: ByModel = {model.column: {} for model in comparison.models}
    by_pair: ByPair = {pair: {} for pair in permutations(by_model, 2) if with_differences}

    def add_paired(metric: Metric, difference: Metric, statistic: Callable[[str], Concordance]) -> None:
        concordances = {}
        for column, results in by_model.items():
            concordance = statistic(column)
            results[metric] = concordance.alone
            if by_pair:
                # It holds a number for each person.
                concordances[column] = concordance
        for (first, second), results in by_pair.items():
            results[difference] = stats.difference(concordances[first], concordances[second])

    add_paired(metrics.AUC, metrics.AUC_DIFFERENCE, lambda column: stats.auc(sample.rank(column), outcome))
    timed = _outcome_for_hazards(comparison)
    if timed is not None:
        add_paired(
            metrics.HARRELL_C, metrics.HARRELL_C_DIFFERENCE, lambda column: stats.harrell_c(sample.rank(column), timed)
        )
    for column, results in by_model.items():
        results[metrics.PR_AUC] = stats.pr_auc(sample.rank(column), outcome)
    if timed is not None:
        separations = royston_d_of_each(map(sample.risk, by_model), timed)
        for results, separation in zip(by_model.values(), separations, strict=True):
            results |= {metrics.ROYSTON_D: separation.d, metrics.R2_D: separation.r2}
    if comparison.design.resamples:
        _add_pr_auc_intervals(comparison, by_model, by_pair)
        _add_permutation_tests(comparison, by_model, by_pair)
    return {
        RANKING: [comparison.row(column, results) for column, results in by_model.items()],
        AUC_DIFFERENCES: [comparison.row(first, results, second) for (first, second), results in by_pair.items()],
    }


def aucs(comparison: Comparison, metric: Metric = metrics.AUC) -> list[ResultRow]:
    """Each model's AUC alone."""
    return [
        comparison.row(model.column, {metric: auc_alone(comparison.sample.rank(model.column), comparison.outcome)})
        for model in comparison.models
    ]


def auc_by_year(comparison: Comparison) -> Tables:
    by_year = map(comparison.at, whole_years(comparison))
    return {AUC_BY_YEAR: [row for year in by_year if not year.obstacle() for row in aucs(year, metrics.AUC_BY_YEAR)]}


def whole_years(comparison: Comparison) -> list[float]:
    if comparison.follow_up.time is None:
        return []
    return [float(year) for year in range(1, max(MOST_YEARS, math.floor(comparison.horizon)) + 1)]


def _outcome_for_hazards(comparison: Comparison) -> stats.Outcome | None:
    """That of Harrell's C and Royston's D."""
    time = comparison.follow_up.time
    if time is None:
        return None
    if not comparison.design.whole_follow_up:
        return comparison.outcome
    # Neither is weighted for censoring, and no group of `--censoring-by` need be followed this far.
    return comparison.follow_up.at(float(time.max()), comparison.design.method, comparison.sample.survey)


def _add_pr_auc_intervals(comparison: Comparison, by_model: ByModel, by_pair: ByPair) -> None:
    risks = [comparison.sample.risk(column) for column in by_model]
    drawn = comparison.bootstrap(
        "PR-AUC", lambda rows, outcome: [stats.pr_auc(risk[rows], outcome).estimate for risk in risks]
    )
    resampled = dict(zip(by_model, drawn.T, strict=True))
    for (first, second), results in by_pair.items():
        difference = by_model[first][metrics.PR_AUC].estimate - by_model[second][metrics.PR_AUC].estimate
        results[metrics.PR_AUC_DIFFERENCE] = stats.with_percentiles(
            comparison.number(difference), resampled[first] - resampled[second], 0
        )
    for column, results in by_model.items():
        results[metrics.PR_AUC] = stats.with_percentiles(results[metrics.PR_AUC], resampled[column])


def _add_permutation_tests(comparison: Comparison, by_model: ByModel, by_pair: ByPair) -> None:
    design, sample = comparison.design, comparison.sample
    pairs = list(combinations(by_model, 2))
    if len(by_model) > _MOST_PERMUTED:
        best = max(by_model, key=lambda column: by_model[column][metrics.AUC].estimate)
        pairs = [pair for pair in pairs if best in pair or comparison.models[0].column in pair]
    count_resample = comparison.progress_counter("the permutation test", len(pairs) * design.resamples)
    for first, second in pairs:
        test = stats.permutation_test(
            sample.risk(first), sample.risk(second), comparison.outcome, design.resamples, design.seed, count_resample
        )
        by_pair[first, second][metrics.AUC_PERMUTATION] = test
        by_pair[second, first][metrics.AUC_PERMUTATION] = replace(test, estimate=-test.estimate)
