"""What the results of the verbs that write a report have in common: frames, figures, saving and a notebook's view."""

import html
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl

from lungrisk.api.options import FilePath, as_path
from lungrisk.api.study_writing import VerbCall
from lungrisk.errors import UsageError
from lungrisk.files.formats.pandas import to_pandas
from lungrisk.files.targets import RECORD_FILE, REPORT_FILE, record_text
from lungrisk.files.writing import write_bytes, write_folder
from lungrisk.progress import step
from lungrisk.report.record import Run, earlier_outputs


@dataclass(frozen=True)
class SvgFigure:
    """A notebook shows it."""

    svg: str = field(repr=False)

    def save(self, path: FilePath) -> Path:
        target = as_path(path)
        if target.suffix.lower() != ".svg":
            raise UsageError(f"End {target} with .svg. For PDF or PNG, give the study `figures`, and save it.")
        write_bytes(target, self.svg.encode())
        return target

    def _repr_svg_(self) -> str:
        return self.svg


class ResultWithReport(ABC):
    """Its tables are pandas frames if the data was one, and Polars frames otherwise."""

    def __init__(self, call: VerbCall, run: Run, *, as_pandas: bool) -> None:
        self._call, self._run, self._as_pandas = call, run, as_pandas

    @property
    def figures(self) -> dict[str, SvgFigure]:
        """The figures, by their names in `figures/`. Each has `svg` and `save(path)`, and shows in a notebook."""
        files = {PurePosixPath(name): content for name, content in self._files.items()}
        return {path.stem: SvgFigure(svg.decode()) for path, svg in files.items() if path.match("figures/*.svg")}

    @step("Writing the report")
    def save(self, folder: FilePath) -> Path:
        """Write the report with its results, tables, figures, run.json and study file. Returns the report's path."""
        path = as_path(folder)
        inputs = [file.path for file in self._run.inputs]
        earlier = earlier_outputs(path, self._call.verb)
        # Its paths start from the folder, so the study file is made last.
        record = json.loads(self._files[RECORD_FILE])
        study_file = self._call.study_file(path, record)
        record["outputs"] = sorted([*record["outputs"], *study_file])
        files = self._files | study_file | {RECORD_FILE: record_text(record).encode()}
        write_folder(path, files, earlier=[*earlier, *study_file], inputs=inputs)
        return path / REPORT_FILE

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles from the notebook's.
        page = html.escape(self._files[REPORT_FILE].decode())
        return f'<iframe title="lungrisk report" srcdoc="{page}" style="width:100%;height:52rem;border:0"></iframe>'

    def _as_callers(self, table: pl.DataFrame) -> Any:
        return to_pandas(table) if self._as_pandas else table

    @cached_property
    def _files(self) -> dict[str, bytes]:
        return self._make_files()

    @abstractmethod
    def _make_files(self) -> dict[str, bytes]:
        """Each output, by its path in the folder."""
