"""The risk of an event where death from another cause may come first, from the cumulative hazard of each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Floats
from lungrisk.models.engines.regression import Hazard
from lungrisk.models.model import Formula
from lungrisk.people.batch import People
from lungrisk.spans import Span, as_span, has_spans

# Each person's cumulative hazard, at each of some rising times.
CumulativeHazards = Callable[[People, Sequence[float]], list[Floats]]
# Its survival is 0 already, and differences of it stay finite.
_LARGEST_HAZARD = 1e100


def proportional_hazards(hazard: Hazard, person: People, times: Sequence[float]) -> list[Floats]:
    relative = np.exp(hazard.predictor(person))
    return [_baseline_at(hazard, person, time) * relative for time in times]


def _baseline_at(hazard: Hazard, person: People, time: float) -> Floats | float:
    """The hazard is constant from each of the baseline's horizons to the next."""
    # Every stratum has the same horizons.
    horizons = next(iter(hazard.baselines.values()))
    if time in horizons:
        return hazard.baseline(person, time)
    before = max((horizon for horizon in horizons if horizon < time), default=0)
    after = min(horizon for horizon in horizons if horizon > time)
    share = (time - before) / (after - before)
    so_far = hazard.baseline(person, before) if before else 0
    return (1 - share) * so_far + share * hazard.baseline(person, after)


def hazards_of_risks(formula: Formula, person: People, times: Sequence[float]) -> list[Floats]:
    """Of a formula that gives the risk of someone who cannot die of anything else."""
    with np.errstate(divide="ignore"):
        return [-np.log1p(-formula(person, time)) for time in times]


@dataclass(frozen=True)
class CompetingDeath:
    event: CumulativeHazards
    other_death: Hazard
    # The times at which both hazards are known.
    times: tuple[float, ...]

    def __call__(self, person: People, horizon: float) -> Floats:
        times = [*(time for time in self.times if time < horizon), horizon]
        event = self.event(person, times)
        death = proportional_hazards(self.other_death, person, times)
        if not has_spans(*event, *death):
            return cumulative_incidence(event, death)
        # The risk rises with the event's cumulative hazard at any time, and falls with that of death.
        low = cumulative_incidence(_lows(event), _highs(death))
        high = cumulative_incidence(_highs(event), _lows(death))
        return Span(low, high)  # type: ignore[return-value]

    def without_death(self, person: People, horizon: float) -> Floats:
        """The risk of someone who cannot die of anything else."""
        (hazard,) = self.event(person, [horizon])
        return -np.expm1(-hazard)


def _lows(hazards: list[Floats]) -> Iterator[Floats]:
    return (as_span(hazard).low for hazard in hazards)


def _highs(hazards: list[Floats]) -> Iterator[Floats]:
    return (as_span(hazard).high for hazard in hazards)


def _steps(cumulative_hazards: Iterable[Floats]) -> Iterator[Floats]:
    """The rise to each time from the one before. A hazard's bounds can fall, or be below 0, though it cannot."""
    before: Floats = np.zeros(())
    for hazard in cumulative_hazards:
        reached = np.minimum(np.maximum(hazard, before), _LARGEST_HAZARD)
        yield reached - before
        before = reached


def cumulative_incidence(event_hazards: Iterable[Floats], death_hazards: Iterable[Floats]) -> Floats:
    """By the last time of the cumulative hazards. From each time to the next, the two hazards keep one ratio."""
    risk: Floats = np.zeros(())
    hazard_so_far: Floats = np.zeros(())
    for event_step, death_step in zip(_steps(event_hazards), _steps(death_hazards), strict=True):
        either = event_step + death_step
        risk = risk + np.exp(-hazard_so_far) * -np.expm1(-either) * event_step / np.maximum(either, 1e-300)
        hazard_so_far = hazard_so_far + either
    return risk
