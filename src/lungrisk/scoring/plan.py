"""The plan of a run, and the pure steps that each batch passes through.

A plan is plain data: it can be pickled, and holds nothing of the file but its column names.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from lungrisk.expressions.tree import Node, Reference, column_of
from lungrisk.files.mapping import ColumnMapping, file_references, read_reference
from lungrisk.people.assumptions import assume
from lungrisk.people.batch import People
from lungrisk.people.derivation import with_derivable
from lungrisk.people.exclusions import PastEvents, undated_outcomes
from lungrisk.people.follow_up import derive_follow_up
from lungrisk.people.preparation import prepare_people
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.scoring.checked_rule import Cells
from lungrisk.scoring.model_set import ModelSet, Results, answer


@dataclass(frozen=True)
class Prepared:
    """The rows that `--where` kept, as they came and as people."""

    frame: pl.DataFrame
    people: People
    where_false: int
    where_unknown: int


@dataclass(frozen=True)
class Scored(Results):
    prepared: Prepared


@dataclass(frozen=True, kw_only=True)
class Plan(ModelSet):
    mapping: ColumnMapping
    as_of: float | None
    censor_date: float | None
    where: Node | None
    # The variables that the file has a column for, read or not; and those that a result may rest on.
    in_file: frozenset[str]
    in_use: frozenset[str]
    reads_outcomes: bool
    # How the table was put together and read; unread columns that may hold a variable; and what would stop a run.
    remarks: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    problems: Mapping[str, str] = field(default_factory=dict)

    @property
    def available(self) -> set[str]:
        """The variables that the file gives, or that follow from it for someone."""
        return with_derivable([*self.mapping.given, *(() if self.as_of is None else ("baseline_date",))])

    @property
    def past_events(self) -> PastEvents:
        until, baseline = self.as_of, self.mapping.sources.get("baseline_date")
        if until is None and baseline is not None and baseline.is_by_usual_name:
            # "Date recorded" says how old the answers are, not that the run is about that day.
            until = VARIABLES["death_date"].high
        return PastEvents(until, tuple(undated_outcomes(self.in_file)))

    @property
    def brought_up_to_date(self) -> set[str]:
        """The variables whose value in the file may give way to one for the day of assessment."""
        given = self.mapping.given
        if self.as_of is not None and "baseline_date" in given:
            return {"age", "smoking_years", "pack_years", "quit_years"}
        dated = {name for name, date in (("age", "birth_date"), ("quit_years", "quit_date")) if date in given}
        return dated if "baseline_date" in self.in_file else set()

    @property
    def file_references(self) -> list[Reference]:
        computed = (source.expression for source in self.mapping.sources.values())
        return file_references([self.where, *(rule.condition for rule in self.rules), *computed])

    @property
    def columns(self) -> list[str]:
        """The file's columns that the steps read."""
        direct = [source.column for source in self.mapping.sources.values() if source.column is not None]
        direct += filter(None, [self.mapping.emptied, self.mapping.approximate])
        return list(dict.fromkeys(direct + [column_of(it) for it in self.file_references]))

    def prepare(self, frame: pl.DataFrame, as_read: People | None = None) -> Prepared:
        """Map, check, derive, filter, assume and derive again. `as_read` spares the first step."""
        people = self.mapping.read(frame) if as_read is None else as_read.copy()
        prepare_people(people, self.mapping.variables, self.as_of, self.past_events)
        derive_follow_up(people, self.censor_date)
        where_false = where_unknown = 0
        if self.where is not None:
            meets = answer(self.where, people, {}, self.cells_of(frame))
            where_false, where_unknown = int((meets == 0).sum()), int(np.isnan(meets).sum())
            frame, people = frame.filter(pl.Series(meets == 1)), people.take(meets == 1)
        assume(people, self.assumptions)
        return Prepared(frame, people, where_false, where_unknown)

    def score(self, frame: pl.DataFrame) -> Scored:
        return self.score_prepared(self.prepare(frame))

    def score_prepared(self, prepared: Prepared) -> Scored:
        results = self.apply(prepared.people, self.cells_of(prepared.frame))
        return Scored(results.people, results.risks, results.answers, prepared)

    def cells_of(self, frame: pl.DataFrame) -> Cells:
        return partial(read_reference, frame=frame, styles=self.mapping.styles)
