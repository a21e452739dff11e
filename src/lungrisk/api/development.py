"""The verbs `develop` and `recalibrate`, and their result."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack, cast

import polars as pl

from lungrisk.api.opening import Data, Reading, input_files, opened
from lungrisk.api.options import FilePath, Models, Names, as_path, chosen_models, chosen_rules, each, figure_formats
from lungrisk.api.validation import Judging, as_notebook_view, design_of
from lungrisk.development.job import Listeners, develop_model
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
from lungrisk.files.formats.pandas import is_pandas, to_pandas
from lungrisk.files.writing import write_folder
from lungrisk.models.catalogue import DEFAULT_HORIZON
from lungrisk.report.development import PERFORMANCE_FILE, DevelopmentReport
from lungrisk.report.record import InputFile, Run, check_report_folder, earlier_outputs
from lungrisk.report.tables import results_table
from lungrisk.scoring.request import Request
from lungrisk.stats.risk_sets import Ties
from lungrisk.wording import listed

RECIPES: dict[str, type[Recipe]] = {
    it.name: it for it in (CoxRecipe, CanPredictRecipe, OwlRecipe, HuntRecipe, TsceRecipe, KnokeRecipe)
}
_OWN_FILES = (MODEL_FILE_NAME, PERFORMANCE_FILE, "tables/training.csv")


class Development:
    """A new or updated model. Print it for its estimates and performance; a notebook shows its report."""

    def __init__(self, report: DevelopmentReport, *, as_pandas: bool) -> None:
        self._report, self._as_pandas = report, as_pandas

    @property
    def model(self) -> dict[str, Any]:
        """What `model.json` holds."""
        return deepcopy(self._report.found.content)

    @property
    def results(self) -> Any:
        """Those of its validation, as in `results.csv`; None if it could not be judged."""
        study = self._report.found.study
        return study and self._converted(results_table(study))

    @property
    def tables(self) -> dict[str, Any]:
        return {name: self._converted(table) for name, table in self._report.tables.items()}

    def save(self, folder: FilePath) -> Path:
        """Write the model, the reports and their tables. Returns the model file's path, which `models=` takes."""
        path, inputs = as_path(folder), [it.path for it in self._report.run.inputs]
        write_folder(
            path, self._files, earlier=earlier_outputs(path, _verb_of(self._report.found.recipe)), inputs=inputs
        )
        return path / MODEL_FILE_NAME

    def __repr__(self) -> str:
        return str(self._report)

    def _repr_html_(self) -> str:
        return as_notebook_view(self._files["report.html"])

    @cached_property
    def _files(self) -> dict[str, bytes]:
        return self._report.files()

    def _converted(self, table: pl.DataFrame) -> Any:
        return to_pandas(table) if self._as_pandas else table


class Options(Judging, total=False):
    """What both verbs take besides their own arguments."""

    id: str | None
    holdout: float | None
    holdout_where: str | None
    criteria: Names
    figures: Names
    output: FilePath | None
    on_progress: Callable[[int], None] | None
    on_step: Callable[[str], None] | None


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
    **options: Unpack[Options],
) -> Development:
    """Fit a model by a recipe, and judge it beside `models`: on the people held out, or by the bootstrap.

    The options are those of `lungrisk develop`. With `output`, the result is also saved to that folder. `on_step`
    is told in words what a long fit is doing.
    """
    if recipe not in RECIPES:
        raise UsageError(f"--recipe must be {listed(RECIPES, 'or')}, not {recipe}.")
    chosen = RECIPES[recipe]()
    own: dict[str, Any] = {
        "ties": ties,
        "strata": strata,
        "select": select,
        "shrink": shrink,
        "fp_alpha": fp_alpha,
        "tune": tune,
    }
    own["predictors"] = split_predictors(each(predictors))
    if strays := [name for name, it in own.items() if it not in (None, ()) and name not in chosen.takes]:
        raise UsageError(f"The {recipe} recipe takes no --{strays[0].replace('_', '-')}. Leave it out.")
    wanted = Request(models=chosen_models(models, float(options.get("horizon") or DEFAULT_HORIZON)))
    return _run(data, chosen, _settings(options, **own), wanted, options)


def recalibrate(
    data: Data,
    *,
    models: Models,
    level: str | None = None,
    add: Names = None,
    rate: float | None = None,
    **options: Unpack[Options],
) -> Development:
    """Update the one model of `models` to a cohort, or to a registry's `rate` of cases in 100,000 people a year.

    The options are those of `lungrisk recalibrate`.
    """
    horizon, added = options.get("horizon"), split_predictors(each(add))
    bases = chosen_models(models or [], horizon) or ()
    if len(bases) != 1:
        raise UsageError("Name the one model to recalibrate with -m, such as -m plcom2012.")
    if added and level == "overall":
        raise UsageError("Added predictors need a slope too. Leave out --level.")
    if rate is not None and (options.get("holdout") or options.get("holdout_where")):
        raise UsageError("With --rate, no outcome is read, so nobody is held out. Leave out that option.")
    options["horizon"] = horizon or (bases[0].horizon if bases[0].is_risk else DEFAULT_HORIZON)
    options["holdout"] = options.get("holdout") if rate is None else 0
    settings = _settings(options, predictors=added, level=level or ("slope" if added else "overall"), rate=rate)
    # Any further model would narrow the comparison to the people whom it can score too.
    return _run(data, UpdateRecipe(bases[0], settings), settings, Request(models=bases), options)


def _verb_of(recipe: Recipe) -> str:
    return "recalibrate" if isinstance(recipe, UpdateRecipe) else "develop"


def _settings(options: Options, **own: Any) -> Settings:
    share, condition = options.get("holdout"), options.get("holdout_where")
    if share is not None and condition is not None:
        raise UsageError("Give --holdout or --holdout-where, not both.")
    return Settings(id=options.get("id"), holdout=share, holdout_where=condition, **own)


def _run(data: Data, recipe: Recipe, settings: Settings, wanted: Request, options: Options) -> Development:
    design = design_of({name: it for name, it in options.items() if name in Judging.__annotations__})
    if options.get("imputations") is None:
        design = replace(design, imputations=recipe.imputations)
    reading = cast(
        Reading,
        {
            name: it
            for name, it in options.items()
            if name in Reading.__annotations__ or name not in Options.__annotations__
        },
    )
    output, formats = options.get("output"), figure_formats(options.get("figures"))
    if output is not None:
        check_report_folder(as_path(output), _verb_of(recipe), _OWN_FILES)
    rules = chosen_rules(options.get("criteria"))
    wanted = replace(
        wanted, rules=rules, imputes=design.imputes, common_horizon=design.horizon, also_read=design.variables
    )
    told = Listeners(options.get("on_progress"), options.get("on_step") or (lambda _: None))
    with opened(data, wanted, **reading) as (table, request):
        inputs = tuple(map(InputFile.of, input_files(table, request)))
        if output is not None:
            check_report_folder(as_path(output), _verb_of(recipe), _OWN_FILES, [file.path for file in inputs])
        found = develop_model(table, request, recipe, settings, design, told)
    asked = {"layout": request.layout.name or None, "assume": list(request.assume)}
    result = Development(DevelopmentReport(found, Run(inputs, asked, formats)), as_pandas=is_pandas(data))
    if output is not None:
        result.save(output)
    return result
