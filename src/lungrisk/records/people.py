"""From facts to one row for each person, by the same rules for every source."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lungrisk.arrays import Floats
from lungrisk.errors import UsageError
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.records.events import Patients
from lungrisk.records.facts import FACT_VARIABLES, Facts
from lungrisk.records.rules.body import write_body
from lungrisk.records.rules.charts import Charts, RangedValue
from lungrisk.records.rules.diseases import FLAGS, write_early_family_history, write_flags
from lungrisk.records.rules.ethnicity import write_ethnicity
from lungrisk.records.rules.evidence import cited_facts, evidence_table
from lungrisk.records.rules.exclusions import EXCLUSIONS_IN_ORDER, write_exclusions
from lungrisk.records.rules.given_columns import give_way_to_given_values, merged, read_given, under_our_names
from lungrisk.records.rules.history import FactArrays, History
from lungrisk.records.rules.lives import Lives
from lungrisk.records.rules.notes import Finding, joined
from lungrisk.records.rules.outcomes import write_outcomes
from lungrisk.records.rules.smoking import write_smoking
from lungrisk.records.settings import ExtractionSettings
from lungrisk.wording import listed

# So that a block's arrays stay in the processor's cache.
BLOCK_PEOPLE = 1 << 16

_AMOUNTS = ("cigarettes_per_day", "smoking_years", "quit_years", "pack_years")
_OUTCOMES = ("lung_cancer_date", "death_date", "censor_date", "lung_cancer_death")
_COLUMNS = (
    *("age", "age_low", "age_high", "smoking_status", "ever_smoked"),
    *(f"{amount}{part}" for amount in _AMOUNTS for part in ("", "_low", "_high")),
    *("bmi", "ethnicity", *FLAGS[:4], "exclusion", "review_on", *_OUTCOMES, "baseline_date", "deceased"),
    *("smoking_start_age", "height", "weight", *FLAGS[4:]),
    *("family_lung_cancer_early", "chest_ct_date"),
)
_LAST_COLUMNS = ("not_recorded", "records_note")


@dataclass(frozen=True, kw_only=True)
class Extracted:
    people: pl.DataFrame
    evidence: pl.DataFrame | None
    # The facts that no predictor uses, by why.
    skipped: Counter[str]
    warnings: list[str]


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
    coded_flags = facts.coded_variables.intersection(FLAGS) if has_diagnoses else frozenset()
    left_out = _columns_left_out(patients, settings, "prior_lung_cancer" in coded_flags, has_causes_of_death)
    if "family_lung_cancer_early" not in facts.coded_variables:
        left_out.add("family_lung_cancer_early")
    columns = [name for name in _COLUMNS if name not in left_out]
    given, warnings = under_our_names(patients.columns, columns)
    # The row is of the index date, whatever the patients say.
    given = given.drop("baseline_date", *_LAST_COLUMNS, strict=False)
    patients = replace(patients, columns=given)

    blocks, cited = [], []
    skipped: Counter[str] = Counter()
    for people, charts in _blocks_of_charts(patients, facts, settings.as_of, with_evidence=with_evidence):
        _apply_rules(charts, settings, coded_flags.difference(settings.leave_empty))
        give_way_to_given_values(charts, given[people])
        blocks.append(_as_frame(charts, columns, given[people]))
        cited.append(cited_facts([citation for citation in charts.citations if citation.variable not in left_out]))
        skipped += charts.skipped
    return Extracted(
        people=pl.concat(blocks),
        evidence=evidence_table(pl.concat(cited), facts, given["id"]) if with_evidence else None,
        skipped=skipped,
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
    charts.note(Finding.NO_INDEX_DATE, np.isnan(lives.baseline))
    charts.note(Finding.NOT_YET_BORN, lives.is_born_later)
    charts.note(Finding.NO_BIRTH_DATE, np.isnan(lives.age) & ~np.isnan(lives.index_day))
    charts.note(Finding.PARTIAL_BIRTH_DATE, charts.values["age_low"] < charts.values["age_high"])


def _columns_left_out(
    patients: Patients, settings: ExtractionSettings, has_lung_cancer_codes: bool, has_causes_of_death: bool
) -> set[str]:
    """An empty date of an event would say that there was none, so one that the source cannot give has no column."""
    left_out: set[str] = set()
    if settings.censor_date is None:
        left_out.update(_OUTCOMES)
    if patients.died is None:
        left_out.update(("deceased", "death_date", "lung_cancer_death"))
    if not has_lung_cancer_codes:
        left_out.update(("lung_cancer_date", "lung_cancer_death"))
    if not has_causes_of_death:
        left_out.add("lung_cancer_death")
    return left_out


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


def _blocks_of_charts(
    patients: Patients, facts: Facts, as_of: float | None, *, with_evidence: bool
) -> Iterator[tuple[slice, Charts]]:
    """Always at least one, so that no people still give the columns."""
    size = patients.columns.height
    arrays = FactArrays(facts.rows)
    variables = list(FACT_VARIABLES.categories)
    block_count = max(-(-size // BLOCK_PEOPLE), 1)
    group_count = block_count * len(variables)
    # NumPy sorts small whole numbers in linear time.
    group = (arrays.person // BLOCK_PEOPLE).astype(np.min_scalar_type(group_count))
    group = group * len(variables) + arrays.variable.astype(group.dtype)
    group_ends = np.cumsum(np.bincount(group, minlength=group_count))
    rows_of_groups = iter(np.split(np.argsort(group, kind="stable"), group_ends))

    for first in range(0, block_count * BLOCK_PEOPLE, BLOCK_PEOPLE):
        people = slice(first, min(first + BLOCK_PEOPLE, size))
        lives = _lives(patients, facts, as_of, people)
        histories = {}
        for variable in variables:
            rows = next(rows_of_groups)
            person = arrays.person[rows].astype(np.intp) - first
            history = History(arrays, people.stop - first, rows, person, arrays.day[rows].astype(float))
            histories[variable] = _undated_if_before_birth(history, lives)
        yield people, Charts(lives, histories, read_given(patients.columns[people]), with_evidence=with_evidence)


def _undated_if_before_birth(history: History, lives: Lives) -> History:
    is_placeholder = history.day < lives.start_of_birth_year[history.person]
    return replace(history, day=np.where(is_placeholder, np.nan, history.day))


def _lives(patients: Patients, facts: Facts, as_of: float | None, people: slice) -> Lives:
    size = people.stop - people.start

    def days(column: Floats | None) -> Floats:
        return np.full(size, np.nan) if column is None else column[people]

    return Lives(
        baseline=days(patients.baseline) if as_of is None else np.full(size, float(as_of)),
        born_from=days(patients.born_from),
        born_to=days(patients.born_to),
        died=days(patients.died),
        left=days(patients.left),
        recorded_until=days(patients.recorded_until),
        first_event=days(facts.first_event),
    )


def _as_frame(charts: Charts, columns: list[str], given: pl.DataFrame) -> pl.DataFrame:
    frame = {"id": given["id"]}
    for name in columns:
        derived = _typed(name, charts.values[name])
        frame[name] = merged(given[name], derived) if name in given.columns else derived
    for name in given.columns:
        frame.setdefault(name, given[name])
    frame["not_recorded"] = joined(charts.not_recorded, " ", charts.size)
    frame["records_note"] = joined(charts.notes, "; ", charts.size)
    return pl.DataFrame(frame)


def _typed(name: str, values: Floats) -> pl.Series:
    numbers = pl.Series(name, values, nan_to_null=True)
    variable = VARIABLES.get(name)
    levels = EXCLUSIONS_IN_ORDER if name == "exclusion" else variable and variable.levels
    if levels:
        return pl.Series(name, levels).gather(numbers.cast(pl.UInt32))
    if name.endswith("_date") or name == "review_on":
        return numbers.cast(pl.Int32).cast(pl.Date)
    if name in ("age", "age_low", "age_high"):
        return numbers.cast(pl.Int16)
    if variable and (variable.kind == "flag" or variable.whole):
        return numbers.cast(pl.Int8)
    return numbers
