"""Spreadsheets. A sheet is read whole, with every cell as text."""

import re
import struct
import zlib
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile, is_zipfile

import numpy as np
import polars as pl
from fastexcel import FastExcelError
from xlrd import XLRDError
from xlrd.compdoc import CompDocError

from lungrisk.errors import ErrorKind, InputError, LungriskError, UsageError
from lungrisk.files.cells import day_count
from lungrisk.files.formats.header import WITHIN_LINES, Row, best_header
from lungrisk.files.formats.heading import read_heading
from lungrisk.files.formats.options import ReadOptions
from lungrisk.files.formats.summary_rows import without_summary_rows
from lungrisk.files.formats.workbooks import ods, xls, xlsb, xlsx
from lungrisk.files.formats.workbooks.sheet import Merge, Sheet, is_too_sparse, too_large
from lungrisk.files.table import PLAIN, Table, usable_names
from lungrisk.people.variable import plain_name
from lungrisk.wording import counted, listed

MOST_UNPACKED_BYTES = 4 * 10**9
# A damaged workbook can fail anywhere in its reader.
_DAMAGE = (FastExcelError, XLRDError, CompDocError, ParseError, struct.error, AssertionError, LookupError, ValueError)
_NAME_OF_DATE = re.compile(r"date|birth|born|^do[bd]$")


@dataclass(frozen=True)
class _LoadedSheet:
    sheet: Sheet
    # The row, column and text of each filled cell, and whether it is a number.
    cells: pl.DataFrame
    merges: Sequence[Merge]
    columns: list[int]
    first_rows: list[Row]
    header: Row


def read_excel(path: Path, name: str, options: ReadOptions) -> Table:
    try:
        sheets = _sheets(path, name)
        loaded = _sheet_of_people(sheets, name, options)
    except LungriskError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"Cannot read {name} as a workbook. Open it in a spreadsheet, remove any password, and save it again as "
            ".xlsx."
        ) from error
    table = _table(loaded, name, options)
    if len(sheets) > 1 and options.sheet is None:
        return replace(table, remarks=(f"Read the sheet {loaded.sheet.title} of {name}.", *table.remarks))
    return table


def sheet_titles(path: Path) -> list[str]:
    """Empty for an empty or damaged workbook, which is explained when it is opened."""
    if not path.stat().st_size:
        return []
    try:
        return [sheet.title for sheet in _sheets(path, str(path)) if sheet.is_visible]
    except (*_DAMAGE, BadZipFile, zlib.error, EOFError, OSError):
        return []


def _sheets(path: Path, name: str) -> list[Sheet]:
    """By what the file holds, since programs often give one kind of workbook the ending of another."""
    with path.open("rb") as file:
        # An .xls file may hold a small archive of its own.
        if file.read(2) != b"PK" or not is_zipfile(file):
            return xls.sheets_of_xls(path)
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise InputError(f"{name} unpacks to more than {MOST_UNPACKED_BYTES // 10**9} GB. Save it as CSV.")
        if xlsx.WORKBOOK in archive.namelist():
            return xlsx.sheets_of_xlsx(archive, path, name)
        if xlsb.WORKBOOK in archive.namelist():
            return xlsb.sheets_of_xlsb(archive)
        return ods.sheets_of_ods(archive, name)


def _sheet_of_people(sheets: list[Sheet], name: str, options: ReadOptions) -> _LoadedSheet:
    """The one named, or else the only one whose header has known names."""
    asked_for = [sheet for sheet in sheets if options.sheet is None or sheet.title.lower() == options.sheet.lower()]
    if options.sheet is not None and not asked_for:
        titles = listed(sheet.title for sheet in sheets)
        raise UsageError(f"{name} has no sheet {options.sheet}. Its sheets are {titles}.")
    shown = [sheet for sheet in asked_for if sheet.is_visible or len(asked_for) == 1]
    filled = [loaded for sheet in shown if (loaded := _with_header(sheet, name, options))]
    if not filled:
        raise InputError(f"{name} is empty. It needs a header line, then one row for each person.")
    # A sheet that explains the columns may well name one of them in a row.
    enough = min(max(loaded.header.known for loaded in filled), 2)
    likely = [loaded for loaded in filled if loaded.header.known >= enough]
    if len(likely) > 1:
        titles = listed((loaded.sheet.title for loaded in likely), "or")
        raise InputError(
            f"The people of {name} could be in sheet {titles}.", "Name one with --sheet.", kind=ErrorKind.SEVERAL_SHEETS
        )
    return likely[0]


def _with_header(sheet: Sheet, name: str, options: ReadOptions) -> _LoadedSheet | None:
    content = sheet.load()
    cells = content.as_shown()
    if cells.is_empty():
        return None
    lines = cells["row"].unique().sort()
    columns = cells["column"].unique().sort().to_list()
    if options.layout.positions:
        # An empty column keeps its place.
        columns = list(range(columns[0], columns[-1] + 1))
    if is_too_sparse(cells, len(lines), len(columns)):
        raise too_large(cells, sheet.title, name)
    lines = lines.head(WITHIN_LINES)
    top = _grid(cells.filter(pl.col("row") <= lines[-1]), columns)
    rows = [
        replace(Row.of(line, row, options.known), merged=_merged_places(content.merges, line, columns))
        for line, row in zip(lines, top.iter_rows(), strict=True)
    ]
    header = best_header(rows, name, optional=bool(options.layout.positions))
    return _LoadedSheet(sheet, cells, content.merges, columns, rows, header)


