"""`OUT.run.json`, the record beside the decisions. It names no person and no folder.

Users keep it for years, so every later release must read each format: see tests/selection/stored_runs.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from lungrisk.criteria.rules import Rule
from lungrisk.files.targets import record_text
from lungrisk.people.dates import days_since_1970
from lungrisk.report.record import Run, common_record, record_path
from lungrisk.report.selection import selection_record
from lungrisk.report.selection_changes import changes_record
from lungrisk.scoring.checked_exclusion import parse_exclusions
from lungrisk.selection.findings import SelectionFindings

FORMAT_VERSION = 1


def stored_run_text(
    findings: SelectionFindings,
    run: Run,
    conditions: Mapping[str, str | None],
    *,
    exclusions: Iterable[Rule],
    outputs: list[str],
    output_sha256: str,
    decisions_sha256: str | None,
) -> str:
    """The report's record, and what a later run needs besides. The first of the `outputs` has the decisions."""
    rule = findings.rule
    of_the_job = {
        **selection_record(findings, run.options, conditions),
        "about_rule": {
            "id": rule.id,
            "name": rule.name,
            "condition": conditions["condition"],
            "source": rule.source,
            "last_checked": rule.last_checked or None,
        },
        # The conditions that could name someone, and so are not given.
        "not_shown": {
            "rule": conditions["condition"] != rule.condition,
            "exclude": [
                exclusion.name
                for exclusion in exclusions
                if run.options["exclude"][exclusion.name] != exclusion.condition
            ],
        },
        **changes_record(findings),
        "output": {"file": outputs[0], "sha256": output_sha256, "decisions_sha256": decisions_sha256},
    }
    record = {"format_version": FORMAT_VERSION, **common_record(run, outputs, of_the_job)}
    return record_text(record)


@dataclass(frozen=True, kw_only=True)
class StoredRun:
    """What `--since` needs of a record."""

    version: str
    # None if its condition is not shown.
    rule: Rule | None
    exclusions: tuple[Rule, ...]
    # The names of those whose conditions are not shown.
    hidden_exclusions: frozenset[str]
    assume: tuple[str, ...]
    asks_assumed: bool
    capacity: int | None
    # Of assessment, in days since 1970.
    day: float | None
    # These are hashes.
    inputs: frozenset[str]
    updates: frozenset[str]
    output_sha256: str
    decisions_sha256: str | None


def read_stored_run(path: Path) -> StoredRun | None:
    """None unless it is a record of `select`, in a format that this release knows."""
    try:
        record = json.loads(path.read_text(encoding="utf-8-sig"))
        return _from_format_1(record) if record["format_version"] == FORMAT_VERSION else None
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def _from_format_1(record: Mapping[str, Any]) -> StoredRun:
    options, rule, not_shown = record["options"], record["about_rule"], record["not_shown"]
    hidden = frozenset(not_shown["exclude"])
    exclusions = [f"{name}: {text}" for name, text in options.get("exclude", {}).items() if name not in hidden]
    day = options["assessed_on"]
    return StoredRun(
        version=record["version"],
        rule=None if not_shown["rule"] else Rule(str(rule["id"]), str(rule["name"]), str(rule["condition"])),
        exclusions=parse_exclusions(exclusions),
        hidden_exclusions=hidden,
        assume=tuple(map(str, options["assume"])),
        asks_assumed=bool(options["ask_assumed"]),
        capacity=options["capacity"],
        day=None if day is None else days_since_1970(date.fromisoformat(day)),
        inputs=frozenset(file["sha256"] for file in record["inputs"]),
        updates=frozenset(update["sha256"] for update in options["updates"]),
        output_sha256=record["output"]["sha256"],
        decisions_sha256=record["output"]["decisions_sha256"],
    )


def files_written_with(output: Path) -> list[str]:
    """The names that the record beside this output lists, if it has one."""
    try:
        return list(json.loads(record_path(output).read_text(encoding="utf-8-sig"))["outputs"])
    except (OSError, ValueError, KeyError, TypeError):
        return []
