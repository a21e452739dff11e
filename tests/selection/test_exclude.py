"""`--exclude`, and conditions that name a built-in rule. Person A meets USPSTF 2021."""

import json

import polars as pl
import pytest
from examples import people
from polars.testing import assert_frame_equal

import lungrisk
from lungrisk.criteria.rules import published_rules


def decided(exclude, *changes, criteria="uspstf2021", **options):
    return lungrisk.select(people(*changes), criteria=criteria, exclude=exclude, **options)


@pytest.mark.parametrize(
    ("condition", "cells", "expected"),
    [
        ("mark", ["1", "0", None, "", "yes", "unknown", "?!"], "excluded invite invite invite excluded ask ask"),
        ("mark", [True, False, None], "excluded invite invite"),
        ("mark", [None, None], "invite invite"),
        ("mark = 1", [1.0, 0.0, None, float("nan")], "excluded invite invite invite"),
        ("mark IN ('moved', 'declined')", ["Moved ", "declined", "here", None], "excluded excluded invite invite"),
        ("mark = 'a|b'", ["a|b", "a", None], "excluded invite invite"),
        ("STARTS_WITH(mark, 'Z5')", ["Z51", "C34", None], "excluded invite invite"),
        ("mark >= '2026-01-01'", ["2026-02-01", "2025-02-01", None, "soon"], "excluded invite invite ask"),
        ("DATE('2026-03-01') - DATE(mark) < 90", ["2026-02-01", "2025-02-01", None], "excluded invite invite"),
        ("NOT mark", [1, 0, None], "invite excluded ask"),
        ("mark = 0", [1, 0, None], "invite excluded ask"),
        ("mark <> 'active'", ["Active", "moved", None], "invite excluded ask"),
        ("mark >= 7", [7, 6, None], "excluded invite ask"),
        ("COALESCE(mark, 0) >= 7", [7, 6, None], "excluded invite invite"),
        ("mark IS NOT NULL", ["2026-02-01", None, "unknown"], "excluded invite ask"),
        ("mark IS NULL", ["0123", None], "invite excluded"),
        ("mark AND age > 70", [1, None], "invite invite"),
    ],
)
def test_what_each_cell_comes_to(condition, cells, expected):
    rows = decided(f"listed: {condition}", *({"mark": cell} for cell in cells))
    assert rows["decision"].to_list() == expected.split()
    assert rows["ask_about"].to_list() == ["mark" if decision == "ask" else None for decision in expected.split()]


def test_gaps_and_ranges_in_a_variable_are_bounded():
    rows = decided(
        "heavy: bmi > 40",
        {"bmi": None, "bmi_low": 41, "bmi_high": 50},
        {"bmi": None, "bmi_low": 20, "bmi_high": 40},
        {"bmi": None, "bmi_low": 35, "bmi_high": 45},
        {"bmi": None, "age": 49, "smoking_years": 30},
        {"bmi": 45, "age": 49, "smoking_years": 30},
        {"bmi": None, "cigarettes_per_day": None},
    )
    assert rows["decision"].to_list() == ["excluded", "invite", "ask", "no", "excluded", "ask"]
    assert rows.select("reason", "ask_about").row(2) == ("depends on BMI; may be excluded: heavy", "bmi")
    assert set(rows["ask_about"][5].split(", ")) == {"bmi", "cigarettes_per_day"}


def test_a_gap_that_the_condition_speaks_of_is_not_invited():
    rows = decided("unmeasured: bmi IS NULL", {}, {"bmi": None})
    assert rows.select("decision", "ask_about").rows() == [("invite", None), ("ask", "bmi")]


def test_every_reason_is_given():
    rows = decided(["opted out: mark", "old: age > 60"], {"mark": 1, "exclusion": "in prison"})
    assert rows["reason"][0] == "excluded: opted out; excluded: old; has an exclusion on record: in prison"


def test_the_excluded_take_no_place():
    # Risk rises with age.
    changes = [{"age": 72, "mark": 1}, {"age": 70, "mark": None}, {"age": 65, "mark": None}]
    rows = decided("opted out: mark", *changes, models="plcom2012", capacity=1)
    assert rows["decision"].to_list() == ["excluded", "invite", "wait"]


def test_an_exclusion_may_name_a_rule_or_a_risk():
    # A's PLCOm2012 risk is 2.3%, and NLST starts at 55.
    younger = {"age": 52, "smoking_years": 25}
    assert decided("nlst: nlst", {}, younger)["decision"].to_list() == ["excluded", "invite"]
    assert decided("low: plcom2012 < 0.02", {}, younger)["decision"].to_list() == ["invite", "excluded"]


