"""Match one stream's batches. Only ids, dates and codes are read for every event.

Each distinct code is looked up once, and each kind of matched event is interpreted once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.errors import InputError
from lungrisk.files.cells import as_text
from lungrisk.files.table import PLAIN
from lungrisk.records.codes import CodeLists
from lungrisk.records.dates import UNDATED, Days, EventDates
from lungrisk.records.events import CodeColumns, Coding, EventStream
from lungrisk.records.fact_rows import StatedDates, StatementTable, measured, numbers_in, one_for_each_fact
from lungrisk.records.facts import FACT_SCHEMA, FactNote
from lungrisk.records.ids import PatientIndex
from lungrisk.records.keys import ABSENT, Cache, Cached, Keys, keys_of
from lungrisk.records.statements import (
    EventKind,
    Interpretation,
    Match,
    interpret,
    matches_of,
    takes_a_date,
    takes_an_answer,
)
from lungrisk.records.systems import KEEP_AS_TEXT, damage_to, system_named


@dataclass(frozen=True, slots=True)
class ResolvedCode:
    """One distinct set of cells in the columns of a code."""

    codings: Sequence[Coding]
    matches: Sequence[Match]


@dataclass(frozen=True)
class EventCounts:
    """Of the events that have a patient: how many each of a cache's entries has."""

    cached: Cached
    events: Indices

    @classmethod
    def of(cls, cached: Cached, places: Indices) -> "EventCounts":
        return cls(cached, np.bincount(places, minlength=len(cached.entries)))


@dataclass(frozen=True, kw_only=True)
class MatchedBatch:
    facts: pl.DataFrame
    # Of every event, matched or not.
    people: Indices
    days: Days
    # The ids of those whose person is ABSENT.
    strays: pl.Series
    # Their entries have the fields `code` and `interpretation`.
    by_code: EventCounts
    by_kind: EventCounts


