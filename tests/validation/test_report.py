import hashlib
import json
import re
from html import unescape
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import lungrisk
from lungrisk.report.overview import assumptions_in_words
from lungrisk.validation.threshold_rules import shortest_between


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    lungrisk.simulate("plco", 12_000, output=folder / "cohort.csv")
    options = {"models": "plcom2012,llpv3", "assume": "reference", "where": "id <> 'synthetic-7'"}
    lungrisk.validate(folder / "cohort.csv", outcome="lung_cancer", imputations=2, **options).save(folder / "out")
    return folder


def test_the_record_names_the_input_the_assumptions_and_every_output(folder):
    record = json.loads((folder / "out/run.json").read_text())
    digest = hashlib.sha256((folder / "cohort.csv").read_bytes()).hexdigest()
    assert record["inputs"] == [{"file": "cohort.csv", "sha256": digest}]
    assert (record["version"], record["synthetic"]) == (lungrisk.__version__, True)
    (cohort,) = record["cohorts"]
    assert "asbestos=0" in cohort["assumptions"]
    (analysis,) = cohort["analyses"]
    assert analysis["n"] + sum(analysis["left_out"].values()) == analysis["in_all"] == 12_000
    written = {path.relative_to(folder / "out").as_posix() for path in (folder / "out").rglob("*.*")}
    assert written == {"run.json", *record["outputs"]}
    assert {"report.html", "results.csv", "tables/cohort.csv", "figures/auc_ever_smokers_lung_cancer.svg"} < written


def test_no_output_names_a_person_or_a_folder(folder):
    for path in (folder / "out").rglob("*.*"):
        text = path.read_text(encoding="utf-8")
        assert not re.search(r"synthetic-\d", text), path
        assert str(folder) not in text


def test_the_page_needs_nothing_outside_itself(folder):
    page = (folder / "out/report.html").read_text(encoding="utf-8")
    ids = re.findall(r'\sid="([^"]+)"', page)
    links = re.findall(r'(?:href="|src="|url\()([^")]+)', page)
    assert len(ids) == len(set(ids))
    assert {link for link in links if not link.startswith("data:")} <= {f"#{name}" for name in ids}
    assert "<script" not in page


def test_synthetic_data_is_labelled_in_every_figure_and_table(folder):
    for figure in (folder / "out/figures").iterdir():
        assert "Synthetic data" in "".join(ElementTree.parse(figure).getroot().itertext())
    for table in [folder / "out/results.csv", *(folder / "out/tables").iterdir()]:
        assert set(pl.read_csv(table, infer_schema=False)["cohort"]) == {"cohort (synthetic)"}


def first_table(folder, name):
    """Of the page: its headings, and each row's cells by the row's name. A cell is its numbers, as they are printed."""
    page = (folder / "out/report.html").read_text(encoding="utf-8")
    table = next(table for table in re.findall(r"<table.*?</table>", page, re.DOTALL) if f">{name}.csv<" in table)
    texts = []
    for row in re.findall(r"<tr.*?</tr>", table, re.DOTALL):
        cells = re.findall(r"<t[hd]\b[^>]*>(.*?)</t[hd]>", row, re.DOTALL)
        texts.append([unescape(re.sub(r"<[^>]+>", " ", cell)).strip() for cell in cells])
    headings, *rows = texts
    return headings[1:], {cells[0].split()[0]: cells[1:] for cells in rows}


def assert_printed(cell, numbers):
    """Each printed number is the exact one, to its last digit."""
    printed = re.findall(r"(-?[\d.]+)(%?)", cell.replace("−", "-").replace(",", ""))
    assert printed
    for (digits, per_cent), number in zip(printed, numbers, strict=False):
        last_digit = 10 ** -len(digits.partition(".")[2])
        assert float(digits) == pytest.approx(100 * number if per_cent else number, abs=last_digit / 2), cell


# For the first table that names each file: the rule that it is against, and the metric under each heading.
MAIN_TABLES = {
    "ranking": (None, {
        "AUC": "auc", "Harrell's C": "harrell_c", "PR-AUC": "pr_auc", "Royston's D": "royston_d", "R²": "r2_d",
    }),
    "calibration": (None, {
        "Mean predicted risk": "mean_risk", "E/O": "eo", "Calibration in the large": "citl", "Slope": "slope",
        "Intercept fitted with the slope": "joint_intercept",
    }),
    "screening": ("uspstf2021", {
        "Sensitivity": "sensitivity_equal_number", "Specificity": "specificity_equal_number", "PPV": "ppv_equal_number",
        "Needed to screen": "number_needed_to_screen_equal_number", "More cases than the rule": "extra_cases",
    }),
    "equal_sensitivity": ("uspstf2021", {
        "Screened": "selected_equal_sensitivity", "More people than the rule": "selected_difference",
        "Specificity": "specificity_equal_sensitivity", "PPV": "ppv_equal_sensitivity",
    }),
    "net_benefit*": (None, {"Average net benefit": "average_net_benefit"}),
    "complete_cases": (None, {"AUC, imputed": "auc", "E/O, imputed": "eo"}),
}  # fmt: skip


