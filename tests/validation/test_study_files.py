"""`run` is the plain verb, with its options in a file."""

import shutil
import tomllib
from inspect import signature
from pathlib import Path

import polars as pl
import pytest

import lungrisk
from lungrisk.api.study_format import read_study_file
from lungrisk.api.study_writing import VerbCall
from lungrisk.report.record import InputFile

STORED = Path(__file__).parent / "stored_studies" / "format_1.toml"
START = 'format = 1\nverb = "validate"\ndata = "cohort.csv"\n'


@pytest.fixture
def study(run):
    Path("study").mkdir()
    run("simulate", "--preset", "plco", "-n", 2500, "--missing", "none", "-o", "study/cohort.csv")
    Path("study/layout.toml").write_text('[columns]\nage = "age"\n')
    return shutil.copy(STORED, "study/study.toml")


def test_the_stored_study_gives_the_results_of_the_plain_commands(run, study):
    done = run("run", study)
    assert done.exit_code == 0, done.output
    assert "In main: Counts are exact.\n\nIn all-ages: Counts are rounded" in done.output
    common = ["study/cohort.csv", "-m", "plcom2012,bach@5", "--outcome", "lung_cancer", "--assume", "asbestos=0"]
    table = pl.read_csv("study/results/tables/sensitivity.csv")
    for name, options in {"main": ["--where", "age >= 60"], "all-ages": ["--min-cell", 10]}.items():
        run("validate", *common, *options, "-o", name)
        assert Path("study/results", name, "results.csv").read_bytes() == Path(name, "results.csv").read_bytes()
        plain = pl.read_csv(f"{name}/results.csv", infer_schema_length=None)
        for metric in ("auc", "eo", "extra_cases"):
            expected = plain.filter(metric=metric, subgroup="all").select("model", "estimate", "n", "events").rows()
            assert expected
            assert (
                table.filter(variant=name, metric=metric).select("model", "estimate", "n", "events").rows() == expected
            )
    assert "all-ages" in Path("study/results/figures/sensitivity.svg").read_text(encoding="utf-8")
    assert "holds the results of `lungrisk run`" in run("validate", *common, "-o", "study/results").output


def test_the_comparison_gives_each_runs_warnings_and_the_figure_in_the_formats_asked_for(study):
    variant = '[[variant]]\nname = "late"\nlag = 1\nfigures = "pdf"'
    Path(study).write_text(f'{START}models = "plcom2012"\noutcome = "lung_cancer"\ncriteria = []\n{variant}')
    runs = lungrisk.run(study)
    assert "\nIn late: With a lag of 1 year" in str(runs)
    assert "\nIn every run: PLCOm2012 ranks people better than chance." in str(runs)
    # Saving would draw each run's whole report.
    files = runs._report.files(InputFile.of(Path(study)))
    assert files["figures/sensitivity.pdf"].startswith(b"%PDF")
    assert set(runs.tables["sensitivity"]["variant"]) == {"main", "late"}
    assert runs.figures["sensitivity"].svg == files["figures/sensitivity.svg"].decode()


