"""The practice's tables: as a patients and events pair, and in the OMOP common data model, version 5.4."""

from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.simulation.practice.coding import NO_ANSWER, UNITS, Dating, Events, codes_of, practice_codes


class OmopTable(NamedTuple):
    name: str
    date: str


# By the prefix of their columns, which is the `omop_table` of a code.
OMOP_EVENT_TABLES = {
    "observation": OmopTable("observation", "observation_date"),
    "measurement": OmopTable("measurement", "measurement_date"),
    "condition": OmopTable("condition_occurrence", "condition_start_date"),
    "procedure": OmopTable("procedure_occurrence", "procedure_date"),
}
# OMOP leaves the ids above two billion to each site, so these claim no meaning in its vocabularies.
_FIRST_LOCAL_CONCEPT = 2_000_000_001
_VOCABULARIES = {"snomed": "SNOMED", "loinc": "LOINC", "icd10": "ICD10", "read2": "Read"}
_UNIT_CONCEPTS = {"a": 9448, "kg/m2": 9531, "kg": 9529, "[lb_av]": 8739, "cm": 8582, "m": 9546}
_SEX_CONCEPTS = {"male": 8507, "female": 8532}
# OMOP requires a date, so a source's empty one arrives as a placeholder.
_PLACEHOLDER_DATE = date(1860, 1, 1)
_SYNTHETIC = pl.lit(1, pl.Int8).alias("synthetic")


def generic_patients(patients: pl.DataFrame) -> pl.DataFrame:
    born = pl.col("born").cast(pl.String)
    return patients.select(
        "id",
        pl.when("has_birthday").then(born).otherwise(born.str.head(4)).alias("birth_date"),
        "sex",
        pl.col("died").alias("death_date"),
        pl.col("left").alias("end_date"),
        _SYNTHETIC,
    )


def generic_events(events: Events) -> pl.DataFrame:
    frame = _as_frame(events)
    codes = practice_codes()
    dates = _spelt_dates(frame["day"])
    length = pl.col("dating").replace_strict({Dating.DAY: 10, Dating.MONTH: 7, Dating.YEAR: 4, Dating.NONE: None})
    values = _spelt_numbers(frame["value"])
    with_quit_date = np.flatnonzero(np.isin(events["code"], codes_of("quit_date")))
    values.scatter(with_quit_date, _spelt_dates(frame["value"].gather(with_quit_date).cast(pl.Int32)))
    with_answer = np.flatnonzero(events["answer"] != NO_ANSWER)
    values.scatter(with_answer, codes["code"].gather(events["answer"][with_answer]))
    return frame.select(
        pl.col("id").cast(pl.Int64),
        date=pl.lit(dates).str.head(length),
        system=codes["system"].gather(frame["code"]),
        code=codes["code"].gather(frame["code"]),
        value=values,
        unit=pl.Series(UNITS).gather(frame["unit"]),
    )


def _as_frame(events: Events) -> pl.DataFrame:
    return pl.DataFrame({name: np.ascontiguousarray(events[name]) for name in events.dtype.names or ()}).fill_nan(None)


def _spelt_dates(days: pl.Series) -> pl.Series:
    """Each day is spelt once, which is many times quicker than spelling each event's."""
    first, last = days.to_numpy().min(initial=0), days.to_numpy().max(initial=0)
    return pl.int_range(first, last + 1, eager=True).cast(pl.Date).cast(pl.String).gather(days - first)


def _spelt_numbers(numbers: pl.Series) -> pl.Series:
    hundredths = (numbers.cast(pl.Float64) * 100).round().cast(pl.Int32)
    distinct = hundredths.unique().drop_nulls()
    spelt = (distinct.cast(pl.Float64) / 100).round(2).cast(pl.String).str.strip_suffix(".0")
    return hundredths.replace_strict(distinct, spelt, default=None, return_dtype=pl.String)


def omop_person(patients: pl.DataFrame) -> pl.DataFrame:
    born = pl.col("born").dt
    return patients.select(
        person_id="id",
        gender_concept_id=pl.col("sex").cast(pl.String).replace_strict(_SEX_CONCEPTS),
        year_of_birth=born.year(),
        month_of_birth=pl.when("has_birthday").then(born.month()),
        day_of_birth=pl.when("has_birthday").then(born.day()),
        race_concept_id=0,
        ethnicity_concept_id=0,
        synthetic=_SYNTHETIC,
    )


