"""The quick paths for people without weights, in order of time or in great numbers, against the general ones."""

from dataclasses import astuple
from statistics import NormalDist

import numpy as np
import pytest
from scipy.stats import binomtest, rankdata

from lungrisk import stats
from lungrisk.stats.discrimination import auc_alone
from lungrisk.stats.logistic import fit_logistic

HORIZON, SIZE = 5, 400
RANDOM = np.random.default_rng(3)
RISK = RANDOM.integers(1, 60, SIZE) / 200
EVENT = RANDOM.random(SIZE) < RISK
COMPETING = ~EVENT & (RANDOM.random(SIZE) < 0.2)
# Nobody is censored before the horizon.
TIME = np.where(EVENT | COMPETING, RANDOM.integers(1, 8, SIZE), 9).astype(float)
RULE = RANDOM.random(SIZE) < 0.4


def counted_and_general(method):
    """The same outcome twice. The second is kept from counting, so it goes by tables of exits and by weights."""
    counted, general = (stats.Outcome(EVENT, TIME, horizon=HORIZON, competing=COMPETING, method=method) for _ in "12")
    assert counted.is_unweighted
    general.is_unweighted = False
    return counted, general


def shares_of(accuracy):
    return [accuracy.selected, accuracy.sensitivity, accuracy.specificity, accuracy.ppv, accuracy.npv]


STATISTICS = {
    "observed risk": lambda outcome: [outcome.observed_risk(rows) for rows in (None, RULE, ~EVENT, RISK > 1)],
    "accuracy": lambda outcome: shares_of(stats.accuracy(RULE, outcome)),
    "auc": lambda outcome: [auc_alone(np.round(200 * RISK).astype(np.uint32), outcome)],
    "curve": lambda outcome: stats.incidence_over_time(outcome, range(HORIZON + 1), RULE),
    "net benefit": lambda outcome: stats.net_benefit(RISK, outcome, np.arange(1, 35) / 100),
    "net benefit of a rule": lambda outcome: stats.net_benefit_of_selection(RULE, outcome, [0, 0.1, 0.2]),
}


@pytest.mark.parametrize("method", ["aj", "binary"])
@pytest.mark.parametrize("name", STATISTICS)
def test_counts_give_what_weights_of_one_give(name, method):
    counted, general = map(STATISTICS[name], counted_and_general(method))
    for quick, expected in zip(counted, general, strict=True):
        assert quick.method == expected.method
        assert astuple(quick)[:-1] == pytest.approx(astuple(expected)[:-1], rel=1e-11, nan_ok=True)


def test_a_competing_event_is_a_censoring_under_kaplan_meier():
    assert not stats.Outcome(EVENT, TIME, horizon=HORIZON, competing=COMPETING, method="km").is_unweighted


@pytest.mark.parametrize("selected", [RISK > 0.15, RULE, ~RULE, RULE | EVENT])
def test_a_difference_in_people_from_flags_or_from_numbers(selected):
    by_flags = stats.number_difference(selected, RULE)
    assert vars(by_flags) == pytest.approx(vars(stats.number_difference(1.0 * selected, 1.0 * RULE)), nan_ok=True)
    apart = int((selected != RULE).sum())
    assert by_flags.p == pytest.approx(binomtest(int((selected & ~RULE).sum()), apart).pvalue if apart else 1)


@pytest.mark.parametrize("score", [RISK, 1 + RISK * 200 * 2.0**-52, -1 - RISK * 200 * 2.0**-52, RISK - 0.1])
@pytest.mark.parametrize("order", [np.arange(SIZE), np.argsort(TIME)])
def test_roystons_d_ranks_scores_that_differ_only_in_their_last_bits(score, order):
    by_place = np.array([NormalDist().inv_cdf((place - 3 / 8) / (SIZE + 1 / 4)) for place in range(1, SIZE + 1)])
    places = zip(rankdata(score, "min") - 1, rankdata(score, "max"), strict=True)
    normal = [by_place[first:last].mean() for first, last in places]
    expected = stats.cox(normal, EVENT & (TIME <= HORIZON), TIME).coefficients[0] * np.sqrt(8 / np.pi)
    d = stats.royston_d(score[order], stats.Outcome(EVENT[order], TIME[order], horizon=HORIZON)).d
    assert d.estimate == pytest.approx(expected, rel=1e-9)


def test_a_large_smooth_curve_under_censoring_solves_the_score_equations():
    random = np.random.default_rng(1)
    logit = random.normal(-4, 1, 30_000)
    case = random.random(logit.size) < 1 / (1 + np.exp(0.5 - 0.9 * logit))
    outcome = stats.Outcome(case, random.uniform(0, 12, logit.size), horizon=HORIZON)
    curve = stats.smooth_calibration(1 / (1 + np.exp(-logit)), outcome).observed
    residuals = outcome.weights * (outcome.is_case - curve)
    assert (residuals.sum(), residuals @ logit) == pytest.approx((0, 0), abs=1e-8)


def test_a_large_logistic_fit_with_an_offset_and_weights_of_0_solves_the_score_equations():
    random = np.random.default_rng(2)
    offset, term = random.normal(-4, 1, 70_000), random.standard_normal(70_000)
    case = random.random(term.size) < 1 / (1 + np.exp(-offset - term / 2))
    columns, weights = np.stack([np.ones(term.size), term]), random.integers(0, 9, term.size) / 4
    fit = fit_logistic(columns, case, weights, offset)
    assert columns @ (weights * (case - fit.fitted)) == pytest.approx([0, 0], abs=1e-8)
