"""The people of a file who have gaps, kept so that they can be completed again and again."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Indices
from lungrisk.cohorts.cohort import NoteCounts
from lungrisk.cohorts.imputation.chain import Values
from lungrisk.cohorts.imputation.histories import asked_of, complete
from lungrisk.cohorts.imputation.ranges import without_top_codes
from lungrisk.expressions.tree import column_of
from lungrisk.files.mapping import file_references
from lungrisk.files.table import ROW
from lungrisk.people.batch import People
from lungrisk.people.vocabulary import NOT_PREDICTORS
from lungrisk.scoring.plan import Plan, Prepared


def as_observed(people: People, name: str, kind: type = np.float32) -> Values:
    """An assumed value is no evidence."""
    return np.where(people.marked(name, "assumed"), np.nan, people[name]).astype(kind)


def have_gaps(people: People, names: Iterable[str]) -> Bools:
    """A top code is one. So is an assumed value, which the imputer can learn only from the record."""
    rows = np.zeros(people.size, dtype=bool)
    for name in names:
        rows |= (people.fillable(name) & asked_of(name, people.values)) | people.marked(name, "assumed", "capped")
    return rows


def _in_fewest_bits(values: Values) -> Values:
    """Most variables are flags, levels or whole years, which 16 bits hold exactly."""
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float16)
    return narrow if ((narrow == values) | np.isnan(values)).all() else values


@dataclass(frozen=True)
class Records:
    # Its values may be in fewer bits. For arithmetic, use `as_recorded`.
    prepared: Prepared
    # Of these people, among those of their file.
    places: Indices
    # What a study has counted of them as they were recorded, once it has asked.
    notes: NoteCounts = field(default_factory=dict)

    @classmethod
    def for_scoring(cls, plan: Plan, prepared: Prepared, rows: Bools) -> "Records":
        """With only what scoring them again needs."""
        columns = dict.fromkeys(map(column_of, file_references(rule.condition for rule in plan.rules)))
        unread = set(NOT_PREDICTORS).difference(name for rule in plan.rules for name in rule.variables)
        values = {name: column for name, column in prepared.people.values.items() if name not in unread}
        people = replace(prepared.people, values=values).take(rows)
        people.values = {name: _in_fewest_bits(column) for name, column in people.values.items()}
        frame = prepared.frame.select(ROW, *columns).filter(pl.Series(rows))
        return cls(replace(prepared, frame=frame, people=people), np.flatnonzero(rows))

    def as_recorded(self) -> Prepared:
        people = self.prepared.people
        values = {name: column.astype(float, copy=False) for name, column in people.values.items()}
        return replace(self.prepared, people=replace(people, values=values))

    def completed(self, plan: Plan, drawn: Mapping[str, Values]) -> Prepared:
        people = without_top_codes(self.as_recorded().people, drawn)
        # Values are held in 32 bits, and would otherwise gain digits.
        rounded = {name: np.round(values[self.places].astype(float), 4) for name, values in drawn.items()}
        complete(people, rounded, plan.assumptions)
        return replace(self.prepared, people=people)
