"""What a run of `select` leaves beside its decisions, and how a later run reads that."""

from pathlib import Path
from typing import Any

from lungrisk.api.opening import Data, input_files
from lungrisk.api.output import Target
from lungrisk.files.table import Table
from lungrisk.files.table_writing import check_table_target
from lungrisk.files.writing import write_folder
from lungrisk.people.dates import spell_date
from lungrisk.report.record import InputFile, Run, check_report_folder, earlier_outputs
from lungrisk.report.selection import selection_files
from lungrisk.results.identifying import shown_condition
from lungrisk.scoring.request import Request
from lungrisk.selection.changes import Comparer
from lungrisk.selection.findings import SelectionFindings
from lungrisk.selection.run import SelectionRun
from lungrisk.selection.selector import Selector

_TABLES = "decisions|questions|expected|eligible_later|equity|exclusions|calls|changes"
_REPORT_FILES = rf"tables/({_TABLES})\.csv|figures/(decisions|calls)\.svg"


def check_targets(inputs: list[Path], since: "Data | None", *, target: Target, folder: Path | None) -> None:
    if target is not None:
        check_table_target(target, inputs)
    if folder:
        check_report_folder(folder, "select", _REPORT_FILES, inputs)


def comparer_for(since: "Data | None", table: Table, selector: Selector, request: Request) -> Comparer | None:
    if since is None:
        return None
    raise NotImplementedError


def write_records(
    findings: SelectionFindings,
    run: SelectionRun,
    table: Table,
    request: Request,
    *,
    target: Target,
    folder: Path | None,
) -> None:
    if folder:
        _write_report(folder, findings, run.selector, table, request)


def _write_report(
    folder: Path, findings: SelectionFindings, selector: Selector, table: Table, request: Request
) -> None:
    plan, rule, inputs = selector.plan, selector.rule, input_files(table, request)
    options: dict[str, Any] = {
        "layout": request.layout.name or None,
        "assume": list(request.assume),
        "as_of": None if request.as_of is None else spell_date(request.as_of),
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
