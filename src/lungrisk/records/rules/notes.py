"""What `records_note` can say, and why a fact is not used. They are data until the last step."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lungrisk.arrays import Bools
from lungrisk.records.facts import FactNote, Skip


class Unused(StrEnum):
    """Why the rules set a fact aside."""

    AFTER_INDEX_DATE = "a date after the index date"
    NO_INDEX_DATE = "a person with no index date, or born after it"
    UNDATED = "no usable date"
    ZERO = "an amount of zero"
    IMPOSSIBLE = "an impossible value"
    CHILDHOOD = "a measurement before age 18"
    RELAPSE = "a quit date before a later record of smoking"
    AFTER_OWN_RECORD = "a date later than its own record"


class RuleNote(StrEnum):
    NO_INDEX_DATE = "no index date, so nothing is taken from the record"
    NOT_YET_BORN = "born after the index date, so nothing is taken from the record"
    NO_BIRTH_DATE = "no usable date of birth"
    PARTIAL_BIRTH_DATE = "a partial date of birth stands for its middle"
    UNDATED_DEATH = "has died, on an unknown date"
    SEVERAL_STATUSES = "several smoking statuses on one day"
    NEVER_AFTER_SMOKING = "recorded as a never-smoker, but other records show smoking"
    NEVER_IN_DOUBT = "recorded as a never-smoker, but other records hint at smoking"
    NEVER_IN_CHILDHOOD = "recorded as a never-smoker only before age 18"
    STALE_CURRENT = "the last record of current smoking is over 2 years old"
    AMOUNT_AFTER_QUITTING = "cigarettes a day are recorded after quitting, which may mean a relapse"
    OBSERVED_SMOKING = "smoking_years_low assumes no break between records of smoking"
    AMOUNTS_DISAGREE = "the amount, years and pack-years cannot all hold, so their upper ends are open"
    YEARS_OUTLAST_QUITTING = "the years smoked do not fit before the time of quitting, so that may be later"
    START_TOO_LATE = "the start of smoking is too late for the other records, so it is left empty"
    BODY_DISAGREES = "height and weight do not fit the BMI, so they are left empty"
    ETHNICITY_TIED = "several ethnic groups are recorded as often and as lately"
    UNKNOWN_SITE = "a cancer's site is not matched, so other sites are left empty"
    OLD_LUNG_CANCER = "had lung cancer, too long ago to exclude"
    LATER_HISTORY = "a history of lung cancer, first coded after the index date, gives no date of diagnosis"
    DIAGNOSED_AT_DEATH = "lung cancer is coded only as the cause of death, so it is dated then"
    GIVEN_VALUE_DISAGREES = "a column of the patients disagrees with the events, so what they give is left empty"


class SkippedValue(NamedTuple):
    variable: str
    why: Skip | Unused

    def __str__(self) -> str:
        return f"skipped a record of {self.variable} with {self.why}"


RecordNote = RuleNote | FactNote | SkippedValue


def joined(people_by_label: Mapping[Any, Bools], separator: str, size: int) -> pl.Series:
    """For each person, the labels that apply, in words and in the order given. Null with none."""
    # People share few combinations, so each is worded once.
    texts = [""]
    text_of_person = np.zeros(size, dtype=np.intp)
    for label, applies in people_by_label.items():
        people = np.flatnonzero(applies)
        earlier = text_of_person[people]
        extended = np.flatnonzero(np.bincount(earlier))
        text_of_person[people] = len(texts) + np.searchsorted(extended, earlier)
        texts += [f"{texts[place]}{separator}{label}" if place else str(label) for place in extended]
    return pl.Series([None, *texts[1:]], dtype=pl.String).gather(text_of_person)
