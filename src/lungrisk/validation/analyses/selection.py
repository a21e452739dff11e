"""Without an outcome: whom each rule and each threshold selects, and how far they agree."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats
from lungrisk.models.application import limits_of
from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.results import metrics
from lungrisk.results.metric import Metric
from lungrisk.results.result import Result, as_result
from lungrisk.results.table import ResultRow, ResultTable, Tables
from lungrisk.validation.analyses.subgroups import grouping_names, subgroups_by
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.threshold_rules import THRESHOLD_DETAILS, published_thresholds, threshold_details, threshold_of
from lungrisk.validation.yields import heads, number_selected, share_selected

SELECTION = ResultTable("selection", keys=("of", "meaning"), extras=THRESHOLD_DETAILS)
OVERLAP = ResultTable("overlap")
SUBGROUP_SELECTION = ResultTable("subgroup_selection")

# With more strategies, the overlap is only of each with each rule.
_MOST_FOR_EVERY_PAIR = 12


def matched_name(column: str, rule: str) -> str:
    """What the table of overlaps calls a model that selects as many as a rule."""
    return f"{column} like {rule}"


@dataclass(frozen=True)
class _ComparedStrategy:
    """A rule, a model at a published threshold, or a model that selects as many as the rule `versus`."""

    model: str
    selected: Bools
    unanswered: Bools
    versus: str | None = None
    threshold: Result | None = None
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.model if self.versus is None else matched_name(self.model, self.versus)


def who_is_selected(comparison: Comparison) -> Tables:
    """Over everyone. Someone for whom a strategy has no answer is not selected by it, and is counted."""
    strategies, rules = list(_strategies(comparison)), {rule.id for rule in comparison.rules}
    pairs = list(combinations(strategies, 2))
    if len(strategies) > _MOST_FOR_EVERY_PAIR:
        pairs = [(first, second) for first, second in pairs if first.name in rules]
    return {
        SELECTION: [_overall(comparison, strategy) for strategy in strategies],
        OVERLAP: [_overlap(comparison, first, second) for first, second in pairs],
        SUBGROUP_SELECTION: [
            row for name in grouping_names(comparison) for row in _by_subgroup(comparison, name, strategies)
        ],
    }


def _strategies(comparison: Comparison) -> Iterator[_ComparedStrategy]:
    answers = {rule.id: comparison.sample.answer(rule.id) for rule in comparison.rules}
    for rule, answer in answers.items():
        yield _ComparedStrategy(rule, answer == 1, np.isnan(answer))
    for rule, answer in answers.items():
        if 0 < heads(answer == 1) < answer.size:
            yield from _matched(comparison, rule, answer == 1)
    for threshold in published_thresholds(comparison.models):
        risk, unanswered = _risk_and_unanswered(comparison, threshold.model)
        yield _ComparedStrategy(threshold.condition, risk >= threshold.value, unanswered, details=threshold.details)


def _matched(comparison: Comparison, rule: str, eligible: Bools) -> Iterator[_ComparedStrategy]:
    lowest = np.finfo(float).min
    for model in comparison.models:
        risk, unanswered = _risk_and_unanswered(comparison, model)
        match = stats.match_number(np.nan_to_num(risk, nan=lowest), eligible, comparison.sample.survey)
        # The model may score fewer people than the rule selects.
        if match.threshold.low > lowest:
            details = threshold_details(comparison, model, match, f"like_{rule}")
            yield _ComparedStrategy(
                model.column, match.places > 0, unanswered, rule, threshold_of(match, comparison), details
            )


def _risk_and_unanswered(comparison: Comparison, model: ModelAt) -> tuple[Floats, Bools]:
    """For someone outside its population, such as a never-smoker, a model's answer is no."""
    sample = comparison.sample
    people = People(sample.size, {name: sample.trait(name) for name in ("age", "sex", "smoking_status")})
    is_outside = np.any([limit(people) for limit in limits_of(model.model)], axis=0)
    risk = sample.risk(model.column)
    return risk, np.isnan(risk) & ~is_outside


def _selected(comparison: Comparison, selected: Bools) -> dict[Metric, Result]:
    results = {
        metrics.SELECTED: number_selected(comparison, selected),
        metrics.SHARE_SELECTED: share_selected(comparison, selected),
    }
    if comparison.sample.survey is not None:
        results[metrics.PEOPLE_SELECTED] = as_result(comparison.number(heads(selected)))
    return results


def _overall(comparison: Comparison, strategy: _ComparedStrategy) -> ResultRow:
    results = {metrics.THRESHOLD: strategy.threshold} if strategy.threshold else {}
    results |= _selected(comparison, strategy.selected)
    results[metrics.NO_ANSWER] = number_selected(comparison, strategy.unanswered)
    return comparison.row(strategy.model, results, strategy.versus, **strategy.details)


def _overlap(comparison: Comparison, first: _ComparedStrategy, second: _ComparedStrategy) -> ResultRow:
    results = {
        metrics.SELECTED_BY_BOTH: number_selected(comparison, first.selected & second.selected),
        metrics.ONLY_BY_MODEL: number_selected(comparison, first.selected & ~second.selected),
        metrics.ONLY_BY_VERSUS: number_selected(comparison, second.selected & ~first.selected),
    }
    return comparison.row(first.name, results, second.name)


def _by_subgroup(comparison: Comparison, name: str, strategies: list[_ComparedStrategy]) -> Iterator[ResultRow]:
    subgroups = [(rows, comparison.among(rows, label)) for label, rows in subgroups_by(comparison, name).items()]
    for strategy in strategies:
        for rows, subgroup in subgroups:
            yield subgroup.row(strategy.model, _selected(subgroup, strategy.selected[rows]), strategy.versus)
