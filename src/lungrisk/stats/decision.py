"""Decision curves (Vickers 2008): cases found, less needless selections at the odds of a threshold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike

from lungrisk.arrays import Floats, Indices, number_reached, sums_by
from lungrisk.errors import UsageError
from lungrisk.stats.checked import flags, numbers, shares
from lungrisk.stats.estimate import Estimate
from lungrisk.stats.incidence import Exits, incidence_curve, incidence_with_influence
from lungrisk.stats.outcome import Outcome, as_outcome

# The grids of ten Haaf 2017's range and of Pan 2023's average.
RANGE_THRESHOLDS = np.arange(1, 301) / 1000
AVERAGE_THRESHOLDS = RANGE_THRESHOLDS[:50]


def net_benefit(
    risk: ArrayLike, outcome: Outcome | ArrayLike, thresholds: ArrayLike, *, intervals: bool = True
) -> list[Estimate]:
    """For each threshold, in rising order: the net benefit per person of selecting `risk >= threshold`."""
    outcome = as_outcome(outcome)
    cuts = _checked_thresholds(thresholds)
    predicted = shares(risk, "risk", outcome.n)
    if outcome.is_unweighted:
        selected = outcome.n - np.searchsorted(np.sort(predicted), cuts)
        cases_found = outcome.events - np.searchsorted(np.sort(predicted[outcome.cases]), cuts)
        return _from_counts(selected, cases_found, outcome, cuts, intervals)
    ever_selected = np.flatnonzero(predicted >= cuts[0])
    thresholds_reached = number_reached(cuts, predicted.take(ever_selected))
    order = ever_selected.take(np.argsort(thresholds_reached.astype(np.min_scalar_type(cuts.size)), kind="stable"))
    weights = np.ones(order.size) if outcome.survey is None else outcome.survey.weights[order]
    # A threshold selects everyone in that order from its start on. Those with nobody between them share a start.
    starts = np.cumsum(np.bincount(thresholds_reached, minlength=cuts.size + 1))[:-1]
    distinct_starts, first_places = np.unique(starts, return_index=True)
    selections = [*zip(distinct_starts, np.split(cuts, first_places[1:]), strict=True)]

    # From the highest threshold down, each selection adds its people to the table of exits of the one before.
    # High thresholds select few, and those few have few event times. So the table is remade as the number doubles.
    results: list[Estimate] = []
    end = order.size
    cells_in_order = outcome.cells.take(order)
    for _, of_like_size in groupby(reversed(selections), lambda selection: int(order.size - selection[0]).bit_length()):
        group = list(of_like_size)
        first, _ = group[-1]
        cells, size = _compact_cells(cells_in_order[first:], outcome.event_times.size)
        exits = sums_by(cells[end - first :], weights[end:], size)
        for start, shared_thresholds in group:
            np.add.at(exits, cells[start - first : end - first], weights[start:end])
            results[:0] = _net_benefits(order[start:], exits.reshape(-1, 3), outcome, shared_thresholds, intervals)
            end = start
    return results


def _compact_cells(cells: Indices, times: int) -> tuple[Indices, int]:
    """Some people's cells in a table of only the times at which one of them has an event; and its size."""
    is_occupied = np.zeros((times + 1, 3), dtype=bool)
    is_occupied.ravel()[cells] = True
    compact_row = np.cumsum(is_occupied[:, 1] | is_occupied[:, 2])
    compact_cell = np.add.outer(np.arange(3), 3 * compact_row).T.ravel()
    return compact_cell.take(cells), 3 * (int(compact_row[-1]) + 1)


def net_benefit_of_selection(
    selected: ArrayLike, outcome: Outcome | ArrayLike, thresholds: ArrayLike, *, intervals: bool = True
) -> list[Estimate]:
    """The same for a selection that does not move with the threshold: a criterion, or everyone."""
    outcome = as_outcome(outcome)
    chosen, cuts = flags(selected, "selected", outcome.n), _checked_thresholds(thresholds)
    if outcome.is_unweighted:
        return _from_counts(np.count_nonzero(chosen), np.count_nonzero(chosen[outcome.cases]), outcome, cuts, intervals)
    rows = np.flatnonzero(chosen)
    return _net_benefits(rows, outcome.exits(rows), outcome, cuts, intervals)


def _checked_thresholds(thresholds: ArrayLike) -> Floats:
    cuts = numbers(thresholds, "thresholds", low=0, high=1)
    if cuts[-1] == 1 or (np.diff(cuts) <= 0).any():
        raise UsageError("thresholds must rise, and stay below 1.")
    return cuts


