"""People so far outside a model's range that a few of them can decide the slope of its recalibration."""

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats
from lungrisk.development.training import TrainingData
from lungrisk.models.model import ModelAt
from lungrisk.validation.analyses.model_ranges import range_cautions

# From the median, in standard deviations as the median absolute deviation gives them.
_EXTREME = 3
_SD_PER_MAD = 1.4826
# Where this share of a minority has extreme results, the model fails for that group as a whole.
_FAILING_SHARE = 0.25
_CLEAR_CHANGE = 0.1


def far_outside(model: ModelAt, people: TrainingData, results: Floats) -> dict[str, Bools]:
    """By the text of each caution that puts someone there. `results` are on the scale of the regression."""
    cautions = range_cautions([model])
    groups: dict[str, Bools] = {}
    for caution, is_outside in zip(cautions, people.table(cautions).T == 1, strict=True):
        is_minority = 2 * is_outside.sum() < people.size
        is_extreme = is_outside & _is_extreme(results, results[~is_outside] if is_minority else results)
        if is_extreme.any():
            fails_for_all = is_minority and is_extreme.sum() >= _FAILING_SHARE * is_outside.sum()
            groups[caution.text] = is_outside if fails_for_all else is_extreme
    # A light smoker may also be young, which is then not the reason.
    is_explained = np.zeros(people.size, dtype=bool)
    reasons: dict[str, Bools] = {}
    for text in sorted(groups, key=lambda text: -groups[text].sum()):
        is_new = groups[text] & ~is_explained
        if is_new.any():
            reasons[text] = is_new
            is_explained |= is_new
    return reasons


def _is_extreme(results: Floats, usual: Floats) -> Bools:
    centre = np.median(usual)
    spread = _SD_PER_MAD * np.median(np.abs(usual - centre))
    return np.asarray((np.abs(results - centre) > _EXTREME * spread) & (spread > 0))


def clearly_differs(with_them: float, without_them: stats.Estimate) -> bool:
    """By over a tenth, and by over half a standard error."""
    change = abs(with_them - without_them.estimate)
    return change > _CLEAR_CHANGE * abs(without_them.estimate) and change > without_them.se / 2
