"""Take in a user's file within the page's limits, work on one file at a time, and keep no copy."""

import asyncio
import re
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import IO, TypeVar
from zipfile import BadZipFile, ZipFile

from starlette.datastructures import UploadFile

from lungrisk.errors import InputError
from lungrisk.files.formats.header import WITHIN_LINES
from lungrisk.files.reading import has_sheets
from lungrisk.wording import listed

Result = TypeVar("Result")

# Of one request. They leave room for the largest list to come back with its decisions, as a workbook.
MOST_BYTES = 80_000_000
MOST_ROWS = 200_000
MOST_CELLS = 8_000_000
MOST_UNPACKED_BYTES = 500_000_000
ENDINGS = (".xlsx", ".xls", ".ods", ".csv", ".tsv", ".txt")

_LONGEST_NAME = 60
_BYTES_AT_A_TIME = 2**20
# An address may run over several lines.
_MOST_LINES_FOR_A_PERSON = 4
_FILLED_LINE = re.compile(rb"[0-9A-Za-z][^\r\n]*")
# What a workbook may unpack to: its styles, pictures and texts, and then for each filled cell.
_SPARE_BYTES, _BYTES_FOR_A_CELL = 100_000_000, 150
_TOO_MANY_ROWS = f"This page takes up to {MOST_ROWS:,} people. Split the list into smaller files."
_TOO_MANY_CELLS = (
    f"This page takes up to {MOST_CELLS:,} cells. Delete the columns and the sheets that you do not need, or split "
    "the list into smaller files."
)
_UNPACKS_TOO_FAR = (
    "This workbook is too large for this page once it is unpacked. Copy the list alone to a new workbook, or save it "
    "as CSV."
)
# One worker bounds the memory however many files are sent, and those who wait hold none of the calculator's threads.
_WORKER = ThreadPoolExecutor(1, thread_name_prefix="lungrisk-file")


def in_turn(work: Callable[[], Result]) -> "asyncio.Future[Result]":
    """Await this for whatever reads a file. Enter `received` inside `work`, so that the copy never outlives it."""
    return asyncio.wrap_future(_WORKER.submit(work))


def name_of(upload: object) -> str:
    """As the user knows it. Some browsers send its folder too."""
    return PureWindowsPath(upload.filename or "").name if isinstance(upload, UploadFile) else ""


@contextmanager
def received(upload: object) -> Iterator[Path]:
    """A copy of a form's file under much the same name, alone in a private folder that is deleted afterwards."""
    name = Path(name_of(upload))
    if not isinstance(upload, UploadFile) or name.suffix.lower() not in ENDINGS:
        raise InputError(f"Choose a file whose name ends in {listed(ENDINGS, 'or')}.")
    # To lungrisk, some characters in a path would name a pattern or a layout.
    stem = re.sub(r"[^\w ()-]", "_", name.stem)[:_LONGEST_NAME]
    with TemporaryDirectory(prefix="lungrisk-") as folder:
        path = Path(folder, stem + name.suffix.lower())
        upload.file.seek(0)
        with path.open("wb") as copy:
            copyfileobj(upload.file, copy)
        if has_sheets(path):
            _refuse_large_workbook(path)
        else:
            _refuse_long_text(path)
        yield path


def within_limit(rows: int, columns: int = 1) -> None:
    """It can serve as a verb's `on_progress`."""
    if rows > MOST_ROWS:
        raise InputError(_TOO_MANY_ROWS)
    if rows * columns > MOST_CELLS:
        raise InputError(_TOO_MANY_CELLS)


def _refuse_long_text(path: Path) -> None:
    """Before it is parsed. Its rows can be counted exactly only afterwards."""
    lines = 0
    with path.open("rb") as text:
        while block := text.read(_BYTES_AT_A_TIME):
            lines += len(_FILLED_LINE.findall(block))
            within_limit(lines // _MOST_LINES_FOR_A_PERSON - WITHIN_LINES)


def _refuse_large_workbook(path: Path) -> None:
    """A workbook is read whole, so it is measured first. Its reader has better words for one that is damaged."""
    with suppress(BadZipFile, zlib.error, EOFError, RuntimeError, OSError), ZipFile(path) as archive:
        unpacked_bytes = sum(member.file_size for member in archive.infolist())
        if unpacked_bytes > MOST_UNPACKED_BYTES:
            raise InputError(_UNPACKS_TOO_FAR)
        cells = 0
        for member in archive.infolist():
            with archive.open(member) as xml:
                cells += _count_cells(xml)
            if cells > MOST_CELLS:
                raise InputError(_TOO_MANY_CELLS)
        if unpacked_bytes > _SPARE_BYTES + _BYTES_FOR_A_CELL * cells:
            raise InputError(_UNPACKS_TOO_FAR)


def _count_cells(xml: IO[bytes]) -> int:
    """Roughly, and never too many: a tag that two blocks share is missed."""
    cells = rows = 0
    while cells <= MOST_CELLS and (block := xml.read(_BYTES_AT_A_TIME)):
        cells += block.count(b"</c>") + block.count(b"</x:c>") + block.count(b"</table:table-cell>")
        rows += block.count(b"</c></row>")
        # The header, and any titles above it, are no people.
        within_limit(rows - WITHIN_LINES)
    return cells
