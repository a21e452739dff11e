"""The intervals of the curves of continuous effects."""

import numpy as np
import polars as pl
import pytest

import lungrisk

OPTIONS = {"outcome": "lung_cancer", "assume": "reference", "models": "bach"}
RATIOS = ["hazard_ratio", "hazard_ratio_low", "hazard_ratio_high"]


@pytest.fixture(scope="module")
def people():
    return lungrisk.simulate("nlst", 3000, missing="none", seed=4)


def test_a_curve_of_two_terms_is_that_of_r(people, tmp_path):
    # m <- median(d$pack_years)
    # g <- coxph(Surv(followup_years, lung_cancer) ~ age + I(pack_years - m) + I(sqrt(pack_years) - sqrt(m)), d)
    # g$means[] <- 0
    # p <- predict(g, data.frame(age = 0, pack_years = c(32, 72, 112)), se.fit = TRUE, reference = "zero")
    # exp(p$fit + outer(p$se.fit, qnorm(c(0.5, 0.025, 0.975))))
    from_r = [
        [0.448228706, 0.312217431, 0.643490571],
        [1.922238268, 1.528215432, 2.417852798],
        [2.613300261, 1.658927365, 4.116719271],
    ]
    options = {"predictors": "age,pack_years,SQRT(pack_years)", "holdout": 0, "resamples": 20}
    shapes = lungrisk.develop(people, recipe="cox", output=tmp_path, **options, **OPTIONS).tables["shapes"]
    points = shapes.filter(pl.col("value").is_in([32.0, 72.0, 112.0]), variable="pack_years")
    assert points.select(RATIOS).to_numpy() == pytest.approx(np.array(from_r), rel=1e-7)
    assert "Bands are pointwise 95% intervals" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "fill-opacity: 0.18" in (tmp_path / "figures/shapes.svg").read_text(encoding="utf-8")


def test_under_imputation_a_straight_line_has_the_limits_of_its_coefficient(people):
    gaps = people.drop("weight").with_columns(pl.when(pl.int_range(pl.len()) % 2 == 0).then("bmi").name.keep())
    tables = lungrisk.develop(gaps, recipe="cox", predictors="age,bmi", imputations=3, holdout=0.2, **OPTIONS).tables
    lower, upper = tables["shapes"].filter(variable="bmi").tail(2).select("value", *RATIOS).to_numpy()
    for_one_unit = (upper[1:] / lower[1:]) ** (1 / (upper[0] - lower[0]))
    assert for_one_unit == pytest.approx(tables["coefficients"].filter(term="bmi").select(RATIOS).row(0))


def test_min_cell_withholds_a_step_that_rests_on_few_cases(people, tmp_path):
    """Three cases and a tenth of the others have a score above 8."""
    row, is_case = pl.int_range(pl.len()), pl.col("lung_cancer") == 1
    scored = people.with_columns(score=pl.when(is_case & (is_case.cum_sum() > 3)).then(row % 9).otherwise(row % 10))
    scored = scored.with_columns(score=pl.when(is_case & (is_case.cum_sum() <= 3)).then(9).otherwise("score"))
    options = {"predictors": "age,score > 8", "holdout": 0, "resamples": 20, "min_cell": 10}
    shapes = lungrisk.develop(scored, recipe="cox", output=tmp_path, **options, **OPTIONS).tables["shapes"]
    above = shapes.filter(pl.col("value") > 8, variable="score").select(*RATIOS, "se")
    assert above.height > 0
    assert above.null_count().row(0) == (above.height,) * 4


def test_a_recipe_without_a_covariance_says_so(people, tmp_path):
    result = lungrisk.recalibrate(people, holdout=0.25, output=tmp_path, **OPTIONS | {"models": "plcom2012"})
    assert "hazard_ratio_low" not in result.tables["shapes"].columns
    assert "There are no intervals" in (tmp_path / "report.html").read_text(encoding="utf-8")
