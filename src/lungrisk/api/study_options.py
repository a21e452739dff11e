"""The options of the verbs that use outcomes, as a user writes them, turned into a study's design."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from typing import Any

from lungrisk.api.options import Names, Years, chosen_rules, distinct_names, split
from lungrisk.criteria.rules import Rule
from lungrisk.errors import UsageError
from lungrisk.models.catalogue import DEFAULT_HORIZON
from lungrisk.people.variable import plain_name
from lungrisk.scoring.request import Request
from lungrisk.validation.design import MOST_HORIZONS, StudyDesign

Shares = float | str | Iterable[float | str] | None


def design_among(arguments: Mapping[str, Any]) -> StudyDesign:
    """From a verb's `locals()`. None leaves an option at its default."""
    given = {
        field.name: arguments[field.name] for field in fields(StudyDesign) if arguments.get(field.name) is not None
    }
    try:
        given["sensitivity"] = _numbers(given.get("sensitivity", ()))
        given["horizon"] = float(given.get("horizon", DEFAULT_HORIZON))
    except ValueError:
        raise UsageError("--horizon takes years, and --sensitivity shares such as 0.8,0.9.") from None
    for option in ("by", "censoring_by"):
        given[option] = distinct_names(given.get(option))
    outcomes = (plain_name(name.removeprefix("column:")) for name in split(arguments["outcome"]))
    return StudyDesign(outcomes=tuple(dict.fromkeys(outcomes)), **given)


def horizons_among(horizon: Years) -> tuple[float, ...]:
    """In the order given, as the first leads the report."""
    if horizon is None:
        return (DEFAULT_HORIZON,)
    horizons = tuple(dict.fromkeys(map(float, horizon if isinstance(horizon, Iterable) else [horizon])))
    if not 0 < len(horizons) <= MOST_HORIZONS:
        raise UsageError(
            f"--horizon takes 1 to {MOST_HORIZONS} values, not {len(horizons)}. "
            "With any one, tables/auc_by_year.csv has the AUC at every year."
        )
    return horizons


def _numbers(given: Shares) -> tuple[float, ...]:
    several = [given] if isinstance(given, str | float | int) else given or []
    return tuple(dict.fromkeys(map(float, split(map(str, several)))))


def for_a_study(request: Request, design: StudyDesign) -> Request:
    return replace(request, imputes=design.imputes, common_horizon=design.horizon, also_read=design.variables)


def rules_and_first_stage(criteria: Names, first_stage: str | None) -> tuple[tuple[Rule, ...], str | None]:
    """The first stage comes last among the rules, and its id is given apart."""
    rules, first_stages = chosen_rules(criteria), chosen_rules(first_stage or [])
    if not first_stages:
        return rules, None
    if len(first_stages) > 1:
        raise UsageError("--first-stage takes one rule.")
    (first,) = first_stages
    if criteria is None:
        rules = tuple(rule for rule in rules if rule != first)
    if any(rule.id == first.id for rule in rules):
        raise UsageError(f"{first.id} is both the first stage and a rule of -c. Give one of them another name.")
    return (*rules, first), first.id
