"""With models, `impute` writes the sets that `validate` used."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import lungrisk
from lungrisk.errors import InputError, UsageError

place = pl.int_range(pl.len())
KEYS = ["population", "subgroup", "model", "versus", "outcome", "horizon", "metric"]
NUMBERS = ["estimate", "se", "n", "events"]


@pytest.fixture(scope="module")
def people():
    """With gaps, bands of cigarettes, a top-coded age, and an impossible BMI."""
    whole = lungrisk.simulate("nlst", 1500, missing="none", seed=4, hazard_scale=3).drop("pack_years")
    tens = pl.col("cigarettes_per_day") // 10 * 10
    return whole.with_columns(
        age=pl.col("age").clip(upper_bound=70),
        age_capped=(pl.col("age") >= 70).cast(int),
        cigarettes_per_day=pl.when(place % 5 > 0).then("cigarettes_per_day"),
        cigarettes_per_day_low=pl.when(place % 10 == 0).then(tens),
        cigarettes_per_day_high=pl.when(place % 10 == 0).then(tens + 10),
        bmi=pl.when(place == 7).then(900).when(place % 7 > 0).then("bmi"),
        education=pl.when(place % 11 > 0).then("education"),
        site=pl.when(place % 3 == 0).then(pl.lit("north")).otherwise(pl.lit("south")),
        protein=np.random.default_rng(1).normal(size=whole.height),
        wt=1 + place % 4,
        invited=place % 2,
    ).drop("smoking_start_age", strict=False)


def of_everyone(results):
    if "subgroup" not in results:
        results = results.with_columns(subgroup=pl.lit("all"))
    return results.filter(subgroup="all").select(*KEYS, *NUMBERS)


def assert_last_set_gives_its_results(data, folder, *, reading, **options):
    drawing = {"imputations": 2, "seed": 5, **reading, **options}
    used = lungrisk.validate(data, **drawing).tables["imputed_sets"]
    lungrisk.impute(data, output=folder / "sets.csv", **drawing)
    written = pl.read_csv(folder / "sets.csv", infer_schema_length=None).filter(imputation=2)
    again = of_everyone(lungrisk.validate(written, missing="complete", **options).results)
    expected = of_everyone(used.filter(imputation=2))
    assert not expected.equals(of_everyone(used.filter(imputation=1)))
    assert {"auc", "sensitivity"} <= set(expected["metric"])
    # A variable that was only assumed is now on record, so the missed cases are described by it too.
    again = again.join(expected, on=KEYS, how="semi", nulls_equal=True)
    assert_frame_equal(again, expected, check_row_order=False, rel_tol=1e-9, abs_tol=1e-12)


def test_a_written_set_gives_the_results_that_the_study_had_in_it(people, tmp_path, monkeypatch):
    monkeypatch.setattr("lungrisk.files.table.BATCH_ROWS", 600)
    design = {"by": "site", "marker": "protein", "weights": "wt", "outcome": "lung_cancer"}
    named = {"models": "plcom2012,bach", "criteria": ["uspstf2021", "column:invited"]}
    assert_last_set_gives_its_results(people, tmp_path, reading={"assume": "reference"}, **named, **design)


def test_an_assumed_value_that_a_model_passes_over_is_not_written(people, tmp_path):
    """LCRAT takes a recorded copd before an assumed emphysema."""
    without = people.drop("emphysema", "chronic_bronchitis", strict=False).with_columns(copd=place % 4 == 0)
    reading = {"assume": "reference", "where": "age >= 57"}
    assert_last_set_gives_its_results(without, tmp_path, reading=reading, models="lcrat", outcome="lung_cancer")


def test_the_sets_of_nhanes(real_data, tmp_path):
    cohort = pl.read_csv(real_data / "cohorts/nhanes_2001_2018.csv.gz", infer_schema_length=None)
    cohort = cohort.filter(pl.col("age") >= 50, pl.col("survey_year") < 2009).rename({"age_topcoded": "age_capped"})
    # The rule's ages end at 80, where the survey's later years are top-coded.
    options = {"models": "plcom2012,bach", "criteria": "uspstf2021", "outcome": "cancer_death"}
    assert_last_set_gives_its_results(cohort, tmp_path, reading={"assume": "reference"}, **options)


def test_only_what_the_study_needs_is_filled(people):
    sets = lungrisk.impute(people, models="bach", assume="reference", imputations=2)
    assert sets.filter(imputation=1)["education"].null_count() == people["education"].null_count()
    assert sets.filter(imputation=1)["cigarettes_per_day"].null_count() == 0
    assert sets.filter(imputation=0)["cigarettes_per_day"].null_count() == people["cigarettes_per_day"].null_count()


def test_an_option_of_a_study_needs_its_models(people):
    with pytest.raises(UsageError, match=r"with -m .* leave out --by and --weights"):
        lungrisk.impute(people, by="site", weights="wt")


def test_a_study_that_imputes_nothing_has_no_sets():
    people = lungrisk.simulate("nlst", 300, missing="none").with_columns(pl.when(place % 5 > 0).then("bmi"))
    with pytest.raises(InputError, match=r"validate imputes nothing\. Leave out -m"):
        lungrisk.impute(people, models="bach", assume="reference")
