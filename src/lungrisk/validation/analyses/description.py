"""The cohort table. It holds counts and quartiles, and nothing of a group so small that they show a person."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats
from lungrisk.cohorts.cohort import DESCRIBED
from lungrisk.cohorts.groups import known_levels_of
from lungrisk.cohorts.sample import Sample
from lungrisk.people.bands import UNKNOWN
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import FORMER, NEVER, VARIABLES
from lungrisk.results import metrics
from lungrisk.results.identifying import SMALLEST_GROUP
from lungrisk.results.result import describing, of_share
from lungrisk.results.table import Estimates, Holds, ResultRow, ResultTable, Tables, row_about
from lungrisk.stats.survey import quantiles
from lungrisk.validation.populations import StudiedPeople
from lungrisk.validation.yields import heads

COHORT = ResultTable("cohort", Holds.PEOPLE, keys=("variable", "level", "group"), is_of_first_set=True)
ARMS = ResultTable("cohort_arms", Holds.PEOPLE, keys=COHORT.keys, is_of_first_set=True)

_OF_EVER_SMOKERS = ("cigarettes_per_day", "smoking_years", "pack_years")
_CASES, _OTHERS = "cases", "others"
# A measurement has one level, without a name.
_MEASURED = None


def describe_cohort(people: StudiedPeople) -> Tables:
    """Of the population as it was recorded."""
    comparison, studied = people.comparison, people.is_studied[people.is_member]
    groups = {"studied": studied}
    if comparison.event is not None:
        is_case = np.zeros_like(studied)
        is_case[studied] = comparison.sample.follow_up(comparison.event).is_case(comparison.horizon)
        groups |= {_CASES: is_case, _OTHERS: studied & ~is_case, "left_out": ~studied}
    recorded = people.cohort.among(people.is_member).sample.as_recorded
    tables = {COHORT: _characteristics(recorded, groups, compared=(_CASES, _OTHERS))}
    if comparison.design.cohort is not None:
        levels = known_levels_of(recorded, comparison.design.cohort)
        arms = {label: members & studied for label, members in levels.items() if (members & studied).any()}
        # Only the combination of the arms has several.
        if len(arms) > 1:
            tables[ARMS] = _characteristics(recorded, arms, compared=list(arms))
    return tables


def _characteristics(recorded: Sample, groups: Mapping[str, Bools], compared: Collection[str]) -> list[ResultRow]:
    rows = []
    for name in DESCRIBED:
        if name in recorded.cohort.traits:
            values, is_asked = values_and_asked(recorded, name)
            asked = {group: members & is_asked for group, members in groups.items()}
            rows += summarise(VARIABLES[name], values, asked, recorded, compared)
    return rows


def values_and_asked(sample: Sample, name: str) -> tuple[Floats, Bools]:
    """The variable, and of whom it is asked."""
    status, values = sample.smoking_status, sample.trait(name)
    if name == "quit_years" and not np.isnan(status).all():
        return values, status == FORMER
    if name in _OF_EVER_SMOKERS and not np.isnan(status).all():
        return values, status > NEVER
    return values, sample.everyone


def rounded_quantiles(values: Floats, shares: list[float], survey: stats.Survey | None) -> list[float]:
    """Values are held to seven digits, and would otherwise gain more."""
    return [float(f"{quantile:.6g}") for quantile in quantiles(values, shares, survey)]


def summarise(
    variable: Variable, values: Floats, groups: Mapping[str, Bools], sample: Sample, compared: Collection[str] = ()
) -> list[ResultRow]:
    """With a survey the counts are of people, and the rest is weighted. Otherwise two `compared` groups get a test."""
    is_known, levels = ~np.isnan(values), _levels(variable, values)
    groups = {group: members for group, members in groups.items() if heads(members & is_known) >= SMALLEST_GROUP}
    # The compared groups add up to those studied, so they are shown or hidden together.
    shows_compared = all(group in groups for group in compared)
    if not shows_compared:
        groups = {group: members for group, members in groups.items() if group not in compared}

    rows = []
    for group, members in groups.items():
        by_level: dict[str | None, Estimates] = {}
        known = members & is_known
        for level, has_level in levels.items():
            if level is _MEASURED:
                by_level[level] = _measurement(values, known, sample)
            elif level != "no":
                by_level[level] = _number_and_share(has_level & members, known, sample)
        by_level[UNKNOWN] = _number_and_share(members & ~is_known, members, sample)
        for level, results in by_level.items():
            rows.append(row_about(results, variable=variable.name, level=level, group=group))
    if sample.survey is None and shows_compared and len(compared) == 2:
        first, second = compared
        test = {metrics.GROUPS_DIFFER: _p_value(values, levels, groups[first], groups[second])}
        rows.append(row_about(test, variable=variable.name, level=None, group=f"{first} against {second}"))
    # A level that nobody has would be a row of zeros.
    held = {row.details["level"] for row in rows if row[metrics.PEOPLE].estimate != 0} | {"yes"}
    return [row for row in rows if row.details["level"] in held]


def _levels(variable: Variable, values: Floats) -> dict[str | None, Bools]:
    if variable.kind == "flag":
        return {"yes": values == 1, "no": values == 0}
    if words := variable.levels or variable.spellings:
        return {word: values == variable.read(word) for word in words}
    return {_MEASURED: ~np.isnan(values)}


def _number_and_share(part: Bools, whole: Bools, sample: Sample) -> Estimates:
    counts = heads(part), heads(whole)
    survey = sample.survey
    share = counts[0] / counts[1] if survey is None else (survey.weights @ part) / (survey.weights @ whole)
    return {metrics.PEOPLE: counts[0], metrics.SHARE: of_share(share, *counts)}


def _measurement(values: Floats, known: Bools, sample: Sample) -> Estimates:
    measured = values.take(np.flatnonzero(known))
    survey, size = sample.survey and sample.take(known).survey, measured.size
    weights = None if survey is None else survey.weights
    q1, median, q3 = rounded_quantiles(measured, [0.25, 0.5, 0.75], survey)
    mean = float(np.average(measured, weights=weights))
    sd = math.sqrt(np.average((measured - mean) ** 2, weights=weights) * size / (size - 1))
    summary = {metrics.Q1: q1, metrics.MEDIAN: median, metrics.Q3: q3, metrics.MEAN: mean, metrics.SD: sd}
    return {metrics.PEOPLE: size, **{metric: describing(value, size) for metric, value in summary.items()}}


def _p_value(values: Floats, levels: Mapping[str | None, Bools], first: Bools, second: Bools) -> float:
    if _MEASURED in levels:
        return stats.mann_whitney(values[first & levels[_MEASURED]], values[second & levels[_MEASURED]]).p
    counts = np.array([[heads(has_level & first), heads(has_level & second)] for has_level in levels.values()], int)
    return stats.compare_counts(counts[counts.any(axis=1)]).p
