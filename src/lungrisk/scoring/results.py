"""The table that `score` gives: which columns it has, and streaming batches into it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from threading import Lock

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Floats, Indices, anyone
from lungrisk.errors import InputError, UsageError
from lungrisk.files.cells import by_labels
from lungrisk.files.mapping import ids_of
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import PLAIN, ROW, Table
from lungrisk.memory import reuse_freed_memory
from lungrisk.people.annotations import EXCLUSION
from lungrisk.people.derivation import with_derivable
from lungrisk.people.reasons import Reason
from lungrisk.people.variable import Variable, plain_name
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.scoring.file_checks import FileCounts
from lungrisk.scoring.model_set import ANSWERS, AnswerColumn, spell_note
from lungrisk.scoring.plan import Plan, Prepared, Scored
from lungrisk.scoring.tally import Tally

_ANSWERS = pl.Series(ANSWERS)
_FLAGS_PER_BYTE = 8


@dataclass(frozen=True)
class ResultColumns:
    """The columns before the results."""

    ids: tuple[str, ...]
    # For each output name: the file's column to copy, or the variable to give as it is read.
    kept: dict[str, str | Variable]
    # Without an id, rows that `--where` has thinned out could not be matched to the input.
    numbers_rows: bool

    @property
    def copied(self) -> dict[str, str]:
        copies = {name: source for name, source in self.kept.items() if isinstance(source, str)}
        return {"id": self.ids[0], **copies} if len(self.ids) == 1 else copies

    @property
    def sources(self) -> list[str]:
        return [*self.ids, *self.copied.values()]

    def leading(self, plan: Plan, prepared: Prepared) -> dict[str, pl.Series]:
        frame = prepared.frame
        out = {ROW: frame[ROW]}
        if self.ids:
            out["id"] = ids_of(frame, self.ids)
        if self.numbers_rows:
            out["row"] = frame[ROW].cast(pl.Int64) + 1
        for name, source in self.kept.items():
            if isinstance(source, str):
                out[name] = plan.with_answers(by_labels(frame[source], plan.mapping.styles.get(source, PLAIN)), frame)
            else:
                out[name] = variable_column(source, prepared.people[name])
        return out


def choose_columns(
    table: Table,
    plan: Plan,
    keep: Iterable[str],
    *,
    has_index: bool = False,
    given: Collection[str] | None = None,
    outdated: Collection[str] = (),
) -> ResultColumns:
    """`given` are the columns that follow, where those are not the plan's results but the people themselves.

    `--keep all` leaves out the `outdated` columns.
    """
    if given is not None:
        worked_out = [EXCLUSION] if plan.mapping.exclusion_columns else []
        # Without them, a later run on the saved table would invite the excluded.
        keep = [*keep, *(column for name, column in plan.mapping.annotations.items() if name not in worked_out)]
    ids = plan.mapping.id_columns
    numbers_rows = plan.where is not None and not ids and not has_index
    columns = ResultColumns(ids, _kept_columns(table, plan, keep, given or (), outdated), numbers_rows)
    names = ["id"] if ids else []
    names += columns.kept
    if numbers_rows:
        names.append("row")
    names += [checked.rule.id for checked in plan.rules]
    if given is None:
        names += [model.column + ending for model in plan.results for ending in ("", "_note")]
    names += [f"{rule_id}_note" for rule_id in plan.noted_rules]
    refuse_repeated_columns(names)
    return columns


def refuse_repeated_columns(names: Iterable[str]) -> None:
    for name, times in Counter(names).items():
        if times > 1:
            raise UsageError(f"The output would have two columns named {name}. Rename one, or do not --keep it.")


def _kept_columns(
    table: Table, plan: Plan, keep: Iterable[str], given: Collection[str], outdated: Collection[str]
) -> dict[str, str | Variable]:
    columns, sources = ColumnNames(table), plan.mapping.sources
    assumed = {assumption.variable.name for assumption in plan.assumptions}
    variables = VARIABLES | plan.mapping.variables
    for update in plan.updates:
        variables |= update.variables
    available = with_derivable(plan.available | assumed).intersection(variables)
    kept: dict[str, str | Variable] = {}
    for name in keep:
        key = plain_name(name)
        # Under a variable's name a user expects its values, not the codes that a layout turns into them.
        is_recoded = (key in sources and sources[key].is_recoded) or key in plan.brought_up_to_date
        if name == "all" and not columns.find(name):
            current = [column for column in _all_columns(table, plan) if column not in outdated]
            kept |= {column: column for column in current if plain_name(column) not in given}
            clashing = kept.keys() & table.clashes
            if clashing:
                raise InputError(table.clashes[min(clashing)])
        elif key in given or (key == "id" and plan.mapping.id_columns):
            continue
        elif key in available and (is_recoded or not columns.find(name)):
            kept[key] = variables[key]
        else:
            column = columns.require(name, available)
            kept[column] = column
    return kept


def _all_columns(table: Table, plan: Plan) -> list[str]:
    """But for one that is copied as the id. An id under a usual name is one of the user's columns like any other."""
    ids = plan.mapping.id_columns
    is_copied = len(ids) == 1 and not plan.mapping.has_usual_id
    return [column for column in table.columns if not (is_copied and column == ids[0])]


