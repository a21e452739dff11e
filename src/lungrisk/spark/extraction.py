"""Coded records on a cluster. Each bucket of people, with all their events, goes through the code of a local run.

The patients are read on the driver, since their checks need them all. The events stay on the executors.
"""

import math
import pickle
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from lungrisk.arrays import Indices
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.table import ROW, Table
from lungrisk.records.codes import CodeLists
from lungrisk.records.coverage import coverage_of
from lungrisk.records.events import CodedRecords, Coding, EventStream, Patients
from lungrisk.records.extraction import Extraction, refuse_unlinked_events
from lungrisk.records.facts import Facts
from lungrisk.records.matching import match_events
from lungrisk.records.people import Extracted, people_from
from lungrisk.records.settings import ExtractionSettings
from lungrisk.records.sources.generic import event_columns_of, event_id_of, generic_records, patient_id_of
from lungrisk.spark.table import NOTHING_PACKED, ClusterTable, ResultSchema, fetched, from_arrow, packed

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame

# An executor holds one bucket at a time.
ROWS_A_BUCKET = 1_000_000
_FEWEST_BUCKETS = 4
# Spark's monotonically_increasing_id holds a row's place within its partition in this many bits.
_BITS_OF_PLACE = 33
# Beside the user's own columns.
_PLACE, _BUCKET = "lungrisk place", "lungrisk bucket"


@dataclass(frozen=True, kw_only=True)
class _BucketTable(Table):
    """One bucket's rows. The order of its dates is judged on the first rows of the whole table, as in a local run."""

    first_rows: Table

    def sample(self, columns: list[str]) -> pl.DataFrame:
        return self.first_rows.sample(columns)


@dataclass(frozen=True, kw_only=True)
class _EventSource:
    """What an executor must know of one DataFrame of events."""

    number: int
    # With only the columns that are read.
    first_rows: Table
    id_columns: tuple[str, ...]
    rows_by_partition: dict[int, int]

    @classmethod
    def of(cls, table: ClusterTable, number: int, id_columns: tuple[str, ...], layout: Layout) -> "_EventSource":
        from pyspark.sql import functions

        columns = list(dict.fromkeys([*id_columns, *event_columns_of(table, layout).values()]))
        sizes = table.rows.groupBy(functions.spark_partition_id()).count().collect()
        return cls(
            number=number,
            first_rows=Table(table.frame.select(columns).collect().lazy(), table.name, styles=table.styles),
            id_columns=id_columns,
            rows_by_partition=dict(sorted(map(tuple, sizes))),
        )

    @property
    def shuffled_names(self) -> dict[str, str]:
        """Each column's name while it shares a DataFrame with the other sources."""
        return {column: f"source{self.number}_{place}" for place, column in enumerate(self.first_rows.columns)}

    def in_buckets(self, table: ClusterTable, buckets: int) -> "DataFrame":
        from pyspark.sql import functions

        names = self.shuffled_names
        rows = table.placed(list(names)).toDF("place", *names.values())
        bucket = _bucket_of(rows, [names[column] for column in self.id_columns], buckets)
        return rows.withColumns({"source": functions.lit(self.number), "bucket": bucket})

    def rows_in(self, bucket: pl.DataFrame) -> tuple[Table, pl.Series]:
        """In the order that they had, with the number of each in the whole DataFrame."""
        rows = bucket.filter(pl.col("source") == self.number).sort("place")
        frame = rows.select(pl.col(shuffled).alias(column) for column, shuffled in self.shuffled_names.items())
        whole = self.first_rows
        table = _BucketTable(frame.lazy(), whole.name, styles=whole.styles, first_rows=whole)
        return table, self._row_numbers(rows["place"])

    def _row_numbers(self, places: pl.Series) -> pl.Series:
        sizes = self.rows_by_partition
        rows_before = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
        partition, within = places // 2**_BITS_OF_PLACE, places % 2**_BITS_OF_PLACE
        numbers: pl.Series = partition.replace_strict(rows_before, default=0, return_dtype=pl.Int64) + within + 1
        # They are only for messages, and a fact holds 32 bits of them.
        return numbers.clip(upper_bound=2**32 - 1)


