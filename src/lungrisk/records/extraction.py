"""From any source's records to its people: match the events, then apply the rules."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from lungrisk.errors import InputError
from lungrisk.memory import reuse_freed_memory
from lungrisk.progress import step
from lungrisk.records.codes import CodeLists
from lungrisk.records.events import CodedRecords
from lungrisk.records.facts import Facts
from lungrisk.records.matching import match_events
from lungrisk.records.people import people_from
from lungrisk.records.settings import ExtractionSettings
from lungrisk.wording import first_few


@dataclass(frozen=True, kw_only=True)
class Extraction:
    people: pl.DataFrame
    evidence: pl.DataFrame | None
    settings: ExtractionSettings
    code_lists: CodeLists
    # Its counts of events and codes, without its rows.
    facts: Facts
    # The rows and the facts that were not used, by why.
    skipped: Counter[str]
    warnings: list[str]


def refuse_unlinked_events(facts: Facts, *, in_each_table: bool) -> None:
    """Everyone would seem to lack that history, and any exclusion in it."""
    unlinked = [table for table, events in facts.with_patient.items() if not events]
    if unlinked and (in_each_table or len(unlinked) == len(facts.with_patient)):
        raise InputError(
            f"No event in {first_few(unlinked, 3)} belongs to any patient. Check that the tables have the same kind "
            "of id, or leave out a table that is about other people."
        )


def extract_records(
    records: CodedRecords,
    code_lists: CodeLists,
    settings: ExtractionSettings,
    *,
    with_evidence: bool = False,
    on_progress: Callable[[int], None] | None = None,
) -> Extraction:
    reuse_freed_memory()
    with step("Matching the codes"):
        facts = match_events(records, code_lists, on_progress)
    refuse_unlinked_events(facts, in_each_table=records.may_differ_in_ids)
    extracted = people_from(
        records.patients,
        facts,
        settings,
        has_diagnoses=records.has_diagnoses,
        has_causes_of_death=records.has_causes_of_death,
        with_evidence=with_evidence,
    )
    return Extraction(
        people=extracted.people,
        evidence=extracted.evidence,
        settings=settings,
        code_lists=code_lists,
        facts=replace(facts, rows=facts.rows.clear()),
        skipped=records.skipped + extracted.skipped,
        warnings=[*records.warnings, *extracted.warnings],
    )
