"""`run.json`: what is needed to repeat a run and to audit it. It names no person and no folder."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lungrisk.cohorts.cohort import EVER_SMOKERS, EVERYONE, NOT_SCORED
from lungrisk.cohorts.flow import Stage, Step
from lungrisk.errors import UsageError
from lungrisk.files.targets import RECORD_FILE, REPORT_FILE, check_folder_target, record_text
from lungrisk.models.model import UNVERIFIED
from lungrisk.people.dates import spell_date
from lungrisk.report.tables import FITTED_HERE
from lungrisk.results.table import declared_tables
from lungrisk.validation.findings import Analysis, Findings, Study
from lungrisk.validation.sites_folders import verb_that_wrote
from lungrisk.version import __version__

_OWN_OUTPUT = re.compile(
    r"(report|performance)\.html|model\.json|results\.csv|tables\.docx|tables/\w+\.csv|figures/\w+\.(svg|pdf|png)"
)


@dataclass(frozen=True)
class InputFile:
    path: Path
    sha256: str

    @classmethod
    def of(cls, path: Path) -> "InputFile":
        with path.open("rb") as file:
            return cls(path.absolute(), hashlib.file_digest(file, "sha256").hexdigest())


@dataclass(frozen=True)
class Run:
    """What the findings do not say about how they were asked for."""

    inputs: tuple[InputFile, ...]
    options: Mapping[str, Any]
    # The formats of figures besides SVG.
    figures: tuple[str, ...] = ()
    # The formats of tables besides CSV.
    tables: tuple[str, ...] = ()


def record_path(output: Path) -> Path:
    """For a job whose output is one file."""
    return output.with_name(f"{output.name}.run.json")


def common_record(run: Run, outputs: Iterable[str], of_the_job: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "version": __version__,
        "libraries": {name: version(name) for name in ("numpy", "polars", "scipy")},
        "inputs": [{"file": file.path.name, "sha256": file.sha256} for file in run.inputs],
        **of_the_job,
        "outputs": sorted(outputs),
    }


def run_record(study: Study, run: Run, outputs: Iterable[str]) -> str:
    options = {**run.options, **asdict(study.design), "min_cell": study.min_cell, "figures": run.figures}
    if study.further_horizons:
        options["horizon"] = list(study.by_horizon)
    cohorts = zip(*(alone.cohorts for alone in study.by_horizon.values()), strict=True)
    of_the_job = {
        "synthetic": study.synthetic,
        "options": options,
        "seed": study.design.seed,
        "cohorts": [cohort_record(_at_every_horizon(by_horizon)) for by_horizon in cohorts],
    }
    return record_text(common_record(run, outputs, of_the_job))


def _at_every_horizon(by_horizon: Sequence[Findings]) -> Findings:
    """One cohort, with the models and the analyses of them all."""
    sources = [findings.source for findings in by_horizon]
    source = replace(
        sources[0],
        models=tuple({model.column: model for source in sources for model in source.models}.values()),
        results=tuple({model.column: model for source in sources for model in source.results}.values()),
        definitions={column: text for source in sources for column, text in source.definitions.items()},
        fitted_here=tuple(column for source in sources for column in source.fitted_here),
        not_run={model: why for source in sources for model, why in source.not_run.items()},
        assumed={text: people for source in sources for text, people in source.assumed.items()},
        imputed=tuple(dict.fromkeys(name for source in sources for name in source.imputed)),
    )
    # A model's own population is studied at the model's own horizon, whatever the study's.
    own_populations: dict[tuple[object, ...], Analysis] = {}
    for findings in by_horizon:
        for analysis in findings.own_populations:
            own_populations.setdefault((analysis.population, analysis.outcome, analysis.horizon), analysis)
    return replace(
        by_horizon[0],
        source=source,
        analyses=[analysis for findings in by_horizon for analysis in findings.analyses],
        own_populations=list(own_populations.values()),
        skipped=list(dict.fromkeys(why for findings in by_horizon for why in findings.skipped)),
    )


def cohort_record(findings: Findings) -> dict[str, Any]:
    source = findings.source
    return {
        "cohort": findings.cohort,
        "layout": source.layout or None,
        "where": source.where,
        "as_of": None if source.as_of is None else spell_date(source.as_of),
        "censor_date": None if source.censor_date is None else spell_date(source.censor_date),
        "models": [model.column for model in source.models],
        "model_definitions": {
            model.column: {"label": model.label, "definition": source.definitions.get(model.column)}
            for model in source.results
        },
        "model_notes": {model.column: UNVERIFIED for model in source.models if model.model.is_unverified}
        | dict.fromkeys(source.fitted_here, FITTED_HERE),
        "models_not_run": source.not_run,
        "criteria": source.conditions,
        "assumptions": source.assumed,
        "imputed": source.imputed,
        "analyses": [_analysis_record(analysis) for analysis in (*findings.analyses, *findings.own_populations)],
        "not_studied": findings.skipped,
    }


def _analysis_record(analysis: Analysis) -> dict[str, Any]:
    """A count that is withheld is null."""

    def unscored(column: str) -> dict[str, Any]:
        total, *by_reason = analysis.rows("coverage", model=column, status=NOT_SCORED)
        reasons = {str(row.details["reason"]): row["people"].whole_number for row in by_reason}
        return {"people": total["people"].whole_number, "reasons": reasons}

    steps = {step: people.whole_number for step, people in analysis.flow.items()}
    return {
        "population": analysis.population,
        "outcome": analysis.outcome,
        "horizon": analysis.horizon if analysis.outcome else None,
        "in_all": steps[Step(Stage.IN_ALL)],
        "left_out": {step.words: people for step, people in steps.items() if step.leaves_out},
        "n": analysis.n,
        "events": analysis.events if analysis.outcome else None,
        "not_scored": {model.column: unscored(model.column) for model in analysis.models},
    }


def earlier_outputs(folder: Path, verb: str) -> list[str]:
    """What an earlier run of this verb says it wrote here. A new run replaces or removes those files, and no others.

    Another verb's folder is refused: its model would be replaced, or its pages left beside results that are not theirs.
    """
    try:
        record = json.loads((folder / RECORD_FILE).read_text(encoding="utf-8"))
        names = [name for name in record["outputs"] if _OWN_OUTPUT.fullmatch(name)]
    except (OSError, ValueError, KeyError, TypeError):
        return []
    writer = verb_that_wrote(record)
    if writer != verb:
        raise UsageError(f"{folder} holds the results of `lungrisk {writer}`. Give `{verb}` another folder.")
    return [RECORD_FILE, *names]


def check_report_folder(folder: Path, verb: str, may_write: str, inputs: Collection[Path] = ()) -> None:
    """Before the analysis. `may_write` is a pattern for all that the verb could write, besides its page and record."""
    present = (
        file.relative_to(folder).as_posix() for place in ("*", "tables/*", "figures/*") for file in folder.glob(place)
    )
    names = [REPORT_FILE, RECORD_FILE, *(name for name in present if re.fullmatch(may_write, name))]
    check_folder_target(folder, names, earlier_outputs(folder, verb), inputs, subfolders=("tables", "figures"))


def study_files(table_formats: Collection[str] = ()) -> str:
    """A pattern for the results, tables and figures of any validation."""
    tables = "|".join(table.name for table in declared_tables() if table.is_written)
    always = rf"results\.csv|tables/({tables})\.csv|figures/\w+_({EVER_SMOKERS}|{EVERYONE})_\w+\.(svg|pdf|png)"
    return "|".join([always, *(rf"tables\.{ending}" for ending in table_formats)])
