"""`--update` and the call sheet. Expected values are worked by hand, or come from a file that had the answers in it."""

import gc
import io
import random
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from doors import as_frame, made_up_people
from polars.testing import assert_frame_equal

import lungrisk
from lungrisk.people.batch import People

HISTORY = ["smoking_status", "cigarettes_per_day", "smoking_years", "quit_years", "pack_years"]


def table(text):
    return pl.read_csv(io.StringIO(text.replace(" ", "").replace("~", " ").strip()), infer_schema=False)


def one(record, answers, keep=(), criteria="uspstf2021", **options):
    """The row of one person."""
    updates = [pl.DataFrame({"id": "a", **part}) for part in (answers if isinstance(answers, list) else [answers])]
    people = pl.DataFrame({"id": "a", "age": 62, **record})
    return lungrisk.select(people, criteria=criteria, update=updates, keep=list(keep), **options).row(0, named=True)


def filled_in(sheet, truth):
    """Each question of the sheet, answered from a full table."""
    answers = sheet.select("id").join(truth.cast(pl.String), on="id", how="left", maintain_order="left")
    asked = [name for name in sheet.columns if name in truth.columns and name != "id"]
    return sheet.with_columns(pl.when(pl.col(name) == "?").then(answers[name]).alias(name) for name in asked)


SMOKER = {"smoking_status": "current", "cigarettes_per_day": 10, "smoking_years": 30, "pack_years": 15}
FORMER = {"smoking_status": "former", "cigarettes_per_day": 20, "smoking_years": 25, "quit_years": 18}


@pytest.mark.parametrize(
    ("record", "answers", "decision", "values"),
    [
        (SMOKER, {"cigarettes_per_day": 20}, "invite", {"smoking_years": 30, "pack_years": 30}),
        (SMOKER, {"smoking_years": 44}, "invite", {"cigarettes_per_day": 10, "pack_years": 22}),
        # Within the slack of the old total, which must still give way.
        (SMOKER | {"smoking_years": 38, "pack_years": 19}, {"cigarettes_per_day": 11}, "invite", {"pack_years": 20.9}),
        # The answer is within the record's band, and gives a better total.
        (
            SMOKER | {"cigarettes_per_day": "10-19", "pack_years_low": 15, "pack_years_high": 28},
            {"cigarettes_per_day": 14},
            "invite",
            {"pack_years": 21},
        ),
        (SMOKER, {"pack_years": 45}, "invite", {"cigarettes_per_day": 30, "smoking_years": 30}),
        (SMOKER, {"smoking_status": "never"}, "no", {"pack_years": 0, "smoking_years": 0}),
        # The amount was only derived from the years that were wrong.
        (SMOKER | {"cigarettes_per_day": None}, {"smoking_years": 44}, "ask", {"pack_years": None}),
        # The answer fills a gap, and the total stands.
        ({"smoking_status": "current", "pack_years": 30}, {"cigarettes_per_day": 15}, "invite", {"smoking_years": 40}),
        (FORMER, {"smoking_status": "current"}, "invite", {"quit_years": 0}),
        (FORMER, {"quit_years": 10}, "invite", {"smoking_status": "former"}),
        (FORMER, {"smoking_status": "non-smoker"}, "no", {"smoking_status": "former", "quit_years": 18}),
        # 62 - 18 - 4 years, where the record had 62 - 18 - 30.
        (
            {"smoking_status": "former", "cigarettes_per_day": 10, "smoking_start_age": 18, "quit_years": 30},
            {"quit_years": 4},
            "invite",
            {"smoking_years": 40, "pack_years": 20},
        ),
        (SMOKER | {"cigarettes_per_day": 20, "pack_years": 30}, {"smoking_status": "former"}, "ask", {}),
        # At least 30 - 5 years at 20 a day; but only 30 - 12 for sure.
        (SMOKER | {"cigarettes_per_day": 20, "pack_years": 30}, {"quit_years": 5}, "invite", {"quit_years": 5}),
        (SMOKER | {"cigarettes_per_day": 20, "pack_years": 30}, {"quit_years": 12}, "ask", {}),
        ({"smoking_status": "never", "pack_years": 0}, {"smoking_status": "current"}, "ask", {"pack_years": None}),
        ({"smoking_status": "never", "pack_years": 0}, {"cigarettes_per_day": 20, "smoking_years": 48}, "invite", {}),
        # The start age cannot be right beside the answer, and must not spoil it.
        (SMOKER | {"smoking_start_age": 32}, {"smoking_years": 44}, "invite", {"smoking_start_age": 18}),
        (SMOKER, {"quit_years": 5}, "ask", {"smoking_status": "former"}),
        (SMOKER, {"cigarettes_per_day": "? 20"}, "invite", {"pack_years": 30}),
        (FORMER, {"quit_age": 55}, "invite", {"quit_years": 7}),
        (SMOKER, {"cigarettes_per_day": "20-30"}, "invite", {"cigarettes_per_day": None}),
        (SMOKER, {"cigarettes_per_day": "don't know", "copd": 1}, "no", {"pack_years": 15}),
        (
            SMOKER | {"height": 200, "weight": 80, "bmi": 20},
            {"weight": 100},
            "no",
            {"bmi": 25, "pack_years": 15},
        ),
    ],
)
def test_what_rested_on_the_old_values_is_derived_again(record, answers, decision, values):
    row = one(record, answers, keep=values)
    assert row["decision"] == decision
    assert {name: row[name] for name in values} == pytest.approx(values)


