"""Tiny cases worked by hand."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest

from lungrisk import LungriskError, stats


def test_people_followed_to_the_horizon_are_non_cases():
    outcome = stats.Outcome([1, 1, 0, 0, 0], [2, 4, 6, 6, 6], horizon=6)
    assert stats.auc([0.05, 0.02, 0.03, 0.01, 0.01], outcome).estimate == pytest.approx(5 / 6)


def test_other_deaths_compete_unless_kaplan_meier_is_asked_for():
    facts = {"event": [0, 0, 1, 0, 0], "time": [1, 2, 3, 6, 6], "competing": [1, 1, 0, 0, 0], "horizon": 5}
    default, net = stats.Outcome(**facts).observed_risk(), stats.Outcome(**facts, method="km").observed_risk()
    assert (default.estimate, default.method) == (pytest.approx(1 / 5), "aj")
    assert (net.estimate, net.method) == (pytest.approx(1 / 3), "km")


def test_a_calibration_plot_weights_the_predicted_risks_as_it_does_the_observed():
    outcome = stats.Outcome([0, 1, 0, 1], survey=stats.Survey([3, 1, 1, 4]))
    low, high = stats.calibration_groups([0.1, 0.2, 0.4, 0.9], outcome, np.array([0, 0, 1, 1]))
    assert (low.mean_risk, low.observed.estimate, low.ratio.estimate) == pytest.approx((0.5 / 4, 1 / 4, 0.5))
    assert (high.mean_risk, high.observed.estimate, high.ratio.estimate) == pytest.approx((4 / 5, 4 / 5, 1))


def test_the_number_needed_to_screen_is_least_where_the_ppv_is_greatest():
    # One of two selected is a case. The exact limits of that share solve 1 − (1 − p)² = 0.025 and 1 − p² = 0.025.
    needed = stats.accuracy([1, 1, 0, 0], [1, 0, 1, 0]).number_needed_to_screen
    root = math.sqrt(0.975)
    assert (needed.estimate, needed.low, needed.high) == pytest.approx((2, 1 / root, 1 / (1 - root)))


def test_a_weighted_cox_model_has_the_jackknifes_error_even_without_clusters():
    x, event, time = [1, 0, 2, 1, 0, 3, 0], [1, 1, 1, 0, 1, 0, 1], [1, 2, 3, 4, 5, 6, 7]
    weights = np.array([10.0, 40, 20, 10, 30, 50, 20])

    def coefficient(weights):
        return stats.cox(x, event, time, weights=weights).coefficients[0]

    moves = [
        (coefficient(weights * (1 + step)) - coefficient(weights * (1 - step))) / 2e-4 for step in 1e-4 * np.eye(7)
    ]
    assert stats.cox(x, event, time, weights=weights).se[0] == pytest.approx(np.linalg.norm(moves), rel=1e-4)


def test_the_two_intercepts_are_told_apart():
    # R: glm(y ~ offset(qlogis(p)), binomial) and glm(y ~ qlogis(p), binomial).
    fit = stats.calibration([0.05, 0.1, 0.1, 0.2, 0.2, 0.3, 0.4, 0.5], [0, 0, 1, 0, 0, 1, 0, 1])
    found = (fit.in_the_large.estimate, fit.joint_intercept.estimate, fit.slope.estimate)
    assert found == pytest.approx((0.80516, 0.58669, 0.82320), abs=5e-6)


def test_risks_of_0_and_1_are_counted_and_kept():
    fit = stats.calibration([0, 0.2, 0.3, 0.6, 0.4, 1], stats.Outcome([0, 1, 0, 1, 0, 1]))
    assert (fit.risks_at_bounds, fit.slope.n) == (2, 6)


def test_perfect_separation_has_no_slope():
    assert math.isnan(stats.calibration([0.1, 0.2, 0.3, 0.4], stats.Outcome([0, 0, 1, 1])).slope.estimate)


def test_twenty_thousand_million_pairs_are_counted_exactly():
    event = np.arange(1_000_000) >= 980_000
    outcome = stats.Outcome(event, np.where(event, 3, 7), horizon=6)
    assert stats.auc(np.arange(event.size), outcome).estimate == 1
    assert stats.harrell_c(np.arange(event.size), outcome).estimate == 1


def test_people_tied_at_a_threshold_share_the_places_left():
    match = stats.match_number([5, 3, 3, 3, 1], [0, 0, 0, 1, 1])
    assert (match.threshold.estimate, match.next_score) == (3, 1)
    assert match.places == pytest.approx([1, 1 / 3, 1 / 3, 1 / 3, 0])


def test_the_interval_for_a_difference_in_sensitivity_is_bonett_and_prices():
    # Of 10 cases 4 are found by the first alone and 1 by the second alone: p12 = 5/12 and p21 = 2/12.
    first, second = [1] * 4 + [0] + [1] * 5 + [0], [0] * 4 + [1] + [1] * 5 + [0]
    gap = stats.sensitivity_difference(first, second, stats.Outcome([1] * 10 + [0]))
    margin = 1.959964 * math.sqrt((7 / 12 - (3 / 12) ** 2) / 12)
    assert (gap.estimate, gap.low, gap.high) == pytest.approx((0.3, 0.25 - margin, 0.25 + margin), abs=1e-6)


def test_intervals_of_our_own_design_hold_the_truth_95_times_in_100():
    """Risk is u/5 for a uniform u, so the truth at a threshold of u = 1/2 follows by integration."""
    random, size, held = np.random.default_rng(7), 2000, []
    for _ in range(400):
        u = random.random(size)
        onset = np.where(random.random(size) < u / 5, random.uniform(0, 6, size), np.inf)
        censored = random.uniform(0, 18, size)
        outcome = stats.Outcome(onset <= censored, np.minimum(onset, censored), horizon=6)
        found = {
            0.75: stats.accuracy(u >= 0.5, outcome).sensitivity,
            0.075 - 0.425 / 9: stats.net_benefit(u / 5, outcome, [0.1])[0],
            0.25: stats.sensitivity_difference(u >= 0.5, random.random(size) < 0.5, outcome),
            0.5: stats.match_number(u, random.random(size) < 0.5).threshold,
        }
        held.append([it.low <= truth <= it.high for truth, it in found.items()])
    # Three standard errors of a share of 400.
    assert np.mean(held, axis=0) == pytest.approx([0.95] * 4, abs=0.033)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stats.Outcome([1, 0], [2, 6], horizon=7), "Nobody is followed as far as the horizon 7"),
        (lambda: stats.Outcome([1, 2]), "event must be 0 or 1"),
        (lambda: stats.Outcome([1, 0], method="km"), "needs times"),
        (lambda: stats.auc([0.1, math.nan], stats.Outcome([1, 0])), "missing or infinite"),
        (lambda: stats.auc([0.1], stats.Outcome([1, 0])), "one value for each person"),
        (lambda: stats.calibration([1.5, 12], stats.Outcome([1, 0])), "from 0 to 1"),
    ],
)
def test_bad_arrays_are_refused(call, message):
    with pytest.raises(LungriskError, match=message):
        call()


def test_the_intervals_of_eo_and_auc_hold_the_truth_under_heavy_censoring():
    coverage = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/intervals.py"))["coverage"]
    # Three standard errors of a share of 400.
    assert list(coverage(400, 2000).values()) == pytest.approx([0.95] * 2, abs=0.033)
