"""What one set of risks gains over another in the same people: each result is the first less the second."""

from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.stats.estimate import Estimate
from lungrisk.stats.outcome import Outcome


def _with_interval(value: float, influence: Floats, outcome: Outcome) -> Estimate:
    difference = outcome.result(value, outcome.standard_error(influence), "paired")
    return difference.with_normal_interval().with_test_against(0)


def _mean_difference(differences: Floats, weights: Floats, outcome: Outcome) -> Estimate:
    """The variance takes the weights as known."""
    shares = weights / weights.sum()
    mean = float(shares @ differences)
    return _with_interval(mean, shares * (differences - mean), outcome)


def brier_difference(first: Floats, second: Floats, outcome: Outcome) -> Estimate:
    """Below 0, the first is better."""
    differences = (outcome.is_case - first) ** 2 - (outcome.is_case - second) ** 2
    return _mean_difference(differences, outcome.weights, outcome)


def _net_benefit_with_influence(selected: Bools, outcome: Outcome, odds: float) -> tuple[float, Floats]:
    if not selected.any():
        return 0.0, np.zeros(outcome.n)
    share = outcome.mean(selected.astype(float))
    share_influence = (selected - share) * outcome.person_weights / outcome.total
    risk, risk_influence = outcome.risk_with_influence(selected)
    benefit_per_selected = risk - (1 - risk) * odds
    return share * benefit_per_selected, benefit_per_selected * share_influence + share * (1 + odds) * risk_influence


def net_benefit_difference(first: Floats, second: Floats, outcome: Outcome, threshold: float) -> Estimate:
    """Of the two net benefits that `net_benefit` gives."""
    odds = threshold / (1 - threshold)
    of_first, first_influence = _net_benefit_with_influence(first >= threshold, outcome, odds)
    of_second, second_influence = _net_benefit_with_influence(second >= threshold, outcome, odds)
    return _with_interval(of_first - of_second, first_influence - second_influence, outcome)


def net_share_moved_up(first: Bools, second: Bools, weights: Floats, outcome: Outcome) -> Estimate:
    """Among the people who have these weights: the share that only the first selects, less that of only the second."""
    return _mean_difference(first.astype(float) - second, weights, outcome)


@dataclass(frozen=True)
class PairedRisks:
    with_marker: Floats
    without_marker: Floats
    outcome: Outcome
