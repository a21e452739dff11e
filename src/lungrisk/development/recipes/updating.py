"""Recalibrate a model: its overall level; its level and slope; or those with further predictors."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats
from lungrisk.development.cox_fitting import (
    Derived,
    Term,
    baseline_hazards,
    coefficient_row,
    pooled_estimates,
    pooled_fit,
    predictor_of,
    terms_of,
)
from lungrisk.development.leverage import clearly_differs, far_outside
from lungrisk.development.recipe import FitContext, Fitted, Recipe, Row, require_events, ties_of
from lungrisk.development.settings import Settings
from lungrisk.development.training import TrainingData
from lungrisk.errors import InputError, UsageError
from lungrisk.models.application import Scorer, limits_of
from lungrisk.models.conditions import Condition
from lungrisk.models.engines.regression import Link, on_link
from lungrisk.models.model import RISK, SCORE, ModelAt
from lungrisk.people.batch import People
from lungrisk.stats.logistic import fit_logistic
from lungrisk.stats.updating import level_for
from lungrisk.wording import listed, people_count, years

_SLOPE = "slope"
# Those who count towards the coefficients. Everyone counts towards the level.
Counted = Callable[[TrainingData], Bools]


@dataclass(frozen=True)
class _Regression:
    rows: list[Row]
    warnings: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)


class UpdateRecipe(Recipe):
    name = "recalibrate"
    takes = ("predictors",)
    needs_times = False

    def __init__(self, base: ModelAt, settings: Settings) -> None:
        if base.model.scale not in (RISK, SCORE):
            raise UsageError(
                f"{base.model.id} gives {base.model.scale.words}. Name a model of risk, or a ranking score."
            )
        self.base, self._has_slope = base, settings.level == "slope" or bool(settings.predictors)
        self.outcomes = tuple(dict.fromkeys(filter(None, (base.model.outcome, *self.outcomes))))

    def _method(self, link: Link, context: FitContext) -> str:
        base, rate, horizon = self.base.label, context.settings.rate, years(context.design.horizon)
        if not self._has_slope:
            target = "the observed risk" if rate is None else f"a rate of {rate:g} in 100,000 a year"
            start = f"everyone's cumulative hazard under {base}"
            if not self.base.is_risk:
                start = f"the exponential of everyone's score under {base}, taken as a cumulative hazard,"
            return f"We multiplied {start} by one factor, so that the mean risk within {horizon} matched {target}."
        scale = "logit" if link == "logit" else "log cumulative hazard"
        result = f"the {scale} of the risk" if self.base.is_risk else "the score"
        added = f", and on {listed(one.text for one in context.predictors)}" if context.predictors else ""
        how = f"a Cox model with {ties_of(context)}" if link == "cloglog" else "logistic regression"
        if context.design.method == "aj":
            how += ", weighted for any censoring"
        return f"We regressed the outcome within {horizon} on {result} of {base}{added}, by {how}."

    def default_id(self, settings: Settings) -> str:
        return f"{self.base.model.id[:27].strip('_')}_recalibrated"

    @property
    def _limits(self) -> dict[str, Condition]:
        return {f"{self.base.model.id}: {limit.text}": limit for limit in limits_of(self.base.model)}

    @property
    def out_of_scope(self) -> tuple[str, ...]:
        return tuple(self._limits)

    def obstacles(self, people: TrainingData, context: FitContext) -> dict[str, Bools]:
        undefined = {reason: people.table([limit])[:, 0] == 1 for reason, limit in self._limits.items()}
        unscored = {f"no result of {self.base.column}": np.isnan(people.risks(self.base))}
        return undefined | unscored | super().obstacles(people, context)

    def _before(self, link: Link, people: People) -> Floats:
        return on_link(Scorer(people).apply(self.base).values, link, is_risk=self.base.is_risk)

    def _with_slope(
        self, link: Link, terms: list[Term], sets: Sequence[TrainingData], context: FitContext
    ) -> _Regression:
        """On everyone, unless people far outside the model's range would decide the slope."""

        def outsiders(people: TrainingData) -> dict[str, Bools]:
            return far_outside(self.base, people, people.table([terms[0].of])[:, 0])

        def counted(people: TrainingData) -> Bools:
            return np.asarray(~np.any([np.zeros(people.size, dtype=bool), *outsiders(people).values()], axis=0))

        regress = _logistic if link == "logit" else _by_cox
        everyone, groups = regress(terms, sets, context, None), outsiders(sets[0])
        if not groups:
            return _Regression(everyone)
        reasons = "; ".join(groups)
        who = f"{people_count(sum(int(rows.sum()) for rows in groups.values()))} far outside the range"
        who += f" of {self.base.model.name} ({reasons})"
        try:
            others = regress(terms, sets, context, counted)
        except InputError:
            warning = f"The slope may be decided by {who}, and cannot be fitted without them. Compare --level overall."
            return _Regression(everyone, [warning])
        with_them, without_them = _slope_in(everyone), _slope_in(others)
        if not clearly_differs(with_them.estimate, without_them):
            return _Regression(everyone)
        fitted = "slope and the added coefficients" if context.predictors else "slope"
        slopes = f"{without_them.estimate:.3f} without them, and {with_them.estimate:.3f} with them"
        warning = (
            f"We fitted the {fitted} without {who}. The slope is {slopes}. The level fits everyone. Those people's "
            "risks stay unreliable, and they still count in the calibration slope by which the new model is judged."
        )
        method = (
            f"We estimated the {fitted} without {who}, because their extreme predictions changed the slope: it was "
            f"{slopes}. Extreme meant over 3 robust standard deviations from the median; a minority outside a range "
            "was left out whole if a quarter of it was extreme. We then estimated the intercept on everyone, with "
            "the rest of the linear predictor as an offset."
        )
        return _Regression(others, [warning], [method])

    def fit(self, sets: Sequence[TrainingData], context: FitContext) -> Fitted:
        link: Link = "logit" if self._has_slope and context.design.method != "km" else "cloglog"
        terms = [Term(_SLOPE, lambda people: self._before(link, people), _SLOPE, is_named=True)]
        terms += [term for it in context.predictors for term in terms_of(it, sets[0])]
        cut = Derived(sets, lambda people: _up_to(people, context.design.horizon))
        if self._has_slope:
            regression = self._with_slope(link, terms, cut, context)
        else:
            regression = _Regression(_overall(terms[0], cut, context))
        rows = regression.rows
        found, model = {it["term"]: it["estimate"] for it in rows}, self.base.model
        if (slope := found.pop(_SLOPE, 1)) <= 0:
            raise InputError(
                f"The slope of {self.base.column} is {slope:.2f}, which would turn its ranking upside down. Use "
                "--level overall, or add fewer predictors."
            )
        is_column = model.outcome is None
        content = {
            "type": "recalibrated",
            "base": json.loads(model.file.read_bytes())
            if model.file
            else f"column:{model.inputs[0]}"
            if is_column
            else model.id,
            "base_horizon": self.base.horizon,
            "link": link,
            "intercept": found.pop("intercept"),
            "slope": slope,
            "coefficients": found,
            "terms": model.terms,
        }
        notes = []
        if self.base.is_risk:
            notes.append(f"A threshold published for {model.name} no longer selects the same people.")
        if rate := context.settings.rate:
            mean = -math.expm1(-rate * context.design.horizon / 100_000)
            notes.append(f"At {rate:g} in 100,000 a year, these people's mean risk is now {mean:.2%}.")
        return Fitted(
            content=content,
            parameters=len(rows),
            tables={"coefficients": rows},
            notes=notes,
            warnings=regression.warnings,
            methods=[self._method(link, context), *regression.methods],
        )


