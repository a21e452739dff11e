"""`select --explain`: one person's inputs, conditions and verdict."""

import re

import polars as pl
import pytest

import lungrisk
from lungrisk.files import table

RECORDS = """\
id,dob,baseline_date,smoking_status,cigs_per_day,smoking_years,quit_years,height,weight_lb,region,opted_out,death_date
007,1960-03-02,2022-06-01,current,20,40,,200,220.462,North,,
8,1958-01-01,2026-06-01,former,10-19,30,11,,,south,1,
9,1958-01-01,2026-06-01,former,500,30,2,,,north,,
10,1964-01-01,2026-06-01,current,20,30,,,,,,2026-02-01
11,1966-01-01,2026-06-01,former,20,46,,,,north,,
12,1966-01-01,2026-06-01,current,19.999,20,,,,north,,
"""


@pytest.fixture
def explain(run, tmp_path):
    """The lines of an explanation, with their columns joined by `|` and any wrapped ones rejoined."""
    (tmp_path / "records.csv").write_text(RECORDS)

    def lines(person_id, *options, rule="uspstf2021"):
        result = run("select", "records.csv", "-c", rule, "--as-of", "2026-06-01", "--explain", person_id, *options)
        assert result.exit_code == 0, result.output
        return lines_of(result.stdout)

    return lines


def lines_of(explanation):
    text = re.sub(r"\n {12,}", " ", str(explanation))
    return [re.sub(" {2,}", "|", line.strip()) for line in text.splitlines()]


@pytest.fixture(scope="module")
def practice(tmp_path_factory):
    folder = tmp_path_factory.mktemp("practice")
    lungrisk.simulate(None, 400, output=folder / "records", records=True)
    return lungrisk.extract(folder / "records/patients.csv", events=folder / "records/events.csv", as_of="2026-04-01")


@pytest.mark.parametrize(
    "options",
    [
        {"criteria": "nhs_england", "capacity": 3, "assume": "reference"},
        {"criteria": "uspstf2021", "as_of": "2029-01-01", "exclude": "heavy: weight > 90"},
        {"criteria": "taiwan2025", "ask_assumed": True, "where": "age >= 45"},
    ],
)
def test_the_verdict_is_the_persons_row_of_the_output(practice, options):
    decisions = lungrisk.select(practice, **options)
    examples = decisions.unique("reason", keep="last", maintain_order=True).group_by("decision").head(3)
    assert examples["decision"].n_unique() >= 3
    for expected in examples.iter_rows(named=True):
        explanation = lungrisk.select(practice, explain=expected.pop("id"), **options)
        (row,) = explanation.rows
        assert row.output == expected
        assert f"Reason: {expected['reason']}." in " ".join(str(explanation).split())
        assert f": {expected['decision'].upper()}" in str(explanation).splitlines()[0]


def test_it_names_the_rule_its_source_and_the_day(explain):
    lines = explain("11")
    assert lines[0] == "Id 11, row 5 of records.csv: INVITE."
    assert re.search(r"Rule: USPSTF 2021. Source: US Prev.* JAMA 2021. Last checked on \d{4}-", "\n".join(lines))
    assert "Assessed as of 2026-06-01." in lines


def test_a_condition_that_holds_despite_a_gap_says_why(explain):
    # 60 years old, of which 46 were spent smoking.
    assert "holds|years since quitting 15 or less|unknown, but the other values allow only 0 to 14" in explain("11")


def test_no_value_is_rounded_across_its_limit(explain):
    lines = explain("12")
    assert "fails|pack-years 20 or more|19.999" in lines
    assert "pack-years|19.999|worked out from cigarettes a day and years smoked" in lines


def test_each_value_has_its_source(explain):
    lines = explain("007", "-m", "plcom2012", "--assume", "education=4")
    # Four years have passed, in which they may have smoked or not. 100 kg at 2 m is a BMI of 25.
    assert {
        "age|66 years|worked out from birth date",
        "birth date|1960-03-02|column dob",
        "cigarettes a day|20|column cigs_per_day",
        'years smoked|40 to 44|column smoking_years says "40"; moved on from 2022-06-01',
        "BMI|25 kg/m²|worked out from height and weight",
        'weight|100 kg|column weight_lb says "220.462"',
        "education|some college|assumed, by --assume",
        "COPD|unknown|the file has no column for it",
    } <= set(lines)


def test_a_range_and_an_impossible_value_quote_their_cells(explain):
    assert 'cigarettes a day|10 to 19|column cigs_per_day says "10-19"' in explain("8")
    why = "not used, since cigarettes_per_day is not a number from 0 to 200"
    assert f'cigarettes a day|unknown|column cigs_per_day says "500"; {why}' in explain("9")


