"""Whether a model from a case-cohort sample recovers the whole cohort's, and how often its 95% intervals hold a known
truth; and the same of the pooled intervals of `develop --leave-out`."""

import itertools

import numpy as np
from scipy.special import expit, logit, ndtri
from scipy.stats import qmc

from lungrisk import stats
from lungrisk.cohorts.follow_up import FollowUp
from lungrisk.development.cox_fitting import Term, fit_terms
from lungrisk.development.left_out_sites import SITE_METRICS
from lungrisk.development.recipe import FitContext
from lungrisk.development.recipes.updating import logistic_fit, shift_to_observed_risk
from lungrisk.development.settings import Settings
from lungrisk.development.training import TrainingData
from lungrisk.results.result import as_result
from lungrisk.results.sites import pooled_over_sites
from lungrisk.stats.case_cohort import CaseCohort
from lungrisk.stats.estimate import Z
from lungrisk.stats.logistic import fit_logistic
from lungrisk.stats.proportional import CoxFit
from lungrisk.stats.updating import level_for
from lungrisk.validation.design import StudyDesign

HORIZON = 6
RUNS, PEOPLE, SUBCOHORT = 1000, 6000, 600
SITE_RUNS, SITE_PEOPLE = 400, 1500
# The number of sites; and the standard deviations between them of the log hazard, and of the score's effect.
SITE_DESIGNS = [(4, 0.0, 0.0), (4, 0.3, 0.15), (8, 0.3, 0.15)]
# Of the model's score and of the marker, which are both standard normal.
LOG_HAZARD_RATIOS = np.array([0.7, 0.4])
DEATHS_A_YEAR = 0.02
# Evenly spread values of those two, which stand for the whole population.
POPULATION = ndtri(qmc.Sobol(2, seed=1).random(2**16))
TERMS = [Term(name, lambda people, name=name: people[name], name, is_named=True) for name in ("score", "marker")]
CONTEXT = FitContext(
    settings=Settings(), design=StudyDesign(), predictors=[], strata=None, variables={}, rare_labels={}
)


def hazard_of(x: np.ndarray) -> np.ndarray:
    return 0.004 * np.exp(x @ LOG_HAZARD_RATIOS)


def published_log_hazard(score: np.ndarray) -> np.ndarray:
    return -4.5 + LOG_HAZARD_RATIOS[0] * score


