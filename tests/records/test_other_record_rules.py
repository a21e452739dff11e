"""Age, the body, flags, exclusions, outcomes, given columns and evidence, worked by hand from docs/methods/records.md.

The index date is 1 April 2026, and people were born on 15 June 1962.
"""

from datetime import date

import numpy as np
import polars as pl
import pytest
from made_facts import INDEX_DAY, coded, day, extracted, measured, row_of, status, value_and_range

from lungrisk.errors import UsageError
from lungrisk.records.rules.notes import RuleNote

CENSOR_DAY = day("2030-12-31")
ANY_EVENT = status("2020-01-01", "unknown")


def lung_cancer(when, meaning="diagnosed"):
    return coded(when, "prior_lung_cancer", meaning)


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("1976-04-01", "1976-04-01", (50, None, None)),
        ("1976-04-02", "1976-04-02", (49, None, None)),
        ("1976-04-01", "1976-04-30", (49, 49, 50)),
        ("1976-03-01", "1976-03-31", (50, 50, 50)),
        ("2026-01-01", "2026-12-31", (0, 0, 0)),
        ("1900-01-01", "1900-01-01", (None, None, None)),
    ],
)
def test_age(first, last, expected):
    assert value_and_range(row_of(born=(day(first), day(last))), "age") == expected


@pytest.mark.parametrize(
    ("born", "as_of", "age"),
    [(("1975-01-01", "1975-12-31"), "2025-07-01", 50), (("1975-07-01", "1975-07-31"), "2025-07-15", 50)],
)
def test_a_partial_birth_date_stands_for_1_july_or_the_15th(born, as_of, age):
    born = tuple(map(day, born))
    assert [row_of(born=born, as_of=day(as_of) + days)["age"] for days in (-1, 0)] == [age - 1, age]


def test_without_a_birth_date_the_rest_of_the_record_is_read():
    row = row_of(status("1970-01-01", "never"), born=(np.nan, np.nan))
    assert (row["age"], row["smoking_status"], row["records_note"]) == (None, "never", RuleNote.NO_BIRTH_DATE)


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ({"born": (INDEX_DAY + 1, INDEX_DAY + 1)}, RuleNote.NOT_YET_BORN),
        ({"as_of": None, "baseline": np.nan}, RuleNote.NO_INDEX_DATE),
    ],
)
def test_someone_who_cannot_be_assessed_has_an_empty_row(options, note):
    row = row_of(status(None, "current"), lung_cancer(None), died=INDEX_DAY + 9, **options)
    assert {name for name, value in row.items() if value is not None} <= {"id", "baseline_date", "records_note"}
    assert row["records_note"] == note


def test_the_index_date_is_as_of_or_else_each_persons_own():
    records = [[status("2010-01-01", "current")]] * 2
    baseline = [day("2009-12-31"), day("2010-01-01")]
    columns = ["baseline_date", "age", "smoking_status"]
    at_baseline = extracted(records, as_of=None, baseline=baseline).people.select(columns)
    assert at_baseline.rows() == [(date(2009, 12, 31), 47, None), (date(2010, 1, 1), 47, "current")]
    assert extracted(records, baseline=baseline).people.select(columns).row(0) == (date(2026, 4, 1), 63, "current")
    with pytest.raises(UsageError, match="Give --as-of, or a baseline_date"):
        extracted(records, as_of=None)


@pytest.mark.parametrize(
    ("measures", "expected"),
    [
        ({"height": 160, "weight": 64}, (25, 160, 64)),
        ({"bmi": 30, "height": 160, "weight": 64}, (30, 160, 64)),
        ({"bmi": 25, "height": 160, "weight": 141}, (25, None, None)),
        ({"height": 100, "weight": 120}, (None, None, None)),
        ({"bmi": 100.1, "height": 1.6, "weight": 64}, (None, None, 64)),
    ],
)
def test_bmi_height_and_weight(measures, expected):
    row = row_of(*(measured("2020-01-01", name, number) for name, number in measures.items()))
    assert (row["bmi"], row["height"], row["weight"]) == expected


