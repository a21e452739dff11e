"""Censoring estimated within groups. In R, `d` is `cohort(8000)`, with status = lung_cancer + 2 * death.

by_stratum = function(d, g, t = 6) {
  x = timepoints(cmprsk::cuminc(d$followup_years, d$status, g), t); p = c(table(g)) / nrow(d); k = seq_along(p)
  risk = sum(p * x$est[k]); c(risk, sqrt(sum(p^2 * x$var[k]) + sum(p * (x$est[k] - risk)^2) / nrow(d))) }
"""

import numpy as np
import pytest
from lost_to_follow_up import cohort

import lungrisk
from lungrisk import stats
from lungrisk.stats.censoring import check_censoring

PEOPLE = cohort(8000)
RISK = PEOPLE["risk"].to_numpy()
IS_CURRENT = (PEOPLE["smoking_status"] == "current").to_numpy().astype(np.intp)
IS_MALE = (PEOPLE["sex"] == "male").to_numpy()


def outcome(groups=IS_CURRENT, survey=None):
    events, times, deaths = PEOPLE["lung_cancer"], PEOPLE["followup_years"], PEOPLE["death"]
    return stats.Outcome(events, times, horizon=6, competing=deaths, censoring_groups=groups, survey=survey)


def check(observed, risk, se):
    assert observed.estimate == pytest.approx(risk, rel=1e-9)
    # cuminc's variance has a correction for small samples and ties.
    assert observed.se == pytest.approx(se, rel=3e-3)


def test_observed_risks_are_those_of_cuminc_by_stratum():
    # by_stratum(d, d$smoking_status); with paste(smoking_status, sex); of the men; and with t = 3
    check(outcome().observed_risk(), 0.105761006843, 0.004956880541)
    check(outcome(2 * IS_CURRENT + IS_MALE).observed_risk(), 0.105875753057, 0.004963568667)
    check(outcome().observed_risk(IS_MALE), 0.097989514486, 0.006670673157)
    check(outcome().take(IS_MALE).observed_risk(), 0.097989514486, 0.006670673157)
    assert outcome().risk_curve(slice(None))[(outcome().event_times <= 3).sum()] == pytest.approx(0.052127380758)
    assert np.average(outcome().is_case, weights=outcome().weights) == pytest.approx(0.105761006843)


def test_auc_and_brier_score_are_those_of_score():
    # Score(list(d$risk), Hist(followup_years, status) ~ strat(smoking_status), data = d, times = 6, cause = 1,
    #       cens.model = "cox", conservative = TRUE). Its weights are exp(-hazard), not Kaplan-Meier's.
    auc = stats.auc(RISK, outcome())
    assert (auc.estimate, auc.se) == pytest.approx((0.7454306551, 0.01129275022), abs=2e-4)
    assert stats.brier(RISK, outcome()).score.estimate == pytest.approx(0.08779396526, abs=1e-4)


def test_a_weight_of_two_is_two_people():
    rows = np.append(np.arange(8000), np.flatnonzero(IS_MALE))
    weighted = outcome(survey=stats.Survey(1.0 + IS_MALE))
    assert weighted.observed_risk().estimate == pytest.approx(outcome().take(rows).observed_risk().estimate)
    assert stats.auc(RISK, weighted).estimate == pytest.approx(stats.auc(RISK[rows], outcome().take(rows)).estimate)


def test_the_check_crosses_fifths_of_risk_with_the_strata():
    # by_stratum(d, paste(d$smoking_status, cut(d$risk, quantile(d$risk, 0:5 / 5, type = 1), include.lowest = TRUE)))
    checked = check_censoring(RISK, outcome(None), IS_CURRENT)
    assert checked.eo.estimate == pytest.approx(RISK.mean() / 0.105079796478)
    # timepoints(cuminc(d$followup_years, d$status), 6)
    assert checked.change.estimate == pytest.approx(0.08359108209 / 0.105079796478)


def test_the_error_of_the_change_is_that_of_the_bootstrap():
    def change(rows, drawn):
        return check_censoring(RISK[rows], drawn, IS_CURRENT[rows]).change.estimate

    resampled = stats.bootstrap(change, outcome(None), 200)
    assert check_censoring(RISK, outcome(None), IS_CURRENT).change.se == pytest.approx(resampled.std(), rel=0.15)


def test_a_group_that_nobody_is_followed_in_is_refused():
    with pytest.raises(lungrisk.InputError, match="Nobody in the censoring group 7 is followed as far as"):
        stats.Outcome([1, 0, 1, 0], [1, 6, 1, 2], horizon=6, censoring_groups=[3, 3, 7, 7])
    # Where nobody is censored, nobody need be stood for.
    assert stats.Outcome([1, 0, 1], [1, 6, 1], horizon=6, censoring_groups=[3, 3, 7]).observed_risk().events == 2


def test_a_few_people_who_are_not_followed_keep_the_weights_of_their_groups():
    # The second person's weight passes to the third and fourth, who weigh 1.5 each.
    small = stats.Outcome([1, 0, 1, 0, 0], [1, 2, 3, 6, 6], horizon=6, censoring_groups=[0, 0, 0, 0, 1])
    assert small.observed_risk([1, 1, 1, 0, 1]).estimate == pytest.approx(2.5 / 3.5)
    assert small.risk_curve(np.array([0, 1, 2, 4])) == pytest.approx([0, 1 / 3.5, 2.5 / 3.5])