def test_the_source_is_recorded_and_an_impossible_answer_is_asked_again(run):
    people = "id,age,smoking_status,cigarettes_per_day,smoking_years\n" + "".join(
        f"{id},62,current,,40\n" for id in "abcdefg"
    )
    Path("people.csv").write_text(people)
    Path("calls.csv").write_text("id,Cigs/day\na,20\nb,500\nc,5\nd,?\ne,25\nf,30\nz,20\n")
    Path("letters.csv").write_text("id,copd,smoking_years\na,yes,41\n")
    result = run("select", "people.csv", "-c", "uspstf2021", "--update", "calls.csv", "--update", "letters.csv")
    rows = table(result.stdout.replace(" ", "~")).head(4)
    assert rows["decision"].to_list() == ["invite", "ask", "no", "ask"]
    assert "cigarettes_per_day is not a number from 0 to 200" in rows["reason"][1]
    assert rows["answers_used"].to_list() == [
        "calls.csv: cigarettes_per_day=20 (Cigs/day); letters.csv: copd=yes, smoking_years=41",
        "calls.csv: cigarettes_per_day=500 (Cigs/day)",
        "calls.csv: cigarettes_per_day=5 (Cigs/day)",
        None,
    ]
    assert "calls.csv has answers for 6 people. Not used: 1 id that people.csv does not have." in result.stderr
    assert "and so unknown: 1 answer." in result.stderr


@pytest.mark.parametrize(
    ("record", "answers", "decision"),
    [
        # 14.5 years then, 15.5 now.
        (FORMER | {"quit_years": None}, {"quit_years": 14.5}, "no"),
        (FORMER | {"quit_years": None}, {"quit_years": 13.5}, "invite"),
        # 19.5 pack-years then, and up to 20.25 now.
        ({"smoking_status": "current"}, {"cigarettes_per_day": 15, "smoking_years": 26}, "ask"),
        ({"smoking_status": "current"}, {"cigarettes_per_day": 15, "smoking_years": 25}, "no"),
        ({"smoking_status": "former", "quit_years": 5}, {"cigarettes_per_day": 15, "smoking_years": 26}, "no"),
        # The record has learnt more since: a relapse that has ended, a whole history, a higher amount.
        (FORMER | {"quit_years": 0.3}, {"quit_years": 20}, "invite"),
        (FORMER | {"quit_years": 2}, {"smoking_status": "never"}, "invite"),
        (FORMER | {"quit_years": 2}, {"cigarettes_per_day": 5}, "invite"),
        # It has not, or has only less.
        ({"smoking_status": "former", "quit_years": 2}, {"smoking_status": "never"}, "no"),
        (FORMER | {"quit_years": 2, "cigarettes_per_day": 5}, {"cigarettes_per_day": 20}, "invite"),
        (FORMER | {"quit_years": None}, {"quit_years": 2013}, "invite"),
        (FORMER | {"quit_years": None}, {"quit_years": 2012}, "ask"),
        (FORMER | {"quit_years": None}, {"quit_years": "2011"}, "no"),
        # They have started again since, and the record knows.
        (
            SMOKER | {"cigarettes_per_day": 20, "pack_years": 30},
            {"smoking_status": "former", "quit_years": 20},
            "invite",
        ),
    ],
)
def test_last_years_answers_age(record, answers, decision):
    assert one(record, answers | {"answered_on": "2026-04-01"}, as_of="2027-04-01")["decision"] == decision


