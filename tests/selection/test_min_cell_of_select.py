"""Try to recover a planted small count from all that one run of `select` writes."""

import json
import re
from pathlib import Path

import polars as pl
import pytest
from examples import A_PLCOM2012, ABSENT, people

ASK, NO = {"cigarettes_per_day": None}, {"age": 47, "smoking_years": 30}
SELECT = "select people.csv -c uspstf2021 -m plcom2012 --by site --report page -o decisions.csv --assume copd=0"
GUARDED = ("--min-cell", 10)


def write_people(planted):
    """In the south, `planted` people are to be asked. --where is unknown for as many, whom a second file lacks."""
    north = [{}] * 40 + [ASK] * 21 + [NO] * 30
    south = [{}] * 20 + [ASK] * planted + [NO] * (25 - planted)
    rows = [row | {"site": "north"} for row in north] + [row | {"site": "south"} for row in south]
    rows += [{"site": "north"}] * (20 + planted)
    people(*rows).drop("copd").with_row_index("id").write_csv("people.csv")
    pl.DataFrame({"registered": [1] * 136 + [0] * 20}).with_row_index("id").write_csv("lists.csv")


def all_that_is_written(run, planted, *options):
    write_people(planted)
    done = run(*SELECT.split(), "--join", "lists.csv", "--where", "registered = 1", *options)
    assert done.exit_code == 0, done.stderr
    files = {path.name: path.read_text("utf-8") for path in Path("page").rglob("*.*")}
    return {name: re.sub("[0-9a-f]{64}", "", text) for name, text in files.items()} | {"terminal": done.stderr}


def guesses(written):
    """At the planted count, by every way but reading its own cell."""
    counts = pl.read_csv(written["decisions.csv"].encode(), null_values="withheld")
    everyone, north, south = (counts.filter(level=level).row(0, named=True) for level in ("all", "north", "south"))
    asked = pl.read_csv(written["questions.csv"].encode())["asked"].item()
    later = pl.read_csv(written["eligible_later.csv"].encode())["people"].item()
    record = json.loads(written["run.json"])
    equity = pl.read_csv(written["equity.csv"].encode(), null_values="withheld")
    all_rates, north_rates, south_rates = (
        equity.filter(level=level).row(0, named=True) for level in ("all", "north", "south")
    )
    # The first row of the south is that of its rates.
    on_page = written["report.html"].partition("site: south</th>")[2].partition("</tr>")[0]
    share_invited = float(re.findall(r"([\d.]+)%", on_page)[0]) / 100
    # The last bar of each colour is the south's.
    invite_bar, ask_bar = (
        float(right) - float(left)
        for colour in ("#0072b2", "#e69f00")
        for left, right in [re.findall(rf'"M ([\d.]+) \S+\s+L ([\d.]+)[^>]*{colour}', written["decisions.svg"])[-1]]
    )
    joined = re.search(r"it has (\d+) of the (\d+)", written["terminal"])
    ways = {
        "everyone less the north": everyone["ask"] - north["ask"],
        "the south less its others": south["people"] - south["invite"] - south["no"],
        "the question less the north": asked - north["ask"],
        "those eligible later": south["people"] - south["invite"] - (later - north["no"]),
        "the rows read": record["rows_read"] - everyone["people"] - record["left_out_by_where"]["false"],
        "the rates of everyone less the north": all_rates["ask"] - north_rates["ask"],
        "the south of screening age less its invited": south_rates["people"] - south["invite"],
        "the share invited, in the table": south["invite"] / south_rates["share_invite"] - south["invite"],
        "the share invited, on the page": south["invite"] / share_invited - south["invite"],
        "its own bar": south["invite"] * ask_bar / invite_bar,
        "the join": int(joined[2]) - int(joined[1]) if joined else 0,
    }
    return {way: round(guess) for way, guess in ways.items()}


def test_every_attack_succeeds_without_the_option_and_fails_with_it(run):
    assert set(guesses(all_that_is_written(run, 3)).values()) == {3}
    decisions = Path("decisions.csv").read_bytes()
    guarded = all_that_is_written(run, 3, *GUARDED)
    assert Path("decisions.csv").read_bytes() == decisions
    assert 3 not in guesses(guarded).values()
    # So no other attack could tell 3 from 6 either.
    assert all_that_is_written(run, 6, *GUARDED) == guarded


def test_counts_are_rounded_or_read_withheld_and_each_output_says_so(run):
    written = all_that_is_written(run, 3, *GUARDED)
    # The south has 45 people: 20, 3, 22 and 0.
    assert "site,south,45,20,withheld,20,0\n" in written["decisions.csv"]
    assert re.search(r"site=south +45 +20 +withheld +20 +0\n", written["terminal"])
    assert "site,south,25,20,withheld,0.8,withheld\n" in written["equity.csv"]
    assert "<td>80.0%<small>20</small></td><td>withheld</td>" in written["report.html"]
    assert "withheld: ask" in written["decisions.svg"]
    assert "Read 160 people. --where kept 135; it was unknown for a withheld number." in written["terminal"]
    for name in ("terminal", "report.html", "decisions.svg"):
        assert "rounded to 5, and may not add up" in written[name]
    record = json.loads(written["run.json"])
    assert (record["left_out_by_where"], record["options"]["min_cell"]) == ({"false": 20, "unknown": None}, 10)


@pytest.mark.parametrize("places", [4, 12])
def test_the_threshold_and_the_expected_cancers_tell_nobodys_risk(run, places):
    people(*[{"copd": ABSENT}] * 33).write_csv("people.csv")
    done = run(*SELECT.replace("--by site", f"--capacity {places}").split(), *GUARDED)
    record = json.loads(Path("page/run.json").read_text())
    expected = pl.read_csv("page/tables/expected.csv").row(0)[3:]
    if places == 4:
        assert (record["implied_thresholds"], expected) == ({"plcom2012_6y": None}, ("withheld",) * 3)
        assert "invite withheld, 30 wait" in done.stderr
        assert "the threshold is withheld" in done.stderr
    else:
        # Each risk is 2.343%, and 12 of them come to 0.2812.
        assert record["implied_thresholds"] == {"plcom2012_6y": round(A_PLCOM2012, 3)}
        assert expected == (10, 0.28, 0.28)
    assert record["assumptions"] == {"copd=0": 35}


def test_a_run_on_a_few_people_shows_no_count_at_all(run):
    people({}, ASK, NO, {"copd": None}).write_csv("people.csv")
    done = run(*SELECT.replace("--by site", "").split(), *GUARDED)
    assert "Read a withheld number of people." in done.stderr
    assert "all,all,withheld,withheld,withheld,withheld,0\n" in Path("page/tables/decisions.csv").read_text()
    assert not re.search(r"(?<![\w.=])[1-4](?![\w.])", done.stderr.partition("Source of")[0].replace("1 to 9", ""))


def test_the_order_of_questions_tells_no_withheld_count(run):
    people(*[{"smoking_years": None}] * 5, *[ASK] * 2, *[{}] * 20).write_csv("people.csv")
    orders = []
    for options in ((), GUARDED):
        run(*SELECT.replace("--by site", "").split(), *options)
        orders.append(pl.read_csv("page/tables/questions.csv")["question"].to_list())
    assert orders == [["smoking_years", "cigarettes_per_day"], ["cigarettes_per_day", "smoking_years"]]
