"""How many people there are at each step from the file to the analysis, and how far each model got with them."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from lungrisk.cohorts.cohort import NOT_SCORED, NOTED
from lungrisk.cohorts.flow import LeftOut, Stage, Step
from lungrisk.results import metrics
from lungrisk.results.identifying import SMALLEST_GROUP
from lungrisk.results.result import as_result
from lungrisk.results.table import Holds, ResultRow, ResultTable, Tables, row_about
from lungrisk.stats.survey import quantiles
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.populations import StudiedPeople
from lungrisk.validation.yields import heads, number_selected

FLOW = ResultTable("flow", Holds.PEOPLE, keys=("step",))
TOTALS = ResultTable("totals", Holds.PEOPLE)
COVERAGE = ResultTable("coverage", Holds.PEOPLE, keys=("status", "reason"))


def flow(people: StudiedPeople, filtered: Counter[LeftOut]) -> Tables:
    """`filtered` are the people whom `--where` left out before."""
    counts: dict[Step, float] = {Step(Stage.IN_ALL): people.cohort.sample.size + filtered.total()}
    counts |= {Step(reason): count for reason, count in filtered.items() if count}
    counts |= {step: heads(rows) for step, rows in people.left_out.items()}
    counts[Step(Stage.STUDIED)] = people.comparison.sample.size
    counts |= {Step(stage): count for stage, count in _by_the_horizon(people.comparison).items()}
    return {
        FLOW: [row_about({metrics.PEOPLE: count}, step=step) for step, count in counts.items()],
        TOTALS: [_totals(people)],
    }


def _by_the_horizon(comparison: Comparison) -> dict[Stage, float]:
    if comparison.event is None:
        return {}
    follow_up, horizon, is_case = comparison.follow_up, comparison.horizon, comparison.outcome.is_case
    if follow_up.time is None:
        return {Stage.CASES: heads(is_case)}
    died = follow_up.other_death & (follow_up.event == 0) & (follow_up.time <= horizon)
    return {
        Stage.CASES: heads(is_case),
        Stage.DIED: heads(died),
        Stage.CENSORED: heads(~is_case & ~died & (follow_up.time < horizon)),
        Stage.FOLLOWED: heads(~is_case & ~died & (follow_up.time >= horizon)),
    }


def _totals(people: StudiedPeople) -> ResultRow:
    comparison, sample = people.comparison, people.comparison.sample
    results = {metrics.MEMBERS: as_result(heads(people.is_member))}
    if sample.survey is not None and comparison.design.is_weighted:
        results[metrics.WEIGHTED_PEOPLE] = number_selected(comparison, sample.everyone)
    if comparison.event is not None and comparison.follow_up.time is not None and sample.size >= SMALLEST_GROUP:
        time = comparison.follow_up.time
        # A case-cohort sample is rich in cases, whose follow-up is short.
        median = quantiles(time, [0.5], sample.survey)[0] if comparison.design.subcohort else np.median(time)
        results[metrics.MEDIAN_FOLLOW_UP] = as_result(comparison.number(median))
    return row_about(results)


def coverage(people: StudiedPeople, *, with_reasons: bool) -> Tables:
    """How many of the population each model could not score. One person can have several reasons."""
    return {
        COVERAGE: [row for model in people.population.models for row in _of_model(people, model.column, with_reasons)]
    }


def _of_model(people: StudiedPeople, column: str, with_reasons: bool) -> Iterator[ResultRow]:
    def row(status: str, reason: object, count: float) -> ResultRow:
        details = {"status": status, "reason": reason}
        return ResultRow(model=column, details=details, results={metrics.PEOPLE: as_result(count)})

    sample = people.cohort.sample
    yield row(NOT_SCORED, None, heads(np.isnan(sample.risk(column)) & people.is_member))
    if not with_reasons:
        return
    for status in (NOT_SCORED, NOTED):
        counts = sample.cohort.notes.get((people.population.name, column, status), Counter())
        for reason in sorted(counts, key=lambda reason: (-counts[reason], str(reason))):
            yield row(status, reason, counts[reason])
