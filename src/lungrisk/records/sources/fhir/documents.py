"""Find the files of a FHIR source, and split each into JSON documents: its lines, or the whole of it."""

import codecs
import gzip
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import msgspec
import numpy as np

from lungrisk.errors import InputError

# Of one document: a Bundle's file, or a line of NDJSON.
MOST_BYTES = 256 * 2**20
MOST_CONTAINERS = 10_000_000
MOST_LEVELS = 100

_LINE_ENDINGS = (".ndjson", ".jsonl")
_ENDINGS = (".json", *_LINE_ENDINGS)
_GZIP_START = b"\x1f\x8b"
_OBJECT_START = re.compile(rb'\s*\{\s*"')
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_LEVEL_CHANGE = np.zeros(256, np.int8)
_LEVEL_CHANGE[list(b"[{")] = 1
_LEVEL_CHANGE[list(b"]}")] = -1
_BYTES_AT_ONCE = 2**20


class Place(NamedTuple):
    """Where a document is. `line` counts from 1, and is None for a whole file."""

    name: str
    line: int | None = None

    def __str__(self) -> str:
        return self.name if self.line is None else f"{self.name}, line {self.line:,}"


def fhir_files(paths: Sequence[Path]) -> list[Path]:
    """Each file once. Of a folder and those within it, the files that are JSON by their ending or their start."""
    files: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
        inside = _json_files_in(path) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path} holds no JSON or NDJSON file. If the export is in an archive, unpack it first.")
        for file in inside:
            files.setdefault(os.path.realpath(file), file)
    return list(files.values())


def _json_files_in(folder: Path) -> list[Path]:
    """A folder or a link that cannot be opened is not passed over, since it may hold records."""
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from None
    files = []
    for path in paths:
        if path.is_dir() and not folder.resolve().is_relative_to(path.resolve()):
            files += _json_files_in(path)
        elif _ending(path) in _ENDINGS or (path.is_file() and _starts_as_json(path)):
            files.append(path)
    return files


def _ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _starts_as_json(path: Path) -> bool:
    with _unpacked(path) as file:
        return _OBJECT_START.match(file.read(100).removeprefix(codecs.BOM_UTF8)) is not None


@contextmanager
def _unpacked(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb", buffering=_BYTES_AT_ONCE) as file:
            is_packed = file.peek(2).startswith(_GZIP_START)  # type: ignore[attr-defined]
            yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if is_packed else file
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path} is cut short or damaged, so records are missing. Fetch it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def documents_in(path: Path) -> Iterator[tuple[bytes, Place]]:
    """Each is within the limits, but may not be JSON."""
    name = str(path)
    with _unpacked(path) as file:
        is_first = True
        for number, line in enumerate(iter(partial(file.readline, MOST_BYTES + 1), b""), 1):
            # Files that were joined end to end have a byte order mark on later lines too.
            text = line.removeprefix(codecs.BOM_UTF8)
            place = Place(name, number)
            if len(line) > MOST_BYTES:
                raise _too_large(place)
            if not text or text.isspace():
                continue
            check_limits(text, place)
            if is_first and _starts_a_longer_document(text, path):
                text += file.read(MOST_BYTES + 1 - len(text))
                place = Place(name)
                check_limits(text, place)
            is_first = False
            yield text, place


def _starts_a_longer_document(first_line: bytes, path: Path) -> bool:
    if first_line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(f"{path} is in UTF-16, and FHIR is in UTF-8. Save it as UTF-8.")
    if first_line.lstrip().startswith(b"<"):
        raise InputError(f"{path} holds XML or a web page. Ask the server for JSON, with _format=json.")
    if _ending(path) in _LINE_ENDINGS:
        return first_line.strip() == b"{"
    try:
        msgspec.json.decode(first_line, type=msgspec.Raw)
    except msgspec.DecodeError:
        return True
    return False


def check_limits(text: bytes, place: Place) -> None:
    if len(text) > MOST_BYTES:
        raise _too_large(place)
    # Most lines have too few brackets to be past either of the other limits.
    if text.count(b"{") + text.count(b"[") <= MOST_LEVELS:
        return
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    level = containers = quotes = 0
    for start in range(0, len(marks), _BYTES_AT_ONCE):
        characters = np.frombuffer(marks[start : start + _BYTES_AT_ONCE], np.uint8)
        quotes_so_far = quotes + np.cumsum(characters == ord('"'))
        changes = np.where(quotes_so_far % 2 == 0, _LEVEL_CHANGE[characters], 0)
        levels = level + np.cumsum(changes)
        containers += int(np.count_nonzero(changes > 0))
        if levels.max() > MOST_LEVELS:
            raise too_deep(place)
        if containers > MOST_CONTAINERS:
            raise _too_large(place, f"{MOST_CONTAINERS:,} objects and lists")
        level, quotes = levels[-1], quotes_so_far[-1]


def _too_large(place: Place, limit: str = f"{MOST_BYTES // 2**20} MiB") -> InputError:
    return InputError(
        f"{place} is past the limit of {limit} for one Bundle or line. Export NDJSON, with one resource on each line."
    )


def too_deep(place: Place) -> InputError:
    return InputError(f"{place} is nested past the limit of {MOST_LEVELS} levels, so is not FHIR. Export it again.")
