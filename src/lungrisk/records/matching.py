"""Stream a source's events past the code lists, and keep what the matches say.

Only ids, dates and codes are read for every event, and each distinct code is looked up once.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.errors import InputError
from lungrisk.files.cells import as_text
from lungrisk.files.table import PLAIN
from lungrisk.records.codes import CodeLists
from lungrisk.records.coverage import coverage_of
from lungrisk.records.dates import UNDATED, EventDays, event_days
from lungrisk.records.events import CodeColumns, CodedRecords, Coding, EventStream
from lungrisk.records.fact_rows import StatementTable, numbers_in
from lungrisk.records.facts import FACT_SCHEMA, FactNote, Facts
from lungrisk.records.ids import PatientIndex
from lungrisk.records.keys import ABSENT, DistinctRows, Keys, keys_of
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
from lungrisk.threads import in_threads

# Smaller batches are joined, because each has a fixed cost of some milliseconds.
EVENTS_A_BATCH = 262_144
# Past this many distinct codes, they are counted and forgotten, so that free text cannot fill the memory.
MOST_CODES = 200_000
_NO_EVENT = np.iinfo(np.int32).max
_NO_CODE = Coding("", "")


@dataclass
class _Tally:
    """What is added up over all the streams."""

    events_read: int = 0
    without_patient: int = 0
    matched: Counter[Coding] = field(default_factory=Counter)
    unmatched: Counter[Coding] = field(default_factory=Counter)
    unanswered: Counter[str] = field(default_factory=Counter)
    # The events, by the systems in which each is coded.
    by_systems: Counter[frozenset[str]] = field(default_factory=Counter)
    coding_places: dict[Coding, int] = field(default_factory=dict)


@dataclass(frozen=True)
class _Batch:
    events: pl.DataFrame
    # Each event's place among the patients, or ABSENT.
    people: Indices
    days: EventDays
    code_keys: Keys


def match_events(
    records: CodedRecords, code_lists: CodeLists, on_progress: Callable[[int], None] | None = None
) -> Facts:
    """`on_progress` is given the number of events read so far. Adds to the records' warnings and skipped rows."""
    patients = PatientIndex(records.patients.columns["id"])
    # The last place, which is ABSENT, takes the events with no patient.
    first_days = np.full(records.patients.columns.height + 1, _NO_EVENT, dtype=np.int32)
    tally = _Tally()
    parts = [FACT_SCHEMA.to_frame()]
    for place, stream in enumerate(records.streams):
        matcher = _StreamMatcher(stream, place, code_lists, tally)
        for batch in _prepared_batches(stream, patients):
            np.minimum.at(first_days, batch.people, batch.days.days)
            patients.note_strays(batch.events["id"], batch.people, stream.name)
            parts.append(matcher.facts_in(batch))
            if on_progress:
                on_progress(tally.events_read)
        matcher.count_and_forget()
    first_event = _first_events(first_days[:-1])
    patients.refuse_near_misses(np.isnan(first_event))
    coverage = coverage_of(tally.by_systems, records.systems, code_lists)
    records.skipped.update(tally.unanswered)
    records.warnings.extend(coverage.warnings)
    return Facts(
        rows=pl.concat(parts),
        streams=tuple(stream.name for stream in records.streams),
        codings=tuple(tally.coding_places),
        first_event=first_event,
        coded_variables=coverage.coded_variables,
        lacking_systems=coverage.lacking_systems,
        events_read=tally.events_read,
        without_patient=tally.without_patient,
        matched=tally.matched,
        unmatched=tally.unmatched,
    )


def _first_events(days: np.ndarray[Any, Any]) -> Floats:
    return np.select([days == _NO_EVENT, days == UNDATED], [np.nan, -np.inf], days)


def _prepared_batches(stream: EventStream, patients: PatientIndex) -> Iterator[_Batch]:
    def prepare(events: pl.DataFrame) -> _Batch:
        people = patients.places(events["id"], stream.name)
        days = event_days(events["date"], stream.styles.get("date", PLAIN))
        return _Batch(events, people, days, keys_of(*(events[name] for name in stream.code.names)))

    return in_threads(prepare, _joined(stream.batches()))