def test_a_measurement_counts_from_the_eighteenth_birthday():
    assert [row_of(measured(when, "bmi", 20))["bmi"] for when in ("1980-06-14", "1980-06-15")] == [None, 20]


def test_no_code_is_zero_only_where_a_code_could_have_been_seen():
    def asthma(*record, **options):
        row = row_of(*record, **options)
        return row["asthma"], "asthma" in (row["not_recorded"] or "").split(" ")

    assert asthma(ANY_EVENT) == (0, True)
    assert asthma(status(INDEX_DAY + 1, "never")) == (None, False)
    for options in ({"has_diagnoses": False}, {"uncoded": ["asthma"]}, {"leave_empty": ("asthma",)}):
        assert asthma(ANY_EVENT, **options) == (None, False)
        assert asthma(coded(None, "asthma"), **options) == (1, False)


def test_other_sites_are_zero_unless_a_cancer_has_no_known_site():
    breast = [coded(None, "prior_breast_cancer", coding=1), coded(None, "personal_cancer", coding=1)]
    people = extracted([breast[:1], breast, [*breast, coded(None, "personal_cancer", coding=2)]]).people
    columns = ["personal_cancer", "prior_breast_cancer", "prior_oral_cancer", "prior_lung_cancer"]
    assert people.select(columns).rows() == [(1, 1, 0, 0), (1, 1, 0, 0), (1, 1, None, 0)]


@pytest.mark.parametrize(
    ("record", "options", "expected"),
    [
        ([lung_cancer(INDEX_DAY)], {"died": INDEX_DAY}, "deceased"),
        ([], {"died": -np.inf}, "deceased"),
        ([lung_cancer(INDEX_DAY)], {"died": INDEX_DAY + 1, "left": INDEX_DAY}, "lung_cancer"),
        ([lung_cancer(INDEX_DAY + 1), coded(INDEX_DAY, "palliative")], {"left": INDEX_DAY}, "left"),
        ([lung_cancer(None, "cause of death")], {"left": INDEX_DAY + 1, "recorded_until": 0}, None),
        ([coded(INDEX_DAY - 730, "palliative"), coded(INDEX_DAY, "chest_ct")], {}, "palliative"),
        ([coded(INDEX_DAY - 731, "palliative"), coded(None, "palliative")], {}, None),
        ([coded(INDEX_DAY - 731, "palliative")], {"palliative_years": 3}, "palliative"),
        ([coded(INDEX_DAY, "palliative"), coded(INDEX_DAY, "palliative", "ended")], {}, None),
        ([coded(INDEX_DAY - 364, "chest_ct")], {}, "recent_ct"),
        ([coded(INDEX_DAY - 365, "chest_ct")], {}, None),
        ([coded(INDEX_DAY, "chest_ct")], {"ct_days": 0}, None),
        ([lung_cancer(INDEX_DAY - 1826)], {"lung_cancer_years": 5}, "lung_cancer"),
        ([lung_cancer(INDEX_DAY - 1827)], {"lung_cancer_years": 5}, None),
        ([lung_cancer(None)], {"lung_cancer_years": 5}, "lung_cancer"),
        ([lung_cancer(INDEX_DAY, "history")], {"lung_cancer_years": 5}, "lung_cancer"),
        ([lung_cancer("2010-01-01"), lung_cancer(INDEX_DAY, "history")], {"lung_cancer_years": 5}, None),
    ],
)
def test_exclusion(record, options, expected):
    assert row_of(*record, **options)["exclusion"] == expected


def test_a_lung_cancer_that_no_longer_excludes_is_still_recorded():
    row = row_of(lung_cancer("2010-01-01"), lung_cancer("2028-01-01"), lung_cancer_years=5, censor_date=CENSOR_DAY)
    assert (row["prior_lung_cancer"], row["lung_cancer_date"]) == (1, None)
    assert row["records_note"] == RuleNote.OLD_LUNG_CANCER


