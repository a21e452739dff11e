"""A blank that stands for an answer is refused where it would be imputed, and a true gap is not."""

import numpy as np
import polars as pl
import pytest
from examples import result

import lungrisk
from lungrisk.errors import InputError

STUDY = {"models": "plcom2012", "criteria": "uspstf2021", "outcome": "lung_cancer", "imputations": 2}
EVERY_FIFTH = pl.int_range(pl.len()) % 5 == 0
IS_FORMER = pl.col("smoking_status") == "former"


@pytest.fixture(scope="module")
def cohort():
    return lungrisk.simulate("plco", 2000, missing="none").drop(
        "emphysema", "chronic_bronchitis", "weight", "ethnicity"
    )


def blanked(frame, name, value):
    return frame.with_columns(pl.when(pl.col(name) != value).then(name))


def test_a_flag_that_is_1_or_blank_is_refused_and_the_cure_gives_the_true_results(cohort):
    gaps = cohort.with_columns(pl.when(~EVERY_FIFTH).then("bmi"))
    with pytest.raises(InputError, match=r"copd is 1 wherever it is recorded.*--assume copd=0"):
        lungrisk.validate(blanked(gaps, "copd", 0), **STUDY)
    cured, true = (
        lungrisk.validate(blanked(gaps, "copd", 0), assume="copd=0", **STUDY),
        lungrisk.validate(gaps, **STUDY),
    )
    assert result(cured, "eo", "plcom2012_6y")["estimate"] == result(true, "eo", "plcom2012_6y")["estimate"]


@pytest.mark.parametrize(
    ("name", "unwritten"),
    [("copd", 0), ("sex", "female"), ("sex", "male"), ("race", "white"), ("alcohol", 0), ("indoor_smoke_hours", 0)],
)
def test_impute_refuses_each_kind_and_takes_the_cure(cohort, name, unwritten):
    frame = blanked(cohort.with_columns(pl.when(~EVERY_FIFTH).then("bmi")), name, unwritten)
    with pytest.raises(InputError, match=f"--assume {name}={unwritten}"):
        lungrisk.impute(frame, imputations=2)
    cured = lungrisk.impute(frame, imputations=2, assume=f"{name}={unwritten}").filter(imputation=1)
    assert cured[name].to_list() == cohort[name].to_list()


def test_yes_or_blank_with_a_stray_no(cohort):
    words = pl.when(pl.col("copd") == 1).then(pl.lit("yes")).when(pl.int_range(pl.len()) < 3).then(pl.lit("no"))
    with pytest.raises(InputError, match="copd is recorded as 0 for almost nobody"):
        lungrisk.impute(cohort.with_columns(copd=words), imputations=2)


def test_a_count_that_is_blank_for_none(cohort):
    frame = blanked(cohort.drop("family_lung_cancer", "family_lung_cancer_early"), "family_lung_cancer_count", 0)
    with pytest.raises(InputError, match="--assume family_lung_cancer=0"):
        lungrisk.validate(frame, **STUDY)


def test_a_status_that_is_blank_for_never():
    frame = pl.DataFrame({"age": 60, "smoking_status": ["former", "current", None, None] * 20})
    with pytest.raises(InputError, match="--assume smoking_status=never"):
        lungrisk.impute(frame, imputations=2)


def test_one_of_several_cohorts(cohort, run):
    one, two = cohort.head(1000), blanked(cohort.tail(1000), "copd", 0)
    one.write_csv("one.csv")
    two.write_csv("two.csv")
    pl.concat([one.with_columns(site=pl.lit("a")), two.with_columns(site=pl.lit("b"))]).write_csv("both.csv")
    for files, where in [(["one.csv", "two.csv"], "in two"), (["both.csv", "--cohort", "site"], "in site=b")]:
        ran = run("validate", *files, "-m", "plcom2012", "-o", "out")
        assert ran.exit_code == 2
        assert f"copd is 1 wherever it is recorded {where}" in ran.stderr


@pytest.mark.parametrize("values", [[1, None], [1, 1, 2, None, None, None, None, None]], ids=["flag", "count"])
def test_a_predictor_of_the_users_own(cohort, run, values):
    cohort.with_columns(nodules=pl.Series(values * (2000 // len(values)))).write_csv("own.csv")
    ran = run("develop", "own.csv", "--recipe", "cox", "--predictors", "age,nodules", "-o", "out")
    assert (ran.exit_code, "--assume nodules=0" in ran.stderr) == (2, True)


@pytest.mark.parametrize(("name", "value"), [("asbestos", 0), ("asbestos", 1), ("sex", "male")])
def test_a_constant_with_a_few_gaps_is_imputed(cohort, name, value):
    frame = cohort.with_columns(pl.when(pl.int_range(pl.len()) % 20 > 0).then(pl.lit(value)).alias(name))
    assert lungrisk.impute(frame, imputations=2).filter(imputation=1)[name].unique().to_list() == [value]


def test_emphysema_needs_no_column_for_copd(cohort):
    # Such a file gives copd as 1 or unknown, which a model of emphysema does not read.
    frame = cohort.rename({"copd": "emphysema"}).with_columns(pl.when(~EVERY_FIFTH).then("emphysema"))
    study = lungrisk.validate(frame, **STUDY | {"models": "lcrat"})
    assert study.tables["gaps"]["variable"].unique().to_list() == ["emphysema"]


def test_an_outcome_that_is_1_or_blank_gives_no_study_of_cases_alone(cohort):
    with pytest.raises(InputError, match="a 0, not an empty cell"):
        lungrisk.validate(blanked(cohort, "lung_cancer", 0), **STUDY)


def test_former_smokers_who_were_never_asked_do_not_get_the_amounts_of_current_smokers(cohort, caplog):
    unasked = cohort.drop("pack_years").with_columns(pl.when(~IS_FORMER & ~EVERY_FIFTH).then("cigarettes_per_day"))
    first = lungrisk.impute(unasked, imputations=2).filter(imputation=1)
    assert np.array_equal(first["cigarettes_per_day"].is_null(), first["smoking_status"] == "former")
    assert "cigarettes_per_day is known for almost no former smoker" in caplog.text
    study = lungrisk.validate(unasked, **STUDY)
    assert result(study, "auc", "plcom2012_6y")["n"] == cohort.filter(~IS_FORMER).height


def test_such_an_outcome_in_one_of_several_cohorts_or_with_a_stray_zero(cohort, run):
    cohort.write_csv("one.csv")
    outcome = pl.when((pl.col("lung_cancer") == 1) | (pl.int_range(pl.len()) < 2)).then("lung_cancer")
    cohort.with_columns(outcome).write_csv("two.csv")
    for command in (["validate", "one.csv", "two.csv"], ["develop", "two.csv", "--recipe", "hunt"]):
        ran = run(*command, "-o", "out")
        assert (ran.exit_code, "only cases would be studied" in ran.stderr) == (2, True)
