"""One person's result in words, for a terminal and for the record."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from lungrisk.consultation.assessment import Assessment, ModelResult, RuleResult
from lungrisk.models.model import DAYS
from lungrisk.models.published.screening import BENEFITS
from lungrisk.people.batch import People
from lungrisk.people.exclusions import anyone_excluded
from lungrisk.people.reasons import ASSUMED, Reason, ReasonKind
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CURRENT, NEVER, outcome_name
from lungrisk.scoring.typed import variables_for
from lungrisk.selection.reasons import in_words
from lungrisk.wording import listed, years

NOT_A_DEVICE = "lungrisk is a research and decision aid, not a certified medical device."
HEADLINES = {"invite": "eligible", "no": "not eligible", "ask": "it depends", "excluded": "not for screening"}
_NAMING_THE_RULE = (ReasonKind.MEETS, ReasonKind.MEETS_WHATEVER_IS_UNKNOWN)
_SMALLEST_RISK_SHOWN = 0.0001
_WIDEST_RANGE_SHOWN = 0.5
_SMOKING_HISTORY = ("cigarettes_per_day", "smoking_years", "pack_years", "quit_years")


def _side(value: float, threshold: float) -> int:
    return (value > threshold) - (value < threshold)


def rounded_beside(value: float, thresholds: Collection[float], fewest_places: int) -> tuple[float, int]:
    """Rounded, and to how many places: as many as it takes to stay on its own side of each threshold."""
    for places in range(fewest_places, 17):
        rounded = round(value, places)
        if all(_side(rounded, threshold) == _side(value, threshold) for threshold in thresholds):
            break
    return rounded, places


def per_cent(risk: float, thresholds: Iterable[float] = ()) -> str:
    """With the digits that it takes to stay on its own side of each threshold."""
    thresholds = list(thresholds)
    if 0 <= risk < _SMALLEST_RISK_SHOWN <= min(thresholds, default=1):
        return "under 0.01%"
    rounded, places = rounded_beside(risk, thresholds, 4)
    return f"{100 * rounded:.{places - 2}f}%"


def per_thousand(low: float, high: float) -> str:
    return _from_to(f"{1000 * low:,.0f}", f"{1000 * high:,.0f}") if high > 0.0005 else "under 1"


def _from_to(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def amount(result: ModelResult, rules: Iterable[RuleResult] = ()) -> str:
    if result.low is None or result.high is None:
        return "no result"
    if result.model.is_risk:
        column = result.model.column
        thresholds = [value for rule in rules for model, value in rule.thresholds if model.column == column]
        return _from_to(per_cent(result.low, thresholds), per_cent(result.high, thresholds))
    if math.isinf(result.high):
        return "unknown"
    return _from_to(f"{result.low:.3g}", f"{result.high:.3g}")


def meaning(result: ModelResult) -> str:
    model = result.model
    if not model.is_risk:
        return "days of life gained by screening" if model.model.scale == DAYS else f"as {model.model.scale.words}"
    if model.model in BENEFITS:
        return f"chance within {years(model.horizon)}"
    return f"risk of {outcome_name(model.model.outcome or 'the outcome')} within {years(model.horizon)}"


def is_too_wide(result: ModelResult) -> bool:
    return result.model.is_risk and (result.high or 0) - (result.low or 0) > _WIDEST_RANGE_SHOWN


def model_line(result: ModelResult, rules: Iterable[RuleResult] = ()) -> str:
    if is_too_wide(result):
        text = "too much is unknown to give a risk"
    elif result.low is None:
        text = "no result"
    else:
        text = f"{amount(result, rules)} {meaning(result)}"
    caveats = [f"not known: {listed(map(in_words, result.unknown))}"] if result.unknown else []
    caveats += map(str, result.notes)
    if caveats:
        text += f" ({'; '.join(caveats)})"
    return f"{result.model.model.name}: {text}."


def _reasons_in_words(result: RuleResult, reasons: list[Reason]) -> str:
    """As the column `reason` of `select`."""
    parts = (
        [f"depends on {listed(map(in_words, result.questions))}"]
        if result.decision == "ask" and result.questions
        else []
    )
    return "; ".join([*parts, *map(str, reasons)])


def why(result: RuleResult) -> str:
    """For beside the rule's name, which it need not repeat."""
    reasons = [
        replace(reason, value="every condition") if reason.kind in _NAMING_THE_RULE else reason
        for reason in result.reasons
    ]
    text = _reasons_in_words(result, reasons)
    return text[:1].upper() + text[1:]


def when_eligible(result: RuleResult) -> str:
    count = result.eligible_in_years or 0
    return f"in {years(count)} at the latest" if result.has_gaps and count > 1 else f"in {years(count)}"


