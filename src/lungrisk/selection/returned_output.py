"""An output of `select` that comes back as the main file: its old results give way, and no answer is lost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from lungrisk.arrays import Bools
from lungrisk.errors import InputError
from lungrisk.files.cells import as_text
from lungrisk.files.ids import NO_ROW, ids_as_text
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import Table
from lungrisk.models.catalogue import RESULT_COLUMN, known_variables
from lungrisk.people.annotations import EXCLUSION, REVIEW_ON
from lungrisk.people.derivation import is_stated
from lungrisk.scoring.updates import Update
from lungrisk.selection.answers_used import names_by_file
from lungrisk.wording import listed, people_count

OWN_COLUMNS = ("decision", "reason", "ask_about", "depends_on_assumption", "eligible_in_years")
ANSWERS_USED = "answers_used"
# The spreadsheet page starts a result's name with this where the user has a column of that name.
IN_A_CLASH = "lungrisk_"
# A user's own column may well have such a name, so these are results only where they follow the others.
_OF_OPTIONS = (REVIEW_ON.name, "rank", "chance", "previous_decision", "change")
_OF_A_RISK = ("", "_low", "_high", "_note")


class LostAnswersError(InputError):
    """The files of answers that an earlier output rested on are not given again."""


def old_results(columns: Sequence[str]) -> dict[str, str]:
    """The columns that an earlier `select` added, by their usual names. Empty for any other table."""
    by_name = {column: column for column in columns}
    by_name |= {column.removeprefix(IN_A_CLASH): column for column in columns if column.startswith(IN_A_CLASH)}
    # Anyone may call a column decision or reason, but hardly one of the others.
    if by_name.keys().isdisjoint((*OWN_COLUMNS[2:], ANSWERS_USED)):
        return {}
    names = [name for name in (*OWN_COLUMNS, ANSWERS_USED) if name in by_name]
    last_own = max(columns.index(by_name[name]) for name in names if name != ANSWERS_USED or len(names) == 1)
    later = [name for name, column in by_name.items() if column in columns[last_own:] or column != name]
    names += [name for name in _OF_OPTIONS if name in later]
    risks = [name for name in later if RESULT_COLUMN.fullmatch(name)]
    risks += [name for name in by_name if all(name + ending in by_name for ending in _OF_A_RISK)]
    names += [risk + ending for risk in risks if risk not in known_variables() for ending in _OF_A_RISK]
    return {name: by_name[name] for name in names if name in by_name}


def not_to_keep(table: Table, id_columns: Sequence[str]) -> list[str]:
    """What `--keep all` leaves out: the old results, and the earlier output's copy of the ids."""
    columns = list(old_results(table.columns).values())
    has_copy_of_ids = columns and id_columns and table.columns[0] == "id" and "id" not in id_columns
    return [*columns, "id"] if has_copy_of_ids else columns


def with_id_of_output(layout: Layout, table: Table) -> Layout:
    """An output has the layout's column of ids under the name id."""
    if not layout.id or "id" not in table.columns or not old_results(table.columns):
        return layout
    return layout if all(map(ColumnNames(table, layout.spelling).find, layout.id)) else replace(layout, id=("id",))


def require_earlier_answers(table: Table, id_columns: tuple[str, ...], updates: Sequence[Update]) -> None:
    """An output has the record's own cells, so the answers that it rested on are only in their files."""
    column = old_results(table.columns).get(ANSWERS_USED)
    if column is None:
        return
    count_batch = partial(_count_lost_answers, column, id_columns, updates, frozenset(table.columns))
    people_by_file = sum(table.mapped([column, *id_columns], count_batch), Counter[str]())
    if people_by_file:
        files = sorted(people_by_file)
        sources = listed(f"{file} ({people_count(people_by_file[file])})" for file in files)
        options = " ".join(f"--update {file}" for file in files)
        raise LostAnswersError(
            f"The earlier decisions in {table.name} used answers from {sources}, which would now be lost.",
            f"Add {options}. If those answers are now in the file's own cells, or no longer hold, empty its column "
            f"{column}.",
        )


def _count_lost_answers(
    column: str, id_columns: tuple[str, ...], updates: Sequence[Update], in_table: frozenset[str], frame: pl.DataFrame
) -> Counter[str]:
    """The people of a batch, by the file that had their answers. It may have been renamed since."""
    cells = as_text(frame[column])
    ids = ids_as_text(frame, id_columns) if updates else cells
    people_by_file = Counter[str]()
    for cell in cells.drop_nulls().unique():
        their_ids = ids.filter(cells == cell)
        for file, names in names_by_file(cell):
            is_lost = np.zeros(len(their_ids), dtype=bool)
            for name in names:
                # An answer in a column of the user's own was written into the output.
                if name in known_variables() or name == EXCLUSION or name not in in_table:
                    is_lost |= ~_has_answer(name, their_ids, updates)
            people_by_file[file] += int(is_lost.sum())
    return +people_by_file


def _has_answer(name: str, ids: pl.Series, updates: Sequence[Update]) -> Bools:
    has_answer = np.zeros(len(ids), dtype=bool)
    for update in updates:
        rows = update.index.rows_of(ids)
        is_listed = rows != NO_ROW
        if name in update.cells.columns:
            has_answer[is_listed] |= update.cells[name].gather(rows[is_listed]).is_not_null().to_numpy()
        elif is_listed.any():
            has_answer[is_listed] |= is_stated(update.as_read.at(rows[is_listed]), name)
    return has_answer
