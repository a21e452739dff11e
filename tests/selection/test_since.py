"""`--since`, and the record beside the decisions. The causes are planted by hand, against USPSTF 2021: ages 50 to 80,
20 pack-years, and at most 15 years since quitting."""

import hashlib
import io
import json
import pickle
import shutil
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import lungrisk
from lungrisk.api.opening import Reading, opened
from lungrisk.api.selection import selection_request, selector_for
from lungrisk.api.selection_records import comparer_for
from lungrisk.errors import LungriskError
from lungrisk.selection.run import SelectionRun

STORED = Path(__file__).parent / "stored_runs"
LAST_YEAR, THIS_YEAR = "2025-04-01", "2026-04-01"
HEADER = "id,age,smoking_status,pack_years,quit_years,deceased"
# Each person's row last year and this year, then their previous_decision, decision and change.
PRACTICE = {
    "stays": ("62,current,40,,0", "63,current,41,,0", "invite", "invite", None),
    "turns_50": ("49,current,30,,0", "50,current,31,,0", "no", "invite", "age"),
    "turns_81": ("80,current,30,,0", "81,current,30,,0", "invite", "no", "age"),
    "quit_long_ago": ("60,former,30,14.5,0", "61,former,30,15.5,0", "invite", "no", "age"),
    "gap_is_filled": ("60,current,,,0", "61,current,45,,0", "ask", "invite", "record"),
    "is_corrected": ("60,current,45,,0", "61,current,5,,0", "invite", "no", "record"),
    "dies": ("60,current,45,,0", "61,current,45,,1", "invite", "excluded", "record"),
    "joins": (None, "60,current,45,,0", None, "invite", "new"),
    "leaves": ("60,current,,,0", None, "ask", None, None),
    "leaves_too": ("60,current,45,,0", None, "invite", None, None),
}
EXPECTED = [(name, *person[2:]) for name, person in PRACTICE.items() if person[1]]


@pytest.fixture(autouse=True)
def practice(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for year, file in enumerate(["then.csv", "now.csv"]):
        write(file, HEADER, *(f"{name},{person[year]}" for name, person in PRACTICE.items() if person[year]))


def write(file, *lines):
    Path(file).write_text("\n".join(lines) + "\n")


def select(data, **options):
    return lungrisk.select(data, **{"criteria": "uspstf2021", **options})


def last_year(output="old.csv", **options):
    return select("then.csv", output=output, **{"as_of": LAST_YEAR, **options})


def this_year(since="old.csv", **options):
    return select("now.csv", since=since, **{"as_of": THIS_YEAR, **options})


def moves(frame):
    return frame.select("id", "previous_decision", "decision", "change").rows()


def causes(frame):
    return dict(frame.drop_nulls("change").select("id", "change").rows())


def record_of(output):
    return json.loads(Path(f"{output}.run.json").read_text())


def sha256(file):
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


def test_the_record_says_how_the_decisions_were_made(tmp_path):
    options = {"exclude": "old: age > 79", "assume": "bmi=27", "ask_assumed": True}
    select(tmp_path / "then.csv", output=tmp_path / "old.csv", as_of=LAST_YEAR, **options)
    record = record_of("old.csv")
    assert record["format_version"] == 1
    assert record["about_rule"]["name"] == "USPSTF 2021"
    assert "pack_years >= 20" in record["about_rule"]["condition"]
    wanted = {"assessed_on": LAST_YEAR, "exclude": {"old": "age > 79"}, "assume": ["bmi=27"], "ask_assumed": True}
    assert {name: record["options"][name] for name in wanted} == wanted
    assert record["inputs"] == [{"file": "then.csv", "sha256": sha256("then.csv")}]
    assert record["output"]["sha256"] == sha256("old.csv")
    assert record["decisions"] == {"invite": 5, "ask": 2, "no": 1, "excluded": 1}
    assert tmp_path.name not in json.dumps(record)


def test_the_record_names_nobody_and_obeys_min_cell():
    last_year(exclude="refused: id = 'stays'", min_cell=10)
    assert "stays" not in json.dumps(record_of("old.csv"))
    assert set(record_of("old.csv")["decisions"].values()) == {None}


@pytest.mark.parametrize(
    ("days", "expected"), [(["2026-04-01"] * 2, "2026-04-01"), (["2026-04-01", "2026-04-02"], None)]
)
def test_the_day_of_assessment_is_a_baseline_date_that_all_share(days, expected):
    write("dated.csv", f"{HEADER},baseline_date", *(f"{row},60,current,30,,0,{day}" for row, day in enumerate(days)))
    select("dated.csv", output="out.csv")
    assert record_of("out.csv")["options"]["assessed_on"] == expected


def test_a_stream_gets_no_record():
    last_year(output=io.BytesIO())
    assert sorted(path.name for path in Path().iterdir()) == ["now.csv", "then.csv"]


@pytest.mark.parametrize("obstacle", ["new.csv.run.json", "new.gone.csv"])
def test_nothing_is_written_unless_all_can_be(obstacle):
    last_year()
    Path(obstacle).mkdir()
    with pytest.raises(LungriskError, match="is a folder"):
        this_year(output="new.csv")
    assert not Path("new.csv").exists()


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "tsv", "parquet", "xlsx", "dta"])
def test_each_planted_cause_is_found_in_each_format(ending):
    last_year(f"old.{ending}")
    assert moves(this_year(f"old.{ending}")) == EXPECTED
    assert record_of(f"old.{ending}")["output"]["decisions_sha256"]
    # With nobody gone.
    select("then.csv", since=f"old.{ending}", output=f"same.{ending}")
    assert Path(f"same.gone.{ending}").exists()


