"""Read and check a file of answers, such as a call sheet that has come back."""

import hashlib
from dataclasses import replace

import numpy as np
import polars as pl

from lungrisk.arrays import Bools
from lungrisk.errors import ErrorKind, InputError, UsageError
from lungrisk.expressions.tree import column_of
from lungrisk.files.ids import IdIndex, ids_as_text
from lungrisk.files.layouts.layout import Entry, Layout
from lungrisk.files.mapping import ColumnMapping, file_references, id_columns
from lungrisk.files.matching import map_columns
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import ROW, Table
from lungrisk.models.catalogue import known_variables, own_variables
from lungrisk.people.annotations import EXCLUSION, SAYS_NOT_EXCLUDED, STATED_EXCLUSION
from lungrisk.people.batch import People
from lungrisk.people.checks import reject_not_allowed
from lungrisk.people.exclusions import EXCLUSIONS
from lungrisk.people.variable import MISSING_WORDS, plain_name, squashed
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.scoring.file_checks import column_problems, count_file
from lungrisk.scoring.header_checks import problems_of_an_update
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.planning import with_date_orders
from lungrisk.scoring.problems import refuse_problems
from lungrisk.scoring.request import Request
from lungrisk.scoring.typed import ONLY_IN_A_COHORT
from lungrisk.scoring.unread_columns import columns_not_read, columns_read
from lungrisk.scoring.updates import Update
from lungrisk.selection.answers_used import UpdateAsTyped, typed_answers
from lungrisk.selection.call_outcomes import refuse_misplaced_exclusions, with_exclusions_understood
from lungrisk.selection.call_sheet import ANSWERED_ON, NOTES, QUESTIONS, TO_ASK, is_for_the_caller
from lungrisk.wording import SentenceWithCounts, counted, people_count

# In a column such as `status`, "declined" is an answer.
_NO_ANSWER = sorted(MISSING_WORDS - {"declined", "refused"})
_YEARS_OF_QUITTING = (1900, 2200)


def columns_to_add(table: Table, answers: Table, request: Request) -> list[str]:
    """The update's own columns that the table lacks, and that a condition or `--keep` may name."""
    conditions = [rule.condition for rule in (*request.rules, *request.exclusions)]
    spoken_of = plain_name(" ".join([*conditions, request.where or "", *request.keep]))
    present = {*map(plain_name, table.columns), ANSWERED_ON, EXCLUSION}
    names = {column: plain_name(column) for column in answers.columns}
    known = request.known_columns
    return [column for column, name in names.items() if name in spoken_of and name not in present and name not in known]


