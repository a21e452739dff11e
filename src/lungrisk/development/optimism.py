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
from lungrisk.development.checks import as_one_term
from lungrisk.development.cox_fitting import risk_sets
from lungrisk.development.recipe import FitContext, Row
from lungrisk.development.training import TrainingData
from lungrisk.errors import InputError
from lungrisk.stats.proportional import CannotFit, fit_cox
from lungrisk.validation.findings import Analysis

SLOPE = "cox_slope"
# One fitted model's performance in any people, by metric.
Judge = Callable[[TrainingData], dict[str, float]]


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
        fit = as_one_term(risks, people) if predictor is None else None
        if predictor is not None:
            with suppress(CannotFit):
                fit = fit_cox(predictor[is_scored, None], risk_sets(people, context))
        metrics["harrell_c"] = stats.harrell_c(risks, outcome).estimate
        metrics[SLOPE] = float(fit.coefficients[0]) if fit else math.nan
    return metrics


def optimism_row(metric: str, apparent: float, optimism: float) -> Row:
    return {"metric": metric, "apparent": apparent, "optimism": optimism, "corrected": apparent - optimism}


def by_bootstrap(
    judge: Judge,
    refit: Callable[[TrainingData], Judge],
    sets: Sequence[TrainingData],
    context: FitContext,
    resamples: int,
) -> tuple[list[Row], list[str]]:
    """With a note on any resamples that fail. Each repeats every step of the fit; the imputed sets share them."""
    failures = Counter[str]()
    random, apparent, differences = np.random.default_rng([context.design.seed, 0, 5]), [], []
    for people, numbers in zip(sets, np.array_split(np.arange(resamples), len(sets)), strict=True):
        apparent.append(judge(people))
        for number in numbers:
            context.on_step(f"Resampling for optimism: {number + 1} of {resamples}")
            resample = _resample(people, random)
            try:
                judge_again = refit(resample)
                in_resample, in_original = judge_again(resample), judge_again(people)
                differences.append({name: in_resample[name] - in_original[name] for name in in_resample})
            except InputError as error:
                # The cause, without the cure.
                failures[str(error).partition(". ")[0].removeprefix("The model cannot be fitted: ")] += 1
    if 2 * len(differences) < resamples:
        raise InputError(
            f"The model could be fitted to only {len(differences)} of {resamples} resamples, so it is too unstable "
            "for this cohort. Name fewer predictors, or merge rare categories."
        )
    rows = [
        optimism_row(name, _mean(apparent, name), _mean(differences, name)) | {"resamples": len(differences)}
        for name in apparent[0]
    ]
    if not failures:
        return rows, []
    ((cause, _),) = failures.most_common(1)
    note = (
        f"The model could not be fitted to {failures.total()} of the {resamples} bootstrap resamples, so the optimism "
        f"is that of the other {len(differences)}. The commonest cause, within a resample: "
        f"{cause[0].lower()}{cause[1:].removesuffix('.')}."
    )
    return rows, [note]


def from_validation(rows: list[Row], judged: Analysis, column: str) -> list[Row]:
    """With the apparent figures of the saved model, as its validation gives them, so that each has one value."""
    lines = [judged.line(table, model=column) for table in ("ranking", "calibration")]
    restated = []
    for row in rows:
        metric = row["metric"]
        apparent = next((line[metric].estimate for line in lines if line.has(metric)), row["apparent"])
        restated.append(row | optimism_row(metric, apparent, row["optimism"]))
    return restated


def _mean(results: list[dict[str, float]], metric: str) -> float:
    known = [result[metric] for result in results if not math.isnan(result[metric])]
    return fmean(known) if known else math.nan


def _resample(people: TrainingData, random: np.random.Generator) -> TrainingData:
    """Across strata: drawing two clusters from a stratum of two would show half of the true variance."""
    people = replace(people, strata=None)
    if people.clusters is None:
        return people.take(random.integers(people.size, size=people.size))
    order = np.argsort(people.clusters, kind="stable")
    members: list[Indices] = np.split(order, np.flatnonzero(np.diff(people.clusters[order])) + 1)
    drawn = [members[cluster] for cluster in random.integers(len(members), size=len(members))]
    clusters = np.repeat(np.arange(len(drawn)), [rows.size for rows in drawn])
    return replace(people.take(np.concatenate(drawn)), clusters=clusters)
