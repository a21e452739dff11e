"""What a consultation adds to a risk: what drives it, what screening would do, and what quitting would."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from lungrisk.consultation.assessment import Figure, figure_of, published
from lungrisk.models.application import Scorer
from lungrisk.models.catalogue import at_usual_horizon
from lungrisk.models.model import ModelAt
from lungrisk.models.published.screening import BENEFITS
from lungrisk.people.batch import People
from lungrisk.people.checks import would_be_impossible
from lungrisk.people.derivation import derive
from lungrisk.people.vocabulary import CURRENT, FORMER
from lungrisk.scoring.typed import variables_for
from lungrisk.selection.reasons import in_words

_STEPS: dict[str, tuple[Callable[[float], float], str]] = {
    "age": (lambda it: it - 5, "5 years younger"),
    "smoking_years": (lambda it: it - 10, "10 fewer years of smoking"),
    "cigarettes_per_day": (lambda it: it / 2, "half as many cigarettes a day"),
}
_FOLLOWERS = ("pack_years", "smoking_start_age", "birth_date", "height", "weight", "ethnicity")
_PARTS = {
    "family_lung_cancer": ("family_lung_cancer_count", "family_lung_cancer_early"),
    "copd": ("emphysema", "chronic_bronchitis"),
}
_LEAST_RATIO, _MOST_DRIVERS = 1.05, 5


@dataclass(frozen=True)
class Driver:
    # How someone else differs; and that person's risk.
    contrast: str
    risk: float
    ratio: float


def drivers(figure: Figure, people: People) -> list[Driver]:
    """The largest first. The time since quitting is left out: only Bach was built to compare that."""
    found = []
    for name, value, contrast in _contrasts(figure.model, people) if figure.is_exact and figure.low else ():
        dropped = (*_FOLLOWERS, *_PARTS.get(name, ()))
        kept = {it: values for it, values in people.values.items() if it not in dropped or it == name}
        other = People(1, kept | {it: people[it] for it in ("ethnicity", "height") if it in figure.model.model.inputs})
        if would_be_impossible(other, name, np.array([value]))[0]:
            continue
        derive(other := other.with_constants({name: value}))
        scored = Scorer(other).apply(figure.model)
        # A contrast that brings a new caution says more of the model than of the person.
        is_trusted, risk = all(reason in figure.notes for reason, _ in scored.notes), float(scored.values[0])
        if is_trusted and risk > 0 and not 1 / _LEAST_RATIO < (ratio := float(figure.low or 0) / risk) < _LEAST_RATIO:
            found.append(Driver(contrast, risk, ratio))
    return sorted(found, key=lambda it: -abs(np.log(it.ratio)))[:_MOST_DRIVERS]


def _contrasts(model: ModelAt, people: People) -> Iterator[tuple[str, float, str]]:
    variables, parts = variables_for([model]), {it for names in _PARTS.values() for it in names}
    for name in (it for it in model.model.inputs if it not in parts and not people.unknown(it)[0]):
        variable = variables[name]
        if name in _STEPS:
            yield name, _STEPS[name][0](float(people[name][0])), _STEPS[name][1]
        elif variable.kind == "flag":
            yield name, 0, f"no {in_words(name)}"
        elif variable.reference is not None:
            value = variable.read(variable.reference)
            word = next((word for word, it in variable.spellings.items() if it == variable.reference), None)
            word = variable.reference if variable.levels or word is None else word
            yield name, value, f"{in_words(name)}: {word.replace('_', ' ')}"


def quitting(people: People) -> tuple[Figure, Figure] | None:
    """Bach's risk for a current smoker who goes on, and for one who stops today."""
    if people["smoking_status"][0] != CURRENT:
        return None
    bach = published("bach")
    return figure_of(bach, people), figure_of(bach, people.with_constants({"smoking_status": FORMER}))


@dataclass(frozen=True)
class Screening:
    """Over five years, with three yearly screens or none."""

    deaths: Figure
    diagnoses: Figure
    deaths_averted: Figure
    extra_diagnoses: Figure
    false_alarm: Figure

    @classmethod
    def of(cls, people: People) -> "Screening":
        models = (published("lcdrat"), published("lcrat"), *(at_usual_horizon(it, None) for it in BENEFITS[:3]))
        return cls(*(figure_of(it, people) for it in models))
