"""The verb `select`."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from lungrisk.api.opening import Data, Joined, Reading, input_files, opened
from lungrisk.api.options import Assume, Day, FilePath, Models, Names, as_path, chosen_models, chosen_rules, each, split
from lungrisk.api.output import deliver, target_of
from lungrisk.errors import UsageError, is_whole_number
from lungrisk.files.formats.pandas import is_pandas
from lungrisk.files.table import Table
from lungrisk.files.table_writing import check_table_target
from lungrisk.files.writing import all_or_nothing, write_folder
from lungrisk.report.record import InputFile, Run, check_report_folder, earlier_outputs
from lungrisk.report.selection import Selection, selection_files
from lungrisk.results.disclosure import Disclosure
from lungrisk.results.identifying import shown_condition
from lungrisk.scoring.checked_exclusion import parse_exclusions
from lungrisk.scoring.planning import checked_plan
from lungrisk.scoring.request import Request
from lungrisk.scoring.results import choose_columns
from lungrisk.selection.findings import SelectionFindings, selection_findings
from lungrisk.selection.output import stream_decisions
from lungrisk.selection.selector import Selector
from lungrisk.selection.summary import start_summary

_log = logging.getLogger("lungrisk")
_REPORT_FILES = r"tables/(decisions|questions|expected|eligible_later)\.csv|figures/decisions\.svg"


def selection_request(criteria: Names, exclude: Names, models: Models, capacity: int | None, keep: Names) -> Request:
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
    )


def selector_for(table: Table, request: Request) -> Selector:
    return Selector.of(checked_plan(table, request, request.models or ()))


def select(
    data: Data,
    *,
    criteria: Names = None,
    exclude: Names = None,
    models: Models = None,
    capacity: int | None = None,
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
    """Whom one rule invites, whom it does not, and whom to ask first because of a gap.

    The result is the same kind of frame as `data` (Polars for a path), in the same order. The options are those of
    `lungrisk select`. With `output`, the rows are streamed to that file instead, and the summary is returned.
    `min_cell` guards the summary and the report; the rows are each person's own, and stay as they are.
    """
    reading = Reading.among(locals())
    wanted = selection_request(criteria, exclude, models, capacity, keep)
    disclosure = Disclosure.asked_for(min_cell)
    target = target_of(output)
    folder = None if report is None else as_path(report)

    with all_or_nothing(), opened(data, wanted, reading) as (table, request):
        inputs = input_files(table, request)
        if target is not None:
            check_table_target(target, inputs)
        if folder:
            check_report_folder(folder, "select", _REPORT_FILES, inputs)
        selector = selector_for(table, request)
        plan = selector.plan
        summary = start_summary(table, plan, split(by), request.layout.spelling, for_report=folder is not None)
        selector = selector.with_capacity(table, capacity)
        columns = choose_columns(table, plan, request.keep, has_index=is_pandas(data) and target is None)
        frame = deliver(stream_decisions(table, selector, columns, summary, on_progress), columns, table, data, target)
        findings = selection_findings(selector, summary, capacity, table.remarks)
        if disclosure is not None:
            findings = findings.disclosed(disclosure)
        if folder:
            _write_report(folder, findings, selector, table, request, as_of)

    if target is not None:
        return Selection(findings)
    _log.log(logging.WARNING if plan.hints else logging.INFO, "%s", Selection(findings))
    return frame


def _write_report(
    folder: Path, findings: SelectionFindings, selector: Selector, table: Table, request: Request, as_of: Day
) -> None:
    plan, rule, inputs = selector.plan, selector.rule, input_files(table, request)
    options: dict[str, Any] = {
        "layout": request.layout.name or None,
        "assume": list(request.assume),
        "as_of": as_of and str(as_of),
    }
    if plan.exclusions:
        written = [exclusion.as_written for exclusion in plan.exclusions]
        options["exclude"] = {
            checked.rule.name: shown_condition(table, plan, checked.rule.condition, checked.condition)
            for checked in written
        }
    conditions = {
        "condition": shown_condition(table, plan, rule.rule.condition, rule.condition),
        "where": shown_condition(table, plan, request.where, plan.where) if request.where and plan.where else None,
    }
    files = selection_files(findings, Run(tuple(map(InputFile.of, inputs)), options), conditions)
    write_folder(folder, files, earlier=earlier_outputs(folder, "select"), inputs=inputs)
