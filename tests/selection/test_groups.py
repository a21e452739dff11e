"""`select` and `validate` make the same groups of the same people, in whatever order and batches they come."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from examples import A

import lungrisk
from lungrisk.files import table
from lungrisk.selection import group_counts

PER_VALUE = 12


def cohort(column, values, times=PER_VALUE):
    cells = pl.Series(column, values, strict=False).gather(np.repeat(np.arange(len(values)), times))
    rows = np.arange(len(cells))
    return pl.DataFrame([A] * len(cells)).with_columns(cells, id=rows, lung_cancer=(rows % 2).astype(int))


def groups_of_select(people, name, folder, **options):
    lungrisk.select(people, criteria="uspstf2021", by=name, report=folder, **options)
    counts = pl.read_csv(folder / "tables/decisions.csv", infer_schema=False)
    counts = counts.filter(pl.col("variable") == counts["variable"][-1])
    return [(level, int(people)) for level, people in counts.select("level", "people").rows()]


def groups_of_validate(people, name, folder):
    lungrisk.validate(people, models="pittsburgh", criteria=[], by=name, output=folder, method="binary")
    sizes = pl.read_csv(folder / "results.csv").filter(metric="observed_risk")
    sizes = sizes.filter(pl.col("subgroup").str.starts_with(f"{name}="), ~pl.col("subgroup").str.contains("risk_group"))
    return [(subgroup.partition("=")[2], people) for subgroup, people in sizes.select("subgroup", "n").rows()]


SPELLINGS = {
    "North": "NORTH",
    "NORTH": "NORTH",
    " north ": "NORTH",
    "east  end": "East End",
    "East\u00a0End": "East End",
    "Ynys Mo\u0302n": "Ynys Mo\u0302n",
    "ynys m\u00f4n": "Ynys Mo\u0302n",
    "10": "10",
    "2": "2",
    "2.0": "2",
    "0E1": "0E1",
    "0E2": "0E2",
    "900000000000000001": "900000000000000001",
    "900000000000000002": "900000000000000002",
    **dict.fromkeys(["unknown", "UNKNOWN", "not  known", "", "  ", None], "unknown"),
}
IN_ORDER = ["2", "10", "900000000000000001", "900000000000000002", "0E1", "0E2", "East End", "NORTH", "Ynys Mo\u0302n"]
LEVELS = [(label, PER_VALUE * [*SPELLINGS.values()].count(label)) for label in [*IN_ORDER, "unknown"]]
# 1 to 16, some of them spelt twice, with 12 people for each spelling: 240 in all, so each quarter ends at a 60th.
NUMBERS = [*map(str, range(1, 17)), "1.0", "2.0", "3.0", "4.0"]
QUARTERS = [("Q1 (up to 3)", 72), ("Q2 (up to 6)", 48), ("Q3 (up to 11)", 60), ("Q4 (over 11)", 60)]
# 24 spellings of 12 codes, which are too few to cut.
CODES = [spelling for code in range(1, 13) for spelling in (f"{code}", f"{code}.0")]
CASES = {
    "words": ([*SPELLINGS], LEVELS),
    "numbers": ([*NUMBERS, None], [*QUARTERS, ("unknown", 12)]),
    "codes": (CODES, [(str(code), 24) for code in range(1, 13)]),
    "blank": (pl.Series([None], dtype=pl.String), [("unknown", 12)]),
}


@pytest.mark.parametrize("case", CASES)
def test_select_makes_these_levels(case, tmp_path):
    values, levels = CASES[case]
    assert groups_of_select(cohort("site", values), "site", tmp_path) == levels


@pytest.mark.parametrize("case", ["words", "numbers"])
def test_validate_makes_the_same_levels(case, tmp_path):
    values, levels = CASES[case]
    assert groups_of_validate(cohort("site", values), "site", tmp_path) == levels


@pytest.fixture
def in_batches(monkeypatch):
    """The first rows are few, and the summary gets the people 50 at a time."""
    monkeypatch.setattr(table, "SAMPLE_ROWS", 20)
    monkeypatch.setattr(table, "BATCH_ROWS", 50)


@pytest.mark.parametrize(
    ("column", "values", "levels"),
    [("site", [*SPELLINGS], LEVELS), ("site", NUMBERS, QUARTERS), ("townsend", [*map(float, NUMBERS)], None)],
)
def test_levels_depend_on_neither_the_order_of_rows_nor_the_batches(column, values, levels, tmp_path, in_batches):
    people = cohort(column, values)
    if levels is None:
        # The score cannot be over 15, so these are halved.
        people = people.with_columns(pl.col(column) / 2)
        levels = [("Q1 (up to 1.5)", 72), ("Q2 (up to 3)", 48), ("Q3 (up to 5.5)", 60), ("Q4 (over 5.5)", 60)]
    rows_read = []
    assert groups_of_select(people.reverse(), column, tmp_path, on_progress=rows_read.append) == levels
    assert len(rows_read) > 1


def test_a_number_with_very_many_values_is_counted_in_bounded_memory(tmp_path, in_batches, monkeypatch):
    monkeypatch.setattr(group_counts, "_MOST_EXACT_VALUES", 60)
    add, held = group_counts.GroupCounts.add, []

    def watched(group, *batch):
        add(group, *batch)
        held.append(group.counts.height)

    monkeypatch.setattr(group_counts.GroupCounts, "add", watched)
    # 400 values, which are 1 to 20 to four digits.
    people = cohort("distance", [whole + part / 1e6 for whole in range(1, 21) for part in range(20)], times=1)
    quarters = [("Q1 (up to 5)", 100), ("Q2 (up to 10)", 100), ("Q3 (up to 15)", 100), ("Q4 (over 15)", 100)]
    assert groups_of_select(people, "distance", tmp_path) == quarters
    assert max(held) <= 60


def test_the_limit_of_50_is_on_levels_and_on_the_whole_file(run, in_batches):
    sites = [f"site {number}" for number in range(50)]
    call = ("select", "people.csv", "-c", "uspstf2021", "--by", "site", "-o", "out.csv")
    cohort("site", [*sites, "site 50"], times=5).write_csv("people.csv")
    refused = run(*call)
    assert (refused.exit_code, Path("out.csv").exists()) == (2, False)
    assert "site has 51 values, and the limit for groups is 50" in refused.stderr
    cohort("site", [*sites, *map(str.upper, sites), None, None], times=5).write_csv("people.csv")
    assert run(*call).stderr.count("site=") == 51


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("Deprivation", "imd_decile=3-4"),
        ("smoking", "smoking_status=current"),
        ("Smoking Status", "smoking_status=current"),
        ("home_town", "Home Town=Leeds"),
    ],
)
def test_a_name_means_what_it_does_in_validate(name, line, run):
    cohort("Home Town", ["Leeds"]).with_columns(imd_decile=3).write_csv("people.csv")
    assert f"\n{line}  12 " in run("select", "people.csv", "-c", "uspstf2021", "--by", name).stderr


def test_the_id_is_refused_by_either_name():
    people = cohort("site", ["north"]).rename({"id": "patient_id"})
    for name in ("id", "Patient ID"):
        with pytest.raises(lungrisk.UsageError, match="is the id"):
            lungrisk.select(people, criteria="uspstf2021", by=name)


def test_a_column_named_all_does_not_replace_everyone(tmp_path):
    assert groups_of_select(cohort("all", ["a", "b"]), "all", tmp_path) == [("all", 24), ("a", 12), ("b", 12)]


def test_dates_are_listed_if_few_and_otherwise_cut_into_quarters_that_name_no_day(tmp_path):
    days = [str(day) for day in np.arange("1960-01-01", "1960-03-01", dtype="datetime64[D]")]
    few, many = cohort("birth_date", days[:13]), cohort("birth_date", days, times=1)
    for people, levels in ((few, [(day, 12) for day in days[:13]]), (many, [(f"Q{n}", 15) for n in (1, 2, 3, 4)])):
        assert groups_of_select(people.drop("age"), "birth_date", tmp_path, as_of="2022-06-01") == levels


def test_numbers_that_differ_by_rounding_error_lose_nobody(tmp_path):
    people = cohort("smoking_years", [30.0, 30.000000001, 40.0])
    assert groups_of_validate(people, "smoking_years", tmp_path / "validate") == [("30", 24), ("40", 12)]
    assert groups_of_select(people, "smoking_years", tmp_path / "select") == [("30", 24), ("40", 12)]