def _bucket_of(rows: "DataFrame", id_columns: Sequence[str], buckets: int) -> "Column":
    """The same for ids that are equal, as 7 and " 7" are; and for 007 and 7.0, whose likeness is checked."""
    from pyspark.sql import functions, types

    parts = []
    for name in id_columns:
        ids = functions.col(name)
        text = ids.cast("string")
        if isinstance(rows.schema[name].dataType, types.FractionalType):
            whole = ids.try_cast("bigint")
            text = functions.when(whole == ids, whole.cast("string")).otherwise(text)
        parts.append(text)
    unpadded = functions.regexp_replace(functions.concat_ws("-", *parts), r"(?U)\s", "")
    key = functions.regexp_replace(unpadded, r"^0+|\.0$", "")
    return functions.pmod(functions.xxhash64(key), functions.lit(buckets))


def _renumbered(stream: EventStream, numbers: pl.Series) -> EventStream:
    """So that a message names a row of the user's DataFrame, and not of the bucket."""

    def batches() -> Iterator[pl.DataFrame]:
        for batch in stream.batches():
            yield batch.with_columns(row=numbers.gather(batch["row"] - 1))

    return replace(stream, batches=batches)


@dataclass(frozen=True, kw_only=True)
class _Extractor:
    """All that travels to the executors with the work."""

    # Only its header.
    patients: Table
    sources: Sequence[_EventSource]
    time_zone: str
    system: str | None
    layout: Layout
    code_lists: CodeLists
    settings: ExtractionSettings
    # Of all the events. Otherwise a bucket that happens to have no ICD code would leave its diseases empty.
    coded_variables: frozenset[str] = frozenset()

    def _matched(self, rows: Any) -> tuple[CodedRecords, Facts, Indices]:
        """With the places of the bucket's patients among them all."""
        bucket = from_arrow(rows, self.time_zone)
        patients, places = pickle.loads(bucket["patients"].drop_nulls().item())
        tables, row_numbers = zip(*(source.rows_in(bucket) for source in self.sources), strict=True)
        records = generic_records(self.patients, tables, self.system, self.layout)
        records = replace(records, patients=patients, streams=[*map(_renumbered, records.streams, row_numbers)])
        return records, match_events(records, self.code_lists), places

    def counts_in(self, rows: Any) -> Facts:
        _, facts, _ = self._matched(rows)
        return replace(facts, rows=facts.rows.clear(), codings=(), first_event=np.empty(0))

    def extracted(self, records: CodedRecords, facts: Facts) -> Extracted:
        return people_from(
            records.patients,
            replace(facts, coded_variables=self.coded_variables),
            self.settings,
            has_diagnoses=records.has_diagnoses,
            has_causes_of_death=records.has_causes_of_death,
        )

    def people_in(self, rows: Any) -> pl.DataFrame:
        records, facts, places = self._matched(rows)
        return self.extracted(records, facts).people.with_columns(pl.Series(_PLACE, places, pl.Int64))


def extract_on_cluster(
    patients: ClusterTable,
    events: Sequence[ClusterTable],
    *,
    system: str | None,
    layout: Layout,
    code_lists: CodeLists,
    settings: ExtractionSettings,
) -> tuple["DataFrame", Extraction]:
    """The people; and an extraction that has none, but has the counts and the warnings."""
    header = Table(patients.frame.collect().clear().lazy(), patients.name, styles=patients.styles)
    # A run on nobody shows most mistakes before any pass over the data, and later gives the columns of the result.
    nobody = replace(generic_records(header, events, system, layout), streams=[])
    no_facts = match_events(nobody, code_lists)
    event_ids = [event_id_of(table, patients, layout) for table in events]
    extractor = _Extractor(
        patients=header,
        sources=[_EventSource.of(table, number, event_ids[number], layout) for number, table in enumerate(events)],
        time_zone=patients.time_zone,
        system=system,
        layout=layout,
        code_lists=code_lists,
        settings=settings,
    )
    extractor.extracted(nobody, no_facts)

    size = patients.count() + sum(sum(source.rows_by_partition.values()) for source in extractor.sources)
    buckets = max(math.ceil(size / ROWS_A_BUCKET), _FEWEST_BUCKETS)
    everyone, bucket_of_patient = _on_the_driver(patients, patient_id_of(patients, event_ids, layout), buckets)
    records = generic_records(everyone, events, system, layout)
    rows = _in_buckets(_packed_patients(records.patients, bucket_of_patient, buckets), extractor.sources, events)

    counts = _for_each_bucket(rows, partial(packed, extractor.counts_in), NOTHING_PACKED)
    facts, about_systems = _of_all_buckets(fetched(counts), no_facts, code_lists)
    extractor = replace(extractor, coded_variables=facts.coded_variables)
    empty = extractor.extracted(nobody, no_facts)
    people = _for_each_bucket(rows, extractor.people_in, empty.people.with_columns(pl.Series(_PLACE, [], pl.Int64)))
    extraction = Extraction(
        people=empty.people,
        evidence=None,
        settings=settings,
        code_lists=code_lists,
        facts=facts,
        skipped=Counter(),
        warnings=[*records.warnings, *about_systems, *empty.warnings],
    )
    return people.orderBy(_PLACE).drop(_PLACE), extraction


