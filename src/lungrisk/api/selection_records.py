"""What a run of `select` leaves beside its decisions, and how a later run reads that."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from lungrisk.api.opening import Data, as_table, input_files
from lungrisk.api.options import as_path
from lungrisk.api.output import Target
from lungrisk.api.selection_updates import refuse_to_lose_answers
from lungrisk.errors import InputError, LungriskError, UsageError
from lungrisk.files.formats.options import ReadOptions
from lungrisk.files.table import Table
from lungrisk.files.table_writing import check_table_target, write_table
from lungrisk.files.targets import check_file_target
from lungrisk.files.writing import write_bytes, write_folder, written_draft
from lungrisk.people.dates import spell_date
from lungrisk.report.record import InputFile, Run, check_report_folder, earlier_outputs, record_path
from lungrisk.report.selection import selection_files
from lungrisk.report.stored_run import StoredRun, files_written_with, read_stored_run, stored_run_text
from lungrisk.results.identifying import shown_condition
from lungrisk.scoring.planning import checked_plan
from lungrisk.scoring.request import Request
from lungrisk.selection.changes import Cause, Caveat, Comparer, Differences
from lungrisk.selection.earlier_day import day_of_assessment
from lungrisk.selection.earlier_run import EarlierDecisions, digest_of_decisions
from lungrisk.selection.findings import SelectionFindings
from lungrisk.selection.run import SelectionRun
from lungrisk.selection.selector import Selector
from lungrisk.version import __version__

_TABLES = "decisions|questions|expected|eligible_later|equity|exclusions|calls|changes"
_REPORT_FILES = rf"tables/({_TABLES})\.csv|figures/(decisions|calls)\.svg"
# The run's own options for reading are about today's file, which another program wrote.
_READING_AN_OUTPUT = ReadOptions(known=("id", "decision", "reason"))


def _gone_path(output: Path) -> Path:
    """decisions.gone.csv.gz for decisions.csv.gz."""
    endings = 2 if output.suffix.lower() == ".gz" else 1
    stem, *format_endings = output.name.rsplit(".", endings)
    return output.with_name(".".join([stem, "gone", *format_endings]))


def check_targets(
    inputs: list[Path], since: "Data | None", target: Target, call_sheet: Path | None, folder: Path | None
) -> None:
    if isinstance(since, str | PathLike):
        earlier = as_path(since)
        if isinstance(target, Path) and target.exists() and earlier.exists() and target.samefile(earlier):
            raise UsageError(
                f"The output would replace {earlier}, which --since compares with. Give -o another name, such as "
                "one with the year in it."
            )
        inputs = [*inputs, earlier, *([record_path(earlier)] if earlier.is_file() else [])]
    if target is not None:
        check_table_target(target, inputs)
    if isinstance(target, Path):
        check_file_target(record_path(target), inputs)
        if not record_path(target).exists():
            refuse_to_lose_answers(target, is_call_sheet=False)
        if since is not None:
            check_file_target(_gone_path(target), inputs)
    if folder:
        check_report_folder(folder, "select", _REPORT_FILES, inputs)
    if call_sheet is not None:
        check_table_target(call_sheet, inputs)
        refuse_to_lose_answers(call_sheet, is_call_sheet=True)


def comparer_for(since: "Data | None", table: Table, selector: Selector, request: Request) -> Comparer | None:
    if since is None:
        return None
    id_columns = selector.plan.mapping.id_columns
    if not id_columns:
        raise UsageError(f"--since finds people by their id, and {table.name} has none. Add a column named id.")
    if request.allow_repeated_ids:
        raise UsageError("--since needs an id of its own for each person. Leave out --allow-repeated-ids.")
    with ExitStack() as stack:
        output = as_table(since, "the earlier decisions", _READING_AN_OUTPUT, stack)
        earlier = EarlierDecisions.read(output)
        sha256 = InputFile.of(output.paths[0]).sha256 if len(output.paths) == 1 else None
        stored = _record_of(output, sha256)
    is_gone = np.zeros(earlier.index.size, dtype=bool)
    # A row with no id is of nobody who could be looked for.
    is_gone[earlier.index.rows.to_numpy()] = True
    is_gone &= ~earlier.index.found_in(table, id_columns)

    if isinstance(stored, StoredRun):
        differences, caveats = _differences_from(stored, table, selector, request)
    else:
        differences, caveats = None, [stored]
    return Comparer(
        earlier=earlier,
        name=Path(output.name).name,
        sha256=sha256,
        is_gone=is_gone,
        id_columns=id_columns,
        differences=differences,
        caveats=tuple(caveats),
    )


def _record_of(output: Table, sha256: str | None) -> StoredRun | Caveat:
    """The record of the run that gave these decisions, or why there is none."""
    if sha256 is None or not record_path(output.paths[0]).is_file():
        return Caveat.NO_RECORD
    stored = read_stored_run(record_path(output.paths[0]))
    if stored is None:
        return Caveat.UNREADABLE_RECORD
    is_untouched = stored.output_sha256 == sha256
    return stored if is_untouched or stored.decisions_sha256 == digest_of_decisions(output) else Caveat.STALE_RECORD


def _differences_from(
    stored: StoredRun, table: Table, selector: Selector, request: Request
) -> tuple[Differences | None, list[Caveat]]:
    plan = selector.plan
    today = day_of_assessment(table, plan)
    days = None if stored.day is None or today is None else (stored.day, today)
    caveats = []
    if days and days[0] > days[1]:
        caveats.append(Caveat.LATER_DAY)
    try:
        earlier_selector = _earlier_selector(stored, table, selector, request)
    except LungriskError:
        return None, [*caveats, Caveat.RULE_CANNOT_RUN]

    has_same_records = bool(table.paths) and all(InputFile.of(path).sha256 in stored.inputs for path in table.paths)
    # With no day at all, nobody in the same file has aged.
    if days is None and not (has_same_records and stored.day == today):
        caveats.append(Caveat.NO_DAY)
    # What may differ between the runs and cannot be undone. It is the cause only if there is no other such thing.
    remaining = []
    if not has_same_records:
        remaining.append(Cause.RECORD)
    if Caveat.NO_DAY in caveats or Caveat.LATER_DAY in caveats:
        remaining.append(Cause.UNKNOWN)
    shared_updates = tuple(update for update in plan.updates if update.sha256 in stored.updates)
    if stored.updates != {update.sha256 for update in shared_updates}:
        remaining.append(Cause.ANSWERS)
        caveats.append(Caveat.ANSWERS_WITHDRAWN)
    if stored.version != __version__:
        caveats.append(Caveat.OTHER_RELEASE)
    differences = Differences(
        earlier_selector=earlier_selector,
        earlier_updates=shared_updates if len(shared_updates) < len(plan.updates) else None,
        days=days if days and days[0] < days[1] else None,
        has_same_records=has_same_records,
        remaining_cause=remaining[0] if len(remaining) == 1 else Cause.UNKNOWN,
        has_hidden_exclusion=bool(stored.hidden_exclusions),
        had_capacity=stored.capacity is not None,
    )
    return differences, caveats


def _earlier_selector(stored: StoredRun, table: Table, selector: Selector, request: Request) -> Selector | None:
    """None if it would decide as today's does. Raises if it cannot be made again."""
    if stored.rule is None:
        raise UsageError("The record does not show the rule's condition.")
    # Today's exclusion of that name stands in for one whose condition the record does not show.
    stand_ins = [exclusion for exclusion in request.exclusions if exclusion.name in stored.hidden_exclusions]
    earlier = replace(
        request,
        rules=(stored.rule,),
        exclusions=(*stored.exclusions, *stand_ins),
        assume=stored.assume,
        asks_assumed=stored.asks_assumed,
    )
    earlier_selector = None
    if _what_decides(earlier) != _what_decides(request):
        plan = checked_plan(table, earlier, earlier.models or ())
        earlier_selector = Selector.of(plan, asks_assumed=earlier.asks_assumed)
    conditions = (earlier_selector or selector).plan.conditions
    model_files = {chosen.model.file for checked in conditions for chosen in checked.models}
    if any(InputFile.of(file).sha256 not in stored.inputs for file in model_files if file):
        raise UsageError("A model file has changed.")
    return earlier_selector


