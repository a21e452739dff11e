"""OWL's recipe (Pan 2023): boosted trees with a Cox objective. Only the fitting needs XGBoost."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.development.cox_fitting import coefficient_row, fit_robustly
from lungrisk.development.predictors import Predictor, equals
from lungrisk.development.recipe import (
    FitContext,
    FitError,
    Fitted,
    Formula,
    Recipe,
    Row,
    baseline_survival,
    column_of,
    require_events,
)
from lungrisk.development.recipes.other_death import other_death_by_inputs
from lungrisk.development.rounding import Cuts
from lungrisk.development.training import TrainingData
from lungrisk.development.weighted_boosting import LOSS, WeightedCox
from lungrisk.errors import UsageError
from lungrisk.models.conditions import Equal
from lungrisk.models.engines.regression import values_of
from lungrisk.people.batch import People
from lungrisk.stats.proportional import CannotFit, CoxFit
from lungrisk.stats.resampling import cross_validation_folds
from lungrisk.wording import listed

_FOLDS = 5
_MOST_ROUNDS = 1500
# Rounds without a gain, after which the boosting stops.
_PATIENCE = 30
_FIXED = {"objective": "survival:cox", "gamma": 0.2, "subsample": 0.8, "base_score": 1, "tree_method": "hist"}
_OF_THE_PAPER = {"eta": 0.03, "max_depth": 3, "min_child_weight": 10}
_GRID = [dict(zip(_OF_THE_PAPER, values, strict=True)) for values in product((0.03, 0.1), (2, 3, 4), (1, 10))]
_MOST_TUNED_ON = 50_000
_MOST_EXPLAINED = 5_000
_SHAP_GROUPS = 20
_FEWEST_IN_A_SHAP_GROUP = 10
# With fewer, the trees learn nothing about which way a missing value should go.
_FEWEST_MISSING = 50
_START_AGE = "CASE WHEN smoking_status = 'never' THEN 99 ELSE smoking_start_age END"


@dataclass(frozen=True)
class _CrossValidation:
    # Each person's, from the trees that did not see them.
    margins: Floats
    # The best number of trees.
    rounds: int
    # The mean over the folds.
    harrell_c: float


class OwlRecipe(Recipe):
    name = "owl"
    predictors = (
        *("age", "sex", "bmi", "education", "smoking_status", _START_AGE, "smoking_years", "cigarettes_per_day"),
        *("pack_years", "quit_years", "family_lung_cancer", "diabetes", "chronic_bronchitis", "emphysema", "copd"),
    )
    takes = ("predictors", "tune")
    imputes = False
    # XGBoost copies the people of each fold.
    bytes_a_person = 200
    bytes_a_term = 62
    sensitivities = (0.8, 0.9)

    def missing_values(self, people: TrainingData, context: FitContext) -> dict[str, Bools]:
        """The trees take a missing value that enough people have."""
        missing = super().missing_values(people, context)
        return {name: is_missing for name, is_missing in missing.items() if is_missing.sum() < _FEWEST_MISSING}

    def fit(self, sets: Sequence[TrainingData], context: FitContext) -> Fitted:
        (people,) = sets
        seed = context.design.seed
        features = dict(feature for predictor in context.predictors for feature in _features(predictor, people))
        require_events(people, list(features))
        x = people.table(list(features.values()))
        settings, tuning = (_OF_THE_PAPER, []) if context.settings.tune is False else _tuned(x, people, context)

        context.on_step("Fitting the trees")
        validation = _cross_validated(x, people, settings, seed)
        matrix = _matrix(x, people)
        booster = _xgboost().train(
            dtrain=matrix, num_boost_round=validation.rounds, **_learning(people, settings, seed)
        )

        margins = validation.margins[:, None]
        cox, slope = _calibrated(margins, people, context)
        (baseline,) = cox.baselines
        horizons = context.horizons(people)
        mean_margin = float(booster.predict(matrix, output_margin=True).mean(dtype=float) + cox.centre[0])
        content = {
            "type": "trees",
            "features": list(features),
            "may_be_unknown": _inputs_with_missing_values(people, context),
            "slope": slope.estimate,
            "centre": slope.estimate * mean_margin,
            "baseline_survival": baseline_survival(horizons, baseline.at(np.array(horizons))),
            "trees": list(_trees(booster, x)),
        }
        tables = {"coefficients": [coefficient_row("margin of the trees", slope)], "tuning": tuning}
        tables |= _shap_tables(booster, x, people.weights, list(features), slope.estimate, seed)
        on_trees = _on_trees(validation.rounds, settings)
        notes = [on_trees]
        if not slope.low > 0:
            notes.append("Out of fold, the trees do not tell the cases from the others. Do not use this model.")
        inputs = [name for predictor in context.predictors for name in predictor.inputs]
        other_death = other_death_by_inputs(inputs, context.predictors, sets, context)
        relative_hazards = np.exp(cox.predictor(margins))
        fitted = Fitted(
            content=content,
            parameters=len(features),
            tables=tables,
            notes=notes,
            methods=_methods(context, on_trees, is_tuned=bool(tuning)),
            out_of_fold=partial(other_death.risks, lambda time: baseline.at(time) * relative_hazards, people),
        )
        return other_death.added_to(fitted)


def _calibrated(margins: Floats, people: TrainingData, context: FitContext) -> tuple[CoxFit, stats.Estimate]:
    """A Cox model of the out-of-fold margins, and its slope."""
    try:
        cox = fit_robustly(margins, people, context)
    except CannotFit:
        raise FitError("the trees found no split", "Use a larger cohort, or the cox recipe.") from None
    slope = stats.Estimate(float(cox.coefficients[0]), float(cox.se[0]))
    return cox, slope.with_normal_interval().with_test_against(0)


def _on_trees(rounds: int, settings: dict[str, Any]) -> str:
    return f"The model has {rounds} trees, with {listed(f'{name} {value}' for name, value in settings.items())}."


def _methods(context: FitContext, on_trees: str, *, is_tuned: bool) -> list[str]:
    texts = (predictor.text for predictor in context.predictors)
    predictors = listed("smoking_start_age" if text == _START_AGE else text for text in texts)
    search = f"the best of {len(_GRID)} settings and " if is_tuned else ""
    return [
        "Following Pan 2023, we fitted gradient-boosted trees to Cox's partial likelihood with XGBoost.",
        f"The predictors were {predictors}.",
        "Missing values were not imputed: each split learned their branch.",
        f"Five-fold cross-validation chose {search}the number of trees.",
        on_trees,
        "The slope and the baseline hazard came from a Cox model of the out-of-fold margins.",
    ]


def _inputs_with_missing_values(people: TrainingData, context: FitContext) -> list[str]:
    names = [
        predictor.inputs[-1]
        for predictor in context.predictors
        if np.isnan(column_of(people, partial(values_of, predictor.node))).any()
    ]
    return list(dict.fromkeys(names))


def _tuned(x: Floats, people: TrainingData, context: FitContext) -> tuple[dict[str, Any], list[Row]]:
    """The settings with the best cross-validated C in a sample of the people, and a row for each that was tried."""
    seed = context.design.seed
    rows = np.flatnonzero(np.random.default_rng([seed, 0, 2]).random(people.size) < _MOST_TUNED_ON / people.size)
    trials: list[Row] = []
    for number, settings in enumerate(_GRID, 1):
        context.on_step(f"Tuning: {number} of {len(_GRID)}")
        validation = _cross_validated(x[rows], people.take(rows), settings, seed)
        trials.append(settings | {"rounds": validation.rounds, "harrell_c": validation.harrell_c})
    best = int(np.argmax([trial["harrell_c"] for trial in trials]))
    return _GRID[best], trials


def _xgboost() -> Any:
    try:
        import xgboost
    except ImportError:
        raise UsageError('The owl recipe needs XGBoost: pip install "lungrisk[boost]"') from None
    return xgboost


def _features(predictor: Predictor, people: TrainingData) -> Iterator[tuple[str, Formula]]:
    variable = predictor.variable
    if variable is None or not variable.levels:
        yield predictor.text, partial(values_of, predictor.node)
        return
    values = people.values[variable.name]
    levels = np.unique(values[~np.isnan(values)]).tolist()
    for level in levels[1:] if len(levels) == 2 else levels:
        yield equals(variable, level), partial(_indicator, Equal(variable.name, level))


def _indicator(is_level: Equal, people: People) -> Floats:
    return np.where(people.unknown(is_level.variable), np.nan, is_level(people))


def _matrix(x: Floats, people: TrainingData) -> Any:
    """Dense, so that a 0 is not taken for a missing value. A label below 0 is a censored time."""
    time = np.maximum(np.asarray(people.follow_up.time), 1e-6)
    labels = np.where(people.is_case, time, -time)
    return _xgboost().DMatrix(x.astype(np.float32), labels, weight=people.likelihood_weights)


def _learning(people: TrainingData, settings: dict[str, Any], seed: int) -> dict[str, Any]:
    """The arguments that XGBoost's `train` and `cv` share."""
    parameters = _FIXED | settings | {"seed": seed}
    if people.weights is None:
        return {"params": parameters}
    cox = WeightedCox()
    return {
        "params": parameters | {"disable_default_eval_metric": 1},
        "obj": cox.derivatives,
        "custom_metric": cox.loss,
    }


