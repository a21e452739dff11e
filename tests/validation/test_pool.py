"""`pool`, and the pooled results of `validate` on several cohorts."""

import csv
import io
import json
import math
import shutil
from pathlib import Path

import docx
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import lungrisk
from lungrisk.models.catalogue import from_file
from lungrisk.report.record import run_record
from lungrisk.validation.source import definition_of

# As release 0.1.0 wrote it with --min-cell 10, less most rows of results.csv. It is never edited.
STORED = Path(__file__).parent / "stored_site"
HEADER = "cohort,population,subgroup,model,versus,outcome,horizon,metric,estimate,se,low,high,p,n,events,note"
OPTIONS = {"models": "plcom2012,llpv2", "outcome": "lung_cancer"}


def row(metric, estimate, se="", model="plcom2012_6y", versus="", subgroup="all", note=""):
    return f"a,ever_smokers,{subgroup},{model},{versus},lung_cancer,6.0,{metric},{estimate},{se},,,,9000,200,{note}"


def site(name, *rows, options=None, inputs=(), **cohort):
    """A folder made by hand, in the working directory."""
    folder = Path(name)
    folder.mkdir(parents=True)
    record = {
        "version": "0.1.0",
        "inputs": [{"file": "a.csv", "sha256": name}, *inputs],
        "synthetic": False,
        "options": {"method": "aj", **(options or {})},
        "cohorts": [{"cohort": "a", "models": ["plcom2012_6y"], "criteria": {"ours": "age >= 55"}, **cohort}],
        "outputs": [],
    }
    (folder / "run.json").write_text(json.dumps(record))
    auc = row("auc", 0.75 + sum(name.encode()) * math.pi / 1e6, 1 / 49)
    (folder / "results.csv").write_text("\n".join([HEADER, auc, *rows]))
    return name


def pooled(result, metric):
    return result.results.filter(pl.col("cohort").str.starts_with("pooled"), metric=metric).to_dicts()


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sites")
    for seed, (name, scale) in enumerate({"north": 0.9, "south": 2, "east": 2.2}.items(), 1):
        output = folder / f"{name}.csv"
        lungrisk.simulate(
            preset="plco", n=2500, seed=seed, missing="none", truth="plcom2012", hazard_scale=scale, output=output
        )
    return [folder / f"{name}.csv" for name in ("north", "south", "east")]


def test_three_sites_that_disagree_are_headed_so_and_match_metafor(run):
    # rma(log(c(2.26, 1.11, 0.91)), sei = c(0.07, 0.055, 0.05), method = "REML", test = "adhoc")
    sites = [("a", 2.26, 0.07), ("b", 1.11, 0.055), ("c", 0.91, 0.05)]
    done = run("pool", *(site(name, row("eo", eo, eo * se)) for name, eo, se in sites), "-o", "out")
    assert "The sites disagree: plcom2012_6y predicts from 0.91 to 2.26 times the cases seen" in done.stdout
    results = {cells["metric"]: cells for cells in pl.read_csv("out/results.csv").filter(cohort="pooled").to_dicts()}
    limits = [math.log(results["eo"][name]) for name in ("estimate", "low", "high")]
    assert limits == pytest.approx([0.2733748293, -0.9131914212, 1.4599410799])
    assert results["eo_i2"]["estimate"] == pytest.approx(0.9853912208)
    assert results["eo_tau2"]["estimate"] == pytest.approx(0.2240958898)
    assert results["eo_prediction"]["low"] < results["eo"]["low"]
    assert "0.91 (c) to 2.26 (a)" in Path("out/report.html").read_text(encoding="utf-8")
    assert Path("out/figures/forest_eo_ever_smokers_lung_cancer.svg").exists()


def test_a_difference_is_turned_where_a_site_ranked_the_models_the_other_way():
    first = site("a", row("auc_difference", 0.03, 0.01, "x_6y", "y_6y"), row("ri_eo", 0.3, 0.1, "x_6y", "y_6y"))
    second = site("b", row("auc_difference", 0.03, 0.01, "x_6y", "y_6y"), row("ri_eo", 0.2, 0.1, "x_6y", "y_6y"))
    third = site("c", row("auc_difference", 0.03, 0.01, "y_6y", "x_6y"), row("ri_eo", 0.3, 0.1, "y_6y", "x_6y"))
    result = lungrisk.pool([first, second, third])
    differences = {cells["model"]: cells["estimate"] for cells in pooled(result, "auc_difference")}
    assert differences == pytest.approx({"x_6y": 0.01, "y_6y": -0.01})
    assert pooled(result, "ri_eo") == []


def test_withheld_results_are_left_out_and_counted_and_risk_groups_are_not_pooled():
    tenth = row("eo", 1, 0.1, subgroup="risk_group=4")
    sites = [site("a", row("cases_found", 10), tenth), site("b", row("cases_found", 25), tenth)]
    result = lungrisk.pool([*sites, site("c", row("cases_found", "", note="withheld"))])
    (total,) = pooled(result, "cases_found")
    assert (total["estimate"], total["note"]) == (35, "from 2 of 3 cohorts; 1 withheld")
    assert "withheld them: 1 result." in str(result)
    assert pooled(result, "eo") == []


