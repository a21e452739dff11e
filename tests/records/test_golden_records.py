"""From the golden events to people and decisions. golden/README.md says where the expected values came from."""

from pathlib import Path

import polars as pl
import pytest

import lungrisk
from lungrisk.records.rules.notes import RuleNote

GOLDEN = Path(__file__).parent / "golden"
EXPECTED = pl.read_csv(GOLDEN / "expected.csv", schema_overrides={"id": pl.String}, try_parse_dates=True)
COLUMNS = EXPECTED.drop("uspstf2021", "tests").columns


@pytest.fixture(scope="module")
def people():
    return lungrisk.extract(
        GOLDEN / "patients.csv", events=GOLDEN / "events.csv", as_of="2026-04-01", censor_date="2030-12-31"
    )


def test_people_and_columns_are_in_order(people):
    assert people["id"].to_list() == EXPECTED["id"].to_list()
    assert people.columns[: len(COLUMNS)] == COLUMNS


@pytest.mark.parametrize("expected", EXPECTED.rows(named=True), ids=EXPECTED["id"])
def test_each_person(people, expected):
    row = people.row(by_predicate=pl.col("id") == expected["id"], named=True)
    for name in COLUMNS:
        is_rounded = isinstance(expected[name], float)
        assert row[name] == (pytest.approx(expected[name], abs=5e-5) if is_rounded else expected[name]), name


def test_select_decides_on_the_rows(people):
    decisions = lungrisk.select(people, criteria="uspstf2021")
    assert decisions.select("id", "decision").rows() == EXPECTED.select("id", "uspstf2021").rows()


@pytest.mark.parametrize(
    ("note", "ids"),
    [
        (RuleNote.NEVER_AFTER_SMOKING, ["7"]),
        (RuleNote.NEVER_IN_CHILDHOOD, ["6"]),
        (RuleNote.NEVER_IN_DOUBT, ["8"]),
        (RuleNote.OBSERVED_SMOKING, ["9", "10", "11", "15", "17"]),
        (RuleNote.SEVERAL_STATUSES, ["20"]),
        (RuleNote.STALE_CURRENT, ["21"]),
        (RuleNote.PARTIAL_BIRTH_DATE, ["21"]),
    ],
)
def test_who_has_each_note(people, note, ids):
    """From the column `tests`, and the events."""
    has_note = pl.col("records_note").str.contains(note.value, literal=True)
    assert people.filter(has_note)["id"].to_list() == ids