def _slope_in(rows: list[Row]) -> stats.Estimate:
    (row,) = (row for row in rows if row["term"] == _SLOPE)
    return stats.Estimate(row["estimate"], row["se"])


def _only(counted: Counted | None, people: TrainingData) -> TrainingData:
    return people.take(counted(people)) if counted else people


def _up_to(people: TrainingData, horizon: float) -> TrainingData:
    """Later events are not this model's to predict."""
    follow_up = people.follow_up
    if follow_up.time is None:
        return people
    within = follow_up.time <= horizon
    cut = replace(
        follow_up,
        event=follow_up.event * within,
        time=np.minimum(follow_up.time, horizon),
        other_death=follow_up.other_death & within,
    )
    return replace(people, follow_up=cut)


def _overall(before: Term, sets: Sequence[TrainingData], context: FitContext) -> list[Row]:
    shifts, variances, rate, horizon = [], [], context.settings.rate, context.design.horizon
    for people in sets:
        log_hazard = people.table([before.of])[:, 0]
        if rate is None:
            require_events(people, ["the level"])
            target = people.outcome(horizon, context.design.method).observed_risk()
        else:
            target = stats.Estimate(-math.expm1(-rate * horizon / 100_000))
        shifts.append(np.array([level_for(log_hazard, target.estimate, people.weights)]))
        hazard = np.exp(np.minimum(log_hazard + shifts[-1], 50))
        variances.append(np.array([[(target.se / np.average(hazard * np.exp(-hazard), weights=people.weights)) ** 2]]))
    (shift,) = pooled_estimates(shifts, variances) if rate is None else [stats.Estimate(float(np.mean(shifts)))]
    return [coefficient_row("intercept", shift)]


