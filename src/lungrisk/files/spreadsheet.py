"""Keep a user's text from becoming a formula when a spreadsheet opens a CSV file."""

import re
from typing import TypeVar

import polars as pl
import polars.selectors as cs

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

_FORMULA = r"^(\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])"
_NUMBER = r"^\s*[+-]?([0-9]*[.,]?[0-9]*|([0-9]+[.,]?[0-9]*|\.[0-9]+)[eE][+-]?[0-9]+)\s*$"


def as_inert(frame: Frame) -> Frame:
    """Such text, in a cell or the header, gets an apostrophe before it. A number is left as it is."""
    text = (cs.string() | cs.categorical() | cs.enum()).cast(pl.String)
    # Polars skips a branch that no cell of a batch takes, which spares most text the second search.
    unless_a_number = pl.when(text.str.contains(_NUMBER)).then(text).otherwise("'" + text)
    guarded = frame.with_columns(pl.when(text.str.contains(_FORMULA)).then(unless_a_number).otherwise(text).name.keep())
    return guarded.rename(
        lambda name: f"'{name}" if re.search(_FORMULA, name) and not re.search(_NUMBER, name) else name
    )


def without_guard(texts: pl.Series) -> pl.Series:
    """The text from which `as_inert` made a cell."""
    is_guarded = texts.str.starts_with("'")
    if not is_guarded.any():
        return texts
    unguarded = texts.str.slice(1)
    return unguarded.zip_with((is_guarded & unguarded.str.contains(_FORMULA)).fill_null(False), texts)
