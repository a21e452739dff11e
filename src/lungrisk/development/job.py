"""From a table to a model file: split, fit, check, and judge on the people held out or by the bootstrap."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.cohorts.cohort import EVERYONE
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.sampling import design_for, without_body_weight
from lungrisk.development import cautions, checks, optimism
from lungrisk.development.cox_fitting import proportionality
from lungrisk.development.holdout import require_clusters, why_not_to_hold_out
from lungrisk.development.model_file import ModelIdentity, content_of, model_of
from lungrisk.development.preparation import (
    flow_of,
    gathered,
    outcome_for,
    planned_for,
    refuse_telling_levels,
    require_follow_up,
)
from lungrisk.development.recipe import FitContext, Fitted, Recipe, Row
from lungrisk.development.recipes.updating import UpdateRecipe
from lungrisk.development.settings import Settings
from lungrisk.development.training import TrainingData, TrainingSets, only
from lungrisk.errors import InputError, UsageError
from lungrisk.files.table import Table
from lungrisk.models.catalogue import RESULT_COLUMN, known_variables, published_models
from lungrisk.models.model import ModelAt
from lungrisk.people.vocabulary import outcome_name
from lungrisk.results.identifying import SMALLEST_GROUP, shown_condition
from lungrisk.scoring.request import Request
from lungrisk.validation.findings import Analysis, Study
from lungrisk.validation.intake import take_in
from lungrisk.validation.study import run_study
from lungrisk.wording import counted, listed, people_count, years

APPARENT = "training people"
# The bootstrap's error matters less as the cohort grows.
_FEWEST_RESAMPLES, _PEOPLE_RESAMPLED = 25, 2_000_000
_LEAST_SHRINKAGE_FACTOR = 0.01


@dataclass(frozen=True, kw_only=True)
class Developed:
    recipe: Recipe
    settings: Settings
    design: Design
    content: dict[str, Any]
    model: ModelAt
    tables: dict[str, list[Row]]
    # What the reader must know, and what they may want to.
    warnings: list[str]
    notes: list[str]
    # How the file was read.
    reading: tuple[str, ...]
    # How it was fitted.
    methods: list[str]
    conditions: dict[str, str | None]
    assumed: list[str]
    imputed: list[str]
    synthetic: bool
    is_held_out: bool
    # What a quarter of the people lacked, where for that reason nobody was held out.
    why_not_held_out: str | None
    # The people and cases, as a sentence.
    trained_on: str
    # None if it could not be judged.
    study: Study | None
    # The study's widest analysis of the model alone.
    judged: Analysis | None


@dataclass(frozen=True)
class Listeners:
    on_progress: Callable[[int], None] | None
    on_step: Callable[[str], None]


def develop_model(
    table: Table, request: Request, recipe: Recipe, settings: Settings, design: Design, told: Listeners
) -> Developed:
    """The request names the models to compare with, and must also read the design's variables."""
    model_id = _checked_id(settings.id or recipe.default_id(settings))
    request = without_body_weight(request, design)
    plan, planned, absent = planned_for(table, request, recipe, settings, design)
    design = design_for(table, plan, request, design)
    outcome = None if settings.rate else outcome_for(table, plan, recipe, design)
    planned = replace(planned, design=design, on_step=told.on_step)
    split, sets, context, sparse = gathered(table, request, plan, outcome, recipe, planned, told.on_progress)
    why_not_held_out = None
    if settings.holdout is None and not settings.holdout_where:
        why_not_held_out = why_not_to_hold_out(split, sets, design)
        settings = replace(settings, holdout=0 if why_not_held_out else settings.held_share)
    if why_not_held_out:
        del split, sets
        planned = replace(planned, settings=settings)
        split, sets, context, sparse = gathered(table, request, plan, outcome, recipe, planned, told.on_progress)
    if outcome:
        require_clusters(split, design)
    flow, first = flow_of(split, sets, recipe, context), sets[0]
    require_follow_up(first, flow, outcome, design)
    refuse_telling_levels(first, context)

    event = outcome.event if outcome else (design.outcomes or recipe.outcomes)[0]
    within, cases = first.cases_within(design.horizon), ""
    if outcome:
        cases = f", with {first.is_case.sum():,} cases of {outcome_name(event)}"
    if within < first.is_case.sum():
        cases += f" in all follow-up ({within:,} within {years(design.horizon)})"
    trained_on = f"{people_count(first.size)}{cases}."
    heading = ModelIdentity(model_id, event, f"Synthetic data: {trained_on}" if split.synthetic else trained_on)
    fitted, tables = _fitted(recipe, sets, context, heading, is_tested=bool(split.is_held_out.any()) or not outcome)
    content = content_of(heading, fitted, first, context)
    model = _at_horizon(content, design)
    told.on_step("Checking the model")
    tables |= _checked(model, fitted, first, split.training, recipe, context)
    tables["training_flow"] = [{"step": step, "people": it} for step, it in flow.items()]
    events = within if isinstance(recipe, UpdateRecipe) else int(first.is_case.sum())
    warnings = [
        *fitted.warnings,
        *plan.hints,
        *cautions.on_people_lost(flow, recipe.out_of_scope),
        *cautions.on_missing_values(tables["training"], is_imputed=bool(sets.imputer), takes_gaps=not recipe.imputes),
        *cautions.on_sample_size(tables, events if outcome else None),
    ]
    warnings += sets.imputer.warnings(partial(_is_read, model, split.training)) if sets.imputer else []
    imputed, is_held_out, synthetic = sets.imputer.targets if sets.imputer else [], split.is_held_out, split.synthetic
    del split, sets, first

    study = None
    if outcome is not None:
        study, obstacles = _validated(table, request, replace(design, outcomes=(event,)), model, is_held_out, told)
        warnings += obstacles
    analyses = study.cohorts[0].analyses if study else []
    judged = max(analyses, key=lambda analysis: analysis.population == EVERYONE, default=None)
    if judged and is_held_out.any():
        warnings += cautions.on_test_set(judged)
    elif judged:
        tables["optimism"] = optimism.from_validation(tables["optimism"], judged, model.column)
    unused = list(_unused(absent, sparse, context, model))
    shown = {"where": (request.where, plan.where)}
    shown["holdout_where"] = (settings.holdout_where, plan.rules[0].condition if plan.rules else None)
    return Developed(
        recipe=recipe,
        settings=settings,
        design=design,
        content=content,
        model=model,
        tables={name: rows for name, rows in (fitted.tables | tables).items() if rows},
        reading=plan.remarks,
        warnings=warnings,
        notes=[*unused, *fitted.notes],
        methods=[*fitted.methods, *unused],
        conditions={
            name: shown_condition(table, plan, text, node) if text and node else None
            for name, (text, node) in shown.items()
        },
        assumed=[str(it) for it in plan.assumptions if it.variable.name in model.model.inputs],
        imputed=imputed,
        synthetic=synthetic,
        is_held_out=bool(is_held_out.any()),
        why_not_held_out=why_not_held_out,
        trained_on=trained_on,
        study=study,
        judged=judged,
    )


