"""From a table to the sets that a recipe is fitted to."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lungrisk.arrays import Bools
from lungrisk.cohorts.columns import NamedColumns
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.follow_up import OutcomeColumns, find_outcomes
from lungrisk.cohorts.imputation.histories import NEVER_IMPUTED, asked_of, with_relatives
from lungrisk.criteria.rules import Rule
from lungrisk.development.predictors import Predictor, Vocabulary
from lungrisk.development.recipe import FitContext, Recipe
from lungrisk.development.recipes.updating import UpdateRecipe
from lungrisk.development.settings import Settings
from lungrisk.development.training import HELD_OUT, HoldoutSplit, TrainingData, TrainingSets, imputer_for, split_people
from lungrisk.errors import InputError, UsageError
from lungrisk.files.table import Table
from lungrisk.models.catalogue import MADE_ELSEWHERE, known_variables, published_models
from lungrisk.models.model import ModelAt
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.results.identifying import SMALLEST_GROUP
from lungrisk.scoring.coverage import require_someone_scored
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.planning import checked_plan
from lungrisk.scoring.request import Request
from lungrisk.validation.analyses.description import DESCRIBED
from lungrisk.wording import listed, years

TRAINED_ON = "trained on"
_MOST_GAPS = 0.5


def planned_for(
    table: Table, request: Request, recipe: Recipe, settings: Settings, design: Design
) -> tuple[Plan, FitContext, list[str]]:
    """A plan that reads every predictor; and the inputs of the recipe's own that the file lacks."""
    names = Vocabulary(table, request, design.outcomes, settings.predictors)
    wanted = recipe.wanted(settings.predictors)
    # Of two spellings of one predictor, the user's comes later and stands.
    predictors = list(
        {(it := names.predictor(text, is_named=named)).node: it for text, named in wanted.items()}.values()
    )
    strata = names.variable(settings.strata) if settings.strata else None
    insisted = [
        *recipe.required,
        *(name for it in predictors if it.is_named for name in it.inputs),
        *([strata.name] if strata else []),
    ]
    bases = (recipe.base,) if isinstance(recipe, UpdateRecipe) else ()
    own = tuple(it for it in names.variables.values() if it.name not in VARIABLES)
    reader = replace(
        published_models()["knoke"], id="new", inputs=(*names.variables, *recipe.required), own_variables=own
    )
    rules = (Rule(HELD_OUT, "--holdout-where", settings.holdout_where),) if settings.holdout_where else ()
    plan = checked_plan(table, replace(request, rules=rules), (*bases, ModelAt(reader, design.horizon)))
    if bases:
        require_someone_scored(replace(plan, models=bases, rules=()), table, request)
    if absent := [it for it in insisted if it not in plan.available]:
        raise InputError(
            " ".join(
                [
                    f"{table.name} has no {listed(dict.fromkeys(absent), 'or')}, which this model needs.",
                    "Add that column, or map it with --layout.",
                    *plan.hints,
                ]
            )
        )
    lacking = [name for it in predictors for name in it.inputs if name not in plan.available]
    variables = known_variables() | names.variables | {it.name: it for one in bases for it in one.model.own_variables}
    kept = [it for it in predictors if plan.available.issuperset(it.inputs)]
    if not kept and not bases:
        raise InputError(
            f"{table.name} has none of the recipe's predictors: {listed(lacking)}. Map them with --layout."
        )
    context = FitContext(
        settings=settings,
        design=design,
        predictors=kept,
        strata=strata,
        variables=variables,
        rare_labels=names.rare_labels,
    )
    return replace(plan, models=()), context, list(dict.fromkeys(lacking))


def outcome_for(table: Table, plan: Plan, recipe: Recipe, design: Design) -> OutcomeColumns:
    if len(design.outcomes) > 1:
        raise UsageError("A model has one outcome. Give --outcome once.")
    events = design.outcomes or tuple(it for it in recipe.outcomes if it in plan.available)[:1]
    if not events:
        cure = ", or give a registry's --rate" * isinstance(recipe, UpdateRecipe)
        raise InputError(
            f"{table.name} has no outcome. Add lung_cancer with followup_years, or name a column with --outcome{cure}."
        )
    (outcome,), _ = find_outcomes(table.name, plan.available, replace(design, outcomes=events))
    if outcome.time is None and recipe.needs_times:
        raise InputError(f"The {recipe.name} recipe needs the time to each event. Add followup_years to {table.name}.")
    return outcome