def test_answers_from_after_the_day_of_assessment_stand():
    answers = {"cigarettes_per_day": 20, "smoking_years": 20, "answered_on": "2026-06-01"}
    assert one({"smoking_status": "current"}, answers, as_of="2026-04-01")["decision"] == "invite"


@pytest.mark.parametrize(("answered_on", "copd"), [("2026-04-01", 1), ("2027-03-01", 0)])
def test_only_a_recent_no_overrides_a_diagnosis(answered_on, copd):
    row = one(SMOKER | {"copd": 1}, {"copd": "no", "answered_on": answered_on}, ["copd"], as_of="2027-04-01")
    assert row["copd"] == copd


def test_the_later_answer_holds_whatever_the_order_of_the_files():
    answers = [
        {"cigarettes_per_day": 20, "answered_on": "2026-03-01"},
        {"cigarettes_per_day": 5, "answered_on": "2026-02-01"},
    ]
    for order in (answers, answers[::-1]):
        assert one(SMOKER, order, ["cigarettes_per_day"], as_of="2026-03-01")["cigarettes_per_day"] == 20
    undated = [{"cigarettes_per_day": 20}, {"cigarettes_per_day": 5}]
    assert one(SMOKER, undated, ["cigarettes_per_day"])["cigarettes_per_day"] == 5


HEAVY = {"smoking_status": "current", "pack_years": 40}


@pytest.mark.parametrize(
    ("record", "answers", "decision", "reason"),
    [
        ({}, {"deceased": "yes"}, "excluded", "has died"),
        ({}, {"death_date": "2026-05-20"}, "excluded", "has died"),
        ({}, {"prior_lung_cancer": 1}, "excluded", "has had lung cancer"),
        ({}, {"exclusion": "moved abroad"}, "excluded", "has left the practice"),
        ({}, {"exclusion": "deceased"}, "excluded", "has died"),
        ({}, {"exclusion": "recent_ct", "review_on": "2026-03-01"}, "invite", "meets USPSTF 2021"),
        ({"deceased": 1}, {"deceased": "no"}, "excluded", "has died"),
        ({"death_date": "2026-01-01"}, {"deceased": "no"}, "excluded", "has died"),
        ({"exclusion": "palliative"}, {"exclusion": "no"}, "excluded", "is having palliative care"),
        ({"lung_cancer": 1}, {"prior_lung_cancer": "no"}, "invite", "meets USPSTF 2021"),
        ({"lung_cancer": 1}, {"copd": "no"}, "ask", None),
        ({"exclusion": "7"}, {"exclusion": "no"}, "invite", "meets USPSTF 2021"),
    ],
)
def test_an_answer_excludes_or_ends_a_doubt_but_lifts_no_exclusion(record, answers, decision, reason):
    row = one(HEAVY | record, answers, as_of="2026-04-01")
    assert row["decision"] == decision
    assert reason in (None, row["reason"])


def test_conditions_and_keep_see_the_answers_in_the_users_own_columns():
    people = table(
        "id,age,smoking_status,pack_years,frailty \n 1,62,current,40,2 \n 2,62,current,40, \n 3,62,current,40,8"
    )
    answers = table("id,Frailty,Opted~out \n 1,?,yes \n 2,3, \n 3,,")
    exclude = ["frail: frailty >= 7", "opted out: opted_out"]
    rows = lungrisk.select(people, criteria="uspstf2021", exclude=exclude, update=answers, keep="frailty")
    assert rows["reason"].to_list() == ["excluded: opted out", "meets USPSTF 2021", "excluded: frail"]
    assert rows["frailty"].to_list() == ["2", "3", "8"]


