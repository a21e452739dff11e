"""What a plan found, as plain data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from lungrisk.cohorts.design import Design
from lungrisk.errors import InputError
from lungrisk.models.published.screening import LIMITS_OF_DEATHS_AVERTED, SHARE_OF_DEATHS_AVERTED
from lungrisk.planning import tables
from lungrisk.planning.scenario import Scenario
from lungrisk.planning.strategies import Strategy
from lungrisk.planning.valuation import Valuation
from lungrisk.results import plan_metrics as metrics
from lungrisk.results.disclosure import Disclosure
from lungrisk.results.metric import Metric
from lungrisk.results.table import NO_ROW, ResultRow, ResultTable, Tables
from lungrisk.validation.disclosed import disclosed_source
from lungrisk.validation.source import CohortSource

_BENEFITS = (metrics.DEATHS_AVERTED, metrics.LIFE_YEARS, metrics.LIFE_YEARS_DISCOUNTED)
_RISE_WITH_THE_EFFECT = (*_BENEFITS, *(metrics.DIFFERENCES[metric] for metric in _BENEFITS))
_FALL_WITH_THE_EFFECT = (
    metrics.SCREENED_PER_DEATH,
    metrics.SCREENED_PER_10_YEARS,
    metrics.FALSE_ALARMS_PER_DEATH,
    metrics.ICER,
)


def at_limits_of_effect(metric: Metric, estimate: float) -> tuple[float, float] | None:
    """The result had the trial's effect been at its lower 95% limit, and at its upper. None if it would not move."""
    weakest, strongest = (limit / SHARE_OF_DEATHS_AVERTED for limit in LIMITS_OF_DEATHS_AVERTED)
    if metric in _RISE_WITH_THE_EFFECT:
        return estimate * weakest, estimate * strongest
    return (estimate / weakest, estimate / strongest) if metric in _FALL_WITH_THE_EFFECT else None


@dataclass(frozen=True, kw_only=True)
class PlanFindings:
    design: Design
    scenario: Scenario
    valuation: Valuation
    source: CohortSource
    # No screening is the first.
    strategies: tuple[Strategy, ...]
    reference: Strategy
    # By strategy: the names of the models that choose its people.
    models_used: dict[str, tuple[str, ...]]
    # 0 if nothing was imputed.
    imputed_sets: int
    former_amounts_were_not_asked: bool
    tables: Tables
    min_cell: int = 0

    def rows(self, table: ResultTable, **wanted: object) -> list[ResultRow]:
        return table.where(self.tables.get(table, ()), wanted)

    def row(self, table: ResultTable, **wanted: object) -> ResultRow:
        return next(iter(self.rows(table, **wanted)), NO_ROW)

    def moved_by_the_effect(self) -> Iterator[tuple[ResultRow, Metric, tuple[float, float]]]:
        """Each result of the whole population that rests on the trial's effect, with `at_limits_of_effect`."""
        for table in (tables.STRATEGIES, tables.DIFFERENCES, tables.COSTS, tables.FRONTIER):
            for row in self.rows(table):
                for metric in [metrics.ICER] if table is tables.FRONTIER else row.results:
                    if row.has(metric) and (limits := at_limits_of_effect(metric, row[metric].estimate)):
                        yield row, metric, limits


def disclosed_plan(findings: PlanFindings, disclosure: Disclosure) -> PlanFindings:
    shown = replace(
        findings,
        source=disclosed_source(findings.source, disclosure),
        tables=disclosure.tables(findings.tables),
        min_cell=disclosure.limit,
    )
    if shown.row(tables.POPULATION)[metrics.POPULATION].is_withheld:
        raise InputError(f"The population has fewer people than the {disclosure.limit} of --min-cell. Use more people.")
    withheld = {row.model for row in shown.rows(tables.STRATEGIES) if row[metrics.ELIGIBLE].is_withheld}
    placed = [row for row in shown.rows(tables.FRONTIER) if row.model not in withheld]
    unplaced = [_without_a_place(row) for row in shown.rows(tables.FRONTIER) if row.model in withheld]
    unplaced.sort(key=lambda row: str(row.model))
    return replace(shown, tables=shown.tables | {tables.FRONTIER: [*placed, *unplaced]})


def _without_a_place(row: ResultRow) -> ResultRow:
    """A strategy's place on a frontier would bracket its withheld totals."""
    results = {metric: result for metric, result in row.results.items() if metric is not metrics.ICER}
    return replace(row, versus=None, details={**row.details, "status": None, "twin": None}, results=results)
