"""Riley's least sample for a model of time to an event (Stat Med 2019;38:1276)."""

import math
from dataclasses import dataclass

from lungrisk.stats.estimate import Z

_SHRINKAGE, _OPTIMISM, _MARGIN = 0.9, 0.05, 0.05


@dataclass(frozen=True)
class LeastSample:
    """The people needed for each aim. Infinite for a model that explains nothing."""

    for_shrinkage: float
    for_optimism: float
    for_overall_risk: float

    @property
    def people(self) -> float:
        return max(self.for_shrinkage, self.for_optimism, self.for_overall_risk)


def adjusted_r2(likelihood_ratio: float, parameters: int, people: int) -> float:
    """Cox and Snell's, shrunk by van Houwelingen's factor."""
    return -math.expm1(-likelihood_ratio / people) * max(1 - parameters / max(likelihood_ratio, 1e-300), 0)


def least_sample(parameters: int, r2: float, rate: float, mean_follow_up: float, horizon: float) -> LeastSample:
    """For shrinkage of at most 10%, optimism of 0.05 in Nagelkerke's R², and the overall risk to within 0.05."""
    events_per_person = rate * mean_follow_up
    most_r2 = -math.expm1(2 * (events_per_person * math.log(events_per_person) - events_per_person))

    def for_shrinkage(factor: float) -> float:
        return math.ceil(parameters / ((factor - 1) * math.log1p(-r2 / factor))) if 0 < r2 < factor else math.inf

    rate_margin = _MARGIN / (horizon * math.exp(-rate * horizon))
    for_risk = math.ceil((Z / rate_margin) ** 2 * rate / mean_follow_up)
    return LeastSample(for_shrinkage(_SHRINKAGE), for_shrinkage(r2 / (r2 + _OPTIMISM * most_r2)), for_risk)
