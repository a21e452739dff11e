"""Lung cancer in parents, siblings and children: how many had it, and whether any had it early."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from lungrisk.records.sources.fhir.concepts import Concepts, ListedConcept
from lungrisk.records.sources.fhir.resources import FamilyMemberHistory, Quantity, RelativesCondition, codes_of

# Of v3-RoleCode, whose own hierarchy puts step, foster and half relatives under the same parents.
_FIRST_DEGREE = {
    *("PRN", "NPRN", "FTH", "NFTH", "MTH", "NMTH", "CHILD", "NCHILD", "SON", "SONC", "DAU", "DAUC"),
    *("SIB", "NSIB", "BRO", "NBRO", "SIS", "NSIS", "TWIN", "FTWIN", "ITWIN"),
    *("TWINBRO", "FTWINBRO", "ITWINBRO", "TWINSIS", "FTWINSIS", "ITWINSIS"),
}
_PARENTS: dict[str | None, str] = {"FTH": "father", "NFTH": "father", "MTH": "mother", "NMTH": "mother"}
_EARLY_AGE = 60
_UNITS_IN_A_YEAR = {**dict.fromkeys((None, "a", "y", "yr", "yrs", "year", "years"), 1), "mo": 12}


class AffectedRelative(NamedTuple):
    # "father" or "mother", of whom there is one however often they are recorded.
    parent: str | None
    # None if the age at diagnosis is not known.
    is_early: bool | None


def lung_cancers(history: FamilyMemberHistory, concepts: Concepts) -> list[tuple[RelativesCondition, ListedConcept]]:
    """Some sites code the relative's cancer as a family history."""
    coded = [(condition, concepts.look_up(condition.code)) for condition in history.condition or ()]
    return [
        (condition, concept)
        for condition, concept in coded
        if concept and not concept.values.keys().isdisjoint(("prior_lung_cancer", "family_lung_cancer"))
    ]


def is_first_degree(history: FamilyMemberHistory) -> bool:
    return not _FIRST_DEGREE.isdisjoint(codes_of(history.relationship))


def affected_relative(history: FamilyMemberHistory, cancers: Sequence[RelativesCondition]) -> AffectedRelative:
    parent = next((_PARENTS[code] for code in codes_of(history.relationship) & _PARENTS.keys()), None)
    answers = [_is_early(cancer, history.deceased_age) for cancer in cancers]
    return AffectedRelative(parent, _any_early(answers))


def _is_early(cancer: RelativesCondition, age_at_death: Quantity | None) -> bool | None:
    ages = cancer.onset_range
    youngest = _in_years(ages.low if ages else cancer.onset_age)
    oldest = _in_years(ages.high if ages else cancer.onset_age)
    if any(age is not None and age < _EARLY_AGE for age in (oldest, _in_years(age_at_death))):
        return True
    return False if youngest is not None and youngest >= _EARLY_AGE else None


def _in_years(age: Quantity | None) -> float | None:
    if age is None or age.value is None or age.value <= 0 or age.comparator:
        return None
    units_in_a_year = _UNITS_IN_A_YEAR.get(age.code or age.unit)
    return age.value / units_in_a_year if units_in_a_year else None


def _any_early(answers: Sequence[bool | None]) -> bool | None:
    if True in answers:
        return True
    return None if None in answers else False


def family_columns(relatives_by_id: dict[str, list[AffectedRelative]]) -> pl.DataFrame:
    rows = []
    for patient_id, relatives in relatives_by_id.items():
        count = len({relative.parent or number for number, relative in enumerate(relatives)})
        is_early = _any_early([relative.is_early for relative in relatives])
        rows.append((patient_id, count, None if is_early is None else int(is_early)))
    schema = {"id": pl.String, "family_lung_cancer_count": pl.Int32, "family_lung_cancer_early": pl.Int8}
    return pl.DataFrame(rows, schema=schema, orient="row")
