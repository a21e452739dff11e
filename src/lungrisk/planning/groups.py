"""The groups among which a plan shows who gains and who is left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Indices
from lungrisk.cohorts.groups import groups_of, known_groups_of
from lungrisk.planning.population import PlanPopulation

_ALWAYS = ("sex", "race", "age")


@dataclass(frozen=True)
class Grouping:
    name: str
    # By label, such as `sex=female`: places among the population's members.
    groups: dict[str, Indices]
    largest: str


def groupings_of(population: PlanPopulation, by: Sequence[str], largest: Mapping[str, str]) -> list[Grouping]:
    """`largest` holds each grouping's largest group in the first imputed set, so that all sets measure one gap."""
    members, weights = population.members, population.survey.weights
    names = {members.cohort.meanings.get(name, name): name for name in by}
    usual = {name: name for name in _ALWAYS if name in members.cohort.traits}
    groupings = []
    for variable, name in (usual | names).items():
        groups = {label: np.flatnonzero(rows) for label, rows in groups_of(members, name).items()}
        sizes = {label: weights[groups[label]].sum() for label in known_groups_of(members, name)}
        if sizes:
            groupings.append(Grouping(variable, groups, largest.get(variable) or max(sizes, key=sizes.__getitem__)))
    return groupings
