"""A table of patients, and tables of their events."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import polars as pl

from lungrisk.errors import InputError, UsageError
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.table import PLAIN, ROW, Table
from lungrisk.people.headers import named_by
from lungrisk.people.variable import squashed
from lungrisk.people.vocabulary import ID_NAMES
from lungrisk.records.dates import date_styles, day_bounds, middle_day
from lungrisk.records.events import CodeColumns, CodedRecords, Coding, EventStream, Patients
from lungrisk.records.ids import id_text
from lungrisk.records.sources.columns import column_named, missing_column
from lungrisk.records.systems import KEEP_AS_TEXT

_PATIENT_DATES = ("birth_date", "death_date", "end_date", "baseline_date")


def generic_records(patients: Table, events: Sequence[Table], system: str | None, layout: Layout) -> CodedRecords:
    """`system` is that of the events that state none."""
    warnings: list[str] = []
    return CodedRecords(
        patients=_patients(patients, layout, warnings),
        streams=[_stream(table, system, layout) for table in events],
        has_diagnoses=bool(events),
        files=[path for table in (patients, *events) for path in table.paths],
        warnings=warnings,
    )


def _patients(table: Table, layout: Layout, warnings: list[str]) -> Patients:
    id_column = _id_column(table, layout)
    dates = {name: column for name in _PATIENT_DATES if (column := _patient_column(table, layout, name))}
    if "birth_date" not in dates:
        raise missing_column(table, layout, "birth_date")
    styles = date_styles(table, list(dates.values()))
    frame = table.frame.collect(optimizations=table.optimizations)
    bounds = {name: day_bounds(frame[column], styles[column]) for name, column in dates.items()}
    days = {name: middle_day(*ends) for name, ends in bounds.items()}
    others = frame.drop(id_column, *dates.values())
    if sex := _patient_column(table, layout, "sex"):
        others = others.rename({sex: "sex"})
    return Patients(
        columns=pl.DataFrame([_ids(frame[id_column], table.name), *others]),
        born_from=bounds["birth_date"][0],
        born_to=bounds["birth_date"][1],
        died=days.get("death_date"),
        left=days.get("end_date"),
        baseline=days.get("baseline_date"),
    )


def _id_column(table: Table, layout: Layout) -> str:
    if column := column_named(table, layout, "id", required=False):
        return column
    columns = {squashed(column): column for column in table.columns}
    for name in map(squashed, (*layout.id, *ID_NAMES)):
        if name in columns:
            return columns[name]
    raise missing_column(table, layout, "id")


def _patient_column(table: Table, layout: Layout, name: str) -> str | None:
    if column := column_named(table, layout, name, required=False):
        return column
    usual = [column for column in table.columns if (header := named_by(column)) and header.variable == name]
    return usual[0] if usual else None


def _ids(cells: pl.Series, table: str) -> pl.Series:
    ids = id_text(cells, table).alias("id")
    is_empty = ids.fill_null("") == ""
    if is_empty.any():
        raise InputError(f"Row {is_empty.arg_true()[0] + 1:,} of {table} has no id. Give it one, or remove the row.")
    if ids.n_unique() < len(ids):
        repeat = (~ids.is_first_distinct()).arg_true()[0]
        first = (ids == ids[repeat]).arg_true()[0]
        raise InputError(
            f"Rows {first + 1:,} and {repeat + 1:,} of {table} have the same id. Keep one row for each patient."
        )
    return ids


def _stream(table: Table, system: str | None, layout: Layout) -> EventStream:
    columns = {"id": _id_column(table, layout)}
    columns |= {name: column_named(table, layout, name) for name in ("date", "code")}
    for name in ("system", "value", "unit"):
        if column := column_named(table, layout, name, required=False):
            columns[name] = column
    if "system" not in columns and not system:
        raise UsageError(
            f"{table.name} has no column system, and one code can mean different things in two systems. "
            "Name its system, as in --system snomed, icd10, read2 or ctv3."
        )
    if table.frame.collect_schema()[columns["code"]].is_float():
        raise InputError(f"The codes in {table.name} are stored as decimal numbers, which lose digits. {KEEP_AS_TEXT}")
    styles = date_styles(table, [columns[name] for name in ("date", "value") if name in columns])
    return EventStream(
        name=table.name,
        batches=partial(_batches, table, columns),
        code=CodeColumns(("code", "system") if "system" in columns else ("code",), partial(_codings, system or "")),
        styles={name: styles.get(column, PLAIN) for name, column in columns.items()},
    )


def _batches(table: Table, columns: dict[str, str]) -> Iterator[pl.DataFrame]:
    events = table.frame.with_row_index(ROW, offset=1).select(row=ROW, **columns)
    return iter(events.collect_batches(chunk_size=262_144, optimizations=table.optimizations))


def _codings(usual_system: str, cells: tuple[Any, ...]) -> list[Coding]:
    code, *stated = ("" if cell is None else str(cell).strip() for cell in cells)
    return [Coding("".join(stated) or usual_system, code)] if code else []
