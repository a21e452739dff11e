"""CanPredict's recipe (Liao 2023): for each sex, a Cox model with fractional polynomials and age by smoking."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lungrisk.arrays import Floats
from lungrisk.development.cox_fitting import (
    LARGEST_LOG_RATIO,
    NoCasesError,
    PooledCoxFit,
    Term,
    TransformedSets,
    baseline_hazards,
    columns_by_group,
    design_matrix,
    fit_terms,
    levels_beside_reference,
    linear_predictor,
    pooled_fit,
    risk_sets,
    with_enough_cases,
    without_faulty_term,
)
from lungrisk.development.predictors import Predictor
from lungrisk.development.recipe import (
    FitContext,
    FitError,
    Fitted,
    Recipe,
    Row,
    baseline_survival,
    qualified,
    require_events,
    ties_method,
)
from lungrisk.development.recipes.other_death import OtherDeath, other_death_by_inputs
from lungrisk.development.training import TrainingData
from lungrisk.errors import UsageError
from lungrisk.expressions.tree import Reference
from lungrisk.models.engines.qresearch import AMOUNTS, Equation, Polynomial, parse_term
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CANCER_SITES, VARIABLES
from lungrisk.polynomials import shift_and_scale
from lungrisk.stats.cox_search import LINEAR, fractional_powers
from lungrisk.stats.proportional import CannotFit
from lungrisk.wording import listed

_CURRENT_AMOUNT = "CASE WHEN smoking_status = 'current' THEN cigarettes_per_day ELSE 0 END"
_FLAGS = ("copd", "asthma", "pneumonia", "venous_thromboembolism", "asbestos", "family_lung_cancer", *CANCER_SITES)
_SMOKING_CLASSES = ("never", "former", *AMOUNTS)
_INTERACTION = "age:smoking"
_PEOPLE_OF = {"female": "women", "male": "men"}
# The paper's retention rule: a hazard ratio outside these, with a p below this.
_NO_EFFECT_FROM, _NO_EFFECT_TO = 0.91, 1.10
_RETENTION_P = 0.01
# A number with fewer distinct values gets no polynomial.
_FEWEST_VALUES = 5
# Powers are chosen on at most this many cases and others, weighted to stand for all.
_SEARCHED_CASES = 10_000
_SEARCHED_OTHERS = 40_000


@dataclass(frozen=True, kw_only=True)
class _FullModel:
    """One sex's model before the retention rule."""

    terms: list[Term]
    polynomials: dict[str, Polynomial]
    # The classes of current smoker that nobody in training was in.
    undefined_classes: list[str]


@dataclass(frozen=True, kw_only=True)
class _FittedSex:
    full_model: _FullModel
    fit: PooledCoxFit
    # Its part of the model file.
    content: dict[str, Any]
    notes: list[str]


class CanPredictRecipe(Recipe):
    name = "canpredict"
    predictors = ("age", "sex", _CURRENT_AMOUNT, "bmi", "townsend", "ethnicity", "alcohol", *_FLAGS)
    required = ("age", "sex", "smoking_status", "cigarettes_per_day")
    takes = ("predictors", "ties", "fp_alpha")
    imputations = 5
    most_resamples = 25
    # One sex is fitted at a time.
    bytes_a_term = 4

    def fit(self, sets: Sequence[TrainingData], context: FitContext) -> Fitted:
        _refuse_expressions(context)
        sex_codes = np.unique(sets[0].values["sex"]).tolist()
        horizons = context.horizons(sets[0])
        by_sex: dict[str, _FittedSex] = {}
        for code in sex_codes:
            sex = VARIABLES["sex"].spell(code)
            try:
                by_sex[sex] = _fit_sex(sex, TransformedSets(sets, partial(_of_sex, code)), context, horizons)
            except NoCasesError as error:
                raise FitError(error.cause, _cure_for(error.term), opening=f"For {_PEOPLE_OF[sex]}") from None

        tables: dict[str, list[Row]] = {"coefficients": [], "proportional_hazards": []}
        notes: list[str] = []
        for sex, fitted in by_sex.items():
            tables["coefficients"] += [{"sex": sex} | row for row in fitted.fit.rows()]
            tables["proportional_hazards"] += [{"sex": sex} | row for row in fitted.fit.proportionality]
            notes += qualified(f"For {_PEOPLE_OF[sex]}", fitted.notes)
        # With one sex in training, the model is defined for that one alone, but the file needs both equations.
        stand_in = next(iter(by_sex.values()))
        equations = {sex: by_sex.get(sex, stand_in).content for sex in VARIABLES["sex"].levels}
        without_death = Fitted(
            content={"type": "canpredict", **equations},
            parameters=sum(len(fitted.full_model.terms) for fitted in by_sex.values()),
            tables=tables,
            notes=notes,
            methods=[*_methods(context, list(by_sex)), *notes, *_on_powers(by_sex)],
            cox_fits={sex: fitted.fit for sex, fitted in by_sex.items()},
        )
        return _other_death(by_sex, sets, context).added_to(without_death)


