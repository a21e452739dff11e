"""The verb `validate`, and its result."""

import html
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Unpack, cast

import polars as pl

from lungrisk.api.opening import Data, Reading, input_files, opened, several
from lungrisk.api.options import FilePath, Models, Names, as_path, chosen_models, chosen_rules, figure_formats, split
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.imputation.histories import NEVER_IMPUTED
from lungrisk.cohorts.sampling import common_design
from lungrisk.errors import UsageError
from lungrisk.files.formats.pandas import is_pandas, to_pandas
from lungrisk.files.parts import is_pattern
from lungrisk.files.writing import write_folder
from lungrisk.models.catalogue import DEFAULT_HORIZON
from lungrisk.people.variable import plain_name
from lungrisk.report.record import InputFile, Run, check_report_folder, earlier_outputs
from lungrisk.report.summary import plain_summary
from lungrisk.report.tables import report_tables, results_table
from lungrisk.results.disclosure import Disclosure
from lungrisk.scoring.planning import sampled_plan
from lungrisk.scoring.request import Request
from lungrisk.stats.calibration import Interval
from lungrisk.stats.outcome import Method
from lungrisk.validation.comparison import OnResample
from lungrisk.validation.disclosed import disclosed_study
from lungrisk.validation.findings import Study
from lungrisk.validation.intake import Intake, take_in, with_mixed_weights_noted
from lungrisk.validation.study import COMBINED, run_study

_ALWAYS_WRITTEN = ("results.csv", "tables/flow.csv", "tables/cohort.csv")


class Validation:
    """The comparison of models on a cohort. Print it for the ranking; a notebook shows the whole report.

    Its tables are pandas frames if the data was one, and Polars frames otherwise.
    """

    def __init__(self, study: Study, run: Run, *, as_pandas: bool) -> None:
        self._study, self._run, self._as_pandas = study, run, as_pandas

    @property
    def results(self) -> Any:
        """Every scalar result in one long table, as in `results.csv`."""
        return self._converted(results_table(self._study))

    @property
    def tables(self) -> dict[str, Any]:
        """The tables of the report, by the names they have in `tables/`."""
        return {name: self._converted(table) for name, table in report_tables(self._study).items()}

    def save(self, folder: FilePath) -> Path:
        """Write the report, results, tables, figures and record of the run. Returns the report's path."""
        path = as_path(folder)
        inputs = [it.path for it in self._run.inputs]
        write_folder(path, self._files, earlier=earlier_outputs(path, "validate"), inputs=inputs)
        return path / "report.html"

    def __repr__(self) -> str:
        return plain_summary(self._study)

    def _repr_html_(self) -> str:
        return as_notebook_view(self._files["report.html"])

    @cached_property
    def _files(self) -> dict[str, bytes]:
        from lungrisk.report.page import report_files

        return report_files(self._study, self._run)

    def _converted(self, table: pl.DataFrame) -> Any:
        return to_pandas(table) if self._as_pandas else table


def as_notebook_view(page: bytes) -> str:
    """A frame keeps the report's styles from the notebook's."""
    text = html.escape(page.decode())
    return f'<iframe title="lungrisk report" srcdoc="{text}" style="width:100%;height:52rem;border:0"></iframe>'


class Judging(Reading, total=False):
    """What every verb that uses outcomes takes."""

    outcome: Names
    horizon: float | None
    method: Method
    missing: str
    imputations: int | None
    impute_without_outcome: bool
    by: Names
    weights: str | None
    cluster: str | None
    unweighted: bool
    sensitivity: float | str | Iterable[float | str] | None
    resamples: int | None
    seed: int | None


class Options(Judging, total=False):
    """What `validate` takes besides its own arguments."""

    off_target: bool
    cohort: str | None
    marker: str | None
    strata: str | None
    own_population: bool
    risk_groups: int | None
    eo_interval: Interval
    whole_follow_up: bool
    min_cell: int | None


