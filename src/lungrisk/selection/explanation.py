"""`--explain`: finding one person, and all that their decision rests on."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import polars as pl

from lungrisk.errors import InputError
from lungrisk.expressions.possibilities import PossibleResult
from lungrisk.expressions.tree import FILE_COLUMN, Call, Constant, Node, Reference, column_of, references
from lungrisk.files.ids import ids_as_text, refuse_near_misses
from lungrisk.files.mapping import file_references
from lungrisk.files.table import ROW, Table
from lungrisk.models.catalogue import known_variables, own_variables
from lungrisk.models.model import ModelAt
from lungrisk.people.annotations import EXCLUSION, RECORDS_NOTE, STATED_EXCLUSION
from lungrisk.people.batch import People
from lungrisk.people.exclusions import EXCLUSIONS, is_excluded, undated_outcomes
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.scoring.input_bounds import AMOUNTS, HISTORY
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.results import ResultColumns
from lungrisk.scoring.rule_bounds import RuleBounds
from lungrisk.selection.decisions import Evaluated
from lungrisk.selection.input_sources import Cell, Ends, InputTracer, TracedInput, reasons_on
from lungrisk.selection.output import decision_frame
from lungrisk.selection.reasons import checklist, compared_with_a_number
from lungrisk.selection.run import SelectionRun
from lungrisk.selection.selector import Selector

# Of the rows that share an id.
MOST_ROWS = 10
_ROW_NUMBER = re.compile(r"row ([0-9]{1,15})")


@dataclass(frozen=True, kw_only=True)
class ConditionOutcome:
    # None if it is open.
    holds: bool | None
    # `and`, `or` or `not`, with its parts; or else the words for one condition.
    operator: str = ""
    parts: list["ConditionOutcome"] = field(default_factory=list)
    words: str = ""
    # By the key of each variable, risk or column that it reads: all that the rest of the record leaves possible.
    values: dict[str, Ends | None] = field(default_factory=dict)
    # The number that it compares its one value with.
    limit: float | None = None


@dataclass(frozen=True, kw_only=True)
class ExclusionOutcome:
    name: str
    # None if it is open.
    holds: bool | None
    # That of an `--exclude`, as it was written.
    condition: str = ""
    # Of a built-in one: whether the file can show it at all, whether this record says anything, and any doubt.
    is_in_file: bool = True
    is_recorded: bool = True
    has_lapsed: bool = False
    doubts: list[Reason] = field(default_factory=list)


@dataclass(frozen=True)
class ModelOutcome:
    model: ModelAt
    # None if the model gives no result.
    risk: Ends | None
    notes: list[Reason]


@dataclass(frozen=True, kw_only=True)
class ExplainedRow:
    # From 1, without the header.
    row: int
    # The person's row of `select`, by column. None if `--where` leaves them out.
    output: dict[str, Any] | None
    is_where_unknown: bool = False
    reasons: list[Reason] = field(default_factory=list)
    # Days since 1970.
    assessed_on: float | None
    conditions: ConditionOutcome | None = None
    exclusions: list[ExclusionOutcome] = field(default_factory=list)
    models: list[ModelOutcome] = field(default_factory=list)
    inputs: dict[str, TracedInput]
    # By column: those that a condition reads and that are no variable.
    cells: dict[str, Cell]
    # The inputs of the rule, the models and `--exclude` that are assumed, or 0 for want of a code.
    assumed: list[str] = field(default_factory=list)
    records_note: str | None = None
    # Under a capacity that is filled: the result of each ranking model that equals the last place's priority.
    last_place: list[tuple[ModelAt, float]] = field(default_factory=list)

    @property
    def decision(self) -> str | None:
        return None if self.output is None else str(self.output["decision"])


def find_rows(person_id: str, table: Table, plan: Plan) -> tuple[pl.DataFrame, int]:
    """The first rows with exactly this id, and how many there are. `row 12` is that row, unless it is an id."""
    id_columns = plan.mapping.id_columns
    columns = [*id_columns, *plan.columns]
    wanted = ids_as_text(pl.DataFrame({"id": [person_id]}), ("id",))
    if id_columns:
        rows, count = _gathered(table.mapped(columns, partial(_with_id, wanted[0], id_columns)))
        if count:
            return rows, count
    numbered = _ROW_NUMBER.fullmatch(person_id.strip())
    if numbered:
        rows, count = _gathered(table.mapped(columns, partial(_in_row, int(numbered[1]))))
        if not count:
            raise InputError(f"{table.name} has no {numbered[0]}. Its people are in rows 1 to {table.count():,}.")
        return rows, count
    if not id_columns:
        raise InputError(
            f'{table.name} has no column id, so --explain cannot find anyone. Name it in a layout: id = "my_id". '
            'Or count the people from 1, without the header: --explain "row 12".'
        )
    for ids in table.mapped(list(id_columns), partial(ids_as_text, id_columns=id_columns)):
        refuse_near_misses(ids, table.name, wanted, "--explain")
    raise InputError(
        f"Nobody in {table.name} has the id {person_id!r}. Give it whole, as in the column id of the output. "
        "If it is right, that person is not in the file, and was never considered."
    )


def _with_id(person_id: str | None, id_columns: tuple[str, ...], frame: pl.DataFrame) -> pl.DataFrame:
    return frame.clear() if person_id is None else frame.filter(ids_as_text(frame, id_columns) == person_id)


def _in_row(number: int, frame: pl.DataFrame) -> pl.DataFrame:
    return frame.filter(frame[ROW].cast(pl.Int64) + 1 == number)


def _gathered(batches: Iterable[pl.DataFrame]) -> tuple[pl.DataFrame, int]:
    rows, count = pl.DataFrame(), 0
    for batch in batches:
        count += batch.height
        if batch.height and rows.height < MOST_ROWS:
            rows = pl.concat([rows, batch], how="diagonal").head(MOST_ROWS)
    return rows, count


def explain_row(frame: pl.DataFrame, selector: Selector) -> ExplainedRow:
    """`frame` is one row of the table. It is decided by the same steps as in any batch."""
    plan = selector.plan
    selected = SelectionRun(selector).select(frame)
    scored, evaluated = selected.scored, selected.evaluated
    if not scored.people.size:
        return _left_out(frame, plan, is_where_unknown=scored.prepared.where_unknown > 0)
    output = decision_frame(selector, ResultColumns((), {}, numbers_rows=False), selected)
    tracer = InputTracer(plan, frame, _with_stand_ins_used(scored.people, evaluated))
    own_columns = [*map(column_of, file_references(rule.condition for rule in plan.conditions))]
    annotations = plan.mapping.annotations
    cells = [*map(tracer.cell_with_answer, own_columns)]
    exclusion_columns = [_exclusion_column(tracer), *plan.mapping.exclusion_column_names, plan.mapping.lapse_column]
    of_exclusion = map(tracer.cell_with_answer, filter(None, exclusion_columns))
    cells += [cell for cell in of_exclusion if cell.text or cell.answer]
    inputs = _traced_inputs(tracer, _names_of_inputs(tracer))
    cutoff = selector.cutoff
    return ExplainedRow(
        row=frame[ROW][0] + 1,
        output=output.drop(ROW).row(0, named=True),
        reasons=list(dict.fromkeys(reason for reason, rows in selected.decided.reasons if rows[0])),
        assessed_on=_day_of_assessment(plan, scored.people),
        conditions=_condition_outcome(evaluated.bounds, selector.rule.condition),
        exclusions=[*_built_in_exclusions(tracer), *_own_exclusions(plan, evaluated)],
        models=[_model_outcome(model, evaluated) for model in plan.results],
        inputs=inputs,
        assumed=[name for name, traced in _traced_inputs(tracer, plan.inputs).items() if traced.is_itself_assumed],
        cells={cell.column: cell for cell in cells},
        records_note=tracer.cell(annotations[RECORDS_NOTE]).text if RECORDS_NOTE in annotations else None,
        last_place=[(model, cutoff.priority * threshold) for model, threshold in selector.ranked_by] if cutoff else [],
    )


def _left_out(frame: pl.DataFrame, plan: Plan, *, is_where_unknown: bool) -> ExplainedRow:
    """With the values that `--where` saw, which are those before any assumption."""
    assert plan.where is not None
    unfiltered = replace(plan, where=None, assumptions=())
    tracer = InputTracer(unfiltered, frame, unfiltered.prepare(frame).people)
    names = [reference.key for reference in references(plan.where) if not reference.key.startswith(FILE_COLUMN)]
    return ExplainedRow(
        row=frame[ROW][0] + 1,
        output=None,
        is_where_unknown=is_where_unknown,
        assessed_on=_day_of_assessment(plan, tracer.person),
        inputs=_traced_inputs(tracer, names),
        cells={column: tracer.cell_with_answer(column) for column in map(column_of, file_references([plan.where]))},
    )


def _day_of_assessment(plan: Plan, person: People) -> float | None:
    day = float(person["baseline_date"][0]) if plan.as_of is None else plan.as_of
    return day if math.isfinite(day) else None


def _with_stand_ins_used(person: People, evaluated: Evaluated) -> People:
    """With the inputs that the bounds took from another variable, as emphysema from COPD."""
    person = person.copy()
    for bounds in (evaluated.ranking_bounds, *(applied.bounds for applied in evaluated.exclusions), evaluated.bounds):
        for name in bounds.rule.inputs:
            if any(note.kind is ReasonKind.STAND_IN for note in reasons_on(bounds.people, name, "converted")):
                person.values[name] = bounds.people[name]
                person.remarks[name] = bounds.people.remarks[name]
    return person


def _names_of_inputs(tracer: InputTracer) -> list[str]:
    plan, person = tracer.plan, tracer.person
    names = [name for rule in plan.conditions for name in rule.inputs]
    names += [name for chosen in plan.results for name in chosen.model.inputs]
    if any(name in AMOUNTS and (person.unknown(name)[0] or person.has_range(name)[0]) for name in names):
        # The rest of the history limits what an amount can be.
        history = (tracer.traced(VARIABLES[name]) for name in HISTORY)
        names += [traced.variable.name for traced in history if traced.value and not traced.worked_out_from]
    for exclusion in EXCLUSIONS:
        names += [name for name in (exclusion.flag, exclusion.date) if _is_given(name, tracer)]
    return names + undated_outcomes(plan.in_file)


def _is_given(name: str, tracer: InputTracer) -> bool:
    return name in tracer.plan.mapping.given or bool(tracer.person.marked(name, "answered", "assumed")[0])


def _traced_inputs(tracer: InputTracer, names: Iterable[str]) -> dict[str, TracedInput]:
    """These and all that they were worked out from, in the order in which variables are declared."""
    plan = tracer.plan
    variables = known_variables() | own_variables(chosen.model for chosen in plan.results) | plan.mapping.variables
    variables |= {variable.name: variable for rule in plan.conditions for variable in rule.declarations}
    inputs: dict[str, TracedInput] = {}
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name not in inputs:
            inputs[name] = tracer.traced(variables[name])
            waiting += inputs[name].worked_out_from + inputs[name].could_follow_from
    return {name: inputs[name] for name in variables if name in inputs}


def _ends(possible: PossibleResult) -> Ends | None:
    return None if math.isnan(possible.low[0]) else Ends(float(possible.low[0]), float(possible.high[0]))


def _model_outcome(model: ModelAt, evaluated: Evaluated) -> ModelOutcome:
    risks = evaluated.results.risks[model.column]
    # What is said of an input is said beside that input.
    of_the_model = (ReasonKind.NOT_DEFINED, ReasonKind.NO_RESULT, ReasonKind.CAUTION, ReasonKind.UNVERIFIED)
    notes = [reason for reason, rows in risks.reasons + risks.notes if rows[0] and reason.kind in of_the_model]
    return ModelOutcome(model, _ends(evaluated.risks[model.column]), list(dict.fromkeys(notes)))


def _is_compound(node: Node) -> bool:
    return isinstance(node, Call) and node.operator in ("and", "or")


def _condition_outcome(bounds: RuleBounds, node: Node) -> ConditionOutcome:
    outcome = bounds.condition(node)
    is_open = outcome.can_hold[0] and not outcome.must_hold[0]
    holds = None if is_open else bool(outcome.must_hold[0])
    if isinstance(node, Call) and (_is_compound(node) or (node.operator == "not" and _is_compound(node.arguments[0]))):
        parts = []
        for argument in node.arguments:
            part = _condition_outcome(bounds, argument)
            parts += part.parts if _is_compound(node) and part.operator == node.operator else [part]
        return ConditionOutcome(holds=holds, operator=node.operator, parts=parts)
    ((words, _),) = checklist(bounds, node)
    comparison = compared_with_a_number(node)
    return ConditionOutcome(
        holds=holds,
        words=_words_for_text(node) or words,
        values={reference.key: _possible_values(bounds, reference) for reference in references(node)},
        limit=comparison[2] if comparison else None,
    )


def _words_for_text(node: Node) -> str | None:
    """For a search of one column's text, of which several in a rule would otherwise read alike."""
    match node:
        case Call("=" | "<>" as operator, (Reference() as column, Constant(str(text)))):
            return f"{column_of(column)} {'is' if operator == '=' else 'is not'} {text}"
        case Reference(test=(function, wanted)):
            return f"{column_of(node)} {'has' if function == 'has' else 'starts with'} {' or '.join(wanted)}"
        case Call("not", (argument,)) if words := _words_for_text(argument):
            return f"not: {words}"
    return None


