"""How often the 95% intervals hold a known truth, in cohorts that are heavily censored."""

import numpy as np

from lungrisk import stats

RUNS, PEOPLE, HORIZON = 1000, 5000, 6
# The true risk is u / 5 for a uniform u, so a case has the density 2u and a non-case (1 − u/5) / 0.9.
# Integrating, a case outranks a non-case with the chance (2/3 − 1/20) / 0.9. The model says 1.25 times the truth.
TRUTHS = {"E/O": 1.25, "AUC": (2 / 3 - 1 / 20) / 0.9}


def cohort(random: np.random.Generator, people: int) -> tuple[np.ndarray, stats.Outcome]:
    """A fifth of non-cases die by the horizon, and three in four people would be censored before it."""
    risk = random.random(people) / 5
    is_case = random.random(people) < risk
    dies = ~is_case & (random.random(people) < 0.2)
    ends, censored = np.where(is_case | dies, random.uniform(0, HORIZON, people), np.inf), random.uniform(0, 8, people)
    seen = ends <= censored
    return 1.25 * risk, stats.Outcome(
        is_case & seen, np.minimum(ends, censored), horizon=HORIZON, competing=dies & seen
    )


def coverage(runs: int, people: int) -> dict[str, float]:
    random, held = np.random.default_rng(1), []
    for _ in range(runs):
        risk, outcome = cohort(random, people)
        results = (stats.expected_to_observed(risk, outcome), stats.auc(risk, outcome))
        held.append(
            [result.low <= truth <= result.high for result, truth in zip(results, TRUTHS.values(), strict=True)]
        )
    return dict(zip(TRUTHS, np.mean(held, axis=0).tolist(), strict=True))


if __name__ == "__main__":
    print(f"| interval | holds the truth, of {RUNS:,} runs |\n|---|--:|")
    for name, share in coverage(RUNS, PEOPLE).items():
        print(f"| {name} | {share:.1%} |")
