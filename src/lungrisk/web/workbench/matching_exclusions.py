"""The meanings of the values in a column that gives reasons not to invite."""

from dataclasses import replace

import polars as pl

from lungrisk.checking.cell_readings import MOST_LISTED, filled_cells
from lungrisk.files.cells import code_key
from lungrisk.files.exclusion_columns import ANY_OTHER, ExclusionColumn
from lungrisk.files.layouts.entries import read_exclusion_entry
from lungrisk.files.table import PLAIN
from lungrisk.people.annotations import UNEXPLAINED, is_bare_yes, stated_kind
from lungrisk.people.exclusion_words import cell_excludes, plain_meaning
from lungrisk.people.variable import BLANK_WORDS
from lungrisk.web.workbench.matching_choices import ChosenLayout, Document
from lungrisk.web.workbench.matching_codes import UNCHOSEN, CodeChoice, Options
from lungrisk.web.workbench.matching_review import Review

_LABELS = {
    "none": "may be invited",
    "deceased": "has died",
    "lung_cancer": "has had lung cancer",
    "left": "has left",
    "palliative": "palliative care",
    "recent_ct": "recent chest CT",
    "yes": "another reason, as written",
}
_MEANING_OF_KIND = {stated_kind(meaning): meaning for meaning in _LABELS}


def fill_in_plain_meanings(chosen: ChosenLayout, review: Review) -> None:
    """Only in the columns that were matched just now: under a loaded layout, any new value is asked about."""
    for name in chosen.newly_excluding:
        entry = chosen.exclusion_entry(name)
        if entry is None or name not in review.cells.columns:
            continue
        column = _column(review, name, entry)
        codes = entry.setdefault("codes", {})
        stated = set(map(code_key, codes))
        for cell in _rows_by_listed_cell(column, review.cells[name]):
            meaning = plain_meaning(name, column.label_of(cell))
            if meaning and code_key(cell) not in stated:
                codes[cell] = meaning


def exclusion_choices(review: Review, name: str, entry: Document) -> list[CodeChoice]:
    """The commonest value first. `entry` is what the layout says of the column."""
    column = _column(review, name, entry)
    rows_by_cell = _rows_by_listed_cell(column, review.cells[name])
    cells = filled_cells(review.cells[name])
    other_rows = int((~cells.str.to_lowercase().is_in(list(BLANK_WORDS))).sum()) - sum(rows_by_cell.values())
    # What is listed must be settled itself, whatever was said of the rest of another file.
    listed_codes = column.codes and {code: meaning for code, meaning in column.codes.items() if code != ANY_OTHER}
    as_listed = replace(column, codes=listed_codes)
    choices = [_choice(cell, rows, as_listed.meaning_of(cell)) for cell, rows in rows_by_cell.items()]
    if other_rows and column.codes is None:
        # Once one value had a meaning, all those that are not listed would be left without.
        return []
    if other_rows:
        choices.append(_choice(ANY_OTHER, other_rows, (column.codes or {}).get(ANY_OTHER, UNEXPLAINED)))
    return choices


def _column(review: Review, name: str, entry: Document) -> ExclusionColumn:
    return ExclusionColumn(name, read_exclusion_entry(entry).codes, review.table.styles.get(name, PLAIN))


def _rows_by_listed_cell(column: ExclusionColumn, cells: pl.Series) -> dict[str, int]:
    """One spelling of each value. Of very many, those with a meaning, or that recur or seem to exclude."""
    counts = filled_cells(cells).rename("cell").to_frame().group_by("cell", maintain_order=True).len()
    spellings: dict[str, str] = {}
    rows_by_cell: dict[str, int] = {}
    for cell, rows in counts.sort("len", descending=True, maintain_order=True).iter_rows():
        if cell.lower() not in BLANK_WORDS:
            spelling = spellings.setdefault(code_key(cell), cell)
            rows_by_cell[spelling] = rows_by_cell.get(spelling, 0) + rows
    if len(rows_by_cell) <= MOST_LISTED:
        return rows_by_cell
    codes = column.codes or {}
    # A status recurs, and a note seldom does.
    recurring = [cell for cell, rows in rows_by_cell.items() if rows > 1][:MOST_LISTED]
    return {
        cell: rows
        for cell, rows in rows_by_cell.items()
        if code_key(cell) in codes or cell in recurring or cell_excludes(column.label_of(cell))
    }


def _choice(cell: str, rows: int, meaning: str) -> CodeChoice:
    selected = _MEANING_OF_KIND.get(stated_kind(meaning), "")
    labels = dict(_LABELS) if selected else {"": UNCHOSEN} | _LABELS
    if selected == "yes" and not is_bare_yes(meaning):
        selected = meaning
        labels[meaning] = f"another reason: {meaning}"
    return CodeChoice(cell, rows, Options(labels, selected), takes_a_band=False, is_unexplained=not selected)
