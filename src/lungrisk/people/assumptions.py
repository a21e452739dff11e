"""The user's assumptions about values that the file does not hold."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, anyone
from lungrisk.errors import UsageError
from lungrisk.people.batch import People
from lungrisk.people.checks import would_be_impossible
from lungrisk.people.derivation import RACE_OF_ETHNICITY, derive
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.people.variable import Variable, plain_name
from lungrisk.people.vocabulary import CANCER_SITES, NOT_PREDICTORS, OTHER_FORMS, VARIABLES
from lungrisk.wording import suggestion

# The columns that speak of a variable that has no column of its own. Where they have a gap, the
# variable has a gap too, and `reference` fills no gaps.
_TOLD_BY: dict[str, list[tuple[str, ...]]] = {
    "bmi": [("height", "weight")],
    "race": [("ethnicity",)],
    "ethnicity": [("race",)],
    "copd": [("emphysema",), ("chronic_bronchitis",)],
    "emphysema": [("copd",)],
    "chronic_bronchitis": [("copd",)],
    "family_lung_cancer": [("family_lung_cancer_count",), ("family_lung_cancer_early",)],
    "family_lung_cancer_count": [("family_lung_cancer",), ("family_lung_cancer_early",)],
    "family_lung_cancer_early": [("family_lung_cancer",), ("family_lung_cancer_count",)],
    **{site: [("personal_cancer",)] for site in CANCER_SITES},
}


@dataclass(frozen=True)
class Assumption:
    variable: Variable
    value: float
    is_reference: bool = False
    # The variables that have a column. A reference value fills no gap in one, not even through what follows from it.
    leaves_gaps_in: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return f"{self.variable.name}={self.variable.spell(self.value)}"


def parse_assumptions(
    texts: Iterable[str],
    variables: Mapping[str, Variable],
    in_file: Collection[str],
    needed: Collection[str],
    *,
    joined_for_some: Collection[str] = (),
) -> tuple[Assumption, ...]:
    """Read texts such as `bmi=27` and `reference`; the second stands for the absent ones of `needed`.

    A joined file's column is absent for the people whom that file lacks.
    """
    stated: dict[str, Assumption] = {}
    use_reference = False
    for text in texts:
        if plain_name(text) == "reference":
            use_reference = True
            continue
        assumption = _parse_assumption(text, variables)
        earlier = stated.setdefault(assumption.variable.name, assumption)
        if earlier != assumption:
            raise UsageError(f"--assume has both {earlier} and {assumption}. Keep one.")
    references = []
    for name, variable in variables.items():
        is_absent = name not in in_file or name in joined_for_some
        is_wanted = use_reference and name in needed and is_absent and name not in stated
        if is_wanted and variable.reference is not None:
            reference = Assumption(
                variable,
                variable.read(variable.reference),
                is_reference=True,
                leaves_gaps_in=frozenset(in_file),
            )
            references.append(reference)
    return (*stated.values(), *references)


def _has_column(people: People, name: str) -> Bools:
    """Of a variable that the table has."""
    return ~people.marked(name, "not_joined")


def _is_a_gap(people: People, name: str, in_file: Collection[str]) -> Bools:
    """Who lacks a variable although the file has a column for it, or for what would tell of it."""
    rows = np.zeros(people.size, dtype=bool)
    for columns in [(name,), *_TOLD_BY.get(name, [])]:
        if all(column in in_file for column in columns):
            has_columns = np.all([_has_column(people, column) for column in columns], axis=0)
            rows |= has_columns & np.any([people.unknown(column) for column in columns], axis=0)
    return rows


def _parse_assumption(text: str, variables: Mapping[str, Variable]) -> Assumption:
    typed_name, equals, typed_value = text.partition("=")
    name = plain_name(typed_name)
    if not equals:
        raise UsageError(f"Cannot read --assume {text}. Write `reference`, or a value such as `bmi=27`.")
    if name not in variables:
        raise UsageError(f"--assume {text}: there is no variable {name}.{suggestion(name, variables)}")
    if name in OTHER_FORMS and variables[name] == VARIABLES[name]:
        raise UsageError(f"--assume {text}: {name} only gives {OTHER_FORMS[name]}. Assume that instead.")
    if name in NOT_PREDICTORS:
        raise UsageError(f"--assume {text}: outcomes and dates cannot be assumed. Put {name} in the file.")
    value = variables[name].value_of(typed_value)
    if value is None:
        raise UsageError(f"--assume {text}: {name} must be {variables[name].allowed}.")
    return Assumption(variables[name], value)


def assume(people: People, assumptions: Collection[Assumption]) -> None:
    """Apply the stated values and derive from them; then the same with the reference values."""
    for is_reference in (False, True):
        group = [assumption for assumption in assumptions if assumption.is_reference == is_reference]
        for assumption in group:
            _fill(people, assumption)
        if group:
            derive(people, but={name: _has_column(people, name) for name in group[0].leaves_gaps_in})


def _fill(people: People, assumption: Assumption) -> None:
    name = assumption.variable.name
    rows = people.fillable(name)
    if name in people.remarks:
        # The date of an event speaks of its flag, even where it is too vague to settle it.
        rows &= ~people.marked(name, "excluded", "doubtful")
    if assumption.is_reference:
        rows &= ~people.has_range(name) & ~_is_a_gap(people, name, assumption.leaves_gaps_in)
    if name == "family_lung_cancer_count" and assumption.value == 0:
        has_relative = rows & (people["family_lung_cancer"] == 1)
        people.fill(name, 1, has_relative)
        people.remark(name, "assumed", Reason(ReasonKind.ASSUMED, name, assumption.variable.spell(1)), has_relative)
        rows &= ~has_relative
    if name == "ethnicity":
        rows &= people.unknown("race") | (people["race"] == RACE_OF_ETHNICITY[int(assumption.value)])
    if anyone(rows):
        rows &= ~would_be_impossible(people, name, np.full(people.size, assumption.value))
        people.fill(name, assumption.value, rows)
        people.drop_range(name, rows)
        people.remark(
            name, "assumed", Reason(ReasonKind.ASSUMED, name, assumption.variable.spell(assumption.value)), rows
        )
