"""Recalibrate a model: its overall level; its level and slope; or those with further predictors."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats
from lungrisk.cohorts.flow import LeftOut, Step
from lungrisk.development.cox_fitting import (
    LARGEST_LOG_RATIO,
    Term,
    TransformedSets,
    baseline_hazards,
    coefficient_row,
    design_matrix,
    linear_predictor,
    pooled_estimates,
    pooled_fit,
    pooled_variance,
    terms_of,
)
from lungrisk.development.leverage import clearly_differs, far_outside
from lungrisk.development.recipe import (
    FitContext,
    FitError,
    Fitted,
    Recipe,
    Row,
    column_of,
    require_events,
    ties_method,
)
from lungrisk.development.settings import Settings
from lungrisk.development.training import TrainingData
from lungrisk.errors import InputError, UsageError
from lungrisk.models.application import Scorer, limits_of
from lungrisk.models.engines.regression import Link, on_link
from lungrisk.models.model import RISK, SCORE, ModelAt
from lungrisk.people.batch import People
from lungrisk.stats.estimate import chi_square
from lungrisk.stats.logistic import fit_logistic
from lungrisk.stats.updating import level_for
from lungrisk.wording import SentenceWithCounts, listed, people_count, years

_INTERCEPT = "intercept"
_SLOPE = "slope"
# Those who count towards the coefficients. Everyone counts towards the level.
WhoCounts = Callable[[TrainingData], Bools]


@dataclass(frozen=True)
class _Regression:
    # The intercept, any slope, and then any added terms.
    rows: list[Row]
    # Of the coefficients after the intercept.
    variance: Floats = field(default_factory=lambda: np.empty((0, 0)))
    who_counts: WhoCounts | None = None
    warnings: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class MarkerEffect:
    term: str
    is_flag: bool
    # The odds or hazard ratio: of those with a flag, and otherwise for one standard deviation.
    ratio: stats.Estimate
    # For a flag, the cases and the non-cases with it and without it.
    group_sizes: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class MarkerFit(Fitted):
    """A recalibration with added predictors."""

    effects: list[MarkerEffect]
    # Of all the added terms.
    test: stats.Estimate
    # Fits the same regression to the same people without them.
    without_markers: Callable[[], Fitted]


class UpdateRecipe(Recipe):
    name = "recalibrate"
    takes = ("predictors",)
    needs_times = False

    def __init__(self, base: ModelAt, settings: Settings) -> None:
        if base.model.scale not in (RISK, SCORE):
            raise UsageError(
                f"{base.model.id} gives {base.model.scale.words}. Name a model of risk, or a ranking score."
            )
        self.base = base
        self._has_slope = settings.level == "slope" or bool(settings.predictors)
        self.outcomes = tuple(dict.fromkeys(filter(None, (base.model.outcome, *self.outcomes))))

    def _method(self, link: Link, context: FitContext) -> str:
        base = self.base.label
        horizon = years(context.design.horizon)
        if not self._has_slope:
            rate = context.settings.rate
            target = "the observed risk" if rate is None else f"a rate of {rate:g} in 100,000 a year"
            start = f"everyone's cumulative hazard under {base}"
            if not self.base.is_risk:
                start = f"the exponential of everyone's score under {base}, taken as a cumulative hazard,"
            return f"We multiplied {start} by one factor, so that the mean risk within {horizon} matched {target}."
        scale = "logit" if link == "logit" else "log cumulative hazard"
        result = f"the {scale} of the risk" if self.base.is_risk else "the score"
        predictors = [predictor.text for predictor in context.predictors]
        added = f", and on {listed(predictors)}" if predictors else ""
        how = f"a Cox model with {ties_method(context)}" if link == "cloglog" else "logistic regression"
        if context.design.method == "aj":
            how += ", weighted for any censoring"
        return f"We regressed the outcome within {horizon} on {result} of {base}{added}, by {how}."

    def default_id(self, settings: Settings) -> str:
        return f"{self.base.model.id[:27].strip('_')}_recalibrated"

    def unusable_people(self, people: TrainingData, context: FitContext) -> dict[Step, Bools]:
        unusable = {}
        for limit in limits_of(self.base.model):
            step = Step(LeftOut.OUTSIDE_BASE_MODEL, f"{self.base.model.id}: {limit.text}")
            unusable[step] = column_of(people, limit) == 1
        unusable[Step(LeftOut.NO_BASE_RESULT, self.base.column)] = np.isnan(people.risks(self.base))
        return unusable | super().unusable_people(people, context)

    def _base_result(self, link: Link, people: People) -> Floats:
        return on_link(Scorer(people).apply(self.base).values, link, is_risk=self.base.is_risk)

    def _with_slope(
        self, link: Link, terms: list[Term], sets: Sequence[TrainingData], context: FitContext
    ) -> _Regression:
        """On everyone, unless people far outside the model's range would decide the slope."""

        def outsiders(people: TrainingData) -> dict[str, Bools]:
            return far_outside(self.base, people, column_of(people, partial(self._base_result, link)))

        def is_within_range(people: TrainingData) -> Bools:
            is_within = np.ones(people.size, dtype=bool)
            for is_outside in outsiders(people).values():
                is_within &= ~is_outside
            return is_within

        regress = _by_logistic if link == "logit" else _by_cox
        on_everyone = regress(terms, sets, context, None)
        groups = outsiders(sets[0])
        if not groups:
            return on_everyone
        count = sum(int(is_outside.sum()) for is_outside in groups.values())
        where = f"far outside the range of {self.base.model.name} ({'; '.join(groups)})"

        def of_outsiders(before: str, after: str) -> SentenceWithCounts:
            return SentenceWithCounts(
                f"{before} {people_count(count)} {where}{after}", f"{before} people {where}{after}"
            )

        try:
            on_the_rest = regress(terms, sets, context, is_within_range)
        except InputError:
            warning = of_outsiders(
                "The slope may be decided by", ", and cannot be fitted without them. Compare --level overall."
            )
            return replace(on_everyone, warnings=[warning])
        with_them, without_them = _slope_in(on_everyone.rows), _slope_in(on_the_rest.rows)
        if not clearly_differs(with_them.estimate, without_them):
            return on_everyone
        fitted = "slope and the added coefficients" if context.predictors else "slope"
        slopes = f"{without_them.estimate:.3f} without them, and {with_them.estimate:.3f} with them"
        warning = of_outsiders(
            f"We fitted the {fitted} without",
            f". The slope is {slopes}. The level fits everyone. Those people's "
            "risks stay unreliable, and they still count in the calibration slope by which the new model is judged.",
        )
        method = of_outsiders(
            f"We estimated the {fitted} without",
            ", because their extreme predictions changed the slope: it was "
            f"{slopes}. Extreme meant over 3 robust standard deviations from the median; a minority outside a range "
            "was left out whole if a quarter of it was extreme. We then estimated the intercept on everyone, with "
            "the rest of the linear predictor as an offset.",
        )
        return replace(on_the_rest, warnings=[warning], methods=[method])

    def fit(self, sets: Sequence[TrainingData], context: FitContext) -> Fitted:
        link: Link = "logit" if self._has_slope and context.design.method != "km" else "cloglog"
        base_term = Term(_SLOPE, partial(self._base_result, link), _SLOPE, is_named=True)
        added_terms = [term for predictor in context.predictors for term in terms_of(predictor, sets[0])]
        to_horizon = TransformedSets(sets, partial(_censored_at, context.design.horizon))
        if self._has_slope:
            regression = self._with_slope(link, [base_term, *added_terms], to_horizon, context)
        else:
            regression = _Regression(_overall_level(base_term, to_horizon, context))
        fitted = Fitted(
            content=self._content(link, regression.rows),
            parameters=len(regression.rows),
            tables={"coefficients": regression.rows},
            notes=self._notes(context),
            warnings=regression.warnings,
            methods=[self._method(link, context), *regression.methods],
        )
        if not added_terms:
            return fitted

        def without_markers() -> Fitted:
            # If only one of the two fits left out those far outside the range, the marker would get the credit.
            regress = _by_logistic if link == "logit" else _by_cox
            rows = regress([base_term], to_horizon, context, regression.who_counts).rows
            return Fitted(content=self._content(link, rows), parameters=len(rows), methods=[])

        people, added_rows = to_horizon[0], regression.rows[2:]
        test = _wald_test(added_rows, regression.variance[1:, 1:])
        return MarkerFit(
            **vars(fitted),
            effects=[_effect(term, row, people) for term, row in zip(added_terms, added_rows, strict=True)],
            test=replace(test, n=people.size, events=int(people.is_case.sum())),
            without_markers=without_markers,
        )

    def _content(self, link: Link, rows: list[Row]) -> dict[str, Any]:
        coefficients = {row["term"]: row["estimate"] for row in rows}
        intercept = coefficients.pop(_INTERCEPT)
        slope = coefficients.pop(_SLOPE, 1)
        if slope <= 0:
            raise FitError(
                f"the slope of {self.base.column} is {slope:.2f}, which would turn its ranking upside down",
                "Use --level overall, or add fewer predictors.",
            )
        return {
            "type": "recalibrated",
            "base": self._base_as_content(),
            "base_horizon": self.base.horizon,
            "link": link,
            "intercept": intercept,
            "slope": slope,
            "coefficients": coefficients,
            "terms": self.base.model.terms,
        }

    def _base_as_content(self) -> Any:
        """A model file is copied whole, so that the new one stands alone."""
        model = self.base.model
        if model.file:
            return json.loads(model.file.read_bytes())
        is_column = model.outcome is None
        return f"column:{model.inputs[0]}" if is_column else model.id

    def _notes(self, context: FitContext) -> list[str]:
        notes = []
        if self.base.is_risk:
            notes.append(f"A threshold published for {self.base.model.name} no longer selects the same people.")
        if rate := context.settings.rate:
            mean_risk = _risk_at_rate(rate, context.design.horizon)
            notes.append(f"At {rate:g} in 100,000 a year, these people's mean risk is now {mean_risk:.2%}.")
        return notes


