"""Every job gathers its people, and imputes their gaps, by the same code."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import lungrisk
from lungrisk.cohorts.follow_up import OutcomeColumns
from lungrisk.files import table

PLACE = pl.int_range(pl.len())
COX = {"recipe": "cox", "models": [], "criteria": [], "imputations": 2}


@pytest.fixture(scope="module")
def smokers():
    """With many cases. Every fourth is marked to be held out."""
    people = lungrisk.simulate("nlst", 1200, missing="none", hazard_scale=5)
    columns = ("age", "sex", "bmi", "smoking_status", "cigarettes_per_day", "smoking_years", "quit_years")
    return people.select(*columns, "lung_cancer", "followup_years").with_columns(test=PLACE % 4 == 0, survey_weight=1.0)


@pytest.mark.parametrize(
    "change",
    [
        {"bmi": pl.col("bmi") + 15},
        {"bmi": pl.lit("30-35")},
        {"lung_cancer": (pl.col("bmi").fill_null(0) > 30).cast(pl.Int8)},
        {"followup_years": pl.col("followup_years") * 1.5},
        {"survey_weight": 1.0 + PLACE % 7},
    ],
    ids=["values", "ranges", "events", "times", "weights"],
)
def test_nothing_of_those_held_out_reaches_the_imputation(smokers, change):
    people = smokers.with_columns(bmi=pl.when(PLACE % 3 > 0).then("bmi"))
    ((name, other),) = change.items()
    as_text = pl.when("test").then(other.cast(pl.String)).otherwise(pl.col(name).cast(pl.String))
    first, second = (
        lungrisk.develop(frame, predictors="age,bmi", holdout_where="test", **COX)
        for frame in (people, people.with_columns(as_text.alias(name)))
    )
    assert first.tables["training"].filter(variable="bmi")["share_missing"].item() == pytest.approx(1 / 3)
    assert first.tables["training_flow"].row(-1) == ("trained on", 900)
    assert_frame_equal(first.tables["coefficients"], second.tables["coefficients"], rel_tol=1e-9)


def test_the_flow_of_a_development_counts_each_person_once_across_many_batches(smokers, monkeypatch):
    monkeypatch.setattr(table, "BATCH_ROWS", 30)
    people = smokers.with_columns(
        place=PLACE,
        test=PLACE >= 1000,
        bmi=pl.when(PLACE.is_between(700, 706) | (PLACE == 1100)).then(500.0).otherwise("bmi"),
        lung_cancer=pl.when(~PLACE.is_between(705, 707)).then("lung_cancer"),
        survey_weight=pl.when(PLACE != 300).then(1.0),
    )
    built = lungrisk.develop(people, predictors="age,bmi", where="place >= 100", holdout_where="test", **COX)
    flow = built.tables["training_flow"]
    assert flow["people"].to_list() == [1200, 100, 200, 1, 3, 5, 891]
    assert flow["step"][5].startswith("left out: bmi is not ")
    usable = people.filter(PLACE.is_between(100, 999) & (PLACE != 300) & ~PLACE.is_between(700, 707))
    assert built.tables["training"].filter(variable="bmi")["mean"].item() == pytest.approx(usable["bmi"].mean())
    assert built.results.filter(metric="auc", subgroup="all")["n"].to_list() == [199]


def test_a_range_that_only_late_batches_have_stays_with_its_people(smokers, monkeypatch):
    monkeypatch.setattr(table, "BATCH_ROWS", 30)
    has_band = PLACE >= 1100
    people = smokers.with_columns(bmi=pl.when(has_band).then(pl.lit("33-36")).otherwise(pl.col("bmi").cast(pl.String)))
    drawn = lungrisk.impute(people, imputations=2).filter(imputation=1).filter(has_band)["bmi"]
    assert drawn.is_between(33, 37).all()
    # A draw made without the range would be clipped to its lower end.
    assert (drawn == drawn.min()).mean() < 0.2


def test_a_development_draws_a_top_code_from_which_its_predictor_follows(smokers):
    is_capped = (pl.col("cigarettes_per_day") >= 30) & (PLACE % 2 == 1)
    people = smokers.with_columns(
        cigarettes_per_day=pl.when(is_capped).then(30).otherwise("cigarettes_per_day"),
        cigarettes_per_day_capped=is_capped,
    )
    built = lungrisk.develop(people, predictors="pack_years", holdout_where="test", **COX)
    pack_years = (pl.col("cigarettes_per_day") * pl.col("smoking_years") / 20).mean()
    true, as_coded = (frame.filter(~pl.col("test")).select(pack_years).item() for frame in (smokers, people))
    assert built.tables["training"].filter(variable="pack_years")["mean"].item() == pytest.approx(
        true, abs=(true - as_coded) / 3
    )


def test_impute_holds_the_survey_weight_in_its_model():
    # The oversampled have a BMI 10 higher, and nothing else tells them apart.
    random = np.random.default_rng(1)
    is_oversampled, is_known = random.random((2, 2000)) < 0.5
    bmi = np.where(is_known, random.normal(24, 1, 2000) + 10 * is_oversampled, np.nan)
    people = pl.DataFrame({"age": 60, "bmi": bmi, "survey_weight": np.where(is_oversampled, 100, 900)})
    drawn = lungrisk.impute(people, imputations=2).filter(imputation=1)["bmi"].to_numpy()
    difference = drawn[is_oversampled & ~is_known].mean() - drawn[~is_oversampled & ~is_known].mean()
    assert difference == pytest.approx(10, abs=0.7)
    unweighted = lungrisk.impute(people.with_columns(survey_weight=0), imputations=2)
    assert unweighted.filter(imputation=1)["bmi"].null_count() == 0


@pytest.mark.parametrize(
    ("event", "others", "time"),
    [
        ("lung_cancer", "followup_years death_followup_years", "followup_years"),
        ("lung_cancer", "death_followup_years", None),
        ("lung_cancer_death", "lung_cancer followup_years death_followup_years", "death_followup_years"),
        ("lung_cancer_death", "lung_cancer followup_years", None),
        ("lung_cancer_death", "followup_years", "followup_years"),
        ("own_outcome", "death_followup_years", "death_followup_years"),
    ],
)
def test_a_time_to_diagnosis_is_never_taken_for_a_time_to_death(event, others, time):
    assert OutcomeColumns.find(event, {event, *others.split()}).time == time


@pytest.mark.parametrize("verb", [lungrisk.validate, lungrisk.recalibrate])
def test_dates_without_an_end_of_follow_up_get_one_refusal(smokers, verb):
    people = smokers.with_columns(
        baseline_date=pl.lit("2005-01-01"),
        lung_cancer_date=pl.when(pl.col("lung_cancer") == 1).then(pl.lit("2008-01-01")),
    ).drop("lung_cancer", "followup_years")
    with pytest.raises(lungrisk.InputError, match=r"does not say when follow-up ended.*--censor-date 2022"):
        verb(people, models="bach", assume="reference")
