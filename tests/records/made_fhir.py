"""Made-up FHIR resources. Every expected value beside them is worked by hand from the rules in docs/how-to/fhir.md."""

import json
from itertools import count

from lungrisk.people.dates import read_date
from lungrisk.records.codes import load_code_lists
from lungrisk.records.extraction import extract_records
from lungrisk.records.settings import ExtractionSettings
from lungrisk.records.sources.fhir import fhir_records, parsed_fhir_records

AS_OF = "2026-03-01"
LOINC, SNOMED, ICD10 = "http://loinc.org", "http://snomed.info/sct", "http://hl7.org/fhir/sid/icd-10-cm"
US_CORE = "http://hl7.org/fhir/us/core/StructureDefinition/us-core-"
CURRENT, FORMER, NEVER = "449868002", "8517006", "266919005"
CODE_LISTS = load_code_lists()
_numbers = count(1)


def concept(system, code, *more):
    others = concept(*more)["coding"] if more else []
    return {"coding": [{"system": system, "code": code}, *others]}


def quantity(value, unit, **fields):
    return {"valueQuantity": {"value": value, "code": unit, **fields}}


def patient(**fields):
    return {"resourceType": "Patient", "id": "7", "birthDate": "1962-05-20", "gender": "female", **fields}


def _clinical(resource_type, fields):
    subject = {"reference": "Patient/7"}
    return {"resourceType": resource_type, "id": str(next(_numbers)), "subject": subject, **fields}


def observation(code, date="2025-11-03", **fields):
    coded = concept(LOINC if "-" in code else SNOMED, code)
    return _clinical("Observation", {"status": "final", "code": coded, "effectiveDateTime": date, **fields})


def smoking(answer, date="2025-11-03", **fields):
    return observation("72166-2", date, valueCodeableConcept=concept(SNOMED, answer), **fields)


def bmi(value, date="2025-11-03", **fields):
    return observation("39156-5", date, **quantity(value, "kg/m2"), **fields)


def condition(*codings, **fields):
    return _clinical("Condition", {"code": concept(*codings), **fields})


def chest_ct(date, status="completed"):
    return _clinical("Procedure", {"status": status, "code": concept(SNOMED, "169069000"), "performedDateTime": date})


def relative(role, code="C34.9", age=None, **fields):
    cancer = {"code": concept(ICD10, code), "onsetAge": age and {"value": age, "code": "a"}}
    relationship = concept("http://terminology.hl7.org/CodeSystem/v3-RoleCode", role)
    known = {"status": "completed", "patient": {"reference": "Patient/7"}, "relationship": relationship}
    return _clinical("FamilyMemberHistory", {**known, "condition": [cancer], **fields})


def bundle(*resources, **fields):
    entries = [{"resource": resource} for resource in resources]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries, **fields}


def ndjson(*resources):
    return "".join(json.dumps(resource) + "\n" for resource in resources)


def people_of(records, as_of=AS_OF):
    return extract_records(records, CODE_LISTS, ExtractionSettings(as_of=read_date(as_of))).people.to_dicts()


def parsed(*resources, **options):
    return parsed_fhir_records(resources, read_date(AS_OF), CODE_LISTS, **options)


def from_files(*paths, as_of=AS_OF):
    return fhir_records(paths, read_date(as_of), CODE_LISTS)


def person_with(*resources, **patient_fields):
    (person,) = people_of(parsed(bundle(patient(**patient_fields), *resources)))
    return person
