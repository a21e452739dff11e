"""Which variables are drawn, of whom each is asked, and how the draws become a consistent person."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, Floats, anyone
from lungrisk.cohorts.imputation.limits import limits_of
from lungrisk.cohorts.imputation.ranges import ranges_of_gaps
from lungrisk.people.assumptions import Assumption, assume
from lungrisk.people.batch import People
from lungrisk.people.checks import would_be_impossible
from lungrisk.people.derivation import derive
from lungrisk.people.vocabulary import CANCER_SITES, FORMER, NEVER, NOT_PREDICTORS, VARIABLES

NEVER_IMPUTED = (*NOT_PREDICTORS, "prior_lung_cancer", "deceased")


@dataclass(frozen=True)
class Parent:
    """A variable is 0 for everyone but those of whom its parent says that it is asked."""

    name: str
    is_asked: Callable[[Floats], Bools]


_SMOKED = Parent("smoking_status", lambda status: status > NEVER)
PARENTS = {
    "quit_years": Parent("smoking_status", lambda status: status == FORMER),
    **dict.fromkeys(("smoking_years", "cigarettes_per_day", "pack_years", "smoking_start_age"), _SMOKED),
    **dict.fromkeys(("emphysema", "chronic_bronchitis"), Parent("copd", lambda has: has == 1)),
    **dict.fromkeys(
        ("family_lung_cancer_count", "family_lung_cancer_early"), Parent("family_lung_cancer", lambda has: has == 1)
    ),
    **dict.fromkeys(CANCER_SITES, Parent("personal_cancer", lambda has: has == 1)),
}
# Each is worked out from those, if they can all be drawn; otherwise it is drawn itself.
_FOLLOWS_FROM = {
    "pack_years": ("cigarettes_per_day", "smoking_years"),
    "smoking_start_age": ("smoking_years", "quit_years"),
}


def asked_of(name: str, values: Mapping[str, Floats]) -> Bools | bool:
    """Where the parent is unknown, it may be."""
    parent = PARENTS.get(name)
    if parent is None or parent.name not in values:
        return True
    return parent.is_asked(values[parent.name]) | np.isnan(values[parent.name])


def children_of(name: str) -> list[str]:
    return [child for child, parent in PARENTS.items() if parent.name == name]


def with_relatives(names: Iterable[str]) -> list[str]:
    """These variables, and those that may have to be drawn for them."""
    relatives = [relative for name in names for relative in (name, *_FOLLOWS_FROM.get(name, ()))]
    parents = [PARENTS[name].name for name in relatives if name in PARENTS]
    return list(dict.fromkeys([*relatives, *parents]))


def to_draw(needed: Iterable[str], have_donors: Collection[str]) -> list[str]:
    """Parents first, and each smoking variable after those that bound it."""
    derived = {name for name, sources in _FOLLOWS_FROM.items() if set(sources).issubset(have_donors)}
    names = [name for name in with_relatives(needed) if name in have_donors and name not in derived]
    return [*(name for name in names if name not in PARENTS), *(child for child in PARENTS if child in names)]


def complete(people: People, drawn: Mapping[str, Floats], assumptions: Collection[Assumption]) -> None:
    """Fill the gaps that remain, one variable at a time: what follows from the earlier ones comes before a draw."""
    # The ranges are put aside, so that values follow from drawn ones as they do from given ones.
    given, ranges = people.copy(), ranges_of_gaps(people)
    people.ranges = {}

    def ends(name: str) -> tuple[Floats, Floats]:
        low, high = ranges.get(name, (np.nan, np.nan))
        return np.where(people.unknown(name), low, people[name]), np.where(people.unknown(name), high, people[name])

    parents = {parent.name for parent in PARENTS.values()}
    for name, values in drawn.items():
        rows = people.fillable(name) & asked_of(name, people.values) & ~np.isnan(values)
        if anyone(rows):
            if name in VARIABLES and VARIABLES[name].kind == "number":
                values = np.clip(values, *limits_of(VARIABLES[name], ends))
            people.fill(name, values, rows & ~would_be_impossible(people, name, values))
            if name in PARENTS or name in parents or name == "ethnicity":
                derive(people)
    derive(people)

    for name, (low, high) in ranges.items():
        # What was worked out from other values can miss its own range, if only by rounding.
        people.fill(name, low, people[name] < low)
        people.fill(name, high, people[name] > high)
    people.ranges = given.ranges
    for name in list(people.ranges):
        people.drop_range(name, given.unknown(name) & ~people.unknown(name))
    # An assumption may have been waiting for a value that is now known.
    assume(people, assumptions)
