"""CanPredict's recipe (Liao 2023): for each sex, a Cox model with fractional polynomials and age by smoking."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from lungrisk.arrays import Floats
from lungrisk.development.cox_fitting import (
    Derived,
    Pooled,
    Term,
    baseline_hazards,
    columns_by_group,
    dropping,
    fit_terms,
    levels_beside_reference,
    pooled_fit,
    predictor_of,
    risk_sets,
    with_enough_cases,
)
from lungrisk.development.recipe import (
    CENSORS_DEATH,
    IGNORES_DEATH,
    FitContext,
    Fitted,
    Recipe,
    Row,
    by_horizon,
    qualified,
    require_events,
    ties_of,
)
from lungrisk.development.training import TrainingData
from lungrisk.errors import UsageError
from lungrisk.models.engines.qresearch import AMOUNTS, Equation, Polynomial, parse_term
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CANCER_SITES, VARIABLES
from lungrisk.polynomials import shift_and_scale
from lungrisk.stats.cox_search import LINEAR, fractional_powers
from lungrisk.stats.proportional import CannotFit
from lungrisk.wording import listed

_AMOUNT = "CASE WHEN smoking_status = 'current' THEN cigarettes_per_day ELSE 0 END"
_FLAGS = ("copd", "asthma", "pneumonia", "venous_thromboembolism", "asbestos", "family_lung_cancer", *CANCER_SITES)
_CLASSES = ("never", "former", *AMOUNTS)
_INTERACTION = "age:smoking"
_NO_EFFECT, _LEVEL = (0.91, 1.10), 0.01
_FEWEST_VALUES = 5
# Powers are chosen on at most this many cases and others, weighted to stand for all.
_SEARCHED_CASES, _SEARCHED_OTHERS = 10_000, 40_000


class CanPredictRecipe(Recipe):
    name = "canpredict"
    predictors = ("age", "sex", _AMOUNT, "bmi", "townsend", "ethnicity", "alcohol", *_FLAGS)
    required = ("age", "sex", "smoking_status", "cigarettes_per_day")
    takes = ("predictors", "ties", "fp_alpha")
    imputations, most_resamples = 5, 25

    def fit(self, sets: Sequence[TrainingData], context: FitContext) -> Fitted:
        if odd := [it.text for it in context.predictors if it.variable is None and it.text != _AMOUNT]:
            raise UsageError(f"The canpredict recipe finds each shape itself. Name a column in place of {odd[0]}.")
        equations, tables, notes, parameters = {}, dict[str, list[Row]](), list[str](), 0
        first = sets[0]
        sexes = {VARIABLES["sex"].spell(it): it for it in np.unique(first.values["sex"]).tolist()}
        horizons = context.horizons(first)
        del first
        for sex, code in sexes.items():
            own, remarks = Derived(sets, partial(_of_sex, code)), list[str]()
            equations[sex], fit, candidates = _equation(own, context, horizons, sex, remarks)
            for name, rows in {"coefficients": fit.rows(), "proportional_hazards": fit.proportionality}.items():
                tables.setdefault(name, []).extend({"sex": sex} | it for it in rows)
            notes += qualified("For women" if sex == "female" else "For men", remarks)
            parameters += candidates
        # With one sex in training, the model is defined for that one alone.
        content = {sex: equations.get(sex, next(iter(equations.values()))) for sex in VARIABLES["sex"].levels}
        return Fitted(
            content={"type": "canpredict", **content},
            parameters=parameters,
            tables=tables,
            notes=[IGNORES_DEATH, *notes],
            methods=[*_methods(context, list(sexes)), *notes, *_powers_chosen(equations), CENSORS_DEATH],
        )


def _methods(context: FitContext, sexes: list[str]) -> list[str]:
    whom = "each sex" if len(sexes) > 1 else f"the one sex in training ({sexes[0]})"
    candidates = ("smoking" if one.text == _AMOUNT else one.text for one in context.predictors if one.text != "sex")
    alpha = context.settings.fp_alpha or 1
    simplified = f", simplified where that fitted no worse at the {alpha:g} level" if alpha < 1 else ""
    methods = [
        f"Following Liao 2023, we fitted a Cox model for {whom}, with {ties_of(context)}.",
        f"The candidate predictors were {listed(candidates)}.",
        f"Continuous ones were fractional polynomials of two terms{simplified}, and age was crossed with the classes "
        "of smoking.",
        "The retention rule kept a flag or category if a hazard ratio was below 0.91 or above 1.10 and its Wald p "
        "was below 0.01, and kept the interaction at that p.",
    ]
    if named := listed(one.text for one in context.predictors if one.is_named):
        methods.append(f"We exempted {named} from that rule.")
    return methods


def _powers_chosen(equations: dict[str, Any]) -> Iterator[str]:
    for sex, equation in equations.items():
        curves = equation["polynomials"].items()
        powers = listed(
            f"({', '.join(f'{power:g}' for power in curve['powers'])}) for {name}" for name, curve in curves
        )
        if powers:
            yield f"For {'women' if sex == 'female' else 'men'}, the powers were {powers}."


def _of_sex(code: float, people: TrainingData) -> TrainingData:
    return people.take(people.values["sex"] == code)


def _equation(
    sets: Sequence[TrainingData], context: FitContext, horizons: list[float], sex: str, notes: list[str]
) -> tuple[dict[str, Any], Pooled, int]:
    first = sets[0]
    variables = {it.text: it.variable for it in context.predictors if it.variable and it.text != "sex"}
    named = {it.text for it in context.predictors if it.is_named} | {"age", "smoking"}
    numbers = [
        name
        for name, it in variables.items()
        if it.kind == "number" and name != "alcohol" and np.unique(first.values[name]).size >= _FEWEST_VALUES
    ]

    def term(text: str, group: str, polynomials: dict[str, Polynomial], *, is_level: bool = False) -> Term:
        factors, equation = parse_term(text, polynomials, context.variables), Equation(polynomials, (), {})
        of = partial(_product, [partial(equation.value, factor=it) for it in factors])
        return Term(text, of, group, group in named, is_level)

    require_events(first, [*numbers, *_CLASSES[1:]], f"to train on whose sex is {sex}")
    seen, classes = _classes(first, context)
    smoking, unseen = [f"smoking={it}" for it in classes], [it for it in AMOUNTS if it not in seen]
    if unseen:
        notes.append(f"No current smoker in training was {listed(unseen, 'or')}, so those get no risk.")
    steps = [term(it, "smoking", {}, is_level=True) for it in smoking]
    for name in (it for it in variables if it not in numbers):
        texts = _levels(variables[name], first, name in named)
        steps += [term(it, name, {}, is_level=it != name) for it in texts]
    steps = with_enough_cases(steps, first, notes)
    require_events(first, [*numbers, *numbers, *(it.text for it in steps)], f"to train on whose sex is {sex}")

    context.on_step(f"Choosing the powers: {sex}")
    sample, linear = _to_search(first, context), {it: _polynomial(it, first, LINEAR) for it in numbers}
    terms = [*(term(f"{it}_1", it, linear) for it in numbers), *steps]
    while True:
        try:
            fit_terms(terms, sample, context)
            break
        except CannotFit as fault:
            terms = dropping(terms, fault, notes)
    steps, numbers = [it for it in terms if it.group not in numbers], [it.group for it in terms if it.group in numbers]
    scaled = {name: (_values(name, sample) + linear[name].shift) / linear[name].scale for name in numbers}
    fixed, alpha = sample.table([it.of for it in steps]), context.settings.fp_alpha or 1
    powers = fractional_powers(scaled, fixed, risk_sets(sample, context), alpha)
    polynomials = {name: _polynomial(name, first, it) for name, it in powers.items()}
    del first

    curves = {name: [f"{name}_{n + 1}" for n in range(len(it))] for name, it in powers.items()}
    terms = [*(term(it, name, polynomials) for name, texts in curves.items() for it in texts), *steps]
    terms += [term(f"{age}:{it}", _INTERACTION, polynomials) for age in curves.get("age", ()) for it in smoking]
    full = pooled_fit(terms, sets, context, notes)
    kept = _retained(full, always={*numbers, *(named - {"smoking"})})
    if dropped := [it for it in columns_by_group(full.terms) if it not in kept]:
        notes.append(f"The retention rule dropped {listed(dropped)}.")
    fit = pooled_fit([it for it in full.terms if it.group in kept], sets, context, notes) if dropped else full
    hazards = baseline_hazards(predictor_of(fit.terms, fit.coefficients, 0), sets, context, horizons)
    equation = {
        "polynomials": {
            name: {key: it for key, it in asdict(one).items() if it is not None} for name, one in polynomials.items()
        },
        "undefined_classes": unseen,
        "coefficients": {term.text: it.estimate for term, it in zip(fit.terms, fit.estimates, strict=True)},
        "baseline_survival": by_horizon(horizons, hazards[0]),
    }
    return equation, fit, len(terms)


def _product(factors: Sequence[Any], people: People) -> Floats:
    return math.prod((it(people) for it in factors), start=np.ones(people.size))


def _classes(people: TrainingData, context: FitContext) -> tuple[list[str], list[str]]:
    """Those that these people have, and those of them that get a term."""
    equation = Equation({}, (), {})
    factors = (parse_term(f"smoking={it}", {}, context.variables)[0] for it in _CLASSES[1:])
    codes = people.table([partial(equation.value, factor=it) for it in factors]) @ np.arange(1.0, len(_CLASSES))
    # Never-smokers have no term, so they are the reference wherever there are any.
    levels = levels_beside_reference(codes, people, lambda it: f"smoking={_CLASSES[int(it)]}", is_named=True)
    seen = [_CLASSES[int(it)] for it in np.unique(codes)]
    return seen, seen[1:] if 0 in levels else [_CLASSES[int(it)] for it in levels]


def _levels(variable: Variable, people: TrainingData, is_named: bool) -> list[str]:
    def spell(level: float) -> str:
        return f"{variable.name}={variable.spell(level)}"

    if not variable.levels and variable.name != "alcohol":
        return [variable.name]
    return list(map(spell, levels_beside_reference(people.values[variable.name], people, spell, is_named)))


def _values(name: str, people: TrainingData) -> Floats:
    values = people.values[name].astype(float)
    return np.floor(values) if name == "age" else values


def _polynomial(name: str, people: TrainingData, powers: tuple[float, ...]) -> Polynomial:
    """Its terms are 0 at the mean."""
    shift, scale = shift_and_scale(values := _values(name, people))
    if values.min() < 0:
        # The usual shift would give the least value away.
        shift = math.floor(shift) + 1
    plain = Polynomial(shift=shift, scale=scale, powers=powers, centres=(0,) * len(powers))
    return replace(plain, centres=tuple(float(plain.term(values.mean(), it)) for it in range(len(powers))))


def _to_search(people: TrainingData, context: FitContext) -> TrainingData:
    cases = people.is_case.sum()
    chances = np.minimum(
        np.where(people.is_case, _SEARCHED_CASES / cases, _SEARCHED_OTHERS / max(people.size - cases, 1)), 1
    )
    rows = np.random.default_rng([context.design.seed, 0, 2]).random(people.size) < chances
    weights = ((1 if people.weights is None else people.weights) / chances)[rows]
    sample = people.take(rows)
    return replace(sample, weights=weights, clusters=None, strata=None)


def _retained(fit: Pooled, always: set[str]) -> set[str]:
    kept, ratios = set(always), np.exp(np.minimum(fit.coefficients, 700))
    for group, columns in columns_by_group(fit.terms).items():
        has_effect = ((ratios[columns] < _NO_EFFECT[0]) | (ratios[columns] > _NO_EFFECT[1])).any()
        if (has_effect or group == _INTERACTION) and fit.wald_p(group) < _LEVEL:
            kept |= {group, "smoking"} if group == _INTERACTION else {group}
    return kept
