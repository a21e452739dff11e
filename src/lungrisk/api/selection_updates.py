"""The answers that `select` takes in, and the call sheet that asks for them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from lungrisk.api.opening import Data, Joined, Reading, opened, several
from lungrisk.errors import ErrorKind, InputError, UsageError
from lungrisk.files.table import Table
from lungrisk.scoring.planning import sampled_plan
from lungrisk.scoring.request import Request
from lungrisk.selection.call_sheet import ANSWERED_ON, filled_in_column
from lungrisk.selection.returned_output import with_id_of_output
from lungrisk.selection.update_files import columns_to_add, read_update


def with_updates(table: Table, request: Request, update: Joined, reading: Reading) -> tuple[Table, Request]:
    """Each update is read on its own, without the main file's layout, sheet, separator or encoding."""
    request = replace(request, layout=with_id_of_output(request.layout, table))
    sources = several(update)
    if not sources:
        return table, request
    with ExitStack() as stack:
        files = [stack.enter_context(_opened_update(data, request, reading)) for data in sources]
        for answers, _ in files:
            table = table.with_empty_columns(columns_to_add(table, answers, request))
        plan, _ = sampled_plan(table, request, request.models or ())
        updates, remarks = [], [*table.remarks]
        for number, (answers, its_request) in enumerate(files, 1):
            named = answers if answers.paths else replace(answers, name=f"update {number}")
            checked, its_remarks = read_update(named, its_request.layout, table, plan, request)
            updates.append(checked)
            remarks += its_remarks
    return replace(table, remarks=tuple(remarks)), replace(request, updates=tuple(updates))


@contextmanager
def _opened_update(data: Data, request: Request, reading: Reading) -> Iterator[tuple[Table, Request]]:
    try:
        with opened(data, request, Reading(date_order=reading.date_order)) as table_and_request:
            yield table_and_request
    except InputError as error:
        if error.kind is not ErrorKind.SEVERAL_SHEETS:
            raise
        cure = "Save the one with the answers as a file of its own."
        raise InputError(error.problem, cure, kind=ErrorKind.SEVERAL_SHEETS_OF_ANSWERS) from None


def refuse_to_lose_answers(target: Path, *, is_call_sheet: bool) -> None:
    """Running last week's command again must not replace a call sheet that has been filled in since."""
    if not target.is_file():
        return
    try:
        with opened(target, Request(), Reading()) as (sheet, _):
            column = filled_in_column(sheet) if is_call_sheet or ANSWERED_ON in sheet.columns else None
    except InputError as error:
        if is_call_sheet and target.stat().st_size:
            raise UsageError(
                f"{target} may hold answers, and cannot be read. Give the new sheet another name."
            ) from error
        return
    if column is not None:
        raise UsageError(
            f"{target} has answers in its column {column}, which this run would replace. Give the output another "
            f"name. To use the answers, add --update {target}."
        )
