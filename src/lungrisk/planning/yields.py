"""What each strategy yields and needs in one imputed set: in all, against the reference, and by group."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from lungrisk.arrays import Floats, Indices
from lungrisk.cohorts.flow import LeftOut, Stage, Step
from lungrisk.models.published.screening import SHARE_OF_EXTRA_DIAGNOSES
from lungrisk.planning import tables
from lungrisk.planning.groups import Grouping
from lungrisk.planning.population import (
    DEATHS_AVERTED,
    DIAGNOSES,
    DISCOUNTED_LIFE_YEARS,
    FALSE_ALARMS,
    LIFE_YEARS,
    PEOPLE,
    POSSIBLE_DEATHS_AVERTED,
    POSSIBLE_LIFE_YEARS,
    SCREENED,
    PlanPopulation,
    StrategySelections,
)
from lungrisk.planning.resources import costs, workload
from lungrisk.planning.scenario import Scenario
from lungrisk.planning.strategies import Basis, Strategy
from lungrisk.results import metrics as common_metrics
from lungrisk.results import plan_metrics as metrics
from lungrisk.results.metric import Metric
from lungrisk.results.result import Formula, Result, Share, as_result
from lungrisk.results.table import ALL, ResultRow, Tables, checked_results, row_about, together
from lungrisk.stats import Estimate
from lungrisk.stats.totals import Selections, Total, Totals, disagreements, totals_by_selection
from lungrisk.threads import in_threads

_TOTALS = {
    metrics.ELIGIBLE: PEOPLE,
    metrics.SCREENED: SCREENED,
    metrics.DEATHS_AVERTED: DEATHS_AVERTED,
    metrics.LIFE_YEARS: LIFE_YEARS,
    metrics.DIAGNOSES: DIAGNOSES,
    metrics.FALSE_ALARMS: FALSE_ALARMS,
}
# Each is a total among the selected, over one among everyone.
_SHARES = {
    metrics.SHARE_ELIGIBLE: (PEOPLE, PEOPLE),
    metrics.SHARE_OF_DEATHS: (DEATHS_AVERTED, POSSIBLE_DEATHS_AVERTED),
    metrics.SHARE_OF_LIFE_YEARS: (LIFE_YEARS, POSSIBLE_LIFE_YEARS),
}
_DIFFERENCES_IN_GROUPS = (metrics.ELIGIBLE, metrics.DEATHS_AVERTED, metrics.LIFE_YEARS)
_EVERY_MEMBER = slice(None)


@dataclass(frozen=True)
class _GroupSelection:
    """Whom one strategy selects in one group. The counts are of heads, for `--min-cell`."""

    totals: Totals
    selected: int
    members: int

    def total(self, metric: Metric, total: Total) -> Result:
        return _total_of_heads(self._estimate(metric, total), self.selected, self.members)

    def share(self, metric: Metric, total: Total) -> Result:
        return as_result(self._estimate(metric, total), Share((self.selected, self.members)), (self.members,))

    def ratio(self, total: Total) -> Result:
        estimate = replace(self.totals.estimate(total).with_log_interval(), p=np.nan, n=self.selected)
        return as_result(estimate, describes=(self.members,))

    def _estimate(self, metric: Metric, total: Total) -> Estimate:
        return replace(self.totals.estimate(total).with_normal_interval(metric.low, metric.high), n=self.selected)


def _total_of_heads(estimate: Estimate, heads: int, among: int) -> Result:
    """It moves with its number of people when that is rounded, or a total of deaths would give the number away."""
    mean = estimate.estimate / heads if heads else 0
    return as_result(estimate, Formula((heads,), lambda people: mean * people), describes=(among,))


@dataclass(frozen=True)
class Yields:
    population: PlanPopulation
    selected: StrategySelections
    strategies: Sequence[Strategy]
    # Its place among the strategies.
    reference: int
    scenario: Scenario
    # The people whom `--where` left out.
    filtered: Counter[LeftOut]

    def tables(self, groupings: Sequence[Grouping]) -> Tables:
        tasks: list[Callable[[], Tables]] = [self._in_all, self._differences_in_all]
        tasks += [partial(self._in_group, grouping, label) for grouping in groupings for label in grouping.groups]
        filled = together(*in_threads(lambda task: task(), tasks))
        return self._flow() | self._with_nearest_strategies(filled, groupings)

    def _with_nearest_strategies(self, filled: Tables, groupings: Sequence[Grouping]) -> Tables:
        """One strategy's total less another's describes the people in whom they differ, so each result says how few."""
        groups: dict[str, Indices | slice] = {ALL: _EVERY_MEMBER}
        groups |= {label: rows for grouping in groupings for label, rows in grouping.groups.items()}
        names = [strategy.name for strategy in self.strategies]
        fewest: dict[tuple[str, str], int] = {}
        for label, by_strategy in zip(groups, in_threads(self._fewest_apart, groups.values()), strict=True):
            fewest |= {(name, label): people for name, people in zip(names, by_strategy, strict=True)}

        def described(row: ResultRow) -> ResultRow:
            if row.model is None:
                return row
            # Where they are few in all, the groups that stayed the same would show which groups they are in.
            people = min(fewest[row.model, row.subgroup], fewest[row.model, ALL])
            results = {
                metric: replace(result, describes=(*result.describes, people)) for metric, result in row.results.items()
            }
            return replace(row, results=results)

        return {table: list(map(described, rows)) for table, rows in filled.items()}

    def _fewest_apart(self, rows: Indices | slice) -> list[int]:
        """For each strategy, the fewest people in whom it differs from an earlier one, or else all of these people."""
        selections = self.selected.selections[rows]
        apart = np.tril(disagreements(selections))
        return list(map(int, np.where(apart > 0, apart, len(selections)).min(axis=1)))

    def _flow(self) -> Tables:
        population = self.population
        steps = {
            Step(Stage.IN_ALL): population.everyone.everyone,
            **population.left_out,
            Step(Stage.IN_POPULATION): population.is_member,
        }
        rows = []
        for step, is_at_step in steps.items():
            weighted = self._weighted(population.weights[is_at_step])
            heads = np.count_nonzero(is_at_step)
            rows.append(row_about({common_metrics.PEOPLE: heads, common_metrics.WEIGHTED_PEOPLE: weighted}, step=step))
        if filtered := self.filtered.total():
            # The weights of those whom --where left out are not at hand.
            in_all = row_about({common_metrics.PEOPLE: population.everyone.size + filtered}, step=Step(Stage.IN_ALL))
            by_where = (
                row_about({common_metrics.PEOPLE: heads}, step=Step(why))
                for why, heads in self.filtered.items()
                if heads
            )
            rows[:1] = [in_all, *by_where]
        return {tables.FLOW: rows}

    def _weighted(self, weights: Floats) -> Result:
        """A number of people with no interval."""
        estimate = Estimate(float(weights.sum()), n=weights.size)
        return _total_of_heads(estimate, weights.size, self.population.everyone.size)

    def _totals(self, rows: Indices | slice, selections: Selections, names: Sequence[str]) -> list[Totals]:
        survey = self.population.survey
        values = {name: self.population.values[name][rows] for name in names}
        return totals_by_selection(values, selections, survey if isinstance(rows, slice) else survey.take(rows))

    def _selections(self, rows: Indices | slice) -> Iterator[tuple[Strategy, _GroupSelection]]:
        selections = self.selected.selections[rows]
        by_strategy = self._totals(rows, selections, list(self.population.values))
        for strategy, totals, heads in zip(self.strategies, by_strategy, _heads(selections), strict=True):
            yield strategy, _GroupSelection(totals, heads, len(selections))

    def _in_all(self) -> Tables:
        filled: Tables = {tables.STRATEGIES: [], tables.WORKLOAD: []}
        selected, weights = self.selected, self.population.weights
        for place, (strategy, selection) in enumerate(self._selections(_EVERY_MEMBER)):
            results = _yields(selection)
            results[common_metrics.NO_ANSWER] = self._weighted(weights[selected.no_answer[place]])
            results[metrics.NOT_VALUED] = self._weighted(weights[selected.not_valued[place]])
            if strategy.basis is Basis.MATCHED:
                threshold = Estimate(selected.matched_thresholds[strategy.name], n=selection.selected)
                results[common_metrics.THRESHOLD] = as_result(threshold)
            filled[tables.STRATEGIES].append(_row(strategy, results))
            needs = workload(selection.totals, self.scenario)
            filled[tables.WORKLOAD].append(_row(strategy, {key: selection.total(key, needs[key]) for key in needs}))
            if money := self._money(selection.totals, assessments=_assessments(strategy)):
                results = {metric: selection.total(metric, total) for metric, total in money.items()}
                filled.setdefault(tables.COSTS, []).append(_row(strategy, self._with_assessed(results, selection)))
        return filled | {tables.POPULATION: [_size(selection, ALL, {})]}

    def _money(self, totals: Totals, *, assessments: int) -> dict[Metric, Total]:
        prices, discount = self.scenario.costs, self.scenario.discount
        if prices is None or discount is None:
            return {}
        return costs(totals, prices, discount, assessments=assessments) | {
            metrics.COST_UNDISCOUNTED: costs(totals, prices, 0, assessments=assessments)[metrics.COST],
            metrics.LIFE_YEARS_DISCOUNTED: totals.selected(DISCOUNTED_LIFE_YEARS),
        }

    @staticmethod
    def _with_assessed(results: dict[Metric, Result], selection: _GroupSelection) -> dict[Metric, Result]:
        """Assessments are paid for every member, and the other costs for the selected."""
        selected, members = selection.selected, selection.members
        assessments = results[metrics.COST_OF_ASSESSMENTS].as_estimate()
        results[metrics.COST_OF_ASSESSMENTS] = _total_of_heads(assessments, members, members)
        for metric in (metrics.COST, metrics.COST_UNDISCOUNTED):
            of_selected = (results[metric].estimate - assessments.estimate) / max(selected, 1)
            formula = _linear((selected, members), (of_selected, assessments.estimate / members))
            results[metric] = replace(results[metric], made_of=formula)
        return results

    @cached_property
    def _changes(self) -> Selections:
        """1 for those whom a strategy adds to the reference's, and -1 for those it drops."""
        selections = self.selected.selections
        return selections - selections[:, [self.reference]]

    def _differences_in_all(self) -> Tables:
        reference = self.strategies[self.reference]
        by_strategy = self._totals(_EVERY_MEMBER, self._changes, list(self.population.values))
        rows = []
        for strategy, totals, change in zip(self.strategies, by_strategy, self._turnover(_EVERY_MEMBER), strict=True):
            differences = {metric: totals.selected(name) for metric, name in _TOTALS.items()}
            money = self._money(totals, assessments=_assessments(strategy) - _assessments(reference))
            differences |= {metric: total for metric, total in money.items() if metric in metrics.DIFFERENCES}
            if strategy is not reference:
                rows.append(replace(_row(strategy, change.results(totals, differences)), versus=reference.name))
        return {tables.DIFFERENCES: rows}

    def _turnover(self, rows: Indices | slice) -> list["_Turnover"]:
        changes, weights = self._changes[rows], self.population.survey.weights[rows]
        is_added, is_dropped = changes > 0, changes < 0
        columns = _heads(is_added), _heads(is_dropped), _sums(weights, is_added), _sums(weights, is_dropped)
        return [_Turnover(*of_strategy, members=len(changes)) for of_strategy in zip(*columns, strict=True)]

    def _in_group(self, grouping: Grouping, label: str) -> Tables:
        rows, reference = grouping.groups[label], self.strategies[self.reference]
        names = [_TOTALS[metric] for metric in _DIFFERENCES_IN_GROUPS]
        changed, turnover = self._totals(rows, self._changes[rows], names), self._turnover(rows)
        has_gap = label != grouping.largest and grouping.largest in grouping.groups
        gaps = self._gaps(grouping.groups[grouping.largest], rows) if has_gap else []
        details = {"grouping": grouping.name}
        equity = []
        for place, (strategy, selection) in enumerate(self._selections(rows)):
            results = _yields(selection)
            if gaps:
                results[metrics.LIFE_YEARS_GAP] = gaps[place]
            if strategy is not reference:
                differences = {metric: changed[place].selected(_TOTALS[metric]) for metric in _DIFFERENCES_IN_GROUPS}
                results |= turnover[place].results(changed[place], differences)
            equity.append(replace(_row(strategy, results), subgroup=label, details=details))
        size = _size(selection, label, details | {"is_largest": label == grouping.largest})
        return {tables.EQUITY: equity, tables.POPULATION: [size]}

    def _gaps(self, largest: Indices, group: Indices) -> list[Result]:
        """The largest group's share of its gainable life-years, less this group's."""
        rows = np.concatenate([largest, group])
        is_of_largest = np.arange(rows.size) < largest.size
        values: dict[str, Floats] = {}
        for name in (LIFE_YEARS, POSSIBLE_LIFE_YEARS):
            of_both = self.population.values[name][rows]
            values |= {f"{name} of the largest": of_both * is_of_largest, name: of_both * ~is_of_largest}
        selections = self.selected.selections[rows]
        by_strategy = totals_by_selection(values, selections, self.population.survey.take(rows))
        heads = zip(_heads(selections[: largest.size]), _heads(selections[largest.size :]), strict=True)
        gaps = []
        for totals, (in_largest, in_group) in zip(by_strategy, heads, strict=True):
            of_largest, of_group = (
                totals.selected(LIFE_YEARS + ending) / totals.everyone(POSSIBLE_LIFE_YEARS + ending)
                for ending in (" of the largest", "")
            )
            gap = replace(totals.estimate(of_largest - of_group).with_normal_interval(-1, 1), n=in_group)
            slopes = [
                (in_group, -of_group.value / max(in_group, 1)),
                (in_largest, of_largest.value / max(in_largest, 1)),
            ]
            # The first count gives the interval of a rounded result, so it must be of someone.
            counts, by_count = zip(*(slopes if in_group else slopes[::-1]), strict=True)
            gaps.append(as_result(gap, _linear(counts, by_count), (group.size, largest.size)))
        return gaps


