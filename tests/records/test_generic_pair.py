"""Every expected value is read off the small tables by hand."""

import re
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from coded_tables import ONE_PATIENT, as_table, day, facts_of, records_of

from lungrisk.errors import InputError, LungriskError
from lungrisk.files.labels import labelled
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.layouts.loading import load_layout
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.records.codes import load_code_lists
from lungrisk.records.matching import match_events
from lungrisk.records.sources.generic import generic_records

SMOKER = "id,date,system,code\na,2020-01-01,snomed,77176002"
STORED_LAYOUT = Path(__file__).parents[1] / "files/stored_layouts/records.toml"


def layout_of(folder, text):
    (folder / "site.toml").write_text(text)
    return load_layout(str(folder / "site.toml"), VARIABLES)


def people_of(facts):
    return facts.rows.sort("row")["person"].to_list()


def smokers(ids):
    return pl.DataFrame({"id": ids}).with_columns(date=date(2020, 1, 1), system=pl.lit("snomed"), code=77176002)


def patients_with(ids):
    return pl.DataFrame({"id": ids}).with_columns(birth_date=date(1960, 1, 1))


@pytest.mark.parametrize(
    ("ids", "people"),
    [
        (pl.Series(["7", "007", " 7 ", "9223372036854775901", "9223372036854775900", None]), [1, 0, 1, 2]),
        (pl.Series([7, -5, 8], dtype=pl.Int32), [1, 3]),
        (pl.Series([7, None, -5]), [1, 3]),
        (pl.Series([9223372036854775901, 7], dtype=pl.UInt64), [2, 1]),
        (pl.Series([7.0, float("nan"), 7.5, -5.0]), [1, 3]),
        (pl.Series([Decimal("7.00"), Decimal("-5.00")]), [1, 3]),
        (pl.Series(["007", "7"], dtype=pl.Categorical), [0, 1]),
    ],
)
def test_ids_match_as_text_however_they_are_stored(ids, people):
    facts = facts_of(patients_with(["007", "7", "9223372036854775901", "-5"]), smokers(ids))
    assert people_of(facts) == people
    assert facts.without_patient == len(ids) - len(people)


def test_patients_stored_as_numbers_match_events_stored_as_text():
    records = records_of(patients_with([12, 7]), smokers(["7", "12"]))
    assert records.patients.columns["id"].to_list() == ["12", "7"]
    assert people_of(match_events(records, load_code_lists())) == [1, 0]


