"""Logistic regression of an outcome on terms that are functions of the logit of one risk."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lungrisk.arrays import Bools, Floats, sums_by
from lungrisk.stats.logistic import Fit, blocks_of, newton_fit
from lungrisk.stats.outcome import Outcome
from lungrisk.stats.updating import logit_of

_FAR_LOGIT = 20
_CONDENSED_ABOVE = 20_000
_BANDS_PER_LOGIT = 128

# From the logits, the terms besides the intercept.
Terms = Callable[[Floats], list[Floats]]


class _Rows(NamedTuple):
    logit: Floats
    is_case: Bools
    weights: Floats


class LogitRegression:
    """A large cohort is first fitted in a condensed form. That only gives the start: every fit ends on everyone."""

    def __init__(self, risk: Floats, outcome: Outcome) -> None:
        self.risk, self.outcome = risk, outcome
        self.logit = logit_of(risk)
        self._everyone = _Rows(self.logit, outcome.is_case, outcome.weights)
        self._condensed = _condensed(self.logit, outcome) if outcome.n > _CONDENSED_ABOVE else None
        self._is_near_ideal = max(-self.logit.min(), self.logit.max()) < _FAR_LOGIT

    def fit(self, terms: Terms, ideals: Sequence[float], *, logit_is_offset: bool = False) -> Fit | None:
        """`ideals` are the coefficients of a calibrated risk, which are usually near unless some risks are 0 or 1."""

        def fit_to(rows: _Rows, start: Sequence[float] | None) -> Fit | None:
            columns = np.ones((len(ideals), rows.logit.size))
            for people in blocks_of(rows.logit.size):
                for column, term in zip(columns[1:], terms(rows.logit[people]), strict=True):
                    column[people] = term
            return newton_fit(columns, rows.is_case, rows.weights, rows.logit if logit_is_offset else 0.0, start)

        start = ideals if self._is_near_ideal else None
        if self._condensed is not None and (rough := fit_to(self._condensed, start)):
            start = rough.coefficients.tolist()
        return fit_to(self._everyone, start)


def _condensed(logit: Floats, outcome: Outcome) -> _Rows:
    """The cases; and for the others in each narrow band of the logit, two rows with their weight, mean and variance.

    The maximum for these is so near everyone's that one step on everyone usually confirms it.
    """
    lowest = logit.min()
    within_band = (logit - lowest) * _BANDS_PER_LOGIT
    band = within_band.astype(np.intp)
    within_band -= band
    weights = sums_by(band, outcome.other_weights)
    used = np.flatnonzero(weights)
    weighted = outcome.other_weights * within_band
    mean = sums_by(band, weighted)[used] / weights[used]
    mean_square = sums_by(band, weighted * within_band)[used] / weights[used]
    sd = np.sqrt(np.maximum(mean_square - mean**2, 0))
    others = lowest + np.append(used + mean - sd, used + mean + sd) / _BANDS_PER_LOGIT
    return _Rows(
        logit=np.append(logit[outcome.cases], others),
        is_case=np.arange(outcome.events + others.size) < outcome.events,
        weights=np.append(outcome.weights[outcome.cases], np.tile(weights[used] / 2, 2)),
    )
