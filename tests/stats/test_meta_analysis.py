"""Against metafor: `rma(y, sei = s, method = "REML", test = "adhoc", control = list(threshold = 1e-12))`."""

import math

import pytest
from scipy.special import expit

from lungrisk import UsageError
from lungrisk.results import metrics
from lungrisk.results.disclosure import Disclosure
from lungrisk.results.result import Result
from lungrisk.results.sites import pooled_over_sites, spread_metrics
from lungrisk.stats import Estimate
from lungrisk.stats.meta_analysis import random_effects

# qt(0.975, 1)
T_ON_ONE_DF = 12.7062047362


@pytest.mark.parametrize(
    ("estimates", "errors", "metafor"),
    [
        # b, se, ci.lb, ci.ub, tau2 and I2 / 100. In the first, Hartung-Knapp alone would be narrower than the normal.
        (
            [0.10, 0.12, 0.09, 0.11],
            [0.05, 0.1, 0.07, 0.2],
            [0.10028691393, 0.03703496353, -0.01757486892, 0.21814869677, 0, 0],
        ),
        ([0.2, 0.9], [0.1, 0.3], [0.4928571429, 0.3453037704, -3.8946432605, 4.8803575462, 0.195, 0.7959183673]),
        (
            [0.1, 0.5, -0.3, 0.25, 0.9, 0.3],
            [0.05, 0.3, 0.25, 0.1, 0.4, 0.02],
            [0.21677455716, 0.09312231780, -0.02260398147, 0.45615309579, 0.01537799089, 0.73819126918],
        ),
    ],
)
def test_random_effects_match_metafor(estimates, errors, metafor):
    pooled = random_effects(list(map(Estimate, estimates, errors)))
    mean = pooled.mean
    assert [mean.estimate, mean.se, mean.low, mean.high, pooled.tau2, pooled.i2] == pytest.approx(metafor, rel=1e-7)


def test_eo_is_pooled_on_the_log_scale_with_a_prediction_interval():
    # y = log(c(2.26, 1.11, 0.91)), s = c(0.07, 0.055, 0.05)
    by_site = [Result(eo, eo * se, n=1000, events=50) for eo, se in [(2.26, 0.07), (1.11, 0.055), (0.91, 0.05)]]
    pooled, spread = pooled_over_sites(metrics.EO, by_site), spread_metrics(metrics.EO)
    eo, prediction = pooled[metrics.EO], pooled[spread.prediction]
    logs = [math.log(number) for number in (eo.estimate, eo.low, eo.high)]
    assert logs == pytest.approx([0.2733748293, -0.9131914212, 1.4599410799])
    assert (pooled[spread.tau2].estimate, pooled[spread.i2].estimate) == pytest.approx((0.2240958898, 0.9853912208))
    margin = T_ON_ONE_DF * math.sqrt(0.2240958898 + 0.2757755099**2)
    assert math.log(prediction.high) == pytest.approx(0.2733748293 + margin)
    assert (eo.n, eo.events) == (3000, 150)


def test_auc_is_pooled_on_the_logit_scale():
    # y = qlogis(auc), s = se / (auc * (1 - auc))
    by_site = list(map(Result, [0.72, 0.80, 0.77, 0.69], [0.02, 0.015, 0.03, 0.025]))
    auc = pooled_over_sites(metrics.AUC, by_site)[metrics.AUC]
    assert [auc.estimate, auc.low, auc.high] == pytest.approx(expit([1.08296105655, 0.64888247485, 1.51703963825]))


def test_two_sites_give_no_prediction_interval_and_cochrans_q_by_hand():
    pooled = pooled_over_sites(metrics.SLOPE, [Result(0.2, 0.1), Result(0.9, 0.3)])
    assert [metric.id for metric in pooled] == ["slope", "slope_i2", "slope_tau2"]
    # Q = 0.7² / (0.1² + 0.3²)
    assert pooled[spread_metrics(metrics.SLOPE).i2].p == pytest.approx(math.erfc(math.sqrt(4.9 / 2)))


def test_counts_are_summed_and_tests_are_never_pooled():
    by_site = [Result(10, 3), Result(20, 4), Result(math.nan, is_withheld=True)]
    total = pooled_over_sites(metrics.EXTRA_CASES, by_site)[metrics.EXTRA_CASES]
    assert (total.estimate, total.se) == (30, 5)
    assert pooled_over_sites(metrics.MCNEMAR, by_site) == {}
    assert pooled_over_sites(metrics.AUC, [Result(0.7, 0.1), Result(1, 0.1), Result(0.8)]) == {}


@pytest.mark.parametrize("metric", [metrics.CASES_FOUND, metrics.SELECTED, metrics.CASES_LOST])
def test_the_limits_of_a_sum_keep_to_the_bounds_of_its_parts(metric):
    # Of 10 at each site, 9 and 10: the normal interval would reach 19 + 1.96 × 0.95, above all 20.
    by_site = [Result(9, 0.95, low=6, high=9.97), Result(10, 0, low=6, high=10)]
    total = pooled_over_sites(metric, by_site)[metric]
    assert (total.low, total.estimate, total.high) == pytest.approx((19 - 5, 19, 19.97))
    assert math.isnan(pooled_over_sites(metric, [by_site[0], Result(10)])[metric].high)


def test_a_pooled_result_is_withheld_with_that_of_any_site():
    by_site = [Result(0.7, 0.1, n=900, events=4), Result(0.8, 0.02, n=9000, events=200)]
    pooled = pooled_over_sites(metrics.AUC, by_site)
    assert [Disclosure(10).result(metric, result).is_withheld for metric, result in pooled.items()] == [True] * 3


def test_one_site_is_refused():
    with pytest.raises(UsageError, match="two or more sites"):
        random_effects([Estimate(1, 1)])
