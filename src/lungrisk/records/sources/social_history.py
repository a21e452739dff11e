"""A US social-history table, under Epic's names: a row for each contact, and a column for each question."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import polars as pl

from lungrisk.errors import InputError
from lungrisk.files.cells import by_labels, is_number, without_special_labels
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.table import Style, Table
from lungrisk.people.dates import read_date
from lungrisk.people.variable import MISSING_WORDS, squashed
from lungrisk.records.codes import CodeLists
from lungrisk.records.dates import day_bounds
from lungrisk.records.events import STATED, CodeColumns, Coding, EventStream
from lungrisk.records.sources.numbered import filled_text
from lungrisk.records.sources.tables import SourceTable
from lungrisk.wording import listed

SOCIAL_HISTORY = "social_history"
_STATUS = "smoking_status"
# The label is read if there is one, since sites number the answers in their own ways. TOBACCO_USER_C is not read,
# because it includes smokeless tobacco.
_STATUS_COLUMNS = ("SMOKING_TOB_USE_C_NAME", "SMOKING_TOB_USE_NAME", "SMOKING_TOB_USE", "SMOKING_TOB_USE_C")
_AMOUNT_COLUMNS = {
    "TOBACCO_PAK_PER_DY": "packs_per_day",
    "TOBACCO_USED_YEARS": "smoking_years",
    "TOB_PACK_YEARS": "pack_years",
}
_DATE_COLUMNS = {"SMOKING_START_DATE": "start_date", "SMOKING_QUIT_DATE": "quit_date"}
# In a column of dates. Any quit date makes someone a former smoker, so these must not pass for one.
_NO_DATE_WORDS = [*MISSING_WORDS, "none", "never", "no", "0"]
# What SQL Server makes of an empty date.
_LAST_PLACEHOLDER = read_date("1900-01-01")
_LABELS = {
    "current": (
        *("Current", "Current Smoker", "Smoker", "Smoker, Current Status Unknown"),
        *("Every Day", "Current Every Day Smoker", "Some Days", "Current Some Day Smoker"),
        *("Heavy Smoker", "Heavy Tobacco Smoker", "Light Smoker", "Light Tobacco Smoker"),
    ),
    "former": ("Former", "Former Smoker", "Ex-smoker", "Quit"),
    "never": ("Never", "Never Smoker", "Never Smoked", "Passive Smoke Exposure - Never Smoker"),
    "not_current": ("Passive", "Passive Smoker", "Non-smoker"),
    "unknown": ("Never Assessed", "Unknown If Ever Smoked", "Unspecified", "Patient Refused", *MISSING_WORDS),
}
_STATUS_BY_LABEL = {squashed(label): status for status, labels in _LABELS.items() for label in labels}
_LIST_HEADER = "system,code,variable,value"
# As in two public scripts.
_EXAMPLE = {"current": (1, 2, 3, 9, 10), "former": (4,), "never": (5, 7), "unknown": (6, 8)}


def social_history_stream(table: Table, layout: Layout, code_lists: CodeLists) -> EventStream:
    questions = [*_STATUS_COLUMNS, *_AMOUNT_COLUMNS, *_DATE_COLUMNS]
    contacts = SourceTable(table, layout, ["PAT_ID", "CONTACT_DATE"], questions)
    if not any(map(contacts.has, questions)):
        raise InputError(
            f"{table.name} has no column on smoking: {listed(questions[len(_STATUS_COLUMNS) - 1 :], 'or')}. If they "
            'have other names, say so in a --layout: below [records], SMOKING_TOB_USE_C = "that name".'
        )
    date_styles = contacts.date_styles(["CONTACT_DATE", *_DATE_COLUMNS])
    decimal_comma = any(contacts.style(column).decimal_comma for column in _AMOUNT_COLUMNS)
    return EventStream(
        name=table.name,
        batches=lambda: (_events(contacts, date_styles, batch) for batch in contacts.batches()),
        code=CodeColumns(("variable", "status"), partial(_codings, table.name, code_lists)),
        styles={"date": date_styles["CONTACT_DATE"], "value": Style(decimal_comma=decimal_comma)},
    )


def _events(contacts: SourceTable, date_styles: Mapping[str, Style], batch: pl.DataFrame) -> pl.DataFrame:
    """One for each answer."""
    status_column = next(filter(contacts.has, _STATUS_COLUMNS), _STATUS_COLUMNS[0])
    statuses = by_labels(batch[status_column], without_special_labels(contacts.style(status_column)))
    answers = batch.select(
        "row",
        filled_text(statuses).alias(_STATUS),
        *(filled_text(batch[column]).alias(variable) for column, variable in _AMOUNT_COLUMNS.items()),
        *(
            _year_first(batch[column], date_styles[column]).alias(variable)
            for column, variable in _DATE_COLUMNS.items()
        ),
        id="PAT_ID",
        date="CONTACT_DATE",
    )
    events = answers.unpivot(index=["row", "id", "date"], variable_name="variable", value_name="value")
    is_status = pl.col("variable") == _STATUS
    return events.drop_nulls("value").with_columns(
        status=pl.when(is_status).then("value"),
        value=pl.when(~is_status).then("value"),
    )


def _year_first(cells: pl.Series, style: Style) -> pl.Series:
    """The values share one column, so each whole date is spelt in a way that needs no style."""
    first, last = day_bounds(cells, style)
    days = pl.Series(first, nan_to_null=True).cast(pl.Int32).cast(pl.Date).cast(pl.String)
    text = filled_text(cells)
    is_no_date = (
        text.str.to_lowercase().is_in(_NO_DATE_WORDS)
        | text.str.contains("9999", literal=True)
        | pl.Series(first <= _LAST_PLACEHOLDER)
    )
    return days.zip_with(pl.Series(first == last), text).set(is_no_date.fill_null(True), None)


def _codings(table: str, code_lists: CodeLists, cells: tuple[Any, ...]) -> list[Coding]:
    variable, answer = cells
    if variable != _STATUS:
        return [Coding(STATED, variable)]
    sites_coding = Coding(SOCIAL_HISTORY, answer.removesuffix(".0"))
    if any(row.has_band for row in code_lists.rows_for(sites_coding)):
        return [sites_coding]
    status = code_lists.value_of(_STATUS, sites_coding) or _STATUS_BY_LABEL.get(squashed(answer))
    if status:
        return [Coding(STATED, f"{_STATUS}={status}")]
    raise _unmapped_number(table, sites_coding.code) if is_number(answer) else _unknown_label(table, answer)


def _unmapped_number(table: str, code: str) -> InputError:
    statuses = {number: status for status, numbers in _EXAMPLE.items() for number in numbers}
    rows = "\n".join(f"{SOCIAL_HISTORY},{number},{_STATUS},{statuses[number]}" for number in sorted(statuses))
    return InputError(
        f"{table} gives the smoking status as numbers, and no code list says what {code} means. Sites differ, so "
        "export its labels as SMOKING_TOB_USE_C_NAME, or give your site's mapping with --codes. This example of such "
        f"a file is from other sites; check each row against your ZC_SMOKING_TOB_USE:\n{_LIST_HEADER}\n{rows}"
    )


def _unknown_label(table: str, label: str) -> InputError:
    return InputError(
        f'{table} has the smoking status "{label}", which lungrisk does not know. Give --codes a file like this, with '
        f'{listed(_LABELS, "or")} as its value:\n{_LIST_HEADER}\n{SOCIAL_HISTORY},"{label}",{_STATUS},unknown'
    )