@pytest.mark.parametrize(("assumed", "decision"), [(0, "invite"), (1, "excluded")])
def test_an_exclusion_that_rests_on_an_assumption_says_so(assumed, decision):
    changes = [{"copd": None, "mark": 0}, {"copd": assumed, "mark": 0}, {"copd": None, "mark": 1}]
    rows = decided(["lungs: copd", "listed: mark"], *changes, assume={"copd": assumed})
    assert rows.select("decision", "depends_on_assumption").rows() == [(decision, 1), (decision, 0), ("excluded", 0)]


def test_reading_a_status_does_not_let_the_dead_be_invited():
    changes = [{"status": "moved"}, {"status": "deceased"}, {"status": "active"}]
    with pytest.raises(lungrisk.InputError, match="says that someone has died"):
        decided("moved: status = 'moved'", *changes)
    assert decided("gone: status <> 'active'", *changes)["decision"].to_list() == ["excluded", "excluded", "invite"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["opted_out"], "needs a name"),
        ([": opted_out"], "needs a name"),
        (["opted_out = 'at 10:30'"], "needs a name"),
        (["out:"], "it is empty"),
        (["out: opted_out", "Out: age > 70"], "Two exclusions are named Out"),
        (["out: opted_ot"], "Did you mean opted_out"),
        (["out: nhs_englnd"], "Did you mean nhs_england"),
    ],
)
def test_a_faulty_exclusion_is_refused(run, options, message):
    people({"opted_out": 1}).write_csv("people.csv")
    result = run("select", "people.csv", "-c", "nlst", *(f"--exclude={option}" for option in options))
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_report_names_nobody_whom_an_exclusion_does(tmp_path):
    changes = [{"id": f"P77{day}", "name": f"Ann Lee{day}", "birth_date": f"1963-01-{day}"} for day in range(10, 22)]
    exclude = ["a: id = 'P7710'", "b: name = 'Ann Lee11'", "c: birth_date = '1963-01-12'", "old: age > 70"]
    rows = decided(exclude, *changes, report=tmp_path / "page")
    assert rows["decision"].to_list() == ["excluded"] * 3 + ["invite"] * 9
    written = "".join(path.read_text() for path in (tmp_path / "page").rglob("*.*"))
    assert [text for text in ("P7710", "Ann Lee", "1963-01-12") if text in written] == []
    assert json.loads((tmp_path / "page/run.json").read_text())["options"]["exclude"]["old"] == "age > 70"


@pytest.fixture(scope="module")
def practice():
    cohort = lungrisk.simulate("ukb", 300)
    return cohort.with_columns(palliative=pl.Series([0, 0, 1, 0, None] * 60))


@pytest.mark.parametrize("rule_id", ["nhs_england", "taiwan2025"])
def test_a_named_rule_is_the_rule_written_out(practice, rule_id):
    named = f"ours: {rule_id} AND NOT palliative"
    written = f"ours: ({published_rules()[rule_id].condition}) AND NOT palliative"
    options = {"models": "plcom2012", "assume": "reference"}
    for verb, more in ((lungrisk.score, {}), (lungrisk.select, {"capacity": 3})):
        assert_frame_equal(*(verb(practice, criteria=rule, **options, **more) for rule in (named, written)))


def test_one_person_can_be_judged_by_a_named_rule(run):
    person = ["--age", "62", "--smoking-status", "current", "--pack-years", "40"]
    named = run("risk", *person, "-c", "ours: nlst AND age < 70")
    written = run("risk", *person, "-c", f"ours: {published_rules()['nlst'].condition} AND age < 70")
    assert (named.exit_code, named.stdout) == (0, written.stdout)


def test_a_column_with_a_rules_name_stays_the_column(caplog):
    rows = lungrisk.select(people({"nlst": 0}, {"nlst": 1}), criteria="ours: nlst")
    assert rows["decision"].to_list() == ["no", "invite"]
    assert "nlst is the file's column, not the built-in rule" in caplog.text
    with pytest.raises(lungrisk.UsageError, match="has no column nlst"):
        lungrisk.score(people({}), criteria="column:nlst")


def test_an_open_exclusion_is_not_asked_of_someone_who_would_only_wait():
    smoker = {"age": 62, "sex": "male", "smoking_status": "current", "smoking_years": 40, "asbestos": 0}
    amounts_and_weights = [(30, 80), (25, 80), (40, None), (20, None), ("20-40", None)]
    people = pl.DataFrame(
        [smoker | {"cigarettes_per_day": str(amount), "weight": weight} for amount, weight in amounts_and_weights]
    )
    selected = lungrisk.select(people, criteria="uspstf2021", models="bach", capacity=1, exclude="heavy: weight > 200")
    assert selected["decision"].to_list() == ["invite", "wait", "ask", "wait", "ask"]
    assert selected["reason"][3] == "may be excluded: heavy; meets USPSTF 2021, but others are at higher risk"
