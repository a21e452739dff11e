"""Whether a rule holds for all that a person's unknown values could be, for none of it, or for some."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.criteria.rules import Rule
from lungrisk.expressions.possibilities import Columns, Possible, PossibleResult, PossibleTruth, possible
from lungrisk.expressions.tree import FILE_COLUMN, Call, Constant, Node, Reference
from lungrisk.models.application import with_stand_ins
from lungrisk.models.catalogue import known_variables, own_variables
from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.people.ranges import as_ranges, in_any
from lungrisk.people.variable import Variable
from lungrisk.scoring.checked_rule import Cells, CheckedRule, no_cells
from lungrisk.scoring.input_bounds import HISTORY, InputBounds, bound_inputs, most_regions
from lungrisk.scoring.risk_bounds import risk_bounds
from lungrisk.scoring.scope import RISK

DECISIONS = ("no", "invite", "ask", "excluded", "wait")
NO, INVITE, ASK, EXCLUDED, WAIT = range(5)


@dataclass
class RuleBounds:
    """A rule and its models' risks, over all that is possible for some people of one batch."""

    rule: CheckedRule
    variables: Mapping[str, Variable]
    people: People
    # The file's own columns, for everyone in the batch; and these people's places in it.
    cells: Cells
    places: Indices
    # For days on which `score` has no answer to agree with: IS NULL and its like then see a gap as `score` would.
    gaps_may_be_null: bool = False
    # Not `cached_property`, which in Python 3.11 lets only one thread at a time work on any instance.
    _regions: InputBounds | None = field(default=None, init=False)
    _risks: dict[str, Possible] = field(default_factory=dict, init=False)

    def of_rows(self, rows: Bools | Indices, people: People | None = None) -> "RuleBounds":
        """For some of the people, perhaps with other values."""
        places = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)
        return replace(self, people=self.people.at(places) if people is None else people, places=self.places[places])

    @property
    def _to_split(self) -> list[str]:
        return list(dict.fromkeys(name for chosen in self.rule.models for name in chosen.model.split_for_bounds))

    @property
    def regions(self) -> InputBounds:
        if self._regions is None:
            self._regions = bound_inputs(self.people, self.variables, self._to_split)
        return self._regions

    @property
    def most_regions(self) -> int:
        return most_regions(self.people, self.variables, self._to_split)

    def _risk_by_region(self, model: ModelAt) -> Possible:
        if model.column not in self._risks:
            self._risks[model.column] = risk_bounds(model, self.regions)
        return self._risks[model.column]

    def _by_person(self, by_region: Possible) -> Possible:
        if self.regions.size == self.people.size:
            return by_region
        firsts = np.flatnonzero(self.regions.is_first)
        return Possible(
            np.fmin.reduceat(by_region.low, firsts),
            np.fmax.reduceat(by_region.high, firsts),
            np.logical_or.reduceat(by_region.may_be_null, firsts),
        )

    def risk(self, model: ModelAt) -> Possible:
        """For each person."""
        return self._by_person(self._risk_by_region(model))

    def condition(self, node: Node) -> PossibleResult:
        """For each person: what a part of the rule could come to."""
        risks = {model.column: self._risk_by_region(model) for model in self.rule.models}
        by_region = possible(node, self._columns(self.regions, risks))
        if isinstance(by_region, Possible):
            return self._by_person(by_region)
        if self.regions.size == self.people.size:
            return by_region
        flags = (by_region.can_hold, by_region.can_fail, by_region.may_be_null)
        return PossibleTruth(*(self.regions.people_with(rows, self.people.size) for rows in flags))

    def _columns(self, regions: InputBounds, risks: Mapping[str, Possible]) -> Columns:
        """A risk that is not given could be anything."""
        nowhere = np.zeros(regions.size, dtype=bool)

        def cells_by_region(reference: Reference) -> Floats:
            return self.cells(reference)[self.places[regions.person]]

        def bounds_of(reference: Reference) -> Possible:
            key = reference.key
            if key.startswith(RISK):
                return risks.get(key.removeprefix(RISK)) or _any_risk(regions.size)
            if not key.startswith(FILE_COLUMN):
                return Possible(regions.low[key], regions.high[key], nowhere)
            values = cells_by_region(reference)
            least, most = (0, 1) if reference.type == "truth" else (-np.inf, np.inf)
            unknown = np.isnan(values)
            return Possible(np.where(unknown, least, values), np.where(unknown, most, values), nowhere)

        if not (self.gaps_may_be_null and _speaks_of_gaps(self.rule.condition)):
            return Columns(regions.size, bounds_of, cells_by_region)
        people = self.people
        inputs = {RISK + chosen.column: chosen.model.inputs for chosen in self.rule.models}

        def bounds_or_null(reference: Reference) -> Possible:
            if reference.key.startswith(FILE_COLUMN):
                has_gap = np.isnan(cells_by_region(reference))
            else:
                names = inputs.get(reference.key, [reference.key])
                has_gap = np.any([people.unknown(name) & ~people.has_range(name) for name in names], axis=0)
                has_gap = has_gap[regions.person]
            bounds = bounds_of(reference)
            return replace(bounds, may_be_null=bounds.may_be_null | has_gap)

        return Columns(regions.size, bounds_or_null, cells_by_region)

    def decisions(self) -> Indices:
        """NO, INVITE or ASK, by the rule alone."""
        outcome = self.condition(self.rule.condition)
        return np.where(outcome.must_hold, INVITE, np.where(outcome.can_hold, ASK, NO))

    def decisions_agreeing_with(self, answers: Floats, as_scored: People) -> Indices:
        """A rule may speak of gaps itself, with IS NULL, and then `score` has an answer that no value gives."""
        decisions = self.decisions()
        contradicts_score = (decisions != ASK) & (answers == 1 - decisions)
        decisions[contradicts_score & ~in_any(as_scored, self.rule.inputs, as_scored.has_range)] = ASK
        return decisions

    def outcome_in(self, regions: InputBounds, among: Bools) -> tuple[Bools, Bools]:
        """In which of those regions the rule can hold, and in which it must.

        A risk is computed only where the rest of the rule leaves it open.
        """
        outcome = possible(self.rule.condition, self._columns(regions, {}))
        can_hold, must_hold = outcome.can_hold & among, outcome.must_hold & among
        is_open = can_hold & ~must_hold
        if not (self.rule.models and is_open.any()):
            return can_hold, must_hold
        risks = {model.column: risk_bounds(model, regions, is_open) for model in self.rule.models}
        outcome = possible(self.rule.condition, self._columns(regions, risks))
        return must_hold | (is_open & outcome.can_hold), must_hold | (is_open & outcome.must_hold)

    def decisions_in(self, regions: InputBounds) -> Indices:
        """As `decisions`, over these regions. Someone without a region gets NO."""
        can_hold, must_hold = self.outcome_in(regions, np.ones(regions.size, dtype=bool))
        may_qualify = regions.people_with(can_hold, self.people.size)
        may_not_qualify = regions.people_with(~must_hold, self.people.size)
        return np.where(may_qualify, np.where(may_not_qualify, ASK, INVITE), NO)


