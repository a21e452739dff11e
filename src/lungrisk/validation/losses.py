"""How much of the evidence is missing: people and cases left out, inputs imputed, and answers or markers unknown."""

from enum import Enum, auto

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools
from lungrisk.validation.findings import CohortSource, Line
from lungrisk.validation.gaps import recorded_and_imputed
from lungrisk.validation.populations import NEVER_SMOKED, WHERE_UNKNOWN, Chosen


class Loss(Enum):
    # Of those whom the study is about: never-smokers and people who fail `--where` are left out on purpose.
    PEOPLE = auto()
    CASES = auto()
    # Of the people studied; for an input, of those to whom it applies.
    INPUT = auto()
    RULE = auto()
    MARKER = auto()


def losses(chosen: Chosen, source: CohortSource) -> list[Line]:
    """A share for each. They are not guarded, so under `--min-cell` they may be given only in words."""
    c, lines = chosen.comparison, []

    def add(loss: Loss, name: str, lost: int, kept: int) -> None:
        if lost and not c.ledger.is_small(lost):
            lines.append(
                Line(details={"loss": loss, "name": name}, results={"share": stats.Estimate(lost / (lost + kept))})
            )

    def add_rows(loss: Loss, name: str, lost: Bools) -> None:
        add(loss, name, int(lost.sum()), int((~lost).sum()))

    unwanted = chosen.left_out.get(NEVER_SMOKED, np.zeros_like(chosen.studied))
    add(Loss.PEOPLE, "", int((~chosen.studied & ~unwanted).sum()) + source.filtered[WHERE_UNKNOWN], c.sample.size)
    if c.event is not None:
        follow_up = chosen.whole.sample.follow_up(c.event)
        # An event with no time may have come by the horizon.
        may_be_case = follow_up.is_case(c.horizon) | ((follow_up.event == 1) & ~follow_up.known)
        add(Loss.CASES, "", int((may_be_case & chosen.members & ~chosen.studied).sum()), c.outcome.events)
    for name, (recorded, imputed) in recorded_and_imputed(c, source.imputed).items():
        add(Loss.INPUT, name, int(imputed.sum()), int(recorded.sum()))
    for rule in c.rules:
        add_rows(Loss.RULE, rule.name, np.isnan(c.sample.answer(rule.id)))
    if marker := c.design.marker:
        add_rows(Loss.MARKER, marker, np.isnan(c.sample.trait(c.sample.cohort.meanings.get(marker, marker))))
    return lines
