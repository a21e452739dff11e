"""What can still be said while answers are unknown: where the verdict tips, and the risk for usual answers."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.people.checks import would_be_impossible
from lungrisk.people.derivation import derive
from lungrisk.people.ranges import limits_of
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.scoring.rule_bounds import INVITE, RuleBounds
from lungrisk.scoring.typed import variables_for

# The least whole answer to each question that can have a tipping point.
_LEAST_ANSWERS = {"cigarettes_per_day": 1, "smoking_years": 1, "quit_years": 0}
# A tipping point beyond these is one that next to nobody reaches.
_EARLIEST_LIKELY_START = 10
_HEAVIEST_LIKELY_SMOKING = 80
# These are our own choice, so they are always shown beside the risk.
_USUAL_RANGES = {"quit_years": (5, 15), "cigarettes_per_day": (10, 20), "bmi": (22, 30), "smoking_years": (25, 40)}


@dataclass(frozen=True)
class TippingPoint:
    """The whole answers to one question that make someone eligible, whatever else is unknown."""

    variable: str
    # None where every possible answer on that side will do.
    least: int | None
    most: int | None


def tipping_point(bounds: RuleBounds, person: People, given: Collection[str], name: str) -> TippingPoint | None:
    if name not in _LEAST_ANSWERS or not person.unknown(name)[0] or _lacks_age_or_status(person):
        return None
    answers = np.arange(_LEAST_ANSWERS[name], limits_of(VARIABLES[name])[1] + 1, dtype=float)
    everyone = np.zeros(answers.size, dtype=np.intp)
    answers = answers[~would_be_impossible(person.at(everyone), name, answers)]
    places = everyone[: answers.size]
    if not answers.size:
        return None
    told = bounds.people.at(places)
    told.clear(name, places == 0)
    told.fill(name, answers, places == 0)
    _derive_again(told, given)
    decisions = replace(bounds, people=told, places=places).decisions()
    eligible = answers[decisions == INVITE]
    is_one_stretch = eligible.size and eligible[-1] - eligible[0] + 1 == eligible.size
    if not is_one_stretch or eligible.size == answers.size:
        return None
    if eligible[0] > _most_that_is_likely(name, person):
        return None
    least = int(eligible[0]) if eligible[0] > answers[0] else None
    most = int(eligible[-1]) if eligible[-1] < answers[-1] else None
    return TippingPoint(name, least, most)


def _most_that_is_likely(name: str, person: People) -> float:
    if name == "cigarettes_per_day":
        return _HEAVIEST_LIKELY_SMOKING
    other_span = "quit_years" if name == "smoking_years" else "smoking_years"
    return float(person["age"][0] - _EARLIEST_LIKELY_START - np.nan_to_num(person.low(other_span)[0]))


def with_usual_answers(model: ModelAt, person: People, given: Collection[str]) -> tuple[People, list[str]] | None:
    """With the variables that were filled. None if so little is known that the risk would be anyone's."""
    knows_some_smoking = not (person.unknown("cigarettes_per_day")[0] and person.unknown("smoking_years")[0])
    if _lacks_age_or_status(person) or not knows_some_smoking:
        return None
    usual = person.copy()
    only_row = np.ones(1, dtype=bool)
    variables = variables_for([model])
    filled = []
    for name in dict.fromkeys([*_USUAL_RANGES, *model.model.inputs]):
        variable = variables[name]
        is_read = name in model.model.inputs or (name in _USUAL_RANGES and name != "bmi")
        if not (is_read and usual.unknown(name)[0]):
            continue
        if name in _USUAL_RANGES:
            low, high = _USUAL_RANGES[name]
            if would_be_impossible(usual, name, np.array([float(low)]))[0]:
                continue
            usual.narrow(name, low, high, only_row)
        elif variable.reference is not None:
            value = variable.read(variable.reference)
            if would_be_impossible(usual, name, np.array([value]))[0]:
                continue
            usual.fill(name, value, only_row)
        else:
            continue
        filled.append(name)
        _derive_again(usual, given)
    return (usual, filled) if filled else None


def _lacks_age_or_status(person: People) -> bool:
    return bool(person.unknown("age")[0] or person.unknown("smoking_status")[0])


def _derive_again(people: People, given: Collection[str]) -> None:
    # Years that were given as a range may allow for breaks, which the age at starting does not.
    derive(people, but={"smoking_years": np.full(people.size, "smoking_years" in given)})
