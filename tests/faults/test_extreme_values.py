"""A few extreme values must not decide a fit: people outside a model's range, and codes among a user's own numbers."""

import re

import numpy as np
import polars as pl
import pytest
from scipy.optimize import brentq, minimize
from scipy.special import expit, logit

import lungrisk
from lungrisk.errors import InputError
from lungrisk.people.own_numbers import OwnNumbers

ROW = pl.int_range(pl.len())
QUICK = {"criteria": [], "holdout_where": "site = 1"}
UPDATE = {"models": "plcom2012", "method": "binary", **QUICK, "whole_cohort": True}


def smokers(light_share, ages=(55, 75)):
    """Their true risk is PLCOm2012's at 20 a day, with 12 times the odds. Some smoke 1 or 2 a day."""
    random, size = np.random.default_rng(1), 3000
    rows = pl.DataFrame({"age": random.integers(*ages, size), "smoking_years": random.integers(5, 25, size)})
    rows = rows.with_columns(
        smoking_status=pl.lit("current"),
        cigarettes_per_day=20,
        bmi=pl.Series(random.uniform(18, 40, size)),
        race=pl.lit("white"),
        education=4,
        copd=ROW % 2,
        personal_cancer=0,
        family_lung_cancer=ROW % 3 == 0,
        site=ROW < 300,
    )
    is_case = random.random(size) < expit(logits(rows) + np.log(12))
    amount = np.where(random.random(size) < light_share, random.integers(1, 3, size), 20)
    return rows.with_columns(
        lung_cancer=is_case, cigarettes_per_day=amount, followup_years=np.where(is_case, random.uniform(1, 5, size), 7)
    )


def logits(rows):
    return logit(lungrisk.score(rows, models="plcom2012", criteria=[])["plcom2012_6y"].to_numpy())


def slope_by_scipy(rows):
    x, y = logits(rows), rows["lung_cancer"].to_numpy()

    def loss(beta):
        return np.sum(np.logaddexp(0, beta[0] + beta[1] * x) - y * (beta[0] + beta[1] * x))

    return minimize(loss, [0, 0.5], method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-9}).x[1]


def test_light_smokers_do_not_flatten_the_slope_and_the_level_fits_everyone(tmp_path):
    rows = smokers(0.1)
    training = rows.filter(~pl.col("site"))
    slope, flat = slope_by_scipy(training.filter(pl.col("cigarettes_per_day") >= 5)), slope_by_scipy(training)
    assert flat < 0.2 < 0.8 < slope
    built = lungrisk.recalibrate(rows, level="slope", **UPDATE)
    offset, cases = slope * logits(training), training["lung_cancer"].sum()
    assert built.model["slope"] == pytest.approx(slope, abs=1e-4)
    assert built.model["intercept"] == pytest.approx(brentq(lambda a: expit(a + offset).sum() - cases, -9, 9), abs=1e-3)
    page = (built.save(tmp_path).parent / "report.html").read_text(encoding="utf-8")
    for text in (str(built).partition("\n\n")[0], page.partition("<h2")[0], page.partition(">Methods</h2>")[2]):
        assert f"{slope:.3f} without them, and {flat:.3f} with them" in text


@pytest.mark.parametrize("options", [{"add": "LN(bmi)"}, {"level": "slope", "method": "km"}])
def test_nor_with_added_predictors_or_by_a_cox_model(options):
    built = lungrisk.recalibrate(smokers(0.1), **UPDATE | options)
    assert built.model["slope"] == pytest.approx(1, abs=0.25)


def test_a_cohort_mostly_outside_the_ages_is_recalibrated_on_everyone():
    rows = smokers(0, ages=(72, 90))
    built = lungrisk.recalibrate(rows, level="slope", **UPDATE)
    assert built.model["slope"] == pytest.approx(slope_by_scipy(rows.filter(~pl.col("site"))), abs=1e-4)
    assert "far outside" not in str(built)


def test_light_smokers_who_bear_the_model_out_stay_in():
    rows = smokers(0.1).with_columns(pl.col("lung_cancer") & (pl.col("cigarettes_per_day") > 5))
    assert "far outside" not in str(lungrisk.recalibrate(rows, level="slope", **UPDATE))


