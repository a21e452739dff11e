"""How often `recalibrate --add` calls a marker a gain, and how often its interval holds the true change in AUC."""

import numpy as np
from scipy.special import expit, ndtri
from scipy.stats import qmc

from lungrisk import stats
from lungrisk.development.markers import folds_of
from lungrisk.report.markers import is_a_gain
from lungrisk.results.result import as_result
from lungrisk.stats.added_value import FOLDS, PairedRisks, auc_difference
from lungrisk.stats.logistic import fit_logistic

RUNS, PEOPLE, HORIZON = 1000, 2000, 6
ODDS_RATIOS = (1.0, 1.8)
# Evenly spread values of the model's score and of the marker, which stand for the whole population.
POPULATION = ndtri(qmc.Sobol(2, seed=1).random(8192)).T


def true_risk(score: np.ndarray, marker: np.ndarray, odds_ratio: float) -> np.ndarray:
    return expit(-2.5 + 0.8 * score + np.log(odds_ratio) * marker)


def cohort(random: np.random.Generator, odds_ratio: float) -> tuple[np.ndarray, stats.Outcome]:
    """The columns are 1, a published logit that is far too low and twice too steep, and the marker."""
    score, marker = random.normal(size=(2, PEOPLE))
    is_case = random.random(PEOPLE) < true_risk(score, marker, odds_ratio)
    dies = ~is_case & (random.random(PEOPLE) < 0.1)
    ends = np.where(is_case | dies, random.uniform(0, HORIZON, PEOPLE), np.inf)
    censored = random.uniform(0, 20, PEOPLE)
    seen = ends <= censored
    outcome = stats.Outcome(is_case & seen, np.minimum(ends, censored), horizon=HORIZON, competing=dies & seen)
    return np.stack([np.ones(PEOPLE), 1.6 * score - 5, marker]), outcome


def fitted(columns: np.ndarray, outcome: stats.Outcome, start: np.ndarray | None = None):
    return fit_logistic(columns, outcome.is_case, outcome.weights, start=start)


def true_difference(coefficients: np.ndarray, odds_ratio: float) -> float:
    """In the population, of the fitted model. Without the marker, the ranking is that of the score."""
    score, marker = POPULATION
    risk = true_risk(score, marker, odds_ratio)

    def auc(predictor: np.ndarray) -> float:
        cases = risk[np.argsort(predictor)]
        return cases @ (np.cumsum(1 - cases) - (1 - cases) / 2) / cases.sum() / (1 - cases).sum()

    return auc(coefficients[1] * 1.6 * score + coefficients[2] * marker) - auc(score)


def one_run(random: np.random.Generator, odds_ratio: float, is_held_out: bool) -> tuple[bool, bool, float, float]:
    columns, outcome = cohort(random, odds_ratio)
    fit = fitted(columns, outcome)
    test = stats.Estimate(fit.coefficients[2], outcome.standard_error(fit.influences[2])).with_test_against(0)
    if is_held_out:
        columns, outcome = cohort(random, odds_ratio)
        risks = PairedRisks(fit.coefficients @ columns, columns[1], outcome)
    else:
        with_marker, without_marker = np.empty((2, PEOPLE))
        folds = folds_of(outcome.is_case, None, random)
        for fold in range(FOLDS):
            trains = folds != fold
            training = outcome.take(trains)
            for predictor, terms in ((with_marker, 3), (without_marker, 2)):
                refit = fitted(columns[:terms, trains], training, fit.coefficients[:terms])
                predictor[~trains] = refit.coefficients @ columns[:terms, ~trains]
        risks = PairedRisks(with_marker, without_marker, outcome, (fit.coefficients @ columns, columns[1]))
    change = auc_difference(risks)
    truth = true_difference(fit.coefficients, odds_ratio)
    return is_a_gain(test.p, as_result(change)), change.low <= truth <= change.high, change.estimate, truth


if __name__ == "__main__":
    print(f"| odds ratio | judged | called a gain, of {RUNS:,} runs | interval holds the truth | mean change | truth |")
    print("|--:|---|--:|--:|--:|--:|")
    random = np.random.default_rng(1)
    for odds_ratio in ODDS_RATIOS:
        for judged, is_held_out in {"held out": True, "cross-validated": False}.items():
            gain, held, change, truth = np.mean([one_run(random, odds_ratio, is_held_out) for _ in range(RUNS)], axis=0)
            print(f"| {odds_ratio:g} | {judged} | {gain:.1%} | {held:.1%} | {change:.4f} | {truth:.4f} |")
