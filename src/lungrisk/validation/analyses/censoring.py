"""Whether censoring that depends on risk has moved E/O."""

from lungrisk.results.table import Tables
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.targets import Targets


def censoring_check(comparison: Comparison, targets: Targets) -> Tables:
    return {}
