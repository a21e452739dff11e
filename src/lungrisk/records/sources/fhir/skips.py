"""Why a resource, or a part of one, gives no event."""

from enum import StrEnum


class FhirSkip(StrEnum):
    NO_RESOURCE_TYPE = "a line or an entry with no resourceType"
    OTHER_TYPE = "a resource of a type that is not read"
    MALFORMED = "a resource that is not valid FHIR"
    REPEATED = "a repeat or an older version of a resource"
    DELETED = "a resource that is listed as deleted"
    NOT_ESTABLISHED = "a resource whose status is not final, completed or confirmed"
    NO_CODE = "a resource with no code"
    ABOUT_ANOTHER = "an Observation about someone else"
    NO_USABLE_VALUE = "an Observation whose value is absent, or is free text"
    ONLY_A_LIMIT = "a quantity with a comparator"
    DENIED = "an Observation that does not affirm its finding"
    NOT_FIRST_DEGREE = "a lung cancer in a relative who is not a parent, sibling or child"