def read_update(answers: Table, layout: Layout, table: Table, plan: Plan, request: Request) -> tuple[Update, list[str]]:
    """With what the summary says of it. `layout` is the update's own; the rest are of the main table."""
    require_ids(table, plan)
    if request.allow_repeated_ids:
        raise UsageError(
            "With --allow-repeated-ids, an answer could be anyone's.",
            "Give each person an id of their own.",
            kind=ErrorKind.ANSWERS_FOR_REPEATED_IDS,
        )
    is_call_sheet = QUESTIONS in map(plain_name, answers.columns)
    own_columns = _own_columns(answers, table, plan, request)
    answers = _with_years_of_quitting(_without_prompts(answers, own_columns))
    if is_call_sheet or not layout.name:
        answers = with_exclusions_understood(answers)
    layout = _with_id_and_date(layout, answers, plan, table.name)
    variables = known_variables() | plan.mapping.variables | own_variables(chosen.model for chosen in plan.results)
    mapping = map_columns(ColumnNames(answers, layout.spelling), layout, variables).without(ONLY_IN_A_COHORT)
    mapping = replace(mapping, annotations=_exclusion_columns(mapping))
    if not layout.name:
        _refuse_columns_of_the_layout(answers, mapping, plan, is_call_sheet=is_call_sheet)
    if is_call_sheet or not layout.name:
        _refuse_lost_exclusions(answers, mapping, plan, is_call_sheet=is_call_sheet)
    answers = _without_notes(answers, mapping, list(own_columns.values()))

    its_request = replace(request, layout=layout)
    its_plan = replace(plan, mapping=mapping, in_file=frozenset(mapping.given), where=None, assumptions=())
    absent = [column for column in its_plan.columns if column not in answers.columns]
    complete = answers.with_empty_columns(absent)
    its_plan = replace(its_plan, mapping=with_date_orders(its_plan, its_request, complete.sample(its_plan.columns)))
    refuse_problems(problems_of_an_update(complete, its_request, its_plan, variables, absent))
    if problems := column_problems(complete, its_plan, its_request, count_file(complete, its_plan)):
        cure = f"That column is in an update, whose layout follows its name: --update {answers.name}::my.toml"
        refuse_problems({name: replace(problem, answers=answers.name) for name, problem in problems.items()}, cure)
    update = _held(answers, its_plan.mapping, list(own_columns.values()))
    unread = [column for column in answers.columns if column not in {*its_plan.columns, *mapping.id_columns}]
    # The sheet's own date needs no explaining.
    shown = mapping.without({"baseline_date"}) if ANSWERED_ON in answers.columns else mapping
    remarks = [columns_read(shown), *columns_not_read([name for name in unread if name not in update.cells.columns])]
    return update, [_account(update, table, plan), *(f"  {remark}" for remark in remarks)]


def require_ids(table: Table, plan: Plan) -> None:
    if not plan.mapping.id_columns:
        raise InputError(
            f"{table.name} has no id, so no answer can be matched to its people.",
            'Add a column id, or name one in a layout: id = "my_id".',
            kind=ErrorKind.NO_ID,
        )


def _own_columns(answers: Table, table: Table, plan: Plan, request: Request) -> dict[str, str]:
    """Those that a condition reads, or that `--keep` copies, with their names in the main table."""
    conditions = [plan.where, *(rule.condition for rule in plan.conditions)]
    wanted = {plain_name(column_of(reference)) for reference in file_references(conditions)}
    wanted.update(map(plain_name, table.columns if "all" in request.keep else request.keep))
    in_table = {plain_name(column): column for column in table.columns if column not in plan.mapping.id_columns}
    known = request.known_columns
    names = {column: plain_name(column) for column in answers.columns}
    return {
        column: in_table[name]
        for column, name in names.items()
        if name in wanted & in_table.keys()
        if name not in known
    }


def _without_prompts(answers: Table, own_columns: dict[str, str]) -> Table:
    """Without what a call sheet tells the caller, which must not come back as an answer."""
    kept = [column for column in answers.columns if column in own_columns or not is_for_the_caller(column)]
    text = pl.selectors.string()
    # An answer may have been typed after the question mark.
    typed = text.str.strip_chars().str.strip_prefix(TO_ASK).str.strip_chars()
    says_nothing = typed.str.to_lowercase().is_in(_NO_ANSWER)
    frame = answers.frame.select(kept).with_columns(pl.when(~says_nothing).then(typed))
    styles = {own_columns.get(column, column): style for column, style in answers.styles.items()}
    return replace(answers, frame=frame.rename(own_columns), styles=styles)


def _with_years_of_quitting(answers: Table) -> Table:
    """Asked how long ago they stopped, people say "in 2015"."""
    names = ColumnNames(answers)
    column, date_column = names.find("quit_years"), names.find("quit_date")
    if column is None:
        return answers
    is_a_year = pl.col(column).cast(pl.Float64, strict=False).is_between(*_YEARS_OF_QUITTING).fill_null(False)
    if not answers.frame.select(is_a_year.any()).collect().item():
        return answers
    dates: pl.Expr = pl.when(is_a_year).then(
        pl.col(column).cast(pl.Float64, strict=False).cast(pl.Int64, strict=False).cast(pl.String)
    )
    if date_column:
        dates = pl.coalesce(pl.col(date_column).cast(pl.String), dates)
    frame = answers.frame.with_columns(dates.alias(date_column or "quit_date"), pl.when(~is_a_year).then(column))
    return replace(answers, frame=frame)


