"""Deaths from other causes, which compete in every recipe through a second Cox model."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from lungrisk.arrays import Floats
from lungrisk.development.cox_fitting import (
    BaselineGrid,
    Term,
    TransformedSets,
    hazard_content,
    linear_predictor,
    pooled_fit,
    terms_of,
)
from lungrisk.development.predictors import Predictor
from lungrisk.development.recipe import FitContext, Fitted, Row, column_of, qualified
from lungrisk.development.training import TrainingData
from lungrisk.errors import InputError
from lungrisk.models.engines.competing import cumulative_incidence
from lungrisk.models.engines.regression import values_of
from lungrisk.models.file_formulas import parsed_term
from lungrisk.people.batch import People
from lungrisk.wording import listed

_CENSORED = "Deaths from other causes were censored."
_DO_NOT_COMPETE = (
    "Deaths from other causes are censored and do not compete. So this model's risks are those of someone who cannot "
    "die of anything else, and run above what is observed, most of all in the old."
)
_NONE_RECORDED = "No death from another cause is recorded in the training people, so such deaths do not compete."
_TOO_FEW = "Deaths from other causes were too few to model, so they compete at one rate for everyone."


@dataclass(frozen=True, kw_only=True)
class OtherDeath:
    """What the treatment of deaths from other causes adds to a fit."""

    notes: list[str]
    methods: list[str]
    # The model file's section, and its linear predictor. None where those deaths do not compete.
    section: dict[str, Any] | None = None
    predictor: Callable[[People], Floats] | None = None
    coefficient_rows: list[Row] = field(default_factory=list)

    def added_to(self, fitted: Fitted) -> Fitted:
        return replace(
            fitted,
            content=fitted.content | ({"other_death": self.section} if self.section else {}),
            tables=fitted.tables | {"other_death_coefficients": self.coefficient_rows},
            notes=[*fitted.notes, *self.notes],
            methods=[*fitted.methods, *self.methods],
        )

    def risks(self, event_hazards: Callable[[float], Floats], people: TrainingData, horizon: float) -> Floats:
        """From these people's cumulative hazards of the event by any time. For a model without strata."""
        if self.section is None or self.predictor is None:
            return -np.expm1(-event_hazards(horizon))
        survivals = self.section["baseline_survival"]
        times = [float(time) for time in survivals if float(time) <= float(f"{horizon:g}")]
        relative = np.exp(column_of(people, self.predictor))
        death_hazards = (-np.log(survivals[f"{time:g}"]) * relative for time in times)
        return cumulative_incidence(map(event_hazards, times), death_hazards)


def other_death_by_terms(
    terms: Sequence[Term], sets: Sequence[TrainingData], context: FitContext, grid: BaselineGrid, *, in_words: str
) -> OtherDeath:
    """A Cox model of these terms; or, failing that, of none. `in_words` names the terms for the report."""
    if context.design.method != "aj":
        return OtherDeath(notes=[_DO_NOT_COMPETE], methods=[_CENSORED])
    deaths = TransformedSets(sets, _with_other_death_as_event)
    if not deaths[0].is_case.any():
        return OtherDeath(notes=[_NONE_RECORDED], methods=[_NONE_RECORDED])
    on_terms: list[str] = []
    try:
        fit = pooled_fit([replace(term, is_named=False) for term in terms], deaths, context, on_terms)
    except InputError:
        section = hazard_content([], np.zeros(0), np.zeros(0), deaths, context, grid)
        predictor = linear_predictor([], np.zeros(0), centre=0)
        return OtherDeath(notes=[_TOO_FEW], methods=[_TOO_FEW], section=section, predictor=predictor)
    exception = ", except as follows" if on_terms else ""
    notes = [
        f"Deaths from other causes compete, through a second Cox model with {in_words}{exception}.",
        *qualified("In the model of other deaths", on_terms),
    ]
    section = hazard_content(fit.terms, fit.coefficients, fit.term_means, deaths, context, grid)
    return OtherDeath(
        notes=notes,
        methods=notes,
        section=section,
        predictor=linear_predictor(fit.terms, fit.coefficients, section["centre"]),
        coefficient_rows=fit.rows(),
    )


def other_death_by_inputs(
    inputs: Collection[str], predictors: Sequence[Predictor], sets: Sequence[TrainingData], context: FitContext
) -> OtherDeath:
    """For a model whose own terms are not expressions: a plain term of each predictor whose inputs it reads anyway."""
    first = sets[0]
    usable = [predictor for predictor in predictors if set(predictor.inputs) <= set(inputs)]
    deaths = _with_other_death_as_event(first)
    terms = [term for predictor in usable for term in _plain_terms(predictor, deaths, context)]
    in_words = f"linear terms in {listed(dict.fromkeys(term.group for term in terms))}"
    return other_death_by_terms(terms, sets, context, BaselineGrid(context.horizons(first)), in_words=in_words)


def _plain_terms(predictor: Predictor, deaths: TrainingData, context: FitContext) -> Iterator[Term]:
    """Only trees are trained on missing values. Here one counts as the mean, or as a category's reference level."""
    values = column_of(deaths, partial(values_of, predictor.node))
    is_known = ~np.isnan(values)
    if not is_known.any() or np.ptp(values[is_known]) == 0:
        return
    for term in terms_of(replace(predictor, is_named=False), deaths.take(is_known)):
        if is_known.all():
            yield term
            continue
        stand_in = 0 if term.is_level else float(f"{values[is_known].mean():.3g}")
        # The product turns a condition into a number.
        as_number = term.text if _is_number(predictor) else f"1 * ({term.text})"
        text = f"COALESCE({as_number}, {stand_in:g})"
        yield replace(term, text=text, formula=partial(values_of, parsed_term(text, context.variables)))


def _is_number(predictor: Predictor) -> bool:
    return predictor.variable is not None and predictor.variable.kind == "number"


def _with_other_death_as_event(people: TrainingData) -> TrainingData:
    died = people.follow_up.other_death & ~people.is_case
    return replace(people, follow_up=replace(people.follow_up, event=died.astype(float)))
