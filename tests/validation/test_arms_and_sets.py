"""The table that compares arms, and the results of each imputed set."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

import lungrisk

OPTIONS = {"models": "plcom2012", "outcome": "lung_cancer", "assume": "reference"}


@pytest.fixture(scope="module")
def trial():
    people = lungrisk.simulate(preset="nlst", n=2000, missing="none", seed=2)
    # Older people are more often screened, so that the arms differ.
    is_screened = np.random.default_rng(0).uniform(size=people.height) < (people["age"].to_numpy() - 20) / 80
    return people.with_columns(arm=np.where(is_screened, "screened", "control"))


@pytest.fixture(scope="module")
def with_gaps(trial):
    return trial.with_columns(pl.when(pl.int_range(pl.len()) % 4 > 0).then("cigarettes_per_day")).drop("pack_years")


def test_two_arms_are_described_side_by_side_and_tested(trial):
    validation = lungrisk.validate(trial, cohort="arm", **OPTIONS)
    table = validation.tables["cohort_arms"]
    assert set(table["cohort"]) == {"combined (synthetic)"}
    control, screened = trial.filter(arm="control"), trial.filter(arm="screened")

    ages = table.filter(variable="age")
    assert ages.filter(group="arm=screened")["mean"].item() == pytest.approx(screened["age"].mean())
    assert ages.filter(group="arm=control")["people"].item() == control.height
    assert ages["p"].drop_nulls().item() == pytest.approx(stats.mannwhitneyu(control["age"], screened["age"]).pvalue)

    sexes = [[(arm["sex"] == sex).sum() for sex in ("female", "male")] for arm in (control, screened)]
    assert table.filter(variable="sex")["p"].drop_nulls().item() == pytest.approx(stats.fisher_exact(sexes).pvalue)
    assert "p compares the two groups" in validation._repr_html_()


def test_an_arm_too_small_to_describe_hides_the_others_too(trial):
    """Otherwise it would be everyone less the others."""
    people = trial.with_columns(arm=pl.when(pl.int_range(pl.len()) < 4).then(pl.lit("pilot")).otherwise("arm"))
    assert "cohort_arms" not in lungrisk.validate(people, cohort="arm", **OPTIONS).tables


@pytest.mark.parametrize(("by", "subgroup"), [(None, "all"), ("sex", "sex=female")])
def test_rubins_rules_on_the_saved_sets_give_the_pooled_result(with_gaps, by, subgroup):
    validation = lungrisk.validate(with_gaps, imputations=3, by=by, **OPTIONS)
    sets = validation.tables["imputed_sets"].filter(metric="eo", model="plcom2012_6y")
    if by:
        sets = sets.filter(subgroup=subgroup)
    assert sets["imputation"].to_list() == [1, 2, 3]
    logs, variances = sets["estimate"].log(), (sets["se"] / sets["estimate"]) ** 2
    assert logs.var() > 0

    pooled = validation.results.filter(metric="eo", model="plcom2012_6y", subgroup=subgroup).row(0, named=True)
    assert pooled["estimate"] == pytest.approx(math.exp(logs.mean()))
    assert pooled["se"] / pooled["estimate"] == pytest.approx(math.sqrt(variances.mean() + (1 + 1 / 3) * logs.var()))


def test_min_cell_leaves_out_the_exact_results_of_each_set(with_gaps):
    assert "imputed_sets" not in lungrisk.validate(with_gaps, imputations=2, by="sex", min_cell=10, **OPTIONS).tables
