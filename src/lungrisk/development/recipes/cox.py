"""A Cox model of the user's predictors; and HUNT's recipe, which brings its own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lungrisk.arrays import Floats
from lungrisk.development.cox_fitting import (
    Derived,
    Pooled,
    Term,
    baseline_hazards,
    columns_by_group,
    for_other_death,
    pooled_fit,
    predictor_of,
    risk_sets,
    terms_of,
)
from lungrisk.development.predictors import equals
from lungrisk.development.recipe import (
    CENSORS_DEATH,
    IGNORES_DEATH,
    FitContext,
    Fitted,
    Recipe,
    by_horizon,
    qualified,
    ties_of,
)
from lungrisk.development.settings import Settings
from lungrisk.development.training import TrainingData
from lungrisk.errors import InputError, UsageError
from lungrisk.people.bands import refuse_many
from lungrisk.people.variable import plain_name
from lungrisk.stats.cox_search import backward
from lungrisk.wording import listed


class CoxRecipe(Recipe):
    name = "cox"
    opening = "We fitted a Cox proportional hazards model to all follow-up"
    takes = ("predictors", "ties", "strata", "select", "shrink")
    lets_death_compete = True

    def wanted(self, named: Sequence[str]) -> dict[str, bool]:
        if not named:
            raise UsageError('The cox recipe needs --predictors, such as "age,sex,SQRT(pack_years)".')
        return super().wanted(named)

    def selects(self, settings: Settings) -> bool:
        if settings.select == "forward":
            raise UsageError(f"The {self.name} recipe takes --select backward or none.")
        return settings.select == "backward" or (settings.select is None and not settings.predictors)

    def fit(self, sets: Sequence[TrainingData], context: FitContext) -> Fitted:
        first, notes = sets[0], list[str]()
        horizons, strata = context.horizons(first), _strata(first, context)
        candidates = [term for it in context.predictors for term in terms_of(it, first)]
        selects = self.selects(context.settings)
        own = pooled_fit(candidates, [first] if selects else sets, context, notes)
        if selects:
            own = pooled_fit(_selected(own.terms, sets, context, notes), sets, context, notes)
        methods = [
            f"{self.opening}, with {ties_of(context)} and Breslow's baseline hazard.",
            f"The {'candidate ' if notes else ''}predictors were {listed(one.text for one in context.predictors)}.",
            *notes,
        ]
        if notes:
            methods.append(f"The final terms were {listed(term.text for term in own.terms)}.")
        if context.strata:
            methods.append(f"Each level of {context.strata.name} had its own baseline hazard.")
        notes += _references(own.terms, first, context)
        tables = {"proportional_hazards": own.proportionality}
        content: dict[str, Any] = {"type": "cox"}

        def hazard(
            terms: list[Term], coefficients: Floats, means: Floats, of: Sequence[TrainingData]
        ) -> dict[str, Any]:
            centre = float(means @ coefficients)
            hazards = baseline_hazards(predictor_of(terms, coefficients, centre), of, context, horizons)
            survivals = [by_horizon(horizons, it) for it in hazards]
            baseline = (
                {"strata": dict(zip(strata, survivals, strict=True))} if strata else {"baseline_survival": survivals[0]}
            )
            pairs = zip(terms, coefficients.tolist(), strict=True)
            return {"centre": centre, "coefficients": {term.text: it for term, it in pairs}, **baseline}

        deaths, on_deaths = Derived(sets, for_other_death), list[str]()
        if not self.lets_death_compete:
            notes.append(IGNORES_DEATH)
        elif context.design.method != "aj" or not deaths[0].is_case.any():
            notes.append("Deaths from other causes do not compete in this model.")
        elif other := _other_death(own.terms, deaths, context, on_deaths):
            content["other_death"] = hazard(other.terms, other.coefficients, other.centre, deaths)
            tables["other_death_coefficients"] = other.rows()
        else:
            content["other_death"] = hazard([], np.zeros(0), np.zeros(0), deaths)
        notes += on_deaths
        methods += on_deaths or [CENSORS_DEATH]

        def shrunk(factor: float) -> Fitted:
            rows = [row | ({"shrunk": factor * row["estimate"]} if factor != 1 else {}) for row in own.rows()]
            return Fitted(
                content=hazard(own.terms, factor * own.coefficients, own.centre, sets) | content,
                parameters=len(candidates),
                tables={"coefficients": rows, **tables},
                notes=notes,
                methods=methods,
                linear_predictor=predictor_of(own.terms, own.coefficients, float(own.centre @ own.coefficients)),
                shrunk=shrunk,
            )

        return shrunk(1)


def _references(terms: list[Term], people: TrainingData, context: FitContext) -> list[str]:
    texts, groups = {it.text for it in terms}, {it.group for it in terms}
    categories = (it.variable for it in context.predictors if it.variable and it.variable.levels and it.text in groups)
    others = (equals(it, level) for it in categories for level in np.unique(people.values[it.name]))
    references = listed(it for it in others if it not in texts)
    return [f"Hazard ratios are against {references}."] * bool(references)


def _strata(people: TrainingData, context: FitContext) -> list[str]:
    """Their conditions."""
    if context.strata is None:
        return []
    values = people.values[context.strata.name]
    refuse_many(context.strata.name, len(levels := np.unique(values).tolist()))
    for level in levels:
        if not people.is_case[values == level].any():
            raise InputError(
                f"There is no case in the stratum {equals(context.strata, level)}, so its risk would be 0. "
                "Merge it with another, or leave it out with --where."
            )
        if not people.take(values == level).follow_up.reaches(context.design.horizon):
            raise InputError(
                f"The stratum {equals(context.strata, level)} is not followed to the horizon. Merge it with "
                "another, or give a shorter --horizon."
            )
    return [equals(context.strata, it) for it in levels]


def _selected(terms: list[Term], sets: Sequence[TrainingData], context: FitContext, notes: list[str]) -> list[Term]:
    """Those that backward selection keeps in at least half of the sets."""
    groups, votes = columns_by_group(terms), Counter[str]()
    for number, people in enumerate(sets, 1):
        context.on_step(f"Selecting: {number} of {len(sets)}")
        votes.update(backward(people.table([it.of for it in terms]), risk_sets(people, context), groups))
    kept = [it for it in groups if 2 * votes[it] >= len(sets)] or [votes.most_common(1)[0][0]]
    dropped = listed(group for group in groups if group not in kept) or "nothing"
    rule = f", keeping what at least half of the {len(sets)} imputed sets kept," if len(sets) > 1 else ""
    notes.append(f"Backward selection by AIC{rule} dropped {dropped}.")
    return [it for it in terms if it.group in kept]


def _other_death(
    terms: list[Term], deaths: Sequence[TrainingData], context: FitContext, notes: list[str]
) -> Pooled | None:
    remarks: list[str] = []
    try:
        fit = pooled_fit([replace(it, is_named=False) for it in terms], deaths, context, remarks)
    except InputError:
        notes.append("Deaths from other causes were too few to model, so they compete at one rate for everyone.")
        return None
    but = ", except as follows" if remarks else ""
    notes.append(f"Deaths from other causes compete, through a second Cox model with the same terms{but}.")
    notes += qualified("In the model of other deaths", remarks)
    return fit


_LOGGED = ("pack_years", "quit_years", "bmi", "indoor_smoke_hours")
_OF_HUNT = ("age", "sex", "pack_years", "cigarettes_per_day", "quit_years", "bmi", "indoor_smoke_hours", "daily_cough")


def _as_in_hunt(text: str) -> str:
    return f"LN({plain_name(text)} + 1)" if plain_name(text) in _LOGGED else text


class HuntRecipe(CoxRecipe):
    name = "hunt"
    opening = "Following Røe 2019, we fitted a Cox proportional hazards model to all follow-up of ever-smokers"
    predictors = tuple(map(_as_in_hunt, _OF_HUNT))
    required = ("smoking_status",)
    lets_death_compete = False
    only_smokers = shrinks = True
    # The paper calls a risk high above the 16th percentile of the cases.
    sensitivities = (0.84,)

    def default_id(self, settings: Settings) -> str:
        return "local_hunt" + "_reduced" * (set() < set(map(_as_in_hunt, settings.predictors)) < set(self.predictors))

    def wanted(self, named: Sequence[str]) -> dict[str, bool]:
        return dict.fromkeys(map(_as_in_hunt, named), True) or dict.fromkeys(self.predictors, False)
