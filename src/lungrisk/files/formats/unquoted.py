"""Tab-separated text in which a quote is an ordinary character, as CPRD and OHDSI's Athena write their dictionaries."""

import gzip
from pathlib import Path

import polars as pl

from lungrisk.errors import InputError
from lungrisk.files.table import Table, usable_names
from lungrisk.wording import counted

_TEXT_ENDINGS = (".txt", ".tsv", ".tab", ".csv")
_LONGEST_HEADER = 10_000
# No text holds this, so it leaves each line in one piece.
_NO_SEPARATOR = "\x1f"


def unquoted_header(path: Path) -> list[str] | None:
    """None for a file of any other kind, such as one saved again with quotes, or as UTF-16."""
    if not path.is_file() or not path.name.lower().removesuffix(".gz").endswith(_TEXT_ENDINGS):
        return None
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        header = file.readline(_LONGEST_HEADER).decode("utf-8-sig", errors="replace").rstrip("\r\n")
    is_unquoted = "\t" in header and not any(mark in header for mark in '"\0\r')
    return [name.strip() for name in header.split("\t")] if is_unquoted else None


def read_unquoted(path: Path, header: list[str]) -> Table:
    """Letters that are not UTF-8 are replaced, so this is for codes and not for names."""
    names = usable_names(header, str(path))
    _refuse_misfit_line(path, len(names))
    return Table(_scan(path, "\t", names), str(path), (path,))


def _scan(path: Path, separator: str, names: list[str]) -> pl.LazyFrame:
    return pl.scan_csv(
        path.absolute(),
        separator=separator,
        quote_char=None,
        has_header=False,
        skip_lines=1,
        schema=dict.fromkeys(names, pl.String),
        encoding="utf8-lossy",
        raise_if_empty=False,
        glob=False,
    )


def _refuse_misfit_line(path: Path, width: int) -> None:
    line = pl.col("line")
    fields = line.str.count_matches("\t", literal=True) + 1
    lines = _scan(path, _NO_SEPARATOR, ["line"]).with_row_index("number", offset=2)
    misfits = lines.filter(fields != width, line.str.strip_chars() != "").select("number", fields).head(1)
    for number, field_count in misfits.collect(engine="streaming").iter_rows():
        raise InputError(
            f"Line {number:,} of {path} has {counted(field_count, 'field')}, but the header has {width}. "
            "The file has been edited or cut short. Copy or download it again."
        )
