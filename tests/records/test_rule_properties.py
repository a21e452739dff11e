"""What must hold for any record, tried on seeded random ones that are full of ties, conflicts and bad values."""

import random

import numpy as np
import polars as pl
import pytest
from made_facts import BORN, INDEX_DAY, coded, extracted, measured, status, value_and_range
from one_person_rules import OnePerson
from polars.testing import assert_frame_equal

from lungrisk.people.batch import People
from lungrisk.people.exclusions import PastEvents
from lungrisk.people.preparation import check_and_derive
from lungrisk.people.ranges import range_columns
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.records.facts import SMOKING_CLASSES
from lungrisk.records.rules import blocks
from lungrisk.records.rules.notes import RuleNote

PEOPLE = 3000
CENSOR_DAY = INDEX_DAY + 2000
OUTCOMES = ["lung_cancer_date", "death_date", "censor_date", "lung_cancer_death"]
NUMBERS = {
    "cigarettes_per_day": (0, 5, 10, 20, 20, 40, 250),
    "smoking_years": (0, 1, 10, 20.5, 30, 45, 90),
    "pack_years": (0, 2, 15, 15, 30, 60, 110),
    "quit_years": (0, 1, 10, 25, 70),
    "smoking_start_age": (0, 12, 16, 18, 40),
    "bmi": (0, 17.3, 24.1, 27.7, 45),
    "height": (1.7, 150, 172.5, 190),
    "weight": (5, 48, 77.1, 130),
}
CODED = {
    "ethnicity": ("white", "indian", "other"),
    "palliative": ("diagnosed", "ended"),
    "chest_ct": ("diagnosed",),
    "prior_lung_cancer": ("diagnosed", "history", "cause of death"),
    **dict.fromkeys(("emphysema", "personal_cancer", "prior_oral_cancer"), ("diagnosed",)),
}


def random_fact(rng, days):
    when = rng.choice(days)
    kind = rng.random()
    if kind < 0.2:
        return status(when, "current", *rng.choice([(), (), (1, 9), (20, 39), (40,)]))
    if kind < 0.45:
        return status(when, rng.choice(SMOKING_CLASSES))
    if kind < 0.52:
        return measured(when, rng.choice(["quit_date", "start_date"]), rng.choice([day for day in days if day]))
    if kind < 0.85:
        variable = rng.choice(list(NUMBERS))
        return measured(when, variable, rng.choice(NUMBERS[variable]))
    variable = rng.choice(list(CODED))
    return coded(when, variable, rng.choice(CODED[variable]), coding=rng.randrange(2))


def random_record(rng):
    edges = [None, BORN - 400, BORN + 4000, *(INDEX_DAY - days for days in (-1, 0, 364, 365, 730, 731))]
    days = [*rng.sample(edges, 2), *(rng.randrange(BORN + 5000, CENSOR_DAY + 500) for _ in range(4))]
    return [random_fact(rng, days) for _ in range(rng.randrange(16))]


@pytest.fixture(scope="module")
def records():
    rng = random.Random(14)
    return [random_record(rng) for _ in range(PEOPLE)]


@pytest.fixture(scope="module")
def result(records):
    return extracted(records, censor_date=CENSOR_DAY, with_evidence=True)


def test_the_rules_agree_with_a_slow_reading_of_them(records, result):
    compared_in_full = 0
    for record, row in zip(records, result.people.iter_rows(named=True), strict=True):
        person = OnePerson(record, BORN, INDEX_DAY)
        notes = (row["records_note"] or "").split("; ")
        assert (row["smoking_status"], row["ever_smoked"]) == person.status_and_ever(), record
        assert (row["ethnicity"], row["exclusion"]) == (person.ethnicity(), person.exclusion()), record
        assert row["bmi"] == pytest.approx(person.bmi()), record
        if RuleNote.START_TOO_LATE not in notes and RuleNote.AMOUNTS_DISAGREE not in notes:
            assert row["smoking_start_age"] == pytest.approx(person.start()[0]), record
        if RuleNote.YEARS_OUTLAST_QUITTING not in notes:
            assert value_and_range(row, "quit_years") == pytest.approx(person.quit_years()), record
        has_given_way = RuleNote.AMOUNTS_DISAGREE in notes or RuleNote.YEARS_OUTLAST_QUITTING in notes
        compared_in_full += not has_given_way
        for name in ("cigarettes_per_day", "smoking_years", "pack_years"):
            value, low, high = getattr(person, name)()
            assert row[f"{name}_low"] == pytest.approx(low), record
            if not has_given_way:
                value = low if value and low == pytest.approx(high) else value
                if name == "smoking_years" and value is None and row["smoking_start_age"] and row[name]:
                    value = low
                assert (row[name], row[f"{name}_high"]) == pytest.approx((value, high)), record
    assert compared_in_full > 0.9 * PEOPLE


