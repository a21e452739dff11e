"""The verbs `develop` and `recalibrate`, and their result."""

import json
import shutil
import weakref
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from lungrisk.api.calls import checked_call
from lungrisk.api.opening import Data, Joined, Reading, input_files, opened
from lungrisk.api.options import (
    Assume,
    Day,
    FilePath,
    Models,
    Names,
    as_path,
    chosen_models,
    chosen_rules,
    each,
    figure_formats,
    table_formats,
)
from lungrisk.api.output import as_callers_tables
from lungrisk.api.reporting import step_reporter
from lungrisk.api.results import ResultWithReport
from lungrisk.api.study_options import Shares, design_among, for_a_study
from lungrisk.api.study_writing import VerbCall
from lungrisk.cohorts.design import DEFAULT_SEED
from lungrisk.development.disclosed import disclosed_development
from lungrisk.development.job import develop_model
from lungrisk.development.model_file import MODEL_FILE_NAME
from lungrisk.development.predictors import split_predictors
from lungrisk.development.recipe import Recipe
from lungrisk.development.recipes.boosting import OwlRecipe
from lungrisk.development.recipes.canpredict import CanPredictRecipe
from lungrisk.development.recipes.cox import CoxRecipe, HuntRecipe
from lungrisk.development.recipes.mechanistic import KnokeRecipe, TsceRecipe
from lungrisk.development.recipes.updating import UpdateRecipe
from lungrisk.development.settings import Settings
from lungrisk.errors import UsageError
from lungrisk.files.formats.pandas import is_pandas
from lungrisk.models.catalogue import DEFAULT_HORIZON
from lungrisk.report.development import DEVELOPMENT_FILES, DevelopmentReport
from lungrisk.report.record import InputFile, Run, check_report_folder, study_files
from lungrisk.report.tables import results_table
from lungrisk.results.disclosure import Disclosure
from lungrisk.scoring.request import Request
from lungrisk.stats.outcome import Method
from lungrisk.stats.risk_sets import Ties
from lungrisk.wording import listed

RECIPES: dict[str, type[Recipe]] = {
    recipe.name: recipe for recipe in (CoxRecipe, CanPredictRecipe, OwlRecipe, HuntRecipe, TsceRecipe, KnokeRecipe)
}
_RECIPE_OPTIONS = ("ties", "strata", "select", "shrink", "fp_alpha", "tune")


