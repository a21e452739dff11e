"""One person's eligibility and risks, on the bounds that `select` uses."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lungrisk.criteria.rules import Rule
from lungrisk.expressions.possibilities import Possible
from lungrisk.expressions.tree import Constant
from lungrisk.models.catalogue import at_usual_horizon, published_models
from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.scoring.checked_rule import CheckedRule
from lungrisk.scoring.judging import DECISIONS
from lungrisk.scoring.model_set import ModelSet, Results
from lungrisk.scoring.typed import able_defaults, as_records
from lungrisk.selection.decisions import Decider, Judged
from lungrisk.selection.reasons import checklist

_ANYONE = CheckedRule(Rule("anyone", "", ""), Constant(1.0, "truth"), ())


@dataclass(frozen=True)
class Figure:
    """A model's result: one value, a range, or neither."""

    model: ModelAt
    low: float | None
    high: float | None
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
class Verdict:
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
    verdicts: list[Verdict]
    # Those asked for or that a rule needs; and the other default models that can score this person.
    figures: list[Figure]
    others: list[Figure]
    # The columns of `score`.
    scored: dict[str, Any]


def with_a_lead(model_set: ModelSet) -> ModelSet:
    """Where neither the user nor a rule names a model, the risk is PLCOm2012's."""
    return model_set if model_set.results else replace(model_set, models=(published("plcom2012"),))


def published(model_id: str) -> ModelAt:
    return at_usual_horizon(published_models()[model_id], None)


def assess(model_set: ModelSet, people: People, *, with_others: bool) -> Assessment:
    columns = {it.column for it in model_set.results}
    others = [it for it in (able_defaults(people) if with_others else ()) if it.column not in columns]
    whole = replace(model_set, models=(*model_set.results, *others))
    results, verdicts, bounds = whole.apply(people), [], dict[str, Possible]()
    for rule in model_set.rules:
        decider, judged = _judged(replace(model_set, models=(), rules=(rule,)), rule, results)
        verdicts.append(_verdict(decider, judged))
        bounds |= judged.bounds
    figures = [_figure(it, results, bounds.get(it.column)) for it in whole.results]
    return Assessment(people, verdicts, figures[: len(columns)], figures[len(columns) :], as_records(whole, results)[0])


def figure_of(model: ModelAt, people: People) -> Figure:
    return _figure(model, ModelSet(assumptions=(), models=(model,), rules=()).apply(people), None)


def _judged(model_set: ModelSet, rule: CheckedRule, results: Results) -> tuple[Decider, Judged]:
    decider = Decider(plan=model_set, rule=rule, given=results.people.values.keys())
    return decider, decider.judged(results)


def _verdict(decider: Decider, judged: Judged) -> Verdict:
    decided = decider.decide(judged, np.zeros(1, dtype=np.intp))
    ranks = {name: it.rank[0] for name, it in sorted(decided.questions.items()) if not np.isnan(it.rank[0])}
    questions, years = sorted(ranks, key=lambda name: -ranks[name]), decided.eligible_in_years[0]
    return Verdict(
        rule=decider.rule.rule,
        decision=DECISIONS[decided.decisions[0]],
        reasons=list(dict.fromkeys(reason for reason, rows in decided.reasons if rows[0])),
        questions=questions,
        conditions=checklist(judged.judge),
        eligible_in_years=None if math.isnan(years) else int(years),
        has_gaps=any(it.low[0] < it.high[0] for it in judged.bounds.values())
        or any(judged.results.people.unknown(it)[0] for it in decider.rule.variables),
        rests_on_assumption=bool(decided.rests_on_assumption[0]),
        thresholds=decider.thresholds,
    )


def _figure(model: ModelAt, results: Results, bounds: Possible | None) -> Figure:
    risks = results.risks[model.column]
    low = high = float(risks.values[0])
    if bounds is None and (math.isnan(low) or model.model.may_be_unknown or results.people.ranges):
        anyone = replace(results, answers={_ANYONE.rule.id: np.ones(1)})
        bounds = _judged(ModelSet(assumptions=(), models=(model,), rules=()), _ANYONE, anyone)[1].bounds[model.column]
    if bounds is not None:
        low, high = float(bounds.low[0]), float(bounds.high[0])
    reasons = dict.fromkeys(reason for reason, _ in risks.reasons + risks.notes)
    unknown = [reason.variable for reason in reasons if reason.kind is ReasonKind.MISSING]
    # The figure is itself a range, and the facts below it give each input's.
    notes = [reason for reason in reasons if reason.kind not in (ReasonKind.MISSING, ReasonKind.ONLY_A_RANGE)]
    return Figure(model, None, None, [], notes) if math.isnan(low) else Figure(model, low, high, unknown, notes)
