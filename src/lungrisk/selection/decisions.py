"""The decisions on one batch of people. Each depends on that person alone, until a capacity is set."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.expressions.evaluation import Column
from lungrisk.expressions.possibilities import Possible
from lungrisk.expressions.tree import Call, Constant, Node, Reference
from lungrisk.models.application import with_stand_ins
from lungrisk.models.model import ModelAt
from lungrisk.people.exclusions import EXCLUSIONS, anyone_excluded, doubts, is_excluded
from lungrisk.people.ranges import as_ranges, in_any
from lungrisk.people.reasons import Note, Reason, ReasonKind
from lungrisk.people.variable import Variable
from lungrisk.scoring.checked_rule import Cells, CheckedRule, no_cells
from lungrisk.scoring.judging import ASK, EXCLUDED, INVITE, NO, WAIT, Judge, bounded_variables, widened
from lungrisk.scoring.model_set import ModelSet, Results
from lungrisk.scoring.scope import RISK
from lungrisk.selection.questions import (
    Question,
    in_order,
    open_questions,
    rests_on_assumptions,
    without_assumptions,
    years_until_eligible,
)
from lungrisk.selection.reasons import compared_with_a_number, remarks_on, why_not


@dataclass(frozen=True)
class Cutoff:
    """The last person who gets a place. Of people with the same priority, those earlier in the file come first."""

    priority: float
    row: int


@dataclass(frozen=True)
class Decided:
    decisions: Indices
    bounds: Mapping[str, Possible]
    reasons: list[Note]
    questions: Mapping[str, Question]
    rests_on_assumption: Bools
    eligible_in_years: Floats


@dataclass(frozen=True)
class Judged:
    results: Results
    judge: Judge
    # By the rule alone; and after exclusions and doubts about them.
    by_rule: Indices
    decisions: Indices
    bounds: Mapping[str, Possible]


@dataclass(frozen=True, kw_only=True)
class Decider:
    plan: ModelSet
    rule: CheckedRule
    # The variables that the data has a place for.
    given: Collection[str]
    cutoff: Cutoff | None = None

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return bounded_variables(self.rule, self.plan.results)

    @cached_property
    def thresholds(self) -> list[tuple[ModelAt, float]]:
        """What the rule asks each model to reach."""
        models = {RISK + it.column: it for it in self.rule.models}
        found = filter(None, map(compared_with_a_number, _parts(self.rule.condition)))
        return [
            (models[it.key], value)
            for it, operator, value in found
            if it.key in models and operator in (">=", ">") and value > 0
        ]

    def judged(self, scored: Results, cells: Cells = no_cells) -> Judged:
        people = scored.people
        # A stand-in serves where the file has no column for the input. A gap in such a column is unknown.
        for model in self.plan.results:
            people = with_stand_ins(people, model.model, self.given)
        bounded = as_ranges(people, self.variables)
        judge = Judge(self.rule, self.variables, tuple(self.plan.results), bounded, cells, np.arange(people.size))
        bounds = {
            model.column: widened(judge.each_person(judge.risk(model)), scored.risks[model.column].values)
            for model in judge.models
        }
        decisions, plain = judge.decisions(), scored.answers[self.rule.rule.id]
        # A rule may speak of gaps itself, with IS NULL, and then `score` has an answer that no value gives.
        has_range = in_any(people, self.rule.inputs, people.has_range)
        decisions[(decisions != ASK) & (plain == 1 - decisions) & ~has_range] = ASK
        in_doubt = np.any([people.marked(exclusion.flag, "doubtful") for exclusion in EXCLUSIONS], axis=0)
        final = np.where(anyone_excluded(people), EXCLUDED, np.where(in_doubt & (decisions == INVITE), ASK, decisions))
        return Judged(scored, judge, decisions, final, bounds)

    @property
    def ranked_by(self) -> list[tuple[ModelAt, float]]:
        return self.thresholds or [(it, 1) for it in self.plan.models[:1]]

    def _priorities(self, risks: Iterable[Floats]) -> Floats:
        highest: Floats = np.fmax.reduce([it / value for it, (_, value) in zip(risks, self.ranked_by, strict=True)])
        return np.nan_to_num(highest, nan=-np.inf, neginf=-np.inf)

    def priorities(self, found: Judged) -> Floats:
        return self._priorities(found.bounds[model.column].low for model, _ in self.ranked_by)

    def decide(self, found: Judged, places: Indices) -> Decided:
        """`places` are the people's in their file, which break ties."""
        judge, people, decisions, size = found.judge, found.results.people, found.decisions, found.decisions.size
        reasons = [(exclusion.reason, is_excluded(people, exclusion)) for exclusion in EXCLUSIONS]
        years, depends = np.full(size, np.nan), np.zeros(size, dtype=bool)
        if (is_no := decisions == NO).any():
            refused = judge.about(is_no)
            reasons += [(reason, _spread_to(is_no, rows, False)) for reason, rows in why_not(refused)]
            years[is_no] = years_until_eligible(refused)
        reasons += [(reason, rows & (decisions == ASK)) for reason, rows in doubts(people)]
        is_open = (decisions == ASK) & (found.by_rule == ASK)
        questions = self._questions(judge.about(is_open), is_open) if is_open.any() else {}
        for exclusion in EXCLUSIONS:
            if (rows := people.marked(exclusion.flag, "doubtful") & (decisions == ASK)).any():
                questions[exclusion.flag] = Question.first_of(rows, settles=~is_open)
        if self.plan.assumptions and (is_judged := decisions != EXCLUDED).any():
            depends[is_judged] = rests_on_assumptions(judge.about(is_judged), found.by_rule[is_judged])
        if self.cutoff is not None:
            qualifies, priority, last = decisions == INVITE, self.priorities(found), self.cutoff
            if self.plan.assumptions and (rows := qualifies & ~depends).any():
                depends[rows] = self._place_rests_on_assumptions(judge.about(rows), last)
            has_place = (priority > last.priority) | ((priority == last.priority) & (places <= last.row))
            decisions[qualifies & ~has_place] = WAIT
            highest = self._priorities(found.bounds[model.column].high for model, _ in self.ranked_by)
            if (could := (decisions == WAIT) & (highest > last.priority) & (highest > priority)).any():
                decisions[could] = ASK
                reasons.append((Reason(ReasonKind.MEETS_AND_MAY_GET_A_PLACE, value=self.rule.rule.name), could))
                for name, question in self._questions(self._judge_of_places(judge, could, last), could).items():
                    questions[name] = question.or_else(questions[name]) if name in questions else question
        reasons += remarks_on(self.rule, found.results, decisions)
        return Decided(decisions, found.bounds, reasons, questions, depends, years)

    def _judge_of_places(self, judge: Judge, rows: Bools, last: Cutoff) -> Judge:
        """Of whether these people's risk is above that of the last who gets a place."""
        above = (
            Call(
                ">",
                (Reference(RISK + model.column, "number"), Constant(max(last.priority * value, -1.0), "number")),
                "truth",
            )
            for model, value in self.ranked_by
        )
        models = tuple({model.column: model for model, _ in self.ranked_by}.values())
        return replace(judge, rule=CheckedRule(self.rule.rule, Call("or", tuple(above), "truth"), models)).about(rows)

    def _questions(self, asked: Judge, rows: Bools) -> dict[str, Question]:
        """For the whole batch, of which `asked` judges those rows."""
        questions: dict[str, Question] = {}
        for name, question in in_order(asked, open_questions(asked)).items():
            whole = Question(_spread_to(rows, question.rank, np.nan), _spread_to(rows, question.settles, 0))
            name = self._as_the_file_has(name, asked.rule)
            questions[name] = whole.or_else(questions[name]) if name in questions else whole
        return questions

    def _as_the_file_has(self, name: str, rule: CheckedRule) -> str:
        """The answer must have a column to go in."""
        given = self.given
        if name == "race" and "ethnicity" in given and name not in given:
            return "ethnicity"
        parts = {"cigarettes_per_day", "smoking_years"}
        is_product_enough = "pack_years" in given and not parts & {*given, *rule.inputs}
        return "pack_years" if name in parts and is_product_enough else name

    def _place_rests_on_assumptions(self, judge: Judge, cutoff: Cutoff) -> Bools:
        people, has_any = without_assumptions(judge)
        unassumed = judge.about(np.ones(people.size, dtype=bool), people)
        bounds = [unassumed.each_person(unassumed.risk(model)) for model, _ in self.ranked_by]
        low, high = self._priorities(it.low for it in bounds), self._priorities(it.high for it in bounds)
        return has_any & (low < high) & (low <= cutoff.priority) & (high >= cutoff.priority)


def _parts(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Call) and node.operator in ("and", "or"):
        for argument in node.arguments:
            yield from _parts(argument)


def _spread_to(rows: Bools, values: Column, otherwise: float) -> Column:
    whole = np.full(rows.size, otherwise, dtype=values.dtype)
    whole[rows] = values
    return whole
