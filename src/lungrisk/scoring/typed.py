"""Read people who are given as values rather than as a table: on the command line, in a form, or in a request."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from lungrisk.arrays import Floats, anyone, without_float_noise
from lungrisk.criteria.rules import Rule
from lungrisk.errors import InputError
from lungrisk.models.catalogue import known_variables, own_variables
from lungrisk.models.model import ModelAt
from lungrisk.people.annotations import ANNOTATIONS, EXCLUSION, LAPSES_ON, REVIEW_ON, read_annotations
from lungrisk.people.assumptions import Assumption, parse_assumptions
from lungrisk.people.batch import People
from lungrisk.people.column_checks import ColumnCounts
from lungrisk.people.exclusions import EXCLUSIONS, PastEvents
from lungrisk.people.range_cells import read_range
from lungrisk.people.ranges import give_range, range_columns, takes_a_range, variable_behind
from lungrisk.people.reasons import Reason
from lungrisk.people.variable import Variable, plain_cell, plain_name
from lungrisk.people.vocabulary import OUTCOME_VARIABLES
from lungrisk.scoring.checked_rule import CheckedRule
from lungrisk.scoring.model_set import ModelSet
from lungrisk.scoring.prepare import (
    Preparation,
    dates_without_a_day,
    exclusion_variables,
    prepare_people,
    variables_in_use,
)
from lungrisk.scoring.scope import RuleScope
from lungrisk.wording import suggestion

# One person's names and values, as they were typed. A mapping would hide a name that is given twice.
Record = Iterable[tuple[str, Any]]
_LONGEST_NAME_SHOWN = 60
ONLY_IN_A_COHORT = {*OUTCOME_VARIABLES, "synthetic"} - {exclusion.date for exclusion in EXCLUSIONS}


class WrongValue(InputError):
    """`row` counts from 0."""

    def __init__(self, message: str, name: str, row: int) -> None:
        super().__init__(message)
        self.name = name
        self.row = row


@dataclass(frozen=True)
class TypedPeople:
    people: People
    # The variables that someone's record names, even with no value. They stand for a file's columns.
    given: frozenset[str]
    assumptions: tuple[Assumption, ...]
    # Whether someone's record names `exclusion`.
    states_exclusions: bool = False

    def completing(self, model_set: ModelSet) -> ModelSet:
        """The models and rules, with what they must know of these records."""
        has_flags_or_dates = not self.given.isdisjoint(exclusion_variables(self.given, as_of=None))
        knows_exclusions = self.states_exclusions or has_flags_or_dates
        return replace(model_set, assumptions=self.assumptions, knows_exclusions=knows_exclusions)

    @property
    def faults(self) -> dict[Reason, list[str]]:
        """Each contradiction, with the variables that it empties. The date of an event excludes even so."""
        names_by_fault: dict[Reason, list[str]] = {}
        for name in self.people.remarks:
            if name not in OUTCOME_VARIABLES:
                for fault, _ in self.people.notes_on(name, "impossible"):
                    names_by_fault.setdefault(fault, []).append(name)
        return names_by_fault


def variables_for(models: Collection[ModelAt]) -> dict[str, Variable]:
    """What can be said of a person."""
    everything = known_variables() | own_variables(chosen.model for chosen in models)
    return {name: variable for name, variable in everything.items() if name not in ONLY_IN_A_COHORT}


def model_set_of(models: tuple[ModelAt, ...], rules: Sequence[Rule]) -> ModelSet:
    variables = variables_for(models)
    by_column = {model.column: model for model in models}
    checked = tuple(CheckedRule.of(rule, RuleScope(variables, None, by_column)) for rule in rules)
    return ModelSet(models=models, rules=checked)


def by_plain_name(record: Record, row: int = 0, plain: Callable[[str], str] = plain_name) -> dict[str, Any]:
    """Refuses two values under one name, however it is spelt."""
    values: dict[str, Any] = {}
    for typed_name, value in record:
        name = plain(typed_name)
        if name in values and plain_cell(str(values[name])) != plain_cell(str(value)):
            raise WrongValue(f"{name[:_LONGEST_NAME_SHOWN]} is given twice. Keep one.", typed_name, row)
        values[name] = value
    return values


def read_people(
    records: Sequence[Record],
    variables: Mapping[str, Variable],
    *,
    inputs: Collection[str] = (),
    as_of: float | None = None,
    assume: Iterable[str] = (),
    units: Mapping[str, float] | None = None,
    recorded: Collection[str] = (),
) -> TypedPeople:
    """Read the values, and prepare the people as a file's would be.

    `inputs` are those of the models and rules that may run. `units` gives the worth of each unit that is stated.
    One person's `recorded` values were not typed: as in a file, a wrong one is emptied and not refused.
    """
    units = units or {}
    as_read, variables_read, annotations = _read_cells(records, variables, units)
    given = frozenset(map(variable_behind, variables_read.values()))
    in_use = variables_in_use(inputs, exclusion_variables(given, as_of))
    if as_read.size == 1:
        _refuse_wrong_values(as_read, [variable for name, variable in variables_read.items() if name not in recorded])
    else:
        _refuse_wrong_columns(as_read, variables_read.values(), in_use, units)
    if as_of is None:
        _refuse_dates_without_a_day(as_read, in_use)
    _annotate(as_read, annotations)
    preparation = Preparation(
        variables=variables_read,
        as_of=as_of,
        past_events=PastEvents(as_of, sets_flags=True),
        assumptions=parse_assumptions(assume, variables, given, inputs),
    )
    people, _ = prepare_people(as_read, preparation)
    return TypedPeople(people, given, preparation.assumptions, states_exclusions=EXCLUSION in annotations)


def _read_cells(
    records: Sequence[Record], variables: Mapping[str, Variable], units: Mapping[str, float]
) -> tuple[People, dict[str, Variable], dict[str, list[str]]]:
    """With the variables that someone names, and everyone's text for each annotation that someone names."""
    people = People(len(records))
    variables_read: dict[str, Variable] = {}
    range_ends: dict[str, Floats] = {}
    annotations: dict[str, list[str]] = defaultdict(lambda: [""] * people.size)
    plain = cache(plain_name)
    for row, record in enumerate(records):
        for name, value in by_plain_name(record, row, plain).items():
            text = "" if value is None else str(value)
            if name in ANNOTATIONS and name not in variables:
                annotations[name][row] = text
                continue
            if name not in variables_read:
                variables_read[name] = _variable_named(name, variables, row)
                people.values[name] = np.full(people.size, np.nan)
            variable = variables_read[name]
            people.values[name][row] = number = variable.read(text)
            if math.isinf(number) and takes_a_range(variable):
                band = read_range(variable, text, units.get(name, 1))
                if band is not None:
                    if name not in range_ends:
                        range_ends[name] = np.full((2, people.size), np.nan)
                    range_ends[name][:, row] = band
    for name in units.keys() & people.values.keys():
        people.values[name] = without_float_noise(people[name] * units[name])
    for name, (low, high) in range_ends.items():
        give_range(people, name, low, high)
    return people, variables_read, annotations