def _other_death(by_sex: Mapping[str, _FittedSex], sets: Sequence[TrainingData], context: FitContext) -> OtherDeath:
    """One model for both sexes, of what both equations read, so that nobody needs a further input."""
    inputs_by_sex = [_inputs_of(fitted, context) for fitted in by_sex.values()]
    status = Predictor("smoking_status", Reference("smoking_status", "number"), False, VARIABLES["smoking_status"])
    predictors = {predictor.text: predictor for predictor in (*context.predictors, status)}
    return other_death_by_inputs(set.intersection(*inputs_by_sex), list(predictors.values()), sets, context)


def _inputs_of(fitted: _FittedSex, context: FitContext) -> set[str]:
    inputs = {"age", "sex"}
    for term in fitted.fit.terms:
        for factor in parse_term(term.text, fitted.full_model.polynomials, context.variables):
            inputs.update(factor.inputs)
    return inputs


def _refuse_expressions(context: FitContext) -> None:
    for predictor in context.predictors:
        if predictor.variable is None and predictor.text != _CURRENT_AMOUNT:
            raise UsageError(
                f"The canpredict recipe finds each shape itself. Name a column in place of {predictor.text}."
            )


def _cure_for(term: str) -> str:
    """Of a term without cases. This recipe takes no expression that would merge it with another."""
    conditions = {f"smoking={status}": f"smoking_status <> '{status}'" for status in ("never", "former")}
    for name, (least, below) in AMOUNTS.items():
        amount = f"cigarettes_per_day >= {least}"
        if below < np.inf:
            amount += f" AND cigarettes_per_day < {below}"
        conditions[f"smoking={name}"] = f"NOT (smoking_status = 'current' AND {amount})"
    if term in conditions:
        return f'Leave those people out with --where "{conditions[term]}"; or choose your own terms with --recipe cox.'
    return "Merge that category with another in the file, or leave those people out with --where."


def _of_sex(code: float, people: TrainingData) -> TrainingData:
    return people.take(people.values["sex"] == code)


def _fit_sex(sex: str, sets: Sequence[TrainingData], context: FitContext, horizons: list[float]) -> _FittedSex:
    """Fit the full model, apply the retention rule, fit what is left, and estimate its baseline."""
    notes: list[str] = []
    full_model = _full_model(sex, sets[0], context, notes)
    fit = pooled_fit(full_model.terms, sets, context, notes)
    retained = _retained(fit, exempt={*full_model.polynomials, *_named(context)} - {"smoking"})
    dropped = [group for group in columns_by_group(fit.terms) if group not in retained]
    if dropped:
        notes.append(f"The retention rule dropped {listed(dropped)}.")
        fit = pooled_fit([term for term in fit.terms if term.group in retained], sets, context, notes)
    (hazards,) = baseline_hazards(linear_predictor(fit.terms, fit.coefficients, centre=0), sets, context, horizons)
    content = {
        "polynomials": {name: _as_content(polynomial) for name, polynomial in full_model.polynomials.items()},
        "undefined_classes": full_model.undefined_classes,
        "coefficients": {term.text: value for term, value in zip(fit.terms, fit.coefficients.tolist(), strict=True)},
        "baseline_survival": baseline_survival(horizons, hazards),
    }
    return _FittedSex(full_model=full_model, fit=fit, content=content, notes=notes)


