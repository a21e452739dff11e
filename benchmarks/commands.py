"""Time whole commands on synthetic cohorts. The parts are: scoring, programme, gaps, growth and national."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from timing import apart, heading, lungrisk, measure, row

SIX = "-m plcom2012,llpv2,llpv3,bach,lcrat,lcdrat --assume reference"
NATION = 19_670_000
# Polars reads what `score` reads, and writes columns like its results, with no arithmetic.
BASELINE = """
import sys, polars as pl
from lungrisk.people.vocabulary import OUTCOME_VARIABLES, VARIABLES
kind = sys.argv[1]
rows = getattr(pl, "scan_" + kind)("10m." + kind)
read = [name for name in rows.collect_schema() if name in VARIABLES and name not in OUTCOME_VARIABLES]
note = pl.when(pl.all_horizontal(pl.col(read).is_null())).then(pl.lit(""))
getattr(rows.select("id", "bmi", note.alias("note"), "smoking_status"), "sink_" + kind)("out." + kind)
"""


def scoring(folder: str) -> None:
    heading("10 million people", "seconds", "peak MiB", "rows a second", "× Polars alone")
    for kind in ("parquet", "csv"):
        lungrisk(f"simulate --preset plco -n 10000000 --missing none -o 10m.{kind}", folder)
        baseline = measure([sys.executable, "-c", BASELINE, kind], folder, 2)
        for name, models in {"PLCOm2012": "-m plcom2012", "six models": SIX}.items():
            run = lungrisk(f"score 10m.{kind} {models} -c uspstf2021 -o out.{kind}", folder, 2)
            ratio = "" if models == SIX else f"{run.seconds / baseline.seconds:.1f}"
            row(
                f"`score`, {name}, {kind}",
                f"{run.seconds:.1f}",
                f"{run.mebibytes:,.0f}",
                f"{1e7 / run.seconds:,.0f}",
                ratio,
            )


def blank_some(source: Path, target: Path) -> None:
    """Of every hundred people, 30 lack something: from one input to the whole smoking history and more."""
    lacking = {
        ("cigarettes_per_day", "pack_years"): (0, 20),
        ("smoking_years", "smoking_start_age"): (14, 20),
        ("bmi", "height", "weight"): (18, 25),
        ("education",): (23, 28),
        ("asbestos",): (27, 30),
    }
    place, rows = pl.int_range(pl.len()) % 100, pl.scan_parquet(source)
    for names, ends in lacking.items():
        columns = pl.selectors.by_name(*names, require_all=False)
        rows = rows.with_columns(pl.when(~place.is_between(*ends, closed="left")).then(columns))
    rows.sink_parquet(target)


def some_answers(source: Path, target: Path) -> None:
    """For a third of those who lack something."""
    rows = pl.scan_parquet(source).filter(pl.int_range(pl.len()) % 100 < 10)
    rows.select("id", "cigarettes_per_day", "smoking_years", "bmi", "education").sink_csv(target)


def programme(folder: str) -> None:
    heading("5 million, 30% incomplete", "seconds", "peak MiB")
    lungrisk("simulate --preset ukb -n 5000000 --missing none -o whole.parquet", folder)
    apart(blank_some, Path(folder, "whole.parquet"), Path(folder, "5m.parquet"))
    apart(some_answers, Path(folder, "whole.parquet"), Path(folder, "answers.csv"))
    second_year = (
        "--as-of 2027-04-01 --update answers.csv --since first.parquet --exclude thin:bmi<18 --capacity 500000"
    )
    for name, options in {
        "`select -c nhs_england`": "-o out.parquet",
        "with `--as-of`, and so `review_on`": "--as-of 2026-04-01 -o first.parquet",
        "with every option": f"{second_year} --chances --call-sheet calls.parquet --report page -o out.parquet",
    }.items():
        run = lungrisk(f"select 5m.parquet -c nhs_england {options}", folder)
        row(name, f"{run.seconds:.1f}", f"{run.mebibytes:,.0f}")


def gaps(folder: str) -> None:
    heading("with gaps", "seconds", "peak MiB")
    lungrisk("simulate --preset ukb -n 217000 -o ukb.parquet", folder)
    for name, command in {
        "`select -c nhs_england`, 217,000 who all lack two inputs": "select ukb.parquet -c nhs_england -o out.parquet",
        "`validate`, six models, 217,000, 20 imputations": f"validate ukb.parquet {SIX} -o report",
        "`demo`": "demo",
    }.items():
        run = lungrisk(command, folder)
        row(name, f"{run.seconds:.1f}", f"{run.mebibytes:,.0f}")


def growth(folder: str) -> None:
    heading("from 100,000 people to a million", "× time", "× memory")
    for command in (
        "simulate --preset plco -n {0} -o {0}.parquet",
        "check {0}.parquet",
        "score {0}.parquet -o out.parquet",
        "select {0}.parquet -c nhs_england -o out.parquet",
        "impute {0}.parquet --imputations 2 -o out.parquet",
        "validate {0}.parquet -m plcom2012,bach --assume reference --imputations 2 -o report",
        "recalibrate {0}.parquet -m plcom2012 --missing complete -o recalibrated",
        "develop {0}.parquet --recipe cox --predictors age,sex,pack_years -m plcom2012 --imputations 2 -o model",
    ):
        small, large = (lungrisk(command.format(size), folder) for size in (100_000, 1_000_000))
        row(
            f"`{command.split()[0]}`",
            f"{large.seconds / small.seconds:.1f}",
            f"{large.mebibytes / small.mebibytes:.1f}",
        )


def national(folder: str) -> None:
    heading("19.67 million people", "minutes", "peak GiB")
    for name, missing, command in (
        ("`validate`, six models, no gaps", "none", f"validate nation.parquet {SIX} -o report"),
        ("`develop --recipe canpredict`, 5 imputations", "mcar", "develop nation.parquet --recipe canpredict -o model"),
    ):
        lungrisk(f"simulate --preset qresearch -n {NATION} --missing {missing} -o nation.parquet", folder)
        run = lungrisk(command, folder)
        row(name, f"{run.seconds / 60:.1f}", f"{run.mebibytes / 1024:.1f}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("scoring", "programme", "gaps", "growth"):
        with TemporaryDirectory() as scratch:
            {function.__name__: function for function in (scoring, programme, gaps, growth, national)}[part](scratch)
