"""The verb `plan`, and its result."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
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
    distinct_names,
    each,
    figure_formats,
    split,
    table_formats,
)
from lungrisk.api.output import as_callers_tables
from lungrisk.api.reporting import resample_reporter
from lungrisk.api.results import ResultWithReport
from lungrisk.api.study_writing import VerbCall
from lungrisk.cohorts.design import DEFAULT_IMPUTATIONS, DEFAULT_SEED
from lungrisk.errors import UsageError
from lungrisk.files.formats.pandas import is_pandas
from lungrisk.models.model import ModelAt
from lungrisk.planning.findings import PlanFindings, disclosed_plan
from lungrisk.planning.job import PlanDesign, run_plan
from lungrisk.planning.scenario import Scenario, read_scenario, scenario_of
from lungrisk.planning.strategies import strategies_of
from lungrisk.report.plan_files import PLAN_FILES, plan_files, plan_results, plan_tables
from lungrisk.report.plan_words import plan_summary
from lungrisk.report.record import InputFile, Run, check_report_folder
from lungrisk.results.disclosure import Disclosure
from lungrisk.scoring.request import Request
from lungrisk.validation.comparison import OnResample


class Planning(ResultWithReport):
    """The result of `plan`: what each strategy yields and costs.

    Print it for the main totals; a notebook shows the whole report.
    """

    def __init__(self, findings: PlanFindings, call: VerbCall, run: Run, *, as_pandas: bool) -> None:
        super().__init__(call, run, as_pandas=as_pandas)
        self._findings = findings

    @property
    def results(self) -> Any:
        """Every total, ratio and share in one long table, as in `results.csv`."""
        return self._as_callers(plan_results(self._findings))

    @property
    def tables(self) -> dict[str, Any]:
        """The tables of the report, by the names they have in `tables/`."""
        return as_callers_tables(plan_tables(self._findings), as_pandas=self._as_pandas)

    def __repr__(self) -> str:
        return plan_summary(self._findings)

    def _make_files(self) -> dict[str, bytes]:
        return plan_files(self._findings, self._run)


@checked_call
def plan(
    data: Data,
    *,
    criteria: Names = None,
    sweep: Names = None,
    match: Models = None,
    ages: Names = None,
    scenario: FilePath | Mapping[str, Any] | None = None,
    models: Models = None,
    output: FilePath | None = None,
    by: Names = None,
    missing: str = "impute",
    imputations: int | None = None,
    seed: int = DEFAULT_SEED,
    weights: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    unweighted: bool = False,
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
    on_resample: OnResample | None = None,
) -> Planning:
    """Estimate what screening strategies would yield and cost in a population, against no screening.

    The options are those of `lungrisk plan`. `scenario` is a TOML file, or a dict with its keys. With `output`, the
    result is also saved to that folder.
    """
    arguments = dict(locals())
    call = VerbCall.of(plan, arguments)
    figures_of_user, scenario_file = _scenario_and_file(scenario)
    strategies = strategies_of(chosen_rules(criteria), each(sweep), chosen_models(match) or (), split(ages), _one_model)
    design = PlanDesign(
        by=distinct_names(by),
        missing=missing,
        imputations=DEFAULT_IMPUTATIONS if imputations is None else imputations,
        seed=seed,
        weights=weights,
        strata=strata,
        cluster=cluster,
        unweighted=unweighted,
        uptake_column=figures_of_user.uptake if isinstance(figures_of_user.uptake, str) else None,
    )
    disclosure, formats = Disclosure.asked_for(min_cell), (figure_formats(figures), table_formats(tables))
    named = (*(chosen_models(models) or ()), *(strategy.model for strategy in strategies if strategy.model))
    with opened(data, Request(models=named), Reading.among(arguments)) as (table, request):
        paths = [*input_files(table, request), *scenario_file]
        if output is not None:
            check_report_folder(as_path(output), "plan", PLAN_FILES, paths)
            call.check_folder(as_path(output))
        inputs = tuple(map(InputFile.of, paths))
        on_resample = on_resample or resample_reporter()
        findings = run_plan(
            table, request, design, strategies, figures_of_user, on_progress=on_progress, on_resample=on_resample
        )
    if disclosure:
        findings = disclosed_plan(findings, disclosure)
    asked = {name: arguments[name] for name in ("separator", "encoding", "sheet", "date_order")}
    run = Run(inputs, {"assume": list(request.assume), **asked}, *formats)
    result = Planning(findings, call, run, as_pandas=is_pandas(data))
    if output is not None:
        result.save(output)
    return result


def _scenario_and_file(scenario: object) -> tuple[Scenario, list[Path]]:
    if isinstance(scenario, str | PathLike):
        return read_scenario(as_path(scenario)), [as_path(scenario)]
    if scenario is not None and not isinstance(scenario, Mapping):
        raise UsageError(f"scenario takes a TOML file's path, or a dict of its keys, not a {type(scenario).__name__}.")
    return scenario_of(scenario or {}), []


def _one_model(name: str) -> ModelAt:
    models = chosen_models(name) or ()
    if len(models) != 1:
        raise UsageError(f"Each --sweep takes one model, not {name}. Repeat the option for another.")
    return models[0]
