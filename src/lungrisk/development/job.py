"""From a table to a model file: split, fit, check, and judge on the people held out or by the bootstrap."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats
from lungrisk.cohorts.cohort import EVERYONE
from lungrisk.cohorts.flow import Step
from lungrisk.development import cautions, checks, markers, optimism
from lungrisk.development.cox_fitting import proportionality
from lungrisk.development.holdout import held_out_part
from lungrisk.development.left_out_sites import FEWEST_SITE_CASES, Sites, find_sites, site_tables
from lungrisk.development.model_file import ModelIdentity, content_of, model_of
from lungrisk.development.preparation import (
    Task,
    Training,
    flow_of,
    refuse_telling_levels,
    require_follow_up,
    task_for,
    training_for,
)
from lungrisk.development.recipe import FitContext, Fitted, Recipe, Row, column_of, say_nothing
from lungrisk.development.recipes.updating import MarkerEffect, MarkerFit, UpdateRecipe
from lungrisk.development.settings import Settings
from lungrisk.development.training import TrainingCounts, TrainingData, TrainingSets, training_in_words
from lungrisk.errors import InputError, UsageError
from lungrisk.files.table import Table
from lungrisk.models.catalogue import RESULT_COLUMN, known_variables, published_models
from lungrisk.models.model import ModelAt
from lungrisk.people.variable import plain_name
from lungrisk.results.identifying import SMALLEST_GROUP, shown_condition
from lungrisk.results.table import Tables
from lungrisk.scoring.problems import WrongColumnsError
from lungrisk.scoring.request import Request
from lungrisk.stats.added_value import PairedRisks
from lungrisk.validation.design import StudyDesign
from lungrisk.validation.findings import Analysis, Study
from lungrisk.validation.intake import Intake, remarks_on_reading, take_in
from lungrisk.validation.study import run_study
from lungrisk.wording import SentenceWithCounts, counted, listed, prefixed

APPARENT = "training people"
# The bootstrap's error matters less as the cohort grows.
_FEWEST_RESAMPLES, _PEOPLE_RESAMPLED = 25, 2_000_000
_LEAST_SHRINKAGE_FACTOR = 0.01
_MARKERS_NOT_JUDGED = "The model could not be compared with one that lacks the added predictors, so no gain is shown."


@dataclass(frozen=True, kw_only=True)
class Developed:
    recipe: Recipe
    settings: Settings
    design: StudyDesign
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
    # The people and cases, as numbers and as a sentence.
    counts: TrainingCounts
    trained_on: str
    # None if it could not be judged.
    study: Study | None = None
    # The study's widest analysis of the model alone.
    judged: Analysis | None = None
    # The limit of `--min-cell`, once that has been applied.
    min_cell: int = 0


@dataclass(frozen=True)
class _Markers:
    """What it takes to judge the predictors of `--add`."""

    effects: list[MarkerEffect]
    test: stats.Estimate
    pair: markers.ModelPair
    # With nobody held out. They are worked out as they are read.
    cross_validated: Iterator[PairedRisks] | None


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
    is_held_out = training.split.is_held_out
    # Judging reads the table again, and needs the memory.
    del training
    if task.outcome is None:
        return developed
    developed = _judged(developed, task, is_held_out, added)
    return _with_sites_left_out(developed, task, sites) if sites else developed


def _trained(model_id: str, task: Task, training: Training) -> tuple[Developed, _Markers | None]:
    """The model, and all that its training people can say of it."""
    recipe, context, sets = task.recipe, training.context, training.sets
    design = context.design
    flow = flow_of(training, recipe)
    first = sets[0]
    require_follow_up(first, flow, task)
    refuse_telling_levels(first, context)

    if task.outcome:
        event = task.outcome.event
        counts = TrainingCounts(first.size, int(first.is_case.sum()), first.cases_within(design.horizon))
    else:
        event = (design.outcomes or recipe.outcomes)[0]
        counts = TrainingCounts(first.size, None, None)
    trained_on = training_in_words(counts, event, design.horizon)
    identity = ModelIdentity(model_id, event, population_in_words(trained_on, synthetic=training.synthetic))
    is_held_out = bool(training.split.is_held_out.any())
    fitted, tables = _fitted(recipe, sets, context, identity, is_tested=is_held_out or not task.outcome)
    content = content_of(identity, fitted, first, context)
    model = _at_horizon(content, design)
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
            *cautions.on_sampling(counts, event, is_weighted=design.is_weighted),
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
        return replace(developed, warnings=[*developed.warnings, _with_its_cause(_MARKERS_NOT_JUDGED, error)]), None
    return developed, _Markers(fitted.effects, fitted.test, pair, cross_validated)


def _model_pair(
    identity: ModelIdentity, fit: MarkerFit, people: TrainingData, context: FitContext
) -> markers.ModelPair:
    # Its description counts nobody, so `--min-cell` has nothing to round in it.
    plain = ModelIdentity(f"{identity.id[:30].strip('_')}_no_marker", identity.outcome, "the same training people.")
    with_marker = content_of(identity, fit, people, context)
    without_marker = content_of(plain, fit.without_markers(), people, context)
    return markers.ModelPair(_at_horizon(with_marker, context.design), _at_horizon(without_marker, context.design))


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


def _at_horizon(content: dict[str, Any], design: StudyDesign) -> ModelAt:
    model = model_of(content)
    return ModelAt(model, model.horizons.nearest(design.horizon))


def _fitted(
    recipe: Recipe, sets: TrainingSets, context: FitContext, identity: ModelIdentity, *, is_tested: bool
) -> tuple[Fitted, dict[str, list[Row]]]:
    """With its optimism, where nobody is held out or where that gives the shrinkage."""
    fitted = recipe.fit(sets, context)
    design = context.design
    shrinks = recipe.shrinks if context.settings.shrink is None else context.settings.shrink
    if is_tested and not shrinks:
        return fitted, {}

    def evaluator_of(fitted: Fitted, trained_on: TrainingData) -> optimism.Evaluator:
        model = _at_horizon(content_of(identity, fitted, trained_on, context), design)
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


def _judged(developed: Developed, task: Task, is_held_out: Bools, added: _Markers | None) -> Developed:
    """With its validation: on the people held out, or else on those that it was trained on."""
    study, warnings = _study_or_why_not(developed, task, is_held_out, added)
    judged = widest_analysis(study)
    tables = dict(developed.tables)
    if judged and developed.is_held_out:
        warnings += cautions.on_test_set(judged)
    elif judged:
        tables["optimism"] = optimism.from_validation(tables["optimism"], judged, developed.model.column)
    return replace(developed, study=study, judged=judged, tables=tables, warnings=[*developed.warnings, *warnings])


def widest_analysis(study: Study | None) -> Analysis | None:
    analyses = study.cohorts[0].analyses if study else []
    return max(analyses, key=lambda analysis: analysis.population == EVERYONE, default=None)


def _study_or_why_not(
    developed: Developed, task: Task, is_held_out: Bools, added: _Markers | None
) -> tuple[Study | None, list[str]]:
    """A rival that cannot be run does not keep the model from being judged."""
    request = task.request
    warnings: list[str] = []
    if request.models:
        try:
            return _study(developed, task, request, is_held_out, added)
        except InputError as error:
            failure = "The models of -m could not be compared with it."
            warnings.append(_with_its_cause(failure, error))
            request = replace(request, models=())
    try:
        study, on_markers = _study(developed, task, request, is_held_out, added)
        return study, [*warnings, *on_markers]
    except InputError as error:
        failure = "The model could not be judged."
        if developed.is_held_out:
            failure = (
                "The model could not be judged on the people held out. Hold out people like those trained on, who "
                "have events."
            )
        return None, [_with_its_cause(failure, error)]


def _with_its_cause(failure: str, error: InputError) -> str:
    """For the report, which holds nobody's values."""
    if isinstance(error, WrongColumnsError):
        return f"{failure} A column cannot be used as it is; `lungrisk check` on those people says which."
    return SentenceWithCounts(f"{failure} {error}", failure)


