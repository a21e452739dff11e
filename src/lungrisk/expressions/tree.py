"""The checked form of an expression. It is plain data, so a plan can carry it anywhere."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

# A truth value is the number 1, 0 or NaN. A date is a number of days; only a reference has that type.
Type = Literal["number", "truth", "text", "date"]
# Starts the key of a reference to a column as the file has it, rather than to a variable.
FILE_COLUMN = "file:"


@dataclass(frozen=True)
class Constant:
    value: float | str | None
    type: Type


@dataclass(frozen=True)
class Reference:
    """A column, as the scope named it."""

    key: str
    type: Type
    # HAS or STARTS_WITH with its values, to be tried on each cell as the file has it.
    test: tuple[str, tuple[str, ...]] | None = None


@dataclass(frozen=True)
class Call:
    operator: str
    arguments: tuple["Node", ...]
    type: Type


Node = Constant | Reference | Call


def column_of(reference: Reference) -> str:
    return reference.key.removeprefix(FILE_COLUMN)


def size_of(node: Node, enough: int) -> int:
    """The number of parts, counted only until it passes `enough`."""
    size, waiting = 0, [node]
    while waiting and size <= enough:
        size += 1
        part = waiting.pop()
        if isinstance(part, Call):
            waiting += part.arguments
    return size


def depth_of(node: Node) -> int:
    return 1 + max(map(depth_of, node.arguments)) if isinstance(node, Call) else 0


def references(node: Node) -> Iterator[Reference]:
    if isinstance(node, Reference):
        yield node
    elif isinstance(node, Call):
        for argument in node.arguments:
            yield from references(argument)