@pytest.mark.parametrize("name", MAIN_TABLES)
def test_the_main_tables_print_the_numbers_of_results_csv(folder, name):
    versus, metric_by_heading = MAIN_TABLES[name]
    results = pl.read_csv(folder / "out/results.csv", infer_schema_length=None)
    results = results.filter(pl.col("versus").eq_missing(versus), subgroup="all", population="ever_smokers")
    headings, rows = first_table(folder, name)
    for label, model in {"PLCOm2012": "plcom2012_6y", "LLPv3": "llpv3_5y"}.items():
        for heading, metric in metric_by_heading.items():
            numbers = results.filter(model=model, metric=metric).select("estimate", "low", "high")
            assert_printed(rows[label][headings.index(heading)], numbers.row(0))


def cohort_with(cases):
    """`good` is the true risk, `double` twice that, and `noise` unrelated to it."""
    random, size = np.random.default_rng(5), cases * 10
    risk = random.uniform(0, 0.2, size)
    columns = {"good": risk, "double": 2 * risk, "noise": random.uniform(0, 0.2, size)}
    return pl.DataFrame(columns | {"lung_cancer": random.random(size) < risk, "invited": random.random(size) < 0.3})


def page_for(rows, models, folder, **options):
    study = lungrisk.validate(rows, models=models, method="binary", **{"criteria": "column:invited"} | options)
    return study.save(folder).read_text(encoding="utf-8")


def test_the_opening_names_the_better_model_and_how_far_each_is_out(tmp_path):
    rows = cohort_with(cases=500)
    page = page_for(rows, "column:noise,column:double", tmp_path)
    excess = 100 * (rows["double"].sum() / rows["lung_cancer"].sum() - 1)
    assert "<h1>double ranks people best</h1>" in page
    assert f"double predicts {excess:.0f}% too many cases." in page
    assert "For noise, the gap between predicted and observed could be chance." in page
    assert re.search(r"double finds \d+ more cases\. For noise, the difference could be chance", page)


def test_the_opening_says_no_more_than_the_intervals_support():
    def summary(cases, models):
        return str(lungrisk.validate(cohort_with(cases), models=models, method="binary"))

    assert "No model clearly ranks people best" in summary(500, "column:good,column:double")
    assert "Too few events to say which model is best" in summary(15, "column:good,column:noise")
    backwards = cohort_with(500).with_columns(good=1 - pl.col("good"))
    page = lungrisk.validate(backwards, models="column:good,column:noise", method="binary")._repr_html_()
    assert "No model clearly ranks people better than chance" in page
    assert "Worse than chance, so perhaps reversed: good." in page
    assert "cannot show that noise ranks people better than chance" in summary(500, "column:noise")


def test_a_users_words_stay_text_in_the_page_the_figures_and_the_tables(tmp_path):
    name = "=<b>$x^$</b>"
    rows = cohort_with(cases=40).rename({"good": name})
    page = page_for(rows, f"column:{name}", tmp_path, criteria=f'mine: "{name}" > 0.1')
    assert "<b>$x" not in page
    assert name in "".join(ElementTree.parse(next((tmp_path / "figures").glob("auc*"))).getroot().itertext())
    assert pl.read_csv(tmp_path / "tables/ranking.csv")["model"].item() == f"'{name}_6y"


def test_a_second_run_removes_its_own_stale_files_and_no_others(tmp_path):
    page_for(cohort_with(cases=40), "column:good,column:noise", tmp_path)
    (tmp_path / "tables/mine.csv").write_text("mine")
    page_for(cohort_with(cases=40), "column:good", tmp_path)
    assert not (tmp_path / "tables/auc_differences.csv").exists()
    assert (tmp_path / "tables/mine.csv").read_text() == "mine"


def test_a_file_that_no_run_wrote_is_never_replaced(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(lungrisk.UsageError, match="would be replaced"):
        page_for(cohort_with(cases=40), "column:good", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("above", "at_most", "shown"), [(0.0149, 0.015123, "0.0151"), (0.015121, 0.0151234, "0.015123"), (0, 0.5, "0.5")]
)
def test_a_threshold_is_never_rounded_across_a_person(above, at_most, shown):
    assert shortest_between(above, at_most) == shown


def test_assumptions_are_put_in_words():
    words = assumptions_in_words(["bmi=27", "copd=0", "asbestos=0", "family_lung_cancer_count=1"])
    assert words == "no asbestos or COPD; BMI 27; 1 affected relative where the number is not given"
