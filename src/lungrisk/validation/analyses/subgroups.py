"""Equity: how the models do within subgroups, and among the people whom a rule leaves out."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools
from lungrisk.cohorts.groups import groups_of, usual_groupings
from lungrisk.results import metrics
from lungrisk.results.identifying import SMALLEST_GROUP
from lungrisk.results.metric import Metric
from lungrisk.results.result import Result
from lungrisk.results.table import Order, ResultRow, ResultTable, Tables, together
from lungrisk.validation.analyses.calibration import (
    CALIBRATION,
    CALIBRATION_GROUPS,
    calibration,
    observed_risk,
    overall_calibration,
)
from lungrisk.validation.analyses.discrimination import RANKING, aucs, discrimination
from lungrisk.validation.analyses.group_contrasts import Subgroup, against_reference
from lungrisk.validation.analyses.net_benefit import DECISION_CURVES, NET_BENEFIT, net_benefit
from lungrisk.validation.analyses.risk_distribution import RISK_DISTRIBUTION, risk_distribution
from lungrisk.validation.analyses.screening import MatchedToRule
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.gains import cases_gained, people_added
from lungrisk.validation.targets import Targets
from lungrisk.validation.yields import heads, yields

SIZES = ResultTable("subgroup_sizes")
SCREENING = ResultTable("subgroup_screening")
# For each table of everyone that subgroups have too, theirs.
BY_SUBGROUP = {
    table: replace(table, name=f"subgroup_{table.name}", order=Order.BY_AUC if table is RANKING else Order.AS_GIVEN)
    for table in (RANKING, CALIBRATION, CALIBRATION_GROUPS, DECISION_CURVES, NET_BENEFIT)
}


def left_out_label(rule: str) -> str:
    """The subgroup of the people whom a rule does not select."""
    return f"{rule}=no"


def grouping_names(comparison: Comparison) -> Sequence[str]:
    return comparison.design.by or usual_groupings(comparison.sample)


def subgroups_by(comparison: Comparison, name: str) -> dict[str, Bools]:
    """By label. Empty for a usual variable on which these people do not differ."""
    groups = groups_of(comparison.sample, name)
    return _large_enough(groups) if len(groups) > 1 or comparison.design.by else {}


def _large_enough(groups: Mapping[str, Bools]) -> dict[str, Bools]:
    """The label of a very small group could itself name someone."""
    return {label: rows for label, rows in groups.items() if heads(rows) >= SMALLEST_GROUP}


def by_variable(comparison: Comparison, targets: Targets, matched: Sequence[MatchedToRule], name: str) -> Tables:
    """Each model keeps one threshold throughout: that at which it screens as many of everyone as the first rule."""
    subgroups = _Subgroups.of(comparison, subgroups_by(comparison, name))
    screening = [row for versus in matched if versus.tables for row in subgroups.screening(versus.rule.id)]
    if first := next((versus for versus in matched if versus.thresholds), None):
        screening += subgroups.screening(first.rule.id, first.thresholds, with_gains=True)
    asked_for = comparison.design.by
    tables = together(*subgroups.performance(targets, in_depth=bool(asked_for)), {SCREENING: screening})
    if not asked_for:
        return tables
    described = [group for _, group in subgroups.groups]
    if name == asked_for[0]:
        described.insert(0, comparison)
    distributions = {RISK_DISTRIBUTION: [row for group in described for row in risk_distribution(group)]}
    return together(tables, against_reference(comparison, targets, subgroups.groups, name), distributions)


def left_out_by_rule(comparison: Comparison, targets: Targets, matched: MatchedToRule) -> Tables:
    rule = matched.rule.id
    subgroups = _Subgroups.of(comparison, _large_enough({left_out_label(rule): comparison.sample.answer(rule) == 0}))
    screening = list(subgroups.screening(rule, matched.thresholds))
    return together(*subgroups.performance(targets, in_depth=True), {SCREENING: screening})


@dataclass(frozen=True)
class _Subgroups:
    everyone: Comparison
    groups: list[Subgroup]

    @classmethod
    def of(cls, everyone: Comparison, groups: Mapping[str, Bools]) -> "_Subgroups":
        return cls(everyone, [(rows, everyone.among(rows, label)) for label, rows in groups.items()])

    def performance(self, targets: Targets, *, in_depth: bool) -> Iterator[Tables]:
        for _, group in self.groups:
            yield {SIZES: [group.row(None, {metrics.OBSERVED_RISK: observed_risk(_risk_if_followed(group))})]}
            if group.obstacle():
                continue
            if in_depth:
                group = group.without_resampling()
                tables = together(
                    discrimination(group, with_differences=False),
                    calibration(group, targets),
                    net_benefit(group, targets, with_differences=False),
                )
            else:
                tables = {RANKING: aucs(group), CALIBRATION: overall_calibration(group, targets)}
            yield {BY_SUBGROUP[table]: rows for table, rows in tables.items() if table in BY_SUBGROUP}

    def screening(
        self, rule: str, thresholds: Mapping[str, float] | None = None, *, with_gains: bool = False
    ) -> Iterator[ResultRow]:
        """The rule; or, given thresholds, the models. Either is judged on those for whom the rule has an answer."""
        sample = self.everyone.sample
        is_answered = ~np.isnan(sample.answer(rule))
        by_rule = sample.answer(rule) == 1
        if thresholds:
            selections = {column: sample.baseline_risk(column) >= threshold for column, threshold in thresholds.items()}
        else:
            selections = {rule: by_rule}
        for rows, group in self.groups:
            if not group.is_followed:
                continue
            if not is_answered.all():
                rows = rows & is_answered
                group = self.everyone.among(rows, group.subgroup)
            if group.is_followed:
                places = np.flatnonzero(rows)
                eligible = by_rule.take(places)
                for name, of_everyone in selections.items():
                    selected = of_everyone.take(places)
                    results = yields(selected, group.outcome)
                    if with_gains and group.events:
                        results |= _gains(group.outcome, selected, eligible, results[metrics.ALL_CASES].estimate)
                    yield group.row(name, results, rule if thresholds else None)


def _gains(outcome: stats.Outcome, selected: Bools, by_rule: Bools, all_cases: float) -> dict[Metric, Result]:
    """Each is withheld with either of the counts whose difference it is, as the other would then give that away."""
    cases = (outcome.events, heads(selected[outcome.cases]), heads(by_rule[outcome.cases]))
    gains = cases_gained(selected, by_rule, outcome, all_cases)
    more_people = replace(people_added(selected, by_rule, outcome), describes=(heads(selected), heads(by_rule)))
    more_cases = {metric: replace(gain, describes=cases) for metric, gain in gains.items()}
    return more_cases | {metrics.SELECTED_DIFFERENCE: more_people}


def _risk_if_followed(group: Comparison) -> stats.Estimate:
    if group.is_followed:
        return group.outcome.observed_risk()
    return stats.Estimate(math.nan, n=group.sample.size, events=int(group.follow_up.is_case(group.horizon).sum()))
