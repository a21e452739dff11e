"""The summary of `select` as finished results. Every number that is shown of it is in one of these tables."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from lungrisk.criteria.rules import Rule
from lungrisk.models.model import ModelAt
from lungrisk.people.annotations import NOT_RECORDED
from lungrisk.people.exclusions import DOUBTED
from lungrisk.results import metrics
from lungrisk.results.disclosure import Disclosure
from lungrisk.results.identifying import with_small_groups_pooled
from lungrisk.results.result import describing, of_share
from lungrisk.results.table import Holds, ResultRow, ResultTable, Tables, row_about
from lungrisk.selection.run import SelectionRun
from lungrisk.selection.selector import Selector
from lungrisk.selection.summary import Summary
from lungrisk.wording import SentenceWithCounts

# Each of these has one row.
TOTALS = ResultTable("selection_totals", Holds.PEOPLE, is_written=False)
EVERYONE = ResultTable("decisions_of_everyone", Holds.PEOPLE, is_written=False)
ON_ASSUMPTIONS = ResultTable("decisions_on_assumptions", Holds.PEOPLE, is_written=False)

BY_GROUP = ResultTable("decisions", Holds.PEOPLE, keys=("variable", "level"))
QUESTIONS = ResultTable("questions", Holds.PEOPLE, keys=("question",), extras=("has_column",))
EXPECTED = ResultTable("expected", Holds.PEOPLE)
ELIGIBLE_LATER = ResultTable("eligible_later", Holds.PEOPLE, keys=("years",))
ASSUMPTIONS = ResultTable("assumptions_used", Holds.PEOPLE, keys=("assumption",), is_written=False)
THRESHOLDS = ResultTable("implied_thresholds", is_written=False)


@dataclass(frozen=True)
class Capacity:
    places: int
    has_room_for_all: bool
    # False if no lower bound tells the last who gets a place from those who wait.
    is_last_ranked: bool


@dataclass(frozen=True, kw_only=True)
class SelectionFindings:
    rule: Rule
    # By result column.
    models: Mapping[str, ModelAt]
    # Those that this run can give, in the order in which they are shown.
    decisions: tuple[str, ...]
    capacity: Capacity | None
    # The variables and columns that were counted by, and those of them that `--by` named.
    groupings: tuple[str, ...]
    by: tuple[str, ...]
    is_synthetic: bool
    has_where: bool
    has_assumptions: bool
    # Whether the file lists the flags that are 0 for want of a code.
    has_unrecorded: bool
    remarks: tuple[str, ...]
    hints: tuple[str, ...]
    tables: Tables
    min_cell: int | None = None

    @property
    def totals(self) -> ResultRow:
        return self.tables[TOTALS][0]

    @property
    def everyone(self) -> ResultRow:
        return self.tables[EVERYONE][0]

    @property
    def questions(self) -> list[ResultRow]:
        """The most useful first. They are put in order only now, so that the order tells no withheld count."""

        def usefulness(row: ResultRow) -> list[float]:
            # A withheld count is above 0, and below any that is shown.
            results = (row[metrics.SETTLES_ABOUT], row[metrics.ASKED_FIRST])
            return [1 if result.is_withheld else result.estimate for result in results]

        return sorted(self.tables[QUESTIONS], key=usefulness, reverse=True)

    def disclosed(self, disclosure: Disclosure) -> "SelectionFindings":
        """As `--min-cell` lets them be shown."""
        return replace(
            self,
            tables=disclosure.tables(self.tables),
            remarks=tuple(disclosure.sentences(self.remarks)),
            hints=tuple(disclosure.sentences(self.hints)),
            min_cell=disclosure.limit,
        )


def selection_findings(
    run: SelectionRun, summary: Summary, places: int | None, table_remarks: Collection[str]
) -> SelectionFindings:
    """`table_remarks` are from reading the file, and may count its rows."""
    selector = run.selector
    plan, tally = selector.plan, summary.tally
    totals = {
        metrics.ROWS_READ: tally.rows_read,
        metrics.WHERE_FALSE: tally.where_false,
        metrics.WHERE_UNKNOWN: tally.where_unknown,
        metrics.ELIGIBLE_LATER: summary.eligible_in_years.total(),
    }
    tables = {
        TOTALS: [row_about(totals)],
        EVERYONE: [_decisions(summary.decisions, variable="all", level="all")],
        ON_ASSUMPTIONS: [_decisions(summary.decisions_on_assumptions)],
        BY_GROUP: [
            _decisions(decisions, variable=group.by.name, level=level)
            for group in summary.groups
            for level, decisions in with_small_groups_pooled(group.by_level()).items()
        ],
        QUESTIONS: list(_questions(selector, summary)),
        EXPECTED: [_expected_cases(summary, model.column) for model in plan.results if model.is_risk],
        ELIGIBLE_LATER: [
            row_about({metrics.PEOPLE: people}, years=years)
            for years, people in sorted(summary.eligible_in_years.items())
        ],
        ASSUMPTIONS: [
            row_about({metrics.PEOPLE: people}, assumption=assumption)
            for assumption, people in sorted(tally.assumed.items())
        ],
        THRESHOLDS: list(_implied_thresholds(selector, summary)),
    }
    if run.chance_model is not None:
        tables |= summary.chances.tables()
    if run.comparer is not None:
        tables |= summary.changes.tables(run.comparer)
    return SelectionFindings(
        rule=selector.rule.rule,
        models={model.column: model for model in plan.results},
        decisions=tuple(name for name in metrics.DECIDED if name != "wait" or places is not None),
        capacity=None if places is None else _capacity(selector, places),
        groupings=tuple(group.by.name for group in summary.groups),
        by=tuple(by.name for by in summary.asked_for),
        is_synthetic=bool(tally.synthetic),
        has_where=plan.where is not None,
        has_assumptions=bool(plan.assumptions),
        has_unrecorded=NOT_RECORDED in plan.mapping.annotations,
        remarks=tuple(SentenceWithCounts(text) if text in table_remarks else text for text in plan.remarks),
        hints=plan.hints,
        tables=tables,
    )


def _decisions(decisions: Counter[str], **details: str) -> ResultRow:
    people = decisions.total()
    counts = {metric: decisions[name] for name, metric in metrics.DECIDED.items()}
    shares = {
        metric: of_share(decisions[name] / people if people else math.nan, decisions[name], people)
        for name, metric in metrics.SHARE_DECIDED.items()
    }
    return row_about({metrics.PEOPLE: people, **counts, **shares}, **details)


def _questions(selector: Selector, summary: Summary) -> Iterator[ResultRow]:
    plan = selector.plan
    with_a_column = {*plan.available, *plan.columns, *DOUBTED}
    for name, counts in sorted(summary.questions.items()):
        results = {
            metrics.SETTLES_ABOUT: counts.settled,
            metrics.ONLY_QUESTION: counts.asked_nothing_else,
            metrics.ASKED_FIRST: counts.asked_first,
            metrics.ASKED: counts.asked,
        }
        yield row_about(results, question=name, has_column=name in with_a_column)


def _expected_cases(summary: Summary, column: str) -> ResultRow:
    sums = summary.risk_sums[column]
    bounds = {metrics.EXPECTED_LOW: sums.low, metrics.EXPECTED_HIGH: sums.high}
    expected = {metric: describing(cases, sums.people) for metric, cases in bounds.items()}
    return replace(row_about({metrics.INVITED_WITH_A_RISK: sums.people, **expected}), model=column)


def _implied_thresholds(selector: Selector, summary: Summary) -> Iterator[ResultRow]:
    """The risk of the last who gets a place, for each model that ranks people."""
    if selector.cutoff is None or selector.cutoff.priority == -math.inf:
        return
    for model, rule_threshold in selector.ranked_by:
        threshold = describing(selector.cutoff.priority * rule_threshold, summary.decisions["invite"])
        yield replace(row_about({metrics.THRESHOLD: threshold}), model=model.column)


def _capacity(selector: Selector, places: int) -> Capacity:
    if selector.cutoff is None:
        return Capacity(places, has_room_for_all=True, is_last_ranked=False)
    priority = selector.cutoff.priority
    has_no_lower_bound = priority == -math.inf or (priority == 0 and not selector.thresholds)
    return Capacity(places, has_room_for_all=False, is_last_ranked=not has_no_lower_bound)