def test_those_who_are_gone_are_listed_and_counted():
    last_year()
    summary = str(this_year(output="new.csv", report="page"))
    assert Path("new.gone.csv").read_text() == "id,previous_decision\nleaves,ask\nleaves_too,invite\n"
    assert "Since old.csv: 6 changed, 1 the same, 1 new, 2 gone." in summary
    assert "The main changes: 2 from invite to no (age); " in summary
    table = Path("page/tables/changes.csv").read_text().splitlines()
    assert table[:2] == ["previous_decision,decision,change,people", "invite,no,age,2"]
    assert {",invite,new,1", "ask,,gone,1", "invite,excluded,record,1"} < set(table)
    assert "Who changed, and why" in Path("page/report.html").read_text()
    assert record_of("new.csv")["since"]["gone_people"] == 2
    assert record_of("new.csv")["since"]["sha256"] == sha256("old.csv")


def test_small_counts_of_changes_are_withheld():
    last_year()
    summary = str(this_year(output="new.csv", report="page", min_cell=10))
    assert "a withheld number changed" in summary
    assert "main changes" not in summary
    assert set(pl.read_csv("page/tables/changes.csv")["people"]) == {"withheld"}
    assert record_of("new.csv")["since"]["gone_people"] is None


def test_someone_whom_where_leaves_out_is_not_gone():
    last_year()
    summary = str(this_year(output="new.csv", where="age BETWEEN 50 AND 70"))
    assert "2 gone, 1 now left out by --where" in summary


def test_only_its_own_stale_list_of_the_gone_is_removed():
    last_year()
    this_year(output="new.csv")
    this_year(None, output="new.csv")
    assert not Path("new.gone.csv").exists()
    write("new.gone.csv", "the user's own")
    this_year(None, output="new.csv")
    assert Path("new.gone.csv").exists()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"criteria": "older: uspstf2021 AND age > 60"}, ["quit_long_ago", "is_corrected", "dies", "leaves_too"]),
        ({"exclude": "old: age > 79"}, ["turns_81"]),
        ({"assume": "pack_years=30"}, ["gap_is_filled", "leaves"]),
    ],
)
def test_a_change_of_rule_exclusion_or_assumption(options, expected):
    last_year()
    changed = causes(select("then.csv", since="old.csv", as_of=LAST_YEAR, **options))
    assert set(changed.values()) == {"rule"}
    assert set(expected) <= set(changed)


def test_causes_that_act_together_are_joined():
    write(
        "then.csv", HEADER, "both_needed,49,current,30,,0", "either_would_do,80,current,25,,0", "rule,60,current,25,,0"
    )
    write(
        "now.csv", HEADER, "both_needed,50,current,30,,0", "either_would_do,81,current,25,,0", "rule,61,current,25,,0"
    )
    last_year(criteria="ours: age BETWEEN 55 AND 80 AND pack_years >= 20")
    changed = causes(this_year(criteria="ours: age BETWEEN 50 AND 80 AND pack_years >= 30"))
    assert changed == {"both_needed": "age+rule", "either_would_do": "age+rule", "rule": "rule"}