def rule_lines(result: RuleResult) -> list[str]:
    explanation = why(result)
    if result.decision == "invite":
        explanation += f": {'; '.join(condition for condition, _ in result.conditions)}"
    lines = [f"{result.rule.name}: {HEADLINES[result.decision].upper()}. {explanation}."]
    unmet = [condition for condition, holds in result.conditions if holds is False]
    if result.decision == "no" and len(unmet) > 1:
        lines.append(f"  It also needs: {'; '.join(unmet[1:])}.")
    if result.questions:
        ask = "Ask first" if len(result.questions) > 1 else "Ask"
        lines.append(f"  {ask} about {in_words(result.questions[0])}.")
    if result.eligible_in_years:
        lines.append(f"  Eligible {when_eligible(result)}, if nothing changes.")
    if result.rule.not_asked and result.decision in ("invite", "ask"):
        lines.append(f"  Not asked: {result.rule.not_asked}.")
    if result.rests_on_assumption:
        lines.append("  Another value of an assumed input could change this.")
    return lines


def value_in_words(variable: Variable, value: float) -> str:
    if variable.kind == "flag":
        return "yes" if value else "no"
    word = variable.word_for(value)
    if word is not None:
        return word.replace("_", " ")
    if variable.name in ("height", "weight"):
        return f"{value:.3g} {variable.unit}"
    return f"{value:.3g}" if variable.name == "bmi" else f"{value:.6g}"


def _range_in_words(variable: Variable, person: People) -> str | None:
    low = float(person.low(variable.name)[0])
    high = float(person.high(variable.name)[0])
    if not person.has_range(variable.name)[0] or low == high:
        return None
    return ends_in_words(variable, low, high)


def ends_in_words(variable: Variable, low: float, high: float) -> str:
    first, last = (value_in_words(variable, round(end, 1)) if math.isfinite(end) else "" for end in (low, high))
    if variable.levels:
        return f"{first} or {last}"
    if first and last:
        return f"{first} to {last}"
    return f"{first} or more" if first else f"up to {last}"


def _going_without_saying(person: People) -> list[str]:
    """The variables that are 0 because of another answer."""
    names: list[str] = []
    if person["smoking_status"][0] == NEVER:
        names += _SMOKING_HISTORY
    elif person["smoking_status"][0] == CURRENT:
        names.append("quit_years")
    if person["family_lung_cancer"][0] == 0:
        names += ["family_lung_cancer_early", "family_lung_cancer_count"]
    return names


def facts(person: People, results: Iterable[ModelResult]) -> list[str]:
    """What is known or worked out, of the smoking history and the inputs of these models."""
    models = [result.model for result in results]
    names = ["age", "sex", "smoking_status", *_SMOKING_HISTORY]
    names += [name for chosen in models for name in chosen.model.inputs]
    names += ["smoking_start_age", "height", "weight", "ethnicity", "prior_lung_cancer"]
    variables, unsaid = variables_for(models), _going_without_saying(person)
    lines = []
    for name in dict.fromkeys(names):
        if name in unsaid or (person.unknown(name)[0] and not person.has_range(name)[0]):
            continue
        value = _range_in_words(variables[name], person) or value_in_words(variables[name], float(person[name][0]))
        if person.marked(name, "assumed")[0]:
            value = ASSUMED + value
        lines.append(f"{in_words(name)} {value}")
    return lines


def as_text(assessment: Assessment, remarks: Iterable[str] = ()) -> str:
    blocks = [[line for result in assessment.rules for line in rule_lines(result)]]
    if not anyone_excluded(assessment.people)[0]:
        blocks.append([model_line(result, assessment.rules) for result in assessment.models])
        if assessment.other_models:
            blocks.append(["Other models:", *(f"  {model_line(result)}" for result in assessment.other_models)])
    blocks.append([f"From: {'; '.join(facts(assessment.people, assessment.models)) or 'nothing'}.", *remarks])
    blocks.append([f"{NOT_A_DEVICE} Symptoms need a doctor, not screening."])
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def as_flat(assessment: Assessment) -> dict[str, Any]:
    """The columns of `score`; then the bounds and, after each rule's id, the columns of `select`."""
    flat = dict(assessment.scored)
    for model_result in (*assessment.models, *assessment.other_models):
        for end, value in (("low", model_result.low), ("high", model_result.high)):
            flat[f"{model_result.model.column}_{end}"] = value if value is None or math.isfinite(value) else None
    for result in assessment.rules:
        columns = {
            "decision": result.decision,
            "reason": _reasons_in_words(result, result.reasons),
            "ask_about": ", ".join(result.questions) or None,
            "depends_on_assumption": int(result.rests_on_assumption),
            "eligible_in_years": result.eligible_in_years,
        }
        flat |= {f"{result.rule.id}_{name}": value for name, value in columns.items()}
    return flat
