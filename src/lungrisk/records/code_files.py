"""Read a code list: a file in lungrisk's form, or a list of one variable's codes such as OpenCodelists gives."""

import csv
import hashlib
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

import polars as pl

from lungrisk.errors import InputError, UsageError
from lungrisk.files.cells import as_text
from lungrisk.files.formats.options import ReadOptions
from lungrisk.files.names import ColumnNames
from lungrisk.files.reading import open_table
from lungrisk.files.table import Table
from lungrisk.people.variable import BLANK_WORDS, plain_name, read_number
from lungrisk.records.code_rows import DISEASES, EXCLUDE, MEASUREMENTS, QUESTION, VALUES, CodeRow
from lungrisk.records.events import Coding
from lungrisk.records.systems import (
    KEEP_AS_TEXT,
    WITHOUT_PREFIXES,
    damage_to,
    has_shape,
    normalised,
    normalised_prefix,
    system_named,
)
from lungrisk.wording import listed, suggestion

_REQUIRED = ("system", "code", "variable", "value")
_OPTIONAL = ("low", "high", "meaning", "source")
# In a list of one variable's codes, the first of each that it has is read.
_CODE_COLUMNS = (
    *("code", "id", "ctv3id", "ctv3code", "ctv3_id", "snomedcode", "readcode", "icd_code", "icd10_code", "icd"),
    "medcodeid",
)
# These come first, since a list for CPRD has all three side by side.
_COLUMNS_OF_SYSTEM = {
    "medcode": ("medcodeid",),
    "snomed": ("snomedcode", "snomedctconceptid"),
    "read2": ("readcode", "cleansedreadcode"),
}
_TERM_COLUMNS = ("term", "description", "name", "ctv3preferredtermdesc", "ctv3description", "readterm", "meaning")
_CATEGORY_COLUMNS = ("category", "grouping_16", "grouping_6")
_HEADER_NAMES = frozenset((*_REQUIRED, *_OPTIONAL, *_CODE_COLUMNS, *_TERM_COLUMNS, *_CATEGORY_COLUMNS))
_FORM = "FILE::variable=system, such as copd.csv::copd=snomed"

Cells = Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class CodeList:
    name: str
    sha256: str
    # None for the list that comes with lungrisk.
    path: Path | None
    rows: tuple[CodeRow, ...]
    # Such a list cannot state a band, or that a code is of a history.
    is_of_one_variable: bool = False

    @property
    def terms(self) -> tuple[str, ...]:
        """Each code with its own words and what it gives, for review."""
        return tuple(f"{row.system} {row.code} {row.meaning}".strip() + f": {row.in_words}" for row in self.rows)


@dataclass(frozen=True)
class _CodeListPurpose:
    """What follows the :: in a value of --codes."""

    variable: str
    system: str
    # The variable's value for each category of the file.
    categories: Mapping[str, str]
    category_column: str | None


def starter_list() -> CodeList:
    content = files(__package__).joinpath("lists", "starter.csv").read_bytes()
    name = "lungrisk's starter list"
    rows = _checked_rows(name, csv.DictReader(content.decode().splitlines()), _row_of)
    return CodeList(name=name, sha256=hashlib.sha256(content).hexdigest(), path=None, rows=rows)


def users_list(option: str) -> CodeList:
    """`option` is a value of --codes."""
    file, has_purpose, purpose_text = option.partition("::")
    purpose = _purpose(option, purpose_text) if has_purpose else None
    path = Path(file).expanduser()
    with open_table(path, ReadOptions(known=_HEADER_NAMES)) as table:
        rows = _rows_of_one_variable(table, purpose) if purpose else _rows_in_our_form(table)
        digest = hashlib.sha256(b"".join(part.read_bytes() for part in table.paths))
    if not rows:
        raise InputError(f"The code list {file} has no codes. Add some, or leave it out.")
    return CodeList(name=path.name, sha256=digest.hexdigest(), path=path, rows=rows, is_of_one_variable=bool(purpose))


def _rows_in_our_form(table: Table) -> tuple[CodeRow, ...]:
    names = ColumnNames(table)
    if lacking := [name for name in _REQUIRED if not names.find(name)]:
        raise InputError(
            f"The code list {table.name} has no column {listed(lacking, 'or')}. It needs {listed(_REQUIRED)}. "
            f"Give a list of one variable's codes as {_FORM}."
        )
    columns = {name: names.find(name) for name in (*_REQUIRED, *_OPTIONAL)}
    return _checked_rows(table.name, _cells(table, columns), _row_of)


def _purpose(option: str, text: str) -> _CodeListPurpose:
    pairs = [[word.strip() for word in pair.split("=")] for pair in text.split(",")]
    if any(len(pair) != 2 or not all(pair) for pair in pairs):
        raise UsageError(f"--codes {option} is not understood. Write {_FORM}.")
    (variable, system), *category_pairs = pairs
    categories = dict(category_pairs)
    category_column = categories.pop("column", None)
    try:
        variable = _variable_named(variable)
        categories = {category: _value_of(variable, value) for category, value in categories.items()}
    except InputError as error:
        raise UsageError(f"In --codes {option}, {error}") from None
    if not categories and variable not in (*DISEASES, *MEASUREMENTS, "palliative", "chest_ct"):
        first, second = VALUES[variable][:2] or ("kg", "cm")
        raise UsageError(
            f"--codes {option} must say what each category of the file means, as in {option},A={first},B={second}."
        )
    return _CodeListPurpose(variable, system_named(system), categories, category_column)


