"""Under --min-cell, the page, its figures and the terminal say what is withheld, and claim nothing of it."""

import re
from html import unescape

import numpy as np
import polars as pl
import pytest

import lungrisk
from lungrisk.report.formats import ResultFormatter
from lungrisk.results import metrics
from lungrisk.results.result import Result, Share
from lungrisk.results.table import ResultRow

NOTICE = "Counts are rounded to 5 and those under 10 withheld, so parts may not add up."
PLACE = pl.col("place")


def cohort(size=600):
    """A case in every ten, 3 women, a rule that takes 3 people, and a risk whose higher value 4 people have."""
    place = np.arange(size)
    is_case = place % 10 == 0
    columns = {"place": place, "age": 55 + place % 20, "smoking_status": "current", "followup_years": 6.0}
    columns |= {"lung_cancer": 1 * is_case, "sex": np.where(place < 3, "female", "male"), "prs": place % 7}
    columns |= {"risk": (place + 1 + 200 * is_case) / 4000, "two": np.where(place < 4, 0.3, 0.1)}
    return pl.DataFrame(columns).with_columns(three=PLACE < 3, early=pl.when(PLACE >= 2).then(PLACE < 50))


def words_of(page):
    return " ".join(unescape(re.sub(r"<(svg|style).*?</\1>|<[^>]+>", " ", page, flags=re.DOTALL)).split())


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    options = {"models": "column:risk,column:two", "criteria": ["column:three", "column:early"], "marker": "prs"}
    study = lungrisk.validate(cohort(), first_stage="first: place >= 4", min_cell=10, output=folder, **options)
    return str(study), words_of((folder / "report.html").read_text(encoding="utf-8")), folder


def test_the_rounding_is_said_in_the_terminal_the_page_and_every_figure(awkward):
    terminal, page, folder = awkward
    assert terminal.startswith(NOTICE)
    assert NOTICE in page.partition("Who was studied")[0]
    assert "unrounded" not in page
    figures = [path.read_text(encoding="utf-8") for path in (folder / "figures").iterdir()]
    assert figures
    assert all(NOTICE in figure for figure in figures)
    assert not re.search(r"\b(nan|None|no estimate)\b", " ".join([terminal, page, *map(words_of, figures)]))


@pytest.mark.parametrize(
    "sentence",
    [
        "risk ranks people better than chance (the AUC of two is withheld)",
        "The number that three selects is withheld",
        "early screens 50 people (8%), who include a withheld share of the cases; it has no answer for a withheld",
        "two (6 y) withheld withheld withheld withheld withheld",
        "two (6 y), χ² withheld, p withheld",
        "saves a withheld number of contacts",
        "Of all cases, a withheld share are never contacted",
    ],
)
def test_the_page_says_what_is_withheld(awkward, sentence):
    assert sentence in awkward[1]


def test_the_women_are_not_counted_by_subtracting_the_men():
    rows = cohort(2000).with_columns(sex=pl.when(PLACE < 40).then(pl.lit("female")).otherwise(pl.lit("male")))
    options = {"models": "column:risk", "criteria": "column:early"}
    assert "2% women" in str(lungrisk.validate(rows, min_cell=10, **options))
    assert "women" not in str(lungrisk.validate(rows, min_cell=50, **options))


def test_a_warning_does_not_vanish_with_its_count():
    # Of 100 cases, 40 have no risk; and of the others, only 45 are followed to the horizon.
    is_case = pl.col("lung_cancer") == 1
    rows = cohort(1000).with_columns(
        pl.when(~is_case | (PLACE >= 400)).then("risk"),
        followup_years=pl.when(is_case).then(1.0).when(PLACE < 50).then(6.0).otherwise(3.0),
    )
    summary = str(lungrisk.validate(rows, models="column:risk", criteria="column:early", min_cell=50))
    assert "Some known cases are left out. Their number is withheld, and could be over 20% of them." in summary
    assert "Fewer than 50 people were followed for the whole 6 years, and they stand for 855 who were not." in summary


def test_cases_withheld_within_a_models_range_are_not_too_few():
    # PLCOm2012 was made for ages 55 to 74, where 40 of the 100 cases are: enough to judge, but under the limit.
    rows = cohort(1000).with_columns(
        age=pl.when(PLACE < 400).then(60).otherwise(80),
        smoking_years=30 + PLACE % 7,
        cigarettes_per_day=10 + 20 * pl.col("lung_cancer"),
    )
    summary = str(lungrisk.validate(rows, models="plcom2012", assume="reference", min_cell=50))
    assert "PLCOm2012 beats chance overall; results within its range are withheld" in summary


def test_a_withheld_number_without_an_answer_still_makes_a_lower_bound():
    rows = cohort().drop("lung_cancer", "followup_years")
    study = lungrisk.validate(rows, models="column:risk", criteria="column:early", min_cell=10)
    assert "early selects at least 8.3% of people" in str(study)
    assert re.search(r"^early .* withheld$", str(study), flags=re.MULTILINE)
    assert "It has no answer for some others, whose number is withheld." in unescape(study._repr_html_())


@pytest.mark.parametrize(
    ("min_cell", "metric", "result", "shown"),
    [
        (0, metrics.AUC, Result(0.72, low=0.7, high=0.8, events=60), "0.720 (0.700 to 0.800)"),
        (10, metrics.AUC, Result(0.72, low=0.7, high=0.8, events=60), "0.72 (0.70 to 0.80)"),
        (10, metrics.AUC, Result(0.72, low=0.7, high=0.8, events=95), "0.72 (0.70 to 0.80)"),
        (10, metrics.AUC, Result(0.72, low=0.7, high=0.8, events=100), "0.720 (0.700 to 0.800)"),
        (10, metrics.R2_D, Result(0.1, low=0.025, high=0.25, events=60), "10% (2.5% to 25%)"),
        (
            10,
            metrics.NPV,
            Result(0.99, low=0.985, high=1, events=60, made_of=Share((99, 100))),
            "99.0% (98.5% to 100%)",
        ),
    ],
)
def test_no_zero_stands_for_a_digit_that_was_rounded_away(min_cell, metric, result, shown):
    assert ResultFormatter(min_cell).with_limits(ResultRow(results={metric: result}), metric) == shown
