"""What the user names as a predictor: a variable, any other column of the file, or an expression."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from lungrisk.errors import UsageError
from lungrisk.expressions.binding import Field, parse
from lungrisk.expressions.fields import variable_field
from lungrisk.expressions.tree import Node, Reference, references
from lungrisk.files.cells import as_words, read_values
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import PLAIN, Table
from lungrisk.models.catalogue import known_variables
from lungrisk.models.engines.regression import without_guessing
from lungrisk.people.bands import MOST_LEVELS
from lungrisk.people.variable import Variable, plain_name
from lungrisk.people.vocabulary import NOT_PREDICTORS
from lungrisk.results.identifying import SMALLEST_GROUP
from lungrisk.scoring.request import Request

_NAME = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")


@dataclass(frozen=True)
class Predictor:
    text: str
    node: Node
    # One that the user named is never left out; one of the recipe's may be, with a note.
    is_named: bool
    # Where the text is just a variable's name.
    variable: Variable | None = None

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(reference.key for reference in references(self.node)))


def split_predictors(texts: Iterable[str]) -> tuple[str, ...]:
    """At the commas that are outside brackets and quotes."""
    pieces = []
    for text in texts:
        depth, start = 0, 0
        for mark in re.finditer(r"""'[^']*'|"[^"]*"|[(),]""", text):
            depth += {"(": 1, ")": -1}.get(mark[0], 0)
            if mark[0] == "," and not depth:
                pieces.append(text[start : mark.start()])
                start = mark.end()
        pieces.append(text[start:])
    return tuple(dict.fromkeys(piece.strip() for piece in pieces if piece.strip()))


@dataclass
class PredictorReader:
    """Reads predictors, and declares a variable for each further column that they name."""

    table: Table
    request: Request
    outcomes: tuple[str, ...]
    # The user's predictors, whose labels a model file must list however rare they are.
    written: tuple[str, ...]
    variables: dict[str, Variable] = field(default_factory=dict)
    # By variable: the labels that too few people in the file have for a model file to list them.
    rare_labels: dict[str, list[str]] = field(default_factory=dict)

    def predictor(self, text: str, *, is_named: bool = True) -> Predictor:
        name = text.strip('"')
        if re.fullmatch(r"[A-Za-z]\w*", name) or self._columns.find(name):
            variable = self.variable(name)
            return Predictor(variable.name, Reference(variable.name, "number"), is_named, variable)
        node = parse(text, self._field, what="the predictor", want="number")
        return Predictor(text, without_guessing(node), is_named)

    def _field(self, name: str) -> Field:
        return variable_field(self.variable(name))

    @property
    def _columns(self) -> ColumnNames:
        return ColumnNames(self.table, self.request.layout.spelling)

    def variable(self, name: str) -> Variable:
        key, layout = plain_name(name), self.request.layout
        if key in (*NOT_PREDICTORS, *self.outcomes, "id", *map(plain_name, layout.id)):
            raise UsageError(f"{name} is an outcome, a date or the id, so it cannot be a predictor. Leave it out.")
        if key not in self.variables:
            known = known_variables() | {extra.name: extra for extra in layout.extras}
            self.variables[key] = known.get(key) or self._variable_of_column(key, self._columns.require(name, known))
        return self.variables[key]

    def _variable_of_column(self, key: str, column: str) -> Variable:
        """A number or a flag if most of its first values are; otherwise a category."""
        if not _NAME.fullmatch(key) or len(key) > 40:
            raise UsageError(
                f"A model file cannot name the column {column}. Rename it, with up to 40 letters, digits and _; or "
                "give it such a name under [extra] in a layout."
            )
        table = self.table
        style = table.styles.get(column, PLAIN)
        distinct = table.frame.group_by(pl.col(column).alias("cell"), maintain_order=True).len().head(10_000)
        cells, counts = distinct.collect(optimizations=table.optimizations).get_columns()
        first_cells = table.sample([column])[column]
        for variable in (Variable(key, "number", f"Column {column}"), Variable(key, "flag", f"Column {column}")):
            values = read_values(first_cells if first_cells.count() else cells, variable, style)
            # A cell that cannot be read is infinite.
            is_read = np.isfinite(values).sum() >= np.isinf(values).sum()
            if is_read and (cells.dtype != pl.Boolean or variable.kind == "flag"):
                return variable
        levels = Counter[str]()
        for label, count in zip(as_words(cells, style), counts, strict=True):
            if label is not None:
                levels[plain_name(label)] += count
        if len(levels) > MOST_LEVELS:
            raise UsageError(
                f"{column} holds text with more than {MOST_LEVELS} values, too many for a category. Merge some, or "
                "leave it out."
            )
        return self._category(key, column, levels)

    def _category(self, key: str, column: str, levels: Counter[str]) -> Variable:
        """The rare labels come last, so that the others keep their codes in a model file that omits them."""
        quoted = (text.replace("''", "'") for text in re.findall(r"'((?:[^']|'')*)'", " ".join(self.written)))
        written = set(map(plain_name, quoted))
        common = sorted(label for label, count in levels.items() if count >= SMALLEST_GROUP or label in written)
        self.rare_labels[key] = sorted(levels.keys() - common)
        return Variable(key, "category", f"Column {column}", levels=(*common, *self.rare_labels[key]))


def equals(variable: Variable, value: float) -> str:
    """As a condition."""
    if not variable.levels:
        return f"{variable.name} = {value:.15g}"
    label = variable.spell(value).replace("'", "''")
    return f"{variable.name} = '{label}'"
