"""What only the whole file can show: columns that are wrong as a whole, and ids that repeat."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lungrisk.errors import ErrorKind, InputError
from lungrisk.files.cells import as_text, is_number
from lungrisk.files.mapping import MappedColumn, ids_of, variable_for
from lungrisk.files.table import Table
from lungrisk.files.wrong_columns import explain
from lungrisk.models.catalogue import known_variables, own_variables
from lungrisk.people.batch import People
from lungrisk.people.column_checks import ColumnCounts, Finding
from lungrisk.people.dates import read_date
from lungrisk.people.own_numbers import is_own_number
from lungrisk.people.ranges import range_columns, variable_behind
from lungrisk.progress import step
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.problems import ColumnProblem, ProblemKind, refuse_problems
from lungrisk.scoring.request import Request
from lungrisk.wording import counted, listed

# What `impute` writes: the number of each set, and of each person.
SET_COLUMN, PERSON_COLUMN = "imputation", "row"


@dataclass
class FileCounts:
    columns: ColumnCounts = field(default_factory=ColumnCounts)
    # Eight bytes for each person, however long an id is.
    id_hashes: list[NDArray[np.uint64]] = field(default_factory=list)

    @classmethod
    def of_batch(
        cls, plan: Plan, ids: tuple[str, ...], frame: pl.DataFrame, as_read: People, kept: pl.DataFrame
    ) -> "FileCounts":
        """`kept` are the rows that --where keeps."""
        counts = cls()
        people = as_read.copy()
        for source in _columns_in_expressions(plan):
            people.values[source.variable.name] = source.read(frame, plan.mapping.styles)
        counts.columns.add(people, (source.variable for source in _sources(plan)))
        if ids:
            counts.id_hashes.append(_comparable_ids(ids_of(kept, ids)).hash().to_numpy())
        return counts

    def absorb(self, other: "FileCounts") -> None:
        self.columns.absorb(other.columns)
        self.id_hashes += other.id_hashes

    def repeated_ids(self) -> int:
        """The rows whose id an earlier row has."""
        hashes = np.concatenate([np.empty(0, np.uint64), *self.id_hashes])
        # This frees the batches' own arrays.
        self.id_hashes = [hashes]
        hashes.sort()
        return int(np.count_nonzero(hashes[1:] == hashes[:-1]))


def _comparable_ids(ids: pl.Series) -> pl.Series:
    if ids.dtype.is_integer():
        return ids.drop_nulls()
    text = as_text(ids)
    # An NHS number is typed with and without its spaces. Looking for one is quicker than removing none.
    if " " in text.str.join("").item():
        text = text.str.replace_all(" ", "", literal=True)
    return text.filter(text != "")


def _columns_in_expressions(plan: Plan) -> list[MappedColumn]:
    """The file's own columns that expressions read as numbers, dates or conditions."""
    read_as_values = [part for part in plan.file_references if part.type != "text" and not part.test]
    variables = {variable.name: variable for variable in map(variable_for, read_as_values)}
    return [MappedColumn(variable, name) for name, variable in variables.items() if name not in plan.mapping.sources]


def _sources(plan: Plan) -> list[MappedColumn]:
    return [*_columns_in_expressions(plan), *plan.mapping.sources.values()]


def person_columns(table: Table, plan: Plan) -> tuple[str, ...]:
    """Those that tell one person from another."""
    if plan.mapping.id_columns:
        return plan.mapping.id_columns
    is_stacked = SET_COLUMN in table.columns and PERSON_COLUMN in table.columns
    return (PERSON_COLUMN,) if is_stacked else ()


def count_batch(plan: Plan, ids: tuple[str, ...], frame: pl.DataFrame) -> FileCounts:
    as_read = plan.mapping.read(frame)
    kept = plan.prepare(frame, as_read).frame if ids and plan.where is not None else frame
    return FileCounts.of_batch(plan, ids, frame, as_read, kept)