def _rows_of_one_variable(table: Table, purpose: _CodeListPurpose) -> tuple[CodeRow, ...]:
    names = ColumnNames(table)
    preferred = _COLUMNS_OF_SYSTEM.get(purpose.system, ())
    columns = {"code": _first_column(names, (*preferred, *_CODE_COLUMNS))}
    if columns["code"] is None:
        raise InputError(f"The code list {table.name} has no column of codes. Name it code.")
    columns["meaning"] = _first_column(names, _TERM_COLUMNS)
    if purpose.categories:
        columns["category"] = _category_column(names, purpose)
    return _checked_rows(table.name, _cells(table, columns), partial(_row_for, purpose))


def _first_column(names: ColumnNames, candidates: Iterable[str]) -> str | None:
    return next(filter(None, map(names.find, candidates)), None)


def _category_column(names: ColumnNames, purpose: _CodeListPurpose) -> str:
    if purpose.category_column:
        return names.require(purpose.category_column)
    present = list(filter(None, map(names.find, _CATEGORY_COLUMNS)))
    # The 3 of one grouping is not the 3 of another.
    if len(present) != 1:
        raise InputError(
            f"It is not clear which column of the code list {names.table.name} has the categories. "
            "Add ,column=NAME to --codes."
        )
    return present[0]


def _cells(table: Table, columns: Mapping[str, str | None]) -> list[dict[str, str]]:
    frame = table.frame.collect(optimizations=table.optimizations)
    if frame[str(columns["code"])].dtype.is_float():
        raise InputError(f"The codes of {table.name} are stored as decimal numbers, which lose digits. {KEEP_AS_TEXT}")
    texts = {name: as_text(frame[column]).str.strip_chars().fill_null("") for name, column in columns.items() if column}
    return pl.DataFrame(texts).to_dicts()


def _checked_rows(name: str, lines: Iterable[Cells], row_of: Callable[[Cells], CodeRow]) -> tuple[CodeRow, ...]:
    rows: dict[tuple[str, str, str, bool], CodeRow] = {}
    for number, cells in enumerate(lines, 1):
        try:
            row = row_of(cells)
            # One code may be both a question and an answer.
            earlier = rows.setdefault((row.system, row.code, row.variable, row.value == QUESTION), row)
            if (earlier.value, earlier.low, earlier.high) != (row.value, row.low, row.high):
                raise InputError(f"{row.code} gives {row.in_words}, but earlier {earlier.in_words}. Keep one.")
        except InputError as error:
            raise InputError(f"In the code list {name}, row {number:,} below the header: {error}") from None
    return tuple(rows.values())


def _row_for(purpose: _CodeListPurpose, cells: Cells) -> CodeRow:
    value = VALUES[purpose.variable][0] if not purpose.categories else purpose.categories.get(cells["category"])
    if value is None:
        category = cells["category"]
        if not category:
            raise InputError("the category is empty. Fill it in, or remove the row.")
        raise InputError(
            f"the category {category} has no meaning. Add ,{category}=VALUE to --codes, or ,{category}={EXCLUDE}."
        )
    coding = _coding_of(purpose.system, cells["code"])
    is_prefix = coding.system in ("icd10", "icd9cm")
    return CodeRow(
        system=coding.system,
        code=coding.code.removesuffix("*") + "*" if is_prefix else coding.code,
        variable=purpose.variable,
        value=value,
        meaning=cells.get("meaning", ""),
    )


def _row_of(cells: Cells) -> CodeRow:
    coding = _coding_of(cells["system"], cells["code"])
    variable = _variable_named(cells["variable"])
    low, high = _band(variable, cells)
    return CodeRow(
        system=coding.system,
        code=coding.code,
        variable=variable,
        value=_value_of(variable, cells["value"]),
        low=low,
        high=high,
        meaning=cells.get("meaning", ""),
        source=cells.get("source", ""),
    )


def _coding_of(system: str, code: str) -> Coding:
    if not system or not code.removesuffix("*"):
        raise InputError(f"the {'code' if system else 'system'} is empty. Fill it in, or remove the row.")
    if damage := damage_to(Coding(system, code)):
        raise InputError(f"the code {code} {damage}. {KEEP_AS_TEXT}")
    coding = normalised(Coding(system, code))
    if not code.endswith("*"):
        if not has_shape(coding):
            raise InputError(f"{code} is not a code of {coding.system}. Check the system. A prefix ends in *.")
        return coding
    if coding.system in WITHOUT_PREFIXES:
        raise InputError(
            f"{code} is a prefix, but codes of {coding.system} that start alike are not related. List each."
        )
    return Coding(coding.system, normalised_prefix(coding.system, code))


def _variable_named(name: str) -> str:
    variable = plain_name(name)
    if variable not in VALUES:
        cure = suggestion(variable, VALUES) or f" Give one of {listed(VALUES, 'or')}."
        raise InputError(f"a code cannot give the variable {name or '(empty)'}.{cure}")
    return variable


def _value_of(variable: str, text: str) -> str:
    if variable == "unit" and text:
        return text
    allowed = (*VALUES[variable], EXCLUDE)
    if plain_name(text) not in allowed:
        raise InputError(f"{variable} cannot be {text or 'empty'}. Give {listed(allowed, 'or')}.")
    return plain_name(text)


def _band(variable: str, cells: Cells) -> tuple[float | None, float | None]:
    texts = (cells.get("low", ""), cells.get("high", ""))
    low, high = (None if text.lower() in BLANK_WORDS else read_number(text) for text in texts)
    ends = [end for end in (low, high) if end is not None]
    if ends and variable != "smoking_status":
        raise InputError("low and high are cigarettes a day, and only a smoking_status has them. Leave them empty.")
    if ends != sorted(ends) or not all(0 <= end < math.inf for end in ends):
        raise InputError("low and high must be numbers of cigarettes a day, the smaller first. Either may be empty.")
    return low, high
