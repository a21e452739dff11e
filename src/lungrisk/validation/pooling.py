"""One study from those of the imputed sets."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from statistics import fmean

from lungrisk.results import metrics
from lungrisk.results.pooling import pooled_row, pooled_tables
from lungrisk.results.result import as_result
from lungrisk.results.table import ResultRow, ResultTable
from lungrisk.stats.separation import r2_of
from lungrisk.validation.analysis import in_order
from lungrisk.validation.findings import Analysis, Findings, Study
from lungrisk.validation.threshold_rules import with_threshold_respelt

EACH_SET = ResultTable("imputed_sets")


def pooled_study(by_set: Sequence[Study]) -> Study:
    cohorts = zip(*(study.cohorts for study in by_set), strict=False)
    return replace(by_set[0], cohorts=tuple(map(_pooled_findings, cohorts)), by_set=tuple(by_set))


def _pooled_findings(by_set: Sequence[Findings]) -> Findings:
    return replace(
        by_set[0],
        analyses=_pooled_analyses([findings.analyses for findings in by_set]),
        own_populations=_pooled_analyses([findings.own_populations for findings in by_set]),
        skipped=next((findings.skipped for findings in by_set if findings.skipped), []),
    )


def _pooled_analyses(by_set: Sequence[list[Analysis]]) -> list[Analysis]:
    """An analysis that some sets cannot give is not given."""
    alike: dict[Hashable, list[Analysis]] = {}
    for analyses in by_set:
        for analysis in analyses:
            alike.setdefault((analysis.population, analysis.outcome), []).append(analysis)
    return [_pooled_analysis(same) for same in alike.values() if len(same) == len(by_set)]


def _pooled_analysis(by_set: Sequence[Analysis]) -> Analysis:
    first = by_set[0]
    tables = pooled_tables([analysis.tables for analysis in by_set], _pooled_row)
    pooled = replace(
        first,
        n=round(fmean(analysis.n for analysis in by_set)),
        events=round(fmean(analysis.events for analysis in by_set)),
        tables=tables,
        not_calibrated={column: why for analysis in by_set[::-1] for column, why in analysis.not_calibrated.items()},
        not_matched={rule: why for analysis in by_set[::-1] for rule, why in analysis.not_matched.items()},
        n_in_first_set=first.n if any(analysis.n != first.n for analysis in by_set) else None,
        has_estimated_cases=any(analysis.has_estimated_cases for analysis in by_set),
    )
    return in_order(pooled)


def _pooled_row(by_set: Sequence[ResultRow]) -> ResultRow:
    results = dict(pooled_row(by_set).results)
    if metrics.CASES_FOUND in results and metrics.ALL_CASES in results:
        # Rubin's rules know nothing of the whole, which weights for a survey or for censoring make an estimate too.
        cases_found, all_cases = results[metrics.CASES_FOUND], results[metrics.ALL_CASES]
        results[metrics.CASES_FOUND] = replace(cases_found, high=min(cases_found.high, all_cases.estimate))
    if metrics.R2_D in results:
        # It is a function of D, and must stay one.
        r2 = as_result(r2_of(results[metrics.ROYSTON_D].as_estimate()))
        results[metrics.R2_D] = replace(r2, describes=results[metrics.R2_D].describes)
    pooled = replace(by_set[0], results=results)
    if metrics.BETTER_FROM in results:
        return _with_common_range(pooled, by_set)
    has_moved = len({row.details.get("at_least") for row in by_set}) > 1
    return with_threshold_respelt(pooled) if has_moved else pooled


def _with_common_range(pooled: ResultRow, by_set: Sequence[ResultRow]) -> ResultRow:
    """The thresholds at which a model is better in every set. The mean of different ranges could lie in none."""
    start = max(row[metrics.BETTER_FROM].estimate for row in by_set)
    end = min(row[metrics.BETTER_TO].estimate for row in by_set)
    if not (all(row.has(metrics.BETTER_FROM) for row in by_set) and start <= end):
        start = end = math.nan
    ends = {metrics.BETTER_FROM: start, metrics.BETTER_TO: end}
    return replace(
        pooled,
        results={**pooled.results, **{metric: replace(pooled[metric], estimate=ends[metric]) for metric in ends}},
        details={**pooled.details, "other_ranges": max(row.details["other_ranges"] for row in by_set)},
    )