@dataclass(frozen=True)
class _Turnover:
    """The people whom a strategy adds to the reference's and drops: as heads, and then weighted."""

    added: int
    dropped: int
    newly_eligible: float
    no_longer_eligible: float
    members: int

    def results(self, totals: Totals, differences: Mapping[Metric, Total]) -> dict[Metric, Result]:
        changed = self.added + self.dropped
        results = {}
        for metric, difference in differences.items():
            estimate = replace(totals.estimate(difference).with_normal_interval(), n=changed)
            formula = self._formula(metric, estimate, totals)
            results[metrics.DIFFERENCES[metric]] = as_result(
                estimate, formula, (self.added, self.dropped, self.members)
            )
        for metric, heads, weighted in (
            (metrics.NEWLY_ELIGIBLE, self.added, self.newly_eligible),
            (metrics.NO_LONGER_ELIGIBLE, self.dropped, self.no_longer_eligible),
        ):
            results[metric] = _total_of_heads(Estimate(weighted, n=heads), heads, self.members)
        return results

    def _formula(self, metric: Metric, estimate: Estimate, totals: Totals) -> Formula:
        """How the difference moves with the rounded counts: people by their mean weight, and the rest in proportion."""
        changed = self.added + self.dropped
        if metric not in (metrics.ELIGIBLE, metrics.SCREENED):
            return _linear((changed,), (estimate.estimate / max(changed, 1),))
        mean_weight = (self.newly_eligible + self.no_longer_eligible) / max(changed, 1)
        uptake = totals.everyone(_TOTALS[metric]).value / totals.everyone(PEOPLE).value
        return replace(_linear((self.added - self.dropped,), (mean_weight * uptake,)), is_difference=True)


