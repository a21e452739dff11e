"""What the page offers in its second step, and those choices as options of `select`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from starlette.datastructures import FormData

from lungrisk.api.options import assumed
from lungrisk.errors import UsageError
from lungrisk.models.model import ModelAt
from lungrisk.people.assumptions import parse_assumptions
from lungrisk.people.dates import spell_date
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.scoring.checked_rule import CheckedRule
from lungrisk.scoring.model_set import ModelSet
from lungrisk.selection.decisions import Decider
from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.workbench.matching_words import classes_of, label_of, value_in_words

_USUAL_RANKING = "plcom2012"
# To assume these would be to invent the person.
_NOT_ASSUMED = ("age", "smoking_status")


@dataclass(frozen=True)
class Programme:
    id: str
    name: str
    inputs: list[str]
    # Whether its rule has a model by which to give limited places.
    ranks_people: bool


@dataclass(frozen=True)
class RankingModel:
    name: str
    label: str
    inputs: tuple[str, ...]


@dataclass(frozen=True)
class Assumable:
    name: str
    label: str
    unit: str
    # In words. Empty if it has none.
    reference: str
    # The words for each value; or for a measurement, its least and its most.
    choices: Mapping[str, str]
    limits: tuple[float, float] | None


def offered(catalogue: ServerCatalogue) -> dict[str, Any]:
    """For the page's template."""
    programmes = [
        Programme(name, checked.rule.name, checked.inputs, _ranks_people(checked))
        for name, checked in catalogue.rules.items()
    ]
    ranking_models = [
        RankingModel(name, chosen.label, tuple(chosen.model.inputs)) for name, chosen in _rankers(catalogue).items()
    ]
    inputs = {name for programme in programmes for name in programme.inputs}
    inputs.update(name for model in ranking_models for name in model.inputs)
    inputs.difference_update(_NOT_ASSUMED)
    variables = [variable for name, variable in catalogue.variables.items() if name in inputs]
    assumable = [_assumable(variable) for variable in variables if variable.kind != "date"]
    return {"programmes": programmes, "ranking_models": ranking_models, "assumable": assumable}


def _ranks_people(checked: CheckedRule) -> bool:
    return bool(Decider(plan=ModelSet(rules=(checked,)), rule=checked, given=()).thresholds)


def _rankers(catalogue: ServerCatalogue) -> dict[str, ModelAt]:
    """By id. The first is the default."""
    risks = [chosen for chosen in catalogue.defaults if chosen.is_risk]
    risks.sort(key=lambda chosen: chosen.model.id != _USUAL_RANKING)
    return {chosen.model.id: catalogue.model(chosen.model.id) for chosen in (*catalogue.own_models, *risks)}


def _assumable(variable: Variable) -> Assumable:
    has_limits = math.isfinite(variable.low) and math.isfinite(variable.high)
    label = label_of(variable.name)
    return Assumable(
        name=variable.name,
        label=label,
        unit="" if variable.unit == label.lower() else variable.unit,
        reference="" if variable.reference is None else value_in_words(variable, variable.read(variable.reference)),
        choices=classes_of(variable),
        limits=(variable.low, variable.high) if has_limits else None,
    )


def text_of(form: FormData, name: str) -> str:
    value = form.get(name)
    return value if isinstance(value, str) else ""


def texts_of(form: FormData, name: str) -> list[str]:
    return [value for value in form.getlist(name) if isinstance(value, str)]


def select_options(catalogue: ServerCatalogue, form: FormData) -> dict[str, Any]:
    """Only names from the page's lists are taken, so that no field can be a path or an expression."""
    if text_of(form, "rule") not in catalogue.rules:
        raise UsageError("Choose the programme in step 2.")
    checked = catalogue.rules[text_of(form, "rule")]
    capacity = _places(text_of(form, "capacity"))
    models = [chosen for chosen in checked.models if chosen.model.file]
    if capacity is not None and not _ranks_people(checked):
        ranker = _rankers(catalogue).get(text_of(form, "model"))
        if ranker is None:
            raise UsageError("Choose the model by which to give the places, in step 2.")
        models.insert(0, ranker)
    rule = checked.rule
    return {
        "criteria": rule.id if rule.year else f"{rule.name}: {rule.condition}",
        "models": list(dict.fromkeys(map(_as_option, models))) or None,
        "capacity": capacity,
        "as_of": _day(text_of(form, "as_of")),
        "assume": _assumptions(texts_of(form, "assume"), catalogue),
        "ask_assumed": bool(text_of(form, "ask_assumed")),
    }


def _as_option(chosen: ModelAt) -> str:
    return f"{chosen.model.file or chosen.model.id}@{chosen.horizon:g}"


def _day(text: str) -> str | None:
    day = VARIABLES["baseline_date"].value_of(text)
    if text and day is None:
        raise UsageError("Give the date in step 2 in full, with its day, month and year.")
    return None if day is None else spell_date(day)


def _assumptions(texts: list[str], catalogue: ServerCatalogue) -> list[str]:
    try:
        parse_assumptions(assumed(texts), catalogue.variables, (), ())
    except UsageError:
        raise UsageError("One of the assumptions in step 2 is not a possible value. Correct it, or empty it.") from None
    return texts


def _places(text: str) -> int | None:
    if not text:
        return None
    try:
        places = float(text)
    except ValueError:
        places = math.nan
    if not (places.is_integer() and places >= 1):
        raise UsageError("Give the places in step 2 as a whole number, 1 or more, or leave that box empty.")
    return int(places)
