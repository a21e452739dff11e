"""A chart's result in words, as a card. No free text of the record is ever on one."""

import re
import textwrap
from typing import Any

from lungrisk.consultation.assessment import ModelResult, RuleResult
from lungrisk.report.health_record import reading_lines
from lungrisk.report.person import HEADLINES, NOT_A_DEVICE, as_flat, model_line, usual_line, value_in_words
from lungrisk.report.verdict import question_in_words
from lungrisk.selection.reasons import in_words
from lungrisk.web.hooks.prefetch import ChartPart
from lungrisk.web.hooks.screening import ChartResult
from lungrisk.wording import counted, listed

_LONGEST_SUMMARY = 139
_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>&|~#$]")
_EXCLUSIONS_IN_WORDS = {"prior_lung_cancer": "a lung cancer", "palliative": "palliative care", "chest_ct": "a chest CT"}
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
    if undated := _undated_exclusions(result):
        further_step = f"; {next_step}" if decision == "ask" else ""
        return f"May be eligible for lung cancer screening: check the date of {undated}{further_step}"
    if decision == "ask":
        return f"May be eligible for lung cancer screening: {next_step}"
    if result.may_have_smoked_more:
        return "Not eligible for lung cancer screening as recorded, but ask about the amount smoked over their life"
    if decision == "no":
        return f"Not eligible for lung cancer screening as recorded, but {next_step}"
    if result.rule_result.rests_on_assumption:
        return "Eligible for lung cancer screening, if what was assumed is right"
    return "Eligible for lung cancer screening"


def _undated_exclusions(result: ChartResult) -> str:
    if result.rule_result.decision == "no":
        return ""
    return listed(_EXCLUSIONS_IN_WORDS[name] for name in result.record.exclusions_without_a_date)


def _risk_line(risk: ModelResult, rules: list[RuleResult]) -> str:
    """A wide range is given only with the one for usual answers beside it."""
    if risk.model.is_risk and risk.low is not None and not (risk.is_exact or risk.is_narrow or risk.usual):
        return f"{risk.model.model.name}: too much is unknown to give a risk."
    return f"{model_line(risk, rules)} {usual_line(risk)}" if risk.usual else model_line(risk, rules)


def _paragraphs(result: ChartResult) -> list[str]:
    lines = _verdict_lines(result)
    if result.may_have_smoked_more:
        lines.append("Records often understate smoking, as when someone has cut down. More could meet the rule.")
    if undated := _undated_exclusions(result):
        lines.append(f"The record has no usable date for {undated}, which could rule out screening now.")
    lines += [_risk_line(model, result.assessment.rules) for model in result.assessment.models]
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
