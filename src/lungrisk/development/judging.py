"""Validate a new model, and any markers added to it: on the people held out, or on its training people."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from lungrisk import stats
from lungrisk.arrays import Bools
from lungrisk.cohorts.cohort import EVERYONE
from lungrisk.development import cautions, markers, optimism
from lungrisk.development.developed import Developed
from lungrisk.development.holdout import held_out_part
from lungrisk.development.preparation import (
    Task,
)
from lungrisk.development.recipe import Recipe
from lungrisk.development.recipes.updating import MarkerEffect, UpdateRecipe
from lungrisk.errors import InputError
from lungrisk.results.table import Tables
from lungrisk.scoring.problems import WrongColumnsError
from lungrisk.scoring.request import Request
from lungrisk.stats.added_value import PairedRisks
from lungrisk.validation.findings import Analysis, Study
from lungrisk.validation.intake import Intake, take_in
from lungrisk.validation.study import run_study
from lungrisk.wording import SentenceWithCounts

APPARENT = "training people"
MARKERS_NOT_JUDGED = "The model could not be compared with one that lacks the added predictors, so no gain is shown."


@dataclass(frozen=True)
class AddedMarkers:
    """What it takes to judge the predictors of `--add`."""

    effects: list[MarkerEffect]
    test: stats.Estimate
    pair: markers.ModelPair
    # With nobody held out. They are worked out as they are read.
    cross_validated: Iterator[PairedRisks] | None


def with_validation(developed: Developed, task: Task, is_held_out: Bools, added: AddedMarkers | None) -> Developed:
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
    developed: Developed, task: Task, is_held_out: Bools, added: AddedMarkers | None
) -> tuple[Study | None, list[str]]:
    """A rival that cannot be run does not keep the model from being judged."""
    request = task.request
    warnings: list[str] = []
    if request.models:
        try:
            return _study(developed, task, request, is_held_out, added)
        except InputError as error:
            failure = "The models of -m could not be compared with it."
            warnings.append(with_its_cause(failure, error))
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
        return None, [with_its_cause(failure, error)]


def with_its_cause(failure: str, error: InputError) -> str:
    """For the report, which holds nobody's values."""
    if isinstance(error, WrongColumnsError):
        return f"{failure} A column cannot be used as it is; `lungrisk check` on those people says which."
    return SentenceWithCounts(f"{failure} {error}", failure)


def _study(
    developed: Developed, task: Task, request: Request, is_held_out: Bools, added: AddedMarkers | None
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
        return with_tables(study, _marker_tables(added, study, intake, task.recipe)), []
    except InputError as error:
        return study, [with_its_cause(MARKERS_NOT_JUDGED, error)]


def _marker_tables(added: AddedMarkers, study: Study, intake: Intake, recipe: Recipe) -> Tables:
    assert isinstance(recipe, UpdateRecipe)
    by_set = added.cross_validated or markers.held_out_risks(intake, study.design, added.pair)
    threshold = markers.threshold_for(study, added.pair, recipe.base)
    return markers.marker_tables(added.effects, added.test, added.pair, by_set, threshold)


def with_tables(study: Study, tables: Tables) -> Study:
    """They join its widest analysis of the new model."""
    widest, (alone, *others) = widest_analysis(study), study.cohorts
    analyses = [
        replace(analysis, tables=analysis.tables | tables) if analysis is widest else analysis
        for analysis in alone.analyses
    ]
    return replace(study, cohorts=(replace(alone, analyses=analyses), *others))
