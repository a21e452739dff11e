"""Each fast algorithm against a slow, obvious one, on cohorts full of tied times and scores."""

import math
from statistics import NormalDist
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import mannwhitneyu
from scipy.stats.contingency import crosstab

from lungrisk import stats

HORIZON = 5


@pytest.fixture(params=range(12))
def c(request):
    """Every other cohort has weights, strata and clusters."""
    random, size = np.random.default_rng(request.param), 60
    risk = random.integers(1, 9, size) / 20
    c = SimpleNamespace(risk=risk, time=random.integers(0, 8, size), rule=random.random(size) < 0.4)
    c.event, c.competing = random.random(size) < risk + 0.2, random.random(size) < 0.2
    c.case = c.event & (c.time <= HORIZON)
    c.strata, c.clusters = np.arange(size) % 2, random.integers(0, 7, size)
    c.is_survey = bool(request.param % 2)
    c.w = random.integers(1, 4, size).astype(float) if c.is_survey else np.ones(size)
    c.outcome = outcome_of(c, c.w if c.is_survey else None)
    return c


def outcome_of(c, weights, method="aj"):
    survey = None if weights is None else stats.Survey(weights, strata=c.strata, clusters=c.clusters)
    return stats.Outcome(c.event, c.time, horizon=HORIZON, competing=c.competing, method=method, survey=survey)


def wins(score):
    return (np.sign(score[:, None] - score[None, :]) + 1) / 2


def aalen_johansen(c, among, until=HORIZON):
    risk, surviving = 0, 1
    for time in range(until + 1):
        at_risk, now = c.w[among & (c.time >= time)].sum(), among & (c.time == time)
        if at_risk:
            risk += surviving * c.w[now & c.event].sum() / at_risk
            surviving *= 1 - c.w[now & (c.event | c.competing)].sum() / at_risk
    return risk


def test_observed_risk_over_time_and_the_weights_that_reproduce_it(c):
    everyone, curve = c.risk > 0, stats.incidence_over_time(c.outcome, range(HORIZON + 1), c.rule)
    assert [it.estimate for it in curve] == pytest.approx([aalen_johansen(c, c.rule, it) for it in range(HORIZON + 1)])
    assert [it.n for it in curve] == [(c.rule & (c.time >= it)).sum() for it in range(HORIZON + 1)]
    assert c.outcome.observed_risk().estimate == pytest.approx(aalen_johansen(c, everyone))
    assert c.outcome.weights.sum() == pytest.approx(c.w.sum())
    assert np.average(c.case, weights=c.outcome.weights) == pytest.approx(aalen_johansen(c, everyone))
    ratio = aalen_johansen(c, c.rule) / aalen_johansen(c, ~c.rule)
    assert stats.risk_ratio(c.rule, ~c.rule, c.outcome).estimate == pytest.approx(ratio)


def test_the_auc_and_harrells_c_weigh_every_pair(c):
    pairs = np.outer(c.outcome.weights * c.case, c.outcome.weights * ~c.case)
    assert stats.auc(c.risk, c.outcome).estimate == pytest.approx(np.average(wins(c.risk), weights=pairs))
    outlasts = (c.time[None, :] > c.time[:, None]) | ((c.time[None, :] == c.time[:, None]) & ~c.case[None, :])
    pairs = np.outer(c.w * c.case, c.w) * outlasts
    found = stats.harrell_c(c.risk, c.outcome)
    assert found.estimate == pytest.approx(np.average(wins(c.risk), weights=pairs))
    assert found.pairs == pytest.approx([pairs[wins(c.risk) == it].sum() for it in (1, 0, 0.5)])


