"""What each model gains on a rule, for the same number of people screened."""

from dataclasses import dataclass

from lungrisk.criteria.rules import Rule
from lungrisk.report import formats
from lungrisk.report.phrases import MOST_NAMED, TOO_FEW_EVENTS, ModelNames, each_model, named_or_counted, paragraph
from lungrisk.results.result import Result
from lungrisk.results.table import ResultRow
from lungrisk.validation.findings import Analysis
from lungrisk.wording import listed, people_count


@dataclass(frozen=True)
class Matching:
    """The models against a rule: at the rule's ages, or at any."""

    table: str
    lines: list[ResultRow]
    # Such as "at ages 50-80"; empty where the rule's age limits make no difference.
    ages: str = ""

    def metric(self, name: str) -> str:
        if self.table == "screening_within_ages":
            return f"{name}_within_ages"
        return name if name in ("extra_cases", "threshold") else f"{name}_equal_number"

    def by_model(self, name: str) -> dict[str, Result]:
        return {str(line.model): line[self.metric(name)] for line in self.lines}


def matchings(analysis: Analysis, rule: str) -> list[Matching]:
    """The fair comparison comes first: that within the rule's age limits, where they change whom a model selects."""
    unlimited, limited = (analysis.rows(table, versus=rule) for table in ("screening", "screening_within_ages"))
    if all(_is_same_selection(line, analysis.row("screening", model=line.model, versus=rule)) for line in limited):
        return [Matching("screening", unlimited)]
    return [
        Matching("screening_within_ages", limited, f"at ages {analysis.age_limits[rule]}"),
        Matching("screening", unlimited, "at any age"),
    ]


def _is_same_selection(limited: ResultRow, unlimited: ResultRow) -> bool:
    """Where risks tie, the threshold can stay while the people change."""
    if limited["threshold_within_ages"].estimate != unlimited["threshold"].estimate:
        return False
    return not abs(limited["extra_cases_within_ages"].estimate - unlimited["extra_cases"].estimate) > 1e-6


def against_the_rule(analysis: Analysis, rule: Rule, names: ModelNames) -> str:
    if obstacle := analysis.not_matched.get(rule.id):
        return f"No model is compared with {rule.name}, because {obstacle}."
    own = analysis.row("screening", model=rule.id)
    if not own.has("selected"):
        return f"The results of {rule.name} are withheld, because it selects fewer people than --min-cell."
    selected, all_cases, cases = own["selected"], own["all_cases"].estimate, "the cases"
    if analysis.is_weighted:
        cases = f"a weighted {formats.whole(all_cases)} cases"
    elif selected.events and round(all_cases) > selected.events:
        cases = f"an estimated {formats.whole(all_cases)} cases (some are hidden by early loss to follow-up)"
    text = (
        f"{rule.name} screens {'a weighted ' if analysis.is_weighted else ''}{people_count(round(selected.estimate))} "
    )
    text += f"({own['share_selected'].estimate:.0%}), who include {own['sensitivity'].estimate:.0%} of {cases}"
    unanswered = own["no_answer"].estimate
    text += f"; it has no answer for {unanswered:,.0f} of those studied." if unanswered >= 1 else "."
    if not selected.has_events(TOO_FEW_EVENTS):
        return f"{text} There are too few cases to say whether a model would find more."
    fair, *unlimited = matchings(analysis, rule.id)
    return paragraph(text, _clear_gains(fair, names), *(_gains_at_any_age(other, names) for other in unlimited))


def _clear_gains(matching: Matching, names: ModelNames) -> str:
    gains = {names[model]: gain for model, gain in matching.by_model("extra_cases").items()}
    more = [(gain.estimate, name) for name, gain in gains.items() if gain.low > 0]
    fewer = [(-gain.estimate, name) for name, gain in gains.items() if gain.high < 0]
    unclear = [name for name, gain in gains.items() if gain.low <= 0 <= gain.high]
    hidden = [names[line.model] for line in matching.lines if not line.has(matching.metric("extra_cases"))]
    text = paragraph(each_model("find", more, "", "more cases"), each_model("find", fewer, "", "fewer cases"))
    if unclear and text:
        text += f" For {named_or_counted(unclear)}, the difference could be chance."
    elif unclear:
        text = f"no model {'shown ' if hidden else ''}clearly finds more cases or fewer."
    if text:
        text = paragraph("At the same number screened", matching.ages) + f", {text}"
    if hidden:
        text = paragraph(text, "The gain of", named_or_counted(hidden), matching.ages, "is withheld.")
    return text


def _gains_at_any_age(matching: Matching, names: ModelNames) -> str:
    gains = [
        (formats.signed(line["extra_cases"].estimate), names[line.model])
        for line in matching.lines
        if line.has("extra_cases")
    ]
    if not gains:
        return ""
    if len(gains) > MOST_NAMED:
        (most, first), (least, last) = gains[0], gains[-1]
        return f"Without those age limits, the gains run from {least} ({last}) to {most} ({first})."
    return f"Without those age limits, the gain is {listed(f'{gain} for {name}' for gain, name in gains)}."