@pytest.mark.parametrize(
    ("patients", "events", "message"),
    [
        ("id,birth_date\na,1960\nb,1960\na,1961", SMOKER, "Rows 1 and 3 of patients.csv have the same id"),
        ("id,birth_date\na,1960\n ,1960", SMOKER, "Row 2 of patients.csv has no id"),
        ("id,birth_date\n9.22337E+18,1960", SMOKER, "ids in patients.csv have been turned into rounded numbers"),
        (ONE_PATIENT, smokers(["1e+05"]), "ids in events.csv have been turned into rounded numbers"),
        (ONE_PATIENT, smokers([2.0**60]), "ids in events.csv are stored as decimal numbers"),
        (patients_with(["007", "12"]), smokers([7, 12]), "only in their zeros"),
        (patients_with(["7"]), smokers(["7.0"]), "only in their zeros"),
        ("id,age\na,60", SMOKER, "patients.csv has no column birth_date"),
        ("key,birth_date\na,1960", SMOKER, "patients.csv has no column id"),
        ("id,DOB,born\na,1960,1961", SMOKER, "DOB and born could each be birth_date"),
        (ONE_PATIENT, "id,system,code\na,snomed,1", 'below [records], date = "that name"'),
        (ONE_PATIENT, "id,date,code\na,2020-01-01,B22", "Name its system, as in --system"),
        (ONE_PATIENT, smokers(["a"]).with_columns(code=77176002.0), "stored as decimal numbers"),
        (ONE_PATIENT, smokers(["a"]).with_columns(system=pl.lit("ICD-9"), code=1500), "lose their zeros"),
        (ONE_PATIENT, SMOKER + "\na,2020,snomed,1.09248E+15", "the code in row 2 has been turned into a rounded"),
        (ONE_PATIENT, SMOKER + "\na,2020,snomed,1092481000000100", "row 2 has lost its digits after the 15th"),
        (ONE_PATIENT, SMOKER + "\na,2020,loinc,Feb-02", "row 2 has been turned into a date"),
        (ONE_PATIENT, "id,date,system,code,value\na,2020,loinc,72166-2,4.28041E+14", "a rounded number"),
        (ONE_PATIENT, SMOKER.replace("2020-01-01", "03/04/20"), "Most dates in the column date of events.csv"),
        (ONE_PATIENT, SMOKER.replace("2020-01-01", "43831"), "Most dates in the column date of events.csv"),
        (ONE_PATIENT, SMOKER.replace("2020-01-01", "03/04/2020"), "--date-order dmy or"),
        ("id,birth_date\na,03/04/60", SMOKER, "birth_date is not a date in 1 row"),
        ("id,dob,death_date\na,1960,\nb,1960,#N/A", SMOKER, "death_date is not a date in 1 row, from row 2"),
        ("id,dob,end_date\na,1960,moved", SMOKER, "end_date is not a date"),
        ("id,dob,deceased\na,1960,2", SMOKER, "deceased is not yes or no in row 1"),
        ("id,patient_id,dob\n1,a,1960", smokers(["1"]).with_columns(patient_id=1), "Say which links them"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused(patients, events, message):
    with pytest.raises(LungriskError, match=re.escape(message)):
        facts_of(patients, events)


@pytest.mark.parametrize(
    ("patients", "events"),
    [
        # The events number their own rows.
        ("id,dob\n1,1960\n2,1960", "id,patient_id,date,code\n1,2,2020,77176002"),
        ("id,NHS number,dob\n2,1,1960\n1,2,1960", "nhs_number,date,code\n2,2020,77176002"),
        ("Patient ID,MRN,dob\n2,1,1960\n1,2,1960", "mrn,Event Date,CODE\n2,2020,77176002"),
    ],
)
def test_the_id_is_the_column_that_links_the_tables(patients, events):
    assert people_of(facts_of(patients, events, system="SNOMED CT")) == [1]


def test_a_date_that_is_a_word_only_makes_its_event_undated():
    assert facts_of(ONE_PATIENT, SMOKER.replace("2020-01-01", "long ago")).rows["day"].to_list() == [None]


def test_the_system_option_serves_events_that_state_none():
    events = "id,date,system,code\na,2020,,B22..\na,2020,icd10,B22\na,2020,stated,copd"
    facts = facts_of(ONE_PATIENT, events, system="read2")
    assert facts.rows.select("row", "variable").rows() == [(1, "prior_lung_cancer")]


def test_the_patients_dates_are_read_under_their_usual_names():
    records = records_of(
        "Patient ID,Date of birth,DOD,Date left,Index date,Dead\n"
        "a,25/03/1960,,9999-12-31,01/02/2020,no\n"
        "b,1960,03/04/2021,1900-01-01,2020-02,yes\n"
        "c,??,alive,2019-05-06,,yes\n"
        "d,1960-02,0000-00-00,NULL,,",
    )
    patients, none = records.patients, np.nan
    expected = {
        "born_from": [day("1960-03-25"), day("1960-01-01"), none, day("1960-02-01")],
        "born_to": [day("1960-03-25"), day("1960-12-31"), none, day("1960-02-29")],
        "died": [none, day("2021-04-03"), -np.inf, none],
        "left": [none, none, day("2019-05-06"), none],
        "baseline": [day("2020-02-01"), day("2020-02-15"), none, none],
    }
    for name, days in expected.items():
        np.testing.assert_array_equal(getattr(patients, name), days, name)
    assert patients.columns.columns == ["id"]
    assert records.warnings == [
        "In patients.csv, birth_date is not a date in 1 row, from row 3. Those people have no age."
    ]


def test_a_source_with_no_column_for_a_date_does_not_say_that_there_was_none():
    patients = records_of(ONE_PATIENT).patients
    assert (patients.died, patients.left, patients.baseline) == (None, None, None)


def test_other_columns_pass_through_and_variables_take_their_own_names():
    rows = "id,dob,Gender,BMI,Packs per day,practice\na,1960,M,27.40,1.5,007\nb,1960,,,1-2,\nc,1960,F,x,lots,B"
    assert records_of(rows).patients.columns.to_dict(as_series=False) == {
        "id": ["a", "b", "c"],
        "sex": ["M", None, "F"],
        "cigarettes_per_day": ["30", "20 to 40", "unreadable"],
        "bmi": ["27.40", None, "x"],
        "practice": ["007", None, "B"],
    }


def test_a_stored_layout_renames_any_column():
    patients = "pat_key,yr,gone,sx,weight\na,1960,2021-01-01,1,8512\nb,1961,1111-11-11,2,9"
    events = "who,event_dt,term_id,result,uom\nb,2020-01-01,27113001,70000,g"
    records = records_of(patients, events, system="snomed", layout=load_layout(str(STORED_LAYOUT), VARIABLES))
    assert records.patients.columns.rows(named=True)[0] == {"id": "a", "sex": "male", "original_weight": "8512"}
    np.testing.assert_array_equal(records.patients.left, [day("2021-01-01"), np.nan])
    facts = match_events(records, load_code_lists()).rows
    assert facts.select("person", "day", "variable", "number").rows() == [(1, day("2020-01-01"), "weight", 70)]


def test_a_layouts_entries_give_the_id_and_the_dates(tmp_path):
    text = '[columns]\nid = ["site", "number"]\ndeath_date = { from = "dd", missing = ["unknown"] }'
    patients = "site,number,dob,dd\nx,1,1960,unknown\ny,1,1960,2021"
    records = records_of(patients, "site,number,date,system,code\ny,1,2020,icd10,J44", layout=layout_of(tmp_path, text))
    assert records.patients.columns["id"].to_list() == ["x-1", "y-1"]
    np.testing.assert_array_equal(records.patients.died, [np.nan, day("2021-07-01")])
    assert people_of(match_events(records, load_code_lists())) == [1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('death_date = "dd_"', "No table has the column dd_, which the layout gives for death_date"),
        ('deathdate = "dd"', "`records.deathdate` is not a column .* Did you mean death_date?"),
        ("date = 3", "`records.date` must be text in quotes"),
    ],
)
def test_a_slip_in_a_layout_is_refused(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        records_of("id,dob,dd\na,1960,2020", SMOKER, layout=layout_of(tmp_path, f"[records]\n{line}"))


def test_values_under_another_name_are_not_lost_in_silence():
    (warning,) = records_of(ONE_PATIENT, "id,date,system,code,obs_value\na,2020,snomed,60621009,27").warnings
    assert 'value = "obs_value"' in warning


def test_a_packages_labels_stand_for_their_numbers():
    patients = labelled(
        as_table(patients_with(["a"]).with_columns(sex=2), "patients"), {"sex": {1: "Male", 2: "Female"}}
    )
    events = as_table(smokers(["a"]).with_columns(system=1.0, code=4.0), "events")
    events = labelled(events, {"system": {1: "ICD-10"}, "code": {4: "J43.9"}})
    records = generic_records(patients, [events], None, Layout())
    assert records.patients.columns["sex"].to_list() == ["female"]
    assert match_events(records, load_code_lists()).rows["variable"].to_list() == ["emphysema"]
