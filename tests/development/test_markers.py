"""What `recalibrate --add` says that a marker adds.

In R, `d` is `marker_cohort()`, with `status <- lung_cancer + 2 * death`, `y <- status == 1`, and `w` the inverse of
the Kaplan-Meier chance of being uncensored at `pmin(followup_years, 6)`, or 0 if censored before 6 years.
"""

import numpy as np
import polars as pl
import pytest
from development.marker_cohort import marker_cohort

import lungrisk
from lungrisk import stats
from lungrisk.development import markers
from lungrisk.results import marker_metrics
from lungrisk.results.table import checked_results
from lungrisk.stats.added_value import PairedRisks, net_benefit_difference
from lungrisk.stats.resampling import cross_validation_folds

COHORT = marker_cohort()
HELD_OUT = {"holdout_where": "site IN ('north', 'south')"}
NOBODY_HELD_OUT = {"holdout": 0, "resamples": 20}


def recalibrated(cohort=COHORT, **options):
    return lungrisk.recalibrate(cohort, models="column:published", horizon=6, **options)


def beside_held_out(held_out):
    return pl.concat([COHORT.with_columns(site=pl.lit("east")), held_out.with_columns(site=pl.lit("north"))])


def result(fit, metric, subgroup="all"):
    return fit.results.filter(metric=metric, subgroup=subgroup).row(0, named=True)


def outcome_of(cohort):
    return stats.Outcome(cohort["lung_cancer"], cohort["followup_years"], horizon=6, competing=cohort["death"])


def expit(values):
    return 1 / (1 + np.exp(-values.to_numpy()))


@pytest.fixture(scope="module")
def risks():
    """a <- plogis(-2.5 + .8 * d$score + .06 * d$prs); b <- plogis(-2.4 + .75 * d$score)"""
    with_marker = expit(-2.5 + 0.8 * COHORT["score"] + 0.06 * COHORT["prs"])
    return PairedRisks(with_marker, expit(-2.4 + 0.75 * COHORT["score"]), outcome_of(COHORT))


def test_paired_differences_are_those_of_r(risks):
    found = checked_results(markers.differences(risks, 0.1))
    # riskRegression::Score(list(b = b, a = a), Hist(followup_years, status) ~ 1, d, times = 6, cause = 1)
    auc, brier = found[marker_metrics.AUC_DIFFERENCE], found[marker_metrics.BRIER_DIFFERENCE]
    assert (auc.estimate, brier.estimate) == pytest.approx((0.0544606254, -0.00396622824), rel=1e-7)
    # Score also allows for estimating the censoring weights.
    assert (auc.se, brier.se) == pytest.approx((0.0107960758, 0.00103257208), rel=2e-3)
    # mean(k) * (r - (1 - r) / 9), where k <- a >= .1 and r is survfit's Aalen-Johansen risk in d[k, ]; less that of b
    assert found[marker_metrics.NET_BENEFIT_DIFFERENCE].estimate == pytest.approx(0.00924152384)
    # sum(w * y * (rank(-a) <= sum(b >= .1))) - sum(w * y * (b >= .1))
    assert found[marker_metrics.EXTRA_CASES].estimate == pytest.approx(24.0631729)


def test_the_error_of_net_benefit_by_hand():
    """Of 100 people, 3 cases move up and 8 non-cases down. At 20%, each gains 1 or 1/4, and 2 cases are made up."""
    person = np.arange(100)
    with_marker, without_marker = (person < 3) | (person >= 50), person >= 42
    outcome = stats.Outcome((person < 10) | (person >= 90))
    gain = net_benefit_difference(PairedRisks(0.3 * with_marker, 0.3 * without_marker, outcome), 0.2)
    assert (gain.estimate, gain.se) == pytest.approx((0.05, (3 + 8 / 16 - 100 * 0.05**2 + 2) ** 0.5 / 100))


@pytest.mark.parametrize(
    ("of_cases", "cells"),
    [
        (True, [82.5081192, 44.7708507, 21.8249177, 173.7613532]),
        (False, [1467.340071, 240.63285, 289.242338, 679.9195]),
    ],
)
def test_reclassification_allows_for_censoring(risks, of_cases, cells):
    """xtabs(w ~ (a >= .1) + (b >= .1) + y)"""
    found = [row.estimate for row in markers.reclassified(risks, 0.1, of_cases=of_cases).values()]
    assert found == pytest.approx([*cells, (cells[1] - cells[2]) / sum(cells)])


def test_odds_ratios_and_their_test_are_those_of_r():
    """glm(y ~ qlogis(published) + prs + site, binomial, d, weights = w), with the sandwich variance."""
    fit = recalibrated(add="prs,site", **NOBODY_HELD_OUT)
    assert result(fit, "marker_ratio_per_sd", "term=prs")["estimate"] == pytest.approx(1.84860483)
    assert result(fit, "marker_ratio", "term=site = 'north'")["estimate"] == pytest.approx(0.915339663)
    assert result(fit, "marker_wald")["estimate"] == pytest.approx(86.9055615, rel=1e-5)
    assert "Adding prs and site improves discrimination" in str(fit)
    assert "coefficient (log odds ratio)" in str(fit)


