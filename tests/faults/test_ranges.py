"""A value that is known only to lie in a range. Each expected decision is worked out by hand from the rule."""

import json
from datetime import date

import numpy as np
import polars as pl
import pytest
from examples import A_PLCOM2012, ABSENT, people, table

import lungrisk
from lungrisk import InputError

FORMER = {"smoking_status": "former", "smoking_years": 25}
ONLY_PACK_YEARS = {"cigarettes_per_day": ABSENT, "smoking_years": ABSENT}
ANSWERS = {"invite": "yes", "ask": "unknown", "no": "no"}


def decisions(rows, rule="uspstf2021", **options):
    return lungrisk.select(rows, criteria=rule, **options)["decision"].to_list()


@pytest.mark.parametrize(
    ("change", "decision"),
    [
        # Over 40 years, 10 a day are 20 pack-years.
        ({"cigarettes_per_day": "10-19"}, "invite"),
        ({"cigarettes_per_day": "10 to 19 a day"}, "invite"),
        ({"cigarettes_per_day": "5–14"}, "ask"),
        ({"cigarettes_per_day": "1-9"}, "no"),
        ({"cigarettes_per_day": "<10"}, "no"),
        ({"cigarettes_per_day": "10 or less"}, "ask"),
        ({"cigarettes_per_day": "20+"}, "invite"),
        ({"cigarettes_per_day": "1-2 packs"}, "invite"),
        ({"cigarettes_per_day": "19-10"}, "ask"),
        ({"age": "80+"}, "ask"),
        ({"age": "85 or older"}, "no"),
        ({"age": "60-64"}, "invite"),
        ({"age": "45-54", "smoking_years": 25}, "ask"),
        (ONLY_PACK_YEARS | {"pack_years": "≥20"}, "invite"),
        (ONLY_PACK_YEARS | {"pack_years": "under 20"}, "no"),
        (FORMER | {"quit_years": ">15"}, "no"),
        (FORMER | {"quit_years": "15+"}, "ask"),
        (FORMER | {"quit_years": "6 months"}, "invite"),
        # At 62, someone who quit at 47 did so between 14 and 16 years ago.
        (FORMER | {"quit_age": 48}, "invite"),
        (FORMER | {"quit_age": 47}, "ask"),
        (FORMER | {"quit_age": 46}, "no"),
        (FORMER | {"quit_age": 70}, "ask"),
        ({"quit_age": 0}, "invite"),
        ({"quit_age": 62}, "invite"),
        ({"smoking_status": "Smoker"}, "invite"),
        (FORMER | {"smoking_status": "Ex smoker", "quit_years": 16}, "no"),
        (FORMER | {"smoking_status": "Non-smoker", "quit_years": 3}, "invite"),
        ({"smoking_status": "Non-smoker", "cigarettes_per_day": None, "smoking_years": None}, "ask"),
        ({"smoking_status": None, "ever_smoked": 0, "cigarettes_per_day": None, "smoking_years": None}, "no"),
        ({"smoking_status": "never", "cigarettes_per_day": "10-19", "smoking_years": None}, "ask"),
        ({"smoking_status": "never", "ever_smoked": 1, "cigarettes_per_day": None, "smoking_years": None}, "ask"),
        ({"cigarettes_per_day": None, "cigarettes_per_day_low": 10}, "invite"),
        ({"cigarettes_per_day": None, "cigarettes_per_day_high": 9}, "no"),
        ({"cigarettes_per_day": 5, "cigarettes_per_day_low": 30, "cigarettes_per_day_high": 20}, "ask"),
        ({"cigarettes_per_day": 5, "cigarettes_per_day_high": "lots"}, "ask"),
        ({"cigarettes_per_day": 5, "cigarettes_per_day_high": 3}, "ask"),
        ({"age": 80, "age_capped": 7}, "ask"),
        ({"age": 80, "age_capped": 1}, "ask"),
        ({"age": 80, "age_capped": 0}, "invite"),
        # The product is 40, which no changing habit brings under 10.
        ({"pack_years": "<10"}, "ask"),
    ],
)
def test_every_door_decides_on_the_whole_range(change, decision, tmp_path):
    rows = people(change)
    assert decisions(rows) == [decision]
    assert lungrisk.score(rows, models=[])["uspstf2021"].item() == ANSWERS[decision]
    saved = lungrisk.check(rows, output=tmp_path / "saved.csv") and tmp_path / "saved.csv"
    assert lungrisk.score(saved, models=[])["uspstf2021"].item() == ANSWERS[decision]
    if lungrisk.read(rows)["check_note"].item() is None:
        assert lungrisk.risk(rows.row(0, named=True), criteria="uspstf2021")["uspstf2021_decision"] == decision


