"""A whole plan: read the people, value them, select them by each strategy in each imputed set, and pool."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lungrisk.cohorts.cohort import Cohort
from lungrisk.cohorts.imputation.chain import FEWEST_DONORS
from lungrisk.files.table import Table
from lungrisk.people.vocabulary import FORMER
from lungrisk.planning import tables
from lungrisk.planning.budget import plan_budget
from lungrisk.planning.findings import PlanFindings
from lungrisk.planning.frontiers import frontier_rows
from lungrisk.planning.groups import groupings_of
from lungrisk.planning.population import population_of, selected_by
from lungrisk.planning.scenario import Scenario
from lungrisk.planning.strategies import POPULATION_AGES, Strategy
from lungrisk.planning.valuation import valuation_for
from lungrisk.planning.yields import Yields
from lungrisk.results import plan_metrics as metrics
from lungrisk.results.pooling import pooled_tables
from lungrisk.results.table import ResultRow, Tables
from lungrisk.scoring.request import Request
from lungrisk.validation.comparison import OnResample
from lungrisk.validation.design import StudyDesign
from lungrisk.validation.imputing import imputed_sets
from lungrisk.validation.intake import Intake, take_in


@dataclass(frozen=True, kw_only=True)
class PlanDesign(StudyDesign):
    uptake_column: str | None = None

    @property
    def measurements(self) -> tuple[str, ...]:
        return (self.uptake_column,) if self.uptake_column else ()

    @property
    def heeds_exclusions(self) -> bool:
        return True


def run_plan(
    table: Table,
    request: Request,
    design: PlanDesign,
    strategies: Sequence[Strategy],
    scenario: Scenario,
    *,
    on_progress: Callable[[int], None] | None = None,
    on_resample: OnResample | None = None,
) -> PlanFindings:
    """The request's models are any that its rules name by a file."""
    request = replace(request, decides=True, imputes=design.imputes)
    valuation = valuation_for(table, request, scenario.discount)
    choosing = [strategy.model for strategy in strategies if strategy.model]
    models = {model.column: model for model in (*valuation.models, *(request.models or ()), *choosing)}
    rules = tuple(strategy.rule for strategy in strategies if strategy.rule)
    age_limits = dict.fromkeys(ages.rule for ages in (POPULATION_AGES, *(strategy.ages for strategy in strategies)))
    request = replace(request, models=tuple(models.values()), rules=(*rules, *age_limits))
    budget_for = partial(plan_budget, strategies=len(strategies))
    intake = take_in(table, request, design, name="population", budget_for=budget_for, on_progress=on_progress)

    reference = 1 if rules else 0
    by_set: list[Tables] = []
    largest: dict[str, str] = {}
    for (completed,) in imputed_sets([intake], design, on_resample):
        population = population_of(completed.cohort, valuation, scenario, table.name)
        selected = selected_by(strategies, population, strategies[reference])
        groupings = groupings_of(population, design.by, largest)
        if not by_set:
            source, selections = completed.source, selected.selections
            largest = {grouping.name: grouping.largest for grouping in groupings}
        by_set.append(Yields(population, selected, strategies, reference, scenario, source.filtered).tables(groupings))
        # Otherwise two sets would be in memory at once.
        del completed, population, selected

    pooled = by_set[0] if len(by_set) == 1 else _with_ratios_of_totals(pooled_tables(by_set))
    return PlanFindings(
        design=intake.design,
        scenario=scenario,
        valuation=valuation,
        source=replace(source, rules=rules, conditions={rule.id: source.conditions[rule.id] for rule in rules}),
        strategies=tuple(strategies),
        reference=strategies[reference],
        models_used=dict(_models_used(strategies, intake)),
        imputed_sets=len(by_set) if len(by_set) > 1 else 0,
        former_amounts_were_not_asked=_former_amounts_were_not_asked(intake.cohort),
        tables=pooled | {tables.FRONTIER: list(frontier_rows(pooled, selections))},
    )


def _with_ratios_of_totals(pooled: Tables) -> Tables:
    """A ratio stays that of the pooled totals, which the mean of the sets' ratios is not quite."""

    def consistent(row: ResultRow) -> ResultRow:
        results = dict(row.results)
        for metric, (numerator, times, divisor) in metrics.RATIOS.items():
            if row.has(metric) and row[metric].estimate:
                ratio = row[metric]
                factor = times * row[numerator].estimate / row[divisor].estimate / ratio.estimate
                numbers = {name: getattr(ratio, name) * factor for name in ("estimate", "se", "low", "high")}
                results[metric] = replace(ratio, **numbers)
        return replace(row, results=results)

    return {table: list(map(consistent, rows)) for table, rows in pooled.items()}


def _models_used(strategies: Sequence[Strategy], intake: Intake) -> Iterator[tuple[str, tuple[str, ...]]]:
    of_rules = {checked.rule.id: checked.models for checked in intake.gathered.asked.plan.rules}
    for strategy in strategies:
        models = (strategy.model,) if strategy.model else of_rules.get(strategy.name, ())
        yield strategy.name, tuple(dict.fromkeys(chosen.model.name for chosen in models))


def _former_amounts_were_not_asked(recorded: Cohort) -> bool:
    """As in most years of the US National Health Interview Survey."""
    amounts = recorded.traits.get("cigarettes_per_day", np.full(recorded.size, np.nan))
    is_unknown = np.isnan(amounts)
    if "cigarettes_per_day" in recorded.lows:
        is_unknown &= np.isnan(np.fmax(*recorded.ranges["cigarettes_per_day"]))
    of_former = is_unknown[recorded.smoking_status == FORMER]
    return bool(np.count_nonzero(~of_former) < FEWEST_DONORS < np.count_nonzero(of_former))
