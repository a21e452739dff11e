"""What `select` found, in words for a terminal and as the files of a report."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from lungrisk.people.vocabulary import outcome_name
from lungrisk.report import formats
from lungrisk.report.record import RECORD_FILE, Run, common_record
from lungrisk.report.selection_chances import about_chances, chances_files
from lungrisk.report.selection_changes import about_changes, changes_files
from lungrisk.report.tables import as_csv
from lungrisk.results import metrics
from lungrisk.results.disclosure import ROUNDED_TO
from lungrisk.results.identifying import OTHER_VALUES, SMALLEST_GROUP
from lungrisk.results.metric import Kind, Metric
from lungrisk.results.result import Result
from lungrisk.results.table import ResultRow
from lungrisk.selection import findings as tables
from lungrisk.selection.findings import Capacity, SelectionFindings
from lungrisk.selection.reasons import in_words
from lungrisk.wording import listed, people_count, years

_MOST_QUESTIONS = 3
_OF_A_QUESTION = (metrics.SETTLES_ABOUT, metrics.ONLY_QUESTION, metrics.ASKED_FIRST, metrics.ASKED)
_OF_EXPECTED_CASES = (metrics.INVITED_WITH_A_RISK, metrics.EXPECTED_LOW, metrics.EXPECTED_HIGH)


@dataclass(frozen=True)
class Selection:
    """What `select` did. Printing it gives the summary that the command line shows."""

    findings: SelectionFindings

    def __str__(self) -> str:
        findings, rule = self.findings, self.findings.rule
        lines = [_opening(findings), _rounding_note(findings), *findings.remarks, *_answers(findings).values()]
        if rule.year:
            lines.append(f"Source of {rule.id} ({rule.year}): {rule.source}. Last checked {rule.last_checked}.")
        lines += [*findings.hints, _table_by_group(findings), _small_groups_note(findings, findings.by)]
        return "\n".join(filter(None, lines))


def _count(result: Result) -> str:
    return formats.whole(result.whole_number)


def _count_in_a_sentence(result: Result) -> str:
    return "a withheld number" if result.is_withheld else _count(result)


def _people(result: Result) -> str:
    return "a withheld number of people" if result.is_withheld else people_count(round(result.estimate))


def _decided(row: ResultRow, decision: str) -> str:
    result = row[metrics.DECIDED[decision]]
    return f"{decision} withheld" if result.is_withheld else f"{_count(result)} {decision}"


def _opening(findings: SelectionFindings) -> str:
    sentences = [f"Read {_people(findings.totals[metrics.ROWS_READ])}."]
    if findings.is_synthetic:
        sentences.append("They are synthetic: made-up people.")
    if findings.has_where:
        kept = _count_in_a_sentence(findings.everyone[metrics.PEOPLE])
        unknown = _count_in_a_sentence(findings.totals[metrics.WHERE_UNKNOWN])
        sentences.append(f"--where kept {kept}; it was unknown for {unknown}.")
    return " ".join(sentences)


def _rounding_note(findings: SelectionFindings) -> str:
    if findings.min_cell is None:
        return ""
    withheld = f"Counts of 1 to {findings.min_cell - 1} are withheld."
    return f"{withheld} The rest are rounded to {ROUNDED_TO}, and may not add up."


def _answers(findings: SelectionFindings) -> dict[str, str]:
    """Sentences, by their heading on the page."""
    decided = ", ".join(_decided(findings.everyone, decision) for decision in findings.decisions)
    answers = {"Decisions": f"{findings.rule.name}: {decided}."}
    if findings.capacity is not None:
        answers["Capacity"] = _about_capacity(findings, findings.capacity)
    if findings.questions:
        answers["Questions"] = _about_questions(findings)
    # A withheld count is NaN, and so counts as someone here.
    if expected := [row for row in findings.tables[tables.EXPECTED] if row[metrics.INVITED_WITH_A_RISK].estimate != 0]:
        by_model = "; ".join(_about_expected_cases(findings, row) for row in expected)
        answers["Expected cancers"] = f"Among the invited, without screening: {by_model}."
    if findings.tables[tables.ELIGIBLE_LATER]:
        later = _count_in_a_sentence(findings.totals[metrics.ELIGIBLE_LATER])
        answers["Later"] = f"Of those told no, {later} would qualify within 10 years if their smoking stayed as it is."
    if findings.has_assumptions or _rests_on_unrecorded(findings):
        answers["Assumptions"] = _about_assumptions(findings)
    return answers | about_chances(findings) | about_changes(findings)


def _about_capacity(findings: SelectionFindings, capacity: Capacity) -> str:
    places = "one place" if capacity.places == 1 else f"{capacity.places:,} places"
    if capacity.has_room_for_all:
        return f"All who qualify fit in the {places}."
    if not capacity.is_last_ranked:
        return f"No lower bound ranks the last of the {places}, so the rest go in the file's order."
    thresholds = []
    for row in findings.tables[tables.THRESHOLDS]:
        if row[metrics.THRESHOLD].is_withheld:
            return f"With {places}, the threshold is withheld."
        model = findings.models[str(row.model)]
        digits = f"{row[metrics.THRESHOLD].estimate:.4g}"
        thresholds.append(f"{model.label} {formats.exact_per_cent(digits) if model.is_risk else digits}")
    return f"With {places}, the threshold is about {listed(thresholds, 'or')}."


def _about_questions(findings: SelectionFindings) -> str:
    clauses = []
    for row in findings.questions[:_MOST_QUESTIONS]:
        settled, asked = row[metrics.SETTLES_ABOUT], row[metrics.ASKED]
        how_many = _count_in_a_sentence(settled) if settled.is_withheld else f"about {_count(settled)}"
        out_of = "" if asked.is_withheld else f" of {_count(asked)}"
        clauses.append(f"{in_words(row.details['question'])} would settle {how_many}{out_of}")
    text = f"Asking about {'; '.join(clauses)}."
    if absent := sorted(row.details["question"] for row in findings.questions if not row.details["has_column"]):
        text += f" The file has no column for {listed(absent)}: add one, or see --assume."
    return text


def _about_expected_cases(findings: SelectionFindings, row: ResultRow) -> str:
    model = findings.models[str(row.model)]
    covered = row[metrics.INVITED_WITH_A_RISK]
    if covered.is_withheld:
        return f"what {model.model.name} expects is withheld"
    low, high = row[metrics.EXPECTED_LOW].estimate, row[metrics.EXPECTED_HIGH].estimate
    show = formats.one if high < 10 else formats.whole
    cases = show(low) if show(low) == show(high) else f"{show(low)} to {show(high)}"
    outcome = f" of {outcome_name(model.model.outcome)}" if model.model.outcome else ""
    text = f"{model.model.name} expects {cases} cases{outcome} within {years(model.horizon)}"
    if covered.estimate < findings.everyone[metrics.DECIDED["invite"]].estimate:
        text += f" in the {_count(covered)} whom it covers"
    return text


def _rests_on_unrecorded(findings: SelectionFindings) -> bool:
    (changed,) = findings.tables[tables.ON_ASSUMPTIONS]
    return findings.has_unrecorded and changed[metrics.PEOPLE].estimate != 0


def _about_assumptions(findings: SelectionFindings) -> str:
    used = [row.details["assumption"] for row in findings.tables[tables.ASSUMPTIONS]]
    if _rests_on_unrecorded(findings):
        used.append("0 for each flag in not_recorded")
    if not used:
        return "No assumption was used."
    (changed,) = findings.tables[tables.ON_ASSUMPTIONS]
    people = changed[metrics.PEOPLE]
    text = f"Assumed: {', '.join(used)}. Another value would change {_count_in_a_sentence(people)} of the decisions"
    if people.is_withheld or people.estimate == 0:
        return f"{text}."
    kinds = [decision for decision in findings.decisions if changed[metrics.DECIDED[decision]].estimate != 0]
    return f"{text} ({listed(_decided(changed, decision) for decision in kinds)})."


def _counts_of_a_group(findings: SelectionFindings) -> list[Metric]:
    return [metrics.PEOPLE, *(metrics.DECIDED[decision] for decision in findings.decisions)]


def _label(row: ResultRow) -> str:
    return f"{row.details['variable']}={row.details['level']}"


def _table_by_group(findings: SelectionFindings) -> str:
    counts = _counts_of_a_group(findings)
    lines = [
        [_label(row), *(_count(row[metric]) for metric in counts)]
        for row in findings.tables[tables.BY_GROUP]
        if row.details["variable"] in findings.by
    ]
    header = ["", *(metric.column for metric in counts)]
    return "\n" + formats.aligned([header, *lines]) if lines else ""


def _small_groups_note(findings: SelectionFindings, names: Collection[str]) -> str:
    """What is left out of the counts by these variables, if anything."""
    groups = {(row.details["variable"], row.details["level"]) for row in findings.tables[tables.BY_GROUP]}
    shown = {variable for variable, _ in groups}
    sentences = []
    if any((name, OTHER_VALUES) in groups for name in names):
        sentences.append(f'Groups of fewer than {SMALLEST_GROUP} people are counted together as "{OTHER_VALUES}".')
    if hidden := [name for name in findings.groupings if name in names and name not in shown]:
        sentences.append(
            f"There are no counts by {listed(hidden, 'or')}, since no group has {SMALLEST_GROUP} people. "
            "To see each person's value beside their decision, use --keep."
        )
    return " ".join(sentences)


def selection_files(findings: SelectionFindings, run: Run, conditions: Mapping[str, str | None]) -> dict[str, bytes]:
    """Each file of the report, by its path in the folder. `conditions` are the rule's and `--where`'s."""
    from lungrisk.report.drawing import house_style, to_svg
    from lungrisk.report.page import REPORT_FILE
    from lungrisk.report.selection_figure import decisions_by_group
    from lungrisk.report.templating import templates

    groups = [("Everyone", findings.everyone)]
    groups += [(formats.subgroup(_label(row)), row) for row in findings.tables[tables.BY_GROUP]]
    notices = ["Synthetic data." if findings.is_synthetic else "", _rounding_note(findings)]
    with house_style():
        svg = to_svg(decisions_by_group(groups, findings.decisions), "decisions", " ".join(filter(None, notices)))
    files = {f"tables/{name}.csv": text.encode() for name, text in _csv_tables(findings).items()}
    files["figures/decisions.svg"] = svg.encode()
    sections = []
    for more_files, section in (chances_files(findings), changes_files(findings)):
        files |= {path: text.encode() for path, text in more_files.items()}
        sections.append(section)
    record = common_record(run, [*files, REPORT_FILE], selection_record(findings, run.options, conditions))
    template = templates().get_template("select.html")
    page = template.render(
        findings=findings,
        answers=_answers(findings),
        groups=groups,
        of_a_question=_OF_A_QUESTION,
        has_risks=bool(findings.tables[tables.EXPECTED]),
        rounding_note=_rounding_note(findings),
        small_groups_note=_small_groups_note(findings, findings.groupings),
        svg=svg,
        sections=sections,
        record=record,
        count=_count,
        count_in_a_sentence=_count_in_a_sentence,
        people=_people,
        in_words=in_words,
    )
    record_text = json.dumps(record, indent=2, ensure_ascii=False) + "\n"
    return files | {REPORT_FILE: page.encode(), RECORD_FILE: record_text.encode()}


def _csv_tables(findings: SelectionFindings) -> dict[str, str]:
    """By file name."""
    expected = []
    for row in findings.tables[tables.EXPECTED]:
        model = findings.models[str(row.model)]
        details = {"model": model.column, "outcome": model.model.outcome, "horizon": model.horizon}
        expected.append(ResultRow(details=details, results=row.results))
    groups = [findings.everyone, *findings.tables[tables.BY_GROUP]]
    later = findings.tables[tables.ELIGIBLE_LATER]
    return {
        tables.BY_GROUP.name: _csv(groups, tables.BY_GROUP.keys, _counts_of_a_group(findings)),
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
        "implied_thresholds": {
            model: None if result.is_withheld else result.estimate for model, result in thresholds.items()
        },
    }
