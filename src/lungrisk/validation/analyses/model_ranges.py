"""The models again, among the people who are within the range of every one of them.

A model can fall apart beyond the data that it was fitted to, and a few such people can decide a comparison.
"""

from collections.abc import Iterable
from itertools import permutations
from typing import cast

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats
from lungrisk.cohorts.sample import Sample
from lungrisk.models.conditions import Condition, Outside, Whenever, everyone
from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.results import metrics
from lungrisk.results.table import Holds, Order, ResultTable, Tables, row_about
from lungrisk.validation.analyses.calibration import overall_calibration
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.targets import Targets
from lungrisk.validation.yields import heads

RANKING = ResultTable("ranges_ranking", order=Order.BY_AUC)
AUC_DIFFERENCES = ResultTable("ranges_auc_differences", order=Order.BY_AUC)
CALIBRATION = ResultTable("ranges_calibration", keys=("off_target",), order=Order.BY_AUC)
OUTSIDE_RANGES = ResultTable("outside_ranges", Holds.PEOPLE, is_written=False)

WITHIN_RANGES = "within_ranges"


def range_cautions(models: Iterable[ModelAt]) -> list[Condition]:
    """The cautions about someone's values. Those about everyone, or about how a category is coded, set no range."""
    by_text = {
        caution.text: caution
        for model in models
        for caution in model.model.cautions
        if isinstance(caution, Outside) or (isinstance(caution, Whenever) and caution.who is not everyone)
    }
    return list(by_text.values())


def within_ranges(comparison: Comparison, targets: Targets) -> Tables:
    cautions = range_cautions(comparison.models)
    if not cautions:
        return {}
    is_outside = _meets_any(cautions, comparison.sample)
    tables = {OUTSIDE_RANGES: [row_about({metrics.PEOPLE_OUTSIDE: heads(is_outside)})]}
    inside = comparison.among(~is_outside, WITHIN_RANGES)
    if inside.obstacle() or inside.events == inside.sample.size:
        return tables

    aucs = {model.column: stats.auc(inside.sample.rank(model.column), inside.outcome) for model in inside.models}
    tables[RANKING] = [inside.row(column, {metrics.AUC: auc.alone}) for column, auc in aucs.items()]
    tables[AUC_DIFFERENCES] = [
        inside.row(first, {metrics.AUC_DIFFERENCE: stats.difference(aucs[first], aucs[second])}, second)
        for first, second in permutations(aucs, 2)
    ]
    tables[CALIBRATION] = overall_calibration(inside, targets, with_slope=bool(is_outside.any()))
    return tables


def _meets_any(cautions: list[Condition], sample: Sample) -> Bools:
    cohort = sample.cohort
    # Left in single precision, a value that equals a limit still does.
    people = People(cohort.size, cast(dict[str, Floats], cohort.traits))
    meets = np.zeros(cohort.size, dtype=bool)
    for caution in cautions:
        meets |= caution(people)
    return meets[sample.rows]
