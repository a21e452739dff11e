"""A chart's result in words, as a card. No free text of the record is ever on one."""

import re
import textwrap
from typing import Any

from lungrisk.report.health_record import reading_lines
from lungrisk.report.person import HEADLINES, NOT_A_DEVICE, as_flat, model_line, value_in_words
from lungrisk.report.verdict import question_in_words
from lungrisk.selection.reasons import in_words
from lungrisk.web.hooks.prefetch import ChartPart
from lungrisk.web.hooks.screening import ChartResult
from lungrisk.wording import counted

_LONGEST_SUMMARY = 139
_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>&|~#$]")
# Each part's name, and what may lie in it.
_PARTS_IN_WORDS = {
    ChartPart.SOCIAL: ("social history", "smoking"),
    ChartPart.MEASUREMENTS: ("list of measurements", "smoking, BMI and a chest CT in the last year"),
    ChartPart.CONDITIONS: ("list of conditions", "lung cancer, other diseases, smoking and palliative care"),
    ChartPart.PROCEDURES: ("list of procedures", "a chest CT in the last year, and palliative care"),
    ChartPart.FAMILY: ("family history", "lung cancer in a parent, sibling or child"),
}


def card_of(result: ChartResult) -> dict[str, Any]:
    summary = f"{_headline(result)} ({result.rule_result.rule.name})."
    return {
        "summary": textwrap.shorten(summary, _LONGEST_SUMMARY, placeholder="…"),
        "indicator": "info",
        "source": {"label": "lungrisk"},
        "detail": "\n\n".join(_paragraphs(result)),
    }


def _headline(result: ChartResult) -> str:
    """Some health records show nothing else until the card is opened."""
    rule_result = result.rule_result
    decision, questions = rule_result.decision, rule_result.to_ask or rule_result.questions
    next_step = f"ask about {question_in_words(questions[0], rule_result.person)}" if questions else "check the record"
    if result.gaps_matter and decision == "invite":
        return "May be eligible for lung cancer screening: part of the chart was not read, so check for exclusions"
    if result.gaps_matter and decision == "no":
        return "Lung cancer screening cannot be ruled out: part of the chart was not read"
    if result.gaps_matter:
        return f"May be eligible for lung cancer screening: {next_step}; part of the chart was not read"
    if decision == "ask":
        return f"May be eligible for lung cancer screening: {next_step}"
    if decision == "no":
        return f"Not eligible for lung cancer screening as recorded, but {next_step}"
    if result.rule_result.rests_on_assumption:
        return "Eligible for lung cancer screening, if what was assumed is right"
    return "Eligible for lung cancer screening"


def _paragraphs(result: ChartResult) -> list[str]:
    lines = _verdict_lines(result)
    lines += [model_line(model, result.assessment.rules) for model in result.assessment.models]
    if result.assumptions:
        values = [
            f"{in_words(assumption.variable.name)} {value_in_words(assumption.variable, assumption.value)}"
            for assumption in result.assumptions
        ]
        lines.append(f"Assumed by this service, not from the record: {'; '.join(values)}.")
    lines += reading_lines(result.record)
    if result.events_in_unlisted_systems:
        entries = counted(result.events_in_unlisted_systems, "entry", "entries")
        lines.append(f"Not understood: {entries} in coding systems for which this service has no list.")
    lines.append(f"{NOT_A_DEVICE} Symptoms need diagnosis, not screening.")
    return [*(f"**{escaped(line)}**" for line in _gap_lines(result)), *map(escaped, lines)]


def _verdict_lines(result: ChartResult) -> list[str]:
    """With the reason that `select` gives. The calculator's is addressed to the patient."""
    rule, decision = result.rule_result.rule, result.rule_result.decision
    reason = as_flat(result.assessment)[f"{rule.id}_reason"]
    subject = f"{rule.name}, on what was read" if result.gaps_matter else rule.name
    lines = [f"{subject}: {HEADLINES[decision]} ({reason})."]
    if rule.not_asked and decision != "no":
        lines.append(f"The rule also needs what was not checked: {rule.not_asked}.")
    return lines


def _gap_lines(result: ChartResult) -> list[str]:
    lines = []
    for part, gap in result.gaps.items():
        name, contents = _PARTS_IN_WORDS[part]
        lines.append(f"The {name} {gap.value}. Check the chart for {contents}.")
    return lines


def escaped(text: str) -> str:
    """As one line of Markdown that shows just that text."""
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", " ".join(text.split()))