def test_only_new_answers_are_a_cause():
    write("then.csv", HEADER, "asked_then,60,current,,,0", "asked_now,60,current,,,0", "turns_50,49,current,,,0")
    write("now.csv", HEADER, "asked_then,61,current,,,1", "asked_now,61,current,,,0", "turns_50,50,current,,,0")
    write("first.csv", "id,pack_years", "asked_then,30")
    write("second.csv", "id,pack_years", "asked_now,30", "turns_50,30")
    last_year(update="first.csv")
    assert [update["file"] for update in record_of("old.csv")["options"]["updates"]] == ["first.csv"]
    changed = causes(this_year(update=["first.csv", "second.csv"]))
    # Without the answer, turns_50 would be asked, and last year's decision was no.
    assert changed == {"asked_then": "record", "asked_now": "answers", "turns_50": "age"}


def test_answers_that_are_withdrawn_are_the_cause_only_if_nothing_else_differs():
    write("answers.csv", "id,pack_years", "gap_is_filled,5")
    last_year(update="answers.csv", as_of=None)
    assert causes(select("then.csv", since="old.csv")) == {"gap_is_filled": "answers"}
    last_year(update="answers.csv")
    assert "answers that this run lacks" in str(this_year(output="new.csv"))
    assert causes(pl.read_csv("new.csv"))["gap_is_filled"] == "unknown"


def test_answers_can_win_a_place():
    header = "id,age,smoking_status,cigarettes_per_day,smoking_years"
    write("then.csv", header, "first,65,current,20,40", "second,65,current,20,30")
    write("answers.csv", "id,smoking_years", "second,50")
    options = {"models": "plcom2012", "assume": "reference", "capacity": 1}
    last_year(**options)
    changed = causes(select("then.csv", since="old.csv", as_of=LAST_YEAR, update="answers.csv", **options))
    assert changed == {"first": "capacity", "second": "answers+capacity"}


def test_one_file_on_two_days():
    write(
        "dated.csv",
        "id,birth_date,smoking_status,pack_years,death_date,exclusion,review_on",
        "turns_50,1975-06-01,current,30,,,",
        "dies,1960-06-01,current,30,2025-12-01,,",
        "scanned,1960-06-01,current,30,,recent_ct,2025-12-01",
    )
    select("dated.csv", as_of=LAST_YEAR, output="old.csv")
    # On the earlier day, --where would have left out turns_50.
    changed = causes(select("dated.csv", as_of="2026-01-15", since="old.csv", where="age >= 50"))
    assert changed == {"turns_50": "age", "dies": "record", "scanned": "age"}


def test_totals_that_count_up_and_part_of_a_year():
    header = "id,age,smoking_status,cigarettes_per_day,smoking_years"
    write("then.csv", header, "reaches_20,60,current,20,19.7", "birthday,49,current,20,30", "more,60,current,5,30")
    write("now.csv", header, "reaches_20,60,current,20,20.2", "birthday,50,current,20,30", "more,60,current,20,30")
    last_year()
    assert causes(this_year(as_of="2025-10-01")) == {"reaches_20": "age", "birthday": "age", "more": "record"}


def test_a_place_lost_or_won_is_due_to_the_capacity():
    header = "id,age,smoking_status,cigarettes_per_day,smoking_years"
    write("then.csv", header, "heavy,70,current,40,50", "light,55,current,20,25", "young,49,current,20,25")
    write("now.csv", header, "heavy,71,current,40,51", "light,56,current,20,26", "young,50,current,20,26")
    options = {"models": "plcom2012", "assume": "reference"}
    last_year(capacity=2, **options)
    expected = [
        ("heavy", "invite", "invite", None),
        ("light", "invite", "wait", "capacity"),
        ("young", "no", "wait", "age"),
    ]
    assert moves(this_year(capacity=1, **options)) == expected


def test_an_ask_for_the_sake_of_a_place_counts_as_qualifying():
    header = "id,age,smoking_status,cigarettes_per_day,smoking_years,bmi"
    write("then.csv", header, "first,70,current,20,50,27", "second,70,current,20,50,")
    options = {"models": "plcom2012", "assume": "reference"}
    last_year(capacity=1, **options)
    again = select("then.csv", since="old.csv", as_of=LAST_YEAR, capacity=2, **options)
    assert moves(again)[1] == ("second", "ask", "invite", "capacity")


