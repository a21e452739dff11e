"""The verbs `simulate` and `demo`."""

from hashlib import sha256
from os import fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypedDict, Unpack, overload

import polars as pl

from lungrisk.api.calls import checked_call
from lungrisk.api.options import Day, FilePath, as_path, day_of
from lungrisk.errors import UsageError
from lungrisk.files.table_writing import check_table_target, write_blocks
from lungrisk.files.targets import RECORD_FILE, recorded_files
from lungrisk.files.writing import all_or_nothing, explained, write_bytes
from lungrisk.models.catalogue import parse_models
from lungrisk.people.dates import read_date
from lungrisk.progress import counting_rows
from lungrisk.simulation.cohort import Simulation
from lungrisk.simulation.missing import Missing
from lungrisk.simulation.presets import find_preset, presets
from lungrisk.wording import listed

if TYPE_CHECKING:
    from lungrisk.api.validation import Validation

DEFAULT_SEED = 1
PRACTICE_PRESET = "qresearch"
PRACTICE_INDEX_DATE = "2026-04-01"
EVENTS_PER_PERSON = 50
_TABLE_ENDINGS = (".csv", ".tsv", ".gz", ".parquet", ".xlsx", ".dta")
DEMO_PEOPLE = 20_000
DEMO_COHORT = "synthetic_plco.csv"


class _SimulationOptions(TypedDict, total=False):
    seed: int
    missing: Missing | None
    truth: FilePath | None
    hazard_scale: float | None
    competing_death: bool
    true_risk: float | None
    records: bool
    as_of: Day
    events_per_person: int | None
    parquet: bool


@overload
def simulate(
    preset: str | None = ..., n: int = ..., *, output: FilePath, **options: Unpack[_SimulationOptions]
) -> None: ...
@overload
def simulate(preset: str, n: int, **options: Unpack[_SimulationOptions]) -> pl.DataFrame: ...
@checked_call
def simulate(
    preset: str | None = None,
    n: int | None = None,
    *,
    seed: int = DEFAULT_SEED,
    missing: Missing | None = None,
    truth: FilePath | None = None,
    hazard_scale: float | None = None,
    competing_death: bool = True,
    true_risk: float | None = None,
    records: bool = False,
    as_of: Day = None,
    events_per_person: int | None = None,
    parquet: bool = False,
    output: FilePath | None = None,
) -> pl.DataFrame | None:
    """A made-up cohort of `n` people like a published one. The options are those of `lungrisk simulate`.

    The result is a Polars frame; with `output`, it is streamed to that file instead. With `records`, `output` is a
    folder, which gets the coded records of a general practice and the truth behind them.
    """
    if n is None:
        raise UsageError("Give the number of people, such as n=2000.")
    if not float(n).is_integer():
        raise UsageError(f"-n must be a whole number, not {n}.")
    if preset is None and not records:
        raise UsageError(f"Give --preset, which is one of {listed(presets())}; or --records, for a general practice.")
    model = None if truth is None else parse_models([fspath(truth)])[0]
    if model is not None and (model.model.outcome is None or not model.is_risk):
        raise UsageError("--truth takes a model that gives a risk, by its id or its file.")
    simulation = Simulation(
        preset=find_preset(PRACTICE_PRESET if preset is None else preset),
        size=int(n),
        seed=seed,
        missing="mcar" if missing is None else missing,
        truth=model,
        hazard_scale=hazard_scale,
        competing_death=competing_death,
        true_risk_horizon=true_risk,
    )
    if records:
        if missing is not None:
            raise UsageError("--missing does not go with --records, which has missing values of its own. Leave it out.")
        _simulate_records(simulation, as_of, events_per_person, output, parquet=parquet)
        return None
    if as_of is not None or events_per_person is not None or parquet:
        raise UsageError("--as-of, --events-per-person and --parquet are for --records. Add that, or leave them out.")
    if output is None:
        return pl.concat(simulation.blocks(), rechunk=True)
    check_table_target(as_path(output), [model.model.file] if model and model.model.file else [])
    write_blocks(counting_rows(simulation.blocks(), simulation.size), as_path(output))
    return None


def _simulate_records(
    simulation: Simulation, as_of: Day, events_per_person: int | None, output: FilePath | None, *, parquet: bool
) -> None:
    from lungrisk.simulation.practice.folder import write_practice
    from lungrisk.simulation.practice.practice import Practice

    if output is None or fspath(output) == "-" or as_path(output).suffix.lower() in _TABLE_ENDINGS:
        raise UsageError(
            "--records writes several files, so give it a folder: -o practice. For Parquet, add --parquet."
        )
    index_day = day_of("--as-of", as_of)
    practice = Practice(
        simulation=simulation,
        index_day=read_date(PRACTICE_INDEX_DATE) if index_day is None else index_day,
        events_per_person=EVENTS_PER_PERSON if events_per_person is None else events_per_person,
    )
    write_practice(practice, as_path(output), ".parquet" if parquet else ".csv")


def demo(output: FilePath = "lungrisk-demo") -> "Validation":
    """Simulate a cohort like the PLCO trial's, and compare every default model on it.

    The folder gets the report, and the cohort to try other commands on.
    """
    from lungrisk.api.validation import validate
    from lungrisk.report.record import check_report_folder, study_files

    folder = as_path(output)
    check_report_folder(folder, "validate", study_files())
    with all_or_nothing(), TemporaryDirectory(prefix="lungrisk-") as scratch:
        content = simulate("plco", DEMO_PEOPLE, seed=DEFAULT_SEED, missing="none").write_csv().encode()
        _check_demo_folder(folder, content)
        write_bytes(folder / DEMO_COHORT, content)
        # That file is not in its place until the report is.
        with explained(cohort := Path(scratch, DEMO_COHORT)):
            cohort.write_bytes(content)
        result = validate(cohort, assume="reference", seed=DEFAULT_SEED)
        result._call = result._call.with_data(folder / DEMO_COHORT)
        result.save(folder)
        return result


def _check_demo_folder(folder: Path, content: bytes) -> None:
    """The demo replaces only an earlier demo: never a real study, nor a cohort that the user has edited."""
    studied = {entry["file"]: entry["sha256"] for entry in recorded_files(folder, "inputs")}
    if (folder / RECORD_FILE).exists() and list(studied) != [DEMO_COHORT]:
        raise UsageError(f"{folder} holds the results of another study. Give `demo` another folder.")
    cohort = folder / DEMO_COHORT
    as_written = {sha256(content).hexdigest(), *studied.values()}
    if cohort.is_file() and sha256(cohort.read_bytes()).hexdigest() not in as_written:
        raise UsageError(
            f"{cohort} is not as the demo wrote it, and would be replaced. Move it, or give -o another folder."
        )
