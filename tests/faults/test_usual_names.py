"""Headers as people write them; and those that only resemble a variable's name."""

from pathlib import Path

import polars as pl
import pytest
from examples import A_PLCOM2012, ABSENT, people, table

import lungrisk
from lungrisk import InputError
from lungrisk.people import headers
from lungrisk.people.vocabulary import VARIABLES

CLINIC = """\
Patient ID,DOB,Gender,Smoker?,Cigs/day,Years smoked,Years since quit,Height (cm),Weight (lb),COPD (Y/N),Notes
007,25/03/1964,M,Smoker,20,40,,200,238.0992432,N,
008,01/02/1960,F,Ex smoker,20,30,16,160,150,Y,rang twice
009,01/02/1960,F,Non-smoker,,,,160,150,N,
"""


def test_a_clinics_spreadsheet_needs_no_layout_and_the_run_says_what_it_read(run):
    Path("clinic.csv").write_text(CLINIC)
    options = ("--as-of", "2026-06-01", "-m", "plcom2012", "--assume", "reference", "-o", "out.csv")
    done = run("select", "clinic.csv", "-c", "uspstf2021", *options)
    found = pl.read_csv("out.csv", schema_overrides={"id": pl.String})
    assert found.select("id", "decision").rows() == [("007", "invite"), ("008", "no"), ("009", "ask")]
    # 108 kg at 2 m are A's BMI of 27.
    assert found["plcom2012_6y"][0] == pytest.approx(A_PLCOM2012)
    for said in (
        "Patient ID as id",
        "DOB as birth_date",
        "Weight (lb) as weight (from lb)",
        "Not read as a variable: Notes",
    ):
        assert said in done.stderr


def test_the_dead_are_not_invited(faults):
    found = lungrisk.select(faults / "date_of_death.csv", criteria="uspstf2021")
    assert found.select("decision", "reason").rows() == [("excluded", "has died"), ("excluded", "has had lung cancer")]


@pytest.mark.parametrize(
    ("header", "cell", "name", "value"),
    [
        ("Age (years)", 62, "age", 62),
        ("AGE_YRS", 62, "age", 62),
        ("PackYears", 30, "pack_years", 30),
        ("Packs per day", 1.5, "cigarettes_per_day", 30),
        ("Cigarettes per week", 70, "cigarettes_per_day", 10),
        ("Time since quitting (months)", 18, "quit_years", 1.5),
        ("Height (m)", 1.8, "height", 180),
        ("Height in inches", 70, "height", 177.8),
        ("Height", "5'10\"", "height", 177.8),
        ("Weight (stone)", 10, "weight", 63.5029318),
        ("Weight (lb)", "80 kg", "weight", 80),
        ("Weight", "10 st 7 lb", "weight", 66.67807839),
        ("BMI (kg/m²)", 27, "bmi", 27),
        ("Family history of lung cancer?", "Yes", "family_lung_cancer", 1),
        ("Died", "Dead", "deceased", 1),
    ],
)
def test_a_usual_name_is_read_in_its_unit(header, cell, name, value):
    assert lungrisk.read(pl.DataFrame({header: [cell]}))[name].item() == pytest.approx(value)


def test_a_row_of_units_and_an_order_in_the_header_are_read(tmp_path):
    (tmp_path / "in.csv").write_text("DOB (mm/dd/yyyy),height,weight\n,m,lb\n03/01/1976,2,220.46226218\n")
    read = lungrisk.read(tmp_path / "in.csv", as_of="2026-02-01")
    assert read.select("age", "bmi").row(0) == pytest.approx((49, 25))


