"""The decisions on one batch of people. Each depends on that person alone, until a capacity is set."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.expressions.evaluation import Column
from lungrisk.expressions.possibilities import Possible
from lungrisk.expressions.tree import Call, Node
from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.people.exclusions import (
    DOUBTED,
    EXCLUSIONS,
    anyone_excluded,
    doubts,
    excluded_until,
    is_excluded,
    other_exclusions,
)
from lungrisk.people.reasons import Note, Reason, ReasonKind
from lungrisk.scoring.checked_rule import Cells, CheckedRule, no_cells
from lungrisk.scoring.model_set import ModelSet, RisksAndAnswers
from lungrisk.scoring.rule_bounds import ASK, EXCLUDED, INVITE, NO, WAIT, RuleBounds, model_bounds, rule_bounds, widened
from lungrisk.scoring.scope import RISK
from lungrisk.selection.assumed import assumptions_behind_no
from lungrisk.selection.capacity import Cutoff, Priority
from lungrisk.selection.exclusions import AppliedExclusion
from lungrisk.selection.questions import Question, in_order, open_questions, rests_on_assumptions, without_assumptions
from lungrisk.selection.reasons import compared_with_a_number, notes_on_decisions, why_not
from lungrisk.selection.review import changes_with_time, no_later_than, review_days, years_until_eligible


@dataclass(frozen=True)
class Evaluated:
    """What the rule comes to, before any capacity, and before the reasons and the questions."""

    results: RisksAndAnswers
    bounds: RuleBounds
    # Those of the models by which people are ranked for a place.
    ranking_bounds: RuleBounds
    # By the rule alone; and after exclusions and doubts about them.
    by_rule: Indices
    decisions: Indices
    # By result column.
    risks: Mapping[str, Possible]
    exclusions: list[AppliedExclusion]


@dataclass(frozen=True)
class Decided:
    decisions: Indices
    # Of each risk, by result column.
    bounds: Mapping[str, Possible]
    reasons: list[Note]
    # By the variable to ask about.
    questions: dict[str, Question]
    rests_on_assumption: Bools
    eligible_in_years: Floats
    # Days since 1970; NaN for those who have none.
    review_on: Floats


@dataclass(frozen=True, kw_only=True)
class Decider:
    plan: ModelSet
    rule: CheckedRule
    # The variables that the data has a column for.
    given: Collection[str]
    cutoff: Cutoff | None = None
    # Whether a `no` that rests on an assumption becomes `ask`.
    asks_assumed: bool = False
    gives_review_dates: bool = True

    @cached_property
    def thresholds(self) -> list[tuple[ModelAt, float]]:
        """What the rule asks each model to reach."""
        models = {RISK + model.column: model for model in self.rule.models}
        comparisons = filter(None, map(compared_with_a_number, _parts(self.rule.condition)))
        return [
            (models[reference.key], value)
            for reference, operator, value in comparisons
            if reference.key in models and operator in (">=", ">") and value > 0
        ]

    @property
    def ranked_by(self) -> list[tuple[ModelAt, float]]:
        """The rule's thresholds, or else the first model that was named."""
        return self.thresholds or [(model, 1) for model in self.plan.models[:1]]

    @property
    def priority(self) -> Priority:
        return Priority(self.ranked_by)

    def most_regions(self, people: People) -> int:
        """Over the rule, the exclusions and the other models. Their bounds take most of the memory."""
        conditions = [self.rule, *(exclusion.as_applied for exclusion in self.plan.exclusions)]
        places = np.arange(people.size)
        bounds = [rule_bounds(checked, people, no_cells, places, given=self.given) for checked in conditions]
        in_rule = {model.column for model in self.rule.models}
        bounds += [
            model_bounds(model, people, self.given) for model in self.plan.results if model.column not in in_rule
        ]
        return sum(of_one.most_regions for of_one in bounds)

    def evaluate(
        self, results: RisksAndAnswers, cells: Cells = no_cells, newer_cells: Cells | None = None
    ) -> Evaluated:
        """`newer_cells` are without the answers that are much older than the record, where an update has cells."""
        people = results.people
        bounds = ranking_bounds = rule_bounds(self.rule, people, cells, np.arange(people.size), given=self.given)
        in_rule = {model.column for model in self.rule.models}
        ranked = {model.column for model in self.priority.models}
        risks = {}
        for model in self.plan.results:
            source = bounds if model.column in in_rule else model_bounds(model, people, self.given)
            risks[model.column] = widened(source.risk(model), results.risks[model.column].values)
            if model.column in ranked:
                ranking_bounds = source

        by_rule = bounds.decisions_agreeing_with(results.answers[self.rule.rule.id], people)
        exclusions = [
            AppliedExclusion.of(exclusion, results, cells, self.given)
            if newer_cells is None
            else AppliedExclusion.despite_old_answers(exclusion, results, cells, newer_cells, self.given)
            for exclusion in self.plan.exclusions
        ]
        doubted = [people.marked(name, "doubtful") for name in DOUBTED]
        in_doubt = np.any([*doubted, *(exclusion.is_open for exclusion in exclusions)], axis=0)
        decisions = np.where(in_doubt & (by_rule == INVITE), ASK, by_rule)
        decisions[anyone_excluded(people)] = EXCLUDED
        for exclusion in exclusions:
            decisions[exclusion.holds] = EXCLUDED
        return Evaluated(results, bounds, ranking_bounds, by_rule, decisions, risks, exclusions)

    def decide(self, evaluated: Evaluated, file_rows: Indices) -> Decided:
        """`file_rows` are the people's places in their file, which break ties."""
        people, decisions = evaluated.results.people, evaluated.decisions
        decided = Decided(
            decisions=decisions,
            bounds=evaluated.risks,
            reasons=[],
            questions={},
            rests_on_assumption=self._rests_on_assumption(evaluated),
            eligible_in_years=np.full(people.size, np.nan),
            review_on=np.full(people.size, np.nan),
        )
        if self.cutoff is not None:
            self._give_places(decided, evaluated, self.cutoff, file_rows)
        self._explain_each_no(decided, evaluated)
        self._ask_about_gaps(decided, evaluated)
        self._look_ahead(decided, evaluated)

        exclusions = [(exclusion.reason, is_excluded(people, exclusion)) for exclusion in EXCLUSIONS]
        exclusions += [note for exclusion in evaluated.exclusions for note in exclusion.notes(decisions)]
        # These come last, since the file's own words may follow them.
        exclusions += other_exclusions(people)
        in_doubt = [(reason, rows & (decisions == ASK)) for reason, rows in doubts(people)]
        on_decisions = notes_on_decisions(self.rule, evaluated.results, decisions)
        return replace(decided, reasons=[*exclusions, *in_doubt, *decided.reasons, *on_decisions])

    def _explain_each_no(self, decided: Decided, evaluated: Evaluated) -> None:
        """The condition that fails, and the assumptions on which that rests."""
        is_no = decided.decisions == NO
        if is_no.any():
            decided.reasons.extend(why_not(evaluated.bounds, is_no))
        rests = is_no & decided.rests_on_assumption
        if not rests.any():
            return
        notes, questions = assumptions_behind_no(evaluated.bounds.of_rows(rests))
        decided.reasons.extend((reason, _spread_to(rests, rows, False)) for reason, rows in notes)
        for name, question in questions.items():
            _add_question(decided.questions, name, _for_batch(question, rests))
        if self.asks_assumed:
            decided.decisions[rests] = ASK

    def _look_ahead(self, decided: Decided, evaluated: Evaluated) -> None:
        people = evaluated.results.people
        exclusions = [exclusion.bounds for exclusion in evaluated.exclusions if changes_with_time(exclusion.bounds)]
        is_no = decided.decisions == NO
        if is_no.any():
            decided.eligible_in_years[:] = years_until_eligible(evaluated.bounds, exclusions, is_no)
        if not (self.gives_review_dates and people.has("baseline_date")):
            return
        rule = evaluated.bounds
        if self.asks_assumed:
            rule = replace(rule, people=without_assumptions(rule)[0])
        days = review_days(rule, exclusions, people, _first_day_to_review(evaluated))
        decided.review_on[:] = no_later_than(days, people["baseline_date"], decided.eligible_in_years)

    def _ask_about_gaps(self, decided: Decided, evaluated: Evaluated) -> None:
        is_asked = decided.decisions == ASK
        is_open = is_asked & (evaluated.by_rule == ASK)
        may_not_qualify = evaluated.by_rule != INVITE
        questions = self._questions_about_inputs(evaluated.bounds, is_open) if is_open.any() else {}
        for name in DOUBTED:
            in_doubt = evaluated.results.people.marked(name, "doubtful") & is_asked
            if in_doubt.any():
                questions[name] = Question.asked_first(in_doubt, settles=~may_not_qualify)
        for exclusion in evaluated.exclusions:
            rows = exclusion.is_open & is_asked
            if rows.any():
                for name, question in self._questions_about_inputs(exclusion.bounds, rows).items():
                    settles = np.where(may_not_qualify, 0, question.settles)
                    _add_question(questions, name, replace(question, settles=settles))
        for name, question in questions.items():
            _add_question(decided.questions, name, question)

    def _questions_about_inputs(self, bounds: RuleBounds, rows: Bools) -> dict[str, Question]:
        """For the whole batch, of which only those rows are asked."""
        asked = bounds.of_rows(rows)
        questions: dict[str, Question] = {}
        for name, question in in_order(asked, open_questions(asked)).items():
            _add_question(questions, self._column_for_answer(name, asked.rule), _for_batch(question, rows))
        return questions

    def _column_for_answer(self, name: str, rule: CheckedRule) -> str:
        """The answer must have a column to go in."""
        given = self.given
        if name == "race" and "ethnicity" in given and name not in given:
            return "ethnicity"
        parts = {"cigarettes_per_day", "smoking_years"}
        is_product_enough = "pack_years" in given and not parts & {*given, *rule.inputs}
        return "pack_years" if name in parts and is_product_enough else name

    def _may_have_assumed(self, bounds: RuleBounds) -> bool:
        has_unrecorded = any(bounds.people.notes_on(name, "unrecorded") for name in bounds.variables)
        return bool(self.plan.assumptions) or has_unrecorded

    def _rests_on_assumption(self, evaluated: Evaluated) -> Bools:
        rests = np.zeros(evaluated.decisions.size, dtype=bool)
        rows = evaluated.decisions != EXCLUDED
        if self._may_have_assumed(evaluated.bounds) and rows.any():
            rests[rows] = rests_on_assumptions(evaluated.bounds.of_rows(rows), evaluated.by_rule[rows])
        if evaluated.exclusions:
            rests |= self._exclusion_rests_on_assumption(evaluated)
        return rests

    def _exclusion_rests_on_assumption(self, evaluated: Evaluated) -> Bools:
        """Whether another value could exclude someone who may qualify, or lift all of someone's exclusions."""
        is_surely_excluded = anyone_excluded(evaluated.results.people)
        rests_on_any = np.zeros_like(is_surely_excluded)
        for exclusion in evaluated.exclusions:
            rests = np.zeros_like(is_surely_excluded)
            if self._may_have_assumed(exclusion.bounds) and rests.size:
                rests = rests_on_assumptions(exclusion.bounds, exclusion.verdicts)
            rests_on_any |= rests
            is_surely_excluded = is_surely_excluded | (exclusion.holds & ~rests)
        return np.asarray(rests_on_any & ~is_surely_excluded & (evaluated.decisions != NO))

    def _give_places(self, decided: Decided, evaluated: Evaluated, cutoff: Cutoff, file_rows: Indices) -> None:
        """Those who qualify without a place wait, or are asked if an answer could win them one."""
        decisions, priority, bounds = decided.decisions, self.priority, evaluated.ranking_bounds
        qualifies = decisions == INVITE
        rows = qualifies & ~decided.rests_on_assumption
        if self._may_have_assumed(bounds) and rows.any():
            decided.rests_on_assumption[rows] = priority.place_rests_on_assumptions(cutoff, bounds.of_rows(rows))
        lowest, highest = priority.lowest(evaluated.risks), priority.highest(evaluated.risks)
        decisions[qualifies & ~cutoff.admits(lowest, file_rows)] = WAIT
        # An open exclusion is not worth a call to someone who would wait whatever the answer.
        has_doubt = np.any([bounds.people.marked(name, "doubtful") for name in DOUBTED], axis=0)
        may_be_excluded = (decisions == ASK) & (evaluated.by_rule == INVITE) & ~has_doubt
        decisions[may_be_excluded & ~cutoff.admits(highest, file_rows)] = WAIT
        may_get_a_place = (decisions == WAIT) & (highest > cutoff.priority) & (highest > lowest)
        if may_get_a_place.any():
            decisions[may_get_a_place] = ASK
            reason = Reason(ReasonKind.MEETS_AND_MAY_GET_A_PLACE, value=self.rule.rule.name)
            decided.reasons.append((reason, may_get_a_place))
            for name, question in self._questions_about_inputs(priority.above(cutoff, bounds), may_get_a_place).items():
                _add_question(decided.questions, name, question)


def _first_day_to_review(evaluated: Evaluated) -> Floats:
    """The day after the assessment, or that on which an exclusion lapses. NaN for those who need no review."""
    people = evaluated.results.people
    days = np.where(anyone_excluded(people), excluded_until(people), people["baseline_date"] + 1)
    needs_review = np.isin(evaluated.decisions, (NO, EXCLUDED)) & ~people.unknown("baseline_date")
    for exclusion in evaluated.exclusions:
        if not changes_with_time(exclusion.bounds):
            needs_review &= ~exclusion.holds
    return np.where(needs_review, days, np.nan)


def _for_batch(question: Question, rows: Bools) -> Question:
    return Question(_spread_to(rows, question.rank, np.nan), _spread_to(rows, question.settles, 0))


def _add_question(questions: dict[str, Question], name: str, question: Question) -> None:
    questions[name] = question.joined_with(questions[name]) if name in questions else question


def _parts(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Call) and node.operator in ("and", "or"):
        for argument in node.arguments:
            yield from _parts(argument)


def _spread_to(rows: Bools, values: Column, otherwise: float) -> Column:
    """The values of those rows, in their places among all rows."""
    whole = np.full(rows.size, otherwise, dtype=values.dtype)
    whole[rows] = values
    return whole
