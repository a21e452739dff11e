"""The patients of a generic pair: their ids and dates, and the columns that pass through."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Floats
from lungrisk.errors import InputError
from lungrisk.files.cells import by_labels, without_special_labels
from lungrisk.files.labels import with_labels_as_text
from lungrisk.files.layouts.layout import Entry, Layout
from lungrisk.files.mapping import ColumnMapping, MappedColumn, Styles, ids_of
from lungrisk.files.matching import map_columns
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import PLAIN, Table
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable, plain_name
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.records.dates import date_styles, day_bounds, middle_day, unreadable_dates
from lungrisk.records.events import Patients
from lungrisk.records.ids import id_text
from lungrisk.records.sources.columns import missing_column
from lungrisk.wording import counted, listed

DATE_FORMS = "Write them with a year of four digits, as in 1976-03-01, 1976-03 or 1976."
_END_DATE = replace(VARIABLES["death_date"], name="end_date", description="Date of leaving the practice")
_END_DATE_NAMES = (
    *("end_date", "registration_end_date", "reg_end_date", "regenddate", "deregistration_date", "date_deregistered"),
    *("deduction_date", "date_of_deduction", "date_deducted", "transfer_out_date", "date_left", "leaving_date"),
)
_CHEST_CT_DATE = replace(VARIABLES["death_date"], name="chest_ct_date", description="Date of the latest chest CT")
_DATES = ("birth_date", "death_date", "end_date", "baseline_date", "chest_ct_date")
# The rules write it anew, as of the index date.
_DECEASED = "deceased"


def patients_in(table: Table, id_columns: tuple[str, ...], layout: Layout, warnings: list[str]) -> Patients:
    table = with_labels_as_text(table, id_columns)
    sources = _mapping(table, layout).sources
    date_sources = {name: sources[name] for name in _DATES if name in sources}
    styles = date_styles(table, [column for mapped in date_sources.values() for column in mapped.columns])
    frame = table.frame.collect(optimizations=table.optimizations)
    ids = _ids(frame, id_columns, table.name)
    bounds = {name: _bounds(mapped, frame, styles, table.name, warnings) for name, mapped in date_sources.items()}
    days = {name: middle_day(*ends) for name, ends in bounds.items() if name != "birth_date"}
    first_days = {name: first for name, (first, _) in bounds.items()}
    died = days.get("death_date")
    if _DECEASED in sources:
        died = _with_undated_deaths(died, sources[_DECEASED].read(frame, styles), table.name)
    given = {
        name: _given_column(mapped, frame, styles).alias(name)
        for name, mapped in sources.items()
        if name not in (*_DATES, _DECEASED)
    }
    read = {*id_columns, *(mapped.column for mapped in sources.values())}
    others = [frame[column] for column in frame.columns if column not in read]
    born_from, born_to = bounds["birth_date"]
    if "age" in given:
        # An exported age is that on the day of the export, not on the index date.
        given["age"] = given["age"].set(pl.Series(~np.isnan(born_from)), None)
    return Patients(
        columns=pl.DataFrame(
            [
                ids,
                *given.values(),
                *(_other_column(cells, styles, {"id", *sources, *layout.ignore}) for cells in others),
            ]
        ),
        born_from=born_from,
        born_to=born_to,
        died=died,
        left=days.get("end_date"),
        died_from=first_days.get("death_date"),
        left_from=first_days.get("end_date"),
        scanned=days.get("chest_ct_date"),
        baseline=days.get("baseline_date"),
    )


def _mapping(table: Table, layout: Layout) -> ColumnMapping:
    """The variables are found as in any file of people, with the names below [records] as further entries."""
    names = ColumnNames(table, layout.spelling)
    variables = {**VARIABLES, **{variable.name: variable for variable in (*layout.extras, _END_DATE, _CHEST_CT_DATE)}}
    renames = {**layout.records, "end_date": (*layout.records.get("end_date", ()), *_END_DATE_NAMES)}
    entries = {name: Entry(columns) for name, columns in renames.items() if any(map(names.find, columns))}
    mapping = map_columns(names, replace(layout, id=(), entries={**entries, **layout.entries}), variables)
    for name in _DATES:
        if columns := mapping.ambiguous.get(name):
            raise InputError(
                f"In {table.name}, {listed(columns)} could each be {name}. Say which in a --layout: below [records], "
                f'{name} = "{columns[0]}".'
            )
    if "birth_date" not in mapping.sources:
        raise missing_column(table, layout, "birth_date")
    return mapping


def _first_row(rows: Bools) -> str:
    return f"{np.argmax(rows) + 1:,}"


def _ids(frame: pl.DataFrame, columns: tuple[str, ...], table: str) -> pl.Series:
    cells = ids_of(frame, columns) if len(columns) > 1 else frame[columns[0]]
    ids = id_text(cells, table).alias("id")
    is_empty = (ids.fill_null("") == "").to_numpy()
    if is_empty.any():
        raise InputError(f"Row {_first_row(is_empty)} of {table} has no id. Give it one, or remove the row.")
    # Hashes are several times quicker to count, and differ only if the ids do.
    if ids.hash().n_unique() < len(ids) and ids.is_duplicated().any():
        repeat = ids.is_first_distinct().not_().arg_true()[0]
        first = _first_row((ids == ids[repeat]).to_numpy())
        raise InputError(f"Rows {first} and {repeat + 1:,} of {table} have the same id. Keep one row for each patient.")
    return ids


def _bounds(
    mapped: MappedColumn, frame: pl.DataFrame, styles: Styles, table: str, warnings: list[str]
) -> tuple[Floats, Floats]:
    """The first and the last day that each patient's date may be."""
    variable = mapped.variable
    if mapped.column is None:
        first = last = mapped.read(frame, styles)
        is_unreadable = np.isinf(first)
    else:
        cells = frame[mapped.column]
        if mapped.entry.codes:
            cells = cells.clone().scatter(np.flatnonzero(np.isnan(mapped.read(frame, styles))), None)
        first, last = day_bounds(cells, styles[cells.name])
        is_unreadable = np.isnan(first)
        is_unreadable[is_unreadable] = unreadable_dates(cells.filter(is_unreadable), styles[cells.name], variable)
    if is_unreadable.any():
        _report_unreadable(variable, is_unreadable, np.isfinite(first), table, warnings)
    # A date such as 1900-01-01 stands for none.
    is_date = np.isfinite(first) & (last >= variable.low)
    return np.where(is_date, first, np.nan), np.where(is_date, last, np.nan)


