"""The running counts of a selection. They take the same memory however many people there are."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from lungrisk.cohorts.age_limits import age_limits_of
from lungrisk.cohorts.groups import (
    DEPRIVATION,
    ETHNICITY,
    VariableOrColumn,
    crossed_names,
    meaning_of,
    split_into_levels,
)
from lungrisk.files.cells import as_words
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import PLAIN, Table
from lungrisk.people.batch import People
from lungrisk.people.reasons import Reason
from lungrisk.people.timing import years_between
from lungrisk.scoring.coverage import count_notes
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.planning import Planned
from lungrisk.scoring.rule_bounds import ASK, DECISIONS, INVITE, NO
from lungrisk.scoring.tally import Tally
from lungrisk.selection.chances import ChanceCounts
from lungrisk.selection.changes import ChangeCounts
from lungrisk.selection.decisions import Decided
from lungrisk.selection.equity import ANY_AGE, AgeCounts, count_decisions
from lungrisk.selection.group_counts import GroupCounts
from lungrisk.selection.run import Selected

_IN_EVERY_REPORT = (("sex",), ("age",), ETHNICITY, DEPRIVATION)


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
    asked_for: list[GroupCounts]
    ages: AgeCounts
    decisions: Counter[str] = field(default_factory=Counter)
    decisions_on_assumptions: Counter[str] = field(default_factory=Counter)
    # Of the people for whom an update gave an answer.
    decisions_on_updates: Counter[str] = field(default_factory=Counter)
    # By decision, but for a `no` that rests on an assumption. One person may have several.
    # Also those of a no on an assumption, which are not counted.
    reasons_given: set[Reason] = field(default_factory=set)
    reasons: defaultdict[str, Counter[Reason]] = field(default_factory=lambda: defaultdict(Counter))
    # The people whose `no` rests on an assumption about each variable.
    assumed_behind_no: Counter[str] = field(default_factory=Counter)
    with_review_date: int = 0
    due_within_a_year: int = 0
    questions: defaultdict[str, QuestionCounts] = field(default_factory=lambda: defaultdict(QuestionCounts))
    # By result column.
    risk_sums: defaultdict[str, RiskSums] = field(default_factory=lambda: defaultdict(RiskSums))
    eligible_in_years: Counter[int] = field(default_factory=Counter)
    chances: ChanceCounts = field(default_factory=ChanceCounts)
    changes: ChangeCounts = field(default_factory=ChangeCounts)

    @property
    def columns(self) -> list[str]:
        """Those of the file that only the groups need."""
        return list(dict.fromkeys(part.name for group in self.asked_for for part in group.by if not part.is_variable))

    def add(self, selected: Selected) -> None:
        scored, decided = selected.scored, selected.decided
        if selected.chances is not None:
            self.chances.add(selected.chances)
        if selected.changes is not None:
            self.changes.add(selected.changes)
        self.tally.add(scored)
        self._add_decisions(scored.people, decided)
        self._add_reasons(decided)
        self._add_later(scored.people, decided)
        self._add_questions(decided)
        self._add_risks(decided)
        is_of_screening_age = self.ages.add(scored.people, decided.reasons, decided.decisions)
        for group in self.groups:
            group.add(self.tally.planned.plan, scored.prepared, decided.decisions, is_of_screening_age)

    def _add_decisions(self, people: People, decided: Decided) -> None:
        decisions = decided.decisions
        is_updated = np.zeros(people.size, dtype=bool)
        for name in people.remarks:
            is_updated |= people.marked(name, "answered")
        self.decisions.update(count_decisions(decisions))
        self.decisions_on_assumptions.update(count_decisions(decisions[decided.rests_on_assumption]))
        self.decisions_on_updates.update(count_decisions(decisions[is_updated]))

    def _add_reasons(self, decided: Decided) -> None:
        is_no_on_assumption = (decided.decisions == NO) & decided.rests_on_assumption
        notes = [(reason, rows) for reason, rows in decided.reasons if rows.any()]
        self.reasons_given.update(reason for reason, _ in notes)
        for code, decision in enumerate(DECISIONS):
            self.reasons[decision] += count_notes(notes, among=(decided.decisions == code) & ~is_no_on_assumption)
        if is_no_on_assumption.any():
            for name, question in decided.questions.items():
                self.assumed_behind_no[name] += int(np.count_nonzero(~np.isnan(question.rank[is_no_on_assumption])))

    def _add_later(self, people: People, decided: Decided) -> None:
        years = decided.eligible_in_years[~np.isnan(decided.eligible_in_years)]
        self.eligible_in_years += Counter(dict(enumerate(np.bincount(years.astype(int)).tolist())))
        has_date = ~np.isnan(decided.review_on)
        years_to_review = years_between(people["baseline_date"][has_date], decided.review_on[has_date])
        self.with_review_date += int(has_date.sum())
        self.due_within_a_year += int((years_to_review <= 1).sum())

    def _add_risks(self, decided: Decided) -> None:
        for column, bounds in decided.bounds.items():
            summed = np.flatnonzero((decided.decisions == INVITE) & ~np.isnan(bounds.low))
            sums = self.risk_sums[column]
            sums.people += summed.size
            sums.low += float(bounds.low.take(summed).sum())
            sums.high += float(bounds.high.take(summed).sum())

    def _add_questions(self, decided: Decided) -> None:
        """A `no` that rests on an assumption has questions too, but nobody is to put them."""
        to_ask = np.flatnonzero(decided.decisions == ASK)
        names = sorted(decided.questions)
        if not names:
            return
        ranks = np.array([decided.questions[name].rank[to_ask] for name in names])
        is_asked = ~np.isnan(ranks)
        first_question = np.nan_to_num(ranks, nan=-np.inf).argmax(axis=0)
        has_one_question = is_asked.sum(axis=0) == 1
        for number in np.flatnonzero(is_asked.any(axis=1)):
            name = names[number]
            is_only_question = is_asked[number] & has_one_question
            counts = self.questions[name]
            counts.asked += int(is_asked[number].sum())
            counts.asked_first += int((is_asked[number] & (first_question == number)).sum())
            counts.asked_nothing_else += int(is_only_question.sum())
            # Someone with no other question is settled, whatever the answer.
            counts.settled += float(np.maximum(decided.questions[name].settles[to_ask], is_only_question).sum())


def start_summary(table: Table, plan: Plan, by: Iterable[str], spelling: str | None, *, for_report: bool) -> Summary:
    """It counts by the names in `by`; and for a report, by the usual variables that the file has."""
    columns = ColumnNames(table, spelling)
    asked_for = dict.fromkeys(
        tuple(meaning_of(part, columns, plan, plan.available) for part in crossed_names(name, columns)) for name in by
    )
    usual = [(variable,) for variable in _usual_variables(plan)] if for_report else []
    groups = {parts: GroupCounts(parts) for parts in (*usual, *asked_for)}
    variables_first = sorted(groups.values(), key=lambda group: not all(part.is_variable for part in group.by))
    ages = AgeCounts(age_limits_of(plan.rules[0].condition) or ANY_AGE)
    summary = Summary(Tally(Planned(plan)), variables_first, [groups[parts] for parts in asked_for], ages)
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
