"""What each model gains on a rule, for the same number of people screened."""

from dataclasses import dataclass

from lungrisk.criteria.rules import Rule
from lungrisk.report.formats import ResultFormatter
from lungrisk.report.phrases import (
    MOST_NAMED,
    TOO_FEW_EVENTS,
    ModelNames,
    each_model,
    is_anyone,
    named_or_counted,
    paragraph,
    rule_is_withheld,
)
from lungrisk.results import metrics
from lungrisk.results.metric import Metric
from lungrisk.results.result import Result
from lungrisk.results.table import ResultRow, ResultTable
from lungrisk.validation.analyses.screening import SCREENING, WITHIN_AGES
from lungrisk.validation.findings import Analysis
from lungrisk.wording import listed, people_count


@dataclass(frozen=True)
class Matching:
    """The models against a rule: at the rule's ages, or at any."""

    table: ResultTable
    rows: list[ResultRow]
    # Such as "at ages 50-80"; empty where the rule's age limits make no difference.
    ages: str = ""

    def variant(self, metric: Metric) -> Metric:
        """The metric as these rows hold it."""
        if self.table is WITHIN_AGES:
            return metric.variant(metrics.WITHIN_AGES)
        return metric.variant(metrics.EQUAL_NUMBER) if metric in metrics.YIELDS_AT_A_NUMBER else metric

    def by_model(self, metric: Metric) -> dict[str, Result]:
        return {str(row.model): row[self.variant(metric)] for row in self.rows}


def matchings(analysis: Analysis, rule: str) -> list[Matching]:
    """The fair comparison comes first: that within the rule's age limits, where they change whom a model selects."""
    unlimited = analysis.rows(SCREENING, versus=rule)
    limited = analysis.rows(WITHIN_AGES, versus=rule)
    if all(_is_same_selection(row, analysis.row(SCREENING, model=row.model, versus=rule)) for row in limited):
        return [Matching(SCREENING, unlimited)]
    return [
        Matching(WITHIN_AGES, limited, f"at ages {analysis.age_limits[rule]}"),
        Matching(SCREENING, unlimited, "at any age"),
    ]


def _is_same_selection(limited: ResultRow, unlimited: ResultRow) -> bool:
    """Where risks tie, the threshold can stay while the people change."""

    def change_in(metric: Metric) -> float:
        return limited[metric.variant(metrics.WITHIN_AGES)].estimate - unlimited[metric].estimate

    return change_in(metrics.THRESHOLD) == 0 and not abs(change_in(metrics.EXTRA_CASES)) > 1e-6


def against_the_rule(analysis: Analysis, rule: Rule, names: ModelNames, formatter: ResultFormatter) -> str:
    if obstacle := analysis.not_matched.get(rule.id):
        return f"No model is compared with {rule.name}, because {obstacle}."
    row = analysis.row(SCREENING, model=rule.id)
    if not row.has(metrics.SELECTED):
        return rule_is_withheld(rule.name)
    text = f"{rule.name} screens {_people_and_cases(row, is_weighted=analysis.is_weighted)}"
    if is_anyone(row[metrics.NO_ANSWER]):
        unanswered = formatter.number(row, metrics.NO_ANSWER, withheld="a withheld number")
        text += f"; it has no answer for {unanswered} of those studied"
    if row[metrics.SELECTED].events is None:
        return f"{text}. With its cases withheld, no gain is claimed for any model."
    if not row[metrics.SELECTED].has_events(TOO_FEW_EVENTS):
        return f"{text}. There are too few cases to say whether a model would find more."
    fair, *unlimited = matchings(analysis, rule.id)
    at_any_age = [_gains_at_any_age(matching, names, formatter) for matching in unlimited]
    return paragraph(f"{text}.", _clear_gains(fair, names), *at_any_age)


def _people_and_cases(row: ResultRow, *, is_weighted: bool) -> str:
    """Such as "900 people (30%), who include 60% of the cases"."""
    selected, all_cases = row[metrics.SELECTED], row[metrics.ALL_CASES].whole_number
    people = f"{people_count(round(selected.estimate))} ({row[metrics.SHARE_SELECTED].estimate:.0%})"
    if is_weighted:
        people = f"a weighted {people}"
    cases = "the cases"
    if all_cases is not None and is_weighted:
        cases = f"a weighted {all_cases:,} cases"
    elif all_cases and selected.events and all_cases > selected.events:
        cases = f"an estimated {all_cases:,} cases (some are hidden by early loss to follow-up)"
    sensitivity = row[metrics.SENSITIVITY]
    share = "a withheld share" if sensitivity.is_withheld else f"{sensitivity.estimate:.0%}"
    return f"{people}, who include {share} of {cases}"


def _clear_gains(matching: Matching, names: ModelNames) -> str:
    gains = {names[model]: gain for model, gain in matching.by_model(metrics.EXTRA_CASES).items()}
    more = [(gain.estimate, name) for name, gain in gains.items() if gain.low > 0]
    fewer = [(-gain.estimate, name) for name, gain in gains.items() if gain.high < 0]
    unclear = [name for name, gain in gains.items() if gain.low <= 0 <= gain.high]
    withheld = [name for name, gain in gains.items() if gain.is_withheld]
    text = paragraph(each_model("find", more, "", "more cases"), each_model("find", fewer, "", "fewer cases"))
    if unclear and text:
        text += f" For {named_or_counted(unclear)}, the difference could be chance."
    elif unclear:
        text = f"no model {'shown ' if withheld else ''}clearly finds more cases or fewer."
    if text:
        text = paragraph("At the same number screened", matching.ages) + f", {text}"
    if withheld:
        text = paragraph(text, "The gain of", named_or_counted(withheld), matching.ages, "is withheld.")
    return text


def _gains_at_any_age(matching: Matching, names: ModelNames, formatter: ResultFormatter) -> str:
    rows = [row for row in matching.rows if row.has(metrics.EXTRA_CASES)]
    gains = [(formatter.number(row, metrics.EXTRA_CASES), names[row.model]) for row in rows]
    if not gains:
        return ""
    if len(gains) > MOST_NAMED:
        most, first = gains[0]
        least, last = gains[-1]
        return f"Without those age limits, the gains run from {least} ({last}) to {most} ({first})."
    return f"Without those age limits, the gain is {listed(f'{gain} for {name}' for gain, name in gains)}."
