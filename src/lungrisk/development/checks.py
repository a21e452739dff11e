"""What can be said of any fitted model from its training people: size of sample, shapes and thresholds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Floats
from lungrisk.cohorts.imputation.histories import asked_of
from lungrisk.development.cox_fitting import PooledCoxFit, coefficient_row, design_matrix
from lungrisk.development.recipe import FitContext, Fitted, Row
from lungrisk.development.rounding import inner_range
from lungrisk.development.training import TrainingData
from lungrisk.models.engines.competing import CompetingDeath
from lungrisk.models.model import Model, ModelAt
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.results.identifying import SMALLEST_GROUP
from lungrisk.stats.proportional import CannotFit, CoxFit, fit_cox
from lungrisk.stats.risk_sets import RiskSets
from lungrisk.stats.sample_size import adjusted_r2, least_sample
from lungrisk.stats.updating import cloglog
from lungrisk.validation.threshold_rules import shortest_between

_SHAPE_PEOPLE = 400
_SHAPE_POINTS = 25
# An input with fewer distinct values has no shape to draw.
_FEWEST_VALUES = 5


def cox_of_risks(risks: Floats, people: TrainingData) -> CoxFit | None:
    """A Cox model of the log cumulative hazard that the risks imply."""
    time, weights = people.follow_up.time, people.likelihood_weights
    if time is None or not people.is_case.any():
        return None
    with suppress(CannotFit):
        return fit_cox(cloglog(risks)[:, None], RiskSets(time, people.is_case, weights))
    return None


def sample_size(fit: CoxFit, people: TrainingData, parameters: int, horizon: float) -> Row:
    """By Riley's criteria."""
    events = int(people.is_case.sum())
    person_years = float(np.sum(np.asarray(people.follow_up.time)))
    r2 = adjusted_r2(2 * (fit.log_likelihood - fit.null_log_likelihood), parameters, people.size)
    least = least_sample(parameters, r2, events / person_years, person_years / people.size, horizon)
    return {
        "people": people.size,
        "events": events,
        "parameters": parameters,
        "events_per_parameter": events / parameters,
        "r2_cox_snell": r2,
        **{f"people_{criterion}": needed for criterion, needed in vars(least).items()},
        "people_needed": least.people,
    }


def shapes(model: ModelAt, fitted: Fitted, people: TrainingData, context: FitContext) -> Iterator[Row]:
    """The hazard ratio over the range of each numeric input."""
    if isinstance(model.model.formula, CompetingDeath):
        # The ratio is of the event's own hazard, which other deaths would bend.
        model = replace(model, model=replace(model.model, formula=model.model.formula.without_death))
    by_sex = fitted.content["type"] == "canpredict"
    groups = {"all": people}
    if by_sex:
        groups = {sex: people.take(people.values["sex"] == code) for code, sex in enumerate(VARIABLES["sex"].levels)}
    for name in model.model.inputs:
        # In CanPredict's form, the one that is by sex, alcohol is a category.
        is_number = context.variables[name].kind == "number" and not (by_sex and name == "alcohol")
        if not is_number or name not in people.values:
            continue
        for sex, group in groups.items():
            for point in _shape(model, fitted.cox_fits.get(sex), group, name):
                yield {"variable": name, "sex": sex, **point}


def _shape(model: ModelAt, fit: PooledCoxFit | None, people: TrainingData, name: str) -> list[Row]:
    """The mean log hazard ratio against the median, as one input is moved in people whose others stay as they are."""
    rows = np.flatnonzero(asked_of(name, people.values) & ~np.isnan(people.values[name]))
    values = people.values[name][rows].astype(float)
    if np.unique(values[:10_000]).size < _FEWEST_VALUES:
        return []
    low, median, high = np.quantile(values, [0.025, 0.5, 0.975])
    grid = np.linspace(*inner_range(low, high), _SHAPE_POINTS)
    points = np.append(grid, median)
    sample = np.random.default_rng(0).choice(rows, _SHAPE_PEOPLE)
    copies = people.take(np.tile(sample, points.size))
    moved = replace(copies, values={**copies.values, name: np.repeat(points, sample.size)})
    # By point, person and term. Without a Cox model, the one term is the log hazard that the risk implies.
    terms = design_matrix(fit.terms, moved) if fit else cloglog(moved.risks(model))
    terms = terms.reshape(points.size, sample.size, -1)
    is_scored = np.isfinite(terms).all(axis=(0, 2))
    if not is_scored.any():
        return []
    differences = (terms[:-1, is_scored] - terms[-1, is_scored]).mean(axis=1)
    if fit is None:
        ratios = [{"hazard_ratio": ratio} for ratio in np.exp(differences[:, 0])]
    else:
        ratios = [_with_limits(fit.log_ratio(of_terms)) for of_terms in differences]
    return [{"value": value, **ratio} for value, ratio in zip(grid, ratios, strict=True)]


def _with_limits(log_ratio: stats.Estimate) -> Row:
    row = coefficient_row("", log_ratio)
    return {column: row[column] for column in ("hazard_ratio", "hazard_ratio_low", "hazard_ratio_high", "se")}


def thresholds(
    model: Model,
    risks_at: Callable[[float], Floats],
    people: TrainingData,
    context: FitContext,
    targets: Sequence[float],
) -> Iterator[Row]:
    """At each horizon, the risk that reaches each target sensitivity."""
    if not targets:
        return
    for horizon in filter(model.horizons.supports, context.horizons(people)):
        risks = risks_at(horizon)
        is_scored = ~np.isnan(risks)
        outcome = people.take(is_scored).outcome(horizon, context.design.method)
        if not outcome.events or not outcome.weights[~outcome.is_case].any():
            continue
        for target in targets:
            match = stats.match_sensitivity(risks[is_scored], outcome, target)
            accuracy = stats.accuracy(match.places == 1, outcome)
            yield {
                "horizon": horizon,
                "target": target,
                "threshold": float(shortest_between(match.next_score, match.threshold.estimate)),
                "sensitivity": accuracy.sensitivity.estimate,
                "specificity": accuracy.specificity.estimate,
                "n": outcome.n,
                "events": outcome.events,
            }


def describe_inputs(
    people: TrainingData, recorded: TrainingData, context: FitContext, names: Sequence[str]
) -> Iterator[Row]:
    """The mean of each input, or the share at each level, in all and among the cases."""
    for name in names:
        variable = context.variables[name]
        values = people.values[name].astype(float)
        is_known = ~np.isnan(values)
        if is_known.sum() < SMALLEST_GROUP:
            continue
        share_missing = float(np.mean(np.isnan(recorded.values[name]) & asked_of(name, recorded.values)))
        for level in np.unique(values[is_known]).tolist() if variable.levels else [None]:
            label = None if level is None else variable.spell(level)
            if label in context.rare_labels.get(name, ()):
                continue
            measure = values if level is None else values == level
            in_cases = measure[is_known & people.is_case]
            yield {
                "variable": name,
                "level": label,
                "is_share": variable.kind != "number",
                "mean": float(measure[is_known].mean()),
                "sd": float(measure[is_known].std()) if variable.kind == "number" else None,
                "mean_of_cases": float(in_cases.mean()) if in_cases.size >= SMALLEST_GROUP else None,
                "share_missing": share_missing,
            }
