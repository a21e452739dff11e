"""Each model at its published thresholds, at target sensitivities year by year, and at every share screened."""

from collections.abc import Iterator

import numpy as np

from lungrisk import stats
from lungrisk.results import metrics
from lungrisk.results.result import describing, of_share
from lungrisk.results.table import Estimates, Holds, ResultRow, ResultTable, Tables
from lungrisk.validation.analyses.discrimination import whole_years
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.threshold_rules import THRESHOLD_DETAILS, published_thresholds, threshold_details, threshold_of
from lungrisk.validation.yields import LungCancerDeaths, yields

PUBLISHED_THRESHOLDS = ResultTable("published_thresholds", keys=("of", "at_least", "meaning"))
TARGET_SENSITIVITY = ResultTable("target_sensitivity", keys=("target",), extras=THRESHOLD_DETAILS)
CAPTURE_CURVES = ResultTable("capture_curves", Holds.CURVES, keys=("point",))

_SHARES_SCREENED = np.arange(101) / 100


def at_thresholds(comparison: Comparison) -> Tables:
    return {
        PUBLISHED_THRESHOLDS: list(_at_published(comparison)),
        TARGET_SENSITIVITY: list(_at_targets(comparison)) if comparison.design.sensitivity else [],
        CAPTURE_CURVES: list(_capture_curves(comparison)),
    }


def _at_published(comparison: Comparison) -> Iterator[ResultRow]:
    deaths = LungCancerDeaths(comparison)
    for threshold in published_thresholds(comparison.models):
        selected = comparison.sample.baseline_risk(threshold.model.column) >= threshold.value
        results = yields(selected, comparison.outcome) | deaths.found_by(selected)
        yield comparison.row(threshold.condition, results, **threshold.details)


def _at_targets(comparison: Comparison) -> Iterator[ResultRow]:
    for at_horizon in map(comparison.at, dict.fromkeys([comparison.horizon, *whole_years(comparison)])):
        if at_horizon.obstacle():
            continue
        for model in comparison.models:
            for target in comparison.design.sensitivity:
                match = stats.match_sensitivity(
                    comparison.sample.baseline_risk(model.column), at_horizon.outcome, target
                )
                results: Estimates = {
                    metrics.THRESHOLD: threshold_of(match, at_horizon),
                    **yields(match.places > 0, at_horizon.outcome),
                }
                details = threshold_details(at_horizon, model, match, f"finds_{100 * target:g}")
                yield at_horizon.row(model.column, results, f"sensitivity={target:g}", target=target, **details)


def _capture_curves(comparison: Comparison) -> Iterator[ResultRow]:
    people, cases = comparison.sample.size, comparison.events
    for model in comparison.models:
        curve = stats.capture_curve(comparison.sample.rank(model.column), comparison.outcome, _SHARES_SCREENED)
        for number, (share, sensitivity) in enumerate(zip(_SHARES_SCREENED, curve, strict=True)):
            results = {
                metrics.SHARE_SCREENED: describing(share, people),
                metrics.SENSITIVITY: of_share(sensitivity, sensitivity * cases, cases),
            }
            yield comparison.row(model.column, results, point=number)
