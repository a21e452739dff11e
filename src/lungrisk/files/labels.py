"""Read a column of labelled codes by its labels."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from lungrisk.errors import InputError
from lungrisk.files.cells import SPECIAL_MISSING, by_labels, code_key, is_number, without_special_labels
from lungrisk.files.layouts.layout import Entry
from lungrisk.files.table import PLAIN, Style, Table
from lungrisk.people.variable import UNREADABLE, Variable

_OR_MORE = re.compile(
    r"\b(or|and) (more|older|over|above|up|greater|higher|longer)\b|& ?(older|over|above|up)\b|\d\D*\+|\bplus\b"
    r"|\bat least\b|≥|>|\b(over|above|more than|greater than|older than) \d|top[- ]?cod",
    re.IGNORECASE,
)


def through_labels(entry: Entry, variable: Variable, column: str, labels: Mapping[str, str]) -> Entry:
    """The entry, with a value for each labelled code. The layout may name a code by its label or its number."""
    codes = dict(entry.codes)
    for code, label in labels.items():
        number = code.removesuffix(".0")
        by_label = variable.read(_without_code(label, number))
        if code_key(label) in entry.codes:
            codes[code] = entry.codes[code_key(label)]
        elif SPECIAL_MISSING.fullmatch(code):
            # It is a gap whatever its label, but only the label can say that there was no event to date.
            if variable.kind == "date" and math.isnan(by_label):
                codes.setdefault(code, by_label)
        elif code in entry.codes:
            if variable.kind != "number" and math.isfinite(by_label + codes[code]) and by_label != codes[code]:
                raise InputError(
                    f"The layout reads code {number} of {column} as {variable.name} = {variable.spell(codes[code])}, "
                    f'but the file labels it "{label}". Correct the layout; if it is right, name the code by its '
                    f'label: codes = {{ "{label}" = ... }}.'
                )
        elif by_label != UNREADABLE:
            codes[code] = by_label * (entry.scale or 1)
        elif not (variable.kind == "number" and _describes(label, number)):
            codes[code] = UNREADABLE
    return replace(entry, codes=codes)


def _without_code(label: str, number: str) -> str:
    """A label may start with its own code, as in "2. Female"."""
    return re.sub(rf"^{re.escape(number)}\s*[.:=)-]?\s+|^{re.escape(number)}[:=]", "", label)


def _describes(label: str, number: str) -> bool:
    """As "85 or older" does 85, and "none" 0. Any other label shows that the code is no amount."""
    return re.findall(r"-?\d+\.?\d*", label) == ([] if number == "0" and "0" not in label else [number])


def top_code(labels: Mapping[str, str]) -> float | None:
    """The code that stands for itself and all above it, as 85 does under the label "85 or older"."""
    capped = [
        float(code)
        for code, label in labels.items()
        if is_number(code) and _describes(label, code.removesuffix(".0")) and _OR_MORE.search(label)
    ]
    return max(capped, default=None)


def labelled(table: Table, labels: Mapping[str, Mapping[Any, Any]]) -> Table:
    """A table with each column's value labels. Labels that are numbers simply replace their codes."""
    frame, styles = table.frame, dict(table.styles)
    for column, stored in labels.items():
        style = Style(
            labels={code_key(str(code)): str(label).strip() for code, label in stored.items() if str(label).strip()}
        )
        if any(map(is_number, style.labels.values())):
            frame = _relabelled(frame, column, style)
        else:
            styles[column] = style
    return replace(table, frame=frame, styles=styles)


def with_labels_as_text(table: Table, columns: Iterable[str]) -> Table:
    """For ids, whose codes mean nothing outside the file."""
    for column in columns:
        style = table.styles.get(column, PLAIN)
        if without_special_labels(style).labels:
            table = replace(
                table,
                frame=_relabelled(table.frame, column, style),
                styles={**table.styles, column: PLAIN},
                stored_as_numbers=table.stored_as_numbers - {column},
            )
    return table


def _relabelled(frame: pl.LazyFrame, column: str, style: Style) -> pl.LazyFrame:
    return frame.with_columns(
        pl.col(column).map_batches(
            partial(by_labels, style=without_special_labels(style)), pl.String, is_elementwise=True
        )
    )
