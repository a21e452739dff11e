"""People in groups of risk: how each group fared, against its prediction and against the others."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lungrisk.arrays import Bools, Floats, Indices, number_reached, order_of, sums_by
from lungrisk.errors import UsageError
from lungrisk.stats.calibration import mean_with_influence, ratio_to
from lungrisk.stats.checked import flags, numbers, shares
from lungrisk.stats.estimate import ChiSquare, Estimate, chi_square
from lungrisk.stats.incidence import from_the_end
from lungrisk.stats.outcome import Outcome, as_outcome
from lungrisk.stats.survey import Survey, cut_points, weights_of

_FEWEST_FOR_A_VARIANCE = 5


def risk_groups(risk: ArrayLike, groups: int, survey: Survey | None = None) -> Indices:
    """Each person's group, from 0 for the lowest risks. Ties stay together, so there may be fewer groups."""
    values = numbers(risk, "risk")
    if groups < 1:
        raise UsageError("There must be at least one group.")
    weights = None if survey is None else weights_of(survey, values.size)
    group = np.zeros(values.size, dtype=np.min_scalar_type(groups))
    for cut in np.unique(cut_points(values, np.arange(1, groups) / groups, weights)):
        group += values > cut
    return group.astype(np.intp)


def merged_groups(group: Indices, is_case: Bools, fewest: int) -> Indices:
    """From the lowest up, a group with too few cases or non-cases joins the next. The last joins the one before."""
    people = np.bincount(group)
    cases = np.bincount(group[is_case], minlength=people.size)
    counts_by_group = np.column_stack([people - cases, cases])
    gathered = np.zeros(2, dtype=int)
    merged, complete = [], 0
    for counts in counts_by_group:
        merged.append(complete)
        gathered += counts
        if gathered.min() >= fewest:
            complete += 1
            gathered[:] = 0
    return np.minimum(merged, max(complete - 1, 0)).take(group)


def members(group: Indices) -> list[Bools]:
    last = int(group.max())
    narrow = group.astype(np.min_scalar_type(last))
    return [narrow == number for number in range(last + 1)]


def _places_by_group(group: Indices) -> list[Indices]:
    """As `members`, in one pass however many the groups are."""
    narrow = group.astype(np.min_scalar_type(int(group.max())))
    # NumPy sorts small integers in one pass.
    order = np.argsort(narrow, kind="stable")
    return np.split(order, np.searchsorted(narrow.take(order), np.arange(narrow.max(), dtype=narrow.dtype), "right"))


@dataclass(frozen=True)
class RiskGroup:
    """One point of a calibration plot: the mean predicted risk, the observed risk, and their ratio (E/O)."""

    mean_risk: float
    observed: Estimate
    ratio: Estimate


def calibration_groups(risk: ArrayLike, outcome: Outcome | ArrayLike, groups: int | Indices = 10) -> list[RiskGroup]:
    """The points of a calibration plot, from low to high risk. `groups` is their number, or each person's group."""
    outcome = as_outcome(outcome)
    predicted = shares(risk, "risk", outcome.n)
    group = groups if isinstance(groups, np.ndarray) else risk_groups(predicted, groups, outcome.survey)
    points = []
    for rows in _places_by_group(group):
        mean = float(
            np.average(predicted[rows], weights=None if outcome.survey is None else outcome.survey.weights[rows])
        )
        observed = outcome.risk_of(rows)
        points.append(RiskGroup(mean, observed, ratio_to(observed, predicted, outcome, rows)))
    return points


def hosmer_lemeshow(
    risk: ArrayLike,
    outcome: Outcome | ArrayLike,
    groups: int | Indices = 10,
    *,
    fitted_here: bool = False,
    merge: bool = True,
) -> ChiSquare:
    """Whether observed and predicted risks differ across groups. It rejects trivial misfit in a large cohort.

    With censoring it is the Greenwood-Nam-D'Agostino test, and with a survey a Wald test of the same differences.
    For those two, `merge` joins groups with fewer than 5 events. A model `fitted_here` loses two degrees of freedom.
    `groups` is their number, or each person's group.
    """
    outcome = as_outcome(outcome)
    predicted = shares(risk, "risk", outcome.n)
    group = groups if isinstance(groups, np.ndarray) else risk_groups(predicted, groups, outcome.survey)
    is_plain = outcome.method == "binary" and outcome.survey is None
    if merge and not is_plain:
        group = merged_groups(group, outcome.is_case, _FEWEST_FOR_A_VARIANCE)
    if outcome.survey is None:
        method = "Hosmer-Lemeshow" if is_plain else "Greenwood-Nam-D'Agostino"
        differences, covariance = _misfit(predicted, outcome, group)
    else:
        method = "Wald"
        differences, covariance = _misfit_in_survey(predicted, outcome, group, outcome.survey)
    df = differences.size - 2 if fitted_here else differences.size
    return chi_square(outcome.result(_wald(differences, covariance), method=method), df)


def _misfit(predicted: Floats, outcome: Outcome, group: Indices) -> tuple[Floats, Floats]:
    """Observed minus predicted risk in each group, and the covariance of those differences."""
    differences, variances = [], []
    for rows in _places_by_group(group):
        expected = float(predicted[rows].mean())
        observed = outcome.risk_of(rows)
        differences.append(observed.estimate - expected)
        variances.append(expected * (1 - expected) / observed.n if outcome.method == "binary" else observed.se**2)
    return np.array(differences), np.diag(variances)