def _unused(absent: list[str], sparse: list[str], context: FitContext, model: ModelAt) -> Iterator[str]:
    if absent:
        yield f"We could not use {listed(absent)}, which the file lacks."
    if sparse:
        yield f"We did not use {listed(sparse)}, which most people had no value of."
    for name, labels in context.rare_labels.items():
        if labels and name in model.model.inputs:
            yield (
                f"The model file omits {counted(len(labels), 'label')} of {name} that under {SMALLEST_GROUP} people "
                "have, so people with those get no risk."
            )


def _is_read(model: ModelAt, recorded: TrainingData, name: str, rows: Bools) -> bool:
    who = model.model.needed_by.get(name)
    return who is None or bool(recorded.take(rows).table([who]).any())


def _checked_id(name: str) -> str:
    if name in (*published_models(), *known_variables()) or RESULT_COLUMN.fullmatch(name):
        raise UsageError(
            f"{name} already names a published model or a variable, and a refit is neither. Give another --id."
        )
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or len(name) > 40:
        raise UsageError("--id must be up to 40 small letters and digits, joined by _, with a letter first.")
    return name


def _at_horizon(content: dict[str, Any], design: Design) -> ModelAt:
    model = model_of(content)
    return ModelAt(model, model.horizons.nearest(design.horizon))


