"""The formula that each type of model file describes, with its inputs and horizons."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from lungrisk.arrays import Bools
from lungrisk.errors import InputError
from lungrisk.expressions.binding import Field, parse
from lungrisk.expressions.fields import variable_field
from lungrisk.expressions.tree import Node
from lungrisk.models import file_format
from lungrisk.models.conditions import Condition, Whenever, Who
from lungrisk.models.engines import competing, knoke, qresearch, regression, tsce
from lungrisk.models.engines.regression import without_guessing
from lungrisk.models.engines.trees import Trees
from lungrisk.models.model import Formula, Horizons, ModelAt, NotBundled
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable, plain_name
from lungrisk.people.vocabulary import NOT_PREDICTORS, code
from lungrisk.wording import suggestion

Variables = Mapping[str, Variable]
_UNEQUAL_HORIZONS = "the baselines have different horizons. Give each the same ones."


@dataclass(frozen=True)
class Specification:
    """The parts of a `Model` that follow from its equation."""

    formula: Formula
    inputs: tuple[str, ...]
    horizons: Horizons
    needed_by: Mapping[str, Who] = field(default_factory=dict)
    cautions: tuple[Condition, ...] = ()
    may_be_unknown: tuple[str, ...] = ()
    limits: tuple[Condition, ...] = ()


def find_variable(name: str, variables: Variables) -> Variable:
    if name in variables:
        return variables[name]
    if name in NOT_PREDICTORS:
        raise InputError(f"{name} is an outcome or a date, so it cannot be a predictor.")
    for variable in variables.values():
        if name in variable.levels:
            raise InputError(f"{name} is a value, so it takes single quotes: {variable.name} = '{name}'.")
    cure = suggestion(name, variables) or ' Declare a column of your own under "variables".'
    raise InputError(f"{name} is not a predictor that lungrisk knows.{cure}")


def specification_of(document: file_format.Document, variables: Variables, base: ModelAt | None) -> Specification:
    specification = _of_the_event(document, variables, base)
    if isinstance(document, file_format.CauseSpecificKeys) and document.other_death is not None:
        return _with_other_death(specification, document.other_death, variables)
    return specification


def _of_the_event(document: file_format.Document, variables: Variables, base: ModelAt | None) -> Specification:
    match document:
        case file_format.LogisticFile():
            return _logistic(document, variables)
        case file_format.CoxFile():
            return _cox(document, variables)
        case file_format.TreesFile():
            return _boosted(document, variables)
        case file_format.RecalibratedFile():
            assert base is not None
            return _recalibrated(document, variables, base)
        case file_format.TsceFile():
            return _tsce(document)
        case file_format.KnokeFile():
            equation = knoke.Knoke(**document.parameters.model_dump())
            return Specification(equation, knoke.INPUTS, knoke.HORIZONS, cautions=knoke.CAUTIONS)
        case file_format.CanPredictFile():
            return _canpredict(document, variables)


def _horizons(usual: float, *baselines: Mapping[float, float]) -> Horizons:
    choices = tuple(horizon for horizon in baselines[0] if all(horizon in baseline for baseline in baselines))
    if usual not in choices:
        raise InputError(f'"baseline_survival" has no value at the "horizon" of {usual:g}. Add one.')
    return Horizons(usual, choices)


def parsed_term(text: str, variables: Variables) -> Node:
    def scope(name: str) -> Field:
        return variable_field(find_variable(plain_name(name), variables))

    return without_guessing(parse(text, scope, what="the term", want="number"))


def _linear(constant: float, coefficients: Mapping[str, float], variables: Variables) -> regression.Linear:
    return regression.Linear(
        constant, tuple((parsed_term(text, variables), coefficient) for text, coefficient in coefficients.items())
    )


def _with_inputs_of(formula: Formula, horizons: Horizons, terms: Iterable[Node]) -> Specification:
    needed_by = regression.needed_by(terms)
    return Specification(formula, tuple(needed_by), horizons, needed_by)


def _logistic(document: file_format.LogisticFile, variables: Variables) -> Specification:
    predictor = _linear(document.intercept, document.coefficients, variables)
    return _with_inputs_of(regression.Logistic(predictor), Horizons(document.horizon), dict(predictor.terms))


def _cox(document: file_format.CoxFile, variables: Variables) -> Specification:
    hazard = _hazard(document, variables)
    horizons = _horizons(document.horizon, *hazard.baselines.values())
    return _with_inputs_of(regression.Cox(hazard), horizons, _terms_and_strata(hazard))


def _hazard(section: file_format.HazardSection, variables: Variables) -> regression.Hazard:
    baselines = _baselines(section, variables)
    if len({tuple(survival) for survival in baselines.values()}) > 1:
        raise InputError(_UNEQUAL_HORIZONS)
    return regression.Hazard(_linear(-section.centre, section.coefficients, variables), baselines)


def _terms_and_strata(hazard: regression.Hazard) -> list[Node]:
    assert isinstance(hazard.predictor, regression.Linear)
    terms = [term for term, _ in hazard.predictor.terms]
    return terms + [stratum for stratum in hazard.baselines if stratum is not None]


def _with_other_death(event: Specification, section: file_format.HazardSection, variables: Variables) -> Specification:
    death = _hazard(section, variables)
    death_times = tuple(next(iter(death.baselines.values())))
    is_tabulated = isinstance(event.formula, regression.Cox | qresearch.EachSex)
    if is_tabulated and death_times != event.horizons.choices:
        raise InputError(_UNEQUAL_HORIZONS)
    times = tuple(filter(event.horizons.supports, death_times))
    if not times:
        raise InputError(f'"other_death" has no baseline at a horizon of this model, which has {event.horizons}.')
    horizons = Horizons(times[-1], times) if event.horizons.longest is None else Horizons(times[-1], longest=times[-1])

    hazards: competing.CumulativeHazards = partial(competing.hazards_of_risks, event.formula)
    if isinstance(event.formula, regression.Cox):
        # One linear predictor serves for every time.
        hazards = partial(competing.proportional_hazards, event.formula.event)
    death_inputs = regression.needed_by(_terms_and_strata(death))
    return replace(
        event,
        formula=competing.CompetingDeath(hazards, death, times),
        inputs=tuple(dict.fromkeys((*event.inputs, *death_inputs))),
        horizons=replace(horizons, published=horizons.nearest(event.horizons.published)),
        needed_by=_needed_by_either(event, death_inputs),
    )


def _needed_by_either(event: Specification, death_inputs: Mapping[str, Who]) -> dict[str, Who]:
    """An input without an entry is needed by everyone."""
    needed_by = dict(event.needed_by)
    for name, for_death in death_inputs.items():
        if name not in event.inputs:
            needed_by[name] = for_death
        elif name in needed_by:
            needed_by[name] = partial(_either, needed_by[name], for_death)
    return needed_by


def _either(first: Who, second: Who, people: People) -> Bools:
    return first(people) | second(people)


def _baselines(section: file_format.HazardSection, variables: Variables) -> dict[Node | None, Mapping[float, float]]:
    if bool(section.baseline_survival) == bool(section.strata):
        raise InputError('"baseline_survival" is missing, or stands beside "strata". Give one of the two.')
    if section.baseline_survival:
        return {None: section.baseline_survival}
    return {parsed_term(condition, variables): survival for condition, survival in section.strata.items()}


def _is_a_tree(nodes: list[file_format.TreeNode], features: int) -> bool:
    """Whether each split has a feature and two later nodes, and each node but the first has one parent."""
    children = []
    for place, node in enumerate(nodes):
        if isinstance(node, file_format.SplitSection):
            if node.feature >= features or node.gap not in (node.yes, node.no) or min(node.yes, node.no) <= place:
                return False
            children += [node.yes, node.no]
    return sorted(children) == list(range(1, len(nodes)))


def _trees(document: file_format.TreesFile) -> Trees:
    rows: list[tuple[int, float, bool, int, int]] = []
    roots = []
    for number, nodes in enumerate(document.trees, 1):
        if not _is_a_tree(nodes, len(document.features)):
            raise InputError(f"tree {number} is broken. Each split needs a feature, and two later nodes of its own.")
        root = len(rows)
        roots.append(root)
        for place, node in enumerate(nodes):
            if isinstance(node, file_format.SplitSection):
                rows.append((node.feature, node.below, node.gap == node.yes, root + node.yes, root + node.no))
            else:
                rows.append((0, node, False, root + place, root + place))
    feature, value, missing_goes_left, left, right = map(np.array, zip(*rows, strict=True))
    return Trees(np.array(roots), feature, value.astype(np.float32), missing_goes_left, np.column_stack([left, right]))


def _boosted(document: file_format.TreesFile, variables: Variables) -> Specification:
    features = tuple(parsed_term(text, variables) for text in document.features)
    predictor = regression.Boosted(features, _trees(document), document.slope, document.centre)
    formula = regression.Cox(regression.Hazard(predictor, {None: document.baseline_survival}))
    specification = _with_inputs_of(formula, _horizons(document.horizon, document.baseline_survival), features)
    may_be_unknown = tuple(find_variable(name, variables).name for name in document.may_be_unknown)
    return replace(specification, may_be_unknown=may_be_unknown)


def _recalibrated(document: file_format.RecalibratedFile, variables: Variables, base: ModelAt) -> Specification:
    original = base.model
    assert not isinstance(original.formula, NotBundled), "a model is made ready when it is chosen"
    added = _linear(document.intercept, document.coefficients, variables)
    added_inputs = regression.needed_by(term for term, _ in added.terms)
    # An input of both is needed by everyone.
    needed_by = {name: who for name, who in added_inputs.items() if name not in original.inputs}
    needed_by |= {name: who for name, who in original.needed_by.items() if name not in added_inputs}
    return Specification(
        regression.Recalibrated(original.formula, base.horizon, base.is_risk, document.link, document.slope, added),
        inputs=(*original.inputs, *added_inputs),
        horizons=Horizons(document.horizon),
        needed_by=needed_by,
        cautions=original.cautions,
        may_be_unknown=tuple(name for name in original.may_be_unknown if name not in added_inputs),
        limits=original.limits,
    )


def _tsce(document: file_format.TsceFile) -> Specification:
    female = tsce.Parameters(**document.female.model_dump())
    male = tsce.Parameters(**document.male.model_dump())
    inputs = tsce.INPUTS if female == male else ("sex", *tsce.INPUTS)
    return Specification(tsce.BySex(female, male), inputs, tsce.HORIZONS)


def _canpredict(document: file_format.CanPredictFile, variables: Variables) -> Specification:
    formula = qresearch.EachSex(_equation(document.female, variables), _equation(document.male, variables))
    horizons = _horizons(document.horizon, document.female.baseline_survival, document.male.baseline_survival)
    limits = (*_undefined_classes(document.female, "female"), *_undefined_classes(document.male, "male"))
    inputs = formula.inputs
    if limits:
        inputs += ("smoking_status", "cigarettes_per_day")
    return Specification(formula, inputs, horizons, formula.needed_by, formula.cautions, limits=limits)


def _undefined_classes(section: file_format.EquationSection, sex: str) -> list[Condition]:
    return [
        Whenever(partial(qresearch.in_class, code("sex", sex), name), f"not defined for a {sex} {name} smoker")
        for name in section.undefined_classes
    ]


def _equation(section: file_format.EquationSection, variables: Variables) -> qresearch.Equation:
    polynomials = {
        name: _polynomial(find_variable(name, variables), declared) for name, declared in section.polynomials.items()
    }
    terms = tuple(
        qresearch.WeightedTerm(qresearch.parse_term(text, polynomials, variables), coefficient)
        for text, coefficient in section.coefficients.items()
    )
    return qresearch.Equation(polynomials, terms, section.baseline_survival)


def _polynomial(variable: Variable, section: file_format.PolynomialSection) -> qresearch.Polynomial:
    if variable.kind != "number" or len(section.powers) != len(section.centres):
        raise InputError(
            f"the polynomial of {variable.name} needs a variable that is a number, and one centre a power."
        )
    return qresearch.Polynomial(
        shift=section.shift,
        scale=section.scale,
        powers=tuple(section.powers),
        centres=tuple(section.centres),
        clamp=(section.clamp[0], section.clamp[1]) if section.clamp else None,
    )
