"""From facts to one row for each person, by the same rules for every source."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lungrisk.errors import UsageError
from lungrisk.progress import step
from lungrisk.records.events import Patients
from lungrisk.records.facts import Facts
from lungrisk.records.rules.blocks import Block, blocks_of
from lungrisk.records.rules.body import write_body
from lungrisk.records.rules.charts import Charts, RangedValue, only
from lungrisk.records.rules.columns import NEVER_GIVEN, as_frame, derived_columns
from lungrisk.records.rules.diseases import FLAGS, write_early_family_history, write_flags
from lungrisk.records.rules.ethnicity import write_ethnicity
from lungrisk.records.rules.evidence import evidence_table
from lungrisk.records.rules.exclusions import write_exclusions
from lungrisk.records.rules.given_columns import give_way_to_given_values, under_our_names
from lungrisk.records.rules.notes import RuleNote
from lungrisk.records.rules.outcomes import write_outcomes
from lungrisk.records.rules.smoking import write_smoking
from lungrisk.records.settings import ExtractionSettings
from lungrisk.threads import in_threads
from lungrisk.wording import listed


@dataclass(frozen=True, kw_only=True)
class Extracted:
    people: pl.DataFrame
    evidence: pl.DataFrame | None
    # The facts that no predictor uses, by why.
    skipped: Counter[str]
    warnings: list[str]


@step("Applying the rules")
def people_from(
    patients: Patients,
    facts: Facts,
    settings: ExtractionSettings,
    *,
    has_diagnoses: bool,
    has_causes_of_death: bool,
    with_evidence: bool = False,
) -> Extracted:
    """In the patients' order. A row depends on that person alone, and the columns on no person."""
    if settings.as_of is None and patients.baseline is None:
        raise UsageError("There is no index date. Give --as-of, or a baseline_date column among the patients.")
    columns = derived_columns(
        facts.coded_variables,
        has_censor_date=settings.censor_date is not None,
        has_deaths=patients.died is not None,
        has_diagnoses=has_diagnoses,
        has_causes_of_death=has_causes_of_death,
    )
    given, warnings = under_our_names(patients.columns.drop(NEVER_GIVEN, strict=False), columns)
    patients = replace(patients, columns=given)
    zero_without_code = facts.coded_variables.difference(settings.leave_empty) if has_diagnoses else frozenset()

    def extract_block(block: Block) -> Extracted:
        charts, given_columns = block.charts(with_evidence=with_evidence), given[block.people]
        _apply_rules(charts, settings, zero_without_code)
        give_way_to_given_values(charts, given_columns)
        return Extracted(
            people=as_frame(charts, columns, given_columns),
            evidence=evidence_table(charts.citations, columns, facts, given["id"]) if with_evidence else None,
            skipped=charts.skipped,
            warnings=[],
        )

    parts = list(in_threads(extract_block, blocks_of(patients, facts, settings.as_of)))
    return Extracted(
        people=pl.concat(part.people for part in parts),
        evidence=pl.concat(part.evidence for part in parts if part.evidence is not None) if with_evidence else None,
        skipped=sum((part.skipped for part in parts), Counter()),
        warnings=[*warnings, *_warnings(facts, settings, has_diagnoses=has_diagnoses)],
    )


def _apply_rules(charts: Charts, settings: ExtractionSettings, zero_without_code: frozenset[str]) -> None:
    _write_age(charts)
    write_smoking(charts, open_ranges=settings.open_ranges)
    write_body(charts)
    write_ethnicity(charts)
    write_flags(charts, zero_without_code)
    write_early_family_history(charts)
    write_exclusions(charts, settings)
    if settings.censor_date is not None:
        write_outcomes(charts, settings.censor_date)


def _write_age(charts: Charts) -> None:
    lives = charts.lives
    charts.values["baseline_date"] = lives.baseline
    charts.write_range("age", RangedValue(lives.age, *lives.age_range()))
    has_age = ~np.isnan(lives.age)
    is_partial = has_age & lives.has_partial_birth_date
    charts.values["birth_date"] = only(has_age & ~is_partial, lives.born_from)
    charts.values["birth_date_low"] = only(is_partial, lives.born_from)
    charts.values["birth_date_high"] = only(is_partial, lives.born_to)
    charts.note(RuleNote.NO_INDEX_DATE, np.isnan(lives.baseline))
    charts.note(RuleNote.NOT_YET_BORN, lives.is_born_later)
    charts.note(RuleNote.NO_BIRTH_DATE, np.isnan(lives.age) & ~np.isnan(lives.index_day))
    charts.note(RuleNote.PARTIAL_BIRTH_DATE, charts.values["age_low"] < charts.values["age_high"])


def _warnings(facts: Facts, settings: ExtractionSettings, *, has_diagnoses: bool) -> list[str]:
    warnings = []
    uncoded = [flag for flag in FLAGS if flag not in facts.coded_variables]
    if not has_diagnoses:
        warnings.append("No table of diagnoses was supplied, so a disease with no code is left empty.")
    elif uncoded:
        warnings.append(
            f"No code is listed for {listed(uncoded, 'or')} in the systems that the events use, so each is left "
            "empty. Add a list with --codes."
        )
    if settings.censor_date is not None and (not has_diagnoses or "prior_lung_cancer" in uncoded):
        warnings.append("These records could not show a diagnosis of lung cancer, so lung_cancer_date is not written.")
    return warnings
