"""Which models run when none is named: the default ones that can score most of the people, through any door."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from lungrisk.arrays import Bools, anyone
from lungrisk.models.application import Scorer
from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.people.vocabulary import NEVER
from lungrisk.scoring.coverage import Shortfall, shortfalls_in
from lungrisk.scoring.model_set import SHARE_FOR_A_DEFAULT

if TYPE_CHECKING:
    import polars as pl

    from lungrisk.files.table import Table
    from lungrisk.scoring.plan import Plan
    from lungrisk.scoring.request import Request

# The choice rests on the first of these groups that has someone in it.
_SMOKERS, _ADULTS = "ever-smokers aged 40-84", "adults"


def _deciding_group(people: People) -> tuple[str, Bools]:
    """Most models are only for people who have smoked, so never-smokers and the young must not count against them."""
    age = people["age"]
    smokers = (people["smoking_status"] > NEVER) & (age >= 40) & (age < 85)
    return (_SMOKERS, smokers) if anyone(smokers) else (_ADULTS, ~(age < 18))


def defaults_for_people(people: People, candidates: Iterable[ModelAt]) -> tuple[ModelAt, ...]:
    """Those of the candidates that can score enough of these people."""
    group, rows = _deciding_group(people)
    scorer = Scorer(people)
    chosen = []
    for model in candidates:
        shortfall = Shortfall(model, group)
        shortfall.count_people(scorer.readiness(model.model), rows)
        if shortfall.can_score(SHARE_FOR_A_DEFAULT):
            chosen.append(model)
    return tuple(chosen)


def defaults_for_table(
    plan: "Plan", table: "Table", request: "Request"
) -> tuple[tuple[ModelAt, ...], tuple[Shortfall, ...]]:
    """Those of the plan's models that can score enough of the table, and what the others lack.

    The whole table is read, because the first rows of a sorted one are not like the others.
    """
    totals = {group: [Shortfall(model, group) for model in plan.models] for group in (_SMOKERS, _ADULTS)}
    for group, shortfalls in table.mapped(plan.columns, partial(_in_batch, plan)):
        for total, shortfall in zip(totals[group], shortfalls, strict=True):
            total.absorb(shortfall)
    has_smokers = totals[_SMOKERS][0].people > 0
    chosen, passed_over = [], []
    for shortfall in totals[_SMOKERS if has_smokers else _ADULTS]:
        if shortfall.will_score(SHARE_FOR_A_DEFAULT, request):
            chosen.append(shortfall.model)
        else:
            passed_over.append(shortfall)
    return tuple(chosen), tuple(passed_over)


def _in_batch(plan: "Plan", frame: "pl.DataFrame") -> tuple[str, Sequence[Shortfall]]:
    people = plan.prepare(frame).people
    group, rows = _deciding_group(people)
    return group, shortfalls_in(people, plan.models, group, rows)
