"""How often the pooled interval holds the mean over sites, and the prediction interval the value of a new site."""

import math

import numpy as np

from lungrisk.stats import Estimate
from lungrisk.stats.meta_analysis import random_effects

RUNS, MEAN_EO = 2000, 1.2
# The number of sites, and the standard deviation of log E/O between them.
DESIGNS = [(sites, tau) for sites in (2, 3, 4, 8) for tau in (0, 0.1, 0.3)]


def site(random: np.random.Generator, true_eo: float) -> Estimate:
    """It expects 100 to 600 cases, and sees a Poisson number."""
    expected = random.uniform(100, 600)
    observed = random.poisson(expected / true_eo)
    return Estimate(expected / observed, expected / observed / math.sqrt(observed))


def simulated(random: np.random.Generator, sites: int, tau: float) -> tuple[float, float, float]:
    """The geometric mean of the pooled E/O, and the coverage of each interval."""
    runs = []
    for _ in range(RUNS):
        new_site, *true_ratios = MEAN_EO * np.exp(random.normal(0, tau, sites + 1))
        pooled = random_effects([site(random, true_eo) for true_eo in true_ratios], "log")
        low, high = pooled.prediction
        runs.append(
            [math.log(pooled.mean.estimate), pooled.mean.low <= MEAN_EO <= pooled.mean.high, low <= new_site <= high]
        )
    log_mean, coverage, prediction_coverage = np.mean(runs, axis=0)
    return math.exp(log_mean), coverage, prediction_coverage


if __name__ == "__main__":
    random = np.random.default_rng(1)
    print("| sites | τ | pooled E/O | interval holds the mean | prediction holds a new site |\n|--:|--:|--:|--:|--:|")
    for sites, tau in DESIGNS:
        mean, coverage, prediction_coverage = simulated(random, sites, tau)
        prediction = f"{prediction_coverage:.1%}" if sites > 2 else "none"
        print(f"| {sites} | {tau} | {mean:.3f} | {coverage:.1%} | {prediction} |")
