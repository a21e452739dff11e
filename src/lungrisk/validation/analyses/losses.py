"""How much of the evidence is missing: people and cases left out, inputs imputed, and answers or markers unknown."""

from collections.abc import Iterator
from enum import Enum, auto

import numpy as np

from lungrisk.cohorts.flow import LeftOut
from lungrisk.results import metrics
from lungrisk.results.result import of_share
from lungrisk.results.table import Holds, ResultTable, Tables, row_about
from lungrisk.validation.analyses.missing_values import recorded_and_imputed
from lungrisk.validation.populations import StudiedPeople
from lungrisk.validation.source import CohortSource
from lungrisk.validation.yields import heads

LOSSES = ResultTable("losses", Holds.PEOPLE, keys=("loss", "name"), is_of_first_set=True, is_written=False)
_ON_PURPOSE = (LeftOut.NEVER_SMOKED, LeftOut.CASE_IN_LAG, LeftOut.GONE_IN_LAG)


class Loss(Enum):
    # Of those whom the study is about: never-smokers and people who fail `--where` are left out on purpose.
    PEOPLE = auto()
    CASES = auto()
    # Of the people studied; for an input, of those to whom it applies.
    INPUT = auto()
    RULE = auto()
    MARKER = auto()


def losses(people: StudiedPeople, source: CohortSource) -> Tables:
    return {
        LOSSES: [
            row_about({metrics.SHARE: of_share(lost / (lost + kept), lost, lost + kept)}, loss=loss, name=name)
            for loss, name, lost, kept in _lost_and_kept(people, source)
            if lost
        ]
    }


def _lost_and_kept(people: StudiedPeople, source: CohortSource) -> Iterator[tuple[Loss, str, float, float]]:
    comparison, sample = people.comparison, people.comparison.sample
    unintended = sum(heads(rows) for step, rows in people.left_out.items() if step.kind not in _ON_PURPOSE)
    yield Loss.PEOPLE, "", unintended + source.filtered[LeftOut.WHERE_UNKNOWN], sample.size
    if comparison.event is not None:
        follow_up = people.cohort.sample.follow_up(comparison.event)
        # An event with no time may have come by the horizon.
        may_be_case = follow_up.is_case(comparison.horizon) | ((follow_up.event == 1) & ~follow_up.known)
        if comparison.design.lag:
            may_be_case &= ~(np.asarray(follow_up.time) <= comparison.design.lag)
        yield Loss.CASES, "", heads(may_be_case & people.is_member & ~people.is_studied), comparison.events
    for name, (was_recorded, was_imputed) in recorded_and_imputed(sample, source.imputed).items():
        yield Loss.INPUT, name, heads(was_imputed), heads(was_recorded)
    for rule in comparison.rules:
        unanswered = heads(np.isnan(sample.answer(rule.id)))
        yield Loss.RULE, rule.name, unanswered, sample.size - unanswered
    if marker := comparison.design.marker:
        unknown = heads(np.isnan(sample.trait(sample.cohort.meanings.get(marker, marker))))
        yield Loss.MARKER, marker, unknown, sample.size - unknown
