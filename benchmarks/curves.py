"""How often the 95% interval of a continuous effect's curve covers the truth. Run: python benchmarks/curves.py"""

import numpy as np

from lungrisk.development.cox_fitting import PooledCoxFit
from lungrisk.stats.proportional import fit_cox
from lungrisk.stats.risk_sets import RiskSets

COHORTS, PEOPLE, YEARS = 2000, 3000, 6
COEFFICIENTS = np.array([-0.02, 0.6])
REFERENCE, POINTS = 50.0, np.array([25.0, 70.0, 110.0])


def terms(pack_years):
    """Against the reference."""
    return np.column_stack([pack_years - REFERENCE, np.sqrt(pack_years) - np.sqrt(REFERENCE)])


def curve_in_a_new_cohort(random):
    design = terms(random.lognormal(np.log(REFERENCE), 0.4, PEOPLE))
    onset = random.exponential(1 / (0.008 * np.exp(design @ COEFFICIENTS)))
    censored = np.minimum(random.exponential(30, PEOPLE), YEARS)
    fit = fit_cox(design, RiskSets(np.minimum(onset, censored), onset <= censored, None))
    pooled = PooledCoxFit([], [], fit.variance, fit.centre, [], [fit.coefficients], [fit.variance])
    return [(ratio.estimate, ratio.low, ratio.high) for ratio in map(pooled.log_ratio, terms(POINTS))]


if __name__ == "__main__":
    random = np.random.default_rng(0)
    estimates, lows, highs = np.transpose([curve_in_a_new_cohort(random) for _ in range(COHORTS)], (2, 0, 1))
    truth = terms(POINTS) @ COEFFICIENTS
    print("pack-years", POINTS)
    print("true hazard ratio", np.exp(truth).round(3))
    print("geometric mean of the estimates", np.exp(estimates.mean(axis=0)).round(3))
    print("covered, %", (100 * ((lows <= truth) & (truth <= highs)).mean(axis=0)).round(1))
