"""Statistics that compare each case only with the controls of its own matched set."""

import math

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.stats.discrimination import Concordance
from lungrisk.stats.estimate import Estimate
from lungrisk.stats.proportional import CannotFit, cox


class MatchedSets:
    """A set with no case or no control says nothing, and is left out of each statistic."""

    def __init__(self, labels: Floats | Indices, is_case: Bools) -> None:
        _, sets = np.unique(labels, return_inverse=True)
        cases, controls = np.bincount(sets, is_case), np.bincount(sets, ~is_case)
        is_complete = (cases > 0) & (controls > 0)
        self.complete = int(np.count_nonzero(is_complete))
        self.without_case = int(np.count_nonzero(cases == 0))
        self.without_control = int(np.count_nonzero(controls == 0))
        self._rows = is_complete[sets]
        self._set = (np.cumsum(is_complete) - 1)[sets[self._rows]]
        self._is_case = is_case[self._rows]
        self._cases, self._controls = cases[is_complete], controls[is_complete]

    def _result(self, estimate: float, se: float, method: str) -> Estimate:
        return Estimate(estimate, se, n=self._set.size, events=int(self._cases.sum()), method=method)

    def concordance(self, score: Floats) -> Concordance:
        """The share of the pairs of a case and one of its controls in which the case scores higher; a tie is half.

        The variance is the infinitesimal jackknife over sets.
        """
        value, se, influence = math.nan, math.nan, np.zeros(0)
        if self.complete:
            case_ranks = np.bincount(self._set, self._ranks_in_set(score[self._rows]) * self._is_case)
            concordant = case_ranks - self._cases * (self._cases + 1) / 2
            pairs = self._cases * self._controls
            value = float(concordant.sum() / pairs.sum())
            influence = (concordant - value * pairs) / pairs.sum()
            se = math.sqrt(influence @ influence) if self.complete > 1 else math.nan
        result = self._result(value, se, "within sets")
        return Concordance(**vars(result.with_normal_interval(0, 1)), influence=influence)

    def _ranks_in_set(self, score: Floats) -> Floats:
        """From 1; those who tie share their mean rank."""
        _, level = np.unique(score, return_inverse=True)
        _, place, tied = np.unique(self._set * score.size + level, return_inverse=True, return_counts=True)
        sizes = self._cases + self._controls
        in_earlier_sets = (np.cumsum(sizes) - sizes)[self._set]
        return np.asarray((np.cumsum(tied) - (tied - 1) / 2)[place] - in_earlier_sets)

    def odds_ratio(self, predictor: Floats) -> Estimate:
        """For one standard deviation among the controls, by conditional logistic regression (Efron's ties)."""
        values = predictor[self._rows]
        ratio, se = math.nan, math.nan
        if self.complete > 1 and np.isfinite(values).all() and (spread := values[~self._is_case].std(ddof=1)) > 0:
            try:
                fit = cox(values / spread, self._is_case, np.ones(values.size), strata=self._set)
            except CannotFit:
                # The predictor is the same throughout each set, or always highest in the case.
                pass
            else:
                ratio = math.exp(min(fit.coefficients[0], 700))
                se = ratio * float(fit.se[0])
        return self._result(ratio, se, "conditional logistic").with_log_interval()
