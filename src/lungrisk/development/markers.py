"""What the predictors of `--add` give, beyond the same model recalibrated on the same people without them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Floats, Indices
from lungrisk.cohorts.cohort import EVERYONE
from lungrisk.cohorts.sample import Sample
from lungrisk.development.recipes.updating import MarkerEffect
from lungrisk.development.training import TrainingData
from lungrisk.errors import InputError
from lungrisk.models.engines.regression import Link, on_link
from lungrisk.models.model import ModelAt
from lungrisk.results import marker_metrics, metrics
from lungrisk.results.pooling import pooled_result
from lungrisk.results.result import as_result, describing, of_difference, of_share
from lungrisk.results.table import ALL, Estimates, ResultRow, ResultTable, Tables, checked_results
from lungrisk.stats import added_value
from lungrisk.stats.added_value import FOLDS, PairedRisks
from lungrisk.stats.resampling import cross_validation_folds
from lungrisk.stats.survey import cut_points
from lungrisk.validation.analyses.risk_groups import risks_by_third
from lungrisk.validation.analyses.screening import SCREENING
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.design import StudyDesign
from lungrisk.validation.findings import Study
from lungrisk.validation.imputing import completed, imputer_if_needed
from lungrisk.validation.intake import Intake
from lungrisk.validation.populations import NotStudied, choose_people, populations
from lungrisk.validation.threshold_rules import published_thresholds

MARKER_TERMS = ResultTable("marker_terms", keys=("term",))
MARKER_GAIN = ResultTable("marker_gain", keys=("threshold_source",))
RECLASSIFICATION = ResultTable("reclassification")
MARKER_THIRDS = ResultTable("marker_thirds", keys=("risk_group", "marker_third"))
CASES, NON_CASES = "outcome=cases", "outcome=non-cases"
# Where neither a rule nor a paper gives a threshold. It is near those of programmes, of 1.5% in six years.
_RISK_A_YEAR = 0.0025


@dataclass(frozen=True)
class ModelPair:
    with_marker: ModelAt
    without_marker: ModelAt
    link: Link
    # The base model's slope with the markers, over that without them.
    slope_ratio: float

    def marker_thirds(self, with_marker: Floats, without_marker: Floats, weights: Floats | None) -> Indices:
        """From the two models' risks: the thirds of the added terms' part of the linear predictor."""
        predictor, of_base = (on_link(risks, self.link, is_risk=True) for risks in (with_marker, without_marker))
        # Rounding error must not part people whose markers are the same.
        return _thirds((predictor - self.slope_ratio * of_base).round(8), weights)


def _thirds(values: Floats, weights: Floats | None) -> Indices:
    return np.searchsorted(cut_points(values, [1 / 3, 2 / 3], weights), values)


@dataclass(frozen=True)
class MarkerThreshold:
    risk: float
    # A phrase that follows the number.
    source: str


def threshold_for(study: Study, pair: ModelPair, base: ModelAt) -> MarkerThreshold:
    """That of the first rule which can be matched; or else the base model's lowest published one."""
    for rule in study.rules:
        for _, analysis in study.analyses:
            row = analysis.row(SCREENING, model=pair.without_marker.column, versus=rule.id)
            if 0 < row[metrics.THRESHOLD].estimate < 1:
                risk = Context(prec=3, rounding=ROUND_FLOOR).create_decimal(row[metrics.THRESHOLD].estimate)
                source = f"at which the model without the marker screens about as many {analysis.who} as {rule.id}"
                return MarkerThreshold(float(risk), source)
    horizon = pair.with_marker.horizon
    for published in published_thresholds((replace(base, horizon=horizon),) if base.is_risk else ()):
        return MarkerThreshold(published.value, f"published for {base.model.name}, since no rule could be matched")
    source = f"which is {_RISK_A_YEAR:.2%} a year, since no rule could be matched and none is published"
    return MarkerThreshold(_RISK_A_YEAR * horizon, source)