def test_never_smokers_raise_no_alarm_and_no_other_model_narrows_the_comparison():
    never = smokers(0).with_columns(smoking_status=pl.lit("never"), cigarettes_per_day=0, smoking_years=0)
    rows = pl.concat([smokers(0, ages=(45, 90)), never], how="vertical_relaxed").with_columns(sex=pl.lit("male"))
    built = lungrisk.recalibrate(rows, assume="reference", **UPDATE)
    assert "meant for training" not in str(built)
    assert "2,700 people (plcom2012: not defined for never-smokers)" in str(built)
    assert "Before and after, in the 300 held-out ever-smokers whom both can score." in str(built)
    assert set(built.tables["ranking"]["model"]) == {"plcom2012_6y", "plcom2012_recalibrated_6y"}


def test_resamples_that_cannot_be_fitted_are_counted_with_their_cause():
    """One case has the flag, and 37% of resamples lack any one person."""
    rows = smokers(0).head(600).sort("lung_cancer", descending=True).with_columns(rare=ROW % 100 == 0)
    assert rows.filter("rare", "lung_cancer").height == 1
    built = lungrisk.develop(rows, recipe="cox", predictors="age,rare", resamples=20, models=[], criteria=[])
    failed = 20 - built.tables["optimism"]["resamples"][0]
    assert re.search(f"could not be fitted to {failed} of the 20 bootstrap resamples.*no case.*rare", str(built))


MEASURED = np.linspace(1, 5, 50).tolist()


@pytest.mark.parametrize(
    ("others", "codes", "is_heap"),
    [
        *((MEASURED, [code], True) for code in (99, 999, 9999, 777, 888, -9, -99, -999, -1, np.float32(99.9))),
        (MEASURED, [888, 999], True),
        ([0, 1] * 20, [9], True),
        (np.linspace(0, 300, 50), [-9], True),
        (range(60, 140), [99], False),
        (range(60, 97), [99], False),
        (np.linspace(0, 900, 50), [999], False),
        ([1, 2, 3, 4, 5] * 9, [9], False),
        ([0, 1] * 20, [-1], False),
        ([1] * 40, [-1], False),
        (np.linspace(-0.9, 3, 50), [-1], False),
        ([80, 82], [99], False),
    ],
)
def test_a_code_is_a_heap_only_far_from_the_other_values(others, codes, is_heap):
    numbers = OwnNumbers()
    numbers.add(np.array(others, dtype=float))
    numbers.add(np.repeat(codes, 10).astype(float))
    assert numbers.heaps() == pytest.approx(codes if is_heap else [])


def test_a_heap_in_a_predictor_is_refused_and_each_cure_works(tmp_path):
    clean = smokers(0).with_columns(crp=pl.when(ROW % 5 > 0).then(1 + ROW % 41 / 10))
    coded = clean.with_columns(pl.col("crp").fill_null(888 + ROW % 2 * 111))

    def cure_for(run):
        with pytest.raises(InputError, match="600 of its 3,000 values are 888 or 999") as refusal:
            run()
        (layout := tmp_path / "my.toml").write_text("\n".join(str(refusal.value).splitlines()[2:4]), encoding="utf-8")
        return layout

    def develop(rows, **options):
        return lungrisk.develop(rows, recipe="cox", predictors="age,crp", imputations=2, models=[], **QUICK, **options)

    cure_for(lambda: lungrisk.recalibrate(coded, add="crp", **UPDATE))
    built = develop(coded, layout=cure_for(lambda: develop(coded)))
    assert built.model["coefficients"] == develop(clean).model["coefficients"]
    options = {"models": built.save(tmp_path / "out"), "criteria": []}
    scored = lungrisk.score(coded, layout=cure_for(lambda: lungrisk.score(coded, **options)), **options)
    assert scored["local_cox_6y"].null_count() == 600


def test_a_marker_is_checked_too_and_one_layout_serves_to_develop_and_to_score(tmp_path):
    coded = smokers(0).with_columns(crp=pl.when(ROW % 5 > 0).then(1 + ROW % 41 / 10).otherwise(999))
    with pytest.raises(InputError, match=r"(?s)600 of its 3,000 values are 999.*\[extra\]"):
        lungrisk.validate(coded, models="plcom2012", marker="crp", criteria=[])
    (layout := tmp_path / "my.toml").write_text('[extra]\ncrp = { from = "crp", missing = [999] }', encoding="utf-8")
    built = lungrisk.develop(coded, recipe="cox", predictors="crp", imputations=2, models=[], layout=layout, **QUICK)
    scored = lungrisk.score(coded, models=built.save(tmp_path / "out"), layout=layout, criteria=[])
    assert scored["local_cox_6y"].null_count() == 600
