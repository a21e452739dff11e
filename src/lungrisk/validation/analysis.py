"""Every analysis of one population and one outcome. Under `--min-cell`, those that come first have first claim."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lungrisk.cohorts.cohort import EVERYONE
from lungrisk.memory import Budget
from lungrisk.validation.benefit import benefit
from lungrisk.validation.calibration import calibration, find_targets
from lungrisk.validation.description import describe
from lungrisk.validation.eligibility import eligibility
from lungrisk.validation.findings import LOSSES, Analysis, CohortSource, Line, Tables, together
from lungrisk.validation.gaps import complete_cases, distributions, patterns
from lungrisk.validation.losses import losses
from lungrisk.validation.model_ranges import within_ranges
from lungrisk.validation.populations import Chosen, coverage, flow, totals
from lungrisk.validation.ranking import auc_by_year, ranking
from lungrisk.validation.risk_groups import by_risk_group
from lungrisk.validation.selection import against, at_thresholds
from lungrisk.validation.subgroups import subgroups
from lungrisk.validation.triage import triage

_WORKING_BYTES = 200
# The tables that follow the order of the ranking.
_BY_RANK = (
    "ranking",
    "auc_differences",
    "calibration",
    "equal_sensitivity",
    "missed",
    "subgroup_ranking",
    "complete_cases",
    "ranges_ranking",
    "ranges_auc_differences",
    "ranges_calibration",
)


def analyse(
    chosen: Chosen, source: CohortSource, *, with_reasons: bool, with_records: bool, in_full: bool = True
) -> Analysis:
    """Not `in_full`, it leaves out the rules and resampling, and the subgroups unless `--by` asks for them.

    `with_records` adds the tables about the people as recorded, which every imputed set would repeat.
    """
    # Only now is it known how many are studied.
    Budget(_WORKING_BYTES * (chosen.comparison.event is not None), "Study one cohort at a time").check(
        chosen.comparison.sample.size
    )
    c = chosen.comparison if chosen.comparison.event is None else chosen.comparison.in_exit_order()
    found = Analysis(
        population=chosen.population.name,
        who=chosen.population.who,
        outcome=c.event,
        horizon=c.horizon,
        n=c.sample.size,
        events=0 if c.event is None else c.outcome.events,
        has_times=c.event is not None and c.follow_up.time is not None,
        models=c.models,
        tables={},
        age_limits=source.age_limits,
    )

    def first_stage() -> Tables:
        return {"triage": triage(c, source.first_stage.id)} if source.first_stage and in_full else {}

    def people() -> Tables:
        return _people(
            replace(chosen, comparison=replace(chosen.comparison)), source, with_reasons and in_full, with_records
        )

    if c.event is None:
        return replace(found, tables=together(eligibility(c), first_stage(), people()))
    if not in_full:
        c = replace(c, rules=(), design=replace(c.design, resamples=0))
    targets = find_targets(c)
    first: list[Callable[[], Any]] = [partial(ranking, c)]
    first += [partial(against, c, rule, source.age_limits.get(rule.id)) for rule in c.rules]
    ranked, *matches = c.run(first)
    observed = [
        at.line(None, {"observed_risk": at.outcome.observed_risk()})
        for at in map(c.at, dict.fromkeys([c.horizon, *targets.off_target]))
    ]
    tasks: list[Callable[[], Tables]] = [partial(within_ranges, c, targets)] if in_full else []
    tasks += [first_stage, *(subgroups(c, targets, matches) if in_full or c.design.by else ())]
    tasks += [people, partial(calibration, c, targets)]
    if source.imputed and with_records:
        tasks.append(lambda: {"complete_cases": complete_cases(c, targets, needs_status=found.population != EVERYONE)})
    if in_full:
        tasks += [lambda: {"auc_by_year": auc_by_year(c)}, partial(at_thresholds, c), partial(by_risk_group, c)]
    tasks.append(partial(benefit, c, targets))
    tables = together(ranked, {"observed": observed}, *(it.tables for it in matches), *c.run(tasks))
    not_matched = {it.rule.id: it.obstacle for it in matches if it.obstacle}
    return in_order(replace(found, tables=tables, not_calibrated=targets.obstacles, not_matched=not_matched))


def in_order(analysis: Analysis) -> Analysis:
    """Models from the highest AUC down, each first at its own horizon; and against a rule, by the cases gained."""
    if analysis.outcome is None:
        return analysis
    models = sorted(analysis.models, key=lambda it: -analysis.line("ranking", model=it.column)["auc"].estimate)
    places, horizons = {it.column: place for place, it in enumerate(models)}, {it.column: it.horizon for it in models}

    def by_rank(line: Line) -> tuple[int, bool, int]:
        return (
            places.get(str(line.model), -1),
            line.horizon != horizons.get(str(line.model)),
            places.get(str(line.versus), 0),
        )

    def by_gain(line: Line) -> tuple[bool, float]:
        gains = [line[metric].estimate for metric in ("extra_cases", "extra_cases_within_ages") if line.has(metric)]
        return line.versus is not None, -gains[0] if gains else math.inf

    keys = {**dict.fromkeys(_BY_RANK, by_rank), "screening": by_gain, "screening_within_ages": by_gain}
    tables = {name: sorted(lines, key=keys[name]) if name in keys else lines for name, lines in analysis.tables.items()}
    return replace(analysis, models=tuple(models), tables=tables)


def _people(chosen: Chosen, source: CohortSource, with_reasons: bool, with_records: bool) -> Tables:
    c = chosen.comparison
    tables = {"flow": flow(chosen, source.filtered), "totals": [totals(chosen)]}
    if with_records:
        studied = chosen.studied[chosen.members]
        groups = {"studied": studied}
        if c.event is not None:
            cases = np.zeros_like(studied)
            cases[studied] = c.sample.follow_up(c.event).is_case(c.horizon)
            groups |= {"cases": cases, "others": studied & ~cases, "left_out": ~studied}
        tables["cohort"] = describe(chosen.whole.among(chosen.members), groups)
        tables[LOSSES] = losses(chosen, source)
        tables |= patterns(c, source.imputed) if source.imputed else {}
    if source.imputed:
        tables["imputed_values"] = distributions(c, source.imputed)
    return tables | {"coverage": list(coverage(chosen, with_reasons=with_reasons))}
