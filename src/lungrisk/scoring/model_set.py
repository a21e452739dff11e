"""The models and rules of a run, applied to people however they were read.

Nothing here or below imports Polars, which would be half the time that `risk` takes.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lungrisk.arrays import Bools, Floats, anyone
from lungrisk.expressions.evaluation import Column, evaluate
from lungrisk.expressions.tree import FILE_COLUMN, Node, Reference
from lungrisk.models.application import Risks, Scorer
from lungrisk.models.model import ModelAt
from lungrisk.people.assumptions import Assumption
from lungrisk.people.batch import People
from lungrisk.people.derivation import with_sources
from lungrisk.people.exclusions import EXCLUSIONS, doubts, is_excluded, other_exclusions
from lungrisk.people.ranges import in_any
from lungrisk.people.reasons import Note, Reason, ReasonKind
from lungrisk.scoring.checked_exclusion import CheckedExclusion
from lungrisk.scoring.checked_rule import Cells, CheckedRule, no_cells
from lungrisk.scoring.rule_bounds import ASK, INVITE, rule_bounds
from lungrisk.scoring.scope import RISK

ANSWERS = ("no", "yes", "unknown")
SHARE_FOR_A_DEFAULT = 0.8


@dataclass(frozen=True)
class RisksAndAnswers:
    people: People
    # By result column.
    risks: Mapping[str, Risks]
    # For each rule: 1 yes, 0 no, NaN unknown.
    answers: Mapping[str, Floats]

    def why_unknown(self, checked: CheckedRule) -> list[Note]:
        """What the people whom a rule cannot answer for lack."""
        unknown = np.isnan(self.answers[checked.rule.id])
        if not unknown.any():
            return []
        reasons = [reason for model in checked.models for reason in self.risks[model.column].reasons]
        for name in checked.variables:
            reasons += self.people.notes_on(name, "impossible")
            reasons.append((Reason(ReasonKind.MISSING, name), self.people.fillable(name)))
        for name in checked.inputs:
            reasons += self.people.notes_on(name, "approximate", "capped")
        return [(reason, rows & unknown) for reason, rows in reasons]


@dataclass(frozen=True)
class AnswerColumn:
    # Places in ANSWERS.
    codes: np.ndarray


@dataclass(frozen=True, kw_only=True)
class ModelSet:
    models: tuple[ModelAt, ...] = ()
    rules: tuple[CheckedRule, ...] = ()
    exclusions: tuple[CheckedExclusion, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    # Whether the data says who has had lung cancer, has died or is excluded. No rule asks, so a note must tell.
    knows_exclusions: bool = False

    @property
    def conditions(self) -> list[CheckedRule]:
        """The rules, then the exclusions."""
        return [*self.rules, *(exclusion.as_written for exclusion in self.exclusions)]

    @property
    def results(self) -> list[ModelAt]:
        """The models asked for, then those that only a rule or an exclusion needs."""
        of_rules = [model for rule in self.conditions for model in rule.models]
        return list({model.column: model for model in (*self.models, *of_rules)}.values())

    @property
    def inputs(self) -> set[str]:
        """The variables that the models, the rules and the exclusions read."""
        of_models = {name for chosen in self.results for name in chosen.model.inputs}
        return of_models.union(*(rule.variables for rule in self.conditions))

    @property
    def noted_rules(self) -> list[str]:
        """The rules that get a column of notes."""
        assumed = {assumption.variable.name for assumption in self.assumptions}
        return [
            checked.rule.id
            for checked in self.rules
            if self.knows_exclusions or checked.rule.also_qualify or assumed & with_sources(checked.variables)
        ]

    def apply(self, people: People, cells: Cells = no_cells) -> RisksAndAnswers:
        scorer = Scorer(people)
        risks = {model.column: scorer.apply(model) for model in self.results}
        answers = {checked.rule.id: _answers_of_rule(checked, people, risks, cells) for checked in self.rules}
        return RisksAndAnswers(people, risks, answers)

    def result_columns(self, results: RisksAndAnswers) -> Iterator[tuple[str, Floats | list[Note] | AnswerColumn]]:
        """The columns of `score`, each with its name."""
        for name, risks in results.risks.items():
            yield name, risks.values
            yield f"{name}_note", risks.reasons + risks.notes
        noted = self.noted_rules
        for checked in self.rules:
            rule_id = checked.rule.id
            answers = results.answers[rule_id]
            yield rule_id, AnswerColumn(np.where(np.isnan(answers), 2, answers).astype(np.uint32))
            if rule_id in noted:
                yield f"{rule_id}_note", _notes_on_rule(checked, results.people, answers)

    def result_records(self, results: RisksAndAnswers) -> list[dict[str, Any]]:
        """The same, as plain values for each person."""
        rows = range(results.people.size)
        columns: dict[str, list[Any]] = {}
        for name, column in self.result_columns(results):
            if isinstance(column, AnswerColumn):
                columns[name] = [ANSWERS[code] for code in column.codes]
            elif isinstance(column, list):
                in_words = [(str(reason), holds) for reason, holds in column]
                columns[name] = [spell_note(in_words, row) for row in rows]
            else:
                columns[name] = [None if math.isnan(value) else value for value in column.tolist()]
        return [{name: values[row] for name, values in columns.items()} for row in rows]


def _notes_on_rule(checked: CheckedRule, people: People, answers: Floats) -> list[Note]:
    notes = [(exclusion.note, is_excluded(people, exclusion)) for exclusion in reversed(EXCLUSIONS)]
    notes += other_exclusions(people) + doubts(people)
    if checked.rule.also_qualify:
        notes.append((Reason(ReasonKind.NOT_ASKED, value=checked.rule.also_qualify), answers == 0))
    return notes + checked.assumed(people)


def _answers_of_rule(rule: CheckedRule, people: People, risks: Mapping[str, Risks], cells: Cells) -> Floats:
    """Where an input is known only to lie in a range, the answer must hold over all of it."""
    answers = answer(rule.condition, people, risks, cells)
    if not people.ranges:
        return answers
    is_inexact = in_any(people, rule.inputs, people.inexact)
    if not anyone(is_inexact):
        return answers
    bounds = rule_bounds(rule, people.take(is_inexact), cells, np.flatnonzero(is_inexact), only_inexact=True)
    decisions = bounds.decisions()
    answers = answers.copy()
    answers[is_inexact] = np.where(decisions == ASK, np.nan, decisions == INVITE)
    return answers


def answer(condition: Node, people: People, risks: Mapping[str, Risks], cells: Cells) -> Floats:
    """1 where the condition holds, 0 where it does not, and NaN where that is unknown."""

    def column(reference: Reference) -> Column:
        if reference.key.startswith(RISK):
            return risks[reference.key.removeprefix(RISK)].values
        return cells(reference) if reference.key.startswith(FILE_COLUMN) else people[reference.key]

    return evaluate(condition, column, people.size)


def spell_note(notes: Sequence[tuple[str, Bools]], row: int) -> str | None:
    """One row's texts, each once."""
    return "; ".join(dict.fromkeys(text for text, rows in notes if rows[row])) or None