def _folds(people: TrainingData, seed: int) -> Indices:
    return cross_validation_folds(people.is_case, people.clusters, _FOLDS, np.random.default_rng([seed, 0, 3]))


def _cross_validated(x: Floats, people: TrainingData, settings: dict[str, Any], seed: int) -> _CrossValidation:
    xgboost = _xgboost()
    matrix = _matrix(x, people)
    folds = _folds(people, seed)
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(_FOLDS)]
    if not all(people.is_case[test_rows].any() for _, test_rows in splits):
        raise FitError(
            f"the cases lie in fewer than {_FOLDS} clusters, too few to cross-validate", "Use the cox recipe."
        )
    boosters: list[Any] = []

    class KeepBoosters(xgboost.callback.TrainingCallback):  # type: ignore[misc, name-defined]
        def after_training(self, model: Any) -> Any:
            boosters.extend(fold.bst for fold in model.cvfolds)
            return model

    history = xgboost.cv(
        **_learning(people, settings, seed),
        dtrain=matrix,
        num_boost_round=_MOST_ROUNDS,
        folds=splits,
        early_stopping_rounds=_PATIENCE,
        as_pandas=False,
        callbacks=[KeepBoosters()],
    )
    rounds = int(np.argmin(history[f"test-{LOSS}-mean"])) + 1
    margins = np.empty(people.size)
    concordances = []
    for booster, (_, test_rows) in zip(boosters, splits, strict=True):
        fold_margins = booster.predict(matrix, output_margin=True, iteration_range=(0, rounds)).astype(float)
        # A Cox objective leaves the level free, so each fold's trees drift to their own.
        margins[test_rows] = fold_margins[test_rows] - fold_margins.mean()
        concordances.append(_harrell_c(fold_margins, people, test_rows))
    # The class above would keep them, with their data, until the next search for cycles.
    boosters.clear()
    return _CrossValidation(margins, rounds, float(np.mean(concordances)))


