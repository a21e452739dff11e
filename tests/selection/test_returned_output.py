"""`select --keep all` on its own output."""

from datetime import datetime

import openpyxl
import polars as pl
import pytest

import lungrisk

OPTIONS = {"criteria": "uspstf2021", "keep": "all", "as_of": "2026-04-01"}
PEOPLE = pl.DataFrame({"id": ["01", "02"], "age": 62, "smoking_status": "former", "smoking_years": 30}).with_columns(
    cigarettes_per_day=pl.Series([None, 20]), quit_years=pl.Series([None, 3])
)
AMOUNT = pl.DataFrame({"id": ["01"], "cigarettes_per_day": [20]})
QUITTING = pl.DataFrame({"id": ["01"], "quit_years": [5]})


def test_old_results_give_way_and_gaps_filled_by_hand_count():
    options = OPTIONS | {"models": "pittsburgh", "capacity": 5}
    first = lungrisk.select(PEOPLE, **options)
    assert lungrisk.select(first, **options).equals(first)
    # 30 pack-years, and 20 years ago.
    filled = first.with_columns(pl.col("cigarettes_per_day", "quit_years").fill_null(20), called=pl.lit("Monday"))
    again = lungrisk.select(filled, **OPTIONS)
    assert (first["decision"].to_list(), again["decision"].to_list()) == (["ask", "invite"], ["no", "invite"])
    results = ["decision", "reason", "ask_about", "depends_on_assumption", "eligible_in_years", "review_on"]
    assert again.columns == [*PEOPLE.columns, "called", *results]


def test_a_users_own_column_with_the_name_of_a_result_is_never_dropped():
    first = lungrisk.select(PEOPLE.with_columns(rank=pl.lit("sergeant")), **OPTIONS)
    assert lungrisk.select(first, **OPTIONS)["rank"].to_list() == ["sergeant"] * 2
    with pytest.raises(lungrisk.UsageError, match="two columns named decision"):
        lungrisk.select(PEOPLE.with_columns(decision=pl.lit("refer"), reason=pl.lit("cough")), **OPTIONS)


@pytest.mark.parametrize("ids", ['"chart"', '["chart", "site"]'])
def test_it_comes_back_with_the_layout_that_named_its_ids(ids, tmp_path):
    (tmp_path / "my.toml").write_text(f"[columns]\nid = {ids}")
    people = PEOPLE.rename({"id": "chart"}).with_columns(site=pl.lit("a"))
    first = lungrisk.select(people, layout=tmp_path / "my.toml", **OPTIONS)
    assert lungrisk.select(first, layout=tmp_path / "my.toml", **OPTIONS).equals(first)


def test_each_answer_that_was_used_must_be_given_again_under_any_name():
    first = lungrisk.select(PEOPLE, update=[AMOUNT, QUITTING], **OPTIONS)
    assert lungrisk.select(first, update=[QUITTING, AMOUNT], **OPTIONS)["decision"].to_list() == ["invite", "invite"]
    for given in ([], [AMOUNT], [AMOUNT, QUITTING.with_columns(id=pl.lit("02"))]):
        with pytest.raises(lungrisk.InputError, match=r"update 2 \(1 person\), which would now be lost. Add"):
            lungrisk.select(first, update=given, **OPTIONS)
    withdrawn = first.with_columns(answers_used=pl.lit(None, pl.String))
    assert lungrisk.select(withdrawn, **OPTIONS)["decision"].to_list() == ["ask", "invite"]


def test_a_reported_exclusion_is_not_lost_either():
    first = lungrisk.select(PEOPLE, update=pl.DataFrame({"id": ["02"], "exclusion": "palliative"}), **OPTIONS)
    with pytest.raises(lungrisk.InputError, match="would now be lost"):
        lungrisk.select(first, **OPTIONS)


def test_dates_that_are_kept_are_real_ones_in_a_workbook(tmp_path):
    PEOPLE.with_columns(seen=pl.Series(["2025-02-03", "not yet"])).write_csv(tmp_path / "people.csv")
    lungrisk.select(tmp_path / "people.csv", criteria="uspstf2021", keep="seen", output=tmp_path / "out.xlsx")
    _, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert [row[:2] for row in rows] == [("01", datetime(2025, 2, 3)), ("02", "not yet")]
