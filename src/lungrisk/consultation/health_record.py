"""One patient's values from their coded records, by the rules of `extract`; and typed values in their place."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from lungrisk.errors import InputError
from lungrisk.people.ranges import range_columns, variable_behind
from lungrisk.people.vocabulary import CANCER_SITES, CURRENT, FORMER, VARIABLES
from lungrisk.records.codes import CodeLists
from lungrisk.records.events import CodedRecords
from lungrisk.records.facts import Facts
from lungrisk.records.matching import match_events
from lungrisk.records.people import Extracted, people_from
from lungrisk.records.rules.columns import BIRTH_DATES
from lungrisk.records.settings import ExtractionSettings

WITHOUT_PATIENT = "an event that is not this patient's"

# A typed value takes the place of the record's other forms of the same answer.
_OTHER_FORMS = {
    "birth_date": ("age",),
    "quit_date": ("quit_years",),
    "quit_age": ("quit_years",),
    "bmi": ("height", "weight"),
    "death_date": ("deceased",),
    "lung_cancer_date": ("prior_lung_cancer",),
}
_DETAILS = {
    "copd": ("emphysema", "chronic_bronchitis"),
    "personal_cancer": tuple(CANCER_SITES),
    "family_lung_cancer": ("family_lung_cancer_count", "family_lung_cancer_early"),
}


@dataclass(frozen=True)
class HealthRecord:
    records: CodedRecords
    facts: Facts
    settings: ExtractionSettings

    @classmethod
    def of_one_patient(cls, records: CodedRecords, code_lists: CodeLists, as_of: float) -> "HealthRecord":
        patients = records.patients.columns.height
        if patients != 1:
            raise InputError(
                f"There are {patients:,} patients, and `risk` takes one. Give one patient's Bundle; or, for all of "
                "them, run `lungrisk extract --format fhir` and then `lungrisk select`."
            )
        return cls(records, match_events(records, code_lists), ExtractionSettings(as_of=as_of))

    @cached_property
    def _extracted(self) -> Extracted:
        return people_from(
            self.records.patients,
            self.facts,
            self.settings,
            has_diagnoses=self.records.has_diagnoses,
            has_causes_of_death=False,
        )

    @cached_property
    def values(self) -> dict[str, Any]:
        """The row that `extract` would write, but for its id and the date of birth, which would beat a typed age."""
        return self._extracted.people.drop("id", *BIRTH_DATES).row(0, named=True)

    @property
    def warnings(self) -> list[str]:
        return [*self.records.warnings, *self._extracted.warnings]

    @property
    def skipped(self) -> Counter[str]:
        return self.records.skipped + self._extracted.skipped + Counter({WITHOUT_PATIENT: self.facts.without_patient})

    @property
    def exclusions_without_a_date(self) -> list[str]:
        """The variables with a record that could exclude, but whose date is absent, in the future or not its own."""
        is_future = pl.col("day") > self.settings.as_of
        is_undated = pl.col("day").is_null() | pl.col("meaning").eq_missing("history")
        # An undated lung cancer excludes as it is.
        needs_a_date = pl.col("variable") != "prior_lung_cancer"
        doubtful = self.facts.rows.filter(
            pl.col("meaning").ne_missing("ended"), is_future | (is_undated & needs_a_date)
        )
        variables = set(doubtful["variable"])
        return [name for name in ("prior_lung_cancer", "palliative", "chest_ct") if name in variables]

    def with_typed(self, typed: Mapping[str, Any]) -> dict[str, Any]:
        """The typed values, and those of the record that they leave standing."""
        values = self._under(typed).values
        if _number(typed, "prior_lung_cancer") == 1 and values["exclusion"] != "deceased":
            # Beside no such exclusion, the flag would be read as a cancer of long ago.
            values = values | {"exclusion": "lung_cancer", "review_on": None}
        displaced = _displaced(typed, values)
        return {name: None if variable_of(name) in displaced else value for name, value in values.items()} | {**typed}

    def _under(self, typed: Mapping[str, Any]) -> "HealthRecord":
        """For the rules to be applied again, since other values rest on a smoking status or on an exclusion."""
        patients, facts = self.records.patients, self.facts
        status = _typed_status(typed)
        if status is not None:
            patients = replace(patients, columns=patients.columns.with_columns(smoking_status=pl.lit(status)))
        if _number(typed, "deceased") == 0:
            patients = replace(patients, died=np.full(1, np.nan))
        if _number(typed, "prior_lung_cancer") == 0:
            lung_cancer_codes = pl.col("coding").filter(pl.col("variable") == "prior_lung_cancer").implode()
            is_of_a_relative = pl.col("variable") == "family_lung_cancer"
            facts = replace(
                facts, rows=facts.rows.filter(is_of_a_relative | ~pl.col("coding").is_in(lung_cancer_codes))
            )
        if patients is self.records.patients and facts is self.facts:
            return self
        return HealthRecord(replace(self.records, patients=patients), facts, self.settings)


_RANGE_ENDS = {name: variable_behind(end) for name, end in range_columns(VARIABLES).items()}


def variable_of(name: str) -> str:
    """That of which this may be the low or the high end."""
    return _RANGE_ENDS.get(name, name)


def _number(values: Mapping[str, Any], name: str) -> float:
    return math.nan if values.get(name) is None else VARIABLES[name].read(str(values[name]))


def _typed_status(typed: Mapping[str, Any]) -> str | None:
    """A time since quitting says that the person is a former smoker."""
    status = _number(typed, "smoking_status")
    has_quit = _number(typed, "quit_years") > 0 or "quit_date" in typed or "quit_age" in typed
    if math.isnan(status) and has_quit:
        status = FORMER
    return VARIABLES["smoking_status"].levels[int(status)] if math.isfinite(status) else None


def _displaced(typed: Mapping[str, Any], recorded: Mapping[str, Any]) -> set[str]:
    """The variables whose recorded value or range would contradict a typed one, or be used in its place."""
    displaced = set(map(variable_of, typed))
    for name in displaced & _OTHER_FORMS.keys():
        displaced.update(_OTHER_FORMS[name])
    if _number(typed, "smoking_status") == CURRENT:
        displaced.add("quit_years")
    if {"cigarettes_per_day", "smoking_years"} <= displaced:
        displaced.add("pack_years")
    has_both_measures = all(name in typed or recorded.get(name) is not None for name in ("height", "weight"))
    if has_both_measures and typed.keys() & {"height", "weight"}:
        displaced.add("bmi")
    for flag, details in _DETAILS.items():
        if flag in typed and _number(typed, flag) != recorded.get(flag):
            displaced.update(details)
        if recorded.get(flag) == 0 and _any_above_zero(typed, details):
            displaced.add(flag)
    if _number(typed, "family_lung_cancer_count") == 0:
        displaced.update(("family_lung_cancer", "family_lung_cancer_early"))
    if _number(typed, "prior_lung_cancer") == 1:
        displaced.add("personal_cancer")
    return displaced


def _any_above_zero(values: Mapping[str, Any], names: Iterable[str]) -> bool:
    return any(_number(values, name) > 0 for name in names)