def held_out_risks(intake: Intake, design: StudyDesign, pair: ModelPair) -> Iterator[PairedRisks]:
    """In each imputed set that the study of these people used."""
    imputer = imputer_if_needed([intake], design)
    if imputer is None:
        yield _risks_in(intake, design, pair)
        return
    for number in range(1, design.imputations + 1):
        (imputed,) = completed([intake], imputer, imputer.draw(number), is_first=False)
        yield _risks_in(imputed, design, pair)


def _risks_in(intake: Intake, design: StudyDesign, pair: ModelPair) -> PairedRisks:
    """Of the widest population."""
    sample, models = Sample(intake.cohort, np.arange(intake.cohort.size)), (pair.with_marker, pair.without_marker)
    everyone = Comparison(
        design=design, sample=sample, event=design.outcomes[0], horizon=design.horizon, models=models, rules=()
    )
    widest = max(populations(sample, models), key=lambda population: population.name == EVERYONE)
    try:
        studied = choose_people(everyone, widest).comparison
    except NotStudied as refusal:
        raise InputError(refusal.why) from None
    with_marker, without_marker = (studied.sample.risk(model.column) for model in models)
    thirds = pair.marker_thirds(with_marker, without_marker, studied.outcome.person_weights)
    return PairedRisks(with_marker, without_marker, studied.outcome, marker_thirds=thirds)


def cross_validated_risks(
    sets: Sequence[TrainingData], refit: Callable[[TrainingData], ModelPair], design: StudyDesign
) -> Iterator[PairedRisks]:
    """In each imputed set, from fits that did not see the person's fold."""
    random = np.random.default_rng([design.seed, 0, 6])
    for people in sets:
        folds = cross_validation_folds(people.follow_up.is_case(design.horizon), people.clusters, FOLDS, random)
        with_marker, without_marker = np.empty(people.size), np.empty(people.size)
        thirds = np.zeros(people.size, dtype=np.intp)
        for fold in np.unique(folds):
            is_left_out = folds == fold
            pair, left_out = refit(people.take(~is_left_out)), people.take(is_left_out)
            risks = left_out.risks(pair.with_marker), left_out.risks(pair.without_marker)
            with_marker[is_left_out], without_marker[is_left_out] = risks
            # Each fold's fit has a score of its own, so each has its own thirds.
            thirds[is_left_out] = pair.marker_thirds(*risks, left_out.weights)
        is_scored = ~np.isnan(with_marker + without_marker)
        scored, pair = people.take(is_scored), refit(people)
        yield PairedRisks(
            with_marker[is_scored],
            without_marker[is_scored],
            scored.outcome(design.horizon, design.method),
            apparent=(scored.risks(pair.with_marker), scored.risks(pair.without_marker)),
            marker_thirds=thirds[is_scored],
        )


def marker_tables(
    effects: Sequence[MarkerEffect],
    test: stats.Estimate,
    pair: ModelPair,
    by_set: Iterable[PairedRisks],
    threshold: MarkerThreshold,
) -> Tables:
    def row(estimates: Estimates, subgroup: str = ALL, **details: str | int) -> ResultRow:
        return ResultRow(
            model=pair.with_marker.column,
            versus=pair.without_marker.column,
            subgroup=subgroup,
            horizon=pair.with_marker.horizon,
            details=details,
            results=checked_results(estimates),
        )

    gains, of_cases, of_non_cases = [], [], []
    by_third: dict[tuple[int, int], list[Estimates]] = {}
    for risks in by_set:
        # A lone term needs no score: `validate --marker` gives its thirds.
        if len(effects) > 1:
            for cell, results in _risks_by_third(risks).items():
                by_third.setdefault(cell, []).append(results)
        gains.append(differences(risks, threshold.risk))
        of_cases.append(reclassified(risks, threshold.risk, of_cases=True))
        of_non_cases.append(reclassified(risks, threshold.risk, of_cases=False))
    terms = []
    for effect in effects:
        metric = marker_metrics.RATIO_IF_PRESENT if effect.is_flag else marker_metrics.RATIO_PER_SD
        ratio = as_result(effect.ratio, describes=effect.group_sizes)
        terms.append(row({metric: ratio}, f"term={effect.term}", term=effect.term))
    gain: Estimates = {**_pooled(gains), marker_metrics.WALD: test}
    thirds = [
        row(_pooled(sets), f"risk_group={group}, marker_third={third}", risk_group=group, marker_third=third)
        for (group, third), sets in by_third.items()
        if len(sets) == len(gains)
    ]
    tables: Tables = {
        MARKER_TERMS: terms,
        MARKER_GAIN: [row(gain, threshold_source=threshold.source)],
        RECLASSIFICATION: [row(_pooled(of_cases), CASES), row(_pooled(of_non_cases), NON_CASES)],
    }
    return tables | {MARKER_THIRDS: thirds} if thirds else tables


