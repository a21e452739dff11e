"""The model file of a fit. It holds no person's value: ranges are rounded outward, and rare labels are left out."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lungrisk.arrays import Floats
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


def content_of(identity: ModelIdentity, fitted: Fitted, people: TrainingData, context: FitContext) -> dict[str, Any]:
    """The model is defined only for the levels that it has seen."""
    candidates = _candidate_variables(context)
    content: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "id": identity.id,
        "type": fitted.content["type"],
        "outcome": identity.outcome,
        "never_smokers": _covers_never_smokers(people),
        "population": identity.population,
        "notes": [*fitted.warnings, *fitted.notes],
        "variables": {
            name: _declaration(variable)
            for name, variable in candidates.items()
            if name not in known_variables() and variable.description != MADE_ELSEWHERE
        },
    }
    if content["type"] not in ("tsce", "knoke"):
        content["horizon"] = context.design.horizon
    used = {name: candidates[name] for name in model_of(content | fitted.content).inputs if name in candidates}
    content["variables"] = {name: declared for name, declared in content["variables"].items() if name in used}
    content["developed_for"] = _ranges_seen(used, people)
    content["defined_for"] = _levels_seen(used, people, context)
    as_stored: dict[str, Any] = json.loads(json.dumps(content | fitted.content))
    # These sentences know whether they count people, which JSON forgets.
    return as_stored | {"population": content["population"], "notes": content["notes"]}


def _candidate_variables(context: FitContext) -> dict[str, Variable]:
    variables = {name: context.variables[name] for predictor in context.predictors for name in predictor.inputs}
    if context.strata:
        variables[context.strata.name] = context.strata
    return {name: _without_rare_labels(variable, context) for name, variable in variables.items()}


def _covers_never_smokers(people: TrainingData) -> bool:
    status = people.values.get("smoking_status")
    return status is None or bool((status == NEVER).any() or not (status > NEVER).any())


def _known_values(people: TrainingData, name: str) -> Floats:
    values: Floats = people.values[name]
    return values[~np.isnan(values)]


def _ranges_seen(variables: Mapping[str, Variable], people: TrainingData) -> dict[str, list[float]]:
    ranges = {}
    for name, variable in variables.items():
        values = _known_values(people, name)
        if variable.kind == "number" and values.size:
            ranges[name] = covering_range(values)
    return ranges


def _levels_seen(variables: Mapping[str, Variable], people: TrainingData, context: FitContext) -> dict[str, list[str]]:
    """Of each category that has a level which nobody had."""
    levels = {}
    for name, variable in variables.items():
        codes = np.unique(_known_values(people, name))
        if context.rare_labels.get(name):
            codes = codes[codes < len(variable.levels)]
        possible = len(variable.levels)
        if name == "smoking_status" and not _covers_never_smokers(people):
            # That never-smokers are outside is said already.
            possible -= 1
        if codes.size < possible:
            levels[name] = [variable.spell(code) for code in codes]
    return levels


def _declaration(variable: Variable) -> dict[str, Any]:
    declaration: dict[str, Any] = {"type": variable.kind, "description": variable.description}
    if variable.levels:
        declaration["levels"] = variable.levels
    return declaration


def _without_rare_labels(variable: Variable, context: FitContext) -> Variable:
    rare = context.rare_labels.get(variable.name, ())
    return replace(variable, levels=tuple(label for label in variable.levels if label not in rare))


def model_of(content: Mapping[str, Any]) -> Model:
    """Through its text, so that it is exactly the model that the file will give."""
    return from_file(Path(MODEL_FILE_NAME), json.loads(json.dumps(content)))


def as_text(content: Mapping[str, Any]) -> str:
    """A tree takes one line."""
    if not content.get("trees"):
        return json.dumps(dict(content), indent=2, ensure_ascii=False) + "\n"
    without_trees = json.dumps({**content, "trees": None}, indent=2, ensure_ascii=False)
    before, _, after = without_trees.rpartition('"trees": null')
    trees = ",\n    ".join(json.dumps(tree) for tree in content["trees"])
    return f'{before}"trees": [\n    {trees}\n  ]{after}\n'
