"""What is in the way of an output is found by the check that a job makes before its work."""

import errno
import os
from pathlib import Path

import pytest
from examples import people

import lungrisk
from lungrisk import InputError, LungriskError, UsageError
from lungrisk.files.targets import check_file_target, check_folder_target
from lungrisk.files.writing import write_folder

REPORT = {"report.html": b"new", "tables/ranking.csv": b"new", "figures/auc.svg": b"new"}


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("obstacle", "message"),
    [
        ("study", "study is a file, not a folder"),
        ("study/out", "out is a file, where the output needs a folder"),
        ("study/out/tables", "tables is a file, where the output needs a folder"),
        ("study/out/figures", "figures is a file, where the output needs a folder"),
        ("study/out/report.html", "report.html would be replaced"),
        ("study/out/report.html/notes.txt", "report.html would be replaced"),
        ("study/out/tables/ranking.csv", "ranking.csv would be replaced"),
    ],
)
def test_what_would_stop_the_writing_is_found_beforehand(tmp_path, obstacle, message):
    make(tmp_path, obstacle)
    folder = tmp_path / "study/out"
    with pytest.raises(LungriskError, match=message):
        check_folder_target(folder, ["report.html", "tables/ranking.csv"], subfolders=["figures"])
    with pytest.raises(LungriskError, match=message):
        write_folder(folder, REPORT, earlier=(), inputs=())
    assert contents(tmp_path) == {obstacle: "mine"}


@pytest.mark.parametrize("name", ["report.html", "tables/outdated.csv"])
def test_an_input_that_would_be_replaced_or_removed_is_found_beforehand(tmp_path, name):
    make(tmp_path, name)
    with pytest.raises(UsageError, match="would replace the input"):
        check_folder_target(tmp_path, REPORT, [name], [tmp_path / name])


def test_a_report_replaces_only_the_earlier_one(tmp_path):
    users = ["notes.txt", "cohort.csv", "tables/mine.csv", "figures/x.svg"]
    earlier = ["report.html", "tables/outdated.csv"]
    make(tmp_path, *users, *earlier)
    write_folder(tmp_path, REPORT, earlier=[*earlier, "tables/deleted.csv"], inputs=[tmp_path / "cohort.csv"])
    assert contents(tmp_path) == dict.fromkeys(users, "mine") | dict.fromkeys(REPORT, "new")


def test_a_check_leaves_nothing_behind(tmp_path):
    check_folder_target(tmp_path / "new/out", REPORT)
    check_file_target(tmp_path / "new/out.csv")
    assert not list(tmp_path.iterdir())


def lock(folder, monkeypatch):
    """As a read-only disk does. Permission bits would not stop root."""
    mkdir = os.mkdir

    def unless_locked(path, *arguments):
        if Path(path).parent == folder.resolve():
            raise OSError(errno.EROFS, "Read-only file system")
        mkdir(path, *arguments)

    monkeypatch.setattr(os, "mkdir", unless_locked)


def test_a_read_only_subfolder_matters_only_if_it_is_written_to(tmp_path, monkeypatch):
    make(tmp_path, "tables/mine.csv")
    lock(tmp_path / "tables", monkeypatch)
    check_folder_target(tmp_path, ["report.html"], ["tables/deleted.csv"])
    with pytest.raises(InputError, match=r"Cannot write .*tables: Read-only"):
        check_folder_target(tmp_path, REPORT)


JOBS = {
    "validate": lambda rows, place: lungrisk.validate(rows, output=place),
    "develop": lambda rows, place: lungrisk.develop(rows, recipe="cox", output=place),
    "recalibrate": lambda rows, place: lungrisk.recalibrate(rows, models="plcom2012", output=place),
    "select": lambda rows, place: lungrisk.select(rows, criteria="uspstf2021", report=place),
    "check": lambda rows, place: lungrisk.check(rows, output=place / "out.csv"),
    "score": lambda rows, place: lungrisk.score(rows, output=place / "out.csv"),
}


@pytest.mark.parametrize("verb", JOBS)
def test_a_job_finds_an_unwritable_place_before_it_judges_the_people(tmp_path, monkeypatch, verb):
    # These people would stop each job with another message.
    rows = people(*[{"sex": 1}, {"sex": 2}] * 20)
    make(tmp_path, "file")
    with pytest.raises(InputError, match="file is a file, not a folder"):
        JOBS[verb](rows, tmp_path / "file/out")
    lock(tmp_path, monkeypatch)
    with pytest.raises(InputError, match="Read-only file system"):
        JOBS[verb](rows, tmp_path / "new/out")
