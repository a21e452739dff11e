"""`validate` at several horizons. The reference is always a run with one horizon alone."""

import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import lungrisk
from lungrisk.cli import main
from lungrisk.report.record import run_record
from lungrisk.report.tables import _of_all_horizons

KEY = ["cohort", "population", "subgroup", "model", "versus", "outcome", "horizon", "metric"]
OPTIONS = {"models": "plcom2012,bach", "outcome": "lung_cancer", "assume": "reference"}
COMPLETE = OPTIONS | {"missing": "complete", "criteria": []}


@pytest.fixture(scope="module")
def people():
    return lungrisk.simulate("plco", 1600, hazard_scale=1.5)


def as_set(table):
    """A table leaves out a column that is empty, or whose only subgroup is `all`."""
    rows = table.iter_rows(named=True)
    return {frozenset((name, cell) for name, cell in row.items() if cell not in (None, "all")) for row in rows}


@pytest.mark.parametrize(
    "options",
    [
        {"imputations": 2, "criteria": "uspstf2013", "sensitivity": 0.8, "by": "sex"},
        {"missing": "complete", "criteria": [], "min_cell": 10, "own_population": True, "off_target": True},
        {"missing": "complete", "cohort": "sex", "models": "bach", "criteria": []},
    ],
    ids=["imputed", "withheld", "cohorts"],
)
def test_each_horizon_has_the_numbers_of_its_own_run(people, options):
    options = OPTIONS | options
    both = lungrisk.validate(people, horizon=[5, 3], **options)
    alone = {horizon: lungrisk.validate(people, horizon=horizon, **options) for horizon in (5, 3)}

    results, tables = both.results, both.tables
    assert as_set(results) == as_set(alone[5].results) | as_set(alone[3].results)
    assert not results.select(KEY).is_duplicated().any()
    tables_alone = {horizon: run.tables for horizon, run in alone.items()}
    assert tables.keys() == tables_alone[5].keys() | tables_alone[3].keys()
    assert ("imputed_sets" in tables) == ("imputations" in options)
    for name, table in tables.items():
        expected = set()
        for horizon, of_run in tables_alone.items():
            if name in of_run and "horizon" in of_run[name].columns:
                expected |= as_set(of_run[name])
            elif name in of_run:
                own = pl.col("population").str.extract(r"^own_.*_(\d+)y$").cast(float)
                expected |= as_set(of_run[name].with_columns(horizon=own.fill_null(horizon)))
        assert as_set(table) == expected, name
        assert table.height == len(expected), name
    assert str(both).startswith(str(alone[5]).rpartition("\n\n")[0])
    if "min_cell" in options:
        assert (results["events"].drop_nulls() % 5 == 0).all()


def test_a_result_that_several_studies_give_comes_whole_from_one():
    def study(estimate, *subgroups):
        return pl.DataFrame({"subgroup": subgroups}).with_columns(horizon=6.0, estimate=estimate)

    tenths = study(3, "all", "risk_group=1", "risk_group=10", "sex=male")
    joined = _of_all_horizons({3.0: tenths, 6.0: study(6, "all", "risk_group=1")})
    assert sorted(joined.select("subgroup", "estimate").rows()) == [("all", 6), ("risk_group=1", 6), ("sex=male", 3)]
    assert _of_all_horizons({5.0: study(5, "all"), 3.0: study(3, "all")})["estimate"].to_list() == [5]


