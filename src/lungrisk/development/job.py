"""From a table to a model file: split, fit, check, and judge on the people held out or by the bootstrap."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.cohorts.flow import Step
from lungrisk.development import cautions, checks, markers
from lungrisk.development.cox_fitting import proportionality
from lungrisk.development.developed import Developed
from lungrisk.development.fitting import fit_with_optimism, model_at_horizon
from lungrisk.development.judging import (
    MARKERS_NOT_JUDGED,
    AddedMarkers,
    with_its_cause,
    with_validation,
)
from lungrisk.development.judging_by_site import with_sites_left_out
from lungrisk.development.left_out_sites import find_sites
from lungrisk.development.model_file import ModelIdentity, content_of
from lungrisk.development.preparation import (
    Task,
    Training,
    flow_of,
    refuse_telling_levels,
    require_follow_up,
    task_for,
    training_for,
)
from lungrisk.development.recipe import FitContext, Fitted, Recipe, Row, say_nothing
from lungrisk.development.recipes.updating import MarkerFit, UpdateRecipe
from lungrisk.development.settings import Settings
from lungrisk.development.training import TrainingCounts, TrainingData, TrainingSets, training_in_words
from lungrisk.development.undeclared_samples import check_is_a_cohort
from lungrisk.errors import InputError, UsageError
from lungrisk.files.table import Table
from lungrisk.models.catalogue import RESULT_COLUMN, known_variables, published_models
from lungrisk.models.model import ModelAt
from lungrisk.results.identifying import SMALLEST_GROUP, shown_condition
from lungrisk.scoring.request import Request
from lungrisk.validation.design import StudyDesign
from lungrisk.validation.intake import remarks_on_reading
from lungrisk.wording import counted, listed, prefixed


def develop_model(
    table: Table,
    request: Request,
    recipe: Recipe,
    settings: Settings,
    design: StudyDesign,
    *,
    on_progress: Callable[[int], None] | None = None,
    on_step: Callable[[str], None] | None = None,
) -> Developed:
    """The request names the models to compare with, and must also read the design's variables."""
    model_id = _checked_id(settings.id or recipe.default_id(settings))
    task = task_for(table, request, recipe, settings, design, on_step or say_nothing)
    sites = find_sites(task, design.leave_out) if design.leave_out else None
    training = training_for(task, on_progress)
    developed, added = _trained(model_id, task, training)
    is_held_out, design_rows = training.split.is_held_out, training.split.case_cohort_rows
    if design_rows is not None:
        # The people held out, and each site, could not give their own weights.
        task = replace(task, table=replace(task.table, design_rows=design_rows.with_columns(kept=True)))
    # Judging reads the table again, and needs the memory.
    del training
    if task.outcome is None:
        return developed
    developed = with_validation(developed, task, is_held_out, added)
    return with_sites_left_out(developed, task, sites) if sites else developed


def _trained(model_id: str, task: Task, training: Training) -> tuple[Developed, AddedMarkers | None]:
    """The model, and all that its training people can say of it."""
    recipe, context, sets = task.recipe, training.context, training.sets
    design = context.design
    flow = flow_of(training, recipe)
    first = sets[0]
    require_follow_up(first, flow, task)
    refuse_telling_levels(first, context)
    on_sampling = []
    if task.outcome and not design.is_weighted and not context.settings.whole_cohort:
        on_sampling = check_is_a_cohort(task, training, task.outcome.event)

    if task.outcome:
        event = task.outcome.event
        counts = TrainingCounts(first.size, int(first.is_case.sum()), first.cases_within(design.horizon))
    else:
        event = (design.outcomes or recipe.outcomes)[0]
        counts = TrainingCounts(first.size, None, None)
    trained_on = training_in_words(counts, event, design.horizon)
    identity = ModelIdentity(model_id, event, population_in_words(trained_on, synthetic=training.synthetic))
    is_held_out = bool(training.split.is_held_out.any())
    fitted, tables = fit_with_optimism(recipe, sets, context, identity, is_tested=is_held_out or not task.outcome)
    content = content_of(identity, fitted, first, context)
    model = model_at_horizon(content, design)
    context.on_step("Checking the model")
    tables |= _checked(model, fitted, first, sets.recorded, recipe, context)
    tables["training_flow"] = [{"step": str(step), "people": people} for step, people in flow.items()]
    unused = list(_on_unused(task.absent, training.sparse, context, model))
    assumptions = task.plan.assumptions
    developed = Developed(
        recipe=recipe,
        settings=context.settings,
        design=design,
        content=content,
        model=model,
        tables={name: rows for name, rows in (fitted.tables | tables).items() if rows},
        reading=remarks_on_reading(task.table, task.plan),
        warnings=[
            *on_sampling,
            *fitted.warnings,
            *task.plan.hints,
            *_cautions(model, recipe, sets, flow, counts, tables),
        ],
        notes=[*unused, *fitted.notes],
        methods=[*fitted.methods, *unused],
        conditions=_shown_conditions(task),
        assumed=[str(assumption) for assumption in assumptions if assumption.variable.name in model.model.inputs],
        imputed=sets.imputer.targets if sets.imputer else [],
        synthetic=training.synthetic,
        is_held_out=is_held_out,
        why_not_held_out=training.why_not_held_out,
        counts=counts,
        trained_on=trained_on,
    )
    if not isinstance(fitted, MarkerFit):
        return developed, None

    def refit(people: TrainingData) -> markers.ModelPair:
        refitted = recipe.fit([people], replace(context, on_step=say_nothing))
        assert isinstance(refitted, MarkerFit)
        return _model_pair(identity, refitted, people, context)

    cross_validated = None if is_held_out else markers.cross_validated_risks(sets, refit, design)
    try:
        pair = replace(_model_pair(identity, fitted, first, context), with_marker=model)
    except InputError as error:
        return replace(developed, warnings=[*developed.warnings, with_its_cause(MARKERS_NOT_JUDGED, error)]), None
    return developed, AddedMarkers(fitted.effects, fitted.test, pair, cross_validated)


