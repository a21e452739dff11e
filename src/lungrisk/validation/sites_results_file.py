"""A site's results.csv, which a spreadsheet or a statistics package may have saved again on its way."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import polars as pl

from lungrisk.errors import InputError
from lungrisk.files.cells import read_values
from lungrisk.files.formats.options import ReadOptions
from lungrisk.files.reading import open_table
from lungrisk.files.spreadsheet import without_guard
from lungrisk.files.table import PLAIN, Style
from lungrisk.people.variable import Variable, plain_name
from lungrisk.results import metrics
from lungrisk.wording import listed

RESULTS_FILE = "results.csv"
ASK_AGAIN = "Ask the site for its results.csv and run.json, as `lungrisk validate` wrote them."
NUMBERS = ("estimate", "se", "low", "high", "p")
_REQUIRED = {
    **dict.fromkeys(("cohort", "population", "subgroup", "model", "versus", "outcome", "metric"), pl.String),
    **dict.fromkeys(("horizon", *NUMBERS), pl.Float64),
    **dict.fromkeys(("n", "events"), pl.Int64),
}
_COLUMNS = _REQUIRED | {"imputed_min": pl.Float64, "imputed_max": pl.Float64, "note": pl.String}
_NEVER_EMPTY = ("cohort", "population", "subgroup", "metric")
# As in 01-Mar and 3/1/2026, which a spreadsheet makes of a name such as mar1.
_LIKE_A_DATE = r"^(\d{1,4}|[A-Za-z]{3})([-/.] ?(\d{1,4}|[A-Za-z]{3})){1,2}$"
# In a column as it was written, some number has more decimals than this; with --min-cell, than the second.
_FEW_DECIMALS, _FEW_DECIMALS_IF_ROUNDED = 6, 2
_FEW_STANDARD_ERRORS = 5


def read_results(path: Path) -> pl.DataFrame:
    if not path.is_file():
        raise InputError(f"{path} does not exist. {ASK_AGAIN}")
    with open_table(path, ReadOptions(known=_COLUMNS)) as file:
        cells, styles = file.frame.collect(optimizations=file.optimizations), file.styles
    headings = {plain_name(heading): heading for heading in cells.columns}
    if absent := [name for name in _REQUIRED if name not in headings]:
        raise InputError(f"{path} lacks a column of results: {listed(absent)}. {ASK_AGAIN}")
    columns = []
    for name, kind in _COLUMNS.items():
        if name not in headings:
            columns.append(pl.Series(name, [None] * cells.height, kind))
            continue
        column, style = cells[headings[name]].alias(name), styles.get(headings[name], PLAIN)
        columns.append(_labels(column, path) if kind is pl.String else _numbers(column, style, path).cast(kind))
    return pl.DataFrame(columns)


def _labels(cells: pl.Series, path: Path) -> pl.Series:
    labels = cells.str.strip_chars()
    # R writes NA for an empty cell, but a cohort may have that name.
    labels = labels.replace("" if cells.name in _NEVER_EMPTY else ["", "NA"], None)
    if cells.name in _NEVER_EMPTY and labels.has_nulls():
        raise InputError(f"{path} has a row with no {cells.name}. {ASK_AGAIN}")
    return without_guard(labels)


def _numbers(cells: pl.Series, style: Style, path: Path) -> pl.Series:
    variable = Variable(cells.name, "number", "", whole=_COLUMNS[cells.name] is pl.Int64)
    try:
        values = read_values(cells, variable, style)
    except InputError as error:
        raise InputError(f"In {path}: {error}") from None
    unreadable = cells.filter(variable.disallows(values))
    if len(unreadable):
        raise InputError(
            f'{path} has "{unreadable[0]}" among the numbers of its column {cells.name}, as when a spreadsheet has '
            f"changed their format. {ASK_AGAIN}"
        )
    return pl.Series(cells.name, values, nan_to_null=True)


def refuse_dates_for_names(results: pl.DataFrame, recorded_names: Collection[str], path: Path) -> None:
    for column in ("model", "versus", "outcome"):
        for name in results[column].filter(results[column].str.contains(_LIKE_A_DATE)).unique(maintain_order=True):
            if name not in recorded_names:
                raise InputError(
                    f'{path} has the {column} "{name}", as when a spreadsheet has taken a name for a date. {ASK_AGAIN}'
                )


def refuse_cut_digits(results: pl.DataFrame, path: Path, *, has_min_cell: bool) -> None:
    """A spreadsheet saves the digits that it shows, and a standard error cut short gives its site the wrong weight."""
    decimals = _FEW_DECIMALS_IF_ROUNDED if has_min_cell else _FEW_DECIMALS
    # Without a model's AUC, short numbers may be true: 20 of 100 people is 0.2, with a standard error of 0.04.
    if results.filter(metric=metrics.AUC.id)["se"].count():
        columns = ["estimate", "se"]
    elif not has_min_cell and results["se"].drop_nulls().n_unique() > _FEW_STANDARD_ERRORS:
        columns = ["se"]
    else:
        return
    for column in columns:
        values = results[column].drop_nulls().to_numpy()
        if np.allclose(values, values.round(decimals), rtol=1e-14, atol=0):
            raise InputError(
                f"No number in the column {column} of {path} has more than {decimals} decimals, so a spreadsheet has "
                f"cut its digits. {ASK_AGAIN}"
            )
