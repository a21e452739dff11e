"""The conditions of `--exclude`, and what an empty cell means in one.

A programme's lists hold something only for those whom they concern. So where a condition looks for a flag, a value or
a date in a column of the file, an empty cell does not have it. Anywhere else it is unknown, as in a rule.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeGuard

import numpy as np

from lungrisk.criteria.rules import LONGEST_NAME, Rule
from lungrisk.errors import UsageError
from lungrisk.expressions.evaluation import STRICT, Column
from lungrisk.expressions.tree import FILE_COLUMN, Call, Constant, Node, Reference, column_of, references
from lungrisk.scoring.checked_rule import Cells, CheckedRule
from lungrisk.scoring.scope import RuleScope

_NAME = re.compile(r"[^\W\d_][\w -]*")
_IS_EMPTY = ("is_empty", ())


def parse_exclusions(options: Iterable[str]) -> tuple[Rule, ...]:
    """Read the values of `--exclude`, each `name: condition`."""
    exclusions: dict[str, Rule] = {}
    for option in options:
        name, colon, condition = (part.strip() for part in option.partition(":"))
        if not colon or not _NAME.fullmatch(name) or len(name) > LONGEST_NAME:
            raise UsageError(
                '--exclude needs a name and then a condition, as in --exclude "opted out: opted_out = 1". '
                f"A name has up to {LONGEST_NAME} letters, digits, spaces, - or _, a letter first."
            )
        if name.lower() in exclusions:
            raise UsageError(f"Two exclusions are named {name}. Rename one, or join their conditions with OR.")
        # No rule or result can have this id.
        exclusions[name.lower()] = Rule(f"--exclude {name}", name, condition)
    return tuple(exclusions.values())


@dataclass(frozen=True)
class CheckedExclusion:
    as_written: CheckedRule
    # With tests for empty cells, which only `with_emptiness` can read.
    as_applied: CheckedRule

    @classmethod
    def of(cls, exclusion: Rule, scope: RuleScope) -> "CheckedExclusion":
        checked = CheckedRule.of(exclusion, scope, what=f"the exclusion {exclusion.name}")
        return cls(checked, replace(checked, condition=_false_if_empty(_on_cells_as_written(checked.condition))))

    @property
    def name(self) -> str:
        return self.as_written.rule.name

    @property
    def columns(self) -> list[str]:
        """Those of the file that it reads."""
        return [
            column_of(reference) for reference in references(self.as_written.condition) if _is_file_column(reference)
        ]


def with_emptiness(cells: Cells) -> Cells:
    def read(reference: Reference) -> Column:
        if reference.test != _IS_EMPTY:
            return cells(reference)
        # HAS is unknown for an empty cell alone, and not for one that cannot be read.
        return np.isnan(cells(replace(reference, test=("has", ())))).astype(float)

    return read


def _is_file_column(node: Node) -> TypeGuard[Reference]:
    return isinstance(node, Reference) and node.key.startswith(FILE_COLUMN)


def _is_empty(column: Reference) -> Reference:
    return Reference(column.key, "truth", _IS_EMPTY)


def _column_and_value(comparison: Call) -> tuple[Reference, float | str | None] | None:
    for column, other in (comparison.arguments, comparison.arguments[::-1]):
        if _is_file_column(column) and isinstance(other, Constant):
            return column, other.value
    return None


def _on_cells_as_written(node: Node) -> Node:
    """IS NULL and COALESCE see an empty cell, and text is matched as HAS does.

    Otherwise nobody would be excluded for `Opted Out`, nor for `declined`, which a rule takes for a gap.
    """
    if not isinstance(node, Call):
        return node
    node = replace(node, arguments=tuple(map(_on_cells_as_written, node.arguments)))
    first, *others = node.arguments
    if node.operator == "is_null" and _is_file_column(first):
        # A cell differs from itself only in so far as it is unknown, so a word such as "unknown" stays open.
        return Call("or", (_is_empty(first), Call("<>", (first, first), "truth")), "truth")
    if node.operator == "coalesce" and others and _is_file_column(first):
        otherwise = _on_cells_as_written(Call("coalesce", tuple(others), node.type))
        return Call("case", (_is_empty(first), otherwise, first), node.type)
    if node.operator in ("=", "<>") and (compared := _column_and_value(node)):
        column, value = compared
        # HAS would split a cell with these into a list.
        if isinstance(value, str) and not re.search(r"[|\[]", value):
            has_it = Reference(column.key, "truth", ("has", (value,)))
            return has_it if node.operator == "=" else Call("not", (has_it,), "truth")
    return node


def _false_if_empty(node: Node) -> Node:
    """It stops at NOT: an empty cell is no proof that someone has not consented, or that they have."""
    if isinstance(node, Call) and node.operator in ("and", "or"):
        return replace(node, arguments=tuple(map(_false_if_empty, node.arguments)))
    are_filled = [Call("not", (_is_empty(column),), "truth") for column in _columns_searched(node)]
    return Call("and", (*are_filled, node), "truth") if are_filled else node


def _columns_searched(node: Node) -> Iterator[Reference]:
    """Those in which this part of a condition looks for a flag, a value other than 0, or a date."""
    if _is_file_column(node) and node.test != _IS_EMPTY:
        yield node
    elif isinstance(node, Call) and node.operator in ("=", "<", "<=", ">", ">="):
        yield from _dates_needed(node)
        compared = _column_and_value(node)
        if node.operator == "=" and compared and compared[1] != 0:
            yield compared[0]


def _dates_needed(node: Node) -> Iterator[Reference]:
    if _is_file_column(node) and node.type == "date":
        yield node
    elif isinstance(node, Call) and node.operator in STRICT:
        for argument in node.arguments:
            yield from _dates_needed(argument)
