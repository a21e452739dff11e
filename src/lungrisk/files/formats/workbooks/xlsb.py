"""Excel's binary workbooks, by Microsoft's [MS-XLSB].

They are read here because fastexcel gives an error as an empty cell, and passes over cells in the short form.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from struct import pack, unpack, unpack_from
from zipfile import ZipFile

from lungrisk.files.formats.workbooks.archive import parts_by_id
from lungrisk.files.formats.workbooks.sheet import (
    DAY_ZERO_1900,
    DAY_ZERO_1904,
    ERRORS,
    OTHER_ERROR,
    Cell,
    Content,
    Merge,
    Sheet,
    padded_digits,
    spell_time,
)

WORKBOOK = "xl/workbook.bin"


class _Record(IntEnum):
    ROW = 0
    BLANK = 1
    PACKED_NUMBER = 2
    ERROR = 3
    TRUTH = 4
    NUMBER = 5
    TEXT = 6
    SHARED_TEXT = 7
    FORMULA_TEXT = 8
    FORMULA_NUMBER = 9
    FORMULA_TRUTH = 10
    FORMULA_ERROR = 11
    SHARED_ITEM = 19
    FORMAT = 44
    STYLE = 47
    RICH_TEXT = 62
    PROPERTIES = 153
    SHEET = 156
    MERGE = 176
    START_OF_CELL_STYLES = 617


_CELLS = frozenset((*range(_Record.BLANK, _Record.FORMULA_ERROR + 1), _Record.RICH_TEXT))
# A cell in the short form states no column, since it follows the one before.
_LONG_FORMS = {kind + 11: kind for kind in range(_Record.BLANK, _Record.SHARED_TEXT + 1)}
_BUILT_IN_DATES = dict.fromkeys((*range(14, 23), *range(27, 37), 45, 46, 47, *range(50, 59)), "yyyy-mm-dd")


@dataclass(frozen=True)
class _CellStyle:
    is_date: bool = False
    digits: int = 0

    @classmethod
    def of(cls, number_format: str) -> "_CellStyle":
        without_literals = re.sub(r'"[^"]*"|\[[^\]]*\]|[\\_*].', "", number_format)
        return cls(bool(re.search("[dmyhs]", without_literals, re.IGNORECASE)), padded_digits(number_format))


def sheets_of_xlsb(archive: ZipFile) -> list[Sheet]:
    def part(member: str) -> bytes:
        return archive.read(member) if member in archive.namelist() else b""

    parts = parts_by_id(archive, "xl/_rels/workbook.bin.rels")
    styles = _styles(part("xl/styles.bin"))
    shared_strings = _records(part("xl/sharedStrings.bin"))
    texts = [_text_at(fields, 1)[0] for kind, fields in shared_strings if kind == _Record.SHARED_ITEM]
    day_zero = DAY_ZERO_1900
    sheets = []
    for kind, fields in _records(part(WORKBOOK)):
        if kind == _Record.PROPERTIES and fields[0] & 1:
            day_zero = DAY_ZERO_1904
        elif kind == _Record.SHEET:
            key, end = _text_at(fields, 8)
            if "worksheets/" in parts.get(key, ""):
                load = partial(_content, part(parts[key]), texts, styles, day_zero)
                sheets.append(Sheet(_text_at(fields, end)[0], not fields[0], day_zero, load))
    return sheets


def _records(content: bytes) -> Iterator[tuple[int, bytes]]:
    place = 0
    while place < len(content):
        kind, place = _varying_integer(content, place)
        size, place = _varying_integer(content, place)
        yield kind, content[place : place + size]
        place += size


def _varying_integer(content: bytes, place: int) -> tuple[int, int]:
    """Seven bits to a byte, whose eighth says that another follows."""
    number = 0
    for shift in (0, 7, 14, 21):
        number |= (content[place] & 0x7F) << shift
        place += 1
        if content[place - 1] < 0x80:
            break
    return number, place


def _text_at(fields: bytes, place: int) -> tuple[str, int]:
    end = place + 4 + 2 * max(unpack_from("<i", fields, place)[0], 0)
    return fields[place + 4 : end].decode("utf-16-le"), end


def _styles(content: bytes) -> dict[int, _CellStyle]:
    formats = dict(_BUILT_IN_DATES)
    styles: list[_CellStyle] = []
    for kind, fields in _records(content):
        if kind == _Record.FORMAT:
            formats[unpack_from("<H", fields)[0]] = _text_at(fields, 2)[0]
        elif kind == _Record.START_OF_CELL_STYLES:
            # Those before it were named styles.
            styles.clear()
        elif kind == _Record.STYLE:
            styles.append(_CellStyle.of(formats.get(unpack_from("<H", fields, 2)[0], "")))
    return dict(enumerate(styles))


def _content(content: bytes, texts: list[str], styles: dict[int, _CellStyle], day_zero: float) -> Content:
    cells: list[Cell] = []
    merges = []
    row, column = 0, -1
    plain = _CellStyle()
    for kind, fields in _records(content):
        if kind in _LONG_FORMS:
            kind, fields = _LONG_FORMS[kind], pack("<i", column + 1) + fields
        if kind == _Record.ROW:
            row, column = unpack_from("<i", fields)[0], -1
        elif kind == _Record.MERGE:
            merges.append(Merge(*unpack_from("<4i", fields)))
        elif kind in _CELLS:
            column, style_bits = unpack_from("<iI", fields)
            value = _value(kind, fields, texts)
            style = styles.get(style_bits & 0xFFFFFF, plain)
            if isinstance(value, str):
                cells.append((row, column, value, None, 0))
            elif value is not None and style.is_date:
                cells.append((row, column, spell_time(value, day_zero), None, 0))
            elif value is not None:
                cells.append((row, column, None, value, style.digits))
    return Content.of(cells, merges)


def _value(kind: int, fields: bytes, texts: list[str]) -> str | float | None:
    match kind:
        case _Record.PACKED_NUMBER:
            # 30 bits of an integer or of a float, and two that say which, and whether it is in hundredths.
            (bits,) = unpack_from("<i", fields, 8)
            number: float = bits >> 2 if bits & 2 else unpack("<d", pack("<ii", 0, bits & ~3))[0]
            return number / (100 if bits & 1 else 1)
        case _Record.SHARED_TEXT:
            return texts[int.from_bytes(fields[8:12], "little")]
        case _Record.NUMBER | _Record.FORMULA_NUMBER:
            return float(unpack_from("<d", fields, 8)[0])
        case _Record.TEXT | _Record.FORMULA_TEXT:
            return _text_at(fields, 8)[0]
        case _Record.RICH_TEXT:
            return _text_at(fields, 9)[0]
        case _Record.TRUTH | _Record.FORMULA_TRUTH:
            return "true" if fields[8] else "false"
        case _Record.ERROR | _Record.FORMULA_ERROR:
            return ERRORS.get(fields[8], OTHER_ERROR)
    return None
