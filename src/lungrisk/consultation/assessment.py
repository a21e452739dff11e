"""One person's eligibility and risks, on the bounds that `select` uses."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np

from lungrisk.consultation.requirements import Requirement, RuleCondition, requirements_of
from lungrisk.consultation.unknown_answers import TippingPoint, tipping_point, with_usual_answers
from lungrisk.criteria.rules import Rule
from lungrisk.expressions.possibilities import Possible
from lungrisk.models.application import Risks, Scorer
from lungrisk.models.catalogue import at_usual_horizon, default_models, published_models
from lungrisk.models.conditions import Condition as Caution
from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.people.dates import date_of, days_since_1970
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.scoring.defaults import defaults_for_people
from lungrisk.scoring.model_set import ModelSet
from lungrisk.scoring.rule_bounds import DECISIONS, model_bounds, widened
from lungrisk.scoring.typed import TypedPeople
from lungrisk.selection.decisions import Decider, Evaluated

# A range whose ends are further apart than this factor says too little to weigh.
_WIDEST_USEFUL = 2


@dataclass(frozen=True)
class UsualRisk:
    """The risk if the unknown answers were usual ones."""

    low: float
    high: float
    person: People
    # The variables that were given such an answer.
    filled: list[str]


@dataclass(frozen=True)
class ModelResult:
    """A model's result for one person: one value, a range, or neither."""

    model: ModelAt
    low: float | None
    high: float | None
    # The inputs that the person lacks.
    unknown: list[str]
    notes: list[Reason]
    # The model's own, for such a person. They hold for a range as for one value.
    cautions: list[Caution]
    usual: UsualRisk | None = None

    @property
    def is_narrow(self) -> bool:
        return bool(self.low and self.high and self.high <= _WIDEST_USEFUL * self.low)

    @property
    def is_exact(self) -> bool:
        return self.low is not None and self.low == self.high


@dataclass(frozen=True)
class RuleResult:
    """A rule's decision for one person."""

    rule: Rule
    decision: str
    reasons: list[Reason]
    # As `select` has them, the most decisive first; and those to put to the person, in the same order.
    questions: list[str]
    to_ask: list[str]
    tipping_points: list[TippingPoint]
    person: People
    requirements: list[Requirement]
    # The first day on which someone who is refused could qualify. It needs a day of assessment.
    review_on: date | None
    eligible_in_years: int | None
    # Whether the rule or its models lack an input, so that the person could qualify sooner.
    has_gaps: bool
    rests_on_assumption: bool
    thresholds: list[tuple[ModelAt, float]]
    # Whether the rule is met but for a break in smoking, which only the programme can judge.
    turns_on_a_break: bool = False

    @property
    def unmet(self) -> list[Requirement]:
        return [requirement for requirement in self.requirements if requirement.holds is False]

    @property
    def failed_age_limit(self) -> RuleCondition | None:
        return next(filter(None, (requirement.failed_age_limit for requirement in self.unmet)), None)

    @property
    def is_too_young(self) -> bool:
        return self.failed_age_limit is not None and self.failed_age_limit.is_lower_limit

    @property
    def is_too_old(self) -> bool:
        return self.failed_age_limit is not None and self.failed_age_limit.is_upper_limit

    @property
    def may_qualify_on_next_birthday(self) -> bool:
        """Without a date of birth that could be tomorrow, which is no day to come back on."""
        if self.review_on is None or not self.person.unknown("birth_date")[0]:
            return False
        return bool(days_since_1970(self.review_on) == self.person["baseline_date"][0] + 1)

    def knowing_breaks(self, break_years: float | None) -> "RuleResult":
        """For a rule that forbids a long break, and someone who has said how long their breaks were."""
        if break_years is None or not self.rule.forbids_long_break:
            return self
        if break_years == 0:
            return replace(self, rule=replace(self.rule, not_asked=""))
        return replace(self, decision="ask", turns_on_a_break=True) if self.decision == "invite" else self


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
        decider = Decider(plan=replace(model_set, models=(), rules=(rule,)), rule=rule, given=person.given)
        evaluated = decider.evaluate(results)
        rule_results.append(_rule_result(decider, evaluated))
        bounds |= evaluated.risks

    def result_of(model: ModelAt) -> ModelResult:
        return _model_result(model, person.people, person.given, results.risks[model.column], bounds.get(model.column))

    (scored,) = everything.result_records(results)
    named_results = [_with_usual_risk(result_of(model), person) for model in named]
    return Assessment(person.people, rule_results, named_results, [*map(result_of, others)], scored)