def _model_pair(
    identity: ModelIdentity, fit: MarkerFit, people: TrainingData, context: FitContext
) -> markers.ModelPair:
    # Its description counts nobody, so `--min-cell` has nothing to round in it.
    plain = ModelIdentity(f"{identity.id[:30].strip('_')}_no_marker", identity.outcome, "the same training people.")
    with_marker = content_of(identity, fit, people, context)
    without_marker = content_of(plain, fit.without_markers(), people, context)
    return markers.ModelPair(
        with_marker=model_at_horizon(with_marker, context.design),
        without_marker=model_at_horizon(without_marker, context.design),
        link=with_marker["link"],
        slope_ratio=with_marker["slope"] / without_marker["slope"],
    )


def population_in_words(trained_on: str, *, synthetic: bool) -> str:
    """As the model file has it."""
    return prefixed("Synthetic data: ", trained_on) if synthetic else trained_on


def _cautions(
    model: ModelAt,
    recipe: Recipe,
    sets: TrainingSets,
    flow: dict[Step, int],
    counts: TrainingCounts,
    tables: dict[str, list[Row]],
) -> Iterator[str]:
    yield from cautions.on_people_lost(flow)
    yield from cautions.on_missing_values(
        tables["training"], is_imputed=sets.imputer is not None, takes_gaps=not recipe.imputes
    )
    # A recalibration learns nothing from cases after the horizon.
    yield from cautions.on_sample_size(
        tables, counts.cases_within if isinstance(recipe, UpdateRecipe) else counts.cases
    )
    if sets.imputer:
        yield from sets.imputer.warnings(partial(_is_read, model, sets.recorded))


def _shown_conditions(task: Task) -> dict[str, str | None]:
    table, plan = task.table, task.plan
    shown: dict[str, str | None] = {"where": None, "holdout_where": None}
    if task.request.where and plan.where:
        shown["where"] = shown_condition(table, plan, task.request.where, plan.where)
    for holdout in plan.rules:
        shown["holdout_where"] = shown_condition(table, plan, holdout.rule.condition, holdout.condition)
    return shown


def _on_unused(absent: list[str], sparse: list[str], context: FitContext, model: ModelAt) -> Iterator[str]:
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
    """Whether the model reads this variable for any of these people."""
    needs_it = model.model.needed_by.get(name)
    return needs_it is None or bool(recorded.take(rows).table([needs_it]).any())


def _checked_id(name: str) -> str:
    if name in (*published_models(), *known_variables()) or RESULT_COLUMN.fullmatch(name):
        raise UsageError(
            f"{name} already names a published model or a variable, and a refit is neither. Give another --id."
        )
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or len(name) > 40:
        raise UsageError("--id must be up to 40 small letters and digits, joined by _, with a letter first.")
    return name


def _checked(
    model: ModelAt, fitted: Fitted, people: TrainingData, recorded: TrainingData, recipe: Recipe, context: FitContext
) -> dict[str, list[Row]]:
    def risks_at(horizon: float) -> Floats:
        return people.risks(replace(model, horizon=horizon))

    inputs = [name for name in model.model.inputs if name in people.values]
    tables = {
        "training": list(checks.describe_inputs(people, recorded, context, inputs)),
        "shapes": list(checks.shapes(model, fitted, people, context)),
    }
    if people.is_case.any():
        targets = context.design.sensitivity or recipe.sensitivities
        tables["thresholds"] = list(
            checks.thresholds(model.model, fitted.out_of_fold or risks_at, people, context, targets)
        )
    risks = people.risks(model)
    is_scored = ~np.isnan(risks)
    scored = people.take(is_scored)
    if fit := checks.cox_of_risks(risks[is_scored], scored):
        tables["sample_size"] = [checks.sample_size(fit, scored, fitted.parameters, model.horizon)]
        if "proportional_hazards" not in fitted.tables:
            tables["proportional_hazards"] = proportionality(fit, {"the risk as a whole": [0]}, scored)
    return tables
