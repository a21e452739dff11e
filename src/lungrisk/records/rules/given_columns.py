"""The patients' own columns, which pass through and win over derived values."""

import numpy as np
import polars as pl

from lungrisk.arrays import Bools
from lungrisk.people.variable import MISSING_WORDS
from lungrisk.people.vocabulary import CURRENT, NEVER, VARIABLES
from lungrisk.records.rules.charts import Charts, Role, only
from lungrisk.records.rules.notes import Finding

_AMOUNTS = ("cigarettes_per_day", "smoking_years", "pack_years", "smoking_start_age")


def _has_value(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None).is_not_null()
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        word = column.cast(pl.String).str.strip_chars().str.to_lowercase()
        return (~word.is_in(list(MISSING_WORDS))).fill_null(value=False)
    return column.is_not_null()


def _read(column: pl.Series) -> np.typing.NDArray[np.float64]:
    """As lungrisk holds the variable; NaN where it cannot be read."""
    words = column.cast(pl.String)
    values = {word: VARIABLES[column.name].read(word) for word in words.drop_nulls().unique()}
    numbers = words.replace_strict(values, default=None, return_dtype=pl.Float64).to_numpy()
    return only(np.isfinite(numbers), numbers)


def give_way_to_given_values(charts: Charts, given: pl.DataFrame) -> None:
    """Empty what was derived for a variable that is given, with its range, and what would contradict it."""
    if "smoking_status" in given.columns:
        _give_way_to_status(charts, given["smoking_status"])
    for name in given.columns:
        variable = name.removesuffix("_low").removesuffix("_high")
        if variable in charts.values:
            _empty(charts, variable, _has_value(given[name]).to_numpy())


def _give_way_to_status(charts: Charts, column: pl.Series) -> None:
    given = _read(column)
    differs = _has_value(column).to_numpy() & (given != charts.values["smoking_status"])
    contradicts = differs & (~np.isnan(charts.values["smoking_status"]) | (given == NEVER))
    charts.note(Finding.GIVEN_STATUS_DIFFERS, contradicts & ~np.isnan(charts.values["ever_smoked"]))
    _empty(charts, "quit_years", differs)
    _empty(charts, "ever_smoked", contradicts & (np.minimum(given, 1) != charts.values["ever_smoked"]))
    for name in _AMOUNTS:
        _empty(charts, name, given == NEVER)
    # These ends rest on the smoking having stopped.
    for name in ("smoking_years_high", "pack_years_high"):
        charts.values[name] = only(~(differs & (given == CURRENT)), charts.values[name])


def _empty(charts: Charts, variable: str, is_emptied: Bools) -> None:
    for name in (variable, f"{variable}_low", f"{variable}_high"):
        if name in charts.values:
            charts.values[name] = only(~is_emptied, charts.values[name])
    if variable in charts.not_recorded:
        charts.not_recorded[variable] = charts.not_recorded[variable] & ~is_emptied
    for place, citation in enumerate(list(charts.citations)):
        if citation.variable == variable:
            charts.citations[place] = citation._replace(facts=citation.facts.of(~is_emptied))
            charts.cite(variable, Role.SKIPPED, citation.facts.of(is_emptied))


def merged(given: pl.Series, derived: pl.Series) -> pl.Series:
    """Its type follows from the two columns' types alone. Text stays text, since it may hold a band."""
    has_value = _has_value(given)
    is_numeric = given.dtype.is_numeric() or given.dtype == pl.Boolean
    common: pl.DataType
    if given.dtype == pl.Null or (given.dtype.is_temporal() and derived.dtype == pl.Date):
        common = derived.dtype
    elif is_numeric and derived.dtype.is_numeric():
        is_whole = derived.dtype.is_integer() and (given.dtype.is_integer() or given.dtype == pl.Boolean)
        common = pl.Int64() if is_whole else pl.Float64()
    else:
        common = pl.String()
    return given.cast(common).zip_with(has_value, derived.cast(common))
