"""Open a path or a frame as a table, with the options that every verb which reads people shares."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import date
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack

import polars as pl

from lungrisk.api.options import Assume, FilePath, as_path, assumed, day_of
from lungrisk.errors import UsageError
from lungrisk.files.formats.options import ReadOptions, is_day_first, one_character, text_encoding
from lungrisk.files.formats.pandas import from_pandas, is_pandas, to_pandas
from lungrisk.files.joining import joined
from lungrisk.files.labels import with_labels_as_text
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.layouts.loading import load_layout
from lungrisk.files.positions import named_by_position
from lungrisk.files.reading import open_table
from lungrisk.files.table import ROW, Table, of_frame
from lungrisk.models.catalogue import known_variables, own_variables
from lungrisk.people.variable import plain_name
from lungrisk.people.vocabulary import ID_NAMES
from lungrisk.scoring.request import Request

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "FilePath | pl.DataFrame | pl.LazyFrame | pd.DataFrame | Table"
FRAME_NAME = "the frame"


class Reading(TypedDict, total=False):
    layout: FilePath | None
    join: "Data | Sequence[Data] | None"
    where: str | None
    assume: Assume
    as_of: str | date | None
    censor_date: str | date | None
    separator: str | None
    encoding: str | None
    sheet: str | None
    date_order: str | None
    allow_repeated_ids: bool


def several(data: "Data | Sequence[Data] | None") -> "list[Data]":
    return [] if data is None else [*data] if isinstance(data, list | tuple) else [data]  # type: ignore[list-item]


@contextmanager
def opened(data: Data, request: Request, **reading: Unpack[Reading]) -> Iterator[tuple[Table, Request]]:
    """The table, and the request with what the options add to it. A path may end in `::layout`."""
    if strays := set(reading) - set(Reading.__annotations__):
        raise TypeError(f"unexpected keyword argument {strays.pop()!r}")
    source = reading.get("layout")
    if isinstance(data, str | PathLike) and "::" in fspath(data):
        data, _, source = fspath(data).rpartition("::")
    variables = known_variables() | own_variables(it.model for it in (*(request.models or ()), *request.extras))
    layout = Layout() if source is None else load_layout(fspath(source), variables)
    censor_date = day_of("--censor-date", reading.get("censor_date"))
    request = replace(
        request,
        layout=layout,
        where=reading.get("where"),
        assume=assumed(reading.get("assume")),
        as_of=day_of("--as-of", reading.get("as_of")),
        censor_date=layout.censor_date if censor_date is None else censor_date,
        day_first=is_day_first(reading.get("date_order")),
        allow_repeated_ids=reading.get("allow_repeated_ids", False),
    )
    opening = ReadOptions(
        layout=layout,
        known=request.known_columns,
        separator=one_character(reading.get("separator")),
        encoding=text_encoding(reading.get("encoding")),
        sheet=reading.get("sheet"),
    )
    with ExitStack() as stack:
        table = _table(data, FRAME_NAME, opening, stack)
        if layout.positions:
            table = named_by_position(table, layout)
        for other in (*layout.joins, *several(reading.get("join"))):
            if not table.can_be_joined:
                raise UsageError(f"Nothing can be joined to {table.name} here. Join it in Spark first.")
            table = joined(table, _table(other, "a joined frame", replace(opening, sheet=None), stack), layout)
        yield table, request


def _table(data: Data, name: str, opening: ReadOptions, stack: ExitStack) -> Table:
    if isinstance(data, str | PathLike):
        table = stack.enter_context(open_table(as_path(data), opening))
        ids = {*map(plain_name, opening.layout.id or ["id", *ID_NAMES])}
        return with_labels_as_text(table, [name for name in table.styles if plain_name(name) in ids])
    if isinstance(data, Table):
        return data
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return of_frame(data.lazy(), name)
    if is_pandas(data):
        return Table(from_pandas(data, name).lazy(), name)
    cure = " For Spark, use lungrisk.spark." * hasattr(data, "mapInArrow")
    raise UsageError(f"The data must be a path, or a pandas or Polars frame, not a {type(data).__name__}.{cure}")


def input_files(table: Table, request: Request) -> list[Path]:
    """Every file that a run reads."""
    models = dict.fromkeys(it.model.file for it in (*(request.models or ()), *request.extras))
    return [path for path in (*table.paths, request.layout.path, *models) if path is not None]


def like(data: Data, rows: pl.DataFrame, copied: dict[str, str]) -> Any:
    """Rows that carry ROW, as the caller's kind of frame.

    pandas keeps its index, and its own types in the columns that `copied` names with their source.
    """
    if not is_pandas(data):
        return rows.drop(ROW).lazy() if isinstance(data, pl.LazyFrame) else rows.drop(ROW)
    kept, places = rows[ROW].to_numpy(), {str(name): place for place, name in enumerate(data.columns)}
    frame = to_pandas(rows.drop(ROW))
    for name, source in copied.items():
        if source in places:
            frame[name] = data.iloc[kept, places[source]].reset_index(drop=True)
    return frame.set_axis(data.index[kept])
