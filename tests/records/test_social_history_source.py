"""The US social-history table. The people are made up, and the expected values are worked by hand."""

import pandas as pd
import polars as pl
import pytest
from source_files import code_list, extracted, refusal, summary_of, values, write_files


def beside_a_pair(tmp_path, contacts, people=1):
    """The patients' file, and the options that go with it."""
    files = {
        "patients.csv": "id,birth_date\n" + "\n".join(f"Z{number},1960-05-10" for number in range(1, people + 1)),
        "events.csv": "id,date,system,code\nZ1,2020-01-01,icd10,J44.9",
        "social_hx.csv": contacts,
    }
    write_files(tmp_path, files)
    return {
        "source": tmp_path / "patients.csv",
        "events": tmp_path / "events.csv",
        "social_history": tmp_path / "social_hx.csv",
    }


def test_labels_give_the_status(tmp_path):
    contacts = """PAT_ID,CONTACT_DATE,SMOKING_TOB_USE_C,SMOKING_TOB_USE_C_NAME,TOBACCO_USER_C
        Z1,2025-01-01,4,Every Day,2
        Z2,2025-01-01,1,FORMER SMOKER,1
        Z3,2025-01-01,1,Passive Smoke Exposure - Never Smoker,1
        Z4,2025-01-01,1,"Smoker, Current Status Unknown",2
        Z5,2025-01-01,1,Never Assessed,1
        Z6,2025-01-01,8,Unknown,1
        Z7,2025-01-01,NULL,NULL,1"""
    people = extracted(**beside_a_pair(tmp_path, contacts, 7))
    assert values(people, "smoking_status") == ["current", "former", "never", "current", None, None, None]


def test_the_labels_of_a_statistics_package_serve(tmp_path):
    options = beside_a_pair(tmp_path, None) | {"social_history": tmp_path / "social_hx.dta"}
    contacts = pd.DataFrame({"pat_id": ["Z1"], "contact_date": "2025-01-01", "smoking_tob_use_c": 1})
    contacts.to_stata(options["social_history"], value_labels={"smoking_tob_use_c": {1: "Never Smoker"}})
    assert values(extracted(**options), "smoking_status") == ["never"]


def test_numbers_need_the_sites_mapping(tmp_path):
    options = beside_a_pair(tmp_path, "PAT_ID,CONTACT_DATE,SMOKING_TOB_USE_C\nZ1,2025-01-01,4.0\nZ2,2025-01-01,9", 2)
    example = tmp_path / "example.csv"
    example.write_text(refusal(**options).split("\n", 1)[1])
    assert values(extracted(**options, codes=example), "smoking_status") == ["former", "current"]

    rows = ["social_history,4,smoking_status,never,,", "social_history,9,smoking_status,current,10,"]
    people = extracted(**options, codes=code_list(tmp_path, *rows))
    assert values(people, "smoking_status", "cigarettes_per_day_low")[1] == ("current", 10)
    assert people["smoking_status"][0] == "never"
    assert "no code list says what 9 means" in refusal(**options, codes=code_list(tmp_path, rows[0]))


def test_an_unknown_label_is_refused_with_a_cure_that_works(tmp_path):
    options = beside_a_pair(tmp_path, 'PAT_ID,CONTACT_DATE,SMOKING_TOB_USE_C\nZ1,2025-01-01,"Yes, a pipe"')
    cure = tmp_path / "cure.csv"
    cure.write_text(refusal(**options).split("\n", 1)[1].replace("unknown", "current"))
    assert values(extracted(**options, codes=cure), "smoking_status") == ["current"]


def test_amounts_are_numbers_bands_or_counted_skips(tmp_path):
    contacts = """PAT_ID,CONTACT_DATE,SMOKING_TOB_USE_C,TOBACCO_PAK_PER_DY,TOBACCO_USED_YEARS,TOB_PACK_YEARS
        Z1,2026-04-01,Every Day,1.5,30,45
        Z2,2026-04-01,Every Day,.5-1,,
        Z3,2026-04-01,Every Day,socially,many,NULL
        Z4,2026-04-01,Every Day,20,,
        Z5,2026-04-01,Never,0,0.00,0"""
    options = beside_a_pair(tmp_path, contacts, 5)
    people = extracted(**options)
    amounts = values(people[:4], "cigarettes_per_day", "cigarettes_per_day_low", "cigarettes_per_day_high")
    assert amounts == [(30, 30, 30), (None, 10, 20), (None, None, None), (None, None, None)]
    assert values(people[:1], "smoking_years", "pack_years") == [(30, 45)]
    assert people["smoking_status"][4] == "never"
    summary = summary_of(folder=tmp_path, **options)
    assert "a value that cannot be read (2)" in summary
    assert "over 5 packs a day (1)" in summary


@pytest.mark.parametrize("as_dates", [False, True])
def test_dates_of_starting_and_quitting(tmp_path, as_dates):
    contacts = """PAT_ID,CONTACT_DATE,SMOKING_START_DATE,SMOKING_QUIT_DATE
        Z1,1/31/2025 12:00:00 AM,4/1/1980 12:00:00 AM,4/1/2022 12:00:00 AM"""
    options = beside_a_pair(tmp_path, contacts)
    if as_dates:
        table = pl.read_csv(options["social_history"])
        options["social_history"] = table.with_columns(pl.exclude("PAT_ID").str.to_datetime("%m/%d/%Y %I:%M:%S %p"))
    # Four years to the day, with one leap day. Starting is 19 years and 327 days after 10 May 1960.
    assert values(extracted(**options), "smoking_status", "quit_years") == [("former", 4)]
    assert 19 <= extracted(**options)["smoking_start_age"][0] < 20


def test_a_placeholder_is_no_quit_date(tmp_path):
    cells = ["NULL", "\\N", "none", "Unknown", "1900-01-01 00:00:00.000", "1840-12-31", "9999-12-31", "2010"]
    rows = (f"Z{number},2025-01-01,Never,{cell}" for number, cell in enumerate(cells, 1))
    contacts = "\n".join(["PAT_ID,CONTACT_DATE,SMOKING_TOB_USE_C,SMOKING_QUIT_DATE", *rows])
    *without_dates, with_a_year = extracted(**beside_a_pair(tmp_path, contacts, len(cells)))["smoking_status"]
    assert set(without_dates) == {"never"}
    assert with_a_year == "former"


def test_a_table_needs_its_columns_under_their_names_or_a_layouts(tmp_path):
    options = beside_a_pair(tmp_path, "PAT_ID,CONTACT_DATE,TOBACCO_USER_C,SMOKES\nZ1,2025-01-01,1,Former")
    assert "has no column on smoking: SMOKING_TOB_USE_C, TOBACCO_PAK_PER_DY" in refusal(**options)
    layout = tmp_path / "site.toml"
    layout.write_text('[records]\nSMOKING_TOB_USE_C = "SMOKES"')
    assert values(extracted(**options, layout=layout), "smoking_status") == ["former"]
    assert "has no column CONTACT_DATE" in refusal(**beside_a_pair(tmp_path, "PAT_ID,SMOKING_TOB_USE_C\nZ1,Former"))
