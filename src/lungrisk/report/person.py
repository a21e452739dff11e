"""One person's result in words, for a terminal and for the record."""

import math
import re
from collections.abc import Iterable
from typing import Any

from lungrisk.consultation.assessment import Assessment, ModelResult, RuleResult
from lungrisk.consultation.requirements import RuleCondition, Way
from lungrisk.models.conditions import Outside
from lungrisk.models.model import DAYS, ModelAt
from lungrisk.models.published.screening import BENEFITS
from lungrisk.people.batch import People
from lungrisk.people.exclusions import anyone_excluded
from lungrisk.people.reasons import ASSUMED, Reason, ReasonKind
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CURRENT, NEVER, VARIABLES, outcome_name
from lungrisk.report import verdict
from lungrisk.report.rounding import nearly
from lungrisk.report.rounding import rounded_beside as rounded_beside
from lungrisk.scoring.typed import variables_for
from lungrisk.selection.reasons import in_words
from lungrisk.wording import capitalised, counted, listed, years

NOT_A_DEVICE = "lungrisk is a research and decision aid, not a certified medical device."
HEADLINES = {"invite": "eligible", "no": "not eligible", "ask": "it depends", "excluded": "not for screening"}
# The reason for the verdict says these in its own words, or names the question that they lead to.
_SAID_PLAINLY = (
    *(ReasonKind.MEETS, ReasonKind.MEETS_WHATEVER_IS_UNKNOWN, ReasonKind.NOT_ASKED),
    *(ReasonKind.FAILS_CONDITION, ReasonKind.FAILS_WHATEVER_IS_UNKNOWN, ReasonKind.CONDITION_NOT_DEFINED),
    *(ReasonKind.FROM_PARTIAL_DATE, ReasonKind.FROM_QUIT_AGE, ReasonKind.ONLY_A_RANGE),
)
_MOST_QUESTIONS_NAMED = 4
_SMALLEST_RISK_SHOWN = 0.0001
_WIDEST_RANGE_SHOWN = 0.5
_AMOUNTS_SMOKED = ("cigarettes_per_day", "smoking_years", "pack_years")
_SMOKING_HISTORY = (*_AMOUNTS_SMOKED, "quit_years")


def per_cent(risk: float, thresholds: Iterable[float] = ()) -> str:
    """With the digits that it takes to stay on its own side of each threshold."""
    thresholds = list(thresholds)
    if 0 <= risk < _SMALLEST_RISK_SHOWN <= min(thresholds, default=1):
        return "under 0.01%"
    rounded, places = rounded_beside(risk, thresholds, 4)
    return f"{100 * rounded:.{places - 2}f}%"


def per_thousand(low: float, high: float) -> str:
    return _from_to(f"{1000 * low:,.0f}", f"{1000 * high:,.0f}") if high > 0.0005 else "under 1"


def per_thousand_changed(risk: ModelResult, change: ModelResult, sign: int) -> str:
    """From the rounded figures, so that a row of them adds up."""
    low = round(1000 * (risk.low or 0)) + sign * round(1000 * (change.low or 0))
    high = round(1000 * (risk.high or 0)) + sign * round(1000 * (change.high or 0))
    return per_thousand(min(low, high) / 1000, max(low, high) / 1000)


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


def without_variable_names(text: str) -> str:
    """For a message that was worded for the columns of a file."""
    return re.sub(r"\w+", lambda word: in_words(word[0]) if word[0] in VARIABLES else word[0].replace("_", " "), text)


def cautions(result: ModelResult) -> list[str]:
    return [
        f"the model is meant for {in_words(caution.variable)} {caution.low:g} to {caution.high:g}"
        if isinstance(caution, Outside) and math.isfinite(caution.high - caution.low)
        else without_variable_names(caution.text)
        for caution in result.cautions
    ]


def notes(result: ModelResult) -> list[str]:
    return [
        str(note) if note.kind is ReasonKind.ASSUMED else without_variable_names(str(note)) for note in result.notes
    ]


