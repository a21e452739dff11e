"""Pooled results, arranged as a report shows them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from lungrisk.cohorts.cohort import EVER_SMOKERS, EVERYONE
from lungrisk.models.model import UNVERIFIED
from lungrisk.people.vocabulary import outcome_name
from lungrisk.report import formats
from lungrisk.report.formats import ResultFormatter
from lungrisk.results import metrics
from lungrisk.results.metric import Metric
from lungrisk.results.result import Result
from lungrisk.results.table import ALL
from lungrisk.validation.findings import Study
from lungrisk.validation.sites import PooledResult, PooledSites
from lungrisk.wording import capitalised, years

_POPULATIONS = {EVER_SMOKERS: "ever-smokers", EVERYONE: "everyone"}
_OF_CALIBRATION = (metrics.EO, metrics.SLOPE)


@dataclass(frozen=True, kw_only=True)
class PooledView:
    """What the terminal, the page and the figures need, from `validate` or from `pool`."""

    pooled: PooledSites
    # "site", or "cohort".
    noun: str
    # By a model's result column, or a rule's id.
    labels: Mapping[str, str]
    formatter: ResultFormatter
    synthetic: bool

    @cached_property
    def analyses(self) -> list["PooledAnalysis"]:
        subjects = dict.fromkeys(
            (key.population, key.outcome, key.horizon)
            for key in self.pooled.results
            if key.population in _POPULATIONS
            and key.subgroup == ALL
            and key.metric is (metrics.AUC if key.outcome else metrics.SHARE_SELECTED)
        )
        return [PooledAnalysis(self, *subject) for subject in subjects]

    @property
    def notices(self) -> str:
        return " ".join(filter(None, ["Synthetic data." if self.synthetic else "", self.formatter.notice]))

    def label(self, name: str | None) -> str:
        return self.labels.get(str(name), str(name))

    def label_of(self, pooled: PooledResult) -> str:
        label = self.label(pooled.key.model)
        return f"{label} (off target, at {years(pooled.key.horizon or 0)})" if pooled.is_off_target else label

    def style(self, metric: Metric, result: Result) -> formats.Format:
        return self.formatter.limited(formats.style_of(metric), result)

    def number(self, metric: Metric, result: Result) -> str:
        return self.style(metric, result)(result.estimate)

    def mean(self, pooled: PooledResult) -> str:
        return formats.with_limits(pooled.mean, self.style(pooled.key.metric, pooled.mean))

    def i2(self, pooled: PooledResult) -> str:
        return f"{pooled.i2.estimate:.0%}"

    def prediction(self, pooled: PooledResult) -> str:
        """Empty where it has none."""
        limits = pooled.prediction
        return formats.limits(limits, self.style(pooled.key.metric, limits)) if limits else ""

    def span(self, pooled: PooledResult) -> str:
        """From the lowest site to the highest."""
        ordered = sorted(pooled.used.items(), key=lambda named: named[1].estimate)
        ends = (f"{self.number(pooled.key.metric, result)} ({site})" for site, result in (ordered[0], ordered[-1]))
        return " to ".join(ends)


@dataclass(frozen=True)
class MainMetric:
    """One table and one forest plot."""

    metric: Metric
    title: str
    # One for each model, or each rule.
    results: list[PooledResult]


@dataclass(frozen=True)
class PooledAnalysis:
    """One population and one outcome."""

    view: PooledView
    population: str
    outcome: str | None
    horizon: float | None

    @property
    def subject(self) -> str:
        if self.outcome is None:
            return "Who is selected"
        outcome, who = outcome_name(self.outcome), _POPULATIONS[self.population]
        return f"{capitalised(outcome)} within {years(self.horizon or 0)}, in {who}"

    @cached_property
    def _results(self) -> list[PooledResult]:
        return [
            pooled
            for key, pooled in self.view.pooled.results.items()
            if (key.population, key.outcome, key.subgroup) == (self.population, self.outcome, ALL)
        ]

    def _at_horizon(self, metric: Metric) -> list[PooledResult]:
        return [pooled for pooled in self._results if (pooled.key.metric, pooled.key.horizon) == (metric, self.horizon)]

    @cached_property
    def ranking(self) -> list[PooledResult]:
        """From the highest AUC down."""
        return sorted(self._at_horizon(metrics.AUC), key=lambda auc: -auc.mean.estimate)

    @property
    def shares_selected(self) -> list[PooledResult]:
        return [share for share in self._at_horizon(metrics.SHARE_SELECTED) if share.key.versus is None]

    def of_model(self, metric: Metric, model: str | None) -> PooledResult | None:
        """Calibration is at the model's own horizon, which need not be the study's."""
        candidates = self._results if metric in _OF_CALIBRATION else self._at_horizon(metric)
        given = [pooled for pooled in candidates if (pooled.key.metric, pooled.key.model) == (metric, model)]
        return min(given, key=lambda pooled: (pooled.is_off_target, pooled.key.horizon != self.horizon), default=None)

    def of_each_model(self, metric: Metric) -> list[PooledResult]:
        return list(filter(None, (self.of_model(metric, auc.key.model) for auc in self.ranking)))

    def lead_in_auc(self, model: str | None, versus: str | None) -> Result | None:
        for difference in self._at_horizon(metrics.AUC_DIFFERENCE):
            if (difference.key.model, difference.key.versus) == (model, versus):
                return difference.mean
        return None

    @property
    def gains_on_first_rule(self) -> list[PooledResult]:
        gains = self._at_horizon(metrics.SENSITIVITY_DIFFERENCE)
        against_first = {gain.key.model: gain for gain in gains if gain.key.versus == gains[0].key.versus}
        return [against_first[auc.key.model] for auc in self.ranking if auc.key.model in against_first]

    @property
    def most_sites(self) -> int:
        return max(len(pooled.used) for pooled in self.main_metrics[0].results)

    @property
    def main_metrics(self) -> list[MainMetric]:
        if self.outcome is None:
            return [MainMetric(metrics.SHARE_SELECTED, "Share selected", self.shares_selected)]
        main = [
            MainMetric(metrics.AUC, "Discrimination (AUC)", self.ranking),
            MainMetric(metrics.EO, "Predicted / observed (E/O)", self.of_each_model(metrics.EO)),
            MainMetric(metrics.SLOPE, "Calibration slope", self.of_each_model(metrics.SLOPE)),
        ]
        if gains := self.gains_on_first_rule:
            title = f"Sensitivity gained on {self.view.label(gains[0].key.versus)}, at its number screened"
            main.append(MainMetric(metrics.SENSITIVITY_DIFFERENCE, title, gains))
        return [shown for shown in main if shown.results]


def view_of(study: Study) -> PooledView | None:
    """None unless several cohorts have a main result in common."""
    if study.pooled is None:
        return None
    labels = {rule.id: rule.name for rule in study.rules}
    for model in study.models:
        labels[model.column] = f"{model.label}, {UNVERIFIED}" if model.model.is_unverified else model.label
    view = PooledView(
        pooled=study.pooled,
        noun="cohort",
        labels=labels,
        formatter=ResultFormatter(study.min_cell),
        synthetic=study.synthetic,
    )
    return view if view.analyses else None
