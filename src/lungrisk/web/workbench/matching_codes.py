"""The lists from which the unit of a column, and the meaning of each of its codes, are chosen."""

import math
from dataclasses import dataclass, replace

from lungrisk.checking.cell_readings import CellReading, ColumnReading
from lungrisk.files.cells import code_key, is_number
from lungrisk.files.mapping import MappedColumn
from lungrisk.people.column_checks import Finding
from lungrisk.people.dates import spell_date
from lungrisk.people.headers import named_by
from lungrisk.people.ranges import takes_a_range
from lungrisk.people.variable import flag, plain_name
from lungrisk.scoring.unread_columns import may_be_reversed
from lungrisk.web.workbench.matching_choices import UNKNOWN, Document
from lungrisk.web.workbench.matching_words import (
    band_in_words,
    classes_of,
    gap_in_words,
    reading_in_words,
    units_of,
    vague_classes_of,
    value_in_words,
)

UNCHOSEN = "Choose…"
_YES_OR_NO = flag("answer", "Yes or no")


@dataclass(frozen=True)
class Options:
    # By the value that the page sends back.
    labels: dict[str, str]
    selected: str


@dataclass(frozen=True)
class CodeChoice:
    code: str
    # None for a code that the layout names and this file lacks, or that is too rare to have been counted.
    rows: int | None
    options: Options
    takes_a_band: bool
    is_unexplained: bool


def unit_options(source: MappedColumn, finding: Finding | None) -> Options | None:
    worths = units_of(source.variable)
    is_in_doubt = finding is not None and finding.cure == "unit" and source.entry.scale is None
    if not worths or (len(worths) == 1 and source.scale == 1 and not is_in_doubt):
        return None
    labels = {repr(float(worth)): unit for unit, worth in worths.items()}
    if is_in_doubt:
        return Options({"": UNCHOSEN} | labels, "")
    selected = next((scale for scale in labels if math.isclose(float(scale), source.scale, rel_tol=1e-6)), None)
    if selected is None:
        selected = repr(float(source.scale))
        labels[selected] = f"{source.scale:g} {source.variable.unit} each"
    return Options(labels, selected)


def code_choices(
    source: MappedColumn, entry: Document, reading: ColumnReading, finding: Finding | None
) -> list[CodeChoice]:
    """`entry` is what the layout says of the column."""
    stated = {code_key(str(code)): (str(code), UNKNOWN) for code in entry.get("missing", [])}
    stated |= {code_key(code): (code, str(meaning)) for code, meaning in entry.get("codes", {}).items()}
    has_classes = bool(classes_of(source.variable))
    lists_all = has_classes or (reading.is_complete and source.variable.kind == "number")
    choices = {}
    for cell in _one_spelling_each(reading.cells):
        key = code_key(cell.cell)
        if has_classes:
            is_in_doubt = key not in stated and _is_in_doubt(source, cell, finding)
            choices[key] = _class_choice(source, cell, is_in_doubt=is_in_doubt)
        elif lists_all or cell.is_unreadable or key in stated:
            meaning = stated[key][1] if key in stated else ""
            choices[key] = _measurement_choice(source, cell.cell, cell, meaning)
    if not has_classes:
        for key, (code, meaning) in stated.items():
            choices.setdefault(key, _measurement_choice(source, code, None, meaning))
        heaps = {code_key(code): _heap_choice(source, code, value) for code, value in _heaps(source, finding).items()}
        choices = heaps | {key: choice for key, choice in choices.items() if key not in heaps}
    return sorted(choices.values(), key=lambda choice: _numbers_first(choice.code))


def _is_in_doubt(source: MappedColumn, cell: CellReading, finding: Finding | None) -> bool:
    """Whether a class that can be read may still be misread: 1 need not mean yes, nor yes under "Alive" dead."""
    if finding is not None and finding.code is not None:
        return cell.value == finding.code
    if finding is not None and is_number(cell.cell):
        return True
    return has_doubtful_header(source) and _YES_OR_NO.value_of(cell.cell) is not None


def has_doubtful_header(source: MappedColumn) -> bool:
    column = str(source.column)
    meaning = named_by(column)
    is_usual_name = meaning is not None and meaning.variable == source.variable.name
    return not is_usual_name and plain_name(column) != source.variable.name and may_be_reversed(column, source.variable)


def _numbers_first(code: str) -> tuple[float, str]:
    return (float(code_key(code)) if is_number(code) else math.inf, code.lower())


def _one_spelling_each(cells: list[CellReading]) -> list[CellReading]:
    by_key: dict[str, CellReading] = {}
    for cell in cells:
        key = code_key(cell.cell)
        by_key[key] = replace(by_key[key], rows=by_key[key].rows + cell.rows) if key in by_key else cell
    return list(by_key.values())


def _class_choice(source: MappedColumn, cell: CellReading, *, is_in_doubt: bool) -> CodeChoice:
    variable = source.variable
    classes, vague = classes_of(variable), vague_classes_of(variable)
    labels = classes | {word: band_in_words(variable, band) for band, word in vague.items()} | {UNKNOWN: UNKNOWN}
    if cell.is_unreadable or is_in_doubt:
        selected = ""
        labels = {"": UNCHOSEN} | labels
    elif cell.band is not None:
        # A band of numbered classes has no word of its own.
        selected = vague.get(cell.band, cell.cell)
        labels.setdefault(selected, band_in_words(variable, cell.band))
    elif math.isnan(cell.value):
        selected = UNKNOWN
    else:
        selected = next(spelling for spelling in classes if variable.read(spelling) == cell.value)
    return CodeChoice(cell.cell, cell.rows, Options(labels, selected), takes_a_band=False, is_unexplained=not selected)


def _measurement_choice(source: MappedColumn, code: str, cell: CellReading | None, meaning: str) -> CodeChoice:
    variable = source.variable
    is_unexplained = cell is not None and cell.is_unreadable
    labels = {"": "as written"}
    if cell is not None and not meaning:
        labels[""] = UNCHOSEN if is_unexplained else f"as written: {reading_in_words(variable, cell)}"
    labels[UNKNOWN] = gap_in_words(variable)
    if meaning not in labels:
        labels[meaning] = meaning if cell is None else reading_in_words(variable, cell)
    takes_a_band = variable.kind == "number" and takes_a_range(variable)
    rows = None if cell is None else cell.rows
    return CodeChoice(code, rows, Options(labels, meaning), takes_a_band, is_unexplained)


def _heaps(source: MappedColumn, finding: Finding | None) -> dict[str, float]:
    """By the code as the file writes it, which for a column in another unit is not the value."""
    if finding is None or finding.code is None:
        return {}
    if source.variable.kind == "date":
        return {spell_date(finding.code): finding.code}
    return {f"{value / source.scale:.12g}": value for value in (finding.code, *finding.further_codes)}


def _heap_choice(source: MappedColumn, code: str, value: float) -> CodeChoice:
    variable = source.variable
    is_a_date = variable.kind == "date"
    labels = {"": UNCHOSEN, UNKNOWN: gap_in_words(variable)}
    if variable.low <= value <= variable.high:
        labels[code if is_a_date else f"{value:.12g}"] = f"really {value_in_words(variable, value)}"
    return CodeChoice(
        code, None, Options(labels, ""), takes_a_band=not is_a_date and takes_a_range(variable), is_unexplained=True
    )
