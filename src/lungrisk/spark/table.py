"""A table whose first rows are at hand, for planning, and whose batches are worked on where they lie."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from lungrisk.errors import LungriskError, UsageError
from lungrisk.files.table import ROW, SAMPLE_ROWS, Table, of_frame, usable_names
from lungrisk.threads import Result

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

NOTHING_PACKED = pl.DataFrame(schema={"result": pl.Binary})


def from_arrow(rows: Any, zone: str) -> pl.DataFrame:
    """Spark hands over its timestamps in UTC or in the session's zone, depending on the call."""
    try:
        return pl.DataFrame(rows).with_columns(pl.selectors.datetime(time_zone="*").dt.convert_time_zone(zone))
    except pl.exceptions.ComputeError as error:
        if "time zone" not in str(error):
            raise
        raise UsageError(
            f"The session's time zone, {zone}, is not a place. Set spark.sql.session.timeZone to one, such as "
            "Asia/Kolkata, or turn the timestamps into dates with to_date."
        ) from None


@dataclass(frozen=True)
class ResultSchema:
    """The columns that an executor gives back."""

    in_spark: Any
    in_arrow: Any

    @classmethod
    def of(cls, empty: pl.DataFrame, session: "SparkSession") -> "ResultSchema":
        from pyspark.sql.pandas.types import from_arrow_schema

        schema = from_arrow_schema(empty.to_arrow(compat_level=pl.CompatLevel.oldest()).schema)
        # Spark's own function for this differs between releases in how it takes a time zone.
        return cls(schema, session.createDataFrame([], schema).toArrow().schema)

    def to_arrow(self, frame: pl.DataFrame) -> Any:
        return frame.to_arrow(compat_level=pl.CompatLevel.oldest()).cast(self.in_arrow)


def packed(work: Callable[[Any], Any], rows: Any) -> pl.DataFrame:
    """On an executor: the result of the work, or its error, as one cell for `fetched`."""
    from pyspark import cloudpickle

    try:
        result = work(rows)
    except LungriskError as error:
        # Spark would bury the message in a stack trace.
        result = error
    return pl.DataFrame({"result": [cloudpickle.dumps(result)]})


def fetched(results: "DataFrame") -> Iterator[Any]:
    """All partitions are worked on at once, and then fetched one by one."""
    from pyspark import StorageLevel, cloudpickle

    results.persist(StorageLevel.DISK_ONLY).count()
    try:
        for (content,) in results.toLocalIterator():
            result = cloudpickle.loads(content)
            if isinstance(result, LungriskError):
                raise result
            yield result
    finally:
        results.unpersist()


@dataclass(frozen=True, kw_only=True)
class ClusterTable(Table):
    # With the columns of `frame`, in their order.
    rows: "DataFrame"
    # That of the session, in which Spark shows a timestamp.
    time_zone: str
    can_be_joined = False

    @classmethod
    def of(cls, data: Any, name: str = "the Spark DataFrame") -> "ClusterTable":
        try:
            import pyarrow  # noqa: F401
            import pyspark  # noqa: F401
        except ImportError:
            raise UsageError('lungrisk.spark needs PySpark and PyArrow: pip install "lungrisk[spark]"') from None
        if not hasattr(data, "mapInArrow"):
            raise UsageError(f"lungrisk.spark takes a Spark DataFrame, not a {type(data).__name__}.")
        usable_names(data.columns, name)
        zone = data.sparkSession.conf.get("spark.sql.session.timeZone")
        first_rows = from_arrow(data.limit(SAMPLE_ROWS).toArrow(), zone)
        return cls(of_frame(first_rows.lazy(), name).frame, name, rows=data, time_zone=zone)

    def count(self) -> int:
        return int(self.rows.count())

    def with_empty_columns(self, names: Sequence[str]) -> Self:
        from pyspark.sql import functions

        empty = (functions.lit(None).cast("string").alias(name) for name in names)
        return replace(super().with_empty_columns(names), rows=self.rows.select("*", *empty))

    def placed(self, columns: list[str]) -> "DataFrame":
        """A number that rises with the order of the rows; then these columns, under names of Spark's liking."""
        from pyspark.sql import functions

        # Spark reads a dot in a name as a path, so columns go by their place.
        wanted = (f"c{self.columns.index(name)}" for name in columns)
        by_place = self.rows.toDF(*(f"c{place}" for place in range(len(self.columns))))
        return by_place.select(functions.monotonically_increasing_id().alias("place"), *wanted)

    def _through(
        self, columns: list[str], work: Callable[[pl.DataFrame], pl.DataFrame], empty: pl.DataFrame
    ) -> "DataFrame":
        source = self.placed(columns)
        schema = ResultSchema.of(empty, self.rows.sparkSession)
        names, zone = dict(zip(source.columns, (ROW, *columns), strict=True)), self.time_zone

        def each(batches: Iterable[Any]) -> Iterator[Any]:
            for batch in batches:
                yield from schema.to_arrow(work(from_arrow(batch, zone).rename(names))).to_batches()

        return source.mapInArrow(each, schema.in_spark)

    def transformed(self, columns: list[str], work: Callable[[pl.DataFrame], pl.DataFrame]) -> "DataFrame":
        columns = list(dict.fromkeys(columns))
        return self._through(columns, work, work(self.sample(columns).clear()))

    def mapped(self, columns: list[str], work: Callable[[pl.DataFrame], Result]) -> Iterator[Result]:
        yield from fetched(self._through(list(dict.fromkeys(columns)), partial(packed, work), NOTHING_PACKED))
