"""What each distinct cell of a column is read as."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from lungrisk.files.cells import as_text
from lungrisk.files.mapping import MappedColumn, Styles
from lungrisk.people.batch import People
from lungrisk.people.range_cells import Range

# A column with no more distinct cells than this may be one of codes, so all of them are listed.
MOST_LISTED = 30


@dataclass(frozen=True)
class CellReading:
    cell: str
    rows: int
    # NaN for a gap, or where there is only a `band`.
    value: float
    band: Range | None
    is_unreadable: bool


@dataclass(frozen=True)
class ColumnReading:
    # The commonest first. In a long list, those that cannot be read have room of their own.
    cells: list[CellReading]
    is_complete: bool
    unreadable_rows: int
    # Those that say that the value is not known, as opposed to being empty.
    unknown_rows: int


def filled_cells(cells: pl.Series) -> pl.Series:
    text = as_text(cells).str.strip_chars()
    return text.filter(text != "")


def read_column(source: MappedColumn, cells: pl.Series, styles: Styles) -> ColumnReading:
    counts = filled_cells(cells).rename("cell").to_frame().group_by("cell", maintain_order=True).len()
    counts = counts.sort("len", descending=True, maintain_order=True)
    name = source.variable.name
    people = People(counts.height)
    source.read_into(people, counts.select(pl.col("cell").alias(cells.name)), styles)
    values, has_band = people[name], people.has_range(name)
    if source.variable.is_event:
        # A date far ahead can only mean that there was no event.
        values = np.where(np.isfinite(values) & (values > source.variable.high), np.nan, values)
    is_unreadable = source.variable.disallows(values)
    lows, highs = people.ranges.get(name, (values, values))
    rows = counts["len"].to_numpy()

    def reading(place: int) -> CellReading:
        band = Range(lows[place], highs[place]) if has_band[place] and math.isnan(values[place]) else None
        return CellReading(counts["cell"][place], int(rows[place]), values[place], band, bool(is_unreadable[place]))

    listed = {*range(min(counts.height, MOST_LISTED)), *np.flatnonzero(is_unreadable)[:MOST_LISTED].tolist()}
    return ColumnReading(
        cells=[reading(place) for place in sorted(listed)],
        is_complete=counts.height <= MOST_LISTED,
        unreadable_rows=int(rows[is_unreadable].sum()),
        unknown_rows=int(rows[np.isnan(values) & ~has_band].sum()),
    )
