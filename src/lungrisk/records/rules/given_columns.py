"""The patients' own columns, which pass through and win over derived values."""

from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Floats
from lungrisk.people.batch import People
from lungrisk.people.checks import CONTRADICTIONS
from lungrisk.people.headers import named_by
from lungrisk.people.variable import MISSING_WORDS, Variable
from lungrisk.people.vocabulary import NEVER, VARIABLES
from lungrisk.records.rules.charts import Charts, Role, only
from lungrisk.records.rules.notes import RuleNote

# Besides its own, the derived column that a given one takes the place of.
_ALSO_REPLACES = {"quit_date": "quit_years", "quit_age": "quit_years", "exclusion": "review_on"}
_SIGNS_OF_SMOKING = ("cigarettes_per_day", "smoking_years", "pack_years", "quit_years", "smoking_start_age")


def under_our_names(given: pl.DataFrame, derived: Collection[str]) -> tuple[pl.DataFrame, list[str]]:
    """A column such as "Pack years" is the variable too. Returns any warnings as well."""
    warnings = []
    for column in given.columns:
        header = named_by(column)
        if header is None or header.variable not in derived or header.variable in given.columns:
            continue
        if VARIABLES[header.variable].units.get(header.unit, 1) == 1:
            given = given.rename({column: header.variable})
        else:
            warnings.append(
                f"The patients' column {column} is in another unit, so {header.variable} comes from the events alone. "
                f"To use it, give it as {header.variable} in {VARIABLES[header.variable].unit}."
            )
    return given, warnings


def read_given(given: pl.DataFrame) -> dict[str, Floats]:
    """The variables among them, as lungrisk holds values. NaN where there is none that is allowed."""
    variables = [VARIABLES[name] for name in given.columns if name in VARIABLES and VARIABLES[name].kind != "date"]
    return {variable.name: _read(given[variable.name], variable) for variable in variables}


def _read(column: pl.Series, variable: Variable) -> Floats:
    words = column.cast(pl.String)
    numbers = words.cast(pl.Float64, strict=False)
    if variable.kind == "category":
        numbers = numbers.clear(len(words))
    number_of_word = {word: variable.read(word) for word in words.filter(numbers.is_null()).drop_nulls().unique()}
    values = numbers.fill_null(words.replace_strict(number_of_word, default=None, return_dtype=pl.Float64)).to_numpy()
    return only(~variable.disallows(values), values)


def give_way_to_given_values(charts: Charts, given: pl.DataFrame) -> None:
    """Empty what was derived for a variable that is given, and whatever else would contradict a given value."""
    derived_status = charts.values["smoking_status"]
    for name in given.columns:
        for variable in (name.removesuffix("_low").removesuffix("_high"), _ALSO_REPLACES.get(name)):
            if variable in charts.values:
                _empty(charts, variable, _has_value(given[name]).to_numpy())
    if "smoking_status" in charts.given:
        _drop_what_rests_on_status(charts, _has_value(given["smoking_status"]).to_numpy(), derived_status)
    contradicting = [*_against_the_checks(charts), *_against_having_smoked(charts)]
    for variable, contradicts in contradicting:
        charts.note(RuleNote.GIVEN_VALUE_DISAGREES, contradicts & _is_derived(charts, variable))
        _empty(charts, variable, contradicts)


def _drop_what_rests_on_status(charts: Charts, is_given: Bools, derived_status: Floats) -> None:
    """The time since quitting, and the upper ends that follow from it, hold only for the status in the record."""
    differs = is_given & (charts.given["smoking_status"] != derived_status) & ~np.isnan(derived_status)
    charts.note(RuleNote.GIVEN_VALUE_DISAGREES, differs)
    _empty(charts, "quit_years", differs)
    _empty(charts, "ever_smoked", differs & (derived_status == NEVER))
    for name in ("smoking_years_high", "pack_years_high"):
        charts.values[name] = only(~differs, charts.values[name])


def _against_the_checks(charts: Charts) -> list[tuple[str, Bools]]:
    """The variables of each contradiction that a given value is part of, and in whom it arises."""
    derived = charts.values
    ranges = {name: (derived[f"{name}_low"], derived[f"{name}_high"]) for name in derived if f"{name}_low" in derived}
    people = People(charts.size, _with_given(derived, charts.given), ranges=ranges)
    contradicting = []
    for contradiction in CONTRADICTIONS:
        given = [charts.given[name] for name in contradiction.variables if name in charts.given]
        if given and people.has(*contradiction.variables):
            arises = contradiction.rows(people) & ~np.isnan(given).all(axis=0)
            # The date of birth is surer than any answer.
            contradicting += [(name, arises) for name in contradiction.variables if name != "age"]
    return contradicting


def _against_having_smoked(charts: Charts) -> list[tuple[str, Bools]]:
    given = People(charts.size, charts.given)
    says_never = (given["smoking_status"] == NEVER) | (given["ever_smoked"] == 0)
    says_ever = np.any([given[name] > 0 for name in ("smoking_status", "ever_smoked", *_SIGNS_OF_SMOKING)], axis=0)
    derived = charts.values["ever_smoked"]
    status = charts.values["smoking_status"]
    return [
        ("ever_smoked", (says_never & (derived == 1)) | (says_ever & (derived == 0))),
        ("smoking_status", (says_never & (status > NEVER)) | (says_ever & (status == NEVER))),
        *((name, says_never) for name in _SIGNS_OF_SMOKING),
    ]


def _with_given(derived: Mapping[str, Floats], given: Mapping[str, Floats]) -> dict[str, Floats]:
    preferred = {name: np.where(np.isnan(values), derived.get(name, np.nan), values) for name, values in given.items()}
    return {**derived, **preferred}


def _columns_of(charts: Charts, variable: str) -> list[str]:
    return [name for name in (variable, f"{variable}_low", f"{variable}_high") if name in charts.values]


def _is_derived(charts: Charts, variable: str) -> Bools:
    return np.asarray(np.any([~np.isnan(charts.values[name]) for name in _columns_of(charts, variable)], axis=0))


def _empty(charts: Charts, variable: str, is_emptied: Bools) -> None:
    for name in _columns_of(charts, variable):
        charts.values[name] = only(~is_emptied, charts.values[name])
    if variable in charts.not_recorded:
        charts.not_recorded[variable] = charts.not_recorded[variable] & ~is_emptied
    charts.withdraw(variable, is_emptied, Role.SKIPPED)


def _has_value(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None).is_not_null()
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        word = column.cast(pl.String).str.strip_chars().str.to_lowercase()
        return (~word.is_in(list(MISSING_WORDS))).fill_null(value=False)
    return column.is_not_null()


def merged(given: pl.Series, derived: pl.Series) -> pl.Series:
    """Its type follows from the two columns' types alone. Text stays text, since it may hold a band."""
    is_numeric = given.dtype.is_numeric() or given.dtype == pl.Boolean
    common: pl.DataType
    if given.dtype == pl.Null or (given.dtype in (pl.Date, pl.Datetime) and derived.dtype == pl.Date):
        common = derived.dtype
    elif is_numeric and derived.dtype.is_numeric():
        is_whole = derived.dtype.is_integer() and (given.dtype.is_integer() or given.dtype == pl.Boolean)
        common = pl.Int64() if is_whole else pl.Float64()
    else:
        common = pl.String()
    return given.cast(common).zip_with(_has_value(given), derived.cast(common))