def test_no_header_names_two_variables():
    meanings = {}
    for variable in VARIABLES.values():
        for spelling, meaning in headers._spellings(variable):
            worth = variable.units.get(meaning.unit, 1)
            assert meanings.setdefault(spelling, (meaning.variable, worth)) == (meaning.variable, worth), spelling


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"Date patient died": "2020-01-01"}, "death_date"),
        ({"DthDt": "2020-01-01"}, "death_date"),
        ({"Time since quit": 18}, "quit_years"),
        ({"bmi": ABSENT, "weight": 80, "Height (ft)": 5.1}, "height"),
        ({"Decesed": "yes"}, "deceased"),
        ({"Lung Ca dx": "yes"}, "prior_lung_cancer"),
        ({"copd": ABSENT, "COPD on register": 1}, "copd"),
        ({"family_lung_cancer": ABSENT, "Family history": 1}, "family_lung_cancer"),
        ({"bmi": ABSENT, "height": 180, "Weight (oz)": 3000}, "weight"),
        ({"cigarettes_per_day": ABSENT, "How many cigs": 20}, "cigarettes_per_day"),
        ({"Stopped how long ago": 3}, "quit_years"),
    ],
)
def test_a_look_alike_stops_the_run_and_each_cure_works(change, name, tmp_path):
    column, options = [*change][-1], {"criteria": "uspstf2021", "models": "plcom2012", "assume": "reference"}
    with pytest.raises(InputError, match=f"may hold {name}, ") as refusal:
        lungrisk.select(people(change), **options)
    *_, heading, entry, otherwise = str(refusal.value).splitlines()
    for layout in (f"{heading}\n{entry}", otherwise.partition("with: ")[2]):
        (tmp_path / "my.toml").write_text(layout)
        assert column in layout
        assert lungrisk.select(people(change), layout=tmp_path / "my.toml", **options).height == 1


@pytest.mark.parametrize(
    "column",
    [
        *(
            "survey_weight",
            "cancer_death",
            "Postcode",
            "GP practice",
            "Stage",
            "Father died of cancer",
            "Sample weight",
        ),
        *(
            "Lung cancer risk",
            "Deadline",
            "Father deceased",
            "Access needs",
            "HT",
            "family_size",
            "Language",
            "Date of invitation",
            "Family history of diabetes",
            "Notes",
        ),
    ],
)
def test_other_columns_stop_nothing(column):
    absent = dict.fromkeys(("bmi", "copd", "personal_cancer", "family_lung_cancer", "education", "race"), ABSENT)
    rows = people(absent | {"height": 180, column: 1})
    found = lungrisk.select(rows, criteria="nhs_england", assume="reference")
    assert found["plcom2012_6y"].item() == pytest.approx(A_PLCOM2012)


def test_reference_never_fills_over_a_look_alike_but_a_stated_value_does():
    rows = people({"copd": ABSENT, "COPD on register": 1})
    for verb in (lungrisk.score, lungrisk.read):
        with pytest.raises(InputError, match="may hold copd"):
            verb(rows, assume="reference")
    assert lungrisk.score(rows, models="plcom2012", assume="copd=0")["plcom2012_6y"].item() == pytest.approx(
        A_PLCOM2012
    )


def test_two_usual_names_for_one_variable_are_not_chosen_between():
    with pytest.raises(InputError, match=r"Cigs/day and CPD are each a usual name of cigarettes_per_day"):
        lungrisk.score(people({"cigarettes_per_day": ABSENT, "Cigs/day": 20, "CPD": 10}), models="plcom2012")
    both = pl.DataFrame({"Weight (lb)": [1], "Weight (kg)": [80]})
    assert lungrisk.read(both)["weight"].item() == 80


def test_a_usual_name_that_nothing_needs_stops_nothing():
    rows = people(*({"sex": ABSENT, "Gender": code, "DOB": "01/02/1964"} for code in (1, 2)))
    assert lungrisk.select(rows, criteria="uspstf2021")["decision"].to_list() == ["invite"] * 2


def test_keep_all_keeps_an_id_under_its_usual_name():
    assert lungrisk.score(people({"patient_id": "a"}), models=[], keep="all").select("id", "patient_id").row(0) == (
        "a",
        "a",
    )


def test_a_layout_says_which_of_its_columns_are_absent(run, faults):
    assert "expects columns that the file lacks: " in run("score", faults / "zero.csv", "--layout", "nhanes").stderr


def test_select_says_which_exclusions_it_could_not_check(run):
    people({"deceased": 0}).write_csv("people.csv")
    said = run("select", "people.csv", "-c", "uspstf2021").stderr
    assert "Nobody could be excluded for an earlier lung cancer" in said
    assert "excluded for death" not in said