def _full_model(sex: str, people: TrainingData, context: FitContext, notes: list[str]) -> _FullModel:
    """A polynomial of each continuous predictor, the flags and categories, and age's terms by each smoking class."""
    variables = [
        predictor.variable for predictor in context.predictors if predictor.variable and predictor.text != "sex"
    ]
    continuous = [variable.name for variable in variables if _is_continuous(variable, people)]
    who = f"to train on whose sex is {sex}"
    require_events(people, [*continuous, *_SMOKING_CLASSES[1:]], who)

    classes_seen, classes_with_terms = _smoking_classes(people, context)
    undefined_classes = [amount for amount in AMOUNTS if amount not in classes_seen]
    if undefined_classes:
        notes.append(f"No current smoker in training was {listed(undefined_classes, 'or')}, so those get no risk.")
    smoking = [f"smoking={name}" for name in classes_with_terms]
    discrete = [_term(text, "smoking", {}, context, is_level=True) for text in smoking]
    for variable in variables:
        if variable.name not in continuous:
            discrete += _discrete_terms(variable, people, context)
    discrete = with_enough_cases(discrete, people, notes)
    # A polynomial has two terms.
    require_events(people, [*continuous, *continuous, *(term.text for term in discrete)], who)

    context.on_step(f"Choosing the powers: {sex}")
    polynomials, discrete = _choose_powers(continuous, discrete, people, context, notes)
    curves = [_term(text, name, polynomials, context) for name in polynomials for text in _texts(name, polynomials)]
    ages = [term.text for term in curves if term.group == "age"]
    interactions = [_term(f"{age}:{text}", _INTERACTION, polynomials, context) for age in ages for text in smoking]
    return _FullModel(
        terms=[*curves, *discrete, *interactions], polynomials=polynomials, undefined_classes=undefined_classes
    )


def _is_continuous(variable: Variable, people: TrainingData) -> bool:
    if variable.kind != "number" or variable.name == "alcohol":
        return False
    return np.unique(people.values[variable.name]).size >= _FEWEST_VALUES


def _named(context: FitContext) -> set[str]:
    """The predictors that are refused, not dropped, if they cannot be fitted."""
    return {predictor.text for predictor in context.predictors if predictor.is_named} | {"age", "smoking"}


def _term(
    text: str, group: str, polynomials: Mapping[str, Polynomial], context: FitContext, *, is_level: bool = False
) -> Term:
    """Its values come from the engine that will score the model file."""
    factors = parse_term(text, polynomials, context.variables)
    engine = Equation(polynomials, (), {})

    def product(people: People) -> Floats:
        values = np.ones(people.size)
        for factor in factors:
            values *= engine.value(people, factor)
        return values

    return Term(text, product, group, group in _named(context), is_level)


def _smoking_classes(people: TrainingData, context: FitContext) -> tuple[list[str], list[str]]:
    """Those that these people have, and those of them that get a term."""

    def name_of(code: float) -> str:
        return _SMOKING_CLASSES[int(code)]

    indicators = [_term(f"smoking={name}", "smoking", {}, context) for name in _SMOKING_CLASSES[1:]]
    codes = design_matrix(indicators, people) @ np.arange(1.0, len(_SMOKING_CLASSES))
    seen = [name_of(code) for code in np.unique(codes)]
    levels = levels_beside_reference(codes, people, lambda code: f"smoking={name_of(code)}", is_named=True)
    with_terms = [name_of(code) for code in levels]
    # Never-smokers have no term, so they are the reference wherever there are any.
    return seen, seen[1:] if "never" in with_terms else with_terms


def _discrete_terms(variable: Variable, people: TrainingData, context: FitContext) -> list[Term]:
    """A flag as it stands, or each level of a category but the reference."""
    name = variable.name

    def spell(level: float) -> str:
        return f"{name}={variable.spell(level)}"

    if not variable.levels and name != "alcohol":
        return [_term(name, name, {}, context)]
    levels = levels_beside_reference(people.values[name], people, spell, name in _named(context))
    return [_term(spell(level), name, {}, context, is_level=True) for level in levels]


def _choose_powers(
    continuous: list[str], discrete: list[Term], people: TrainingData, context: FitContext, notes: list[str]
) -> tuple[dict[str, Polynomial], list[Term]]:
    """The polynomials and the discrete terms, without any predictor that cannot be fitted beside straight lines."""
    sample = _search_sample(people, context)
    lines = {name: _polynomial(name, people, LINEAR) for name in continuous}
    terms = [*(_term(f"{name}_1", name, lines, context) for name in continuous), *discrete]
    terms = _fittable(terms, sample, context, notes)
    discrete = [term for term in terms if term.group not in lines]
    continuous = [term.group for term in terms if term.group in lines]
    scaled = {name: (_values(name, sample) + lines[name].shift) / lines[name].scale for name in continuous}
    alpha = context.settings.fp_alpha or 1
    chosen = fractional_powers(scaled, design_matrix(discrete, sample), risk_sets(sample, context), alpha)
    return {name: _polynomial(name, people, powers) for name, powers in chosen.items()}, discrete


