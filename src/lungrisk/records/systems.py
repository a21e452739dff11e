"""Coding systems: the names that people give them, and the one spelling under which their codes match."""

import re
from functools import lru_cache
from unicodedata import normalize

from lungrisk.people.variable import squashed
from lungrisk.records.events import Coding

_OTHER_NAMES = {
    "snomed": "SNOMED-CT SCT http://snomed.info/sct urn:oid:2.16.840.1.113883.6.96",
    "loinc": "LN http://loinc.org urn:oid:2.16.840.1.113883.6.1",
    "icd10": "ICD-10-CM ICD-10-AM ICD-10-CA ICD-10-GM http://hl7.org/fhir/sid/icd-10 http://hl7.org/fhir/sid/icd-10-cm "
    "urn:oid:2.16.840.1.113883.6.3 urn:oid:2.16.840.1.113883.6.90",
    "icd9cm": "ICD-9 http://hl7.org/fhir/sid/icd-9-cm urn:oid:2.16.840.1.113883.6.103",
    "cpt": "CPT-4 HCPCS http://www.ama-assn.org/go/cpt urn:oid:2.16.840.1.113883.6.12",
    # Plain "Read" is neither of these two, because it is said of both.
    "read2": "Read-v2 http://read.info/readv2",
    "ctv3": "Read-v3 Read-3 Read-CTV3 http://read.info/ctv3",
    "omop": "",
    "medcode": "medcodeid",
    "icd": "",
}
_WEB_SCHEME = re.compile(r"^\s*https?://", re.IGNORECASE)
_SYSTEMS = {
    squashed(_WEB_SCHEME.sub("", name)): system
    for system, names in _OTHER_NAMES.items()
    for name in (system, *names.split())
}
_NUMBERED_SYSTEMS = ("snomed", "omop", "medcode")
# In these, the start of a code says nothing of its meaning.
WITHOUT_PREFIXES = (*_NUMBERED_SYSTEMS, "ctv3")
READ_LENGTH = 5
_SHAPES = {
    "snomed": re.compile(r"\d+"),
    "omop": re.compile(r"-?\d+"),
    "icd10": re.compile(r"[A-Z]\d[0-9A-Z]{1,6}"),
    "icd9cm": re.compile(r"[\dVE]\d{2,4}"),
    "read2": re.compile(r"[0-9A-Za-z.]{5,7}"),
}

# A filler, or the mark of a dagger or asterisk code, which is also written as in "C349 D" and "G731 A".
_ICD_MARKS = re.compile(r"([ -]+[DA]|[†*+! -]+)$")

SCIENTIFIC = r"-?\d([.,]\d+)?[Ee]\+\d+"
# What Excel makes of the LOINC code 8302-2.
_A_DATE = re.compile(r"[a-z]{3}[- ]\d\d|\d\d?[/.]\d\d?[/.]\d{4}|\d{4}-\d\d-\d\d.*", re.IGNORECASE)
_DIGITS_IN_EXCEL = 15
_LONGEST_SNOMED_CODE = 18
_VERHOEFF_PERMUTATION = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)
KEEP_AS_TEXT = "Export it again from its source with that column as text, and do not save it from Excel."


@lru_cache(maxsize=1024)
def system_named(name: str) -> str:
    """A name that is not known is a site's own system."""
    return _SYSTEMS.get(squashed(_WEB_SCHEME.sub("", name)), name.strip().lower())


def normalised(coding: Coding) -> Coding:
    system, code = system_named(coding.system), coding.code.strip()
    if system == "icd":
        system = "icd9cm" if code[:1].isdecimal() else "icd10"
    return Coding(system, _whole_code(system, code), coding.is_for_diseases_only)


def normalised_prefix(system: str, prefix: str) -> str:
    if system in ("icd10", "icd9cm"):
        return prefix.replace(".", "").upper()
    return prefix.upper() if system in ("loinc", "cpt") else prefix


def _whole_code(system: str, code: str) -> str:
    if system in _NUMBERED_SYSTEMS:
        # As pandas writes a column of whole numbers that has gaps.
        return code.removesuffix(".0")
    if system == "icd10":
        letters = _ICD_MARKS.sub("", code.replace(".", "").upper())
        return letters[:3] + letters[3:].rstrip("X")
    if system == "icd9cm":
        # Excel makes 15.0 of 015.0, a tuberculosis. Without its zero and its dot, that is a cancer.
        category, _, detail = code.upper().partition(".")
        return (category.zfill(3) if category.isdecimal() else category) + detail
    if system in ("read2", "ctv3"):
        # Excel turns three dots into an ellipsis, and some systems drop the last dots.
        return normalize("NFKC", code).ljust(READ_LENGTH, ".")
    return code.upper() if system in ("loinc", "cpt") else code


def has_shape(coding: Coding) -> bool:
    """Of a normalised coding. Free text must not match a prefix, as COPD would the C of every cancer."""
    shape = _SHAPES.get(coding.system)
    return shape is None or bool(shape.fullmatch(coding.code))


def damage_to(coding: Coding) -> str | None:
    """What a spreadsheet has done to this code, in words that follow it. None if it is whole."""
    system, code = system_named(coding.system), coding.code.strip()
    if "+" in code and re.fullmatch(SCIENTIFIC, code):
        return "has been turned into a rounded number"
    if system == "loinc" and _A_DATE.fullmatch(code):
        return "has been turned into a date"
    if system in ("snomed", "medcode") and _has_lost_digits(code.removesuffix(".0")):
        return f"has lost its digits after the {_DIGITS_IN_EXCEL}th"
    return None


def _has_lost_digits(code: str) -> bool:
    last_digits = code[_DIGITS_IN_EXCEL:]
    if not code.isdecimal() or set(last_digits) != {"0"}:
        return False
    # One rounded code in ten passes the check by chance, but a code this long never ends in 000.
    return len(code) >= _LONGEST_SNOMED_CODE or not passes_verhoeff_check(code)


def passes_verhoeff_check(digits: str) -> bool:
    """The check digit of SNOMED CT: the permuted digits multiply to 0 in the dihedral group of order 10."""
    product = 0
    for place, digit in enumerate(map(int, reversed(digits))):
        for _ in range(place % 8):
            digit = _VERHOEFF_PERMUTATION[digit]
        rotation = (product + digit if product < 5 else product - digit) % 5
        is_reflection = (product < 5) != (digit < 5)
        product = rotation + 5 if is_reflection else rotation
    return product == 0