@pytest.mark.parametrize("seed", range(12))
def test_nobody_elses_row_changes(seed):
    records, options = made_up_people(seed, size=40)
    others, _ = made_up_people(seed + 100, size=40)
    answered = set(random.Random(seed).sample([record["id"] for record in records], 12))
    answers = as_frame([record | {"asbestos": 1, "pneumonia": 0} for record in others if record["id"] in answered])
    answers = answers.drop("birth_date", strict=False)
    options |= {"criteria": "nhs_england", "models": "spitz,lcrat"}
    before = lungrisk.select(as_frame(records), **options)
    after = lungrisk.select(as_frame(records), update=answers, **options)
    assert set(after.filter(pl.col("answers_used").is_not_null())["id"]) == answered
    unanswered = ~pl.col("id").is_in(answered)
    assert_frame_equal(after.select(before.columns).filter(unanswered), before.filter(unanswered), check_exact=True)


@pytest.mark.parametrize("column", ["asbestos", "bmi", "family_lung_cancer_count", "emphysema", "ethnicity"])
@pytest.mark.parametrize("verb", [lungrisk.score, lungrisk.select])
def test_joining_a_column_for_some_moves_nobody_else(column, verb):
    everything = lungrisk.simulate("qresearch", 300, missing="none").with_columns(emphysema=pl.col("copd"))
    people = everything.select("id", "age", "sex", "copd", *HISTORY)
    some = everything.select("id", column).head(30).with_columns(pl.col(column).shift())
    options = {"criteria": "nhs_england", "models": "lcrat,qcancer10_lung", "assume": "reference"}
    before, after = verb(people, **options), verb(people, join=some, **options)
    assert_frame_equal(after.slice(30), before.slice(30), check_exact=True)
    # Those in the joined file get what they would if it were part of the first. There, a gap stays a gap.
    assert_frame_equal(after.head(30), verb(people.head(30).join(some, on="id", maintain_order="left"), **options))


PEOPLE = "id,age,smoking_status,pack_years\n007,62,current,\n008,62,current,\n9,62,current,\n"


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ("id,pack_years\n007,30\n9,5\n007,31\n", "The id 007 is in rows 1 and 3 of calls.csv"),
        ("id,pack_years\n7,30\n9,30\n", "people.csv has the id 007 where calls.csv has 7"),
        ("id,pack_years\nx,30\n", "No id of people.csv is in calls.csv"),
        ("id,pack_years\n9,30\n,30\n", "Row 2 of calls.csv has answers but no id"),
        ("id,answered_on,pack_years\n9,14.4.26 left msg,30\n", "answers in row 1 of calls.csv cannot be read"),
        ("NHS number,pack_years\n9,30\n", "calls.csv has no column id"),
        ("id,Cigs smoked daily (avg)\n9,30\n", "may hold answers about smoking_status or cigarettes_per_day"),
        ("id,pack_years,Has he died\n9,30,yes\n", "may hold answers about deceased"),
        ("id,pack_years,Outcome\n9,,Patient died\n", "says that someone has died"),
        ("id,cigarettes_per_day\n007,1\n008,1.5\n9,2\n", "--update calls.csv::my.toml"),
    ],
)
def test_answers_that_could_be_lost_or_go_to_another_person_are_refused(run, answers, message):
    Path("people.csv").write_text(PEOPLE)
    Path("calls.csv").write_text(answers)
    result = run("select", "people.csv", "-c", "uspstf2021", "--update", "calls.csv", "-o", "out.csv")
    assert (result.exit_code, Path("out.csv").exists()) == (2, False)
    assert message in result.stderr


def test_the_main_files_layout_is_not_the_updates(run):
    Path("people.csv").write_text("patient,age,smoking_status,cigarettes_per_day,smoking_years\n1,62,current,,40\n")
    Path("my.toml").write_text(
        '[columns]\nid = "patient"\ncigarettes_per_day = { from = "cigarettes_per_day", scale = 20 }'
    )
    Path("more.csv").write_text("patient,cigarettes_per_day\n1,1\n")
    select = ["select", "people.csv", "-c", "uspstf2021", "--layout", "my.toml", "--keep", "pack_years"]
    assert "--update more.csv::my.toml" in run(*select, "--update", "more.csv").stderr
    assert run(*select, "--update", "more.csv::my.toml").stdout.splitlines()[1].startswith("1,40.0,invite")
    run(*select, "--call-sheet", "calls.csv")
    Path("calls.csv").write_text(Path("calls.csv").read_text().replace("?", "15"))
    assert run(*select, "--update", "calls.csv").stdout.splitlines()[1].startswith("1,30.0,invite")


