"""The rules of --min-cell, on single results. The expected values are worked by hand, or are SciPy's."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from lungrisk.results import metrics
from lungrisk.results.disclosure import Disclosure
from lungrisk.results.metric import UnknownName
from lungrisk.results.result import as_result, describing, of_difference, of_formula, of_inverse_share, of_share
from lungrisk.results.table import ResultTable, row_about, table_named
from lungrisk.stats import Estimate
from lungrisk.wording import SentenceWithCounts, prefixed

TEN = Disclosure(10)


def sensitivity(found, cases):
    limits = binomtest(found, cases).proportion_ci()
    return of_share(Estimate(found / cases, 0.1, limits.low, limits.high, n=1001, events=cases), found, cases)


@pytest.mark.parametrize(("count", "shown"), [(0, 0), (1, None), (9, None), (10, 10), (12, 10), (13, 15), (1238, 1240)])
def test_counts(count, shown):
    assert TEN.count(count) == shown
    assert TEN.result(metrics.PEOPLE, as_result(count)).whole_number == shown


def test_under_a_low_limit_some_people_are_never_nobody():
    assert [Disclosure(2).count(count) for count in range(4)] == [0, None, 5, 5]


def test_a_share_is_that_of_the_rounded_counts():
    shown = TEN.result(metrics.SENSITIVITY, sensitivity(32, 41))
    assert (shown.estimate, shown.n, shown.events) == (30 / 40, 1000, 40)
    assert shown.low == pytest.approx(binomtest(28, 42).proportion_ci().low, abs=0.001)
    assert shown.high == pytest.approx(binomtest(32, 38).proportion_ci().high, abs=0.001)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.integers(3, 60), st.integers(0, 40), *[st.integers(-2, 2)] * 2)
def test_counts_that_round_alike_give_one_result_whose_interval_holds_theirs(
    fives_found, fives_missed, more, more_cases
):
    found, cases = 5 * fives_found, 5 * (fives_found + fives_missed)
    exact = sensitivity(min(found + more, cases + more_cases), cases + more_cases)
    shown = TEN.result(metrics.SENSITIVITY, exact)
    assert shown == TEN.result(metrics.SENSITIVITY, sensitivity(found, cases))
    assert shown.low <= exact.low < exact.high <= shown.high


def test_a_small_numerator_is_withheld_with_its_interval():
    shown = TEN.result(metrics.SENSITIVITY, sensitivity(9, 41))
    assert shown.is_withheld
    assert all(map(math.isnan, (shown.estimate, shown.se, shown.low, shown.high, shown.p)))


def test_a_share_of_nobody_keeps_an_interval():
    shown = TEN.result(metrics.SENSITIVITY, sensitivity(0, 41))
    assert (shown.estimate, shown.low, shown.high) == pytest.approx((0, 0, 1 - 0.025 ** (1 / 38)), abs=1e-4)


def test_a_weighted_total_is_of_the_rounded_heads():
    assert TEN.result(metrics.SELECTED, of_share(13_000, 13, 400)).estimate == 15_000
    assert TEN.result(metrics.SELECTED, of_share(9_000, 9, 400)).is_withheld


def test_a_survey_total_of_everyone_keeps_its_interval():
    exact = Estimate(358_975, 8400, n=800).with_normal_interval()
    shown = TEN.result(metrics.SELECTED, of_share(exact, 800, 800))
    assert 0.99 * exact.low < shown.low <= exact.low < exact.high <= shown.high < 1.01 * exact.high


def test_the_interval_of_a_count_holds_it_even_if_everyone_is_found():
    shown = TEN.result(metrics.CASES_FOUND, of_share(Estimate(167, 0, 163.4, 167, n=900, events=167), 167, 167))
    assert (shown.estimate, shown.high) == (165, 167)


def test_eo_divides_by_the_rounded_cases():
    """60 were expected, and 42 observed."""
    shown = TEN.result(metrics.EO, of_inverse_share(Estimate(60 / 42, n=2000, events=42), 42, 2000))
    assert shown.estimate == 60 / 40


def test_a_wide_design_stays_wide():
    plain = sensitivity(200, 400)
    clustered = of_share(Estimate(0.5, 0.05, 0.4, 0.6, n=1001, events=400), 200, 400)
    assert TEN.result(metrics.SENSITIVITY, plain).low > 0.44
    assert TEN.result(metrics.SENSITIVITY, clustered).low <= 0.4


@pytest.mark.parametrize(("only_model", "only_rule"), [(1, 0), (2, 0), (0, 2), (4, 3), (5, 4)])
def test_a_gain_hides_the_few_cases_on_whom_two_selections_differ(only_model, only_rule):
    gain, se = only_model - only_rule, math.sqrt(only_model + only_rule)
    exact = Estimate(gain, se, n=500, events=80).with_normal_interval().with_test_against(0)
    shown = TEN.result(metrics.EXTRA_CASES, of_difference(exact, float, gain))
    # 1.96 √12.5 + 2 is 8.9.
    assert (shown.estimate, shown.low, shown.high, shown.p) == (0, -9, 9, 1)


def test_rounding_never_makes_a_gain_clear():
    """8 rounds to 10, but its interval held 0."""
    exact = Estimate(8, math.sqrt(18), n=500, events=80).with_normal_interval().with_test_against(0)
    shown = TEN.result(metrics.EXTRA_CASES, of_difference(exact, float, 8))
    assert shown.estimate == 10
    assert shown.low <= exact.low < 0
    assert shown.p > 0.05


def test_a_ratio_of_risks_moves_on_the_log_scale():
    exact = Estimate((22 / 99) / (11 / 101), 0.7).with_log_interval()
    shown = TEN.result(metrics.RISK_RATIO, of_formula(exact, lambda a, b, c, d: (a / b) / (c / d), 22, 99, 11, 101))
    assert shown.estimate == 2
    assert 0 < shown.low < exact.low < exact.high < shown.high


@pytest.mark.parametrize(
    ("people", "cases", "shown"),
    [(900, 9, None), (20, 11, None), (900, 97, (0.71, 0.65, 0.78)), (900, 98, (0.714, 0.659, 0.771))],
)
def test_a_statistic_needs_cases_and_non_cases_and_has_the_digits_that_they_allow(people, cases, shown):
    result = TEN.result(metrics.AUC, as_result(Estimate(0.71428, 0.03, 0.65991, 0.77001, n=people, events=cases)))
    assert (None if result.is_withheld else (result.estimate, result.low, result.high)) == shown


def test_a_mean_does_not_count_the_few_who_have_a_value():
    assert TEN.result(metrics.MEAN, describing(3 / 200, 200)).estimate == 0
    assert TEN.result(metrics.MEAN, describing(61.234, 200)).estimate == 61.2


def test_a_test_on_counts_and_a_statistic_of_unknown_size_are_withheld():
    assert TEN.result(metrics.MCNEMAR, as_result(Estimate(30, p=0.01, n=900, events=200))).is_withheld
    assert TEN.result(metrics.AUC, as_result(0.7)).is_withheld


def test_sentences_lose_their_counts():
    sentences = [
        "No count.",
        prefixed("Left out: ", SentenceWithCounts("3.", "some.")),
        SentenceWithCounts("3 joined."),
    ]
    assert TEN.sentences(sentences) == ["No count.", "Left out: some."]


def test_a_ratio_or_a_total_that_does_not_give_its_counts_fails_in_every_run():
    for estimates in ({metrics.SENSITIVITY: 0.5}, {metrics.SELECTED: Estimate(1200, 30)}):
        with pytest.raises(ValueError, match="must say which counts it is made of"):
            row_about(estimates)


def test_an_undeclared_name_raises():
    row = row_about({metrics.PEOPLE: 12}, step="a")
    assert math.isnan(row["auc"].estimate)
    with pytest.raises(UnknownName, match="Did you mean auc"):
        row["acu"]
    with pytest.raises(UnknownName):
        table_named("rankng")
    with pytest.raises(UnknownName):
        ResultTable("of_this_test", keys=("step",), is_written=False).where([row], {"stpe": "a"})
