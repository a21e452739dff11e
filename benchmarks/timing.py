"""Run a process and measure it. Linux or macOS."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from compileall import compile_dir
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryFile


@dataclass(frozen=True, order=True)
class Measured:
    seconds: float
    mebibytes: float
    output: str


def measure(arguments: list[str], folder: str, repeats: int = 1) -> Measured:
    """The fastest run, with the highest peak memory of any."""
    runs = [_once(arguments, folder) for _ in range(repeats)]
    return Measured(min(runs).seconds, max(run.mebibytes for run in runs), min(runs).output)


def _once(arguments: list[str], folder: str) -> Measured:
    with TemporaryFile("w+") as output, TemporaryFile("w+") as messages:
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(arguments, cwd=folder, stdout=output, stderr=messages).pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        messages.seek(0)
        if status:
            sys.exit(f"{' '.join(arguments)} failed:\n{messages.read()[-2000:]}")
        return Measured(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output.read())


def apart(work: Callable[..., None], *arguments: object) -> None:
    """In another process, since a child's peak memory counts what its parent held."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(work, *arguments).result()


def lungrisk(command: str, folder: str, repeats: int = 1) -> Measured:
    return measure([sys.executable, "-m", "lungrisk", *command.split()], folder, repeats)


def release(commit: str, folder: str) -> Callable[[str, str], Measured]:
    """As `lungrisk`, for that commit of this repository, with the libraries of today's environment."""
    archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
    source = str(Path(folder, "src"))
    compile_dir(source, quiet=1)
    start = ["env", f"PYTHONPATH={source}", sys.executable, "-m", "lungrisk"]
    return lambda command, folder: measure([*start, *command.split()], folder)


def heading(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n|---|{'--:|' * (len(names) - 1)}", flush=True)


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