def _from_counts(
    selected: Indices | np.intp, cases_found: Indices | np.intp, outcome: Outcome, thresholds: Floats, intervals: bool
) -> list[Estimate]:
    """Unweighted, it is the mean of a score: 1 if rightly selected, minus the odds if needlessly."""
    odds, needless = thresholds / (1 - thresholds), selected - cases_found
    # As shares, so that screening everyone where nobody is a case has an error of exactly 0.
    values = cases_found / outcome.n - needless / outcome.n * odds
    if not intervals:
        return _estimates(values, None, outcome)
    squares = cases_found * (1 - values) ** 2 + needless * (odds + values) ** 2 + (outcome.n - selected) * values**2
    return _estimates(values, np.sqrt(squares) / outcome.n, outcome)


def _net_benefits(rows: Indices, exits: Exits, outcome: Outcome, thresholds: Floats, intervals: bool) -> list[Estimate]:
    """The variance is that of the share selected and of their own observed risk."""
    share = exits.sum() / outcome.total
    odds = thresholds / (1 - thresholds)
    is_grouped = outcome.censoring_groups is not None
    if not intervals:
        risk = (outcome.risk_curve(rows) if is_grouped else incidence_curve(exits))[-1]
        return _estimates(share * (risk - (1 - risk) * odds), None, outcome)
    if outcome.survey is None and is_grouped:
        risk, risk_influence = outcome.risk_with_influence(rows)
        covariance = np.diag([share * (1 - share) / outcome.n, risk_influence @ risk_influence])
    elif outcome.survey is None:
        risk, by_cell = incidence_with_influence(exits)
        covariance = np.diag([share * (1 - share) / outcome.n, np.vdot(exits * by_cell, by_cell)])
    else:
        risk, risk_influence = outcome.risk_with_influence(rows)
        share_influence = (np.bincount(rows, minlength=outcome.n) - share) * outcome.survey.weights / outcome.total
        covariance = outcome.survey.covariance(np.stack([share_influence, risk_influence]))
    benefit_per_selected = risk - (1 - risk) * odds
    slopes = np.stack([benefit_per_selected, share * (1 + odds)])
    errors = np.sqrt(np.maximum((slopes * (covariance @ slopes)).sum(axis=0), 0))
    return _estimates(share * benefit_per_selected, errors, outcome)


def _estimates(values: Floats, errors: Floats | None, outcome: Outcome) -> list[Estimate]:
    # Adding 0 turns −0 into 0.
    estimates = (values + 0.0).tolist()
    if errors is None:
        return [outcome.result(value, method=outcome.method) for value in estimates]
    return [
        outcome.result(value, se, outcome.method).with_normal_interval()
        for value, se in zip(estimates, errors.tolist(), strict=True)
    ]


def average_net_benefit(
    risk: ArrayLike, outcome: Outcome | ArrayLike, thresholds: ArrayLike = AVERAGE_THRESHOLDS
) -> Estimate:
    """Per 100,000 people, over thresholds from 0.1% to 5% unless you give others."""
    return average_of(net_benefit(risk, outcome, thresholds, intervals=False))


def average_of(curve: Sequence[Estimate]) -> Estimate:
    mean = 100_000 * float(np.mean([point.estimate for point in curve]))
    return Estimate(mean, n=curve[0].n, events=curve[0].events, method=curve[0].method)


@dataclass(frozen=True)
class BetterRange:
    """The thresholds between which a model has the higher net benefit, and the number of other such ranges."""

    # NaN where the model is nowhere better.
    low: float
    high: float
    other_ranges: int


def better_range(curve: Sequence[Estimate], rival: Sequence[Estimate], thresholds: ArrayLike) -> BetterRange:
    """The longest run of thresholds at which a curve is above its rival and above screening nobody."""
    cuts = numbers(thresholds, "thresholds", len(curve))
    is_better = [
        point.estimate > max(rival_point.estimate, 0) + 1e-12 for point, rival_point in zip(curve, rival, strict=True)
    ]
    starts, ends = np.flatnonzero(np.diff([0, *is_better, 0])).reshape(-1, 2).T
    if not starts.size:
        return BetterRange(math.nan, math.nan, 0)
    longest = np.argmax(ends - starts)
    return BetterRange(float(cuts[starts[longest]]), float(cuts[ends[longest] - 1]), starts.size - 1)


def needless_per_case(threshold: float) -> float:
    """The needless selections that a threshold accepts for one case: ten Haaf's weighting factor."""
    return (1 - threshold) / threshold
