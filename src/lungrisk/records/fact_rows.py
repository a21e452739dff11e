"""From what each kind of event states to the facts of a batch, with each event's own number or date."""

from collections.abc import Sequence
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from lungrisk.arrays import Floats, Indices, without_float_noise
from lungrisk.files.cells import read_values
from lungrisk.files.table import Style
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.records.code_rows import DATE_QUESTIONS
from lungrisk.records.dates import UNDATED, Days, partial_date_bounds
from lungrisk.records.events import Coding
from lungrisk.records.facts import FACT_SCHEMA, Skip
from lungrisk.records.keys import Cache, keys_of
from lungrisk.records.statements import Statement

_ANY_NUMBER = Variable("value", "number", "")
_OLDEST_START = VARIABLES["smoking_start_age"].high
_STATED_COLUMNS = ("variable", "meaning", "low", "high", "skipped", "coding")
_STATEMENT_SCHEMA = pl.Schema(
    {name: FACT_SCHEMA[name] for name in _STATED_COLUMNS}
    | dict.fromkeys(("number", "factor", "most"), pl.Float64())
    | {"is_date": pl.Boolean()}
)


class EventValues:
    """Reads one stream's values as numbers, each distinct text once. Threads may share it."""

    def __init__(self, style: Style) -> None:
        self._style = style
        self._texts = Cache(number=float)

    def numbers(self, values: pl.Series) -> Floats:
        """NaN for no value, and infinite for one that is no number."""
        if values.dtype.is_temporal() or values.dtype == pl.Boolean:
            return np.where(values.is_null().to_numpy(), np.nan, np.inf)
        if values.dtype.is_integer() or values.dtype in (pl.Float64, pl.Null):
            return read_values(values, _ANY_NUMBER, self._style)
        places, cached = self._texts.look_up(keys_of(values), lambda rows: self._fields(values.gather(rows)))
        return cached.entries["number"].take(places)

    def _fields(self, values: pl.Series) -> dict[str, Any]:
        return {"number": read_values(values, _ANY_NUMBER, self._style)}


class StatementTable:
    """Every distinct statement of a run, at a place that never changes. Threads may share it."""

    def __init__(self) -> None:
        self.codings: dict[Coding, int] = {}
        self._statements: list[Statement] = []
        self._first_places: dict[tuple[Statement, ...], int] = {}
        self._frame = _STATEMENT_SCHEMA.to_frame()
        self._lock = Lock()

    def add(self, statements: Sequence[Statement]) -> int:
        """The place of the first. The others follow it."""
        together = tuple(statements)
        with self._lock:
            if together not in self._first_places:
                self._first_places[together] = len(self._statements)
                self._statements += together
            return self._first_places[together]

    def amend(self, places: Indices, rows: Indices, **changes: Any) -> None:
        """Point these rows of `places` at statements with those changes."""
        if not rows.size:
            return
        distinct, which = np.unique(places[rows], return_inverse=True)
        amended = [self.add([self._statements[place]._replace(**changes)]) for place in distinct]
        places[rows] = np.array(amended, dtype=np.intp)[which]

    def frame(self) -> pl.DataFrame:
        with self._lock:
            if new_statements := self._statements[self._frame.height :]:
                rows = list(map(self._row_of, new_statements))
                self._frame = pl.concat([self._frame, pl.DataFrame(rows, schema=_STATEMENT_SCHEMA)], rechunk=True)
            return self._frame

    def _row_of(self, statement: Statement) -> dict[str, Any]:
        place = self.codings.setdefault(statement.coding, len(self.codings))
        return statement._asdict() | {"coding": place, "is_date": statement.variable in DATE_QUESTIONS}

    def columns_at(self, places: Indices) -> pl.DataFrame:
        return self.frame()[list(_STATED_COLUMNS)][places]


def one_for_each_fact(first_places: Indices, counts: Indices) -> tuple[Indices, Indices]:
    """Each fact's event, and the place of its statement. An event may give no fact, or several."""
    events = [np.flatnonzero(counts > rank) for rank in range(counts.max(initial=1))]
    places = [first_places[rows] + rank for rank, rows in enumerate(events)]
    return np.concatenate(events), np.concatenate(places)


def measured(table: StatementTable, places: Indices, numbers: Floats) -> Floats:
    """Each fact's number in its variable's unit, from its event's. Amends the places of those that are too high."""
    statements = table.frame()
    factors = statements["factor"].to_numpy()
    measurements: Floats = numbers * factors.take(places)
    converted = np.flatnonzero((np.nan_to_num(factors, nan=1) != 1).take(places))
    measurements[converted] = without_float_noise(measurements[converted])
    too_high = converted[measurements[converted] > statements["most"].to_numpy()[places[converted]]]
    measurements[too_high] = np.nan
    from_text = statements["number"].to_numpy()
    with_text = np.flatnonzero(np.isfinite(from_text).take(places))
    measurements[with_text] = from_text[places[with_text]]
    # Some systems give every code the value 0, and that is no amount in any unit.
    lacks_unit = statements["skipped"].eq_missing(Skip.UNKNOWN_UNIT).to_numpy()
    zeros = np.flatnonzero(numbers == 0)
    table.amend(places, zeros[lacks_unit[places[zeros]]], skipped=Skip.NO_VALUE)
    table.amend(places, too_high, skipped=Skip.OVER_FIVE_PACKS)
    return measurements


def rows_with_dates(table: StatementTable, places: Indices) -> Indices:
    """The facts that are a start or a quit date."""
    return np.flatnonzero(table.frame()["is_date"].to_numpy().take(places))


def days_or_ages(table: StatementTable, places: Indices, rows: Indices, days: Days, numbers: Floats) -> Floats:
    """Of those rows, from their values read as days and as numbers. A start may be an age. Amends their places."""
    statements = table.frame()
    is_start = (statements["variable"] == "start_date").to_numpy()[places[rows]]
    is_age = is_start & (numbers >= 0) & (numbers <= _OLDEST_START)
    ages = numbers * statements["factor"].to_numpy()[places[rows]]
    has_value, is_dated = ~np.isnan(numbers), days != UNDATED
    table.amend(places, rows[is_age], variable="smoking_start_age")
    table.amend(places, rows[is_age & np.isnan(ages)], skipped=Skip.UNKNOWN_UNIT)
    table.amend(places, rows[~has_value], skipped=Skip.NO_VALUE)
    table.amend(places, rows[has_value & ~is_dated & ~is_age], skipped=Skip.UNREADABLE)
    return np.select([is_age, is_dated], [ages, days], np.nan)


def with_bands_of_days(facts: pl.DataFrame, rows: Indices) -> pl.DataFrame:
    """Those rows state only a year or a month of starting or quitting, which may be any day in it."""
    if not rows.size:
        return facts
    first, last = partial_date_bounds(facts["number"].gather(rows).to_numpy())
    return facts.with_columns(facts["low"].scatter(rows, first), facts["high"].scatter(rows, last))
