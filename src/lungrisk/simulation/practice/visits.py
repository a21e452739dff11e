"""When people are seen, and how well the day is written down."""

from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.simulation.practice.coding import Dating, Events, choose_codes, coded_events
from lungrisk.simulation.practice.lives import TrueLives

_UNDATED = 0.005
# Of events over ten years old, which were copied from paper.
_PARTLY_DATED = 0.04


@dataclass(frozen=True, kw_only=True)
class Visits:
    """In order of person and day, with no two on one day."""

    lives: TrueLives
    random: np.random.Generator
    # The place among the lives.
    person: Indices
    day: Floats
    dating: Indices

    @classmethod
    def draw(cls, lives: TrueLives, mean_visits: Floats, random: np.random.Generator) -> "Visits":
        person = np.repeat(np.arange(mean_visits.size), random.poisson(mean_visits))
        first_day = lives.registered[person]
        # More is recorded in later years.
        day = np.floor(first_day + (lives.last_day[person] - first_day) * random.random(person.size) ** 0.7)
        order = np.lexsort((day, person))
        person, day = person[order], day[order]
        is_new = (np.diff(person, prepend=-1) != 0) | (np.diff(day, prepend=np.nan) != 0)
        return cls.on_days(lives, person[is_new], day[is_new], random)

    @classmethod
    def on_days(cls, lives: TrueLives, person: Indices, day: Floats, random: np.random.Generator) -> "Visits":
        chance = random.random(person.size)
        is_old = day < lives.index_day - 10 * DAYS_A_YEAR
        is_undated = (day <= lives.index_day) & (chance > 1 - _UNDATED)
        dating = np.select(
            [is_undated, is_old & (chance < _PARTLY_DATED / 2), is_old & (chance < _PARTLY_DATED)],
            [Dating.NONE, Dating.YEAR, Dating.MONTH],
            Dating.DAY,
        )
        return cls(lives=lives, random=random, person=person, day=day, dating=dating)

    def by_chance(self, share: float) -> Bools:
        return self.random.random(self.person.size) < share

    def events(self, kind: str, where: Bools, value: Floats | None = None, unit: str | None = None) -> Events:
        """An event of that kind at some of the visits. `value` has one number for every visit."""
        days = self.day[where]
        return coded_events(
            self.lives.ids[self.person[where]],
            days,
            choose_codes(kind, days, self.random),
            value=np.nan if value is None else value[where],
            unit=unit,
            dating=self.dating[where],
        )

    def ever(self, where: Bools) -> Bools:
        """For each person: whether it was so at any visit up to the index date."""
        counted = where & (self.day <= self.lives.index_day)
        return np.bincount(self.person[counted], minlength=self.lives.ids.size) > 0

    def latest(self, where: Bools) -> Indices:
        """For each visit: the person's latest visit so far at which it was so, or -1."""
        latest = np.maximum.accumulate(np.where(where, np.arange(where.size), -1))
        return np.where((latest >= 0) & (self.person[latest] == self.person), latest, -1)