def test_the_call_sheet_has_only_open_questions_and_what_it_copies_is_no_answer(run):
    people = """id,name,age,smoking_status,cigarettes_per_day,smoking_years,quit_years
-a,=Ann,62,current,,40,
b,Bo,62,current,20,40,
c,Cy,70,former,20,30,
"""
    Path("people.csv").write_text(people)
    select = ["select", "people.csv", "-c", "uspstf2021", "--as-of", "2026-04-01", "-o", "out.csv"]
    assert run(*select, "--keep", "name,age", "--call-sheet", "calls.csv").exit_code == 0
    assert Path("calls.csv").read_text().splitlines() == [
        "id,record_name,record_age,questions,answered_on,smoking_status,cigarettes_per_day,quit_years,exclusion,notes",
        "'-a,'=Ann,62,\"cigarettes a day (on average, while smoking)\",2026-04-01,,?,,,",
        "c,Cy,70,years since quitting,2026-04-01,,,?,,",
    ]
    assert run(*select, "--call-sheet", "calls.csv", "--keep", "name,age").exit_code == 0
    filled = Path("calls.csv").read_text().replace(",62,", ",40,").replace("?", "12", 1)
    Path("calls.csv").write_text(filled)
    assert "has answers in its column cigarettes_per_day" in run(*select, "--call-sheet", "calls.csv").stderr
    assert "has answers in its column cigarettes_per_day" in run(*select, "-o", "calls.csv").stderr
    assert run(*select, "--update", "calls.csv", "--call-sheet", "calls.csv").exit_code == 2
    assert Path("calls.csv").read_text() == filled
    assert run(*select, "--update", "calls.csv", "--call-sheet", "again.xlsx").exit_code == 0
    assert pl.read_csv("out.csv")["decision"].to_list() == ["invite", "invite", "ask"]
    assert "again.xlsx has no answers yet" in run(*select, "--update", "again.xlsx").stderr


def test_a_call_sheet_with_nobody_on_it_comes_back_too(run):
    Path("people.csv").write_text("id,age,smoking_status,pack_years\n1,62,current,40\n")
    select = ["select", "people.csv", "-c", "uspstf2021"]
    for _ in range(2):
        assert run(*select, "--call-sheet", "calls.csv").exit_code == 0
    assert "1,invite" in run(*select, "--update", "calls.csv").stdout


@pytest.mark.parametrize("rule", ["uspstf2021", "nelson", "british_columbia"])
def test_one_round_of_calls_gives_the_decisions_of_the_full_survey(real_data, tmp_path, rule):
    parts = ["smoking_status", "cigarettes_per_day", "smoking_years", "quit_years", "bmi", "education", "copd"]
    full = pl.read_csv(real_data / "cohorts/nhanes_2001_2018.csv.gz", infer_schema_length=None)
    full = full.filter(pl.col("age").is_between(50, 79)).select("id", "age", "race", "personal_cancer", *parts)
    full = full.drop_nulls().head(4000)
    options = {"criteria": rule, "assume": "family_lung_cancer=0"}
    expected = lungrisk.select(full, **options)["decision"]
    draw = np.random.default_rng(1)
    blanked = full.with_columns(pl.when(pl.Series(draw.random(full.height) < 0.6)).then(name) for name in parts)
    first = lungrisk.select(blanked, call_sheet=tmp_path / "calls.csv", **options)["decision"]
    sheet = pl.read_csv(tmp_path / "calls.csv", infer_schema=False)
    assert sheet.height == (first == "ask").sum() > 1000
    second = lungrisk.select(blanked, update=filled_in(sheet, full), **options)["decision"]
    is_settled = expected != "ask"
    assert second.filter(is_settled).to_list() == expected.filter(is_settled).to_list()


