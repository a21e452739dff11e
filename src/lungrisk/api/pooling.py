"""The verb `pool`, and its result."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import polars as pl

from lungrisk.api.calls import checked_call
from lungrisk.api.options import FilePath, Names, as_path, figure_formats, table_formats
from lungrisk.api.results import ResultWithReport
from lungrisk.api.study_writing import VerbCall
from lungrisk.errors import InputError, UsageError
from lungrisk.files.targets import RECORD_FILE
from lungrisk.report.record import InputFile, Run, check_report_folder
from lungrisk.report.sites_report import PoolReport
from lungrisk.validation.sites import pool_sites
from lungrisk.validation.sites_agreement import refuse_unlike_sites
from lungrisk.validation.sites_folders import read_sites
from lungrisk.validation.sites_results_file import RESULTS_FILE

_MAY_WRITE = r"results\.csv|tables/pooled\.csv|figures/forest_\w+\.(svg|pdf|png)"


class Pooling(ResultWithReport):
    """The result of `pool`. Print it for the main pooled results; a notebook shows the whole report."""

    def __init__(self, report: PoolReport, call: VerbCall) -> None:
        super().__init__(call, report.run, as_pandas=False)
        self._report = report

    @property
    def results(self) -> pl.DataFrame:
        """The pooled results and then each site's, as in `results.csv`."""
        return self._report.results

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """The tables of the report, by the names they have in `tables/`."""
        return self._report.tables

    def __repr__(self) -> str:
        return self._report.summary()

    def _make_files(self) -> dict[str, bytes]:
        return self._report.files()


@checked_call
def pool(
    folders: FilePath | Iterable[FilePath],
    *,
    output: FilePath | None = None,
    figures: Names = None,
    tables: Names = None,
) -> Pooling:
    """Pool the results of `validate` at several sites, by random-effects meta-analysis.

    Only `results.csv` and `run.json` are read from each of `folders`. The options are those of `lungrisk pool`. With
    `output`, the result is also saved to that folder.
    """
    paths = _folder_paths(folders)
    of_figures, of_tables = figure_formats(figures), table_formats(tables)
    call = VerbCall.of(pool, {**locals(), "folders": paths})
    if output is not None:
        may_write = "|".join([_MAY_WRITE, *(rf"tables\.{ending}" for ending in of_tables)])
        check_report_folder(as_path(output), "pool", may_write)
        call.check_folder(as_path(output))
    sites = read_sites(paths)
    refuse_unlike_sites(sites)
    pooled = pool_sites({site.name: site.results for site in sites})
    inputs = tuple(InputFile.of(folder / name) for folder in paths for name in (RESULTS_FILE, RECORD_FILE))
    report = PoolReport(sites, pooled, Run(inputs, {}, of_figures, of_tables))
    if not report.view.analyses:
        raise InputError(
            "No two sites give an AUC for the same model, population, outcome and horizon. "
            "Run `validate` with the same -m, --outcome and --horizon at every site."
        )
    result = Pooling(report, call)
    if output is not None:
        result.save(output)
    return result


def _folder_paths(folders: FilePath | Iterable[FilePath]) -> list[Path]:
    given = [folders] if isinstance(folders, str | PathLike) or not isinstance(folders, Iterable) else list(folders)
    if not all(isinstance(folder, str | PathLike) for folder in given):
        raise UsageError("`pool` takes the paths of folders. Save each validation first, with `output=` or `save`.")
    return list(map(as_path, given))