class Development(ResultWithReport):
    """The result of `develop` or `recalibrate`: a new or updated model, which `models=` accepts.

    Print it for its estimates and performance; a notebook shows its report.
    """

    def __init__(self, report: DevelopmentReport, call: VerbCall, *, as_pandas: bool) -> None:
        super().__init__(call, report.run, as_pandas=as_pandas)
        self._report = report

    @property
    def model(self) -> dict[str, Any]:
        """The contents of `model.json`."""
        return deepcopy(self._report.developed.content)

    @property
    def results(self) -> Any:
        """The results of the model's validation, as in `results.csv`; None if it could not be judged."""
        study = self._report.developed.study
        return None if study is None else self._as_callers(results_table(study))

    @property
    def tables(self) -> dict[str, Any]:
        """The tables of its reports, by the names they have in `tables/`."""
        return as_callers_tables(self._report.tables, as_pandas=self._as_pandas)

    def __fspath__(self) -> str:
        """So a fit serves wherever its model file does."""
        return str(self._model_file)

    @cached_property
    def _model_file(self) -> Path:
        folder = mkdtemp(prefix="lungrisk-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        path = Path(folder, MODEL_FILE_NAME)
        path.write_text(json.dumps(self.model), encoding="utf-8")
        return path

    def save(self, folder: FilePath) -> Path:
        """Write the model, the reports and their tables. Returns the model file's path, which `models=` takes."""
        return super().save(folder).with_name(MODEL_FILE_NAME)

    def __repr__(self) -> str:
        return str(self._report)

    def _make_files(self) -> dict[str, bytes]:
        return self._report.files()


@checked_call
def develop(
    data: Data,
    *,
    recipe: str,
    predictors: Names = None,
    models: Models = None,
    ties: Ties | None = None,
    strata: str | None = None,
    select: str | None = None,
    shrink: bool | None = None,
    fp_alpha: float | None = None,
    tune: bool | None = None,
    leave_out: str | None = None,
    output: FilePath | None = None,
    id: str | None = None,
    holdout: float | None = None,
    holdout_where: str | None = None,
    criteria: Names = None,
    outcome: Names = None,
    horizon: float | None = None,
    method: Method = "aj",
    missing: str = "impute",
    imputations: int | None = None,
    impute_without_outcome: bool = False,
    seed: int = DEFAULT_SEED,
    by: Names = None,
    sensitivity: Shares = None,
    weights: str | None = None,
    cluster: str | None = None,
    unweighted: bool = False,
    subcohort: str | None = None,
    cohort_size: int | None = None,
    matched_set: str | None = None,
    whole_cohort: bool = False,
    resamples: int | None = None,
    min_cell: int | None = None,
    figures: Names = None,
    tables: Names = None,
    layout: FilePath | None = None,
    join: Joined = None,
    where: str | None = None,
    assume: Assume = None,
    as_of: Day = None,
    censor_date: Day = None,
    date_order: str | None = None,
    sheet: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    allow_repeated_ids: bool = False,
    on_progress: Callable[[int], None] | None = None,
    on_step: Callable[[str], None] | None = None,
) -> Development:
    """Fit a new model by a recipe, and compare it with `models` on the people held out, or by the bootstrap.

    The options are those of `lungrisk develop`. With `output`, the result is also saved to that folder. `on_step` is
    called with a description of each step of a long fit.
    """
    arguments = dict(locals())
    call = VerbCall.of(develop, arguments)
    if recipe not in RECIPES:
        raise UsageError(f"--recipe must be {listed(RECIPES, 'or')}, not {recipe}.")
    chosen = RECIPES[recipe]()
    # They leave the arguments, since these strata are a Cox model's and not a survey's.
    of_recipe = {name: arguments.pop(name) for name in _RECIPE_OPTIONS}
    of_recipe["predictors"] = split_predictors(each(predictors))
    for name, value in of_recipe.items():
        if value not in (None, ()) and name not in chosen.takes:
            raise UsageError(f"The {recipe} recipe takes no --{name.replace('_', '-')}. Leave it out.")
    if leave_out is not None:
        if not leave_out.strip():
            raise UsageError("--leave-out takes the name of one column, such as site.")
        if holdout is not None or holdout_where is not None:
            raise UsageError("--leave-out holds out each site in turn. Give it without --holdout and --holdout-where.")
        holdout = 0
    settings = Settings(id=id, holdout=holdout, holdout_where=holdout_where, whole_cohort=whole_cohort, **of_recipe)
    wanted = Request(models=chosen_models(models, float(horizon or DEFAULT_HORIZON)))
    return _run(call, chosen, settings, wanted, arguments)


@checked_call
def recalibrate(
    data: Data,
    *,
    models: Models,
    level: str | None = None,
    add: Names = None,
    rate: float | None = None,
    output: FilePath | None = None,
    id: str | None = None,
    holdout: float | None = None,
    holdout_where: str | None = None,
    criteria: Names = None,
    outcome: Names = None,
    horizon: float | None = None,
    method: Method = "aj",
    missing: str = "impute",
    imputations: int | None = None,
    impute_without_outcome: bool = False,
    seed: int = DEFAULT_SEED,
    by: Names = None,
    sensitivity: Shares = None,
    weights: str | None = None,
    cluster: str | None = None,
    unweighted: bool = False,
    subcohort: str | None = None,
    cohort_size: int | None = None,
    matched_set: str | None = None,
    whole_cohort: bool = False,
    resamples: int | None = None,
    min_cell: int | None = None,
    figures: Names = None,
    tables: Names = None,
    layout: FilePath | None = None,
    join: Joined = None,
    where: str | None = None,
    assume: Assume = None,
    as_of: Day = None,
    censor_date: Day = None,
    date_order: str | None = None,
    sheet: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    allow_repeated_ids: bool = False,
    on_progress: Callable[[int], None] | None = None,
    on_step: Callable[[str], None] | None = None,
) -> Development:
    """Update one model to a cohort, or to a registry's `rate` of cases per 100,000 people a year.

    `models` names the model. The options are those of `lungrisk recalibrate`. With `output`, the result is also saved
    to that folder.
    """
    arguments = dict(locals())
    call = VerbCall.of(recalibrate, arguments)
    added, bases = split_predictors(each(add)), chosen_models(models or [], horizon) or ()
    if len(bases) != 1:
        raise UsageError("Name the one model to recalibrate with -m, such as -m plcom2012.")
    if added and level == "overall":
        raise UsageError("Added predictors need a slope too. Leave out --level.")
    if rate is not None and (holdout or holdout_where):
        raise UsageError("With --rate, no outcome is read, so nobody is held out. Leave out that option.")
    arguments["horizon"] = horizon or (bases[0].horizon if bases[0].is_risk else DEFAULT_HORIZON)
    settings = Settings(
        id=id,
        holdout=holdout if rate is None else 0,
        holdout_where=holdout_where,
        whole_cohort=whole_cohort,
        predictors=added,
        level=level or ("slope" if added else "overall"),
        rate=rate,
    )
    # Any further model would narrow the comparison to the people whom it can score too.
    return _run(call, UpdateRecipe(bases[0], settings), settings, Request(models=bases), arguments)


def _run(
    call: VerbCall, recipe: Recipe, settings: Settings, wanted: Request, arguments: Mapping[str, Any]
) -> Development:
    """`arguments` are those of either verb."""
    if settings.holdout is not None and settings.holdout_where is not None:
        raise UsageError("Give --holdout or --holdout-where, not both.")
    data, output = arguments["data"], arguments["output"]
    of_figures, of_tables = figure_formats(arguments["figures"]), table_formats(arguments["tables"])
    design, disclosure = design_among(arguments), Disclosure.asked_for(arguments["min_cell"])
    if arguments["imputations"] is None:
        design = replace(design, imputations=recipe.imputations)
    wanted = for_a_study(replace(wanted, rules=chosen_rules(arguments["criteria"])), design)
    with opened(data, wanted, Reading.among(arguments)) as (table, request):
        paths = input_files(table, request)
        if output is not None:
            check_report_folder(as_path(output), call.verb, f"{DEVELOPMENT_FILES}|{study_files(of_tables)}", paths)
            call.check_folder(as_path(output))
        inputs = tuple(map(InputFile.of, paths))
        on_step = arguments["on_step"] or step_reporter()
        developed = develop_model(
            table, request, recipe, settings, design, on_progress=arguments["on_progress"], on_step=on_step
        )
    if disclosure:
        developed = disclosed_development(developed, disclosure)
    asked = {"layout": request.layout.name or None, "assume": list(request.assume)}
    report = DevelopmentReport(developed, Run(inputs, asked, of_figures, of_tables))
    result = Development(report, call, as_pandas=is_pandas(data))
    if output is not None:
        result.save(output)
    return result