def _misfit_in_survey(predicted: Floats, outcome: Outcome, group: Indices, survey: Survey) -> tuple[Floats, Floats]:
    differences, influences = [], []
    for rows in _places_by_group(group):
        expected, expected_influence = mean_with_influence(predicted, outcome, rows)
        observed, observed_influence = outcome.risk_with_influence(rows)
        differences.append(observed - expected)
        influences.append(observed_influence - expected_influence)
    return np.array(differences), survey.covariance(np.stack(influences))


def _wald(differences: Floats, covariance: Floats) -> float:
    spread = np.sqrt(np.maximum(np.diag(covariance), 0))
    if not differences.size or not spread.all() or np.linalg.cond(covariance / np.outer(spread, spread)) > 1e10:
        return math.nan
    return float(differences @ np.linalg.solve(covariance, differences))


def _times_of(outcome: Outcome, what: str) -> Floats:
    if outcome.time is None:
        raise UsageError(f"{what} needs times. Give them to Outcome.")
    return outcome.time


def _numbered(labels: ArrayLike, size: int) -> tuple[Indices, int]:
    """Each person's group, from 0, and the number of groups. Those of `risk_groups` need no search."""
    given = np.asarray(labels)
    if given.dtype == np.intp and given.shape == (size,) and given.min() == 0 and given.max() < size:
        sizes = np.bincount(given)
        if sizes.all():
            return given, sizes.size
    values = numbers(labels, "group", size)
    distinct = np.unique(values)
    return np.searchsorted(distinct, values), distinct.size


def log_rank(group: ArrayLike, outcome: Outcome) -> ChiSquare:
    """Whether the groups' hazards differ. Follow-up is cut at the horizon, and competing events are censored."""
    time = _times_of(outcome, "The log-rank test")
    is_case, weights = outcome.is_case, outcome.person_weights
    code, groups = _numbered(group, outcome.n)
    event_times = np.unique(time[outcome.cases])
    reached = number_reached(event_times, time)
    cells, shape = reached * groups + code, (event_times.size + 1, groups)
    events = sums_by(cells[outcome.cases], weights[outcome.cases], math.prod(shape)).reshape(shape)
    at_risk = from_the_end(sums_by(cells, None if outcome.survey is None else weights, math.prod(shape)).reshape(shape))
    all_at_risk = at_risk.sum(axis=1, keepdims=True)
    all_events = events.sum(axis=1, keepdims=True)
    share = at_risk / all_at_risk
    if outcome.survey is None:
        spread = all_events * (all_at_risk - all_events) / np.maximum(all_at_risk - 1, 1)
        covariance = np.diag((spread * share).sum(axis=0)) - (spread * share).T @ share
    else:
        is_in_group = code[:, None] == np.arange(groups)
        hazard = all_events / all_at_risk
        expected = is_in_group * np.cumsum(hazard, axis=0)[reached] - np.cumsum(hazard * share, axis=0)[reached]
        residuals = is_case[:, None] * (is_in_group - share[reached]) - expected
        covariance = outcome.survey.covariance(residuals.T * weights)
    statistic = _wald((events - all_events * share).sum(axis=0)[:-1], covariance[:-1, :-1])
    return chi_square(outcome.result(statistic, method="log-rank"), groups - 1)


def incidence_over_time(outcome: Outcome, times: ArrayLike, among: ArrayLike | None = None) -> list[Estimate]:
    """The observed risk by each time up to the horizon. Its `n` is the number still at risk then."""
    time = _times_of(outcome, "A curve")
    when = numbers(times, "times", low=0, high=outcome.horizon)
    rows = np.arange(outcome.n) if among is None else np.flatnonzero(flags(among, "among", outcome.n))
    exit_times, is_case = time[rows], outcome.is_case[rows]
    events = np.searchsorted(np.sort(exit_times[is_case]), when, side="right")
    if outcome.is_unweighted:
        risks = events / max(rows.size, 1)
    elif outcome.method == "binary":
        weights = outcome.person_weights[rows]
        risks = np.array([np.average(is_case & (exit_times <= until), weights=weights) for until in when])
    else:
        risks = outcome.risk_curve(rows)[np.searchsorted(outcome.event_times, when, side="right")]
    at_risk = rows.size - np.searchsorted(exit_times[order_of(exit_times)], when, side="left")
    return [
        Estimate(float(risk), n=int(n), events=int(cases), method=outcome.method)
        for risk, n, cases in zip(risks, at_risk, events, strict=True)
    ]


def risk_ratio(among: ArrayLike, reference: ArrayLike, outcome: Outcome | ArrayLike) -> Estimate:
    """The observed risk of one group over that of another, with an interval on the log scale."""
    outcome = as_outcome(outcome)
    rows = flags(among, "among", outcome.n)
    risk, influence = outcome.risk_with_influence(rows)
    reference_risk, reference_influence = outcome.risk_with_influence(flags(reference, "reference", outcome.n))
    result = Estimate(math.nan, n=int(rows.sum()), events=int(outcome.is_case[rows].sum()), method=outcome.method)
    if not reference_risk or not result.n:
        return result
    se = outcome.standard_error(influence - risk / reference_risk * reference_influence) / reference_risk
    return replace(result, estimate=risk / reference_risk, se=se).with_log_interval()
