"""The answers that `select` takes in, and the call sheet that asks for them."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from lungrisk.api.opening import Joined, Reading, opened, several
from lungrisk.errors import InputError
from lungrisk.files.table import Table
from lungrisk.files.table_writing import check_table_target
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.planning import sampled_plan
from lungrisk.scoring.request import Request
from lungrisk.selection.call_sheet import refuse_to_lose_answers
from lungrisk.selection.update_files import columns_to_add, read_update


def with_updates(table: Table, request: Request, update: Joined, reading: Reading) -> tuple[Table, Request]:
    """Each update is read on its own, without the main file's layout, sheet, separator or encoding."""
    sources = several(update)
    if not sources:
        return table, request
    with ExitStack() as stack:
        files = [stack.enter_context(opened(data, request, Reading(date_order=reading.date_order))) for data in sources]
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


def check_call_sheet_target(target: Path, inputs: list[Path], plan: Plan, table_name: str) -> None:
    if not plan.mapping.id_columns:
        raise InputError(
            f"{table_name} has no id, so the answers on a call sheet could not be matched to its people. Add a column "
            'id, or name one in a layout: id = "my_id".'
        )
    check_table_target(target, inputs)
    if target.is_file() and target.stat().st_size:
        with opened(target, Request(), Reading()) as (sheet, _):
            refuse_to_lose_answers(sheet)
