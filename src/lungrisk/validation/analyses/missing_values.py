"""What was missing, what was put in its place, and what the people without missing values show alone."""

from dataclasses import replace

import numpy as np

from lungrisk.arrays import Bools
from lungrisk.cohorts.imputation.histories import PARENTS, asked_of
from lungrisk.cohorts.sample import Sample
from lungrisk.models.catalogue import known_variables
from lungrisk.people.bands import UNKNOWN
from lungrisk.people.variable import Variable
from lungrisk.results import metrics
from lungrisk.results.result import of_share
from lungrisk.results.table import Estimates, Holds, Order, ResultTable, Tables, row_about
from lungrisk.validation.analyses.calibration import overall_calibration
from lungrisk.validation.analyses.description import summarise
from lungrisk.validation.analyses.discrimination import aucs
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.targets import Targets
from lungrisk.validation.yields import heads

GAPS = ResultTable("gaps", Holds.PEOPLE, keys=("variable",), is_of_first_set=True)
GAP_PATTERNS = ResultTable("gap_patterns", Holds.PEOPLE, keys=("missing",), is_of_first_set=True)
IMPUTED_VALUES = ResultTable("imputed_values", Holds.PEOPLE, keys=("variable", "level", "group"))
COMPLETE_CASES = ResultTable("complete_cases", keys=("off_target",), order=Order.BY_AUC, is_of_first_set=True)

NOTHING_MISSING = "none"
_MOST_PATTERNS = 10


def recorded_and_imputed(sample: Sample, imputed: tuple[str, ...]) -> dict[str, tuple[Bools, Bools]]:
    """For each variable that some of these people lack: whose value was recorded, and whose was filled in."""
    parents = {PARENTS[name].name for name in imputed if name in PARENTS}
    completed = {name: sample.trait(name) for name in {*imputed, *(parents & sample.cohort.traits.keys())}}
    by_variable = {}
    for name in imputed:
        has_value = ~np.isnan(completed[name]) & asked_of(name, completed)
        was_missing = np.isnan(sample.as_recorded.trait(name))
        if (has_value & was_missing).any():
            by_variable[name] = (has_value & ~was_missing, has_value & was_missing)
    return by_variable


def imputed_values(sample: Sample, imputed: tuple[str, ...]) -> Tables:
    rows = []
    for name, (was_recorded, was_imputed) in recorded_and_imputed(sample, imputed).items():
        variable = known_variables().get(name, Variable(name, "number", ""))
        rows += summarise(variable, sample.trait(name), {"recorded": was_recorded, "imputed": was_imputed}, sample)
    return {IMPUTED_VALUES: [row for row in rows if row.details["level"] != UNKNOWN]}


def missing_patterns(sample: Sample, imputed: tuple[str, ...]) -> Tables:
    lacks = {name: was_imputed for name, (_, was_imputed) in recorded_and_imputed(sample, imputed).items()}

    def number_and_share(rows: Bools) -> Estimates:
        return {metrics.PEOPLE: heads(rows), metrics.SHARE: of_share(rows.mean(), heads(rows), rows.size)}

    pattern = np.zeros(sample.size, dtype=np.int64)
    for rows in lacks.values():
        pattern = np.unique(2 * pattern + rows, return_inverse=True)[1]
    patterns = []
    for number in np.argsort(-np.bincount(pattern), kind="stable")[:_MOST_PATTERNS]:
        has_pattern = pattern == number
        names = ", ".join(name for name, rows in lacks.items() if rows[has_pattern.argmax()])
        patterns.append(row_about(number_and_share(has_pattern), missing=names or NOTHING_MISSING))
    return {
        GAPS: [row_about(number_and_share(rows), variable=name) for name, rows in lacks.items()],
        GAP_PATTERNS: patterns,
    }


def complete_cases(comparison: Comparison, targets: Targets, *, needs_smoking_status: bool) -> Tables:
    """The people whom `--missing complete` would study."""
    recorded = comparison.sample.as_recorded
    needed = [recorded.risk(model.column) for model in comparison.models]
    if needs_smoking_status:
        needed.append(recorded.smoking_status)
    is_complete = ~np.isnan(np.sum(needed, axis=0))
    complete = replace(comparison, sample=recorded.take(is_complete), subgroup=COMPLETE_CASES.name)
    if complete.obstacle():
        return {}
    return {COMPLETE_CASES: aucs(complete) + overall_calibration(complete, targets)}
