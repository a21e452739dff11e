"""One group's AUC or E/O against that of another. They share nobody, but in a survey they share clusters and strata."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lungrisk.arrays import Bools, Floats
from lungrisk.stats.calibration import expected_to_observed, mean_with_influence
from lungrisk.stats.discrimination import auc
from lungrisk.stats.estimate import Estimate
from lungrisk.stats.outcome import Outcome
from lungrisk.stats.survey import Survey


@dataclass(frozen=True)
class GroupStatistic:
    value: Estimate
    # Who of everyone is in the group, and each member's share of the error.
    rows: Bools
    influence: Floats


def auc_of_group(score: ArrayLike, outcome: Outcome, rows: Bools) -> GroupStatistic:
    """The scores and the outcome are those of the group alone."""
    concordance = auc(score, outcome)
    return GroupStatistic(concordance.alone, rows, concordance.influence)


def log_eo_of_group(risk: Floats, outcome: Outcome, rows: Bools) -> GroupStatistic:
    """The risks and the outcome are those of the group alone."""
    ratio = expected_to_observed(risk, outcome)
    if not ratio.estimate > 0:
        return GroupStatistic(outcome.result(math.nan), rows, np.zeros(risk.size))
    expected, expected_influence = mean_with_influence(risk, outcome, slice(None))
    observed, observed_influence = outcome.risk_with_influence()
    influence = expected_influence / expected - observed_influence / observed
    return GroupStatistic(outcome.result(math.log(ratio.estimate), ratio.se / ratio.estimate), rows, influence)


def auc_difference(group: GroupStatistic, reference: GroupStatistic, survey: Survey | None) -> Estimate:
    return _difference(group, reference, survey).with_normal_interval(-1, 1).with_test_against(0)


def eo_ratio(group: GroupStatistic, reference: GroupStatistic, survey: Survey | None) -> Estimate:
    log_ratio = _difference(group, reference, survey)
    ratio = math.exp(log_ratio.estimate)
    return replace(log_ratio, estimate=ratio, se=ratio * log_ratio.se).with_log_interval()


def _difference(group: GroupStatistic, reference: GroupStatistic, survey: Survey | None) -> Estimate:
    # Each keeps its own variance, which the design alone would understate for a group in few clusters.
    variance = group.value.se**2 + reference.value.se**2
    if survey is not None:
        influences = np.zeros((2, group.rows.size))
        influences[0, group.rows] = group.influence
        influences[1, reference.rows] = reference.influence
        variance -= 2 * survey.covariance(influences)[0, 1]
    se = math.sqrt(variance) if variance >= 0 else math.nan
    return Estimate(group.value.estimate - reference.value.estimate, se, n=group.value.n, events=group.value.events)
