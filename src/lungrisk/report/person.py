"""One person's result in words, for a terminal and for the record."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from lungrisk.consultation.assessment import Assessment, Figure, Verdict
from lungrisk.models.model import DAYS
from lungrisk.models.published.screening import BENEFITS
from lungrisk.people.batch import People
from lungrisk.people.reasons import ASSUMED, Reason, ReasonKind
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CURRENT, NEVER, outcome_name
from lungrisk.scoring.typed import variables_for
from lungrisk.selection.reasons import in_words
from lungrisk.wording import listed, years

NOT_A_DEVICE = "lungrisk is a research and decision aid, not a certified medical device."
HEADLINES = {"invite": "eligible", "no": "not eligible", "ask": "it depends", "excluded": "not for screening"}
_NAMING_THE_RULE = (ReasonKind.MEETS, ReasonKind.MEETS_WHATEVER_IS_UNKNOWN)
_SMALLEST_SHOWN, _WIDEST_SHOWN = 0.0001, 0.5


def _side(value: float, threshold: float) -> int:
    return (value > threshold) - (value < threshold)


def per_cent(risk: float, thresholds: Iterable[float] = ()) -> str:
    """With the digits that it takes to stay on its own side of each threshold."""
    cuts = list(thresholds)
    if 0 <= risk < _SMALLEST_SHOWN <= min(cuts, default=1):
        return "under 0.01%"
    places = next((n for n in range(4, 16) if all(_side(round(risk, n), it) == _side(risk, it) for it in cuts)), 16)
    return f"{100 * round(risk, places):.{places - 2}f}%"


def per_thousand(low: float, high: float) -> str:
    return either(f"{1000 * low:,.0f}", f"{1000 * high:,.0f}") if high > 0.0005 else "under 1"


def either(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def amount(figure: Figure, verdicts: Iterable[Verdict] = ()) -> str:
    if figure.low is None or figure.high is None:
        return "no result"
    if figure.model.is_risk:
        cuts = [cut for it in verdicts for model, cut in it.thresholds if model.column == figure.model.column]
        return either(per_cent(figure.low, cuts), per_cent(figure.high, cuts))
    if math.isinf(figure.high):
        return "unknown"
    return either(f"{figure.low:.3g}", f"{figure.high:.3g}")


def meaning(figure: Figure) -> str:
    model = figure.model
    if not model.is_risk:
        return "days of life gained by screening" if model.model.scale == DAYS else f"as {model.model.scale.words}"
    if model.model in BENEFITS:
        return f"chance within {years(model.horizon)}"
    return f"risk of {outcome_name(model.model.outcome or 'the outcome')} within {years(model.horizon)}"


def caveats(figure: Figure) -> str:
    unknown = [f"not known: {listed(map(in_words, figure.unknown))}"] * bool(figure.unknown)
    return "; ".join([*unknown, *map(str, figure.notes)])


def figure_line(figure: Figure, verdicts: Iterable[Verdict]) -> str:
    result = "no result" if figure.low is None else f"{amount(figure, verdicts)} {meaning(figure)}"
    result = "too much is unknown to give a risk" if says_little(figure) else result
    return f"{figure.model.model.name}: {result}" + f" ({caveats(figure)})" * bool(caveats(figure)) + "."


def _reasons_in_words(questions: list[str], reasons: list[Reason]) -> str:
    """As the column `reason` of `select`."""
    parts = [f"depends on {listed(map(in_words, questions))}"] if questions else []
    return "; ".join([*parts, *map(str, reasons)])


def reason(verdict: Verdict) -> str:
    """For beside the rule's name, which it need not repeat."""
    reasons = [
        replace(reason, value="every condition") if reason.kind in _NAMING_THE_RULE else reason
        for reason in verdict.reasons
    ]
    text = _reasons_in_words(verdict.questions, reasons)
    return text[:1].upper() + text[1:]


def when(verdict: Verdict) -> str:
    count = verdict.eligible_in_years or 0
    return f"in {years(count)}" + " at the latest" * (verdict.has_gaps and count > 1)


def says_little(figure: Figure) -> bool:
    return figure.model.is_risk and (figure.high or 0) - (figure.low or 0) > _WIDEST_SHOWN


