"""Put a synthetic cohort together, a block at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

import numpy as np
import polars as pl

from lungrisk.errors import UsageError
from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.scoring.results import variable_column
from lungrisk.simulation.events import Hazards, built_in_hazard, hazard_of_model, other_death_hazard, years_of_follow_up
from lungrisk.simulation.missing import Missing, blank_values
from lungrisk.simulation.population import Sampler, draw_people
from lungrisk.simulation.presets import Preset
from lungrisk.wording import years

MOST_PEOPLE = 1_000_000_000
# Each block has its own random streams, so changing this changes the cohort that a seed gives.
_BLOCK_ROWS = 32_768


@dataclass(frozen=True, kw_only=True)
class Simulation:
    preset: Preset
    size: int
    seed: int
    missing: Missing
    # None for the built-in truth.
    truth: ModelAt | None
    hazard_scale: float | None
    competing_death: bool
    true_risk_horizon: float | None

    def __post_init__(self) -> None:
        longest = years_of_follow_up(self.preset)
        if not 1 <= self.size <= MOST_PEOPLE:
            raise UsageError(f"-n must be from 1 to {MOST_PEOPLE:,}, not {self.size:,}.")
        if self.seed < 0:
            raise UsageError(f"--seed must be 0 or more, not {self.seed}.")
        if self.missing not in get_args(Missing):
            raise UsageError(f"--missing must be none, mcar or mar, not {self.missing}.")
        if self.hazard_scale is not None and not 0 < self.hazard_scale < math.inf:
            raise UsageError(f"--hazard-scale must be above 0, not {self.hazard_scale:g}.")
        if self.true_risk_horizon is not None and not 0 < self.true_risk_horizon <= longest:
            raise UsageError(f"--true-risk must be above 0 and at most {years(longest)}, the preset's follow-up.")

    def blocks(self) -> Iterator[pl.DataFrame]:
        for number, first in enumerate(range(0, self.size, _BLOCK_ROWS)):
            yield self._block(number, first, min(_BLOCK_ROWS, self.size - first))

    def hazards(self, people: People) -> Hazards:
        preset = self.preset
        follow_up = years_of_follow_up(preset)
        if self.truth is None:
            cancer = built_in_hazard(people, preset, follow_up) * (self.hazard_scale or preset["hazard_scale"])
        else:
            cancer = hazard_of_model(self.truth, people, follow_up) * (self.hazard_scale or 1)
        other_death = other_death_hazard(people, follow_up)
        return Hazards(cancer, other_death if self.competing_death else np.zeros_like(other_death))

    def _block(self, number: int, first: int, size: int) -> pl.DataFrame:
        # Separate streams keep the same people under another truth, or with other values missing.
        for_people, for_events, for_blanks = np.random.default_rng([self.seed, number]).spawn(3)
        preset = self.preset
        factors = for_people.standard_normal((4, size))
        people = draw_people(Sampler(preset, for_people, factors))
        hazards = self.hazards(people)
        people.values |= hazards.draw_outcomes(preset, for_events) | {"synthetic": np.ones(size)}
        blank_values(people, Sampler(preset, for_blanks, factors), self.missing)

        columns = {"id": "synthetic-" + pl.int_range(first + 1, first + size + 1, eager=True).cast(pl.String)}
        columns |= {
            name: variable_column(variable, people[name]) for name, variable in VARIABLES.items() if people.has(name)
        }
        if people.has("practice"):
            columns["practice"] = pl.Series(people["practice"]).cast(pl.Int32)
        if self.true_risk_horizon is not None:
            columns |= {name: pl.Series(risks) for name, risks in hazards.true_risks(self.true_risk_horizon).items()}
        return pl.DataFrame(columns)
