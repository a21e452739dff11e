"""Stream a source's events past the code lists, keep what the matches say, and count the rest."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from lungrisk.arrays import Floats
from lungrisk.records.codes import CodeLists
from lungrisk.records.coverage import coverage_of
from lungrisk.records.dates import UNDATED
from lungrisk.records.events import CodedRecords, Coding
from lungrisk.records.fact_rows import StatementTable
from lungrisk.records.facts import FACT_SCHEMA, Facts
from lungrisk.records.ids import PatientIndex
from lungrisk.records.keys import MOST_CACHED
from lungrisk.records.statements import Interpretation
from lungrisk.records.stream_matching import EventCounts, MatchedBatch, ResolvedCode, StreamMatcher
from lungrisk.threads import in_threads

# Smaller batches are joined, because each has a fixed cost of some milliseconds.
EVENTS_A_BATCH = 524_288
_NO_EVENT = np.iinfo(np.int32).max
_NO_CODE = Coding("", "")


def match_events(
    records: CodedRecords, code_lists: CodeLists, on_progress: Callable[[int], None] | None = None
) -> Facts:
    """`on_progress` is given the number of events read so far. Adds to the records' warnings and skipped rows."""
    patients = PatientIndex(records.patients.columns["id"])
    statements = StatementTable()
    tally = _EventTally(records.patients.columns.height)
    linked: Counter[str] = Counter()
    parts = [FACT_SCHEMA.to_frame()]
    for place, stream in enumerate(records.streams):
        matcher = StreamMatcher(stream, place, patients, code_lists, statements)
        for batch in in_threads(matcher.match, _joined(stream.batches())):
            parts.append(batch.facts)
            patients.note_strays(batch.strays, stream.name)
            tally.add(batch)
            linked[stream.name] += len(batch.people) - len(batch.strays)
            if on_progress:
                on_progress(tally.events_read)
        tally.end_stream()

    patients.refuse_near_misses()
    coverage = coverage_of(tally.by_systems, records.systems, code_lists)
    records.skipped.update(dict(sorted(tally.unanswered.items())))
    records.warnings.extend(coverage.warnings)
    return Facts(
        rows=pl.concat(parts),
        streams=tuple(stream.name for stream in records.streams),
        codings=tuple(statements.codings),
        first_event=tally.first_events(),
        coded_variables=coverage.coded_variables,
        lacking_systems=coverage.lacking_systems,
        events_read=tally.events_read,
        without_patient=tally.without_patient,
        with_patient=linked,
        matched=tally.matched,
        unmatched=tally.unmatched,
    )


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


class _EventTally:
    """What is added up over all the streams."""

    def __init__(self, patients: int) -> None:
        self.events_read = 0
        self.without_patient = 0
        self.matched: Counter[Coding] = Counter()
        self.unmatched: Counter[Coding] = Counter()
        self.unanswered: Counter[str] = Counter()
        # The events, by the systems in which each is coded.
        self.by_systems: Counter[frozenset[str]] = Counter()
        # The events with no patient go to the last place.
        self._first_days = np.full(patients + 1, _NO_EVENT, dtype=np.int32)
        self._by_code = _RunningCounts("code", self._add_code)
        self._by_kind = _RunningCounts("interpretation", self._add_kind)

    def add(self, batch: MatchedBatch) -> None:
        self.events_read += len(batch.people)
        self.without_patient += len(batch.strays)
        self._by_code.add(batch.by_code)
        self._by_kind.add(batch.by_kind)
        # Few events are a person's earliest so far, and finding those is quicker than `at`.
        earlier = np.flatnonzero(batch.days < self._first_days.take(batch.people))
        np.minimum.at(self._first_days, batch.people[earlier], batch.days[earlier])

    def end_stream(self) -> None:
        self._by_code.hand_over()
        self._by_kind.hand_over()

    def first_events(self) -> Floats:
        days = self._first_days[:-1]
        return np.select([days == _NO_EVENT, days == UNDATED], [np.nan, -np.inf], days)

    def _add_code(self, code: ResolvedCode, events: int) -> None:
        self.by_systems[frozenset([coding.system for coding in code.codings])] += events
        if not code.matches:
            self._add_unmatched(code.codings[0] if code.codings else _NO_CODE, events)

    def _add_kind(self, kind: Interpretation, events: int) -> None:
        if kind.is_matched:
            self.matched[kind.coding] += events
        else:
            self._add_unmatched(kind.coding, events)
        if kind.unanswered:
            self.unanswered[kind.unanswered.value] += events

    def _add_unmatched(self, coding: Coding, events: int) -> None:
        self.unmatched[coding] += events
        # Only the commonest are reported.
        if len(self.unmatched) > 2 * MOST_CACHED:
            self.unmatched = Counter(dict(self.unmatched.most_common(MOST_CACHED // 2)))


class _RunningCounts:
    """Adds up the events of a cache's entries as arrays, for as long as the entries keep their places."""

    def __init__(self, field_name: str, receive: Callable[[Any, int], None]) -> None:
        self._field_name = field_name
        self._receive = receive
        self._total: EventCounts | None = None

    def add(self, counts: EventCounts) -> None:
        if self._total is None or self._total.cached.restarts != counts.cached.restarts:
            self.hand_over()
            self._total = counts
            return
        shorter, longer = sorted((self._total, counts), key=lambda part: len(part.events))
        longer.events[: len(shorter.events)] += shorter.events
        self._total = longer

    def hand_over(self) -> None:
        if self._total is not None:
            occurring = np.flatnonzero(self._total.events)
            subjects = self._total.cached.entries[self._field_name][occurring]
            for subject, events in zip(subjects, self._total.events[occurring].tolist(), strict=True):
                self._receive(subject, events)
        self._total = None