def _linear(heads: tuple[int, ...], slopes: tuple[float, ...]) -> Formula:
    return Formula(heads, lambda *people: float(np.dot(people, slopes)))


def _yields(selection: _GroupSelection) -> dict[Metric, Result]:
    totals = {metric: selection.totals.selected(name) for metric, name in _TOTALS.items()}
    totals[metrics.EXTRA_DIAGNOSES] = totals[metrics.DIAGNOSES] * (
        SHARE_OF_EXTRA_DIAGNOSES / (1 + SHARE_OF_EXTRA_DIAGNOSES)
    )
    results = {metric: selection.total(metric, total) for metric, total in totals.items()}
    for metric, (numerator, times, divisor) in metrics.RATIOS.items():
        results[metric] = selection.ratio(totals[numerator] * times / totals[divisor])
    for metric, (part, whole) in _SHARES.items():
        results[metric] = selection.share(metric, selection.totals.selected(part) / selection.totals.everyone(whole))
    return results


def _size(selection: _GroupSelection, subgroup: str, details: Mapping[str, object]) -> ResultRow:
    everyone = replace(selection, selected=selection.members)
    size = everyone.total(metrics.POPULATION, selection.totals.everyone(PEOPLE))
    return ResultRow(subgroup=subgroup, details=details, results={metrics.POPULATION: size})


def _row(strategy: Strategy, results: Mapping[Metric, Result]) -> ResultRow:
    return ResultRow(model=strategy.name, results=checked_results(results))


def _assessments(strategy: Strategy) -> int:
    return 0 if strategy.basis is Basis.NOBODY else 1


def _heads(selections: np.ndarray) -> list[int]:
    return list(map(int, selections.sum(axis=0, dtype=np.int32)))


def _sums(weights: Floats, selections: np.ndarray) -> list[float]:
    return list(map(float, np.einsum("p,ps->s", weights, selections)))