def _fitted(
    recipe: Recipe, sets: TrainingSets, context: FitContext, heading: ModelIdentity, *, is_tested: bool
) -> tuple[Fitted, dict[str, list[Row]]]:
    """With its optimism, where nobody is held out or where that gives the shrinkage."""
    fitted, design = recipe.fit(sets, context), context.design
    shrinks = recipe.shrinks if context.settings.shrink is None else context.settings.shrink
    if is_tested and not shrinks:
        return fitted, {}

    def model_from(fitted: Fitted, people: TrainingData) -> ModelAt:
        return _at_horizon(content_of(heading, fitted, people, context), design)

    def judge_of(fitted: Fitted, trained_on: TrainingData) -> optimism.Judge:
        model, linear = model_from(fitted, trained_on), fitted.linear_predictor
        return lambda people: optimism.performance(
            people.risks(model), people, context, people.table([linear])[:, 0] if linear else None
        )

    first, quiet = sets[0], replace(context, on_step=lambda _: None)
    judge = judge_of(fitted, first)
    if fitted.out_of_fold:
        seen, unseen = judge(first), optimism.performance(fitted.out_of_fold(design.horizon), first, context)
        return fitted, {
            "optimism": [optimism.optimism_row(name, seen[name], seen[name] - unseen[name]) for name in seen]
        }
    resamples = design.resamples or min(max(_PEOPLE_RESAMPLED // first.size, _FEWEST_RESAMPLES), recipe.most_resamples)
    rows, on_failures = optimism.by_bootstrap(
        judge, lambda drawn: judge_of(recipe.fit([drawn], quiet), drawn), sets, context, resamples
    )
    if shrinks and fitted.shrunk:
        (slope,) = (row for row in rows if row["metric"] == optimism.SLOPE)
        factor = float(np.clip(slope["corrected"], _LEAST_SHRINKAGE_FACTOR, 1))
        source = f"the Cox slope corrected for optimism in {slope['resamples']} bootstrap resamples"
        if factor == slope["corrected"]:
            text = f"We multiplied the coefficients by {factor:.3f}, {source}, and estimated the baseline hazard again."
        elif factor == 1:
            text = f"We did not shrink the coefficients, because {source} was {slope['corrected']:.3f}."
        else:
            text = f"We shrank the coefficients to almost nothing, because {source} was {slope['corrected']:.3f}."
        fitted = fitted.shrunk(factor)
        fitted = replace(fitted, notes=[*fitted.notes, text], methods=[*fitted.methods, text])
    fitted = replace(fitted, notes=[*fitted.notes, *on_failures], methods=[*fitted.methods, *on_failures])
    # Where people are held out, they give the other figures.
    return fitted, {"optimism": [row for row in rows if not is_tested or row["metric"] == optimism.SLOPE]}


def _checked(
    model: ModelAt, fitted: Fitted, people: TrainingData, recorded: TrainingData, recipe: Recipe, context: FitContext
) -> dict[str, list[Row]]:
    def risks_at(horizon: float) -> Floats:
        return people.risks(replace(model, horizon=horizon))

    risks, targets = people.risks(model), context.design.sensitivity or recipe.sensitivities
    scored = people.take(~np.isnan(risks))
    tables = {
        "training": [
            *checks.described(people, recorded, context, [it for it in model.model.inputs if it in people.values])
        ],
        "shapes": [*checks.shapes(model, people, context, by_sex=fitted.content["type"] == "canpredict")],
    }
    if people.is_case.any():
        tables["thresholds"] = [
            *checks.thresholds(model.model, fitted.out_of_fold or risks_at, people, context, targets)
        ]
    if fit := checks.as_one_term(risks[~np.isnan(risks)], scored):
        tables["sample_size"] = [checks.sample_size(fit, scored, fitted.parameters, model.horizon)]
        if "proportional_hazards" not in fitted.tables:
            tables["proportional_hazards"] = proportionality(fit, {"the risk as a whole": [0]}, scored)
    return tables


def _validated(
    table: Table, request: Request, design: Design, model: ModelAt, is_held_out: Bools, told: Listeners
) -> tuple[Study | None, list[str]]:
    """With a warning of what stood in the way. A rival that cannot be run does not keep the model from being judged."""
    warnings = []
    if request.models:
        try:
            return _judged(table, request, design, model, is_held_out, told), []
        except InputError as error:
            warnings.append(f"The models of -m could not be compared with it. {error}")
            request = replace(request, models=())
    try:
        return _judged(table, request, design, model, is_held_out, told), warnings
    except InputError as error:
        where = " on the people held out. Hold out people like those trained on, who have events"
        return None, [f"The model could not be judged{where if is_held_out.any() else ''}. {error}"]


def _judged(
    table: Table, request: Request, design: Design, model: ModelAt, is_held_out: Bools, told: Listeners
) -> Study:
    told.on_step("Judging the model")
    name = "held out" if is_held_out.any() else APPARENT
    if request.models == ():
        request = replace(request, models=(model,))
    else:
        request = replace(request, extras=(*request.extras, model))
    design = replace(design, lead=model.column, resamples=0)
    intake = take_in(only(table, is_held_out) if is_held_out.any() else table, request, design, name=name)
    if not is_held_out.any():
        intake = replace(intake, source=replace(intake.source, fitted_here=(*intake.source.fitted_here, model.column)))
    on_set = partial(_on_set, told)
    return run_study([intake], design, has_reference=False, on_resample=on_set)


def _on_set(told: Listeners, what: str, done: int, total: int) -> None:
    told.on_step(f"Judging the model: {done} of {total}")
