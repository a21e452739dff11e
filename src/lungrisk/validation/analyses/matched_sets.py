"""Concordance within the matched sets of a nested case-control study."""

from lungrisk.results.table import Tables
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.targets import Targets


def within_matched_sets(comparison: Comparison, targets: Targets) -> Tables:
    return {}
