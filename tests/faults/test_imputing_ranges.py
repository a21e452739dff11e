"""A value that is known only to lie in a range is a gap, and is drawn within that range."""

import numpy as np
import polars as pl
import pytest
from examples import result

import lungrisk
from lungrisk.cohorts.imputation.chain import Imputer
from lungrisk.errors import InputError
from lungrisk.people.variable import Variable

STUDY = {"models": "plcom2012", "criteria": "uspstf2021", "outcome": "lung_cancer", "imputations": 2}
ROW = pl.int_range(pl.len())
AMOUNT = pl.col("cigarettes_per_day")
BANDS = {"1-9": (1, 9), "10-19": (10, 19), "20-39": (20, 39), "40+": (40, 200)}
BAND = pl.coalesce(pl.when(AMOUNT.is_between(*ends)).then(pl.lit(band)) for band, ends in BANDS.items())


@pytest.fixture(scope="module")
def cohort():
    return lungrisk.simulate("plco", 2000, missing="none").drop("weight")


def first_set(frame):
    return lungrisk.impute(frame, imputations=2).filter(imputation=1)


def banded(cohort, rows):
    cells = pl.when(rows).then(BAND).otherwise(AMOUNT.cast(pl.String))
    return cohort.drop("pack_years").with_columns(cigarettes_per_day=cells)


def test_a_band_takes_the_value_of_a_donor_within_it(cohort):
    drawn = first_set(banded(cohort, ROW % 2 == 0))
    assert drawn.select(BAND).equals(cohort.select(BAND))
    assert set(drawn["cigarettes_per_day"]) <= set(cohort["cigarettes_per_day"])


def test_a_cohort_with_only_bands(cohort, caplog):
    frame = banded(cohort, pl.lit(True)).with_columns(pl.when(ROW >= 200).then(AMOUNT))
    drawn = first_set(frame)
    assert drawn[200:].select(BAND).equals(cohort[200:].select(BAND))
    # Those with no answer at all are like the rest.
    assert drawn[:200]["cigarettes_per_day"].mean() == pytest.approx(drawn["cigarettes_per_day"].mean(), rel=0.15)
    assert 45 < drawn.filter(AMOUNT >= 40)["cigarettes_per_day"].mean() < 65
    assert "cigarettes_per_day is known only as a range" in caplog.text


def test_a_band_of_pack_years_binds_the_amount_and_the_years(cohort):
    low = (pl.col("pack_years") // 10 * 10).alias("pack_years_low")
    hidden = pl.when(ROW % 2 == 0).then(
        pl.col("pack_years", "cigarettes_per_day", "smoking_years", "smoking_start_age")
    )
    frame = cohort.with_columns(low, hidden.name.keep(), pack_years_high=low + 10)
    drawn = first_set(frame)
    assert drawn["pack_years"].is_between(frame["pack_years_low"], frame["pack_years_high"]).all()
    assert np.allclose(drawn["pack_years"], drawn["cigarettes_per_day"] * drawn["smoking_years"] / 20, atol=0.06)


def test_a_top_coded_age_is_drawn_and_the_history_follows_it(cohort):
    is_old = pl.col("age") >= 70
    frame = cohort.drop("smoking_years", "pack_years").with_columns(pl.col("age").clip(0, 70), age_capped=is_old)
    frame = frame.filter(pl.col("age") > pl.col("smoking_start_age") + pl.col("quit_years"))
    sets = lungrisk.impute(frame, imputations=2)
    given, drawn = (sets.filter(imputation=number).filter(frame["age_capped"]) for number in (0, 1))
    assert given["age"].is_null().all()
    assert drawn["age"].is_between(70, 90).all()
    assert drawn["age"].mean() > 71
    assert np.allclose(drawn["smoking_years"], drawn["age"] - drawn["smoking_start_age"] - drawn["quit_years"])


def test_an_assay_below_its_limit_is_not_negative():
    values = np.append(np.random.default_rng(1).exponential(5, 200) + 0.1, np.full(50, np.nan))
    ranges = {"crp": (np.full(250, np.nan), np.where(np.isnan(values), 0.1, np.nan))}
    imputer = Imputer(
        variables={"crp": Variable("crp", "number", "")}, needed=["crp"], values={"crp": values}, ranges=ranges
    )
    drawn = imputer.draw(1)["crp"][200:]
    assert ((drawn > 0) & (drawn <= 0.1)).all()


def test_a_vague_status_is_drawn_among_its_own_levels():
    words = ["never", "former", "current", "non-smoker", "ever smoker"]
    drawn = first_set(pl.DataFrame({"age": 60, "smoking_status": words * 60}))["smoking_status"]
    assert set(drawn[3::5]) == {"never", "former"}
    assert set(drawn[4::5]) == {"former", "current"}


def test_ever_smoked_alone(caplog):
    drawn = first_set(pl.DataFrame({"age": 60, "ever_smoked": [0, 1] * 100}))["smoking_status"]
    assert (set(drawn[::2]), set(drawn[1::2])) == ({"never"}, {"former", "current"})
    assert "smoking_status is known only as a range" in caplog.text


@pytest.mark.parametrize(
    "column", [{"smoking_status": ["smoker", "ex smoker", "non-smoker"] * 40}, {"ever_smoked": [1, None] * 60}]
)
def test_nobody_is_made_a_smoker_because_never_is_not_written(column):
    with pytest.raises(InputError, match="--assume smoking_status=never"):
        first_set(pl.DataFrame({"age": 60, **column}))


def test_a_study_counts_a_rule_within_the_bands(cohort):
    # The bands break at 20, so every draw within them gives the true answer.
    study = lungrisk.validate(banded(cohort, ROW % 4 > 0), **STUDY | {"criteria": "heavy: cigarettes_per_day >= 20"})
    assert result(study, "selected", "heavy")["estimate"] == cohort.filter(AMOUNT >= 20).height
    assert result(study, "auc", "plcom2012_6y")["n"] == cohort.height
    assert not study.tables["coverage"]["reason"].str.contains("missing|only as a range").any()


def test_a_study_of_a_cohort_with_only_bands(cohort, tmp_path):
    options = STUDY | {"criteria": "heavy: cigarettes_per_day >= 20"}
    study = lungrisk.validate(banded(cohort, pl.lit(True)), output=tmp_path / "out", **options)
    assert result(study, "selected", "heavy")["estimate"] == cohort.filter(AMOUNT >= 20).height
    assert result(study, "auc", "plcom2012_6y")["n"] == cohort.height
    assert "cigarettes_per_day is known only as a range" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_new_model_is_fitted_within_the_bands(cohort):
    heavy = "CASE WHEN cigarettes_per_day >= 20 THEN 1 ELSE 0 END"
    options = {"recipe": "cox", "predictors": ["age", heavy], "models": [], "criteria": [], "holdout": 0.2}
    exact, bands = (
        lungrisk.develop(frame, imputations=2, **options).tables["coefficients"]["estimate"]
        for frame in (cohort, banded(cohort, pl.lit(True)))
    )
    assert np.allclose(exact, bands)
