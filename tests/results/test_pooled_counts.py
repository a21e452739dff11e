"""Rubin's rules alone would put the upper limit of 31 or 32 cases, out of 33, at 34.9."""

import pytest

from lungrisk.results import metrics
from lungrisk.results.pooling import pooled_result
from lungrisk.results.result import of_share
from lungrisk.results.table import ResultRow
from lungrisk.stats import Estimate
from lungrisk.validation.pooling import _pooled_row


def test_a_count_of_heads_stays_within_its_whole():
    by_set = [of_share(Estimate(cases, 1.2), cases, 33) for cases in (31, 32)]
    assert pooled_result(metrics.SELECTED, by_set).high == 33


def test_weighted_cases_found_stay_within_all_the_cases():
    def row(cases):
        found, of_all = of_share(Estimate(100 * cases, 120), cases, 33), of_share(Estimate(3300), 33, 900)
        return ResultRow(results={metrics.CASES_FOUND: found, metrics.ALL_CASES: of_all})

    assert _pooled_row([row(31), row(32)])[metrics.CASES_FOUND].high == pytest.approx(3300)
