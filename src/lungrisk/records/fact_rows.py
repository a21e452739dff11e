"""Turn a batch of matched events into rows of facts. Each kind of event is interpreted once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from lungrisk.arrays import Floats, Indices, without_float_noise
from lungrisk.files.cells import read_values
from lungrisk.files.table import Style
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.records.code_rows import DATE_QUESTIONS
from lungrisk.records.dates import day_bounds, middle_day
from lungrisk.records.events import Coding
from lungrisk.records.facts import FACT_SCHEMA, FactNote, Skip
from lungrisk.records.statements import Interpretation

_ANY_NUMBER = Variable("value", "number", "")
_OLDEST_START = VARIABLES["smoking_start_age"].high
_STATEMENT_SCHEMA = pl.Schema(
    {name: FACT_SCHEMA[name] for name in ("coding", "variable", "meaning", "number", "low", "high", "skipped")}
    | {"factor": pl.Float64(), "most": pl.Float64()}
)


def numbers_in(values: pl.Series, style: Style) -> Floats:
    """NaN for no value, and infinite for one that is no number."""
    if values.dtype.is_temporal() or values.dtype == pl.Boolean:
        return np.where(values.is_null().to_numpy(), np.nan, np.inf)
    return read_values(values, _ANY_NUMBER, style)


class StatementTable:
    """The statements of the kinds of event that have been met, in the order of the kinds' numbers."""

    def __init__(self, coding_places: dict[Coding, int]) -> None:
        self._coding_places = coding_places
        self._rows = _STATEMENT_SCHEMA.to_frame()
        self._counts = np.empty(0, dtype=np.intp)

    def extend(self, interpretations: Sequence[Interpretation]) -> None:
        if not interpretations:
            return
        places = self._coding_places
        rows: list[dict[str, Any]] = [
            statement._asdict() | {"coding": places.setdefault(statement.coding, len(places))}
            for interpretation in interpretations
            for statement in interpretation.statements
        ]
        self._rows = pl.concat([self._rows, pl.DataFrame(rows, schema=_STATEMENT_SCHEMA)], rechunk=True)
        self._counts = np.append(self._counts, [len(interpretation.statements) for interpretation in interpretations])

    def facts(self, events: pl.DataFrame, kinds: Indices, numbers: Floats, style: Style) -> pl.DataFrame:
        """`events` has the columns of a fact that no statement gives, and `value`."""
        counts = self._counts[kinds]
        places = (np.cumsum(self._counts) - self._counts)[kinds]
        if (counts != 1).any():
            of_event = np.repeat(np.arange(len(kinds)), counts)
            first_fact = np.cumsum(counts) - counts
            places = (places - first_fact)[of_event] + np.arange(len(of_event))
            events, numbers = events[of_event], numbers[of_event]
        facts = events.hstack(self._rows[places]).with_columns(stated_number=pl.Series(numbers))
        is_date = facts["variable"].is_in(DATE_QUESTIONS)
        if not is_date.any():
            return _with_numbers(facts)
        return pl.concat([_with_numbers(facts.filter(~is_date)), _with_dates(facts.filter(is_date), style)])


def _with_numbers(facts: pl.DataFrame) -> pl.DataFrame:
    converted = facts["stated_number"].to_numpy() * facts["factor"].to_numpy()
    is_too_many = converted > facts["most"].to_numpy()
    converted[is_too_many] = np.nan
    number = pl.Series("number", without_float_noise(converted), nan_to_null=True).fill_null(facts["number"])
    skipped = facts["skipped"].scatter(np.flatnonzero(is_too_many), Skip.OVER_FIVE_PACKS.value)
    return facts.with_columns(number, skipped).select(FACT_SCHEMA.names())


def _with_dates(facts: pl.DataFrame, style: Style) -> pl.DataFrame:
    """A start or a quit date, whose number is a day. A start may be an age instead."""
    first, last = day_bounds(facts["value"], style)
    day, stated = pl.lit(pl.Series(middle_day(first, last), nan_to_null=True)), pl.col("stated_number")
    is_age = (pl.col("variable") == "start_date") & stated.is_between(0, _OLDEST_START)
    skipped = (
        pl.when(is_age)
        .then(pl.when(pl.col("factor").is_null()).then(pl.lit(Skip.UNKNOWN_UNIT.value)))
        .when(stated.is_nan())
        .then(pl.lit(Skip.NO_VALUE.value))
        .when(day.is_null())
        .then(pl.lit(Skip.UNREADABLE.value))
    )
    is_partial = pl.lit(pl.Series(first < last))
    facts = facts.with_columns(
        variable=pl.when(is_age).then(pl.lit("smoking_start_age")).otherwise(pl.col("variable").cast(pl.String)),
        number=pl.when(is_age).then(stated * pl.col("factor")).otherwise(day),
        skipped=skipped,
        note=pl.col("note").fill_null(pl.when(is_partial).then(pl.lit(FactNote.PARTIAL_DATE.value))),
    )
    return facts.select(FACT_SCHEMA.names()).cast(FACT_SCHEMA)
