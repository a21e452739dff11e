"""Tab-separated text in which a quote is an ordinary character, as CPRD and OHDSI's Athena write it."""

import gzip
import zlib
from pathlib import Path

import polars as pl

from lungrisk.errors import InputError
from lungrisk.files.table import Table, usable_names, without_blank_rows
from lungrisk.wording import counted

_TEXT_ENDINGS = (".txt", ".tsv", ".tab", ".csv")
_LONGEST_HEADER = 10_000
# No text holds this, so it leaves each line in one piece.
_NO_SEPARATOR = "\x1f"


def read_unquoted(path: Path) -> Table | None:
    """None for a file of any other kind. Letters that are not UTF-8 are replaced, so this is for codes, not names."""
    if not path.is_file() or not path.name.lower().removesuffix(".gz").endswith(_TEXT_ENDINGS):
        return None
    try:
        header = _first_line(path)
        # The marks are of a file that was saved again: with quotes, as UTF-16, or on an old Macintosh.
        if "\t" not in header or any(mark in header for mark in '"\0\r'):
            return None
        names = usable_names([name.strip() for name in header.split("\t")], str(path))
        has_blank_lines = _check_lines(path, len(names))
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError):
        raise InputError(f"Cannot read {path}. Check that it is whole, and that you may read it.") from None
    # Some programs put quotes around values, though not around the header.
    frame = _scan(path, "\t", names).with_columns(pl.all().str.strip_chars('"'))
    return Table(without_blank_rows(frame) if has_blank_lines else frame, str(path), (path,))


def _first_line(path: Path) -> str:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        return file.readline(_LONGEST_HEADER).decode("utf-8-sig", errors="replace").rstrip("\r\n")


def _scan(path: Path, separator: str, names: list[str]) -> pl.LazyFrame:
    return pl.scan_csv(
        path.absolute(),
        separator=separator,
        quote_char=None,
        has_header=False,
        skip_lines=1,
        schema=dict.fromkeys(names, pl.String),
        missing_columns="insert",
        encoding="utf8-lossy",
        raise_if_empty=False,
        glob=False,
    )


def _check_lines(path: Path, width: int) -> bool:
    """Whether any is blank. Polars would pad a short one in silence."""
    line = pl.col("line").fill_null("")
    lines = _scan(path, _NO_SEPARATOR, ["line"]).with_row_index("number", offset=2)
    lines = lines.select(
        "number", fields=line.str.count_matches("\t", literal=True) + 1, is_blank=line.str.strip_chars() == ""
    )
    irregular = lines.filter((pl.col("fields") != width) | pl.col("is_blank"))
    worst = irregular.bottom_k(1, by=["is_blank", "number"]).collect(engine="streaming")
    if worst.is_empty():
        return False
    number, fields, is_blank = worst.row(0)
    if not is_blank:
        raise InputError(
            f"Line {number:,} of {path} has {counted(fields, 'field')}, but the header has {width}. "
            "The file has been edited or cut short. Copy or download it again."
        )
    return True
