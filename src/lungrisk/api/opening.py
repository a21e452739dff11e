"""Open a path or a frame as a table, with the options that every verb which reads people shares."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields, replace
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from lungrisk.api.options import Assume, Day, FilePath, as_path, assumed, day_of
from lungrisk.errors import UsageError
from lungrisk.files.formats.options import ReadOptions, is_day_first, one_character, text_encoding
from lungrisk.files.formats.pandas import from_pandas, is_pandas
from lungrisk.files.joining import joined
from lungrisk.files.labels import with_labels_as_text
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.layouts.loading import load_layout
from lungrisk.files.positions import named_by_position
from lungrisk.files.reading import open_table
from lungrisk.files.table import Table, of_frame
from lungrisk.models.catalogue import known_variables, own_variables
from lungrisk.models.model import ModelAt
from lungrisk.people.variable import plain_name
from lungrisk.people.vocabulary import ID_NAMES
from lungrisk.scoring.request import Request

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "FilePath | pl.DataFrame | pl.LazyFrame | pd.DataFrame | Table"
FRAME_NAME = "the frame"


Joined: TypeAlias = "Data | Sequence[Data] | None"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How people are read. Every verb that takes a file or a frame has these parameters."""

    layout: FilePath | None = None
    join: Joined = None
    where: str | None = None
    assume: Assume = None
    as_of: Day = None
    censor_date: Day = None
    date_order: str | None = None
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    allow_repeated_ids: bool = False

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "Reading":
        """From a verb's `locals()`, so that none can be named in its signature and then not be passed on."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls) if field.name in arguments})


def several(data: Joined) -> "list[Data]":
    if data is None:
        return []
    return [*data] if isinstance(data, list | tuple) else [data]  # type: ignore[list-item]


@contextmanager
def opened(data: Data, request: Request, reading: Reading) -> Iterator[tuple[Table, Request]]:
    """The table, and the request with what the options add to it. A path may end in `::layout`."""
    layout_name = reading.layout
    if isinstance(data, str | PathLike) and "::" in fspath(data):
        data, _, layout_name = fspath(data).rpartition("::")
    variables = known_variables() | own_variables(chosen.model for chosen in _named_models(request))
    layout = Layout() if layout_name is None else load_layout(fspath(layout_name), variables)
    censor_date = day_of("--censor-date", reading.censor_date)
    request = replace(
        request,
        layout=layout,
        where=reading.where,
        assume=assumed(reading.assume),
        as_of=day_of("--as-of", reading.as_of),
        censor_date=layout.censor_date if censor_date is None else censor_date,
        day_first=is_day_first(reading.date_order),
        allow_repeated_ids=reading.allow_repeated_ids,
    )
    options = ReadOptions(
        layout=layout,
        known=request.known_columns,
        separator=one_character(reading.separator),
        encoding=text_encoding(reading.encoding),
        sheet=reading.sheet,
    )
    with ExitStack() as stack:
        table = as_table(data, FRAME_NAME, options, stack)
        if layout.positions:
            table = named_by_position(table, layout)
        for other in (*layout.joins, *several(reading.join)):
            if not table.can_be_joined:
                raise UsageError(f"Nothing can be joined to {table.name} here. Join it in Spark first.")
            table = joined(table, as_table(other, "a joined frame", replace(options, sheet=None), stack), layout)
        yield table, request


def as_table(data: Data, name: str, options: ReadOptions, stack: ExitStack) -> Table:
    if isinstance(data, str | PathLike):
        table = stack.enter_context(open_table(as_path(data), options))
        ids = {*map(plain_name, options.layout.id or ["id", *ID_NAMES])}
        return with_labels_as_text(table, [name for name in table.styles if plain_name(name) in ids])
    if isinstance(data, Table):
        return data
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return of_frame(data.lazy(), name)
    if is_pandas(data):
        return Table(from_pandas(data, name).lazy(), name)
    cure = " For Spark, use lungrisk.spark." if hasattr(data, "mapInArrow") else ""
    raise UsageError(f"The data must be a path, or a pandas or Polars frame, not a {type(data).__name__}.{cure}")


def _named_models(request: Request) -> tuple[ModelAt, ...]:
    return (*(request.models or ()), *request.extras)


def input_files(table: Table, request: Request) -> list[Path]:
    """Every file that a run reads."""
    models = dict.fromkeys(chosen.model.file for chosen in _named_models(request))
    updates = (path for update in request.updates for path in update.paths)
    return [path for path in (*table.paths, *updates, request.layout.path, *models) if path is not None]
