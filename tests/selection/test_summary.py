"""The summary and the places, worked by hand, when the people come in several batches."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from examples import A_PLCOM2012, people
from scipy.special import expit, logit

import lungrisk
from lungrisk.files import table

# By Tammemägi 2013, Table 2, a level of education moves the logit by this much. A's level is 4, of 1 to 6.
PER_LEVEL = -0.0812744


@pytest.fixture(autouse=True)
def in_batches_of_ten(monkeypatch):
    monkeypatch.setattr(table, "BATCH_ROWS", 10)


def test_every_batch_counts_in_each_table(tmp_path):
    kinds = [
        {"education": None},
        {"cigarettes_per_day": None},
        {"cigarettes_per_day": None, "smoking_years": None},
        {"age": 40, "smoking_years": 22},
        {"age": 47, "smoking_years": 30},
    ]
    batches = []
    lungrisk.select(
        people(*kinds * 6), criteria="uspstf2021", models="plcom2012", report=tmp_path, on_progress=batches.append
    )
    assert len(batches) > 1
    tables = {path.stem: pl.read_csv(path) for path in (tmp_path / "tables").iterdir()}
    assert tables["decisions"].row(0) == ("all", "all", 30, 6, 12, 12, 0)
    questions = tables["questions"].select("question", "only_question", "asked")
    assert questions.rows() == [("cigarettes_per_day", 6, 12), ("smoking_years", 0, 6)]
    assert tables["questions"]["asked_first"].sum() == 12
    # The rule starts at 50, and ten years is as far as `select` looks.
    assert tables["eligible_later"].rows() == [(3, 6), (10, 6)]
    low, high = 6 * expit(logit(A_PLCOM2012) + PER_LEVEL * np.array([2, -3]))
    assert tables["expected"].row(0)[3:] == pytest.approx((6, low, high))


def test_the_headline_the_figure_and_the_record_count_everyone(run):
    kinds = [{"age": 64}] * 2 + [{}] * 3 + [{"age": None}] * 4 + [{"age": 47, "smoking_years": 30}] * 5
    people(*({"deceased": 0} | kind for kind in [*kinds, {"deceased": 1}])).write_csv("people.csv")
    run("select", "people.csv", "-c", "uspstf2021", "-m", "plcom2012", "--capacity", 2, "--report", "page")
    headline = "<h1>Of 15 people: 2 to invite, 3 waiting, 4 to ask, 5 not eligible, 1 excluded</h1>"
    assert headline in Path("page/report.html").read_text("utf-8")
    figure = Path("page/figures/decisions.svg").read_text("utf-8")
    assert re.findall(r">(\w+: \d+)<", figure) == ["invite: 2", "wait: 3", "ask: 4", "no: 5", "excluded: 1"]


def test_each_exclusion_is_counted_and_the_files_own_words_are_not_shown(run):
    stated = ["left", "left", "deceased", "moved in with Ann Lee", None, None]
    rows = people(*({"exclusion": word, "opted_out": int(row in (0, 4))} for row, word in enumerate(stated)))
    pl.concat([rows] * 4).write_csv("people.csv")
    exclusions = ("--exclude", "opted out: opted_out", "--exclude", "left: bmi > 90")
    summary = run("select", "people.csv", "-c", "uspstf2021", "--report", "page", *exclusions).stderr
    assert pl.read_csv("page/tables/exclusions.csv").rows() == [
        ("deceased", "record", 4),
        ("left", "record", 8),
        ("other", "record", 4),
        ("opted out", "option", 8),
        ("left", "option", 0),
    ]
    for text in (summary, Path("page/report.html").read_text("utf-8")):
        assert "has died (4); has left the practice (8); has an exclusion on record (4); opted out (8)" in text
        assert "Ann Lee" not in text


def test_a_no_on_an_assumption_is_counted_apart_and_its_questions_are_not(run):
    kinds = [{"copd": None}] * 3 + [{"copd": 0}] * 2 + [{"copd": 1, "age": None}]
    people(*kinds * 3).write_csv("people.csv")
    summary = run("select", "people.csv", "-c", "mine: copd AND age >= 55", "--assume", "copd=0", "--report", "page")
    assert "0 invite, 3 ask, 15 no (9 on an assumption), 0 excluded." in summary.stderr
    assert "--ask-assumed" in summary.stderr
    assert json.loads(Path("page/run.json").read_text())["no_on_assumption"] == 9
    assert "on an assumption: 9<" in Path("page/figures/decisions.svg").read_text("utf-8")
    assert pl.read_csv("page/tables/questions.csv").select("question", "asked").rows() == [("age", 3)]


def test_people_with_an_answer_in_an_update_are_counted_once_by_decision(run):
    people(*[{"cigarettes_per_day": None}] * 25).with_row_index("id").write_csv("people.csv")
    Path("answers.csv").write_text("id,cigarettes_per_day,smoking_years\n0,20,40\n1,1,\n12,,41\n13,,\n24,30,\n")
    call = ("select", "people.csv", "-c", "uspstf2021")
    assert (
        "Updates gave answers for 4 people: 2 invite, 1 ask and 1 no." in run(*call, "--update", "answers.csv").stderr
    )
    assert "Updates" not in run(*call).stderr


def test_a_review_is_due_within_a_year_up_to_the_anniversary(run):
    # The year from this day has a 29 February.
    dates = ["2027-06-02", "2028-06-01", "2028-06-02"]
    rows = [{"exclusion": "recent_ct", "review_on": date} for date in dates] + [{"exclusion": "", "review_on": None}]
    people(*rows * 4).write_csv("people.csv")
    dated = run("select", "people.csv", "-c", "uspstf2021", "--as-of", "2027-06-01").stderr
    assert "Due for review within a year: 8, of 12 people with a date." in dated
    assert "Give --as-of" not in dated
    assert run("select", "people.csv", "-c", "mine: age > 70").stderr.count("Give --as-of") == 1


def test_places_go_to_the_highest_risks_even_in_the_last_batch():
    # Risk rises with age, so the last three rows have the highest.
    rows = people(*({"age": 55 + half_years / 2} for half_years in range(30)))
    decided = lungrisk.select(rows, criteria="mine: plcom2012 >= 0.001", capacity=3)
    assert decided["decision"].to_list() == ["wait"] * 27 + ["invite"] * 3


def test_someone_whom_an_answer_could_win_a_place_is_asked_and_does_not_wait():
    # With COPD, which adds 0.355 to the logit, 62 would pass 64 (0.078 a year), but 55 would not.
    rows = people({"age": 64}, {"age": 62, "copd": None}, {"age": 55, "copd": None})
    decided = lungrisk.select(rows, criteria="mine: plcom2012 >= 0.001", capacity=1)
    assert decided.select("decision", "ask_about").rows() == [("invite", None), ("ask", "copd"), ("wait", None)]
