"""OpenDocument. It is read here because other readers give an error as an empty cell or as 0."""

from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from lungrisk.errors import InputError
from lungrisk.files.formats.workbooks.sheet import (
    DAY_ZERO_1900,
    NOT_CALCULATED,
    OTHER_ERROR,
    Cell,
    Content,
    Merge,
    Sheet,
)
from lungrisk.people.dates import read_date

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}" for part in ("office", "style", "table", "text")
)
_TYPE_IN_LIBREOFFICE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:libreoffice:1.0}value-type"
# One element may stand for a million rows, so a small file could fill any memory.
_MOST_REPEATED_CELLS = 1_000_000


def sheets_of_ods(archive: ZipFile, name: str) -> list[Sheet]:
    sheets: list[Sheet] = []
    cells: list[Cell] = []
    merges: list[Merge] = []
    day_zero = DAY_ZERO_1900
    row = repeated = 0
    hidden_styles = set()
    with archive.open("content.xml") as content:
        for _, element in iterparse(content):
            if element.tag == f"{_TABLE}table-row":
                height = int(element.get(f"{_TABLE}number-rows-repeated", 1))
                for columns, cell, value in _filled_cells(element):
                    repeated += height * len(columns) - 1
                    if repeated > _MOST_REPEATED_CELLS + len(cells) - repeated:
                        raise InputError(f"{name} repeats cells far beyond its table. Save the table as .xlsx or CSV.")
                    cells += [(place, column, *value) for place in range(row, row + height) for column in columns]
                    down = int(cell.get(f"{_TABLE}number-rows-spanned", 1))
                    across = int(cell.get(f"{_TABLE}number-columns-spanned", 1))
                    if down * across > 1:
                        merges.append(Merge(row, row + down - 1, columns[0], columns[0] + across - 1))
                row += height
                element.clear()
            elif element.tag == f"{_TABLE}table":
                is_visible = element.get(f"{_TABLE}style-name") not in hidden_styles
                title = element.get(f"{_TABLE}name", "")
                sheets.append(Sheet(title, is_visible, day_zero, partial(Content.of, cells, merges)))
                cells, merges, row = [], [], 0
            elif element.tag == f"{_TABLE}null-date":
                day_zero = read_date(element.get(f"{_TABLE}date-value", "1899-12-30"))
            elif element.tag == f"{_STYLE}style" and any(part.get(f"{_TABLE}display") == "false" for part in element):
                hidden_styles.add(element.get(f"{_STYLE}name"))
    return sheets


def _filled_cells(row: Element) -> Iterator[tuple[range, Element, tuple[str | None, float | None, int]]]:
    column = 0
    for cell in row:
        width = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        text, number, digits = _value(cell)
        if number is not None or (text and not text.isspace()):
            yield range(column, column + width), cell, (text, number, digits)
        column += width


def _value(cell: Element) -> tuple[str | None, float | None, int]:
    kind = cell.get(f"{_OFFICE}value-type")
    shown = "\n".join(map(_words, cell.iterfind(f"{_TEXT}p")))
    is_formula = f"{_TABLE}formula" in cell.attrib
    # A number too wide for its column shows as ###.
    shows_error = is_formula and shown.strip("#") and shown.startswith(("#", "Err:"))
    if shows_error or cell.get(_TYPE_IN_LIBREOFFICE) == "error":
        return shown or OTHER_ERROR, None, 0
    if kind in ("float", "percentage", "currency"):
        return None, float(cell.get(f"{_OFFICE}value", "")), len(shown) if shown.isdecimal() else 0
    if kind == "date":
        day, _, time = cell.get(f"{_OFFICE}date-value", "").partition("T")
        return f"{day} {time or '00:00:00'}", None, 0
    if kind == "boolean":
        return cell.get(f"{_OFFICE}boolean-value"), None, 0
    if is_formula and kind is None and cell.find(f"{_TEXT}p") is None:
        return NOT_CALCULATED, None, 0
    return cell.get(f"{_OFFICE}string-value") or shown, None, 0


def _words(paragraph: Element) -> str:
    """Spaces, tabs and line breaks may be elements."""
    marks = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}
    if paragraph.tag in marks:
        return marks[paragraph.tag] * min(int(paragraph.get(f"{_TEXT}c", 1)), 100)
    return (paragraph.text or "") + "".join(_words(part) + (part.tail or "") for part in paragraph)
