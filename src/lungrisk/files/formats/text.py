"""Delimited and fixed-width text. It is all scanned as text, once every row is known to fit the header."""

import csv
import gzip
import math
import re
import shutil
from collections import deque
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import polars as pl

from lungrisk.errors import ErrorKind, InputError
from lungrisk.files.cells import GROUPED
from lungrisk.files.formats.header import WITHIN_LINES, Row, best_header
from lungrisk.files.formats.heading import Heading, read_heading
from lungrisk.files.formats.lines import LONGEST_FIELD, regular_lines
from lungrisk.files.formats.options import ReadOptions
from lungrisk.files.formats.summary_rows import is_note, without_summary_rows
from lungrisk.files.layouts.layout import FixedWidth
from lungrisk.files.table import PLAIN, SAMPLE_ROWS, Style, Table, usable_names, without_blank_rows
from lungrisk.progress import counter, step
from lungrisk.wording import counted

SEPARATORS = (",", ";", "\t", "|")
# What Excel writes as "CSV UTF-8", "Unicode text" and "CSV".
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "cp1252 (Western European)"}
# Its mark, or one of its accented letters: cp1252 would turn Zoë into ZoÃ«.
_PARTLY_UTF8 = re.compile(rb"^\xef\xbb\xbf|\xc3[\x80-\xbf]")
HEADER_WITHIN_CHARACTERS = 4_000_000


def read_text(path: Path, name: str, options: ReadOptions, scratch: Path) -> Table:
    """Polars reads only UTF-8, so any other text is copied first."""
    encoding = options.encoding
    remarks = []
    fixed_width = next((table for table in options.layout.fixed_width if _is_named(path, table.files)), None)
    if encoding is None:
        try:
            return _read_utf8(path.absolute(), name, options, fixed_width)
        except (UnicodeError, pl.exceptions.ComputeError) as error:
            if not isinstance(error, UnicodeError) and "invalid utf" not in str(error).lower():
                raise
        encoding = _encoding_of(path)
        remarks.append(f"Read {name} as {_ENCODINGS[encoding]} text.")
    copy = scratch / "utf8.txt"
    with _open(path, encoding, newline=None) as source, copy.open("w", encoding="utf-8", newline="") as utf8:
        shutil.copyfileobj(source, utf8)
    table = _read_utf8(copy, name, options, fixed_width)
    return replace(table, remarks=(*remarks, *table.remarks))


def _is_named(path: Path, pattern: str) -> bool:
    return fnmatchcase(path.name.lower().removesuffix(".gz"), pattern.lower().removesuffix(".gz"))


def _encoding_of(path: Path) -> str:
    """Judged on the blocks that are not plain ASCII, since the only accent may be on the last line."""
    from charset_normalizer import from_bytes

    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        blocks = (block for block in iter(partial(file.read, 2**20), b"") if not block.isascii())
        sample = b"".join(islice(blocks, 8))
    # Left to choose among all encodings, it turns Røe into R°e. Tables of codes are too untidy for its threshold.
    best = from_bytes(sample, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False).best()
    if best is None or (best.encoding == "cp1252" and _PARTLY_UTF8.search(sample)):
        raise UnicodeError
    return best.encoding


def _read_utf8(path: Path, name: str, options: ReadOptions, fixed_width: FixedWidth | None) -> Table:
    if fixed_width:
        _refuse_cut_line(path, name, fixed_width)
        return Table(_scan_fixed_width(path, fixed_width), name)
    rows = _first_rows(path, name, options)
    header = best_header(rows, name, optional=bool(options.layout.positions))
    rows = [row for row in rows if row.separator == header.separator]
    return _scan_delimited(path, name, header.separator, read_heading(header, rows, options.known, name))


def _open(path: Path, encoding: str = "utf-8-sig", newline: str | None = "\n") -> IO[str]:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding=encoding, newline=newline)
    return path.open(encoding=encoding, newline=newline)


def _refuse_cut_line(path: Path, name: str, fixed_width: FixedWidth) -> None:
    with _open(path) as text:
        *before, last = deque(text, maxlen=2) or [""]
    last_column_end = max(end for _, end in fixed_width.columns.values())
    needed = min(last_column_end, len(before[0].rstrip())) if before else 0
    if last.strip() and not last.endswith("\n") and len(last) < needed:
        raise InputError(f"{name} stops in the middle of a line, so it has been cut short. Copy or download it again.")


def _scan_fixed_width(path: Path, fixed_width: FixedWidth) -> pl.LazyFrame:
    line = pl.col("line").str.strip_prefix("\ufeff")
    fields = {
        name: line.str.slice(first - 1, last - first + 1).str.strip_chars()
        for name, (first, last) in fixed_width.columns.items()
    }
    return without_blank_rows(pl.scan_lines(path, glob=False).select(**fields))


def _first_rows(path: Path, name: str, options: ReadOptions) -> list[Row]:
    """Each of the first lines, as each separator splits it."""
    with _open(path) as text:
        lines = text.read(HEADER_WITHIN_CHARACTERS).split("\n")[:WITHIN_LINES]
    # UTF-16, or the line ends of an old Macintosh: a copy mends both.
    if "\0" in lines[0] or "\r" in lines[0].rstrip("\r"):
        raise UnicodeError
    lines = [line.replace("\r", "") + "\n" for line in lines]
    marks = [options.separator] if options.separator else SEPARATORS
    rows = [row for mark in marks for row in _split(lines, mark, options.known)]
    if not rows:
        raise _too_long(name)
    return sorted(rows, key=lambda row: row.line)


