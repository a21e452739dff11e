"""Read a batch of people through the columns that give each variable."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial, reduce

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Floats, anyone, without_float_noise
from lungrisk.expressions.evaluation import Column, evaluate, rests_on
from lungrisk.expressions.tree import FILE_COLUMN, Node, Reference, Type, column_of, references
from lungrisk.files.cells import (
    as_text,
    as_words,
    by_labels,
    code_key,
    is_number,
    read_each,
    read_values,
    without_special_labels,
)
from lungrisk.files.exclusion_columns import ExclusionColumn, exclusion_words, never_lapses
from lungrisk.files.layouts.layout import Entry, Layout
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import PLAIN, ROW, Style
from lungrisk.people.annotations import EXCLUSION, LAPSES_ON, REVIEW_ON, read_annotations
from lungrisk.people.batch import People
from lungrisk.people.dates import read_date
from lungrisk.people.range_cells import Range, read_range
from lungrisk.people.ranges import give_range, mark_capped, takes_a_range, variable_behind
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.people.variable import BLANK_WORDS, MISSING_WORDS, UNREADABLE, Kind, Variable, plain_name, squashed
from lungrisk.people.vocabulary import ID_NAMES

Styles = Mapping[str, Style]
_KINDS: dict[Type, Kind] = {"truth": "flag", "date": "date"}
_NOT_A_CODE = -math.inf
# Lists the variables of a row that are empty because they were impossible, so that no later run fills them.
EMPTIED = "check_emptied"
# Lists those on whose value no rule may rest, but only on their range.
APPROXIMATE = "check_approximate"


@dataclass(frozen=True)
class MappedColumn:
    variable: Variable
    column: str | None = None
    expression: Node | None = None
    entry: Entry = field(default_factory=Entry)
    # Another unit than the variable's own, as the header states it.
    unit: str = ""
    # The value that a label such as "85 or older" marks.
    top_code: float | None = None
    is_by_usual_name: bool = False

    @property
    def columns(self) -> list[str]:
        if self.column:
            return [self.column]
        return list(dict.fromkeys(map(column_of, file_references([self.expression]))))

    @property
    def scale(self) -> float:
        return self.entry.scale or self.variable.units.get(self.unit, 1)

    @property
    def is_converted(self) -> bool:
        return self.expression is not None or self.scale != 1

    @property
    def is_recoded(self) -> bool:
        return self.is_converted or bool(self.entry.codes) or self.entry.scale is not None

    def read_into(self, people: People, frame: pl.DataFrame, styles: Styles) -> None:
        """The values, and the ranges of the cells that hold no single one."""
        name = self.variable.name
        people.values[name] = self.read(frame, styles)
        if self.top_code is not None:
            mark_capped(people, name, people[name] == self.top_code)
        if self.column is None or not takes_a_range(self.variable):
            return
        unreadable = np.isinf(people[name])
        if not anyone(unreadable):
            return
        cells = frame[self.column].filter(pl.Series(unreadable))
        range_of = cache(partial(self._range_of, styles.get(self.column, PLAIN).labels))
        low, high = np.full(people.size, np.nan), np.full(people.size, np.nan)
        low[unreadable] = read_each(cells, lambda text: range_of(text).low)
        high[unreadable] = read_each(cells, lambda text: range_of(text).high)
        give_range(people, name, low, high)

    def _range_of(self, labels: Mapping[str, str], text: str) -> Range:
        bands = self.entry.bands
        label = labels.get(code_key(text), text)
        stated = bands.get(code_key(text)) or bands.get(code_key(label))
        return stated or read_range(self.variable, label, self.scale) or Range(math.nan, math.nan)

    def read(self, frame: pl.DataFrame, styles: Styles) -> Floats:
        if self.expression is not None:
            return self._compute(self.expression, frame, styles)
        cells, entry = frame.get_column(str(self.column)), self.entry
        values = read_values(cells, self.variable, styles.get(cells.name, PLAIN))
        if self.scale != 1:
            values = without_float_noise(values * self.scale)
        if entry.codes and self.variable.kind == "date":
            # However the file spells or stores that day.
            gaps = [read_date(code) for code, value in entry.codes.items() if math.isnan(value)]
            values = np.where(np.isfinite(values) & np.isin(values, gaps), np.nan, values)
        if entry.codes:
            coded = read_each(cells, self._read_code)
            values = np.where(coded == _NOT_A_CODE, values, coded)
        return values

    def _compute(self, expression: Node, frame: pl.DataFrame, styles: Styles) -> Floats:
        """A cell that cannot be read is no gap: it makes the result impossible, if the result needs it."""
        is_event = self.variable.is_event
        read = {part: _cells_of(part, frame, styles, is_event=is_event) for part in file_references([expression])}
        spoilt = {part: unreadable for part, (_, unreadable) in read.items() if unreadable.any()}
        result = evaluate(expression, lambda part: read[part][0], frame.height)
        if expression.type == "text":
            values = read_values(pl.Series(result.tolist(), dtype=pl.String), self.variable)
        else:
            values = without_float_noise(result)
        return np.where(rests_on(expression, lambda part: read[part][0], spoilt, frame.height), UNREADABLE, values)

    def _read_code(self, text: str) -> float:
        codes, key = self.entry.codes, code_key(text)
        if key in codes or not self.entry.closed or key in MISSING_WORDS:
            return codes.get(key, _NOT_A_CODE)
        # An export may spell a code out, as Female. A flag's Yes is safe only if its column is not reversed.
        is_spelt_out = len(key) > 1 and not is_number(key) and (self.variable.kind != "flag" or codes.get("1.0") == 1)
        return _NOT_A_CODE if is_spelt_out else UNREADABLE


def variable_for(reference: Reference) -> Variable:
    """How a column of the file is read where an expression uses it as a number, a date or a condition."""
    return Variable(column_of(reference), _KINDS.get(reference.type, "number"), "")


def read_reference(reference: Reference, frame: pl.DataFrame, styles: Styles) -> Column:
    return _cells_of(reference, frame, styles)[0]


def _cells_of(
    reference: Reference, frame: pl.DataFrame, styles: Styles, *, is_event: bool = False
) -> tuple[Column, Bools]:
    """The values, and which of those that are NULL could not be read."""
    cells = frame.get_column(column_of(reference))
    style = styles.get(cells.name, PLAIN)
    if reference.test is not None:
        return read_each(cells, _tester(*reference.test, style)), np.zeros(frame.height, dtype=bool)
    if reference.type == "text":
        return as_words(cells, style).to_numpy(), np.zeros(frame.height, dtype=bool)
    variable = replace(variable_for(reference), is_event=is_event)
    values = read_values(cells, variable, style)
    unreadable = variable.disallows(values)
    return np.where(unreadable, np.nan, values), unreadable


def _tester(function: str, wanted: tuple[str, ...], style: Style) -> Callable[[str], float]:
    """`function` is `has`, which asks for one of the `wanted` codes, or else asks for their start."""
    codes = set(map(code_key, wanted))
    starts = tuple(start.lower() for start in wanted)

    def is_wanted(answer: str) -> bool:
        return code_key(answer) in codes if function == "has" else answer.strip().startswith(starts)

    def test(text: str) -> float:
        cell = text.strip().lower()
        answers = _answers_in(cell)
        answers += [style.labels[key].lower() for key in map(code_key, answers) if key in style.labels]
        if any(map(is_wanted, answers)):
            return 1
        return math.nan if cell in BLANK_WORDS else 0

    return test


def _answers_in(cell: str) -> list[str]:
    """Several answers share a cell as 1|3 or [1, 3]."""
    if cell.startswith("[") and cell.endswith("]"):
        return cell[1:-1].replace('"', "").split(",")
    return cell.split("|")


def file_references(expressions: Iterable[Node | None]) -> list[Reference]:
    used = (reference for node in expressions if node is not None for reference in references(node))
    return [reference for reference in dict.fromkeys(used) if reference.key.startswith(FILE_COLUMN)]


@dataclass(frozen=True, kw_only=True)
class ColumnMapping:
    sources: Mapping[str, MappedColumn]
    id_columns: tuple[str, ...]
    # Whether the id is read by a usual name, such as "Patient ID".
    has_usual_id: bool
    styles: Styles
    # For each entry of the layout that lacks a column, that column.
    skipped: Mapping[str, str]
    # For each variable that is not read because several columns bear its usual names, those columns.
    ambiguous: Mapping[str, list[str]]
    # The columns EMPTIED and APPROXIMATE, in a table that `check` saved.
    emptied: str | None = None
    approximate: str | None = None
    # The column for each of the ANNOTATIONS that the table has.
    annotations: Mapping[str, str] = field(default_factory=dict)
    # All that give `exclusion`, if the layout names any. `annotations` then has the first.
    exclusion_columns: tuple[ExclusionColumn, ...] = ()

    @property
    def exclusion_column_names(self) -> list[str]:
        if self.exclusion_columns:
            return [source.column for source in self.exclusion_columns]
        return [self.annotations[EXCLUSION]] if EXCLUSION in self.annotations else []

    @property
    def annotation_columns(self) -> list[str]:
        return list(dict.fromkeys([*self.annotations.values(), *self.exclusion_column_names]))

    @property
    def lapse_column(self) -> str | None:
        """That of `review_on`, which is read only beside a column named `exclusion`."""
        can_lapse = EXCLUSION in map(plain_name, self.exclusion_column_names)
        return self.annotations.get(REVIEW_ON.name) if can_lapse else None

    @property
    def variables(self) -> dict[str, Variable]:
        return {name: mapped.variable for name, mapped in self.sources.items()}

    @property
    def given(self) -> set[str]:
        """The variables that have a column, for their value or for their range."""
        return set(map(variable_behind, self.variables.values()))

    @cached_property
    def not_joined(self) -> dict[str, Bools]:
        """For each variable that only joined files give, the rows of the people whom they lack."""
        joined = {column: style.not_joined for column, style in self.styles.items() if style.not_joined is not None}
        columns_of: dict[str, list[str]] = {}
        for mapped in self.sources.values() if joined else ():
            columns_of.setdefault(variable_behind(mapped.variable), []).extend(mapped.columns)
        return {
            name: reduce(np.logical_and, (joined[column] for column in columns))
            for name, columns in columns_of.items()
            if columns and joined.keys() >= set(columns)
        }

    def without(self, names: Collection[str]) -> "ColumnMapping":
        return replace(self, sources={name: mapped for name, mapped in self.sources.items() if name not in names})

    def read(self, frame: pl.DataFrame) -> People:
        people = People(frame.height)
        for mapped in self.sources.values():
            mapped.read_into(people, frame, self.styles)
        for name, rows in self._listed_in(frame, self.emptied):
            people.fill(name, UNREADABLE, rows & people.unknown(name))
        for name, rows in self._listed_in(frame, self.approximate):
            people.remark(name, "approximate", Reason(ReasonKind.APPROXIMATE, name), rows)
        for name, rows in self.not_joined.items():
            people.remark(name, "not_joined", Reason(ReasonKind.MISSING, name), rows[frame[ROW].to_numpy()])
        read_annotations(people, self.annotations, lambda name, read: read_each(self.annotation(name, frame), read))
        if self.lapse_column:
            days = MappedColumn(REVIEW_ON, self.lapse_column).read(frame, self.styles)
            people.values[LAPSES_ON] = np.where(never_lapses(self.exclusion_columns, frame), np.nan, days)
        return people

    def annotation(self, name: str, frame: pl.DataFrame) -> pl.Series:
        """Its cells as text, with a code's label in place of the code."""
        if name == EXCLUSION and self.exclusion_columns:
            return exclusion_words(self.exclusion_columns, frame)
        column = self.annotations[name]
        return as_text(by_labels(frame[column], without_special_labels(self.styles.get(column, PLAIN))))

    def _listed_in(self, frame: pl.DataFrame, column: str | None) -> Iterator[tuple[str, Bools]]:
        if not column:
            return
        lists = as_text(frame[column])
        if lists.count():
            for name in self.sources:
                yield name, lists.str.contains(rf"\b{pl.escape_regex(name)}\b").fill_null(False).to_numpy()


def id_columns(names: ColumnNames, layout: Layout) -> tuple[str, ...]:
    """Empty if the table has no id."""
    needed = [name for name in layout.id if plain_name(name) not in layout.optional]
    if "id" not in layout.skippable:
        for name in needed:
            names.require(name)
    if layout.id and all(map(names.find, needed)):
        return tuple(filter(None, map(names.find, layout.id)))
    if "id" in layout.ignore:
        return ()
    if column := names.find("id"):
        return (column,)
    free = {squashed(column): column for column in names.table.columns if plain_name(column) not in layout.ignore}
    usual = () if layout.knows_every_column else map(squashed, ID_NAMES)
    return next(((free[name],) for name in usual if name in free), ())


def ids_of(frame: pl.DataFrame, columns: tuple[str, ...]) -> pl.Series:
    """One column keeps its type, unless that is a float; several are joined by hyphens."""
    first, *more = (frame.get_column(name) for name in columns)
    if not more and not first.dtype.is_float():
        return first
    return reduce(lambda left, right: left + "-" + right, map(as_text, (first, *more)))
