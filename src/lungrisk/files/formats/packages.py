"""Files of Stata, SPSS and SAS. Their reader is slow, so a column is read only when it is first used."""

import mmap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import polars as pl
import pyreadstat
from polars.io.plugins import register_io_source
from pyreadstat._readstat_parser import parser_entry_point

from lungrisk.errors import InputError
from lungrisk.files.formats.codes import Codes
from lungrisk.files.formats.date_formats import AsDates, date_format
from lungrisk.files.formats.options import ReadOptions
from lungrisk.files.labels import labelled
from lungrisk.files.table import Table, usable_names

_READERS: dict[str, Callable[..., Any]] = {
    ".dta": pyreadstat.read_dta,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    # read_xport is this call, but cannot be asked for the special missing values.
    ".xpt": partial(parser_entry_point, parser_format="xport"),
    ".sas7bdat": pyreadstat.read_sas7bdat,
}
_XPT_LINE = 80


def read_package(path: Path, name: str, ending: str, options: ReadOptions) -> Table:
    read = partial(_read, _READERS[ending], path, name, options.encoding)
    _, metadata = read(metadataonly=True)
    names = usable_names(metadata.column_names, name)
    if ending == ".xpt":
        _refuse_cut_transport_file(path, name, sum(metadata.variable_storage_width.values()))
    if ending == ".dta":
        _refuse_cut_stata_file(path, name)
    declared = {name: _StoredColumn.of(metadata, name, ending) for name in names}
    frame = register_io_source(_LazyColumns(read, declared).scan, schema=dict.fromkeys(names, pl.String))
    labels = {name: column.codes.labels_by_text for name, column in declared.items() if column.codes.labels}
    numbers = frozenset(name for name, column in declared.items() if column.storage != "string")
    return labelled(Table(frame, name, stored_as_numbers=numbers), labels)


def _read(reader: Callable[..., Any], path: Path, name: str, encoding: str | None, **options: Any) -> Any:
    try:
        # The reader knows only a few of the formats of dates, and would take a labelled code for one.
        return reader(
            str(path),
            output_format="dict",
            encoding=encoding,
            user_missing=True,
            disable_datetime_conversion=True,
            **options,
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        is_encoding = isinstance(error, UnicodeError) or "encoding" in str(error)
        cure = (
            "Name its --encoding, such as cp1252." if is_encoding else "It may be damaged or cut short: copy it again."
        )
        raise InputError(f"Cannot read {name}: {error}. {cure}") from None


@dataclass(frozen=True)
class _StoredColumn:
    """What the file says of one column."""

    storage: str
    codes: Codes
    as_dates: AsDates | None

    @classmethod
    def of(cls, metadata: Any, name: str, ending: str) -> "_StoredColumn":
        storage = metadata.readstat_variable_types[name]
        labels = metadata.variable_value_labels.get(name, {})
        missing = tuple((span["lo"], span["hi"]) for span in metadata.missing_ranges.get(name, ()))
        if storage == "string":
            return cls(storage, Codes(labels, missing), None)
        labels = {f".{code}" if isinstance(code, str) else code: label for code, label in labels.items()}
        return cls(
            storage, Codes(labels, missing), date_format(ending, metadata.original_variable_types.get(name) or "")
        )

    def text(self, name: str, stored: list[Any], has_letters: bool) -> pl.Series:
        """Among numbers, the reader gives a special missing value as its letter."""
        if self.storage == "string":
            return self.codes.text(pl.Series(name, stored, dtype=pl.String))
        letters = None
        if has_letters:
            letters = pl.Series([cell if isinstance(cell, str) else None for cell in stored], dtype=pl.String)
            stored = [None if isinstance(cell, str) else cell for cell in stored]
        # The reader widens a 32-bit float, which would turn 27.3 into 27.299999.
        numbers = pl.Series(name, stored, dtype=pl.Float32 if self.storage == "float" else pl.Float64)
        return self.codes.text(numbers, letters, self.as_dates)


@dataclass
class _LazyColumns:
    read: Callable[..., Any]
    declared: Mapping[str, _StoredColumn]
    _held: dict[str, pl.Series] = field(default_factory=dict)
    _lock: Lock = field(default_factory=Lock)

    def scan(
        self, wanted: list[str] | None, keep: pl.Expr | None, rows: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        names = list(self.declared) if wanted is None else wanted
        # A count of the rows wants no column, but needs one.
        names = names or list(self.declared)[:1]
        with self._lock:
            if unread := [name for name in names if name not in self._held]:
                columns, metadata = self.read(usecols=unread)
                for name, stored in columns.items():
                    self._held[name] = self.declared[name].text(name, stored, name in metadata.missing_user_values)
        frame = pl.DataFrame([self._held[name] for name in names]).slice(0, rows)
        yield frame if keep is None else frame.filter(keep)


def _refuse_cut_stata_file(path: Path, name: str) -> None:
    """Its value labels come last, and the reader does not miss them. Files from before Stata 13 have no end mark."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content[:11] == b"<stata_dta>" and b"</stata_dta>" not in content[-512:]:
            raise InputError(f"{name} lacks its end, so it has been cut short. Copy or download it again.")


def _refuse_cut_transport_file(path: Path, name: str, row_bytes: int) -> None:
    """It states no number of rows, so the reader takes what there is. A whole one ends in a full line, padded."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.find(b"HEADER RECORD*******OBS") + _XPT_LINE
        left_over = content[len(content) - (len(content) - start) % max(row_bytes, 1) :]
        if len(content) % _XPT_LINE or left_over.strip(b" "):
            raise InputError(
                f"{name} stops in the middle of a row, so it has been cut short. Copy or download it again."
            )
