"""Which models can score a file, and what the others lack. No risk is computed here."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from lungrisk.arrays import Bools
from lungrisk.errors import InputError
from lungrisk.files.table import Table
from lungrisk.models.application import Readiness, Scorer, limit_reason, limits_of
from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.people.derivation import with_derivable
from lungrisk.people.reasons import Note, Reason, ReasonKind, merged
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import NEVER, VARIABLES
from lungrisk.scoring.model_set import SHARE_FOR_A_DEFAULT
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.request import Request
from lungrisk.wording import listed, people_count

_MOST_IMPUTED = 0.5
_REASONS_SHOWN = 4


def count_notes(notes: list[Note], among: Bools | bool = True) -> Counter[Reason]:
    """The people of whom each reason is true."""
    return +Counter({reason: int(np.count_nonzero(rows & among)) for reason, rows in merged(notes).items()})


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

    # Those whom something other than a gap keeps from a result.
    barred: int = 0
    # For each input, those who lack it but have a range, from which it can be imputed.
    ranged: Counter[str] = field(default_factory=Counter)

    def reaches(self, share: float, request: Request) -> bool:
        """Whether it can score that share. A gap is no obstacle if it is lent, or will be imputed from most people."""
        if not request.imputes or (self.scorable and self.scorable >= share * self.people):
            return bool(self.scorable) and self.scorable >= share * self.people
        lent = with_derivable(request.elsewhere)
        own = [name for name in self.model.model.inputs if name not in lent]
        gaps = [self.reasons[Reason(ReasonKind.MISSING, name)] - self.ranged[name] for name in own]
        left = self.people - self.barred
        return left > 0 and left >= share * self.people and max(gaps, default=0) <= _MOST_IMPUTED * left

    def add(self, ready: Readiness, among: Bools) -> None:
        obstacles = [rows for reason, rows in ready.reasons if reason.kind is not ReasonKind.MISSING]
        barred = np.any([among & False, *obstacles], axis=0)
        self.barred += int(np.count_nonzero(barred & among))
        self.people += int(np.count_nonzero(among))
        self.scorable += int(np.count_nonzero(ready.scorable & among))
        self.reasons += count_notes(ready.reasons, among)
        for reason, rows in ready.reasons:
            if reason.kind is ReasonKind.MISSING and reason.variable in ready.inputs.ranges:
                has_range = ready.inputs.has_range(reason.variable)
                self.ranged[reason.variable] += int(np.count_nonzero(rows & among & has_range))

    def absorb(self, other: "Shortfall") -> None:
        self.people, self.scorable = self.people + other.people, self.scorable + other.scorable
        self.barred, self.reasons = self.barred + other.barred, self.reasons + other.reasons
        self.ranged += other.ranged

    @property
    def out_of_scope(self) -> int:
        """The people for whom the model is not defined, whatever is known of them."""
        return sum(self.reasons[reason] for reason in set(map(limit_reason, limits_of(self.model.model))))

    @property
    def _main_reasons(self) -> Counter[Reason]:
        """A value that few people lack is not what holds the model back."""
        lacking = self.people - self.scorable - self.out_of_scope
        return Counter({reason: count for reason, count in self.reasons.items() if count > lacking / 10})

    @property
    def lacks(self) -> list[Variable]:
        """The inputs that are missing, the most often first."""
        variables = VARIABLES | {variable.name: variable for variable in self.model.model.own_variables}
        gaps = {name: self._main_reasons[Reason(ReasonKind.MISSING, name)] for name in self.model.model.inputs}
        return [variables[name] for name in sorted(gaps, key=lambda name: -gaps[name]) if gaps[name]]

    @property
    def cure(self) -> str:
        """The `--assume` that would supply what is missing, and what no assumption should."""
        missing = self.lacks
        assumable = [f"{it.name}={it.reference}" for it in missing if it.reference is not None]
        essential = [it.name for it in missing if it.reference is None]
        cures = [f"supply {listed(essential)}"] if essential else []
        cures += [f"add --assume {','.join(assumable)}"] if assumable else []
        return f"To score more, {' and '.join(cures)}." if cures else ""

    def __str__(self) -> str:
        reach, reasons = (
            f"can score {self.scorable:,} of {self.people:,} {self.group}",
            self._main_reasons or self.reasons,
        )
        return f"{reach}: {commonest(reasons)}. {self.cure}".strip() if reasons else f"{reach}."


def _everyone(people: People) -> dict[str, Bools]:
    return {"people": np.ones(people.size, dtype=bool)}


def _smokers_and_adults(people: People) -> dict[str, Bools]:
    age = people["age"]
    return {
        "ever-smokers aged 40-84": (people["smoking_status"] > NEVER) & (age >= 40) & (age < 85),
        "adults": ~(age < 18),
    }


Groups = Callable[[People], dict[str, Bools]]


def _in_batch(plan: Plan, groups: Groups, frame: pl.DataFrame) -> tuple[Counter[str], list[Shortfall]]:
    prepared, found = plan.prepare(frame), []
    scorer, among = Scorer(prepared.people), groups(prepared.people)
    for model in plan.models:
        ready = scorer.readiness(model.model)
        for name, rows in among.items():
            found.append(Shortfall(model, name))
            found[-1].add(ready, rows)
    return Counter(read=frame.height, unknown=prepared.where_unknown, kept=prepared.people.size), found


def _so_far(plan: Plan, table: Table, groups: Groups) -> Iterator[list[Shortfall]]:
    """For each model and group, after each batch once someone has been kept."""
    counts, totals = _in_batch(plan, groups, table.sample(plan.columns).clear())
    for more, found in table.mapped(plan.columns, partial(_in_batch, plan, groups)):
        counts.update(more)
        for total, it in zip(totals, found, strict=True):
            total.absorb(it)
        if counts["kept"]:
            yield totals
    if not counts["kept"]:
        read, unknown = counts["read"], counts["unknown"]
        raise InputError(
            f"--where keeps none of the {people_count(read)} in {table.name}: it is false for {read - unknown:,} "
            f"and unknown for {unknown:,}. Widen it. It is applied before --assume."
        )


def require_someone_scored(plan: Plan, table: Table, request: Request) -> None:
    """Reads on only until every named model has scored someone, which the first rows nearly always show."""
    counts, first = _in_batch(plan, _everyone, table.sample(plan.columns))
    for found in chain([first] * bool(counts["kept"]), _so_far(plan, table, _everyone)):
        if not (waiting := [it for it in found if not it.reaches(0, request)]):
            return
    reasons = {
        f"{it.model.model.name} ({it.model.model.id})": f"can score nobody in {table.name}: {commonest(it.reasons)}. "
        + (it.cure or "Correct the file, or choose another model.")
        for it in waiting
    }
    raise InputError("\n".join([*by_reason(reasons, " "), *plan.hints]))


def choose_defaults(plan: Plan, table: Table, request: Request) -> tuple[tuple[ModelAt, ...], tuple[Shortfall, ...]]:
    """Those of the plan's models that can score most of the file, and the rest.

    The whole file is read, because the first rows of a sorted one are not like the others.
    """
    *_, found = _so_far(plan, table, _smokers_and_adults)
    smokers, adults = found[::2], found[1::2]
    judged = smokers if smokers[0].people else adults
    enough = [it for it in judged if it.reaches(SHARE_FOR_A_DEFAULT, request)]
    return tuple(it.model for it in enough), tuple(it for it in judged if it not in enough)