@step("Checking the columns")
def count_file(table: Table, plan: Plan) -> FileCounts:
    counts = FileCounts()
    ids = person_columns(table, plan)
    for batch in table.mapped([*plan.columns, *ids], partial(count_batch, plan, ids)):
        counts.absorb(batch)
    return counts


def wrong_columns(plan: Plan, request: Request, counts: FileCounts) -> dict[str, tuple[MappedColumn, Finding]]:
    """By variable."""
    findings = ((source, _finding(source, plan, request, counts.columns)) for source in _sources(plan))
    return {source.variable.name: (source, finding) for source, finding in findings if finding is not None}


def _finding(source: MappedColumn, plan: Plan, request: Request, counts: ColumnCounts) -> Finding | None:
    variable, entry = source.variable, source.entry
    is_in_use = variable_behind(variable) in plan.in_use
    # An expression, or a layout for a known data set, has said what the column holds.
    is_explained = source.column is None or (
        request.layout.knows_every_column and variable.name in request.layout.entries
    )
    closely = (is_in_use or source.is_by_usual_name) and not is_explained
    finding = counts.finding(variable, closely=closely, has_unit=entry.scale is not None, codes=_stated_codes(source))
    if finding is not None and variable.is_event and not plan.reads_outcomes:
        # Beside a score it only gives a note; and a date that is far ahead excludes nobody.
        return finding if request.decides and (finding.code or 0) <= variable.high else None
    return finding


def _stated_codes(source: MappedColumn) -> list[float]:
    """The values whose meaning the layout gives."""
    if source.variable.kind == "date":
        return [read_date(code) for code in source.entry.codes]
    return [float(code) for code in source.entry.codes if is_number(code)]


def column_problems(table: Table, plan: Plan, request: Request, counts: FileCounts) -> dict[str, ColumnProblem]:
    """By variable. A usual name is no reason to stop for a variable that is not in use."""
    declared = known_variables() | own_variables(chosen.model for chosen in (*(request.models or ()), *request.extras))
    declared |= range_columns(declared)
    return {
        name: ColumnProblem(
            ProblemKind.WRONG_AS_A_WHOLE,
            explain(finding, source, table, plan.mapping.styles, is_extra=name not in declared),
            (name,),
            tuple(source.columns),
            finding,
        )
        for name, (source, finding) in wrong_columns(plan, request, counts).items()
        if name in plan.in_use or not source.is_by_usual_name
    }


def refuse_heaped_codes(table: Table, plan: Plan, source: MappedColumn) -> None:
    """For a user's own number that no model reads, such as a marker."""
    if source.column is None or not is_own_number(source.variable):
        return
    counts, styles = ColumnCounts(), plan.mapping.styles
    for values in table.mapped([source.column], partial(source.read, styles=styles)):
        counts.add(People(values.size, {source.variable.name: values}), [source.variable])
    finding = counts.finding(source.variable, closely=True, has_unit=True, codes=_stated_codes(source))
    if finding is not None and finding.code is not None:
        is_extra = source.variable.name not in known_variables() | own_variables(model.model for model in plan.models)
        raise InputError(explain(finding, source, table, styles, is_extra=is_extra))


def refuse_wrong_columns(table: Table, plan: Plan, request: Request, counts: FileCounts) -> None:
    refuse_problems(column_problems(table, plan, request, counts))


def refuse_repeated_ids(table: Table, plan: Plan, request: Request, counts: FileCounts) -> None:
    repeats = 0 if request.allow_repeated_ids else counts.repeated_ids()
    if not repeats:
        return
    if SET_COLUMN in table.columns:
        cure = 'These look like the sets that `impute` writes. Give the original file, or add --where "imputation = 0".'
    else:
        cure = "Keep one row for each person; `lungrisk check` shows the rows."
    column = listed(person_columns(table, plan))
    raise InputError(
        f"{table.name} has {counted(repeats, 'row')} with the id of an earlier row, in column {column}. "
        "One person would count as several.",
        f"{cure} If each row really is another person, add --allow-repeated-ids.",
        kind=ErrorKind.REPEATED_IDS,
        column=person_columns(table, plan)[0],
    )
