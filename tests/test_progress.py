"""What a job says while it runs. The clock is the test's own."""

import io
import sys
from pathlib import Path
from threading import Event

import polars as pl
import pytest

import lungrisk
from lungrisk.cli import progress as shown
from lungrisk.cli.progress import JobStatus, progress
from lungrisk.files import table
from lungrisk.progress import JobProgress, counter, reported_to, step


class Stream(io.StringIO):
    def __init__(self, *, is_terminal):
        super().__init__()
        self.is_terminal = is_terminal
        self.has_text = Event()

    def isatty(self):
        return self.is_terminal

    def flush(self):
        self.has_text.set()


@pytest.fixture
def set_clock(monkeypatch):
    return lambda seconds: monkeypatch.setattr(shown, "monotonic", lambda: seconds)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    path = tmp_path_factory.mktemp("progress") / "cohort.csv"
    lungrisk.simulate("nlst", 2500, output=path)
    return path


@pytest.fixture
def statuses(monkeypatch, run):
    """Runs a command, and gives each line that a terminal could have shown."""
    lines = []
    update = JobStatus.update

    def update_and_note(status, latest):
        update(status, latest)
        lines.append(str(status).removesuffix(" (0:00:00)"))

    def run_command(command):
        lines.clear()
        result = run(*command.split())
        assert result.exit_code == 0, result.output
        assert "(0:00:00)" not in result.output
        return list(lines)

    monkeypatch.setattr(JobStatus, "update", update_and_note)
    monkeypatch.setattr(table, "BATCH_ROWS", 1000)
    return run_command


def test_a_log_gets_a_line_only_now_and_then(set_clock, capsys):
    status = JobStatus("Scoring")
    for second in range(80):
        set_clock(second)
        status.update(JobProgress("", 1000 * second, 80_000))
        status.log_if_due()
    assert capsys.readouterr() == (
        "",
        "Scoring: 15,000 of 80,000 rows (0:00:15)\n"
        "Scoring: 45,000 of 80,000 rows (0:00:45)\n"
        "Scoring: 75,000 of 80,000 rows (0:01:15)\n",
    )


@pytest.mark.parametrize("is_terminal", [False, True], ids=["log", "dumb terminal"])
def test_a_step_that_reports_nothing_is_still_logged(monkeypatch, set_clock, is_terminal):
    monkeypatch.setenv("TERM", "dumb")
    monkeypatch.setattr(shown, "_SECONDS_BETWEEN_LOOKS", 0.001)
    monkeypatch.setattr(sys, "stderr", log := Stream(is_terminal=is_terminal))
    with progress("Validating"), step("Writing the report"):
        set_clock(3661)
        log.has_text.wait(60)
    assert log.getvalue() == "Validating. Writing the report (1:01:01)\n"


@pytest.mark.parametrize("prints_rows", [False, True])
def test_a_terminal_shows_the_count_unless_the_rows_go_to_it(monkeypatch, prints_rows):
    monkeypatch.setenv("TERM", "xterm")
    for name in ("TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(sys, "stderr", errors := Stream(is_terminal=True))
    monkeypatch.setattr(sys, "stdout", output := Stream(is_terminal=True))
    with progress("Running [b]", prints_rows=prints_rows):
        counter(9000)(4000)
    assert ("Running [b]: 4,000 of 9,000 rows" in errors.getvalue()) != prints_rows
    assert output.getvalue() == ""


def test_a_step_ends_with_its_block():
    heard = []
    with reported_to(heard.append), step("Outer"):
        with step("Inner"):
            pass
        counter(5)(2)
    with step("Unheard"):
        pass
    assert heard == [*map(JobProgress, ["Outer", "Inner", "Outer"]), JobProgress("Outer", 2, 5), JobProgress()]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("score {} -m plcom2012 -o out.csv", ["Checking the lines: 100%", "Scoring: 1,000 of 2,500 rows"]),
        ("score {} -m plcom2012", ["Checking the columns: 2,000 of 2,500 rows", "Scoring: 2,500 of 2,500 rows"]),
        ("check {} -o out.xlsx", ["Checking: 1,000 of", "Saving the people: 1,000 of", "Writing the workbook"]),
        ("select {} -c uspstf2021 -o out.csv", ["Checking the lines: 100%", "Selecting: 2,500 of 2,500 rows"]),
        ("impute {} --imputations 2 -o out.csv", ["Reading the people: 1,000 of", "Sets drawn: 2 of 2"]),
        ("simulate --preset ukb -n 70 -o out.csv", ["Simulating: 70 of 70 rows"]),
    ],
)
def test_each_long_step_is_reported_in_turn(statuses, cohort, command, expected):
    lines = iter(statuses(command.format(cohort)))
    for text in expected:
        assert any(text in line for line in lines), text


def test_made_up_records_and_their_extraction_are_reported(statuses):
    assert "Simulating: 40 of 40 rows" in statuses("simulate --records -n 40 --parquet -o gp")
    lines = statuses("extract gp/patients.parquet --events gp/events.parquet --as-of 2026-04-01 -o out.csv")
    events = pl.read_parquet("gp/events.parquet").height
    for text in (f"Matching the codes: {events:,} of {events:,} rows", "Applying the rules", "Writing"):
        assert f"Extracting. {text}" in lines


def test_a_new_model_reports_its_steps_unless_the_caller_takes_them(cohort):
    heard = []
    with reported_to(heard.append):
        lungrisk.recalibrate(cohort, models="plcom2012", rate=200, missing="complete")
        first_run = len(heard)
        lungrisk.recalibrate(cohort, models="plcom2012", rate=200, missing="complete", on_step=lambda doing: None)
    assert JobProgress("Checking the model") in heard[:first_run]
    assert JobProgress("Checking the model") not in heard[first_run:]


def test_a_study_is_reported_to_its_end_without_the_number_of_people(statuses, cohort):
    Path("study.toml").write_text(
        f"format = 1\nverb = 'validate'\ndata = '{cohort}'\nmodels = 'plcom2012'\noutcome = 'lung_cancer'\n"
        "imputations = 2\nmin_cell = 10\n"
    )
    lines = statuses(f"select {cohort} -c uspstf2021 --min-cell 10 -o out.csv") + statuses("run study.toml -o study")
    assert {"Selecting: 40%", "Running main. Reading the people: 80%"} <= set(lines)
    assert {"Running main. Imputed set: 2 of 2", "Running main. Writing the report"} <= set(lines)
    assert not [line for line in lines if "2,500" in line]
