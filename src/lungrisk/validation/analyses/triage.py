"""Two stages: what is saved, and who is lost, if only those who pass a first rule are asked the questions."""

from dataclasses import replace

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools
from lungrisk.results import metrics
from lungrisk.results.metric import Metric
from lungrisk.results.result import Result, of_share
from lungrisk.results.table import ResultRow, ResultTable, Tables
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.yields import heads, number_selected, share_selected

TRIAGE = ResultTable("triage")


def triage(comparison: Comparison, first_stage: str) -> Tables:
    """The first stage sees the records as they are. Someone for whom it has no answer is contacted."""
    answer = comparison.sample.as_recorded.answer(first_stage)
    not_contacted = answer == 0

    def row(results: dict[Metric, Result], among: Bools, rule: str | None = None) -> ResultRow:
        results |= _cases_lost(comparison, not_contacted, among)
        sizes = {"n": comparison.sample.size, "events": comparison.events}
        return comparison.row(first_stage, {key: replace(result, **sizes) for key, result in results.items()}, rule)  # type: ignore[arg-type]

    contacts = {
        metrics.CONTACTED: number_selected(comparison, ~not_contacted),
        metrics.SHARE_CONTACTED: share_selected(comparison, ~not_contacted),
        metrics.CONTACTS_SAVED: number_selected(comparison, not_contacted),
        metrics.CONTACTED_FOR_A_GAP: number_selected(comparison, np.isnan(answer)),
    }
    rows = [row(contacts, comparison.sample.everyone)]
    for rule in comparison.rules:
        is_eligible = comparison.sample.answer(rule.id) == 1
        if is_eligible.any():
            eligible = comparison.among(is_eligible)
            missed = {
                metrics.ELIGIBLE_MISSED: number_selected(eligible, not_contacted[is_eligible]),
                metrics.SHARE_ELIGIBLE_MISSED: share_selected(eligible, not_contacted[is_eligible]),
            }
            rows.append(row(missed, is_eligible, rule.id))
    return {TRIAGE: rows}


def _cases_lost(comparison: Comparison, not_contacted: Bools, among: Bools) -> dict[Metric, Result]:
    """Of all the cases, or of those that the second stage would have screened."""
    if comparison.event is None:
        return {}
    outcome = comparison.outcome
    cases = outcome.is_case & among
    lost = stats.accuracy(not_contacted & among, outcome)
    number = lost.sensitivity.times(lost.cases)
    share = number.times(1 / float(outcome.weights @ cases) if cases.any() else np.nan)
    counts = heads(cases & not_contacted), heads(cases)
    return {
        metrics.CASES_LOST: of_share(number, *counts),
        metrics.SHARE_CASES_LOST: of_share(replace(share, high=min(share.high, 1)), *counts),
    }