def _with_id_and_date(layout: Layout, answers: Table, plan: Plan, table_name: str) -> Layout:
    names, main_ids = ColumnNames(answers), plan.mapping.id_columns
    if not layout.id and not names.find("id") and all(map(names.find, main_ids)):
        layout = replace(layout, id=main_ids)
    ids = id_columns(names, layout)
    # Two kinds of number, such as the practice's and the hospital's, could match by chance.
    if not ids or not (layout.id or [*map(squashed, ids)] in (["id"], [*map(squashed, main_ids)])):
        raise InputError(
            f"{answers.name} has no column id or {main_ids[0]}, so its answers cannot be matched to the people of "
            f"{table_name}. Give that name to the column with their ids."
        )
    if names.find(ANSWERED_ON) and "baseline_date" not in layout.entries:
        layout = replace(layout, entries={**layout.entries, "baseline_date": Entry((ANSWERED_ON,))})
    return layout


def _exclusion_columns(mapping: ColumnMapping) -> dict[str, str]:
    wanted = (EXCLUSION, "review_on") if EXCLUSION in mapping.annotations else ()
    return {name: column for name, column in mapping.annotations.items() if name in wanted}


def _refuse_columns_of_the_layout(answers: Table, mapping: ColumnMapping, plan: Plan, *, is_call_sheet: bool) -> None:
    """The main file's layout does not apply to an update, so a column that needs it would be lost or misread."""
    in_update = {plain_name(column) for column in answers.columns} - {NOTES}
    if is_call_sheet:
        in_update.discard(EXCLUSION)
    for column in plan.mapping.exclusion_column_names:
        if plain_name(column) in in_update - {EXCLUSION}:
            raise InputError(
                f"{answers.name} has the column {column}, from which the layout gives {EXCLUSION}.",
                f"If it is written as in the main file, add a layout that reads it: --update {answers.name}::my.toml. "
                "If it holds something else, rename it notes.",
                kind=ErrorKind.ANSWERS_NEED_THE_LAYOUT,
            )
    for name, source in plan.mapping.sources.items():
        is_lost = name not in mapping.sources and name not in ONLY_IN_A_COHORT
        is_misread = (source.expression is not None or source.entry.scale is not None) and not is_call_sheet
        for column in source.columns:
            if plain_name(column) in in_update and (is_lost or is_misread):
                raise InputError(
                    f"{answers.name} has the column {column}, from which the layout gives {name}.",
                    f"If it is written as in the main file, add the layout to its name: --update "
                    f"{answers.name}::my.toml. If it holds {name} in lungrisk's own terms, add an empty column named "
                    f"{QUESTIONS}, as a call sheet has.",
                    kind=ErrorKind.ANSWERS_NEED_THE_LAYOUT,
                )


def _refuse_lost_exclusions(answers: Table, mapping: ColumnMapping, plan: Plan, *, is_call_sheet: bool) -> None:
    of_events = {name for exclusion in EXCLUSIONS for name in (exclusion.flag, exclusion.date)}
    conditions = file_references(exclusion.as_written.condition for exclusion in plan.exclusions)
    read = [column for column in map(column_of, conditions) if column in answers.columns]
    read += mapping.exclusion_column_names
    questions: list[str] = []
    for name, source in mapping.sources.items():
        (read if name in of_events else questions).extend(source.columns)
    of_the_rule = map(column_of, plan.file_references)
    known = {*read, *questions, *of_the_rule, *mapping.id_columns}
    notes = [name for name in answers.columns if name not in known and (is_call_sheet or plain_name(name) == NOTES)]
    refuse_misplaced_exclusions(answers, mapping.id_columns, questions=questions, notes=notes, read=read)


