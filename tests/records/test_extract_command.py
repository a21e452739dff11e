"""The verb itself: its options, its outputs and what it says. The rules have tests of their own."""

import io
import json
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import lungrisk

PATIENTS = "id,birth_date,sex\nNHS-4471,1960-01-01,male\nNHS-9082,1958-05-05,female\n"
EVENTS = """id,date,system,code,value,unit
NHS-4471,2025-10-01,snomed,77176002,,
NHS-4471,2025-10-01,snomed,401201003,35,
NHS-4471,2026-01-01,snomed,999999901,,
NHS-9082,2020-01-01,snomed,266919005,,
NHS-9082,2021-01-01,snomed,999999901,,
NHS-9082,2021-01-01,snomed,seen with her son Tom,,
NHS-0000,2021-01-01,snomed,77176002,,
"""
PAIR = ("extract", "patients.csv", "--events", "events.csv")
AS_OF = ("--as-of", "2026-04-01")


@pytest.fixture(autouse=True)
def pair(run):
    Path("patients.csv").write_text(PATIENTS)
    Path("events.csv").write_text(EVENTS)


def test_the_summary_and_the_record_count_the_events_and_name_nobody(run):
    said = run(*PAIR, *AS_OF, "-o", "people.csv").stderr
    written = Path("people.csv.run.json").read_text()
    record = json.loads(written)

    assert "Read 7 events: 3 matched a code list, and 1 had no patient." in said
    assert "matched nothing: snomed 999999901 (2)." in said
    assert record["events"] == {"read": 7, "matched": 3, "no_patient": 1}
    assert record["unmatched_codes"] == [{"system": "snomed", "code": "999999901", "events": 2}]
    assert record["settings"]["as_of"] == "2026-04-01"
    assert record["share_with"]["smoking_status"] == {"value": 1, "only_a_range": 0}
    for private in ("NHS-", "Tom", "1960"):
        assert private not in said + written


def test_the_output_goes_straight_into_select(run):
    run(*PAIR, *AS_OF, "-o", "people.parquet")
    decisions = lungrisk.select("people.parquet", criteria="uspstf2021")
    assert decisions.select("id", "decision").rows() == [("NHS-4471", "invite"), ("NHS-9082", "no")]


def test_without_an_output_only_the_people_are_on_standard_output(run):
    done = run(*PAIR, *AS_OF)
    assert pl.read_csv(io.StringIO(done.stdout))["smoking_status"].to_list() == ["current", "never"]
    assert sorted(path.name for path in Path().iterdir()) == ["events.csv", "patients.csv"]


def test_frames_give_what_files_give_as_the_same_kind_of_frame():
    of_files = lungrisk.extract("patients.csv", events="events.csv", as_of="2026-04-01")
    patients, events = (pd.read_csv(name, dtype=str) for name in ("patients.csv", "events.csv"))
    patients.index = ["first", "second"]
    of_pandas = lungrisk.extract(patients, events=[events[:3], events[3:]], as_of="2026-04-01")

    assert list(of_pandas.columns) == of_files.columns
    assert of_pandas["age"].to_dict() == {"first": 66, "second": 67}
    assert of_pandas["pack_years"].iloc[0] == of_files["pack_years"][0] == 35


def test_the_printed_codes_can_be_given_back_and_change_nothing(run):
    Path("mine.csv").write_text(run("codes").stdout, encoding="utf-8")
    assert run("codes", "--codes", "mine.csv").stdout.count("\n") == lungrisk.list_codes().height + 1
    assert run(*PAIR, *AS_OF, "--codes", "mine.csv").stdout == run(*PAIR, *AS_OF).stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--as-of"),
        (["--as-of", "01/04/2026"], "--as-of"),
        ([*AS_OF, "--censor-date", "2026-04-01"], "must be later"),
        ([*AS_OF, "--ct-days", "-1"], "--ct-days must be a number, 0 or more"),
        ([*AS_OF, "--palliative-years", "nan"], "--palliative-years must be a number"),
        ([*AS_OF, "--leave-empty", "asbestoss"], "asbestos?"),
        ([*AS_OF, "--leave-empty", "bmi"], "takes flags"),
        ([*AS_OF, "--format", "omop"], "holds its own events"),
        ([*AS_OF, "--system", "snomed,read2"], "one system"),
        ([*AS_OF, "--evidence", "people.csv"], "same file"),
    ],
)
def test_a_wrong_call_is_refused_and_writes_nothing(run, options, message):
    done = run(*PAIR, *options, "-o", "people.csv")
    assert done.exit_code == 2
    assert message in done.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["events.csv", "patients.csv"]


def test_patients_alone_are_refused(run):
    assert "--events" in run("extract", "patients.csv", *AS_OF).stderr


@pytest.mark.parametrize("option", ["-o", "--evidence"])
@pytest.mark.parametrize("source", ["patients.csv", "events.csv", "mine.csv"])
def test_no_output_replaces_an_input(run, option, source):
    Path("mine.csv").write_text("system,code,variable,value\nsnomed,999999901,copd,1\n")
    before = Path(source).read_text()
    assert run(*PAIR, *AS_OF, "--codes", "mine.csv", option, source).exit_code == 2
    assert Path(source).read_text() == before


def test_a_failed_run_leaves_the_earlier_outputs(run):
    run(*PAIR, *AS_OF, "-o", "people.csv", "--evidence", "evidence.csv")
    outputs = ("people.csv", "people.csv.run.json", "evidence.csv")
    before = [Path(name).read_text() for name in outputs]
    Path("events.csv").write_text(EVENTS + "NHS-9082,2021-01-01,snomed,1.09248E+15,,\n")

    done = run(*PAIR, *AS_OF, "-o", "people.csv", "--evidence", "evidence.csv")
    assert done.exit_code != 0
    assert "row 8" in done.stderr
    assert [Path(name).read_text() for name in outputs] == before


def test_events_of_nobody_are_no_empty_result(run):
    Path("events.csv").write_text(EVENTS.replace("NHS-", "GP-"))
    done = run(*PAIR, *AS_OF, "-o", "people.csv")
    assert done.exit_code != 0
    assert "No event in events.csv belongs to any patient" in done.stderr
    assert not Path("people.csv").exists()