def _joined(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    waiting: list[pl.DataFrame] = []
    for batch in batches:
        if waiting and batch.schema != waiting[0].schema:
            yield pl.concat(waiting)
            waiting = []
        if batch.height:
            waiting.append(batch)
        if sum(part.height for part in waiting) >= EVENTS_A_BATCH:
            yield pl.concat(waiting)
            waiting = []
    if waiting:
        yield pl.concat(waiting)


@dataclass(frozen=True, slots=True)
class _Code:
    """One distinct set of cells in the columns of a code."""

    codings: Sequence[Coding]
    matches: Sequence[Match]


class _StreamMatcher:
    """Remembers the codes and the kinds of event that one stream has had, and how many events each."""

    def __init__(self, stream: EventStream, place: int, code_lists: CodeLists, tally: _Tally) -> None:
        self._stream = stream
        self._place = place
        self._code_lists = code_lists
        self._tally = tally
        self._forget()

    def _forget(self) -> None:
        self._distinct_codes = DistinctRows()
        self._codes: list[_Code] = []
        self._is_matched: Bools = np.empty(0, dtype=bool)
        self._takes_an_answer: Bools = np.empty(0, dtype=bool)
        self._takes_a_date: Bools = np.empty(0, dtype=bool)
        self._events_of_code: Indices = np.empty(0, dtype=np.intp)

        self._distinct_kinds = DistinctRows()
        self._interpretations: list[Interpretation] = []
        self._statements = StatementTable(self._tally.coding_places)
        self._events_of_kind: Indices = np.empty(0, dtype=np.intp)

    def facts_in(self, batch: _Batch) -> pl.DataFrame:
        if max(len(self._codes), len(self._interpretations)) > MOST_CODES:
            self.count_and_forget()
        codes, first_rows = self._distinct_codes.number(batch.code_keys)
        self._learn_codes(batch.events, first_rows)
        has_patient = batch.people != ABSENT
        counted = codes if has_patient.all() else codes[has_patient]
        self._events_of_code = _plus_counts(self._events_of_code, counted, len(self._codes))
        self._tally.events_read += len(codes)
        self._tally.without_patient += len(codes) - len(counted)

        kept = np.flatnonzero(self._is_matched.take(codes) & has_patient)
        events = batch.events.drop("id", "date", *self._spent_columns())[kept]
        values = events.get_column("value", default=pl.repeat(None, len(kept), eager=True)).alias("value")
        style = self._stream.styles.get("value", PLAIN)
        numbers = numbers_in(values, style)
        kinds = self._kinds_of(events, codes[kept], values, numbers)
        return self._statements.facts(self._origins(batch, kept, events).with_columns(values), kinds, numbers, style)

    def count_and_forget(self) -> None:
        tally = self._tally
        for code, events in zip(self._codes, self._events_of_code.tolist(), strict=True):
            if events:
                tally.by_systems[frozenset(coding.system for coding in code.codings)] += events
            if events and not code.matches:
                tally.unmatched[code.codings[0] if code.codings else _NO_CODE] += events
        for interpretation, events in zip(self._interpretations, self._events_of_kind.tolist(), strict=True):
            (tally.matched if interpretation.is_matched else tally.unmatched)[interpretation.coding] += events
            if interpretation.unanswered:
                tally.unanswered[interpretation.unanswered.value] += events
        if len(tally.unmatched) > MOST_CODES:
            tally.unmatched = Counter(dict(tally.unmatched.most_common(MOST_CODES // 2)))
        self._forget()

    def _spent_columns(self) -> set[str]:
        answer = self._stream.answer.names if self._stream.answer else ()
        return set(self._stream.code.names) - {"value", "unit", "context", "row", "resource", *answer}

    def _learn_codes(self, events: pl.DataFrame, rows: Indices) -> None:
        if not rows.size:
            return
        codes = []
        for row, *cells in events.select("row", *self._stream.code.names)[rows].iter_rows():
            codings = self._codings(self._stream.code, tuple(cells), row)
            codes.append(_Code(codings, matches_of(codings, self._code_lists)))
        self._codes += codes
        self._is_matched = np.append(self._is_matched, [bool(code.matches) for code in codes])
        self._takes_an_answer = np.append(self._takes_an_answer, [takes_an_answer(code.matches) for code in codes])
        self._takes_a_date = np.append(self._takes_a_date, [takes_a_date(code.matches) for code in codes])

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

    def _kinds_of(self, events: pl.DataFrame, codes: Indices, values: pl.Series, numbers: Floats) -> Indices:
        """The number of each matched event's kind."""
        answer = self._stream.answer
        has_text = np.isinf(numbers) & ~self._takes_a_date.take(codes)
        if answer is None:
            has_text |= self._takes_an_answer.take(codes) & ~np.isnan(numbers)
        names = [name for name in ("context", "unit", *(answer.names if answer else ())) if name in events]
        has_number = np.isfinite(numbers)
        keys = keys_of(pl.Series(2 * codes + has_number), *(events[name] for name in names))
        with_text = np.flatnonzero(has_text)
        if with_text.size:
            keys = keys.copy()
            keys[with_text] = keys_of(pl.Series(keys[with_text]), values.gather(with_text))

        kinds, first_rows = self._distinct_kinds.number(keys)
        texts = as_text(values.gather(first_rows)).str.strip_chars()
        interpretations = [
            self._interpret(
                self._codes[codes[place]], cells, bool(has_number[place]), text if has_text[place] else None
            )
            for place, cells, text in zip(first_rows, events[first_rows].iter_rows(named=True), texts, strict=True)
        ]
        self._interpretations += interpretations
        self._statements.extend(interpretations)
        self._events_of_kind = _plus_counts(self._events_of_kind, kinds, len(self._interpretations))
        return kinds

    def _interpret(self, code: _Code, cells: dict[str, Any], has_number: bool, text: str | None) -> Interpretation:
        columns = self._stream.answer
        answer = None
        if columns:
            answer = self._codings(columns, tuple(cells[name] for name in columns.names), cells["row"])
        elif text and takes_an_answer(code.matches):
            self._refuse_damage(Coding("snomed", text), cells["row"])
        unit = cells.get("unit")
        event = EventKind(
            matches=code.matches,
            answer=answer,
            context=cells.get("context"),
            unit=None if unit is None else str(unit),
            has_number=has_number,
            text=text,
        )
        return interpret(event, self._code_lists)

    def _origins(self, batch: _Batch, kept: Indices, events: pl.DataFrame) -> pl.DataFrame:
        """The columns of a fact that say whose it is, when, and from where."""
        note = pl.col("note") if "note" in events else pl.lit(None)
        note = note.cast(FACT_SCHEMA["note"])
        if batch.days.is_partial is not None:
            is_partial = pl.lit(pl.Series(batch.days.is_partial[kept]))
            note = note.fill_null(pl.when(is_partial).then(pl.lit(FactNote.PARTIAL_DATE.value, FACT_SCHEMA["note"])))
        day = pl.lit(pl.Series(batch.days.days[kept]))
        return events.select(
            person=pl.Series(batch.people[kept].astype(np.uint32)),
            day=pl.when(day != UNDATED).then(day),
            note=note,
            stream=pl.lit(self._place, FACT_SCHEMA["stream"]),
            row=pl.col("row").cast(FACT_SCHEMA["row"]),
            resource=(pl.col("resource") if "resource" in events else pl.lit(None)).cast(pl.String),
        )


def _plus_counts(counts: Indices, numbers: Indices, size: int) -> Indices:
    total = np.bincount(numbers, minlength=size)
    total[: len(counts)] += counts
    return total