def _study(
    developed: Developed, task: Task, request: Request, is_held_out: Bools, added: _Markers | None
) -> tuple[Study, list[str]]:
    """With a warning if the markers cannot be judged."""
    model, on_step = developed.model, task.context.on_step
    on_step("Judging the model")
    new_models = (added.pair.without_marker, model) if added else (model,)
    if request.models == ():
        request = replace(request, models=new_models)
    else:
        request = replace(request, extras=(*request.extras, *new_models))
    design = replace(developed.design, outcomes=(developed.content["outcome"],), lead=model.column, resamples=0)
    if developed.is_held_out:
        intake = take_in(held_out_part(task.table, is_held_out), request, design, name="held out")
    else:
        intake = take_in(task.table, request, design, name=APPARENT)
        fitted_here = (*intake.source.fitted_here, *(new.column for new in new_models))
        intake = replace(intake, source=replace(intake.source, fitted_here=fitted_here))

    def on_set(what: str, done: int, total: int) -> None:
        on_step(f"Judging the model: {done} of {total}")

    study = run_study([intake], design, has_reference=False, on_resample=on_set)
    if added is None:
        return study, []
    on_step("Judging the marker")
    try:
        return _with_tables(study, _marker_tables(added, study, intake, task.recipe)), []
    except InputError as error:
        return study, [_with_its_cause(_MARKERS_NOT_JUDGED, error)]


