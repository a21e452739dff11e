"""Read each resource of a source once, and give the source's patients and events."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from lungrisk.arrays import Bools
from lungrisk.errors import InputError
from lungrisk.progress import counter
from lungrisk.records.codes import CodeLists
from lungrisk.records.events import CodeColumns, CodedRecords, Coding, EventStream, Patients
from lungrisk.records.sources.fhir import family
from lungrisk.records.sources.fhir.clinical import Event, EventReader, day_of_text, is_retracted
from lungrisk.records.sources.fhir.completeness import Completeness, is_whole_record
from lungrisk.records.sources.fhir.concepts import Concepts
from lungrisk.records.sources.fhir.copies import Copies, version_of
from lungrisk.records.sources.fhir.documents import Place, check_limits, documents_in, fhir_files, too_deep
from lungrisk.records.sources.fhir.event_store import EventStore
from lungrisk.records.sources.fhir.patients import PatientList, id_in, id_of
from lungrisk.records.sources.fhir.resources import (
    KNOWN_TYPES,
    AnyObject,
    Bundle,
    ClinicalResource,
    Condition,
    FamilyMemberHistory,
    KnownResource,
    Observation,
    OperationOutcome,
    Patient,
    Procedure,
    decode_resource,
    subject_reference,
)
from lungrisk.records.sources.fhir.skips import FhirSkip

_decode_object = msgspec.json.Decoder(AnyObject).decode
_DOCUMENTS_BETWEEN_REPORTS = 100
_RESOURCE_URL = re.compile(r"(?:^|/)([A-Z][A-Za-z]+/[^/?]+)(?:/_history/[^/]+)?$")


def fhir_records(paths: Sequence[Path], as_of: float, code_lists: CodeLists) -> CodedRecords:
    """From Bundles and NDJSON, as files or in folders."""
    source = _Source(as_of, code_lists)
    files = fhir_files(paths)
    report_documents, documents = counter(unit="documents"), 0
    for file in files:
        place = None
        for text, place in documents_in(file):
            source.add_document(text, place)
            documents += 1
            if not documents % _DOCUMENTS_BETWEEN_REPORTS:
                report_documents(documents)
        if place is None:
            source.completeness.empty_files.append(Place(str(file)))
    return replace(source.records(), files=files)


def parsed_fhir_records(
    resources: Iterable[Mapping[str, Any] | msgspec.Raw],
    as_of: float,
    code_lists: CodeLists,
    *,
    has_every_condition: bool = False,
) -> CodedRecords:
    """From Bundles or other resources that have been parsed from JSON, or cut out of it.

    `has_every_condition` says that the Conditions were searched for, so that to have none is to have no disease.
    """
    source = _Source(as_of, code_lists)
    source.has_every_condition = has_every_condition
    for number, resource in enumerate(resources, 1):
        place = Place(f"resource {number:,}")
        try:
            text = msgspec.json.encode(resource)
        except RecursionError:
            raise too_deep(place) from None
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{place} cannot be written as JSON. Give it as json.load does.") from None
        check_limits(text, place)
        source.add_document(text, place)
    return source.records()


class _Source:
    def __init__(self, as_of: float, code_lists: CodeLists) -> None:
        self._as_of = as_of
        self._skipped: Counter[str] = Counter()
        self._concepts = Concepts(code_lists)
        self._reader = EventReader(self._concepts, as_of, self._skipped)
        self._patients = PatientList(self._skipped)
        self._copies = Copies()
        self._events = EventStore()
        self.completeness = Completeness()
        # Each distinct reference to a subject, with its number. The Patient may be in a later file.
        self._owners: dict[str, int] = {}
        self._id_at_url: dict[str, str] = {}
        self._relatives: dict[int, family.AffectedRelative] = {}
        self._deleted: set[str] = set()
        self._has_conditions = False
        self.has_every_condition = False

    def add_document(self, text: bytes, place: Place) -> None:
        resource = self._decoded(text, place)
        if resource is not None:
            self._add(resource, place, None, {})

    def _decoded(self, text: bytes | msgspec.Raw, place: Place) -> KnownResource | None:
        try:
            resource: KnownResource = decode_resource(text)
        except (msgspec.DecodeError, UnicodeError) as fault:
            self._skip_or_refuse(text, fault, place)
            return None
        return resource

    def _skip_or_refuse(self, text: bytes | msgspec.Raw, fault: Exception, place: Place) -> None:
        resource_type = _resource_type(text, place)
        if resource_type is None or resource_type not in KNOWN_TYPES:
            self._skipped[FhirSkip.OTHER_TYPE if resource_type else FhirSkip.NO_RESOURCE_TYPE] += 1
        elif resource_type in ("Patient", "Bundle"):
            # To skip it would leave someone out.
            raise InputError(f"{place} has a {resource_type} that is not valid FHIR ({fault}). Correct it.")
        else:
            self._skipped[FhirSkip.MALFORMED] += 1
            self.completeness.add_malformed(resource_type, fault, place)

    def _add(self, resource: KnownResource, place: Place, full_url: str | None, id_at_url: Mapping[str, str]) -> None:
        """`id_at_url` has the Patients of the resource's own Bundle, by their full URLs."""
        if isinstance(resource, Patient):
            self._patients.add(id_of(resource, full_url, place), resource, full_url, place)
        elif isinstance(resource, Bundle):
            self._add_bundle(resource, place)
        elif isinstance(resource, OperationOutcome):
            self.completeness.add_outcome(resource, place)
        else:
            self._add_clinical(resource, place, full_url, id_at_url)

    def _add_bundle(self, bundle: Bundle, place: Place) -> None:
        self.completeness.add_page(bundle, place)
        entries = []
        for entry in bundle.entry or ():
            if entry.request and entry.request.method == "DELETE":
                self._deleted.update(_RESOURCE_URL.findall(entry.request.url or ""))
            elif len(entry.resource) and (resource := self._decoded(entry.resource, place)) is not None:
                entries.append((entry, resource))
        patients = [(entry, resource) for entry, resource in entries if isinstance(resource, Patient)]
        urls = [(entry.full_url, patient) for entry, patient in patients]
        id_at_url = {url: id_of(patient, url, place) for url, patient in urls if url}
        self._id_at_url |= id_at_url
        self.has_every_condition |= is_whole_record(bundle, [entry for entry, _ in patients])
        for entry, resource in entries:
            self._add(resource, place, entry.full_url, id_at_url)

    def _add_clinical(
        self, resource: ClinicalResource, place: Place, full_url: str | None, id_at_url: Mapping[str, str]
    ) -> None:
        reference = subject_reference(resource)
        if reference in id_at_url:
            reference = f"Patient/{id_at_url[reference]}"
        owner = self._owners.setdefault(reference, len(self._owners))
        serial = len(self._copies.owners)
        if isinstance(resource, Observation):
            events = self._reader.of_observation(resource)
        elif isinstance(resource, Condition):
            self._has_conditions = True
            events = self._reader.of_condition(resource)
        elif isinstance(resource, Procedure):
            events = self._reader.of_procedure(resource)
        else:
            events = self._note_relative(resource, serial)
        name = f"{type(resource).__name__}/{resource.id}" if resource.id else full_url
        content = hash((*events, self._relatives.get(serial)))
        # With no name, a resource is not known to be a copy of another.
        self._copies.add(owner, name or str(serial), version_of(resource.meta), is_retracted(resource), content)
        self._events.add(serial, name or str(place), events)

    def _note_relative(self, history: FamilyMemberHistory, serial: int) -> list[Event]:
        if history.status in ("entered-in-error", "health-unknown"):
            self._skipped[FhirSkip.NOT_ESTABLISHED] += 1
            return []
        cancers = family.lung_cancers(history, self._concepts)
        if not cancers:
            return []
        if not family.is_first_degree(history):
            self._skipped[FhirSkip.NOT_FIRST_DEGREE] += 1
            return []
        conditions, concepts = zip(*cancers, strict=True)
        if not day_of_text(history.date) > self._as_of:
            self._relatives[serial] = family.affected_relative(history, conditions)
        return self._reader.of_relative(history, concepts[0])

    def records(self) -> CodedRecords:
        self._patients.remove(self._deleted)
        patients = self._patients.as_patients()
        warnings = [*self.completeness.warnings(), *self._patients.warnings()]
        if patients.columns.is_empty():
            cure = "Give the Patients too: a Bundle of a whole record, or every file of an export."
            raise InputError(" ".join([f"There is no Patient among the FHIR resources. {cure}", *warnings]))
        ids = pl.Series([self._id_at_url.get(url) or id_in(url) or None for url in self._owners], dtype=pl.String)
        owners = np.asarray(self._copies.owners)
        is_in_force = self._copies.in_force(ids, self._deleted, self._skipped)
        codings = partial(_codings_at, self._concepts.codings)
        stream = EventStream(
            name="FHIR",
            batches=partial(self._events.batches, ids, owners, is_in_force, self._as_of),
            code=CodeColumns(("code",), codings),
            answer=CodeColumns(("answer",), codings),
        )
        return CodedRecords(
            patients=self._with_family(patients, ids, is_in_force),
            streams=[stream],
            has_diagnoses=self._has_conditions or self.has_every_condition,
            # A whole record with no Condition has no diagnosis in any system.
            systems=("icd10",) if self.has_every_condition and not self._has_conditions else (),
            skipped=self._skipped,
            warnings=warnings,
        )

    def _with_family(self, patients: Patients, ids: pl.Series, is_in_force: Bools) -> Patients:
        relatives_by_id = defaultdict(list)
        for serial, relative in self._relatives.items():
            if is_in_force[serial]:
                relatives_by_id[ids[self._copies.owners[serial]]].append(relative)
        if not relatives_by_id:
            return patients
        columns = patients.columns.join(family.family_columns(relatives_by_id), "id", "left", maintain_order="left")
        return replace(patients, columns=columns)


def _codings_at(codings: Sequence[Sequence[Coding]], cells: tuple[Any, ...]) -> Sequence[Coding]:
    (place,) = cells
    return () if place is None else codings[int(place)]


def _resource_type(text: bytes | msgspec.Raw, place: Place) -> str | None:
    """Refuses what is not JSON. msgspec's messages give a position, and never the text."""
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except msgspec.DecodeError as fault:
        raise InputError(
            f"{place} is cut short, or is not JSON ({fault}). Records may be missing, so fetch the file again."
        ) from None
    if place.line in (None, 1) and isinstance(text, bytes) and text.lstrip().startswith(b"["):
        raise InputError(f"{place} is a JSON list. Put the resources in a Bundle, or one on each line.")
    try:
        return _decode_object(text).resource_type
    except (msgspec.DecodeError, UnicodeError):
        return None
