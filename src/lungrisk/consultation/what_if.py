"""What a consultation adds to a risk: what drives it, what screening would do, and what quitting would."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from lungrisk.consultation.assessment import ModelResult, apply_model, published
from lungrisk.models.application import Scorer
from lungrisk.models.catalogue import at_usual_horizon
from lungrisk.models.model import ModelAt
from lungrisk.models.published.screening import BENEFITS
from lungrisk.people.batch import People
from lungrisk.people.checks import would_be_impossible
from lungrisk.people.derivation import derive
from lungrisk.people.vocabulary import CURRENT, FORMER
from lungrisk.scoring.typed import TypedPeople, variables_for
from lungrisk.selection.reasons import in_words

# How the other person differs in these inputs.
_STEPS: dict[str, tuple[Callable[[float], float], str]] = {
    "age": (lambda age: age - 5, "5 years younger"),
    "smoking_years": (lambda years: years - 10, "10 fewer years of smoking"),
    "cigarettes_per_day": (lambda amount: amount / 2, "half as many cigarettes a day"),
}
# These would contradict a changed input, so the other person does not share them.
_TIED_TO_OTHER_INPUTS = ("pack_years", "smoking_start_age", "birth_date", "height", "weight", "ethnicity")
_DETAILS = {
    "family_lung_cancer": ("family_lung_cancer_count", "family_lung_cancer_early"),
    "copd": ("emphysema", "chronic_bronchitis"),
}
_LEAST_RATIO = 1.05
_MOST_DRIVERS = 5


@dataclass(frozen=True)
class Driver:
    # How someone else differs; and that person's risk.
    contrast: str
    risk: float
    ratio: float


def drivers(result: ModelResult, person: People) -> list[Driver]:
    """The largest first. The time since quitting is left out: only Bach was built to compare that."""
    if not (result.is_exact and result.low):
        return []
    large_enough = []
    for name, value, contrast in _contrasts(result.model, person):
        other_person = _with_changed_input(person, result.model, name, value)
        if other_person is None:
            continue
        risks = Scorer(other_person).apply(result.model)
        risk = float(risks.values[0])
        # A contrast that brings a new caution says more of the model than of the person.
        cautions = [caution for caution in result.model.model.cautions if caution(other_person)[0]]
        is_trusted = all(caution in result.cautions for caution in cautions)
        if is_trusted and risk > 0 and not 1 / _LEAST_RATIO < result.low / risk < _LEAST_RATIO:
            large_enough.append(Driver(contrast, risk, result.low / risk))
    return sorted(large_enough, key=lambda driver: -abs(math.log(driver.ratio)))[:_MOST_DRIVERS]


def _with_changed_input(person: People, model: ModelAt, changed: str, value: float) -> People | None:
    """None if there could be no such person."""
    dropped = {*_TIED_TO_OTHER_INPUTS, *_DETAILS.get(changed, ())} - {changed}
    dropped -= {"ethnicity", "height"}.intersection(model.model.inputs)
    other_person = People(1, {name: values for name, values in person.values.items() if name not in dropped})
    if would_be_impossible(other_person, changed, np.array([value]))[0]:
        return None
    other_person = other_person.with_constants({changed: value})
    derive(other_person)
    return other_person


def _contrasts(model: ModelAt, person: People) -> Iterator[tuple[str, float, str]]:
    """Each input to change, with its other value and the words for that."""
    variables = variables_for([model])
    details = {name for names in _DETAILS.values() for name in names}
    for name in model.model.inputs:
        if name in details or person.unknown(name)[0]:
            continue
        variable = variables[name]
        if name in _STEPS:
            step, words = _STEPS[name]
            yield name, step(float(person[name][0])), words
        elif variable.kind == "flag":
            yield name, 0, f"no {in_words(name)}"
        elif variable.reference is not None:
            value = variable.read(variable.reference)
            word = variable.word_for(value) or variable.reference
            yield name, value, f"{in_words(name)}: {word.replace('_', ' ')}"


def quitting(person: TypedPeople, shown: Iterable[ModelResult]) -> tuple[ModelResult, ModelResult] | None:
    """Bach's risk for a current smoker who goes on, and for one who stops today.

    None unless it can stand beside the risks that are `shown`: a risk cannot be lower over a longer time.
    """
    if person.people["smoking_status"][0] != CURRENT:
        return None
    bach = published("bach")
    going_on = apply_model(bach, person)
    shorter_risks = [result for result in shown if result.model.is_risk and result.model.horizon <= bach.horizon]
    least_shown = [result.usual.low if result.usual else result.low or 0 for result in shorter_risks]
    if going_on.cautions or not going_on.is_narrow or (going_on.high or 0) < max(least_shown, default=0):
        return None
    stopped = replace(person, people=person.people.with_constants({"smoking_status": FORMER}))
    return going_on, apply_model(bach, stopped)


@dataclass(frozen=True)
class ScreeningEffects:
    """Over five years, with three yearly screens or none."""

    deaths: ModelResult
    diagnoses: ModelResult
    deaths_averted: ModelResult
    extra_diagnoses: ModelResult
    false_alarm: ModelResult


def screening_effects(person: TypedPeople) -> ScreeningEffects:
    benefits = [at_usual_horizon(model, None) for model in BENEFITS[:3]]
    models = [published("lcdrat"), published("lcrat"), *benefits]
    return ScreeningEffects(*(apply_model(model, person) for model in models))
