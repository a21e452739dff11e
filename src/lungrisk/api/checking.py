"""The verbs `read` and `check`."""

import html
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from lungrisk.api.calls import checked_call
from lungrisk.api.opening import Data, Joined, Reading, input_files, opened
from lungrisk.api.options import Assume, Day, FilePath, Models, Names, as_path, chosen_models, split
from lungrisk.api.output import as_callers_tables, deliver
from lungrisk.checking.canonical import canonical_columns, stream_canonical
from lungrisk.checking.draft import draft_layout
from lungrisk.checking.profile import FileProfile, plan_for_everything, profile_table
from lungrisk.errors import UsageError
from lungrisk.files.formats.pandas import is_pandas
from lungrisk.files.spreadsheet import as_inert
from lungrisk.files.table import Table
from lungrisk.files.table_writing import check_table_target
from lungrisk.files.targets import check_file_target
from lungrisk.files.writing import all_or_nothing, write_bytes, write_folder
from lungrisk.progress import step
from lungrisk.report.checking import check_tables, check_text
from lungrisk.report.record import earlier_outputs
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.problems import ColumnProblem, refuse_problems
from lungrisk.scoring.request import Request
from lungrisk.scoring.results import ResultColumns, choose_columns


class Check:
    """The result of `check`: what a file holds, and what is wrong with it. Print it for the summary.

    Its tables are pandas frames if the data was one, and Polars frames otherwise.
    """

    def __init__(self, profile: FileProfile, *, as_pandas: bool) -> None:
        self._profile, self._as_pandas = profile, as_pandas

    @property
    def problems(self) -> list[str]:
        """The faults that would stop a run on this file, each with how to mend it."""
        return [problem.message for problem in self._profile.problems.values()]

    @property
    def tables(self) -> dict[str, Any]:
        """The tables `variables`, `impossible`, `models` and `unused`, by name."""
        return as_callers_tables(check_tables(self._profile), as_pandas=self._as_pandas)

    def save(self, folder: FilePath) -> None:
        """Write the summary as check.txt and each table as CSV, in a folder that does not hold them yet."""
        flat = pl.selectors.list().cast(pl.List(pl.String)).list.join(" ")
        files = {
            f"{name}.csv": as_inert(table.with_columns(flat)).write_csv().encode()
            for name, table in check_tables(self._profile).items()
        }
        path = as_path(folder)
        write_folder(
            path, files | {"check.txt": f"{self}\n".encode()}, earlier=earlier_outputs(path, "check"), inputs=()
        )

    @property
    def summary(self) -> str:
        """The text that `lungrisk check` prints, without the problems."""
        return check_text(self._profile)

    def __repr__(self) -> str:
        return "\n\n".join([self.summary, *self.problems])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


@checked_call
def read(
    data: Data,
    *,
    keep: Names = None,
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
) -> Any:
    """Read a file or a frame of people into lungrisk's names, codes and units.

    The result is the same kind of frame as `data`, or a Polars frame for a path. `keep` adds other columns. The column
    `check_note` says what is impossible or assumed in a row. The options are those of `lungrisk check`.
    """
    reading = Reading.among(locals())
    with opened(data, Request(keep=tuple(split(keep))), reading) as (table, request):
        plan, problems = plan_for_everything(table, request)
        return deliver(*_canonical(table, plan, request, problems, has_index=is_pandas(data)), table, data, None)


@checked_call
def check(
    data: Data,
    *,
    models: Models = None,
    keep: Names = None,
    output: FilePath | None = None,
    write_layout: FilePath | None = None,
    on_progress: Callable[[int], None] | None = None,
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
) -> Check:
    """Show what is read from a file or a frame, what is missing or impossible, and which models can run.

    The options are those of `lungrisk check`. `output` saves the table that `read` gives. `write_layout` drafts a
    layout, in a file that does not exist yet.
    """
    reading = Reading.among(locals())
    if write_layout is not None:
        _check_draft_target(as_path(write_layout), layout)
    wanted = Request(models=chosen_models(models), keep=tuple(split(keep)))
    with all_or_nothing(), opened(data, wanted, reading) as (table, request):
        if output is not None:
            check_table_target(as_path(output), input_files(table, request))
        profile = profile_table(table, request, on_progress)
        if output is not None:
            with step("Saving the people"):
                deliver(*_canonical(table, profile.plan, request, profile.problems), table, data, as_path(output))
        if write_layout is not None:
            with step("Drafting the layout"):
                write_bytes(as_path(write_layout), draft_layout(table, profile.plan, set(profile.problems)).encode())
    return Check(profile, as_pandas=is_pandas(data))


def _check_draft_target(path: Path, layout: FilePath | None) -> None:
    check_file_target(path)
    if path.exists():
        raise UsageError(f"{path} exists, and may hold your edits. Remove it, or give --write-layout another name.")
    if layout is not None:
        raise UsageError(
            "A draft starts from the file alone, so leave out --layout. `lungrisk layouts NAME` prints one to edit."
        )


def _canonical(
    table: Table, plan: Plan, request: Request, problems: dict[str, ColumnProblem], *, has_index: bool = False
) -> tuple[pl.LazyFrame, ResultColumns]:
    refuse_problems(problems)
    names = canonical_columns(table, plan)
    columns = choose_columns(table, plan, request.keep, has_index=has_index, given=names)
    return stream_canonical(table, plan, columns, names), columns