def definition(text):
    return {"model_definitions": {"ours_6y": {"label": "Ours", "definition": text}}}


def old_model_file(sha256):
    return {"models": ["ours_6y"], "inputs": [{"file": "ours.json", "sha256": sha256}]}


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({}, {"options": {"method": "km"}}, "--method: aj at a; km at b"),
        ({}, {"options": {"lag": 2.0}}, "--lag: not given at a; 2 at b"),
        ({}, {"options": {"censoring_by": ["sex"]}}, "--censoring-by"),
        ({}, {"options": {"subcohort": "drawn"}}, "--subcohort"),
        ({}, {"options": {"matched_set": "set"}}, "--matched-set"),
        ({}, {"criteria": {"ours": "age >= 50"}}, "The rule ours is"),
        (definition("sha256:1"), definition("sha256:2"), "ours_6y has one definition"),
        (definition("published"), definition(None), "ours_6y has one definition"),
        (old_model_file("1"), old_model_file("2"), "read different model files"),
        ({}, {"inputs": [{"file": "renamed.csv", "sha256": "a"}]}, "the same input"),
    ],
)
def test_unlike_sites_are_refused(run, first, second, cause):
    done = run("pool", site("a", **first), site("b", **second), "-o", "out")
    assert (done.exit_code, cause in done.stderr, Path("out").exists()) == (2, True, False), done.output


def test_what_differs_only_in_spelling_is_pooled_and_assumptions_come_first():
    first = site("a", options={"subcohort": "drawn", "lag": 0}, assumptions={"asbestos=0": 10}, **old_model_file("1"))
    second = site("b", options={"subcohort": "sub"}, criteria={"ours": "AGE>=55"}, **old_model_file("1"))
    opening = str(lungrisk.pool([first, second])).split("\n\n")[0]
    differences, design = opening.splitlines()
    assert differences == "Not the same at every site. Assumed where not recorded: asbestos=0 at a; nothing at b."
    assert design.startswith("Case-cohort samples")


def test_wrong_folders_are_refused_with_the_cause(run):
    site("a"), site("b"), site("broken"), site("bare"), shutil.copytree("a", "copy")
    Path("broken/results.csv").write_text("cohort,metric\na,auc")
    Path("bare/run.json").unlink()
    assert run("pool", "a", "b", "-o", "out").exit_code == 0
    for arguments, cause in [
        ("a -o new", "two sites or more"),
        ("a a -o new", "the same input"),
        ("a copy -o new", "the same input"),
        ("a nowhere -o new", "is not a folder"),
        ("a broken -o new", "lacks a column"),
        ("a bare -o new", "Cannot read"),
        ("a out -o new", "holds the results of `lungrisk pool`"),
        ("a b -o a", "holds the results of `lungrisk validate`"),
    ]:
        done = run("pool", *arguments.split())
        assert (done.exit_code, cause in done.stderr) == (2, True), done.output
    with pytest.raises(lungrisk.UsageError, match="paths of folders"):
        lungrisk.pool([1, 2])


def saved_again(change=lambda column, cell: cell, *, encoding="utf-8", ending="", **dialect):
    """The stored site in the folder `west`, with each cell changed, and written in another way."""
    header, *rows = csv.reader((STORED / "results.csv").read_text(encoding="utf-8").splitlines())
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *(map(change, header, cells) for cells in rows)])
    shutil.copytree(STORED, "west")
    Path("west/results.csv").write_bytes((text.getvalue() + ending).encode(encoding))
    return "west"


def numbers_as(spell):
    return lambda column, cell: spell(cell) if cell and column in ("horizon", "estimate", "se", "low", "high") else cell


@pytest.mark.parametrize(
    "form",
    [
        {"change": numbers_as(lambda cell: cell.replace(".", ",")), "delimiter": ";"},
        {"change": numbers_as(lambda cell: f"{float(cell):.9G}")},
        {"change": lambda column, cell: cell or "NA"},
        {"quoting": csv.QUOTE_ALL},
        {"ending": ",,,,,,,,,,,,,,,\r\n\r\n", "encoding": "utf-8-sig"},
        {"delimiter": "\t", "encoding": "utf-16"},
    ],
)
def test_results_that_were_opened_and_saved_again_are_read_alike(form):
    read = lungrisk.pool([saved_again(**form), site("a", criteria={})]).results.filter(cohort="west (synthetic)")
    written = pl.read_csv(STORED / "results.csv")
    assert_frame_equal(read, written, rel_tol=1e-8, abs_tol=0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (numbers_as(lambda cell: f"{float(cell):.2f}"), "cut its digits"),
        (lambda column, cell: cell[:4] if column == "se" else cell, "column se of .* cut its digits"),
        (lambda column, cell: "Jan 07" if cell.startswith("1.07") else cell, '"Jan 07" among the numbers'),
        (lambda column, cell: "01-Mar" if column == "cohort" else cell, 'the cohort "01-Mar"'),
        (lambda column, cell: "01-Mar" if cell == "uspstf2021" else cell, '"01-Mar", as when a spreadsheet'),
    ],
)
def test_results_that_a_spreadsheet_has_changed_are_refused(change, cause):
    with pytest.raises(lungrisk.InputError, match=cause):
        lungrisk.pool([saved_again(change), site("a", criteria={})])


