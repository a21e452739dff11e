"""`extract` on a made-up practice, against the true lives behind its records.

The simulator flags a record's flaws as it makes it, and shares no code with the rules that read it.
"""

import json
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from polars import col
from polars.testing import assert_frame_equal

import lungrisk

DATES = {"as_of": "2026-04-01", "censor_date": "2032-04-01"}
IS_ALIVE = col("true_age").is_not_null()
HAS_SMOKED = col("true_smoking_status") != "never"
IS_SOUND = IS_ALIVE & (col("true_wrong_record") == 0) & (col("true_hidden_break") == 0)
# The amounts in a record need not span the lifetime average of someone who once smoked more, or less.
SHOWS_AMOUNTS = col("true_hidden_amount") == 0
IS_ROUNDED = col("true_rounded") == 1
# How far rounding can move each: a half for a whole number, and half a year and a day for each partial date.
ROUNDING = {"age": 0, "cigarettes_per_day": 0, "pack_years": 0.5, "quit_years": 0.503, "smoking_years": 1.506}


def true(variable):
    return col(f"true_{variable}")


# Written from the published rules.
QUALIFIES = {
    "uspstf2021": true("age").is_between(50, 80) & (true("pack_years") >= 20) & (true("quit_years") <= 15),
    "nelson": true("age").is_between(50, 75)
    & (true("quit_years") <= 10)
    & (
        ((true("cigarettes_per_day") > 15) & (true("smoking_years") > 25))
        | ((true("cigarettes_per_day") > 10) & (true("smoking_years") > 30))
    ),
}


