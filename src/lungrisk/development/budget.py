"""The memory of developing a model: that of fitting it, or of judging it if that is more. Bytes a person."""

from collections.abc import Sequence
from dataclasses import replace

from lungrisk.cohorts.budget import Budget, Headcount, drawing_bytes
from lungrisk.cohorts.gather import Gathering
from lungrisk.development.recipe import FitContext, Recipe
from lungrisk.models.model import ModelAt
from lungrisk.validation.budget import analysis_bytes, imputed_set_bytes

# The split, and the follow-up of those held out.
_SPLIT = 30
# The statistics by which a resample's fit is judged.
_PERFORMANCE = 260


def development_budget(asked: Gathering, recipe: Recipe, context: FitContext, judged: Sequence[ModelAt]) -> Budget:
    """`judged` are the new model, or one like it, and its rivals."""
    held_share = context.settings.held_share

    def working_bytes(headcount: Headcount) -> float:
        peak = _SPLIT * headcount.people + _fitting_bytes(asked, recipe, context, headcount.scaled(1 - held_share))
        if asked.outcomes:
            peak = max(peak, _judging_bytes(asked, judged, headcount.scaled(held_share or 1)))
        # The people who were gathered are let go as they are split.
        return peak - headcount.array_bytes

    return Budget(working_bytes, "Name fewer predictors" if context.predictors else "Give a larger --holdout")


def _fitting_bytes(asked: Gathering, recipe: Recipe, context: FitContext, training: Headcount) -> float:
    variables = [predictor.variable for predictor in context.predictors]
    terms = sum(max(len(variable.levels) - 1, 1) if variable else 1 for variable in variables)
    if context.settings.select == "backward":
        # Each trial copies the terms that it keeps.
        terms *= 2
    usable = training.scaled(training.smokers / training.people) if recipe.only_smokers else training
    fit = usable.people * (recipe.bytes_a_person + recipe.bytes_a_term * terms)
    shrinks = recipe.shrinks if context.settings.shrink is None else context.settings.shrink
    if asked.outcomes and (shrinks or not context.settings.held_share):
        fit = usable.array_bytes + max(fit, _PERFORMANCE * usable.people)
    if not training.with_gaps:
        return training.array_bytes + usable.array_bytes + fit
    # The first set stays while another is drawn or fitted, and every set keeps the values that it has drawn.
    sets = usable.array_bytes + asked.design.imputations * (4 * training.gaps + training.people)
    another_set = max(drawing_bytes(training, asked.variables.values()), usable.array_bytes + fit)
    return training.array_bytes + sets + another_set


def _judging_bytes(asked: Gathering, models: Sequence[ModelAt], judged: Headcount) -> float:
    """The table is read again, with the rivals' inputs too."""
    variables = asked.variables.values()
    gathered = judged.array_bytes + judged.people * (8 * len(models) + 24) + 120 * judged.with_gaps
    if len(models) > 1 and asked.design.imputes:
        # The rivals' inputs may have gaps where the new model's have none.
        judged = replace(judged, with_gaps=max(judged.with_gaps, judged.people / 10))
    imputing = imputed_set_bytes(judged, variables, len(models) + 1, outcomes=1)
    return gathered + imputing + analysis_bytes(judged, models, 1, asked.design)
