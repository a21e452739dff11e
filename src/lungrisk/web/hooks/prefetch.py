"""The parts of a chart that the service asks for, and how much of each a call holds."""

from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import Annotated, Literal

import msgspec

from lungrisk.errors import InputError
from lungrisk.records.code_rows import EXCLUDE, QUESTION
from lungrisk.records.codes import CodeLists
from lungrisk.records.sources.fhir.completeness import has_next_page, reports_an_error
from lungrisk.records.sources.fhir.documents import Place, check_limits
from lungrisk.records.sources.fhir.patients import id_in
from lungrisk.records.sources.fhir.resources import (
    KNOWN_TYPES,
    AnyObject,
    Bundle,
    ClinicalResource,
    KnownResource,
    OperationOutcome,
    Patient,
    decode_resource,
    subject_reference,
)

_PATIENT_ID = "{{context.patientId}}"
_SYSTEM_URLS = {"loinc": "http://loinc.org", "snomed": "http://snomed.info/sct"}
_Text = Annotated[str, msgspec.Meta(min_length=1)]


class ChartPart(StrEnum):
    """Each value is the prefetch key of a search."""

    SOCIAL = "social"
    MEASUREMENTS = "measurements"
    CONDITIONS = "conditions"
    PROCEDURES = "procedures"
    FAMILY = "family"


_RESOURCE_TYPES = {
    ChartPart.SOCIAL: "Observation",
    ChartPart.MEASUREMENTS: "Observation",
    ChartPart.CONDITIONS: "Condition",
    ChartPart.PROCEDURES: "Procedure",
    ChartPart.FAMILY: "FamilyMemberHistory",
}


class ChartGap(Enum):
    NOT_FETCHED = "was not sent"
    PARTLY_FETCHED = "was sent only in part"
    PARTLY_READ = "has entries that could not be read"


class NotPrefetched(InputError):
    """The call lacks a part without which nothing can be said."""


class _HookContext(msgspec.Struct, rename="camel"):
    patient_id: _Text


class _HookCall(msgspec.Struct, rename="camel"):
    """`fhirServer` and `fhirAuthorization` are never read."""

    hook: Literal["patient-view"]
    hook_instance: _Text
    context: _HookContext
    prefetch: dict[str, msgspec.Raw] | None = None


@dataclass(frozen=True)
class PrefetchedChart:
    # The Patient and each search's result, still as JSON.
    documents: list[msgspec.Raw]
    gaps: dict[ChartPart, ChartGap]


def prefetch_templates(code_lists: CodeLists) -> dict[str, str]:
    searches = {part: f"{_RESOURCE_TYPES[part]}?patient={_PATIENT_ID}" for part in ChartPart}
    # All of a chart's Observations would be too many.
    searches[ChartPart.SOCIAL] += "&category=social-history"
    searches[ChartPart.MEASUREMENTS] += f"&code={','.join(_observation_codes(code_lists))}"
    return {"patient": f"Patient/{_PATIENT_ID}"} | {part.value: search for part, search in searches.items()}


def _observation_codes(code_lists: CodeLists) -> list[str]:
    """Of each question, measurement and scan."""
    codes = {
        f"{_SYSTEM_URLS[row.system]}|{row.code}"
        for row in code_lists.rows
        if row.system in _SYSTEM_URLS and not row.code.endswith("*")
        if row.value == QUESTION or (row.variable == "chest_ct" and row.value != EXCLUDE)
    }
    return sorted(codes)


def chart_of_call(body: bytes) -> PrefetchedChart:
    check_limits(body, Place("The request"))
    try:
        call = msgspec.json.decode(body, type=_HookCall)
    except (msgspec.DecodeError, UnicodeError) as fault:
        raise InputError(f"Send a call of the hook patient-view, as JSON. This is not one: {fault}.") from None
    patient_id = id_in(call.context.patient_id)
    prefetch = call.prefetch or {}
    _require_the_patient(prefetch.get("patient"), patient_id)
    documents = [prefetch["patient"]]
    gaps = {}
    for part in ChartPart:
        gap = _gap_in(part, prefetch[part], patient_id) if part in prefetch else ChartGap.NOT_FETCHED
        if gap is not None:
            gaps[part] = gap
        if gap is not ChartGap.NOT_FETCHED and not _is_null(prefetch[part]):
            documents.append(prefetch[part])
    if gaps.get(ChartPart.SOCIAL) is ChartGap.NOT_FETCHED:
        raise _not_prefetched(ChartPart.SOCIAL)
    return PrefetchedChart(documents, gaps)


