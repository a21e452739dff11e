"""Choosing the form of a Cox model: fractional polynomials, and backward selection."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import TypeVar

import numpy as np

from lungrisk.arrays import Floats
from lungrisk.polynomials import Powers, polynomial_term
from lungrisk.stats.estimate import Estimate, chi_square
from lungrisk.stats.proportional import CannotFit, CoxFit, fit_cox, null_likelihood
from lungrisk.stats.risk_sets import RiskSets

Key = TypeVar("Key")
POWERS = (-2, -1, -0.5, 0, 0.5, 1, 2, 3)
LINEAR: Powers = (1,)
_MOST_CYCLES = 5


def _columns(x: Floats, powers: Powers) -> list[Floats]:
    return [polynomial_term(x, powers, place) for place in range(len(powers))]


@dataclass
class Deviances:
    """The deviance of each fractional polynomial of one variable, `x`, in a model with the `others` columns."""

    x: Floats
    others: Floats
    sets: RiskSets

    def __post_init__(self) -> None:
        self._fit_without = fit_cox(self.others, self.sets) if self.others.size else None
        self._design_by_terms = {
            terms: np.column_stack([self.others, np.zeros((self.x.size, terms))]) for terms in (1, 2)
        }

    def deviance(self, powers: Powers) -> float:
        """Infinite for a form that cannot be fitted."""
        if not powers:
            return -2 * (self._fit_without.log_likelihood if self._fit_without else null_likelihood(self.sets))
        design = self._design_by_terms[len(powers)]
        design[:, -len(powers) :] = np.transpose(_columns(self.x, powers))
        start = np.append(self._fit_without.coefficients if self._fit_without else [], np.zeros(len(powers)))
        try:
            return -2 * fit_cox(design, self.sets, start=start).log_likelihood
        except CannotFit:
            return math.inf

    def best(self, terms: int) -> tuple[float, Powers]:
        """The least deviance with so many terms, and its powers."""
        return min((self.deviance(powers), powers) for powers in combinations_with_replacement(POWERS, terms))

    def chosen(self, alpha: float) -> Powers:
        """The simplest form that two terms do not beat at this level. With 1, two terms."""
        two_term_deviance, two_powers = self.best(2)
        if math.isinf(two_term_deviance):
            return LINEAR
        if alpha >= 1:
            return two_powers
        if _p_value(self.deviance(LINEAR) - two_term_deviance, df=3) > alpha:
            return LINEAR
        one_term_deviance, one_power = self.best(1)
        if _p_value(one_term_deviance - two_term_deviance, df=2) > alpha:
            return one_power
        return two_powers


def _p_value(statistic: float, df: int) -> float:
    return chi_square(Estimate(max(statistic, 0)), df).p


def fractional_powers(scaled: Mapping[Key, Floats], fixed: Floats, sets: RiskSets, alpha: float) -> dict[Key, Powers]:
    """From all linear, visit the variables, strongest first, until no form changes (Royston and Sauerbrei's MFP)."""
    forms = dict.fromkeys(scaled, LINEAR)

    def deviances_for(name: Key) -> Deviances:
        others = (column for other in scaled if other != name for column in _columns(scaled[other], forms[other]))
        return Deviances(scaled[name], np.column_stack([fixed, *others]), sets)

    # The strongest variable is the one without which the deviance is greatest.
    order = sorted(scaled, key=lambda name: -deviances_for(name).deviance(()))
    unchanged = 0
    for name in order * _MOST_CYCLES:
        before = forms[name]
        forms[name] = deviances_for(name).chosen(alpha)
        unchanged = unchanged + 1 if forms[name] == before else 1
        if unchanged == len(order):
            break
    return forms


def backward(x: Floats, sets: RiskSets, groups: Mapping[Key, Sequence[int]], forced: Collection[Key] = ()) -> list[Key]:
    """Drop the group of columns whose removal lowers the AIC most, until none does. One always stays."""
    kept = list(groups)
    start = np.zeros(x.shape[1])

    def columns_of(names: list[Key]) -> list[int]:
        return [column for name in names for column in groups[name]]

    def fit(names: list[Key]) -> CoxFit:
        columns = columns_of(names)
        return fit_cox(x[:, columns], sets, start=start[columns])

    while len(kept) > 1:
        droppable = [name for name in kept if name not in forced]
        if not droppable:
            break
        current = fit(kept)
        start[columns_of(kept)] = current.coefficients
        aic_without = [_aic(fit([name for name in kept if name != dropped])) for dropped in droppable]
        if min(aic_without) >= _aic(current):
            break
        kept.remove(droppable[int(np.argmin(aic_without))])
    return kept


def _aic(fit: CoxFit) -> float:
    return -2 * fit.log_likelihood + 2 * fit.coefficients.size
