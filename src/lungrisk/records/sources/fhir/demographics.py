"""A Patient's sex and race, with the extensions of US Core."""

from lungrisk.records.sources.fhir.resources import Extension, Patient, codes_of

_US_CORE = "http://hl7.org/fhir/us/core/StructureDefinition/us-core-"
# In the order to try.
_SEX_EXTENSIONS = ("birthsex", "individual-sex", "sex")
_SEXES: dict[str | None, str] = {"F": "female", "M": "male", "248152002": "female", "248153007": "male"}
_HISPANIC = "2135-2"
_RACES: dict[str | None, str] = {
    "2106-3": "white",
    "2054-5": "black",
    "2028-9": "asian",
    "1002-5": "american_indian",
    "2076-8": "pacific_islander",
    "2131-1": "other",
}


def sex_of(patient: Patient) -> str | None:
    """`gender` is administrative, so it comes last."""
    for name in _SEX_EXTENSIONS:
        for extension in _us_core(patient, name):
            for code in _codes(extension) & _SEXES.keys():
                return _SEXES[code]
    return patient.gender if patient.gender in ("female", "male") else None


def races_of(patient: Patient) -> set[str]:
    """Hispanic ethnicity takes the place of any race."""
    if _HISPANIC in _omb_categories(patient, "ethnicity"):
        return {"hispanic"}
    return {_RACES[code] for code in _omb_categories(patient, "race") & _RACES.keys()}


def _us_core(patient: Patient, name: str) -> list[Extension]:
    return [extension for extension in patient.extension or () if extension.url == _US_CORE + name]


def _omb_categories(patient: Patient, name: str) -> set[str | None]:
    parts = [part for extension in _us_core(patient, name) for part in extension.extension or ()]
    return {code for part in parts if part.url == "ombCategory" for code in _codes(part)}


def _codes(extension: Extension) -> set[str | None]:
    coded = extension.value_coding.code if extension.value_coding else None
    return {extension.value_code, coded, *codes_of(extension.value_codeable_concept)}
