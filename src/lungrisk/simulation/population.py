"""Draw people. Shared normal factors tie their traits together and leave each marginal as stated."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from lungrisk.arrays import Floats, Indices
from lungrisk.people.batch import People
from lungrisk.people.vocabulary import FORMER, MALE, NEVER
from lungrisk.simulation.presets import Preset

_REDRAWS = 50
_SMOKING_HISTORY = ("smoking_start_age", "quit_years", "cigarettes_per_day")
_PRACTICES = 1200


@dataclass(frozen=True)
class Sampler:
    preset: Preset
    random: np.random.Generator
    # One row for each of the four factors.
    factors: Floats

    def uniform(self, loadings: list[float], rows: Indices | slice = slice(None)) -> Floats:
        factors, weights = self.factors[:, rows], np.array(loadings, dtype=float)
        noise = np.sqrt(1 - weights @ weights) * self.random.standard_normal(factors.shape[1])
        uniform: Floats = ndtr((weights[:, None] * factors).sum(axis=0) + noise)
        return uniform

    def draw(self, name: str, rows: Indices | slice = slice(None)) -> Floats:
        constant = "male" if name == "sex" else name
        return self.preset.quantile(constant, self.uniform(self.preset.loadings[name], rows))

    def whole_between(self, name: str, applies: Indices, low: Floats | float, high: Floats | float) -> Floats:
        """Whole numbers from 1, redrawn while outside the limits; 0 for those it does not apply to."""
        values, rows = np.zeros(self.factors.shape[1]), applies
        lows, highs = np.broadcast_to(low, values.shape), np.broadcast_to(high, values.shape)
        for _ in range(1 + _REDRAWS):
            values[rows] = np.maximum(1, np.floor(self.draw(name, rows)))
            rows = rows[(values[rows] < lows[rows]) | (values[rows] > highs[rows])]
        values[rows] = np.clip(values[rows], lows[rows], highs[rows])
        return values


def draw_people(sampler: Sampler) -> People:
    preset, random, size = sampler.preset, sampler.random, sampler.factors.shape[1]
    values = {name: sampler.draw(name) for name in preset.loadings if name not in _SMOKING_HISTORY}
    # The last knot is the first age beyond the cohort.
    values["age"] = np.minimum(np.floor(values["age"]), preset["age"][-1][1] - 1)
    values["indoor_smoke_hours"] = np.floor(values["indoor_smoke_hours"])
    values["bmi"] = values["bmi"].round(1)
    # Adding 0 turns −0 into 0.
    values["townsend"] = values["townsend"].round(1) + 0.0
    values |= _smoking_history(sampler, values["age"], values["smoking_status"])

    for part in ("emphysema", "chronic_bronchitis"):
        values[part] = values["copd"] * (random.random(size) < preset[part] / preset["copd"])
    values["family_lung_cancer_count"] = values["family_lung_cancer"] * (1 + (random.random(size) < 0.1))
    values["family_lung_cancer_early"] = values["family_lung_cancer"] * (random.random(size) < 0.25)
    values["weight"] = (values["bmi"] * np.where(values["sex"] == MALE, 1.76, 1.62) ** 2).round(1)
    if preset.name == "qresearch":
        values["practice"] = random.integers(1, _PRACTICES + 1, size).astype(float)
    return People(size, values)


def _smoking_history(sampler: Sampler, age: Floats, status: Floats) -> dict[str, Floats]:
    has_smoked = status != NEVER
    shortest = sampler.preset["min_smoking_years"]
    smokers = np.flatnonzero(has_smoked)
    start = sampler.whole_between("smoking_start_age", smokers, 1, age - shortest - 1)
    quit_years = sampler.whole_between("quit_years", np.flatnonzero(status == FORMER), 1, age - start - shortest)
    years = (age - start - quit_years) * has_smoked
    fewest = np.ceil(20 * sampler.preset["min_pack_years"] / np.maximum(years, 1))
    amount = sampler.whole_between("cigarettes_per_day", smokers, fewest, 100)
    return {
        "smoking_start_age": np.where(has_smoked, start, np.nan),
        "quit_years": quit_years,
        "smoking_years": years,
        "cigarettes_per_day": amount,
        "pack_years": amount * years / 20,
    }
