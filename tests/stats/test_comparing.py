"""The tests of counts and ranks on cases small enough to work by hand, and where there is nothing to test."""

import math
from statistics import NormalDist

import pytest

from lungrisk import InputError, UsageError, stats


@pytest.mark.parametrize("test", [None, "chi2", "yates"])
def test_chi_squared_leaves_out_empty_levels_and_corrects_only_two_by_two(test):
    # Every expected count is 20, and with 2 degrees of freedom p is exp(−χ² / 2).
    result = stats.compare_counts([[10, 30], [0, 0], [20, 20], [30, 10]], test)
    assert (result.estimate, result.df, result.n, result.p) == pytest.approx((20, 2, 120, math.exp(-10)))


def test_fishers_test_of_the_lady_tasting_tea():
    # Of the 70 ways to choose four cups of eight, 1, 16, 36, 16 and 1 get none to four right.
    result = stats.compare_counts([[3, 1], [1, 3]])
    assert (result.estimate, result.p) == pytest.approx((9, 34 / 70))
    assert stats.compare_counts([[3, 1], [1, 3]], "fisher_one_sided").p == pytest.approx(17 / 70)
    assert stats.compare_counts([[1, 3], [3, 1]], "fisher_one_sided").p == pytest.approx(17 / 70)
    assert stats.compare_counts([[4, 0], [0, 4]]).estimate == math.inf


@pytest.mark.parametrize("test", ["fisher", "fisher_one_sided", "chi2", "yates"])
@pytest.mark.parametrize("table", [[[0, 0], [0, 0]], [[0, 0], [3, 4]], [[0, 3], [0, 4]]])
def test_a_table_with_an_empty_row_or_column_has_no_result(table, test):
    result = stats.compare_counts(table, test)
    assert math.isnan(result.estimate)
    assert math.isnan(result.p)


def test_fishers_test_refuses_fractions_and_larger_tables():
    with pytest.raises(InputError, match="whole counts"):
        stats.compare_counts([[3.5, 1], [1, 3]])
    with pytest.raises(UsageError, match="two by two"):
        stats.compare_counts([[3, 1], [1, 3], [2, 2]], "fisher")


def test_mann_whitney_is_the_normal_test_even_for_a_few_values():
    # The first group wins 1 of 6 pairs, against a mean of 3 and a variance of 2 × 3 × 6 / 12.
    result = stats.mann_whitney([3, 1], [5, 2, 4])
    assert (result.estimate, result.p) == pytest.approx((1 / 6, 2 * NormalDist().cdf(-1.5 / math.sqrt(3))))


def test_mann_whitney_has_no_test_where_every_value_is_the_same():
    result = stats.mann_whitney([2, 2], [2, 2, 2])
    assert result.estimate == 0.5
    assert math.isnan(result.p)


@pytest.mark.parametrize(("first_only", "second_only", "p"), [(0, 0, 1), (2, 2, 1), (0, 5, 2 / 32), (7, 1, 18 / 256)])
def test_mcnemar_doubles_the_smaller_binomial_tail(first_only, second_only, p):
    first = [1, 0, *[1] * first_only, *[0] * second_only]
    second = [1, 0, *[0] * first_only, *[1] * second_only]
    assert stats.mcnemar(first, second) == stats.Disagreement(first_only, second_only, pytest.approx(p))