def _report_unreadable(
    variable: Variable, is_unreadable: Bools, is_read: Bools, table: str, warnings: list[str]
) -> None:
    """Taken for no date, an unreadable death or leaving would get someone invited."""
    count = int(is_unreadable.sum())
    fault = (
        f"In {table}, {variable.name} is not a date in {counted(count, 'row')}, from row {_first_row(is_unreadable)}."
    )
    if variable.is_event:
        raise InputError(f"{fault} {DATE_FORMS} Leave it empty if there was none.")
    if count > is_read.sum():
        raise InputError(f"{fault} {DATE_FORMS}")
    warnings.append(f"{fault} Those people have no age.")


def _with_undated_deaths(died: Floats | None, deceased: Floats, table: str) -> Floats:
    is_unreadable = VARIABLES[_DECEASED].disallows(deceased)
    if is_unreadable.any():
        raise InputError(f"In {table}, deceased is not yes or no in row {_first_row(is_unreadable)}. Give 1 or 0.")
    undated = np.where(deceased == 1, -np.inf, np.nan)
    return undated if died is None else np.where(np.isnan(died), undated, died)


def _given_column(mapped: MappedColumn, frame: pl.DataFrame, styles: Styles) -> pl.Series:
    """As it is, unless a layout, a unit in its header or a package's labels change its values."""
    if mapped.column and not mapped.is_recoded:
        return frame[mapped.column]
    variable = mapped.variable
    people = People(frame.height)
    mapped.read_into(people, frame, styles)
    values = people[variable.name]
    if variable.kind == "date":
        return pl.Series(np.where(np.isfinite(values), values, np.nan), nan_to_null=True).cast(pl.Int32).cast(pl.Date)
    ends = pl.DataFrame({"low": people.low(variable.name), "high": people.high(variable.name)})
    cells = ends.unique()
    cells = cells.with_columns(cell=pl.Series([_cell(variable, *row) for row in cells.iter_rows()], dtype=pl.String))
    return ends.join(cells, on=["low", "high"], how="left", maintain_order="left")["cell"]


def _cell(variable: Variable, low: float, high: float) -> str | None:
    """A value or a band, as `select` reads it."""
    if math.isnan(low) and math.isnan(high):
        return None
    if math.isinf(low):
        return "unreadable"
    if variable.levels:
        first, last = variable.spell(low), variable.spell(high)
        return next((word for word, levels in variable.vague_words.items() if levels == (first, last)), first)
    if low == high:
        return f"{low:.12g}"
    if math.isnan(high):
        return f"{low:.12g}+"
    return f"up to {high:.12g}" if math.isnan(low) else f"{low:.12g} to {high:.12g}"


def _other_column(cells: pl.Series, styles: Styles, taken_names: set[str]) -> pl.Series:
    """A column that bears the name of something that it is not gets another."""
    cells = by_labels(cells, without_special_labels(styles.get(cells.name, PLAIN)))
    return cells.alias(f"original_{cells.name}") if plain_name(cells.name) in taken_names else cells
