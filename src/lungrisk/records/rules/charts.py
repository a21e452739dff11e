"""A block of people's charts: the facts that a rule may read, and the place where it writes what it finds."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.records.facts import FactNote, Skip
from lungrisk.records.rules.history import History
from lungrisk.records.rules.lives import Lives
from lungrisk.records.rules.notes import RecordNote, SkippedValue, Unused

# These are routine, and would bury the notes that matter.
_NOT_WORTH_A_NOTE = (Skip.NO_VALUE, Unused.ZERO, Unused.CHILDHOOD)


class Role(StrEnum):
    DECIDES = "decides"
    LOW = "low"
    HIGH = "high"
    CONFLICTS = "conflicts"
    SKIPPED = "skipped"


_SUPPORTING = (Role.DECIDES, Role.LOW, Role.HIGH)


class Citation(NamedTuple):
    variable: str
    role: Role
    facts: History


@dataclass
class RangedValue:
    """For each person: what `score` uses, and the ends of what `select` decides on."""

    value: Floats
    low: Floats
    high: Floats


class Charts:
    """`past` is all that a predictor may read: facts up to the index date, and undated ones."""

    def __init__(
        self, lives: Lives, facts_by_variable: Mapping[str, History], given: dict[str, Floats], *, with_evidence: bool
    ) -> None:
        self.lives = lives
        # The variables that the patients' own columns give.
        self.given = given
        self.size = lives.index_day.size
        self.with_evidence = with_evidence
        self.values: dict[str, Floats] = {}
        self.not_recorded: dict[str, Bools] = {}
        self.notes: dict[RecordNote, Bools] = {}
        self.citations: list[Citation] = []
        self.skipped: Counter[str] = Counter()
        self.past: dict[str, History] = {}
        self.later: dict[str, History] = {}
        self.causes_of_death: dict[str, History] = {}
        for variable, facts in facts_by_variable.items():
            self._place_in_time(variable, facts)
        for note in FactNote:
            for facts in self.past.values():
                self.note_of_facts(note, facts.where(facts.has_note(note)))

    def _place_in_time(self, variable: str, facts: History) -> None:
        has_index_date = ~np.isnan(self.lives.index_day[facts.person])
        self._count(Unused.NO_INDEX_DATE, np.count_nonzero(~has_index_date))
        facts = facts.where(has_index_date)
        # Even with no date, a cause of death is not known in life.
        is_cause = facts.means("cause of death")
        self.causes_of_death[variable] = facts.where(is_cause)
        facts = facts.where(~is_cause)
        is_later = facts.day > self.lives.index_day[facts.person]
        self.past[variable] = facts.where(~is_later)
        self.later[variable] = facts.where(is_later)
        self._count(Unused.AFTER_INDEX_DATE, np.count_nonzero(is_later))

    def _count(self, why: Skip | Unused, facts: int | np.integer) -> None:
        if facts:
            self.skipped[why.value] += int(facts)

    def dated(self, variable: str, facts: History) -> History:
        return self.skip(variable, facts, ~facts.is_dated, Unused.UNDATED)

    def measurements(self, variable: str) -> History:
        """The facts of a variable that have a date, and a number or a band."""
        facts = self.past[variable]
        for why in Skip:
            facts = self.skip(variable, facts, facts.was_skipped_for(why), why)
        facts = self.skip(variable, facts, np.isnan(facts.number) & ~facts.has_band, Skip.NO_VALUE)
        return self.dated(variable, facts)

    def skip(self, variable: str, facts: History, is_skipped: Bools, why: Skip | Unused) -> History:
        """Set some of the facts aside, and return the rest."""
        skipped = facts.where(is_skipped)
        self._count(why, len(skipped))
        self.cite(variable, Role.SKIPPED, skipped)
        if why not in _NOT_WORTH_A_NOTE:
            self.note_of_facts(SkippedValue(variable, why), skipped)
        return facts.where(~is_skipped)

    def note(self, note: RecordNote, applies: Bools) -> None:
        self.notes[note] = self.notes[note] | applies if note in self.notes else applies

    def note_of_facts(self, note: RecordNote, facts: History) -> None:
        if len(facts) or note not in self.notes:
            self.note(note, facts.exists)

    def cite(self, variable: str, role: Role, facts: History, *, on: Floats | None = None) -> None:
        """Give these facts as evidence, or only those `on` each person's given day."""
        if self.with_evidence and len(facts):
            self.citations.append(Citation(variable, role, facts if on is None else facts.on(on)))

    def withdraw(self, variable: str, people: Bools, new_role: Role, roles: Collection[Role] = _SUPPORTING) -> None:
        """Where a value or an end is left empty after all, its evidence takes another role."""
        for place, citation in enumerate(list(self.citations)):
            if citation.variable == variable and citation.role in roles:
                self.citations[place] = citation._replace(facts=citation.facts.of(~people))
                self.cite(variable, new_role, citation.facts.of(people))

    def given_flag_or(self, flag: str, derived: Bools) -> Bools:
        given = self.given.get(flag, np.nan)
        return np.where(np.isnan(given), derived, given == 1)

    def write_range(self, variable: str, ranged: RangedValue) -> None:
        self.values[variable] = ranged.value
        self.values[f"{variable}_low"] = ranged.low
        self.values[f"{variable}_high"] = ranged.high


def only(applies: Bools, values: Floats | float) -> Floats:
    return np.where(applies, values, np.nan)
