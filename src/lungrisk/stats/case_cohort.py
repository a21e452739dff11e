"""A case-cohort sample: every case of a cohort, and a random sample of its other people."""

import numpy as np
from numpy.typing import ArrayLike

from lungrisk.arrays import Floats, Indices
from lungrisk.errors import InputError
from lungrisk.stats.checked import flags
from lungrisk.stats.survey import Survey


class CaseCohort(Survey):
    """Cases weigh 1, and the others stand for all the cohort's non-cases.

    The variance has two phases, as in R's `survey::twophase`: the cohort is a sample of independent people, and
    the non-cases are drawn from it without replacement.
    """

    def __init__(self, is_case: ArrayLike, cohort_size: int) -> None:
        cases = flags(is_case, "is_case")
        self._cohort_size = cohort_size
        self._cases = int(np.count_nonzero(cases))
        self._non_cases_drawn = cases.size - self._cases
        if cohort_size < cases.size or self._non_cases_drawn < 2 or not self._cases:
            raise InputError("A case-cohort sample needs a case, two non-cases, and a cohort at least as large as it.")
        self._non_case_weight = (cohort_size - self._cases) / self._non_cases_drawn
        super().__init__(np.where(cases, 1, self._non_case_weight), strata=cases)

    def _by_design(self, influences: Floats) -> Floats:
        size, drawn = self._cohort_size, self._non_cases_drawn
        of_non_cases = influences[:, self._stratum == 0]
        non_case_totals = of_non_cases.sum(axis=1)
        spread = of_non_cases @ of_non_cases.T - np.outer(non_case_totals, non_case_totals) / drawn
        second_phase = (1 - 1 / self._non_case_weight) * drawn / (drawn - 1) * spread
        totals = influences.sum(axis=1)
        first_phase = (influences / self.weights) @ influences.T - np.outer(totals, totals) / size
        return np.asarray(first_phase + second_phase)

    def redrawn(self, random: np.random.Generator) -> Floats:
        """The number of cases varies too, as it would from one cohort to the next."""
        size, drawn = self._cohort_size, self._non_cases_drawn
        cases = random.binomial(size, self._cases / size)
        is_case = self._stratum == 1
        times = np.empty(is_case.size)
        times[is_case] = _times_drawn(random, cases, self._cases)[: np.count_nonzero(is_case)]
        scale = drawn / (drawn - 1) * (size - cases) / (size - self._cases)
        times[~is_case] = scale * _times_drawn(random, drawn - 1, drawn)[: np.count_nonzero(~is_case)]
        return times

    def resampled_rows(self, random: np.random.Generator) -> Indices:
        """For a fit that needs a row for each draw: as many non-cases as there are, and a binomial number of cases."""
        cases, non_cases = np.flatnonzero(self._stratum == 1), np.flatnonzero(self._stratum == 0)
        stood_for = round(self.weights.sum())
        cases_drawn = random.binomial(stood_for, cases.size / stood_for)
        return np.concatenate([random.choice(cases, cases_drawn), random.choice(non_cases, non_cases.size)])


def _times_drawn(random: np.random.Generator, draws: int, people: int) -> Floats:
    return np.bincount(random.integers(people, size=draws), minlength=people).astype(float)