def test_the_command_reads_a_pipe_once_and_reports_every_horizon(people, tmp_path):
    options = "-m plcom2012,bach --assume reference --missing complete --outcome lung_cancer -c uspstf2013"
    arguments = ["validate", "-", *options.split(), "--horizon", "5,3", "--horizon", "5", "-o", str(tmp_path)]
    done = CliRunner().invoke(main, arguments, input=people.write_csv())
    assert done.exit_code == 0, done.output

    record = json.loads((tmp_path / "run.json").read_text())
    (cohort,) = record["cohorts"]
    assert (record["options"]["horizon"], len(record["inputs"])) == ([5, 3], 1)
    assert [analysis["horizon"] for analysis in cohort["analyses"]] == [5, 3]
    assert set(cohort["model_definitions"]) == {"plcom2012_6y", "bach_5y", "bach_3y"}
    assert "figures/horizons_ever_smokers_lung_cancer.svg" in record["outputs"]

    results = pl.read_csv(tmp_path / "results.csv", infer_schema_length=None).filter(subgroup="all")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    in_page = page.partition('<h2 id="horizons">')[2].partition("<tbody>")[2].partition("</table>")[0].split("<tr>")
    in_terminal = done.output.partition("by horizon, in ever-smokers.\n")[2].splitlines()
    for model, label, judged_at in (("bach_3y", "Bach (3 y)", 3), ("plcom2012_6y", "PLCOm2012 (6 y)", 6)):
        auc = results.filter(model=model, metric="auc", horizon=3)["estimate"].item()
        ratio = results.filter(model=model, metric="eo", horizon=judged_at)["estimate"].item()
        (line,) = (line for line in in_terminal if line.split()[:2] == [model, "3"])
        (cells,) = (cells for cells in in_page if f"{label}</th><td>3 years" in cells)
        for shown in (line, cells):
            assert f"{auc:.3f}" in shown
            assert f"{ratio:.2f} " in shown
            assert ("at 6 years" in shown) == (judged_at == 6)


def test_sites_are_pooled_at_each_horizon(people, tmp_path):
    def pooled(horizon):
        folders = [tmp_path / str(horizon) / site for site in "ab"]
        for folder, half in zip(folders, people.iter_slices(800), strict=True):
            site = lungrisk.validate(half, horizon=horizon, **COMPLETE)
            folder.mkdir(parents=True)
            site.results.write_csv(folder / "results.csv")
            (folder / "run.json").write_text(run_record(site._study, site._run, []), encoding="utf-8")
        return lungrisk.pool(folders)

    both = pooled([5, 3])
    assert as_set(both.results) == as_set(pooled(5).results) | as_set(pooled(3).results)
    assert "within 5 years" in str(both)
    assert "within 3 years" in str(both)


def test_a_study_file_takes_several(people, tmp_path):
    people.write_csv(tmp_path / "people.csv")
    options = "".join(f"{name} = {json.dumps(value)}\n" for name, value in COMPLETE.items())
    variant = '[[variant]]\nname = "three"\nhorizon = 3\n'
    study = tmp_path / "study.toml"
    study.write_text(f'format = 1\nverb = "validate"\ndata = "people.csv"\nhorizon = [5, 3]\n{options}{variant}')
    aucs = lungrisk.run(study).tables["sensitivity"].filter(metric="auc")
    assert set(aucs.filter(variant="main")["horizon"]) == {5, 3}
    assert_frame_equal(*(aucs.filter(variant=name, horizon=3).drop("variant") for name in ("main", "three")))


@pytest.mark.parametrize(
    ("dropped", "horizon", "message"),
    [
        ([], np.arange(1, 8), "--horizon takes 1 to 6 values, not 7"),
        ([], [], "--horizon takes 1 to 6 values, not 0"),
        ([], [5, 0], "--horizon is in years: above 0"),
        ([], [5, True], "horizon takes a number, or a list of them, not True"),
        ([], [25, 5], "At the horizon of 25 years: .*Give a --horizon of"),
        (["followup_years", "death_followup_years", "death"], [3, 5], "no follow-up times for lung_cancer"),
        (["lung_cancer", "lung_cancer_death"], [3, 5], "no outcome to study at several horizons"),
    ],
)
def test_refusals(people, dropped, horizon, message):
    with pytest.raises(lungrisk.LungriskError, match=message):
        lungrisk.validate(people.drop(dropped), models="plcom2012", method="binary", horizon=horizon)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("develop people.csv --recipe cox --horizon 3,5", "`develop` takes one --horizon"),
        ("recalibrate people.csv -m bach --horizon 3 --horizon 5", "`recalibrate` takes one --horizon"),
        ("validate people.csv --horizon 3-5", "Give it in years"),
        ("validate - people.csv --horizon 3,5", "read twice, and - is a pipe"),
    ],
)
def test_refusals_on_the_command_line(tmp_path, command, message):
    done = CliRunner().invoke(main, [*command.split(), "-o", str(tmp_path / "out")])
    assert done.exit_code == 2
    assert message in done.output