def _what_decides(request: Request) -> tuple[object, ...]:
    exclusions = {exclusion.condition for exclusion in request.exclusions}
    return request.rules[0].condition, exclusions, request.assume, request.asks_assumed


def write_records(
    findings: SelectionFindings,
    run: SelectionRun,
    table: Table,
    request: Request,
    *,
    target: Target,
    folder: Path | None,
) -> None:
    """Within the `all_or_nothing` in which the output was written."""
    if not folder and not isinstance(target, Path):
        return
    plan, rule, inputs = run.selector.plan, run.selector.rule, input_files(table, request)
    if run.chance_model:
        inputs += run.chance_model.paths
    drafts = [written_draft(target)] if isinstance(target, Path) else []
    # The files are hashed while the decisions are summed.
    with ThreadPoolExecutor(1) as pool:
        hashed_inputs, hashed_drafts = pool.map(InputFile.of, inputs), pool.map(InputFile.of, drafts)
        decisions_sha256 = _digest_of_draft(drafts[0]) if drafts and plan.mapping.id_columns else None
    asked_for = Run(tuple(hashed_inputs), _options(run.selector, table, request))
    conditions = {
        "condition": shown_condition(table, plan, rule.rule.condition, rule.condition),
        "where": shown_condition(table, plan, request.where, plan.where) if request.where and plan.where else None,
    }
    if folder:
        files = selection_files(findings, asked_for, conditions)
        write_folder(folder, files, earlier=earlier_outputs(folder, "select"), inputs=inputs)
    if isinstance(target, Path):
        text = stored_run_text(
            findings,
            asked_for,
            conditions,
            exclusions=request.exclusions,
            outputs=[target.name, *_write_gone(run.comparer, target, table, inputs)],
            output_sha256=next(hashed_drafts).sha256,
            decisions_sha256=decisions_sha256,
        )
        write_bytes(record_path(target), text.encode(), inputs)


