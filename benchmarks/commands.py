"""Time whole commands on synthetic cohorts. Name some of `PARTS`, or none for the first three."""

import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from timing import Measured, apart, heading, lungrisk, measure, release, row

SIX = "-m plcom2012,llpv2,llpv3,bach,lcrat,lcdrat --assume reference"
RELEASE_0_1_0 = "707b8a3"
PEOPLE_FOR_R = 50_000
BESIDE_RELEASE = ("0.1.0, s", "today, s", "times as fast", "peak MiB")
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


def beside_release(folder: str, repeats: int = 3) -> Callable[[str, str], Measured]:
    """Times a command in 0.1.0 and today in turn, and prints the row of each one's fastest run."""
    old = release(RELEASE_0_1_0, folder)

    def compare(name: str, command: str) -> Measured:
        runs = [(old(command, folder), lungrisk(command, folder)) for _ in range(repeats)]
        before, now = map(min, zip(*runs, strict=True))
        times = f"{before.seconds:.1f}", f"{now.seconds:.1f}", f"{before.seconds / now.seconds:.1f}"
        row(name, *times, f"{now.mebibytes:,.0f}")
        return now

    return compare


def scoring(folder: str) -> None:
    heading("10 million people", *BESIDE_RELEASE)
    compare = beside_release(folder)
    for kind in ("parquet", "csv"):
        lungrisk(f"simulate --preset plco -n 10000000 --missing none -o 10m.{kind}", folder)
        baseline = measure([sys.executable, "-c", BASELINE, kind], folder, 3)
        run = compare(f"`score`, PLCOm2012, {kind}", f"score 10m.{kind} -m plcom2012 -c uspstf2021 -o out.{kind}")
        row(f"Polars alone: `score` takes {run.seconds / baseline.seconds:.1f} times", "", f"{baseline.seconds:.1f}")
    run = lungrisk(f"score 10m.parquet {SIX} -c uspstf2021 -o out.parquet", folder)
    row("`score`, six models, parquet", "", f"{run.seconds:.1f}", "", f"{run.mebibytes:,.0f}")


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
    heading("5 million, 30% incomplete", *BESIDE_RELEASE)
    lungrisk("simulate --preset ukb -n 5000000 --missing none -o whole.parquet", folder)
    apart(blank_some, Path(folder, "whole.parquet"), Path(folder, "5m.parquet"))
    apart(some_answers, Path(folder, "whole.parquet"), Path(folder, "answers.csv"))
    second_year = (
        "--as-of 2027-04-01 --update answers.csv --since first.parquet --exclude thin:bmi<18 --capacity 500000"
    )
    beside_release(folder)("`select -c nhs_england`", "select 5m.parquet -c nhs_england -o out.parquet")
    for name, options in {
        "with `--as-of`, and so `review_on`": "--as-of 2026-04-01 -o first.parquet",
        "with every option": f"{second_year} --chances --call-sheet calls.parquet --report page -o out.parquet",
    }.items():
        run = lungrisk(f"select 5m.parquet -c nhs_england {options}", folder)
        row(name, "", f"{run.seconds:.1f}", "", f"{run.mebibytes:,.0f}")


def validation(folder: str) -> None:
    heading("with missing values", *BESIDE_RELEASE)
    lungrisk("simulate --preset ukb -n 217000 -o ukb.parquet", folder)
    compare = beside_release(folder, repeats=1)
    compare("`validate`, six models, 217,000, 20 imputations", f"validate ukb.parquet {SIX} -o report")


def against_r(folder: str) -> None:
    heading(f"{PEOPLE_FOR_R:,} people, six models, 20 imputations", "R, s", "lungrisk, s", "times as fast")
    lungrisk(f"simulate --preset ukb -n {PEOPLE_FOR_R} -o ukb.csv", folder)
    script = str(Path(__file__).with_name("validation.R").resolve())
    # At the horizons that `validate` gives them.
    models = "-m plcom2012,llpv2,llpv3,bach@6,lcrat@6,lcdrat@6 --assume reference"
    in_r = measure(["Rscript", script, "ukb.csv", "20", sys.executable, *models.split()], folder)
    seconds_in_r = in_r.seconds - float(in_r.output)
    ours = lungrisk(f"validate ukb.csv {SIX} -o report", folder)
    aucs = pl.read_csv(Path(folder, "report/tables/ranking.csv")).join(
        pl.read_csv(Path(folder, "r_results.csv")), on=["outcome", "model"]
    )
    # The two draw other values, and R's are not kept consistent with one another.
    if aucs.height != 12 or (aucs["auc"] - aucs["auc_right"]).abs().max() > 0.01:
        sys.exit(f"The AUCs differ: {aucs.select('outcome', 'model', 'auc', 'auc_right').rows()}")
    row("mice and riskRegression", f"{seconds_in_r:.0f}", f"{ours.seconds:.1f}", f"{seconds_in_r / ours.seconds:.0f}")


def growth(folder: str) -> None:
    heading("from a million people to ten million", "1 million, s", "10 million, s", "× time", "MiB", "× memory")
    for command in (
        "simulate --preset plco -n {0} -o {0}.parquet",
        "check {0}.parquet",
        "score {0}.parquet -m plcom2012,bach --assume reference -o out.parquet",
        "select {0}.parquet -c nhs_england -o out.parquet",
        "impute {0}.parquet --imputations 2 -o out.parquet",
        "validate {0}.parquet -m plcom2012,bach --assume reference --imputations 2 -o report",
        "recalibrate {0}.parquet -m plcom2012 --missing complete -o recalibrated",
        "develop {0}.parquet --recipe cox --predictors age,sex,pack_years -m plcom2012 --imputations 2 -o model",
        "plan {0}.parquet --match lcdrat --assume reference --imputations 2 -o plan",
    ):
        small, large = (lungrisk(command.format(size), folder) for size in (1_000_000, 10_000_000))
        times = f"{small.seconds:.1f}", f"{large.seconds:.0f}", f"{large.seconds / small.seconds:.1f}"
        row(f"`{command.split()[0]}`", *times, f"{large.mebibytes:,.0f}", f"{large.mebibytes / small.mebibytes:.1f}")


def national(folder: str) -> None:
    heading("19.67 million ever-smokers, with missing values", "minutes", "peak GiB")
    lungrisk(f"simulate --preset plco -n {NATION} -o nation.parquet", folder)
    run = lungrisk(f"validate nation.parquet {SIX} --imputations 5 -o report", folder)
    studied = pl.read_csv(Path(folder, "report/tables/ranking.csv"))["n"].min()
    name = f"`validate`, six models, 5 imputations, {studied:,} scored by all"
    row(name, f"{run.seconds / 60:.1f}", f"{run.mebibytes / 1024:.1f}")


def national_model(folder: str) -> None:
    heading("19.67 million people, with missing values", "minutes", "peak GiB")
    lungrisk(f"simulate --preset qresearch -n {NATION} --missing mcar -o nation.parquet", folder)
    run = lungrisk("develop nation.parquet --recipe canpredict -o model", folder)
    row("`develop --recipe canpredict`, 5 imputations", f"{run.seconds / 60:.1f}", f"{run.mebibytes / 1024:.1f}")


PARTS = {part.__name__: part for part in (scoring, programme, validation, against_r, growth, national, national_model)}

if __name__ == "__main__":
    for name in sys.argv[1:] or list(PARTS)[:3]:
        with TemporaryDirectory() as scratch:
            PARTS[name](scratch)
