"""Hold the memory check's estimate against each job's measured peak. Linux or macOS.

    python benchmarks/memory.py PEOPLE [JOB ...]

An estimate must not be below the peak. From a few million people, it should be within about 1.25 times that.
"""

import atexit
import sys
from tempfile import TemporaryDirectory

from timing import heading, lungrisk, measure, row

SIX = "-m plcom2012,llpv2,llpv3,bach,lcrat,lcdrat --assume reference"
SWEEP = "lcrat@5=" + ",".join(str(thousandths / 1000) for thousandths in range(5, 45))
# By name: the preset that is simulated, and the command.
JOBS = {
    "validate": ("plco", f"validate {SIX} --imputations 2"),
    "validate-gaps": ("ukb", f"validate {SIX} --imputations 2"),
    "validate-one": ("plco", "validate -m plcom2012 --outcome lung_cancer --missing complete"),
    "validate-population": ("qresearch", "validate -m llpv2,llpv3 --assume reference --imputations 2"),
    "validate-weights": ("plco", "validate -m plcom2012,bach --assume reference --weights age --missing complete"),
    "validate-horizons": ("plco", "validate -m plcom2012,bach --assume reference --horizon 3,6 --missing complete"),
    "cox": ("plco", "develop --recipe cox --predictors age,sex,pack_years,bmi,race -m plcom2012 --imputations 2"),
    "hunt": ("plco", "develop --recipe hunt --imputations 2"),
    "canpredict": ("qresearch", "develop --recipe canpredict"),
    "knoke": ("plco", "develop --recipe knoke --imputations 2"),
    "tsce": ("plco", "develop --recipe tsce --imputations 2"),
    "owl": ("plco", "develop --recipe owl --no-tune"),
    "recalibrate": ("plco", "recalibrate -m plcom2012 --imputations 2"),
    "impute": ("plco", "impute --imputations 2"),
    "impute-study": ("plco", f"impute {SIX} --imputations 2"),
    "plan": ("plco", "plan --assume reference --imputations 2"),
    "plan-sweep": ("plco", f"plan --assume reference --imputations 2 --sweep {SWEEP}"),
}
AS_CHILD = "--run"


def run_and_print_estimate() -> None:
    """The command in this process. Its last line is the estimate in MiB, with what was in use when that was made."""
    import psutil

    from lungrisk import cli
    from lungrisk.cohorts import gather

    estimates = []
    people_to_fit, check = gather._people_to_fit, gather.Budget.check
    in_use = {}

    def noting_use(table, plan, budget):
        in_use[budget] = psutil.Process().memory_info().rss
        estimates.append(0)
        return people_to_fit(table, plan, budget)

    def noting_estimate(budget, so_far, people):
        estimates[-1] = (in_use[budget] + budget.needed(so_far)) / 2**20
        check(budget, so_far, people)

    gather._people_to_fit, gather.Budget.check = noting_use, noting_estimate
    del sys.argv[1]
    # A new model is judged after its fit, when a second estimate would come too late to count.
    atexit.register(lambda: print(max(estimates if sys.argv[1] == "validate" else estimates[:1], default=0)))
    cli.run()


def compare(people: int, names: list[str], folder: str) -> None:
    for preset in dict.fromkeys(JOBS[name][0] for name in names):
        lungrisk(f"simulate --preset {preset} -n {people} -o {preset}.parquet", folder)
    heading(f"{people:,} people", "seconds", "peak MiB", "estimate MiB", "ratio")
    for name in names:
        preset, command = JOBS[name]
        output = f"{name}.parquet" if command.startswith("impute") else name
        run = measure([sys.executable, __file__, AS_CHILD, *command.split(), f"{preset}.parquet", "-o", output], folder)
        estimate = float(run.output.splitlines()[-1])
        row(name, f"{run.seconds:.0f}", f"{run.mebibytes:,.0f}", f"{estimate:,.0f}", f"{estimate / run.mebibytes:.2f}")


if __name__ == "__main__":
    if sys.argv[1:2] == [AS_CHILD]:
        run_and_print_estimate()
    elif len(sys.argv) < 2 or not JOBS.keys() >= set(sys.argv[2:]):
        sys.exit(f"{__doc__}\nThe jobs are {', '.join(JOBS)}.")
    else:
        with TemporaryDirectory() as scratch:
            compare(int(sys.argv[1]), sys.argv[2:] or list(JOBS), scratch)