def _annotate(people: People, annotations: Mapping[str, list[str]]) -> None:
    def read_each(name: str, read: Callable[[str], float]) -> Floats:
        return np.array([*map(cache(read), annotations[name])], dtype=float)

    read_annotations(people, annotations, read_each)
    if EXCLUSION in annotations and REVIEW_ON.name in annotations:
        days = people.values[LAPSES_ON] = read_each(REVIEW_ON.name, REVIEW_ON.read)
        if anyone(np.isinf(days)):
            raise WrongValue(f"review_on must be {REVIEW_ON.allowed}.", REVIEW_ON.name, int(np.isinf(days).argmax()))


def _variable_named(name: str, variables: Mapping[str, Variable], row: int) -> Variable:
    variable = variables.get(name) or range_columns(variables).get(name)
    if variable is not None:
        return variable
    # Only a mistake needs the usual names, whose table takes a while to build.
    from lungrisk.people.headers import named_by

    shown = name[:_LONGEST_NAME_SHOWN]
    meaning = named_by(shown)
    if meaning is not None and meaning.variable in variables:
        cure = f" Give it once, as {meaning.variable}."
    else:
        cure = suggestion(shown, variables)
    raise WrongValue(f"There is no variable {shown}.{cure}", name, row)


def _refuse_wrong_values(person: People, variables: Iterable[Variable]) -> None:
    """One person's values show nothing of their units or codes, so each is believed if it is allowed."""
    for variable in variables:
        values = person[variable.name]
        # A date such as 9999-12-31 means that there has been no such event.
        is_wrong = np.isinf(values) if variable.is_event else variable.disallows(values)
        if is_wrong[0]:
            raise WrongValue(f"{variable.name} must be {variable.allowed}.", variable.name, 0)


def _refuse_wrong_columns(
    people: People, variables: Collection[Variable], in_use: Collection[str], with_units: Collection[str]
) -> None:
    counts = ColumnCounts()
    counts.add(people, variables)
    for variable in variables:
        name = variable.name
        finding = counts.finding(variable, closely=variable_behind(variable) in in_use, has_unit=name in with_units)
        # As in `score`, where the date of an event only gives a note.
        if finding is None or variable.is_event:
            continue
        cure = "Correct the values; an unknown one is null."
        if variable.units and finding.cure == "unit":
            cure += f' Or state their unit, as in "units": {{"{name}": "{next(iter(variable.units))}"}}.'
        raise WrongValue(f"{name} is wrong as a whole: {finding.text}. {cure}", name, _first_to_give(people, name))


def _refuse_dates_without_a_day(people: People, in_use: Collection[str]) -> None:
    with_values = [name for name in people.values if anyone(_gives(people, name))]
    for date, name in dates_without_a_day(with_values, in_use).items():
        message = f"{date} needs the day on which to take {name}: give as_of or baseline_date."
        raise WrongValue(message, date, _first_to_give(people, date))


def _gives(people: People, name: str) -> np.ndarray:
    return ~people.unknown(name) | people.has_range(name)


def _first_to_give(people: People, name: str) -> int:
    return int(_gives(people, name).argmax())