def _on_the_driver(patients: ClusterTable, id_columns: tuple[str, ...], buckets: int) -> tuple[Table, Indices]:
    """All the patients, and the bucket of each."""
    columns = patients.columns
    rows = patients.placed(columns).drop("place")
    bucket = _bucket_of(rows, [rows.columns[columns.index(column)] for column in id_columns], buckets)
    with_buckets = ClusterTable.of(rows.withColumn("bucket", bucket).toDF(*columns, _BUCKET))
    batches = with_buckets.mapped(with_buckets.columns, lambda batch: batch.drop(ROW))
    frame = pl.concat([with_buckets.frame.collect().clear(), *batches], how="vertical_relaxed")
    return Table(frame.drop(_BUCKET).lazy(), patients.name, styles=patients.styles), frame[_BUCKET].to_numpy()


def _packed_patients(patients: Patients, bucket_of_patient: Indices, buckets: int) -> Any:
    """An Arrow table with a row for each bucket, which holds its patients and their places."""
    ends = np.cumsum(np.bincount(bucket_of_patient, minlength=buckets))
    columns = {field.name: getattr(patients, field.name) for field in fields(patients)}
    cells = []
    for places in np.split(np.argsort(bucket_of_patient, kind="stable"), ends[:-1]):
        part = {name: column[places] for name, column in columns.items() if column is not None}
        cells.append(pickle.dumps((replace(patients, **part), places)))
    frame = pl.DataFrame({"bucket": range(buckets), "patients": cells})
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())


def _in_buckets(packed_patients: Any, sources: Sequence[_EventSource], events: Sequence[ClusterTable]) -> "DataFrame":
    """One DataFrame of the patients and all the events."""
    buckets = len(packed_patients)
    rows = events[0].rows.sparkSession.createDataFrame(packed_patients)
    for source, table in zip(sources, events, strict=True):
        rows = rows.unionByName(source.in_buckets(table, buckets), allowMissingColumns=True)
    # Otherwise a small run would start 200 tasks.
    return rows.repartition(buckets, "bucket")


def _for_each_bucket(rows: "DataFrame", work: Callable[[Any], pl.DataFrame], empty: pl.DataFrame) -> "DataFrame":
    schema = ResultSchema.of(empty, rows.sparkSession)
    return rows.groupBy("bucket").applyInArrow(lambda bucket: schema.to_arrow(work(bucket)), schema.in_spark)


def _of_all_buckets(buckets: Iterator[Facts], no_facts: Facts, code_lists: CodeLists) -> tuple[Facts, list[str]]:
    """Their counts together, and the warnings about the systems in use."""
    coded_variables: set[str] = set()
    matched, unmatched = Counter[Coding](), Counter[Coding]()
    events_read = without_patient = 0
    with_patient = Counter[str]()
    for facts in buckets:
        coded_variables |= facts.coded_variables
        matched.update(facts.matched)
        unmatched.update(facts.unmatched)
        events_read += facts.events_read
        without_patient += facts.without_patient
        with_patient.update(facts.with_patient)
    by_systems: Counter[frozenset[str]] = Counter()
    for coding, events in (matched + unmatched).items():
        if coding.code:
            by_systems[frozenset([coding.system])] += events
    coverage = coverage_of(by_systems, (), code_lists)
    facts = replace(
        no_facts,
        coded_variables=frozenset(coded_variables),
        lacking_systems=coverage.lacking_systems,
        events_read=events_read,
        without_patient=without_patient,
        with_patient=with_patient,
        matched=matched,
        unmatched=unmatched,
    )
    refuse_unlinked_events(facts, in_each_table=True)
    return facts, coverage.warnings
