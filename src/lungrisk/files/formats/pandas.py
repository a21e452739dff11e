"""pandas frames, converted column by column through NumPy, so that pyarrow is not needed."""

import sys
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
import polars as pl

from lungrisk.files.table import usable_names

if TYPE_CHECKING:
    import pandas as pd

# R's NA among integers, which reticulate and rpy2 hand over as a number.
_R_INTEGER_NA = -(2**31)


def is_pandas(data: object) -> "TypeGuard[pd.DataFrame]":
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def from_pandas(frame: "pd.DataFrame", name: str) -> pl.DataFrame:
    names = usable_names([str(column) for column in frame.columns], name)
    return pl.DataFrame({column: _series(frame.iloc[:, place]) for place, column in enumerate(names)})


def _series(column: "pd.Series[Any]") -> pl.Series:
    gaps = column.isna().to_numpy()
    if column.dtype.kind in "biuf":
        numpy_type: Any = getattr(column.dtype, "numpy_dtype", getattr(column.dtype, "subtype", column.dtype))
        values = column.to_numpy(dtype=numpy_type, na_value=numpy_type.type(0))
        return pl.Series(values).set(pl.Series(gaps | (values == np.int64(_R_INTEGER_NA))), None)
    if column.dtype.kind == "m":
        return pl.Series(column.to_numpy().astype("timedelta64[us]"))
    try:
        codes, distinct = column.factorize()
    except TypeError:
        codes, distinct = column.astype(str).factorize()
    words = pl.Series([*map(str, distinct), None], dtype=pl.String).replace(str(_R_INTEGER_NA), None)
    return words.gather(np.where(gaps, len(distinct), codes))


def to_pandas(frame: pl.DataFrame) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame({column.name: column.to_numpy() for column in frame})