def _not_prefetched(key: str) -> NotPrefetched:
    return NotPrefetched(f"Send prefetch.{key}, as GET /cds-services asks. This service fetches nothing itself.")


def _is_null(document: msgspec.Raw) -> bool:
    return document == msgspec.Raw(b"null")


def _prefetched_resource(key: str, document: msgspec.Raw) -> KnownResource:
    try:
        resource: KnownResource = decode_resource(document)
    except (msgspec.DecodeError, UnicodeError) as fault:
        raise InputError(f"prefetch.{key} is not the FHIR R4 that GET /cds-services asks for: {fault}.") from None
    return resource


def _require_the_patient(document: msgspec.Raw | None, patient_id: str) -> None:
    patient = None if document is None or _is_null(document) else _prefetched_resource("patient", document)
    if patient is None or isinstance(patient, OperationOutcome):
        raise _not_prefetched("patient")
    if not isinstance(patient, Patient) or patient.id != patient_id:
        raise InputError("prefetch.patient must be the Patient whose id is context.patientId.")


def _gap_in(part: ChartPart, document: msgspec.Raw, patient_id: str) -> ChartGap | None:
    """Null says that the chart has none, which is no gap."""
    if _is_null(document):
        return None
    result = _prefetched_resource(part, document)
    if isinstance(result, OperationOutcome):
        return ChartGap.NOT_FETCHED
    if isinstance(result, Bundle):
        return _gap_in_bundle(part, result, patient_id)
    if type(result).__name__ != _RESOURCE_TYPES[part]:
        raise InputError(f"prefetch.{part} must be a Bundle of {_RESOURCE_TYPES[part]} resources, or null.")
    _refuse_another_patients(part, result, patient_id)
    return ChartGap.PARTLY_READ if _has_no_owner(result) else None


def _gap_in_bundle(part: ChartPart, bundle: Bundle, patient_id: str) -> ChartGap | None:
    resources = []
    unreadable = 0
    for entry in bundle.entry or ():
        try:
            resources.append(decode_resource(entry.resource))
        except (msgspec.DecodeError, UnicodeError):
            unreadable += not _is_of_another_type(entry.resource)
    for resource in resources:
        _refuse_another_patients(part, resource, patient_id)
    matches = sum(type(resource).__name__ == _RESOURCE_TYPES[part] for resource in resources)
    has_error = any(isinstance(resource, OperationOutcome) and reports_an_error(resource) for resource in resources)
    if has_error and not matches:
        return ChartGap.NOT_FETCHED
    is_short_of_total = isinstance(bundle.total, float) and bundle.total > matches + unreadable
    if has_error or has_next_page(bundle) or is_short_of_total:
        return ChartGap.PARTLY_FETCHED
    return ChartGap.PARTLY_READ if unreadable or any(map(_has_no_owner, resources)) else None


def _is_of_another_type(document: msgspec.Raw) -> bool:
    """Such as an Encounter that the search included."""
    try:
        resource_type = msgspec.json.decode(document, type=AnyObject).resource_type
    except (msgspec.DecodeError, UnicodeError):
        return False
    return resource_type is not None and resource_type not in KNOWN_TYPES


def _has_no_owner(resource: KnownResource) -> bool:
    return isinstance(resource, ClinicalResource) and not subject_reference(resource)


def _refuse_another_patients(part: ChartPart, resource: KnownResource, patient_id: str) -> None:
    if isinstance(resource, Bundle):
        raise InputError(f"prefetch.{part} has a Bundle within a Bundle. Send the search's result as it came.")
    if isinstance(resource, OperationOutcome):
        return
    owner = resource.id if isinstance(resource, Patient) else id_in(subject_reference(resource))
    if owner and owner != patient_id:
        raise InputError(f"prefetch.{part} has a resource of someone other than context.patientId. Leave it out.")
