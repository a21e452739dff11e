"""The OMOP Common Data Model, versions 5.3 and 5.4: a folder with a file for each table."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lungrisk.arrays import Floats
from lungrisk.errors import InputError, UsageError
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.table import Table
from lungrisk.records.codes import CodeLists
from lungrisk.records.events import CodeColumns, CodedRecords, Coding, Context, EventStream, Patients
from lungrisk.records.sources.folders import SourceFolder, find_tables
from lungrisk.records.sources.numbered import exact_ids, exact_text, filled_text, whole_numbers
from lungrisk.records.sources.omop_concepts import EITHER_ICD, OMOP, OmopConcepts, source_coding
from lungrisk.records.sources.tables import SourceTable, birth_bounds, looked_up, refuse_bad_ids
from lungrisk.records.systems import system_named
from lungrisk.wording import listed, people_count, suggestion


@dataclass(frozen=True)
class EventTable:
    name: str
    # Of its columns of codes, as in `condition_concept_id`.
    prefix: str
    date: str
    has_values: bool = False


_DEATH = EventTable("death", "cause", "death_date")
_CONDITIONS = EventTable("condition_occurrence", "condition", "condition_start_date")
_EVENT_TABLES = (
    EventTable("observation", "observation", "observation_date", has_values=True),
    EventTable("measurement", "measurement", "measurement_date", has_values=True),
    _CONDITIONS,
    EventTable("procedure_occurrence", "procedure", "procedure_date"),
    _DEATH,
)
_OTHER_TABLES = ("person", "observation_period", "concept", "concept_ancestor")
# As in PERSON, cdm.person or measurement_000000000001.
_FILE_NAMES = {
    name: rf"((omop|cdm|dbo|public|main)\d*_)*{name}(_(part_?)?\d+)*"
    for name in (*(table.name for table in _EVENT_TABLES), *_OTHER_TABLES)
}
_VALUE_COLUMNS = ("value_as_number", "value_as_concept_id")
_QUALIFYING_COLUMNS = ("unit_concept_id", "unit_source_value", "operator_concept_id")

_EQUALS = 4172703
# In SNOMED and in LOINC. Some sites give this answer to every finding, and it says no more than the row's own concept.
_YES = [4188539, 45877994]
_RESPIRATORY_TRACT_CANCER = 4311499
_WITH_OPERATOR = "a value with an operator such as < or >"


def omop_records(
    folder: Path, systems: Mapping[str, str], layout: Layout, open_file: Callable[[Path], Table], code_lists: CodeLists
) -> CodedRecords:
    """`systems` gives the system of a table's source values, by the table's prefix."""
    systems = _by_prefix(systems, code_lists)
    tables = find_tables(folder, _FILE_NAMES, open_file, source="OMOP")
    if not tables.has("person"):
        raise InputError(
            f"{folder} has no OMOP table person. {tables.contents()} Give the folder that holds a file such as "
            "person.csv or person.parquet, or check --format."
        )
    concepts = OmopConcepts(tables, layout, code_lists)
    skipped: Counter[str] = Counter()
    warnings = _absent_table_warnings(tables)
    readers = [
        OmopEvents(kind, part, layout, systems.get(kind.prefix), concepts, skipped, warnings)
        for kind in _EVENT_TABLES
        for part in tables.parts(kind.name)
    ]
    death_readers = [reader for reader in readers if reader.kind is _DEATH]
    patients = _patients(tables, [reader.table for reader in death_readers], layout, concepts)
    ids_with_causes = {person for reader in death_readers for person in reader.ids_with_events()}
    warnings += _death_warnings(patients, ids_with_causes)
    return CodedRecords(
        patients=patients,
        streams=[reader.stream() for reader in readers],
        has_diagnoses=tables.has(_CONDITIONS.name),
        has_causes_of_death=bool(ids_with_causes),
        systems=[OMOP],
        files=tables.every_file(),
        skipped=skipped,
        warnings=warnings,
    )


def _by_prefix(systems: Mapping[str, str], code_lists: CodeLists) -> dict[str, str]:
    """A table may also go by its own name."""
    prefixes = {name: kind.prefix for kind in _EVENT_TABLES for name in (kind.prefix, kind.name)}
    known_systems = [EITHER_ICD, *code_lists.variables_in]
    for name, system in systems.items():
        if name.lower() not in prefixes:
            raise UsageError(
                f"--system {name}={system} names no OMOP table of events.{suggestion(name, prefixes)} Name "
                f"{listed((kind.prefix for kind in _EVENT_TABLES), 'or')}, as in --system condition=icd."
            )
        if system_named(system) not in known_systems:
            raise UsageError(
                f"--system {name}={system} names a system that has no codes in the code lists. Name "
                f"{listed(known_systems, 'or')}, or add its codes with --codes."
            )
    return {prefixes[name.lower()]: system_named(system) for name, system in systems.items()}


def _absent_table_warnings(tables: SourceFolder) -> list[str]:
    absent = [kind.name for kind in _EVENT_TABLES if not tables.has(kind.name)]
    if not absent:
        return []
    return [f"The folder has no table {listed(absent, 'or')}, so whatever is recorded there is missing."]


def _death_warnings(patients: Patients, ids_with_causes: set[str]) -> list[str]:
    if patients.died is None:
        return []
    warnings = []
    if undated := int(np.isneginf(patients.died).sum()):
        warnings.append(f"The table death has no date for {people_count(undated)}: they count as dead on any day.")
    without_cause = set(patients.columns["id"].filter(~np.isnan(patients.died))) - ids_with_causes
    if ids_with_causes and without_cause:
        warnings.append(
            f"The table death has no coded cause for {people_count(len(without_cause))}, so deaths from lung cancer "
            "may be undercounted."
        )
    return warnings


def _patients(tables: SourceFolder, deaths: list[SourceTable], layout: Layout, concepts: OmopConcepts) -> Patients:
    people = pl.concat(_people_in(part, layout) for part in tables.parts("person"))
    ids = people["person_id"]
    refuse_bad_ids(ids, "person_id", f"The table person of {tables.path}")

    def recorded(column: str, variable: str) -> pl.Expr:
        levels = {concept: concepts.value_of(concept, variable) for concept in people[column].drop_nulls().unique()}
        return looked_up(pl.col(column), levels)

    is_hispanic = recorded("ethnicity_concept_id", "race") == "hispanic"
    race = pl.when(is_hispanic).then(pl.lit("hispanic")).otherwise(recorded("race_concept_id", "race"))
    born_from, born_to = birth_bounds(people["year_of_birth"], people["month_of_birth"], people["day_of_birth"])
    columns = people.select(id=ids, sex=recorded("gender_concept_id", "sex"), race=race)
    # No part of OMOP: `simulate` adds it, so that every report says that its people are made up.
    if people["synthetic"].count():
        columns = columns.with_columns(people["synthetic"])
    return Patients(
        columns=columns,
        born_from=born_from,
        born_to=born_to,
        died=_days_of_death(ids, deaths) if deaths else None,
        recorded_until=_ends_of_observation(ids, tables, layout) if tables.has("observation_period") else None,
    )


def _people_in(part: Table, layout: Layout) -> pl.DataFrame:
    concepts = ("gender_concept_id", "race_concept_id", "ethnicity_concept_id")
    optional = ("month_of_birth", "day_of_birth", *concepts, "synthetic")
    rows = SourceTable(part, layout, ["person_id", "year_of_birth"], optional).whole()
    numbers = (whole_numbers(rows[name], part.name) for name in ("year_of_birth", *optional))
    return pl.DataFrame([exact_text(rows["person_id"], part.name), *numbers])


def _days_of_death(ids: pl.Series, deaths: list[SourceTable]) -> Floats:
    """A person may have a row for each cause, or for each source of the news."""
    days = pl.concat(_dated_rows(table, _DEATH.date) for table in deaths)
    return _for_each(ids, days.group_by("id").agg(pl.col("day").min().fill_null(-np.inf)))


def _ends_of_observation(ids: pl.Series, tables: SourceFolder, layout: Layout) -> Floats:
    end = "observation_period_end_date"
    parts = (SourceTable(part, layout, ["person_id", end]) for part in tables.parts("observation_period"))
    days = pl.concat(_dated_rows(table, end) for table in parts)
    # A period with no end, or one in 9999, is still open.
    is_closed = pl.col("day").is_not_null().all()
    return _for_each(ids, days.group_by("id").agg(day=pl.when(is_closed).then(pl.col("day").max())))


def _dated_rows(table: SourceTable, date: str) -> pl.DataFrame:
    rows = table.whole()
    return pl.DataFrame({"id": exact_text(rows["person_id"], table.name), "day": table.days(rows, date)})


def _for_each(ids: pl.Series, days: pl.DataFrame) -> Floats:
    return ids.to_frame("id").join(days, on="id", how="left", maintain_order="left")["day"].to_numpy()


class OmopEvents:
    """One file of a table of events."""

    def __init__(
        self,
        kind: EventTable,
        part: Table,
        layout: Layout,
        system: str | None,
        concepts: OmopConcepts,
        skipped: Counter[str],
        warnings: list[str],
    ) -> None:
        self.kind = kind
        self._system = system
        self._concepts = concepts
        self._skipped = skipped
        self._warnings = warnings
        self._concept = f"{kind.prefix}_concept_id"
        self._source_concept = f"{kind.prefix}_source_concept_id"
        self._source_value = f"{kind.prefix}_source_value"
        self.table = self._needed_columns(part, layout)

    def _needed_columns(self, part: Table, layout: Layout) -> SourceTable:
        required = ["person_id", self.kind.date]
        optional = [self._source_concept]
        # A table of deaths is of use without their causes.
        (optional if self.kind is _DEATH else required).append(self._concept)
        if self.kind.has_values:
            required += _VALUE_COLUMNS
            optional += _QUALIFYING_COLUMNS
        if self._system:
            required.append(self._source_value)
        table = SourceTable(part, layout, required, optional)
        if self._system in (EITHER_ICD, "icd9cm") and table.stores_numbers(self._source_value):
            _refuse_icd_as_numbers(table, self._source_value)
        return table

    def stream(self) -> EventStream:
        answer = CodeColumns(("answer",), self._answer_codings)
        return EventStream(
            name=self.table.name,
            batches=lambda: map(self._events, self.table.batches()),
            code=CodeColumns(("source_value", "source_concept", "concept", "context"), self._codings),
            answer=answer if self.kind.has_values else None,
            styles={
                "date": self.table.date_styles([self.kind.date])[self.kind.date],
                "value": self.table.style("value_as_number"),
            },
        )

    def ids_with_events(self) -> set[str]:
        return {person for batch in self.table.batches() for person in self._events(batch)["id"].cast(pl.String)}

    def _events(self, batch: pl.DataFrame) -> pl.DataFrame:
        events = batch.select(
            "row",
            id=exact_ids(batch["person_id"], self.table.name),
            date=self.kind.date,
            source_value=self._source_values(batch),
            source_concept=self._concepts_in(batch[self._source_concept]),
            concept=self._concepts_in(batch[self._concept]),
            context=pl.lit(Context.CAUSE_OF_DEATH.value if self.kind is _DEATH else None, pl.String),
        )
        if self.kind is _DEATH:
            has_cause = pl.any_horizontal(pl.col("source_value", "source_concept", "concept").is_not_null())
            return events.filter(has_cause)
        if not self.kind.has_values:
            return events
        events = events.with_columns(
            value=batch["value_as_number"],
            answer=self._concepts_in(batch["value_as_concept_id"]).replace(_YES, [None]),
            unit=self._units(batch),
        )
        is_exact = self._concepts_in(batch["operator_concept_id"]).fill_null(_EQUALS) == _EQUALS
        if not is_exact.all():
            self._skipped[_WITH_OPERATOR] += int((~is_exact).sum())
            events = events.filter(is_exact)
        return self._with_contexts(events)

    def _concepts_in(self, cells: pl.Series) -> pl.Series:
        """Concept 0 is no concept."""
        concepts = whole_numbers(cells, self.table.name)
        return concepts.set((concepts == 0).fill_null(False), None)

    def _source_values(self, batch: pl.DataFrame) -> pl.Series | pl.Expr:
        if self._system is None:
            return pl.lit(None, pl.String)
        cells = batch[self._source_value]
        return exact_text(cells, self.table.name) if self._system == "snomed" else filled_text(cells)

    def _units(self, batch: pl.DataFrame) -> pl.Series:
        """The source's own unit serves only where none was mapped, since mapping may have converted the value."""
        concepts = self._concepts_in(batch["unit_concept_id"])
        units = {concept: self._concepts.unit_of(concept) for concept in concepts.drop_nulls().unique()}
        mapped = looked_up(pl.lit(concepts), units)
        return pl.select(mapped.fill_null(filled_text(batch["unit_source_value"]))).to_series()

    def _with_contexts(self, events: pl.DataFrame) -> pl.DataFrame:
        """Under a concept such as "history of", the answer is the event."""
        contexts = self._concepts.contexts
        if not events["concept"].is_in(list(contexts)).any():
            return events
        has_context = pl.col("context").is_not_null()
        events = events.with_columns(context=looked_up(pl.col("concept"), contexts)).with_columns(
            concept=pl.when(has_context).then("answer").otherwise("concept"),
            answer=pl.when(~has_context).then("answer"),
        )
        is_history = pl.col("context") == Context.HISTORY.value
        source = pl.struct("source_value", "source_concept")
        sources = events.filter(is_history).select(source).to_series().unique()
        finer = sources.filter(pl.Series([self._is_finer_than_history(**cells) for cells in sources], dtype=pl.Boolean))
        is_read_by_source = is_history & source.is_in(finer.implode())
        return events.with_columns(context=pl.when(~is_read_by_source).then("context"))

    def _is_finer_than_history(self, source_value: str | None, source_concept: int | None) -> bool:
        """The source's "ex-smoker" says more than the "history of not smoking" that it was mapped to."""
        codings = self._source_codings(source_value, source_concept)
        return self._concepts.first_value(codings, "smoking_status") in ("former", "never", "not_current", "unknown")

    def _source_codings(self, source_value: str | None, source_concept: int | None) -> list[Coding]:
        coding = source_coding(source_value, self._system)
        return [*([coding] if coding else []), *self._concepts.codings(source_concept)]

    def _codings(self, cells: tuple[Any, ...]) -> list[Coding]:
        source_value, source_concept, concept, context = cells
        source_codings = self._source_codings(source_value, None if source_concept == concept else source_concept)
        if context:
            # The answer has taken the place of the concept, so a question in the source would be left with none.
            source_codings = [coding for coding in source_codings if not self._concepts.is_question(coding)]
        if concept == _RESPIRATORY_TRACT_CANCER and context != Context.FAMILY:
            self._warn_unless_resolved(source_codings)
        return [*source_codings, *self._concepts.codings(concept), *self._concepts.ancestor_codings(concept)]

    def _answer_codings(self, cells: tuple[Any, ...]) -> list[Coding]:
        (concept,) = cells
        return list(self._concepts.codings(concept))

    def _warn_unless_resolved(self, source_codings: list[Coding]) -> None:
        warning = (
            f"The table {self.kind.name} has concept {_RESPIRATORY_TRACT_CANCER}, a cancer of the respiratory tract, "
            "where no source code says which. It is often lung cancer, but counts here only as a cancer, so it "
            f"excludes nobody. Name the system of the source values, as in --system {self.kind.prefix}=icd, or add "
            "the table concept to the folder."
        )
        if not any(map(self._concepts.is_listed, source_codings)) and warning not in self._warnings:
            self._warnings.append(warning)


def _refuse_icd_as_numbers(table: SourceTable, column: str) -> None:
    if any(batch[column].count() for batch in table.batches()):
        raise InputError(
            f"Column {column} of {table.name} stores ICD codes as numbers, which makes 01409 (tuberculosis) into 1409 "
            "(lip cancer). Export it again with that column as text."
        )
