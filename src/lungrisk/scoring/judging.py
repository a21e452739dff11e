"""Whether a rule holds for every possible answer, for none, or for some."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.expressions.possibilities import Columns, Possible, possible
from lungrisk.expressions.tree import FILE_COLUMN, Reference
from lungrisk.models.catalogue import known_variables, own_variables
from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable
from lungrisk.scoring.checked_rule import Cells, CheckedRule
from lungrisk.scoring.input_bounds import HISTORY, InputBounds, cover
from lungrisk.scoring.risk_bounds import risk_bounds
from lungrisk.scoring.scope import RISK

DECISIONS = ("no", "invite", "ask", "excluded", "wait")
NO, INVITE, ASK, EXCLUDED, WAIT = range(5)


def bounded_variables(rule: CheckedRule, models: Sequence[ModelAt]) -> dict[str, Variable]:
    """Those that the rule and the models read, and those that limit them."""
    known = known_variables() | {variable.name: variable for variable in rule.declarations}
    known |= own_variables(chosen.model for chosen in models)
    names = [*HISTORY, *rule.variables, *(name for chosen in models for name in chosen.model.inputs)]
    if any(name.startswith("family_lung") for name in names):
        names.append("family_lung_cancer")
    return {name: known[name] for name in names}


@dataclass(frozen=True)
class Judge:
    """For some people of one batch."""

    rule: CheckedRule
    variables: Mapping[str, Variable]
    # The models whose bounds are wanted, the rule's among them.
    models: tuple[ModelAt, ...]
    people: People
    # The file's own columns, for everyone in the batch; and these people's places in it.
    cells: Cells
    places: Indices
    _risks: dict[str, Possible] = field(default_factory=dict, init=False)

    def about(self, rows: Bools, people: People | None = None) -> "Judge":
        """Some of the people, perhaps with other values."""
        part = self.people.take(rows) if people is None else people
        return Judge(self.rule, self.variables, self.rule.models, part, self.cells, self.places[rows])

    @cached_property
    def boxes(self) -> InputBounds:
        return cover(
            self.people, self.variables, dict.fromkeys(it for one in self.models for it in one.model.split_for_bounds)
        )

    def risk(self, model: ModelAt) -> Possible:
        """In each box."""
        if model.column not in self._risks:
            self._risks[model.column] = risk_bounds(model, self.boxes)
        return self._risks[model.column]

    def each_person(self, found: Possible) -> Possible:
        if self.boxes.size == self.people.size:
            return found
        firsts = np.flatnonzero(np.diff(self.boxes.owner, prepend=-1))
        low, high = np.fmin.reduceat(found.low, firsts), np.fmax.reduceat(found.high, firsts)
        return Possible(low, high, np.logical_or.reduceat(found.may_be_null, firsts))

    def columns(self, boxes: InputBounds, risks: Mapping[str, Possible]) -> Columns:
        """A risk that is not given could be anything."""
        # A function that held `self` would form a cycle with `now`, and keep every batch's arrays alive.
        cells, people, never = self.cells, self.places, np.zeros(boxes.size, dtype=bool)

        def of(reference: Reference) -> Possible:
            key = reference.key
            if key.startswith(RISK):
                anything = np.full(boxes.size, np.inf)
                return risks.get(key.removeprefix(RISK)) or Possible(-anything, anything, ~never)
            if not key.startswith(FILE_COLUMN):
                return Possible(boxes.low[key], boxes.high[key], never)
            values = cells(reference)[people[boxes.owner]]
            ends = (0, 1) if reference.type == "truth" else (-np.inf, np.inf)
            return Possible(
                np.where(np.isnan(values), ends[0], values), np.where(np.isnan(values), ends[1], values), never
            )

        return Columns(boxes.size, of, lambda reference: cells(reference)[people[boxes.owner]])

    @cached_property
    def now(self) -> Columns:
        return self.columns(self.boxes, {it.column: self.risk(it) for it in self.rule.models})

    def decisions(self) -> Indices:
        return decided(self.each_person(possible(self.rule.condition, self.now)))

    def decisions_in(self, boxes: InputBounds) -> Indices:
        """Computing a risk only where the rest of the rule leaves it open. Someone without a box is told NO."""
        found = possible(self.rule.condition, self.columns(boxes, {}))
        can_hold, must_hold = found.can_hold, found.must_hold
        if self.rule.models and (is_open := can_hold & ~must_hold).any():
            part = boxes.take(is_open)
            risks = {it.column: risk_bounds(it, part) for it in self.rule.models}
            found = possible(self.rule.condition, self.columns(part, risks))
            can_hold[is_open], must_hold[is_open] = found.can_hold, found.must_hold
        could, might_not = (
            np.bincount(boxes.owner[it], minlength=self.people.size) > 0 for it in (can_hold, ~must_hold)
        )
        return np.where(could, np.where(might_not, ASK, INVITE), NO)


def decided(found: Possible) -> Indices:
    return np.where(found.must_hold, INVITE, np.where(found.can_hold, ASK, NO))


def widened(found: Possible, by: Floats) -> Possible:
    """To hold the result of `score` too, which a stand-in or a model's own branch for gaps may have given."""
    return Possible(np.fmin(found.low, by), np.fmax(found.high, by), found.may_be_null)
