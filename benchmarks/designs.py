"""Whether a case-cohort or a nested case-control sample recovers the whole cohort's results, and how often its 95%
intervals hold a known truth."""

import numpy as np

from lungrisk import stats
from lungrisk.stats.case_cohort import CaseCohort
from lungrisk.stats.matched import MatchedSets

RUNS, PEOPLE, SUBCOHORT, HORIZON, CONTROLS = 2000, 10_000, 500, 6, 2
# The true risk is u / 20 for a uniform u, so a case has the density 2u and a non-case (1 − u/20) / 0.975.
# Integrating, a case outranks a non-case with the chance (2/3 − 1/80) / 0.975. The model says 1.25 times the truth.
# In the nested study the hazard doubles with each standard deviation of a normal score, and the outcome is rare. So a
# case's score is shifted by log 2, and exceeds a control's with the chance Φ(log 2 / √2).
TRUTHS = {
    "case-cohort E/O": 1.25,
    "case-cohort AUC": (2 / 3 - 1 / 80) / 0.975,
    "concordance within sets": 0.68798,
    "odds ratio for one SD": 2.0,
}
Pair = tuple[stats.Estimate, float]


def case_cohort(random: np.random.Generator) -> list[Pair]:
    """Each result beside the whole cohort's. A tenth of non-cases die, and three in ten would be censored early."""
    risk = random.random(PEOPLE) / 20
    has_outcome = random.random(PEOPLE) < risk
    dies = ~has_outcome & (random.random(PEOPLE) < 0.1)
    ends = np.where(has_outcome | dies, random.uniform(0, HORIZON, PEOPLE), np.inf)
    censored = random.uniform(0, 20, PEOPLE)
    time, is_case, died = np.minimum(ends, censored), has_outcome & (ends <= censored), dies & (ends <= censored)
    rows = is_case | (random.permutation(PEOPLE) < SUBCOHORT)
    whole = stats.Outcome(is_case, time, horizon=HORIZON, competing=died)
    survey = CaseCohort(is_case[rows], PEOPLE)
    sample = stats.Outcome(is_case[rows], time[rows], horizon=HORIZON, competing=died[rows], survey=survey)
    return [
        (statistic(1.25 * risk[rows], sample), statistic(1.25 * risk, whole).estimate)
        for statistic in (stats.expected_to_observed, stats.auc)
    ]


def nested(random: np.random.Generator) -> list[Pair]:
    """Controls are drawn from those still at risk, so some serve twice or become cases."""
    score = random.normal(size=PEOPLE)
    onset = random.exponential(400 / 2**score)
    order = np.argsort(onset)
    score, is_case, time = score[order], onset[order] <= HORIZON, np.minimum(onset[order], HORIZON)
    cases = np.flatnonzero(is_case)
    controls = random.integers(cases + 1, PEOPLE, (CONTROLS, cases.size))
    rows = np.concatenate([cases, *controls])
    sets = MatchedSets(np.tile(cases, CONTROLS + 1), np.arange(rows.size) < cases.size)
    whole_c = stats.harrell_c(score, stats.Outcome(is_case, time, horizon=HORIZON)).estimate
    whole_ratio = np.exp(stats.cox(score / score.std(), is_case, time).coefficients[0])
    return [(sets.concordance(score[rows]), whole_c), (sets.odds_ratio(score[rows]), whole_ratio)]


if __name__ == "__main__":
    generator = np.random.default_rng(1)
    runs = [[*case_cohort(generator), *nested(generator)] for _ in range(RUNS)]
    print("| result | truth | whole cohort, mean | sample, mean | interval holds the truth |\n|---|--:|--:|--:|--:|")
    for (name, truth), pairs in zip(TRUTHS.items(), zip(*runs, strict=True), strict=True):
        of_cohort, of_sample = np.mean([(whole, sampled.estimate) for sampled, whole in pairs], axis=0)
        held = np.mean([sampled.low <= truth <= sampled.high for sampled, _ in pairs])
        print(f"| {name} | {truth:.3f} | {of_cohort:.3f} | {of_sample:.3f} | {held:.1%} |")
