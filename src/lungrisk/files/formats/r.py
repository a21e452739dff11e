"""R's own files. They are read whole, and no R code in them is run."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from string import ascii_letters
from typing import Any

import numpy as np
import polars as pl

from lungrisk.errors import InputError, UsageError
from lungrisk.files.dates import look_like_midnights
from lungrisk.files.formats.codes import Codes
from lungrisk.files.formats.date_formats import SECONDS_A_DAY, AsDates, as_dates, as_times
from lungrisk.files.formats.options import ReadOptions
from lungrisk.files.formats.pandas import from_pandas, is_pandas
from lungrisk.files.labels import labelled
from lungrisk.files.table import Table
from lungrisk.wording import listed


def read_r(path: Path, name: str, options: ReadOptions) -> Table:
    try:
        import rdata
    except ImportError:
        raise UsageError(f'To read {name}, run this in lungrisk\'s folder: pip install ".[r]"') from None

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "factor": _factor,
        "ordered": _factor,
        "Date": lambda days, attributes: _labelled_vector(days, attributes, partial(as_dates, units_a_day=1)),
        "POSIXct": lambda seconds, attributes: _labelled_vector(
            seconds, attributes, partial(_times, zone=attributes.get("tzone", [""])[0])
        ),
        "integer64": _big_integers,
        "difftime": _spans,
        "haven_labelled": _labelled_vector,
        "haven_labelled_spss": _labelled_vector,
        "data.frame": _data_frame,
    }
    try:
        with warnings.catch_warnings():
            # Of a class that it does not know, such as a tibble, it rightly takes the next.
            warnings.simplefilter("ignore")
            stored = rdata.read_rds(path, constructor_dict=classes, default_encoding=options.encoding or "utf-8")
    # It has no error class of its own, and a damaged file can fail anywhere in it.
    except Exception as error:
        raise InputError(
            f"Cannot read {name}: {error or 'it is not as R saves it'}. Save the data frame again, with saveRDS."
        ) from None

    objects = stored if isinstance(stored, dict) else {options.sheet: stored}
    frames = {key: value for key, value in objects.items() if is_pandas(value)}
    asked_for = [frame for key, frame in frames.items() if options.sheet in (None, key)]
    if not frames:
        raise InputError(f"{name} holds no data frame.")
    if len(asked_for) != 1:
        raise InputError(f"Name one data frame of {name} with --sheet: {listed(map(str, frames), 'or')}.")
    (frame,) = asked_for
    return labelled(Table(from_pandas(frame, name).lazy(), name), frame.attrs["labels"])


@dataclass(frozen=True)
class _LabelledVector:
    cells: Any
    labels: Mapping[Any, Any]


def _labelled_vector(stored: Any, attributes: Mapping[str, Any], dates: AsDates | None = None) -> _LabelledVector:
    """A vector with what haven keeps of Stata, SAS and SPSS: labels, tagged NAs and user-missing values."""
    named: Any = attributes.get("labels")
    labels = {}
    # The names of R's vector become its coordinates.
    if hasattr(named, "dims"):
        pairs = zip(_series(named.values), _tags(named.values), named[named.dims[0]].values, strict=True)
        labels = {f".{tag}" if tag else code: label for code, tag, label in pairs if tag or code is not None}
    missing = [(code, code) for code in _series(attributes.get("na_values", []))]
    if "na_range" in attributes:
        missing.append(tuple(_series(attributes["na_range"])))
    codes = Codes(labels, tuple(missing))
    values, tags = _series(stored), _tags(stored)
    if not dates and not missing and not tags.count():
        return _LabelledVector(stored, labels)
    return _LabelledVector(codes.text(values, tags, dates).to_numpy(), codes.labels_by_text)


def _series(vector: Any) -> pl.Series:
    values = np.ma.asarray(vector)
    if values.dtype.kind in "biuf":
        return pl.Series(np.ma.filled(values.astype(float), np.nan), nan_to_null=True)
    return pl.Series(values.tolist(), dtype=pl.String)


def _tags(vector: Any) -> pl.Series:
    """haven keeps the letter of a tagged NA in the fifth lowest byte of the float."""
    values = np.asarray(vector)
    if values.dtype != np.float64:
        return pl.Series(dtype=pl.String).extend_constant(None, len(values))
    letters = pl.Series(np.where(np.isnan(values), (values.view(np.int64) >> 32) & 0xFF, 0))
    return letters.replace_strict({ord(letter): letter for letter in f"{ascii_letters}_"}, default=None)


def _factor(places: Any, attributes: Mapping[str, Any]) -> Any:
    """Not a pandas category, which cannot have NA as a level."""
    return _series(attributes["levels"]).cast(pl.String).gather(_series(places).cast(pl.Int64) - 1).to_numpy()


def _times(seconds: pl.Series, zone: str | None) -> pl.Series:
    """With no zone of their own, R shows times in that of the machine, which need not be where they were saved."""
    instants = as_times(seconds, units_a_day=SECONDS_A_DAY).dt.replace_time_zone("UTC")
    if zone:
        return instants.dt.convert_time_zone(zone)
    # Windows cannot place a time before 1970.
    with suppress(OSError, ValueError, OverflowError):
        local = pl.Series([time and time.astimezone().replace(tzinfo=None) for time in instants], dtype=pl.Datetime)
        if (local.dt.truncate("1d") == local).all() or not look_like_midnights(instants.dt.time()):
            return local
    return instants


def _spans(values: Any, attributes: Mapping[str, Any]) -> Any:
    import pandas as pd

    seconds = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}[attributes["units"][0]]
    return pd.to_timedelta(np.ma.filled(np.ma.asarray(values).astype(float), np.nan) * seconds, unit="s")


def _big_integers(stored: Any, attributes: Mapping[str, Any]) -> Any:
    """bit64 keeps each integer in the bits of a float, and the lowest one means NA."""
    import pandas as pd

    values = np.ma.getdata(stored).view(np.int64)
    return pd.arrays.IntegerArray(values, values == np.iinfo(np.int64).min)


def _data_frame(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> Any:
    from rdata.conversion import dataframe_constructor

    plain: dict[str, Any] = {}
    labels = {}
    for name, column in columns.items():
        if isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype == np.float64:
            column = _labelled_vector(column, {})
        if isinstance(column, _LabelledVector):
            plain[name], labels[str(name)] = column.cells, column.labels
        elif getattr(column, "ndim", 1) == 2:
            # A matrix, as `scale` gives. Its columns are numbered as R prints them.
            parts = np.asarray(column).T
            plain |= {f"{name}.{number}" if len(parts) > 1 else name: part for number, part in enumerate(parts, 1)}
        else:
            plain[name] = column
    frame = dataframe_constructor(plain, attributes)
    frame.attrs["labels"] = labels
    return frame
