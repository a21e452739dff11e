"""`--since`: whose decision differs from an earlier run's, and why.

A cause is shown by undoing it. Those who changed are decided again without today's rule, without the new answers, or as
they were on the earlier day, and the fewest of these that bring the earlier decision back are the causes.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, IntFlag, auto
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lungrisk.arrays import Bools, Indices
from lungrisk.files.ids import NO_ROW, ids_as_text
from lungrisk.files.table import ROW
from lungrisk.people.answers import has_outdated_answer
from lungrisk.people.exclusions import EXCLUSIONS, anyone_excluded, is_excluded
from lungrisk.results import metrics
from lungrisk.results.table import Holds, ResultTable, Tables, row_about
from lungrisk.scoring.plan import Prepared, Scored
from lungrisk.scoring.rule_bounds import ASK, DECISIONS, EXCLUDED, INVITE, WAIT
from lungrisk.scoring.updates import Update
from lungrisk.selection.decisions import Decided, Evaluated
from lungrisk.selection.earlier_day import as_they_may_have_been, had_a_recent_ct
from lungrisk.selection.earlier_run import NO_DECISION, DecisionCodes, EarlierDecisions
from lungrisk.selection.selector import Selector

# It has one row.
CHANGE_TOTALS = ResultTable("change_totals", Holds.PEOPLE, extras=("since", "sha256", "caveats"), is_written=False)
CHANGES = ResultTable("changes", Holds.PEOPLE, keys=("previous_decision", "decision", "change"))
# The `change` of those in CHANGES who have no row in the output.
GONE = "gone"


class Cause(IntFlag):
    """Their names are the words of the column `change`, on which scripts rely."""

    NEW = auto()
    AGE = auto()
    ANSWERS = auto()
    RECORD = auto()
    RULE = auto()
    CAPACITY = auto()
    UNKNOWN = auto()


# For each person, the sum of their causes.
Causes = NDArray[np.uint8]


def spell_causes(causes: int) -> str | None:
    return "+".join(str(cause.name).lower() for cause in Cause(causes)) or None


class Caveat(Enum):
    """What limits the causes that can be shown."""

    NO_RECORD = auto()
    STALE_RECORD = auto()
    UNREADABLE_RECORD = auto()
    RULE_CANNOT_RUN = auto()
    NO_DAY = auto()
    LATER_DAY = auto()
    ANSWERS_WITHDRAWN = auto()
    OTHER_RELEASE = auto()


# The others are told only if they have left a cause unknown.
_ALWAYS_TOLD = (Caveat.STALE_RECORD, Caveat.LATER_DAY, Caveat.OTHER_RELEASE)


@dataclass(frozen=True, kw_only=True)
class Differences:
    """How this run differs from the earlier one, as far as that can be undone."""

    # With the earlier rule, exclusions and assumptions; None if they are today's.
    earlier_selector: Selector | None
    # Those of today's that the earlier run had too; None if it had them all.
    earlier_updates: tuple[Update, ...] | None
    # The earlier day and today's, in days since 1970; None unless time is known to have passed.
    days: tuple[float, float] | None
    has_same_records: bool
    # The cause of a change that remains when all of that is undone.
    remaining_cause: Cause
    # An exclusion that the record does not show may have been edited.
    has_hidden_exclusion: bool
    had_capacity: bool

    @property
    def causes(self) -> list[Cause]:
        undoable = {Cause.AGE: self.days, Cause.ANSWERS: self.earlier_updates, Cause.RULE: self.earlier_selector}
        return [cause for cause, earlier in undoable.items() if earlier is not None]

    def fewest_causes(self, selector: Selector, causes: list[Cause], frame: pl.DataFrame, previous: Indices) -> Causes:
        """Of those `causes`, the ones in the smallest sets whose undoing gives these rows their previous decision."""
        shown = np.zeros(frame.height, dtype=np.uint8)
        for size in range(1, len(causes) + 1):
            rows = np.flatnonzero(shown == 0)
            if not rows.size:
                break
            for together in combinations(causes, size):
                undone = Cause(sum(together))
                is_restored = self._is_restored(selector, undone, frame[rows], previous[rows])
                shown[rows[is_restored]] |= undone.value
        return shown

    def _is_restored(self, selector: Selector, undone: Cause, frame: pl.DataFrame, previous: Indices) -> Bools:
        if Cause.RULE in undone and self.earlier_selector is not None:
            selector = self.earlier_selector
        # These people are kept today, whatever --where would have made of them.
        plan = replace(selector.plan, where=None)
        if Cause.ANSWERS in undone and self.earlier_updates is not None:
            plan = replace(plan, updates=self.earlier_updates)
        selector = replace(selector, plan=plan)
        prepared = plan.prepare(frame)
        if Cause.AGE not in undone or self.days is None:
            return np.asarray(_decisions_of(selector, prepared) == previous)

        earlier_day, today = self.days
        is_restored = (previous == EXCLUDED) & had_a_recent_ct(plan, frame, earlier_day)
        for earlier in self._on_the_earlier_day(selector, frame, prepared, earlier_day, today):
            is_restored |= _decisions_of(selector, earlier) == previous
        if not self.has_same_records:
            # On the earlier day the answer would hold again, but it is the record that has overtaken it.
            is_restored &= ~has_outdated_answer(prepared.people)
        # A death or a diagnosis has a date, but is more than time passing.
        return np.asarray(is_restored & ((previous == EXCLUDED) | ~anyone_excluded(prepared.people)))

    def _on_the_earlier_day(
        self, selector: Selector, frame: pl.DataFrame, prepared: Prepared, earlier_day: float, today: float
    ) -> Iterator[Prepared]:
        if selector.plan.as_of is not None or self.has_same_records:
            yield replace(selector.plan, as_of=earlier_day).prepare(frame)
        if not self.has_same_records:
            for people in as_they_may_have_been(prepared.people, today, earlier_day):
                yield replace(prepared, people=people)


def _decisions_of(selector: Selector, prepared: Prepared) -> Indices:
    evaluated = selector.evaluate_rows(selector.plan.score_prepared(prepared))
    if selector.cutoff is None and not selector.asks_assumed:
        return evaluated.decisions
    return replace(selector, gives_review_dates=False).decide(evaluated, prepared.frame[ROW].to_numpy()).decisions


@dataclass(frozen=True)
class Changes:
    """Of one batch."""

    previous: DecisionCodes
    decisions: Indices
    causes: Causes

    @property
    def columns(self) -> dict[str, pl.Series]:
        """`previous_decision` and `change`."""
        distinct, places = np.unique(self.causes, return_inverse=True)
        return {
            # NO_DECISION counts from the end.
            "previous_decision": pl.Series([*DECISIONS, None]).gather(self.previous),
            "change": pl.Series(list(map(spell_causes, distinct.tolist())), dtype=pl.String).gather(places),
        }


@dataclass(frozen=True, kw_only=True, eq=False)
class Comparer:
    earlier: EarlierDecisions
    # Of the earlier output, without its folder.
    name: str
    # None for a frame.
    sha256: str | None
    # For each of its rows, whether today's file lacks the person.
    is_gone: Bools
    id_columns: tuple[str, ...]
    # None if nothing says how the earlier run was made.
    differences: Differences | None
    caveats: tuple[Caveat, ...]

    @property
    def columns(self) -> list[str]:
        earlier_selector = self.differences.earlier_selector if self.differences else None
        return [*self.id_columns, *(earlier_selector.columns if earlier_selector else [])]

    def changes(self, selector: Selector, scored: Scored, evaluated: Evaluated, decided: Decided) -> Changes:
        frame, decisions = scored.prepared.frame, decided.decisions
        ids = ids_as_text(frame, self.id_columns)
        earlier_rows = self.earlier.index.rows_of(ids)
        is_matched = earlier_rows != NO_ROW
        previous = np.where(is_matched, self.earlier.decisions[earlier_rows], NO_DECISION).astype(np.int8)
        causes = np.zeros(frame.height, dtype=np.uint8)
        # Someone with no id may or may not have been there.
        causes[~is_matched] = np.where(ids.is_null().to_numpy(), Cause.UNKNOWN, Cause.NEW)[~is_matched]

        has_changed = is_matched & (previous != decisions)
        qualified = self._qualified(previous, earlier_rows)
        moves_in_queue = has_changed & qualified & (evaluated.decisions == INVITE)
        causes[moves_in_queue] = self._causes_in_queue(selector, frame.filter(moves_in_queue), previous[moves_in_queue])
        others = has_changed & ~moves_in_queue
        if self.differences is not None:
            before_capacity = np.where(qualified, INVITE, previous)
            causes[others] = self.differences.fewest_causes(
                replace(selector, cutoff=None), self.differences.causes, frame.filter(others), before_capacity[others]
            )
        causes = np.where(others & (causes == 0), self._remaining_causes(previous, evaluated), causes)
        return Changes(previous, decisions, causes)

    def _qualified(self, previous: DecisionCodes, earlier_rows: Indices) -> Bools:
        """Who met the rule then. Some of those were asked, since an answer could win them a place."""
        qualified = (previous == INVITE) | (previous == WAIT)
        if self.earlier.is_ranked is not None and self.differences is not None and self.differences.had_capacity:
            qualified |= (previous == ASK) & self.earlier.is_ranked[earlier_rows]
        return np.asarray(qualified)

    def _causes_in_queue(self, selector: Selector, frame: pl.DataFrame, previous: Indices) -> Causes:
        """Of those who qualify in both runs. Their own age or answers may have carried them past the last place."""
        causes = np.full(frame.height, Cause.CAPACITY.value, dtype=np.uint8)
        if self.differences is not None and selector.cutoff is not None:
            # Under another rule, today's last place would mean nothing.
            of_the_person: list[Cause] = [cause for cause in self.differences.causes if cause is not Cause.RULE]
            causes |= self.differences.fewest_causes(selector, of_the_person, frame, previous)
        return causes

    def _remaining_causes(self, previous: DecisionCodes, evaluated: Evaluated) -> Causes:
        """Each person's cause, should nothing that can be undone bring their previous decision back."""
        causes = np.full(previous.size, Cause.UNKNOWN.value, dtype=np.uint8)
        differences = self.differences
        if differences is None:
            return causes
        is_in_doubt = np.zeros(previous.size, dtype=bool)
        if differences.has_hidden_exclusion:
            is_in_doubt |= previous == EXCLUDED
            for exclusion in evaluated.exclusions:
                is_in_doubt |= exclusion.holds | exclusion.is_open
        if differences.had_capacity and self.earlier.is_ranked is None:
            is_in_doubt |= (previous == ASK) & (evaluated.decisions == INVITE)
        causes[~is_in_doubt] = differences.remaining_cause
        for death_or_cancer in EXCLUSIONS:
            causes[is_excluded(evaluated.results.people, death_or_cancer)] = Cause.RECORD
        return causes


