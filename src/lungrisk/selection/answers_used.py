"""The column `answers_used`, as in "calls.csv: bmi=24, copd=yes; letters.csv: asbestos=no"."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from lungrisk.files.cells import as_text, by_labels
from lungrisk.files.mapping import ColumnMapping
from lungrisk.files.table import PLAIN
from lungrisk.people.ranges import variable_behind
from lungrisk.people.variable import plain_name
from lungrisk.scoring.plan import Plan, Scored
from lungrisk.scoring.updates import Update, UpdatedRows, oldest_first, with_update_rows

# A date also counts as an answer about the span since.
_DATE_BEHIND = {"quit_years": "quit_date", "age": "birth_date"}


@dataclass(frozen=True, kw_only=True)
class UpdateAsTyped(Update):
    # The text of each answer, by the name of its variable or column.
    typed: pl.DataFrame


def typed_answers(frame: pl.DataFrame, mapping: ColumnMapping, other_cells: list[pl.Series]) -> pl.DataFrame:
    """A column with another name may have another unit, so its name follows the value."""
    parts: dict[str, list[pl.Series]] = {}
    for source in mapping.sources.values():
        name = variable_behind(source.variable)
        for column in source.columns:
            text = as_text(by_labels(frame[column], mapping.styles.get(column, PLAIN)))
            label = source.unit if plain_name(column) == name else column
            parts.setdefault(name, []).append(text + f" ({label})" if label else text)
    parts |= {cells.name: [as_text(cells)] for cells in other_cells}
    return pl.DataFrame({name: _without_separators(_joined(texts, " ")) for name, texts in parts.items()})


def _without_separators(text: pl.Series) -> pl.Series:
    return text.str.replace_all(r"[,;:\s]*(\s|[,;:]$)", " ").str.strip_chars()


def _joined(texts: list[pl.Series], separator: str) -> pl.Series:
    columns = pl.DataFrame({str(number): text for number, text in enumerate(texts)})
    return columns.select(pl.concat_str(pl.all(), separator=separator, ignore_nulls=True)).to_series().replace("", None)


def answers_used(plan: Plan, scored: Scored) -> pl.Series:
    people = scored.people
    frame = with_update_rows(scored.prepared.frame, plan.updates, plan.mapping.id_columns)
    updated = list(oldest_first(frame, plan.updates))
    by_file: dict[str, list[pl.Series]] = {}
    for name in sorted(people.remarks):
        for reason, rows in people.notes_on(name, "answered"):
            file = str(reason.value)
            answers = (f"{name}=" + _typed_in(file, name, updated, people.size)).fill_null(name)
            is_shown = pl.Series(rows)
            if name in _DATE_BEHIND:
                is_shown &= (answers != name) | _typed_in(file, _DATE_BEHIND[name], updated, people.size).is_null()
            by_file.setdefault(file, []).append(answers.set(~is_shown, None))
    lists = [f"{file}: " + _joined(answers, ", ") for file, answers in sorted(by_file.items())]
    return _joined(lists, "; ") if lists else _empty(people.size)


def _empty(size: int) -> pl.Series:
    return pl.Series(dtype=pl.String).extend_constant(None, size)


def _typed_in(file: str, name: str, updated: list[UpdatedRows], size: int) -> pl.Series:
    """Files in two folders may share a name, and then the later answer holds."""
    text = _empty(size)
    for part in updated:
        update = part.update
        if isinstance(update, UpdateAsTyped) and update.name == file and name in update.typed.columns:
            cells = update.typed[name].gather(part.rows_in_update)
            text = _empty(size).scatter(np.flatnonzero(part.rows), cells).fill_null(text)
    return text


def names_by_file(cell: str) -> Iterator[tuple[str, list[str]]]:
    """What a cell of the column lists."""
    for part in cell.split("; "):
        file, separator, answers = part.rpartition(": ")
        if separator:
            yield file, [answer.partition("=")[0] for answer in answers.split(", ")]