class StreamMatcher:
    """Threads may share it."""

    def __init__(
        self, stream: EventStream, place: int, patients: PatientIndex, code_lists: CodeLists, statements: StatementTable
    ) -> None:
        self._stream = stream
        self._place = place
        self._patients = patients
        self._code_lists = code_lists
        self._statements = statements
        self._answer_columns = stream.answer.names if stream.answer else ()
        self._value_style = stream.styles.get("value", PLAIN)
        self._event_dates = EventDates(stream.styles.get("date", PLAIN))
        self._stated_dates = StatedDates(statements, self._value_style)
        self._codes = Cache(code=object, is_matched=bool, takes_an_answer=bool, takes_a_date=bool)
        self._kinds = Cache(interpretation=object, first_statement=np.intp, statements=np.intp)

    def match(self, events: pl.DataFrame) -> MatchedBatch:
        people = self._patients.places(events["id"], self._stream.name)
        days, is_partial = self._event_dates.read(events["date"])
        code_keys = keys_of(*(events[name] for name in self._stream.code.names))
        code_places, codes = self._codes.look_up(code_keys, partial(self._resolve, events))
        is_kept = codes.entries["is_matched"].take(code_places)
        strays = np.flatnonzero(people == ABSENT)
        is_kept[strays] = False

        kept = np.flatnonzero(is_kept)
        matched = self._details(events).filter(pl.Series(is_kept))
        kind_places, kinds, numbers = self._kinds_of(matched, codes, code_places.take(kept))
        of_fact, places = one_for_each_fact(
            kinds.entries["first_statement"].take(kind_places), kinds.entries["statements"].take(kind_places)
        )
        rows = kept.take(of_fact)
        has_partial_date = np.zeros(len(rows), dtype=bool) if is_partial is None else is_partial.take(rows)
        numbers = measured(self._statements, places, numbers.take(of_fact))
        dated = self._stated_dates.rows_among(places)
        if dated.size:
            numbers[dated], is_vague = self._stated_dates.read(places, dated, matched["value"].gather(of_fact[dated]))
            has_partial_date[dated] |= is_vague
        facts = self._statements.columns_at(places).hstack(
            [
                pl.Series("person", people.take(rows).astype(np.uint32)),
                _nullable_days(days.take(rows)),
                pl.Series("number", numbers, nan_to_null=True),
                *self._origins(matched, of_fact, has_partial_date),
            ]
        )
        by_code = EventCounts.of(codes, code_places)
        np.subtract.at(by_code.events, code_places[strays], 1)
        return MatchedBatch(
            facts=facts[FACT_SCHEMA.names()],
            people=people,
            days=days,
            strays=events["id"].gather(strays),
            by_code=by_code,
            by_kind=EventCounts.of(kinds, kind_places),
        )

    def _details(self, events: pl.DataFrame) -> pl.DataFrame:
        """The columns that matter only for a match."""
        names = ("row", "value", "unit", "context", "resource", "note", *self._answer_columns)
        details = pl.DataFrame([events[name] for name in dict.fromkeys(names) if name in events])
        return details if "value" in details else details.with_columns(value=None)

    def _resolve(self, events: pl.DataFrame, rows: Indices) -> dict[str, Any]:
        codes = []
        for row, *cells in events["row", *self._stream.code.names][rows].iter_rows():
            codings = self._codings(self._stream.code, tuple(cells), row)
            codes.append(ResolvedCode(codings, matches_of(codings, self._code_lists)))
        return {
            "code": np.fromiter(codes, dtype=object),
            "is_matched": [bool(code.matches) for code in codes],
            "takes_an_answer": [takes_an_answer(code.matches) for code in codes],
            "takes_a_date": [takes_a_date(code.matches) for code in codes],
        }

    def _codings(self, columns: CodeColumns, cells: tuple[Any, ...], row: int) -> list[Coding]:
        codings = [
            Coding(system_named(system), code.strip(), is_for_diseases_only)
            for system, code, is_for_diseases_only in columns.codings(cells)
        ]
        for coding in codings:
            self._refuse_damage(coding, row)
        return codings

    def _refuse_damage(self, coding: Coding, row: int) -> None:
        if damage := damage_to(coding):
            raise InputError(f"In {self._stream.name}, the code in row {row:,} {damage}. {KEEP_AS_TEXT}")

    def _kinds_of(self, events: pl.DataFrame, codes: Cached, code_places: Indices) -> tuple[Indices, Cached, Floats]:
        """Each matched event's place among the kinds, and the number that is its value."""
        # Dates are many and slow to tell from other text, and `StatedDates` reads them.
        values = events["value"]
        is_date = codes.entries["takes_a_date"].take(code_places)
        values = values.set(pl.Series(is_date), None) if is_date.any() and values.dtype == pl.String else values
        numbers = numbers_in(values, self._value_style)
        has_number, has_text = np.isfinite(numbers), np.isinf(numbers) & ~is_date
        if self._stream.answer is None:
            has_text |= has_number & codes.entries["takes_an_answer"].take(code_places)
        keys = self._kind_keys(events, codes.index.keys.take(code_places), has_number, has_text)

        def work_out(rows: Indices) -> dict[str, Any]:
            texts = as_text(values.gather(rows)).str.strip_chars().set(pl.Series(~has_text[rows]), None)
            resolved = codes.entries["code"][code_places[rows]]
            details = events[rows].iter_rows(named=True)
            return self._fields_of(list(map(self._interpret, resolved, details, has_number[rows].tolist(), texts)))

        return *self._kinds.look_up(keys, work_out), numbers

    def _kind_keys(self, events: pl.DataFrame, code_keys: Keys, has_number: Bools, has_text: Bools) -> Keys:
        details = [events[name] for name in ("context", "unit", *self._answer_columns) if name in events]
        keys = keys_of(pl.Series(code_keys + has_number), *details).copy()
        with_text = np.flatnonzero(has_text)
        keys[with_text] = keys_of(pl.Series(keys[with_text]), events["value"].gather(with_text))
        return keys

    def _interpret(
        self, code: ResolvedCode, details: dict[str, Any], has_number: bool, text: str | None
    ) -> Interpretation:
        answer = None
        if columns := self._stream.answer:
            answer = self._codings(columns, tuple(details[name] for name in columns.names), details["row"])
        elif text and takes_an_answer(code.matches):
            self._refuse_damage(Coding("snomed", text), details["row"])
        unit = details.get("unit")
        event = EventKind(
            matches=code.matches,
            answer=answer,
            context=details.get("context"),
            unit=None if unit is None else str(unit),
            has_number=has_number,
            text=text,
        )
        return interpret(event, self._code_lists)

    def _fields_of(self, interpretations: Sequence[Interpretation]) -> dict[str, Any]:
        return {
            "interpretation": np.fromiter(interpretations, dtype=object),
            "first_statement": [self._statements.add(kind.statements) for kind in interpretations],
            "statements": [len(kind.statements) for kind in interpretations],
        }

    def _origins(self, events: pl.DataFrame, of_fact: Indices, has_partial_date: Bools) -> list[pl.Series]:
        """The columns that say where each fact is from, and its note."""

        def column(name: str) -> pl.Series:
            if name in events:
                return events[name].cast(FACT_SCHEMA[name]).gather(of_fact)
            return _repeated(name, None, len(of_fact))

        notes = column("note")
        if has_partial_date.any():
            notes.scatter(np.flatnonzero(has_partial_date & notes.is_null().to_numpy()), FactNote.PARTIAL_DATE.value)
        return [_repeated("stream", self._place, len(of_fact)), column("row"), column("resource"), notes]


def _repeated(name: str, value: int | None, times: int) -> pl.Series:
    return pl.Series(name, [value], dtype=FACT_SCHEMA[name]).new_from_index(0, times)


def _nullable_days(days: Days) -> pl.Series:
    return pl.Series("day", days).scatter(np.flatnonzero(days == UNDATED), None)
