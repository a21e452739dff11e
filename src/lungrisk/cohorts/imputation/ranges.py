"""Values that are known only to lie in a range. Imputation takes each for a gap, and draws within the range."""

from collections.abc import Iterable

import numpy as np

from lungrisk.arrays import Floats
from lungrisk.people.batch import People
from lungrisk.people.vocabulary import NOT_PREDICTORS, VARIABLES

Ranges = dict[str, tuple[Floats, Floats]]


def without_top_codes(people: People, names: Iterable[str]) -> People:
    """A copy in which a top code of these variables is a gap, whose range starts there."""
    people = people.copy()
    for name in people.remarks.keys() & names:
        is_capped = people.marked(name, "capped")
        if is_capped.any():
            people.fill(name, np.nan, is_capped)
            people.forget_remarks(name, is_capped)
    return people


def ranges_of_gaps(people: People) -> Ranges:
    """NaN for an open end, and at both ends for someone who has a value or no range."""
    ranges = {}
    for name in (name for name in people.ranges if name not in NOT_PREDICTORS):
        low, high = (np.where(people.fillable(name), end, np.nan) for end in people.ranges[name])
        if name in VARIABLES and VARIABLES[name].kind == "number" and not VARIABLES[name].whole:
            # Arithmetic on an open range closes it at the variable's limit, which is no knowledge of the person.
            high = np.where(high >= VARIABLES[name].high, np.nan, high)
            low = np.where(np.isnan(high) & (low <= VARIABLES[name].low), np.nan, low)
        if not np.isnan(np.fmax(low, high)).all():
            ranges[name] = (low, high)
    return ranges
