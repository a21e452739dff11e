"""Time the statistics beside other packages, each in a process of its own, and check that they agree."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import apart, heading, measure, row

import lungrisk

HERE = Path(__file__).resolve().parent
PEOPLE, PREDICTORS = 1_000_000, 25
# By job: its name, the people, how closely the answers must agree, and the peers.
JOBS = {
    "harrell": ("Harrell's C with its SE", PEOPLE, 1e-8, ("survival", "R survival")),
    "delong": ("DeLong AUC with its SE", PEOPLE, 1e-8, ("R pROC",)),
    # That package's SE overflows above 46,000 people, so only the AUC is compared.
    "censored": ("censored AUC with its SE", PEOPLE, 1e-8, ("R riskRegression",)),
    "curve": ("decision curve, 50 thresholds", 100_000, 1e-8, ("dcurves",)),
    "cox": ("Cox, 25 predictors", PEOPLE, 1e-5, ("R survival", "survival", "lifelines")),
    "robust": ("Cox with strata, weights and clusters", PEOPLE, 1e-5, ("survival",)),
    # Draws are random, so it is the means of the imputed values that must agree.
    "impute": ("imputing 4 variables, 2 sets of 10 cycles", 100_000, 0.02, ("R mice", "statsmodels")),
}


def write_cohort(folder: Path) -> None:
    """About 1% have the event and 9% die first. Times are whole days, and follow-up ends at 2,190."""
    random = np.random.default_rng(1)
    x = random.standard_normal((PREDICTORS, PEOPLE))
    hazard = np.exp(np.linspace(-0.3, 0.3, PREDICTORS) @ x)
    ends = np.ceil(
        [random.exponential(250_000 / hazard), random.exponential(19_000, PEOPLE), random.uniform(0, 6000, PEOPLE)]
    )
    time = np.minimum(ends.min(axis=0), 2191)
    status = np.where((ends[0] == time) & (time < 2191), 1, 2 * ((ends[1] == time) & (time < 2191)))
    design = (random.uniform(0.5, 2, PEOPLE), random.integers(2, size=PEOPLE), random.integers(1200, size=PEOPLE))
    np.vstack([time, status, -np.expm1(-hazard / 114), *design, x]).T.tofile(folder / "cohort.bin")

    gappy = ["bmi", "cigarettes_per_day", "townsend", "indoor_smoke_hours"]
    rows = lungrisk.simulate("ukb", 100_000, missing="none").select("age", "sex", "copd", "asthma", *gappy)
    rows.with_columns(
        rows[name].scatter(np.flatnonzero(random.random(100_000) < 0.2), None) for name in gappy
    ).write_csv(folder / "gaps.csv")


def is_installed(peer: str) -> bool:
    if not peer.startswith("R "):
        return find_spec(peer) is not None
    probe = ["Rscript", "-e", f"library({peer[2:]})"]
    return bool(shutil.which("Rscript")) and not subprocess.run(probe, capture_output=True, check=False).returncode


def run(job: str, who: str, people: int, folder: str) -> tuple[float, float, list[float]]:
    program = (
        ["Rscript", str(HERE / "peer_calls.R")]
        if who.startswith("R ")
        else [sys.executable, str(HERE / "peer_calls.py")]
    )
    done = measure([*program, job, who, str(people)], folder)
    seconds, *answer = json.loads(done.output.splitlines()[-1])
    return seconds, done.mebibytes, answer


def main() -> None:
    with TemporaryDirectory() as folder:
        apart(write_cohort, Path(folder))
        heading("job", "people", "seconds", "peak MiB", "peer", "its seconds", "its MiB", "ratio")
        for job, (name, people, tolerance, peers) in JOBS.items():
            if job not in (sys.argv[1:] or JOBS):
                continue
            seconds, memory, answer = run(job, "lungrisk", people, folder)
            our_cells = [name, f"{people:,}", f"{seconds:.3f}", f"{memory:,.0f}"]
            for peer in peers:
                if not is_installed(peer):
                    row(*our_cells, peer, "not installed", "", "")
                    continue
                theirs, their_memory, their_answer = run(job, peer, people, folder)
                np.testing.assert_allclose(
                    answer[: len(their_answer)], their_answer, rtol=tolerance, atol=1e-12, err_msg=f"{job}, {peer}"
                )
                row(*our_cells, peer, f"{theirs:.2f}", f"{their_memory:,.0f}", f"{theirs / seconds:.1f}")
                our_cells = [""] * 4


if __name__ == "__main__":
    main()
