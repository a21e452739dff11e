"""Where each of one person's values comes from: a cell, an answer, other values, or an assumption."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from lungrisk.files.cells import as_text, by_labels
from lungrisk.files.mapping import MappedColumn
from lungrisk.files.table import PLAIN
from lungrisk.people.batch import People, Standing
from lungrisk.people.derivation import DERIVATIONS, Derivation
from lungrisk.people.ranges import RangeColumn, limits_of, take_range_columns
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import OTHER_FORMS, VARIABLES
from lungrisk.scoring.input_bounds import AMOUNTS
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.prepare import DATES_THAT_GIVE

_OTHER_FORMS = DATES_THAT_GIVE | OTHER_FORMS
_MOVED_ON = (ReasonKind.AGE_MOVED_ON, ReasonKind.SMOKING_MOVED_ON)


@dataclass(frozen=True)
class Cell:
    column: str
    # The joined file that holds the column; empty for the main file.
    joined_file: str
    # None if it is empty. A labelled code is given as its label.
    text: str | None
    # The file of answers that gives another text in its place, and that text.
    answered_in: str | None = None
    answer: str | None = None


@dataclass(frozen=True)
class Ends:
    """A value, if the two are the same. An open end is infinite."""

    low: float
    high: float

    @classmethod
    def of(cls, person: People, name: str) -> "Ends | None":
        """As a decision sees it: a range takes the place of the value beside it. None if there is neither."""
        low, high = float(person.low(name)[0]), float(person.high(name)[0])
        if math.isnan(low) and math.isnan(high):
            return None
        return cls(-math.inf if math.isnan(low) else low, math.inf if math.isnan(high) else high)

    @property
    def is_exact(self) -> bool:
        return self.low == self.high

    def allowed_by(self, variable: Variable) -> "Ends":
        """With an open end at the variable's limit."""
        least, most = limits_of(variable)
        return Ends(max(self.low, least), min(self.high, most))


@dataclass(frozen=True, kw_only=True)
class TracedInput:
    variable: Variable
    # None if it is unknown.
    value: Ends | None
    # A single value that the record has beside a range, and on which no decision rests.
    beside_range: float | None
    # Those that give the value, and those that give the ends of its range.
    cells: list[Cell]
    range_cells: list[Cell]
    # Whether a layout computes it from its cells.
    is_computed: bool
    worked_out_from: tuple[str, ...]
    # For one that is unknown and has no column: the variables of the file that give it for other people.
    could_follow_from: tuple[str, ...]
    # The day of the record, in days since 1970, if the value has been moved on from it.
    moved_on_from: float | None
    # The file of answers that gave it.
    answered_in: str | None
    # Whether an answer, to this question or to another, has taken the place of what the record says.
    is_overridden: bool
    # The value on the day of assessment by the record alone; and whether that is a 0 for want of a code.
    by_record: Ends | None
    had_no_code: bool
    is_assumed: bool
    # Whether it is 0 only because no code was recorded.
    is_unrecorded: bool
    # Why it cannot be right; and what else is to be said of it.
    faults: list[Reason]
    notes: list[Reason]

    @property
    def is_itself_assumed(self) -> bool:
        return (self.is_assumed or self.is_unrecorded) and not self.worked_out_from


def reasons_on(person: People, name: str, *standings: Standing) -> list[Reason]:
    return list(dict.fromkeys(reason for reason, rows in person.notes_on(name, *standings) if rows[0]))


