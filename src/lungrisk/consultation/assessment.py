"""One person's eligibility and risks, on the bounds that `select` uses."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lungrisk.criteria.rules import Rule
from lungrisk.expressions.possibilities import Possible
from lungrisk.models.application import Risks, Scorer
from lungrisk.models.catalogue import at_usual_horizon, default_models, published_models
from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.scoring.defaults import defaults_for_people
from lungrisk.scoring.model_set import ModelSet
from lungrisk.scoring.rule_bounds import DECISIONS, model_bounds, widened
from lungrisk.scoring.typed import TypedPeople
from lungrisk.selection.decisions import Decider, Evaluated
from lungrisk.selection.reasons import checklist


@dataclass(frozen=True)
class ModelResult:
    """A model's result for one person: one value, a range, or neither."""

    model: ModelAt
    low: float | None
    high: float | None
    # The inputs that the person lacks.
    unknown: list[str]
    notes: list[Reason]

    @property
    def needs_care(self) -> bool:
        """Whether the model itself has a caution for such a person."""
        return any(note.kind is ReasonKind.CAUTION for note in self.notes)

    @property
    def is_exact(self) -> bool:
        return self.low is not None and self.low == self.high


@dataclass(frozen=True)
class RuleResult:
    """A rule's decision for one person."""

    rule: Rule
    decision: str
    reasons: list[Reason]
    # The most decisive first.
    questions: list[str]
    # Each condition in words, and whether it holds; None if that is open.
    conditions: list[tuple[str, bool | None]]
    eligible_in_years: int | None
    # Whether the rule or its models lack an input, so that the person could qualify sooner.
    has_gaps: bool
    rests_on_assumption: bool
    thresholds: list[tuple[ModelAt, float]]


@dataclass(frozen=True)
class Assessment:
    people: People
    rules: list[RuleResult]
    # Those asked for or that a rule needs; and the other default models that can score this person.
    models: list[ModelResult]
    other_models: list[ModelResult]
    # The columns of `score`.
    scored: dict[str, Any]


def with_some_model(model_set: ModelSet) -> ModelSet:
    """Where neither the user nor a rule names a model, the risk is PLCOm2012's."""
    return model_set if model_set.results else replace(model_set, models=(published("plcom2012"),))


def published(model_id: str) -> ModelAt:
    return at_usual_horizon(published_models()[model_id], None)


def assess(model_set: ModelSet, person: TypedPeople, *, with_defaults: bool) -> Assessment:
    model_set = person.completing(model_set)
    named = model_set.results
    others: tuple[ModelAt, ...] = ()
    if with_defaults:
        columns = {model.column for model in named}
        candidates = [model for model in default_models(None)[0] if model.column not in columns]
        others = defaults_for_people(person.people, candidates)
    everything = replace(model_set, models=(*named, *others))
    results = everything.apply(person.people)

    rule_results = []
    bounds: dict[str, Possible] = {}
    for rule in model_set.rules:
        decider = Decider(
            plan=replace(model_set, models=(), rules=(rule,)), rule=rule, given=person.given, gives_review_dates=False
        )
        evaluated = decider.evaluate(results)
        rule_results.append(_rule_result(decider, evaluated))
        bounds |= evaluated.risks

    def result_of(model: ModelAt) -> ModelResult:
        return _model_result(model, person.people, person.given, results.risks[model.column], bounds.get(model.column))

    (scored,) = everything.result_records(results)
    return Assessment(person.people, rule_results, [*map(result_of, named)], [*map(result_of, others)], scored)


def apply_model(model: ModelAt, person: TypedPeople) -> ModelResult:
    return _model_result(model, person.people, person.given, Scorer(person.people).apply(model), None)


def _rule_result(decider: Decider, evaluated: Evaluated) -> RuleResult:
    decided = decider.decide(evaluated, np.zeros(1, dtype=np.intp))
    ranks = {name: question.rank[0] for name, question in decided.questions.items() if not np.isnan(question.rank[0])}
    years = decided.eligible_in_years[0]
    has_open_risk = any(risk.low[0] < risk.high[0] for risk in evaluated.risks.values())
    lacks_a_variable = any(evaluated.results.people.unknown(name)[0] for name in decider.rule.variables)
    return RuleResult(
        rule=decider.rule.rule,
        decision=DECISIONS[decided.decisions[0]],
        reasons=list(dict.fromkeys(reason for reason, rows in decided.reasons if rows[0])),
        questions=sorted(ranks, key=lambda name: (-ranks[name], name)),
        conditions=checklist(evaluated.bounds),
        eligible_in_years=None if math.isnan(years) else int(years),
        has_gaps=has_open_risk or lacks_a_variable,
        rests_on_assumption=bool(decided.rests_on_assumption[0]),
        thresholds=decider.thresholds,
    )


def _model_result(
    model: ModelAt, people: People, given: Collection[str], risks: Risks, bounds: Possible | None
) -> ModelResult:
    low = high = float(risks.values[0])
    has_gap_with_stand_in = any(name in given and people.unknown(name)[0] for name in model.model.stand_ins)
    may_be_open = math.isnan(low) or model.model.may_be_unknown or people.ranges or has_gap_with_stand_in
    if bounds is None and may_be_open:
        bounds = widened(model_bounds(model, people, given).risk(model), risks.values)
    if bounds is not None:
        low, high = float(bounds.low[0]), float(bounds.high[0])
    reasons = dict.fromkeys(reason for reason, _ in risks.reasons + risks.notes)
    unknown = [reason.variable for reason in reasons if reason.kind is ReasonKind.MISSING]
    # The result is itself a range, and the facts shown below it give each input's.
    notes = [reason for reason in reasons if reason.kind not in (ReasonKind.MISSING, ReasonKind.ONLY_A_RANGE)]
    if math.isnan(low):
        return ModelResult(model, None, None, [], notes)
    return ModelResult(model, low, high, unknown, notes)
