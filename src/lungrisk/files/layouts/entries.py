"""What an entry of a layout means for its variable. An error's message continues "In the layout X, "."""

import math
from typing import Any

from lungrisk.errors import InputError
from lungrisk.files.cells import code_key
from lungrisk.files.layouts.layout import Entry, ExclusionEntry
from lungrisk.people.annotations import EXCLUSION
from lungrisk.people.range_cells import Range, read_range
from lungrisk.people.ranges import takes_a_range
from lungrisk.people.variable import UNREADABLE, Variable


def as_names(names: str | list[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def read_entry(variable: Variable, entry: str | list[str] | dict[str, Any]) -> Entry:
    if not isinstance(entry, dict):
        return Entry(as_names(entry))
    if "sql" in entry:
        return Entry(sql=entry["sql"])
    if "scale" in entry and variable.kind != "number":
        raise InputError(f"{variable.name} is not a number, so it takes `codes`, not `scale`.")
    meanings = entry.get("codes", {})
    bands = {code_key(code): band for code, meaning in meanings.items() if (band := _band(variable, meaning))}
    values = {code_key(str(code)): math.nan for code in entry.get("missing", [])}
    for code, meaning in meanings.items():
        value = UNREADABLE if code_key(code) in bands else _value(variable, code, meaning)
        if values.setdefault(code_key(code), value) != value:
            raise InputError(f"code {code} of {variable.name} is given two meanings. Keep one.")
    # A class that has no band would otherwise pass for an amount.
    is_closed = bool(meanings) and (not variable.is_measurement or len(bands) > 1)
    columns = as_names(entry.get("from", variable.name))
    return Entry(columns, codes=values, closed=is_closed, scale=entry.get("scale"), bands=bands)


def exclusion_tables(entry: str | list[Any] | dict[str, Any]) -> list[dict[str, Any]]:
    """One for each column that gives `exclusion`."""
    if isinstance(entry, dict):
        return [entry]
    if isinstance(entry, list) and all(isinstance(part, dict) for part in entry):
        return entry
    return [{"from": entry}]


def read_exclusion_entry(table: dict[str, Any]) -> ExclusionEntry:
    columns = as_names(table.get("from", EXCLUSION))
    if "codes" not in table:
        return ExclusionEntry(columns)
    codes: dict[str, str] = {}
    for code, meaning in table["codes"].items():
        if not isinstance(meaning, str | int) or not str(meaning).strip():
            raise InputError(f'code {code} of exclusion must be given a word in quotes, such as "none" or "left".')
        if codes.setdefault(code_key(code), str(meaning)) != str(meaning):
            raise InputError(f"code {code} of exclusion is given two meanings. Keep one.")
    return ExclusionEntry(columns, codes)


def _band(variable: Variable, meaning: object) -> Range | None:
    return read_range(variable, meaning) if isinstance(meaning, str) and takes_a_range(variable) else None


def _value(variable: Variable, code: str, meaning: object) -> float:
    value = variable.value_of(str(meaning))
    if value is not None:
        return value
    cure = "A code that means unknown belongs in `missing = [...]`."
    if isinstance(meaning, dict):
        cure = 'A code with a decimal point takes quotes: "1.5".'
    raise InputError(f"code {code} of {variable.name} is given as {meaning!r}, but must be {variable.allowed}. {cure}")