def stream_results(
    table: Table,
    columns: ResultColumns,
    tally: Tally,
    counts: FileCounts,
    on_progress: Callable[[int], None] | None = None,
) -> pl.LazyFrame:
    """A query for the results, with each row's position in ROW. Running it fills the tally and the counts."""
    reuse_freed_memory()
    plan = tally.planned.plan
    lock = Lock()
    sources = list(dict.fromkeys(plan.columns + columns.sources))

    def score_batch(frame: pl.DataFrame) -> pl.DataFrame:
        as_read = plan.mapping.read(frame)
        scored = plan.score_prepared(plan.prepare(frame, as_read))
        counted = FileCounts.of_batch(plan, columns.ids, frame, as_read, scored.prepared.frame)
        with lock:
            counts.absorb(counted)
            tally.add(scored)
            if on_progress:
                on_progress(tally.rows_read)
        return result_frame(plan, columns, scored)

    nobody = pl.DataFrame(schema=table.numbered(sources).collect_schema())
    return table.streamed(sources, score_batch, result_frame(plan, columns, plan.score(nobody)).schema)


def result_frame(plan: Plan, columns: ResultColumns, scored: Scored) -> pl.DataFrame:
    out = columns.leading(plan, scored.prepared)
    for name, column in plan.result_columns(scored):
        if isinstance(column, AnswerColumn):
            out[name] = _ANSWERS.gather(column.codes)
        elif isinstance(column, list):
            out[name] = spell_notes(column, scored.people.size)
        else:
            out[name] = pl.Series(column, nan_to_null=True)
    return pl.DataFrame(out)


def variable_column(variable: Variable, values: Floats) -> pl.Series:
    """A variable's values as a user would store them."""
    numbers = pl.Series(values, nan_to_null=True)
    if variable.kind == "category":
        return pl.Series(variable.levels).gather(numbers.cast(pl.UInt32))
    if variable.kind == "date":
        return numbers.cast(pl.Int32).cast(pl.Date)
    return numbers.cast(pl.Int8) if variable.kind == "flag" or variable.whole else numbers


def spell_notes(notes: Sequence[tuple[Reason | str, Bools]], size: int) -> pl.Series:
    """Each row's notes as one text."""
    if not any(anyone(rows) for _, rows in notes):
        return pl.Series(dtype=pl.String).extend_constant(None, size)
    texts, places = distinct_notes(notes, size)
    return pl.Series(texts, dtype=pl.String)[places]


def distinct_notes(notes: Sequence[tuple[Reason | str, Bools]], size: int) -> tuple[list[str | None], Indices]:
    """The text of each set of notes that someone has, and each row's place among them. So each is spelt once."""
    in_words = [(str(reason), rows) for reason, rows in notes if anyone(rows)]
    places, examples = np.zeros(size, dtype=np.intp), np.arange(min(size, 1))
    for start in range(0, len(in_words), _FLAGS_PER_BYTE):
        flags = np.zeros(size, dtype=np.uint8)
        for _, rows in in_words[start : start + _FLAGS_PER_BYTE]:
            flags += flags + rows
        places, examples = renumbered((places << _FLAGS_PER_BYTE) + flags)
    return [spell_note(in_words, row) for row in examples.tolist()], places


def renumbered(codes: Indices) -> tuple[Indices, Indices]:
    """The codes, none negative, as 0, 1, 2 and so on; and a row that has each."""
    highest = codes.max(initial=0)
    if highest > 10 * codes.size:
        _, examples, places = np.unique(codes, return_index=True, return_inverse=True)
        return places, examples
    # A table of the codes is many times quicker than sorting them.
    row_with_code = np.full(highest + 1, -1)
    row_with_code[codes] = np.arange(codes.size)
    is_used = row_with_code >= 0
    return (is_used.cumsum() - 1).take(codes), row_with_code[is_used]
