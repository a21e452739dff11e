"""A table as lungrisk reads it: under its names, in its codes and units."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from lungrisk.arrays import Bools
from lungrisk.files.exclusion_columns import never_lapses
from lungrisk.files.mapping import APPROXIMATE, EMPTIED, ColumnMapping
from lungrisk.files.table import Table
from lungrisk.models.catalogue import known_variables
from lungrisk.people.annotations import EXCLUSION, REVIEW_ON
from lungrisk.people.batch import People
from lungrisk.people.ranges import RangeColumn, range_columns
from lungrisk.people.reasons import Note, Reason
from lungrisk.people.variable import Variable, plain_name
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.scoring.plan import Plan, Prepared
from lungrisk.scoring.results import ResultColumns, spell_notes, variable_column

NOTE = "check_note"
# A partial column for anything else would pass for one with gaps, which `--assume reference` does not fill.
_DERIVED = (
    *("age", "cigarettes_per_day", "smoking_years", "quit_years", "smoking_start_age", "pack_years", "bmi"),
    *("lung_cancer", "followup_years", "death", "death_followup_years", "prior_lung_cancer"),
)


def canonical_variables(plan: Plan) -> dict[str, Variable]:
    supplied = {
        name: variable for name, variable in plan.mapping.variables.items() if not isinstance(variable, RangeColumn)
    }
    only_as_ranges = plan.mapping.given - supplied.keys()
    supplied |= {name: variable for name, variable in known_variables().items() if name in only_as_ranges}
    supplied |= {assumption.variable.name: assumption.variable for assumption in plan.assumptions}
    wanted = supplied.keys() | plan.available.intersection(_DERIVED)
    return {name: variable for name, variable in (VARIABLES | supplied).items() if name in wanted}


def _range_columns_needed(plan: Plan, frame: pl.DataFrame) -> set[str]:
    as_read = plan.mapping.read(frame)
    people = plan.prepare(frame, as_read).people
    names = {*people.ranges, *as_read.ranges}
    columns = {f"{name}_{end}" for name in names for end in ("low", "high")}
    columns |= {f"{name}_capped" for name in names if people.marked(name, "capped").any()}
    return columns | {APPROXIMATE for name in names if people.marked(name, "approximate").any()}


def canonical_columns(table: Table, plan: Plan) -> list[str]:
    """The variables; and for those of which someone has a range, the columns that state it."""
    variables = canonical_variables(plan)
    needed = set[str]().union(*table.mapped(plan.columns, partial(_range_columns_needed, plan)))
    return [*variables, *(name for name in (*range_columns(variables), APPROXIMATE) if name in needed), NOTE, EMPTIED]


def stream_canonical(table: Table, plan: Plan, columns: ResultColumns, names: list[str]) -> pl.LazyFrame:
    """A query for that table, with each row's position in ROW. `names` are from `canonical_columns`."""
    sources = list(dict.fromkeys(plan.columns + columns.sources))
    variables = canonical_variables(plan)

    def convert(frame: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame(canonical_cells(plan, plan.prepare(frame), columns, variables, names))

    nobody = pl.DataFrame(schema=table.numbered(sources).collect_schema())
    return table.streamed(sources, convert, convert(nobody).schema)


def canonical_cells(
    plan: Plan, prepared: Prepared, columns: ResultColumns, variables: Mapping[str, Variable], names: list[str]
) -> dict[str, pl.Series]:
    """One batch of that table, by column."""
    people = prepared.people
    as_read = plan.mapping.read(prepared.frame)
    out = columns.leading(plan, prepared)
    if plan.mapping.exclusion_columns:
        out = _with_exclusion(out, plan.mapping, prepared.frame)
    emptied = []
    for name, variable in variables.items():
        cells, is_emptied = _value_cells(variable, as_read, people)
        out |= _with_range_cells(variable, cells, as_read, people, names)
        emptied.append((name, is_emptied))
    lists: dict[str, Sequence[tuple[Reason | str, Bools]]] = {
        APPROXIMATE: [(name, people.marked(name, "approximate")) for name in variables],
        NOTE: _notes(people),
        EMPTIED: emptied,
    }
    for name, notes in lists.items():
        if name in names:
            out[name] = spell_notes([(note, rows) for note, rows in notes if rows.any()], people.size)
    return out


def _with_exclusion(kept: dict[str, pl.Series], mapping: ColumnMapping, frame: pl.DataFrame) -> dict[str, pl.Series]:
    """What the layout's columns come to, so that the saved table excludes the same people without the layout."""
    out = {name: cells for name, cells in kept.items() if plain_name(name) != EXCLUSION}
    lasting = np.flatnonzero(never_lapses(mapping.exclusion_columns, frame))
    for name in out:
        if plain_name(name) == REVIEW_ON.name:
            out[name] = out[name].clone().scatter(lasting, None)
    return out | {EXCLUSION: mapping.annotation(EXCLUSION, frame)}


def _value_cells(variable: Variable, as_read: People, people: People) -> tuple[pl.Series, Bools]:
    """The variable's column, and the rows in which an impossible value had to be left out of it.

    Such a value is kept where the column can hold it, so that the user can see and mend it.
    """
    name = variable.name
    is_measurement = variable.kind == "number" and not variable.whole
    can_be_held = np.isfinite(as_read[name]) & (is_measurement | ~variable.disallows(as_read[name]))
    # Its ends may be what is wrong, and without them it would pass when read again.
    has_ends = np.any([~as_read.unknown(f"{name}_{part}") for part in ("low", "high", "capped")], axis=0)
    can_be_held &= ~has_ends
    is_impossible = people.marked(name, "impossible")
    cells = variable_column(variable, np.where(is_impossible & can_be_held, as_read[name], people[name]))
    return cells, is_impossible & (~as_read.unknown(name) | has_ends) & ~can_be_held


def _with_range_cells(
    variable: Variable, cells: pl.Series, as_read: People, people: People, names: list[str]
) -> dict[str, pl.Series]:
    """A category's range is a word, such as non_smoker, in its own column."""
    name = variable.name
    ends = np.clip(people.ranges.get(name, np.full((2, people.size), np.nan)), variable.low, variable.high)
    if name in as_read.ranges:
        ends = np.where(people.marked(name, "impossible") & as_read.has_range(name), as_read.ranges[name], ends)
    low, high = ends
    is_capped = people.marked(name, "capped")
    for word, levels in variable.vague_words.items():
        first, last = map(variable.levels.index, levels)
        cells = cells.set(pl.Series((low == first) & (high == last)) & cells.is_null(), word)
    parts = {f"{name}_low": low, f"{name}_high": high, f"{name}_capped": is_capped.astype(float)}
    wanted = (column for column in range_columns({name: variable}).values() if column.name in names)
    return {name: cells} | {column.name: variable_column(column, parts[column.name]) for column in wanted}


def _notes(people: People) -> list[Note]:
    return [note for name in people.remarks for note in people.notes_on(name, "impossible", "assumed")]
