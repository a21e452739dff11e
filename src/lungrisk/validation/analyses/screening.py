"""The models against a rule: at its number of people, within its ages, and at its sensitivity."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats
from lungrisk.cohorts.age_limits import AgeLimits
from lungrisk.criteria.rules import Rule
from lungrisk.models.model import ModelAt
from lungrisk.results import metrics
from lungrisk.results.metric import Metric
from lungrisk.results.result import Result, as_result
from lungrisk.results.table import Estimates, Order, ResultRow, ResultTable, Tables
from lungrisk.validation.analyses.missed_cases import MISSED, missed_cases
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.gains import cases_gained, people_added
from lungrisk.validation.threshold_rules import THRESHOLD_DETAILS, threshold_details, threshold_of
from lungrisk.validation.yields import LungCancerDeaths, heads, number_selected, yields

SCREENING = ResultTable("screening", extras=THRESHOLD_DETAILS, order=Order.BY_CASES_GAINED)
WITHIN_AGES = ResultTable(
    "screening_within_ages", keys=("ages",), extras=THRESHOLD_DETAILS, order=Order.BY_CASES_GAINED
)
EQUAL_SENSITIVITY = ResultTable("equal_sensitivity", extras=THRESHOLD_DETAILS, order=Order.BY_AUC)


@dataclass(frozen=True)
class MatchedToRule:
    """The models at the thresholds at which they screen as many people as a rule."""

    rule: Rule
    tables: Tables = field(default_factory=dict)
    # By result column.
    thresholds: dict[str, float] = field(default_factory=dict)
    # Why there are none.
    why_not: str = ""


def against_rule(everyone: Comparison, rule: Rule, ages: AgeLimits | None) -> MatchedToRule:
    """On the people for whom the rule has an answer."""
    is_answered = ~np.isnan(everyone.sample.answer(rule.id))
    if not is_answered.any():
        return MatchedToRule(rule, why_not="it has an answer for nobody")
    comparison = everyone.among(is_answered)
    if comparison.obstacle():
        why_not = "those it has an answer for have no event, or are not followed to the horizon"
        return MatchedToRule(rule, why_not=why_not)
    sample = comparison.sample
    eligible = sample.answer(rule.id) == 1
    no_answer = {metrics.NO_ANSWER: as_result(everyone.number(heads(~is_answered)))}
    deaths = LungCancerDeaths(comparison)
    of_rule = comparison.row(rule.id, yields(eligible, comparison.outcome) | no_answer | deaths.found_by(eligible))
    if eligible.all() or not eligible.any():
        return MatchedToRule(
            rule, {SCREENING: [of_rule]}, why_not=f"it selects {'everyone' if eligible[0] else 'nobody'}"
        )

    versus = _Versus(comparison, rule, eligible, deaths)
    sensitivity = of_rule[metrics.SENSITIVITY].estimate
    tables = {SCREENING: [of_rule]}
    if sensitivity > 0:
        tables[EQUAL_SENSITIVITY] = [versus.at_equal_sensitivity(model, sensitivity) for model in comparison.models]
    tables[MISSED] = [comparison.row(rule.id, missed_cases(comparison, eligible))]
    admitted = sample.everyone if ages is None else ages.admit(sample) | eligible
    thresholds = {}
    # A match holds everyone's place, so there is only one at a time.
    for model in comparison.models:
        match = stats.match_number(sample.baseline_risk(model.column), eligible, sample.survey)
        thresholds[model.column] = match.threshold.estimate
        tables[SCREENING].append(versus.at_equal_number(model, match))
        tables[MISSED].append(comparison.row(model.column, missed_cases(comparison, match.places > 0), rule.id))
        if ages is not None:
            tables.setdefault(WITHIN_AGES, []).append(versus.within_ages(model, match, ages, admitted))
    return MatchedToRule(rule, tables, thresholds)


def _variants(results: Mapping[Metric, Result], ending: str, wanted: Iterable[Metric]) -> dict[Metric, Result]:
    return {metric.variant(ending): results[metric] for metric in wanted}


def _whole_if_untied(places: Floats) -> Bools | Floats:
    """Whole places are quicker to count."""
    selected = places > 0
    return selected if (places == selected).all() else places


@dataclass(frozen=True)
class _Versus:
    comparison: Comparison
    rule: Rule
    eligible: Bools
    deaths: LungCancerDeaths

    def at_equal_number(self, model: ModelAt, match: stats.Match) -> ResultRow:
        """The plain metrics are of everyone at or above the threshold. In the others, tied people share the places."""
        comparison, selected, places = self.comparison, match.places > 0, _whole_if_untied(match.places)
        exact = yields(places, comparison.outcome)
        results: Estimates = {
            metrics.THRESHOLD: threshold_of(match, comparison),
            **(exact if places.dtype == bool else yields(selected, comparison.outcome)),
            **_variants(exact, metrics.EQUAL_NUMBER, metrics.YIELDS_AT_A_NUMBER),
            **cases_gained(match.places, self.eligible, comparison.outcome, exact[metrics.ALL_CASES].estimate),
            **self._paired(selected),
            metrics.SELECTED_BY_BOTH: replace(
                number_selected(comparison, selected & self.eligible), events=comparison.events
            ),
            **self.deaths.found_by(places),
        }
        details = threshold_details(comparison, model, match, f"like_{self.rule.id}")
        return comparison.row(model.column, results, self.rule.id, **details)

    def within_ages(self, model: ModelAt, at_any_age: stats.Match, ages: AgeLimits, admitted: Bools) -> ResultRow:
        """The same number again, chosen only from the ages that the rule screens. Every case still counts.

        Risk rises steeply with age, so a model gains cases merely by taking people whom a programme thinks too old.
        """
        comparison, match, places = self.comparison, at_any_age, at_any_age.places
        if not admitted.all():
            candidates = comparison.sample.take(admitted)
            match = stats.match_number(
                candidates.baseline_risk(model.column), self.eligible.compress(admitted), candidates.survey
            )
            places = np.zeros(comparison.sample.size)
            places[np.flatnonzero(admitted)] = match.places
        results = yields(_whole_if_untied(places), comparison.outcome)
        gains = cases_gained(places, self.eligible, comparison.outcome, results[metrics.ALL_CASES].estimate)
        results |= gains | {metrics.THRESHOLD: threshold_of(match, comparison)}
        results = _variants(results, metrics.WITHIN_AGES, (metrics.THRESHOLD, *metrics.YIELDS_AT_A_NUMBER, *gains))
        limited = replace(comparison, population_conditions=(*comparison.population_conditions, ages.condition))
        details = threshold_details(limited, model, match, f"like_{self.rule.id}_ages")
        return comparison.row(model.column, results, self.rule.id, ages=str(ages), **details)

    def at_equal_sensitivity(self, model: ModelAt, sensitivity: float) -> ResultRow:
        comparison, survey = self.comparison, self.comparison.sample.survey
        match = stats.match_sensitivity(comparison.sample.baseline_risk(model.column), comparison.outcome, sensitivity)
        selected = match.places > 0
        results = yields(selected, comparison.outcome) | {metrics.THRESHOLD: threshold_of(match, comparison)}
        results = _variants(results, metrics.EQUAL_SENSITIVITY, metrics.YIELDS_AT_A_SENSITIVITY)

        results[metrics.SELECTED_DIFFERENCE] = people_added(selected, self.eligible, comparison.outcome)
        if survey is None:
            results |= self._unpaired(metrics.SELECTED, selected, self.eligible)
        details = threshold_details(comparison, model, match, f"finds_like_{self.rule.id}")
        return comparison.row(model.column, results, self.rule.id, **details)

    def _paired(self, selected: Bools) -> dict[Metric, Result]:
        comparison, is_case = self.comparison, self.comparison.outcome.is_case
        apart = stats.mcnemar(selected, self.eligible, is_case)
        results = {
            metrics.CASES_MODEL_ONLY: as_result(comparison.number(apart.first_only)),
            metrics.CASES_RULE_ONLY: as_result(comparison.number(apart.second_only)),
        }
        if comparison.sample.survey is None:
            difference = comparison.number(apart.first_only - apart.second_only)
            results[metrics.MCNEMAR] = as_result(replace(difference, p=apart.p, method="McNemar"))
            results |= self._unpaired(metrics.SENSITIVITY, selected[is_case], self.eligible[is_case])
        return results

    def _unpaired(self, compared: Metric, first: Bools, second: Bools) -> dict[Metric, Result]:
        """The tests of Røe 2019, which take the two selections for separate groups of people."""
        counts = [[np.count_nonzero(selected), np.count_nonzero(~selected)] for selected in (first, second)]
        tests = (stats.compare_counts(counts, "fisher_one_sided"), stats.compare_counts(counts, "chi2"))
        people, cases = self.comparison.sample.size, self.comparison.events
        return {compared.variant(test.method): as_result(replace(test, n=people, events=cases)) for test in tests}
