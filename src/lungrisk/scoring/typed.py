"""People given as values rather than as a table: on the command line, in a form, or in a request."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lungrisk.arrays import Floats
from lungrisk.criteria.rules import Rule
from lungrisk.errors import InputError
from lungrisk.models.application import Scorer
from lungrisk.models.catalogue import default_models, known_variables, own_variables
from lungrisk.models.model import ModelAt
from lungrisk.people.assumptions import assume, parse_assumptions
from lungrisk.people.batch import People
from lungrisk.people.column_checks import ColumnCounts
from lungrisk.people.exclusions import EXCLUSIONS
from lungrisk.people.preparation import prepare_people
from lungrisk.people.range_cells import read_range
from lungrisk.people.ranges import give_range, range_columns, takes_a_range
from lungrisk.people.reasons import Reason
from lungrisk.people.variable import Variable, plain_name
from lungrisk.people.vocabulary import OUTCOME_VARIABLES
from lungrisk.scoring.checked_rule import CheckedRule
from lungrisk.scoring.model_set import (
    ANSWERS,
    SHARE_FOR_A_DEFAULT,
    Answers,
    ModelSet,
    Results,
    spell_note,
)
from lungrisk.scoring.scope import RuleScope
from lungrisk.wording import suggestion

Record = Mapping[str, Any]


class WrongValue(InputError):
    """`row` counts from 0."""

    def __init__(self, message: str, name: str, row: int) -> None:
        super().__init__(message)
        self.name, self.row = name, row


def variables_for(models: Collection[ModelAt]) -> dict[str, Variable]:
    """What can be said of a person."""
    everything = known_variables() | own_variables(chosen.model for chosen in models)
    return {name: variable for name, variable in everything.items() if name not in (*OUTCOME_VARIABLES, "synthetic")}


def model_set_of(models: tuple[ModelAt, ...], rules: Sequence[Rule]) -> ModelSet:
    variables, chosen = variables_for(models), {it.column: it for it in models}
    checked = tuple(CheckedRule.of(it, RuleScope(variables, None, chosen)) for it in rules)
    return ModelSet(assumptions=(), models=models, rules=checked)


def read_people(
    records: Sequence[Record],
    variables: Mapping[str, Variable],
    as_of: float | None = None,
    units: Mapping[str, float] | None = None,
) -> People:
    """Checked and derived. Several people's values are checked as a file's columns are; one person's are believed.

    `units` gives the worth of each unit that the user has stated.
    """
    people, read = _as_read(records, variables, units or {})
    for name, values in people.values.items():
        wrong = np.flatnonzero(read[name].disallows(values))
        if wrong.size and 2 * wrong.size > np.count_nonzero(~np.isnan(values)):
            raise WrongValue(f"{name} must be {read[name].allowed}.", name, int(wrong[0]))
    if people.size > 1:
        _refuse_wrong_columns(people, read, units or {})
    for name, date in (("age", "birth_date"), ("quit_years", "quit_date")):
        if people.has(date) and not people.has(name) and not people.has("baseline_date") and as_of is None:
            raise WrongValue(f"{date} needs the day on which to take {name}: give baseline_date.", date, 0)
    prepare_people(people, read, as_of)
    return people


def _refuse_wrong_columns(people: People, read: Mapping[str, Variable], stated: Collection[str]) -> None:
    counts = ColumnCounts()
    counts.add(people, read.values())
    for name, variable in read.items():
        # Whoever states the unit has looked at the values.
        if name not in stated and (finding := counts.finding(variable, closely=True, has_unit=False)):
            cure = "Correct the values; an unknown one is null."
            if variable.units and finding.cure != "values":
                cure += f' Or state their unit, as in "units": {{"{name}": "{next(iter(variable.units))}"}}.'
            row = int(np.flatnonzero(~people.unknown(name))[0])
            raise WrongValue(f"{name} is wrong as a whole: {finding.text}. {cure}", name, row)


def _as_read(
    records: Sequence[Record], variables: Mapping[str, Variable], units: Mapping[str, float]
) -> tuple[People, dict[str, Variable]]:
    """With the variables that someone has."""
    people, names, read = People(len(records)), dict[str, str](), dict[str, Variable]()
    ends: dict[str, Floats] = {}
    for row, record in enumerate(records):
        for key, value in record.items():
            name = names.get(key) or names.setdefault(key, plain_name(key))
            variable = read.get(name) or variables.get(name) or range_columns(variables).get(name)
            if variable is None:
                raise WrongValue(f"There is no variable {key[:60]}.{suggestion(name[:60], variables)}", key, row)
            if value is None or math.isnan(number := variable.read(str(value))):
                continue
            read[name], values = variable, people.values.setdefault(name, people[name])
            if not math.isnan(values[row]):
                raise WrongValue(f"{name} is given twice. Keep one.", key, row)
            values[row] = number * units.get(name, 1)
            if (
                math.isinf(number)
                and takes_a_range(variable)
                and (band := read_range(variable, str(value), units.get(name, 1)))
            ):
                ends.setdefault(name, np.full((2, people.size), np.nan))[:, row] = band
    for name, (low, high) in ends.items():
        give_range(people, name, low, high)
    return people, read


def faults_of(people: People) -> dict[Reason, list[str]]:
    """Each contradiction, with the variables that it empties."""
    found: dict[Reason, list[str]] = {}
    for name in people.remarks:
        for remark in people.remarks_on(name, "impossible"):
            found.setdefault(remark.reason, []).append(name)
    return found


def with_assumptions(model_set: ModelSet, people: People, items: Sequence[str], *, with_defaults: bool) -> ModelSet:
    """They are applied to the people at once. `reference` may also serve the default models."""
    models = [*model_set.results, *(default_models(None)[0] if with_defaults and items else ())]
    needed = replace(model_set, models=tuple(models)).inputs
    assumptions = parse_assumptions(items, variables_for(models), people.values, needed)
    assume(people, assumptions)
    return replace(knowing(model_set, people), assumptions=assumptions)


def knowing(model_set: ModelSet, people: People) -> ModelSet:
    return replace(model_set, knows_exclusions=any(people.has(exclusion.flag) for exclusion in EXCLUSIONS))


def able_defaults(people: People, defaults: Sequence[ModelAt] | None = None) -> tuple[ModelAt, ...]:
    """The default models that can score most of these people."""
    scorer, least = Scorer(people), SHARE_FOR_A_DEFAULT * people.size
    return tuple(
        it
        for it in defaults or default_models(None)[0]
        if np.count_nonzero(scorer.readiness(it.model).scorable) >= least
    )


def as_records(model_set: ModelSet, results: Results) -> list[dict[str, Any]]:
    """With the columns of `score`."""
    columns: dict[str, list[Any]] = {}
    for name, it in model_set.result_columns(results):
        if isinstance(it, Answers):
            columns[name] = [ANSWERS[code] for code in it.codes]
        elif isinstance(it, list):
            columns[name] = [spell_note(it, row) for row in range(results.people.size)]
        else:
            columns[name] = [None if math.isnan(value) else value for value in it.tolist()]
    return [{name: it[row] for name, it in columns.items()} for row in range(results.people.size)]
