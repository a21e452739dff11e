"""Whether censoring that depends on risk has moved an observed risk, and with it E/O."""

from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Floats, Indices
from lungrisk.stats.calibration import mean_with_influence
from lungrisk.stats.estimate import Estimate
from lungrisk.stats.groups import risk_groups
from lungrisk.stats.outcome import Outcome

_RISK_GROUPS = 5
# In a group with fewer people followed to the horizon, each would stand for too many.
_FEWEST_FOLLOWED = 10


@dataclass(frozen=True)
class CensoringCheck:
    # With censoring estimated within groups.
    eo: Estimate
    # That over the outcome's own E/O. The two are of the same people, so its error is that of a paired difference.
    change: Estimate


def check_censoring(risk: Floats, outcome: Outcome, strata: Indices) -> CensoringCheck:
    """E/O within fifths of risk, crossed with strata that are numbered from 0. The outcome needs times and a case."""
    usual, usual_influence = outcome.risk_with_influence()
    observed, influence = outcome.risk_within(_followed_groups(risk, outcome, strata))
    ratio = outcome.mean(risk) / observed
    # As for the usual E/O, the mean risk has an error only in a survey.
    expected_influence = 0.0 if outcome.survey is None else mean_with_influence(risk, outcome, slice(None))[1]
    ratio_se = outcome.standard_error(expected_influence - ratio * influence) / observed
    change = usual / observed
    change_se = change * outcome.standard_error(usual_influence / usual - influence / observed)
    return CensoringCheck(
        outcome.result(ratio, ratio_se, outcome.method).with_log_interval(),
        outcome.result(change, change_se, outcome.method).with_log_interval(),
    )


def _followed_groups(risk: Floats, outcome: Outcome, strata: Indices) -> Indices:
    """In each stratum, a fifth with too few followed joins the next. What is left over joins the group before."""
    cells = strata * _RISK_GROUPS + risk_groups(risk, _RISK_GROUPS, outcome.survey)
    is_followed = np.asarray(outcome.time) >= outcome.horizon
    followed = np.bincount(cells[is_followed], minlength=(strata.max() + 1) * _RISK_GROUPS)
    group_of_cell: list[int] = []
    complete = 0
    for in_stratum in followed.reshape(-1, _RISK_GROUPS):
        groups, gathered = [], 0
        for people in in_stratum:
            groups.append(complete)
            gathered += people
            if gathered >= _FEWEST_FOLLOWED:
                complete += 1
                gathered = 0
        group_of_cell += [min(group, max(complete - 1, 0)) for group in groups]
    return np.asarray(np.take(group_of_cell, cells))
