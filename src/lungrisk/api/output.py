"""Hand a verb's rows back: to a file or a stream, or as the kind of frame that the caller gave."""

import html
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import IO, Any

import polars as pl

from lungrisk.api.opening import Data
from lungrisk.api.options import FilePath, as_path
from lungrisk.errors import UsageError
from lungrisk.files.formats.pandas import is_pandas, to_pandas
from lungrisk.files.table import ROW, Table
from lungrisk.files.table_writing import write_table
from lungrisk.files.writing import write_bytes
from lungrisk.scoring.results import ResultColumns

Target = Path | IO[bytes] | None


def target_of(output: FilePath | IO[bytes] | None) -> Target:
    return as_path(output) if isinstance(output, str | PathLike) else output


def deliver(rows: pl.LazyFrame, columns: ResultColumns, table: Table, data: Data, target: Target) -> Any:
    """Streams the rows, which carry ROW, to the target. Without one, they are returned."""
    if target is not None:
        write_table(rows.drop(ROW), target, table.optimizations, ids_are_numbers=table.stores_as_numbers(columns.ids))
        return None
    collected = rows.collect(optimizations=table.optimizations)
    frame = as_callers_frame(collected.drop(ROW), data)
    if not is_pandas(data):
        return frame
    # pandas keeps its index, and its own types in the columns that were copied.
    kept, places = collected[ROW].to_numpy(), {str(name): place for place, name in enumerate(data.columns)}
    for name, source in columns.copied.items():
        if source in places:
            frame[name] = data.iloc[kept, places[source]].reset_index(drop=True)
    return frame.set_axis(data.index[kept])


def as_callers_frame(frame: pl.DataFrame, data: Data) -> Any:
    if is_pandas(data):
        return to_pandas(frame)
    return frame.lazy() if isinstance(data, pl.LazyFrame) else frame


def as_callers_tables(tables: dict[str, pl.DataFrame], *, as_pandas: bool) -> dict[str, Any]:
    return {name: to_pandas(table) if as_pandas else table for name, table in tables.items()}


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


def figures_among(files: Mapping[str, bytes]) -> dict[str, SvgFigure]:
    """Of a report's files, by their names in figures/."""
    paths = {PurePosixPath(name): content for name, content in files.items()}
    return {path.stem: SvgFigure(content.decode()) for path, content in paths.items() if path.match("figures/*.svg")}


def as_notebook_view(page: bytes) -> str:
    """A frame keeps the report's styles from the notebook's."""
    text = html.escape(page.decode())
    return f'<iframe title="lungrisk report" srcdoc="{text}" style="width:100%;height:52rem;border:0"></iframe>'
