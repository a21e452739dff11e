"""The verb `risk`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any

from lungrisk.api.options import (
    DEFAULT_RULE,
    Assume,
    FilePath,
    Models,
    Names,
    as_path,
    assumed,
    chosen_models,
    chosen_rules,
    day_of,
    each_path,
)
from lungrisk.consultation.assessment import Assessment, assess, with_some_model
from lungrisk.consultation.breaks import years_less_breaks
from lungrisk.errors import InputError, UsageError
from lungrisk.models.catalogue import at_usual_horizon, default_models
from lungrisk.models.model import ModelAt
from lungrisk.models.published.screening import BENEFITS
from lungrisk.people.batch import People
from lungrisk.people.reasons import Reason
from lungrisk.report.person import as_flat, as_text
from lungrisk.scoring.model_set import ModelSet
from lungrisk.scoring.typed import TypedPeople, by_plain_name, model_set_of, read_people, variables_for

if TYPE_CHECKING:
    from lungrisk.consultation.health_record import HealthRecord

FhirInput = FilePath | Mapping[str, Any] | Sequence[FilePath] | Sequence[Mapping[str, Any]]

_NO_BREAK = "The years smoked allow for no break. If there was one, give --break-years."
_WHAT_DATES_GIVE = {"birth_date": "age", "quit_date": "years since quitting"}


class Risk(dict[str, Any]):
    """The result of `risk`: a flat dict with the keys of `lungrisk risk --json`. Print it for the same in words."""

    def __init__(self, assessment: Assessment, remarks: list[str]) -> None:
        super().__init__(as_flat(assessment))
        self._text = as_text(assessment, remarks)

    def __repr__(self) -> str:
        return self._text


def risk(
    person: Mapping[str, Any] | None = None,
    /,
    *,
    models: Models = None,
    criteria: Names = None,
    assume: Assume = None,
    as_of: str | date | None = None,
    fhir: FhirInput | None = None,
    codes: Names = None,
    benefits: bool = False,
    break_years: float | None = None,
    **variables: Any,
) -> Risk:
    """One person's eligibility and risks, from variables given as a mapping or as keywords.

    A variable that is left out may have any possible value, as in `select`, so a risk may be a range. None is like an
    empty cell, which `assume="reference"` does not fill. An impossible value is refused, and so is a variable that is
    given twice. The options are those of `lungrisk risk`.

    `fhir` is one patient's record: a Bundle's path or its parsed JSON, or several. It is read as `extract` would read
    it on the day `as_of`, with any code lists in `codes`. A variable that you also give overrides the record.
    """
    named = chosen_models(models)
    model_set = _model_set(named, criteria, with_benefits=benefits)
    values = by_plain_name([*({} if person is None else person).items(), *variables.items()])
    values.pop("id", None)
    day = day_of("--as-of", as_of)
    read = partial(read_people, variables=variables_for(model_set.results), as_of=day)
    assessed = partial(_assessment, model_set, with_defaults=named is None, assume=assume, break_years=break_years)
    if fhir is None:
        _require_someone_and_a_day(values, as_of, codes)
        return Risk(*assessed(values, read))

    # This imports Polars, which would double the time of a run without a record.
    from lungrisk.report.health_record import record_columns, record_lines

    typed = {name: value for name, value in values.items() if value is not None}
    record = _health_record(fhir, day, codes, typed)
    # The record's totals do not know of the breaks.
    totals = {} if break_years is None else {"smoking_years": None, "pack_years": None}
    values = record.with_typed(totals | typed)
    faults_of_record = read([record.values.items()], recorded=record.values).faults
    read = partial(read, recorded=values.keys() - typed.keys())
    assessment, remarks = assessed(values, read, faults_of_record=faults_of_record)
    result = Risk(assessment, [*remarks, "", *record_lines(record, typed, values)])
    result.update(record_columns(record, typed))
    return result


def _assessment(
    model_set: ModelSet,
    values: Mapping[str, Any],
    read: Callable[..., TypedPeople],
    *,
    with_defaults: bool,
    assume: Assume,
    break_years: float | None,
    faults_of_record: Collection[Reason] | None = None,
) -> tuple[Assessment, list[str]]:
    """With the remarks on it."""
    person = read([values.items()])
    remarks = []
    if break_years is not None:
        values = {**values, **_years_less_breaks(person.people, values, break_years)}
        person = read([values.items()])
        remarks.append(f"Years of breaks, taken from the years smoked: {break_years:g}.")
    elif _years_are_from_the_start_age(person.people, values):
        remarks.append(_NO_BREAK)
    _refuse_contradictions(person.faults, faults_of_record)
    assumptions = assumed(assume)
    if assumptions:
        candidates = default_models(None)[0] if with_defaults else ()
        inputs = replace(model_set, models=(*model_set.models, *candidates)).inputs
        person = read([values.items()], inputs=inputs, assume=assumptions)
    assessment = assess(model_set, person, with_defaults=with_defaults)
    return replace(assessment, rules=[result.knowing_breaks(break_years) for result in assessment.rules]), remarks


def _health_record(fhir: FhirInput, day: float | None, codes: Names, typed: Mapping[str, Any]) -> "HealthRecord":
    from lungrisk.consultation.health_record import HealthRecord
    from lungrisk.records.codes import load_code_lists
    from lungrisk.records.sources.fhir import fhir_records, parsed_fhir_records

    if day is None or "baseline_date" in typed:
        raise UsageError("Give the day on which to read the record with --as-of alone, as in --as-of 2026-03-01.")
    code_lists = load_code_lists(each_path(codes))
    sources: list[Any] = list(fhir) if isinstance(fhir, list | tuple) else [fhir]
    if all(isinstance(source, Mapping) for source in sources):
        records = parsed_fhir_records(sources, day, code_lists)
    elif all(isinstance(source, str | PathLike) and not str(source).lstrip().startswith("{") for source in sources):
        records = fhir_records(list(map(as_path, sources)), day, code_lists)
    else:
        raise UsageError("fhir takes a Bundle's path, or the dict that json.load gives; or a list of either kind.")
    return HealthRecord.of_one_patient(records, code_lists, day)


def _refuse_contradictions(faults: Collection[Reason], faults_of_record: Collection[Reason] | None) -> None:
    """Those within a record only empty its values, as in `select`."""
    cure = "Correct a value, or leave it out."
    if faults_of_record is not None:
        faults = [fault for fault in faults if fault not in faults_of_record]
        cure = "Correct what you typed; or, if the record is wrong, type its value too."
    if faults:
        raise InputError(f"These cannot all be right: {'; '.join(map(str, faults))}. {cure}")


def _model_set(named: tuple[ModelAt, ...] | None, criteria: Names, *, with_benefits: bool) -> ModelSet:
    rules = chosen_rules([DEFAULT_RULE, "nhs_england"] if criteria is None else criteria)
    model_set = model_set_of(named or (), rules)
    if named is None:
        model_set = with_some_model(model_set)
    benefits = [at_usual_horizon(model, None) for model in BENEFITS] if with_benefits else []
    return replace(model_set, models=(*model_set.results, *benefits))


def _require_someone_and_a_day(values: Mapping[str, Any], as_of: str | date | None, codes: Names) -> None:
    if codes:
        raise UsageError("--codes is for a health record. Give --fhir too, or leave it out.")
    if all(value is None for value in values.values()):
        raise UsageError("Say who the person is, as in --age 62 --sex male --smoking-status current.")
    has_a_day = as_of is not None or values.get("baseline_date") is not None
    for name, what_it_gives in _WHAT_DATES_GIVE.items():
        if values.get(name) is not None and not has_a_day:
            raise UsageError(f"Give the day on which {name} gives the {what_it_gives}, as in --as-of 2026-03-01.")


def _years_are_from_the_start_age(person: People, values: Mapping[str, Any]) -> bool:
    has_a_total = values.get("smoking_years") is not None or values.get("pack_years") is not None
    return person.has("smoking_start_age") and not person.unknown("smoking_years")[0] and not has_a_total


def _years_less_breaks(person: People, values: Mapping[str, Any], break_years: float) -> dict[str, float]:
    years = float(person["smoking_years"][0])
    if not (_years_are_from_the_start_age(person, values) and 0 <= break_years <= years):
        raise UsageError(
            "--break-years is taken from the time between starting and stopping, so it needs the age, the start "
            "age and any --quit-years, and no total. It cannot exceed that time."
        )
    return years_less_breaks(person, break_years)
