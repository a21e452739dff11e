"""How often the 95% intervals of a contrast between two groups hold a known truth, in a clustered sample."""

import math

import numpy as np

from lungrisk import stats
from lungrisk.stats.group_contrasts import auc_difference, auc_of_group, eo_ratio, log_eo_of_group

RUNS, CLUSTERS, CLUSTER_SIZE, HORIZON = 1000, 100, 50, 6
# The groups have the same true risks. The model is right for the second, and says 1.25 times as much for the first.
TRUTHS = {"difference in AUC": 0.0, "ratio of E/O": 1.25}


def contrasts(random: np.random.Generator) -> tuple[stats.Estimate, stats.Estimate]:
    """Each cluster multiplies its people's risks by 0.2 to 1.8, and half of people would be censored early."""
    people = CLUSTERS * CLUSTER_SIZE
    cluster = np.arange(people) // CLUSTER_SIZE
    risk = random.random(people) / 5
    is_case = random.random(people) < risk * random.uniform(0.2, 1.8, CLUSTERS)[cluster]
    ends = np.where(is_case, random.uniform(0, HORIZON, people), np.inf)
    censored = random.uniform(0, 2 * HORIZON, people)
    survey = stats.Survey(random.uniform(1, 3, people), clusters=cluster)
    outcome = stats.Outcome(ends <= censored, np.minimum(ends, censored), horizon=HORIZON, survey=survey)
    in_first = random.random(people) < 0.4
    predicted = np.where(in_first, 1.25 * risk, risk)
    groups = [(predicted[rows], outcome.take(rows), rows) for rows in (in_first, ~in_first)]
    return (
        auc_difference(auc_of_group(*groups[0]), auc_of_group(*groups[1]), survey),
        eo_ratio(log_eo_of_group(*groups[0]), log_eo_of_group(*groups[1]), survey),
    )


if __name__ == "__main__":
    random = np.random.default_rng(1)
    by_contrast = zip(*(contrasts(random) for _ in range(RUNS)), strict=True)
    for (name, truth), results in zip(TRUTHS.items(), by_contrast, strict=True):
        mean = math.fsum(result.estimate for result in results) / RUNS
        held = sum(result.low <= truth <= result.high for result in results) / RUNS
        print(f"{name}: truth {truth}, mean {mean:.4f}, held by {held:.1%} of intervals")
