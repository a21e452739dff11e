"""The parts of FHIR R4 resources that are read. msgspec checks their JSON types, and passes over everything else.

FHIR forbids null, but exports from databases write it, so it is read as absent.
"""

from typing import get_args

import msgspec


class Element(msgspec.Struct, rename="camel", gc=False):
    pass


class FhirCoding(Element):
    system: str | None = None
    code: str | None = None


class Concept(Element):
    coding: list[FhirCoding] | None = None


def codes_of(concept: Concept | None) -> set[str | None]:
    """Whatever their systems."""
    return {coding.code for coding in concept.coding or ()} if concept else set()


class FhirReference(Element):
    reference: str | None = None


class Quantity(Element):
    value: float | None = None
    comparator: str | None = None
    code: str | None = None
    unit: str | None = None


class QuantityRange(Element):
    low: Quantity | None = None
    high: Quantity | None = None


class Period(Element):
    start: str | None = None
    end: str | None = None


class Meta(Element):
    version_id: str | None = None
    last_updated: str | None = None


class Extension(Element):
    url: str | None = None
    value_code: str | None = None
    value_coding: FhirCoding | None = None
    value_codeable_concept: Concept | None = None
    extension: "list[Extension] | None" = None


class Resource(Element, tag_field="resourceType", tag=True):
    id: str | None = None
    meta: Meta | None = None


class Patient(Resource):
    birth_date: str | None = None
    gender: str | None = None
    deceased_boolean: bool | None = None
    deceased_date_time: str | None = None
    extension: list[Extension] | None = None


class Component(Resource):
    """A code and its value. An Observation is one, and may hold more."""

    code: Concept | None = None
    value_quantity: Quantity | None = None
    value_codeable_concept: Concept | None = None
    value_date_time: str | None = None
    value_integer: float | None = None
    value_range: QuantityRange | None = None
    value_boolean: bool | None = None
    value_string: str | None = None
    data_absent_reason: Concept | None = None


class Observation(Component):
    status: str | None = None
    subject: FhirReference | None = None
    # Whom it is about, if not the subject.
    focus: list[FhirReference] | None = None
    effective_date_time: str | None = None
    effective_instant: str | None = None
    effective_period: Period | None = None
    issued: str | None = None
    component: list[Component] | None = None


class Condition(Resource):
    subject: FhirReference | None = None
    code: Concept | None = None
    clinical_status: Concept | None = None
    verification_status: Concept | None = None
    onset_date_time: str | None = None
    onset_period: Period | None = None
    recorded_date: str | None = None
    abatement_date_time: str | None = None


class Procedure(Resource):
    status: str | None = None
    subject: FhirReference | None = None
    code: Concept | None = None
    performed_date_time: str | None = None
    performed_period: Period | None = None


class RelativesCondition(Element):
    code: Concept | None = None
    onset_age: Quantity | None = None
    onset_range: QuantityRange | None = None


class FamilyMemberHistory(Resource):
    status: str | None = None
    patient: FhirReference | None = None
    date: str | None = None
    relationship: Concept | None = None
    deceased_age: Quantity | None = None
    condition: list[RelativesCondition] | None = None


class Issue(Element):
    severity: str | None = None


class OperationOutcome(Resource):
    issue: list[Issue] | None = None


class BundleLink(Element):
    relation: str | None = None
    url: str | None = None


class BundleRequest(Element):
    method: str | None = None
    url: str | None = None


class BundleSearch(Element):
    mode: str | None = None


class BundleEntry(Element):
    full_url: str | None = None
    # Still JSON, so that one malformed resource does not spoil the others.
    resource: msgspec.Raw = msgspec.Raw()
    request: BundleRequest | None = None
    search: BundleSearch | None = None


class Bundle(Resource):
    # Of a search's matches, on all its pages. Some exports write it as text.
    total: float | str | None = None
    link: list[BundleLink] | None = None
    entry: list[BundleEntry] | None = None


class AnyObject(Element):
    """What any JSON object says that it is."""

    resource_type: str | None = None


ClinicalResource = Observation | Condition | Procedure | FamilyMemberHistory
KnownResource = ClinicalResource | Patient | Bundle | OperationOutcome
KNOWN_TYPES = {resource_class.__name__ for resource_class in get_args(KnownResource)}
decode_resource = msgspec.json.Decoder(KnownResource).decode


def subject_reference(resource: ClinicalResource) -> str:
    """Empty if it has none."""
    subject = resource.patient if isinstance(resource, FamilyMemberHistory) else resource.subject
    return (subject.reference if subject else None) or ""
