"""The Patients of a source, each once, and whom a reference names."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from lungrisk.arrays import Floats
from lungrisk.errors import InputError
from lungrisk.files.table import PLAIN
from lungrisk.records.dates import day_bounds, middle_day
from lungrisk.records.events import Patients
from lungrisk.records.sources.fhir.copies import version_of
from lungrisk.records.sources.fhir.demographics import races_of, sex_of
from lungrisk.records.sources.fhir.documents import Place
from lungrisk.records.sources.fhir.resources import Patient
from lungrisk.records.sources.fhir.skips import FhirSkip
from lungrisk.wording import people_count

_PATIENT_URL = re.compile(r"(?:^|/)Patient/([^/]+)(?:/_history/[^/]+)?$")


def id_in(reference: str) -> str:
    """A reference to anything but a Patient stays as it is, and so names no patient."""
    url = _PATIENT_URL.search(reference)
    return url[1] if url else reference.removeprefix("urn:uuid:")


def id_of(patient: Patient, full_url: str | None, place: Place) -> str:
    """A Patient that is yet to be stored has only its entry's `fullUrl`."""
    patient_id = patient.id or id_in(full_url or "")
    if not patient_id:
        raise InputError(f"{place} has a Patient with no id, so nothing can be said to be theirs. Give it an id.")
    return patient_id


class _PatientRow(NamedTuple):
    sex: str | None
    race: str | None
    has_several_races: bool
    birth_date: str | None
    has_died: bool
    death_date: str | None
    version: float
    # What comes before the id in its full URL, which tells two servers apart.
    server: str
    place: Place


class PatientList:
    """In the order in which they first appear."""

    def __init__(self, skipped: Counter[str]) -> None:
        self._rows: dict[str, _PatientRow] = {}
        self._skipped = skipped

    def add(self, patient_id: str, patient: Patient, full_url: str | None, place: Place) -> None:
        races = races_of(patient)
        row = _PatientRow(
            sex=sex_of(patient),
            race="other" if len(races) > 1 else next(iter(races), None),
            has_several_races=len(races) > 1,
            birth_date=patient.birth_date,
            has_died=bool(patient.deceased_boolean or patient.deceased_date_time),
            death_date=patient.deceased_date_time,
            version=version_of(patient.meta),
            server=(full_url or "").rpartition("Patient/")[0],
            place=place,
        )
        if patient_id in self._rows:
            self._skipped[FhirSkip.REPEATED] += 1
            row = _one_of_two(self._rows[patient_id], row)
        self._rows[patient_id] = row

    def remove(self, deleted: Collection[str]) -> None:
        for name in deleted:
            if name.startswith("Patient/") and id_in(name) in self._rows:
                del self._rows[id_in(name)]
                self._skipped[FhirSkip.DELETED] += 1

    def warnings(self) -> list[str]:
        mixed = sum(row.has_several_races for row in self._rows.values())
        return [f"Several races are recorded for {people_count(mixed)}, so race is other."] if mixed else []

    def as_patients(self) -> Patients:
        rows = self._rows.values()
        columns = {"id": list(self._rows), "sex": [row.sex for row in rows], "race": [row.race for row in rows]}
        born_from, born_to = _bounds([row.birth_date for row in rows])
        died_from, died_to = _bounds([row.death_date for row in rows])
        died = middle_day(died_from, died_to)
        is_undated = np.array([row.has_died for row in rows], bool) & np.isnan(died)
        return Patients(
            columns=pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String)),
            born_from=born_from,
            born_to=born_to,
            died=np.where(is_undated, -math.inf, died),
            died_from=died_from,
        )


def _bounds(dates: Sequence[str | None]) -> tuple[Floats, Floats]:
    return day_bounds(pl.Series(dates, dtype=pl.String).str.head(10), PLAIN)


def _one_of_two(first: _PatientRow, second: _PatientRow) -> _PatientRow:
    """The newer. Where nothing orders them, each fills the other's gaps, and a death in either counts."""
    are_of_two_servers = len({first.server, second.server} - {""}) == 2
    if first.version and second.version and first.version != second.version and not are_of_two_servers:
        return max(first, second, key=lambda row: row.version)
    if _differ(first.birth_date, second.birth_date) or _differ(first.sex, second.sex):
        raise InputError(
            f"Two Patients have the same id but another date of birth or sex: in {first.place} and in {second.place}. "
            "If they are two people, read each source on its own. If they are one, leave out the older."
        )
    return _PatientRow(*(of_first or of_second for of_first, of_second in zip(first, second, strict=True)))  # type: ignore[arg-type]


def _differ(first: str | None, second: str | None) -> bool:
    return bool(first and second and first != second)
