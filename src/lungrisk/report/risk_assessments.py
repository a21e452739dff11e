"""The risks of `score` as FHIR R4 RiskAssessments, one on each line. docs/how-to/fhir.md says what each holds."""

import calendar
import gzip
import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from lungrisk.errors import InputError, UsageError
from lungrisk.files.cells import as_text
from lungrisk.files.table import ROW
from lungrisk.files.writing import draft_of
from lungrisk.models.model import ModelAt
from lungrisk.models.published.screening import BENEFITS
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.people.vocabulary import VARIABLES, outcome_name
from lungrisk.report.person import per_cent
from lungrisk.scoring.planning import Planned
from lungrisk.scoring.results import ResultColumns
from lungrisk.wording import listed, years

_FHIR_ID = re.compile(r"(?:Patient/)?([A-Za-z0-9.-]{1,64})")
_LUNG_CANCER = {"system": "http://snomed.info/sct", "code": "363358000"}
_TEST_DATA = {"security": [{"system": "http://terminology.hl7.org/CodeSystem/v3-ActReason", "code": "HTEST"}]}
_OF_EACH_PERSON = ("baseline_date", "deceased", "synthetic")
_NO_DAY = "baseline_date missing, so the risk has no period"


@dataclass(frozen=True, kw_only=True)
class AssessedPerson:
    subject: dict[str, Any]
    # Tells this person's resources from any other's.
    key: str
    day: date | None
    has_died: bool = False
    is_synthetic: bool = False


def gives_a_risk(chosen: ModelAt) -> bool:
    """Of a known outcome: not a score, a benefit of screening, or a column of risks that were made elsewhere."""
    return chosen.is_risk and chosen.model.outcome is not None and chosen.model not in BENEFITS


def for_risk_assessments(planned: Planned) -> tuple[Planned, ResultColumns]:
    """The plan with only the models that give a risk, and the columns that a resource needs."""
    plan = planned.plan
    if not plan.mapping.id_columns:
        raise InputError("A RiskAssessment names its patient, and there is no id. Add a column id of FHIR Patient ids.")
    if plan.as_of is None and "baseline_date" not in plan.mapping.given:
        raise UsageError("A RiskAssessment says when its period starts. Give the day, as in --as-of 2026-03-01.")
    models = tuple(filter(gives_a_risk, plan.models))
    if not models:
        raise UsageError("No model here gives the risk of a known outcome. Name one, as in -m plcom2012.")
    left_out = [chosen.column for chosen in plan.models if not gives_a_risk(chosen)]
    hints = list(plan.hints)
    if left_out:
        hints.append(f"Not written, since a RiskAssessment holds the risk of a known outcome: {listed(left_out)}.")
    kept = {name: VARIABLES[name] for name in _OF_EACH_PERSON}
    columns = ResultColumns(plan.mapping.id_columns, dict(kept), numbers_rows=False)
    return replace(planned, plan=replace(plan, models=models, hints=tuple(hints))), columns


def write_risk_assessments(
    rows: pl.LazyFrame,
    models: Sequence[ModelAt],
    target: Path,
    optimizations: pl.QueryOptFlags,
    *,
    ids_may_repeat: bool,
) -> None:
    encode_lines = msgspec.json.Encoder().encode_lines
    with draft_of(target) as draft:
        open_draft: Callable[..., Any] = partial(gzip.open, compresslevel=6) if draft.suffix == ".gz" else open
        with open_draft(draft, "wb") as file:
            for batch in rows.collect_batches(optimizations=optimizations):
                for resources in _resources_by_person(batch, models, ids_may_repeat):
                    file.write(encode_lines(resources))


def _resources_by_person(
    batch: pl.DataFrame, models: Sequence[ModelAt], ids_may_repeat: bool
) -> Iterator[list[dict[str, Any]]]:
    results = [(chosen, chosen.column, f"{chosen.column}_note") for chosen in models]
    for row in batch.with_columns(id=as_text(batch["id"]).str.strip_chars()).iter_rows(named=True):
        number = row[ROW] + 1
        person = AssessedPerson(
            subject=subject_for(row["id"]) if row["id"] else {"display": f"Row {number}, which has no id"},
            key=f"{row['id']}\n{number}" if ids_may_repeat or not row["id"] else row["id"],
            day=row["baseline_date"],
            has_died=row["deceased"] == 1,
            is_synthetic=row["synthetic"] == 1,
        )
        yield [risk_assessment(person, chosen, row[risk], row[note]) for chosen, risk, note in results]


def subject_for(patient_id: str) -> dict[str, Any]:
    """What cannot be a Patient's id, such as 943 476 5919, is given whole as an identifier."""
    fhir_id = _FHIR_ID.fullmatch(patient_id)
    if fhir_id:
        return {"reference": f"Patient/{fhir_id[1]}"}
    return {"type": "Patient", "identifier": {"value": patient_id}}


def risk_assessment(person: AssessedPerson, chosen: ModelAt, risk: float | None, note: str | None) -> dict[str, Any]:
    notes = [note] if note else []
    if person.has_died:
        notes.append(str(Reason(ReasonKind.DIED)))
    resource: dict[str, Any] = {
        "resourceType": "RiskAssessment",
        # The same on a second run, so that loading it replaces the first.
        "id": hashlib.sha256(f"{person.key}\n{chosen.column}\n{person.day}".encode()).hexdigest()[:32],
        "status": "cancelled",
        "subject": person.subject,
        "method": {"text": chosen.model.name},
    }
    if person.is_synthetic:
        resource["meta"] = _TEST_DATA
    if person.day is None:
        # Without a period, FHIR would read the risk as that of a lifetime.
        notes.append(_NO_DAY)
    else:
        resource["occurrenceDateTime"] = person.day.isoformat()
        if risk is not None:
            resource["status"] = "preliminary" if chosen.model.is_unverified else "final"
            resource["prediction"] = [_prediction(chosen, risk, person.day)]
    if notes:
        opening = "" if "prediction" in resource else "No risk is given: "
        resource["note"] = [{"text": opening + "; ".join(notes)}]
    return resource


def _prediction(chosen: ModelAt, risk: float, day: date) -> dict[str, Any]:
    outcome = outcome_name(str(chosen.model.outcome))
    concept: dict[str, Any] = {"text": outcome.capitalize()}
    if chosen.model.outcome == "lung_cancer":
        concept["coding"] = [_LUNG_CANCER]
    return {
        "outcome": concept,
        # In R4 this is a percentage. Some readers assume a fraction, so the rationale says it again.
        "probabilityDecimal": float(f"{100 * risk:.15g}"),
        "whenPeriod": _period(day, chosen.horizon),
        "rationale": f"{per_cent(risk).capitalize()} risk of {outcome} within {years(chosen.horizon)}.",
    }


@lru_cache(maxsize=2**16)
def _period(start: date, horizon: float) -> dict[str, str]:
    whole_years, fraction = divmod(horizon, 1)
    year = start.year + int(whole_years)
    anniversary = date(year, start.month, min(start.day, calendar.monthrange(year, start.month)[1]))
    end = anniversary + timedelta(round(fraction * DAYS_A_YEAR))
    return {"start": start.isoformat(), "end": end.isoformat()}
