"""The words, the page and the figures of a plan. Expected numbers are from golden/, rounded by hand."""

import re
import subprocess
import sys
from io import BytesIO
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import docx
import numpy as np
import polars as pl
import pytest
from lxml import html

import lungrisk
from lungrisk.report import formats
from lungrisk.report.plan_files import PLAN_FILES
from lungrisk.report.plan_labels import LabelPlacer

HERE = Path(__file__).parent
PEOPLE = HERE / "golden/plan_people.csv"
PRICED = HERE / "stored_scenarios/everything.toml"
NOBODY = "nobody: age > 200"
FEW = "few: age = 60 AND sex = 'female' AND smoking_status = 'current'"
MARKUP = "<b>$x$&"


def said(data=PEOPLE, **options):
    return str(lungrisk.plan(data, **options)).replace("\N{NO-BREAK SPACE}", " ")


def saved(folder, data=PEOPLE, **options):
    lungrisk.plan(data, output=folder, **options)
    return html.parse(folder / "report.html").getroot()


def text_of(element):
    return " ".join(element.text_content().split())


def cells(page, caption, strategy):
    """A row's cells, without their intervals."""
    table = next(table for table in page.iter("table") if caption in text_of(table.find("caption")))
    row = next(row for row in table.iter("tr") if text_of(row[0]).startswith(strategy))
    return [cell.text or "" for cell in row[1:]]


def words_of_figure(path):
    return " ".join(" ".join(ElementTree.parse(path).getroot().itertext()).split())


@pytest.mark.parametrize(
    ("number", "words"),
    [(8_243_000, "8.24 million"), (999_600, "1 million"), (39_640, "39,600"), (-1.5e9, "−1.5 billion"), (0, "0")],
)
def test_a_number_in_a_sentence(number, words):
    assert formats.rounded_in_words(number) == words


def test_the_answer_gives_the_reference_and_then_the_matched_strategy():
    """648.2 × 0.068 / 0.204 = 216.1, and × 0.267 / 0.204 = 848.4. The match averts 365.6 more."""
    text = said(criteria="uspstf2013,uspstf2021", match="lcdrat")
    assert (
        "The USPSTF 2013 rule would screen 123,000 people and avert about 648 lung cancer deaths (216 to 848, given "
        "the trial's uncertainty). With the same number of scans, choosing by LCDRAT would avert about 366 more "
        "(122 to 479).\n"
    ) in text
    assert "gain 9,620 life-years (3,210 to 12,600), with 84,900 false alarms" in text
    assert text.index("Moving to LCDRAT ≥ 1.38% (matched)") < text.index("Moving to the USPSTF 2021 rule")
    assert "With 54,600 more people screened, it would avert about 96.1 more deaths (32 to 126)" in text
    # 648.2 ± 1.96 × 59.87, and 365.6 ± 1.96 × 74.56.
    assert "531 to 766 under the USPSTF 2013 rule; +219 to +512 on moving to LCDRAT" in text
    assert not re.search("chance|a loss|different models|too low|not of a nation|Synthetic", text)


def test_a_match_that_screens_fewer_is_not_said_to_need_the_same_scans():
    """With the column of uptake it screens 56,395 against 59,383, and costs 70,335,901 against 66,390,394."""
    text = said(criteria="uspstf2013", match="lcdrat", scenario=PRICED)
    assert "With 2,990 fewer people screened, choosing by LCDRAT would avert about 152 more" in text
    assert "cost GBP 66.4 million, at 2025 prices discounted by 3% a year" in text
    assert "It would cost GBP 3.95 million more." in text


def test_a_loss_is_called_one():
    text = said(criteria="uspstf2021,uspstf2013")
    assert "avert about 96.1 fewer deaths (32 to 126) and gain 1,690 fewer life-years" in text
    assert "That is a loss in both" in text
    assert "It adds nobody to those invited, and drops 54,600 people." in text