def test_nothing_after_the_index_date_reaches_a_predictor(records):
    rng = random.Random(1)
    past = [[fact for fact in record if fact.day is None or fact.day <= INDEX_DAY] for record in records]
    other_future = [
        [*record, *(random_fact(rng, [INDEX_DAY + 1, INDEX_DAY + 900]) for _ in range(4))] for record in past
    ]
    expected = extracted(past, with_evidence=True)
    for changed in (records, other_future):
        assert_frame_equal(extracted(changed).people, expected.people, check_exact=True)

    eventful = extracted(other_future, died=INDEX_DAY + 950, left=INDEX_DAY + 1000, censor_date=CENSOR_DAY).people
    assert eventful["lung_cancer_date"].count() > 50
    assert_frame_equal(eventful.drop(*OUTCOMES, "records_note"), expected.people.drop("records_note"), check_exact=True)


def test_neither_the_order_of_facts_nor_the_size_of_blocks_matters(records, result, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_PEOPLE", 701)
    again = extracted(records, censor_date=CENSOR_DAY, with_evidence=True, seed=3)
    assert_frame_equal(again.people, result.people, check_exact=True)
    assert_frame_equal(again.evidence, result.evidence, check_exact=True)
    assert again.skipped == result.skipped


def test_a_row_is_the_same_alone_and_no_people_still_give_the_columns(records, result):
    for place in range(25):
        alone = extracted([records[place]], censor_date=CENSOR_DAY).people
        assert_frame_equal(alone.drop("id"), result.people[place].drop("id"), check_exact=True)
    nobody = extracted([], censor_date=CENSOR_DAY, with_evidence=True)
    assert (nobody.people.schema, nobody.evidence.schema) == (result.people.schema, result.evidence.schema)


def test_every_value_has_evidence(result):
    cited = {key: set(rows["id"]) for key, rows in result.evidence.group_by("variable", "role")}
    for name in ("cigarettes_per_day", "smoking_years", "pack_years", "quit_years"):
        for column, role in ((name, "decides"), (f"{name}_low", "low"), (f"{name}_high", "high")):
            assert set(result.people.filter(pl.col(column) > 0)["id"]) <= cited[name, role], column
    for name in ("smoking_status", "ever_smoked", "smoking_start_age", "bmi", "height", "weight", "ethnicity"):
        assert set(result.people.drop_nulls(name)["id"]) == cited[name, "decides"], name
    for name in ("exclusion", "chest_ct_date", "lung_cancer_date", "pack_years", "quit_years", "smoking_years"):
        assert set(result.people.drop_nulls(name)["id"]) == cited[name, "decides"], name
    for name in ("copd", "personal_cancer", "prior_lung_cancer"):
        assert set(result.people.filter(pl.col(name) == 1)["id"]) == cited[name, "decides"], name


def impossible_values(rows):
    """The first person for each reason why the checks and derivations of any command would empty a value."""
    variables = VARIABLES | range_columns(VARIABLES)
    variables = {name: variables[name] for name in rows.columns if name in variables}
    cells = rows.select(pl.col(list(variables)).cast(pl.String).fill_null(""))
    values = {name: np.array([variable.read(cell) for cell in cells[name]]) for name, variable in variables.items()}
    people = People(rows.height, values)
    check_and_derive(people, variables, None, PastEvents(until=None))
    notes = (note for name in people.remarks for note in people.notes_on(name, "impossible"))
    return {reason: rows.row(np.argmax(applies), named=True) for reason, applies in notes if applies.any()}


def test_no_row_fails_the_checks_of_the_other_commands(result):
    assert impossible_values(result.people) == {}
