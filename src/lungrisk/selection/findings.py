"""The summary of `select` as finished results. Every number that is shown of it is in one of these tables."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from lungrisk.cohorts.age_limits import AgeLimits
from lungrisk.cohorts.groups import VariableOrColumn
from lungrisk.criteria.rules import Rule
from lungrisk.models.model import ModelAt
from lungrisk.people.annotations import NOT_RECORDED
from lungrisk.people.exclusions import DOUBTED, Exclusion
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.results import metrics
from lungrisk.results.disclosure import Disclosure
from lungrisk.results.identifying import OTHER_VALUES, with_small_groups_pooled
from lungrisk.results.result import Result, describing, of_share
from lungrisk.results.table import Estimates, Holds, ResultRow, ResultTable, Tables, row_about
from lungrisk.selection.equity import ANY_AGE, UNCERTAIN_AGE, asked_more_than_others
from lungrisk.selection.group_counts import GroupCounts
from lungrisk.selection.plain_reasons import plainly
from lungrisk.selection.run import SelectionRun
from lungrisk.selection.selector import Selector
from lungrisk.selection.summary import Summary
from lungrisk.wording import SentenceWithCounts

# Each of these has one row.
TOTALS = ResultTable("selection_totals", Holds.PEOPLE, is_written=False)
EVERYONE = ResultTable("decisions_of_everyone", Holds.PEOPLE, is_written=False)
ON_ASSUMPTIONS = ResultTable("decisions_on_assumptions", Holds.PEOPLE, is_written=False)
ON_UPDATES = ResultTable("decisions_on_updates", Holds.PEOPLE, is_written=False)
SCREENING_AGE = ResultTable("decisions_at_screening_age", Holds.PEOPLE, is_written=False)

BY_GROUP = ResultTable("decisions", Holds.PEOPLE, keys=("variable", "level"))
EQUITY = ResultTable("equity", Holds.PEOPLE, keys=("variable", "level"))
NOT_IN_RATES = ResultTable("not_in_rates", Holds.PEOPLE, keys=("variable", "level"), is_written=False)
EXCLUSIONS = ResultTable("exclusions", Holds.PEOPLE, keys=("exclusion", "source"), extras=("in_words",))
QUESTIONS = ResultTable("questions", Holds.PEOPLE, keys=("question",), extras=("has_column",))
REASONS = ResultTable("reasons", Holds.PEOPLE, keys=("decision", "reason"), is_written=False)
ASSUMED_BEHIND_NO = ResultTable("assumed_behind_no", Holds.PEOPLE, keys=("variable",), is_written=False)
EXPECTED = ResultTable("expected", Holds.PEOPLE)
ELIGIBLE_LATER = ResultTable("eligible_later", Holds.PEOPLE, keys=("years",))
ASSUMPTIONS = ResultTable("assumptions_used", Holds.PEOPLE, keys=("assumption",), is_written=False)
THRESHOLDS = ResultTable("implied_thresholds", is_written=False)

# The decisions that have a rate. A count of the others at screening age would narrow down a withheld one.
WITH_A_RATE = ("invite", "wait", "ask")
# As the column `exclusion` spells them.
_BUILT_IN_EXCLUSIONS = {
    "deceased": ReasonKind.DIED,
    "lung_cancer": ReasonKind.HAD_LUNG_CANCER,
    "left": ReasonKind.LEFT,
    "palliative": ReasonKind.PALLIATIVE,
    "recent_ct": ReasonKind.RECENT_CT,
    "other": ReasonKind.OTHER_EXCLUSION,
}
_AGE = VariableOrColumn("age", is_variable=True)


@dataclass(frozen=True)
class Capacity:
    places: int
    has_room_for_all: bool
    # False if no lower bound tells the last who gets a place from those who wait.
    is_last_ranked: bool
    # Whether the last place goes to someone who qualifies without surely reaching any one threshold of the rule.
    reaches_below_the_rule: bool = False


@dataclass(frozen=True, kw_only=True)
class SelectionFindings:
    rule: Rule
    # By result column.
    models: Mapping[str, ModelAt]
    # Those that this run can give, in the order in which they are shown.
    decisions: tuple[str, ...]
    capacity: Capacity | None
    # None if age rules nobody out.
    age_limits: AgeLimits | None
    # The variables and columns that were counted by, and those of them that `--by` named.
    groupings: tuple[str, ...]
    by: tuple[str, ...]
    is_synthetic: bool
    has_where: bool
    has_assumptions: bool
    has_updates: bool
    has_day_of_assessment: bool
    # Whether the file lists the flags that are 0 for want of a code.
    has_unrecorded: bool
    # Those for which the file has no flag, date or code.
    unchecked_exclusions: tuple[Exclusion, ...]
    remarks: tuple[str, ...]
    hints: tuple[str, ...]
    # For each sentence in the column `reason`, the same without the names of variables.
    plain_reasons: dict[str, str]
    tables: Tables
    min_cell: int | None = None

    @property
    def totals(self) -> ResultRow:
        return self.tables[TOTALS][0]

    @property
    def everyone(self) -> ResultRow:
        return self.tables[EVERYONE][0]

    @property
    def of_screening_age(self) -> ResultRow:
        return self.tables[SCREENING_AGE][0]

    @property
    def decisions_with_a_rate(self) -> list[str]:
        return [decision for decision in self.decisions if decision in WITH_A_RATE]

    @property
    def most_asked_groups(self) -> list[ResultRow]:
        """Those of an uncertain age are asked for that very reason, and pooled values are no one group."""
        groups = [
            row
            for row in self.tables[EQUITY]
            if row.details["level"] != OTHER_VALUES and row.details != {"variable": "age", "level": UNCERTAIN_AGE}
        ]
        return asked_more_than_others(self.of_screening_age, groups)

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
    tables = _tables_of_decisions(summary) | _tables_by_group(summary)
    tables |= {
        TOTALS: [_totals(summary)],
        EXCLUSIONS: list(_exclusions(selector, summary)),
        QUESTIONS: list(_questions(selector, summary)),
        REASONS: list(_reasons(summary)),
        ASSUMED_BEHIND_NO: [
            row_about({metrics.PEOPLE: people}, variable=name)
            for name, people in sorted(summary.assumed_behind_no.items())
            if people
        ],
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
        age_limits=None if summary.ages.limits == ANY_AGE else summary.ages.limits,
        groupings=tuple(group.name for group in summary.groups),
        by=tuple(group.name for group in summary.asked_for),
        is_synthetic=bool(tally.synthetic),
        has_where=plan.where is not None,
        has_assumptions=bool(plan.assumptions),
        has_updates=bool(plan.updates),
        has_day_of_assessment="baseline_date" in plan.in_file,
        has_unrecorded=NOT_RECORDED in plan.mapping.annotations,
        unchecked_exclusions=plan.unchecked_exclusions,
        remarks=tuple(SentenceWithCounts(text) if text in table_remarks else text for text in plan.remarks),
        hints=plan.hints,
        plain_reasons={str(reason): plainly(reason) for reason in summary.reasons_given},
        tables=tables,
    )


def _totals(summary: Summary) -> ResultRow:
    tally = summary.tally
    no_on_assumption = summary.decisions_on_assumptions["no"]
    totals: Estimates = {
        metrics.ROWS_READ: tally.rows_read,
        metrics.WHERE_FALSE: tally.where_false,
        metrics.WHERE_UNKNOWN: tally.where_unknown,
        metrics.NO_ON_ASSUMPTION: no_on_assumption,
        metrics.SHARE_NO_ON_ASSUMPTION: _share(no_on_assumption, tally.people),
        metrics.ELIGIBLE_LATER: summary.eligible_in_years.total(),
        metrics.WITH_REVIEW_DATE: summary.with_review_date,
        metrics.DUE_WITHIN_A_YEAR: summary.due_within_a_year,
    }
    return row_about(totals)


def _tables_of_decisions(summary: Summary) -> Tables:
    return {
        EVERYONE: [_decisions(summary.decisions, variable="all", level="all")],
        ON_ASSUMPTIONS: [_decisions(summary.decisions_on_assumptions)],
        ON_UPDATES: [_decisions(summary.decisions_on_updates)],
        SCREENING_AGE: [_decisions(summary.ages.of_screening_age, WITH_A_RATE, variable="all", level="all")],
        NOT_IN_RATES: [
            row_about({metrics.PEOPLE: people}, variable="not_in_rates", level=why)
            for why, people in summary.ages.outside.items()
        ],
    }


def _tables_by_group(summary: Summary) -> Tables:
    of_everyone, of_screening_age = [], []
    for group in summary.groups:
        name = group.name
        levels = with_small_groups_pooled(group.by_level())
        of_everyone += [_decisions(decisions, variable=name, level=level) for level, decisions in levels.items()]
        if not levels:
            continue
        levels = summary.ages.by_band if group.by == (_AGE,) else _at_screening_age(group, levels)
        of_screening_age += [
            _decisions(decisions, WITH_A_RATE, variable=name, level=level)
            for level, decisions in levels.items()
            if decisions.total()
        ]
    return {BY_GROUP: of_everyone, EQUITY: of_screening_age}


def _at_screening_age(group: GroupCounts, shown: Collection[str]) -> dict[str, Counter[str]]:
    """In the levels that are shown for everyone. Pooling afresh would let one table be taken from the other."""
    levels = {level: Counter[str]() for level in shown}
    for level, decisions in group.by_level(only_screening_age=True).items():
        levels[level if level in shown else OTHER_VALUES] += decisions
    return levels


def _decisions(decisions: Counter[str], names: Collection[str] = metrics.DECIDED, /, **details: str) -> ResultRow:
    people = decisions.total()
    counts = {metrics.DECIDED[name]: decisions[name] for name in names}
    shares = {metrics.SHARE_DECIDED[name]: _share(decisions[name], people) for name in names}
    return row_about({metrics.PEOPLE: people, **counts, **shares}, **details)


def _share(part: int, whole: int) -> Result:
    return of_share(part / whole if whole else math.nan, part, whole)


def _exclusions(selector: Selector, summary: Summary) -> Iterator[ResultRow]:
    """In a fixed order, which tells no withheld count. One of the user's own is listed even if it excludes nobody."""
    for name, kind in _BUILT_IN_EXCLUSIONS.items():
        reason = Reason(kind)
        if people := summary.reasons["excluded"][reason]:
            yield row_about({metrics.PEOPLE: people}, exclusion=name, source="record", in_words=str(reason))
    for exclusion in selector.plan.exclusions:
        people = summary.reasons["excluded"][Reason(ReasonKind.NAMED_EXCLUSION, value=exclusion.name)]
        yield row_about({metrics.PEOPLE: people}, exclusion=exclusion.name, source="option", in_words=exclusion.name)


def _reasons(summary: Summary) -> Iterator[ResultRow]:
    """In a fixed order, which tells no withheld count."""
    for decision, reasons in summary.reasons.items():
        for reason in sorted(reasons, key=str):
            yield row_about({metrics.PEOPLE: reasons[reason]}, decision=decision, reason=plainly(reason))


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
    is_below = bool(selector.thresholds) and priority < 1
    return Capacity(
        places, has_room_for_all=False, is_last_ranked=not has_no_lower_bound, reaches_below_the_rule=is_below
    )