def test_more_deaths_averted_but_fewer_life_years_and_a_change_that_could_be_chance():
    totals = pl.read_csv(HERE / "golden/plan_totals.csv").filter(strategy="days_30", subgroup="all")
    deaths, error = totals.filter(metric="deaths_averted_difference").select("estimate", "se").row(0)
    assert 0 < deaths < 1.96 * error
    years, error = totals.filter(metric="life_years_difference").select("estimate", "se").row(0)
    assert years < -1.96 * error
    text = said(criteria="uspstf2013", sweep="lyfs_ct=30")
    assert "That is a loss in life-years, though not in deaths averted" in text
    assert "The change in deaths could be chance." in text


def test_the_headline_owns_up_to_a_match_that_loses():
    text = said(criteria="by_risk: lcdrat_5y >= 0.014", match="lyfs_ct")
    assert re.search(r"choosing by LYFS-CT would avert about \S+ fewer \(.*\).*, but gain more life-years\.\n", text)
    assert "different models (LCDRAT and LYFS-CT)" in text
    assert "lungrisk validate" in text


SHAPES = {
    "no rule": (
        {"criteria": [], "sweep": "lcrat@5=0.01,0.02", "ages": "50-80"},
        "Under the 2 strategies, screening 118,000 to 189,000 people would avert about 744 to 873 lung cancer deaths "
        "(248 to 1,140, given",
    ),
    "nobody": ({"criteria": NOBODY}, "The nobody rule selects nobody in this population"),
    "no uptake": (
        {"criteria": "uspstf2013", "match": "lcdrat", "scenario": {"uptake": 0}},
        "The USPSTF 2013 rule would invite 123,000 people, but with an uptake of 0 it would screen nobody",
    ),
    "withheld": (
        {"criteria": [FEW, "uspstf2013"], "match": "lcdrat", "min_cell": 20},
        "The few rule selects fewer than 20 people in the file, so its results are withheld.",
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_headline_is_true_for_every_shape_of_run(tmp_path, shape):
    options, headline = SHAPES[shape]
    page = saved(tmp_path, **options)
    assert text_of(page.find(".//h1")).startswith(headline)
    assert not re.search(r"\b(nan|None|inf)\b", text_of(page.find(".//main")))
    if shape == "nobody":
        assert cells(page, "Ratios of those totals", "nobody")[:5] == ["", "", "", "", "0.0%"]
        assert "nothing to divide by" in text_of(page)
    if shape == "withheld":
        assert set(cells(page, "Totals, against", "few")) == {"withheld"}
        assert "Withheld, and not drawn: 2 strategies" in words_of_figure(tmp_path / "figures/frontier_life_years.svg")


def test_an_unweighted_file_is_no_nation():
    assert re.search(r"would screen \d+ of the people in this file.*not of a nation", said(unweighted=True), re.DOTALL)


def test_a_heavy_loss_of_people_is_weighted_and_comes_first():
    """One person in a hundred lacks a BMI, but they stand for 1,000 of 1,990."""
    person = pl.read_csv(PEOPLE).head(1).drop("id", "survey_stratum", "survey_psu")
    people = pl.concat([person] * 100).with_columns(
        bmi=pl.Series([None] + [25.0] * 99), survey_weight=pl.Series([1000] + [10] * 99)
    )
    assert said(people, missing="complete").startswith("The totals are too low: 50.3% of those")
    assert "too low" not in said(people, missing="complete", unweighted=True)


def test_of_many_strategies_the_answer_tells_of_the_efficient_nearest_the_reference():
    planning = lungrisk.plan(PEOPLE, criteria="uspstf2013", sweep=f"lyfs_ct={','.join(map(str, range(1, 200)))}")
    days = [int(days) for days in re.findall(r"Moving to LYFS-CT ≥\s(\d+) days", str(planning))]
    # 16.2 days select about as many as the reference.
    assert len(days) == 4
    assert all(14 <= threshold <= 20 for threshold in days)
    assert "195 other strategies" in str(planning)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("plan")


@pytest.fixture(scope="module")
def page(folder):
    people = pl.read_csv(PEOPLE).with_columns(region=pl.format(MARKUP + "{}", pl.col("id") % 20))
    prices = {"assessment": 10, "invitation": 20, "scan": 200, "false_alarm": 400, "diagnosis": 5000}
    scenario = {"uptake": "uptake", "adherence": 0.55, "discount": 0.03, "price_year": 2025, "currency": MARKUP}
    return saved(
        folder,
        people,
        criteria=["uspstf2013", "twin: uspstf2013"],
        sweep="lyfs_ct=16.2,30",
        match="lcdrat",
        scenario=scenario | {"costs": prices},
        by="region",
        tables="docx",
    )


def test_the_tables_hold_the_numbers_of_outside_code(page):
    assert cells(page, "Totals, against", "USPSTF 2013")[:3] == ["123,000", "59,400", "293"]
    assert cells(page, "in order of cost", "LYFS-CT ≥ 30") == [
        *("39,900,000", "2,520", "15,800"),
        # 15,826 × 0.204 / 0.068, and / 0.267.
        *("47,500 to 12,100", "Efficient"),
    ]
    assert cells(page, "in order of cost", "twin")[-1] == "Dominated: the same as USPSTF 2013"
    assert cells(page, "in each year", "USPSTF 2013")[:3] == ["58,500", "32,200", "32,200"]
    assert "Adherence changes the workload only" in text_of(page)


def test_a_pasted_rule_selects_the_same_people(page):
    rules = [line.strip('"') for line in page.find(".//pre").text.splitlines()]
    eligible = lungrisk.plan(PEOPLE, criteria=rules).tables["strategies"]["eligible"].to_list()
    assert [eligible[1], eligible[-1]] == [123_302, 123_692]


def test_a_users_text_stays_text(page, folder):
    assert not [bold for bold in page.iter("b") if "$x$" in text_of(bold)]
    assert f"It would cost {MARKUP} 66.4 million" in text_of(page)
    assert f"Discounted cost in {MARKUP}, 2025 prices (millions)" in words_of_figure(
        folder / "figures/frontier_cost.svg"
    )
    assert MARKUP in words_of_figure(folder / "figures/shares_region.svg")
    assert "The 16 largest groups are shown, of 20" in text_of(page)


def test_the_files_are_those_that_a_later_run_may_replace(page, folder):
    figures = {path.stem for path in (folder / "figures").iterdir()}
    assert figures == {f"frontier_{name}" for name in ("deaths_averted", "life_years", "cost")} | {
        f"shares_{name}" for name in ("sex", "race", "age", "region")
    }
    assert all(re.fullmatch(PLAN_FILES, f"figures/{name}.svg") for name in figures)
    word = docx.Document(BytesIO((folder / "tables.docx").read_bytes()))
    assert len(word.tables) == len(page.findall(".//table"))
    _, _, width, height = map(
        float, ElementTree.parse(folder / "figures/frontier_cost.svg").getroot().get("viewBox").split()
    )
    assert width / height == pytest.approx(16 / 9)


def test_a_slide_of_made_up_people_says_so(tmp_path):
    people = lungrisk.simulate(preset="plco", n=300, missing="none")
    page = saved(tmp_path, people, assume="reference")
    assert text_of(page.find_class("warning")[0]).startswith("Synthetic data")
    assert "basic form of LYFS-CT, for everyone, because the file has no" in text_of(page)
    assert all("Synthetic data" in words_of_figure(path) for path in (tmp_path / "figures").iterdir())


def test_labels_of_crowded_marks_keep_clear_of_each_other_and_of_the_marks():
    marks = np.random.default_rng(1).normal(3, 0.3, (30, 2))
    placer = LabelPlacer(width=6, height=6, line_height=0.25, marks=marks, lines=marks)
    boxes = [spot[0] for mark in marks if (spot := placer.place(tuple(mark), 1.5, 0.25))]
    assert 5 < len(boxes) < 30
    for first, second in combinations(boxes, 2):
        assert min(first.right, second.right) < max(first.left, second.left) or (
            min(first.top, second.top) < max(first.bottom, second.bottom)
        )
    assert not [box for box in boxes for x, y in marks if box.left < x < box.right and box.bottom < y < box.top]


def test_the_terminal_needs_no_matplotlib():
    code = "import sys, lungrisk.report.plan_words; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
