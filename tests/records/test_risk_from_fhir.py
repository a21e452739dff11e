"""`risk --fhir`."""

import json
from pathlib import Path

import polars as pl
import pytest
from made_fhir import (
    AS_OF,
    CURRENT,
    FORMER,
    ICD10,
    NEVER,
    SNOMED,
    bmi,
    bundle,
    chest_ct,
    condition,
    observation,
    parsed,
    patient,
    people_of,
    quantity,
    relative,
    smoking,
)

import lungrisk

AMOUNTS = (observation("64218-1", **quantity(20, "/d")), observation("88029-4", **quantity(40, "a")))
SMOKER = (smoking(CURRENT), *AMOUNTS, bmi(27), condition(ICD10, "I10"))
BODY = (observation("8302-2", **quantity(200, "cm")), observation("29463-7", **quantity(108, "kg")))
RECORDS = {
    "invite": [patient(), *SMOKER],
    "band": [patient(birthDate="1962"), smoking("266924008"), smoking(CURRENT, "2001-01-01")],
    "stale": [patient(), smoking(CURRENT, "2005-01-01"), observation("401201003", "2005-01-01", valueInteger=30)],
    "never": [patient(), smoking(NEVER)],
    "nothing": [patient()],
    "impossible age": [patient(birthDate="1850-01-01"), *SMOKER],
    "contradiction": [patient(birthDate="1996-01-01"), *SMOKER],
    "dead": [patient(deceasedBoolean=True), *SMOKER],
    "lung cancer": [patient(), *SMOKER, condition(ICD10, "C34.9")],
    "recent CT": [patient(), *SMOKER, chest_ct("2025-12-01")],
}


def risk_of(*resources, **options):
    return lungrisk.risk(fhir=bundle(*resources), as_of=AS_OF, **{"models": "plcom2012", **options})


@pytest.mark.parametrize("name", RECORDS)
def test_it_decides_as_select_does_on_the_extracted_row(name):
    # A file of one row with a wrong value would be refused as a whole, so others stand beside it.
    rows = [people_of(parsed(bundle(*RECORDS[record])))[0] for record in (name, "invite")]
    people = pl.DataFrame([rows[0], *[rows[1]] * 40]).with_columns(id=pl.int_range(41))
    result = risk_of(*RECORDS[name], assume="education=3,race=white")
    for rule in ("uspstf2021", "nhs_england"):
        selected = lungrisk.select(
            people, criteria=rule, models="plcom2012", assume="education=3,race=white", as_of=AS_OF
        )
        row = selected.row(0, named=True)
        for column in ("decision", "ask_about", "depends_on_assumption"):
            assert result[f"{rule}_{column}"] == row[column]
    for column in ("plcom2012_6y", "plcom2012_6y_low", "plcom2012_6y_high"):
        assert result[column] == row[column], column


def test_the_public_patients_get_the_decisions_of_extract_and_select(real_data):
    for path in sorted((real_data / "fhir" / "bundles").iterdir()):
        people = lungrisk.extract(path, format="fhir", as_of="2020-04-01")
        row = lungrisk.select(people, criteria="nhs_england").row(0, named=True)
        result = lungrisk.risk(fhir=path, as_of="2020-04-01", criteria="nhs_england", models="plcom2012")
        assert (result["nhs_england_decision"], result["nhs_england_reason"]) == (row["decision"], row["reason"])
        assert result["plcom2012_6y_high"] == row["plcom2012_6y_high"]


def test_the_risk_is_that_of_the_same_values_typed():
    answers = {"education": 3, "race": "white"}
    from_record = risk_of(patient(), *SMOKER, condition(ICD10, "J44.9"), relative("MTH"), **answers)
    history = {"smoking_status": "current", "cigarettes_per_day": 20, "smoking_years": 40, "bmi": 27}
    flags = {"copd": 1, "personal_cancer": 0, "family_lung_cancer": 1}
    typed = lungrisk.risk(age=63, **history, **flags, **answers, models="plcom2012")
    assert from_record["plcom2012_6y"] == typed["plcom2012_6y"] is not None
    assert from_record["uspstf2021_decision"] == "invite"


