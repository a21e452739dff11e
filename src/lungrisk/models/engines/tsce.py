"""The two-stage clonal expansion model, by the exact recursion of Heidenreich, Luebeck and Moolgavkar
(Risk Anal 1997;17:391), arranged to avoid cancellation.

Normal cells are initiated at rate N in all. An initiated cell divides at rate α, and yields a malignant
cell at rate μ; its clone grows at net rate g. Smoking raises each rate for one spell of life.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lungrisk.arrays import Floats
from lungrisk.models.model import LONGEST_HORIZON, Horizons
from lungrisk.people.batch import People
from lungrisk.people.vocabulary import CURRENT, MALE

Rate = Floats | float

INPUTS = ("age", "smoking_status", "cigarettes_per_day", "smoking_years", "quit_years")
HORIZONS = Horizons(6, longest=LONGEST_HORIZON)


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """Rates a year when not smoking; and for each effect of smoking d a day, the factor 1 + c × d^p."""

    cells: Rate
    nu0: Rate
    mu0: Rate
    alpha0: Rate
    g0: Rate
    init_c: Rate
    init_p: Rate
    prom_c: Rate
    prom_p: Rate
    conv_c: Rate
    conv_p: Rate
    # Years from the first malignant cell to the event.
    lag: Rate


class _Rates(NamedTuple):
    """N, α, g and μ, in one period of life."""

    initiation: Rate
    alpha: Rate
    g: Rate
    mu: Rate


def _rates_without_smoking(parameters: Parameters) -> _Rates:
    return _Rates(parameters.cells * parameters.nu0, parameters.alpha0, parameters.g0, parameters.mu0)


def _rates_while_smoking(parameters: Parameters, dose: Floats) -> _Rates:
    def factor(coefficient: Rate, power: Rate) -> Floats:
        return np.where(dose > 0, 1 + coefficient * dose**power, 1.0)

    promotion = factor(parameters.prom_c, parameters.prom_p)
    return _Rates(
        initiation=parameters.cells * parameters.nu0 * factor(parameters.init_c, parameters.init_p),
        alpha=parameters.alpha0 * promotion,
        g=parameters.g0 * promotion,
        mu=parameters.mu0 * factor(parameters.conv_c, parameters.conv_p),
    )


def cumulative_hazard(parameters: Parameters, person: People, years_ahead: Floats | float) -> Floats:
    """From birth to this many years past the person's age; a column of years gives a row for each.

    A current smoker goes on smoking.
    """
    stop = np.where(person["smoking_status"] == CURRENT, np.inf, person["age"] - person["quit_years"])
    start = np.maximum(person["age"] - person["quit_years"] - person["smoking_years"], 0)
    end = np.maximum(person["age"] + years_ahead - parameters.lag, 0)
    start, stop = np.minimum(start, end), np.minimum(stop, end)
    not_smoking = _rates_without_smoking(parameters)
    smoking = _rates_while_smoking(parameters, person["cigarettes_per_day"])
    periods_latest_first = ((end - stop, not_smoking), (stop - start, smoking), (start, not_smoking))

    # The chance that one initiated cell has a malignant descendant by `end`, worked backwards in time.
    chance = np.zeros(end.shape)
    hazard = np.zeros(end.shape)
    for length, (initiation, alpha, g, mu) in periods_latest_first:
        root = np.sqrt(g * g + 4 * alpha * mu)
        q = np.where(g >= 0, 2 * alpha * mu / (root + np.abs(g)), (root - g) / 2)
        growth = np.expm1(root * length) / root
        u = (q + alpha * chance) * growth
        hazard += initiation / alpha * (np.log1p(u) - q * length)
        chance = chance + growth * (mu + g * chance - alpha * chance * chance) / (1 + u)
    return hazard


def risk(parameters: Parameters, person: People, horizon: float) -> Floats:
    """Given no event so far, and ignoring death from other causes."""
    so_far, by_then = cumulative_hazard(parameters, person, np.array([[0], [horizon]]))
    return np.asarray(-np.expm1(so_far - by_then))


@dataclass(frozen=True)
class BySex:
    female: Parameters
    male: Parameters

    def __call__(self, person: People, horizon: float) -> Floats:
        return risk(self.of(person), person, horizon)

    def of(self, person: People) -> Parameters:
        """Each person's parameters. One that the sexes share stays a single number."""
        is_male = person["sex"] == MALE
        values = {}
        for name, for_women in vars(self.female).items():
            for_men = getattr(self.male, name)
            values[name] = for_women if for_women == for_men else np.where(is_male, for_men, for_women)
        return Parameters(**values)