def _split(lines: list[str], separator: str, known: Container[str]) -> Iterator[Row]:
    number = 0
    while number < len(lines):
        # A name may have a quoted line break. Where the quotes make no sense, the line stands alone.
        for is_whole, following in ((True, lines[number:]), (False, [lines[number].rstrip("\n")])):
            reader = csv.reader(following, delimiter=separator, skipinitialspace=True, strict=is_whole)
            # A line is one overlong field to a separator that it does not use.
            with suppress(csv.Error):
                row = Row.of(number, next(reader), known)
                number += reader.line_num - 1
                yield replace(row, last_line=number, separator=separator)
                break
        number += 1


@step("Checking the lines")
def _scan_delimited(path: Path, name: str, separator: str, heading: Heading) -> Table:
    names = usable_names(heading.names, name)
    lines = regular_lines(path, separator, heading.names, skipped=heading.last_line + 1)
    is_regular = lines is not None
    notes = 0 if is_regular else _refuse_misfit_rows(path, name, separator, heading)
    frame = pl.scan_csv(
        path,
        separator=separator,
        has_header=False,
        skip_lines=heading.last_line + 1,
        schema=dict.fromkeys(names, pl.String),
        missing_columns="insert",
        truncate_ragged_lines=notes > 0,
        raise_if_empty=False,
        glob=False,
    )
    frame = frame if is_regular else without_blank_rows(frame)
    table = Table(frame, name, styles=heading.styles(name), reads_every_field=not is_regular, remarks=heading.remarks)
    table = replace(table, is_delimited_text=True, expected_rows=lines.count if lines else None)
    if lines is None or lines.may_have_summary:
        table = without_summary_rows(table, notes)
    return replace(table, styles=_european_styles(table)) if separator == ";" else table


def _european_styles(table: Table) -> dict[str, Style]:
    """Whether 2.190 is two or two thousand shows only in the other numbers, first of its column, then of the file."""
    cells = pl.all().str.strip_chars()
    sample = table.frame.head(SAMPLE_ROWS).collect(optimizations=table.optimizations)
    points = sample.select((cells.str.contains(r"^[+-]?\d*\.\d+$") & ~cells.str.contains(GROUPED)).any()).row(0)
    has_commas = any(sample.select(cells.str.contains(r"^[+-]?[\d.]+,\d+$").any()).row(0))
    elsewhere = None if has_commas == any(points) else has_commas
    return {
        name: replace(
            table.styles.get(name, PLAIN), decimal_comma=True, groups_thousands=False if has_points else elsewhere
        )
        for name, has_points in zip(table.columns, points, strict=True)
    }


def _refuse_misfit_rows(path: Path, name: str, separator: str, heading: Heading) -> int:
    """Polars pads a short row, which would put its values under the wrong names in silence.

    Notes below the table need not fit. Gives the number of rows from the first such note on.
    """
    width = len(heading.names)
    notes = 0
    ids_have_spaces = False
    first_note: InputError | None = None
    report_rows = counter()
    with _open(path) as text:
        rows = csv.reader(islice(text, heading.last_line + 1, None), delimiter=separator, strict=True)
        try:
            for row in rows:
                if not rows.line_num % SAMPLE_ROWS:
                    report_rows(rows.line_num)
                number = heading.last_line + 1 + rows.line_num
                if (len(row) != width or notes) and any(field.strip() for field in row):
                    first_note = first_note or _misfit(f"Line {number:,} of {name}", len(row), width)
                    if not is_note(row, is_short=len(row) < width, ids_have_spaces=ids_have_spaces):
                        raise first_note
                    notes += 1
                    continue
                ids_have_spaces = ids_have_spaces or (len(row) > 1 and " " in row[0] and bool(row[1]))
                lines = separator.join(row).split("\n")
                if len(lines) > 1 and len(row) > 2 and all(line.count(separator) + 1 == len(row) for line in lines):
                    raise stray_quote(path, name, number + 1 - len(lines))
                if [field.strip('\ufeff" ') for field in row] == heading.names:
                    raise InputError(
                        f"Line {number:,} of {name} repeats the header, as if two files were joined. Remove that line."
                    )
        except csv.Error as error:
            raise _too_long(name) if "field limit" in str(error) else stray_quote(path, name) from None
    return notes


def _misfit(place: str, fields: int, width: int) -> InputError:
    return InputError(
        f"{place} has {counted(fields, 'field')}, but the header has {width}.",
        "Give every row one field for each column, empty if unknown; put quotes around a value that holds the "
        "separator; and remove any notes. If it is the last line, the file may have been cut short. From R, save it "
        "with row.names = FALSE.",
        kind=ErrorKind.RAGGED_ROW,
    )


def _too_long(name: str) -> InputError:
    return InputError(
        f"{name} has a value of more than {LONGEST_FIELD:,} characters, or a quote that is never closed. "
        "Shorten or remove that value."
    )


def stray_quote(path: Path, name: str, number: int | None = None) -> InputError:
    with suppress(UnicodeError), _open(path) as text:
        number = number or next((number for number, line in enumerate(text, 1) if line.count('"') % 2), None)
        name = f"{name}, perhaps on line {number:,}," if number else name
    return InputError(
        f'{name} has a stray or unclosed quote (").',
        'Put quotes around a value that holds one, and double the one inside: "5\'10""".',
        kind=ErrorKind.STRAY_QUOTE,
    )
