"""Run `select` on what the page has sent."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
from starlette.datastructures import FormData

from lungrisk.api.opening import Reading, opened
from lungrisk.api.options import chosen_models
from lungrisk.api.selection import select
from lungrisk.errors import InputError, LungriskError
from lungrisk.files.mapping import id_columns
from lungrisk.files.names import ColumnNames
from lungrisk.files.reading import has_sheets
from lungrisk.files.targets import REPORT_FILE
from lungrisk.scoring.request import Request
from lungrisk.selection.findings import SelectionFindings
from lungrisk.selection.returned_output import ANSWERS_USED, LostAnswersError, with_id_of_output
from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.workbench.choices import select_options
from lungrisk.web.workbench.matching import reading_options
from lungrisk.web.workbench.own_rows import OwnRows
from lungrisk.web.workbench.problems import for_the_page
from lungrisk.web.workbench.progress import Progress
from lungrisk.web.workbench.uploads import name_of, received, within_limit

_CALLS, _DECISIONS, _REPORT = "calls.parquet", "decisions.parquet", "report"


@dataclass(frozen=True)
class DecidedFile:
    name: str
    # The user's name for each temporary file.
    names: Mapping[Path, str]
    options: Mapping[str, Any]
    own_rows: OwnRows
    decisions: pl.DataFrame
    findings: SelectionFindings
    folder: Path

    @property
    def calls(self) -> pl.DataFrame:
        return pl.read_parquet(self.folder / _CALLS)

    @property
    def summary_page(self) -> Path:
        return self.folder / _REPORT / REPORT_FILE


@contextmanager
def decided(
    catalogue: ServerCatalogue, form: FormData, progress: Progress, *, with_calls: bool, with_summary: bool
) -> Iterator[DecidedFile]:
    """Every file is deleted after the block, and each of its errors has a cure that works on the page."""
    names: dict[Path, str] = {}
    with _cured_on_the_page(names), ExitStack() as stack:
        options = select_options(catalogue, form)
        progress.tell("Reading your list")
        for upload in (form.get("file"), *form.getlist("answers")):
            names[stack.enter_context(received(upload))] = name_of(upload)
        path, *answers = names
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="lungrisk-")))
        options |= reading_options(form, folder)
        own_rows = stack.enter_context(_opened_rows(path, options))
        progress.tell("Checking the columns")
        selection = select(
            # The list has been read already, which is most of the time that a workbook takes.
            own_rows.table,
            **options,
            update=answers,
            output=folder / _DECISIONS,
            call_sheet=folder / _CALLS if with_calls else None,
            report=folder / _REPORT if with_summary else None,
            on_progress=partial(progress.tell, "Deciding", rows=own_rows.cells.height),
        )
        decisions = _with_plain_reasons(pl.read_parquet(folder / _DECISIONS), selection.findings)
        yield DecidedFile(names[path], names, options, own_rows, decisions, selection.findings, folder)


def _with_plain_reasons(decisions: pl.DataFrame, findings: SelectionFindings) -> pl.DataFrame:
    plain = findings.plain_reasons
    cells = decisions["reason"].drop_nulls().unique()
    reworded = {cell: "; ".join(plain.get(reason, reason) for reason in cell.split("; ")) for cell in cells}
    return decisions.with_columns(pl.col("reason").replace(reworded))


@contextmanager
def _opened_rows(path: Path, options: Mapping[str, Any]) -> Iterator[OwnRows]:
    with opened(path, Request(models=chosen_models(options["models"])), Reading.among(options)) as (table, request):
        within_limit(table.count(), len(table.columns))
        layout = with_id_of_output(request.layout, table)
        ids = id_columns(ColumnNames(table, layout.spelling), layout)
        yield OwnRows.of(table, ids, day_first=request.day_first, is_from_workbook=has_sheets(path))


@contextmanager
def _cured_on_the_page(names: Mapping[Path, str]) -> Iterator[None]:
    try:
        yield
    except LostAnswersError as error:
        cure = (
            "Add each of those call sheets in step 2. If you have typed the answers into the list itself, or they no "
            f"longer hold, empty its column {ANSWERS_USED} and choose the list again."
        )
        raise InputError(for_the_page(InputError(f"{error.problem} {cure}"), names)) from None
    except LungriskError as error:
        raise InputError(for_the_page(error, names)) from None