def logistic_limit(x: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """The coefficients of a logistic regression in endlessly many people with these risks."""
    columns = np.tile(np.vstack([np.ones(risk.size), x.T]), 2)
    return fit_logistic(columns, np.arange(2 * risk.size) < risk.size, np.append(risk, 1 - risk)).coefficients


def true_coefficients() -> dict[str, float]:
    hazard = hazard_of(POPULATION)
    risk = hazard / (hazard + DEATHS_A_YEAR) * -np.expm1(-(hazard + DEATHS_A_YEAR) * HORIZON)
    intercept, slope, of_marker = logistic_limit(POPULATION, risk)
    return {
        "`recalibrate`: level": level_for(published_log_hazard(POPULATION[:, 0]), risk.mean()),
        "`--add`: intercept": intercept,
        "`--add`: slope": slope,
        "`--add`: marker": of_marker,
        "`develop`: score": LOG_HAZARD_RATIOS[0],
        "`develop`: marker": LOG_HAZARD_RATIOS[1],
    }


def fitted(people: TrainingData) -> tuple[np.ndarray, np.ndarray]:
    """The estimates, in the order of `true_coefficients`, and their standard errors."""
    log_hazard = published_log_hazard(people.values["score"])
    level, level_se = shift_to_observed_risk(log_hazard, people.outcome(HORIZON, "aj"))
    logistic, covariance = logistic_fit(TERMS, people, CONTEXT, None)
    cox = fit_terms(TERMS, people, CONTEXT)
    return np.r_[level, logistic, cox.coefficients], np.r_[level_se, np.sqrt(np.diag(covariance)), cox.se]


def case_cohort(random: np.random.Generator) -> np.ndarray:
    """The whole cohort's estimates, and the sample's with their errors. Three in ten would be censored early."""
    x = random.normal(size=(PEOPLE, 2))
    onset, death = random.exponential(1 / hazard_of(x)), random.exponential(1 / DEATHS_A_YEAR, PEOPLE)
    time = np.min([onset, death, random.uniform(0, 20, PEOPLE).clip(max=HORIZON)], axis=0)
    follow_up = FollowUp((time == onset).astype(float), time, time == death)
    whole = TrainingData({"score": x[:, 0], "marker": x[:, 1]}, follow_up, weights=None, clusters=None, strata=None)
    taken = whole.take(whole.is_case | (random.permutation(PEOPLE) < SUBCOHORT))
    design = CaseCohort(taken.is_case, PEOPLE)
    sample = TrainingData(taken.values, taken.follow_up, design.weights, clusters=None, strata=None, case_cohort=design)
    return np.array([fitted(whole)[0], *fitted(sample)])


def site_hazard(x: np.ndarray, level: float, effect: float) -> np.ndarray:
    return 2 * hazard_of(x) * np.exp(level + effect * x[:, 0])


def true_at_new_sites(fit: CoxFit, spreads: np.ndarray) -> list[float]:
    """The mean AUC, E/O and slope of this model, each on its pooling scale, by two-point quadrature over sites."""
    x = POPULATION[:2048]
    predicted = fit.risk(x, HORIZON)
    by_site = []
    for signs in itertools.product((-1, 1), repeat=2):
        risk = -np.expm1(-HORIZON * site_hazard(x, *(spreads * signs)))
        cases = risk[np.argsort(predicted)]
        auc = cases @ (np.cumsum(1 - cases) - (1 - cases) / 2) / cases.sum() / (1 - cases).sum()
        by_site.append([logit(auc), np.log(predicted.sum() / risk.sum()), logistic_limit(logit(predicted), risk)[1]])
    logit_auc, log_eo, slope = np.mean(by_site, axis=0)
    return [expit(logit_auc), np.exp(log_eo), slope]


def sites_left_out(random: np.random.Generator, sites: int, spreads: np.ndarray) -> list[bool]:
    """Whether each pooled interval holds the truth of the model that is fitted to everyone."""
    x = random.normal(size=(sites, SITE_PEOPLE, 2))
    onset = random.exponential([1 / site_hazard(at_site, *random.normal(0, spreads)) for at_site in x])
    is_case, time = onset <= HORIZON, np.minimum(onset, HORIZON)

    def fit_to(used: np.ndarray) -> CoxFit:
        return stats.cox(x[used].reshape(-1, 2), is_case[used].ravel(), time[used].ravel())

    by_site = []
    for site in range(sites):
        risk = fit_to(np.arange(sites) != site).risk(x[site], HORIZON)
        outcome = stats.Outcome(is_case[site], time[site], horizon=HORIZON)
        slope = stats.calibration(risk, outcome).slope
        by_site.append([stats.auc(risk, outcome), stats.expected_to_observed(risk, outcome), slope])
    truths = true_at_new_sites(fit_to(np.arange(sites)), spreads)
    held = []
    for metric, estimates, truth in zip(SITE_METRICS, zip(*by_site, strict=True), truths, strict=True):
        pooled = pooled_over_sites(metric, list(map(as_result, estimates)))[metric]
        held.append(pooled.low <= truth <= pooled.high)
    return held


if __name__ == "__main__":
    generator = np.random.default_rng(1)
    of_cohorts, of_samples, errors = np.transpose([case_cohort(generator) for _ in range(RUNS)], (1, 2, 0))
    print("| estimate | truth | whole cohort, mean | sample, mean | interval holds the truth |\n|---|--:|--:|--:|--:|")
    for (name, truth), whole, sampled, se in zip(
        true_coefficients().items(), of_cohorts, of_samples, errors, strict=True
    ):
        held = np.mean(np.abs(sampled - truth) <= Z * se)
        print(f"| {name} | {truth:.3f} | {whole.mean():.3f} | {sampled.mean():.3f} | {held:.1%} |", flush=True)
    print("\n| sites | SD of the log hazard | SD of the effect | AUC | E/O | slope |\n|--:|--:|--:|--:|--:|--:|")
    for sites, *spreads in SITE_DESIGNS:
        held = np.mean([sites_left_out(generator, sites, np.array(spreads)) for _ in range(SITE_RUNS)], axis=0)
        coverage = " | ".join(f"{share:.1%}" for share in held)
        print(f"| {sites} | {spreads[0]:g} | {spreads[1]:g} | {coverage} |", flush=True)
