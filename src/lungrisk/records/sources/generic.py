"""A table of patients, and tables of their events."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import polars as pl

from lungrisk.errors import InputError, UsageError
from lungrisk.files.cells import as_text
from lungrisk.files.labels import with_labels_as_text
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.mapping import ids_of
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import PLAIN, ROW, Style, Table
from lungrisk.people.variable import plain_name, squashed
from lungrisk.people.vocabulary import ID_NAMES, VARIABLES
from lungrisk.progress import counting_rows
from lungrisk.records.dates import date_styles, unreadable_dates
from lungrisk.records.events import STATED, CodeColumns, CodedRecords, Coding, EventStream
from lungrisk.records.matching import EVENTS_A_BATCH
from lungrisk.records.sources.columns import column_named, missing_column
from lungrisk.records.sources.generic_patients import DATE_FORMS, patients_in
from lungrisk.records.systems import KEEP_AS_TEXT, system_named
from lungrisk.wording import listed, suggestion

_REQUIRED, _OPTIONAL = ("date", "code"), ("system", "value", "unit")
_COLUMN_NAMES = ("id", *_REQUIRED, *_OPTIONAL, "end_date", *VARIABLES)
_USUAL_NAMES = {
    "date": ("event_date",),
    "code": ("event_code",),
    "system": ("code_system", "coding_system"),
    "value": ("numeric_value",),
    "unit": ("units",),
}
# Beside one of these, a table's `id` may number its own rows.
_PATIENT_ID_NAMES = ("patient id", "person id", "pat id", "subject id", "participant id")
# A year of two digits, or a count of days or seconds from some day that the file does not name.
_WITHOUT_A_CENTURY = r"^\s*(\d\d?\W?\w{1,3}\W?\d\d( .*)?|[\d.]+)\s*$"
_A_CODE = re.compile(r"\S*\d\S*")

Columns = tuple[str, ...]


def generic_records(patients: Table, events: Sequence[Table], system: str | None, layout: Layout) -> CodedRecords:
    """`system` is that of the events that state none."""
    _check_renames(layout, [patients, *events])
    event_ids = [event_id_of(table, patients, layout) for table in events]
    warnings: list[str] = []
    return CodedRecords(
        patients=patients_in(patients, patient_id_of(patients, event_ids, layout), layout, warnings),
        streams=[_stream(table, ids, system, layout, warnings) for table, ids in zip(events, event_ids, strict=True)],
        has_diagnoses=bool(events),
        may_differ_in_ids=True,
        files=[path for table in (patients, *events) for path in table.paths],
        warnings=warnings,
    )


def _check_renames(layout: Layout, tables: Sequence[Table]) -> None:
    """A misspelt name of an optional column would otherwise pass for its absence."""
    for name, columns in layout.records.items():
        holders = [table for table in tables if any(map(ColumnNames(table).find, columns))]
        if name in _COLUMN_NAMES and not holders:
            raise InputError(f"No table has the column {listed(columns, 'or')}, which the layout gives for {name}.")
        # The other names may be those of a social-history table, which shares its id with these.
        if name not in _COLUMN_NAMES and holders and name != "pat_id":
            raise InputError(
                f"In the layout, `records.{name}` is not a column of patients or events. "
                f"The name that lungrisk knows goes left of the =.{suggestion(name, _COLUMN_NAMES)}"
            )


def _columns_among(table: Table, names: Sequence[str]) -> list[str]:
    columns = {squashed(column): column for column in table.columns}
    return [columns[name] for name in map(squashed, names) if name in columns]


def _stated_id(table: Table, layout: Layout) -> Columns:
    """Empty unless the layout names it."""
    names = ColumnNames(table)
    if renamed := next(filter(None, map(names.find, layout.records.get("id", ()))), None):
        return (renamed,)
    columns = tuple(filter(None, map(names.find, layout.id)))
    return columns if len(columns) == len(layout.id) else ()


def event_id_of(table: Table, patients: Table, layout: Layout) -> Columns:
    if stated := _stated_id(table, layout):
        return stated
    plain = _columns_among(table, ["id"])
    of_patient = _columns_among(table, _PATIENT_ID_NAMES)
    if plain and of_patient and len(_columns_among(patients, ["id", of_patient[0]])) == 2:
        raise InputError(
            f"{patients.name} and {table.name} both have the columns {plain[0]} and {of_patient[0]}. Say which links "
            f'them in a --layout: below [records], id = "{of_patient[0]}".'
        )
    usual = _columns_among(table, ID_NAMES)
    shared = [column for column in usual if _columns_among(patients, [column])]
    candidates = [*of_patient, *plain, *shared, *usual] if plain else [*shared, *usual]
    if not candidates:
        raise missing_column(table, layout, "id")
    return (candidates[0],)


def patient_id_of(table: Table, event_ids: Sequence[Columns], layout: Layout) -> Columns:
    if stated := _stated_id(table, layout):
        return stated
    candidates = _columns_among(table, [*(columns[0] for columns in event_ids), "id", *ID_NAMES])
    if not candidates:
        raise missing_column(table, layout, "id")
    return (candidates[0],)


def _stream(table: Table, ids: Columns, system: str | None, layout: Layout, warnings: list[str]) -> EventStream:
    columns = event_columns_of(table, layout)
    if "system" not in columns and not system:
        raise UsageError(
            f"{table.name} has no column system, and one code can mean different things in two systems. "
            "Name its system, as in --system snomed, icd10, read2 or ctv3."
        )
    table = with_labels_as_text(table, [*ids, *_labelled_with_text(table, columns)])
    if table.frame.collect_schema()[columns["code"]].is_float():
        raise InputError(f"The codes in {table.name} are stored as decimal numbers, which lose digits. {KEEP_AS_TEXT}")
    styles = date_styles(table, [columns[name] for name in ("date", "value") if name in columns])
    _refuse_lost_centuries(table, columns["date"], styles[columns["date"]])
    warnings += _unread_columns(table, columns)
    code_columns = ("code", "system") if "system" in columns else ("code",)
    return EventStream(
        name=table.name,
        batches=partial(_batches, table, ids, columns),
        code=CodeColumns(code_columns, partial(_codings, table.name, system or "")),
        styles={name: styles.get(column, PLAIN) for name, column in columns.items()},
    )


def _refuse_lost_centuries(table: Table, column: str, style: Style) -> None:
    """One such date makes its event undated. But if most are so, later diagnoses would all count as earlier ones."""
    dates = table.sample([column])[column]
    unreadable = as_text(dates.filter(unreadable_dates(dates, style)))
    if 2 * unreadable.str.contains(_WITHOUT_A_CENTURY).sum() > dates.count():
        raise InputError(f"Most dates in the column {column} of {table.name} cannot be read. {DATE_FORMS}")


def event_columns_of(table: Table, layout: Layout) -> dict[str, str]:
    columns = {}
    for name in (*_REQUIRED, *_OPTIONAL):
        usual = next(iter(_columns_among(table, _USUAL_NAMES[name])), None)
        if column := column_named(table, layout, name, required=False) or usual:
            columns[name] = column
        elif name in _REQUIRED:
            raise missing_column(table, layout, name)
    return columns


def _labelled_with_text(table: Table, columns: Mapping[str, str]) -> list[str]:
    """A statistics package may store text as labelled numbers. But a code's label may also be its description."""
    labels = table.styles.get(columns["code"], PLAIN).labels.values()
    names = ("system", "unit", "code") if all(map(_A_CODE.fullmatch, labels)) else ("system", "unit")
    return [columns[name] for name in names if name in columns]


