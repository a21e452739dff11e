"""The verb `select`."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from lungrisk.api.calls import checked_call
from lungrisk.api.opening import Data, Joined, Reading, input_files, opened
from lungrisk.api.options import Assume, Day, FilePath, Models, Names, as_path, chosen_models, chosen_rules, each, split
from lungrisk.api.output import deliver, target_of
from lungrisk.api.selection_chances import chance_model_for
from lungrisk.api.selection_records import check_targets, comparer_for, write_records
from lungrisk.api.selection_updates import with_updates
from lungrisk.errors import UsageError, is_whole_number
from lungrisk.files.formats.pandas import is_pandas
from lungrisk.files.table import Table
from lungrisk.files.table_writing import write_table
from lungrisk.files.writing import all_or_nothing
from lungrisk.progress import step
from lungrisk.report.explanation import explanation_of
from lungrisk.report.selection import Selection
from lungrisk.results.disclosure import Disclosure
from lungrisk.scoring.checked_exclusion import parse_exclusions
from lungrisk.scoring.file_checks import FileCounts, refuse_repeated_ids, refuse_wrong_columns
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.planning import checked_plan
from lungrisk.scoring.request import Request
from lungrisk.scoring.results import ResultColumns, choose_columns
from lungrisk.selection.call_sheet import DROP_DOWNS, CallSheet
from lungrisk.selection.findings import selection_findings
from lungrisk.selection.output import stream_decisions
from lungrisk.selection.returned_output import not_to_keep, require_earlier_answers
from lungrisk.selection.run import SelectionRun
from lungrisk.selection.selector import Selector
from lungrisk.selection.summary import start_summary
from lungrisk.selection.update_files import require_ids

_log = logging.getLogger("lungrisk")


def selection_request(
    criteria: Names, exclude: Names, models: Models, capacity: int | None, keep: Names, *, ask_assumed: bool
) -> Request:
    rules = chosen_rules(criteria or [])
    if len(rules) != 1:
        raise UsageError(
            "Name your programme's one rule with -c, such as -c nhs_england. `lungrisk criteria` lists them."
        )
    if capacity is not None and not is_whole_number(capacity, least=1):
        raise UsageError("--capacity must be a whole number of places, 1 or more.")
    return Request(
        models=chosen_models(models) or (),
        rules=rules,
        exclusions=parse_exclusions(each(exclude)),
        keep=tuple(split(keep)),
        decides=True,
        asks_assumed=ask_assumed,
    )


def selector_for(table: Table, request: Request, *, checks_later: bool = False) -> Selector:
    plan = checked_plan(table, request, request.models or (), checks_later=checks_later)
    require_earlier_answers(table, plan.mapping.id_columns, plan.updates)
    return Selector.of(plan, asks_assumed=request.asks_assumed)


def leading_columns(table: Table, plan: Plan, request: Request, *, has_index: bool) -> ResultColumns:
    outdated = not_to_keep(table, plan.mapping.id_columns)
    return choose_columns(table, plan, request.keep, has_index=has_index, outdated=outdated)


def selection_run(
    selector: Selector,
    table: Table,
    request: Request,
    reading: Reading,
    *,
    capacity: int | None,
    chances: "bool | Data",
    since: "Data | None",
) -> SelectionRun:
    """Each option takes a pass or two over the table."""
    selector = selector.with_capacity(table, capacity)
    comparer = comparer_for(since, table, selector, request)
    return SelectionRun(selector, chance_model_for(chances, table, selector, request, reading), comparer)


@checked_call
def select(
    data: Data,
    *,
    criteria: Names = None,
    exclude: Names = None,
    models: Models = None,
    capacity: int | None = None,
    update: Joined = None,
    call_sheet: FilePath | None = None,
    ask_assumed: bool = False,
    chances: bool = False,
    chances_from: "Data | None" = None,
    since: "Data | None" = None,
    explain: str | int | None = None,
    keep: Names = None,
    by: Names = None,
    output: FilePath | IO[bytes] | None = None,
    report: FilePath | None = None,
    min_cell: int | None = None,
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
) -> Any:
    """Decide by one rule whom to invite, whom not to, and whom to ask first because a value is missing.

    The options are those of `lungrisk select`. `min_cell` applies to the summary and the report, and leaves each
    person's row as it is.

    The result is the same kind of frame as `data`, or a Polars frame for a path, in the same order. With `output`, the
    rows are streamed to that file instead, and the summary is returned. With `explain`, nothing is written, and the
    result is that person's explanation, which prints as text.
    """
    reading = Reading.among(locals())
    wanted = selection_request(criteria, exclude, models, capacity, keep, ask_assumed=ask_assumed)
    disclosure = Disclosure.asked_for(min_cell)
    target = target_of(output)
    sheet_target = None if call_sheet is None else as_path(call_sheet)
    folder = None if report is None else as_path(report)

    with all_or_nothing(), opened(data, wanted, reading) as (records, request):
        table, request = with_updates(records, request, update, reading)
        if explain is not None:
            return explanation_of(str(explain), table, selector_for(table, request).with_capacity(table, capacity))
        check_targets(input_files(table, request), since, target, sheet_target, folder)
        learn_from = chances if chances_from is None else chances_from
        # Checking the file while deciding saves a pass. But rows that have gone to a stream cannot be taken back, and
        # these options go through the file before any decision.
        is_a_stream = target is not None and not isinstance(target, Path)
        has_earlier_pass = capacity is not None or learn_from is not False or since is not None
        file_counts = None if is_a_stream or has_earlier_pass else FileCounts()
        selector = selector_for(table, request, checks_later=file_counts is not None)
        plan = selector.plan
        if sheet_target is not None:
            require_ids(table, plan)
        summary = start_summary(table, plan, split(by), request.layout.spelling, for_report=folder is not None)
        columns = leading_columns(table, plan, request, has_index=is_pandas(data) and target is None)
        run = selection_run(selector, table, request, reading, capacity=capacity, chances=learn_from, since=since)
        if run.chance_model and run.chance_model.paths:
            check_targets(list(run.chance_model.paths), None, target, sheet_target, folder)
        calls = None if sheet_target is None else CallSheet(columns, plan)
        decisions = stream_decisions(table, run, columns, summary, on_progress, calls, file_counts)
        frame = deliver(decisions, columns, table, data, target)
        if file_counts is not None:
            refuse_wrong_columns(table, plan, request, file_counts)
            refuse_repeated_ids(table, plan, request, file_counts)
        if calls is not None and sheet_target is not None:
            ids_are_numbers = table.stores_as_numbers(columns.ids)
            with step("Writing the call sheet"):
                write_table(calls.frame(), sheet_target, ids_are_numbers=ids_are_numbers, drop_downs=DROP_DOWNS)
        findings = selection_findings(run, summary, capacity, table.remarks)
        if disclosure is not None:
            findings = findings.disclosed(disclosure)
        with step("Writing the record and any report"):
            write_records(findings, run, table, request, target=target, folder=folder)

    if target is not None:
        return Selection(findings)
    _log.log(logging.WARNING if plan.hints else logging.INFO, "%s", Selection(findings))
    return frame
