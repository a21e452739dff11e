"""Every analysis of one population and one outcome. A new one is a module in analyses/, and a line in `_tasks`."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any

from lungrisk.cohorts.cohort import EVERYONE
from lungrisk.results import metrics
from lungrisk.results.table import Order, ResultRow, Tables, together
from lungrisk.threads import in_threads
from lungrisk.validation.analyses import missing_values, subgroups
from lungrisk.validation.analyses.calibration import calibration, observed_risks
from lungrisk.validation.analyses.censoring import censoring_check
from lungrisk.validation.analyses.description import describe_cohort
from lungrisk.validation.analyses.discrimination import RANKING, auc_by_year, discrimination
from lungrisk.validation.analyses.flow import coverage, flow
from lungrisk.validation.analyses.losses import losses
from lungrisk.validation.analyses.matched_sets import within_matched_sets
from lungrisk.validation.analyses.model_ranges import within_ranges
from lungrisk.validation.analyses.net_benefit import net_benefit
from lungrisk.validation.analyses.risk_groups import by_risk_group
from lungrisk.validation.analyses.screening import MatchedToRule, against_rule
from lungrisk.validation.analyses.selection import who_is_selected
from lungrisk.validation.analyses.thresholds import at_thresholds
from lungrisk.validation.analyses.triage import triage
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.findings import Analysis
from lungrisk.validation.populations import StudiedPeople
from lungrisk.validation.source import CohortSource
from lungrisk.validation.targets import Targets, find_targets

_WORTH_THREADS = 50_000


@dataclass(frozen=True)
class Scope:
    """How much of a population is analysed."""

    # The tables about the people as recorded, which every imputed set would repeat.
    with_records: bool
    # Why people were not scored. That is counted file by file, and not for part of one.
    with_reasons: bool
    # Otherwise there are no rules and no resampling, and no subgroups unless `--by` asks for them.
    in_full: bool = True


def analyse(people: StudiedPeople, source: CohortSource, scope: Scope) -> Analysis:
    has_outcome = people.comparison.event is not None
    comparison = people.comparison.ready_for_analysis()
    analysis = Analysis(
        population=people.population.name,
        who=people.population.who,
        outcome=comparison.event,
        horizon=comparison.horizon,
        n=comparison.sample.size,
        events=comparison.events,
        has_times=has_outcome and comparison.follow_up.time is not None,
        models=comparison.models,
        tables={},
        age_limits=source.age_limits,
    )
    if not has_outcome:
        first_stage = triage(comparison, source.first_stage.id) if source.first_stage else {}
        tables = together(who_is_selected(comparison), first_stage, _about_the_people(people, source, scope))
        return replace(analysis, tables=tables)

    if comparison.design.is_only_matched:
        tables = together(within_matched_sets(comparison), _about_the_people(people, source, scope))
        return replace(analysis, tables=tables)

    if not scope.in_full:
        comparison = replace(comparison.without_resampling(), rules=())
    targets = find_targets(comparison)
    # Subgroups keep the thresholds that match the rules, so those come first.
    matching = [partial(against_rule, comparison, rule, source.age_limits.get(rule.id)) for rule in comparison.rules]
    ranking, *matched = _run(comparison, [partial(discrimination, comparison), *matching])
    others = _run(comparison, list(_tasks(comparison, targets, matched, people, source, scope)))
    tables = together(ranking, observed_risks(comparison, targets), *(versus.tables for versus in matched), *others)
    analysis = replace(
        analysis,
        tables=tables,
        not_calibrated=targets.not_judged,
        not_matched={versus.rule.id: versus.why_not for versus in matched if versus.why_not},
        has_estimated_cases=_has_estimated_cases(tables),
    )
    return in_order(analysis)


def _tasks(
    comparison: Comparison,
    targets: Targets,
    matched: Sequence[MatchedToRule],
    people: StudiedPeople,
    source: CohortSource,
    scope: Scope,
) -> Iterator[Callable[[], Tables]]:
    """None depends on another. Their order is that of results.csv."""
    if scope.in_full:
        yield partial(within_ranges, comparison, targets)
    if scope.in_full and source.first_stage:
        yield partial(triage, comparison, source.first_stage.id)
    if scope.in_full or comparison.design.by:
        for name in subgroups.grouping_names(comparison):
            yield partial(subgroups.by_variable, comparison, targets, matched, name)
    for versus in matched:
        if versus.thresholds:
            yield partial(subgroups.left_out_by_rule, comparison, targets, versus)
    yield partial(_about_the_people, people, source, scope)
    yield partial(calibration, comparison, targets)
    if source.imputed and scope.with_records:
        needs_status = people.population.name != EVERYONE
        yield partial(missing_values.complete_cases, comparison, targets, needs_smoking_status=needs_status)
    if scope.in_full:
        yield partial(auc_by_year, comparison)
        yield partial(at_thresholds, comparison)
        yield partial(by_risk_group, comparison)
    yield partial(net_benefit, comparison, targets)
    if scope.in_full:
        yield partial(censoring_check, comparison, targets)
        yield partial(within_matched_sets, comparison)


def _run(comparison: Comparison, tasks: Sequence[Callable[[], Any]]) -> list[Any]:
    # The count of resamples that is shown must rise in order.
    if comparison.design.resamples or comparison.sample.size < _WORTH_THREADS:
        return [task() for task in tasks]
    return list(in_threads(call, tasks, ahead=len(tasks)))


def _about_the_people(people: StudiedPeople, source: CohortSource, scope: Scope) -> Tables:
    # The arrays that are worked out stay with this copy, and go with it.
    people = replace(people, comparison=replace(people.comparison))
    sample, tables = people.comparison.sample, flow(people, source.filtered)
    if scope.with_records:
        tables |= describe_cohort(people) | losses(people, source)
    if scope.with_records and source.imputed:
        tables |= missing_values.missing_patterns(sample, source.imputed)
    if source.imputed:
        tables |= missing_values.imputed_values(sample, source.imputed)
    return tables | coverage(people, with_reasons=scope.with_reasons)


def _has_estimated_cases(tables: Tables) -> bool:
    totals = (row[metrics.ALL_CASES] for rows in tables.values() for row in rows)
    return any(abs(total.estimate - (total.events or 0)) >= 0.5 for total in totals)


def in_order(analysis: Analysis) -> Analysis:
    """Models from the highest AUC down, each first at its own horizon; and against a rule, by the cases gained."""
    if analysis.outcome is None:
        return analysis
    models = sorted(analysis.models, key=lambda model: -analysis.row(RANKING, model=model.column)[metrics.AUC].estimate)
    places: dict[str | None, int] = {model.column: place for place, model in enumerate(models)}
    horizons: dict[str | None, float] = {model.column: model.horizon for model in models}

    def by_auc(row: ResultRow) -> tuple[float, ...]:
        return places.get(row.model, -1), row.horizon != horizons.get(row.model), places.get(row.versus, 0)

    def by_cases_gained(row: ResultRow) -> tuple[float, ...]:
        gains = (metrics.EXTRA_CASES, metrics.EXTRA_CASES.variant(metrics.WITHIN_AGES))
        return row.versus is not None, next((-row[gain].estimate for gain in gains if row.has(gain)), math.inf)

    keys = {Order.BY_AUC: by_auc, Order.BY_CASES_GAINED: by_cases_gained}
    tables = {
        table: sorted(rows, key=keys[table.order]) if table.order in keys else rows
        for table, rows in analysis.tables.items()
    }
    return replace(analysis, models=tuple(models), tables=tables)