def _options(selector: Selector, table: Table, request: Request) -> dict[str, Any]:
    plan = selector.plan
    day = day_of_assessment(table, plan)
    options: dict[str, Any] = {
        "layout": request.layout.name or None,
        "assume": list(request.assume),
        "ask_assumed": request.asks_assumed,
        "as_of": None if request.as_of is None else spell_date(request.as_of),
        "assessed_on": None if day is None else spell_date(day),
        "updates": [{"file": update.name, "sha256": update.sha256} for update in plan.updates],
    }
    if plan.exclusions:
        written = [exclusion.as_written for exclusion in plan.exclusions]
        options["exclude"] = {
            checked.rule.name: shown_condition(table, plan, checked.rule.condition, checked.condition)
            for checked in written
        }
    return options


def _digest_of_draft(draft: Path) -> str | None:
    """From the file, so that the ids are as a later run will read them. No run fails for want of it."""
    with suppress(InputError), ExitStack() as stack:
        return digest_of_decisions(as_table(draft, "the output", _READING_AN_OUTPUT, stack))
    return None


def _write_gone(comparer: Comparer | None, target: Path, table: Table, inputs: list[Path]) -> list[str]:
    """Lists those who are gone, or else removes the list of the run that this one replaces. Returns what it wrote."""
    path = _gone_path(target)
    if comparer is not None:
        gone = comparer.earlier.listed(comparer.is_gone)
        write_table(gone.lazy(), path, ids_are_numbers=table.stores_as_numbers(comparer.id_columns))
        return [path.name]
    if path.is_file() and path.name in files_written_with(target) and not any(map(path.samefile, inputs)):
        write_folder(path.parent, {}, earlier=[path.name], inputs=inputs)
    return []
