"""Whom each `--exclude` excludes, and for whom it is open."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, Indices
from lungrisk.expressions.evaluation import Column
from lungrisk.expressions.tree import Reference
from lungrisk.people.reasons import Note, Reason, ReasonKind
from lungrisk.scoring.checked_exclusion import CheckedExclusion, with_emptiness
from lungrisk.scoring.checked_rule import Cells
from lungrisk.scoring.model_set import RisksAndAnswers, answer
from lungrisk.scoring.rule_bounds import ASK, INVITE, WAIT, RuleBounds, rule_bounds


@dataclass(frozen=True)
class AppliedExclusion:
    name: str
    bounds: RuleBounds
    # Of its condition, taken as a rule: INVITE where it must hold.
    verdicts: Indices

    @classmethod
    def of(
        cls, exclusion: CheckedExclusion, results: RisksAndAnswers, cells: Cells, given: Collection[str]
    ) -> "AppliedExclusion":
        people, checked = results.people, exclusion.as_applied
        cells = with_emptiness(cells)
        bounds = rule_bounds(checked, people, cells, np.arange(people.size), given=given)
        answers = answer(checked.condition, people, results.risks, cells)
        return cls(exclusion.name, bounds, bounds.decisions_agreeing_with(answers, people))

    @classmethod
    def despite_old_answers(
        cls,
        exclusion: CheckedExclusion,
        results: RisksAndAnswers,
        cells: Cells,
        newer_cells: Cells,
        given: Collection[str],
    ) -> "AppliedExclusion":
        """Last year's "no" must not undo an opt-out that has been recorded since."""
        holds_without_them = cls.of(exclusion, results, newer_cells, given).holds

        def either(reference: Reference) -> Column:
            return np.where(holds_without_them, newer_cells(reference), cells(reference))

        return cls.of(exclusion, results, either, given)

    @property
    def holds(self) -> Bools:
        return np.asarray(self.verdicts == INVITE)

    @property
    def is_open(self) -> Bools:
        return np.asarray(self.verdicts == ASK)

    def notes(self, decisions: Indices) -> list[Note]:
        is_asked = self.is_open & (decisions == ASK)
        notes = [
            (Reason(ReasonKind.NAMED_EXCLUSION, value=self.name), self.holds),
            (Reason(ReasonKind.OPEN_EXCLUSION, value=self.name), self.is_open & np.isin(decisions, (ASK, WAIT))),
        ]
        for name in self.bounds.rule.inputs:
            notes += [(reason, rows & is_asked) for reason, rows in self.bounds.people.notes_on(name, "impossible")]
        return notes
