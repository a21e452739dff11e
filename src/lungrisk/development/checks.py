"""What can be said of any fitted model from its training people: size of sample, shapes and thresholds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Floats
from lungrisk.cohorts.imputation.histories import asked_of
from lungrisk.development.recipe import FitContext, Row
from lungrisk.development.rounding import inner_range
from lungrisk.development.training import TrainingData
from lungrisk.models.model import Model, ModelAt
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.stats.proportional import CannotFit, CoxFit, fit_cox
from lungrisk.stats.risk_sets import RiskSets
from lungrisk.stats.sample_size import adjusted_r2, least_sample
from lungrisk.stats.updating import cloglog
from lungrisk.validation.description import FEWEST_DESCRIBED
from lungrisk.validation.thresholds import shortest_between

_SHAPE_PEOPLE, _SHAPE_POINTS, _FEWEST_VALUES = 400, 25, 5


def as_one_term(risks: Floats, people: TrainingData) -> CoxFit | None:
    """A Cox model of the log cumulative hazard that the risks imply."""
    time, weights = people.follow_up.time, people.likelihood_weights
    if time is None or not people.is_case.any():
        return None
    with suppress(CannotFit):
        return fit_cox(cloglog(risks)[:, None], RiskSets(time, people.is_case, weights))
    return None


def sample_size(fit: CoxFit, people: TrainingData, parameters: int, horizon: float) -> Row:
    events, time = int(people.is_case.sum()), float(np.sum(np.asarray(people.follow_up.time)))
    r2 = adjusted_r2(2 * (fit.log_likelihood - fit.null_log_likelihood), parameters, people.size)
    least = least_sample(parameters, r2, events / time, time / people.size, horizon)
    row = {
        "people": people.size,
        "events": events,
        "parameters": parameters,
        "events_per_parameter": events / parameters,
    }
    return row | {
        "r2_cox_snell": r2,
        **{f"people_{name}": it for name, it in vars(least).items()},
        "people_needed": least.people,
    }


def shapes(model: ModelAt, people: TrainingData, context: FitContext, *, by_sex: bool) -> Iterator[Row]:
    """The mean log hazard ratio against the median, as one input is moved in people whose others stay as they are."""
    groups = {"all": people}
    if by_sex:
        groups = {sex: people.take(people.values["sex"] == code) for code, sex in enumerate(VARIABLES["sex"].levels)}
    for name in (it for it in model.model.inputs if context.variables[it].kind == "number" and it in people.values):
        for label, group in groups.items():
            rows = np.flatnonzero(asked_of(name, group.values) & ~np.isnan(group.values[name]))
            values = group.values[name][rows].astype(float)
            if np.unique(values[:10_000]).size < _FEWEST_VALUES or (by_sex and name == "alcohol"):
                continue
            low, middle, high = np.quantile(values, [0.025, 0.5, 0.975])
            grid = np.append(np.linspace(*inner_range(low, high), _SHAPE_POINTS), middle)
            some = np.random.default_rng(0).choice(rows, _SHAPE_PEOPLE)
            copies = group.take(np.tile(some, grid.size))
            moved = replace(copies, values={**copies.values, name: np.repeat(grid, some.size)})
            hazards = cloglog(moved.risks(model)).reshape(grid.size, -1)
            if (scored := ~np.isnan(hazards).any(axis=0)).any():
                ratios = np.exp((hazards[:-1, scored] - hazards[-1, scored]).mean(axis=1))
                yield from (
                    {"variable": name, "sex": label, "value": x, "hazard_ratio": y}
                    for x, y in zip(grid, ratios, strict=False)
                )


def thresholds(
    model: Model,
    risks_at: Callable[[float], Floats],
    people: TrainingData,
    context: FitContext,
    targets: Sequence[float],
) -> Iterator[Row]:
    for horizon in (it for it in context.horizons(people) if model.horizons.supports(it) and targets):
        risks = risks_at(horizon)
        outcome, risks = people.take(~np.isnan(risks)).outcome(horizon, context.design.method), risks[~np.isnan(risks)]
        for target in targets if outcome.events and outcome.weights[~outcome.is_case].any() else ():
            match = stats.match_sensitivity(risks, outcome, target)
            found = stats.accuracy(match.places == 1, outcome)
            yield {
                "horizon": horizon,
                "target": target,
                "threshold": float(shortest_between(match.next_score, match.threshold.estimate)),
                "sensitivity": found.sensitivity.estimate,
                "specificity": found.specificity.estimate,
            }


def described(people: TrainingData, recorded: TrainingData, context: FitContext, names: Sequence[str]) -> Iterator[Row]:
    """The mean of each input, or the share at each level, in all and among the cases."""
    for name in names:
        variable, values = context.variables[name], people.values[name].astype(float)
        gaps = float(np.mean(np.isnan(recorded.values[name]) & asked_of(name, recorded.values)))
        known = ~np.isnan(values)
        if known.sum() < FEWEST_DESCRIBED:
            continue
        for level in np.unique(values[known]).tolist() if variable.levels else [None]:
            if level is not None and variable.spell(level) in context.rare_labels.get(name, ()):
                continue
            measure = values if level is None else values == level
            cases = measure[known & people.is_case]
            yield {
                "variable": name,
                "level": None if level is None else variable.spell(level),
                "is_share": variable.kind != "number",
                "mean": float(measure[known].mean()),
                "sd": float(measure[known].std()) if variable.kind == "number" else None,
                "mean_of_cases": float(cases.mean()) if cases.size >= FEWEST_DESCRIBED else None,
                "share_missing": gaps,
            }
