"""A small cohort, and the textbook fits that the recipes are held against. The Cox fits take no tied events."""

from functools import cache

import numpy as np
import polars as pl

import lungrisk

ALONE = {"models": [], "criteria": []}


@cache
def cohort():
    """Smokers with many cases and no tied times. The first 150 are marked to be held out."""
    rows = lungrisk.simulate("nlst", 2000, missing="none", hazard_scale=5)
    smoking = ("smoking_status", "cigarettes_per_day", "smoking_years", "quit_years")
    outcomes = ("lung_cancer", "followup_years", "death", "death_followup_years")
    place = pl.int_range(pl.len())
    return rows.select("age", "sex", "bmi", *smoking, *outcomes).with_columns(
        pl.col("followup_years", "death_followup_years") + (place + 1) * 1e-7, test=place < 150
    )


def _sums_at_risk(values, time):
    """For each person, the sum over all who were followed at least as long."""
    order = np.argsort(time)
    from_the_end = np.cumsum(values[order][::-1], axis=0)[::-1]
    return from_the_end[np.searchsorted(time[order], time)]


def cox_fit(x, time, is_case, weights=None):
    """The coefficients by Newton's method, and the inverse of the information."""
    weights = np.ones(len(x)) if weights is None else weights
    x, coefficients = x - x.mean(axis=0), np.zeros(x.shape[1])
    for _ in range(12):
        hazards = weights * np.exp(x @ coefficients)
        total = _sums_at_risk(hazards, time)[is_case]
        means = _sums_at_risk(hazards[:, None] * x, time)[is_case] / total[:, None]
        squares = _sums_at_risk(np.einsum("i,ij,ik->ijk", hazards, x, x), time)[is_case] / total[:, None, None]
        information = np.einsum("i,ijk->jk", weights[is_case], squares - np.einsum("ij,ik->ijk", means, means))
        coefficients += np.linalg.solve(information, weights[is_case] @ (x[is_case] - means))
    return coefficients, np.linalg.inv(information)


def breslow_hazard(predictor, time, is_case, horizon, weights=None):
    weights = np.ones(len(time)) if weights is None else weights
    steps = weights / _sums_at_risk(weights * np.exp(predictor), time)
    return steps[is_case & (time <= horizon)].sum()


def logistic_fit(x, is_case):
    """The coefficients by Newton's method, and their sandwich variance."""
    coefficients = np.zeros(x.shape[1])
    for _ in range(12):
        risks = 1 / (1 + np.exp(-x @ coefficients))
        bread = np.linalg.inv((x.T * risks * (1 - risks)) @ x)
        coefficients += bread @ x.T @ (is_case - risks)
    return coefficients, bread @ ((x.T * (is_case - risks) ** 2) @ x) @ bread
