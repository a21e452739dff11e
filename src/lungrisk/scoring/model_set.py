"""The models and rules of a run, applied to people however they were read.

Nothing here or below imports Polars, which would be half the time that `risk` takes.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, Floats, anyone
from lungrisk.expressions.evaluation import Column, evaluate
from lungrisk.expressions.tree import FILE_COLUMN, Node, Reference
from lungrisk.models.application import Risks, Scorer, with_stand_ins
from lungrisk.models.model import ModelAt
from lungrisk.people.assumptions import Assumption
from lungrisk.people.batch import People
from lungrisk.people.derivation import with_sources
from lungrisk.people.exclusions import EXCLUSIONS, doubts, is_excluded
from lungrisk.people.ranges import as_ranges, in_any
from lungrisk.people.reasons import Note, Reason, ReasonKind
from lungrisk.scoring.checked_rule import Cells, CheckedRule, no_cells
from lungrisk.scoring.judging import ASK, INVITE, Judge, bounded_variables
from lungrisk.scoring.scope import RISK

ANSWERS = ("no", "yes", "unknown")
SHARE_FOR_A_DEFAULT = 0.8


@dataclass(frozen=True)
class Results:
    people: People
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
class Answers:
    # Places in ANSWERS.
    codes: np.ndarray


@dataclass(frozen=True, kw_only=True)
class ModelSet:
    assumptions: tuple[Assumption, ...]
    models: tuple[ModelAt, ...]
    rules: tuple[CheckedRule, ...]
    # Whether the data says who has had lung cancer, or has died. No rule asks, so a note must tell.
    knows_exclusions: bool = False

    @property
    def results(self) -> list[ModelAt]:
        """The models asked for, then those that only a rule needs."""
        everything = (*self.models, *(model for rule in self.rules for model in rule.models))
        return list({model.column: model for model in everything}.values())

    @property
    def inputs(self) -> set[str]:
        """The variables that the models and the rules read."""
        of_models = {name for chosen in self.results for name in chosen.model.inputs}
        return of_models.union(*(rule.variables for rule in self.rules))

    @property
    def noted_rules(self) -> list[str]:
        """The rules that get a column of notes."""
        assumed = {it.variable.name for it in self.assumptions}
        return [
            it.rule.id
            for it in self.rules
            if self.knows_exclusions or it.rule.also_qualify or assumed & with_sources(it.variables)
        ]

    def apply(self, people: People, cells: Cells = no_cells) -> Results:
        scorer = Scorer(people)
        risks = {model.column: scorer.apply(model) for model in self.results}
        return Results(people, risks, {rule.rule.id: _answer_of(rule, people, risks, cells) for rule in self.rules})

    def result_columns(self, results: Results) -> Iterator[tuple[str, Floats | list[Note] | Answers]]:
        for name, risks in results.risks.items():
            yield name, risks.values
            yield f"{name}_note", risks.reasons + risks.notes
        noted = self.noted_rules
        for checked in self.rules:
            rule, answers = checked.rule, results.answers[checked.rule.id]
            yield rule.id, Answers(np.where(np.isnan(answers), 2, answers).astype(np.uint32))
            if rule.id in noted:
                notes = [(exclusion.note, is_excluded(results.people, exclusion)) for exclusion in EXCLUSIONS[::-1]]
                notes += doubts(results.people)
                if rule.also_qualify:
                    notes.append((Reason(ReasonKind.NOT_ASKED, value=rule.also_qualify), answers == 0))
                yield f"{rule.id}_note", notes + checked.assumed(results.people)


def _answer_of(rule: CheckedRule, people: People, risks: Mapping[str, Risks], cells: Cells) -> Floats:
    """Where an input is known only to lie in a range, the answer must hold over all of it."""
    answers = answer(rule.condition, people, risks, cells)
    if not people.ranges or not anyone(rows := in_any(people, rule.inputs, people.inexact)):
        return answers
    some, variables = people.take(rows), bounded_variables(rule, rule.models)
    for chosen in rule.models:
        some = with_stand_ins(some, chosen.model)
    bounded = as_ranges(some, variables, only_inexact=True)
    decisions = Judge(rule, variables, rule.models, bounded, cells, np.flatnonzero(rows)).decisions()
    answers = answers.copy()
    answers[rows] = np.where(decisions == ASK, np.nan, decisions == INVITE)
    return answers


def answer(condition: Node, people: People, risks: Mapping[str, Risks], cells: Cells) -> Floats:
    def column(reference: Reference) -> Column:
        if reference.key.startswith(RISK):
            return risks[reference.key.removeprefix(RISK)].values
        return cells(reference) if reference.key.startswith(FILE_COLUMN) else people[reference.key]

    return evaluate(condition, column, people.size)


def spell_note(notes: Sequence[tuple[Reason | str, Bools]], row: int) -> str | None:
    return "; ".join(map(str, dict.fromkeys(reason for reason, rows in notes if rows[row]))) or None
