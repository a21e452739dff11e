"""Draw what happens to people. Hazards are constant within each year of follow-up, one row a year."""

import math
from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Floats
from lungrisk.errors import UsageError
from lungrisk.models.application import Scorer
from lungrisk.models.engines import tsce
from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.people.derivation import derive
from lungrisk.people.vocabulary import CURRENT, FORMER, MALE
from lungrisk.scoring.coverage import commonest, count_notes
from lungrisk.simulation.presets import Preset

# Deliberately none of the published models, so that none wins by construction.
_BUILT_IN_TRUTH = tsce.Parameters(
    cells=1e7,
    nu0=8e-8,
    mu0=8e-8,
    alpha0=3,
    g0=0.095,
    init_c=0,
    init_p=0,
    prom_c=0.13,
    prom_p=0.5,
    conv_c=0.35,
    conv_p=0.45,
    lag=5,
)


def years_of_follow_up(preset: Preset) -> int:
    return math.ceil(float(preset["censoring"][-1][1]))


def built_in_hazard(people: People, preset: Preset, years: int) -> Floats:
    """Before the hazard scale."""
    cumulative = [tsce.cumulative_hazard(_BUILT_IN_TRUTH, people, year) for year in range(years + 1)]
    relative = (
        1.8 ** people["copd"]
        * 1.6 ** people["family_lung_cancer"]
        * 1.4 ** people["personal_cancer"]
        * 1.3 ** people["asbestos"]
        * 0.97 ** (people["bmi"] - 27)
        * 0.92 ** (people["education"] - 4)
    )
    hazard: Floats = 0.002 * (relative * np.diff(cumulative, axis=0) / 0.002) ** preset["hazard_power"]
    return hazard


def hazard_of_model(truth: ModelAt, people: People, years: int) -> Floats:
    """Year by year as far as the model gives every year; after that, and otherwise, its average."""
    complete = people.copy()
    derive(complete)

    def cumulative(horizon: float) -> Floats:
        risks = Scorer(complete).apply(ModelAt(truth.model, horizon))
        if risks.reasons:
            raise UsageError(
                f"{truth.model.id} cannot be the truth of this preset, because it cannot score everyone: "
                f"{commonest(count_notes(risks.reasons))}. Choose another model or preset."
            )
        return -np.log1p(-np.minimum(risks.values, 1 - 1e-12))

    years_given = 0
    while years_given < years and truth.model.horizons.supports(years_given + 1):
        years_given += 1
    if not years_given:
        return np.tile(cumulative(truth.horizon) / truth.horizon, (years, 1))
    steps = [np.zeros(people.size), *(cumulative(year) for year in range(1, years_given + 1))]
    year_by_year = np.maximum(np.diff(steps, axis=0), 0)
    afterwards = np.tile(steps[-1] / years_given, (years - years_given, 1))
    return np.vstack([year_by_year, afterwards])


def other_death_hazard(people: People, years: int) -> Floats:
    status = people["smoking_status"]
    ages = people["age"] + np.arange(years)[:, None] + 0.5
    smoking = np.select([status == CURRENT, status == FORMER], [2, 1.3], 1)
    hazard: Floats = 0.0027 * np.exp(0.09 * (ages - 60)) * 1.5 ** (people["sex"] == MALE) * 1.5 ** people["copd"]
    return np.asarray(hazard * smoking)


@dataclass(frozen=True)
class Hazards:
    lung_cancer: Floats
    other_death: Floats

    def draw_outcomes(self, preset: Preset, random: np.random.Generator) -> dict[str, Floats]:
        size: int = self.lung_cancer.shape[1]
        diagnosis = _time_to(self.lung_cancer, random.standard_exponential(size))
        other_death = _time_to(self.other_death, random.standard_exponential(size))
        cancer_death = diagnosis + random.standard_exponential(size) / preset["lung_cancer_death_rate"]
        censoring = preset.quantile("censoring", random.random(size))
        end = np.minimum(other_death, censoring)
        return {
            "lung_cancer": (diagnosis <= end).astype(float),
            "followup_years": np.minimum(diagnosis, end),
            "lung_cancer_death": (cancer_death <= end).astype(float),
            "death": (np.minimum(cancer_death, other_death) <= censoring).astype(float),
            "death_followup_years": np.minimum(cancer_death, end),
        }

    def true_risks(self, horizon: float) -> dict[str, Floats]:
        """The chance of diagnosis by the horizon: as it is, and as it would be if nobody died first."""
        share_of_year = np.clip(horizon - np.arange(len(self.lung_cancer)), 0, 1)[:, None]
        either = self.lung_cancer + self.other_death
        exposure = either * share_of_year
        well_at_start = np.exp(exposure - np.cumsum(exposure, axis=0))
        by_cancer = self.lung_cancer / np.where(either > 0, either, 1)
        return {
            "true_risk": (well_at_start * by_cancer * -np.expm1(-exposure)).sum(axis=0),
            "true_net_risk": -np.expm1(-(self.lung_cancer * share_of_year).sum(axis=0)),
        }


def _time_to(hazard: Floats, threshold: Floats) -> Floats:
    """When the cumulative hazard reaches each person's threshold; infinite if it never does."""
    cumulative = np.cumsum(hazard, axis=0)
    year = (cumulative < threshold).sum(axis=0)
    times, reached = np.full(threshold.size, np.inf), np.flatnonzero(year < len(hazard))
    cell = (year[reached], reached)
    times[reached] = year[reached] + 1 - (cumulative[cell] - threshold[reached]) / hazard[cell]
    return times