def test_a_rules_answer_stays_and_always_carries_the_exclusion():
    rows = people(
        {"death_date": "2020-01-01"},
        {"lung_cancer_date": "2019", "age": 45, "smoking_years": 20},
        {"death_date": "?"},
        {},
    )
    assert lungrisk.score(rows, models=[], as_of="2026-01-01").rows() == [
        ("yes", "has died"),
        ("no", "has had lung cancer, so not for screening"),
        ("yes", "the record of deceased cannot be read"),
        ("yes", None),
    ]


@pytest.mark.parametrize("cell", ["#N/A", "#VALUE!", ".a", "unknown", "1900-01-01", "2026"])
def test_an_event_that_cannot_be_read_is_never_no_event(cell):
    rows = people({"lung_cancer_date": cell, "baseline_date": "2026-06-01"})
    assert lungrisk.select(rows, criteria="uspstf2021").row(0)[::2] == ("ask", "prior_lung_cancer", None)
    read = lungrisk.read(rows, censor_date="2030-01-01")
    assert read.select("lung_cancer", "prior_lung_cancer").row(0) == (None, None)


def test_an_outcome_with_no_time_may_be_past():
    rows = people({"Lung cancer": 1, "death": 0}, {"Lung cancer": 0, "death": 1}, {"Lung cancer": 0, "death": 0})
    assert lungrisk.select(rows, criteria="uspstf2021")["decision"].to_list() == ["ask", "ask", "invite"]
    assert set(lungrisk.select(rows.with_columns(followup_years=3), criteria="uspstf2021")["decision"]) == {"invite"}


def test_in_a_cohort_died_is_not_guessed_to_be_past():
    rows = table("age,lung_cancer,followup_years,Died,risk\n60,1,2,0,0.1\n60,0,7,1,0.1")
    with pytest.raises(InputError, match="Column Died is not read, but may hold death"):
        lungrisk.validate(rows, models="column:risk")


def test_files_are_joined_by_the_same_id_and_a_second_record_of_death_is_not_passed_over():
    rows, options = people({"Patient ID": "1"}), {"criteria": "uspstf2021"}
    assert lungrisk.select(rows, join=table("patient_id,Died\n1,yes"), **options)["decision"].item() == "excluded"
    with pytest.raises(InputError, match="is Patient ID, and that of a joined frame is Record ID"):
        lungrisk.select(rows, join=table("Record ID,Died\n1,yes"), **options)
    with pytest.raises(InputError, match="Column Died is not read, but may hold deceased"):
        lungrisk.select(rows.with_columns(deceased=0), join=table("Patient ID,Died\n1,yes"), **options)


def test_a_status_that_says_deceased_stops_select_and_its_cure_excludes(tmp_path):
    rows = people({"Patient's Status": "Active"}, {"Patient's Status": " Inactive - Deceased"})
    with pytest.raises(InputError, match="says that someone has died") as refusal:
        lungrisk.select(rows, criteria="uspstf2021")
    (tmp_path / "my.toml").write_text("\n".join(str(refusal.value).splitlines()[1:3]))
    found = lungrisk.select(rows, criteria="uspstf2021", layout=tmp_path / "my.toml")
    assert found["decision"].to_list() == ["invite", "excluded"]
    assert lungrisk.select(rows.head(1), criteria="uspstf2021")["decision"].item() == "invite"


def test_the_date_of_a_record_is_not_passed_over_when_time_has_passed():
    rows = people({"Survey completed (date)": "2019-01-01"})
    assert lungrisk.select(rows, criteria="uspstf2021").height == 1
    with pytest.raises(InputError, match="may hold baseline_date"):
        lungrisk.select(rows, criteria="uspstf2021", as_of="2026-01-01")


def test_every_verb_says_what_it_read(run):
    lungrisk.simulate("ukb", 1500, hazard_scale=10).rename({"sex": "Gender"}).write_csv("in.csv")
    quick = ("-m", "pittsburgh", "--outcome", "lung_cancer", "--missing", "complete")
    for verb, *options in (
        ["check"],
        ["impute", "--imputations", 2, "-o", "sets.csv"],
        ["validate", *quick, "--min-cell", 10, "-o", "judged"],
        ["recalibrate", *quick, "--holdout", 0.5, "--whole-cohort", "-o", "mine"],
    ):
        assert "Gender as sex" in run(verb, "in.csv", *options).output, verb


