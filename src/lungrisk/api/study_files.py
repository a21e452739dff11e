"""The verb `run`, and its result."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from lungrisk.api.calls import checked_call
from lungrisk.api.options import FilePath, as_path
from lungrisk.api.results import SvgFigure
from lungrisk.api.study_format import VERBS, StudyFile, read_study_file
from lungrisk.api.validation import Validation
from lungrisk.errors import LungriskError
from lungrisk.files.targets import check_folder_target
from lungrisk.files.writing import all_or_nothing, write_folder
from lungrisk.report.record import InputFile, earlier_outputs
from lungrisk.report.variants import COMPARISON_FILES, SENSITIVITY, VariantsReport


class StudyRuns:
    """The result of `run`. Print it for the main results.

    `runs` is a dict of results: first "main", then each variant by its name. `folder` is where they were saved, or
    None.
    """

    def __init__(self, runs: dict[str, Any], folder: Path | None, report: VariantsReport | None) -> None:
        self.runs = runs
        self.folder = folder
        self._report = report

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """The table that compares the runs, by its name in `tables/`. Only a validation with variants has one."""
        return {} if self._report is None else {SENSITIVITY: self._report.table}

    @property
    def figures(self) -> dict[str, SvgFigure]:
        """The figure of that table, by its name in `figures/`."""
        if self._report is None or not self._report.figure_files:
            return {}
        return {SENSITIVITY: SvgFigure(self._report.figure_files["svg"].decode())}

    def __repr__(self) -> str:
        if self._report is not None:
            return self._report.summary()
        if len(self.runs) == 1:
            return str(*self.runs.values())
        return "\n\n".join(f"{name}:\n{result}" for name, result in self.runs.items())


@checked_call
def run(study: FilePath, *, output: FilePath | None = None, on_run: Callable[[str], None] | None = None) -> StudyRuns:
    """Run the study that a TOML file describes, and then each of its variants.

    `output` replaces the folder that the file names. With neither, nothing is saved. `on_run` is called with each run's
    name as it starts.
    """
    path = as_path(study)
    study_file = read_study_file(path)
    folder = study_file.output if output is None else as_path(output)
    is_compared = study_file.verb == "validate" and len(study_file.runs) > 1
    source = InputFile.of(path)
    earlier = []
    if folder is not None and len(study_file.runs) > 1:
        earlier = earlier_outputs(folder, "run")
        check_folder_target(folder, COMPARISON_FILES if is_compared else [], earlier, [path])

    with all_or_nothing():
        runs = {}
        for name in study_file.runs:
            if on_run:
                on_run(name)
            runs[name] = _run_one(study_file, name, folder)
        report = _comparison(runs) if is_compared else None
        if folder is not None and len(runs) > 1:
            # Without a comparison, this removes any earlier one, which the folders would no longer bear out.
            write_folder(folder, report.files(source) if report else {}, earlier=earlier, inputs=[path])
    return StudyRuns(runs, folder, report)


def _comparison(validations: dict[str, Validation]) -> VariantsReport:
    """Its figure is in every format that any run asks for."""
    formats = dict.fromkeys(ending for validation in validations.values() for ending in validation._run.figures)
    return VariantsReport({name: validation._study for name, validation in validations.items()}, tuple(formats))


def _run_one(study_file: StudyFile, name: str, folder: Path | None) -> Any:
    verb = VERBS[study_file.verb]
    if len(study_file.runs) == 1:
        return verb(**study_file.runs[name], output=folder)
    try:
        return verb(**study_file.runs[name], output=None if folder is None else folder / name)
    except LungriskError as error:
        raise type(error)(f"In the run {name}: {error}") from None
