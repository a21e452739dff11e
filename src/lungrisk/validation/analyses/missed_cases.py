"""The cases that a selection misses: how many, and what they are like."""

from dataclasses import replace

import numpy as np

from lungrisk.arrays import Bools
from lungrisk.people.vocabulary import FORMER, NEVER, code
from lungrisk.results import metrics
from lungrisk.results.identifying import SMALLEST_GROUP
from lungrisk.results.metric import Metric
from lungrisk.results.result import Result, as_result, describing
from lungrisk.results.table import Order, ResultTable
from lungrisk.validation.analyses.description import rounded_quantiles, values_and_asked
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.yields import heads, share_selected

MISSED = ResultTable("missed", order=Order.BY_AUC)

# For each share, its variable and level.
_SHARES = {
    metrics.MISSED_SHARE_FEMALE: ("sex", code("sex", "female")),
    metrics.MISSED_SHARE_FORMER: ("smoking_status", FORMER),
    metrics.MISSED_SHARE_NEVER: ("smoking_status", NEVER),
    metrics.MISSED_SHARE_COPD: ("copd", 1),
    metrics.MISSED_SHARE_FAMILY: ("family_lung_cancer", 1),
}


def missed_cases(comparison: Comparison, selected: Bools) -> dict[Metric, Result]:
    is_missed = comparison.outcome.is_case & ~selected
    missed = comparison.among(is_missed)
    results = {metrics.CASES_MISSED: as_result(comparison.number(heads(is_missed)))}
    for name, metric in metrics.MISSED_MEDIANS.items():
        values, is_asked = values_and_asked(missed.sample, name)
        is_known = is_asked & ~np.isnan(values)
        if heads(is_known) >= SMALLEST_GROUP:
            (median,) = rounded_quantiles(values[is_known], [0.5], missed.sample.take(is_known).survey)
            results[metric] = describing(median, heads(is_known))
    for metric, (name, level) in _SHARES.items():
        values = missed.sample.trait(name)
        is_known = ~np.isnan(values)
        if heads(is_known) >= SMALLEST_GROUP:
            share = share_selected(missed.among(is_known), values[is_known] == level)
            results[metric] = replace(share, events=share.n)
    return results