def test_hazard_ratios_and_their_test_are_those_of_r():
    """coxph(Surv(pmin(followup_years, 6), lung_cancer) ~ log(-log(1 - published)) + prs + noise, d)"""
    fit = recalibrated(beside_held_out(COHORT), add="prs,noise", method="km", **HELD_OUT)
    ratio = result(fit, "marker_ratio_per_sd", "term=prs")
    assert [ratio[key] for key in ("estimate", "low", "high")] == pytest.approx([1.69822945, 1.51155843, 1.90795355])
    assert result(fit, "marker_wald")["estimate"] == pytest.approx(79.7163977, rel=1e-5)
    assert "hazard ratio" in str(fit)
    assert "the hazard ratio in the training people" in str(fit)
    assert "coefficient (log hazard ratio)" in str(fit)
    assert "The model with the marker minus the model without it, in the people held out." in str(fit)


def test_the_rival_is_recalibrated_on_the_training_people_alone():
    held_out = marker_cohort(seed=2)
    fit = recalibrated(beside_held_out(held_out), add="prs", **HELD_OUT)
    logit = (held_out["published"] / (1 - held_out["published"])).log()
    # coef(glm(y ~ qlogis(published), binomial, d, weights = w))
    rival = expit(-0.106953975 + 0.436225013 * logit)
    model = fit.model
    new = expit(model["intercept"] + model["slope"] * logit + model["coefficients"]["prs"] * held_out["prs"])
    brier = [stats.brier(risk, outcome_of(held_out)).score.estimate for risk in (new, rival)]
    assert result(fit, "marker_brier_difference")["estimate"] == pytest.approx(brier[0] - brier[1], rel=1e-5)


@pytest.mark.parametrize("split", [HELD_OUT, NOBODY_HELD_OUT])
def test_noise_gains_nothing_where_the_published_model_is_badly_calibrated(split):
    fit = recalibrated(add="noise", criteria="old: age >= 68", **split)
    assert fit.results.filter(model="published_6y", metric="eo", subgroup="all")["high"][0] < 0.3
    for metric in ("auc_difference", "brier_difference"):
        difference = result(fit, f"marker_{metric}")
        assert difference["low"] < 0 < difference["high"]
    for metric in ("net_benefit_difference", "extra_cases"):
        assert result(fit, f"marker_{metric}")["low"] < 0
    assert "Adding noise shows no gain" in str(fit)


def test_many_markers_of_noise_look_better_only_to_their_own_training_people():
    noise = pl.DataFrame(np.random.default_rng(3).normal(size=(1500, 20)), schema=[f"m{n}" for n in range(20)])
    fit = recalibrated(COHORT.head(1500).hstack(noise), add=noise.columns, **NOBODY_HELD_OUT)
    apparent = fit.results.filter(metric="auc_difference", model="published_recalibrated_6y")["estimate"]
    assert apparent.min() > 0 > result(fit, "marker_auc_difference")["estimate"]


def test_a_rule_can_state_the_threshold():
    fit = recalibrated(add="prs", criteria="high: published_recalibrated_no_marker_6y >= 0.1", **HELD_OUT)
    assert result(fit, "marker_threshold")["estimate"] == 0.1


def test_imputed_sets_are_pooled():
    with_gaps = COHORT.with_columns(prs=pl.when(pl.int_range(pl.len()) % 3 > 0).then("prs"))
    fit = recalibrated(with_gaps, add="prs", criteria="old: age >= 68", imputations=3, **HELD_OUT)
    moved = result(fit, "moved_up", "outcome=cases")
    assert moved["n"] == COHORT["site"].is_in(["north", "south"]).sum()
    assert moved["imputed_min"] < moved["estimate"] < moved["imputed_max"]
    rivals = fit.results.filter(metric="auc_difference", model="published_recalibrated_6y")["estimate"]
    assert result(fit, "marker_auc_difference")["estimate"] == pytest.approx(rivals[0])


def test_min_cell_withholds_a_small_cell_and_rounds_the_rest(tmp_path):
    fit = recalibrated(add="prs", criteria="old: age >= 70", min_cell=10, output=tmp_path, **HELD_OUT)
    assert result(fit, "moved_down", "outcome=cases")["estimate"] is None
    assert result(fit, "moved_up", "outcome=cases")["events"] % 5 == 0
    opening, _, rest = (tmp_path / "report.html").read_text().partition("<h2>")
    assert "Adding prs improves discrimination" in opening
    assert "<td>withheld</td>" in rest


def test_folds_keep_clusters_whole_and_share_the_cases():
    is_case, random = np.arange(200) < 40, np.random.default_rng(1)
    assert np.bincount(cross_validation_folds(is_case, None, 10, random), is_case).tolist() == [4] * 10
    folds = cross_validation_folds(is_case, np.arange(200) // 4, 10, random).reshape(-1, 4)
    assert (folds == folds[:, :1]).all()


def test_the_thirds_are_those_of_the_added_terms_alone():
    held_out = marker_cohort(1500, seed=2)
    fit = recalibrated(beside_held_out(held_out), add="prs,noise", method="binary", **HELD_OUT)
    weight_of = fit.model["coefficients"]
    score = weight_of["prs"] * pl.col("prs") + weight_of["noise"] * pl.col("noise")
    thirds = {"risk_group": pl.col("published"), "marker_third": score}
    by_hand = (
        held_out.with_columns(**{name: (values.rank("ordinal") + 499) // 500 for name, values in thirds.items()})
        .group_by(*thirds)
        .agg(pl.col("lung_cancer").mean())
        .sort(*thirds)
    )
    assert fit.tables["marker_thirds"]["observed_risk"].to_list() == pytest.approx(by_hand["lung_cancer"].to_list())
