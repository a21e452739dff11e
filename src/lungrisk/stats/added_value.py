"""What a marker adds: each result is that of the risks with it, less that of the same people's without it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.stats.discrimination import auc
from lungrisk.stats.estimate import Estimate
from lungrisk.stats.outcome import Outcome

FOLDS = 10
# Gives a statistic of some risks, and each person's share of its error.
_WithInfluence = Callable[[Floats, Outcome], tuple[float, Floats]]


@dataclass(frozen=True)
class PairedRisks:
    with_marker: Floats
    without_marker: Floats
    outcome: Outcome
    # Where those are cross-validated in `FOLDS` folds: the same two from fits to everyone.
    apparent: tuple[Floats, Floats] | None = None
    # Each person's third of the markers' own score, from 0.
    marker_thirds: Indices | None = None


def _with_interval(value: float, se: float, outcome: Outcome) -> Estimate:
    return outcome.result(value, se, "paired").with_normal_interval().with_test_against(0)


def _difference(statistic: _WithInfluence, risks: PairedRisks) -> Estimate:
    """Cross-validated risks also carry the error of their fits, which is most of the error for a useless marker.

    A fold's fit strays from that to everyone with 1 / (FOLDS - 1) of the variance by which that strays from the truth.
    """
    outcome = risks.outcome

    def paired(first: Floats, second: Floats) -> tuple[float, Floats]:
        of_first, first_influence = statistic(first, outcome)
        of_second, second_influence = statistic(second, outcome)
        return of_first - of_second, first_influence - second_influence

    value, influence = paired(risks.with_marker, risks.without_marker)
    variance = outcome.standard_error(influence) ** 2
    if risks.apparent:
        _, apparent_influence = paired(*risks.apparent)
        variance += (FOLDS - 1) * outcome.standard_error(influence - apparent_influence) ** 2
    return _with_interval(value, math.sqrt(variance), outcome)


def _mean_with_influence(values: Floats, weights: Floats) -> tuple[float, Floats]:
    """It takes the weights as known."""
    shares = weights / weights.sum()
    mean = float(shares @ values)
    return mean, shares * (values - mean)


def auc_difference(risks: PairedRisks) -> Estimate:
    def auc_with_influence(risk: Floats, outcome: Outcome) -> tuple[float, Floats]:
        concordance = auc(risk, outcome)
        return concordance.estimate, concordance.influence

    return _difference(auc_with_influence, risks)


def brier_difference(risks: PairedRisks) -> Estimate:
    """Below 0, the marker helps."""
    return _difference(
        lambda risk, outcome: _mean_with_influence((outcome.is_case - risk) ** 2, outcome.weights), risks
    )


def _net_benefit_with_influence(selected: Bools, outcome: Outcome, odds: float) -> tuple[float, Floats]:
    if not selected.any():
        return 0.0, np.zeros(outcome.n)
    share = outcome.mean(selected.astype(float))
    share_influence = (selected - share) * outcome.person_weights / outcome.total
    risk, risk_influence = outcome.risk_with_influence(selected)
    benefit_per_selected = risk - (1 - risk) * odds
    return share * benefit_per_selected, benefit_per_selected * share_influence + share * (1 + odds) * risk_influence


def net_benefit_difference(risks: PairedRisks, threshold: float) -> Estimate:
    """Of the two net benefits that `net_benefit` gives. Its variance takes the fits as fixed.

    As in `sensitivity_difference`, it holds a made-up case that moves each way, since few real ones may move.
    """
    outcome, odds = risks.outcome, threshold / (1 - threshold)
    of_first, first_influence = _net_benefit_with_influence(risks.with_marker >= threshold, outcome, odds)
    of_second, second_influence = _net_benefit_with_influence(risks.without_marker >= threshold, outcome, odds)
    one_case = outcome.weights[outcome.is_case].mean() / outcome.total
    se = math.hypot(outcome.standard_error(first_influence - second_influence), one_case, one_case)
    return _with_interval(of_first - of_second, se, outcome)


def net_share_moved_up(first: Bools, second: Bools, weights: Floats, outcome: Outcome) -> Estimate:
    """Among the people who have these weights: the share that only the first selects, less that of only the second."""
    share, influence = _mean_with_influence(first.astype(float) - second, weights)
    return _with_interval(share, outcome.standard_error(influence), outcome)