def test_a_practice_extracted_a_year_apart():
    """The truth is a third extract, on the later day, of only what was known on the earlier."""
    lungrisk.simulate(records=True, n=2000, output="coded")
    patients = pl.read_csv("coded/patients.csv", infer_schema=False)
    events = pl.read_csv("coded/events.csv", infer_schema=False).filter(pl.col("date").str.len_chars() == 10)
    lungrisk.extract(patients, events=events, as_of=LAST_YEAR, output="then.csv")
    select("then.csv", output="old.csv")
    as_known = patients.with_columns(pl.when(pl.col(end) <= LAST_YEAR).then(end) for end in ("death_date", "end_date"))
    by_time = select(lungrisk.extract(as_known, events=events.filter(pl.col("date") <= LAST_YEAR), as_of=THIS_YEAR))
    now = select(lungrisk.extract(patients, events=events, as_of=THIS_YEAR), since="old.csv")
    # An extract does not say whether palliative care was ended or has lapsed.
    was_palliative = pl.read_csv("then.csv", infer_schema=False)["exclusion"].eq_missing("palliative")
    changed = now.with_columns(by_time=by_time["decision"]).filter(~was_palliative).drop_nulls("change")
    due_to_time = changed.filter(pl.col("by_time") == pl.col("decision"))["change"]
    due_to_events = changed.filter(pl.col("by_time") == pl.col("previous_decision"))["change"]
    assert min(len(due_to_time), len(due_to_events)) > 25
    assert set(due_to_time) == {"age"}
    assert (due_to_events == "record").mean() > 0.95


def test_the_record_still_holds_when_excel_has_sorted_and_saved_the_rows():
    last_year()
    rows = pl.read_csv("old.csv", infer_schema=False).sort("reason").with_columns(notes=pl.lit("phoned"))
    rows.write_csv("old.csv", separator=";", line_terminator="\r\n", include_bom=True)
    assert moves(this_year()) == EXPECTED


def swap_two_decisions():
    rows = pl.read_csv("old.csv", infer_schema=False)
    rows.with_columns(pl.col("id").replace({"leaves": "leaves_too", "leaves_too": "leaves"})).write_csv("old.csv")


def pretend_a_later_format():
    Path("old.csv.run.json").write_text(json.dumps(record_of("old.csv") | {"format_version": 2}))


@pytest.mark.parametrize(
    ("earlier", "mishap", "told"),
    [
        ({}, Path("old.csv.run.json").unlink, "no record of the earlier run"),
        ({}, swap_two_decisions, "the record of other decisions"),
        ({}, pretend_a_later_format, "of a later release"),
        ({}, lambda: write("old.csv.run.json", "[]"), "is damaged"),
        ({"as_of": None}, None, "Give each run --as-of"),
        ({"as_of": "2027-04-01"}, None, "a later day than this run"),
        ({"criteria": "ours: uspstf2021 AND id <> 'nobody'"}, None, "cannot be run again"),
        ({"exclude": "away: abroad", "join": pl.DataFrame({"id": ["stays"], "abroad": [0]})}, None, "cannot be run"),
    ],
)
def test_no_cause_is_claimed_that_cannot_be_shown(earlier, mishap, told):
    last_year(**earlier)
    if mishap:
        mishap()
    assert str(this_year(output="new.csv")).count(told) == 1
    expected = {name: "new" if change == "new" else "unknown" for name, _, _, change in EXPECTED if change}
    if "as_of" in earlier:
        expected["dies"] = "record"
    assert causes(pl.read_csv("new.csv")) == expected


def test_the_record_of_another_release_is_used_with_a_word():
    last_year()
    Path("old.csv.run.json").write_text(json.dumps(record_of("old.csv") | {"version": "0.0.1"}))
    assert "Another release" in str(this_year(output="new.csv"))
    assert moves(pl.read_csv("new.csv")) == EXPECTED


def test_an_exclusion_that_the_record_hides_may_have_been_edited():
    last_year(exclude="refused: id = 'nobody'")
    changed = causes(this_year(exclude="refused: id = 'stays'"))
    assert (changed["stays"], changed["turns_50"], changed["is_corrected"]) == ("unknown", "age", "record")


