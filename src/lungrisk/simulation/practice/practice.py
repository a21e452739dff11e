"""Put a practice together, a block of people at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from lungrisk.arrays import Floats, Indices
from lungrisk.errors import UsageError
from lungrisk.people.dates import DAYS_A_YEAR, read_date
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.scoring.results import variable_column
from lungrisk.simulation.cohort import Simulation
from lungrisk.simulation.practice.coding import Events
from lungrisk.simulation.practice.lives import TrueLives, draw_lives
from lungrisk.simulation.practice.other_records import (
    Care,
    draw_care,
    record_care,
    record_history,
    record_measurements,
    record_unrelated,
)
from lungrisk.simulation.practice.smoking_records import Flaws, record_smoking

MOST_PATIENTS = 20_000_000
FEWEST_EVENTS, MOST_EVENTS = 20, 200
# Each block has its own random streams, so changing this changes the practice that a seed gives.
_BLOCK_ROWS = 16_384
_NEVER_SEEN = 0.02
_YEAR_OF_BIRTH_ONLY = 0.03
_WITHOUT_PATIENT = 0.001


class PracticeBlock(NamedTuple):
    # With `id`, `born`, `has_birthday`, `sex`, `registered`, `died`, `left` and `died_of_lung_cancer`.
    patients: pl.DataFrame
    truth: pl.DataFrame
    events: Events


@dataclass(frozen=True, kw_only=True)
class Practice:
    simulation: Simulation
    index_day: float
    events_per_person: int

    def __post_init__(self) -> None:
        if self.simulation.size > MOST_PATIENTS:
            raise UsageError(f"With --records, -n must be at most {MOST_PATIENTS:,}, not {self.simulation.size:,}.")
        if not FEWEST_EVENTS <= self.events_per_person <= MOST_EVENTS:
            raise UsageError(
                f"--events-per-person must be from {FEWEST_EVENTS} to {MOST_EVENTS}, not {self.events_per_person}."
            )
        if not read_date("1990-01-01") <= self.index_day <= read_date("2099-12-31"):
            raise UsageError("With --records, --as-of must be in the years 1990 to 2099.")

    def blocks(self) -> Iterator[PracticeBlock]:
        size = self.simulation.size
        for number, first in enumerate(range(0, size, _BLOCK_ROWS)):
            yield self._block(number, np.arange(first, min(first + _BLOCK_ROWS, size)) + 1)

    def _block(self, number: int, ids: Indices) -> PracticeBlock:
        for_lives, random = np.random.default_rng([self.simulation.seed, number]).spawn(2)
        lives = draw_lives(self.simulation, ids, self.index_day, for_lives)
        is_seen = random.random(ids.size) >= _NEVER_SEEN
        attendance = is_seen * random.gamma(4, 1 / 4, ids.size)
        patients = _patients(lives, random)
        care = draw_care(lives, is_seen, random)
        events, flaws = record_smoking(lives, attendance, random)
        events += record_measurements(lives, attendance, random)
        events += record_history(lives, is_seen, random)
        events += record_care(lives, care, random)

        wanted = max(self.events_per_person * ids.size - sum(map(len, events)), 0)
        unrelated = record_unrelated(lives, attendance, wanted, random)
        unrelated["id"][random.random(unrelated.size) < _WITHOUT_PATIENT] += self.simulation.size
        return PracticeBlock(patients, self._truth(lives, care, flaws), np.concatenate([*events, unrelated]))

    def _truth(self, lives: TrueLives, care: Care, flaws: Flaws) -> pl.DataFrame:
        people = lives.people
        values = {
            name: variable_column(variable, people[name]) for name, variable in VARIABLES.items() if people.has(name)
        }
        horizon = self.simulation.true_risk_horizon
        if horizon is not None:
            values |= {name: pl.Series(risks) for name, risks in lives.hazards.true_risks(horizon).items()}
        is_alive = pl.Series(lives.died > lives.index_day)
        return pl.DataFrame(values).select(
            pl.Series("id", lives.ids),
            pl.when(is_alive).then(pl.all()),
            exclusion=_exclusion(lives, care),
            lung_cancer_date=_dates(np.where(lives.lung_cancer > lives.index_day, lives.lung_cancer, np.inf)),
            **{name: pl.Series(has_flaw, dtype=pl.Int8) for name, has_flaw in flaws._asdict().items()},
            synthetic=pl.lit(1, pl.Int8),
        )


def _patients(lives: TrueLives, random: np.random.Generator) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "id": lives.ids,
            "born": _dates(lives.born),
            "has_birthday": random.random(lives.ids.size) >= _YEAR_OF_BIRTH_ONLY,
            "sex": variable_column(VARIABLES["sex"], lives.people["sex"]),
            "registered": _dates(lives.registered),
            "died": _dates(lives.died),
            "left": _dates(lives.left),
            "died_of_lung_cancer": lives.died_of_lung_cancer,
        }
    )


def _exclusion(lives: TrueLives, care: Care) -> pl.Series:
    """The first that applies, with the usual windows."""
    today = lives.index_day
    applies = {
        "deceased": lives.died <= today,
        "lung_cancer": lives.lung_cancer <= today,
        "left": lives.left <= today,
        "palliative": (today - 2 * DAYS_A_YEAR <= care.palliative) & (care.palliative <= today),
        "recent_ct": (today - 365 < care.chest_ct) & (care.chest_ct <= today),
    }
    first = np.select(list(applies.values()), list(range(len(applies))), len(applies))
    return pl.Series([*applies, None]).gather(first)


def _dates(days: Floats) -> pl.Series:
    return pl.Series(days).cast(pl.Int32, strict=False).cast(pl.Date)
