"""What `validate` wrote at each site, read back: results.csv and run.json, and no person's row."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel, Field, ValidationError

from lungrisk.errors import InputError, UsageError
from lungrisk.files.targets import RECORD_FILE
from lungrisk.results.metric import declared_metrics
from lungrisk.results.result import Result
from lungrisk.validation.findings import SYNTHETIC_ENDING
from lungrisk.validation.sites import POOLED, ResultKey, SiteResult
from lungrisk.validation.sites_results_file import (
    ASK_AGAIN,
    NUMBERS,
    RESULTS_FILE,
    read_results,
    refuse_cut_digits,
    refuse_dates_for_names,
)
from lungrisk.wording import listed

# In the column `note`.
WITHHELD_NOTE, OFF_TARGET_NOTE, BETWEEN_NOTES = "withheld", "off target", "; "


class RecordedInput(BaseModel):
    file: str
    sha256: str


class RecordedModel(BaseModel):
    label: str
    definition: str | None


class RecordedCohort(BaseModel):
    cohort: str
    where: str | None = None
    models: list[str]
    # By result column. Release 0.1.0 does not write it.
    model_definitions: dict[str, RecordedModel] | None = None
    model_notes: dict[str, str] = {}
    criteria: dict[str, str]
    assumptions: dict[str, int | None] = {}


class RecordedRun(BaseModel):
    """The parts of run.json that pooling needs."""

    version: str
    inputs: list[RecordedInput]
    synthetic: bool
    options: dict[str, Any]
    cohorts: list[RecordedCohort] = Field(min_length=1)


@dataclass(frozen=True)
class SavedSite:
    name: str
    folder: Path
    run: RecordedRun
    cohort: RecordedCohort
    # Its rows of results.csv, without the column `cohort`.
    table: pl.DataFrame

    @property
    def results(self) -> list[SiteResult]:
        """A metric that this release does not know is passed over."""
        known = {metric.id: metric for metric in declared_metrics()}
        results = []
        for cells in self.table.filter(pl.col("metric").is_in(list(known))).iter_rows(named=True):
            notes = (cells["note"] or "").split(BETWEEN_NOTES)
            cells["metric"] = known[cells["metric"]]
            key = ResultKey._make(cells[name] for name in ResultKey._fields)
            estimate, se, low, high, p = (math.nan if cells[name] is None else cells[name] for name in NUMBERS)
            result = Result(estimate, se, low, high, p, cells["n"], cells["events"], is_withheld=WITHHELD_NOTE in notes)
            results.append(SiteResult(key, result, OFF_TARGET_NOTE in notes))
        return results

    @property
    def results_digest(self) -> str:
        return hashlib.sha256(self.table.write_csv().encode()).hexdigest()


def read_sites(folders: Sequence[Path]) -> list[SavedSite]:
    sites = [site for folder in folders for site in _sites_in(folder)]
    if len(sites) < 2:
        raise UsageError("Pooling needs two sites or more. Give the folder that `lungrisk validate` wrote at each.")
    return _named_apart(sites)


def verb_that_wrote(record: Mapping[str, Any]) -> str:
    if "recipe" in record:
        return "recalibrate" if record["recipe"] == "recalibrate" else "develop"
    if "sites" in record:
        return "pool"
    if "strategies" in record:
        return "plan"
    if "variants" in record:
        return "run"
    return "select" if "decisions" in record else "validate"


def _sites_in(folder: Path) -> list[SavedSite]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that `lungrisk validate` wrote at each site.")
    run = _read_record(folder / RECORD_FILE)
    table = _results_of(run, folder)
    has_several = len(run.cohorts) > 1
    # The first of several is their combination.
    cohorts = run.cohorts[1:] if has_several else run.cohorts
    return [
        SavedSite(
            name=cohort.cohort.removesuffix(SYNTHETIC_ENDING) if has_several else folder.resolve().name,
            folder=folder,
            run=run,
            cohort=cohort,
            table=table.filter(pl.col("cohort") == cohort.cohort.strip()).drop("cohort"),
        )
        for cohort in cohorts
    ]


def _read_record(path: Path) -> RecordedRun:
    try:
        record = json.loads(path.read_bytes())
        writer = verb_that_wrote(record) if isinstance(record, dict) else "validate"
        if writer != "validate":
            raise UsageError(
                f"{path.parent} holds the results of `lungrisk {writer}`. Give `pool` the folders of `validate`."
            )
        return RecordedRun.model_validate(record)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {ASK_AGAIN}") from None
    except (ValidationError, json.JSONDecodeError, UnicodeDecodeError):
        raise InputError(f"{path} is not the record of a validation. {ASK_AGAIN}") from None


def _results_of(run: RecordedRun, folder: Path) -> pl.DataFrame:
    path = folder / RESULTS_FILE
    table = read_results(path)
    recorded = {cohort.cohort.strip() for cohort in run.cohorts}
    if table.is_empty():
        raise InputError(f"{path} has no results. {ASK_AGAIN}")
    for cohort in table["cohort"].unique(maintain_order=True):
        if cohort not in recorded and cohort.removesuffix(SYNTHETIC_ENDING) != POOLED:
            raise InputError(
                f'{path} has the cohort "{cohort}", but {RECORD_FILE} has {listed(sorted(recorded))}. They are not of '
                f"one run, or a spreadsheet has taken the name for a date or a number. {ASK_AGAIN}"
            )
    refuse_dates_for_names(table, {rule for cohort in run.cohorts for rule in cohort.criteria}, path)
    refuse_cut_digits(table, path, has_min_cell=bool(run.options.get("min_cell")))
    return table


def _named_apart(sites: list[SavedSite]) -> list[SavedSite]:
    """Where two names are the same, the folders above tell them apart, or else numbers."""

    def in_its_folder(site: SavedSite) -> str:
        folder = site.folder.resolve()
        above = folder if len(site.run.cohorts) > 1 else folder.parent
        return f"{above.name} {site.name}".strip()

    taken = Counter([POOLED, *(site.name for site in sites)])
    names = [in_its_folder(site) if taken[site.name] > 1 else site.name for site in sites]
    taken = Counter([POOLED, *names])
    names = [f"{name} {number}" if taken[name] > 1 else name for number, name in enumerate(names, 1)]
    return [replace(site, name=name) for site, name in zip(sites, names, strict=True)]
