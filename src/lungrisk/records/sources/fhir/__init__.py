"""FHIR R4 as a source of coded records. docs/how-to/fhir.md says what is read."""

from lungrisk.records.sources.fhir.reading import fhir_records, parsed_fhir_records

__all__ = ["fhir_records", "parsed_fhir_records"]