def _merged_places(merges: Sequence[Merge], line: int, columns: list[int]) -> frozenset[int]:
    spans = [range(merge.first_column + 1, merge.last_column + 1) for merge in merges if merge.first_row == line]
    return frozenset(place for place, column in enumerate(columns) if any(column in span for span in spans))


def _grid(cells: pl.DataFrame, columns: list[int]) -> pl.DataFrame:
    """Only the rows that have a cell."""
    placed = cells.with_columns(pl.col("row").rank("dense") - 1)
    by_column = placed.partition_by("column", as_dict=True)
    height = placed["row"].n_unique()
    grid = []
    for column in columns:
        filled = by_column.get((column,), placed.clear())
        places = pl.repeat(None, height, dtype=pl.UInt32, eager=True).scatter(filled["row"], np.arange(filled.height))
        grid.append(filled["text"].gather(places).rename(str(column)))
    return pl.DataFrame(grid)


def _table(loaded: _LoadedSheet, name: str, options: ReadOptions) -> Table:
    heading = read_heading(loaded.header, loaded.first_rows, options.known, name)
    names = dict(zip(loaded.columns, usable_names(heading.names, name), strict=True))
    body = _filled_down(loaded.cells.filter(pl.col("row") > heading.last_line), loaded.merges)
    frame = _grid(body, loaded.columns)
    frame.columns = list(names.values())
    named = [column for column, written in zip(frame.columns, heading.names, strict=True) if written] or frame.columns
    frame, skipped = _only_people(frame, loaded.header, named, name)
    table = Table(
        frame.lazy(),
        name,
        styles=heading.styles(name),
        remarks=(*heading.remarks, *skipped),
        expected_rows=frame.height,
    )
    return without_summary_rows(_with_numbers_noted(table, body, names, loaded.sheet.day_zero, options.known))


def _only_people(frame: pl.DataFrame, header: Row, named: list[str], name: str) -> tuple[pl.DataFrame, list[str]]:
    """The rows that could be people, and remarks on the others. `named` are the columns that the header names."""
    is_header = pl.all_horizontal(
        pl.nth(place).str.strip_chars().fill_null("") == cell for place, cell in enumerate(header.cells)
    )
    is_beside = pl.all_horizontal(pl.col(named).is_null())
    remarks = []
    for is_no_person, reason in ((is_header, "that repeated the header"), (is_beside, "with nothing under any name")):
        kept = frame.filter(~is_no_person)
        if kept.height < frame.height:
            remarks.append(f"Skipped {counted(frame.height - kept.height, 'row')} {reason} in {name}.")
        frame = kept
    return frame, remarks


def _with_numbers_noted(
    table: Table, body: pl.DataFrame, names: Mapping[int, str], day_zero: float, known: Container[str]
) -> Table:
    """Which columns the workbook stores as numbers, and that a number there may be a count of days."""
    styles, remarks = dict(table.styles), list(table.remarks)
    stored_as_numbers = set()
    numerals = body.filter(pl.col("text").str.contains(r"^-?[\d.]+$")).sort("column")
    for (column,), cells in numerals.group_by("column", maintain_order=True):
        name = names[column]
        styles[name] = replace(styles.get(name, PLAIN), day_zero=day_zero)
        # Where text such as 007 stands among the numbers, the column as a whole is text.
        if cells["is_number"].all():
            stored_as_numbers.add(name)
        is_date = plain_name(name) in known and _NAME_OF_DATE.search(plain_name(name))
        if is_date and any(map(day_count, cells["text"].unique())):
            remarks.append(f"Numbers in {name} are read as dates, counted in days as {table.name} counts them.")
    return replace(table, styles=styles, stored_as_numbers=frozenset(stored_as_numbers), remarks=tuple(remarks))


def _filled_down(cells: pl.DataFrame, merges: Sequence[Merge]) -> pl.DataFrame:
    """A cell that is merged down over several people is that of each."""
    tall = [
        (merge.first_row, merge.first_column, merge.last_row) for merge in merges if merge.last_row > merge.first_row
    ]
    if not tall:
        return cells
    spans = pl.DataFrame(tall, schema=dict.fromkeys(("row", "column", "last_row"), pl.Int32), orient="row")
    tops = cells.join(spans, on=("row", "column")).rename({"row": "first_row"}).sort("first_row")
    below = cells.select("row").unique().join(tops.select("column").unique(), how="cross").sort("row")
    below = below.join_asof(tops, left_on="row", right_on="first_row", by="column", check_sortedness=False)
    copies = below.filter(pl.col("row") <= pl.col("last_row")).select(cells.columns)
    return pl.concat([cells, copies]).unique(("row", "column"), keep="first")