def test_only_a_recent_ct_has_a_day_of_review():
    people = extracted([[coded("2026-03-01", "chest_ct")]] * 2, left=[np.nan, INDEX_DAY], ct_days=90).people
    assert people.select("review_on", "chest_ct_date").rows() == [
        (date(2026, 5, 30), date(2026, 3, 1)),
        (None, date(2026, 3, 1)),
    ]


@pytest.mark.parametrize(
    ("record", "options", "expected"),
    [
        ([lung_cancer(INDEX_DAY + 1), lung_cancer("2028-01-01")], {}, ("2026-04-02", None, "2030-12-31", 0)),
        ([lung_cancer(CENSOR_DAY)], {"died": CENSOR_DAY}, ("2030-12-31", "2030-12-31", "2030-12-31", 0)),
        ([lung_cancer(CENSOR_DAY + 1)], {"died": CENSOR_DAY + 1}, (None, None, "2030-12-31", 0)),
        ([lung_cancer("2028-01-02")], {"recorded_until": day("2028-01-01")}, (None, None, "2028-01-01", 0)),
        ([lung_cancer("2028-01-01", "history")], {}, (None, None, "2030-12-31", 0)),
        ([lung_cancer(None), lung_cancer("2028-01-01")], {}, (None, None, "2030-12-31", 0)),
        (
            [lung_cancer("2028-01-01", "cause of death")],
            {"died": day("2028-01-01")},
            ("2028-01-01", "2028-01-01", "2030-12-31", 1),
        ),
        (
            [lung_cancer("2028-01-01", "cause of death")],
            {"died": day("2028-01-01"), "left": day("2027-01-01")},
            (None, None, "2027-01-01", 0),
        ),
        ([], {"died": -np.inf}, (None, None, "2026-04-01", 0)),
    ],
)
def test_outcomes(record, options, expected):
    row = row_of(*record, censor_date=CENSOR_DAY, **options)
    dates = [row[name] and row[name].isoformat() for name in ("lung_cancer_date", "death_date", "censor_date")]
    assert (*dates, row["lung_cancer_death"]) == expected


def test_a_later_history_code_is_noted_unless_a_diagnosis_comes_first():
    history = lung_cancer("2028-01-01", "history")
    records = [[history], [history, lung_cancer("2029-01-01")], [history, lung_cancer("2027-01-01")]]
    notes = extracted(records, censor_date=CENSOR_DAY).people["records_note"]
    assert notes.to_list() == [RuleNote.LATER_HISTORY, RuleNote.LATER_HISTORY, None]


def test_an_outcome_that_the_source_cannot_show_has_no_column():
    def outcomes(**options):
        columns = extracted([[]], **options).people.columns
        return [name for name in ("lung_cancer_date", "death_date", "censor_date") if name in columns]

    assert outcomes() == []
    assert outcomes(censor_date=CENSOR_DAY, died=None) == ["lung_cancer_date", "censor_date"]
    assert outcomes(censor_date=CENSOR_DAY, uncoded=["prior_lung_cancer"]) == ["death_date", "censor_date"]
    assert outcomes(censor_date=CENSOR_DAY, has_diagnoses=False) == ["death_date", "censor_date"]


@pytest.mark.parametrize("name", ["pack_years", "Pack years", "pkyr"])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [([40, None], [40.0, 15.0]), ([40.5, np.nan], [40.5, 15.0]), (["30-39", " NA"], ["30-39", "15.0"])],
)
def test_a_given_value_wins_and_takes_the_range_away(name, cells, expected):
    result = extracted([[measured("2020-01-01", "pack_years", 15)]] * 2, given={name: cells}, with_evidence=True)
    assert result.people["pack_years"].to_list() == expected
    assert result.people["pack_years_low"].to_list() == [None, 15]
    roles = result.evidence.filter(variable="pack_years").select("id", "role")
    assert roles.rows() == [("0", "skipped"), ("1", "decides"), ("1", "low")]


