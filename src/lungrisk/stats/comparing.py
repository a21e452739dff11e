"""Whether two selections, or two groups of people, differ.

The tests are SciPy's. `scipy.stats` takes half a second to import, so that waits until a test is run.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from lungrisk.arrays import Floats
from lungrisk.errors import InputError, UsageError
from lungrisk.stats.checked import flags, flags_or_shares, numbers
from lungrisk.stats.estimate import ChiSquare, Estimate
from lungrisk.stats.outcome import Outcome, as_outcome
from lungrisk.stats.survey import Survey, standard_error, weights_of


@dataclass(frozen=True)
class Disagreement:
    """The numbers of people whom only one of two selections takes, with McNemar's p value."""

    first_only: int
    second_only: int
    p: float


def mcnemar(first: ArrayLike, second: ArrayLike, among: ArrayLike | None = None) -> Disagreement:
    """The exact test of whether two selections take equally many of the same people, such as the cases."""
    from scipy.special import betainc

    by_first = flags(first, "first")
    by_second = flags(second, "second", by_first.size)
    differs = by_first != by_second
    if among is not None:
        differs &= flags(among, "among", by_first.size)
    first_only = int(np.count_nonzero(differs & by_first))
    second_only = int(np.count_nonzero(differs)) - first_only
    fewer, more = sorted((first_only, second_only))
    # The binomial distribution function at `fewer`, for a chance of a half.
    lower_tail = float(betainc(more, fewer + 1, 0.5)) if more else 1.0
    return Disagreement(first_only, second_only, min(2 * lower_tail, 1.0))


def _paired_p(result: Estimate, gains: Floats, survey: Survey | None) -> float:
    """McNemar's test holds for whole places, and for people drawn one by one."""
    if survey is None and (gains == np.round(gains)).all():
        return mcnemar(gains > 0, gains < 0).p
    return result.with_test_against(0).p


def sensitivity_difference(first: ArrayLike, second: ArrayLike, outcome: Outcome | ArrayLike) -> Estimate:
    """The share of cases that one selection finds, minus that of another, on the same people.

    The interval is Bonett and Price's: one made-up case is added on each side, so that it holds with few
    cases found by only one selection. The test is McNemar's; with shared places or a survey, Wald's.
    """
    outcome = as_outcome(outcome)
    by_first, by_second = flags_or_shares(first, "first", outcome.n), flags_or_shares(second, "second", outcome.n)
    case_gains = np.subtract(by_first[outcome.cases], by_second[outcome.cases], dtype=float)
    weights = outcome.weights[outcome.cases]
    if not case_gains.size:
        return outcome.result(math.nan)

    def mean(values: Floats, weight: Floats) -> Estimate:
        total = weight.sum()
        value = (values * weight).sum() / total
        return outcome.result(value, standard_error(weight * (values - value), None) / total, "Bonett-Price")

    result = mean(case_gains, weights)
    padded = mean(np.append(case_gains, [1, -1]), np.append(weights, [weights.mean()] * 2))
    if outcome.survey is not None and result.se > 0:
        influence = np.zeros(outcome.n)
        influence[outcome.cases] = weights * (case_gains - result.estimate)
        se = outcome.standard_error(influence) / weights.sum()
        padded = replace(padded, se=padded.se * se / result.se)
        result = replace(result, se=se)
    padded = padded.with_normal_interval(-1, 1)
    return replace(result, low=padded.low, high=padded.high, p=_paired_p(result, case_gains, outcome.survey))


def number_difference(first: ArrayLike, second: ArrayLike, survey: Survey | None = None) -> Estimate:
    """The people whom one selection takes, minus those of another. The test is as for sensitivity."""
    by_first = flags_or_shares(first, "first")
    by_second = flags_or_shares(second, "second", by_first.size)
    if survey is None and by_first.dtype == by_second.dtype == bool:
        apart, people = mcnemar(by_first, by_second), by_first.size
        gain = apart.first_only - apart.second_only
        se = math.sqrt(apart.first_only + apart.second_only - gain**2 / people)
        return Estimate(float(gain), se, p=apart.p, n=people).with_normal_interval()
    gains = np.subtract(by_first, by_second, dtype=float)
    weighted = weights_of(survey, by_first.size) * gains
    se = standard_error(weighted if survey else gains - gains.mean(), survey)
    result = Estimate(float(weighted.sum()), se, n=by_first.size).with_normal_interval()
    return replace(result, p=_paired_p(result, gains, survey))


Test = Literal["fisher", "fisher_one_sided", "chi2", "yates"]


def compare_counts(table: ArrayLike, test: Test | None = None) -> Estimate:
    """Whether separate groups, one to a row, spread alike over the columns. The estimate is χ² or the odds ratio.

    By default the test is Fisher's for two by two, and otherwise χ². One side is the side that the counts show.
    Empty rows and columns are left out, and there is no result unless two of each remain.
    """
    given = np.asarray(table)
    counts: Floats = numbers(given.ravel(), "The counts", low=0).reshape(given.shape)
    is_two_by_two = counts.shape == (2, 2)
    test = test or ("fisher" if is_two_by_two else "chi2")
    is_fisher = test in ("fisher", "fisher_one_sided")
    if counts.ndim != 2 or test not in get_args(Test) or (is_fisher and not is_two_by_two):
        raise UsageError("Give a table of counts, and the test chi2 or yates; or, for two by two, a Fisher test.")
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return Estimate(math.nan, method=test)
    return _fisher(counts, test) if is_fisher else _pearson(counts, test)


def _pearson(counts: Floats, test: Test) -> ChiSquare:
    from scipy.stats import chi2_contingency

    # SciPy applies Yates' correction only where there is one degree of freedom.
    result = chi2_contingency(counts, correction=test == "yates")
    statistic, p = float(result.statistic), float(result.pvalue)
    return ChiSquare(statistic, p=p, n=int(counts.sum()), method=test, df=int(result.dof))


def _fisher(counts: Floats, test: Test) -> Estimate:
    from scipy.stats import fisher_exact

    # SciPy would cut fractions off in silence.
    if (counts != np.floor(counts)).any():
        raise InputError("Fisher's test needs whole counts. For others, use the test chi2.")
    if test == "fisher":
        result = fisher_exact(counts)
    elif counts[0, 0] * counts[1, 1] > counts[0, 1] * counts[1, 0]:
        result = fisher_exact(counts, alternative="greater")
    else:
        result = fisher_exact(counts, alternative="less")
    return Estimate(float(result.statistic), p=float(result.pvalue), n=int(counts.sum()), method=test)


def mann_whitney(first: ArrayLike, second: ArrayLike) -> Estimate:
    """The chance that a value of the first group is above one of the second, with the normal test of a half.

    The test allows for ties and has a continuity correction. There is none if every value is the same.
    """
    from scipy.stats import mannwhitneyu

    # SciPy ranks with a stable sort, which is several times quicker on groups that are each in order already.
    first_values = np.sort(numbers(first, "first"))
    second_values = np.sort(numbers(second, "second"))
    size, pairs = first_values.size + second_values.size, first_values.size * second_values.size
    if first_values[0] == first_values[-1] == second_values[0] == second_values[-1]:
        return Estimate(0.5, n=size, method="Mann-Whitney")
    result = mannwhitneyu(first_values, second_values, use_continuity=True, method="asymptotic")
    return Estimate(float(result.statistic) / pairs, p=float(result.pvalue), n=size, method="Mann-Whitney")
