"""What reaches a fit, and what is said of it: weights, clusters, the horizon, the outcome in imputation, optimism."""

import gc

import numpy as np
import polars as pl
import pytest
from by_hand import ALONE, breslow_hazard, cohort, cox_fit
from scipy.stats import mannwhitneyu

import lungrisk
from lungrisk.development import optimism
from lungrisk.development.training import TrainingData

ROW = pl.int_range(pl.len())
HELD_OUT = {"holdout_where": "test"}


def follow_up(rows):
    return rows["followup_years"].to_numpy(), rows["lung_cancer"].to_numpy() == 1


def with_risks():
    """A model's risks as a column; and nobody is censored before 7 years."""
    time = pl.when(pl.col("lung_cancer") == 1).then("followup_years").otherwise(7)
    risk = (pl.col("smoking_years") * pl.col("cigarettes_per_day")).sqrt() / 400
    return cohort().select("age", "lung_cancer", "test", followup_years=time, risk=risk)


def test_weights_reach_the_coefficients_and_the_baseline():
    rows = cohort().with_columns(weight=1.0 + 3 * ((pl.col("age") > 62) & (pl.col("lung_cancer") == 0)))
    options = {"weights": "weight", "ties": "breslow"}
    model = lungrisk.develop(rows, recipe="cox", predictors="age,bmi", **options, **ALONE, **HELD_OUT).model
    training = rows.filter(~pl.col("test"))
    x, weights = training.select("age", "bmi").to_numpy(), training["weight"].to_numpy()
    coefficients, _ = cox_fit(x, *follow_up(training), weights)
    hazard = breslow_hazard(x @ coefficients - model["centre"], *follow_up(training), 6, weights)
    assert list(model["coefficients"].values()) == pytest.approx(coefficients, rel=1e-5)
    assert model["baseline_survival"]["6"] == pytest.approx(np.exp(-hazard), rel=1e-5)


def test_weights_reach_a_recalibrated_level():
    rows = with_risks().with_columns(weight=1.0 + 9 * (pl.col("risk") > 0.09))
    model = lungrisk.recalibrate(rows, models="column:risk@6", weights="weight", criteria=[], **HELD_OUT).model
    training = rows.filter(~pl.col("test"))
    time, is_case = follow_up(training)
    risks = 1 - (1 - training["risk"].to_numpy()) ** np.exp(model["intercept"])
    expected, observed = np.average([risks, is_case & (time <= 6)], axis=1, weights=training["weight"])
    assert expected == pytest.approx(observed, rel=1e-6)


def test_weights_reach_a_likelihood():
    """Where the cases count double, the observed doubles and the expected grows by only their small share of it."""
    rows = cohort().head(600)
    plain, doubled = (
        lungrisk.develop(rows.with_columns(weight=weight), recipe="tsce", weights="weight", **ALONE, **HELD_OUT)
        .tables["coefficients"]
        .filter(term="multiplier")["estimate"]
        .item()
        for weight in (pl.lit(1.0), 1.0 + pl.col("lung_cancer"))
    )
    assert 1.6 < doubled / plain < 2


def test_copies_of_a_person_in_one_cluster_add_no_precision():
    rows = cohort().with_columns(family=ROW)
    copies = pl.concat([rows, rows, rows, rows])
    built = lungrisk.develop(copies, recipe="cox", predictors="age", cluster="family", **ALONE, **HELD_OUT)
    training = rows.filter(~pl.col("test"))
    _, variance = cox_fit(training.select("age").to_numpy().astype(float), *follow_up(training))
    # Without the clusters it would be half.
    assert built.tables["coefficients"]["se"].item() == pytest.approx(np.sqrt(variance.item()), rel=0.1)


def test_a_recalibrated_slope_rests_only_on_events_within_the_horizon():
    rows = with_risks()
    options = {"level": "slope", "method": "km", "criteria": []}
    model = lungrisk.recalibrate(rows, models="column:risk@3", **options, **HELD_OUT).model
    training = rows.filter(~pl.col("test"))
    time, is_case = follow_up(training)
    log_hazard = np.log(-np.log1p(-training["risk"].to_numpy()))
    (slope,), _ = cox_fit(log_hazard[:, None], time, is_case & (time <= 3))
    assert model["slope"] == pytest.approx(slope, rel=1e-5)
    assert np.exp(model["intercept"]) == pytest.approx(breslow_hazard(slope * log_hazard, time, is_case, 3), rel=1e-4)