def _without_notes(answers: Table, mapping: ColumnMapping, own_columns: list[str]) -> Table:
    read = {*own_columns, *mapping.annotation_columns}
    read.update(column for source in mapping.sources.values() for column in source.columns)
    notes = [column for column in answers.columns if plain_name(column) == NOTES and column not in read]
    return replace(answers, frame=answers.frame.drop(notes))


def _held(answers: Table, mapping: ColumnMapping, own_columns: list[str]) -> Update:
    read = [column for source in mapping.sources.values() for column in source.columns]
    read += mapping.annotation_columns
    columns = list(dict.fromkeys([*mapping.id_columns, *read, *own_columns]))
    frame = answers.numbered(columns).collect(optimizations=answers.optimizations)
    as_read = mapping.read(frame)
    cells = [frame[column] for column in own_columns]
    if EXCLUSION in mapping.annotations:
        words = mapping.annotation(EXCLUSION, frame)
        is_stated = ~as_read.unknown(STATED_EXCLUSION)
        as_read.values[SAYS_NOT_EXCLUDED] = (words.is_not_null().to_numpy() & ~is_stated).astype(float)
        # `--keep` or a condition may have named it too.
        cells = [*(column for column in cells if column.name != EXCLUSION), words.alias(EXCLUSION)]
    ids = ids_as_text(frame, mapping.id_columns)
    has_answers = _has_answers(as_read, mapping, cells)
    undated = frame[ROW].filter(pl.Series(has_answers & VARIABLES["baseline_date"].disallows(as_read["baseline_date"])))
    if len(undated):
        raise InputError(
            f"The date of the answers in row {undated[0] + 1:,} of {answers.name} cannot be read. Write it as "
            "2026-04-14, and put any remark in another column."
        )
    without_id = frame[ROW].filter(ids.is_null() & pl.Series(has_answers))
    if len(without_id):
        raise InputError(
            f"Row {without_id[0] + 1:,} of {answers.name} has answers but no id. Add it, or remove the row."
        )
    return UpdateAsTyped(
        typed=typed_answers(frame, mapping, cells),
        name=answers.paths[0].name if answers.paths else answers.name,
        sha256=hashlib.sha256(frame.drop(ROW).write_csv().encode()).hexdigest(),
        paths=answers.paths,
        index=IdIndex.of(ids.set(pl.Series(~has_answers), None), answers.name),
        variables=mapping.variables,
        as_read=as_read,
        cells=pl.DataFrame(cells),
        styles=mapping.styles,
    )


def _has_answers(as_read: People, mapping: ColumnMapping, cells: list[pl.Series]) -> Bools:
    rows = np.zeros(as_read.size, dtype=bool)
    for name in mapping.sources.keys() - {"baseline_date"}:
        rows |= ~as_read.unknown(name) | as_read.has_range(name)
    for column in cells:
        rows |= column.is_not_null().to_numpy()
    return rows


def _account(update: Update, table: Table, plan: Plan) -> str:
    answered = len(update.index.sorted_ids)
    if not answered:
        return f"{update.name} has no answers yet."
    text = f"{update.name} has answers for {people_count(answered)}."
    if unknown := answered - int(update.index.found_in(table, plan.mapping.id_columns).sum()):
        text += f" Not used: {counted(unknown, 'id')} that {table.name} does not have."
    checked = update.as_read.copy()
    reject_not_allowed(checked, update.variables.values())
    if faults := sum(int(checked.marked(name, "impossible").sum()) for name in checked.remarks):
        text += f" Unreadable or impossible, and so unknown: {counted(faults, 'answer')}."
    warning = ""
    if "baseline_date" not in update.variables and "baseline_date" in plan.in_file:
        warning = f" It has no column {ANSWERED_ON}, so they are taken to be of the day of assessment."
    return SentenceWithCounts(text + warning, f"{update.name} has answers.{warning}")