def test_a_given_column_in_another_unit_is_not_mixed_in():
    result = extracted([[measured("2020-01-01", "weight", 70)]], given={"Weight (lb)": [150]})
    assert result.people.select("weight", "Weight (lb)").row(0) == (70, 150)
    assert "Weight (lb) is in another unit" in result.warnings[0]


def test_a_given_flag_is_not_an_assumption_and_decides_the_exclusion():
    records = [[ANY_EVENT], [ANY_EVENT], [lung_cancer(None)], [ANY_EVENT]]
    people = extracted(records, given={"prior_lung_cancer": [True, False, False, None], "ward": list("abcd")}).people
    assert people["prior_lung_cancer"].to_list() == [1, 0, 0, 0]
    assert people["not_recorded"].str.contains("prior_lung_cancer").to_list() == [False, False, False, True]
    assert people["exclusion"].to_list() == ["lung_cancer", None, None, None]
    assert people.columns[-3:] == ["ward", "not_recorded", "records_note"]


@pytest.mark.parametrize(
    ("record", "given", "emptied"),
    [
        (
            [status(INDEX_DAY, "current", 1, 9)],
            {"smoking_status": "Never smoked"},
            ["ever_smoked", "cigarettes_per_day_low"],
        ),
        ([measured("2020-01-01", "quit_years", 5)], {"smoking_status": "current"}, ["quit_years", "quit_years_low"]),
        ([status(INDEX_DAY, "never")], {"smoking_status": "ever smoker"}, ["ever_smoked"]),
        ([status(INDEX_DAY, "never")], {"pack_years": 30}, ["smoking_status", "ever_smoked"]),
        ([status(INDEX_DAY, "current")], {"quit_years": 3}, ["smoking_status"]),
        ([ANY_EVENT], {"family_lung_cancer_count": 2}, ["family_lung_cancer"]),
        ([measured(INDEX_DAY, "height", 160), measured(INDEX_DAY, "weight", 50)], {"bmi": 40}, ["height", "weight"]),
    ],
)
def test_what_would_contradict_a_given_value_is_left_empty(record, given, emptied):
    assert None not in [row_of(*record)[name] for name in emptied]
    row = row_of(*record, given={name: [value] for name, value in given.items()})
    assert {row[name] for name in emptied} == {None}
    assert {name: row[name] for name in given} == given
    assert RuleNote.GIVEN_VALUE_DISAGREES in row["records_note"]


def test_evidence_gives_each_row_its_role():
    record = [
        status("2003-05-01", "current", 20, 39),
        status("2020-02-01", "never"),
        measured("2001-01-01", "cigarettes_per_day", 12.5),
        measured("2002-01-01", "quit_date", "2001-06-01"),
        status(INDEX_DAY + 1, "current"),
    ]
    evidence = extracted([record], with_evidence=True).evidence
    assert evidence.columns == ["id", "variable", "value", "role", "date", "system", "code", "source"]
    assert evidence.row(0) == (
        "0",
        "cigarettes_per_day",
        "12.5",
        "decides",
        date(2001, 1, 1),
        "made_up",
        "code0",
        "events.csv:3",
    )
    assert evidence.select("variable", "role", "value", pl.col("source").str.tail(1)).rows()[1:] == [
        ("cigarettes_per_day", "low", "12.5", "3"),
        ("cigarettes_per_day", "high", "20-39", "1"),
        ("ever_smoked", "decides", "current", "1"),
        ("quit_years", "low", "never", "2"),
        ("quit_years", "high", "current", "1"),
        ("quit_years", "skipped", "2001-06-01", "4"),
        ("smoking_status", "decides", "never", "2"),
        ("smoking_status", "conflicts", "12.5", "3"),
        ("smoking_status", "conflicts", "2001-06-01", "4"),
        ("smoking_status", "conflicts", "current", "1"),
    ]
