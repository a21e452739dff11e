"""The verb `risk`."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from lungrisk.api.options import DEFAULT_RULE, Assume, Models, Names, assumed, chosen_models, chosen_rules, day_of
from lungrisk.consultation.assessment import Assessment, assess, with_a_lead
from lungrisk.errors import InputError, UsageError
from lungrisk.models.catalogue import at_usual_horizon
from lungrisk.models.published.screening import BENEFITS
from lungrisk.people.variable import plain_name
from lungrisk.report.person import as_flat, as_text
from lungrisk.scoring.typed import faults_of, model_set_of, read_people, variables_for, with_assumptions

_NO_BREAK = "The years smoked allow for no break. If there was one, give --break-years."


class Risk(dict[str, Any]):
    """One flat record, as `lungrisk risk --json` gives it. Print it for the same in words."""

    def __init__(self, found: Assessment, remarks: list[str]) -> None:
        super().__init__(as_flat(found))
        self._text = as_text(found, remarks)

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

    What is left out is bounded, as in `select`. A value that cannot be right is refused.
    """
    named = chosen_models(models)
    rules = chosen_rules([DEFAULT_RULE, "nhs_england"] if criteria is None else criteria)
    model_set = model_set_of(named or (), rules)
    model_set = with_a_lead(model_set) if named is None else model_set
    model_set = replace(
        model_set, models=(*model_set.results, *(at_usual_horizon(it, None) for it in BENEFITS if benefits))
    )
    given = {**({} if person is None else person), **variables}
    values = {plain_name(name): it for name, it in given.items() if name != "id"}
    for dated, gives in (("birth_date", "age"), ("quit_date", "years since quitting")):
        if values.get(dated) is not None and as_of is None and values.get("baseline_date") is None:
            raise UsageError(f"Give the day on which {dated} gives the {gives}, as in --as-of 2026-03-01.")
    people = read_people([values], variables_for(model_set.results), day_of("--as-of", as_of))
    if not people.values:
        raise UsageError("Say who the person is, as in --age 62 --sex male --smoking-status current.")
    is_worked_out = people.has("smoking_start_age") and not people.unknown("smoking_years")[0]
    is_worked_out &= not any(values.get(it) is not None for it in ("smoking_years", "pack_years"))
    if break_years is not None:
        if not (is_worked_out and 0 <= break_years <= people["smoking_years"][0]):
            raise UsageError(
                "--break-years is taken from the time between starting and stopping, so it needs the age, the start "
                "age and any --quit-years, and no total. It cannot exceed that time."
            )
        values["smoking_years"] = round(float(people["smoking_years"][0]) - break_years, 6)
        people = read_people([values], variables_for(model_set.results), day_of("--as-of", as_of))
    if faults := faults_of(people):
        raise InputError(f"These cannot all be right: {'; '.join(map(str, faults))}. Correct a value, or leave it out.")
    model_set = with_assumptions(model_set, people, assumed(assume), with_defaults=named is None)
    return Risk(
        assess(model_set, people, with_others=named is None), [_NO_BREAK] * (is_worked_out and break_years is None)
    )
