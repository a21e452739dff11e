"""Hold the events until the last file is read, since any file may replace or delete a resource of another.

An event whose code is in no list is only counted, so it takes three numbers and not a row.
"""

from array import array
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from lungrisk.arrays import Bools
from lungrisk.files.table import BATCH_ROWS, PLAIN
from lungrisk.people.dates import spell_date
from lungrisk.records.dates import day_bounds, middle_day
from lungrisk.records.sources.fhir.clinical import Event, Smoking

_LISTED_SCHEMA = pl.Schema(
    {
        "serial": pl.UInt32(),
        "resource": pl.String(),
        **dict.fromkeys(Event._fields, pl.String()),
        "code": pl.UInt32(),
        "is_listed": pl.Boolean(),
        "answer": pl.UInt32(),
    }
)


class EventStore:
    def __init__(self) -> None:
        self._listed_frames: list[pl.DataFrame] = []
        self._listed_rows: list[tuple[Any, ...]] = []
        # For each unlisted event: its resource's serial, its date's place in `_dates`, and its code.
        self._unlisted = array("I")
        self._dates: dict[str | None, int] = {}

    def add(self, serial: int, resource: str, events: Sequence[Event]) -> None:
        for event in events:
            if event.is_listed:
                self._listed_rows.append((serial, resource, *event))
            else:
                self._unlisted.extend((serial, self._dates.setdefault(event.date, len(self._dates)), event.code))
        if len(self._listed_rows) >= BATCH_ROWS:
            self._pack_rows()

    def _pack_rows(self) -> None:
        columns = list(zip(*self._listed_rows, strict=True)) or None
        self._listed_frames.append(pl.DataFrame(columns, schema=_LISTED_SCHEMA, orient="col"))
        self._listed_rows = []

    def batches(self, ids: pl.Series, owners: np.ndarray, is_in_force: Bools, as_of: float) -> Iterator[pl.DataFrame]:
        """As an `EventStream` gives them. `ids` is by owner; `owners` and `is_in_force` are by serial."""

        def in_force(events: pl.DataFrame) -> pl.DataFrame:
            events = events.filter(is_in_force[events["serial"].to_numpy()])
            return events.with_columns(id=ids.gather(owners[events["serial"].to_numpy()]), row=pl.col("serial") + 1)

        self._pack_rows()
        of_smoking = []
        for events in map(in_force, self._listed_frames):
            of_smoking.append(events.filter(pl.col("smoking").is_not_null()))
            yield events.filter(pl.col("smoking").ne_missing(Smoking.RUNS_ON.value))
        yield _periods_that_run_on(pl.concat(of_smoking), as_of)

        dates = pl.Series(list(self._dates), dtype=pl.String)
        unlisted = np.asarray(self._unlisted).reshape(-1, 3)
        for start in range(0, len(unlisted), BATCH_ROWS):
            serials, date_places, codes = unlisted[start : start + BATCH_ROWS].T
            events = pl.DataFrame({"serial": serials, "date": dates.gather(date_places), "code": codes})
            yield in_force(pl.concat([pl.DataFrame(schema=_LISTED_SCHEMA), events], how="diagonal"))


def _periods_that_run_on(of_smoking: pl.DataFrame, as_of: float) -> pl.DataFrame:
    """The years smoked by the index date, of each person whose last word by then is a current smoker's period."""
    runs_on = pl.col("smoking") == Smoking.RUNS_ON.value
    events = of_smoking.filter(runs_on.any().over("id"))
    days = pl.Series(middle_day(*day_bounds(events["date"], PLAIN)))
    in_order = events.with_columns(day=days).filter(days <= as_of).sort("day", runs_on, "value")
    latest = in_order.unique("id", keep="last", maintain_order=True).filter(runs_on)
    return latest.drop("day").with_columns(date=pl.lit(spell_date(as_of)))