def model_line(result: ModelResult, rules: Iterable[RuleResult] = ()) -> str:
    if is_too_wide(result):
        text = "too much is unknown to give a risk"
    elif result.low is None:
        text = "no result"
    else:
        text = f"{amount(result, rules)} {meaning(result)}"
    caveats = [f"not known: {listed(map(in_words, result.unknown))}"] if result.unknown else []
    caveats += [*notes(result), *cautions(result)]
    if caveats:
        text += f" ({'; '.join(caveats)})"
    return f"{result.model.model.name}: {text}."


def usual_answers(result: ModelResult) -> str:
    if result.usual is None:
        return ""
    variables = variables_for([result.model])
    return "; ".join(_fact(variables[name], result.usual.person) for name in result.usual.filled)


def usual_line(result: ModelResult) -> str:
    assert result.usual is not None
    risk = _from_to(per_cent(result.usual.low), per_cent(result.usual.high))
    return f"For usual answers, {risk} ({usual_answers(result)})."


def threshold_lines(result: ModelResult, rules: Iterable[RuleResult]) -> list[str]:
    """What each rule asks of this model. Nothing where age or smoking has already ruled the person out."""
    lines = []
    for rule_result in rules:
        if not all(_conditions_on(result, requirement.ways) for requirement in rule_result.unmet):
            continue
        for requirement in rule_result.requirements:
            for condition in _conditions_on(result, requirement.ways):
                outcome = {True: "met", False: "not met", None: "not yet known"}[condition.holds]
                line = f"{rule_result.rule.name} asks for {verdict.threshold_in_words(condition)}: {outcome}."
                other_ways = [way for way in requirement.ways if not _conditions_on(result, [way])]
                lines.append(f"{line} This or {_alternative(other_ways)} is enough." if other_ways else line)
    return [*dict.fromkeys(lines)]


def _alternative(ways: list[Way]) -> str:
    subjects = [condition.subject for way in ways for condition in way]
    if len(subjects) == 1 and isinstance(subjects[0], ModelAt):
        return f"{subjects[0].model.name}'s threshold"
    return "another ground"


def _conditions_on(result: ModelResult, ways: Iterable[Iterable[RuleCondition]]) -> list[RuleCondition]:
    return [condition for way in ways for condition in way if condition.model_column == result.model.column]


def model_lines(result: ModelResult, rules: list[RuleResult]) -> list[str]:
    """The line of a model, with its thresholds and its risk for usual answers."""
    details = threshold_lines(result, rules)
    if result.usual:
        details.insert(0, usual_line(result))
    return [model_line(result, rules), *(f"  {detail}" for detail in details)]


def _reasons_in_words(result: RuleResult, reasons: list[Reason]) -> str:
    """As the column `reason` of `select`."""
    parts = (
        [f"depends on {listed(map(in_words, result.questions))}"]
        if result.decision == "ask" and result.questions
        else []
    )
    return "; ".join([*parts, *map(str, reasons)])


def headline(result: RuleResult) -> str:
    return "not eligible yet" if verdict.may_qualify_later(result) else HEADLINES[result.decision]


def why(result: RuleResult) -> str:
    """For beside the rule's name, which it need not repeat. It has no full stop."""
    if result.turns_on_a_break:
        return (
            "Every other condition is met, but the years of smoking must have had no long break, and yours had a break"
        )
    sentences = []
    if result.decision == "invite":
        sentences.append("Meets every condition")
    elif result.decision == "no":
        sentences.append(verdict.why_not(result))
    elif result.to_ask:
        sentences.append(f"Depends on {_questions_in_words(result)}")
    further_reasons = [str(reason) for reason in result.reasons if reason.kind not in _SAID_PLAINLY]
    text = "; ".join([*sentences, *further_reasons]) or "The answers do not settle it"
    return capitalised(text)


def _questions_in_words(result: RuleResult) -> str:
    questions = [verdict.question_in_words(name, result.person) for name in result.to_ask]
    if len(questions) > _MOST_QUESTIONS_NAMED:
        named = questions[: _MOST_QUESTIONS_NAMED - 1]
        questions = [*named, counted(len(questions) - len(named), "other answer")]
    return listed(questions)