def omop_observation_period(patients: pl.DataFrame) -> pl.DataFrame:
    return patients.select(
        observation_period_id="id",
        person_id="id",
        observation_period_start_date="registered",
        observation_period_end_date=pl.coalesce("died", "left"),
        period_type_concept_id=0,
    )


def omop_death(patients: pl.DataFrame) -> pl.DataFrame:
    lung_cancer = _FIRST_LOCAL_CONCEPT + int(codes_of("lung_cancer")[0])
    return patients.drop_nulls("died").select(
        person_id="id",
        death_date="died",
        cause_concept_id=0,
        cause_source_concept_id=pl.when("died_of_lung_cancer").then(lung_cancer).otherwise(0),
    )


def omop_concept() -> pl.DataFrame:
    return practice_codes().select(
        concept_id=_FIRST_LOCAL_CONCEPT + pl.int_range(pl.len()),
        concept_name="term",
        domain_id=pl.col("omop_table").str.to_titlecase(),
        vocabulary_id=pl.col("system").replace_strict(_VOCABULARIES),
        concept_class_id=pl.lit("Undefined"),
        concept_code="code",
        valid_start_date=pl.lit(date(1970, 1, 1)),
        valid_end_date=pl.lit(date(2099, 12, 31)),
    )


def omop_events(events: Events, prefix: str, first_id: int) -> pl.DataFrame:
    """Those of one table. No code is mapped to a standard concept, so each is known by its source concept."""
    table = OMOP_EVENT_TABLES[prefix]
    frame = _as_frame(events).with_columns(date=_omop_date(), number=pl.col("value").cast(pl.Float64).round(2))
    frame = _with_time_since_quitting(frame)
    columns = {
        f"{table.name}_id": first_id + pl.int_range(pl.len()),
        "person_id": pl.col("id").cast(pl.Int64),
        f"{prefix}_concept_id": pl.lit(0),
        table.date: pl.col("date"),
        f"{prefix}_type_concept_id": pl.lit(0),
        f"{prefix}_source_value": pl.lit(practice_codes()["code"].gather(frame["code"])),
        f"{prefix}_source_concept_id": _FIRST_LOCAL_CONCEPT + pl.col("code").cast(pl.Int32),
    }
    if prefix in ("observation", "measurement"):
        answer = pl.col("answer").cast(pl.Int32)
        unit_concepts = pl.Series([unit and _UNIT_CONCEPTS.get(unit, 0) for unit in UNITS], dtype=pl.Int32)
        columns |= {
            "value_as_number": pl.col("number"),
            "value_as_concept_id": pl.when(answer != NO_ANSWER).then(_FIRST_LOCAL_CONCEPT + answer),
            "unit_concept_id": pl.lit(unit_concepts.gather(frame["unit"])),
            "unit_source_value": pl.lit(pl.Series(UNITS).gather(frame["unit"])),
        }
    return frame.with_columns(**columns).select(*columns)


def _omop_date() -> pl.Expr:
    """OMOP has no partial dates, so one becomes its middle."""
    day, dating = pl.col("day").cast(pl.Date), pl.col("dating")
    return (
        pl.when(dating == Dating.DAY)
        .then(day)
        .when(dating == Dating.MONTH)
        .then(day.dt.replace(day=15))
        .when(dating == Dating.YEAR)
        .then(day.dt.replace(month=7, day=1))
        .otherwise(_PLACEHOLDER_DATE)
    )


def _with_time_since_quitting(frame: pl.DataFrame) -> pl.DataFrame:
    """OMOP 5.4 has no column for a value that is a date, so a quit date becomes the years since then."""
    is_quit_date = pl.col("code").is_in(codes_of("quit_date").tolist())
    years = (pl.col("date").cast(pl.Int32) - pl.col("number")) / DAYS_A_YEAR
    return frame.with_columns(
        code=pl.when(is_quit_date).then(int(codes_of("quit_years")[0])).otherwise("code"),
        number=pl.when(~is_quit_date).then("number").when(years >= 0).then(years),
        unit=pl.when(is_quit_date).then(UNITS.index("a")).otherwise("unit"),
    )