def _by_cox(terms: list[Term], sets: Sequence[TrainingData], context: FitContext, counted: Counted | None) -> list[Row]:
    fit = pooled_fit(terms, Derived(sets, partial(_only, counted)), context, [])
    centre = float(fit.centre @ fit.coefficients)
    hazard = baseline_hazards(predictor_of(terms, fit.coefficients, centre), sets, context, [context.design.horizon])
    return [coefficient_row("intercept", stats.Estimate(math.log(hazard.item()) - centre), None), *fit.rows()]


def _solve(columns: Floats, outcome: stats.Outcome, is_counted: Bools | None) -> tuple[Floats, Floats] | None:
    """The coefficients, with the intercept first, and each person's influence on them."""
    fit = fit_logistic(columns, outcome.is_case, outcome.weights * (1 if is_counted is None else is_counted))
    if fit is None or is_counted is None:
        return None if fit is None else (fit.coefficients, fit.influences)
    level = fit_logistic(columns[:1], outcome.is_case, outcome.weights, fit.coefficients @ columns)
    if level is None:
        return None
    coefficients, influences = fit.coefficients.copy(), fit.influences
    coefficients[0] += level.coefficients[0]
    # The intercept also carries the error of the coefficients in its offset.
    information = outcome.weights * level.fitted * (1 - level.fitted)
    influences[0] = level.influences[0] - np.average(columns[1:], axis=1, weights=information) @ influences[1:]
    return coefficients, influences


def _logistic(
    terms: list[Term], sets: Sequence[TrainingData], context: FitContext, counted: Counted | None
) -> list[Row]:
    first = _only(counted, sets[0])
    # A Cox fit meets the same obstacles, and names the predictor at fault.
    time = first.follow_up.time if first.follow_up.time is not None else 2 - first.follow_up.event
    pooled_fit(terms, [replace(first, follow_up=replace(first.follow_up, time=time))], context, [])
    coefficients, variances = [], []
    for people in sets:
        outcome, x = (
            people.outcome(context.design.horizon, context.design.method),
            people.table([it.of for it in terms]),
        )
        mean, spread = x.mean(axis=0), x.std(axis=0)
        columns = np.vstack([np.ones(people.size), ((x - mean) / spread).T])
        solved = _solve(columns, outcome, counted(people) if counted else None)
        if solved is None:
            names = listed(it.text for it in terms)
            raise InputError(f"The fit of {names} does not converge. Add fewer predictors, or use --level overall.")
        back = np.diag(np.append(1, 1 / spread))
        back[0, 1:] = -mean / spread
        standardised, influences = solved
        coefficients.append(back @ standardised)
        variances.append(np.diag([outcome.standard_error(row) ** 2 for row in back @ influences]))
    names_of_rows, estimates = ("intercept", *(it.text for it in terms)), pooled_estimates(coefficients, variances)
    return [
        coefficient_row(name, it, None if name == "intercept" else "odds_ratio")
        for name, it in zip(names_of_rows, estimates, strict=True)
    ]
