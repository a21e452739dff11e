"""The plan of a run, and the pure steps that each batch passes through.

A plan is plain data: it can be pickled, and holds nothing of the file but its column names.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from lungrisk.arrays import Floats
from lungrisk.expressions.evaluation import Column
from lungrisk.expressions.tree import Node, Reference, column_of
from lungrisk.files.mapping import ColumnMapping, file_references, read_reference
from lungrisk.people.annotations import stated_kind
from lungrisk.people.batch import People
from lungrisk.people.derivation import with_derivable, with_sources
from lungrisk.people.exclusions import EXCLUSIONS, Exclusion, PastEvents, is_cohort, undated_outcomes
from lungrisk.people.ranges import variable_behind
from lungrisk.people.vocabulary import OTHER_FORMS, VARIABLES
from lungrisk.scoring.checked_rule import Cells
from lungrisk.scoring.input_bounds import AMOUNTS
from lungrisk.scoring.model_set import ModelSet, RisksAndAnswers, answer
from lungrisk.scoring.prepare import DATES_THAT_GIVE, Preparation, prepare_people
from lungrisk.scoring.problems import ColumnProblem
from lungrisk.scoring.updates import Update, oldest_first, with_answered_cells, with_answered_values, with_update_rows

_SMOKING = ("smoking_status", "smoking_start_age", *AMOUNTS)


@dataclass(frozen=True)
class Prepared:
    """The rows that `--where` kept, as they came and as people."""

    frame: pl.DataFrame
    people: People
    where_false: int
    where_unknown: int


@dataclass(frozen=True)
class Scored(RisksAndAnswers):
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
    # In a study, and in a table that is saved for one, a diagnosis or a death may be of the follow-up.
    dates_may_be_outcomes: bool = False
    imputes: bool = False
    updates: tuple[Update, ...] = ()
    # How the table was put together and read; unread columns that may hold a variable; and what would stop a run.
    remarks: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    problems: Mapping[str, ColumnProblem] = field(default_factory=dict)

    @property
    def available(self) -> set[str]:
        """The variables that the file gives, or that follow from it for someone."""
        given = self.mapping.given | self.answered
        return with_derivable(given if self.as_of is None else {*given, "baseline_date"})

    @property
    def answered(self) -> set[str]:
        """The variables that an update has a column for."""
        columns = (variable for update in self.updates for variable in update.variables.values())
        return set(map(variable_behind, columns)) - {"baseline_date"}

    @property
    def past_events(self) -> PastEvents:
        undated = tuple(undated_outcomes(self.in_file))
        if self.as_of is not None:
            return PastEvents(self.as_of, undated, sets_flags=not self.dates_may_be_outcomes)
        baseline = self.mapping.sources.get("baseline_date")
        if baseline is not None and baseline.is_by_usual_name:
            # "Date recorded" says how old the answers are, not that the run is about that day.
            return PastEvents(VARIABLES["death_date"].high, undated)
        return PastEvents(None, undated, sets_flags=not (self.dates_may_be_outcomes or is_cohort(self.in_file)))

    @property
    def preparation(self) -> Preparation:
        return Preparation(
            variables=self.mapping.variables,
            as_of=self.as_of,
            censor_date=self.censor_date,
            past_events=self.past_events,
            assumptions=self.assumptions,
            imputes=self.imputes,
        )

    @property
    def brought_up_to_date(self) -> set[str]:
        """The variables whose value in the file may give way to one for the day of assessment, or to an answer."""
        given = self.mapping.given
        names = {name for name in self.available if not self.answered.isdisjoint(with_sources([name]))}
        if not self.answered.isdisjoint((*_SMOKING, *OTHER_FORMS)):
            names.update(_SMOKING)
        if self.as_of is not None and "baseline_date" in given:
            names |= {"age", "smoking_years", "pack_years", "quit_years"}
        elif "baseline_date" in self.in_file:
            names |= {name for date, name in DATES_THAT_GIVE.items() if date in given}
        return names

    @property
    def file_references(self) -> list[Reference]:
        computed = (source.expression for source in self.mapping.sources.values())
        return file_references([self.where, *(rule.condition for rule in self.conditions), *computed])

    @property
    def unchecked_exclusions(self) -> tuple[Exclusion, ...]:
        """Those for which the file has no flag, no date, and no code that the layout explains."""
        meanings = (meaning for source in self.mapping.exclusion_columns for meaning in (source.codes or {}).values())
        coded = set(map(stated_kind, meanings))
        return tuple(
            exclusion
            for exclusion in EXCLUSIONS
            if self.in_file.isdisjoint((exclusion.flag, exclusion.date)) and exclusion.reason.kind not in coded
        )

    @property
    def columns(self) -> list[str]:
        """The file's columns that the steps read."""
        direct = [source.column for source in self.mapping.sources.values() if source.column is not None]
        direct += filter(None, [self.mapping.emptied, self.mapping.approximate])
        direct += self.mapping.annotation_columns
        if self.updates:
            direct += self.mapping.id_columns
        return list(dict.fromkeys(direct + [column_of(reference) for reference in self.file_references]))

    def prepare(self, frame: pl.DataFrame, as_read: People | None = None) -> Prepared:
        """Read the cells, unless that has been done, and prepare the people."""
        frame = self._with_update_rows(frame)
        answers = (updated.answers() for updated in oldest_first(frame, self.updates))
        where = None
        if self.where is not None:
            where = partial(answer, self.where, risks={}, cells=self.cells_of(frame))
        people, meets_where = prepare_people(
            self.mapping.read(frame) if as_read is None else as_read, self.preparation, where, answers
        )
        if meets_where is None:
            return Prepared(frame, people, where_false=0, where_unknown=0)
        return Prepared(
            frame.filter(pl.Series(meets_where == 1)),
            people,
            where_false=int((meets_where == 0).sum()),
            where_unknown=int(np.isnan(meets_where).sum()),
        )

    def score(self, frame: pl.DataFrame) -> Scored:
        return self.score_prepared(self.prepare(frame))

    def score_prepared(self, prepared: Prepared) -> Scored:
        results = self.apply(prepared.people, self.cells_of(prepared.frame))
        return Scored(results.people, results.risks, results.answers, prepared)

    def cells_of(self, frame: pl.DataFrame) -> Cells:
        return partial(self._cells, self._with_update_rows(frame), None)

    def cells_without_old_answers(self, frame: pl.DataFrame) -> Cells:
        source = self.mapping.sources.get("baseline_date")
        days = np.full(frame.height, np.nan) if source is None else source.read(frame, self.mapping.styles)
        recorded_on = np.where(np.isfinite(days), days, np.nan if self.as_of is None else self.as_of)
        return partial(self._cells, self._with_update_rows(frame), recorded_on)

    def _cells(self, frame: pl.DataFrame, recorded_on: Floats | None, reference: Reference) -> Column:
        values = read_reference(reference, frame, self.mapping.styles)
        return with_answered_values(values, reference, frame, self.updates, recorded_on)

    def with_answers(self, cells: pl.Series, frame: pl.DataFrame) -> pl.Series:
        """A batch's column that is no variable, with what the updates have for it."""
        return with_answered_cells(cells, self._with_update_rows(frame), self.updates)

    def _with_update_rows(self, frame: pl.DataFrame) -> pl.DataFrame:
        return with_update_rows(frame, self.updates, self.mapping.id_columns)