def _marker_tables(added: _Markers, study: Study, intake: Intake, recipe: Recipe) -> Tables:
    assert isinstance(recipe, UpdateRecipe)
    by_set = added.cross_validated or markers.held_out_risks(intake, study.design, added.pair)
    threshold = markers.threshold_for(study, added.pair, recipe.base)
    return markers.marker_tables(added.effects, added.test, added.pair, by_set, threshold)


def _with_tables(study: Study, tables: Tables) -> Study:
    """They join its widest analysis of the new model."""
    widest, (alone, *others) = widest_analysis(study), study.cohorts
    analyses = [
        replace(analysis, tables=analysis.tables | tables) if analysis is widest else analysis
        for analysis in alone.analyses
    ]
    return replace(study, cohorts=(replace(alone, analyses=analyses), *others))


def _with_sites_left_out(developed: Developed, task: Task, sites: Sites) -> Developed:
    if developed.study is None:
        return developed
    warnings = list(developed.warnings)
    if sites.has_unplaced_people:
        warnings.append(f"Some people have no {developed.design.leave_out}. They train every model, and judge none.")
    by_site: dict[str, Analysis | None] = dict.fromkeys(sites.rows)
    for number, (site, is_at_site) in enumerate(sites.rows.items(), 1):
        task.context.on_step(f"Leaving out a site: {number} of {len(by_site)}")
        try:
            analysis = _judged_without(developed, task, site, is_at_site)
        except InputError as error:
            warnings.append(_with_its_cause(f"No model could be judged on {site}, so it is not pooled.", error))
            continue
        if analysis.events < FEWEST_SITE_CASES:
            failure = f"There are too few cases at {site} to judge a model, so it is not pooled."
            warnings.append(
                SentenceWithCounts(f"{failure} It has {analysis.events} of {FEWEST_SITE_CASES} needed.", failure)
            )
        else:
            by_site[site] = analysis
    study = _with_tables(developed.study, site_tables(by_site, developed.model))
    return replace(developed, study=study, judged=widest_analysis(study), warnings=warnings)


def _judged_without(developed: Developed, task: Task, site: str, is_at_site: Bools) -> Analysis:
    """The other people are read as a table of their own, so nothing can be learned from the site."""
    event = developed.content["outcome"]
    design = replace(developed.design, outcomes=(event,), by=(), sensitivity=())
    others = replace(held_out_part(task.table, ~is_at_site), name=f"{task.table.name} without {site}")
    task_without = task_for(others, task.request, task.recipe, task.context.settings, design, say_nothing)
    model = _model_alone(task_without, ModelIdentity(developed.model.model.id, event, "the other sites."))

    if design.cluster and plain_name(design.cluster) == plain_name(str(design.leave_out)):
        # Within one cluster, its people are the units.
        design = replace(design, cluster=None)
    design = replace(design, lead=model.column, resamples=0)
    at_site = replace(held_out_part(task.table, is_at_site), name=site)
    intake = take_in(at_site, replace(task.request, models=(model,), rules=()), design, name=site)
    analysis = widest_analysis(run_study([intake], design, has_reference=False))
    assert analysis is not None
    return analysis


def _model_alone(task: Task, identity: ModelIdentity) -> ModelAt:
    """Without the checks and tables that describe it."""
    training = training_for(task, None)
    context, first = training.context, training.sets[0]
    require_follow_up(first, flow_of(training, task.recipe), task)
    fitted, _ = _fitted(task.recipe, training.sets, context, identity, is_tested=True)
    return _at_horizon(content_of(identity, fitted, first, context), context.design)