def validate(
    data: "Data | Sequence[Data]",
    *,
    models: Models = None,
    criteria: Names = None,
    first_stage: str | None = None,
    figures: Names = None,
    output: FilePath | None = None,
    on_progress: Callable[[int], None] | None = None,
    on_resample: OnResample | None = None,
    **options: Unpack[Options],
) -> Validation:
    """Compare models, with one another and with rules, on people whose outcome is known.

    `data` is a path, or a pandas or Polars frame; or a list of them, to study side by side and combined. The
    options are those of `lungrisk validate`. With `output`, the result is also saved to that folder. `on_progress`
    is told the number of rows read so far, and `on_resample` what is being resampled, how many are done and of how
    many.
    """
    disclosure = Disclosure.asked_for(options.pop("min_cell", None))
    first = chosen_rules(first_stage or [])
    if len(first) > 1:
        raise UsageError("--first-stage takes one rule.")
    design = replace(design_of(options), first_stage=first[0].id if first else None)
    reading = cast(Reading, {name: it for name, it in options.items() if name not in _DESIGNING})
    wanted = Request(
        models=chosen_models(models, design.horizon),
        rules=(*(it for it in chosen_rules(criteria) if criteria is not None or it not in first), *first),
        imputes=design.imputes,
        common_horizon=design.horizon,
        also_read=design.variables,
    )
    sources, formats = several(data), figure_formats(figures)
    if not sources or (wanted.models == () and not wanted.rules):
        raise UsageError("There is no cohort, or nothing to validate. Name a model with -m, or leave -m out.")
    if first and sum(it.id == first[0].id for it in wanted.rules) > 1:
        raise UsageError(f"{first[0].id} is both the first stage and a rule of -c. Give one of them another name.")
    if len(sources) > 1 and several(reading.get("join")):
        raise UsageError('With several cohorts, each has its own joins. Put them in its layout: join = ["more.csv"].')
    if output is not None:
        check_report_folder(as_path(output), "validate", _ALWAYS_WRITTEN)

    intakes: list[Intake] = []
    inputs: list[InputFile] = []
    given = [_variables_in(it, wanted, reading) if design.imputes and len(sources) > 1 else set() for it in sources]
    for source, name, own in zip(sources, _cohort_names(sources), given, strict=True):
        elsewhere = frozenset().union(*given) - own
        with opened(source, replace(wanted, elsewhere=elsewhere), **reading) as (table, request):
            intakes.append(take_in(table, request, design, name=name, on_progress=on_progress))
            inputs += map(InputFile.of, input_files(table, request))
    if output is not None:
        check_report_folder(as_path(output), "validate", _ALWAYS_WRITTEN, [file.path for file in inputs])
    design, intakes = common_design([intake.design for intake in intakes]), with_mixed_weights_noted(intakes)
    study = run_study(intakes, design, has_reference=bool(wanted.models), on_resample=on_resample)
    if disclosure:
        study = disclosed_study(study, disclosure)
    asked = {
        "models": None if wanted.models is None else [it.column for it in wanted.models],
        "assume": list(request.assume),
        **{name: reading.get(name) for name in ("separator", "encoding", "sheet", "date_order")},
    }
    result = Validation(study, Run(tuple(dict.fromkeys(inputs)), asked, formats), as_pandas=is_pandas(sources[0]))
    if output is not None:
        result.save(output)
    return result


def _variables_in(source: Data, wanted: Request, reading: Reading) -> set[str]:
    """The predictors that a cohort could lend to the others."""
    with opened(source, wanted, **reading) as (table, request):
        return set(sampled_plan(table, request, request.models or ())[0].mapping.given) - set(NEVER_IMPUTED)


_DESIGNING = Options.__annotations__.keys() - Reading.__annotations__.keys()


def design_of(options: Mapping[str, Any]) -> Design:
    given: dict[str, Any] = {name: it for name, it in options.items() if name in _DESIGNING and it is not None}
    outcomes = (plain_name(name.removeprefix("column:")) for name in split(given.pop("outcome", None)))
    targets = given.pop("sensitivity", ())
    try:
        shares = map(
            float, split([str(it) for it in ([targets] if isinstance(targets, str | float | int) else targets)])
        )
        given |= {"sensitivity": tuple(dict.fromkeys(shares)), "horizon": float(given.get("horizon", DEFAULT_HORIZON))}
    except ValueError:
        raise UsageError("--horizon takes years, and --sensitivity shares such as 0.8,0.9.") from None
    by = {plain_name(name): name for name in split(given.pop("by", None))}
    return Design(outcomes=tuple(dict.fromkeys(outcomes)), by=tuple(by.values()), **given)


def _cohort_names(sources: "Sequence[Data]") -> list[str]:
    """Each file's name without its endings. Where two are the same, their folders tell them apart, or else numbers."""
    paths = [Path(fspath(it).rsplit("::", 1)[0]) if isinstance(it, str | PathLike) else Path("-") for it in sources]
    stems = [Path(it.stem).stem if it.suffix.lower() == ".gz" else it.stem for it in paths]
    names = ["cohort" if stem in ("", "-") or is_pattern(it) else stem for stem, it in zip(stems, paths, strict=True)]
    names = [
        f"{it.parent.name} {name}".strip() if names.count(name) > 1 else name
        for name, it in zip(names, paths, strict=True)
    ]
    is_taken = [names.count(name) > 1 or (name == COMBINED and len(names) > 1) for name in names]
    return [name + f" {number}" * taken for number, (name, taken) in enumerate(zip(names, is_taken, strict=True), 1)]
