"""How many people each model can score, and what the others lack. No risk is computed here."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lungrisk.arrays import Bools
from lungrisk.errors import InputError
from lungrisk.models.application import Readiness, Scorer, limit_reason, limits_of
from lungrisk.models.conditions import everyone
from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.people.derivation import with_derivable
from lungrisk.people.reasons import Note, Reason, ReasonKind, merged
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.wording import listed

if TYPE_CHECKING:
    import polars as pl

    from lungrisk.files.table import Table
    from lungrisk.scoring.plan import Plan
    from lungrisk.scoring.request import Request

_MOST_IMPUTED = 0.5
_REASONS_SHOWN = 4


def _count(rows: Bools) -> int:
    return int(np.count_nonzero(rows))


def count_notes(notes: list[Note], among: Bools | bool = True) -> Counter[Reason]:
    """The people of whom each reason is true."""
    return +Counter({reason: _count(rows & among) for reason, rows in merged(notes).items()})


def commonest(counts: Mapping[Any, int], most: int = _REASONS_SHOWN) -> str:
    """As "bmi missing (12); race missing (3); and 2 more"."""
    ranked = sorted(counts, key=lambda reason: (-counts[reason], str(reason)))
    shown = [f"{reason} ({counts[reason]:,})" for reason in ranked[:most]]
    if len(ranked) > most:
        shown.append(f"and {len(ranked) - most} more")
    return "; ".join(shown)


def by_reason(not_run: Mapping[str, str], joint: str = ": ") -> list[str]:
    """A line for each reason, with the models that share it."""
    sharing: dict[str, list[str]] = {}
    for model_id, reason in not_run.items():
        sharing.setdefault(reason, []).append(model_id)
    return [f"{', '.join(ids)}{joint}{reason}" for reason, ids in sharing.items()]


@dataclass
class Shortfall:
    """How far a model gets with a group of people."""

    model: ModelAt
    group: str
    people: int = 0
    scorable: int = 0
    reasons: Counter[Reason] = field(default_factory=Counter)
    # Those whom something other than a missing value keeps from a result.
    barred: int = 0
    # For each input, those who lack it but have a range, from which it can be imputed.
    ranged: Counter[str] = field(default_factory=Counter)

    def count_people(self, ready: Readiness, among: Bools) -> None:
        self.people += _count(among)
        self.scorable += _count(ready.scorable & among)

    def count_reasons(self, ready: Readiness, among: Bools) -> None:
        self.reasons += count_notes(ready.reasons, among)
        is_barred = np.zeros_like(among)
        for reason, rows in ready.reasons:
            if reason.kind is not ReasonKind.MISSING:
                is_barred |= rows
            elif reason.variable in ready.inputs.ranges:
                self.ranged[reason.variable] += _count(rows & among & ready.inputs.has_range(reason.variable))
        self.barred += _count(is_barred & among)

    def absorb(self, other: "Shortfall") -> None:
        self.people += other.people
        self.scorable += other.scorable
        self.reasons += other.reasons
        self.barred += other.barred
        self.ranged += other.ranged

    def can_score(self, share: float) -> bool:
        """Whether it can score someone, and at least that share."""
        return self.scorable > 0 and self.scorable >= share * self.people

    def will_score(self, share: float, request: "Request") -> bool:
        """The same after any imputation, which needs most people to have each input, or another cohort to lend it."""
        if self.can_score(share):
            return True
        if not request.imputes:
            return False
        lent = with_derivable(request.elsewhere)
        not_lent = [name for name in self.model.model.inputs if name not in lent]
        missing = [self.reasons[Reason(ReasonKind.MISSING, name)] - self.ranged[name] for name in not_lent]
        not_barred = self.people - self.barred
        can_impute = max(missing, default=0) <= _MOST_IMPUTED * not_barred
        return not_barred > 0 and not_barred >= share * self.people and can_impute

    @property
    def out_of_scope(self) -> int:
        """The people for whom the model is not defined, whatever is known of them."""
        limits = {limit_reason(limit) for limit in limits_of(self.model.model)}
        return sum(self.reasons[reason] for reason in limits)

    @property
    def _main_reasons(self) -> Counter[Reason]:
        """A value that few people lack is not what holds the model back."""
        lacking = self.people - self.scorable - self.out_of_scope
        return Counter({reason: count for reason, count in self.reasons.items() if count > lacking / 10})

    @property
    def lacks(self) -> list[Variable]:
        """The inputs that are missing, the most often first."""
        model, reasons = self.model.model, self._main_reasons
        variables = VARIABLES | {variable.name: variable for variable in model.own_variables}
        missing = Counter({name: reasons[Reason(ReasonKind.MISSING, name)] for name in model.inputs})
        return [variables[name] for name, people in missing.most_common() if people]

    @property
    def cure(self) -> str:
        """The `--assume` that would supply what is missing, and what no assumption should."""
        essential, assumable = [], []
        for variable in self.lacks:
            if variable.reference is None:
                essential.append(variable.name)
            else:
                assumable.append(f"{variable.name}={variable.reference}")
        cures = []
        if essential:
            cures.append(f"supply {listed(essential)}")
        if assumable:
            cures.append(f"add --assume {','.join(assumable)}")
        return f"To score more, {' and '.join(cures)}." if cures else ""

    def __str__(self) -> str:
        reach = f"can score {self.scorable:,} of {self.people:,} {self.group}"
        reasons = self._main_reasons or self.reasons
        return f"{reach}: {commonest(reasons)}. {self.cure}".strip() if reasons else f"{reach}."


def shortfalls_in(
    people: People, models: Iterable[ModelAt], group: str = "people", among: Bools | None = None
) -> list[Shortfall]:
    """For each model, among those rows or among everyone."""
    scorer = Scorer(people)
    rows = everyone(people) if among is None else among
    shortfalls = []
    for model in models:
        ready = scorer.readiness(model.model)
        shortfall = Shortfall(model, group)
        shortfall.count_people(ready, rows)
        shortfall.count_reasons(ready, rows)
        shortfalls.append(shortfall)
    return shortfalls


def _in_batch(plan: "Plan", frame: "pl.DataFrame") -> list[Shortfall]:
    return shortfalls_in(plan.prepare(frame).people, plan.models)


def require_someone_scored(plan: "Plan", table: "Table", request: "Request") -> None:
    """Reads on only until every model has scored someone, which the first rows nearly always show."""

    def scoring_nobody(shortfalls: list[Shortfall]) -> list[Shortfall]:
        return [shortfall for shortfall in shortfalls if not shortfall.will_score(0, request)]

    if not plan.models or not scoring_nobody(_in_batch(plan, table.sample(plan.columns))):
        return
    totals = [Shortfall(model, "people") for model in plan.models]
    for shortfalls in table.mapped(plan.columns, partial(_in_batch, plan)):
        for total, shortfall in zip(totals, shortfalls, strict=True):
            total.absorb(shortfall)
        if not scoring_nobody(totals):
            return
    problems = {}
    for shortfall in scoring_nobody(totals):
        model = shortfall.model.model
        cure = shortfall.cure or "Correct the file, or choose another model."
        reasons = commonest(shortfall.reasons)
        problems[f"{model.name} ({model.id})"] = f"can score nobody in {table.name}: {reasons}. {cure}"
    raise InputError("\n".join([*by_reason(problems, " "), *plan.hints]))
