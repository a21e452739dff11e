"""Where many die first, each recipe's risks are real probabilities."""

import json
from functools import cache

import numpy as np
import polars as pl
import pytest
from by_hand import ALONE

import lungrisk
from lungrisk.development.recipes import boosting
from lungrisk.report.equation import equation

HORIZON = 6
OPTIONS = {
    "cox": {"predictors": "age,sex,smoking_years"},
    "hunt": {"predictors": "age,sex,pack_years", "shrink": False},
    "canpredict": {},
    "owl": {"tune": False},
    "tsce": {},
    "knoke": {},
}


def cancer_rate(smoking_years, cigarettes):
    return 0.04 * np.exp(0.04 * (smoking_years - 42)) * (cigarettes / 20) ** 0.6


@cache
def frail_cohort():
    """Nearly half die of other causes within six years, the old and the men sooner. Nobody is censored before seven."""
    size, random = 3000, np.random.RandomState(1)
    age = random.randint(55, 80, size)
    is_male, is_former = random.rand(2, size) < 0.5
    quit_years = np.where(is_former, random.randint(1, 15, size), 0)
    smoking_years = age - quit_years - random.randint(14, 30, size)
    cigarettes = random.randint(5, 40, size)
    cancer = random.exponential(1 / cancer_rate(smoking_years, cigarettes))
    death = random.exponential(1 / (0.1 * np.exp(0.07 * (age - 67) + 0.4 * is_male)))
    time = np.minimum(np.minimum(cancer, death), 7)
    return pl.DataFrame(
        {
            "age": age,
            "sex": np.where(is_male, "male", "female"),
            "smoking_status": np.where(is_former, "former", "current"),
            "cigarettes_per_day": cigarettes,
            "smoking_years": smoking_years,
            "quit_years": quit_years,
            "lung_cancer": (cancer == time).astype(int),
            "followup_years": time,
            "death": (death == time).astype(int),
            "death_followup_years": time,
            "test": np.arange(size) < 200,
        }
    )


def developed(rows, recipe, **options):
    return lungrisk.develop(rows, recipe=recipe, holdout_where="test", **OPTIONS[recipe] | ALONE | options)


def stored(built, folder):
    (folder / "model.json").write_text(json.dumps(built.model))
    return folder / "model.json"


def risks(rows, model_file, horizon=HORIZON):
    return lungrisk.score(rows, models=f"{model_file}@{horizon}", criteria=[])[:, -2].to_numpy()


def aalen_johansen(rows, horizon=HORIZON):
    """Without censoring, it is the plain share."""
    return ((rows["lung_cancer"] == 1) & (rows["followup_years"] <= horizon)).mean()


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr(boosting, "_MOST_ROUNDS", 15)
    monkeypatch.setitem(boosting._FIXED, "nthread", 1)


@pytest.fixture
def training():
    return frail_cohort().filter(~pl.col("test"))


@pytest.mark.parametrize("recipe", OPTIONS)
def test_expected_equals_observed_where_many_die_first(recipe, training, tmp_path):
    built = developed(frail_cohort(), recipe)
    predicted = risks(training, stored(built, tmp_path))
    assert predicted.mean() / aalen_johansen(training) == pytest.approx(1, abs=0.03)
    # One rate of death for everyone would be right overall, and too high in the old.
    is_old = training["age"] >= 70
    assert predicted[is_old].mean() / aalen_johansen(training.filter(is_old)) == pytest.approx(1, abs=0.12)
    assert built.tables["other_death_coefficients"]["term"][0] == "age"
    assert "DEATH FROM ANOTHER CAUSE\nM = " in equation(built.model)


@pytest.mark.parametrize("recipe", ["hunt", "knoke"])
def test_km_repeats_the_paper(recipe, training, tmp_path):
    built = developed(frail_cohort(), recipe, method="km")
    assert risks(training, stored(built, tmp_path)).mean() > 1.3 * aalen_johansen(training)
    # The event's own hazard is the same by either method.
    competing = developed(frail_cohort(), recipe).model
    assert {key for key in competing if competing[key] != built.model.get(key)} == {"other_death", "notes"}
    assert "do not compete" in str(built)


def test_hunts_risks_are_those_of_csc(training, tmp_path):
    # f <- CSC(Hist(followup_years, lung_cancer + 2 * death) ~ age + sex + log(pack_years + 1), data = training)
    # coef(f); predict(f, training[1:5, ], times = c(3, 6), cause = 1, product.limit = FALSE)
    by_horizon = {
        3: [0.2246969, 0.1245176, 0.0413345, 0.1028231, 0.0999005],
        6: [0.3112495, 0.1871328, 0.0721793, 0.1579994, 0.1461742],
    }
    built = developed(frail_cohort(), "hunt")
    of_death = list(built.model["other_death"]["coefficients"].values())
    assert of_death == pytest.approx([0.066690911, 0.469601055, -0.040152835], rel=1e-5)
    for horizon, expected in by_horizon.items():
        # The file has the baselines by the year, and not at each person's time.
        assert risks(training.head(5), stored(built, tmp_path), horizon) == pytest.approx(expected, rel=0.005)


def test_other_deaths_do_not_bend_the_shape_of_a_hazard_ratio():
    built = developed(frail_cohort(), "cox")
    shape = built.tables["shapes"].filter(variable="age")
    slopes = np.diff(np.log(shape["hazard_ratio"])) / np.diff(shape["value"])
    assert slopes == pytest.approx(built.model["coefficients"]["age"], rel=1e-4)


def test_trees_keep_their_missing_values_and_compete_out_of_fold(tmp_path):
    row = pl.int_range(pl.len())
    rows = frail_cohort().with_columns(
        pl.when(row % 9 > 0).then("sex"),
        bmi=pl.when(row % 5 > 0).then(20 + row % 13),
        copd=pl.when(row % 7 > 0).then(row % 2),
    )
    built = lungrisk.develop(rows, recipe="owl", tune=False, holdout=0, **ALONE)
    assert built.model["other_death"]["coefficients"]["COALESCE(1 * (sex = 'male'), 0)"] == pytest.approx(0.4, abs=0.15)
    assert risks(rows, stored(built, tmp_path)).mean() == pytest.approx(aalen_johansen(rows), rel=0.03)
    assert built.tables["optimism"].filter(metric="eo")["corrected"].item() == pytest.approx(1, abs=0.03)


def test_without_deaths_the_report_says_that_none_compete():
    built = developed(frail_cohort().drop("death", "death_followup_years"), "knoke")
    assert "other_death" not in built.model
    assert "No death from another cause is recorded" in str(built)


def test_a_few_deaths_compete_at_one_rate():
    built = developed(frail_cohort().with_columns(death=pl.col("death") * (pl.int_range(pl.len()) % 300 == 0)), "knoke")
    assert built.model["other_death"]["coefficients"] == {}
    assert "too few to model" in str(built)


def test_such_a_model_can_be_recalibrated_and_its_page_guarded(tmp_path):
    built = developed(frail_cohort(), "tsce", min_cell=10)
    model_file = built.save(tmp_path / "tsce")
    page = (model_file.parent / "report.html").read_text(encoding="utf-8")
    assert "Deaths from other causes compete" in page
    assert "D(t)" not in page
    updated = lungrisk.recalibrate(frail_cohort(), models=f"{model_file}@3", holdout_where="test", criteria=[])
    training = frail_cohort().filter(~pl.col("test"))
    assert "other_death" in updated.model["base"]
    assert risks(training, stored(updated, tmp_path), 3).mean() == pytest.approx(aalen_johansen(training, 3), rel=1e-4)
