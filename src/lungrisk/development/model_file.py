"""The model file of a fit. It holds no person's value: ranges are rounded outward, and rare labels are left out."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lungrisk.development.recipe import FitContext, Fitted
from lungrisk.development.rounding import covering_range
from lungrisk.development.training import TrainingData
from lungrisk.models.catalogue import MADE_ELSEWHERE, from_file, known_variables
from lungrisk.models.file_format import FORMAT_VERSION
from lungrisk.models.model import Model
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import NEVER

MODEL_FILE_NAME = "model.json"


@dataclass(frozen=True)
class ModelIdentity:
    id: str
    outcome: str
    population: str


def content_of(heading: ModelIdentity, fitted: Fitted, people: TrainingData, context: FitContext) -> dict[str, Any]:
    """The model is defined only for the levels that it has seen."""
    own = {name: context.variables[name] for it in context.predictors for name in it.inputs}
    own |= {context.strata.name: context.strata} if context.strata else {}
    own = {name: _without_rare_labels(variable, context) for name, variable in own.items()}
    status = people.values.get("smoking_status")
    content: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "id": heading.id,
        "type": fitted.content["type"],
        "outcome": heading.outcome,
        "never_smokers": status is None or bool((status == NEVER).any() or not (status > NEVER).any()),
        "population": heading.population,
        "notes": [*fitted.warnings, *fitted.notes],
        "variables": {
            name: _declared(it)
            for name, it in own.items()
            if name not in known_variables() and it.description != MADE_ELSEWHERE
        },
        **({} if fitted.content["type"] in ("tsce", "knoke") else {"horizon": context.design.horizon}),
    }
    used = [it for it in model_of(content | fitted.content).inputs if it in own]
    seen = {name: np.unique(people.values[name][~np.isnan(people.values[name])]) for name in used}
    seen = {
        name: codes[codes < len(own[name].levels)] if context.rare_labels.get(name) else codes
        for name, codes in seen.items()
    }
    # That never-smokers are outside is said already.
    spared = {"smoking_status": not content["never_smokers"]}
    limits = {
        name: [own[name].spell(code) for code in levels]
        for name, levels in seen.items()
        if levels.size + spared.get(name, 0) < len(own[name].levels)
    }
    ranges = {
        name: covering_range(people.values[name][~np.isnan(people.values[name])])
        for name in used
        if own[name].kind == "number" and seen[name].size
    }
    content["variables"] = {name: it for name, it in content["variables"].items() if name in used}
    return json.loads(json.dumps(content | {"developed_for": ranges, "defined_for": limits} | fitted.content))  # type: ignore[no-any-return]


def _declared(variable: Variable) -> dict[str, Any]:
    return {
        "type": variable.kind,
        "description": variable.description,
        **({"levels": variable.levels} if variable.levels else {}),
    }


def _without_rare_labels(variable: Variable, context: FitContext) -> Variable:
    rare = context.rare_labels.get(variable.name, ())
    return replace(variable, levels=tuple(label for label in variable.levels if label not in rare))


def model_of(content: Mapping[str, Any]) -> Model:
    """Through its text, so that it is exactly the model that the file will give."""
    return from_file(Path(MODEL_FILE_NAME), json.loads(json.dumps(content)))


def as_text(content: Mapping[str, Any]) -> str:
    """A tree takes one line."""
    trees = content.get("trees")
    text = json.dumps({**content, **({"trees": None} if trees else {})}, indent=2, ensure_ascii=False)
    lines = ",\n    ".join(json.dumps(it) for it in trees or ())
    return (f'"trees": [\n    {lines}\n  ]'.join(text.rsplit('"trees": null', 1)) if trees else text) + "\n"
