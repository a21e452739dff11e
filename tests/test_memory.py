"""A job that cannot fit in memory is refused before its work, and one that can is not."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import lungrisk
from lungrisk import memory
from lungrisk.cohorts.budget import Budget, Headcount
from lungrisk.cohorts.imputation.chain import Imputer
from lungrisk.cohorts.imputation.records import _in_fewest_bits
from lungrisk.errors import InputError
from lungrisk.memory import GIB, MIB

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces ulimit.")


@pytest.fixture
def cohort(run):
    people = lungrisk.simulate("plco", 2000)
    people.write_parquet("cohort.parquet")
    return people


def no_imputing(*_):
    raise AssertionError("The work began.")


@pytest.mark.parametrize(
    ("command", "cure"),
    [
        ("validate -m plcom2012 -o out", "Name fewer models with -m, or one --outcome,"),
        ("develop --recipe hunt -o out", "Name fewer predictors,"),
        ("recalibrate -m plcom2012 -o out", "Give a larger --holdout,"),
        ("impute -o out.csv", "Leave out columns that you do not need,"),
        ("impute -m plcom2012 -o out.dta", "Write to CSV or Parquet,"),
        ("plan --assume reference -o out", "Compare fewer strategies,"),
    ],
)
def test_each_verb_refuses_before_its_work_with_its_own_cure(run, cohort, monkeypatch, command, cure):
    monkeypatch.setattr(memory, "free_bytes", lambda: 50 * MIB)
    monkeypatch.setattr(Imputer, "draw", no_imputing)
    done = run(*command.split(), "cohort.parquet")
    assert done.exit_code == 2
    assert f"for 2,000 people, and 50 MiB is free. {cure} take a part with --where" in done.stderr
    assert not list(Path().glob("out*"))


@pytest.fixture
def a_gibibyte_each(monkeypatch):
    """With small batches, so that a refusal can be seen to come before the file has been read."""
    monkeypatch.setattr("lungrisk.files.table.BATCH_ROWS", 100)
    monkeypatch.setattr(Budget, "needed", lambda budget, headcount: headcount.people * GIB)


def test_those_whom_where_keeps_are_counted_first(cohort, monkeypatch, a_gibibyte_each):
    kept = int((cohort["age"] >= 65).sum())
    options = {"models": "plcom2012", "where": "age >= 65", "missing": "complete", "outcome": "lung_cancer"}
    rows_read = []
    monkeypatch.setattr(memory, "free_bytes", lambda: (kept - 1) * GIB)
    with pytest.raises(InputError, match=f"for {kept:,} people"):
        lungrisk.validate(cohort, on_progress=rows_read.append, **options)
    assert not rows_read
    monkeypatch.setattr(memory, "free_bytes", lambda: kept * GIB)
    assert lungrisk.validate(cohort, **options).results.height


def test_several_files_must_fit_together(cohort, monkeypatch):
    monkeypatch.setattr("lungrisk.validation.budget.analysis_bytes", lambda headcount, *_: headcount.people * MIB)
    monkeypatch.setattr(memory, "free_bytes", lambda: 3000 * MIB)
    rows_read = []
    with pytest.raises(InputError, match="of memory"):
        lungrisk.validate([cohort, cohort], models="plcom2012", on_progress=rows_read.append)
    assert rows_read == [2000]


def test_a_first_site_with_many_gaps_does_not_speak_for_the_file():
    budget = Budget(lambda headcount: headcount.with_gaps * GIB, "Do less", free=20 * GIB)
    budget.check(Headcount(people=10, with_gaps=10), 1000)
    with pytest.raises(InputError, match=r"needs about 1,0\d\d\.\d GiB of memory for 1,000 people"):
        budget.check(Headcount(people=20, with_gaps=20), 1000)


def test_what_is_held_of_everyone_counts_for_those_yet_to_be_read():
    budget = Budget(lambda headcount: 0, "Do less", free=20 * GIB)
    budget.check(Headcount(people=1, array_bytes=GIB), 15)
    with pytest.raises(InputError):
        budget.check(Headcount(people=1, array_bytes=GIB), 21)


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Writes a machine with 100 GiB free, whose control groups are these."""
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * GIB))
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write


def test_the_tightest_group_of_version_2_counts_less_what_it_uses_but_not_its_cache(groups):
    groups(
        {
            "cgroup": "0::/job/step/task",
            "job/step/task/memory.max": "max",
            "job/step/memory.max": 7000,
            "job/step/memory.current": 1000,
            "job/memory.max": 8000,
            "job/memory.current": 5000,
            "job/memory.stat": "anon 3000\nfile 2000\nshmem 500\ninactive_file 1000\nactive_file 500",
        }
    )
    assert memory.free_bytes() == 8000 - 5000 + 1500


@pytest.mark.parametrize("folder", ["memory/docker/abc", "memory"])
def test_a_group_of_version_1_counts_even_if_a_container_sees_it_as_the_root(groups, folder):
    groups(
        {
            "cgroup": "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n0::/",
            "memory/other/memory.limit_in_bytes": 1,
            f"{folder}/memory.limit_in_bytes": 8000,
            f"{folder}/memory.usage_in_bytes": 5000,
            f"{folder}/memory.stat": "inactive_file 1\ntotal_inactive_file 1000\ntotal_active_file 200",
        }
    )
    assert memory.free_bytes() == 8000 - 5000 + 1200


def test_without_a_limit_the_machine_decides(groups):
    assert memory.free_bytes() == 100 * GIB


@on_linux
@pytest.mark.parametrize(("kind", "measure"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_ulimit_counts_less_what_is_in_use(groups, kind, measure):
    import resource

    earlier = resource.getrlimit(getattr(resource, kind))
    in_use = getattr(psutil.Process().memory_info(), measure)
    resource.setrlimit(getattr(resource, kind), (in_use + 3 * GIB, earlier[1]))
    try:
        free = memory.free_bytes()
    finally:
        resource.setrlimit(getattr(resource, kind), earlier)
    assert 1.9 * GIB < free < 2.9 * GIB


@pytest.mark.parametrize(
    "command",
    [
        "validate -m plcom2012 -o out",
        "develop --recipe hunt -o out",
        "impute -o out.csv",
        "impute -o out.parquet",
        "plan --assume reference -o out",
    ],
)
def test_memory_that_still_runs_out_is_explained_and_leaves_nothing(run, cohort, monkeypatch, command):
    def run_out(*_):
        raise MemoryError

    monkeypatch.setattr(Imputer, "draw", run_out)
    done = run(*command.split(), "cohort.parquet")
    assert done.exit_code == 2
    assert "ran out of memory" in done.stderr or "not enough memory" in done.stderr
    assert [path.name for path in Path().iterdir()] == ["cohort.parquet"]


def test_a_record_takes_fewer_bits_only_where_no_value_changes():
    assert _in_fewest_bits(np.array([0, 1, 62, 27.5, np.nan])).itemsize == 2
    for value in (27.3, 2049, 70_000):
        assert _in_fewest_bits(np.array([1.0, value]))[1].item() == value