@pytest.mark.parametrize(("size", "scores"), [(15, 99), (16, 4), (256, 10**6), (700, 30), (4200, 2000)])
def test_harrells_c_and_its_error_with_cases_for_several_levels_of_its_tree(size, scores):
    random = np.random.default_rng(size)
    case, time = np.arange(size + 300) < size, random.integers(1, 400, size + 300)
    score, outcome = random.integers(scores, size=time.size), stats.Outcome(case, time, horizon=time.max())
    outlasts = case[:, None] & ((time[None, :] > time[:, None]) | ((time[None, :] == time[:, None]) & ~case[None, :]))
    right = outlasts * wins(score.astype(np.float32))
    value = right.sum(dtype=float) / outlasts.sum()
    shares = sum(right.sum(axis=it, dtype=float) - value * outlasts.sum(axis=it) for it in (0, 1)) / outlasts.sum()
    found = stats.harrell_c(score, outcome)
    assert (found.estimate, found.se) == pytest.approx((value, math.sqrt(shares @ shares)), rel=1e-12)


@pytest.mark.parametrize("scale", ["risks", "signed", "tied", "narrow"])
def test_a_large_auc_is_that_of_the_rank_sums(scale):
    random = np.random.default_rng(1)
    x = random.standard_normal(120_000)
    case = random.random(x.size) < 0.01 * np.exp(x / 2)
    score = {"risks": np.exp(3 * x - 9), "signed": 1e6 * x, "tied": x.round(1), "narrow": 5 + 1e-13 * x}[scale]
    expected = mannwhitneyu(score[case], score[~case]).statistic / case.sum() / (~case).sum()
    assert stats.auc(score, case).estimate == pytest.approx(expected, rel=1e-13)


def test_a_large_calibration_fit_solves_the_score_equations():
    random = np.random.default_rng(1)
    logit = random.normal(-4, 1, 120_000)
    case = random.random(logit.size) < 1 / (1 + np.exp(0.5 - 0.9 * logit))
    found = stats.calibration(1 / (1 + np.exp(-logit)), case)
    residuals = case - 1 / (1 + np.exp(-found.joint_intercept.estimate - found.slope.estimate * logit))
    assert (residuals.sum(), residuals @ logit) == pytest.approx((0, 0), abs=1e-8)


def test_a_selection_as_flags_or_as_numbers_and_people_in_any_order_give_the_same(c):
    order = np.lexsort((~c.event & ~c.competing, c.time))
    by_flags, by_numbers = stats.accuracy(c.rule[order], c.outcome.take(order)), stats.accuracy(1.0 * c.rule, c.outcome)
    for name in ("selected", "share_selected", "sensitivity", "specificity", "ppv", "npv"):
        assert vars(getattr(by_flags, name)) == pytest.approx(vars(getattr(by_numbers, name)), nan_ok=True)


def test_curves_and_thresholds_try_every_cut(c):
    cuts, weights = np.unique(c.risk)[::-1], c.outcome.weights
    found = np.array([weights[c.case & (c.risk >= it)].sum() for it in cuts]) / weights[c.case].sum()
    precision = [np.average(c.case[c.risk >= it], weights=weights[c.risk >= it]) for it in cuts]
    screened = np.array([c.w[c.risk >= it].sum() for it in cuts]) / c.w.sum()
    assert stats.pr_auc(c.risk, c.outcome).estimate == pytest.approx(np.diff(found, prepend=0) @ precision)
    assert stats.capture_curve(c.risk, c.outcome, screened) == pytest.approx(found)
    assert stats.match_sensitivity(c.risk, c.outcome, 0.6).threshold.estimate == cuts[found >= 0.6 - 1e-9][0]

    match, wanted = stats.match_number(c.risk, c.rule, c.outcome.survey), c.w[c.rule].sum()
    assert match.threshold.estimate == cuts[screened >= wanted / c.w.sum()][0]
    assert c.w @ match.places == pytest.approx(wanted)
    exact = stats.accuracy(match.places, c.outcome).sensitivity.estimate
    assert stats.capture_curve(c.risk, c.outcome, [wanted / c.w.sum()]) == pytest.approx([exact])


def test_risk_groups_cut_at_ranks(c):
    ordered = np.sort(np.repeat(c.risk, c.w.astype(int)))
    cuts = {ordered[math.ceil(ordered.size * it / 4) - 1] for it in (1, 2, 3)}
    assert list(stats.risk_groups(c.risk, 4, c.outcome.survey)) == [sum(it > cut for cut in cuts) for it in c.risk]


