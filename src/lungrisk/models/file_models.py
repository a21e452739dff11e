"""Make a model from a user's file. It is the same type as a published one."""

import math
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from lungrisk.errors import InputError, LungriskError
from lungrisk.models import file_format
from lungrisk.models.conditions import Condition, NotAmong, defined_for, developed_for
from lungrisk.models.engines.competing import CompetingDeath
from lungrisk.models.file_formulas import Specification, Variables, find_variable, specification_of
from lungrisk.models.file_reading import checked_document, read_document
from lungrisk.models.model import Model, ModelAt
from lungrisk.people.variable import Variable, plain_name
from lungrisk.people.vocabulary import NOT_PREDICTORS, OTHER_FORMS, VARIABLES
from lungrisk.wording import listed

# A published model, or a column of risks, at a horizon.
Find = Callable[[str, float], ModelAt]


def load_model(path: Path, known: Variables, find: Find, content: object = None) -> Model:
    """`known` are the variables that a file may use without declaring them. `content` is a file not yet written."""
    try:
        document = read_document(path) if content is None else checked_document(content)
        return _model(document, path, known, find)
    except RecursionError:
        raise InputError(f"In the model file {path}, too many models lie one inside the other.") from None
    except LungriskError as error:
        raise InputError(f"In the model file {path}, {str(error)[0].lower()}{str(error)[1:]}") from None


def _base(document: file_format.RecalibratedFile, path: Path, known: Variables, find: Find) -> ModelAt:
    if isinstance(document.base, str):
        return find(document.base, document.base_horizon)
    model = _model(checked_document(document.base), path, known, find)
    if not model.horizons.supports(document.base_horizon):
        raise InputError(f'the "base" has no horizon of {document.base_horizon:g}. Correct "base_horizon".')
    return ModelAt(model, document.base_horizon)


def _limit(variable: Variable, allowed: list[float] | list[str]) -> Condition:
    if allowed and not isinstance(allowed[0], str):
        return defined_for(_number(variable).name, *map(float, allowed))
    levels = [variable.value_of(str(word)) for word in allowed]
    if not levels or None in levels:
        raise InputError(f'"defined_for" needs a range for {variable.name}, or values that are {variable.allowed}.')
    codes = tuple(level for level in levels if level is not None)
    return NotAmong(variable.name, codes, f"defined only for {variable.name} {listed(map(str, allowed), 'or')}")


def _number(variable: Variable) -> Variable:
    if variable.kind != "number":
        raise InputError(f"{variable.name} is not a number, so it can have no range.")
    return variable


def _model(document: file_format.Document, path: Path, known: Variables, find: Find) -> Model:
    base = _base(document, path, known, find) if isinstance(document, file_format.RecalibratedFile) else None
    original = base.model if base else None
    variables = _predictor_variables(document, known, original)
    specification = _within_stated_ranges(specification_of(document, variables, base), document, variables)
    used = [variables[name] for name in dict.fromkeys((*specification.inputs, *document.developed_for))]
    is_unverified = document.unverified or (original is not None and original.is_unverified)
    return Model(
        id=document.id,
        name=document.name or document.id,
        outcome=document.outcome,
        horizons=specification.horizons,
        inputs=specification.inputs,
        formula=specification.formula,
        scores_never_smokers=document.never_smokers and (original is None or original.scores_never_smokers),
        limits=specification.limits,
        cautions=specification.cautions,
        may_be_unknown=specification.may_be_unknown,
        stand_ins=original.stand_ins if original else {},
        allows_for_other_death=isinstance(specification.formula, CompetingDeath),
        needed_by=specification.needed_by,
        split_for_bounds=() if document.type in ("tsce", "knoke") else ("cigarettes_per_day",),
        own_variables=tuple(variable for variable in used if variable != VARIABLES.get(variable.name)),
        citation=document.citation or "Not stated.",
        made_for=document.population,
        population=document.population,
        terms=document.terms,
        evidence="unverified" if is_unverified else "the user's",
        provenance=f"A model of type {document.type}, from the file {path.name}.",
        notes=tuple(document.notes),
        file=path,
    )


def _predictor_variables(document: file_format.Document, known: Variables, original: Model | None) -> Variables:
    """Those that the file's terms may name: lungrisk's, those of a model that it recalibrates, and its own."""
    if original is not None:
        known = {**known, **{variable.name: variable for variable in original.own_variables}}
    outcomes = (*NOT_PREDICTORS, document.outcome)
    variables = {name: variable for name, variable in known.items() if name not in outcomes}
    variables |= {name: _own_variable(name, declared) for name, declared in document.variables.items()}
    if document.outcome not in known:
        meant = get_close_matches(document.outcome, NOT_PREDICTORS, n=1, cutoff=0.93)
        if meant:
            raise InputError(f'the "outcome" is {document.outcome}. Did you mean {meant[0]}?')
    return variables


def _within_stated_ranges(
    specification: Specification, document: file_format.Document, variables: Variables
) -> Specification:
    """With the limits, cautions and inputs that come of the file's saying whom the model is for."""
    limits = [_limit(find_variable(name, variables), allowed) for name, allowed in document.defined_for.items()]
    cautions = [
        developed_for(_number(find_variable(name, variables)).name, low, high)
        for name, (low, high) in document.developed_for.items()
    ]
    # Whether the model applies to someone must be known, whatever its terms need.
    always_needed = list(document.defined_for)
    if not document.never_smokers:
        always_needed.append("smoking_status")
    return replace(
        specification,
        inputs=tuple(dict.fromkeys((*always_needed, *specification.inputs))),
        limits=(*specification.limits, *limits),
        cautions=(*specification.cautions, *cautions),
        may_be_unknown=tuple(name for name in specification.may_be_unknown if name not in always_needed),
        needed_by={name: who for name, who in specification.needed_by.items() if name not in always_needed},
    )


def _own_variable(name: str, declared: file_format.OwnVariableSection) -> Variable:
    if name in VARIABLES.keys() - OTHER_FORMS.keys() or name == "id":
        raise InputError(f'{name} is one of lungrisk\'s variables already. Remove it from "variables".')
    levels = tuple(dict.fromkeys(map(plain_name, declared.levels)))
    if bool(levels) != (declared.type == "category") or (declared.range and declared.type != "number"):
        raise InputError(f'{name} is a {declared.type}. A category needs "levels", and only a number takes a "range".')
    low, high = declared.range or (-math.inf, math.inf)
    return Variable(name, declared.type, declared.description, declared.unit, low, high, levels=levels)
