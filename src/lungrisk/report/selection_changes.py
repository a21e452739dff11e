"""What the summary and the report of `select` say of the changes."""

from typing import Any

import polars as pl

from lungrisk.report import formats
from lungrisk.report.tables import as_csv
from lungrisk.results import metrics
from lungrisk.results.table import ResultRow
from lungrisk.selection.changes import CHANGE_TOTALS, CHANGES, Caveat
from lungrisk.selection.findings import SelectionFindings

_MOST_MOVES = 5
_TOTALS = {
    "changed": metrics.CHANGED_DECISION,
    "the same": metrics.SAME_DECISION,
    "new": metrics.NEW_PEOPLE,
    "gone": metrics.GONE_PEOPLE,
    "now left out by --where": metrics.NOW_LEFT_OUT,
}
_CAVEATS = {
    Caveat.NO_RECORD: (
        "Most causes are unknown, since no record of the earlier run lies beside it. "
        "Give --since the file that select wrote, and keep its .run.json beside it, under the same name."
    ),
    Caveat.STALE_RECORD: (
        "The .run.json beside it is the record of other decisions, so most causes are unknown. "
        "The rows may be sorted, but none may be removed or given another decision."
    ),
    Caveat.UNREADABLE_RECORD: (
        "Most causes are unknown, since the .run.json beside it is damaged, or of a later release or another command."
    ),
    Caveat.RULE_CANNOT_RUN: (
        "Most causes are unknown, since the earlier rule, exclusions and assumptions cannot be run again. "
        "They need a column or a model file that this run lacks, or a condition that the record does not show."
    ),
    Caveat.NO_DAY: (
        "Without one day of assessment for each run, a change by age cannot be told from one in the record, "
        "and is unknown. Give each run --as-of."
    ),
    Caveat.LATER_DAY: "It was assessed on a later day than this run. Check that the two are the right way round.",
    Caveat.ANSWERS_WITHDRAWN: (
        "It had a file of answers that this run lacks, or that has been edited since, so some causes may be unknown. "
        "Keep each --update as it was, and put new answers in another."
    ),
    Caveat.OTHER_RELEASE: "Another release of lungrisk wrote it. A change due to the release may read as record.",
}


def _largest_first(rows: list[ResultRow]) -> list[ResultRow]:
    """They are put in order only now, so that the order tells no withheld count."""
    return sorted(rows, key=lambda row: row[metrics.PEOPLE].whole_number or 0, reverse=True)


def about_changes(findings: SelectionFindings) -> dict[str, str]:
    """Sentences, by their heading on the page."""
    if CHANGE_TOTALS not in findings.tables:
        return {}
    (totals,) = findings.tables[CHANGE_TOTALS]
    counts = [
        f"{formats.count_in_a_sentence(totals[metric])} {words}"
        for words, metric in _TOTALS.items()
        if metric is not metrics.NOW_LEFT_OUT or findings.has_where
    ]
    sentences = [f"Since {totals.details['since']}: {', '.join(counts)}."]
    sentences += [_CAVEATS[caveat] for caveat in totals.details["caveats"]]
    answers = {"Changes": " ".join(sentences)}
    if moves := _main_moves(findings):
        answers["Main changes"] = f"The main changes: {'; '.join(moves)}."
    return answers


def _main_moves(findings: SelectionFindings) -> list[str]:
    moves = []
    for row in _largest_first(findings.tables[CHANGES]):
        previous, decision = row.details["previous_decision"], row.details["decision"]
        if previous and decision and not row[metrics.PEOPLE].is_withheld:
            people = formats.count_in_a_cell(row[metrics.PEOPLE])
            moves.append(f"{people} from {previous} to {decision} ({row.details['change']})")
    return moves[:_MOST_MOVES]


def changes_record(findings: SelectionFindings) -> dict[str, Any]:
    """For the record of the run. A count that is withheld is null."""
    if CHANGE_TOTALS not in findings.tables:
        return {}
    (totals,) = findings.tables[CHANGE_TOTALS]
    counts = {metric.id: totals[metric].whole_number for metric in _TOTALS.values()}
    return {"since": {"file": totals.details["since"], "sha256": totals.details["sha256"], **counts}}


def changes_files(findings: SelectionFindings) -> tuple[dict[str, str], str]:
    """The report's tables and figures by their path, and the section of the page."""
    from lungrisk.report.templating import templates

    if CHANGES not in findings.tables:
        return {}, ""
    rows = _largest_first(findings.tables[CHANGES])
    cells = {key: [row.details[key] for row in rows] for key in CHANGES.keys}
    # A spreadsheet would take an empty cell for 0.
    people = (row[metrics.PEOPLE] for row in rows)
    cells["people"] = [formats.WITHHELD_WORD if result.is_withheld else str(result.whole_number) for result in people]
    table = as_csv(pl.DataFrame(cells, schema=dict.fromkeys(cells, pl.String)))
    on_the_page = [
        [*(row.details[key] or "–" for key in CHANGES.keys), formats.count_in_a_cell(row[metrics.PEOPLE])]
        for row in rows
    ]
    section = templates().get_template("select_changes.html").render(rows=on_the_page)
    return {f"tables/{CHANGES.name}.csv": table}, section
