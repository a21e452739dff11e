"""Who is at risk at each event time, and the sums over them that a Cox model needs. Nothing is sorted but the cases."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices, number_reached, sums_by

Ties = Literal["efron", "breslow"]
TIES: tuple[Ties, ...] = get_args(Ties)


@dataclass(frozen=True)
class Baseline:
    """Breslow's cumulative hazard for a predictor of 0, in one stratum."""

    times: Floats
    hazard: Floats

    def at(self, times: Floats | float, *, just_before: bool = False) -> Floats:
        return np.append(0, self.hazard)[np.searchsorted(self.times, times, side="left" if just_before else "right")]


class RiskSets:
    """A slot is an event time of one stratum, or the time before its first. A person has the last that they reach."""

    def __init__(
        self,
        time: Floats,
        is_case: Bools,
        weights: Floats | None = None,
        strata: Indices | None = None,
        ties: Ties = "efron",
    ) -> None:
        self.size = time.size
        self.weights = np.ones(time.size) if weights is None else weights
        times = np.append(-np.inf, np.unique(time[is_case]))
        self.slot = number_reached(times[1:], time)
        keys = np.arange(times.size)
        if strata is not None:
            key = strata * times.size + self.slot
            keys = np.union1d(key[is_case], np.arange(strata.max() + 1) * times.size)
            self.slot = np.searchsorted(keys, key, side="right") - 1
        self.times: Floats = times[keys % times.size]
        first_slots = np.flatnonzero(self.times == -np.inf)
        self._strata = [slice(start, end) for start, end in pairwise([*first_slots, keys.size])]
        # Where people are in order of time, each slot's are a run, which is several times quicker to sum.
        is_in_order = not (self.slot[1:] < self.slot[:-1]).any()
        self._run_starts = np.flatnonzero(np.append(True, self.slot[1:] != self.slot[:-1])) if is_in_order else None

        cases = np.flatnonzero(is_case)
        self.cases = cases[np.argsort(self.slot[cases], kind="stable")]
        self.when = self.slot[self.cases]
        tied = np.bincount(self.when, minlength=keys.size)
        self.tied = tied[self.when]
        # Of d events at one time, Efron's k-th sees k/d of them gone already; each has their mean weight.
        place_among_tied = np.arange(cases.size) - (np.cumsum(tied) - tied)[self.when]
        self.gone = place_among_tied / self.tied if ties == "efron" else np.zeros(cases.size)
        self.case_weight = self.among_tied(self.weights[self.cases]) / self.tied

    def by_slot(self, case_values: Floats) -> Floats:
        """Here and below, the first axis runs over the cases, the slots or the people."""
        sums = np.zeros((self.times.size, *case_values.shape[1:]))
        firsts = np.flatnonzero(np.diff(self.when, prepend=-1))
        sums[self.when[firsts]] = np.add.reduceat(case_values, firsts)
        return sums

    def among_tied(self, case_values: Floats) -> Floats:
        return self.by_slot(case_values)[self.when]

    def so_far(self, slot_values: Floats) -> Floats:
        return np.concatenate([np.cumsum(slot_values[stratum], axis=0) for stratum in self._strata])

    def still_to_come(self, slot_values: Floats) -> Floats:
        return np.concatenate([np.cumsum(slot_values[stratum][::-1], axis=0)[::-1] for stratum in self._strata])

    def among_at_risk(self, person_values: Floats) -> Floats:
        """For each case, the sum over those at risk."""
        if self._run_starts is None:
            by_slot = sums_by(self.slot, person_values, self.times.size)
        else:
            by_slot = np.zeros(self.times.size)
            by_slot[self.slot[self._run_starts]] = np.add.reduceat(person_values, self._run_starts)
        return self.still_to_come(by_slot)[self.when] - self.gone * self.among_tied(person_values[self.cases])

    def until_exit(self, case_values: Floats) -> Floats:
        """For each person, the sum over the events for which they were at risk."""
        sums = self.so_far(self.by_slot(case_values))[self.slot]
        sums[self.cases] -= self.among_tied(self.gone * case_values)
        return sums

    def baselines(self, predictor: Floats) -> list[Baseline]:
        """By stratum."""
        at_risk = self.still_to_come(sums_by(self.slot, self.weights * np.exp(predictor), self.times.size))
        hazard = self.so_far(self.by_slot(self.weights[self.cases] / at_risk[self.when]))
        return [Baseline(self.times[stratum][1:], hazard[stratum][1:]) for stratum in self._strata]


def grouped_sums(group: Indices, groups: int, factor: Floats, rows: Floats, places: Indices | None = None) -> Floats:
    """For each group, the sum of factor × row over its members, whose rows are at `places`."""
    from scipy.sparse import coo_array, csc_array

    if rows.shape[1] == 1:
        return sums_by(group, factor * (rows[:, 0] if places is None else rows[places, 0]), groups)[:, None]
    if places is None:
        return np.asarray(csc_array((factor, group, np.arange(group.size + 1)), (groups, len(rows))) @ rows)
    return np.asarray(coo_array((factor, (group, places)), (groups, len(rows))) @ rows)