@pytest.mark.parametrize("option", ["--update", "--since", "--chances-from"])
@pytest.mark.parametrize("output", ["-o", "--call-sheet"])
def test_no_output_replaces_a_second_input(run, option, output):
    lungrisk.simulate("plco", 400, output="people.csv")
    select = ["select", "people.csv", "-c", "uspstf2021"]
    run(*select, "--keep", ",".join(["age", *HISTORY]), "-o", "other.csv")
    before = Path("other.csv").read_bytes()
    assert run(*select, option, "other.csv").exit_code == 0
    assert run(*select, option, "other.csv", output, "other.csv").exit_code == 2
    assert Path("other.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("on_record", "answer", "answered_on", "decision"),
    [
        ("yes", "n/a", "2027-03-01", "excluded"),
        ("yes", "unknown", "2027-03-01", "excluded"),
        ("yes", "no", "2027-03-01", "invite"),
        ("yes", "no", "2026-04-14", "excluded"),
        ("no", "yes", "2026-04-14", "excluded"),
    ],
)
def test_only_a_recent_answer_lifts_an_opt_out(on_record, answer, answered_on, decision):
    answers = {"opted_out": answer, "answered_on": answered_on, "copd": 0}
    row = one(HEAVY | {"opted_out": on_record}, answers, exclude="opted out: opted_out", as_of="2027-04-01")
    assert row["decision"] == decision


def test_a_misspelt_column_of_an_exclusion_is_refused():
    with pytest.raises(lungrisk.InputError, match="may hold answers about opted_out"):
        one(HEAVY | {"opted_out": "no"}, {"opt_out": "yes", "copd": 0}, exclude="opted out: opted_out")


def test_a_date_of_quitting_counts_to_the_day_of_assessment():
    answers = {"quit_date": "2011-04-10", "answered_on": "2026-04-14"}
    assert one(FORMER, answers, as_of="2026-04-01")["decision"] == "invite"


def test_a_relapse_after_an_answer_is_a_change_of_record(run):
    header = "id,age,smoking_status,cigarettes_per_day,smoking_years,quit_years\n"
    Path("2026.csv").write_text(header + "1,62,former,20,30,\n")
    Path("2027.csv").write_text(header + "1,63,current,20,31,\n")
    Path("calls.csv").write_text("id,answered_on,quit_years\n1,2026-04-14,20\n")
    options = ["-c", "uspstf2021", "--update", "calls.csv"]
    run("select", "2026.csv", *options, "--as-of", "2026-04-01", "-o", "old.csv")
    result = run("select", "2027.csv", *options, "--as-of", "2027-04-01", "--since", "old.csv")
    assert "1 from no to invite (record)" in result.stderr


def test_a_workbook_with_two_sheets_of_people_gets_a_cure_that_works(run):
    Path("people.csv").write_text(PEOPLE)
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Notes")):
        sheet.append(["id", "pack_years"])
        sheet.append(["9", 30])
    book.save("calls.xlsx")
    select = ["select", "people.csv", "-c", "uspstf2021"]
    assert "as a file of its own" in run(*select, "--update", "calls.xlsx").stderr
    assert "Give the new sheet another name" in run(*select, "--call-sheet", "calls.xlsx").stderr


def test_a_date_of_quitting_that_an_answer_has_replaced_sets_no_review():
    """At 48, with 2 years since quitting, they qualify at 50. By the old date they never would."""
    record = FORMER | {"age": None, "birth_date": "1978-01-15", "quit_years": None, "quit_date": "2005-06-01"}
    row = one(record, {"quit_years": 2}, as_of="2026-04-01")
    assert str(row["review_on"]) == "2028-01-15"


def test_the_likeliest_to_qualify_head_the_call_sheet(tmp_path):
    people = lungrisk.simulate("plco", 1500, missing="none").select("id", "age", *HISTORY[:4])
    people = people.with_columns(pl.when(pl.int_range(pl.len()) % 3 > 0).then("cigarettes_per_day"))
    lungrisk.select(people, criteria="uspstf2021", chances=True, call_sheet=tmp_path / "calls.csv")
    chances = pl.read_csv(tmp_path / "calls.csv")["chance"]
    assert chances.n_unique() > 20
    assert chances.is_sorted(descending=True)


def test_no_batch_waits_for_the_garbage_collector():
    """The command seldom runs it, so people in a cycle of references would fill the memory."""
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        one(SMOKER, {"cigarettes_per_day": 20}, criteria="nhs_england", as_of="2026-04-01", capacity=1)
        gc.collect()
        assert [garbage for garbage in gc.garbage if isinstance(garbage, People)] == []
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