def test_imputation_keeps_a_markers_effect():
    """Drawn without the outcome, the missing half would halve its coefficient."""
    rows = cohort().with_columns(marker=pl.col("lung_cancer") + np.random.default_rng(0).normal(size=cohort().height))
    half = rows.with_columns(marker=pl.when(pl.col("test") | (ROW % 2 == 0)).then("marker"))
    built = lungrisk.develop(half, recipe="cox", predictors="marker", imputations=5, **ALONE, **HELD_OUT)
    recorded = half.filter(~pl.col("test")).drop_nulls("marker")
    (coefficient,), _ = cox_fit(recorded.select("marker").to_numpy(), *follow_up(recorded))
    assert built.model["coefficients"]["marker"] == pytest.approx(coefficient, rel=0.2)


def test_the_bootstrap_measures_performance_at_the_horizon(monkeypatch):
    measured, performance = [], optimism.performance
    monkeypatch.setattr(optimism, "performance", lambda *given: measured.append(performance(*given)) or measured[-1])
    rows = with_risks()
    lungrisk.recalibrate(rows, models="column:risk@4", holdout=0, resamples=20, criteria=[])
    time, is_case = follow_up(rows)
    is_case &= time <= 4
    cases, others = rows["risk"].filter(is_case), rows["risk"].filter(~is_case)
    apparent = measured[0]
    assert apparent["auc"] == pytest.approx(mannwhitneyu(cases, others).statistic / len(cases) / len(others))
    assert apparent["eo"] == pytest.approx(1)


@pytest.mark.parametrize(("recipe", "options"), [("cox", {"resamples": 20}), ("owl", {"tune": False})])
def test_the_correction_for_optimism_takes_away_what_noise_gained(recipe, options, monkeypatch):
    monkeypatch.setattr("lungrisk.development.recipes.boosting._MOST_ROUNDS", 10)
    noise = pl.DataFrame(np.random.default_rng(0).normal(size=(600, 12)), schema=[f"noise{n}" for n in range(12)])
    rows = cohort().select("lung_cancer", "followup_years").head(600).hstack(noise)
    built = lungrisk.develop(rows, recipe=recipe, predictors=noise.columns, holdout=0, **options, **ALONE)
    auc = built.tables["optimism"].filter(metric="auc").row(0, named=True)
    assert auc["apparent"] > 0.56
    assert auc["corrected"] < auc["apparent"] - 0.04


def test_the_cause_of_failed_resamples_is_given_whole():
    """Only two cases are at St. Mary, so some resamples have none."""
    is_there = (pl.col("lung_cancer").cum_count().over("lung_cancer") <= 2) | (
        (pl.col("lung_cancer") == 0) & (ROW % 20 == 0)
    )
    rows = cohort().head(600).with_columns(clinic=pl.when(is_there).then(pl.lit("St. Mary")).otherwise(pl.lit("other")))
    built = lungrisk.develop(rows, recipe="cox", predictors="age,clinic = 'St. Mary'", holdout=0, resamples=20, **ALONE)
    cause = "there is no case among the training people with clinic = 'St. Mary', so its hazard ratio would be 0."
    assert any(note.endswith(f"within a resample: {cause}") for note in built.model["notes"])


def test_a_fit_leaves_no_people_in_a_reference_cycle():
    """The command line seldom searches for cycles, so a bootstrap would otherwise hold every resample."""
    people = lungrisk.simulate("nlst", 1500, missing="none")

    def in_memory():
        return sum(type(thing) is TrainingData for thing in gc.get_objects())

    gc.collect()
    before = in_memory()
    gc.disable()
    try:
        lungrisk.develop(people, recipe="cox", predictors="age", models=[], resamples=20)
        assert in_memory() == before
    finally:
        gc.enable()