@pytest.fixture(scope="module", params=[("qresearch", 10_000), ("plco", 4_000)], ids=["everyone", "ever-smokers"])
def folder(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("practice")
    lungrisk.simulate(*request.param, records=True, events_per_person=20, hazard_scale=5, parquet=True, output=folder)
    return folder


@pytest.fixture(scope="module")
def extracted(folder):
    return lungrisk.extract(folder / "patients.parquet", events=folder / "events.parquet", **DATES)


@pytest.fixture(scope="module")
def people(folder, extracted):
    truth = pl.read_parquet(folder / "truth.parquet")
    assert extracted["id"].cast(pl.Int64).equals(truth["id"])
    return extracted.hstack(truth.rename(lambda name: f"true_{name}"))


def ids(people, *conditions):
    return people.filter(*conditions)["id"].to_list()


def share(people, condition):
    return people.filter(condition).height / people.height


def is_outside(variable, by=0):
    below = true(variable) < col(f"{variable}_low") - by - 1e-9
    above = true(variable) > col(f"{variable}_high") + by + 1e-9
    return below | above


@pytest.mark.parametrize("variable", ROUNDING)
def test_the_true_value_is_in_the_range_wherever_the_record_is_sound(people, variable):
    covered = people.filter(IS_SOUND, SHOWS_AMOUNTS) if variable == "cigarettes_per_day" else people.filter(IS_SOUND)
    assert ids(covered, ~IS_ROUNDED, is_outside(variable)) == []
    assert ids(covered, IS_ROUNDED, is_outside(variable, by=ROUNDING[variable])) == []


def test_most_records_are_sound_and_their_ranges_say_something(people):
    smokers = people.filter(HAS_SMOKED)
    assert share(smokers, IS_SOUND & SHOWS_AMOUNTS) > 0.65
    assert share(smokers, IS_SOUND & SHOWS_AMOUNTS & ~IS_ROUNDED) > 0.45
    sound = smokers.filter(IS_SOUND)
    assert share(sound, col("smoking_status").is_not_null()) > 0.8
    assert share(sound, col("cigarettes_per_day_high") - col("cigarettes_per_day_low") < 20) > 0.5
    assert share(sound, col("quit_years_high") - col("quit_years_low") < 5) > 0.4
    assert share(sound, col("smoking_years_low") > true("smoking_years") / 4) > 0.25
    assert share(sound, col("smoking_years_high") - col("smoking_years_low") < 5) > 0.1
    assert share(sound, col("pack_years_high") == col("pack_years_low")) > 0.03


@pytest.mark.parametrize(
    ("flaw", "variable"),
    [
        ("wrong_record", "quit_years"),
        ("hidden_break", "smoking_years"),
        ("hidden_amount", "cigarettes_per_day"),
        ("rounded", "pack_years"),
    ],
)
def test_each_flaw_does_mislead(people, flaw, variable):
    others = {"wrong_record", "hidden_break", "hidden_amount", "rounded"} - {flaw}
    assert ids(people, true(flaw) == 1, *(true(other) == 0 for other in others), is_outside(variable))


def test_a_known_status_is_the_true_one(people):
    sound = people.filter(IS_SOUND)
    # After "never", any undated or vague sign of smoking gives `former`, with a time since quitting that may be 0.
    may_still_smoke = (col("smoking_status") == "former") & (col("quit_years_low") == 0)
    assert share(sound, may_still_smoke) < 0.01
    assert ids(sound, ~may_still_smoke, col("smoking_status") != true("smoking_status").cast(pl.String)) == []
    assert ids(sound, (col("ever_smoked") == 1) != HAS_SMOKED) == []


def test_recorded_facts_are_true_and_look_alikes_add_none(people):
    alive = people.filter(IS_ALIVE)
    diseases = ("copd", "emphysema", "chronic_bronchitis", "asthma", "pneumonia", "tuberculosis", "diabetes")
    for flag in (*diseases, "asbestos", "personal_cancer", "prior_lung_cancer", "family_lung_cancer"):
        assert ids(alive, col(flag) == 1), flag
        assert ids(alive, col(flag) > true(flag)) == [], flag
    assert {"white", "black_african", "other"} <= set(alive["ethnicity"])
    assert ids(alive, col("ethnicity") != true("ethnicity").cast(pl.String)) == []
    # Weight drifts by 1% a root year, for up to 50 years. Pounds read as kilograms would give 2.2.
    assert share(alive, col("bmi").is_not_null()) > 0.5
    assert ids(alive, ~(col("bmi") / true("bmi")).is_between(0.7, 1.4)) == []


def test_exclusions_and_later_lung_cancers_are_the_true_ones(people):
    assert ids(people, col("exclusion").ne_missing(true("exclusion"))) == []
    in_follow_up = pl.when(true("lung_cancer_date") <= date(2032, 4, 1)).then(true("lung_cancer_date"))
    assert people["lung_cancer_date"].count() > 20
    assert ids(people, col("lung_cancer_date").ne_missing(in_follow_up)) == []


@pytest.mark.parametrize("rule", QUALIFIES)
def test_select_neither_turns_away_nor_invites_the_wrong_person(extracted, people, rule):
    decided = people.with_columns(lungrisk.select(extracted, criteria=rule)["decision"].cast(pl.String))
    covered = decided.filter(IS_SOUND, SHOWS_AMOUNTS, ~IS_ROUNDED)
    qualifies = HAS_SMOKED & true("exclusion").is_null() & QUALIFIES[rule]
    assert ids(covered, qualifies, ~col("decision").is_in(["invite", "ask"])) == []
    assert ids(covered, ~qualifies, col("decision") == "invite") == []
    assert len(ids(covered, col("decision") == "invite")) >= 5
    assert len(ids(covered, HAS_SMOKED, true("age").is_between(50, 75), col("decision") == "no")) > 50


def test_the_omop_form_gives_the_same_people(folder, extracted):
    from_omop = lungrisk.extract(folder / "omop", format="omop", **DATES)
    # OMOP has no partial dates, and does not tell leaving or dying from the end of observation.
    differ = ("records_note", "exclusion", "review_on", "censor_date")
    columns = [name for name in extracted.columns if name not in differ]
    has_whole_dates = ~extracted["records_note"].fill_null("").str.contains("a partial date stands")
    assert has_whole_dates.mean() > 0.7
    forms = (form.filter(has_whole_dates)[columns] for form in (from_omop, extracted))
    assert_frame_equal(*forms, check_dtypes=False, rel_tol=0, abs_tol=1e-9)
    has_not_left = extracted["exclusion"].ne_missing("left")
    assert_frame_equal(*(form.filter(has_not_left)["exclusion", "review_on"] for form in (from_omop, extracted)))
    survives = extracted["death_date"].is_null()
    assert_frame_equal(*(form.filter(survives).select("censor_date") for form in (from_omop, extracted)))


@pytest.mark.parametrize("folder", [("plco", 4_000)], indirect=True, ids=["ever-smokers"])
def test_a_study_of_the_extract_says_that_the_people_are_made_up(extracted, tmp_path):
    lungrisk.validate(extracted, models="llpv2", missing="complete", output=tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["synthetic"] is True


@pytest.mark.parametrize("source", ["patients{0} --events events{0}", "omop --format omop"])
def test_csv_and_parquet_give_the_same_people(run, source):
    for ending, options in {".csv": (), ".parquet": ("--parquet",)}.items():
        run("simulate", "--records", "-n", 300, "-o", ".", *options)
        done = run("extract", *source.format(ending).split(), "--as-of", "2026-04-01", "-o", f"from{ending}.tsv")
        assert done.exit_code == 0, done.output
    assert Path("from.csv.tsv").read_text() == Path("from.parquet.tsv").read_text()
