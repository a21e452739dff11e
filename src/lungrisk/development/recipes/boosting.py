"""OWL's recipe (Pan 2023): boosted trees with a Cox objective. Only the fitting needs XGBoost."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.development.cox_fitting import coefficient_row, fit_robustly
from lungrisk.development.predictors import Predictor, equals
from lungrisk.development.recipe import (
    CENSORS_DEATH,
    IGNORES_DEATH,
    NO_VALUE,
    FitContext,
    Fitted,
    Recipe,
    Row,
    by_horizon,
    require_events,
)
from lungrisk.development.rounding import Cuts
from lungrisk.development.training import TrainingData
from lungrisk.development.weighted_boosting import LOSS, WeightedCox
from lungrisk.errors import InputError, UsageError
from lungrisk.models.conditions import Equal
from lungrisk.models.engines.regression import values_of
from lungrisk.stats.proportional import CannotFit
from lungrisk.wording import listed

_FOLDS, _MOST_ROUNDS, _PATIENCE = 5, 1500, 30
_FIXED = {"objective": "survival:cox", "gamma": 0.2, "subsample": 0.8, "base_score": 1, "tree_method": "hist"}
_OF_THE_PAPER = {"eta": 0.03, "max_depth": 3, "min_child_weight": 10}
_GRID = [dict(zip(_OF_THE_PAPER, it, strict=True)) for it in product((0.03, 0.1), (2, 3, 4), (1, 10))]
_MOST_TUNED_ON, _MOST_EXPLAINED, _SHAP_GROUPS = 50_000, 5_000, 20
# With fewer, the trees learn nothing about which way a gap should go.
_FEWEST_GAPS = 50
_START_AGE = "CASE WHEN smoking_status = 'never' THEN 99 ELSE smoking_start_age END"


class OwlRecipe(Recipe):
    name = "owl"
    predictors = (
        *("age", "sex", "bmi", "education", "smoking_status", _START_AGE, "smoking_years", "cigarettes_per_day"),
        *("pack_years", "quit_years", "family_lung_cancer", "diabetes", "chronic_bronchitis", "emphysema", "copd"),
    )
    takes = ("predictors", "tune")
    imputes = False
    sensitivities = (0.8, 0.9)

    def obstacles(self, people: TrainingData, context: FitContext) -> dict[str, Bools]:
        gaps = super().obstacles(people, context)
        return {text: rows for text, rows in gaps.items() if rows.sum() < _FEWEST_GAPS or not text.startswith(NO_VALUE)}

    def fit(self, sets: Sequence[TrainingData], context: FitContext) -> Fitted:
        (people,), seed = sets, context.design.seed
        features = {text: of for it in context.predictors for text, of in _features(it, people)}
        require_events(people, list(features))
        x, tuning = people.table(list(features.values())), list[Row]()
        chosen: dict[str, Any] = _OF_THE_PAPER
        if context.settings.tune is not False:
            rows = np.flatnonzero(
                np.random.default_rng([seed, 0, 2]).random(people.size) < _MOST_TUNED_ON / people.size
            )
            for number, settings in enumerate(_GRID, 1):
                context.on_step(f"Tuning: {number} of {len(_GRID)}")
                _, rounds, concordance = _cross_validated(x[rows], people.take(rows), settings, seed)
                tuning.append(settings | {"rounds": rounds, "harrell_c": concordance})
            chosen = _GRID[int(np.argmax([it["harrell_c"] for it in tuning]))]
        context.on_step("Fitting the trees")
        held_out, rounds, _ = _cross_validated(x, people, chosen, seed)
        everyone = _matrix(x, people)
        booster = _xgboost().train(dtrain=everyone, num_boost_round=rounds, **_learning(people, chosen, seed))
        try:
            fit = fit_robustly(held_out[:, None], people, context)
        except CannotFit:
            raise InputError("The trees found no split. Use a larger cohort, or the cox recipe.") from None
        slope = stats.Estimate(float(fit.coefficients[0]), float(fit.se[0])).with_normal_interval().with_test_against(0)
        horizons, (baseline,) = context.horizons(people), fit.baselines
        centre = float(booster.predict(everyone, output_margin=True).mean(dtype=float) + fit.centre[0])
        have_gaps = [it for it in context.predictors if np.isnan(people.table([partial(values_of, it.node)])).any()]
        content = {
            "type": "trees",
            "features": list(features),
            "may_be_unknown": [*dict.fromkeys(it.inputs[-1] for it in have_gaps)],
            "slope": slope.estimate,
            "centre": slope.estimate * centre,
            "baseline_survival": by_horizon(horizons, baseline.at(np.array(horizons))),
            "trees": list(_trees(booster, x)),
        }
        tables = {"coefficients": [coefficient_row("margin of the trees", slope)], "tuning": tuning}
        tables |= _explained(booster, x, people.weights, list(features), slope.estimate, seed)
        size = f"The model has {rounds} trees, with {listed(f'{name} {value}' for name, value in chosen.items())}."
        search = f"the best of {len(_GRID)} settings and " if tuning else ""
        names = listed("smoking_start_age" if one.text == _START_AGE else one.text for one in context.predictors)
        notes = [IGNORES_DEATH, size]
        methods = [
            "Following Pan 2023, we fitted gradient-boosted trees to Cox's partial likelihood with XGBoost.",
            f"The predictors were {names}.",
            "Missing values were not imputed: each split learned their branch.",
            f"Five-fold cross-validation chose {search}the number of trees.",
            size,
            "The slope and the baseline hazard came from a Cox model of the out-of-fold margins.",
            CENSORS_DEATH,
        ]
        if not slope.low > 0:
            notes.append("Out of fold, the trees do not tell the cases from the others. Do not use this model.")
        return Fitted(
            content=content,
            parameters=len(features),
            tables=tables,
            notes=notes,
            methods=methods,
            out_of_fold=lambda horizon: -np.expm1(-baseline.at(horizon) * np.exp(fit.predictor(held_out[:, None]))),
        )


def _xgboost() -> Any:
    try:
        import xgboost
    except ImportError:
        raise UsageError("The owl recipe needs XGBoost: pip install 'lungrisk[boost]'") from None
    return xgboost


def _features(predictor: Predictor, people: TrainingData) -> Iterator[tuple[str, Any]]:
    variable = predictor.variable
    if variable is None or not variable.levels:
        yield predictor.text, partial(values_of, predictor.node)
        return
    values = people.values[variable.name]
    levels = np.unique(values[~np.isnan(values)]).tolist()
    for level in levels[1:] if len(levels) == 2 else levels:
        is_level = Equal(variable.name, level)
        yield equals(variable, level), lambda it, of=is_level: np.where(it.unknown(of.variable), np.nan, of(it))


def _matrix(x: Floats, people: TrainingData) -> Any:
    """Dense, so that a 0 is no gap. A label below 0 is a censored time."""
    time = np.maximum(np.asarray(people.follow_up.time), 1e-6)
    return _xgboost().DMatrix(
        x.astype(np.float32), np.where(people.is_case, time, -time), weight=people.likelihood_weights
    )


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
    """With as many cases in each as can be; a cluster stays whole."""
    units = np.arange(people.size) if people.clusters is None else np.unique(people.clusters, return_inverse=True)[1]
    cases = np.bincount(units, people.is_case)
    order = np.lexsort((np.random.default_rng([seed, 0, 3]).random(cases.size), cases))
    return (np.argsort(order) % _FOLDS)[units]


def _cross_validated(x: Floats, people: TrainingData, settings: dict[str, Any], seed: int) -> tuple[Floats, int, float]:
    """Each person's margin from the trees that did not see them, the best number of trees, and the mean C."""
    xgboost, fold, everyone = _xgboost(), _folds(people, seed), _matrix(x, people)
    parts = [(np.flatnonzero(fold != it), np.flatnonzero(fold == it)) for it in range(_FOLDS)]
    if not all(people.is_case[rows].any() for _, rows in parts):
        raise InputError(
            f"The cases lie in fewer than {_FOLDS} clusters, too few to cross-validate. Use the cox recipe."
        )
    boosters: list[Any] = []

    class Keep(xgboost.callback.TrainingCallback):  # type: ignore[misc, name-defined]
        def after_training(self, model: Any) -> Any:
            boosters.extend(it.bst for it in model.cvfolds)
            return model

    history = xgboost.cv(
        **_learning(people, settings, seed),
        dtrain=everyone,
        num_boost_round=_MOST_ROUNDS,
        folds=parts,
        early_stopping_rounds=_PATIENCE,
        as_pandas=False,
        callbacks=[Keep()],
    )
    rounds, margins, found = int(np.argmin(history[f"test-{LOSS}-mean"])) + 1, np.empty(people.size), []
    for booster, (_, rows) in zip(boosters, parts, strict=True):
        margin = booster.predict(everyone, output_margin=True, iteration_range=(0, rounds)).astype(float)
        # A Cox objective leaves the level free, so each fold's trees drift to their own.
        margins[rows] = margin[rows] - margin.mean()
        time = np.asarray(people.follow_up.time)[rows]
        survey = None if people.weights is None else stats.Survey(people.weights[rows])
        outcome = stats.Outcome(people.is_case[rows], time, horizon=time.max(), survey=survey)
        found.append(stats.harrell_c(margin[rows], outcome).estimate)
    return margins, rounds, float(np.mean(found))