def test_net_benefit_estimates_each_selection_anew(c):
    thresholds, expected = np.arange(1, 46) / 100, []
    for threshold in thresholds:
        risk, share = aalen_johansen(c, c.risk >= threshold), np.average(c.risk >= threshold, weights=c.w)
        expected.append(share * (risk - (1 - risk) * threshold / (1 - threshold)))
    for intervals in (True, False):
        curve = stats.net_benefit(c.risk, c.outcome, thresholds, intervals=intervals)
        assert [it.estimate for it in curve] == pytest.approx(expected)


def test_log_rank_sums_a_table_for_each_time(c):
    gap = variance = 0
    for time in np.unique(c.time[c.case]):
        at_risk, events = c.time >= time, c.case & (c.time == time)
        share, n, d = c.rule[at_risk].mean(), at_risk.sum(), events.sum()
        gap += (events & c.rule).sum() - d * share
        variance += d * share * (1 - share) * (n - d) / (n - 1)
    assert stats.log_rank(c.rule, outcome_of(c, None)).estimate == pytest.approx(gap**2 / variance)


def efron_slope(c, x, weights):
    def deviance(slope):
        hazard, total = weights * np.exp(slope * x), slope * weights[c.case] @ x[c.case]
        for time in np.unique(c.time[c.case]):
            tied = c.case & (c.time == time)
            for gone in np.arange(tied.sum()) / tied.sum():
                total -= weights[tied].mean() * math.log(hazard[c.time >= time].sum() - gone * hazard[tied].sum())
        return -total

    return minimize_scalar(deviance, tol=1e-12).x


def test_roystons_d_maximises_efrons_likelihood(c):
    blom = np.array([NormalDist().inv_cdf((it + 5 / 8) / (c.risk.size + 1 / 4)) for it in range(c.risk.size)])
    # Each place is cut into as many parts as there is weight, and each unit of weight takes one from as many people.
    owners, parts = np.sort(np.repeat(c.risk, c.w.astype(int) * c.risk.size)), np.repeat(blom, int(c.w.sum()))
    x = np.array([parts[owners == it].mean() for it in c.risk])
    expected = math.sqrt(8 / math.pi) * efron_slope(c, x, c.w)
    assert stats.royston_d(c.risk, c.outcome).d.estimate == pytest.approx(expected, abs=1e-6)


# With censoring, those marked binary take its weights as known, so only without it is their derivative exact.
LINEARISED = {
    "observed": ("aj", lambda c, it: it.observed_risk(c.rule)),
    "eo": ("aj", lambda c, it: stats.expected_to_observed(c.risk, it, among=c.rule)),
    "risk ratio": ("km", lambda c, it: stats.risk_ratio(c.rule, ~c.rule, it)),
    "harrell": ("aj", lambda c, it: stats.harrell_c(c.risk, it)),
    "net benefit": ("aj", lambda c, it: stats.net_benefit(c.risk, it, [0.1, 0.2])[1]),
    "total": ("aj", lambda c, it: stats.number_selected(c.rule, it.survey)),
    "more people": ("aj", lambda c, it: stats.number_difference(c.risk > 0.2, c.rule, it.survey)),
    "auc": ("binary", lambda c, it: stats.auc(c.risk, it)),
    "slope": ("binary", lambda c, it: stats.calibration(c.risk, it).slope),
    "brier": ("binary", lambda c, it: stats.brier(c.risk, it).score),
    "scaled brier": ("binary", lambda c, it: stats.brier(c.risk, it).scaled),
    "ppv": ("binary", lambda c, it: stats.accuracy(c.rule, it).ppv),
    "gain": ("binary", lambda c, it: stats.sensitivity_difference(c.risk > 0.2, c.rule, it)),
}


