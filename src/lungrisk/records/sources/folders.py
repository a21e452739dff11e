"""Find a source's tables among the files of a folder, and open them."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from lungrisk.errors import InputError
from lungrisk.files.formats.unquoted import read_unquoted
from lungrisk.files.table import Table
from lungrisk.people.variable import plain_name
from lungrisk.wording import first_few

# An archive is listed so that it is refused, and not passed over.
_ARCHIVES = "zip|7z|tar|bz2|xz|zst"
_TABLES = "csv|tsv|tab|txt|dat|psv|parquet|pq|xls[xmb]?|ods|dta|z?sav|xpt|sas7bdat|rds|rda|rdata|feather|arrow"
_ENDINGS = re.compile(rf"(\.({_TABLES}|{_ARCHIVES}|gz|snappy))+$", re.IGNORECASE)
_ARCHIVE_ENDING = re.compile(rf"\.({_ARCHIVES})$", re.IGNORECASE)


@dataclass(frozen=True)
class SourceFolder:
    path: Path
    # By table, in the order of their names. A folder of Parquet parts counts as one file.
    files: Mapping[str, list[Path]]
    open_file: Callable[[Path], Table]

    def has(self, table: str) -> bool:
        return table in self.files

    def parts(self, table: str) -> list[Table]:
        """One for each of the table's files."""
        return [self.open_file(path) for path in self.files.get(table, [])]

    def unquoted_parts(self, table: str) -> list[Table]:
        """For a table whose tab-separated form has no quoting, so that a term may hold a lone quote."""
        return [read_unquoted(path) or self.open_file(path) for path in self.files.get(table, [])]

    def every_file(self) -> list[Path]:
        paths = [path for table_files in self.files.values() for path in table_files]
        return [file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file()]

    def contents(self) -> str:
        """For a message about a table that is not there."""
        names = sorted(path.name for path in self.path.iterdir() if not path.name.startswith("."))
        return f"It holds {first_few(names, 5)}." if names else "It is empty."


def find_tables(
    folder: Path, patterns: Mapping[str, str], open_file: Callable[[Path], Table], *, source: str, depth: int = 0
) -> SourceFolder:
    """Each table's pattern is for a file's plain name, without its ending. `depth` is of the folders to look into."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist. Check its path.")
    if not folder.is_dir():
        raise InputError(f"{folder} is a file, but {source} is read from a folder. Give the folder of its tables.")
    files: dict[str, list[Path]] = {}
    for table, path in _table_files(folder, patterns, depth):
        files.setdefault(table, []).append(path)
    return SourceFolder(folder, {table: _without_copies(paths) for table, paths in files.items()}, open_file)


def _stem(path: Path) -> str:
    return plain_name(_ENDINGS.sub("", path.name.strip()))


def _table_files(folder: Path, patterns: Mapping[str, str], depth: int) -> Iterator[tuple[str, Path]]:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__MACOSX")))
    except OSError as error:
        raise InputError(f"Cannot list the folder {folder}: {error.strerror}. Check who may read it.") from None
    for path in paths:
        files_below = list(_table_files(path, patterns, depth - 1)) if depth and path.is_dir() else []
        table = next((table for table, pattern in patterns.items() if re.fullmatch(pattern, _stem(path))), None)
        if files_below:
            yield from files_below
        elif table:
            yield table, path


def _without_copies(paths: list[Path]) -> list[Path]:
    """An archive is passed over once it is unpacked. Any other second form of a file may differ from the first."""
    unpacked = {_stem(path) for path in paths if not _ARCHIVE_ENDING.search(path.name)}
    files: dict[tuple[Path, str], Path] = {}
    for path in paths:
        if _ARCHIVE_ENDING.search(path.name) and _stem(path) in unpacked:
            continue
        first = files.setdefault((path.parent, _stem(path)), path)
        if first != path:
            raise InputError(f"{first} and {path.name} are the same table twice. Move one out of the folder.")
    return list(files.values())