def _risks_by_third(risks: PairedRisks) -> dict[tuple[int, int], Estimates]:
    """By thirds of the markers' score, within thirds of the risk without them (Pan 2023)."""
    groups = _thirds(risks.without_marker, risks.outcome.person_weights)
    assert risks.marker_thirds is not None
    thirds = [risks.marker_thirds == third for third in range(3)]
    return risks_by_third(risks.outcome, [groups == group for group in range(3)], thirds)


def _pooled(by_set: list[Estimates]) -> Estimates:
    results = list(map(checked_results, by_set))
    return {metric: pooled_result(metric, [of_set[metric] for of_set in results]) for metric in results[0]}


def differences(risks: PairedRisks, threshold: float) -> Estimates:
    first, second, outcome = risks.with_marker, risks.without_marker, risks.outcome
    selected, selected_before = first >= threshold, second >= threshold
    more_cases = int(selected[outcome.is_case].sum()) - int(selected_before[outcome.is_case].sum())
    more_others = int(selected.sum()) - int(selected_before.sum()) - more_cases
    odds = threshold / (1 - threshold)
    estimates: Estimates = {
        marker_metrics.THRESHOLD: describing(outcome.result(threshold), np.count_nonzero(selected_before)),
        marker_metrics.AUC_DIFFERENCE: added_value.auc_difference(risks),
        marker_metrics.BRIER_DIFFERENCE: added_value.brier_difference(risks),
        marker_metrics.NET_BENEFIT_DIFFERENCE: of_difference(
            added_value.net_benefit_difference(risks, threshold),
            lambda cases, others, people: (cases - odds * others) / people,
            more_cases,
            more_others,
            outcome.n,
        ),
    }
    places = selected_before.astype(float)
    if selected_before.any():
        places = stats.match_number(first, selected_before, outcome.survey).places
    gain = stats.sensitivity_difference(places, selected_before, outcome).with_test_of_interval()
    all_cases = float(outcome.weights[outcome.is_case].sum())
    mean_weight = all_cases / outcome.events
    extra_cases = of_difference(gain.times(all_cases), lambda more: more * mean_weight, gain.estimate * outcome.events)
    return {**estimates, marker_metrics.EXTRA_CASES: extra_cases}


def reclassified(risks: PairedRisks, threshold: float, *, of_cases: bool) -> Estimates:
    """People are weighted for censoring, so the counts are those expected if nobody had been lost."""
    outcome = risks.outcome
    weights = outcome.weights * (outcome.is_case == of_cases)
    is_counted = weights > 0
    above, above_before = risks.with_marker >= threshold, risks.without_marker >= threshold
    cells = {
        marker_metrics.BELOW_IN_BOTH: ~above & ~above_before,
        marker_metrics.MOVED_UP: above & ~above_before,
        marker_metrics.MOVED_DOWN: ~above & above_before,
        marker_metrics.ABOVE_IN_BOTH: above & above_before,
    }
    people = int(is_counted.sum())
    heads = {metric: int((cell & is_counted).sum()) for metric, cell in cells.items()}
    counts = {
        metric: of_share(outcome.result(weights[cell].sum()), heads[metric], people) for metric, cell in cells.items()
    }
    if of_cases:
        # Its interval holds where few move.
        net = stats.sensitivity_difference(above, above_before, outcome).with_test_of_interval()
    else:
        net = added_value.net_share_moved_up(above, above_before, weights, outcome)
    net_heads = heads[marker_metrics.MOVED_UP] - heads[marker_metrics.MOVED_DOWN]
    net_share = of_difference(net, lambda moved, among: moved / among, net_heads, people)
    return {**counts, marker_metrics.NET_MOVED_UP: net_share}