@dataclass(frozen=True)
class InputTracer:
    plan: Plan
    # One row of the table, and that person on the day of assessment.
    frame: pl.DataFrame
    person: People

    def cell(self, column: str) -> Cell:
        style = self.plan.mapping.styles.get(column, PLAIN)
        text = as_text(by_labels(self.frame[column], style))[0]
        return Cell(column, style.origin, (text or "").strip() or None)

    def cell_with_answer(self, column: str) -> Cell:
        """For a column that is no variable. An update may bring one that the table lacks."""
        cell = self.cell(column) if column in self.frame.columns else Cell(column, "", None)
        answered_in = self._answered_in(column)
        if answered_in is None:
            return cell
        answer = self.plan.with_answers(pl.Series(column, [cell.text], dtype=pl.String), self.frame)[0]
        return replace(cell, answered_in=answered_in, answer=answer)

    def traced(self, variable: Variable) -> TracedInput:
        name, person = variable.name, self.person
        mapped = self.plan.mapping.sources.get(name)
        notes = reasons_on(person, name, "converted", "approximate", "capped")
        if math.isfinite(self.as_read["baseline_date"][0]):
            # `moved_on_from` says more.
            notes = [note for note in notes if note.kind not in _MOVED_ON]
        stand_ins = tuple(str(note.value) for note in notes if note.kind is ReasonKind.STAND_IN)
        value, faults = Ends.of(person, name), reasons_on(person, name, "impossible")
        as_read = float(self.as_read[name][0])
        if variable.is_event and variable.low <= as_read <= variable.high:
            # A death before the assessment cannot end a follow-up, and so is emptied. But it has excluded by then.
            value, faults = Ends(as_read, as_read), []
        has_both = value is not None and not value.is_exact and math.isfinite(as_read)
        return TracedInput(
            variable=variable,
            value=value,
            beside_range=as_read if has_both else None,
            cells=self._cells([mapped] if mapped else []),
            range_cells=self._cells(self._range_columns(name)),
            is_computed=mapped is not None and mapped.expression is not None,
            worked_out_from=stand_ins or self._sources.get(name, ()),
            could_follow_from=self._could_follow_from(name) if value is None else (),
            moved_on_from=self._moved_on_from(name),
            answered_in=self._answered_in(name),
            is_overridden=self._is_changed_by_answers(name),
            by_record=Ends.of(self._before_answers, name),
            had_no_code=bool(self._before_answers.marked(name, "unrecorded")[0]),
            is_assumed=bool(person.marked(name, "assumed")[0]),
            is_unrecorded=bool(person.marked(name, "unrecorded")[0]),
            faults=faults,
            notes=notes,
        )

    def _cells(self, mapped_columns: Iterable[MappedColumn]) -> list[Cell]:
        return [self.cell(column) for mapped in mapped_columns for column in mapped.columns]

    def _range_columns(self, name: str) -> list[MappedColumn]:
        return [
            mapped
            for mapped in self.plan.mapping.sources.values()
            if isinstance(mapped.variable, RangeColumn) and mapped.variable.belongs_to == name
        ]

    def _could_follow_from(self, name: str) -> tuple[str, ...]:
        given = self.plan.mapping.given
        if name in given:
            return ()
        derivations = [derivation for derivation in DERIVATIONS if derivation.target == name]
        usual = [derivation for derivation in derivations if derivation.serves_everyone]
        routes: list[tuple[str, ...]] = [(form,) for form, target in _OTHER_FORMS.items() if target == name]
        routes += [derivation.sources for derivation in (usual if usual or routes else derivations)]
        return tuple(dict.fromkeys(source for sources in routes if given.issuperset(sources) for source in sources))

    def _answered_in(self, name: str) -> str | None:
        answers = [reason for reason in reasons_on(self.person, name, "answered") if reason.variable == name]
        return str(answers[-1].value) if answers else None

    @cached_property
    def as_read(self) -> People:
        return self.plan.mapping.read(self.frame)

    @cached_property
    def _on_day_of_record(self) -> People:
        """Checked and derived, with nothing moved on, answered or assumed."""
        is_dated = not self.as_read.unknown("baseline_date")[0]
        return self._prepared(replace(self.plan, as_of=None if is_dated else self.plan.as_of, updates=()))

    @cached_property
    def _before_answers(self) -> People:
        return self._prepared(replace(self.plan, updates=()))

    @cached_property
    def _before_assumptions(self) -> People:
        return self._prepared(self.plan)

    def _prepared(self, plan: Plan) -> People:
        return replace(plan, where=None, assumptions=()).prepare(self.frame).people

    def _is_changed_by_answers(self, name: str) -> bool:
        is_changed = Ends.of(self._before_answers, name) != Ends.of(self._before_assumptions, name)
        return is_changed or self._answered_in(name) is not None

    def _moved_on_from(self, name: str) -> float | None:
        day = float(self.as_read["baseline_date"][0])
        if self.plan.as_of in (None, day) or not math.isfinite(day) or self._is_changed_by_answers(name):
            return None
        # A date gives the span on any day, so nothing is moved.
        is_from_a_date = not DATES_THAT_GIVE.keys().isdisjoint(self._sources.get(name, ()))
        before, now = Ends.of(self._on_day_of_record, name), Ends.of(self._before_answers, name)
        return day if before and now and before != now and not is_from_a_date and name != "baseline_date" else None

    @cached_property
    def _sources(self) -> dict[str, tuple[str, ...]]:
        """For each variable that was worked out, from which. It goes through the steps of `prepare_people`."""
        trace = self._trace_of_record()
        answered = self._before_assumptions
        changed = [*filter(self._is_changed_by_answers, {*answered.values, *answered.ranges})]
        for name in changed:
            trace.forget(name)
            if self._answered_in(name):
                trace.take_as_given(name, answered)
        if changed:
            trace.follow_derivations(answered)
        for assumption in self.plan.assumptions:
            name = assumption.variable.name
            if any(reason.variable == name for reason in reasons_on(self.person, name, "assumed")):
                trace.take_as_given(name, self.person)
        if self.plan.assumptions:
            trace.follow_derivations(self.person)
        return {name: sources for name, sources in trace.sources.items() if not self._is_as_stated(name)}

    def _trace_of_record(self) -> "_Trace":
        recorded, stated = self._on_day_of_record, self._stated_ranges
        as_given = {name for name in recorded.values if recorded[name][0] == self.as_read[name][0]}
        # A range of one number is that number.
        as_given.update(name for name, ends in stated.items() if ends.is_exact)
        trace = _Trace(with_value=set(as_given), with_range=set(stated), sources={})
        for name, forms in self._from_other_forms(as_given).items():
            trace.take_as_given(name, recorded)
            trace.sources[name] = forms
        trace.follow_derivations(recorded)
        return trace

    @cached_property
    def _stated_ranges(self) -> dict[str, Ends]:
        stated = self.as_read.copy()
        take_range_columns(stated, self.plan.mapping.variables)
        return {name: ends for name in stated.ranges if stated.has_range(name)[0] and (ends := Ends.of(stated, name))}

    def _is_as_stated(self, name: str) -> bool:
        """Whether the record gives a range that nothing has narrowed."""
        if (
            name not in self._stated_ranges
            or self._is_changed_by_answers(name)
            or self.person.marked(name, "assumed")[0]
        ):
            return False
        variable = (VARIABLES | self.plan.mapping.variables).get(name)
        recorded, stated = Ends.of(self._on_day_of_record, name), self._stated_ranges[name]
        return bool(variable and recorded and recorded.allowed_by(variable) == stated.allowed_by(variable))

    def _from_other_forms(self, with_value: set[str]) -> dict[str, tuple[str, ...]]:
        """What a date or another form of the answer gave, before any derivation."""
        recorded = self._on_day_of_record
        sources: dict[str, tuple[str, ...]] = {}
        for form, name in _OTHER_FORMS.items():
            is_given = Ends.of(self.as_read, form) is not None
            is_silent = form == "hispanic" and recorded[form][0] != 1
            if is_given and not is_silent and name not in with_value and Ends.of(recorded, name):
                sources.setdefault(name, (form,))
        years_to_quitting = recorded["quit_age"][0] - recorded["smoking_start_age"][0]
        if "smoking_years" not in with_value and math.isclose(recorded["smoking_years"][0], years_to_quitting):
            sources["smoking_years"] = ("quit_age", "smoking_start_age")
        is_status_settled = not recorded.unknown("smoking_status")[0] and "smoking_status" not in with_value
        if is_status_settled:
            signs = [name for name in AMOUNTS if self.as_read.low(name)[0] > 0]
            sources["smoking_status"] = (*sources.get("smoking_status", ()), *signs)
        return sources


