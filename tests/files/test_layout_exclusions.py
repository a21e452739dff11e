"""A layout's `exclusion`, and the hint for a column that it should name."""

import subprocess
import sys

import polars as pl
import pytest

import lungrisk
from lungrisk.errors import LungriskError

LAYOUT = """[columns]
exclusion = [
  { from = "Status", codes = { active = "none", moved = "left", declined = "declined", RIP = "deceased" } },
  { from = "Opted out" },
]"""
STATUSES = {
    "Status": ["Active", "moved", "declined", "active", "on hold", "rip", None],
    "Opted out": [None, "N", None, "Y", None, "Y", None],
}
DECISIONS = ["invite", "excluded", "excluded", "excluded", "ask", "excluded", "invite"]


def eligible(columns):
    """By USPSTF 2021, but for these columns."""
    return (
        pl.DataFrame(columns).with_row_index("id").with_columns(age=60, smoking_status=pl.lit("current"), pack_years=30)
    )


def select(people, **options):
    return lungrisk.select(people, criteria="uspstf2021", as_of="2026-03-01", **options)


def run(*arguments):
    return subprocess.run([sys.executable, "-m", "lungrisk", *arguments], capture_output=True, check=True, text=True)


@pytest.fixture
def layout(tmp_path):
    (tmp_path / "my.toml").write_text(LAYOUT)
    return tmp_path / "my.toml"


@pytest.mark.parametrize("others", [{}, {"review_on": ["2020-01-01"] * 7, "exclusion": ["recent_ct"] + [None] * 6}])
def test_the_exclusions_last_through_a_saved_table_and_an_output(layout, tmp_path, others):
    path, saved = tmp_path / "list.csv", tmp_path / "saved.csv"
    eligible(STATUSES | others).write_csv(path)
    decided = select(path, layout=layout, keep=["all"])
    assert decided["decision"].to_list() == DECISIONS
    assert decided["reason"][3].endswith("Opted out = Y")
    assert decided["reason"][5] == "has died"
    assert select(decided, layout=layout)["decision"].to_list() == DECISIONS
    run("check", path, "--layout", layout, "-o", saved)
    assert select(saved)["decision"].to_list() == DECISIONS


def test_a_status_in_a_file_of_answers_is_not_lost(layout, tmp_path):
    calls = tmp_path / "calls.csv"
    calls.write_text("id,pack_years,Status,Opted out\n0,31,moved,\n")
    with pytest.raises(LungriskError, match="from which the layout gives exclusion"):
        select(eligible(STATUSES), layout=layout, update=calls)
    assert select(eligible(STATUSES), layout=layout, update=f"{calls}::{layout}")["decision"][0] == "excluded"


def test_declined_excludes_in_the_column_exclusion():
    decided = select(eligible({"exclusion": ["Declined", "refused", "unknown"]}))
    assert decided["decision"].to_list() == ["excluded", "excluded", "invite"]


@pytest.mark.parametrize("entry", ['"Absent"', "[]", "3", '{ sql = "1" }', '{ from = "Status", codes = { a = "" } }'])
def test_a_faulty_entry_is_refused(layout, entry):
    layout.write_text(f"[columns]\nexclusion = {entry}")
    with pytest.raises(LungriskError, match="exclusion"):
        select(eligible(STATUSES), layout=layout)


@pytest.mark.parametrize(
    ("column", "cell", "exclude", "is_hinted"),
    [
        ("Status", "Declined", [], True),
        ("Status", "left", [], True),
        ("Col7", "Moved away", [], True),
        ("DoNotContact", "Y", [], True),
        ("Status", "declined", ["unwilling: Status = 'declined'"], False),
        ("Notes", "left message", [], False),
        ("Notes", "nodule in left lung", [], False),
        ("Side", "left", [], False),
        ("Smoking advice outcome", "declined", [], False),
        ("Religion", "declined", [], False),
    ],
)
def test_an_unread_column_that_excludes_gets_a_hint(caplog, column, cell, exclude, is_hinted):
    select(eligible({column: [cell, None]}), exclude=exclude)
    assert ("not to be invited" in caplog.text) == is_hinted


@pytest.mark.parametrize("death", ["passed away", "Dec'd", "decd", "R.I.P.", "DOD", "died 3/12/26"])
def test_the_layout_that_a_refusal_suggests_invites_only_the_plainly_alive(layout, death):
    people = eligible({"Status": [death, "gone", "Active"]})
    with pytest.raises(LungriskError, match="someone has died") as refusal:
        select(people)
    layout.write_text("\n".join(line for line in str(refusal.value).splitlines() if line.startswith("  ")))
    assert select(people, layout=layout)["decision"].to_list() == ["excluded", "ask", "invite"]


def test_notes_of_a_death_or_lung_cancer_are_counted_and_not_quoted(caplog):
    notes = ["husband died", "husband died", "NSCLC 2024", "wants lung cancer screening", "studied law", None]
    assert set(select(eligible({"Notes": notes}))["decision"]) == {"invite"}
    assert "Notes mentions a death or lung cancer in 3 rows" in caplog.text
    assert "husband" not in caplog.text
