"""The files in stored_code_lists stand for what users have stored, and are never edited."""

from datetime import date
from pathlib import Path

import polars as pl

import lungrisk

STORED = Path(__file__).parent / "stored_code_lists"


def person(codes, *events):
    events = pl.DataFrame(list(events), ["date", "system", "code", "value"], orient="row").with_columns(id=pl.lit("a"))
    patients = pl.DataFrame({"id": "a", "birth_date": "1960-01-01"})
    return lungrisk.extract(patients, events=events, codes=codes, as_of="2026-04-01").row(0, named=True)


def test_a_list_in_our_own_form():
    found = person(
        STORED / "every_column.csv",
        ("2026-01-10", "clinic", "PKYR", "42"),
        *(("2026-01-10", "clinic", code, None) for code in ("SMK3", "LCA", "CT7", "ETH4")),
        ("2026-01-10", "icd10", "J449", None),
    )
    expected = {
        "smoking_status": "current",
        "cigarettes_per_day_low": 20,
        "cigarettes_per_day_high": 39,
        "pack_years": 42,
        "exclusion": "lung_cancer",
        "chest_ct_date": date(2026, 1, 10),
        "ethnicity": "indian",
        "copd": 0,
    }
    assert {name: found[name] for name in expected} == expected


def test_a_list_from_opencodelists():
    codes = f"{STORED / 'with_categories.csv'}::smoking_status=ctv3,S=current,E=former"
    found = person(codes, ("2020-04-01", "ctv3", "XaQUB", None), ("2022-04-01", "ctv3", "XaQUI", None))
    assert (found["smoking_status"], found["quit_years_low"]) == ("former", 4)