@dataclass
class ChangeCounts:
    # By previous decision, decision and causes.
    people: Counter[tuple[int, int, int]] = field(default_factory=Counter)

    def add(self, changes: Changes) -> None:
        moves = pl.DataFrame({"previous": changes.previous, "now": changes.decisions, "causes": changes.causes})
        for previous, decision, causes, people in moves.group_by(moves.columns).len().rows():
            self.people[previous, decision, causes] += people

    def tables(self, comparer: Comparer) -> Tables:
        gone = np.bincount(comparer.earlier.decisions[comparer.is_gone], minlength=len(DECISIONS)).tolist()
        new = sum(people for (previous, _, _), people in self.people.items() if previous == NO_DECISION)
        same = sum(people for (_, _, causes), people in self.people.items() if not causes)
        matched = self.people.total() - new
        totals = {
            metrics.SAME_DECISION: same,
            metrics.CHANGED_DECISION: matched - same,
            metrics.NEW_PEOPLE: new,
            metrics.GONE_PEOPLE: sum(gone),
            metrics.NOW_LEFT_OUT: len(comparer.earlier.index.sorted_ids) - sum(gone) - matched,
        }
        rows = [
            row_about(
                {metrics.PEOPLE: people},
                previous_decision=None if previous == NO_DECISION else DECISIONS[previous],
                decision=DECISIONS[decision],
                change=spell_causes(causes),
            )
            for (previous, decision, causes), people in sorted(self.people.items())
            if causes
        ]
        rows += [
            row_about({metrics.PEOPLE: people}, previous_decision=previous, decision=None, change=GONE)
            for previous, people in zip(DECISIONS, gone, strict=True)
            if people
        ]
        has_unknown = any(causes == Cause.UNKNOWN for _, _, causes in self.people)
        caveats = [caveat for caveat in comparer.caveats if has_unknown or caveat in _ALWAYS_TOLD]
        about_all = row_about(totals, since=comparer.name, sha256=comparer.sha256, caveats=caveats)
        return {CHANGE_TOTALS: [about_all], CHANGES: rows}