@pytest.mark.parametrize(
    ("record", "typed", "decision"),
    [
        ("stale", {}, "ask"),
        ("stale", {"smoking_status": "current"}, "invite"),
        ("stale", {"quit_years": 3}, "invite"),
        ("stale", {"quit_date": "2006-01-01"}, "no"),
        ("band", {"smoking_years": 30, "quit_years": 2}, "invite"),
        ("invite", {"smoking_status": "never"}, "no"),
        ("invite", {"cigarettes_per_day": 2}, "no"),
        ("invite", {"birth_date": "1940-01-01"}, "no"),
        ("invite", {"prior_lung_cancer": "yes"}, "excluded"),
        ("invite", {"smoking_start_age": 30, "break_years": 20}, "no"),
        ("invite", {"age": None}, "invite"),
        ("never", {"smoking_status": "current", "pack_years": 30}, "invite"),
        ("dead", {"deceased": "no"}, "invite"),
        ("lung cancer", {"prior_lung_cancer": "no"}, "invite"),
    ],
)
def test_a_typed_value_answers_or_overrides(record, typed, decision):
    assert risk_of(*RECORDS[record], **typed)["uspstf2021_decision"] == decision


def test_an_impossible_value_in_the_record_is_not_refused():
    siblings = [relative("SIB") for _ in range(21)]
    result = risk_of(*RECORDS["invite"], *siblings)
    assert (result["record_family_lung_cancer_count"], result["uspstf2021_decision"]) == (21, "invite")


def test_overriding_one_exclusion_leaves_the_next():
    result = risk_of(*RECORDS["lung cancer"], chest_ct("2025-12-01"), prior_lung_cancer=0)
    assert "recent chest CT" in result["uspstf2021_reason"]


@pytest.mark.parametrize(
    ("resources", "typed", "shown"),
    [
        (BODY, {"weight": 80}, "BMI 20;"),
        (BODY, {"bmi": 16}, "BMI 16;"),
        ((), {"weight": 80}, "BMI 27;"),
        ([condition(SNOMED, "87433001")], {"copd": "no"}, "COPD no"),
        ((), {"emphysema": "yes"}, "COPD yes"),
        ((), {"family_lung_cancer_count": 2}, "family history of lung cancer yes"),
        ([relative("FTH", age=50)], {"family_lung_cancer": "no"}, "family history of lung cancer no"),
        ((), {"prior_breast_cancer": "yes"}, "earlier cancer yes"),
    ],
)
def test_what_follows_from_a_typed_value_follows_it(resources, typed, shown):
    lines = repr(risk_of(patient(), *SMOKER, *resources, **typed)).splitlines()
    assert shown in next(line for line in lines if line.startswith("From:"))


def test_the_output_says_what_was_read_and_what_was_typed(run):
    Path("p.json").write_text(json.dumps(bundle(patient(), *SMOKER[1:], smoking(NEVER, "2026-01-01"), smoking(FORMER))))
    command = ("risk", "--fhir", "p.json", "--as-of", AS_OF, "--bmi", "31", "--education", "2")
    text = run(*command).stdout
    assert "The record on 2026-03-01: age 63; smoking status former;" in text
    assert "Typed: BMI, in place of the record's 27." in text
    assert "Typed: education, which the record does not give." in text
    assert "No code, so taken as no: COPD;" in text
    assert "Notes on the record: recorded as a never-smoker" in text
    flat = json.loads(run(*command, "--json").stdout)
    assert (flat["record_bmi"], sorted(flat["typed"].split())) == (27, ["bmi", "education"])


def test_a_sites_codes_are_used(tmp_path):
    (tmp_path / "ours.csv").write_text("system,code,variable,value\nurn:local,X1,copd,1\n")
    assert risk_of(patient(), condition("urn:local", "X1"), codes=tmp_path / "ours.csv")["record_copd"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fhir": bundle(patient(), patient(id="8"))}, "2 patients.*extract --format fhir"),
        ({"fhir": bundle(*SMOKER)}, "no Patient"),
        ({"fhir": "absent.json"}, "no file or folder absent.json"),
        ({"fhir": json.dumps(patient())}, "json.load"),
        ({"as_of": None}, "--as-of 2026"),
        ({"bmi": 500}, "bmi must be"),
        ({"pack_years": 30}, "never-smoker has pack_years.*type its value too"),
        ({"fhir": None, "age": 60, "codes": "ours.csv"}, "Give --fhir too"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(lungrisk.LungriskError, match=message):
        lungrisk.risk(**{"fhir": bundle(*RECORDS["never"]), "as_of": AS_OF, **options})
