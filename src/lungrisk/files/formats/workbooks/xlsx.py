"""Excel's XML workbooks. fastexcel reads their text and dates.

It gives an error as an empty cell, rounds numbers, knows no formats, and sets memory aside for every cell up to the
last. So the cells are first listed here.
"""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from io import BytesIO
from pathlib import Path
from string import ascii_uppercase
from typing import IO
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

import fastexcel
import polars as pl
from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from lungrisk.files.formats.workbooks.archive import parts_by_id
from lungrisk.files.formats.workbooks.sheet import (
    CELLS,
    DAY_ZERO_1900,
    DAY_ZERO_1904,
    NOT_CALCULATED,
    OTHER_ERROR,
    Content,
    Merge,
    Sheet,
    is_too_sparse,
    padded_digits,
    too_large,
)

WORKBOOK = "xl/workbook.xml"
_BYTES_AT_ONCE = 2**21
# Some programs give each element a prefix, such as x:.
_ROW_OR_CELL = r"(?s)<(?:\w+:)?row\b[^>]*>|<(?:\w+:)?c(?:\s[^>]*)?/>|<(?:\w+:)?c[\s>].*?</(?:\w+:)?c>"
_MERGE = re.compile(r"""mergeCell ref=["']([A-Z]+\d+):([A-Z]+\d+)""")
_PLACE = re.compile(r"""(?<=\sr=["'])([A-Z]*)(\d+)""")


def sheets_of_xlsx(archive: ZipFile, path: Path, name: str) -> list[Sheet]:
    book = fromstring(archive.read(WORKBOOK))
    parts = parts_by_id(archive, "xl/_rels/workbook.xml.rels")
    is_1904 = any(element.get("date1904") in ("1", "true") for element in book.iterfind("{*}workbookPr"))
    digits = _digits_by_style(archive)
    sheets = []
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        title = sheet.get("name", "")
        part = next(parts.get(value, "") for key, value in sheet.items() if key.endswith("}id"))
        if "worksheets/" in part:
            is_visible = sheet.get("state", "visible") == "visible"
            load = partial(_content, path, name, title, part, digits)
            sheets.append(Sheet(title, is_visible, DAY_ZERO_1904 if is_1904 else DAY_ZERO_1900, load))
    return sheets


def _digits_by_style(archive: ZipFile) -> dict[str, int]:
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = fromstring(archive.read("xl/styles.xml"))
    formats = {form.get("numFmtId"): form.get("formatCode", "") for form in styles.iterfind("{*}numFmts/{*}numFmt")}
    used = (formats.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(place): padded_digits(number_format) for place, number_format in enumerate(used)}


def _content(path: Path, name: str, title: str, part: str, digits: Mapping[str, int]) -> Content:
    with ZipFile(path) as archive, archive.open(part) as xml:
        listed, merges = _list_cells(xml, digits)
    if _fits_in_memory(listed):
        return Content(_with_text(listed, path, title), merges)

    # A stray cell, far from the table: read a copy without the empty rows and columns between.
    rows, columns = listed["row"].unique().sort(), listed["column"].unique().sort()
    buffer = BytesIO()
    with ZipFile(path) as archive, ZipFile(buffer, "w") as copy:
        closed_xml = _closed_up(archive.read(part).decode(errors="replace"), rows, columns).encode()
        for member in archive.namelist():
            copy.writestr(member, closed_xml if member == part else archive.read(member))
    closed, _ = _list_cells(BytesIO(closed_xml), digits)
    if not _fits_in_memory(closed) or closed.select(pl.max("row", "column") + 1).row(0) != (len(rows), len(columns)):
        raise too_large(listed, title, name)
    cells = _with_text(closed, buffer.getvalue(), title)
    return Content(cells.with_columns(rows.gather(cells["row"]), columns.gather(cells["column"])), merges)


def _fits_in_memory(listed: pl.DataFrame) -> bool:
    if listed.is_empty():
        return True
    rows, columns = listed.select(pl.max("row") + 1, pl.max("column") - pl.min("column") + 1).row(0)
    return not is_too_sparse(listed, rows, columns)


def _with_text(listed: pl.DataFrame, workbook: Path | bytes, title: str) -> pl.DataFrame:
    """`listed` has the text of errors, and every number, among which are the dates."""
    sheet = fastexcel.read_excel(workbook).load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
    read = dict(zip((column.absolute_index for column in sheet.selected_columns), sheet.to_polars(), strict=True))
    del sheet
    is_date = pl.col("read").is_not_null() & pl.col("read").cast(pl.Float64, strict=False).is_null()
    columns = {column: cells for (column,), cells in listed.partition_by("column", as_dict=True).items()}
    for column in list(read):
        texts = read.pop(column).cast(pl.String).to_frame("read").with_row_index("row").drop_nulls()
        cells = columns.get(column, listed.clear()).join(texts.cast({"row": pl.Int32}), "row", "full", coalesce=True)
        columns[column] = cells.select(
            "row",
            column=pl.lit(column, pl.Int32),
            text=pl.coalesce("text", "read"),
            number=pl.when(~is_date).then("number"),
            digits="digits",
        )
    return pl.concat([listed.clear(), *columns.values()])


