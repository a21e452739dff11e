"""Maximum likelihood within bounds, for a few parameters, with numerical derivatives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.stats.risk_sets import grouped_sums

_STEP = 1e-3


@dataclass(frozen=True)
class Maximum:
    at: Floats
    log_likelihood: float
    has_converged: bool
    on_bound: Bools
    # 0 for a parameter on its bound; NaN throughout if the others are not at a true maximum.
    variance: Floats


@dataclass(frozen=True)
class _LogLikelihood:
    """Each person's, as a function of the parameters."""

    by_person: Callable[[Floats], Floats]

    def loss(self, parameters: Floats) -> float:
        """Minus the log likelihood; huge where there is none."""
        with np.errstate(all="ignore"):
            return float(np.nan_to_num(-self.by_person(parameters).sum(), nan=1e30, posinf=1e30))

    def scores(self, parameters: Floats, directions: Floats) -> Floats:
        """The slope of each person's log likelihood, with a column for each direction."""
        with np.errstate(all="ignore"):
            rises = [
                self.by_person(parameters + step) - self.by_person(parameters - step) for step in _STEP * directions
            ]
            return np.column_stack(rises) / (2 * _STEP)

    def hessian(self, parameters: Floats, loss: float, directions: Floats) -> Floats:
        """Of the loss, whose value here is given. It comes from the curvature along each sum of two directions."""
        either_side = np.zeros((len(directions), len(directions)))
        for row, column in combinations_with_replacement(range(len(directions)), 2):
            step = _STEP * (directions[row] + directions[column])
            either_side[row, column] = self.loss(parameters + step) + self.loss(parameters - step)
            either_side[column, row] = either_side[row, column]
        curvature = (either_side - 2 * loss) / _STEP**2
        return np.asarray((curvature - (np.diag(curvature)[:, None] + np.diag(curvature)) / 4) / 2)


class _Search(NamedTuple):
    loss: float
    parameters: Floats
    has_converged: bool


def _search_from(start: Floats, likelihood: _LogLikelihood, bounds: Floats) -> _Search:
    from scipy.optimize import minimize

    # In units of each parameter's rough error, the search needs fewer steps.
    information = np.nansum(likelihood.scores(start, np.eye(start.size)) ** 2, axis=0)
    unit = 1 / np.sqrt(np.maximum(information, 1))
    options = {"ftol": 1e-11, "gtol": 1e-4, "eps": 1e-4, "maxcor": 30}
    result = minimize(
        lambda scaled: likelihood.loss(scaled * unit),
        start / unit,
        method="L-BFGS-B",
        bounds=bounds / unit[:, None],
        options=options,
    )  # type: ignore[call-overload]
    return _Search(result.fun, result.x * unit, result.success or np.abs(result.jac).max() < 0.01)


def maximise(
    by_person: Callable[[Floats], Floats], starts: Sequence[Floats], bounds: Floats, clusters: Indices | None = None
) -> Maximum:
    """`by_person` gives every person's weighted log likelihood. `bounds` has a row for each parameter."""
    likelihood = _LogLikelihood(by_person)
    searches = [_search_from(start, likelihood, bounds) for start in starts]
    loss, parameters, has_converged = min(searches, key=lambda search: search.loss)
    on_bound = np.abs(bounds - parameters[:, None]).min(axis=1) < 2 * _STEP
    free = np.eye(parameters.size)[~on_bound]
    hessian = likelihood.hessian(parameters, loss, free)
    if len(free) and not np.linalg.eigvalsh(hessian).min() > 0:
        return Maximum(parameters, -loss, has_converged, on_bound, np.full((parameters.size, parameters.size), np.nan))
    variance = np.linalg.inv(hessian)
    if clusters is not None and len(free):
        scores = likelihood.scores(parameters, free)
        influences = grouped_sums(clusters, int(clusters.max()) + 1, np.ones(clusters.size), scores) @ variance
        variance = influences.T @ influences
    return Maximum(parameters, -loss, has_converged, on_bound, free.T @ variance @ free)