def test_a_death_that_cannot_be_read_is_not_taken_for_censoring():
    rows = table("lung_cancer,followup_years,death,risk\n1,2,0,0.3\n0,7,0,0.1\n0,7,0,0.2\n0,3,0,0.1\n0,3,#REF!,0.1")
    study = lungrisk.validate(rows, models="column:risk", criteria=[])
    assert set(study.results.filter(metric="auc", subgroup="all")["n"]) == {4}


def test_a_labelled_status_stops_select_and_a_note_about_a_relative_does_not(tmp_path):
    import pyreadstat

    pyreadstat.write_dta(
        people({"status": 1}, {"status": 2}),
        str(tmp_path / "a.dta"),
        variable_value_labels={"status": {1: "Alive", 2: "Dead"}},
    )
    with pytest.raises(InputError, match="says that someone has died"):
        lungrisk.select(tmp_path / "a.dta", criteria="uspstf2021")
    rows = people({"Notes": "mother died in 2001", "Spouse status": "Deceased"})
    assert lungrisk.select(rows, criteria="uspstf2021")["decision"].item() == "invite"


@pytest.mark.parametrize("header", ["Alive", "Vital status"])
def test_the_cure_never_turns_the_living_into_the_dead(header, tmp_path):
    rows = people({header: "Yes"}, {header: "No"})
    with pytest.raises(InputError, match="may hold deceased") as refusal:
        lungrisk.select(rows, criteria="uspstf2021")
    assert "rename" not in str(refusal.value)
    layout = "\n".join(str(refusal.value).splitlines()[1:3]).replace('"..."', "0", 1).replace('"..."', "1", 1)
    (tmp_path / "my.toml").write_text(layout)
    assert lungrisk.select(rows, criteria="uspstf2021", layout=tmp_path / "my.toml")["decision"].to_list() == [
        "invite",
        "excluded",
    ]


def test_a_death_after_the_record_excludes():
    rows = people({"Date recorded": "2019-01-01", "death_date": "2023-05-05"})
    assert lungrisk.select(rows, criteria="uspstf2021")["decision"].item() == "excluded"
    events = ((1, 0, 2), (0, 1, 3), (1, 0, 8), (0, 0, 2))
    cohort = people(*(dict(zip(("death", "lung_cancer", "followup_years"), row, strict=True)) for row in events))
    cohort = cohort.with_columns(baseline_date=pl.lit("2020-01-01"))
    assert set(lungrisk.select(cohort, criteria="uspstf2021")["decision"]) == {"invite"}
    later = lungrisk.select(cohort, criteria="uspstf2021", as_of="2026-06-01")
    assert later["decision"].to_list() == ["excluded", "excluded", "invite", "invite"]


def test_a_study_keeps_people_at_the_start_of_their_follow_up():
    cohort = people(*({"lung_cancer": case, "followup_years": 7 - 5 * case} for case in (1, 0, 0)))
    cohort = cohort.with_columns(baseline_date=pl.lit("2020-01-01"))
    study = lungrisk.validate(cohort, models="plcom2012", criteria=[], as_of="2030-01-01")
    assert study.results.filter(metric="mean_risk", subgroup="all")["estimate"].item() == pytest.approx(A_PLCOM2012)


def test_a_us_ethnicity_beside_the_race_says_who_is_hispanic():
    rows = people({"Ethnicity": "Hispanic or Latino"}, {"Ethnicity": "Not Hispanic or Latino"})
    assert lungrisk.read(rows)["race"].to_list() == ["hispanic", "white"]


def test_a_column_that_may_mark_top_codes_is_pointed_out(run):
    people({"age": 80, "age_topcoded": 1}).write_csv("people.csv")
    assert (
        "every age is taken as exact. If it marks top codes, rename it age_capped" in run("score", "people.csv").stderr
    )