def _unread_columns(table: Table, columns: Mapping[str, str]) -> list[str]:
    unread = [column for column in table.columns if column not in columns.values()]
    return [
        f"{table.name} has no column {name}, and {column} is not read. If it is that, say so in a --layout: "
        f'below [records], {name} = "{column}".'
        for name, stem in (("value", "val"), ("unit", "unit"))
        for column in unread
        if name not in columns and stem in plain_name(column)
    ]


def _batches(table: Table, ids: Columns, columns: Mapping[str, str]) -> Iterator[pl.DataFrame]:
    id_parts = {f"id {place}": column for place, column in enumerate(ids)}
    events = table.frame.with_row_index(ROW, offset=1).select(row=ROW, **id_parts, **columns)
    batches = events.collect_batches(chunk_size=EVENTS_A_BATCH, optimizations=table.optimizations)
    for batch in counting_rows(batches, table.expected_rows):
        patient_ids = ids_of(batch, tuple(id_parts)) if len(ids) > 1 else batch["id 0"]
        yield batch.drop(id_parts).hstack([patient_ids.alias("id")])


def _codings(table: str, usual_system: str, cells: tuple[Any, ...]) -> list[Coding]:
    code = cells[0]
    if code is None:
        return []
    stated_system = str(cells[1] or "").strip() if len(cells) > 1 else ""
    system = system_named(stated_system or usual_system)
    if system in ("icd9cm", "icd") and not isinstance(code, str):
        raise InputError(f"The ICD-9 codes in {table} are stored as numbers, which lose their zeros. {KEEP_AS_TEXT}")
    # Only a reader may say that an event needs no code list.
    return [Coding(f"the system {STATED}" if system == STATED else system, str(code))]
