"""The codes that a row of an OMOP table stands for, by its source value, its concepts and their ancestors."""

import re
from collections.abc import Container, Iterable
from functools import cache
from typing import Any

import polars as pl

from lungrisk.files.cells import as_text
from lungrisk.files.layouts.layout import Layout
from lungrisk.records.code_rows import DISEASES, QUESTION
from lungrisk.records.codes import CodeLists
from lungrisk.records.events import Coding
from lungrisk.records.sources.folders import SourceFolder
from lungrisk.records.sources.numbered import whole_numbers
from lungrisk.records.sources.tables import SourceTable

OMOP = "omop"
# For a source value in a column that mixes ICD-9-CM and ICD-10.
EITHER_ICD = "icd"
_UNITS = "ucum"
# By `vocabulary_id`. Other vocabularies, such as those of drugs, are not kept.
_SYSTEMS = {
    "SNOMED": "snomed",
    "LOINC": "loinc",
    "ICD10": "icd10",
    "ICD10CM": "icd10",
    "ICD9CM": "icd9cm",
    "Read": "read2",
    "CPT4": "cpt",
    "HCPCS": "cpt",
    "UCUM": _UNITS,
}
_SHAPES = {
    "icd10": r"[A-Za-z]\d[\dA-Z](\.?[\dA-Z]{0,4})",
    "icd9cm": r"(\d{3}|V\d\d|E\d{3})(\.?\d{0,2})",
    "snomed": r"\d{6,18}",
    "loinc": r"(L[AP])?\d+-\d",
    "cpt": r"[\dA-Z]\d{3}[\dA-Z]",
    "read2": r"[\dA-Za-z][\dA-Za-z.]{4}(\d\d)?",
    "ctv3": r"[\dA-Za-z.]{5}",
}
# ICD-10 has no code of V and four digits, such as V15.82.
_ONLY_ICD9 = re.compile(r"\d{3}(\.?\d{0,2})|V\d\d\.?\d\d")


def source_coding(source_value: str | None, system: str | None) -> Coding | None:
    """None unless the value has the shape of a code, since the column also holds free text."""
    if source_value is None or system is None:
        return None
    code = source_value.strip()
    if system == EITHER_ICD:
        system = "icd9cm" if _ONLY_ICD9.fullmatch(code) else "icd10"
    return Coding(system, code) if re.fullmatch(_SHAPES.get(system, ".+"), code) else None


class OmopConcepts:
    """What the code lists, and the tables `concept` and `concept_ancestor` if there are any, say of a concept."""

    def __init__(self, folder: SourceFolder, layout: Layout, code_lists: CodeLists) -> None:
        self._code_lists = code_lists
        self._codes = _concept_codes(folder, layout)
        self._ancestors = self._listed_ancestors(folder, layout)
        self.codings = cache(self._codings)
        # For each concept such as "history of": `history` or `family`.
        self.contexts = {concept: self.value_of(concept, "context") for concept in self._concepts_of({"context"})}

    def _codings(self, concept: int | None) -> tuple[Coding, ...]:
        """Concept 0 means that the source's code could not be mapped."""
        if not concept:
            return ()
        in_vocabulary = (Coding(system, code) for _, system, code in _rows_of(self._codes, concept))
        return (Coding(OMOP, str(concept)), *in_vocabulary)

    def ancestor_codings(self, concept: int | None) -> list[Coding]:
        """Of the ancestors that are diseases in the code lists."""
        ancestors = [ancestor for _, ancestor in _rows_of(self._ancestors, concept)] if concept else []
        codings = (coding for ancestor in ancestors for coding in self.codings(ancestor))
        return [coding._replace(is_for_diseases_only=True) for coding in codings if self.is_listed(coding)]

    def is_listed(self, coding: Coding) -> bool:
        return bool(self._code_lists.rows_for(coding))

    def is_question(self, coding: Coding) -> bool:
        is_context = self._code_lists.value_of("context", coding) is not None
        return is_context or self._code_lists.value_of("smoking_status", coding) == QUESTION

    def value_of(self, concept: int | None, variable: str) -> str | None:
        return self.first_value(self.codings(concept), variable)

    def first_value(self, codings: Iterable[Coding], variable: str) -> str | None:
        values = (self._code_lists.value_of(variable, coding) for coding in codings)
        return next(filter(None, values), None)

    def unit_of(self, concept: int) -> str:
        """A unit that has no known name is still a unit, so it must not be left empty."""
        ucum_codes = (coding.code for coding in self.codings(concept) if coding.system == _UNITS)
        return self.value_of(concept, "unit") or next(ucum_codes, f"concept {concept}")

    def _listed_ancestors(self, folder: SourceFolder, layout: Layout) -> pl.DataFrame:
        """The table has some 80 million rows, of which these are a few thousand."""
        schema = {"concept": pl.Int64, "ancestor": pl.Int64}
        pairs = [pl.DataFrame(schema=schema)]
        diseases = self._concepts_of(DISEASES)
        for part in folder.unquoted_parts("concept_ancestor"):
            table = SourceTable(part, layout, ["ancestor_concept_id", "descendant_concept_id"])
            for batch in table.batches():
                ancestors = whole_numbers(batch["ancestor_concept_id"], table.name)
                is_listed = ancestors.is_in(diseases)
                descendants = whole_numbers(batch["descendant_concept_id"].filter(is_listed), table.name)
                pairs.append(pl.DataFrame({"concept": descendants, "ancestor": ancestors.filter(is_listed)}))
        return pl.concat(pairs).drop_nulls("concept").filter(pl.col("concept") != pl.col("ancestor")).sort(*schema)

    def _concepts_of(self, variables: Container[str]) -> list[int]:
        """Those listed by their id or their SNOMED code, which is the standard one for diseases and contexts."""
        codings = {Coding(row.system, row.code) for row in self._code_lists.rows if row.variable in variables}
        snomed_codes = [coding.code for coding in codings if coding.system == "snomed"]
        by_code = self._codes.filter(pl.col("system") == "snomed", pl.col("code").is_in(snomed_codes))
        return [*by_code["concept"], *(int(coding.code) for coding in codings if coding.system == OMOP)]


def _concept_codes(folder: SourceFolder, layout: Layout) -> pl.DataFrame:
    codes = [pl.DataFrame(schema={"concept": pl.Int64, "system": pl.String, "code": pl.String})]
    for part in folder.unquoted_parts("concept"):
        table = SourceTable(part, layout, ["concept_id", "vocabulary_id", "concept_code"])
        for batch in table.batches():
            rows = batch.filter(pl.col("vocabulary_id").cast(pl.String).is_in(list(_SYSTEMS)))
            codes.append(
                rows.select(
                    concept=whole_numbers(rows["concept_id"], table.name),
                    system=pl.col("vocabulary_id").cast(pl.String).replace(_SYSTEMS),
                    code=as_text(rows["concept_code"]),
                )
            )
    return pl.concat(codes).drop_nulls().sort("concept").rechunk()


def _rows_of(sorted_rows: pl.DataFrame, concept: int) -> list[tuple[Any, ...]]:
    if sorted_rows.is_empty():
        return []
    concepts = sorted_rows["concept"].to_numpy()
    first, end = concepts.searchsorted([concept, concept + 1])
    return [sorted_rows.row(place) for place in range(first, end)]