@pytest.mark.parametrize(
    ("given", "name", "sources"),
    [
        ({"pack_years": 30, "cigarettes_per_day": 20}, "smoking_years", ("pack_years", "cigarettes_per_day")),
        (
            {"smoking_start_age": 20, "cigarettes_per_day": 20},
            "smoking_years",
            ("age", "smoking_start_age", "quit_years"),
        ),
        ({"smoking_years": 30, "cigarettes_per_day": 20, "smoking_start_age": 20}, "smoking_years", ()),
        ({"smoking_years": 30, "pack_years": 30}, "cigarettes_per_day", ("pack_years", "smoking_years")),
        ({"smoking_years_low": 30, "cigarettes_per_day": "10-19"}, "cigarettes_per_day", ()),
        ({"smoking_years_low": 30, "cigarettes_per_day": "10-19"}, "smoking_years", ()),
    ],
)
def test_the_derivation_that_is_named_is_the_one_that_was_used(given, name, sources):
    person = pl.DataFrame([{"id": 1, "age": 60, "smoking_status": "current", **given}])
    (row,) = lungrisk.select(person, criteria="nelson", explain=1).rows
    assert row.inputs[name].worked_out_from == sources


def test_a_zero_for_want_of_a_code_is_not_passed_off_as_an_answer():
    person = {"id": 1, "age": 60, "sex": "male", "smoking_status": "never", "family_lung_cancer": 0}
    person |= {"prior_lung_cancer": 0, "not_recorded": "family_lung_cancer prior_lung_cancer", "records_note": "a note"}
    lines = lines_of(lungrisk.select(pl.DataFrame([person]), criteria="taiwan2025", explain=1))
    assert {
        "Ask about: family history of lung cancer.",
        "fails|family history of lung cancer|no, since no code was recorded",
        "Taken as no, only because no code was recorded: earlier lung cancer; family history of lung cancer.",
        "Notes on the record: a note.",
    } <= set(lines)


def test_an_invitation_that_rests_on_an_assumption_names_it():
    person = pl.DataFrame([{"id": 1, "age": 60, "smoking_status": "current", "smoking_years": 30}])
    explanation = lungrisk.select(person, criteria="uspstf2021", assume="cigarettes_per_day=20", explain=1)
    assert {
        "This could change if what was assumed is wrong: cigarettes a day.",
        "holds|pack-years 20 or more|30, assumed",
    } <= set(lines_of(explanation))


def test_every_model_of_an_or_is_shown_and_not_only_the_first_that_is_met():
    person = {"id": 1, "age": 74, "sex": "male", "smoking_status": "current", "cigarettes_per_day": 40}
    lines = lines_of(
        lungrisk.select(pl.DataFrame([person | {"smoking_years": 58, "bmi": 25}]), criteria="nhs_england", explain=1)
    )
    risks = [line.rpartition("|")[0] for line in lines if " risk " in line and " within " in line]
    assert risks == ["holds|PLCOm2012 risk 1.51% or more", "holds|LLPv2 risk 2.5% or more"]


def test_each_exclusion_is_shown(explain, tmp_path):
    (tmp_path / "frailty.csv").write_text("id,frailty\n8,3\n")
    options = ("--join", "frailty.csv", "--exclude", "opted out: opted_out", "--exclude", "frail: frailty >= 7")
    assert {
        "no|death|none is recorded",
        "not checked|an earlier lung cancer|the file has no column for it",
        "applies|opted out|opted_out",
        "no|frail|frailty >= 7",
        'frailty|"3"|column frailty of frailty.csv',
    } <= set(explain("8", *options))
    assert {"applies|death", "death date|2026-02-01|column death_date", "open|frail|frailty >= 7"} <= set(
        explain("10", *options)
    )


@pytest.mark.parametrize(
    ("as_of", "line"),
    [("2026-05-19", "applies|an exclusion on record"), ("2026-05-20", "no|an exclusion on record|it has lapsed")],
)
def test_an_exclusion_that_has_lapsed_says_so(as_of, line):
    person = pl.DataFrame([{"id": 1, "age": 60, "exclusion": "recent_ct", "review_on": "2026-05-20"}])
    lines = lines_of(lungrisk.select(person, criteria="old: age > 50", as_of=as_of, explain=1))
    assert line in lines
    assert any(line.startswith("Review on 2026-05-20") for line in lines) == (as_of < "2026-05-20")


def test_a_rule_on_a_column_of_ones_own_shows_the_cell(explain):
    lines = explain("8", rule="ours: region IN ('north', 'south')")
    assert {'fails|region is north|"south"', 'holds|region is south|"south"'} <= set(lines)


