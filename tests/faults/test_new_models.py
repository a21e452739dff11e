"""What `develop` and `recalibrate` say of a run, and what their files give away."""

import json
import re

import numpy as np
import polars as pl
import pytest

import lungrisk
from lungrisk.development.rounding import Cuts, covering_range

ALONE = {"models": [], "criteria": []}
ROW = pl.int_range(pl.len())


@pytest.fixture(scope="module")
def cohort():
    return lungrisk.simulate("plco", 4000, missing="none")


def page_of(built, tmp_path):
    return (built.save(tmp_path).parent / "report.html").read_text(encoding="utf-8")


def test_the_miners_are_all_used_whatever_the_seed(real_data):
    miners = real_data / "cohorts/uranium_miners_1965.csv.gz"
    options = {"recipe": "cox", "predictors": "age,radon_wlm", "resamples": 20, **ALONE}
    first, second = (lungrisk.develop(miners, seed=seed, **options) for seed in (1, 2))
    assert first.model == second.model
    assert "trained on 3,061 people" in str(first)
    assert "Beside other models" not in str(first)
    assert "Corrected for optimism: Harrell's C" in str(first)


@pytest.mark.parametrize(("people", "held_out"), [(800, False), (1200, True)])
def test_a_quarter_is_held_out_only_if_it_has_100_cases(people, held_out):
    """Two in five are cases, so a quarter has about 80 or 120."""
    rows = pl.select(risk=0.3 + pl.int_range(people) % 7 / 50).with_columns(lung_cancer=ROW % 5 < 2)
    built = lungrisk.recalibrate(rows, models="column:risk@6", method="binary", criteria=[], resamples=20)
    assert ("held out" in built.tables["training_flow"]["step"]) == held_out
    assert ("optimism" in built.tables) != held_out


def test_cases_that_cannot_be_judged_do_not_count_towards_the_100():
    rows = pl.select(risk=pl.when(pl.int_range(1200) % 2 == 0).then(0.3 + pl.int_range(1200) % 7 / 50))
    rows = rows.with_columns(lung_cancer=ROW % 5 < 2)
    built = lungrisk.recalibrate(rows, models="column:risk@6", method="binary", criteria=[], resamples=20)
    assert "optimism" in built.tables
    assert "50.0% of the people meant for training are left out" in str(built)


def test_a_small_test_set_and_a_mostly_imputed_marker_are_said_first(cohort, tmp_path):
    rows = cohort.with_columns(crp=pl.when(ROW % 100 < 7).then(pl.col("bmi") + ROW % 3))
    options = {"holdout_where": "age < 60", "imputations": 2, **ALONE}
    built = lungrisk.develop(rows, recipe="cox", predictors="age,crp", **options)
    share = rows.filter(pl.col("age") >= 60)["crp"].is_null().mean()
    for text in (str(built), page_of(built, tmp_path).partition("<h2")[0]):
        assert f"rests on the imputation: crp ({share:.1%})" in text
        assert re.search(r"judged on only \d+ held-out cases", text)


def test_the_methods_are_those_of_the_run_and_each_fact_has_one_figure(cohort, tmp_path):
    # Everyone has a twin who differs only in noise, so its coefficient is 0.
    rows = pl.concat(cohort.drop("id").head(2000).with_columns(noise=value) for value in (0, 1))
    options = {"select": "backward", "shrink": True, "resamples": 20, "seed": 3, **ALONE}
    built = lungrisk.develop(rows, recipe="cox", predictors="age,pack_years,noise", **options)
    methods, optimism = page_of(built, tmp_path).partition(">Methods</h2>")[2], built.tables["optimism"]
    slope = optimism.filter(metric="cox_slope").row(0, named=True)
    # A Cox model's own linear predictor has a slope of 1 in the people it was fitted to.
    assert slope["apparent"] == pytest.approx(1, abs=1e-5)
    assert built.model["coefficients"]["age"] == pytest.approx(
        slope["corrected"] * built.tables["coefficients"]["estimate"][0]
    )
    for said in ("dropped noise.", f"coefficients by {slope['corrected']:.3f}", "second Cox model", "held nobody out"):
        assert said in methods
    auc = built.results.filter(metric="auc", subgroup="all")["estimate"].item()
    assert optimism.filter(metric="auc")["apparent"].item() == auc


def test_a_cut_lies_between_values_and_parts_the_same_people():
    cuts = Cuts(np.array([20.1, 20.2, np.nan, 31.3]))
    moved = [cuts.between_values(cut) for cut in (20.1, 20.2, 31.3, 62.60001)]
    assert moved == [-1e30, 20.15, 25.75, 1e30]


def test_a_range_ends_on_a_value_only_if_many_share_it():
    assert covering_range(np.array([55.0] * 10 + [60, 97])) == [55, 100]
    assert covering_range(np.array([55.0, 60, 100])) == [50, 105]


def test_a_model_file_lists_no_rare_label(cohort):
    job = pl.when(ROW == 0).then(pl.lit("astronaut")).when(ROW % 2 == 0).then(pl.lit("miner")).otherwise(pl.lit("vet"))
    built = lungrisk.develop(
        cohort.with_columns(job=job), recipe="cox", predictors="age,job = 'miner'", holdout=0.25, **ALONE
    )
    assert built.model["variables"]["job"]["levels"] == ["miner", "vet"]
    assert "astronaut" not in json.dumps(built.model) + str(built.tables["training"].rows())