def verdict_lines(verdict: Verdict) -> list[str]:
    met = "; ".join(text for text, _ in verdict.conditions)
    why = reason(verdict) + f": {met}" * (verdict.decision == "invite")
    unmet = [text for text, holds in verdict.conditions if holds is False and verdict.decision == "no"]
    lines = [f"{verdict.rule.name}: {HEADLINES[verdict.decision].upper()}. {why}."]
    lines += [f"  It also needs: {'; '.join(unmet[1:])}."] * (len(unmet) > 1)
    if verdict.questions:
        lines.append(f"  Ask {'first ' * (len(verdict.questions) > 1)}about {in_words(verdict.questions[0])}.")
    if verdict.eligible_in_years:
        lines.append(f"  Eligible {when(verdict)}, if nothing changes.")
    if verdict.rule.not_asked and verdict.decision in ("invite", "ask"):
        lines.append(f"  Not asked: {verdict.rule.not_asked}.")
    return lines + ["  Another value of an assumed input could change this."] * verdict.rests_on_assumption


def _value_in_words(variable: Variable, value: float) -> str:
    if variable.kind == "flag":
        return "yes" if value else "no"
    digits, unit = (3, f" {variable.unit}") if variable.name in ("bmi", "height", "weight") else (6, "")
    word = next((word for word, it in variable.spellings.items() if it == f"{value:g}"), None)
    return (
        variable.spell(value) if variable.levels else word or f"{value:.{digits}g}{unit * (variable.name != 'bmi')}"
    ).replace("_", " ")


def _range_in_words(variable: Variable, people: People) -> str | None:
    low, high = float(people.low(variable.name)[0]), float(people.high(variable.name)[0])
    if not people.has_range(variable.name)[0] or low == high:
        return None
    first, last = (_value_in_words(variable, round(end, 1)) if math.isfinite(end) else "" for end in (low, high))
    if variable.levels:
        return f"{first} or {last}"
    return f"{first} to {last}" if first and last else f"{first} or more" if first else f"up to {last}"


def facts(people: People, figures: Iterable[Figure]) -> list[str]:
    """What is known or worked out, of the smoking history and the inputs of these models."""
    models, status = [it.model for it in figures], people["smoking_status"][0]
    history = ("cigarettes_per_day", "smoking_years", "pack_years", "quit_years")
    names = ("age", "sex", "smoking_status", *history, *(name for it in models for name in it.model.inputs))
    plain: tuple[str, ...] = history if status == NEVER else ("quit_years",) if status == CURRENT else ()
    plain += ("family_lung_cancer_early", "family_lung_cancer_count") * bool(people["family_lung_cancer"][0] == 0)
    variables = variables_for(models)
    return [
        f"{in_words(name)} {ASSUMED * bool(people.marked(name, 'assumed')[0])}"
        + (_range_in_words(variables[name], people) or _value_in_words(variables[name], float(people[name][0])))
        for name in dict.fromkeys((*names, "smoking_start_age", "height", "weight", "ethnicity", "prior_lung_cancer"))
        if name not in plain and (people.has_range(name)[0] or not people.unknown(name)[0])
    ]


def as_text(found: Assessment, remarks: Iterable[str] = ()) -> str:
    is_for_screening = not (found.people["prior_lung_cancer"][0] == 1 or found.people["deceased"][0] == 1)
    blocks = [
        [line for it in found.verdicts for line in verdict_lines(it)],
        [figure_line(it, found.verdicts) for it in found.figures if is_for_screening],
        ["Other models:", *(f"  {figure_line(it, ())}" for it in found.others)]
        * bool(found.others and is_for_screening),
        [f"From: {'; '.join(facts(found.people, found.figures)) or 'nothing'}.", *remarks],
        [f"{NOT_A_DEVICE} Symptoms need a doctor, not screening."],
    ]
    return "\n\n".join("\n".join(it) for it in blocks if it)


def as_flat(found: Assessment) -> dict[str, Any]:
    """The columns of `score`; then the bounds and, after each rule's id, the columns of `select`."""
    flat = dict(found.scored)
    for figure in (*found.figures, *found.others):
        for end, value in (("low", figure.low), ("high", figure.high)):
            flat[f"{figure.model.column}_{end}"] = value if value is None or math.isfinite(value) else None
    for it in found.verdicts:
        own = {
            "decision": it.decision,
            "reason": _reasons_in_words(it.questions, it.reasons),
            "ask_about": ", ".join(it.questions) or None,
            "depends_on_assumption": int(it.rests_on_assumption),
            "eligible_in_years": it.eligible_in_years,
        }
        flat |= {f"{it.rule.id}_{name}": value for name, value in own.items()}
    return flat
