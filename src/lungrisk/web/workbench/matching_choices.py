"""A layout as plain values, and what each choice on the page does to it."""

import tomllib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from lungrisk.errors import ErrorKind, InputError
from lungrisk.files.cells import code_key, is_number
from lungrisk.files.layouts.entries import as_names, exclusion_tables
from lungrisk.files.layouts.file_format import check_layout
from lungrisk.files.layouts.loading import MOST_BYTES, built_in_layouts, load_layout
from lungrisk.files.names import SPELLINGS
from lungrisk.models.catalogue import known_variables
from lungrisk.people.annotations import ANNOTATIONS, EXCLUSION
from lungrisk.people.headers import named_by
from lungrisk.people.ranges import range_columns
from lungrisk.people.variable import plain_name

NOT_USED, UNKNOWN = "not used", "unknown"
_KEYS_THAT_NAME_FILES = ("join", "fixed_width")

Document = dict[str, Any]


class ColumnMatch(BaseModel):
    kind: Literal["match"] = "match"
    column: str
    # Or `id`, or NOT_USED.
    variable: str


class UnitChoice(BaseModel):
    kind: Literal["unit"] = "unit"
    column: str
    variable: str
    scale: float = Field(gt=0, allow_inf_nan=False)


class Meanings(BaseModel):
    kind: Literal["meanings"] = "meanings"
    column: str
    variable: str
    # By code, as a layout spells it, or UNKNOWN. An empty one takes back what was said.
    meanings: dict[str, str]


class DoWithout(BaseModel):
    kind: Literal["without"] = "without"
    variable: str
    # Which one, for `exclusion`, which may have several.
    column: str | None = None


Choice = Annotated[ColumnMatch | UnitChoice | Meanings | DoWithout, Field(discriminator="kind")]


def read_document(text: str) -> Document:
    """A layout from a browser, which must not make the server read a file."""
    try:
        document = tomllib.loads(text.removeprefix("\ufeff")) if len(text) <= MOST_BYTES else None
    except (ValueError, RecursionError):
        document = None
    if document is None:
        raise InputError("The layout is not TOML.", kind=ErrorKind.BAD_LAYOUT)
    keys = [key for key in _KEYS_THAT_NAME_FILES if key in document]
    if "based_on" in document and str(document["based_on"]).lower() not in built_in_layouts():
        keys.append("based_on")
    if keys:
        raise InputError(
            f"This layout names another file, in its setting “{keys[0]}”, and the page reads only the files that you "
            "give it. Load another layout, or match the columns here."
        )
    return document