def test_under_a_capacity_it_gives_the_rank_and_the_last_places_risk():
    people = pl.DataFrame({"id": [1, 2, 3], "age": [60, 70, 65], "smoking_status": "current"})
    people = people.with_columns(cigarettes_per_day=20, smoking_years=40)
    options = {"criteria": "ours: plcom2012 >= 0.001", "capacity": 2, "assume": "reference"}
    # Risk rises with age, so the last place is the third person's.
    last = lungrisk.score(people, models="plcom2012", assume="reference")["plcom2012_6y"][2]
    text = str(lungrisk.select(people, explain=1, **options))
    assert "WAIT for a place" in text
    assert "Place in the queue: 3." in text
    assert f"The last place went at {last:.2%} by PLCOm2012." in text


def test_someone_whom_where_leaves_out_is_told_so(explain):
    lines = explain("8", "--where", "region = 'north'")
    assert "LEFT OUT. The condition of --where is not met" in lines[0]
    assert 'region|"south"|column region' in lines
    assert "--where is unknown" in explain("10", "--where", "region = 'north'")[0]


@pytest.mark.parametrize(
    ("person_id", "message"),
    [
        ("7", "has the id 007 where --explain has 7"),
        ("1", "Nobody in records.csv has the id '1'"),
        ("", "Nobody in records.csv has the id ''"),
        ("row 7", "no row 7. Its people are in rows 1 to 6"),
    ],
)
def test_an_id_is_matched_exactly_or_refused(explain, run, person_id, message):
    result = run("select", "records.csv", "-c", "uspstf2021", "--explain", person_id)
    assert result.exit_code == 2
    assert message in " ".join(result.stderr.split())


def test_without_ids_a_bare_number_is_not_taken_for_a_row():
    people = pl.DataFrame({"our_number": [2, 1], "age": [40, 60]})
    with pytest.raises(lungrisk.InputError, match=r'no column id.*--explain "row 12"'):
        lungrisk.select(people, criteria="old: age > 50", explain=2)
    text = str(lungrisk.select(people, criteria="old: age > 50", explain="row 2"))
    assert text.startswith("Row 2 of the frame: INVITE.")


def test_each_row_of_a_repeated_id_is_explained_whatever_its_batch(monkeypatch):
    monkeypatch.setattr(table, "BATCH_ROWS", 2)
    people = pl.DataFrame({"id": [*"abcab", *"z" * 12], "age": [40, 45, 45, 60, 45, *[45] * 12]})
    options = {"criteria": "old: age > 50", "allow_repeated_ids": True}
    explanation = lungrisk.select(people, explain="a", **options)
    assert [(row.row, row.decision) for row in explanation.rows] == [(1, "no"), (4, "invite")]
    assert "12 rows have this id, and are decided apart. The first 10 follow." in str(
        lungrisk.select(people, explain="z", **options)
    )


def test_no_control_character_of_the_file_reaches_the_terminal():
    odd = "a\x1b[2J\r\n\x9b\u202eb"
    person = pl.DataFrame([{"id": odd, "age": 60, "region": odd, "exclusion": odd, "records_note": odd}])
    text = str(lungrisk.select(person, criteria="ours: region = 'north'", explain=odd))
    assert text.replace("\n", "").isprintable()
    assert r'"a\x1b[2J\r\n\x9b\u202eb"' in text


def test_nothing_is_written(explain, run, tmp_path):
    targets = ("-o", "decisions.csv", "--report", "page", "--call-sheet", "calls.csv")
    result = run("select", "records.csv", "-c", "uspstf2021", "--as-of", "2026-06-01", "--explain", "8", *targets)
    assert "nothing is written, so not decisions.csv or page or calls.csv" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["records.csv"]


def test_a_value_that_was_worked_out_within_a_stated_range_says_so():
    person = {"id": 1, "age": 50, "smoking_status": "former", "smoking_start_age": 15, "smoking_years_low": 13}
    person |= {"quit_years": 18, "quit_years_low": 18, "quit_years_high": 18}
    lines = lines_of(lungrisk.select(pl.DataFrame([person]), criteria="nelson", explain=1))
    source = "column smoking_years_low; narrowed by age, age at starting and years since quitting"
    assert f"years smoked|17|{source}" in lines


def test_an_answer_is_shown_beside_what_the_record_had(run, tmp_path):
    (tmp_path / "people.csv").write_text(
        "id,age,smoking_status,cigarettes_per_day,smoking_years,pack_years,opted_out\n1,60,current,10,30,15,1\n"
    )
    (tmp_path / "calls.csv").write_text("id,cigarettes_per_day,opted_out\n1,20,0\n")
    options = ("--update", "calls.csv", "--exclude", "opted out: opted_out", "--explain", 1)
    lines = lines_of(run("select", "people.csv", "-c", "uspstf2021", *options).stdout)
    assert {
        "Id 1, row 1 of people.csv: INVITE.",
        "cigarettes a day|20|answered in calls.csv; the record had 10",
        "years smoked|30|column smoking_years",
        "pack-years|30|worked out from cigarettes a day and years smoked; before the answers, the record had 15",
        'opted out|"0"|answered in calls.csv; the record had "1"',
    } <= set(lines)
