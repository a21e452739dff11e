"""Files of answers that override the records, and which of them a batch of people has."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.expressions.evaluation import Column
from lungrisk.expressions.tree import Reference, column_of
from lungrisk.files.cells import as_text, by_labels
from lungrisk.files.ids import NO_ROW, IdIndex, ids_as_text
from lungrisk.files.mapping import Styles, read_reference
from lungrisk.files.table import PLAIN
from lungrisk.people.answers import Answers, is_old
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable


@dataclass(frozen=True, kw_only=True)
class Update:
    # Of its file, without the folder.
    name: str
    # Of its cells, to tell it from another file.
    sha256: str
    paths: tuple[Path, ...]
    # Only those who answered something have their id in it.
    index: IdIndex
    variables: Mapping[str, Variable]
    as_read: People
    # Its columns that are no variable, under their names in the main table. Null where there is no answer.
    cells: pl.DataFrame
    styles: Styles

    @property
    def row_column(self) -> str:
        """Where a batch holds each person's row in this file. No user's column has such a name."""
        return f"\0row in {self.sha256}"


@dataclass(frozen=True)
class UpdatedRows:
    """Some people of a batch, and their rows in one update."""

    update: Update
    rows: Bools
    rows_in_update: Indices

    def cells(self, column: str) -> pl.Series:
        return self.update.cells[column].gather(self.rows_in_update)

    def answers(self) -> Answers:
        update = self.update
        has_cell = {column: self.cells(column).is_not_null().to_numpy() for column in update.cells.columns}
        return Answers(update.name, update.variables, self.rows, update.as_read.at(self.rows_in_update), has_cell)


def with_update_rows(frame: pl.DataFrame, updates: Sequence[Update], id_columns: tuple[str, ...]) -> pl.DataFrame:
    """So that each id is looked up once."""
    absent = {update.row_column: update for update in updates if update.row_column not in frame.columns}
    if not absent:
        return frame
    ids = ids_as_text(frame, id_columns)
    return frame.with_columns(pl.Series(column, update.index.rows_of(ids)) for column, update in absent.items())


def oldest_first(frame: pl.DataFrame, updates: Sequence[Update]) -> Iterator[UpdatedRows]:
    """For each person by the dates of their answers; where one has no date, in the order of the files."""
    if not updates:
        return
    rows_in = np.array([frame[update.row_column].to_numpy() for update in updates])
    has_answers = rows_in != NO_ROW
    days = np.zeros(rows_in.shape)
    for number, update in enumerate(updates):
        days[number] = update.as_read.at(rows_in[number])["baseline_date"] if update.as_read.size else np.nan
    are_dated = np.all(np.isfinite(days) | ~has_answers, axis=0)
    for numbers in np.argsort(np.where(are_dated & has_answers, days, 0), axis=0, kind="stable"):
        for number, update in enumerate(updates):
            rows = has_answers[number] & (numbers == number)
            if rows.any():
                yield UpdatedRows(update, rows, rows_in[number][rows])


def with_answered_values(
    values: Column, reference: Reference, frame: pl.DataFrame, updates: Sequence[Update], recorded_on: Floats | None
) -> Column:
    """Those of a column that a condition reads. With the days of the records, old answers are left out."""
    for updated, places, cells in _answered_cells(column_of(reference), frame, updates):
        # Each file's cells are read in its own way.
        answers = read_reference(reference, cells.to_frame(), updated.update.styles)
        is_used = np.ones(places.size, dtype=bool)
        if recorded_on is not None:
            rows_in_update = frame[updated.update.row_column].to_numpy()[places]
            is_used = ~is_old(updated.update.as_read["baseline_date"][rows_in_update], recorded_on[places])
        values = values.copy()
        values[places[is_used]] = answers[is_used]
    return values


def with_answered_cells(cells: pl.Series, frame: pl.DataFrame, updates: Sequence[Update]) -> pl.Series:
    """Those of a column that is copied to the output. If an update has that column, they are text."""
    if not any(cells.name in update.cells.columns for update in updates):
        return cells
    cells = as_text(cells).clone()
    for updated, places, answers in _answered_cells(cells.name, frame, updates):
        cells.scatter(places, as_text(by_labels(answers, updated.update.styles.get(cells.name, PLAIN))))
    return cells


def _answered_cells(
    column: str, frame: pl.DataFrame, updates: Sequence[Update]
) -> Iterator[tuple[UpdatedRows, Indices, pl.Series]]:
    """With their places in the batch."""
    for updated in oldest_first(frame, [update for update in updates if column in update.cells.columns]):
        cells = updated.cells(column)
        yield updated, np.flatnonzero(updated.rows)[cells.is_not_null().to_numpy()], cells.drop_nulls()
