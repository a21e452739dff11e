"""Find the people of one table in another, by their ids. Ids are text, and match only if they are the same."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Indices
from lungrisk.errors import InputError
from lungrisk.files.cells import as_text
from lungrisk.files.mapping import ids_of
from lungrisk.files.spreadsheet import without_guard
from lungrisk.files.table import Table

NO_ROW = -1


def ids_as_text(frame: pl.DataFrame, id_columns: tuple[str, ...]) -> pl.Series:
    """Null where there is none."""
    return without_guard(as_text(ids_of(frame, id_columns)).str.strip_chars()).replace("", None)


@dataclass(frozen=True)
class IdIndex:
    """The row of each id of a table. A join would index that table again for every batch."""

    table_name: str
    size: int
    sorted_ids: pl.Series
    rows: pl.Series

    @classmethod
    def of(cls, ids: pl.Series, table_name: str) -> "IdIndex":
        """`ids` are those of every row, as text. One that repeats is refused."""
        rows = ids.arg_sort(nulls_last=True).head(ids.count())
        sorted_ids = ids.gather(rows).rechunk()
        repeated = sorted_ids.filter(sorted_ids == sorted_ids.shift())
        if len(repeated):
            first, second = (ids == repeated[0]).arg_true().head(2) + 1
            raise InputError(
                f"The id {repeated[0]} is in rows {first:,} and {second:,} of {table_name}, so nobody can tell which "
                "to use. Keep one row for each person."
            )
        return cls(table_name, len(ids), sorted_ids, rows)

    def rows_of(self, ids: pl.Series) -> Indices:
        """NO_ROW for an id that the table lacks."""
        if self.sorted_ids.is_empty() or ids.is_empty():
            return np.full(len(ids), NO_ROW)
        places = self.sorted_ids.search_sorted(ids.fill_null("")).clip(upper_bound=len(self.sorted_ids) - 1)
        is_found = (self.sorted_ids.gather(places) == ids).fill_null(False).to_numpy()
        return np.where(is_found, self.rows.gather(places).to_numpy().astype(np.intp), NO_ROW)

    def found_in(self, table: Table, id_columns: tuple[str, ...]) -> Bools:
        """Which rows have a person in that table. Ids that are only written differently are refused, as is no match."""
        is_found = np.zeros(self.size, dtype=bool)
        for rows in table.mapped(list(id_columns), partial(self._rows_found, id_columns)):
            is_found[rows] = True
        unmatched = self.sorted_ids.filter(pl.Series(~is_found[self.rows.to_numpy()]))
        if len(unmatched):
            candidates = partial(self._look_alikes, id_columns, _loosely(unmatched).unique())
            for ids in table.mapped(list(id_columns), candidates):
                refuse_near_misses(ids, table.name, unmatched, self.table_name)
        if self.size and not is_found.any():
            raise InputError(
                f"No id of {table.name} is in {self.table_name}. Check that the two are about the same people."
            )
        return is_found

    def _rows_found(self, id_columns: tuple[str, ...], frame: pl.DataFrame) -> Indices:
        rows = self.rows_of(ids_as_text(frame, id_columns))
        return np.asarray(rows[rows != NO_ROW])

    def _look_alikes(self, id_columns: tuple[str, ...], loose_ids: pl.Series, frame: pl.DataFrame) -> pl.Series:
        ids = ids_as_text(frame, id_columns)
        alike = ids.filter(_loosely(ids).is_in(loose_ids.implode()))
        return alike.filter(pl.Series(self.rows_of(alike) == NO_ROW))


def _loosely(ids: pl.Series) -> pl.Series:
    # R writes 100000 as 1e+05.
    spelt_out = ids.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False).cast(pl.String)
    ids = spelt_out.fill_null(ids).zip_with(ids.str.contains(r"^[\d.]+[eE]\+\d+$").fill_null(False), ids)
    ids = ids.str.to_lowercase().str.replace_all(" ", "", literal=True)
    return ids.str.replace(r"\.0+$", "").str.replace_all(r"\b0+(\d)", "$1")


def refuse_near_misses(unmatched: pl.Series, table_name: str, other_ids: pl.Series, other_name: str) -> None:
    """A program that takes ids for numbers drops their zeros, and then only some people would be matched."""
    if unmatched.is_empty():
        return
    loose_others = _loosely(other_ids)
    near = unmatched.filter(_loosely(unmatched).is_in(loose_others.implode()))
    if len(near):
        twin = other_ids.filter(loose_others == _loosely(near)[0])[0]
        raise InputError(
            f"{table_name} has the id {near[0]} where {other_name} has {twin}. Ids are matched as text, so write them "
            "the same way in both. Excel drops the zeros of an id in a CSV file, but not in an .xlsx."
        )
