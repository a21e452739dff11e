"""Leave out the totals and the notes of a table. A label is never enough, since "Total" may be someone's id."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lungrisk.arrays import Floats
from lungrisk.files.table import ROW, Table
from lungrisk.people.variable import MISSING_WORDS, read_number
from lungrisk.wording import counted

_SUMS = r"(sub-?)?totals?|sum|count|all|overall|n|summe|gesamt|totaa?le?"
_CENTRES = r"mean|average|avg"
# These are also names, so they count only beside one of the others.
_SPREADS = r"median|min(imum)?|max(imum)?|sd|std\.? ?dev|standard deviation"
# A label may go on, as in "Total (n = 30)" and "Mean age", or follow the name of a group.
_LABEL_START = rf"({_SUMS}|{_CENTRES}|{_SPREADS})([ :.(]|$)"
_LABEL_END = r" ((sub-?)?total|average|count):?"
_LABEL = rf"(?i)^{_LABEL_START}|{_LABEL_END}$"
_NOTE = re.compile(
    r"[*†‡§#]+ ?\S+ \S|\(?[\d,]+ (rows?|records?|patients|people)\b|(foot)?notes?[:. ]|sources?:|key:|n\.?b\.?[: ]"
    r"|abbreviations|(data )?(generated|exported|printed|extracted|created|prepared|(last )?updated)[: ]|confidential"
    r"|end of |page \d|©",
    re.IGNORECASE,
)
_LAST_ROWS, _MOST_LABELLED, _WORDS_OF_A_SENTENCE = 50, 1000, 6

Cells = Sequence[str | None]


def summary_line_pattern(separator: str) -> str:
    """Finds a line of a text file that may be a summary, by the break before it. Most files need no closer look."""
    mark = pl.escape_regex(separator)
    start = rf"({_SUMS}|{_CENTRES}|{_SPREADS})[ :.(\"{mark}]"
    return rf'(?i)\n[ "{mark}]*({start}|[^{mark}\n]*{_LABEL_END}["{mark}])'


def is_note(cells: Cells, *, is_short: bool = False, ids_have_spaces: bool = True) -> bool:
    """A short row of a text file has too few fields to be a person, so commas may have split its sentence."""
    first, *others = [cell.strip() for cell in cells if cell and cell.strip()] or [""]
    if others and not is_short:
        return (len(others) == 1 and first.endswith(":")) or (":" in first and bool(_NOTE.match(first)))
    words = len(first.split())
    is_sentence = words >= _WORDS_OF_A_SENTENCE or (words > 2 and not ids_have_spaces)
    return bool(_NOTE.match(first) or is_sentence or (is_short and re.search(_LABEL, first)))


def without_summary_rows(table: Table, known_notes: int = 0) -> Table:
    """`known_notes` are the last rows, where the reader has found that they do not fit the header."""
    numbered = table.frame.with_row_index(ROW)
    first_cell = pl.coalesce(pl.exclude(ROW).str.strip_chars().replace("", None))
    last = numbered.tail(_LAST_ROWS + known_notes).collect(optimizations=table.optimizations)
    if last.height < 2:
        return table
    end = last[ROW][-1] + 1
    labelled = numbered.filter(first_cell.str.contains(_LABEL)).tail(_MOST_LABELLED)
    rows = {place: cells for place, *cells in labelled.collect(optimizations=table.optimizations).iter_rows()}
    people = table.frame.head(min(max(end - known_notes - 1, 1), 1000)).collect(optimizations=table.optimizations)
    notes = _count_notes(last, known_notes, people)
    # The last row above the notes may be a total with no label.
    rows |= {place: cells for place, *cells in last.head(-notes or last.height).tail(1).iter_rows()}
    above_notes = {place: cells for place, cells in rows.items() if place < end - notes}
    totals = _rows_of_totals(table, above_notes, end - notes, people)

    frame, skipped = table.frame, []
    if totals:
        frame = numbered.filter(~pl.col(ROW).is_in(totals)).drop(ROW)
        skipped.append(f"{counted(len(totals), 'row')} of totals or averages")
    if notes:
        frame = frame.head(end - notes - len(totals))
        skipped.append(f"{counted(notes, 'row')} of notes below the table")
    if not skipped:
        return table
    return replace(table, frame=frame, remarks=(*table.remarks, f"Skipped {' and '.join(skipped)} in {table.name}."))


def _count_notes(last: pl.DataFrame, known_notes: int, people: pl.DataFrame) -> int:
    notes = known_notes
    for cells in reversed(last.drop(ROW).rows()[1 : last.height - known_notes]):
        place = next((place for place, cell in enumerate(cells) if cell and cell.strip()), 0)
        have_spaces = people.head(max(people.height // 2, 1))[:, place].str.strip_chars().str.contains(" ").any()
        if people.width < 2 or not is_note(cells, ids_have_spaces=have_spaces):
            break
        notes += 1
    return notes


@dataclass(frozen=True)
class _NumberRow:
    """A row that has numbers and nothing else, but for its label."""

    label: str
    # By the column's place.
    numbers: dict[int, str]

    @classmethod
    def of(cls, cells: Cells) -> "_NumberRow | None":
        filled = {place: (cell or "").strip().lower() for place, cell in enumerate(cells)}
        filled = {place: cell for place, cell in filled.items() if cell not in MISSING_WORDS and cell != "#div/0!"}
        first = min(filled, default=0)
        label = filled.pop(first) if re.search(_LABEL, filled.get(first, "")) else ""
        return cls(label, filled) if all(math.isfinite(_number(cell)) for cell in filled.values()) else None


def _number(cell: str) -> float:
    if re.fullmatch(r"\d{1,3}(,\d{3})+(\.\d+)?", cell):
        return float(cell.replace(",", ""))
    return read_number(cell.removeprefix("n").lstrip("= ").removesuffix("%"), decimal_comma=True)


def _rows_of_totals(table: Table, rows: dict[int, list[str | None]], end: int, people: pl.DataFrame) -> list[int]:
    candidates = {}
    for place, cells in sorted(rows.items()):
        row = _NumberRow.of(cells)
        has_no_id = not (cells[0] or "").strip()
        if place > 0 and row and (row.label or has_no_id):
            candidates[place] = row
    if not candidates:
        return []
    columns = _as_numbers(table, sorted({column for row in candidates.values() for column in row.numbers}))
    for column in columns.values():
        column[list(candidates)] = np.nan
    word_columns = _columns_of_words(people)
    # Where the candidates below the last person start.
    last_block = end
    while last_block - 1 in candidates:
        last_block -= 1

    totals: list[int] = []
    for place, row in candidates.items():
        group = slice(totals[-1] + 1 if totals else 0, place)
        is_total = any(_adds_up(row, columns, above) for above in (group, slice(0, place)))
        if row.label and place >= last_block and not is_total:
            lacks_words = any(not (rows[place][column] or "").strip(" -") for column in word_columns)
            is_bare = not row.numbers and re.fullmatch(rf"(grand )?({_SUMS}|{_CENTRES})(\W.*)?", row.label)
            is_no_name = re.match(r"(median|minimum|maximum|std|standard)\b", row.label)
            is_total = bool(is_bare) or place - 1 in totals
            is_total |= lacks_words and (bool(is_no_name) or _is_unlike_anyone(row, columns))
        if is_total:
            totals.append(place)
    return totals


def _as_numbers(table: Table, places: list[int]) -> dict[int, Floats]:
    """A cell that is filled with anything else counts as 0."""
    if not places:
        return {}
    cells = pl.nth(places).str.strip_chars().str.replace(",", ".", literal=True)
    numbers = pl.when(cells != "").then(cells.cast(pl.Float64, strict=False).fill_null(0))
    frame = table.frame.select(numbers).collect(optimizations=table.optimizations)
    return {place: column.to_numpy(writable=True) for place, column in zip(places, frame, strict=True)}


def _columns_of_words(people: pl.DataFrame) -> list[int]:
    """Those in which most people have a word or a date."""
    cells = pl.all().str.strip_chars()
    shares = people.select((cells.str.contains(r"\p{L}|\d[-/.]\d+[-/.]\d")).fill_null(False).mean()).row(0)
    return [place for place, share in enumerate(shares) if share >= 0.5]


def _adds_up(row: _NumberRow, columns: dict[int, Floats], above: slice) -> bool:
    """Whether each number is, to its last digit, what the label says of the people above."""
    has_several = False
    for place, cell in row.numbers.items():
        values = columns[place][above]
        values = values[~np.isnan(values)]
        if not row.label:
            results = [values.sum()]
        elif re.search(rf"\b({_CENTRES})\b", row.label):
            results = [values.mean() if values.size else 0]
        elif re.search(rf"\b({_SUMS})\b", row.label):
            results = [values.sum(), values.size, values.mean() if values.size else 0]
        else:
            return False
        decimals = len(re.split("[.,]", cell)[-1]) if _number(cell) % 1 else 0
        if not any(abs(result - _number(cell)) <= max(0.51 * 10**-decimals, 1e-9 * result) for result in results):
            return False
        has_several |= values.size > 1 and bool(row.label or _number(cell) > values.max())
    return has_several and (bool(row.label) or len(row.numbers) > 1)


def _is_unlike_anyone(row: _NumberRow, columns: dict[int, Floats]) -> bool:
    """For totals that are out of date: far above every value, or a fraction among whole numbers."""
    for place, cell in row.numbers.items():
        values = columns[place][~np.isnan(columns[place])]
        number = _number(cell)
        if values.size and (number > 1.9 * values.max() or (number % 1 and not (values % 1).any())):
            return True
    return False
