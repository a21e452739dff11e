"""Fit a recipe, with the optimism and shrinkage that the bootstrap gives."""

from dataclasses import replace
from typing import Any

import numpy as np

from lungrisk.development import optimism
from lungrisk.development.model_file import ModelIdentity, content_of, model_of
from lungrisk.development.recipe import FitContext, Fitted, Recipe, Row, column_of, say_nothing
from lungrisk.development.training import TrainingData, TrainingSets
from lungrisk.models.model import ModelAt
from lungrisk.validation.design import StudyDesign

# The bootstrap's error matters less as the cohort grows.
_FEWEST_RESAMPLES, _PEOPLE_RESAMPLED = 25, 2_000_000
_LEAST_SHRINKAGE_FACTOR = 0.01


def model_at_horizon(content: dict[str, Any], design: StudyDesign) -> ModelAt:
    model = model_of(content)
    return ModelAt(model, model.horizons.nearest(design.horizon))


def fit_with_optimism(
    recipe: Recipe, sets: TrainingSets, context: FitContext, identity: ModelIdentity, *, is_tested: bool
) -> tuple[Fitted, dict[str, list[Row]]]:
    """With its optimism, where nobody is held out or where that gives the shrinkage."""
    fitted = recipe.fit(sets, context)
    design = context.design
    shrinks = recipe.shrinks if context.settings.shrink is None else context.settings.shrink
    if is_tested and not shrinks:
        return fitted, {}

    def evaluator_of(fitted: Fitted, trained_on: TrainingData) -> optimism.Evaluator:
        model = model_at_horizon(content_of(identity, fitted, trained_on, context), design)
        linear = fitted.linear_predictor
        return lambda people: optimism.performance(
            people.risks(model), people, context, column_of(people, linear) if linear else None
        )

    def refit(resample: TrainingData) -> optimism.Evaluator:
        return evaluator_of(recipe.fit([resample], replace(context, on_step=say_nothing)), resample)

    first = sets[0]
    evaluate = evaluator_of(fitted, first)
    if fitted.out_of_fold:
        seen = evaluate(first)
        unseen = optimism.performance(fitted.out_of_fold(design.horizon), first, context)
        rows = [optimism.optimism_row(metric, seen[metric], seen[metric] - unseen[metric]) for metric in seen]
        return fitted, {"optimism": rows}
    resamples = design.resamples or min(max(_PEOPLE_RESAMPLED // first.size, _FEWEST_RESAMPLES), recipe.most_resamples)
    rows, sentences = optimism.by_bootstrap(evaluate, refit, sets, context, resamples)
    slopes = [row for row in rows if row["metric"] == optimism.SLOPE]
    if shrinks and fitted.shrunk:
        factor, on_shrinkage = _shrinkage(slopes[0])
        fitted = fitted.shrunk(factor)
        sentences.insert(0, on_shrinkage)
    fitted = replace(fitted, notes=[*fitted.notes, *sentences], methods=[*fitted.methods, *sentences])
    # Where people are held out, they give the other figures.
    return fitted, {"optimism": slopes if is_tested else rows}


def _shrinkage(slope: Row) -> tuple[float, str]:
    """The factor, and a sentence on it."""
    corrected = slope["corrected"]
    factor = float(np.clip(corrected, _LEAST_SHRINKAGE_FACTOR, 1))
    source = f"the Cox slope corrected for optimism in {slope['resamples']} bootstrap resamples"
    if factor == corrected:
        text = f"We multiplied the coefficients by {factor:.3f}, {source}, and estimated the baseline hazard again."
    elif factor == 1:
        text = f"We did not shrink the coefficients, because {source} was {corrected:.3f}."
    else:
        text = f"We shrank the coefficients to almost nothing, because {source} was {corrected:.3f}."
    return factor, text
