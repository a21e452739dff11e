"""Which files of a folder or a pattern are the parts of one Parquet table."""

import glob
import json
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import Path

from lungrisk.errors import InputError, UsageError

PARQUET_ENDINGS = (".parquet", ".pq")
# These keep replaced and deleted rows on disk, and only their log says which files are the table. Each has the files
# that mark its folder, and a way to export it.
_LOGGED_TABLES = (
    (
        "a Delta table",
        "_delta_log",
        'in Python with the package deltalake, polars.scan_delta("{}").sink_parquet("people.parquet")',
    ),
    ("an Iceberg table", "metadata/*.metadata.json*", "with the program that wrote it"),
    ("a Hudi table", ".hoodie", "with the program that wrote it"),
    ("a Paimon table", "snapshot/snapshot-[0-9]*", "with the program that wrote it"),
    ("the output of a Spark stream", "_spark_metadata", "with Spark"),
)


def is_pattern(path: Path) -> bool:
    return _has_wildcard(str(path)) and not path.exists()


def find_parts(source: Path, name: str) -> tuple[list[Path], int]:
    """The parts in the order of their names, with part-2 before part-10, and the number of other files passed over."""
    files = sorted((file.absolute() for file in _files_of(source)), key=_in_natural_order)
    # A file that a link leads to a second time holds the same people.
    distinct: dict[Path, Path] = {}
    for file in filter(_is_parquet, files):
        distinct.setdefault(file.resolve(), file)
    folders = {folder for file in (*distinct, *distinct.values()) for folder in file.parents}
    _refuse_logged_tables(folders | {_split(source)[0].resolve()}, name)
    withdrawn = {file for folder in {part.parent for part in distinct.values()} for file in _withdrawn(folder)}
    parts = [part for part in distinct.values() if part not in withdrawn]
    if not parts:
        raise InputError(
            f"{name} holds no .parquet file, other than any hidden or working files. Only Parquet is read in parts; "
            "give any other file's path."
        )
    return parts, len(files) - len(parts)


def refuse_new_part(source: Path, parts: Sequence[Path], target: Path) -> None:
    """An output that the next run would read as more people."""
    base, pattern = _split(source)
    places = [(base.resolve(), target.resolve()), (base.resolve(), target.parent.resolve() / target.name)]
    # A folder of the input may be a link to somewhere else.
    places += [
        (base.absolute(), folder / target.name)
        for folder in {part.parent for part in parts}
        if folder.resolve() == target.resolve().parent
    ]
    for root, place in places:
        if place.is_relative_to(root) and place.suffix.lower() in PARQUET_ENDINGS:
            names = place.relative_to(root).parts
            if _matches(names, pattern) and not _is_hidden(names, pattern):
                raise UsageError(
                    f"{target} would become part of the input {source}, and be read as more people next time. "
                    "Give -o a place outside it."
                )


def _has_wildcard(text: str) -> bool:
    return any(mark in text for mark in "*?[")


def _split(source: Path) -> tuple[Path, tuple[str, ...]]:
    """The folder that the user named, and the pattern below it."""
    if not is_pattern(source):
        return source, ("**", "*")
    plain = tuple(takewhile(lambda name: not _has_wildcard(name), source.parts))
    return Path(*plain), source.parts[len(plain) :]


def _matches(names: Sequence[str], pattern: Sequence[str]) -> bool:
    if not names or not pattern:
        return not names and all(step == "**" for step in pattern)
    if pattern[0] == "**":
        return _matches(names, pattern[1:]) or _matches(names[1:], pattern)
    if not fnmatch(names[0], pattern[0]):
        return False
    return (len(pattern) == 1 and _is_folder_of_parts(names[0])) or _matches(names[1:], pattern[1:])


def _is_folder_of_parts(name: str) -> bool:
    """A pattern that ends on a folder such as 2024.parquet or year=2024 means the files in it."""
    return name.lower().endswith(PARQUET_ENDINGS) or "=" in name


def _is_hidden(names: Sequence[str], asked_for: Sequence[str] = ()) -> bool:
    """By Spark's convention, as in `_temporary` and `.staging`. `_site=north` is a column."""
    return any(
        name not in asked_for and (name.startswith(".") or (name.startswith("_") and "=" not in name)) for name in names
    )


def _files_of(source: Path) -> Iterator[Path]:
    if not is_pattern(source):
        yield from _walk(source)
        return
    base, pattern = _split(source)
    for match in map(Path, glob.glob(str(source), recursive=True)):  # noqa: PTH207 - Path.glob takes no absolute pattern
        if _is_hidden(match.relative_to(base).parts, pattern):
            continue
        if not match.is_dir():
            yield match
        elif _is_folder_of_parts(match.name):
            yield from _walk(match)


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """`rglob` would pass over a linked or unreadable folder in silence, and its people with it."""
    real = folder.resolve()
    if real in above:
        return
    for path in folder.iterdir():
        if _is_hidden([path.name]):
            continue
        if path.is_dir():
            yield from _walk(path, (*above, real))
        else:
            yield path


def _is_parquet(file: Path) -> bool:
    return file.suffix.lower() in PARQUET_ENDINGS


def _in_natural_order(file: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file))


def _refuse_logged_tables(folders: set[Path], name: str) -> None:
    for folder in sorted(folders):
        for kind, mark, export in _LOGGED_TABLES:
            if glob.glob(mark, root_dir=folder):  # noqa: PTH207 - this one passes over a folder that may not be listed
                raise InputError(
                    f"The files of {name} belong to {kind}, so they may hold people who have since been changed or "
                    f"deleted. Export the table to plain Parquet in another folder, {export.format(folder.as_posix())}."
                )


def _withdrawn(folder: Path) -> Iterator[Path]:
    """Databricks leaves the files of a failed write, and those that a later one replaced, beside the current ones."""
    for started in folder.glob("_started_*"):
        write = started.name.removeprefix("_started_")
        if not (folder / f"_committed_{write}").exists():
            yield from folder.glob(f"*-tid-{glob.escape(write)}-*")
    for committed in folder.glob("_committed_[0-9]*"):
        try:
            yield from (folder / file for file in json.loads(committed.read_bytes())["removed"])
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"Cannot tell from {committed} which files are current. Export the table to another folder."
            ) from None