def _effect(term: Term, coefficient: Row, people: TrainingData) -> MarkerEffect:
    values, is_case = column_of(people, term.formula), people.is_case
    is_flag = bool(np.isin(values, (0, 1)).all())
    unit = 1.0
    group_sizes: tuple[float, ...] = ()
    if is_flag:
        group_sizes = tuple(np.bincount(2 * values.astype(int) + is_case, minlength=4).tolist())
    else:
        unit = math.sqrt(np.cov(values, aweights=people.weights))
    ratio, low, high = (
        math.exp(min(unit * coefficient[key], LARGEST_LOG_RATIO)) for key in ("estimate", "low", "high")
    )
    se = ratio * unit * coefficient["se"]
    estimate = stats.Estimate(ratio, se, low, high, coefficient["p"], n=people.size, events=int(is_case.sum()))
    return MarkerEffect(term.text, is_flag, estimate, group_sizes)


def _wald_test(rows: list[Row], variance: Floats) -> stats.Estimate:
    # In standard errors, so that the markers' units cannot make the matrix look singular.
    errors = np.sqrt(np.diag(variance))
    scores = np.array([row["estimate"] for row in rows]) / errors
    statistic = scores @ np.linalg.lstsq(variance / np.outer(errors, errors), scores)[0]
    test = chi_square(stats.Estimate(float(statistic), method="Wald"), len(rows))
    # A lone term's own test also allows for the number of imputed sets.
    return replace(test, p=rows[0]["p"]) if len(rows) == 1 else test


