"""What a layout says. docs/reference/layouts.md explains each key."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lungrisk.people.range_cells import Range
from lungrisk.people.variable import Variable


@dataclass(frozen=True)
class Entry:
    """How one variable is read: from the first of some columns that the file has, or by an expression."""

    columns: tuple[str, ...] = ()
    sql: str | None = None
    # The variable's value for each code, by `code_key`; NaN for a code that means missing.
    codes: Mapping[str, float] = field(default_factory=dict)
    # True where the codes list every value, so that any other is impossible.
    closed: bool = False
    scale: float | None = None
    # The range for each code that stands for one. In `codes`, such a code has no value that can be read.
    bands: Mapping[str, Range] = field(default_factory=dict)


@dataclass(frozen=True)
class ExclusionEntry:
    """One source of `exclusion`: the first of some columns that the file has."""

    columns: tuple[str, ...]
    # What each value means, by `code_key`. None where the cells are taken as they are written.
    codes: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Helper:
    """A named expression for later ones to use."""

    sql: str
    # `most` or `least`, over the numbered columns that # stands for; None for a plain expression.
    across: str | None = None


@dataclass(frozen=True)
class FixedWidth:
    files: str
    # The first and last character of each column, from 1.
    columns: Mapping[str, tuple[int, int]]


@dataclass(frozen=True, kw_only=True)
class Layout:
    name: str = ""
    title: str = ""
    checked_on: str = ""
    # The study that such files come from, so that a model which was fitted to it can be flagged.
    study: str = ""
    choices: tuple[str, ...] = ()

    entries: Mapping[str, Entry] = field(default_factory=dict)
    exclusions: tuple[ExclusionEntry, ...] = ()
    # Several columns are joined by hyphens.
    id: tuple[str, ...] = ()
    helpers: Mapping[str, Helper] = field(default_factory=dict)
    # Numbers that the layout gives besides the known variables, such as a survey's weights.
    extras: tuple[Variable, ...] = ()
    # Columns that bear a variable's name but hold something else.
    ignore: tuple[str, ...] = ()
    # Columns that count as empty where the file lacks them.
    optional: tuple[str, ...] = ()
    # Those among them whose absence is reported, each under all the names that it has had.
    expected: tuple[tuple[str, ...], ...] = ()
    # The entries that are passed over, not refused, if the file lacks a column of theirs.
    skippable: frozenset[str] = frozenset()
    needs_one_of: tuple[str, ...] = ()
    otherwise: str = ""
    # For a column of a table of coded records, by its plain name: the names that it has at this site.
    records: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    spelling: str | None = None
    positions: tuple[str, ...] = ()
    widths: tuple[int, ...] = ()
    fixed_width: tuple[FixedWidth, ...] = ()
    joins: tuple[Path, ...] = ()
    # Days since 1970.
    censor_date: float | None = None
    # The user's file that it came from.
    path: Path | None = None

    @property
    def knows_every_column(self) -> bool:
        """Whether it is for one data set, with a codebook, so that no other column is what its name suggests."""
        return bool(self.needs_one_of or self.positions)