@dataclass
class ChosenLayout:
    # The keys above the first table, and the tables that the page does not change.
    settings: Document
    # By variable. Each is a table, but for the id's names.
    entries: dict[str, Any]
    ignore: list[str]
    # A table for each column that gives reasons not to invite; and those of them that no loaded layout had.
    exclusions: list[Document] = field(default_factory=list)
    newly_excluding: list[str] = field(default_factory=list)
    # The columns that were set aside for this file, and not only by a loaded layout.
    newly_unused: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, text: str, variables: Collection[str]) -> "ChosenLayout":
        document = read_document(text)
        try:
            check_layout(document, {*variables, *range_columns(known_variables())})
        except InputError as error:
            raise InputError(error.problem, kind=ErrorKind.BAD_LAYOUT) from None
        entries, exclusions = {}, []
        for name, entry in document.pop("columns", {}).items():
            if plain_name(name) == EXCLUSION and EXCLUSION not in variables:
                exclusions = exclusion_tables(entry)
                continue
            is_a_name = not isinstance(entry, dict) and plain_name(name) != "id"
            entries[plain_name(name)] = {"from": entry} if is_a_name else entry
        ignore = [*as_names(document.pop("ignore", []))]
        return cls(document, entries, ignore, exclusions)

    @property
    def document(self) -> Document:
        entries = {name: entry["from"] if [*entry] == ["from"] else entry for name, entry in self.entries.items()}
        if self.exclusions:
            entries[EXCLUSION] = self.exclusions if len(self.exclusions) > 1 else self.exclusions[0]
        ignore = {"ignore": self.ignore} if self.ignore else {}
        return self.settings | ignore | {"columns": entries}

    def columns_of(self, name: str) -> tuple[str, ...]:
        """An expression has none."""
        entry = self.entries[name]
        if not isinstance(entry, dict):
            return as_names(entry)
        return () if "sql" in entry else as_names(entry.get("from", name))

    def exclusion_entry(self, column: str) -> Document | None:
        for entry in self.exclusions:
            names = as_names(entry.get("from", EXCLUSION))
            if plain_name(column) in map(plain_name, (*names, "/".join(names))):
                return entry
        return None

    def variables_of(self, column: str) -> list[str]:
        return [name for name in self.entries if plain_name(column) in map(plain_name, self.columns_of(name))]

    @property
    def optional(self) -> tuple[str, ...]:
        return as_names(self.settings.get("optional", []))

    @property
    def mentioned(self) -> set[str]:
        """The plain names of the columns that it reads, ignores or lists as optional."""
        read = [column for name in self.entries for column in self.columns_of(name)]
        read += [column for entry in self.exclusions for column in as_names(entry.get("from", EXCLUSION))]
        return set(map(plain_name, (*read, *self.ignore, *self.optional)))

    def apply(self, choice: Choice) -> None:
        match choice:
            case ColumnMatch():
                self._match(choice.column, choice.variable)
            case UnitChoice():
                self._set_unit(self._entry(choice.column, choice.variable), choice.scale)
            case Meanings(variable="exclusion"):
                entry = self.exclusion_entry(choice.column) or self._exclude_by(choice.column)
                self._set_meanings(entry, choice.meanings)
                # Without `codes`, any text would exclude.
                entry.setdefault("codes", {})
            case Meanings():
                self._set_meanings(self._entry(choice.column, choice.variable), choice.meanings)
            case DoWithout(variable="exclusion", column=str(column)):
                self._stop_excluding_by(column)
            case DoWithout():
                self._do_without(choice.variable)

    def _match(self, column: str, variable: str) -> None:
        now_gives = [*self.variables_of(column), *self._built_in_variables_of(column)]
        for name in now_gives:
            if name != variable:
                self._do_without(name)
        self._require(column)
        self.ignore = _without(self.ignore, column)
        if variable != EXCLUSION:
            self._stop_excluding_by(column)
        elif plain_name(column) != EXCLUSION and self.exclusion_entry(column) is None:
            self._exclude_by(column)
            self.newly_excluding.append(column)
        if variable == NOT_USED:
            self.newly_unused.append(column)
        if variable == NOT_USED or _is_also_read_by_its_name(column, variable):
            self.ignore.append(column)
        if variable not in (NOT_USED, *ANNOTATIONS, *now_gives):
            self.entries[variable] = column if variable == "id" else {"from": column}

    def _exclude_by(self, column: str) -> Document:
        self._require(column)
        self.exclusions.append({"from": column, "codes": {}})
        return self.exclusions[-1]

    def _stop_excluding_by(self, column: str) -> None:
        dropped = self.exclusion_entry(column)
        self.exclusions = [entry for entry in self.exclusions if entry is not dropped]

    def _built_in_variables_of(self, column: str) -> list[str]:
        if "based_on" not in self.settings:
            return []
        base = load_layout(self.settings["based_on"], known_variables())
        key = SPELLINGS.get(base.spelling or "", str)(plain_name(column))
        in_force = base.entries.keys() - self.entries.keys() - {*self.ignore}
        return sorted(name for name in in_force if key in map(plain_name, base.entries[name].columns))

    def _do_without(self, variable: str) -> None:
        self.entries.pop(variable, None)
        self.settings.get("extra", {}).pop(variable, None)
        if "based_on" in self.settings:
            self.ignore.append(variable)

    def _require(self, column: str) -> None:
        if self.optional:
            self.settings["optional"] = _without(self.optional, column)

    def _entry(self, column: str, variable: str) -> Document:
        if variable not in self.variables_of(column) or not isinstance(self.entries[variable], dict):
            self._require(column)
            self.entries[variable] = {"from": column}
        entry: Document = self.entries[variable]
        return entry

    @staticmethod
    def _set_unit(entry: Document, scale: float) -> None:
        entry["scale"] = scale
        # A code that was said to be a real amount is so in the earlier unit.
        codes = {code: meaning for code, meaning in entry.pop("codes", {}).items() if not _is_an_amount(code, meaning)}
        if codes:
            entry["codes"] = codes

    @staticmethod
    def _set_meanings(entry: Document, meanings: dict[str, str]) -> None:
        changed = set(map(code_key, meanings))
        codes = {code: meaning for code, meaning in entry.pop("codes", {}).items() if code_key(code) not in changed}
        codes |= {code: meaning for code, meaning in meanings.items() if meaning not in ("", UNKNOWN)}
        missing = [code for code in entry.pop("missing", []) if code_key(str(code)) not in changed]
        missing += [code for code, meaning in meanings.items() if meaning == UNKNOWN]
        if codes:
            entry["codes"] = codes
        if missing:
            entry["missing"] = missing


def _is_an_amount(code: str, meaning: object) -> bool:
    return is_number(code) and is_number(str(meaning))


def _without(columns: Iterable[str], column: str) -> list[str]:
    return [other for other in columns if plain_name(other) != plain_name(column)]


def _is_also_read_by_its_name(column: str, variable: str) -> bool:
    """A variable's own name, and a usual name of the id, count whatever else the layout reads from the column."""
    meaning = named_by(column)
    name = "id" if meaning and meaning.variable == "id" else plain_name(column)
    return name != variable and name in ("id", *known_variables(), *ANNOTATIONS)
