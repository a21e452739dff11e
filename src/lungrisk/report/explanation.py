"""`--explain`: one person's decision in words."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from lungrisk.criteria.rules import Rule
from lungrisk.expressions.tree import FILE_COLUMN
from lungrisk.files.table import Table
from lungrisk.models.model import ModelAt
from lungrisk.people.dates import spell_date
from lungrisk.people.ranges import limits_of
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CURRENT
from lungrisk.report.person import NOT_A_DEVICE, per_cent, rounded_beside, value_in_words
from lungrisk.scoring.scope import RISK
from lungrisk.selection.explanation import (
    ConditionOutcome,
    ExclusionOutcome,
    ExplainedRow,
    ModelOutcome,
    explain_row,
    find_rows,
)
from lungrisk.selection.input_sources import Cell, Ends, TracedInput
from lungrisk.selection.reasons import in_words
from lungrisk.selection.selector import Selector
from lungrisk.wording import capitalised, first_few, listed, years

_WIDTH = 120
_WIDEST_COLUMN = 44
_LONGEST_CELL = 60
_MOST_CELLS = 4
_HEADLINES = {
    "invite": "INVITE",
    "no": "NO, not invited",
    "ask": "ASK before inviting",
    "excluded": "EXCLUDED",
    "wait": "WAIT for a place",
}
_CONDITION_STATES = {True: "holds", False: "fails", None: "open"}
_EXCLUSION_STATES = {True: "applies", False: "no", None: "open"}
_OPERATORS = {"and": "all of:", "or": "one of:", "not": "the opposite of:"}
_NAMING_ASSUMPTIONS = (ReasonKind.RESTS_ON_ASSUMED, ReasonKind.RESTS_ON_NO_RECORD)
# The source of an input already says these.
_WORKED_OUT = (ReasonKind.TAKEN_FROM, ReasonKind.STAND_IN, ReasonKind.FROM_PARTIAL_DATE)


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why one person has their decision. It prints as that text."""

    person_id: str
    table_name: str
    rule: Rule
    # One, unless ids may repeat. Then these are the first of so many.
    rows: list[ExplainedRow]
    row_count: int

    def __repr__(self) -> str:
        return f"<Explanation by {self.rule.id}: print it>"

    def __str__(self) -> str:
        blocks = []
        if self.row_count > 1:
            shown = "Each follows" if len(self.rows) == self.row_count else f"The first {len(self.rows)} follow"
            blocks.append(_wrapped(f"{self.row_count:,} rows have this id, and are decided apart. {shown}."))
        for row in self.rows:
            blocks += self._blocks(row)
        blocks.append(_wrapped(f"{NOT_A_DEVICE} Symptoms need a doctor, not screening."))
        return "\n\n".join("\n".join(lines) for lines in blocks if lines)

    def _blocks(self, row: ExplainedRow) -> list[list[str]]:
        place = f"row {row.row:,} of {self.table_name}"
        who = capitalised(place) if self.person_id.strip() == f"row {row.row}" else f"Id {self.person_id}, {place}"
        if row.conditions is None:
            why = "unknown, which counts as not met" if row.is_where_unknown else "not met"
            verdict = f"{who}: LEFT OUT. The condition of --where is {why}, so the rule was not applied."
            return [_wrapped(verdict), _section("What --where saw, before any assumption", _input_rows(row))]
        return [
            [line for sentence in _verdict(who, row, self.rule) for line in _wrapped(sentence)],
            [line for sentence in _about_the_rule(self.rule, row) for line in _wrapped(sentence)],
            _conditions(row, row.conditions),
            _section("Other risks", _other_risks(row, row.conditions)),
            _section("Exclusions", [_exclusion_row(exclusion) for exclusion in row.exclusions]),
            _section("Inputs", _input_rows(row)) + _input_notes(row),
        ]


def explanation_of(person_id: str, table: Table, selector: Selector) -> Explanation:
    frame, count = find_rows(person_id, table, selector.plan)
    rows = [explain_row(row, selector) for row in frame.iter_slices(1)]
    return Explanation(person_id, table.name, selector.rule.rule, rows, count)