def _closed_up(xml: str, rows: pl.Series, columns: pl.Series) -> str:
    new_rows = {str(row + 1): str(place) for place, row in enumerate(rows, 1)}
    new_columns = {xl_col_to_name(column): xl_col_to_name(place) for place, column in enumerate(columns)}
    # What is in no such row or column is empty, so it may stay where it is.
    return _PLACE.sub(lambda old: f"{new_columns.get(old[1], old[1])}{new_rows.get(old[2], old[2])}", xml)


def _list_cells(xml: IO[bytes], digits: Mapping[str, int]) -> tuple[pl.DataFrame, list[Merge]]:
    """Every cell with a value or a formula, and the merged cells."""
    cells, merges = [], []
    next_row = 0
    for rows in _whole_rows(xml):
        elements = _placed(_elements(rows), next_row)
        next_row = elements["row"][-1] + 1 if elements.height else next_row
        cells.append(_filled(elements, digits))
        for corners in _MERGE.findall(rows):
            (top, left), (bottom, right) = map(xl_cell_to_rowcol, corners)
            merges.append(Merge(top, bottom, left, right))
    return pl.concat(cells), merges


def _whole_rows(xml: IO[bytes]) -> Iterator[str]:
    """A piece at a time, since the XML is many times the size of its cells."""
    held = b""
    while block := xml.read(max(_BYTES_AT_ONCE, len(held))):
        rows, end, held = (held + block).rpartition(b"row>")
        # Where a row states nothing, its start looks like its end.
        if not re.search(rb"</(\w+:)?$", rows[-20:]):
            start = max(rows.rfind(b"<"), 0)
            rows, end, held = rows[:start], b"", rows[start:] + end + held
        yield (rows + end).decode(errors="replace")
    yield held.decode(errors="replace")


def _elements(xml: str) -> pl.DataFrame:
    element = pl.col("element")
    elements = pl.Series("element", [xml]).str.extract_all(_ROW_OR_CELL).explode().drop_nulls().to_frame()
    return elements.select(
        is_row=element.str.contains(r"^<(?:\w+:)?row"),
        place=_attribute("r"),
        kind=_attribute("t").fill_null("n"),
        style=_attribute("s"),
        value=element.str.extract(r"v(?: [^<>]*)?>([^<]+)<"),
        is_formula=element.str.contains(r"<(?:\w+:)?f[\s>/]"),
        is_inline=element.str.contains(r"<(?:\w+:)?is[\s>]"),
    )


def _filled(elements: pl.DataFrame, digits: Mapping[str, int]) -> pl.DataFrame:
    kind, value = pl.col("kind"), pl.col("value")
    has_no_result = pl.col("is_formula") & value.is_null() & (kind == "n")
    cells = elements.filter(value.is_not_null() | pl.col("is_formula") | pl.col("is_inline")).select(
        "row",
        "column",
        text=pl.when(kind == "e").then(value.fill_null(OTHER_ERROR)).when(has_no_result).then(pl.lit(NOT_CALCULATED)),
        number=pl.when(kind == "n").then(value.cast(pl.Float64, strict=False)),
        digits=pl.col("style").replace_strict(digits, default=0),
    )
    return cells.cast(CELLS)


def _attribute(name: str) -> pl.Expr:
    return pl.col("element").str.extract(rf"""^[^>]*\s{name}=["']([^"']*)""")


def _placed(elements: pl.DataFrame, first_row: int) -> pl.DataFrame:
    """A row or a cell that does not state its place follows the one before."""
    is_row = pl.col("is_row")
    letters = pl.col("place").str.strip_chars_end("0123456789")
    names = elements.select(letters.unique().drop_nulls()).to_series()
    # The element of a row has no letters, and comes before its first cell.
    columns = {name: xl_cell_to_rowcol(f"{name}1")[1] for name in names if re.fullmatch("[A-Z]{1,3}", name)}
    column = pl.when(is_row).then(-1).otherwise(letters.replace_strict(columns, default=None, return_dtype=pl.Int64))
    row = pl.col("place").str.strip_chars_start(ascii_uppercase).cast(pl.Int64, strict=False) - 1
    rows_so_far = is_row.cum_sum().cast(pl.Int64) - 1
    elements_so_far = pl.int_range(pl.len())
    return elements.with_columns(
        row=rows_so_far + (row - rows_so_far).forward_fill().fill_null(first_row),
        column=elements_so_far + (column - elements_so_far).forward_fill(),
    )
