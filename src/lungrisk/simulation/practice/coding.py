"""The codes that the practice uses, and the compact form in which its events are held. Days count from 1970."""

from enum import IntEnum
from functools import cache
from importlib.resources import files

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lungrisk.arrays import Floats, Indices
from lungrisk.people.dates import read_date

# `code` and `answer` are rows of `practice_codes()`, and `unit` is a place in UNITS.
EVENT = np.dtype(
    [("id", "u4"), ("day", "i4"), ("value", "f4"), ("dating", "u1"), ("code", "u1"), ("answer", "u1"), ("unit", "u1")]
)
Events = NDArray[np.void]
NO_ANSWER = 255
UNITS = (None, "/d", "a", "kg/m2", "kg", "[lb_av]", "cm", "m", "mm[Hg]", "/min", "mg/dL", "g/dL", "%")
# The practice changed from Read version 2 to SNOMED CT.
_LAST_DAY_OF_READ = read_date("2018-03-31")


class Dating(IntEnum):
    """How much of an event's date was written down."""

    DAY = 0
    MONTH = 1
    YEAR = 2
    NONE = 3


@cache
def practice_codes() -> pl.DataFrame:
    """One row for each code, with the `kind` of thing that it records. It is apart from `extract`'s code lists."""
    table = files(__package__).joinpath("codes.csv").read_bytes()
    return pl.read_csv(table, schema_overrides={"code": pl.String, "mean": pl.Float64, "sd": pl.Float64})


@cache
def codes_of(kind: str) -> Indices:
    return np.flatnonzero((practice_codes()["kind"] == kind).to_numpy())


def choose_codes(kind: str, days: Floats, random: np.random.Generator) -> Indices:
    """Any code of that kind from the systems in use on each day."""
    codes = codes_of(kind)
    systems = practice_codes()["system"].to_numpy()[codes]
    newer = codes[systems != "read2"]
    older = codes[systems != "snomed"] if "read2" in systems else newer
    return np.where(days <= _LAST_DAY_OF_READ, random.choice(older, days.size), random.choice(newer, days.size))


def coded_events(
    ids: Indices,
    days: Floats,
    codes: Indices,
    *,
    value: Floats | float = np.nan,
    unit: str | None = None,
    dating: Indices | Dating = Dating.DAY,
) -> Events:
    events = np.zeros(ids.size, EVENT)
    events["id"] = ids
    events["day"] = days
    events["code"] = codes
    events["answer"] = NO_ANSWER
    events["value"] = value
    events["unit"] = UNITS.index(unit)
    events["dating"] = dating
    return events
