"""What a name means in a layout's expression: an earlier helper, or a column of the file."""

import re
from dataclasses import dataclass

from lungrisk.errors import ErrorKind, UsageError
from lungrisk.expressions.binding import Field, parse
from lungrisk.expressions.syntax import MAX_DEPTH
from lungrisk.expressions.tree import FILE_COLUMN, Call, Constant, Node, Type, depth_of, references, size_of
from lungrisk.files.layouts.layout import Helper, Layout
from lungrisk.files.names import ColumnNames
from lungrisk.people.variable import plain_name

# Helpers that use one another twice over would double the work with each.
MOST_PARTS = 20_000
_NUMBERED = re.compile(r"\w*#\w*")


@dataclass
class ColumnAbsent(Exception):
    """Whether that is a fault depends on the entry that needs the column."""

    name: str


def _words_of(sql: str) -> list[str]:
    return re.findall(r"[\w#]+", re.sub("'[^']*'", "", sql))


class LayoutScope:
    def __init__(self, names: ColumnNames, layout: Layout) -> None:
        self._names, self._layout = names, layout
        self._helpers: dict[str, Node | ColumnAbsent] = {}
        for name, helper in layout.helpers.items():
            try:
                self._helpers[name] = self._helper(helper, f"the layout's helper {name}")
            except ColumnAbsent as absence:
                self._helpers[name] = absence

    def __call__(self, name: str) -> Field:
        key = plain_name(name)
        if key in self._helpers:
            node = self._helpers[key]
            if isinstance(node, ColumnAbsent):
                raise node
            return Field(key, node.type, stands_for=node)
        if column := self._names.find(name):
            return Field(FILE_COLUMN + column, None)
        if key in self._layout.optional:
            return Field(key, None, stands_for=Constant(None, "number"))
        raise ColumnAbsent(name)

    def parse(self, sql: str, what: str, want: Type | None = None) -> Node:
        try:
            node = parse(sql, self, what=what, want=want)
        except UsageError as error:
            error.kind = ErrorKind.BAD_LAYOUT
            raise
        if size_of(node, MOST_PARTS) > MOST_PARTS or depth_of(node) > 2 * MAX_DEPTH:
            raise UsageError(
                f"With its helpers, {what} is too large or too deep. Compute a column instead.",
                kind=ErrorKind.BAD_LAYOUT,
            )
        return node

    def entry(self, sql: str, what: str, want: Type | None) -> Node:
        """An expression whose every column is absent gives no variable, although each may be optional."""
        node = self.parse(sql, what, want)
        if not any(references(node)):
            optional = [word for word in self._words(sql) if plain_name(word) in self._layout.optional]
            if optional:
                raise ColumnAbsent(self.lacking(sql) or optional[0])
        return node

    def lacking(self, sql: str) -> str:
        """The columns of an expression that the layout expects and the file does not have; empty if there are none."""
        used = set(map(plain_name, self._words(sql)))
        return ", ".join(
            "/".join(names)
            for names in self._layout.expected
            if used.issuperset(map(plain_name, names)) and not any(map(self._names.find, names))
        )

    def _words(self, sql: str) -> list[str]:
        """Those of an expression, and of the helpers that it rests on."""
        words = dict.fromkeys(_words_of(sql))
        # A helper uses only earlier ones.
        for name, helper in reversed([*self._layout.helpers.items()]):
            if name in map(plain_name, words):
                words |= dict.fromkeys(_words_of(helper.sql))
        return list(words)

    def _helper(self, helper: Helper, what: str) -> Node:
        if helper.across is None:
            return self.parse(helper.sql, what)
        pattern = _NUMBERED.findall(helper.sql)[0]
        numbers = self._names.numbers_in(pattern)
        parts = tuple(self.parse(helper.sql.replace("#", number), what, "number") for number in numbers)
        if parts:
            return Call("most" if helper.across == "most" else "least_known", parts, "number")
        if plain_name(pattern) not in self._layout.optional:
            raise ColumnAbsent(pattern)
        return Constant(None, "number")