def _trees(booster: Any, x: Floats) -> Iterator[list[Any]]:
    cuts = [Cuts(values) for values in x.T]
    for tree in json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]:
        keys = ("split_indices", "split_conditions", "left_children", "right_children", "default_left")
        yield [
            value
            if yes < 0
            else {
                "feature": feature,
                "below": cuts[feature].between_values(value),
                "yes": yes,
                "no": no,
                "gap": yes if left else no,
            }
            for feature, value, yes, no, left in zip(*(tree[it] for it in keys), strict=True)
        ]


def _explained(
    booster: Any, x: Floats, weights: Floats | None, features: list[str], slope: float, seed: int
) -> dict[str, list[Row]]:
    """SHAP values as log hazard ratios. They are averaged over groups, since a point for each would show people."""
    explained = np.random.default_rng([seed, 0, 4]).permutation(len(x))[:_MOST_EXPLAINED]
    x, weights = x[explained], None if weights is None else weights[explained]
    shares = slope * booster.predict(_xgboost().DMatrix(x.astype(np.float32)), pred_contribs=True).astype(float)
    importance, curves = list[Row](), list[Row]()
    for feature, values, share in zip(features, x.T, shares.T, strict=False):
        importance.append({"feature": feature, "mean_absolute": np.average(np.abs(share), weights=weights)})
        values, share = values[~np.isnan(values)], share[~np.isnan(values)]
        cuts: Any = (
            np.unique(np.quantile(values, np.linspace(0, 1, _SHAP_GROUPS + 1), method="lower")) if values.size else []
        )
        group = np.searchsorted(cuts, values)
        for rows in (group == it for it in np.flatnonzero(np.bincount(group) >= 10)):
            low, high = np.quantile(share[rows], [0.1, 0.9])
            curves.append(
                {"feature": feature, "value": values[rows].mean(), "mean": share[rows].mean(), "low": low, "high": high}
            )
    return {"shap_importance": sorted(importance, key=lambda it: -it["mean_absolute"]), "shap_curves": curves}
