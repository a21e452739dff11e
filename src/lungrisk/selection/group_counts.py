"""The decisions by the values of one variable or column, or of several that are crossed."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import polars as pl

from lungrisk.arrays import Bools, Indices
from lungrisk.cohorts.groups import CROSS, VariableOrColumn, as_numbers, refuse_many_combinations, split_into_levels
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

    # Several are crossed. Each has a column of `counts`.
    by: tuple[VariableOrColumn, ...]
    counts: pl.DataFrame = field(default_factory=pl.DataFrame)
    rounded: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return CROSS.join(part.name for part in self.by)

    @property
    def _parts(self) -> dict[str, VariableOrColumn]:
        """By their columns in `counts`."""
        return {f"value_{place}": part for place, part in enumerate(self.by)}

    def add(self, plan: Plan, prepared: Prepared, decisions: Indices, is_of_screening_age: Bools) -> None:
        batch = pl.DataFrame({"decision": decisions, "is_of_screening_age": is_of_screening_age})
        batch = batch.with_columns(people=pl.lit(1, pl.Int64))
        batch = batch.with_columns(_cells(part, prepared).alias(column) for column, part in self._parts.items())
        # Counting the cells first leaves few of them to be read as words.
        batch = _summed(batch)
        for column, part in self._parts.items():
            if not part.is_variable:
                words = as_words(batch[column], plan.mapping.styles.get(part.name, PLAIN))
                batch = batch.with_columns(words.alias(column))
            if column in self.rounded:
                batch = batch.with_columns(_rounded(part, batch[column]))
        self.counts = _summed(pl.concat([self.counts, batch], how="diagonal"))
        for column, part in self._parts.items():
            if column not in self.rounded and self.counts.height > MOST_LEVELS:
                self._limit_values(column, part)

    def _limit_values(self, column: str, part: VariableOrColumn) -> None:
        distinct = self.counts[column].unique()
        if not part.is_variable and as_numbers(distinct) is None:
            # Too many words are refused as soon as they are seen.
            split_into_levels(part.name, distinct)
        elif len(distinct) > _MOST_EXACT_VALUES:
            self.counts = _summed(self.counts.with_columns(_rounded(part, self.counts[column])))
            self.rounded.add(column)

    def by_level(self, *, only_screening_age: bool = False) -> dict[str, Counter[str]]:
        """The decisions in each level that has anyone, in the order of the levels. Quarters are those of everyone."""
        if self.counts.is_empty():
            return {}
        people = self.counts["people"].to_numpy().astype(float)
        by_level, labels = self.counts, {}
        for column, part in self._parts.items():
            labels[column], levels = split_into_levels(part.name, self.counts[column], people)
            by_level = by_level.with_columns(pl.Series(column, levels))
        by_level = _summed(by_level).sort(list(labels))
        if len(self.by) > 1:
            refuse_many_combinations(self.name, by_level.n_unique(list(labels)))
        if only_screening_age:
            by_level = by_level.filter("is_of_screening_age")
        decisions = defaultdict[str, Counter[str]](Counter)
        for row in by_level.iter_rows(named=True):
            label = CROSS.join(labels[column][row[column]] for column in labels)
            decisions[label][DECISIONS[row["decision"]]] += row["people"]
        return decisions


def _cells(part: VariableOrColumn, prepared: Prepared) -> pl.Series:
    if part.is_variable:
        return pl.Series(as_observed(prepared.people, part.name, float), nan_to_null=True)
    return prepared.frame[part.name]


def _rounded(part: VariableOrColumn, values: pl.Series) -> pl.Series:
    numbers = values if part.is_variable else as_numbers(values)
    if numbers is None:
        raise UsageError(
            f"{part.name} has over {_MOST_EXACT_VALUES:,} values, which are not all numbers, and the limit for "
            f"groups is {MOST_LEVELS}. Merge some first."
        )
    return numbers.round_sig_figs(_DIGITS_OF_A_LABEL).cast(values.dtype)


def _summed(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.group_by(pl.exclude("people")).agg(pl.col("people").sum())
