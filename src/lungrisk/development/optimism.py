"""How much a model's own training people flatter it: by Harrell's bootstrap, or by cross-validation."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Floats, Indices
from lungrisk.development.checks import cox_of_risks
from lungrisk.development.cox_fitting import risk_sets
from lungrisk.development.recipe import FitContext, FitError, Row
from lungrisk.development.training import TrainingData
from lungrisk.errors import InputError
from lungrisk.results.result import NO_RESULT
from lungrisk.stats.proportional import CannotFit, fit_cox
from lungrisk.validation.analyses.calibration import CALIBRATION
from lungrisk.validation.analyses.discrimination import RANKING
from lungrisk.validation.findings import Analysis
from lungrisk.wording import SentenceWithCounts

SLOPE = "cox_slope"
# One fitted model's performance in any people, by metric.
Evaluator = Callable[[TrainingData], dict[str, float]]


def performance(
    risks: Floats, people: TrainingData, context: FitContext, predictor: Floats | None = None
) -> dict[str, float]:
    """The Cox slope is of the linear `predictor`, if there is one. Competing deaths and strata bend the risks'."""
    is_scored = ~np.isnan(risks)
    people, risks = people.take(is_scored), risks[is_scored]
    outcome = people.outcome(context.design.horizon, context.design.method)
    metrics = {
        "auc": stats.auc(risks, outcome).estimate,
        "eo": stats.expected_to_observed(risks, outcome).estimate,
        "slope": stats.calibration(risks, outcome).slope.estimate,
    }
    if outcome.time is not None:
        fit = None
        if predictor is None:
            fit = cox_of_risks(risks, people)
        else:
            with suppress(CannotFit):
                fit = fit_cox(predictor[is_scored, None], risk_sets(people, context))
        metrics["harrell_c"] = stats.harrell_c(risks, outcome).estimate
        metrics[SLOPE] = float(fit.coefficients[0]) if fit else math.nan
    return metrics


def optimism_row(metric: str, apparent: float, optimism: float) -> Row:
    return {"metric": metric, "apparent": apparent, "optimism": optimism, "corrected": apparent - optimism}


def by_bootstrap(
    evaluate: Evaluator,
    refit: Callable[[TrainingData], Evaluator],
    sets: Sequence[TrainingData],
    context: FitContext,
    resamples: int,
) -> tuple[list[Row], list[str]]:
    """With a note on any resamples that fail. Each repeats every step of the fit; the imputed sets share them."""
    random = np.random.default_rng([context.design.seed, 0, 5])
    apparent: list[dict[str, float]] = []
    differences: list[dict[str, float]] = []
    failures = Counter[str]()
    for people, numbers in zip(sets, np.array_split(np.arange(resamples), len(sets)), strict=True):
        apparent.append(evaluate(people))
        for number in numbers:
            context.on_step(f"Resampling for optimism: {number + 1} of {resamples}")
            resample = _resample(people, random)
            try:
                evaluate_refitted = refit(resample)
                in_resample, in_original = evaluate_refitted(resample), evaluate_refitted(people)
            except InputError as error:
                failures[_cause(error)] += 1
            else:
                differences.append({metric: in_resample[metric] - in_original[metric] for metric in in_resample})
    if 2 * len(differences) < resamples:
        raise InputError(
            f"The model could be fitted to only {len(differences)} of {resamples} resamples, so it is too unstable "
            "for this cohort. Name fewer predictors, or merge rare categories."
        )
    rows = [
        optimism_row(metric, _mean(apparent, metric), _mean(differences, metric)) | {"resamples": len(differences)}
        for metric in apparent[0]
    ]
    return rows, [_on_failures(failures, resamples)] if failures else []


def _cause(error: InputError) -> str:
    """Without the cure, which is for a cohort and not for a resample."""
    if isinstance(error, FitError):
        return error.cause
    return error.fault if isinstance(error, CannotFit) else str(error)


def _on_failures(causes: Counter[str], resamples: int) -> str:
    ((commonest, _),) = causes.most_common(1)
    failed = (
        f"The model could not be fitted to {causes.total()} of the {resamples} bootstrap resamples, so the optimism "
        f"is that of the other {resamples - causes.total()}."
    )
    # A cause may count people and cases.
    return SentenceWithCounts(
        f"{failed} The commonest cause, within a resample: {commonest.removesuffix('.')}.", failed
    )


def from_validation(rows: list[Row], judged: Analysis, column: str) -> list[Row]:
    """With the apparent figures of the saved model, as its validation gives them, so that each has one value."""
    results = {**judged.row(RANKING, model=column).results, **judged.row(CALIBRATION, model=column).results}
    by_id = {metric.id: result for metric, result in results.items()}
    restated = []
    for row in rows:
        result = by_id.get(row["metric"], NO_RESULT)
        apparent = result.estimate if result.is_withheld or not math.isnan(result.estimate) else row["apparent"]
        restated.append(row | optimism_row(row["metric"], apparent, row["optimism"]))
    return restated


def _mean(results: list[dict[str, float]], metric: str) -> float:
    known = [result[metric] for result in results if not math.isnan(result[metric])]
    return fmean(known) if known else math.nan


def _resample(people: TrainingData, random: np.random.Generator) -> TrainingData:
    """Across strata: drawing two clusters from a stratum of two would show half of the true variance."""
    if people.case_cohort:
        return people.take(people.case_cohort.resampled_rows(random))
    people = replace(people, strata=None)
    if people.clusters is None:
        return people.take(random.integers(people.size, size=people.size))
    order = np.argsort(people.clusters, kind="stable")
    members: list[Indices] = np.split(order, np.flatnonzero(np.diff(people.clusters[order])) + 1)
    drawn = [members[cluster] for cluster in random.integers(len(members), size=len(members))]
    clusters = np.repeat(np.arange(len(drawn)), [rows.size for rows in drawn])
    return replace(people.take(np.concatenate(drawn)), clusters=clusters)