def _risk_at_rate(rate: float, horizon: float) -> float:
    return -math.expm1(-rate * horizon / 100_000)


def _slope_in(rows: list[Row]) -> stats.Estimate:
    (row,) = (row for row in rows if row["term"] == _SLOPE)
    return stats.Estimate(row["estimate"], row["se"])


def _only(who_counts: WhoCounts | None, people: TrainingData) -> TrainingData:
    return people.take(who_counts(people)) if who_counts else people


def _censored_at(horizon: float, people: TrainingData) -> TrainingData:
    """Later events are not this model's to predict."""
    follow_up = people.follow_up
    if follow_up.time is None:
        return people
    ends_within = follow_up.time <= horizon
    censored = replace(
        follow_up,
        event=follow_up.event * ends_within,
        time=np.minimum(follow_up.time, horizon),
        other_death=follow_up.other_death & ends_within,
    )
    return replace(people, follow_up=censored)


def _overall_level(base_term: Term, sets: Sequence[TrainingData], context: FitContext) -> list[Row]:
    """The shift in the log cumulative hazard that brings the mean risk to the observed risk, or to a registry's."""
    rate, horizon = context.settings.rate, context.design.horizon
    shifts, variances = [], []
    for people in sets:
        log_hazard = column_of(people, base_term.formula)
        if rate is not None:
            shifts.append(np.array([level_for(log_hazard, _risk_at_rate(rate, horizon), people.weights)]))
            continue
        require_events(people, ["the level"])
        shift, se = shift_to_observed_risk(log_hazard, people.outcome(horizon, context.design.method))
        shifts.append(np.array([shift]))
        variances.append(np.array([[se**2]]))
    if rate is not None:
        return [coefficient_row(_INTERCEPT, stats.Estimate(float(np.mean(shifts))))]
    (intercept,) = pooled_estimates(shifts, variances)
    return [coefficient_row(_INTERCEPT, intercept)]