def test_short_numbers_that_are_true_are_not_taken_for_cut_digits():
    for name, (share, se) in {"a": (0.2, 0.04), "b": (0.5, 0.05)}.items():
        Path(site(name), "results.csv").write_text(
            f"{HEADER}\na,everyone,all,ours,,,,share_selected,{share},{se},,,,100,,"
        )
    assert lungrisk.pool(["a", "b"]).tables["pooled"].select("metric", "n").rows() == [("share_selected", 200)]


def test_the_tables_are_saved_as_csv_and_for_word(run):
    # The sites and the R call of the first test.
    sites = [
        site(name, row("eo", eo, eo * se))
        for name, eo, se in [("a", 2.26, 0.07), ("b", 1.11, 0.055), ("c", 0.91, 0.05)]
    ]
    assert run("pool", *sites, "--tables", "docx", "-o", "out").exit_code == 0
    table = lungrisk.pool(sites).tables["pooled"]
    assert table["metric"].to_list() == pl.read_csv("out/tables/pooled.csv")["metric"].to_list() == ["auc", "eo"]
    assert table.select("estimate", "i2", "sites").row(1) == pytest.approx((math.exp(0.2733748293), 0.9853912208, 3))
    document = docx.Document("out/tables.docx")
    assert [cell.text for cell in document.tables[1].rows[1].cells][:3] == [
        "plcom2012_6y",
        "1.31 (0.40 to 4.31)",
        "99%",
    ]
    assert any("Hartung and Knapp" in paragraph.text for paragraph in document.paragraphs)


def test_folders_of_one_name_are_told_apart():
    result = lungrisk.pool([site("leeds/out"), site("york/out")])
    assert result.results["cohort"].unique(maintain_order=True).to_list() == ["pooled", "leeds out", "york out"]


def test_a_folder_of_the_first_release_is_pooled():
    (auc,) = pooled(lungrisk.pool([STORED, site("a", criteria={})]), "auc")
    assert auc["n"] == 8000 + 9000


def test_validate_heads_several_cohorts_with_what_pool_gives(files):
    validation = lungrisk.validate(files, **OPTIONS)
    assert "The cohorts disagree: PLCOm2012 (6 y) predicts from" in str(validation).split("\n\n")[1]
    cohorts = validation.results["cohort"].unique(maintain_order=True).to_list()
    assert cohorts[:2] == ["pooled (synthetic)", "combined (synthetic)"]
    # Drawing the report would take most of this test's time.
    Path("all").mkdir()
    validation.results.write_csv("all/results.csv")
    Path("all/run.json").write_text(run_record(validation._study, validation._run, []), encoding="utf-8")
    assert lungrisk.pool("all").results.equals(validation.results.filter(pl.col("cohort") != cohorts[1]))
    with pytest.raises(lungrisk.UsageError, match="holds the results of `lungrisk validate`"):
        lungrisk.pool("all", output="all")


def test_two_levels_of_a_column_get_no_prediction_interval(files):
    validation = lungrisk.validate(files[1], models="plcom2012", outcome="lung_cancer", cohort="sex")
    assert (len(pooled(validation, "auc_i2")) > 0, pooled(validation, "auc_prediction")) == (True, [])
    assert "Two cohorts say little of any others" in str(validation)


def test_a_model_file_is_known_by_its_content(tmp_path):

    model = {
        "format_version": 1,
        "id": "ours",
        "type": "recalibrated",
        "outcome": "lung_cancer",
        "horizon": 6,
        "base": "plcom2012",
        "base_horizon": 6,
        "link": "logit",
        "intercept": 0.1,
        "never_smokers": False,
    }
    definitions = []
    for text in (json.dumps(model), json.dumps(model, indent=4), json.dumps(model | {"intercept": 0.2})):
        (tmp_path / "ours.json").write_text(text)
        definitions.append(definition_of(from_file(tmp_path / "ours.json")))
    assert definitions[0] == definitions[1] != definitions[2]


def test_under_min_cell_a_ratio_is_pooled_from_what_the_cohorts_show_and_heads_the_page(files):
    validation = lungrisk.validate(files, models="plcom2012", outcome="lung_cancer", min_cell=10, output="all")
    of_the_folder = lungrisk.pool("all")
    for metric in ("eo", "eo_tau2", "sensitivity", "cases_found"):
        shown, again = (pooled(result, metric)[0]["estimate"] for result in (validation, of_the_folder))
        assert shown == float(f"{again:.3g}")
    assert all(cells["estimate"] == float(f"{cells['estimate']:.3g}") for cells in pooled(validation, "auc"))
    opening = Path("all/report.html").read_text(encoding="utf-8").partition("<nav")[0]
    assert "<h1>The cohorts disagree" in opening
    assert "too many cases" not in opening
