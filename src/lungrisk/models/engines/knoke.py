"""Knoke's model: a never-smoker's death rate, plus a smoker's excess that fades after quitting."""

from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Floats
from lungrisk.models.conditions import Whenever, everyone
from lungrisk.models.model import Horizons, whole_years
from lungrisk.people.batch import People
from lungrisk.people.vocabulary import FORMER

INPUTS = ("age", "smoking_status", "cigarettes_per_day", "smoking_years", "quit_years")
HORIZONS = Horizons(6, choices=whole_years(30))
CAUTIONS = (Whenever(everyone, "the form of the equation has not been checked against the paper"),)


@dataclass(frozen=True, kw_only=True)
class Knoke:
    a0: float
    a1: float
    b0: float
    b1: float
    b2: float
    b3: float
    c0: float
    c1: float
    lag: float

    def rate(self, person: People, year: Floats | float) -> Floats:
        """Of death from lung cancer, so many whole years from now."""
        dose, quit_years = person["cigarettes_per_day"], person["quit_years"]
        has_quit = person["smoking_status"] == FORMER
        fading = (self.c0 - self.c1 * (person["age"] - quit_years)) * has_quit
        age = np.maximum(person["age"] + year - self.lag, 0)
        # The duration had smoking gone on.
        duration = person["smoking_years"] + quit_years + year - self.lag
        excess = np.where((dose > 0) & (duration > 0), self.b0 * age**self.b1 * dose**self.b2 * duration**self.b3, 0)
        rate: Floats = self.a0 * age**self.a1 + excess * np.exp(-fading * np.maximum(quit_years + year - 2, 0))
        return rate

    def __call__(self, person: People, horizon: float) -> Floats:
        log_survival = np.zeros(person.size)
        for year in range(int(horizon)):
            log_survival += np.log1p(-self.rate(person, year))
        return -np.expm1(log_survival)
