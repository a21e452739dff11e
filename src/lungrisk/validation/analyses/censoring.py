"""Whether censoring that depends on risk has moved E/O."""

import numpy as np

from lungrisk.arrays import Indices
from lungrisk.people.vocabulary import CURRENT
from lungrisk.results.result import of_inverse_share
from lungrisk.results.table import Estimates, Order, ResultTable, Tables
from lungrisk.results.time_metrics import EO_CENSORING_RATIO, EO_WITHIN_GROUPS
from lungrisk.stats.censoring import check_censoring
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.targets import Targets

CENSORING = ResultTable("censoring", keys=("off_target",), order=Order.BY_AUC)
_UNKNOWN_STATUS = CURRENT + 1


def censoring_check(comparison: Comparison, targets: Targets) -> Tables:
    rows = []
    for at_horizon, off_target in targets.within(comparison):
        outcome = at_horizon.outcome
        if not outcome.has_censoring:
            continue
        strata = _strata(at_horizon)
        for column, is_off_target in off_target.items():
            check = check_censoring(comparison.sample.risk(column), outcome, strata)
            results: Estimates = {
                EO_WITHIN_GROUPS: of_inverse_share(check.eo, outcome.events, outcome.n),
                EO_CENSORING_RATIO: check.change,
            }
            rows.append(at_horizon.row(column, results, off_target=is_off_target))
    return {CENSORING: rows}


def _strata(comparison: Comparison) -> Indices:
    """Smoking status; within the groups of `--censoring-by`, so that the check asks what those have missed."""
    status = np.nan_to_num(comparison.sample.smoking_status, nan=_UNKNOWN_STATUS).astype(np.intp)
    groups = comparison.outcome.censoring_groups
    return status if groups is None else groups * (_UNKNOWN_STATUS + 1) + status
