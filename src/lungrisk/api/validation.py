"""The verb `validate`, and its result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from lungrisk.api.calls import checked_call
from lungrisk.api.opening import Data, Joined, Reading, input_files, opened, several
from lungrisk.api.options import (
    Assume,
    Day,
    FilePath,
    Models,
    Names,
    Years,
    as_path,
    assumed,
    chosen_models,
    figure_formats,
    table_formats,
)
from lungrisk.api.output import as_callers_tables
from lungrisk.api.reporting import resample_reporter
from lungrisk.api.results import ResultWithReport
from lungrisk.api.study_options import Shares, design_among, for_a_study, horizons_among, rules_and_first_stage
from lungrisk.api.study_writing import VerbCall
from lungrisk.cohorts.design import DEFAULT_SEED
from lungrisk.cohorts.imputation.histories import NEVER_IMPUTED
from lungrisk.errors import LungriskError, UsageError
from lungrisk.files.formats.pandas import is_pandas
from lungrisk.files.parts import is_pattern
from lungrisk.progress import step
from lungrisk.report.record import InputFile, Run, check_report_folder, study_files
from lungrisk.report.summary import plain_summary
from lungrisk.report.tables import report_tables, results_table
from lungrisk.results.disclosure import Disclosure
from lungrisk.scoring.planning import sampled_plan
from lungrisk.scoring.request import Request
from lungrisk.stats.calibration import Interval
from lungrisk.stats.outcome import Method
from lungrisk.validation.budget import study_budget
from lungrisk.validation.comparison import OnResample
from lungrisk.validation.design import StudyDesign, common_design
from lungrisk.validation.disclosed import disclosed_study
from lungrisk.validation.findings import Study
from lungrisk.validation.intake import Intake, require_times_for_horizons, take_in, with_mixed_weights_noted
from lungrisk.validation.sites import POOLED
from lungrisk.validation.study import COMBINED, run_study
from lungrisk.wording import years


class Validation(ResultWithReport):
    """The result of `validate`. Print it for the main results; a notebook shows the whole report.

    Its tables are pandas frames if the data was one, and Polars frames otherwise.
    """

    def __init__(self, study: Study, call: VerbCall, run: Run, *, as_pandas: bool) -> None:
        super().__init__(call, run, as_pandas=as_pandas)
        self._study = study

    @property
    def results(self) -> Any:
        """Every scalar result in one long table, as in `results.csv`."""
        return self._as_callers(results_table(self._study))

    @property
    def tables(self) -> dict[str, Any]:
        """The tables of the report, by the names they have in `tables/`."""
        return as_callers_tables(report_tables(self._study), as_pandas=self._as_pandas)

    def __repr__(self) -> str:
        return plain_summary(self._study)

    def _make_files(self) -> dict[str, bytes]:
        from lungrisk.report.page import report_files

        return report_files(self._study, self._run)


@checked_call
def validate(
    data: "Data | Sequence[Data] | Mapping[str, Data]",
    *,
    models: Models = None,
    criteria: Names = None,
    output: FilePath | None = None,
    outcome: Names = None,
    horizon: Years = None,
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
    resamples: int | None = None,
    min_cell: int | None = None,
    figures: Names = None,
    strata: str | None = None,
    first_stage: str | None = None,
    off_target: bool = False,
    cohort: str | None = None,
    own_population: bool = False,
    marker: str | None = None,
    risk_groups: int | None = None,
    eo_interval: Interval | None = None,
    whole_follow_up: bool = False,
    subcohort: str | None = None,
    cohort_size: int | None = None,
    matched_set: str | None = None,
    lag: float | None = None,
    censoring_by: Names = None,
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
) -> Validation:
    """Compare models, with one another and with rules, on people whose outcome is known.

    `data` is a path, or a pandas or Polars frame. To study several cohorts side by side, give a list, or a dict that
    names them. The options are those of `lungrisk validate`. With `output`, the result is also saved to that folder. If
    `horizon` is a list, the study is made at each horizon, and the first leads the report.

    `on_progress` is called with the number of rows read so far. `on_resample` is called with what is being resampled,
    the number of resamples done, and their total.
    """
    arguments = dict(locals())
    call = VerbCall.of(validate, arguments)
    rules, first_rule = rules_and_first_stage(criteria, first_stage)
    designs = [
        design_among(arguments | {"first_stage": first_rule, "horizon": one_horizon})
        for one_horizon in horizons_among(horizon)
    ]
    disclosure, formats = Disclosure.asked_for(min_cell), figure_formats(figures)
    of_tables = table_formats(tables)
    requests = {
        design: for_a_study(Request(models=chosen_models(models, design.horizon), rules=rules), design)
        for design in designs
    }
    wanted = requests[designs[0]]
    cohorts = _named_cohorts(data)
    if not cohorts or (wanted.models == () and not rules):
        raise UsageError("There is no cohort, or nothing to validate. Name a model with -m, or leave -m out.")
    if len(cohorts) > 1 and several(join):
        raise UsageError('With several cohorts, each has its own joins. Put them in its layout: join = ["more.csv"].')
    if output is not None:
        check_report_folder(as_path(output), "validate", study_files(of_tables))
        call.check_folder(as_path(output))

    intakes, inputs = _take_in_each(cohorts, requests, Reading.among(arguments), on_progress)
    on_resample = on_resample or resample_reporter()
    studies = []
    for design in designs:
        try:
            # Each horizon's people are let go once they have been studied.
            studies.append(_study_of(intakes.pop(design), disclosure, bool(wanted.models), on_resample))
        except LungriskError as error:
            if len(designs) == 1:
                raise
            raise type(error)(f"At the horizon of {years(design.horizon)}: {error}") from None
    study = replace(studies[0], further_horizons=tuple(studies[1:]))
    columns = dict.fromkeys(model.column for request in requests.values() for model in request.models or ())
    asked = {
        "models": None if wanted.models is None else list(columns),
        "assume": list(assumed(assume)),
        **{name: arguments[name] for name in ("separator", "encoding", "sheet", "date_order")},
    }
    as_pandas = any(map(is_pandas, cohorts.values()))
    result = Validation(study, call, Run(inputs, asked, formats, of_tables), as_pandas=as_pandas)
    if output is not None:
        result.save(output)
    return result


@step("Analysing")
def _study_of(
    intakes: Sequence[Intake], disclosure: Disclosure | None, has_reference: bool, on_resample: OnResample | None
) -> Study:
    design = common_design([intake.design for intake in intakes])
    study = run_study(with_mixed_weights_noted(intakes), design, has_reference=has_reference, on_resample=on_resample)
    return disclosed_study(study, disclosure) if disclosure else study


@step("Reading the people")
def _take_in_each(
    cohorts: "Mapping[str, Data]",
    requests: Mapping[StudyDesign, Request],
    reading: Reading,
    on_progress: Callable[[int], None] | None,
) -> tuple[dict[StudyDesign, list[Intake]], tuple[InputFile, ...]]:
    """Every cohort, for the design of each horizon. One opening serves them all, as a pipe can be read only once."""
    wanted = next(iter(requests.values()))
    can_borrow = wanted.imputes and len(cohorts) > 1
    variables = [_variables_in(cohort, wanted, reading) if can_borrow else set() for cohort in cohorts.values()]
    intakes: dict[StudyDesign, list[Intake]] = {design: [] for design in requests}
    inputs = list[InputFile]()
    for (name, cohort), its_variables in zip(cohorts.items(), variables, strict=True):
        elsewhere = frozenset().union(*variables) - its_variables
        with opened(cohort, replace(wanted, elsewhere=elsewhere), reading) as (table, request):
            for design, at_horizon in requests.items():
                scoring = replace(request, models=at_horizon.models, common_horizon=design.horizon)
                budget_for = partial(study_budget, earlier=[intake.gathered for intake in intakes[design]])
                intake = take_in(table, scoring, design, name=name, budget_for=budget_for, on_progress=on_progress)
                if len(requests) > 1:
                    require_times_for_horizons(intake)
                intakes[design].append(intake)
            inputs += map(InputFile.of, input_files(table, request))
    return intakes, tuple(dict.fromkeys(inputs))


def _variables_in(source: Data, wanted: Request, reading: Reading) -> set[str]:
    """The predictors that a cohort could lend to the others."""
    if isinstance(source, str | PathLike):
        path = fspath(source).rsplit("::", 1)[0]
        if path == "-" or as_path(path).is_fifo():
            raise UsageError(
                f"Cohorts that are imputed together are read twice, and {path} is a pipe. Save it as a file, or use "
                "--missing complete."
            )
    with opened(source, wanted, reading) as (table, request):
        return set(sampled_plan(table, request, request.models or ())[0].mapping.given) - set(NEVER_IMPUTED)


def _named_cohorts(data: "Data | Sequence[Data] | Mapping[str, Data]") -> "dict[str, Data]":
    if not isinstance(data, Mapping):
        cohorts = several(data)
        return dict(zip(_cohort_names(cohorts), cohorts, strict=True))
    for name in data:
        if not isinstance(name, str) or not name.strip() or name.lower() in (COMBINED, POOLED):
            raise UsageError(f"A cohort cannot be named {name!r}. Give each a name of its own, such as its site's.")
    return dict(data)


def _cohort_names(cohorts: "Sequence[Data]") -> list[str]:
    """Each file's name without its endings. Where two are the same, their folders tell them apart, or else numbers."""
    paths = [Path(fspath(data).rsplit("::", 1)[0] if isinstance(data, str | PathLike) else "-") for data in cohorts]
    names = list(map(_name_without_endings, paths))
    names = [
        f"{path.parent.name} {name}".strip() if names.count(name) > 1 else name
        for name, path in zip(names, paths, strict=True)
    ]
    taken = [*names, COMBINED, POOLED] if len(names) > 1 else names
    return [f"{name} {number}" if taken.count(name) > 1 else name for number, name in enumerate(names, 1)]


def _name_without_endings(path: Path) -> str:
    stem = Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
    return "cohort" if stem in ("", "-") or is_pattern(path) else stem