def _possible_values(bounds: RuleBounds, reference: Reference) -> Ends | None:
    if reference.key.startswith(FILE_COLUMN):
        return None
    # A rule reads the age in completed years.
    return _ends(bounds.condition(Call("floor", (reference,), "number") if reference.key == "age" else reference))


def _exclusion_column(tracer: InputTracer) -> str | None:
    is_answered = tracer.person.marked(EXCLUSION, "answered")[0]
    return tracer.plan.mapping.annotations.get(EXCLUSION, EXCLUSION if is_answered else None)


def _built_in_exclusions(tracer: InputTracer) -> Iterator[ExclusionOutcome]:
    person = tracer.person
    has_column = _exclusion_column(tracer) is not None
    for exclusion in EXCLUSIONS:
        holds = bool(is_excluded(person, exclusion)[0])
        doubts = reasons_on(person, exclusion.flag, "doubtful")
        is_in_file = has_column or _is_given(exclusion.flag, tracer) or _is_given(exclusion.date, tracer)
        yield ExclusionOutcome(
            name=exclusion.subject,
            holds=None if doubts and not holds else holds,
            is_in_file=is_in_file or holds or bool(doubts),
            is_recorded=not (person.unknown(exclusion.flag)[0] or person.marked(exclusion.flag, "unrecorded")[0]),
            doubts=doubts,
        )
    if has_column:
        holds = bool(person.marked(EXCLUSION, "excluded")[0])
        doubts = reasons_on(person, EXCLUSION, "doubtful")
        is_stated = not tracer.as_read.unknown(STATED_EXCLUSION)[0]
        yield ExclusionOutcome(
            name="an exclusion on record",
            holds=None if doubts else holds,
            has_lapsed=is_stated and not (holds or doubts),
            doubts=doubts,
        )


def _own_exclusions(plan: Plan, evaluated: Evaluated) -> Iterator[ExclusionOutcome]:
    for checked, applied in zip(plan.exclusions, evaluated.exclusions, strict=True):
        holds = None if applied.is_open[0] else bool(applied.holds[0])
        yield ExclusionOutcome(name=checked.name, holds=holds, condition=checked.as_written.rule.condition)
