"""The shape of a layout file. docs/reference/layouts.md has each key.

An error's message continues "In the layout X, ".
"""

from collections.abc import Callable, Collection
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import AfterValidator, Field, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from lungrisk.errors import InputError
from lungrisk.files.layouts.entries import exclusion_tables
from lungrisk.people.annotations import EXCLUSION
from lungrisk.people.variable import plain_name
from lungrisk.people.vocabulary import OTHER_FORMS, VARIABLES
from lungrisk.wording import listed, suggestion

_WIDEST_LINE = 100_000
_FIXED_WIDTH = 'Write a line `[[fixed_width]]`, then `files = "*.dat"` and `columns = { age = [1, 3] }`.'
# By the type of pydantic's error, whose own words are about Python.
_CAUSES = {
    "missing": "is missing",
    "too_short": "is empty",
    "string_type": "must be text in quotes",
    "bool_type": "must be true or false",
    "list_type": "must be a list",
    "dict_type": "must be a table",
    "model_type": "must be a table",
}


def _must_be(form: str) -> pydantic.WrapValidator:
    """One cure for whatever is wrong with a value, where pydantic would give a fault for each form that it may take."""

    def check(value: object, validate: Callable[[object], object]) -> object:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(f"must be {form}") from None

    return pydantic.WrapValidator(check)


def _a_variable(name: str, info: ValidationInfo[Collection[str]]) -> str:
    if plain_name(name) in ("id", *info.context):
        return name
    cure = " It belongs above `[columns]`." if name in LayoutFile.model_fields else suggestion(name, info.context)
    raise ValueError(f"is not a variable. The variable goes left of the =.{cure}")


def _no_variable(name: str) -> str:
    if plain_name(name) in ("id", *VARIABLES) and plain_name(name) not in OTHER_FORMS:
        raise ValueError("is one of lungrisk's variables. Put it below `[columns]`")
    return name


def _within_a_line(span: list[int]) -> list[int]:
    if len(span) != 2 or not 1 <= span[0] <= span[1] <= _WIDEST_LINE:
        raise ValueError
    return span


Names = Annotated[str | list[str], _must_be('text in quotes, or a list of such: ["age", "AGE_P"]')]
Span = Annotated[list[int], AfterValidator(_within_a_line), _must_be("its first and last character, from 1: [12, 16]")]
OverNumbered = dict[Literal["most", "least"], Annotated[str, Field(pattern="#")]]
HelperText = Annotated[
    str | Annotated[OverNumbered, Field(min_length=1, max_length=1)],
    _must_be('an expression in quotes, or such as { most = "visit_# > 0" }'),
]


class _TomlTable(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)


class EntryTable(_TomlTable):
    from_: Names = Field([], alias="from")
    codes: Annotated[dict[str, Any], _must_be('a table such as { 1 = "male" }')] = {}
    missing: Annotated[list[Any], _must_be("a list of codes: [99]")] = []
    scale: Annotated[float, Field(gt=0), _must_be("a number above 0")] = 1
    sql: str = ""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _as_table(cls, entry: object) -> object:
        if isinstance(entry, str | list):
            return {"from": entry}
        if not isinstance(entry, dict):
            raise ValueError('must be a column\'s name in quotes, or a table such as { from = "AGE_P" }')
        if "sql" in entry and len(entry) > 1:
            raise ValueError('takes `sql` alone: { sql = "AGE - age_quit" }')
        return entry


class ExclusionTable(_TomlTable):
    from_: Names = Field([], alias="from")
    codes: Annotated[dict[str, Any], _must_be('a table such as { active = "none" }')] = {}


class FixedWidthTable(_TomlTable):
    files: str
    columns: Annotated[dict[str, Span], Field(min_length=1)]


class LayoutFile(_TomlTable):
    based_on: str = ""
    title: str = ""
    checked_on: str = ""
    study: str = ""
    choices: Names = []
    columns: dict[Annotated[str, AfterValidator(_a_variable)], EntryTable] = {}
    helpers: dict[str, HelperText] = {}
    extra: dict[Annotated[str, AfterValidator(_no_variable)], EntryTable] = {}
    records: dict[str, Names] = {}
    ignore: Names = []
    optional: Names = []
    expected: list[Names] = []
    skip_absent: bool = False
    needs_one_of: Names = []
    otherwise: str = ""
    spelling: Annotated[Literal["ukb"] | None, _must_be('"ukb"')] = None
    positions: Names = []
    widths: Annotated[list[Annotated[int, Field(gt=0)]], _must_be("a list of numbers of columns: [22, 24]")] = []
    fixed_width: list[FixedWidthTable] = []
    join: Names = []
    # With quotes or without: it is read as a cell of that variable is.
    censor_date: Any = None

    @pydantic.model_validator(mode="after")
    def _widths_fit(self) -> Self:
        if max(self.widths, default=0) > len(self.positions):
            raise ValueError("`widths` must list numbers of columns, none more than `positions` has")
        return self


def check_layout(document: dict[str, Any], variables: Collection[str]) -> None:
    """`variables` are those that it may map."""
    if EXCLUSION not in variables and isinstance(document.get("columns"), dict):
        others = {name: entry for name, entry in document["columns"].items() if plain_name(name) != EXCLUSION}
        for name in document["columns"].keys() - others.keys():
            _check_exclusion(document["columns"][name])
        document = document | {"columns": others}
    try:
        LayoutFile.model_validate(document, context=variables)
    except ValidationError as error:
        # A misspelt key may be the cause of the other faults.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError(_in_words(first)) from None


def _check_exclusion(entry: Any) -> None:
    try:
        for table in exclusion_tables(entry) if entry and isinstance(entry, str | list | dict) else [entry]:
            ExclusionTable.model_validate(table)
    except ValidationError:
        raise InputError(
            "`columns.exclusion` must be a column's name in quotes, a table with only `from` and `codes`, or a list "
            'of such tables: { from = "Status", codes = { active = "none", moved = "left" } }.'
        ) from None


def _in_words(fault: ErrorDetails) -> str:
    keys = [part for part in fault["loc"] if isinstance(part, str) and part != "[key]"]
    if fault["type"] == "extra_forbidden":
        return f"`{'.'.join(keys)}` is not understood.{_cure_for_stray(keys)}"
    cause = _CAUSES.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
    sentence = f"`{'.'.join(keys)}` {cause}" if keys else cause
    if not sentence.endswith((".", "?")):
        sentence += "."
    if fault["type"] in _CAUSES and keys[0] == "fixed_width":
        return f"{sentence} {_FIXED_WIDTH}"
    return f"{sentence} Write a line `[{keys[0]}]` of its own." if fault["type"] == "dict_type" else sentence


def _cure_for_stray(keys: list[str]) -> str:
    if len(keys) == 1:
        return suggestion(keys[0], LayoutFile.model_fields) or " Put each variable below a line `[columns]`."
    table = FixedWidthTable if keys[0] == "fixed_width" else EntryTable
    known = [field.alias or name for name, field in table.model_fields.items()]
    return f" That table takes only {listed(known)}.{suggestion(keys[-1], known)}"
