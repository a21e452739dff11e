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
from lungrisk.records.dates import UNDATED, DatesRead, Days, EventDates
from lungrisk.records.events import CodeColumns, Coding, EventStream
from lungrisk.records.fact_rows import (
    EventValues,
    StatementTable,
    days_or_ages,
    measured,
    one_for_each_fact,
    rows_with_dates,
    with_bands_of_days,
)
from lungrisk.records.facts import FACT_SCHEMA, FactNote
from lungrisk.records.ids import PatientIndex
from lungrisk.records.keys import ABSENT, Cache, Cached, Keys, keys_of
from lungrisk.records.statements import (
    CodeMatch,
    EventKind,
    Interpretation,
    interpret,
    matches_of,
    takes_a_date,
    takes_an_answer,
)
from lungrisk.records.systems import KEEP_AS_TEXT, damage_to, system_named

_NOTE_BY_PARTIAL_DATE = pl.Series("note", [None, FactNote.PARTIAL_DATE.value], dtype=FACT_SCHEMA["note"])


@dataclass(frozen=True, slots=True)
class ResolvedCode:
    """One distinct set of cells in the columns of a code."""

    codings: Sequence[Coding]
    matches: Sequence[CodeMatch]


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
        self._event_dates = EventDates(stream.styles.get("date", PLAIN))
        self._stated_dates = EventDates(stream.styles.get("value", PLAIN))
        self._values = EventValues(stream.styles.get("value", PLAIN))
        self._codes = Cache(code=object, is_matched=bool, takes_an_answer=bool, takes_a_date=bool)
        self._kinds = Cache(interpretation=object, first_statement=np.intp, statements=np.intp)

    def match(self, events: pl.DataFrame) -> MatchedBatch:
        people = self._patients.places(events["id"], self._stream.name)
        dates = self._event_dates.read(events["date"])
        code_keys = keys_of(*(events[name] for name in self._stream.code.names))
        code_places, codes = self._codes.look_up(code_keys, partial(self._resolve, events))
        by_code = EventCounts.of(codes, code_places)
        is_kept = codes.entries["is_matched"].take(code_places)
        strays = np.flatnonzero(people == ABSENT)
        is_kept[strays] = False
        np.subtract.at(by_code.events, code_places[strays], 1)

        kept = np.flatnonzero(is_kept)
        matched = self._details(events).filter(pl.Series(is_kept))
        numbers = self._values.numbers(matched["value"])
        kind_places, kinds = self._kinds_of(matched, codes, code_places.take(kept), numbers)
        of_fact, places = one_for_each_fact(
            kinds.entries["first_statement"].take(kind_places), kinds.entries["statements"].take(kind_places)
        )
        rows = kept.take(of_fact)
        fact_dates = DatesRead(dates.days.take(rows), dates.is_partial.take(rows))
        return MatchedBatch(
            facts=self._facts(matched, of_fact, places, people.take(rows), fact_dates, numbers.take(of_fact)),
            people=people,
            days=dates.days,
            strays=events["id"].gather(strays),
            by_code=by_code,
            by_kind=EventCounts.of(kinds, kind_places),
        )

    def _facts(
        self,
        events: pl.DataFrame,
        of_fact: Indices,
        places: Indices,
        people: Indices,
        dates: DatesRead,
        numbers: Floats,
    ) -> pl.DataFrame:
        """Each array has, for each fact: its row in `events`, its statement's place, and what its event has."""
        measurements = measured(self._statements, places, numbers)
        with_dates = rows_with_dates(self._statements, places)
        with_partial_dates = with_dates[:0]
        if with_dates.size:
            stated = self._stated_dates.read(events["value"].gather(of_fact[with_dates]))
            measurements[with_dates] = days_or_ages(
                self._statements, places, with_dates, stated.days, numbers[with_dates]
            )
            dates.is_partial[with_dates] |= stated.is_partial
            with_partial_dates = with_dates[stated.is_partial]
        columns = [
            pl.Series("person", people.astype(np.uint32)),
            pl.Series("day", dates.days).scatter(np.flatnonzero(dates.days == UNDATED), None),
            pl.Series("number", measurements, nan_to_null=True),
            *self._origins(events, of_fact, dates.is_partial),
        ]
        facts = self._statements.columns_at(places).hstack(columns)[FACT_SCHEMA.names()]
        return with_bands_of_days(facts, with_partial_dates)

    def _details(self, events: pl.DataFrame) -> pl.DataFrame:
        """The columns that matter only for a match."""
        names = ("row", "value", "unit", "context", "resource", "note", *self._answer_columns)
        details = events.select(name for name in dict.fromkeys(names) if name in events)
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

    def _kinds_of(
        self, events: pl.DataFrame, codes: Cached, code_places: Indices, numbers: Floats
    ) -> tuple[Indices, Cached]:
        """Each matched event's place among the kinds."""
        # Dates are many, and are read later as a column.
        is_date = codes.entries["takes_a_date"].take(code_places)
        has_number, has_text = np.isfinite(numbers), np.isinf(numbers) & ~is_date
        if self._stream.answer is None:
            has_text |= has_number & codes.entries["takes_an_answer"].take(code_places)
        keys = self._kind_keys(events, codes.index.keys.take(code_places), has_number, has_text)

        def work_out(rows: Indices) -> dict[str, Any]:
            texts = as_text(events["value"].gather(rows)).str.strip_chars().set(pl.Series(~has_text[rows]), None)
            resolved = codes.entries["code"][code_places[rows]]
            details = events[rows].iter_rows(named=True)
            return self._fields_of(list(map(self._interpret, resolved, details, has_number[rows].tolist(), texts)))

        return self._kinds.look_up(keys, work_out)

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

        notes = _NOTE_BY_PARTIAL_DATE.gather(has_partial_date.view(np.uint8))
        if "note" in events:
            notes = column("note").fill_null(notes)
        return [_repeated("stream", self._place, len(of_fact)), column("row"), column("resource"), notes]


def _repeated(name: str, value: int | None, times: int) -> pl.Series:
    return pl.Series(name, [value], dtype=FACT_SCHEMA[name]).new_from_index(0, times)