def test_a_non_smoker_is_not_current():
    rows = people({"smoking_status": "Non-smoker"}, {"smoking_status": None, "ever_smoked": 1})
    assert decisions(rows, "korea") == ["no", "ask"]


def test_a_band_never_becomes_a_number_unless_it_is_assumed():
    rows = people({"cigarettes_per_day": "20-39"}, {"cigarettes_per_day": "1-9"}, {})
    scored = lungrisk.score(rows, models="plcom2012")
    assert scored["plcom2012_6y"].is_null().to_list() == [True, True, False]
    assert "known only as a range" in scored["plcom2012_6y_note"][0]
    assumed = lungrisk.score(rows, models="plcom2012", assume="cigarettes_per_day=20")["plcom2012_6y"]
    assert assumed.to_list()[:2] == [pytest.approx(A_PLCOM2012), None]
    # PLCOm2012 rises with the amount, so the lower bound is A's own risk.
    assert lungrisk.select(rows, criteria="nhs_england")["plcom2012_6y_low"][0] == pytest.approx(A_PLCOM2012)


def test_score_uses_a_value_and_select_the_range_beside_it():
    rows = people({"cigarettes_per_day_low": 5, "cigarettes_per_day_high": 20})
    assert lungrisk.score(rows, models="plcom2012").row(0) == (pytest.approx(A_PLCOM2012), None, "yes")
    assert lungrisk.select(rows, criteria="uspstf2021").row(0)[::2] == ("ask", "cigarettes_per_day", None)


def test_nothing_is_derived_from_a_top_code_and_the_risk_says_so():
    capped = FORMER | {"age": 80, "age_capped": 1, "smoking_years": None, "smoking_start_age": 18}
    read = lungrisk.read(people(capped | {"quit_age": 68}))
    assert read.select("age", "smoking_years", "quit_years").row(0) == (80, 50, None)
    assert read["quit_years_low"].item() == pytest.approx(11, abs=0.01)
    assert lungrisk.read(people(capped | {"quit_years": 12}))["smoking_years"].item() is None
    scored = lungrisk.score(people({"age": 62, "age_capped": 1}), models="plcom2012", criteria="mine: plcom2012 > 0.03")
    assert scored.row(0) == (pytest.approx(A_PLCOM2012), "age is a top code, and may be higher", "unknown")


def test_a_layouts_codes_and_a_files_labels_can_be_bands(tmp_path):
    import pyreadstat

    rows = people(*({"cigarettes_per_day": code, "age": age} for code, age in ((1, 62), (2, 62), (2, 80), (7, 62))))
    (tmp_path / "my.toml").write_text('[columns]\ncigarettes_per_day = { codes = { 1 = "1-9", 2 = "10+" } }')
    assert decisions(rows, layout=tmp_path / "my.toml") == ["no", "invite", "invite", "ask"]
    labels = {"cigarettes_per_day": {1: "1-9", 2: "10 or more"}, "age": {80: "80 years or older"}}
    pyreadstat.write_sav(rows.head(3), str(tmp_path / "people.sav"), variable_value_labels=labels)
    assert decisions(tmp_path / "people.sav") == ["no", "invite", "ask"]


def test_dummy_variables_are_not_taken_for_the_ends_of_a_range():
    with pytest.raises(InputError, match=r'(?s)Column age_high .*ignore = \["age_high"\]'):
        decisions(people({"age_high": 0}, {"age_high": 1}))