@pytest.mark.parametrize("c", [1, 3], indirect=True)
@pytest.mark.parametrize(("method", "statistic"), LINEARISED.values(), ids=LINEARISED)
def test_a_surveys_variance_is_that_of_nudging_each_clusters_weights(c, method, statistic):
    variance = 0
    for stratum in (0, 1):
        clusters = [(c.strata == stratum) & (c.clusters == it) for it in set(c.clusters[c.strata == stratum])]
        up, down = (
            [statistic(c, outcome_of(c, c.w * (1 + by * it), method)).estimate for it in clusters]
            for by in (1e-5, -1e-5)
        )
        variance += len(clusters) * np.var((np.array(up) - down) / 2e-5, ddof=1)
    assert statistic(c, outcome_of(c, c.w, method)).se == pytest.approx(math.sqrt(variance), rel=1e-5)


@pytest.mark.parametrize("c", [1, 3], indirect=True)
def test_the_scale_of_the_weights_changes_no_rate_ratio_or_interval(c):
    statistics = [it for name, (_, it) in LINEARISED.items() if name not in ("total", "more people")] + [
        lambda c, it: stats.royston_d(c.risk, it).d,
        lambda c, it: stats.log_rank(c.rule, it),
        lambda c, it: stats.hosmer_lemeshow(c.risk, it, 3),
        lambda c, it: stats.smooth_calibration(c.risk, it).e90,
        lambda c, it: stats.match_number(c.risk, c.rule, it.survey).threshold,
        lambda c, it: stats.match_sensitivity(c.risk, it, 0.5).threshold,
    ]
    for statistic in statistics:
        first, *others = (statistic(c, outcome_of(c, c.w * factor)) for factor in (1, 1e-7 / 3, 1e9 / 7))
        assert math.isfinite(first.estimate)
        for it in others:
            assert [it.estimate, it.se, it.low, it.high, it.p] == pytest.approx(
                [first.estimate, first.se, first.low, first.high, first.p], rel=1e-6, nan_ok=True
            )


@pytest.mark.parametrize("c", [0, 1], indirect=True)
def test_the_bootstrap_is_seeded_and_gives_the_variance_of_a_total(c):
    def total(rows, outcome):
        return outcome.person_weights @ c.rule[rows]

    drawn = stats.bootstrap(total, c.outcome, 1500, seed=3)
    assert list(stats.bootstrap(total, c.outcome, 20, seed=3)) == list(drawn[:20])
    # Three standard errors of a standard deviation from 1,500.
    assert drawn.std() == pytest.approx(stats.number_selected(c.rule, c.outcome.survey).se, rel=0.055)


def test_mann_whitney_counts_every_pair_and_allows_for_ties(c):
    pairs = wins(c.risk)[c.case][:, ~c.case]
    # The variance of a sum of ranks drawn without replacement.
    variance = pairs.size * wins(c.risk).sum(axis=1).var(ddof=1) / c.risk.size
    z = max(abs(pairs.sum() - pairs.size / 2) - 0.5, 0) / math.sqrt(variance)
    test = stats.mann_whitney(c.risk[c.case], c.risk[~c.case])
    assert (test.estimate, test.p) == pytest.approx((pairs.mean(), 2 * NormalDist().cdf(-z)))


def test_fishers_test_adds_up_the_tables_that_are_as_rare(c):
    table = crosstab(c.case, c.rule).count
    (first_row, second_row), first_column = table.sum(axis=1), table[:, 0].sum()
    ways = [math.comb(first_row, cell) * math.comb(second_row, first_column - cell) for cell in range(first_column + 1)]
    seen = table[0, 0]
    as_rare = sum(count for count in ways if count <= ways[seen])
    assert stats.compare_counts(table).p == pytest.approx(as_rare / sum(ways))
    beyond = ways[seen:] if seen > first_row * first_column / table.sum() else ways[: seen + 1]
    assert stats.compare_counts(table, "fisher_one_sided").p == pytest.approx(sum(beyond) / sum(ways))


def test_ranks_give_what_their_scores_give(c):
    ranks = np.unique(c.risk, return_inverse=True)[1].astype(np.uint32)
    for statistic in (stats.auc, stats.harrell_c, stats.pr_auc):
        assert statistic(ranks, c.outcome).estimate == statistic(c.risk, c.outcome).estimate