@dataclass
class _Trace:
    """The variables that are accounted for so far, and the sources of those that were worked out."""

    with_value: set[str]
    with_range: set[str]
    sources: dict[str, tuple[str, ...]]

    def forget(self, name: str) -> None:
        self.with_value.discard(name)
        self.with_range.discard(name)
        self.sources.pop(name, None)

    def take_as_given(self, name: str, person: People) -> None:
        self.forget(name)
        if not person.unknown(name)[0]:
            self.with_value.add(name)
        if person.has_range(name)[0]:
            self.with_range.add(name)

    def follow_derivations(self, person: People) -> None:
        """In the order in which `derive` tries them, since the first to give a value is the one that holds."""
        for derivation in DERIVATIONS:
            target, sources = derivation.target, derivation.sources
            if target in self.with_value or not (self.with_value | self.with_range).issuperset(sources):
                continue
            if self.with_value.issuperset(sources) and _gives_the_value(derivation, person):
                self.take_as_given(target, person)
                self.sources[target] = sources
            elif derivation.at_ends and person.has_range(target)[0] and not self.with_range.isdisjoint(sources):
                self.with_range.add(target)
                self.sources[target] = tuple(dict.fromkeys((*self.sources.get(target, ()), *sources)))


def _gives_the_value(derivation: Derivation, person: People) -> bool:
    values = derivation.formula(*(person[source] for source in derivation.sources))
    return not np.isnan(values[0]) and not person.unknown(derivation.target)[0]