@pytest.mark.parametrize("rule", ["uspstf2021", "nhs_england", "nelson", "germany2024"])
def test_no_decision_on_bands_contradicts_the_true_values(rule):
    cohort = lungrisk.simulate("ukb", 1500, missing="none").drop("pack_years", "smoking_start_age")
    random, banded = np.random.default_rng(1), cohort
    for name, width in {"age": 5, "cigarettes_per_day": 10, "smoking_years": 10, "quit_years": 5, "bmi": 5}.items():
        low = (pl.col(name) // width * width).cast(pl.Int32)
        is_banded = pl.Series(random.random(cohort.height) < 0.5) & (pl.col(name) > 0)
        banded = banded.with_columns(
            pl.when(is_banded).then(pl.format("{}-{}", low, low + width)).otherwise(pl.col(name).cast(str)).alias(name)
        )
    truth = lungrisk.score(cohort, criteria=rule, models=[])[rule]
    for found in (
        pl.Series(decisions(banded, rule)).replace(ANSWERS),
        lungrisk.score(banded, criteria=rule, models=[])[rule],
    ):
        assert found.filter(found != "unknown").equals(truth.filter(found != "unknown"), check_names=False)
        assert 0.5 < (found != "unknown").mean() < 1


def test_a_birth_date_wins_over_a_stale_age(faults):
    found = lungrisk.select(faults / "stale_age.csv", criteria="uspstf2021", as_of="2026-06-01", keep="age")
    assert found.select("age", "decision").rows() == [(51, "invite"), (82, "no")]
    # The rest of such a record is as old as its age: three years on, 14 years since quitting could be 17.
    quitter = people(FORMER | {"age": 59, "birth_date": "1964-01-01", "quit_years": 14})
    assert decisions(quitter, as_of="2026-06-01") == ["ask"]
    assert decisions(quitter.with_columns(age=62), as_of="2026-06-01") == ["invite"]


def test_time_passes_between_the_record_and_the_assessment(faults):
    options = {"criteria": "uspstf2021", "keep": "pack_years,quit_years"}
    found = lungrisk.select(faults / "three_years_on.csv", as_of="2029-04-01", **options)
    assert found.select("pack_years", "quit_years", "decision").rows() == [(22, 0, "ask"), (19, 18, "no")]
    unmoved = lungrisk.select(faults / "three_years_on.csv", as_of="2026-04-01", **options)
    assert unmoved.select("pack_years", "quit_years", "decision").rows() == [(19, 0, "no"), (19, 15, "no")]


@pytest.mark.parametrize(
    ("change", "as_of", "rule", "decision"),
    [
        ({}, "2030-01-01", "uspstf2021", "invite"),
        # Anyone could have quit over 15 years before.
        ({}, "2036-06-01", "uspstf2021", "ask"),
        ({}, "2021-06-01", "korea", "invite"),
        ({}, "2023-01-01", "korea", "ask"),
        ({"age": 49, "smoking_years": 25}, "2020-07-01", "uspstf2021", "ask"),
        ({"age": 49, "smoking_years": 25}, "2021-01-01", "uspstf2021", "invite"),
        ({"age": 79}, "2022-01-01", "uspstf2021", "no"),
        (FORMER | {"quit_years": 14}, "2021-01-01", "uspstf2021", "invite"),
        (FORMER | {"quit_years": 14}, "2021-02-01", "uspstf2021", "no"),
        (FORMER | {"quit_years": 16}, "2018-01-01", "uspstf2021", "invite"),
        (FORMER | {"quit_years": "10-14"}, "2023-01-01", "uspstf2021", "ask"),
        (FORMER | {"quit_years": 3, "baseline_date": "last spring"}, "2021-01-01", "uspstf2021", "ask"),
        (FORMER | {"quit_date": "2010-06-01"}, "2025-06-01", "uspstf2021", "invite"),
        (FORMER | {"quit_date": "2010-06-01"}, "2025-06-02", "uspstf2021", "no"),
        (FORMER | {"quit_date": "2010"}, "2025-06-01", "uspstf2021", "ask"),
        (FORMER | {"quit_date": "2010-08"}, "2025-06-01", "uspstf2021", "invite"),
        (FORMER | {"quit_date": "2000-01-01", "quit_years": 3}, "2020-01-01", "uspstf2021", "no"),
        ({"age": ABSENT, "birth_date": 1970, "smoking_years": 25}, "2020-06-01", "uspstf2021", "ask"),
        ({"age": ABSENT, "birth_date": 1970, "smoking_years": 25}, "2020-12-31", "uspstf2021", "invite"),
        ({"age": ABSENT, "birth_date": 1970, "smoking_years": 25}, "2020-12-30", "uspstf2021", "ask"),
        ({"age": ABSENT, "birth_date": "May 1970", "smoking_years": 25}, "2020-06-01", "uspstf2021", "invite"),
    ],
)
def test_a_record_of_2020_on_another_day(change, as_of, rule, decision):
    rows = people({"baseline_date": "2020-01-01"} | change)
    assert decisions(rows, rule, as_of=as_of) == [decision]
    assert decisions(lungrisk.read(rows, as_of=as_of), rule) == [decision]
    assert lungrisk.score(rows, models=[], criteria=rule, as_of=as_of)[rule].item() == ANSWERS[decision]


def test_an_age_is_in_completed_years_on_every_day_around_a_birthday():
    days = pl.date_range(date(1959, 12, 1), date(1964, 4, 1), eager=True)
    for today in (date(2024, 2, 28), date(2024, 2, 29), date(2025, 2, 28), date(2025, 3, 1), date(2025, 12, 31)):
        expected = [today.year - day.year - ((today.month, today.day) < (day.month, day.day)) for day in days]
        assert lungrisk.read(days.to_frame("birth_date"), as_of=today)["age"].to_list() == expected


def test_placeholders_and_contradictions_are_asked_about(faults):
    assert decisions(faults / "placeholders.csv") == ["ask"] * 5
    assert set(lungrisk.score(faults / "placeholders.csv", models=[])["uspstf2021"]) == {"unknown"}
    assert decisions(people({"age": 0, "smoking_years": ABSENT, "pack_years": 30})) == ["ask"]


def test_a_zero_that_the_history_bears_out_is_believed():
    rows = table("""
        age,smoking_status,cigarettes_per_day,smoking_years,smoking_start_age,quit_years,pack_years
        62,never,0,0,,,0
        62,current,10,0,62,,0
        62,former,1,3,18,1,0
        62,current,20,18,16,,18
    """)
    assert decisions(rows) == ["no"] * 4
    assert decisions(table("age,pack_years,quit_years\n62,0,0")) == ["no"]


def test_a_gap_that_could_win_a_place_is_asked_about():
    # By hand, on A's logit: COPD adds 0.355, and a year of age 0.078. So COPD would lift 62 above 64, but not 55.
    rows = people({"age": 64}, {"copd": None}, {"age": 55, "copd": None}, {"age": 63})
    found = lungrisk.select(rows, criteria="uspstf2021", models="plcom2012", capacity=1)
    assert found.select("decision", "ask_about").rows() == [
        ("invite", None),
        ("ask", "copd"),
        ("wait", None),
        ("wait", None),
    ]


def test_what_users_stored_may_use_the_new_names_for_their_own(tmp_path):
    own = {"ever_smoked": {"type": "category", "levels": ["yes", "no"]}, "quit_age": {"type": "number"}}
    model = {"format_version": 1, "id": "mine", "type": "logistic", "outcome": "lung_cancer", "horizon": 6}
    model |= {
        "variables": own,
        "never_smokers": True,
        "intercept": -2,
        "coefficients": {"ever_smoked = 'yes'": 1, "quit_age": 0.001},
    }
    (tmp_path / "mine.json").write_text(json.dumps(model))
    scored = lungrisk.score(people({"ever_smoked": "yes", "quit_age": 1000}), models=tmp_path / "mine.json")
    assert scored.row(0) == (pytest.approx(0.5), None, "yes")
    (tmp_path / "my.toml").write_text('[columns]\nquit_years = { sql = "age - quit_age" }\n[extra]\nage_high = "x"')
    rows = people(FORMER | {"quit_age": 47, "x": 1})
    assert decisions(rows, layout=tmp_path / "my.toml") == ["invite"]
