"""Hand a verb's rows back: to a file or a stream, or as the kind of frame that the caller gave."""

from os import PathLike
from pathlib import Path
from typing import IO, Any

import polars as pl

from lungrisk.api.opening import Data
from lungrisk.api.options import FilePath, as_path
from lungrisk.files.formats.pandas import is_pandas, to_pandas
from lungrisk.files.table import ROW, Table
from lungrisk.files.table_writing import write_table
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
