"""The running counts of a selection. They take the same memory however many people there are."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from lungrisk.arrays import Indices
from lungrisk.cohorts.groups import DEPRIVATION, ETHNICITY, VariableOrColumn, as_numbers, meaning_of, split_into_levels
from lungrisk.cohorts.imputation.records import as_observed
from lungrisk.errors import UsageError
from lungrisk.files.cells import as_words
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import PLAIN, Table
from lungrisk.people.bands import MOST_LEVELS
from lungrisk.scoring.plan import Plan, Prepared
from lungrisk.scoring.planning import Planned
from lungrisk.scoring.rule_bounds import DECISIONS, INVITE
from lungrisk.scoring.tally import Tally
from lungrisk.selection.chances import ChanceCounts
from lungrisk.selection.changes import ChangeCounts
from lungrisk.selection.decisions import Decided
from lungrisk.selection.run import Selected

_IN_EVERY_REPORT = (("sex",), ("age",), ETHNICITY, DEPRIVATION)
# A number with more values than this is counted to the digits that the label of a quarter shows.
_MOST_EXACT_VALUES = 10_000
_DIGITS_OF_A_LABEL = 4


@dataclass
class GroupCounts:
    """The people with each value and decision. Levels are made at the end, so the order of rows cannot matter."""

    by: VariableOrColumn
    counts: pl.DataFrame = field(default_factory=pl.DataFrame)
    is_rounded: bool = False

    def add(self, plan: Plan, prepared: Prepared, decisions: Indices) -> None:
        name = self.by.name
        if self.by.is_variable:
            batch = _one_row_each(pl.Series(as_observed(prepared.people, name, float), nan_to_null=True), decisions)
        else:
            # Counting the cells first leaves few of them to be read as words.
            batch = _summed(_one_row_each(prepared.frame[name], decisions))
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

    def by_level(self) -> dict[str, Counter[str]]:
        """The decisions in each level that has anyone, in the order of the levels."""
        if self.counts.is_empty():
            return {}
        people = self.counts["people"].to_numpy()
        labels, levels = split_into_levels(self.by.name, self.counts["value"], people.astype(float))
        by_level = self.counts.with_columns(value=levels).pipe(_summed).sort("value")
        decisions = defaultdict[str, Counter[str]](Counter)
        for level, decision, count in by_level.rows():
            decisions[labels[level]][DECISIONS[decision]] += count
        return decisions


def _one_row_each(values: pl.Series, decisions: Indices) -> pl.DataFrame:
    return pl.DataFrame({"value": values, "decision": decisions}).with_columns(people=pl.lit(1, pl.Int64))


def _summed(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.group_by("value", "decision").agg(pl.col("people").sum())


@dataclass
class QuestionCounts:
    """The people who are asked one question."""

    asked: int = 0
    asked_first: int = 0
    asked_nothing_else: int = 0
    # Each counts by the share of usual answers that would settle them.
    settled: float = 0


@dataclass
class RiskSums:
    """Of one model, among the invited for whom it has bounds."""

    people: int = 0
    low: float = 0
    high: float = 0


@dataclass
class Summary:
    tally: Tally
    groups: list[GroupCounts]
    # What `--by` names, as against the groups that every report has.
    asked_for: list[VariableOrColumn]
    decisions: Counter[str] = field(default_factory=Counter)
    decisions_on_assumptions: Counter[str] = field(default_factory=Counter)
    questions: defaultdict[str, QuestionCounts] = field(default_factory=lambda: defaultdict(QuestionCounts))
    # By result column.
    risk_sums: defaultdict[str, RiskSums] = field(default_factory=lambda: defaultdict(RiskSums))
    eligible_in_years: Counter[int] = field(default_factory=Counter)
    chances: ChanceCounts = field(default_factory=ChanceCounts)
    changes: ChangeCounts = field(default_factory=ChangeCounts)

    @property
    def columns(self) -> list[str]:
        """Those of the file that only the groups need."""
        return [by.name for by in self.asked_for if not by.is_variable]

    def add(self, selected: Selected) -> None:
        scored, decided = selected.scored, selected.decided
        decisions = decided.decisions
        if selected.chances is not None:
            self.chances.add(selected.chances)
        if selected.changes is not None:
            self.changes.add(selected.changes)
        self.tally.add(scored)
        self.decisions.update(_counted(decisions))
        self.decisions_on_assumptions.update(_counted(decisions[decided.rests_on_assumption]))
        years = decided.eligible_in_years[~np.isnan(decided.eligible_in_years)]
        self.eligible_in_years += Counter(dict(enumerate(np.bincount(years.astype(int)).tolist())))
        for group in self.groups:
            group.add(self.tally.planned.plan, scored.prepared, decisions)
        if decided.questions:
            self._add_questions(decided)
        for column, bounds in decided.bounds.items():
            is_summed = (decisions == INVITE) & ~np.isnan(bounds.low)
            sums = self.risk_sums[column]
            sums.people += int(is_summed.sum())
            sums.low += float(bounds.low[is_summed].sum())
            sums.high += float(bounds.high[is_summed].sum())

    def _add_questions(self, decided: Decided) -> None:
        names = sorted(decided.questions)
        ranks = np.array([decided.questions[name].rank for name in names])
        is_asked = ~np.isnan(ranks)
        first_question = np.nan_to_num(ranks, nan=-np.inf).argmax(axis=0)
        has_one_question = is_asked.sum(axis=0) == 1
        for number, name in enumerate(names):
            is_only_question = is_asked[number] & has_one_question
            counts = self.questions[name]
            counts.asked += int(is_asked[number].sum())
            counts.asked_first += int((is_asked[number] & (first_question == number)).sum())
            counts.asked_nothing_else += int(is_only_question.sum())
            # Someone with no other question is settled, whatever the answer.
            counts.settled += float(np.maximum(decided.questions[name].settles, is_only_question).sum())


def _counted(decisions: Indices) -> dict[str, int]:
    return dict(zip(DECISIONS, np.bincount(decisions, minlength=len(DECISIONS)).tolist(), strict=True))


def start_summary(table: Table, plan: Plan, by: Iterable[str], spelling: str | None, *, for_report: bool) -> Summary:
    """It counts by the names in `by`; and for a report, by the usual variables that the file has."""
    columns = ColumnNames(table, spelling)
    asked_for = list(dict.fromkeys(meaning_of(name, columns, plan, plan.available) for name in by))
    groupings = dict.fromkeys([*(_usual_variables(plan) if for_report else []), *asked_for])
    variables_first = sorted(groupings, key=lambda grouping: not grouping.is_variable)
    summary = Summary(Tally(Planned(plan)), [GroupCounts(grouping) for grouping in variables_first], asked_for)
    if summary.columns:
        # The first rows nearly always show a column with too many values, before any decision is written.
        first_rows = plan.prepare(table.sample(list(dict.fromkeys(plan.columns + summary.columns)))).frame
        for column in summary.columns:
            split_into_levels(column, as_words(first_rows[column], plan.mapping.styles.get(column, PLAIN)))
    return summary


def _usual_variables(plan: Plan) -> list[VariableOrColumn]:
    """Of two measures of one thing, the first that the file has."""
    in_file = ([name for name in measures if name in plan.available] for measures in _IN_EVERY_REPORT)
    return [VariableOrColumn(names[0], is_variable=True) for names in in_file if names]