def _search_sample(people: TrainingData, context: FitContext) -> TrainingData:
    cases = people.is_case.sum()
    others = max(people.size - cases, 1)
    chances = np.minimum(np.where(people.is_case, _SEARCHED_CASES / cases, _SEARCHED_OTHERS / others), 1)
    is_drawn = np.random.default_rng([context.design.seed, 0, 2]).random(people.size) < chances
    weights = (1 if people.weights is None else people.weights) / chances
    return replace(people.take(is_drawn), weights=weights[is_drawn], clusters=None, strata=None, case_cohort=None)


def _fittable(terms: list[Term], people: TrainingData, context: FitContext, notes: list[str]) -> list[Term]:
    while True:
        try:
            fit_terms(terms, people, context)
            return terms
        except CannotFit as fault:
            terms = without_faulty_term(terms, fault, notes)


def _values(name: str, people: TrainingData) -> Floats:
    """Age is in completed years."""
    values = people.values[name].astype(float)
    return np.floor(values) if name == "age" else values


def _polynomial(name: str, people: TrainingData, powers: tuple[float, ...]) -> Polynomial:
    """Its terms are 0 at the mean."""
    values = _values(name, people)
    shift, scale = shift_and_scale(values)
    if values.min() < 0:
        # The usual shift would give the least value away.
        shift = math.floor(shift) + 1
    uncentred = Polynomial(shift=shift, scale=scale, powers=powers, centres=tuple(0 for _ in powers))
    centres = tuple(float(uncentred.term(values.mean(), place)) for place in range(len(powers)))
    return replace(uncentred, centres=centres)


def _texts(name: str, polynomials: Mapping[str, Polynomial]) -> list[str]:
    """Of a polynomial's terms, such as age_1 and age_2."""
    return [f"{name}_{place + 1}" for place in range(len(polynomials[name].powers))]


def _as_content(polynomial: Polynomial) -> dict[str, Any]:
    return {key: value for key, value in asdict(polynomial).items() if value is not None}


def _retained(fit: PooledCoxFit, exempt: set[str]) -> set[str]:
    """The predictors that the paper's rule keeps."""
    ratios = np.exp(np.minimum(fit.coefficients, LARGEST_LOG_RATIO))
    has_effect = (ratios < _NO_EFFECT_FROM) | (ratios > _NO_EFFECT_TO)
    retained = set(exempt)
    for group, columns in columns_by_group(fit.terms).items():
        if group == _INTERACTION:
            if fit.wald_p(group) < _RETENTION_P:
                retained |= {_INTERACTION, "smoking"}
        elif has_effect[columns].any() and fit.wald_p(group) < _RETENTION_P:
            retained.add(group)
    return retained


def _methods(context: FitContext, sexes: list[str]) -> list[str]:
    whom = "each sex" if len(sexes) > 1 else f"the one sex in training ({sexes[0]})"
    texts = [predictor.text for predictor in context.predictors if predictor.text != "sex"]
    candidates = listed("smoking" if text == _CURRENT_AMOUNT else text for text in texts)
    alpha = context.settings.fp_alpha or 1
    simplified = f", simplified where that fitted no worse at the {alpha:g} level" if alpha < 1 else ""
    methods = [
        f"Following Liao 2023, we fitted a Cox model for {whom}, with {ties_method(context)}.",
        f"The candidate predictors were {candidates}.",
        f"Continuous ones were fractional polynomials of two terms{simplified}, and age was crossed with the classes "
        "of smoking.",
        f"The retention rule kept a flag or category if a hazard ratio was below {_NO_EFFECT_FROM:.2f} or above "
        f"{_NO_EFFECT_TO:.2f} and its Wald p was below {_RETENTION_P}, and kept the interaction at that p.",
    ]
    if named := listed(predictor.text for predictor in context.predictors if predictor.is_named):
        methods.append(f"We exempted {named} from that rule.")
    return methods


def _on_powers(by_sex: Mapping[str, _FittedSex]) -> Iterator[str]:
    for sex, fitted in by_sex.items():
        chosen = []
        for name, polynomial in fitted.full_model.polynomials.items():
            powers = ", ".join(f"{power:g}" for power in polynomial.powers)
            chosen.append(f"({powers}) for {name}")
        if chosen:
            yield f"For {_PEOPLE_OF[sex]}, the powers were {listed(chosen)}."
