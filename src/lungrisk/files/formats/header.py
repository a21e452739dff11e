"""Tell the header from the titles and notes above it."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace

from lungrisk.errors import InputError
from lungrisk.files.cells import code_key, is_number
from lungrisk.people.variable import MISSING_WORDS, plain_name

WITHIN_LINES = 100


@dataclass(frozen=True)
class Row:
    """One of the first rows of a file, any of which may be its header."""

    # From 0. A quoted line break makes a row of a text file longer than one line.
    line: int
    last_line: int
    cells: list[str]
    # How many of its cells are known names of columns.
    known: int
    separator: str = ""
    # The places of the cells that a workbook merges with the one on their left.
    merged: frozenset[int] = frozenset()

    @classmethod
    def of(cls, line: int, cells: Sequence[str | None], known: Container[str]) -> "Row":
        trimmed = [(cell or "").strip() for cell in cells]
        return cls(line, line, trimmed, count_known(trimmed, known))

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def is_data(self) -> bool:
        return all(is_number(cell) or code_key(cell) in MISSING_WORDS for cell in self.cells)

    def numbered_header(self) -> "Row":
        """A header for a table that starts with its first person."""
        names = [f"column {place + 1}" for place in range(len(self.cells))]
        return replace(self, line=self.line - 1, last_line=self.line - 1, cells=names, known=0)


def count_known(names: Iterable[str], known: Container[str]) -> int:
    return sum(name in known for name in set(map(plain_name, names)))


def best_header(candidates: Sequence[Row], table: str, *, optional: bool) -> Row:
    """The first line with the most known column names; failing that, the first that is as wide as the table."""
    filled = [row for row in candidates if row.filled]
    if not filled:
        raise InputError(f"{table} is empty. It needs a header line, then one row for each person.")
    best = max(filled, key=lambda row: row.known)
    if not best.known:
        widest = max(filled, key=lambda row: row.filled)
        best = next(row for row in filled if len(row.cells) == len(widest.cells) and 2 * row.filled > widest.filled)
    return best.numbered_header() if optional and best.is_data else best
