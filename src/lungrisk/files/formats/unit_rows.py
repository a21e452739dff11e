"""Recognise a row of units, or of descriptions, between the header and the first person."""

import math
import re
from collections.abc import Sequence

from lungrisk.files.formats.header import Row
from lungrisk.people.variable import MISSING_WORDS, Variable
from lungrisk.people.vocabulary import VARIABLES

_MEASURE = (
    r"y(ea)?rs?|years? old|months?|weeks?|days?|cm|centimet(re|er)s|met(re|er)s|inch(es)?|ft|feet|kgs?|kilo(gram)?s"
    r"|lbs?|pounds|stones?|kg ?/ ?m\^?[2²]|%|per ?cent|mg/dl|mmol/l|lit(re|er)s|ml|pack[ -]?y(ea)?rs?|hours|packs"
    r"|cig(arette)?s|[\w.]* ?(/ ?|per |an? )(d|day|wk|week)|[dmy]{1,4}[-/. ]?m{1,3}[-/. ]?[dy]{1,4}|mm[-/.]dd[-/.]y+"
)
_CODES = r"y(es)? ?/ ?no?|no? ?/ ?y(es)?|m ?/ ?f|f ?/ ?m|[01] ?/ ?[012]|\w+ ?= ?\w.*|[a-z]+(/[a-z]+){2,}|male/female"
_UNIT = re.compile(rf"{_MEASURE}|{_CODES}|-{{3,}}|[(\[][^\d].*[)\]]", re.IGNORECASE)
# These are also a person's answers, so they prove nothing.
_SHORT_UNITS = ("y", "m", "in", "st", "d", "l", "n")
_UNIT_AT_END = re.compile(rf"(?:[(\[]|, | in )({_MEASURE}|m|in|st)[)\]]?\??$", re.IGNORECASE)
_ANSWERED = (VARIABLES["sex"], VARIABLES["smoking_status"], Variable("flag", "flag", ""))
_STARTS_AS_NUMBER = re.compile(r"[-+<>≤≥~. ]*\d")


def is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(cell)) or cell.lower() in _SHORT_UNITS


def unit_in(cell: str) -> str:
    """That of "(lb)" and of "Weight in pounds"; empty if the cell names none."""
    if is_unit(cell):
        return cell.strip("()[]- ")
    match = _UNIT_AT_END.search(cell)
    return match[1] if match else ""


def has_only_words(row: Row) -> bool:
    """A person has an age or a date."""
    return not any(_STARTS_AS_NUMBER.match(cell) and not re.fullmatch(_CODES, cell) for cell in row.cells)


def is_row_of_units(row: Row, following: Sequence[Row]) -> bool:
    if not "".join(row.cells).strip("-–—"):
        return True
    words = [cell for cell in row.cells if cell.lower() not in MISSING_WORDS]
    units = [cell for cell in words if _UNIT.fullmatch(cell)]
    if not units or not has_only_words(row) or any(_is_answer(cell) for cell in words if not is_unit(cell)):
        return False
    if units == words or len(set(units)) > 1:
        return True
    is_measure = bool(re.fullmatch(_MEASURE, unit_in(units[0]), re.IGNORECASE))
    return is_measure and (all(map(is_unit, words)) or units[0] in _words_above_numbers(row, following))


def is_row_of_descriptions(row: Row, header: Sequence[str], following: Sequence[Row]) -> bool:
    """As survey programs write the questions below the names."""
    is_full = all(cell.lower() not in MISSING_WORDS for name, cell in zip(header, row.cells, strict=True) if name)
    if not is_full or not has_only_words(row) or any(map(_is_answer, row.cells)):
        return False
    return len(set(_words_above_numbers(row, following))) > 1


def _is_answer(cell: str) -> bool:
    return any(math.isfinite(variable.read(cell)) for variable in _ANSWERED)


def _words_above_numbers(row: Row, following: Sequence[Row]) -> list[str]:
    words = []
    for cell, *below in zip(row.cells, *(other.cells for other in following), strict=True):
        values = [value for value in below if value.lower() not in MISSING_WORDS]
        if cell and 2 * sum(bool(_STARTS_AS_NUMBER.match(value)) for value in values) > len(values):
            words.append(cell)
    return words