def _any_risk(size: int) -> Possible:
    return Possible(np.full(size, -np.inf), np.full(size, np.inf), np.ones(size, dtype=bool))


def _speaks_of_gaps(node: Node) -> bool:
    if not isinstance(node, Call):
        return False
    return node.operator in ("is_null", "coalesce", "case") or any(map(_speaks_of_gaps, node.arguments))


def rule_bounds(
    rule: CheckedRule,
    people: People,
    cells: Cells,
    places: Indices,
    *,
    given: Collection[str] = (),
    only_inexact: bool = False,
) -> RuleBounds:
    """It depends on that rule alone, whichever models run beside it.

    A stand-in serves only for an input that is not `given`: a gap in a column of its own is unknown.
    """
    for chosen in rule.models:
        not_shared = [name for name in chosen.model.stand_ins if not _all_accept_stand_in(rule, chosen, name)]
        people = with_stand_ins(people, chosen.model, but=not_shared, given=given)
    variables = _bounded_variables(rule)
    return RuleBounds(rule, variables, as_ranges(people, variables, only_inexact=only_inexact), cells, places)


def model_bounds(model: ModelAt, people: People, given: Collection[str]) -> RuleBounds:
    """For a model that no rule names."""
    always = CheckedRule(Rule("anyone", "", ""), Constant(1.0, "truth"), (model,))
    return rule_bounds(always, people, no_cells, np.arange(people.size), given=given)


def _all_accept_stand_in(rule: CheckedRule, chosen: ModelAt, name: str) -> bool:
    """One model's stand-in must not pass for the input itself, in another model or in the condition."""
    readers = [other.model for other in rule.models if name in other.model.inputs]
    stand_in = chosen.model.stand_ins[name]
    return name not in rule.variables and all(model.stand_ins.get(name) == stand_in for model in readers)


def _bounded_variables(rule: CheckedRule) -> dict[str, Variable]:
    """Those that the rule and its models read, and those that limit them."""
    known = known_variables() | {variable.name: variable for variable in rule.declarations}
    known |= own_variables(chosen.model for chosen in rule.models)
    names = [*HISTORY, *rule.inputs]
    if any(name.startswith("family_lung") for name in names):
        names.append("family_lung_cancer")
    return {name: known[name] for name in names}


def widened(bounds: Possible, risks: Floats) -> Possible:
    """To hold the result of `score` too, which a stand-in or a model's own branch for gaps may have given."""
    return Possible(np.fmin(bounds.low, risks), np.fmax(bounds.high, risks), bounds.may_be_null)