def _with_usual_risk(result: ModelResult, person: TypedPeople) -> ModelResult:
    model = result.model
    if not model.is_risk or result.low is None or result.is_narrow or not result.unknown:
        return result
    usual = with_usual_answers(model, person.people, person.given)
    if usual is None:
        return result
    usual_person, filled = usual
    bounds = model_bounds(model, usual_person, person.given).risk(model)
    low, high = float(bounds.low[0]), float(bounds.high[0])
    return result if math.isnan(low) else replace(result, usual=UsualRisk(low, high, usual_person, filled))


def apply_model(model: ModelAt, person: TypedPeople) -> ModelResult:
    return _model_result(model, person.people, person.given, Scorer(person.people).apply(model), None)


def _rule_result(decider: Decider, evaluated: Evaluated) -> RuleResult:
    decided = decider.decide(evaluated, np.zeros(1, dtype=np.intp))
    ranks = {name: question.rank[0] for name, question in decided.questions.items() if not np.isnan(question.rank[0])}
    years = decided.eligible_in_years[0]
    has_open_risk = any(risk.low[0] < risk.high[0] for risk in evaluated.risks.values())
    lacks_a_variable = any(evaluated.results.people.unknown(name)[0] for name in decider.rule.variables)
    person = evaluated.results.people
    questions = sorted(ranks, key=lambda name: (-ranks[name], name))
    requirements = requirements_of(evaluated.bounds)
    to_ask = _questions_to_put(questions, requirements, person, decider.given)
    tipping_points = (tipping_point(evaluated.bounds, person, decider.given, name) for name in to_ask)
    review_day = decided.review_on[0]
    return RuleResult(
        rule=decider.rule.rule,
        decision=DECISIONS[decided.decisions[0]],
        reasons=list(dict.fromkeys(reason for reason, rows in decided.reasons if rows[0])),
        questions=questions,
        to_ask=to_ask,
        tipping_points=[*filter(None, tipping_points)],
        person=person,
        requirements=requirements,
        review_on=None if math.isnan(review_day) else date_of(review_day),
        eligible_in_years=None if math.isnan(years) else int(years),
        has_gaps=has_open_risk or lacks_a_variable,
        rests_on_assumption=bool(decided.rests_on_assumption[0]),
        thresholds=decider.thresholds,
    )


def _questions_to_put(
    questions: list[str], requirements: list[Requirement], person: People, given: Collection[str]
) -> list[str]:
    conditions = [condition for requirement in requirements for way in requirement.ways for condition in way]
    open_conditions = [condition for requirement in requirements for condition in requirement.open_conditions]
    # `select` asks for any category that the rule names, even in a part that no longer matters.
    idle = {condition.variable for condition in conditions} - {"smoking_status", "cigarettes_per_day", "smoking_years"}
    idle -= {name for condition in open_conditions for name in condition.inputs}
    names = [name for name in questions if name not in idle] or questions
    has_open_stop = person.unknown("quit_years")[0] or person.inexact("quit_years")[0]
    if "smoking_start_age" in given and has_open_stop and not person.unknown("smoking_status")[0]:
        # The years smoked then follow from the time of stopping.
        names = ["quit_years" if name == "smoking_years" else name for name in names]
    return [*dict.fromkeys(names)]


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
    said_elsewhere = (ReasonKind.MISSING, ReasonKind.ONLY_A_RANGE, ReasonKind.CAUTION)
    notes = [reason for reason in reasons if reason.kind not in said_elsewhere]
    if math.isnan(low):
        return ModelResult(model, None, None, [], notes, [])
    cautions = [caution for caution in model.model.cautions if caution(people)[0]]
    return ModelResult(model, low, high, unknown, notes, cautions)
