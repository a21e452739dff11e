"""The verb `risk`."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

from lungrisk.api.options import DEFAULT_RULE, Assume, Models, Names, assumed, chosen_models, chosen_rules, day_of
from lungrisk.consultation.assessment import Assessment, assess, with_some_model
from lungrisk.errors import InputError, UsageError
from lungrisk.models.catalogue import at_usual_horizon, default_models
from lungrisk.models.model import ModelAt
from lungrisk.models.published.screening import BENEFITS
from lungrisk.people.batch import People
from lungrisk.report.person import as_flat, as_text
from lungrisk.scoring.model_set import ModelSet
from lungrisk.scoring.typed import by_plain_name, model_set_of, read_people, variables_for

_NO_BREAK = "The years smoked allow for no break. If there was one, give --break-years."
_WHAT_DATES_GIVE = {"birth_date": "age", "quit_date": "years since quitting"}


class Risk(dict[str, Any]):
    """One flat record, as `lungrisk risk --json` gives it. Print it for the same in words."""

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
    benefits: bool = False,
    break_years: float | None = None,
    **variables: Any,
) -> Risk:
    """One person's eligibility and risks, from variables given as a mapping or as keywords.

    What is left out is bounded, as in `select`. None is like an empty cell, which `assume="reference"` does not fill.
    A value that cannot be right is refused, and so is a variable that is given twice.
    """
    named = chosen_models(models)
    model_set = _model_set(named, criteria, with_benefits=benefits)
    values = by_plain_name([*({} if person is None else person).items(), *variables.items()])
    values.pop("id", None)
    _require_someone_and_a_day(values, as_of)
    read = partial(read_people, variables=variables_for(model_set.results), as_of=day_of("--as-of", as_of))

    typed = read([values.items()])
    remarks = []
    if break_years is not None:
        values["smoking_years"] = _years_less_breaks(typed.people, values, break_years)
        typed = read([values.items()])
    elif _years_are_from_the_start_age(typed.people, values):
        remarks.append(_NO_BREAK)
    if typed.faults:
        faults = "; ".join(map(str, typed.faults))
        raise InputError(f"These cannot all be right: {faults}. Correct a value, or leave it out.")
    assumptions = assumed(assume)
    if assumptions:
        candidates = default_models(None)[0] if named is None else ()
        inputs = replace(model_set, models=(*model_set.models, *candidates)).inputs
        typed = read([values.items()], inputs=inputs, assume=assumptions)
    return Risk(assess(model_set, typed, with_defaults=named is None), remarks)


def _model_set(named: tuple[ModelAt, ...] | None, criteria: Names, *, with_benefits: bool) -> ModelSet:
    rules = chosen_rules([DEFAULT_RULE, "nhs_england"] if criteria is None else criteria)
    model_set = model_set_of(named or (), rules)
    if named is None:
        model_set = with_some_model(model_set)
    benefits = [at_usual_horizon(model, None) for model in BENEFITS] if with_benefits else []
    return replace(model_set, models=(*model_set.results, *benefits))


def _require_someone_and_a_day(values: Mapping[str, Any], as_of: str | date | None) -> None:
    if all(value is None for value in values.values()):
        raise UsageError("Say who the person is, as in --age 62 --sex male --smoking-status current.")
    has_a_day = as_of is not None or values.get("baseline_date") is not None
    for name, what_it_gives in _WHAT_DATES_GIVE.items():
        if values.get(name) is not None and not has_a_day:
            raise UsageError(f"Give the day on which {name} gives the {what_it_gives}, as in --as-of 2026-03-01.")


def _years_are_from_the_start_age(person: People, values: Mapping[str, Any]) -> bool:
    has_a_total = values.get("smoking_years") is not None or values.get("pack_years") is not None
    return person.has("smoking_start_age") and not person.unknown("smoking_years")[0] and not has_a_total


def _years_less_breaks(person: People, values: Mapping[str, Any], break_years: float) -> float:
    years = float(person["smoking_years"][0])
    if not (_years_are_from_the_start_age(person, values) and 0 <= break_years <= years):
        raise UsageError(
            "--break-years is taken from the time between starting and stopping, so it needs the age, the start "
            "age and any --quit-years, and no total. It cannot exceed that time."
        )
    return round(years - break_years, 6)