def test_a_file_from_windows_is_read_alike_or_refused_with_the_cause(tmp_path):
    path = tmp_path / "s.toml"
    path.write_bytes(f"{START}output = 'out\\tables'".replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_study_file(path).output == tmp_path / "out" / "tables"
    for content, cause in [
        (f'{START}output = "out\\tables"'.encode(), "has a backslash"),
        (f'{START}output = "out\\study"'.encode(), "with / and not"),
        (f"{START}output = “out”".encode(), "straight quotes"),
        (f"{START}# Røe".encode("cp1252"), "Save it as UTF-8"),
        (START.encode("utf-16"), "Save it as UTF-8"),
    ]:
        path.write_bytes(content)
        with pytest.raises(lungrisk.LungriskError, match=cause):
            read_study_file(path)


@pytest.mark.parametrize("data", ["-", ["-::plco"]])
def test_standard_input_is_not_saved_as_a_path(data):
    arguments = {name: parameter.default for name, parameter in signature(lungrisk.validate).parameters.items()}
    assert VerbCall.of(lungrisk.validate, arguments | {"data": data}).unsaved == ("data",)


def test_a_variant_that_fails_leaves_nothing(run, study):
    Path(study).write_text(f'{START}models = "plcom2012"\n[[variant]]\nname = "late"\nhorizon = "six"')
    done = run("run", study, "-o", "out")
    assert done.exit_code == 2
    assert "In the run late: horizon takes a number" in done.output
    assert not Path("out").exists()


def test_every_path_is_relative_to_the_file(tmp_path):
    (tmp_path / "a,b.json").touch()
    (tmp_path / "s.toml").write_text(
        'format = 1\nverb = "validate"\ndata = {a = "a.csv::nlst", b = "b.csv::b.toml"}\nlayout = "c.toml"\n'
        'join = ["more.csv"]\nmodels = ["bach,mine.json@5", "a,b.json", "column:risk"]'
    )
    assert read_study_file(tmp_path / "s.toml").runs["main"] == {
        "data": {"a": f"{tmp_path / 'a.csv'}::nlst", "b": f"{tmp_path / 'b.csv'}::{tmp_path / 'b.toml'}"},
        "layout": str(tmp_path / "c.toml"),
        "join": [str(tmp_path / "more.csv")],
        "models": ["bach", str(tmp_path / "mine.json@5"), str(tmp_path / "a,b.json"), "column:risk"],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('verb = "validate"', "format = 1"),
        ("format = 2", "Upgrade"),
        ('format = 1\nverb = "score"', "The verb must be"),
        ('format = 1\nverb = "pool"', "lacks folders"),
        ("format = ", "not valid TOML"),
        (f"{START}horizn = 5", "Did you mean horizon"),
        (f'{START}[[variant]]\nname = "a"\nmin-cell = 5', "Did you mean min_cell"),
        (f'{START}[[variant]]\nname = "a/b"', "letters, digits"),
        (f'{START}[[variant]]\nname = "a"\n[[variant]]\nname = "A"', "is taken"),
        (f'{START}[[variant]]\nname = "a"\nunset = ["lag"]', "unsets lag"),
        (f'{START}[variant]\nname = "a"', "double brackets"),
    ],
)
def test_a_wrong_file_is_refused_before_any_data_is_read(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(lungrisk.LungriskError, match=message):
        lungrisk.run(tmp_path / "s.toml")


def same_files(first, second, *names):
    return all(Path(first, name).read_bytes() == Path(second, name).read_bytes() for name in names)


def test_each_verb_saves_the_file_that_repeats_it_from_anywhere(run, study, monkeypatch):
    pl.read_csv("study/cohort.csv").head(2000).write_csv("study/half.csv")
    common = [
        "--outcome",
        "lung_cancer",
        "--where",
        "age >= 57",
        "--layout",
        "study/layout.toml",
        "--as-of",
        "2001-01-01",
    ]
    commands = {
        "fit": ["recalibrate", "study/cohort.csv", "-m", "plcom2012", "--holdout-where", "age > 70", *common[:6]],
        "north": ["validate", "study/cohort.csv", "-m", "bach@5,out/fit/model.json", "-c", "old: age > 65", *common],
        "south": ["validate", "study/half.csv", "-m", "bach@5,out/fit/model.json", "-c", "old: age > 65", *common],
        "both": ["pool", "out/north", "out/south"],
    }
    for name, command in commands.items():
        assumed = [] if name == "both" else ["--assume", "asbestos=0"]
        done = run(*command, *assumed, "-o", f"out/{name}")
        assert done.exit_code == 0, done.output
        assert str(Path.cwd()) not in Path("out", name, "study.toml").read_text(encoding="utf-8")
    monkeypatch.chdir("study")
    for name in commands:
        lungrisk.run(f"../out/{name}/study.toml", output=f"../again/{name}")
        assert same_files(f"../out/{name}", f"../again/{name}", "results.csv", "run.json")
    assert same_files("../out/fit", "../again/fit", "model.json")


def test_what_cannot_be_saved_is_listed_and_stops_a_repeat(run, study):
    frame, condition = pl.read_csv("study/cohort.csv"), "id <> 'synthetic-1234'"
    lungrisk.validate(frame, models="plcom2012", where=condition, criteria=f"mine: {condition}", output="out")
    saved = Path("out/study.toml").read_text(encoding="utf-8")
    assert "1234" not in saved.partition("\n")[2]
    assert tomllib.loads(saved)["unsaved_options"] == ["data", "where", "criteria"]
    assert "Add those keys, and take out unsaved_options" in run("run", "out/study.toml").output


def test_a_study_file_of_the_users_own_is_never_replaced(run, study):
    own = f'# Protocol 3\n{START}models = "plcom2012"\noutput = "."\nseed = 1\n'
    Path(study).write_text(own)
    assert run("run", study).exit_code == 0
    refused = run("validate", "study/cohort.csv", "-m", "plcom2012_norace", "-o", "study")
    assert "written or edited by hand" in refused.output
    assert Path(study).read_text() == own

    for model in ("plcom2012", "plcom2012_norace"):
        assert run("validate", "study/cohort.csv", "-m", model, "-o", "out").exit_code == 0
    saved = Path("out/study.toml")
    assert tomllib.loads(saved.read_text())["models"] == ["plcom2012_norace"]
    saved.write_text(f"{saved.read_text()}lag = 1\n")
    assert run("validate", "study/cohort.csv", "-m", "plcom2012", "-o", "out").exit_code == 2
