"""The scales on which a model is updated, and moving its overall level."""

import numpy as np

from lungrisk.arrays import Floats

# A risk nearer to 0 or 1 counts as this near, so that it has a logarithm.
EDGE = 1e-12


def cloglog(risk: Floats) -> Floats:
    """The log of the cumulative hazard."""
    return np.log(-np.log1p(-np.clip(risk, EDGE, 1 - EDGE)))


def logit_of(risk: Floats) -> Floats:
    risk = np.clip(risk, EDGE, 1 - EDGE)
    return np.log(risk / (1 - risk))


def level_for(log_hazard: Floats, risk: float, weights: Floats | None = None) -> float:
    """What to add to everyone's log cumulative hazard, for the mean risk to be this."""
    from scipy.optimize import brentq

    def excess_risk(shift: float) -> float:
        return float(np.average(-np.expm1(-np.exp(np.minimum(log_hazard + shift, 50))), weights=weights)) - risk

    wanted = float(cloglog(np.array(risk)))
    return float(brentq(excess_risk, wanted - log_hazard.max() - 1, wanted - log_hazard.min() + 1, xtol=1e-13))