def _harrell_c(margins: Floats, people: TrainingData, rows: Indices) -> float:
    """Among those rows, over all follow-up."""
    time = np.asarray(people.follow_up.time)[rows]
    survey = None if people.weights is None else stats.Survey(people.weights[rows])
    outcome = stats.Outcome(people.is_case[rows], time, horizon=time.max(), survey=survey)
    return stats.harrell_c(margins[rows], outcome).estimate


def _trees(booster: Any, x: Floats) -> Iterator[list[Any]]:
    """As a model file holds them: each node is a leaf's value, or a split."""
    cuts = [Cuts(values) for values in x.T]
    keys = ("split_indices", "split_conditions", "left_children", "right_children", "default_left")
    for tree in json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]:
        nodes = []
        for feature, value, left, right, missing_goes_left in zip(*(tree[key] for key in keys), strict=True):
            is_leaf = left < 0
            if is_leaf:
                nodes.append(value)
            else:
                cut = cuts[feature].between_values(value)
                if_missing = left if missing_goes_left else right
                nodes.append({"feature": feature, "below": cut, "yes": left, "no": right, "gap": if_missing})
        yield nodes


def _shap_tables(
    booster: Any, x: Floats, weights: Floats | None, features: list[str], slope: float, seed: int
) -> dict[str, list[Row]]:
    """SHAP values as log hazard ratios, in a sample of the people."""
    sample = np.random.default_rng([seed, 0, 4]).permutation(len(x))[:_MOST_EXPLAINED]
    x = x[sample]
    weights = None if weights is None else weights[sample]
    shap = slope * booster.predict(_xgboost().DMatrix(x.astype(np.float32)), pred_contribs=True).astype(float)
    importance: list[Row] = []
    curves: list[Row] = []
    for column, feature in enumerate(features):
        importance.append({"feature": feature, "mean_absolute": np.average(np.abs(shap[:, column]), weights=weights)})
        is_known = ~np.isnan(x[:, column])
        curves += _shap_curve(feature, x[is_known, column], shap[is_known, column])
    return {"shap_importance": sorted(importance, key=lambda row: -row["mean_absolute"]), "shap_curves": curves}


def _shap_curve(feature: str, values: Floats, shap: Floats) -> Iterator[Row]:
    """Averaged over groups, since a point for each would show people."""
    if not values.size:
        return
    cuts = np.unique(np.quantile(values, np.linspace(0, 1, _SHAP_GROUPS + 1), method="lower"))
    groups = np.searchsorted(cuts, values)
    for group in np.flatnonzero(np.bincount(groups) >= _FEWEST_IN_A_SHAP_GROUP):
        rows = groups == group
        low, high = np.quantile(shap[rows], [0.1, 0.9])
        yield {"feature": feature, "value": values[rows].mean(), "mean": shap[rows].mean(), "low": low, "high": high}
