"""E/O of a true model under censoring that depends on risk, and after a lag: its mean, and its intervals."""

import numpy as np

from lungrisk import stats
from lungrisk.stats.censoring import check_censoring
from lungrisk.validation.lag import risk_at_constant_hazard

RUNS, PEOPLE, HORIZON, LAG = 1000, 10_000, 6, 2


def one_run(random: np.random.Generator) -> tuple[dict[str, stats.Estimate], dict[str, bool]]:
    """Half are current smokers, with five times the hazard. They are lost at a mean of 4 years, and others at 40."""
    is_current = (random.random(PEOPLE) < 0.5).astype(np.intp)
    hazard = np.where(is_current, 0.015, 0.003) * random.uniform(0.5, 1.5, PEOPLE)
    risk, cancer = -np.expm1(-HORIZON * hazard), random.exponential(1 / hazard)
    lost, lost_alike = random.exponential(np.where(is_current, 4, 40)), random.exponential(8, PEOPLE)
    is_case, time = cancer <= lost, np.minimum(cancer, lost)
    usual = stats.Outcome(is_case, time, horizon=HORIZON)
    grouped = stats.Outcome(is_case, time, horizon=HORIZON, censoring_groups=is_current)
    alike = stats.Outcome(cancer <= lost_alike, np.minimum(cancer, lost_alike), horizon=HORIZON)
    check, stays = check_censoring(risk, usual, is_current), time > LAG
    later_risk = risk_at_constant_hazard(risk[stays], 1 - LAG / HORIZON)
    ratios = {
        "usual": stats.expected_to_observed(risk, usual),
        "`--censoring-by smoking_status`": stats.expected_to_observed(risk, grouped),
        "the default check": check.eo,
        "`--censoring-by smoking_status --lag 2`": stats.expected_to_observed(later_risk, grouped.take(stays)),
    }
    changes = {"unequal loss": check.change, "equal loss": check_censoring(risk, alike, is_current).change}
    return ratios, {name: change.p < 0.05 and abs(change.estimate - 1) > 0.05 for name, change in changes.items()}


if __name__ == "__main__":
    random = np.random.default_rng(1)
    ratios, warnings = zip(*(one_run(random) for _ in range(RUNS)), strict=True)
    print(f"| E/O, whose truth is 1 | mean | interval holds the truth, of {RUNS:,} runs |\n|---|--:|--:|")
    for name in ratios[0]:
        results = [run[name] for run in ratios]
        mean = np.mean([result.estimate for result in results])
        print(f"| {name} | {mean:.3f} | {np.mean([result.low <= 1 <= result.high for result in results]):.1%} |")
    for name in warnings[0]:
        print(f"With {name}, the check warns in {np.mean([run[name] for run in warnings]):.1%} of runs.")