def test_a_frame_or_an_output_of_the_first_release_has_no_record():
    write(
        "old.csv",
        "id,decision,reason,ask_about,depends_on_assumption,eligible_in_years",
        "stays,invite,meets USPSTF 2021,,0,",
        "turns_50,no,age under 50,,0,1",
        "dies,wait,meets USPSTF 2021,,0,",
    )
    for since in ("old.csv", pl.read_csv("old.csv"), pd.read_csv("old.csv")):
        assert moves(this_year(since))[:2] == [
            ("stays", "invite", "invite", None),
            ("turns_50", "no", "invite", "unknown"),
        ]


def test_a_stored_record_of_format_1_is_read():
    """It was made with --exclude "opted out: opted_out", --assume quit_years=5 and --as-of 2025-04-01."""
    shutil.copytree(STORED / "format_1", "stored")
    write(
        "now.csv",
        "id,age,smoking_status,pack_years,quit_years,opted_out",
        "001,50,current,30,,",
        "002,63,current,25,,",
        "003,63,current,40,,1",
        "004,63,current,30,,",
        "005,67,former,40,,",
    )
    expected = {"001": "age", "003": "rule", "004": "record", "005": "rule"}
    assert causes(this_year("stored/decisions.csv")) == expected
    # Now only the hash of the decisions can match.
    pl.read_csv("stored/decisions.csv", infer_schema=False).reverse().write_csv("stored/decisions.csv")
    assert causes(this_year("stored/decisions.csv")) == expected


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["id,decision", "007,no", "007,invite"], "The id 007 is in rows 1 and 2 of old.csv"),
        (["id,decision", "7,no", "10,no"], "has the id 007 where old.csv has 7"),
        (["id,decision", "8,no"], "No id of now.csv is in old.csv"),
        (["decision,reason", "no,age under 50"], "old.csv has no column `id`"),
        (["id,age", "007,60"], "not an output of select"),
        (["id,decision", "007,no", "10,phoned"], "Row 2 of old.csv has a decision that is none of"),
        (["id,decision", "007,"], "Row 1 of old.csv has a decision that is none of"),
        (["id,decision"], "old.csv has"),
    ],
)
def test_an_earlier_output_that_cannot_be_matched_is_refused(lines, message):
    write("now.csv", HEADER, "007,60,current,30,,0", "10,60,current,30,,0")
    write("old.csv", *lines)
    with pytest.raises(LungriskError, match=message):
        this_year()


def test_today_needs_one_id_for_each_person():
    last_year()
    with pytest.raises(LungriskError, match="Add a column named id"):
        select(pl.read_csv("now.csv").drop("id"), since="old.csv")
    with pytest.raises(LungriskError, match="Leave out --allow-repeated-ids"):
        this_year(allow_repeated_ids=True)


def test_the_output_never_replaces_the_earlier_one():
    last_year()
    with pytest.raises(LungriskError, match="which --since compares with"):
        this_year(output="old.csv")
    Path("old.csv").rename("new.gone.csv")
    with pytest.raises(LungriskError, match="would replace the input"):
        this_year("new.gone.csv", output="new.csv")


def test_the_comparison_can_be_sent_to_an_executor():
    last_year(criteria="uspstf2013")
    wanted = selection_request("uspstf2021", None, None, None, None, ask_assumed=False)
    with opened("now.csv", wanted, Reading(as_of=THIS_YEAR)) as (table, request):
        selector = selector_for(table, request)
        run = SelectionRun(selector, comparer=comparer_for("old.csv", table, selector, request))
        selected = pickle.loads(pickle.dumps(run)).select(table.sample(run.columns))
    assert selected.changes.columns["change"][1] == "age+rule"


def test_asking_about_assumptions_is_a_change_of_rule(run):
    Path("people.csv").write_text("id,age,smoking_status\n1,60,never\n")
    select = ["select", "people.csv", "-c", "china2024", "--assume", "reference", "--as-of", "2026-04-01"]
    run(*select, "--ask-assumed", "-o", "old.csv")
    run(*select, "--since", "old.csv", "-o", "new.csv")
    assert pl.read_csv("new.csv").select("previous_decision", "decision", "change").row(0) == ("ask", "no", "rule")
