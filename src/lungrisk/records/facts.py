"""What the events say, once their codes are matched and their values are in lungrisk's units."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

import polars as pl

from lungrisk.arrays import Floats
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.records.events import Coding

# Besides lungrisk's own variables.
_OF_RECORDS_ONLY = ("start_date", "quit_date", "smoking_start_age", "palliative", "chest_ct")
FACT_VARIABLES = pl.Enum(list(dict.fromkeys([*VARIABLES, *_OF_RECORDS_ONLY])))
EXCLUDING_VARIABLES = ("prior_lung_cancer", "palliative", "chest_ct")

SMOKING_CLASSES = ("current", "former", "not_current", "never", "maybe_current", "ever", "hint", "unknown")
# Of a disease: it was diagnosed on that day, at some time before, or was the cause of death. `ended` is a discharge.
DISEASE_MEANINGS = ("diagnosed", "history", "cause of death", "ended")
MEANINGS = pl.Enum(list(dict.fromkeys([*SMOKING_CLASSES, *DISEASE_MEANINGS, *VARIABLES["ethnicity"].levels])))


class Skip(StrEnum):
    """Why a fact has no number."""

    NO_VALUE = "no value"
    UNREADABLE = "a value that cannot be read"
    UNKNOWN_UNIT = "an unknown or missing unit"
    OVER_FIVE_PACKS = "over 5 packs a day"


class FactNote(StrEnum):
    PARTIAL_DATE = "a partial date stands for its middle"
    SMOKING_PERIOD = "the period of an observation is taken for the years smoked"


# One event may give several facts, such as a smoking status and an amount.
FACT_SCHEMA = pl.Schema(
    {
        # The place among the patients.
        "person": pl.UInt32(),
        # Null if the date is empty, unreadable or in 9999.
        "day": pl.Int32(),
        "variable": FACT_VARIABLES,
        # Of a smoking status, a disease, `palliative`, `chest_ct` or an ethnicity. Null for a measurement.
        "meaning": MEANINGS,
        # In the variable's own unit: packs have become cigarettes. That of `start_date` or `quit_date` is a day.
        "number": pl.Float64(),
        # A band in place of a number, where either end may be open. On a smoking status it is of cigarettes a day.
        # A partial date of starting or quitting has both a number and a band.
        "low": pl.Float32(),
        "high": pl.Float32(),
        "skipped": pl.Enum(Skip),
        "note": pl.Enum(FactNote),
        # For the evidence: places in `Facts.streams` and `Facts.codings`, and the event's row or resource.
        "stream": pl.UInt16(),
        "coding": pl.UInt32(),
        "row": pl.UInt32(),
        "resource": pl.String(),
    }
)


@dataclass(frozen=True, kw_only=True)
class Facts:
    """Those of every date, in no order. What is said of a relative is already `family_lung_cancer`."""

    rows: pl.DataFrame
    streams: tuple[str, ...]
    codings: tuple[Coding, ...]
    # For each patient, the day of their first event, matched or not. NaN with none; minus infinity if one is undated.
    first_event: Floats
    # The variables that have a code in some system that the events use. For any other, no code says nothing.
    coded_variables: frozenset[str]
    # For a variable that has codes in only some of those systems: the others.
    lacking_systems: dict[str, tuple[str, ...]]
    events_read: int
    without_patient: int
    # The other events, for each stream that has any event.
    with_patient: Counter[str]
    # The events of each code, by the first coding that was tried if none matched.
    matched: Counter[Coding]
    unmatched: Counter[Coding]
