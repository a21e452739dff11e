import json
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from examples import A_PLCOM2012, people

import lungrisk
from lungrisk.cli import main


def test_results_go_to_standard_output_and_counts_to_standard_error(run):
    people({}, {"bmi": None}, {}).write_csv("people.csv")
    done = run("score", "people.csv", "-m", "plcom2012")
    risk = pytest.approx(A_PLCOM2012, abs=5e-9)
    assert done.exit_code == 0
    assert pl.read_csv(done.stdout_bytes).rows() == [
        (risk, None, "yes"),
        (None, "bmi missing", "yes"),
        (risk, None, "yes"),
    ]
    assert "2 scored, 1 not scored: bmi missing (1)" in done.stderr


@pytest.mark.parametrize("command", ["score", "validate"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing.csv"], "nothing.csv does not exist"),
        (["empty.csv"], "empty.csv is empty"),
        (["people.csv", "-m", "plcom212"], "Did you mean plcom2012?"),
        (["people.csv", "-m", "plcom2012@5"], "its horizon is 6 years"),
    ],
)
def test_a_fault_gives_one_message_and_leaves_earlier_outputs_alone(run, command, arguments, message):
    check_refusal(run, [command, *arguments], message)


def test_the_help_lists_every_command_once_under_its_job(run):
    jobs = re.findall(r"^(\w.*):\n((?:  \w.*\n)+)", run("--help").stdout, re.MULTILINE)
    names = {job: [row.split()[0] for row in rows.splitlines()] for job, rows in jobs}
    assert names["Assess one person"] == ["risk", "serve"]
    assert sorted(name for listed in names.values() for name in listed) == sorted(main.commands)


def test_the_help_imports_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "lungrisk", "--help"], capture_output=True, text=True
    )
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "polars", "rich", "scipy"}


def test_a_cohort_with_no_events_is_refused(run):
    check_refusal(run, ["validate", "people.csv", "-m", "plcom2012"], "There are no events")


def check_refusal(run, arguments, message):
    people({"lung_cancer": 0, "followup_years": 7}).write_csv("people.csv")
    Path("empty.csv").touch()
    earlier = Path("out/scores.csv" if arguments[0] == "score" else "out/report.html")
    earlier.parent.mkdir()
    earlier.write_text("earlier")
    if arguments[0] == "validate":
        Path("out/run.json").write_text('{"outputs": ["report.html"]}')
    before = {path: path.read_text() for path in earlier.parent.iterdir()}
    done = run(*arguments, "-o", earlier if arguments[0] == "score" else "out")
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert {path: path.read_text() for path in earlier.parent.iterdir()} == before


def test_a_second_where_is_refused_rather_than_dropped(run):
    done = run("score", "people.csv", "--where", "age > 50", "--where", "copd")
    assert (done.exit_code, "joined by AND" in done.stderr) == (2, True)


def test_a_reader_that_stops_early_causes_no_message(tmp_path):
    lungrisk.simulate("plco", 300_000, output=tmp_path / "people.csv")
    command = [sys.executable, "-m", "lungrisk", "score", tmp_path / "people.csv", "-m", "plcom2012"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"id,plcom2012_6y")
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 1


def test_models_and_rules_are_listed_with_their_sources(run):
    assert json.loads(run("models", "--json").stdout) == lungrisk.list_models()
    assert all(model["id"] in run("models").stdout for model in lungrisk.list_models())
    assert "Brock University" in run("models", "show", "PLCOm2012").stdout
    assert "pack_years >= 20" in run("criteria", "uspstf2021").stdout


def test_the_demo_compares_every_default_model_and_says_that_it_is_synthetic(run):
    done = run("demo")
    assert done.stdout.startswith("Synthetic data")
    assert done.stdout.endswith(f"{Path('lungrisk-demo/report.html')}\n")
    ranked = {name.rpartition("_")[0] for name in pl.read_csv("lungrisk-demo/tables/ranking.csv")["model"]}
    assert ranked == {model["id"] for model in lungrisk.list_models() if model["default"] and model["available"]}
    assert len(ranked) == 15
    assert "Not run: owl." in done.stdout