def gathered(
    table: Table,
    request: Request,
    plan: Plan,
    outcome: OutcomeColumns | None,
    recipe: Recipe,
    context: FitContext,
    on_progress: Callable[[int], None] | None,
) -> tuple[HoldoutSplit, TrainingSets, FitContext, list[str]]:
    """The brief loses the recipe's own predictors that are mostly gaps; their inputs come last."""
    design, base = context.design, recipe.base.model if isinstance(recipe, UpdateRecipe) else None

    def needed_for(predictors: list[Predictor]) -> list[str]:
        of_base = (*base.inputs, *(it.variable for it in base.stand_ins.values())) if base else ()
        names = (*recipe.required, *(name for it in predictors for name in it.inputs), *of_base)
        return list(dict.fromkeys((*names, *([context.strata.name] if context.strata else []))))

    needed, at_hand = needed_for([*context.predictors]), plan.available | {it.variable.name for it in plan.assumptions}
    held = list(dict.fromkeys([*needed, *(it for it in (*with_relatives(needed), *DESCRIBED) if it in at_hand)]))
    named = NamedColumns.find(table, plan, design, request.layout.spelling)
    imputes = design.imputes and recipe.imputes
    split = split_people(
        table, plan, held, needed, outcome, design, context.settings, named, on_progress, imputes=imputes
    )
    people = split.training

    def is_mostly_gaps(name: str) -> bool:
        # Someone with a range has given an answer.
        gaps = np.isnan(np.fmax(people.values[name], np.fmax(*people.ranges.get(name, (np.nan, np.nan)))))
        gaps = gaps[np.broadcast_to(asked_of(name, people.values), people.size)]
        return (
            bool(gaps.size and gaps.mean() > (_MOST_GAPS if recipe.imputes else 0.99)) and name not in recipe.required
        )

    sparse = {it.text: [*filter(is_mostly_gaps, it.inputs)] for it in context.predictors if not it.is_named}
    context = replace(context, predictors=[it for it in context.predictors if not sparse.get(it.text)])

    def usable(people: TrainingData) -> Bools:
        return np.asarray(
            ~np.any([np.zeros(people.size, dtype=bool), *recipe.obstacles(people, context).values()], axis=0)
        )

    drawable: dict[str, Variable] = {
        name: it
        for name in held
        if (it := context.variables[name]).description != MADE_ELSEWHERE and name not in NEVER_IMPUTED
    }
    imputer = None
    if imputes and drawable and people.size and not usable(people).all():
        imputer = imputer_for(
            people, drawable, [it for it in needed_for([*context.predictors]) if it in drawable], design
        )
    sets = TrainingSets(
        people,
        usable,
        imputer if imputer and imputer.targets else None,
        design.imputations,
        plan.assumptions,
        lambda number, count: context.on_step(f"Imputing: {number} of {count}"),
    )
    return split, sets, context, list(dict.fromkeys(name for names in sparse.values() for name in names))


def flow_of(split: HoldoutSplit, sets: TrainingSets, recipe: Recipe, context: FitContext) -> Counter[str]:
    flow, people = split.flow.copy(), sets.completed(0)
    left = np.ones(people.size, dtype=bool)
    for reason, rows in recipe.obstacles(people, context).items():
        flow[f"left out: {reason}"], left = int((left & rows).sum()), left & ~rows
    return Counter({**+flow, TRAINED_ON: int(left.sum())})


def refuse_telling_levels(people: TrainingData, context: FitContext) -> None:
    """A label and its coefficient would go into the model file, and tell what became of those few."""
    for it in filter(None, (context.strata, *(one.variable for one in context.predictors))):
        if (it.levels and it.name not in known_variables()) or it is context.strata:
            levels, counts = np.unique(people.values[it.name], return_counts=True)
            if rare := [it.spell(level) for level in levels[(counts < SMALLEST_GROUP) & ~np.isnan(levels)]]:
                raise InputError(
                    f"Fewer than {SMALLEST_GROUP} training people have {it.name} = {listed(rare, 'or')}, so the "
                    "model could reveal their outcomes. Merge such categories, or leave them out with --where."
                )


def require_follow_up(people: TrainingData, flow: Counter[str], outcome: OutcomeColumns | None, design: Design) -> None:
    if not people.size:
        steps = "; ".join(f"{step} ({count:,})" for step, count in flow.items() if count)
        raise InputError(f"Nobody is left to train on: {steps}. Widen --where, or name other predictors.")
    if outcome and not people.follow_up.reaches(design.horizon):
        raise InputError(
            f"Too few are followed for {years(design.horizon)} to give a risk that far. "
            f"Give a --horizon of {people.follow_up.longest_horizon():g} or less."
        )
    if outcome and people.is_case.any() and not people.follow_up.is_case(design.horizon).any():
        raise InputError(f"There are no events within {years(design.horizon)}. Give a longer --horizon.")
    if people.is_case.all():
        raise InputError("Everyone whose outcome is known had the event. Give the others a 0, not a gap.")
