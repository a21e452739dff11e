"""Open a user's file as a table, by the ending of its name, and turn a reader's failures into messages."""

import errno
import filecmp
import gzip
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import IO
from zipfile import BadZipFile

import polars as pl

from lungrisk.errors import ErrorKind, InputError, UsageError
from lungrisk.files.formats import parquet
from lungrisk.files.formats.options import ReadOptions
from lungrisk.files.formats.text import read_text, stray_quote
from lungrisk.files.parts import PARQUET_ENDINGS, is_pattern, refuse_new_part
from lungrisk.files.table import Table
from lungrisk.files.targets import check_stream_target, file_behind, guarded_by
from lungrisk.progress import step

STANDARD_INPUT = "standard input"
# For the formats that are not streamed.
MOST_BYTES_READ_WHOLE = 4 * 10**9
_EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PACKAGES = (".dta", ".sav", ".zsav", ".xpt", ".sas7bdat")
_R = (".rds", ".rda", ".rdata")
_NOT_TABLES = (".zip", ".7z", ".tar", ".bz2", ".xz", ".zst", ".json", ".pdf", ".docx", ".feather", ".arrow", ".numbers")


@contextmanager
def open_table(path: Path, options: ReadOptions) -> Iterator[Table]:
    """The table is read lazily, so the block that uses it is covered by the messages too."""
    name = STANDARD_INPUT if str(path) == "-" else str(path)
    with _explained(path, name, options), TemporaryDirectory(prefix="lungrisk-") as folder:
        scratch = Path(folder)
        if path.is_dir() or is_pattern(path):
            table = parquet.read_parts(path, name)
            check_stream_target(sys.stdout, table.paths)
            with guarded_by(partial(refuse_new_part, path, table.paths)):
                yield table
            return
        file = _as_file(path, name, scratch)
        check_stream_target(sys.stdout, [file])
        if not file.stat().st_size:
            raise InputError(f"{name} is empty. It needs a header line, then one row for each person.")
        is_copy = file != path
        with guarded_by(partial(_refuse_source_of_copy, file, name)) if is_copy else nullcontext():
            yield replace(_read(file, name, options, scratch), paths=(file,))


@step("Opening the file")
def _as_file(path: Path, name: str, scratch: Path) -> Path:
    """A pipe can be read only once, so it is copied."""
    if name == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Pipe CSV to it, or give a file's path.")
        redirected, output = file_behind(sys.stdin), file_behind(sys.stdout)
        if redirected and output and os.path.samestat(redirected, output):
            raise UsageError("The output is redirected onto the file on standard input. Send it to another file.")
        return _copy(sys.stdin.buffer, scratch / name)
    if not path.exists():
        raise InputError(f"{name} does not exist. Check its path.")
    if path.is_file():
        return path
    with path.open("rb") as pipe:
        return _copy(pipe, scratch / f"piped {path.name}")


def _refuse_source_of_copy(copy: Path, name: str, target: Path) -> None:
    """A pipe does not say which file feeds it, but one with the same bytes is surely that."""
    if not target.is_file():
        return
    redirected = file_behind(sys.stdin) if name == STANDARD_INPUT else None
    if (redirected and os.path.samestat(redirected, target.stat())) or filecmp.cmp(copy, target, shallow=False):
        raise UsageError(f"The output would replace the input {target}, which came by {name}. Give -o another name.")


def _ending(path: Path) -> str:
    # BRFSS's files have a space after the ending.
    return Path(path.name.strip().lower().removesuffix(".gz")).suffix


def has_sheets(path: Path) -> bool:
    return _ending(path) in (*_EXCEL, ".rda", ".rdata")


@step("Opening the file")
def _read(path: Path, name: str, options: ReadOptions, scratch: Path) -> Table:
    ending = _ending(path)
    if ending in _NOT_TABLES:
        raise InputError(f"lungrisk does not read {ending} files. Unpack {name}, or save its table as CSV or Parquet.")
    if ending not in (*PARQUET_ENDINGS, *_EXCEL, *_PACKAGES, *_R):
        return read_text(path, name, options, scratch)
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as packed:
            path = _copy(packed, scratch / f"unpacked{ending}", MOST_BYTES_READ_WHOLE)
    elif ending in PARQUET_ENDINGS:
        return parquet.read_parquet(path, name)
    if path.stat().st_size > MOST_BYTES_READ_WHOLE:
        raise InputError(
            f"{name} is over {MOST_BYTES_READ_WHOLE // 10**9} GB, the limit for a format that is not streamed. "
            "Save it as Parquet or CSV, which have none."
        )
    if ending in PARQUET_ENDINGS:
        return parquet.read_parquet(path, name)
    if ending in _EXCEL:
        from lungrisk.files.formats.excel import read_excel

        return read_excel(path, name, options)
    if ending in _R:
        from lungrisk.files.formats.r import read_r

        return read_r(path, name, options)
    from lungrisk.files.formats.packages import read_package

    return read_package(path, name, ending, options)


def _copy(source: "IO[bytes] | gzip.GzipFile", target: Path, stop_after: float = float("inf")) -> Path:
    with target.open("wb") as copy:
        while copy.tell() <= stop_after and (block := source.read(2**20)):
            copy.write(block)
    return target


@contextmanager
def _explained(path: Path, name: str, options: ReadOptions) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except MemoryError:
        raise InputError(
            f"There is not enough memory for {name}.",
            "Save it as Parquet with only the columns you need, take a part with --where, or use a larger machine.",
            kind=ErrorKind.NO_ROOM,
            file=name,
        ) from None
    except (
        UnicodeError,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        OSError,
        EOFError,
        zlib.error,
        BadZipFile,
    ) as error:
        detail = str(error).splitlines()[0] if str(error) else type(error).__name__
        if isinstance(error, UnicodeError) or "invalid utf" in detail.lower():
            raise InputError(
                f"{name} is not {options.encoding or 'UTF-8, UTF-16 or cp1252'} text.",
                "Save it as CSV UTF-8, or name its encoding with --encoding, such as cp1250 or shift_jis. If it is "
                "not text, give it as a file with its format's ending, such as .xlsx or .csv.gz.",
                kind=ErrorKind.NOT_TEXT,
                file=name,
            ) from None
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise InputError(
                f"There is no room in {gettempdir()} for a working copy of {name}.",
                "Free some space, or name another folder in the environment variable TMPDIR.",
                kind=ErrorKind.NO_ROOM,
                file=name,
            ) from None
        if ("CSV malformed" in detail or "could not parse" in detail) and path.is_file():
            raise stray_quote(path, name) from None
        raise InputError(
            f"Cannot read {name}: {detail}.",
            "Check that it is whole, or save it again.",
            kind=ErrorKind.UNREADABLE_FILE,
            file=name,
        ) from None