def shift_to_observed_risk(log_hazard: Floats, outcome: stats.Outcome) -> tuple[float, float]:
    """With its standard error by the delta method. The mean predicted risk has an error too, most in a subcohort."""
    observed, observed_influence = outcome.risk_with_influence()
    shift = level_for(log_hazard, observed, outcome.person_weights)
    hazard = np.exp(np.minimum(log_hazard + shift, 50))
    predicted_influence = (-np.expm1(-hazard) - observed) * outcome.person_weights / outcome.total
    risk_per_shift = outcome.mean(hazard * np.exp(-hazard))
    return shift, outcome.standard_error(observed_influence - predicted_influence) / risk_per_shift


def _by_cox(
    terms: list[Term], sets: Sequence[TrainingData], context: FitContext, who_counts: WhoCounts | None
) -> _Regression:
    fit = pooled_fit(terms, TransformedSets(sets, partial(_only, who_counts)), context, notes=[])
    centre = float(fit.term_means @ fit.coefficients)
    predictor = linear_predictor(terms, fit.coefficients, centre)
    hazard = baseline_hazards(predictor, sets, context, [context.design.horizon]).item()
    intercept = coefficient_row(_INTERCEPT, stats.Estimate(math.log(hazard) - centre), ratio=None)
    return _Regression([intercept, *fit.rows()], fit.variance, who_counts)


def _by_logistic(
    terms: list[Term], sets: Sequence[TrainingData], context: FitContext, who_counts: WhoCounts | None
) -> _Regression:
    _refuse_unfittable(terms, _only(who_counts, sets[0]), context)
    fits = [logistic_fit(terms, people, context, who_counts) for people in sets]
    coefficients, variances = zip(*fits, strict=True)
    intercept, *slopes = pooled_estimates(coefficients, variances)
    rows = [coefficient_row(term.text, slope, "odds_ratio") for term, slope in zip(terms, slopes, strict=True)]
    variance = pooled_variance(coefficients, variances)[1:, 1:]
    return _Regression([coefficient_row(_INTERCEPT, intercept, ratio=None), *rows], variance, who_counts)


def _refuse_unfittable(terms: list[Term], people: TrainingData, context: FitContext) -> None:
    """A Cox fit meets the same obstacles as a logistic one, and names the predictor at fault."""
    if people.follow_up.time is None:
        cases_first = 2 - people.follow_up.event
        people = replace(people, follow_up=replace(people.follow_up, time=cases_first))
    pooled_fit(terms, [people], context, notes=[])


def logistic_fit(
    terms: list[Term], people: TrainingData, context: FitContext, who_counts: WhoCounts | None
) -> tuple[Floats, Floats]:
    """The coefficients, with the intercept first, and their covariance."""
    outcome = people.outcome(context.design.horizon, context.design.method)
    x = design_matrix(terms, people)
    mean, spread = x.mean(axis=0), x.std(axis=0)
    standardised = np.vstack([np.ones(people.size), ((x - mean) / spread).T])
    solution = _solve(standardised, outcome, who_counts(people) if who_counts else None)
    if solution is None:
        raise FitError(
            f"the fit of {listed(term.text for term in terms)} does not converge",
            "Add fewer predictors, or use --level overall.",
        )
    coefficients, influences = solution
    to_original_units = np.diag(np.append(1, 1 / spread))
    to_original_units[0, 1:] = -mean / spread
    influences = to_original_units @ influences
    covariance = influences @ influences.T if outcome.survey is None else outcome.survey.covariance(influences)
    return to_original_units @ coefficients, covariance


def _solve(columns: Floats, outcome: stats.Outcome, is_counted: Bools | None) -> tuple[Floats, Floats] | None:
    """The coefficients, with the intercept first, and each person's influence on them."""
    weights = outcome.weights if is_counted is None else np.where(is_counted, outcome.weights, 0.0)
    fit = fit_logistic(columns, outcome.is_case, weights)
    if fit is None:
        return None
    if is_counted is None:
        return fit.coefficients, fit.influences
    level = fit_logistic(columns[:1], outcome.is_case, outcome.weights, fit.coefficients @ columns)
    if level is None:
        return None
    coefficients, influences = fit.coefficients.copy(), fit.influences
    coefficients[0] += level.coefficients[0]
    # The intercept also carries the error of the coefficients in its offset.
    information = outcome.weights * level.fitted * (1 - level.fitted)
    influences[0] = level.influences[0] - np.average(columns[1:], axis=1, weights=information) @ influences[1:]
    return coefficients, influences