def _printable(text: str) -> str:
    """A cell could otherwise move the cursor, or start a line of its own."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _wrapped(text: str, start: str = "", indent: int = 2) -> list[str]:
    """All text reaches the screen through here."""
    lines = textwrap.wrap(
        _printable(text), _WIDTH, initial_indent=start, subsequent_indent=" " * indent, break_on_hyphens=False
    )
    return lines or [start.rstrip()]


def _section(title: str, rows: Sequence[tuple[str, str, str]]) -> list[str]:
    """In three columns, of which the last wraps."""
    if not rows:
        return []
    starts = [(_printable(first), _printable(second)) for first, second, _ in rows]
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*starts, strict=True)]
    lines = [f"{title}:"]
    for (first, second), (_, _, last) in zip(starts, rows, strict=True):
        start = f"  {first:{widths[0]}}  {second:{widths[1]}}  "
        lines += _wrapped(last, start, indent=sum(widths) + 6)
    return lines


def _verdict(who: str, row: ExplainedRow, rule: Rule) -> Iterator[str]:
    assert row.output is not None
    output, decision = row.output, row.output["decision"]
    yield f"{who}: {_HEADLINES[decision]}."
    yield f"Reason: {output['reason']}."
    if output["ask_about"]:
        yield f"Ask about: {'; then '.join(map(in_words, output['ask_about'].split(', ')))}."
    if output["depends_on_assumption"] and not any(reason.kind in _NAMING_ASSUMPTIONS for reason in row.reasons):
        yield f"This could change if what was assumed is wrong: {listed(map(in_words, row.assumed))}."
    # Beside another decision, it is the file's own date for an exclusion that has lapsed.
    if output.get("review_on") and decision in ("no", "excluded"):
        yield f"Review on {output['review_on']}, the first day on which this could change."
    if output["eligible_in_years"]:
        yield f"Meets the rule in {years(output['eligible_in_years'])} at the latest, if smoking stays as it is."
    if output.get("rank"):
        yield f"Place in the queue: {output['rank']:,}."
    if row.last_place and decision in ("invite", "wait", "ask"):
        yield _last_place(row)
    if rule.not_asked and decision in ("invite", "wait", "ask"):
        yield f"The programme also asks, and lungrisk does not: {rule.not_asked}."


def _last_place(row: ExplainedRow) -> str:
    needed = []
    for model, result in row.last_place:
        if math.isfinite(result):
            theirs = next(outcome.risk for outcome in row.models if outcome.model.column == model.column)
            beside = [theirs.low] if theirs and not math.isclose(theirs.low, result) else []
            needed.append(f"{_result(model, Ends(result, result), beside)} by {model.model.name}")
    if not needed:
        return "The last places went, in the file's order, to people who have no risk to rank by."
    return f"The last place went at {listed(needed, 'or')}. People are ranked by the lowest that their risk can be."


def _about_the_rule(rule: Rule, row: ExplainedRow) -> Iterator[str]:
    if rule.last_checked:
        yield f"Rule: {rule.name}. Source: {rule.source}. Last checked on {rule.last_checked}."
    else:
        yield f"Rule: {rule.name}, your own: {' '.join(rule.condition.split())}"
    if row.assessed_on is None:
        yield "No day of assessment is given, so the values are taken as they stand."
    else:
        yield f"Assessed as of {spell_date(row.assessed_on)}."


def _single_conditions(condition: ConditionOutcome | None) -> Iterator[ConditionOutcome]:
    if condition is not None and not condition.parts:
        yield condition
    for part in condition.parts if condition else []:
        yield from _single_conditions(part)


def _limits_on(key: str, row: ExplainedRow) -> list[float]:
    """The numbers with which the rule compares a variable or a risk. No rounding may cross one."""
    conditions = _single_conditions(row.conditions)
    return [condition.limit for condition in conditions if key in condition.values and condition.limit is not None]


def _conditions(row: ExplainedRow, whole: ConditionOutcome) -> list[str]:
    parts = whole.parts if whole.operator == "and" else [whole]
    title = "Conditions, of which all must hold" if len(parts) > 1 else "Condition"
    lines = _section(title, [line for part in parts for line in _condition_rows(row, part, depth=0)])
    if any(condition.holds is None for condition in _single_conditions(whole)):
        lines.append("  An open condition holds for some of the values that are possible, and fails for others.")
    return lines


def _condition_rows(row: ExplainedRow, condition: ConditionOutcome, depth: int) -> Iterator[tuple[str, str, str]]:
    state, indent = _CONDITION_STATES[condition.holds], "  " * depth
    if condition.parts:
        yield state, indent + _OPERATORS[condition.operator], ""
        for part in condition.parts:
            yield from _condition_rows(row, part, depth + 1)
        return
    values = {key: _value_in_condition(row, condition, key) for key in condition.values}
    if len(values) > 1:
        values = {key: f"{_subject(row, key)} {value}" for key, value in values.items()}
    yield state, indent + condition.words, "; ".join(values.values())


def _model_of(row: ExplainedRow, key: str) -> ModelOutcome:
    return next(outcome for outcome in row.models if RISK + outcome.model.column == key)


def _subject(row: ExplainedRow, key: str) -> str:
    return _model_of(row, key).model.model.name if key.startswith(RISK) else in_words(key.removeprefix(FILE_COLUMN))


def _value_in_condition(row: ExplainedRow, condition: ConditionOutcome, key: str) -> str:
    if key.startswith(FILE_COLUMN):
        cell = row.cells[key.removeprefix(FILE_COLUMN)]
        return _quoted(cell.answer or cell.text)
    if key.startswith(RISK):
        return _risk(_model_of(row, key), _limits_on(key, row))
    traced, possible = row.inputs[key], condition.values[key]
    if possible is None or (traced.value is None and condition.holds is None):
        return "unknown"
    text = _value(traced.variable, possible, _limits_on(key, row))
    if traced.value is None:
        is_limited = possible != Ends(*limits_of(traced.variable))
        return f"unknown, but the other values allow only {text}" if is_limited else "unknown"
    if traced.is_unrecorded:
        return f"{text}, since no code was recorded"
    return f"{text}, assumed" if traced.is_assumed else text


def _result(model: ModelAt, ends: Ends, limits: Iterable[float]) -> str:
    limits = list(limits)
    low, high = (per_cent(end, limits) if model.is_risk else _number(end, limits, 2) for end in (ends.low, ends.high))
    return low if low == high else f"{low} to {high}"


def _risk(outcome: ModelOutcome, limits: Iterable[float]) -> str:
    model = outcome.model
    if outcome.risk is None:
        text = "no result"
    elif math.isinf(outcome.risk.high - outcome.risk.low):
        text = "unknown"
    elif model.is_risk:
        text = f"{_result(model, outcome.risk, limits)} within {years(model.horizon)}"
    else:
        text = f"{_result(model, outcome.risk, limits)}, as {model.model.scale.words}"
    return f"{text} ({'; '.join(map(str, outcome.notes))})" if outcome.notes else text


def _other_risks(row: ExplainedRow, whole: ConditionOutcome) -> list[tuple[str, str, str]]:
    """Those of `-m` and of `--exclude`."""
    in_rule = {key for condition in _single_conditions(whole) for key in condition.values}
    others = [outcome for outcome in row.models if RISK + outcome.model.column not in in_rule]
    return [(outcome.model.model.name, "", _risk(outcome, ())) for outcome in others]


def _exclusion_row(exclusion: ExclusionOutcome) -> tuple[str, str, str]:
    if not exclusion.is_in_file:
        return "not checked", exclusion.name, "the file has no column for it"
    detail = " ".join(exclusion.condition.split()) or "; ".join(map(str, exclusion.doubts))
    if exclusion.holds is False and not exclusion.is_recorded:
        detail = "none is recorded"
    if exclusion.has_lapsed:
        detail = "it has lapsed"
    return _EXCLUSION_STATES[exclusion.holds], exclusion.name, detail


def _number(value: float, limits: Iterable[float], places: int = 1) -> str:
    return f"{rounded_beside(value, [0, *limits], places)[0]:.15g}"


def _value(variable: Variable, ends: Ends, limits: Iterable[float]) -> str:
    """Without its unit."""
    allowed = ends.allowed_by(variable)
    low, high = allowed.low, allowed.high
    if variable.kind in ("category", "flag"):
        return listed((value_in_words(variable, level) for level in range(int(low), int(high) + 1)), "or")
    if variable.kind == "date":
        return " to ".join(dict.fromkeys(spell_date(end) for end in (ends.low, ends.high) if math.isfinite(end)))
    if ends.is_exact and variable.word_for(low):
        return value_in_words(variable, low)
    if ends.is_exact:
        return _number(ends.low, limits, 2)
    # The bounds give someone who has smoked a tiny amount, in place of 0.
    first, last = (_number(round(end, 8), limits) for end in (low, high))
    if first == last:
        return first
    if high == variable.high:
        return f"{first} or more"
    return f"up to {last}" if math.isinf(ends.low) else f"{first} to {last}"


def _value_with_unit(traced: TracedInput, limits: Iterable[float]) -> str:
    variable = traced.variable
    if traced.value is None:
        return "none" if variable.is_event and not traced.faults else "unknown"
    text = _value(variable, traced.value, limits)
    # "Years smoked" needs none.
    return text if variable.unit in in_words(variable.name) else f"{text} {variable.unit}"


def _quoted(text: str | None) -> str:
    if text is None:
        return "empty"
    return f'"{text}"' if len(text) <= _LONGEST_CELL else f'"{text[:_LONGEST_CELL]}…"'


def _column(cell: Cell) -> str:
    return f"{cell.column} of {cell.joined_file}" if cell.joined_file else cell.column


def _says(cell: Cell) -> str:
    return f"{_column(cell)} {'is' if cell.text is None else 'says'} {_quoted(cell.text)}"


def _before_the_answers(traced: TracedInput) -> str | None:
    if traced.had_no_code:
        return "the record had no code"
    if traced.by_record:
        return f"the record had {_value(traced.variable, traced.by_record, ())}"
    filled = [_quoted(cell.text) for cell in traced.cells if cell.text is not None]
    return f"the record had {first_few(filled, _MOST_CELLS)}" if filled else None


def _what_the_record_says(traced: TracedInput) -> str | None:
    filled_ends = [cell for cell in traced.range_cells if cell.text is not None]
    if traced.is_computed:
        return f"by the layout, where {first_few([*map(_says, traced.cells)], _MOST_CELLS)}"
    if filled_ends and not traced.faults:
        source = f"column{'s' if len(filled_ends) > 1 else ''} {listed(map(_column, filled_ends))}"
        if traced.beside_range is None:
            return source
        return f"{source}, in place of {_number(traced.beside_range, ())}"
    cells = traced.cells + filled_ends or traced.range_cells
    if len(cells) == 1 and _is_as_written(traced, cells[0]):
        return f"column {_column(cells[0])}"
    if traced.worked_out_from and all(cell.text is None for cell in cells):
        return None
    return f"column {'; '.join(map(_says, cells))}" if cells else None


def _is_as_written(traced: TracedInput, cell: Cell) -> bool:
    if cell.text is None or traced.value is None:
        return False
    return traced.value.is_exact and traced.variable.read(cell.text) == traced.value.low


def _origin(traced: TracedInput) -> Iterator[str]:
    """The answer or the cells, and then what was made of them."""
    if traced.answered_in:
        yield f"answered in {traced.answered_in}; {_before_the_answers(traced) or 'the record had none'}"
    elif not traced.is_overridden and (record := _what_the_record_says(traced)):
        yield record
    if traced.worked_out_from:
        has_own_range = any(cell.text for cell in traced.range_cells) and not traced.is_overridden
        yield f"{'narrowed by' if has_own_range else 'worked out from'} {listed(map(in_words, traced.worked_out_from))}"
    if traced.could_follow_from:
        yield f"cannot be worked out from {listed(map(in_words, traced.could_follow_from))}"
    if traced.is_overridden and not traced.answered_in:
        before = _before_the_answers(traced)
        if before:
            yield f"before the answers, {before}"
        elif not traced.worked_out_from and not traced.is_assumed:
            yield "follows from the answers" if traced.value else "the answers leave it open"
    if traced.moved_on_from is not None:
        yield f"moved on from {spell_date(traced.moved_on_from)}"


def _caveats(traced: TracedInput) -> Iterator[str]:
    if traced.is_assumed:
        yield "so it rests on an assumption" if traced.worked_out_from else "assumed, by --assume"
    if traced.variable.name == "smoking_status" and traced.beside_range == CURRENT and not traced.is_overridden:
        yield "may have quit since"
    if traced.answered_in or any(cell.text for cell in traced.cells + traced.range_cells):
        yield from (f"not used, since {fault}" for fault in traced.faults)
    elif not traced.could_follow_from:
        yield from (f"cannot be worked out, since {fault}" for fault in traced.faults)
    yield from (str(note) for note in traced.notes if _adds_to_the_source(note, traced))


def _source(traced: TracedInput) -> str:
    return "; ".join([*_origin(traced), *_caveats(traced)]) or "the file has no column for it"


def _adds_to_the_source(note: Reason, traced: TracedInput) -> bool:
    if note.kind in _WORKED_OUT:
        return False
    # A note that was passed on from another input is shown beside that one.
    return note.variable == traced.variable.name or not (note.variable or traced.worked_out_from)


def _is_only_unrecorded(traced: TracedInput) -> bool:
    return traced.is_unrecorded and not traced.is_assumed


def _input_rows(row: ExplainedRow) -> list[tuple[str, str, str]]:
    rows = [
        (in_words(name), _value_with_unit(traced, _limits_on(name, row)), _source(traced))
        for name, traced in row.inputs.items()
        if not _is_only_unrecorded(traced)
    ]
    for column, cell in row.cells.items():
        source = f"column {_column(cell)}"
        if cell.answered_in:
            source = f"answered in {cell.answered_in}; the record had {_quoted(cell.text) if cell.text else 'none'}"
        rows.append((in_words(column), _quoted(cell.answer or cell.text), source))
    return rows


def _input_notes(row: ExplainedRow) -> list[str]:
    unrecorded = [in_words(name) for name, traced in row.inputs.items() if _is_only_unrecorded(traced)]
    sentences = [f"Taken as no, only because no code was recorded: {'; '.join(unrecorded)}."] if unrecorded else []
    if row.records_note:
        has_answers = any(traced.is_overridden for traced in row.inputs.values())
        sentences.append(f"Notes on the record{', before the answers' if has_answers else ''}: {row.records_note}.")
    return [line for sentence in sentences for line in _wrapped(sentence, "  ", indent=4)]
