"""A table whose first rows are at hand, for planning, and whose batches are worked on where they lie."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from lungrisk.errors import LungriskError, UsageError
from lungrisk.files.table import ROW, SAMPLE_ROWS, Table, of_frame, usable_names
from lungrisk.threads import Result

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_NAME = "the Spark DataFrame"


def _from_arrow(rows: Any, zone: str) -> pl.DataFrame:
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


@dataclass(frozen=True, kw_only=True)
class ClusterTable(Table):
    # With the columns of `frame`, in their order.
    rows: "DataFrame"
    # That of the session, in which Spark shows a timestamp.
    time_zone: str
    can_be_joined = False

    @classmethod
    def of(cls, data: Any) -> "ClusterTable":
        try:
            import pyarrow  # noqa: F401
            import pyspark  # noqa: F401
        except ImportError:
            raise UsageError("lungrisk.spark needs PySpark and PyArrow: pip install 'lungrisk[spark]'") from None
        if not hasattr(data, "mapInArrow"):
            raise UsageError(f"lungrisk.spark takes a Spark DataFrame, not a {type(data).__name__}.")
        usable_names(data.columns, _NAME)
        zone = data.sparkSession.conf.get("spark.sql.session.timeZone")
        first_rows = _from_arrow(data.limit(SAMPLE_ROWS).toArrow(), zone)
        return cls(of_frame(first_rows.lazy(), _NAME).frame, _NAME, rows=data, time_zone=zone)

    def count(self) -> int:
        return int(self.rows.count())

    def _through(
        self, columns: list[str], work: Callable[[pl.DataFrame], pl.DataFrame], empty: pl.DataFrame
    ) -> "DataFrame":
        from pyspark.sql import functions
        from pyspark.sql.pandas.types import from_arrow_schema

        # Spark reads a dot in a name as a path, so columns go by their place. The ids rise with the order of the rows.
        wanted = (f"c{self.columns.index(name)}" for name in columns)
        by_place = self.rows.toDF(*(f"c{place}" for place in range(len(self.columns))))
        source = by_place.select(functions.monotonically_increasing_id().alias("place"), *wanted)
        schema = from_arrow_schema(empty.to_arrow(compat_level=pl.CompatLevel.oldest()).schema)
        # Spark's own function for this differs between releases in how it takes a time zone.
        expected = self.rows.sparkSession.createDataFrame([], schema).toArrow().schema
        names, zone = dict(zip(source.columns, (ROW, *columns), strict=True)), self.time_zone

        def each(batches: Iterable[Any]) -> Iterator[Any]:
            for batch in batches:
                worked = work(_from_arrow(batch, zone).rename(names))
                yield from worked.to_arrow(compat_level=pl.CompatLevel.oldest()).cast(expected).to_batches()

        return source.mapInArrow(each, schema)

    def transformed(self, columns: list[str], work: Callable[[pl.DataFrame], pl.DataFrame]) -> "DataFrame":
        columns = list(dict.fromkeys(columns))
        return self._through(columns, work, work(self.sample(columns).clear()))

    def mapped(self, columns: list[str], work: Callable[[pl.DataFrame], Result]) -> Iterator[Result]:
        from pyspark import StorageLevel, cloudpickle

        def packed(frame: pl.DataFrame) -> pl.DataFrame:
            try:
                result: Any = work(frame)
            except LungriskError as error:
                # Spark would bury the message in a stack trace.
                result = error
            return pl.DataFrame({"result": [cloudpickle.dumps(result)]})

        results = self._through(list(dict.fromkeys(columns)), packed, pl.DataFrame(schema={"result": pl.Binary}))
        # All partitions are worked on at once, and then fetched one by one.
        results.persist(StorageLevel.DISK_ONLY).count()
        try:
            for (content,) in results.toLocalIterator():
                if isinstance(result := cloudpickle.loads(content), LungriskError):
                    raise result
                yield result
        finally:
            results.unpersist()
