"""What `select` found, as the summary that it returns and as the files of a report."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from lungrisk.files.targets import RECORD_FILE, REPORT_FILE, record_text
from lungrisk.report import formats
from lungrisk.report import selection_words as words
from lungrisk.report.record import Run, common_record
from lungrisk.report.selection_chances import chances_files
from lungrisk.report.selection_changes import changes_files
from lungrisk.report.tables import as_csv
from lungrisk.results import metrics
from lungrisk.results.metric import Kind, Metric
from lungrisk.results.result import Result
from lungrisk.results.table import ResultRow
from lungrisk.selection import findings as tables
from lungrisk.selection.findings import SelectionFindings
from lungrisk.selection.reasons import in_words

_OF_A_QUESTION = (metrics.SETTLES_ABOUT, metrics.ONLY_QUESTION, metrics.ASKED_FIRST, metrics.ASKED)
_OF_EXPECTED_CASES = (metrics.INVITED_WITH_A_RISK, metrics.EXPECTED_LOW, metrics.EXPECTED_HIGH)


@dataclass(frozen=True)
class Selection:
    """What `select` did. Printing it gives the summary that the command line shows."""

    findings: SelectionFindings

    def __str__(self) -> str:
        return words.summary_text(self.findings)


def selection_files(findings: SelectionFindings, run: Run, conditions: Mapping[str, str | None]) -> dict[str, bytes]:
    """Each file of the report, by its path in the folder. `conditions` are the rule's and `--where`'s."""
    from lungrisk.report.downloads import with_downloads
    from lungrisk.report.drawing import PHONE_INCHES, Drawings, house_style
    from lungrisk.report.selection_figure import decisions_and_rates
    from lungrisk.report.templating import templates

    rates = _labelled(findings.of_screening_age, findings.tables[tables.EQUITY])
    notices = " ".join(
        filter(None, ["Synthetic data." if findings.is_synthetic else "", words.rounding_note(findings)])
    )
    drawings = Drawings()
    with house_style():
        figure = decisions_and_rates(findings, rates)
        drawings.keep("decisions", figure, notices, for_phones=decisions_and_rates(findings, rates, PHONE_INCHES))
    files = {f"tables/{name}.csv": text.encode() for name, text in _csv_tables(findings).items()}
    files |= drawings.files
    sections = []
    for more_files, section in (chances_files(findings), changes_files(findings)):
        files |= {path: text.encode() for path, text in more_files.items()}
        sections.append(section)
    record = common_record(run, [*files, REPORT_FILE], selection_record(findings, run.options, conditions))
    template = templates().get_template("select.html")
    page = template.render(
        findings=findings,
        words=words,
        rates=rates,
        not_in_rates=findings.tables[tables.NOT_IN_RATES],
        groups=_labelled(findings.everyone, findings.tables[tables.BY_GROUP]),
        of_a_question=_OF_A_QUESTION,
        has_risks=bool(findings.tables[tables.EXPECTED]),
        drawing=drawings.html["decisions"],
        sections=sections,
        record=record,
        in_words=in_words,
    )
    page = with_downloads(page, notices)
    return files | {REPORT_FILE: page.encode(), RECORD_FILE: record_text(record).encode()}


def _labelled(everyone: ResultRow, groups: list[ResultRow]) -> list[tuple[str, ResultRow]]:
    return [("Everyone", everyone), *((formats.subgroup(words.group_label(row)), row) for row in groups)]


def _csv_tables(findings: SelectionFindings) -> dict[str, str]:
    """By file name."""
    expected = []
    for row in findings.tables[tables.EXPECTED]:
        model = findings.models[str(row.model)]
        details = {"model": model.column, "outcome": model.model.outcome, "horizon": model.horizon}
        expected.append(ResultRow(details=details, results=row.results))
    groups = [findings.everyone, *findings.tables[tables.BY_GROUP]]
    later = findings.tables[tables.ELIGIBLE_LATER]
    equity = [findings.of_screening_age, *findings.tables[tables.EQUITY], *findings.tables[tables.NOT_IN_RATES]]
    counts = [metrics.DECIDED[decision] for decision in findings.decisions_with_a_rate]
    shares = [metrics.SHARE_DECIDED[decision] for decision in findings.decisions_with_a_rate]
    return {
        tables.EQUITY.name: _csv(equity, tables.EQUITY.keys, [metrics.PEOPLE, *counts, *shares]),
        tables.EXCLUSIONS.name: _csv(findings.tables[tables.EXCLUSIONS], tables.EXCLUSIONS.keys, [metrics.PEOPLE]),
        tables.BY_GROUP.name: _csv(groups, tables.BY_GROUP.keys, words.counts_of_a_group(findings)),
        tables.QUESTIONS.name: _csv(findings.questions, tables.QUESTIONS.keys, _OF_A_QUESTION),
        tables.EXPECTED.name: _csv(expected, ("model", "outcome", "horizon"), _OF_EXPECTED_CASES),
        tables.ELIGIBLE_LATER.name: _csv(later, tables.ELIGIBLE_LATER.keys, [metrics.PEOPLE]),
    }


def _csv(rows: list[ResultRow], keys: Iterable[str], columns: Iterable[Metric]) -> str:
    cells = {key: [row.details[key] for row in rows] for key in keys}
    cells |= {metric.column: [_cell(metric, row[metric]) for row in rows] for metric in columns}
    return as_csv(pl.DataFrame(cells, strict=False))


def _cell(metric: Metric, result: Result) -> str | float | None:
    """A spreadsheet would take an empty cell for 0."""
    if result.is_withheld:
        return formats.WITHHELD_WORD
    if math.isnan(result.estimate):
        return None
    return result.whole_number if metric.kind is Kind.COUNT else result.estimate


def selection_record(
    findings: SelectionFindings, options: Mapping[str, Any], conditions: Mapping[str, str | None]
) -> dict[str, Any]:
    """What `select` adds to the record of a run. A result that is withheld is null."""
    totals = findings.totals
    places = None if findings.capacity is None else findings.capacity.places
    min_cell = {} if findings.min_cell is None else {"min_cell": findings.min_cell}
    thresholds = {row.model: row[metrics.THRESHOLD] for row in findings.tables[tables.THRESHOLDS]}
    return {
        "synthetic": findings.is_synthetic,
        "options": {**options, "capacity": places, **min_cell, **conditions},
        "rule": findings.rule.id,
        "models": list(findings.models),
        "assumptions": {
            row.details["assumption"]: row[metrics.PEOPLE].whole_number for row in findings.tables[tables.ASSUMPTIONS]
        },
        "rows_read": totals[metrics.ROWS_READ].whole_number,
        "left_out_by_where": {
            "false": totals[metrics.WHERE_FALSE].whole_number,
            "unknown": totals[metrics.WHERE_UNKNOWN].whole_number,
        },
        "decisions": {name: findings.everyone[metrics.DECIDED[name]].whole_number for name in findings.decisions},
        "no_on_assumption": totals[metrics.NO_ON_ASSUMPTION].whole_number,
        "implied_thresholds": {
            model: None if result.is_withheld else result.estimate for model, result in thresholds.items()
        },
    }
