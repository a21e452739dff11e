"""A Cox model of the user's predictors; and HUNT's recipe, which brings its own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lungrisk.development.cox_fitting import (
    BaselineGrid,
    Term,
    columns_by_group,
    design_matrix,
    hazard_content,
    linear_predictor,
    pooled_fit,
    risk_sets,
    terms_of,
)
from lungrisk.development.predictors import equals
from lungrisk.development.recipe import (
    FitContext,
    FitError,
    Fitted,
    Recipe,
    ties_method,
)
from lungrisk.development.recipes.other_death import other_death_by_terms
from lungrisk.development.settings import Settings
from lungrisk.development.training import TrainingData
from lungrisk.errors import UsageError
from lungrisk.people.bands import refuse_many
from lungrisk.people.variable import plain_name
from lungrisk.stats.cox_search import backward
from lungrisk.wording import listed


class CoxRecipe(Recipe):
    name = "cox"
    opening = "We fitted a Cox proportional hazards model to all follow-up"
    takes = ("predictors", "ties", "strata", "select", "shrink")

    def candidate_predictors(self, named: Sequence[str]) -> dict[str, bool]:
        if not named:
            raise UsageError('The cox recipe needs --predictors, such as "age,sex,SQRT(pack_years)".')
        return super().candidate_predictors(named)

    def selects(self, settings: Settings) -> bool:
        if settings.select == "forward":
            raise UsageError(f"The {self.name} recipe takes --select backward or none.")
        return settings.select == "backward" or (settings.select is None and not settings.predictors)

    def fit(self, sets: Sequence[TrainingData], context: FitContext) -> Fitted:
        first = sets[0]
        grid = BaselineGrid(context.horizons(first), _strata(first, context))
        candidates = [term for predictor in context.predictors for term in terms_of(predictor, first)]
        on_terms: list[str] = []
        terms = candidates
        if self.selects(context.settings):
            fittable = pooled_fit(candidates, [first], context, on_terms).terms
            terms = _selected(fittable, sets, context, on_terms)
        fit = pooled_fit(terms, sets, context, on_terms)
        other_death = other_death_by_terms(fit.terms, sets, context, grid, in_words="the same terms")
        notes = [*on_terms, *_on_references(fit.terms, first, context)]
        methods = self._methods(fit.terms, on_terms, context)
        before_shrinkage = linear_predictor(fit.terms, fit.coefficients, float(fit.term_means @ fit.coefficients))

        def shrunk(factor: float) -> Fitted:
            hazard = hazard_content(fit.terms, factor * fit.coefficients, fit.term_means, sets, context, grid)
            rows = fit.rows()
            if factor != 1:
                rows = [row | {"shrunk": factor * row["estimate"]} for row in rows]
            fitted = Fitted(
                content={**hazard, "type": "cox"},
                parameters=len(candidates),
                tables={"coefficients": rows, "proportional_hazards": fit.proportionality},
                notes=notes,
                methods=methods,
                linear_predictor=before_shrinkage,
                cox_fits={"all": fit},
            )
            return other_death.added_to(fitted)

        # If the function named itself, it would keep each resample in memory until the next search for cycles.
        return replace(shrunk(1), shrunk=shrunk)

    def _methods(self, terms: list[Term], on_terms: list[str], context: FitContext) -> list[str]:
        """`on_terms` says why the final terms may differ from the candidates."""
        predictors = listed(predictor.text for predictor in context.predictors)
        methods = [f"{self.opening}, with {ties_method(context)} and Breslow's baseline hazard."]
        if on_terms:
            methods.append(f"The candidate predictors were {predictors}.")
            methods += on_terms
            methods.append(f"The final terms were {listed(term.text for term in terms)}.")
        else:
            methods.append(f"The predictors were {predictors}.")
        if context.strata:
            methods.append(f"Each level of {context.strata.name} had its own baseline hazard.")
        return methods


def _on_references(terms: list[Term], people: TrainingData, context: FitContext) -> list[str]:
    """A note of the levels that have no term, in the categories that have some."""
    texts, groups = {term.text for term in terms}, {term.group for term in terms}
    references: list[str] = []
    for predictor in context.predictors:
        variable = predictor.variable
        if variable and variable.levels and predictor.text in groups:
            levels = (equals(variable, level) for level in np.unique(people.values[variable.name]))
            references += [level for level in levels if level not in texts]
    return [f"Hazard ratios are against {listed(references)}."] if references else []


def _strata(people: TrainingData, context: FitContext) -> list[str]:
    """Their conditions."""
    if context.strata is None:
        return []
    values = people.values[context.strata.name]
    levels = np.unique(values).tolist()
    refuse_many(context.strata.name, len(levels))
    conditions = [equals(context.strata, level) for level in levels]
    for level, condition in zip(levels, conditions, strict=True):
        if not people.is_case[values == level].any():
            raise FitError(
                f"there is no case in the stratum {condition}, so its risk would be 0",
                "Merge it with another, or leave it out with --where.",
            )
        if not people.take(values == level).follow_up.reaches(context.design.horizon):
            raise FitError(
                f"the stratum {condition} is not followed to the horizon",
                "Merge it with another, or give a shorter --horizon.",
            )
    return conditions


def _selected(terms: list[Term], sets: Sequence[TrainingData], context: FitContext, notes: list[str]) -> list[Term]:
    """Those that backward selection keeps in at least half of the sets."""
    groups = columns_by_group(terms)
    votes = Counter[str]()
    for number, people in enumerate(sets, 1):
        context.on_step(f"Selecting: {number} of {len(sets)}")
        votes.update(backward(design_matrix(terms, people), risk_sets(people, context), groups))
    kept = [group for group in groups if 2 * votes[group] >= len(sets)]
    if not kept:
        kept = [group for group, _ in votes.most_common(1)]
    dropped = listed(group for group in groups if group not in kept) or "nothing"
    rule = f", keeping what at least half of the {len(sets)} imputed sets kept," if len(sets) > 1 else ""
    notes.append(f"Backward selection by AIC{rule} dropped {dropped}.")
    return [term for term in terms if term.group in kept]


_LOGGED = ("pack_years", "quit_years", "bmi", "indoor_smoke_hours")
_OF_HUNT = ("age", "sex", "pack_years", "cigarettes_per_day", "quit_years", "bmi", "indoor_smoke_hours", "daily_cough")


def _as_in_hunt(text: str) -> str:
    return f"LN({plain_name(text)} + 1)" if plain_name(text) in _LOGGED else text


class HuntRecipe(CoxRecipe):
    name = "hunt"
    opening = "Following Røe 2019, we fitted a Cox proportional hazards model to all follow-up of ever-smokers"
    predictors = tuple(map(_as_in_hunt, _OF_HUNT))
    required = ("smoking_status",)
    only_smokers = True
    shrinks = True
    # The paper calls a risk high above the 16th percentile of the cases.
    sensitivities = (0.84,)

    def default_id(self, settings: Settings) -> str:
        named = set(map(_as_in_hunt, settings.predictors))
        is_reduced = bool(named) and named < set(self.predictors)
        return "local_hunt_reduced" if is_reduced else "local_hunt"

    def candidate_predictors(self, named: Sequence[str]) -> dict[str, bool]:
        """The user's predictors replace the paper's."""
        if named:
            return dict.fromkeys(map(_as_in_hunt, named), True)
        return dict.fromkeys(self.predictors, False)
