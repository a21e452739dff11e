"""The decisions by the values of one variable or column."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import polars as pl

from lungrisk.arrays import Bools, Indices
from lungrisk.cohorts.groups import VariableOrColumn, as_numbers, split_into_levels
from lungrisk.cohorts.imputation.records import as_observed
from lungrisk.errors import UsageError
from lungrisk.files.cells import as_words
from lungrisk.files.table import PLAIN
from lungrisk.people.bands import MOST_LEVELS
from lungrisk.scoring.plan import Plan, Prepared
from lungrisk.scoring.rule_bounds import DECISIONS

# A number with more values than this is counted to the digits that the label of a quarter shows.
_MOST_EXACT_VALUES = 10_000
_DIGITS_OF_A_LABEL = 4


@dataclass
class GroupCounts:
    """The people with each value and decision. Levels are made at the end, so the order of rows cannot matter."""

    by: VariableOrColumn
    counts: pl.DataFrame = field(default_factory=pl.DataFrame)
    is_rounded: bool = False

    def add(self, plan: Plan, prepared: Prepared, decisions: Indices, is_of_screening_age: Bools) -> None:
        name = self.by.name
        batch = pl.DataFrame({"decision": decisions, "is_of_screening_age": is_of_screening_age})
        batch = batch.with_columns(people=pl.lit(1, pl.Int64))
        if self.by.is_variable:
            batch = batch.with_columns(value=pl.Series(as_observed(prepared.people, name, float), nan_to_null=True))
        else:
            # Counting the cells first leaves few of them to be read as words.
            batch = _summed(batch.with_columns(value=prepared.frame[name]))
            batch = batch.with_columns(value=as_words(batch["value"], plan.mapping.styles.get(name, PLAIN)))
        if self.is_rounded:
            batch = self._rounded(batch)
        self.counts = _summed(pl.concat([self.counts, batch], how="diagonal"))
        if self.is_rounded or self.counts.height <= MOST_LEVELS:
            return
        distinct = self.counts["value"].unique()
        if not self.by.is_variable and as_numbers(distinct) is None:
            # Too many words are refused as soon as they are seen.
            split_into_levels(name, distinct)
        elif len(distinct) > _MOST_EXACT_VALUES:
            self.counts = _summed(self._rounded(self.counts))
            self.is_rounded = True

    def _rounded(self, counts: pl.DataFrame) -> pl.DataFrame:
        values = counts["value"]
        numbers = values if self.by.is_variable else as_numbers(values)
        if numbers is None:
            raise UsageError(
                f"{self.by.name} has over {_MOST_EXACT_VALUES:,} values, which are not all numbers, and the limit for "
                f"groups is {MOST_LEVELS}. Merge some first."
            )
        return counts.with_columns(value=numbers.round_sig_figs(_DIGITS_OF_A_LABEL).cast(values.dtype))

    def by_level(self, *, only_screening_age: bool = False) -> dict[str, Counter[str]]:
        """The decisions in each level that has anyone, in the order of the levels. Quarters are those of everyone."""
        if self.counts.is_empty():
            return {}
        people = self.counts["people"].to_numpy()
        labels, levels = split_into_levels(self.by.name, self.counts["value"], people.astype(float))
        by_level = self.counts.with_columns(value=levels).pipe(_summed).sort("value")
        if only_screening_age:
            by_level = by_level.filter("is_of_screening_age")
        decisions = defaultdict[str, Counter[str]](Counter)
        for level, decision, count in by_level.select("value", "decision", "people").rows():
            decisions[labels[level]][DECISIONS[decision]] += count
        return decisions


def _summed(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.group_by("value", "decision", "is_of_screening_age").agg(pl.col("people").sum())
