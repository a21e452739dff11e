"""What was missing, what was put in its place, and what the people without gaps show alone."""

from dataclasses import replace

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools
from lungrisk.cohorts.imputation.histories import PARENTS, asked_of
from lungrisk.models.catalogue import known_variables
from lungrisk.people.variable import Variable
from lungrisk.validation.calibration import Targets, levels
from lungrisk.validation.comparison import Comparison, withheld
from lungrisk.validation.description import summarise
from lungrisk.validation.findings import Line, Results, Tables
from lungrisk.validation.ranking import aucs

COMPLETE_CASES, NO_GAP = "complete_cases", "none"
_MOST_PATTERNS = 10


def recorded_and_imputed(c: Comparison, imputed: tuple[str, ...]) -> dict[str, tuple[Bools, Bools]]:
    """For each variable with a gap among these people: whose value was recorded, and whose was filled in."""
    wanted = {*imputed, *(PARENTS[it].name for it in imputed if it in PARENTS)}
    now = {name: c.sample.trait(name) for name in wanted & {*c.sample.cohort.traits, *imputed}}
    found = {}
    for name in imputed:
        has_one, was_missing = ~np.isnan(now[name]) & asked_of(name, now), np.isnan(c.sample.as_recorded.trait(name))
        if (has_one & was_missing).any():
            found[name] = (has_one & ~was_missing, has_one & was_missing)
    return found


def distributions(c: Comparison, imputed: tuple[str, ...]) -> list[Line]:
    lines = []
    for name, (recorded, filled) in recorded_and_imputed(c, imputed).items():
        variable = known_variables().get(name, Variable(name, "number", ""))
        lines += summarise(c, variable, c.sample.trait(name), {"recorded": recorded, "imputed": filled})
    return [it for it in lines if it.details["level"] != "unknown"]


def patterns(c: Comparison, imputed: tuple[str, ...]) -> Tables:
    gaps = {name: filled for name, (_, filled) in recorded_and_imputed(c, imputed).items()}

    def counted(rows: Bools) -> Results:
        return {"people": stats.Estimate(float(rows.sum())), "share": stats.Estimate(float(rows.mean()))}

    each = [
        Line(details={"variable": name}, results=c.shown(counted(rows), [rows, ~rows])) for name, rows in gaps.items()
    ]
    code = np.zeros(c.sample.size, dtype=np.int64)
    for rows in gaps.values():
        code = np.unique(2 * code + rows, return_inverse=True)[1]
    commonest = [code == it for it in np.argsort(-np.bincount(code), kind="stable")[:_MOST_PATTERNS]]
    named = {", ".join(name for name, rows in gaps.items() if rows[it.argmax()]) or NO_GAP: it for it in commonest}
    allowed = c.ledger.allowed_levels(c.sample, [c.sample.everyone], named)
    together = [
        Line(details={"missing": names}, results=counted(rows) if names in allowed else withheld(counted(rows)))
        for names, rows in named.items()
    ]
    return {"gaps": each, "gap_patterns": together}


def complete_cases(c: Comparison, targets: Targets, *, needs_status: bool) -> list[Line]:
    """The people whom `--missing complete` would study."""
    recorded = c.sample.as_recorded
    known = [*(recorded.risk(it.column) for it in c.models), *[recorded.smoking_status] * needs_status]
    rows = ~np.isnan(np.sum(known, axis=0))
    part = replace(c.among(rows, COMPLETE_CASES), sample=recorded.take(rows))
    if not rows.any() or part.obstacle():
        return []
    return aucs(part) + levels(part, targets)