def rule_lines(result: RuleResult) -> list[str]:
    """The verdict with its reason; then, indented, what it rests on and the next steps."""
    details = []
    if result.decision == "invite":
        details.append(f"It is for people who {'; '.join(words for words, _ in verdict.checklist(result))}.")
    details += map(verdict.tipping_point_in_words, result.tipping_points)
    details += [*verdict.next_steps(result), *verdict.caveats(result)]
    first_line = f"{result.rule.name}: {headline(result).upper()}. {why(result)}."
    return [first_line, *(f"  {detail}" for detail in details)]


def risks_to_show(assessment: Assessment) -> list[ModelResult]:
    """Above the age limit no model decides anything, and models disagree most, so one risk is enough."""
    if not is_too_old_for_all(assessment):
        return assessment.models
    with_result = [result for result in assessment.models if result.low is not None]
    return with_result[:1]


def is_too_old_for_all(assessment: Assessment) -> bool:
    return bool(assessment.rules) and all(result.is_too_old for result in assessment.rules)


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


def rounded_in_words(variable: Variable, value: float) -> str:
    """To one decimal, but an amount smoked is never rounded onto a whole number, which may be a rule's limit."""
    return nearly(value) if variable.name in _AMOUNTS_SMOKED else value_in_words(variable, round(value, 1))


def ends_in_words(variable: Variable, low: float, high: float) -> str:
    first, last = (rounded_in_words(variable, end) if math.isfinite(end) else "" for end in (low, high))
    if variable.levels:
        return f"{first} or {last}"
    if first == last:
        return f"about {first}"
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


def _fact(variable: Variable, person: People) -> str:
    name = variable.name
    value = _range_in_words(variable, person)
    if value is None:
        number = float(person.low(name)[0])
        value = nearly(number) if name in (*_SMOKING_HISTORY, "smoking_start_age") else value_in_words(variable, number)
    if person.marked(name, "assumed")[0]:
        value = ASSUMED + value
    return f"{in_words(name)} {value}"


def facts(person: People, results: Iterable[ModelResult], *, but: Iterable[str] = ()) -> list[str]:
    """What is known or worked out, of the smoking history and the inputs of these models."""
    models = [result.model for result in results]
    names = ["age", "sex", "smoking_status", *_SMOKING_HISTORY]
    names += [name for chosen in models for name in chosen.model.inputs]
    names += ["smoking_start_age", "height", "weight", "ethnicity", "prior_lung_cancer"]
    variables, unsaid = variables_for(models), [*but, *_going_without_saying(person)]
    known = [name for name in dict.fromkeys(names) if not person.unknown(name)[0] or person.has_range(name)[0]]
    return [_fact(variables[name], person) for name in known if name not in unsaid]


def smoking_facts(person: People) -> list[str]:
    known = [name for name in _SMOKING_HISTORY if not person.unknown(name)[0] or person.has_range(name)[0]]
    return [_fact(VARIABLES[name], person) for name in known if name not in _going_without_saying(person)]


def as_text(assessment: Assessment, remarks: Iterable[str] = ()) -> str:
    rule_blocks: list[list[str]] = []
    for result in assessment.rules:
        # Advice that two rules share is given once.
        said = {line for lines in rule_blocks for line in lines if line.strip() in verdict.next_steps(result)[1:]}
        rule_blocks.append([line for line in rule_lines(result) if line not in said])
    blocks = [[line for lines in rule_blocks for line in lines]]
    if not anyone_excluded(assessment.people)[0]:
        blocks.append([line for result in assessment.models for line in model_lines(result, assessment.rules)])
        if assessment.other_models and not is_too_old_for_all(assessment):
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
            "reason": why(result) if result.turns_on_a_break else _reasons_in_words(result, result.reasons),
            "ask_about": ", ".join(result.questions) or None,
            "depends_on_assumption": int(result.rests_on_assumption),
            "eligible_in_years": result.eligible_in_years,
        }
        flat |= {f"{result.rule.id}_{name}": value for name, value in columns.items()}
    return flat
