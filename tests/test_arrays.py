import numpy as np
import pytest

from lungrisk.arrays import number_reached

RANDOM = np.random.default_rng(1)
CUTS = {
    "skewed": np.sort(np.exp(RANDOM.normal(-5, 2, 2000))),
    "tied": np.sort(RANDOM.integers(-3, 40, 500)).astype(float),
    "adjacent floats": 1 + np.arange(50) * np.finfo(float).eps,
    "open ends": np.array([-np.inf, 0, 1, np.inf]),
    "one": np.array([0.5]),
    "none": np.empty(0),
}


@pytest.mark.parametrize("cuts", CUTS.values(), ids=CUTS)
@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("with_gaps", [False, True])
def test_the_cuts_reached_are_those_of_numpys_search(cuts, is_sorted, with_gaps):
    beside = [np.nextafter(cuts, end) for end in (-np.inf, np.inf)]
    extremes = [-np.inf, -1e308, 1e308, np.inf]
    values = np.concatenate([cuts, *beside, extremes, np.exp(np.linspace(-15, 5, 10_000))])
    values = np.sort(values) if is_sorted else np.random.default_rng(2).permutation(values)
    if with_gaps:
        values[::7] = np.nan
    assert np.array_equal(number_reached(cuts, values), np.searchsorted(cuts, values, side="right"))
