"""The columns of the output: their order, and their types."""

from collections.abc import Collection

import polars as pl

from lungrisk.arrays import Floats
from lungrisk.people.annotations import EXCLUSION, NOT_RECORDED, RECORDS_NOTE, REVIEW_ON
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.records.rules.charts import Charts
from lungrisk.records.rules.diseases import MAIN_FLAGS, OTHER_FLAGS
from lungrisk.records.rules.exclusions import EXCLUSIONS_IN_ORDER
from lungrisk.records.rules.given_columns import merged
from lungrisk.records.rules.notes import joined

_AGES = ("age", "age_low", "age_high")
# An age in completed years cannot say when the next birthday is, and `select` must, for `review_on`.
BIRTH_DATES = ("birth_date", "birth_date_low", "birth_date_high")
_AMOUNTS = ("cigarettes_per_day", "smoking_years", "quit_years", "pack_years")
_OUTCOMES = ("lung_cancer_date", "death_date", "censor_date", "lung_cancer_death")
_COLUMNS = (
    *(*_AGES, "smoking_status", "ever_smoked"),
    *(f"{amount}{part}" for amount in _AMOUNTS for part in ("", "_low", "_high")),
    *("bmi", "ethnicity", *MAIN_FLAGS, EXCLUSION, REVIEW_ON.name, *_OUTCOMES, "baseline_date", "deceased"),
    *("smoking_start_age", "height", "weight", *OTHER_FLAGS, "family_lung_cancer_early", "chest_ct_date"),
    *BIRTH_DATES,
)
_DATES = ("lung_cancer_date", "death_date", "censor_date", "baseline_date", "chest_ct_date", REVIEW_ON.name)
_LEVELS = {
    EXCLUSION: EXCLUSIONS_IN_ORDER,
    **{name: VARIABLES[name].levels for name in ("smoking_status", "ethnicity")},
}
# These describe the extraction, so a column of the patients never takes their place.
NEVER_GIVEN = ("baseline_date", *BIRTH_DATES, NOT_RECORDED, RECORDS_NOTE)


def derived_columns(
    coded_variables: Collection[str],
    *,
    has_censor_date: bool,
    has_deaths: bool,
    has_diagnoses: bool,
    has_causes_of_death: bool,
) -> list[str]:
    """An empty date of an event would say that there was none, so one that the source cannot give has no column."""
    left_out: set[str] = set()
    if not has_censor_date:
        left_out.update(_OUTCOMES)
    if not has_deaths:
        left_out.update(("deceased", "death_date", "lung_cancer_death"))
    if not has_diagnoses or "prior_lung_cancer" not in coded_variables:
        left_out.update(("lung_cancer_date", "lung_cancer_death"))
    if not has_causes_of_death:
        left_out.add("lung_cancer_death")
    if "family_lung_cancer_early" not in coded_variables:
        left_out.add("family_lung_cancer_early")
    return [name for name in _COLUMNS if name not in left_out]


def as_frame(charts: Charts, columns: list[str], given: pl.DataFrame) -> pl.DataFrame:
    frame = {"id": given["id"]}
    for name in columns:
        derived = _typed(name, charts.values[name])
        frame[name] = merged(given[name], derived) if name in given.columns else derived
    for name in given.columns:
        frame.setdefault(name, given[name])
    frame[NOT_RECORDED] = joined(charts.not_recorded, " ", charts.size)
    frame[RECORDS_NOTE] = joined(charts.notes, "; ", charts.size)
    return pl.DataFrame(frame)


def _typed(name: str, values: Floats) -> pl.Series:
    numbers = pl.Series(name, values, nan_to_null=True)
    if name in _LEVELS:
        return pl.Series(name, _LEVELS[name]).gather(numbers.cast(pl.UInt32))
    if name in (*_DATES, *BIRTH_DATES):
        return numbers.cast(pl.Int32).cast(pl.Date)
    if name in _AGES:
        return numbers.cast(pl.Int16)
    if name in VARIABLES and VARIABLES[name].kind == "flag":
        return numbers.cast(pl.Int8)
    return numbers
