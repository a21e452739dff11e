"""The people of a file who have gaps, kept so that they can be completed again and again."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Indices
from lungrisk.cohorts.imputation.chain import Values
from lungrisk.cohorts.imputation.histories import asked_of, complete
from lungrisk.cohorts.imputation.ranges import ranges_of_gaps, without_top_codes
from lungrisk.errors import UsageError
from lungrisk.expressions.tree import column_of
from lungrisk.files.mapping import file_references
from lungrisk.files.table import ROW
from lungrisk.people.assumptions import assume
from lungrisk.people.batch import People
from lungrisk.people.reasons import Reason
from lungrisk.people.vocabulary import NOT_PREDICTORS
from lungrisk.scoring.plan import Plan, Prepared

DEFAULT_IMPUTATIONS, MOST_IMPUTATIONS = 20, 500


def check_draws(imputations: int, seed: int) -> None:
    if imputations not in range(2, MOST_IMPUTATIONS + 1):
        raise UsageError(f"--imputations must be from 2 to {MOST_IMPUTATIONS}; {DEFAULT_IMPUTATIONS} is usual.")
    if not isinstance(seed, int) or seed < 0:
        raise UsageError("--seed must be a whole number, 0 or more.")


def as_observed(people: People, name: str, kind: type = np.float32) -> Values:
    """An assumed value is no evidence."""
    return np.where(people.marked(name, "assumed"), np.nan, people[name]).astype(kind)


def have_gaps(people: People, names: Iterable[str]) -> Bools:
    """A top code is one. So is an assumed value, which the imputer can learn only from the record."""
    rows = np.zeros(people.size, dtype=bool)
    for name in names:
        rows |= (people.fillable(name) & asked_of(name, people.values)) | people.marked(name, "assumed", "capped")
    return rows


@dataclass(frozen=True)
class Records:
    prepared: Prepared
    # Of these people, among those of their file.
    places: Indices
    # What a study has counted of them as they were recorded, once it has asked.
    notes: dict[tuple[str, str, str], Counter[Reason]] = field(default_factory=dict)

    @classmethod
    def of(cls, plan: Plan, prepared: Prepared, rows: Bools) -> "Records":
        """With only what scoring them again needs."""
        columns = dict.fromkeys(map(column_of, file_references(it.condition for it in plan.rules)))
        read = {name for it in plan.rules for name in it.variables}
        values = {name: it for name, it in prepared.people.values.items() if name not in NOT_PREDICTORS or name in read}
        people = replace(prepared.people, values=values).take(rows)
        frame = prepared.frame.select(ROW, *columns).filter(pl.Series(rows))
        return cls(replace(prepared, frame=frame, people=people), np.flatnonzero(rows))

    def completed(self, plan: Plan, drawn: Mapping[str, Values]) -> Prepared:
        people = without_top_codes(self.prepared.people, drawn)
        # Values are held in 32 bits, and would otherwise gain digits.
        complete(people, {name: np.round(it[self.places].astype(float), 4) for name, it in drawn.items()})
        # An assumption may have been waiting for a value that is now known.
        assume(people, plan.assumptions)
        return replace(self.prepared, people=people)


def to_impute_from(
    observed: Mapping[str, Values], batches: Iterable[Records]
) -> tuple[dict[str, Values], dict[str, tuple[Values, Values]]]:
    """The values and the ranges of a whole cohort, with what only its records show.

    A top code becomes a gap. An assumed value fills one, unless nothing else is known of its variable.
    """
    values, ranges = dict(observed), dict[str, tuple[Values, Values]]()
    size = len(next(iter(observed.values()), ()))

    @cache
    def is_recorded(name: str) -> bool:
        return bool((~np.isnan(observed[name]) & asked_of(name, observed)).any())

    for records in batches if observed else ():
        given = records.prepared.people
        people = without_top_codes(given, observed)
        for name in observed.keys() & given.remarks.keys():
            if (differs := given.marked(name, "assumed", "capped")).any() and is_recorded(name):
                if values[name] is observed[name]:
                    values[name] = observed[name].copy()
                values[name][records.places[differs]] = people[name][differs]
        for name, ends in ranges_of_gaps(people).items():
            if name not in ranges:
                ranges[name] = (np.full(size, np.nan, np.float32), np.full(size, np.nan, np.float32))
            for of_everyone, end in zip(ranges[name], ends, strict=True):
                of_everyone[records.places] = end
    return values, ranges
