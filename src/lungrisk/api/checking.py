"""The verbs `read` and `check`."""

import html
from collections.abc import Callable
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from lungrisk.api.opening import Data, Reading, input_files, like, opened
from lungrisk.api.options import FilePath, Models, Names, as_path, chosen_models, split
from lungrisk.checking.canonical import canonical_columns, stream_canonical
from lungrisk.checking.draft import draft_layout
from lungrisk.checking.profile import FileProfile, plan_for_everything, survey
from lungrisk.errors import InputError, UsageError
from lungrisk.files.formats.pandas import is_pandas, to_pandas
from lungrisk.files.spreadsheet import as_inert
from lungrisk.files.table import ROW, Table
from lungrisk.files.table_writing import check_table_target, write_table
from lungrisk.files.targets import check_file_target
from lungrisk.files.writing import all_or_nothing, write_bytes, write_folder
from lungrisk.report.checking import check_tables, check_text
from lungrisk.report.record import earlier_outputs
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.request import Request
from lungrisk.scoring.results import ResultColumns, choose_columns


class Check:
    """What a file holds. Print it for the summary. Its tables are pandas frames if the data was one."""

    def __init__(self, found: FileProfile, *, as_pandas: bool) -> None:
        self._found, self._as_pandas = found, as_pandas

    @property
    def problems(self) -> list[str]:
        """What would stop a run on this file, each with its cure."""
        return list(self._found.problems.values())

    @property
    def tables(self) -> dict[str, Any]:
        """`variables`, `impossible`, `models` and `unused`."""
        return {name: to_pandas(it) if self._as_pandas else it for name, it in check_tables(self._found).items()}

    def save(self, folder: FilePath) -> None:
        """Write the summary as check.txt and each table as CSV, in a folder that does not hold them yet."""
        flat = pl.selectors.list().cast(pl.List(pl.String)).list.join(" ")
        files = {
            f"{name}.csv": as_inert(it.with_columns(flat)).write_csv().encode()
            for name, it in check_tables(self._found).items()
        }
        path = as_path(folder)
        write_folder(
            path, files | {"check.txt": f"{self}\n".encode()}, earlier=earlier_outputs(path, "check"), inputs=()
        )

    @property
    def summary(self) -> str:
        return check_text(self._found)

    def __repr__(self) -> str:
        return "\n\n".join([self.summary, *self.problems])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def read(data: Data, *, keep: Names = None, **reading: Unpack[Reading]) -> Any:
    """The people of a file or a frame, under lungrisk's names and in its codes and units.

    The result is the same kind of frame, or Polars for a path. `keep` adds other columns. `check_note` says what
    is impossible or assumed in a row. `reading` are the options that every verb takes: `layout`, `join`, `where`,
    `assume`, `as_of`, `censor_date`, `separator`, `encoding`, `sheet` and `date_order`.
    """
    with opened(data, Request(keep=tuple(split(keep))), **reading) as (table, request):
        plan, problems = plan_for_everything(table, request)
        rows, columns = _canonical(table, plan, request, problems, has_index=is_pandas(data))
        return like(data, rows.collect(optimizations=table.optimizations), columns.copied)


def check(
    data: Data,
    *,
    models: Models = None,
    keep: Names = None,
    output: FilePath | None = None,
    write_layout: FilePath | None = None,
    on_progress: Callable[[int], None] | None = None,
    **reading: Unpack[Reading],
) -> Check:
    """What is read from a file or a frame, what is missing or impossible, and which models can run.

    `output` saves the table that `read` gives. `write_layout` drafts a layout, in a file that does not exist yet.
    """
    if write_layout is not None:
        _check_draft_target(as_path(write_layout), reading.get("layout"))
    wanted = Request(models=chosen_models(models), keep=tuple(split(keep)))
    with all_or_nothing(), opened(data, wanted, **reading) as (table, request):
        if output is not None:
            check_table_target(as_path(output), input_files(table, request))
        found = survey(table, request, on_progress)
        if output is not None:
            rows, _ = _canonical(table, found.plan, request, found.problems)
            write_table(
                rows.drop(ROW),
                as_path(output),
                table.optimizations,
                ids_are_numbers=table.stores_as_numbers(found.plan.mapping.id_columns),
            )
        if write_layout is not None:
            write_bytes(as_path(write_layout), draft_layout(table, found.plan, set(found.problems)).encode())
    return Check(found, as_pandas=is_pandas(data))


def _check_draft_target(path: Path, layout: FilePath | None) -> None:
    check_file_target(path)
    if path.exists():
        raise UsageError(f"{path} exists, and may hold your edits. Remove it, or give --write-layout another name.")
    if layout is not None:
        raise UsageError(
            "A draft starts from the file alone, so leave out --layout. `lungrisk layouts NAME` prints one to edit."
        )


def _canonical(
    table: Table, plan: Plan, request: Request, problems: dict[str, str], *, has_index: bool = False
) -> tuple[pl.LazyFrame, ResultColumns]:
    if problems:
        raise InputError("\n\n".join(problems.values()))
    names = canonical_columns(table, plan)
    columns = choose_columns(table, plan, request.keep, has_index=has_index, given=names)
    return stream_canonical(table, plan, columns, names), columns
