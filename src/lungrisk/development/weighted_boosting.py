"""Cox's partial likelihood with sampling weights, for XGBoost. Its own objective does not weight the risk sets."""

from typing import Any

import numpy as np

from lungrisk.arrays import Floats, sums_by
from lungrisk.stats.risk_sets import RiskSets

LOSS = "cox-nloglik"


def _at_risk(sets: RiskSets, hazards: Floats) -> Floats:
    """For each case, the weighted hazard of all who were then at risk."""
    return sets.still_to_come(sums_by(sets.slot, hazards, sets.times.size))[sets.when]


class WeightedCox:
    """With Breslow's method for ties. A matrix's label is the time, below 0 if censored."""

    def __init__(self) -> None:
        self._sets: dict[Any, RiskSets] = {}

    def _risk_sets(self, matrix: Any) -> RiskSets:
        if matrix not in self._sets:
            label, weights = matrix.get_label().astype(float), matrix.get_weight().astype(float)
            self._sets[matrix] = RiskSets(np.abs(label), label > 0, weights, ties="breslow")
        return self._sets[matrix]

    def derivatives(self, margins: Floats, matrix: Any) -> tuple[Floats, Floats]:
        """The first and second, of minus the log likelihood, by each person's margin."""
        sets = self._risk_sets(matrix)
        hazards = sets.weights * np.exp(margins.astype(float))
        at_risk = _at_risk(sets, hazards)
        expected = hazards * sets.until_exit(sets.case_weight / at_risk)
        curvature = expected - hazards**2 * sets.until_exit(sets.case_weight / at_risk**2)
        gradient = expected.copy()
        gradient[sets.cases] -= sets.weights[sets.cases]
        return gradient, np.maximum(curvature, 0)

    def loss(self, margins: Floats, matrix: Any) -> tuple[str, float]:
        """Minus the log likelihood, for each case."""
        sets = self._risk_sets(matrix)
        margins = margins.astype(float)
        losses = np.log(_at_risk(sets, sets.weights * np.exp(margins))) - margins[sets.cases]
        return LOSS, float(np.average(losses, weights=sets.weights[sets.cases]))
