"""The Bach model: one-year equations for lung cancer and for death, chained year by year."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.models.arithmetic import FEW_PEOPLE, NO_TERMS_STATED
from lungrisk.models.conditions import developed_for
from lungrisk.models.model import Horizons, Model, Threshold, like_uspstf, whole_years
from lungrisk.people.batch import People
from lungrisk.people.vocabulary import CURRENT, FEMALE
from lungrisk.spans import has_spans, through

_exp: Callable[[Floats], Floats] = np.exp


def _pair(cancer: float, death: float) -> Floats:
    """A term's two coefficients, shaped so that both equations are worked at once."""
    return np.array([cancer, death])[:, None, None]


@dataclass(frozen=True)
class _Spline:
    linear: Floats
    # (applies above, knot, coefficients). The published conditions are whole numbers, not the knots.
    cubics: tuple[tuple[float, float, Floats], ...]

    def __call__(self, values: Floats) -> Floats:
        return through(self._at, values, self._turns)

    def ahead(self, now: Floats, year: Floats, moves: Bools) -> Iterator[Floats]:
        """The hazard ratios in each year. For many people, all years together would not fit the processor's cache."""
        if has_spans(now) or now.size < FEW_PEOPLE:
            ratios = _exp(self(now + year * moves))
            return (ratios[:, number] for number in range(year.size))
        if not np.array_equal(now, np.floor(now)):
            return (_exp(self(now + years * moves))[:, 0] for years in year)
        # Whole years are few, so each is worked out once.
        least = now.min()
        table = _exp(self(np.arange(least, now.max() + year.size)))[:, 0]
        places = (now - least).astype(np.intp)
        return (table.take(places + number * moves, axis=1) for number in range(year.size))

    def _turns(self) -> Iterator[float]:
        """Each side of a step, and wherever the slope of a piece of either equation is 0."""
        # For each equation, the slope so far as a quadratic.
        slopes = [np.array([0, 0, linear]) for linear in self.linear.ravel()]
        for above, knot, coefficients in self.cubics:
            square = np.poly([knot, knot])
            slopes = [slope + 3 * cubic * square for slope, cubic in zip(slopes, coefficients.ravel(), strict=True)]
            yield above
            yield np.nextafter(above, np.inf)
            for slope in slopes:
                yield from np.roots(slope).real

    def _at(self, values: Floats) -> Floats:
        total = self.linear * values
        for above, knot, coefficients in self.cubics:
            excess = (values - knot) * (values > above)
            total += coefficients * (excess * excess * excess)
        return total


_INTERCEPT = _pair(-9.7960571, -7.2036219)
_FEMALE = _pair(-0.05827261, -0.49042298)
_ASBESTOS = _pair(0.2153936, 0.06084611)
_AGE = _Spline(
    _pair(0.070322812, 0.099168033),
    (
        (53, 53.459001, _pair(-0.00009382122, 0.0000062174577)),
        (61, 61.954825, _pair(0.00018282661, -0.000012115774)),
        (70, 70.910335, _pair(-0.000089005389, 0.0000058983164)),
    ),
)
_AMOUNT = _Spline(
    _pair(0.060818386, 0.015490665),
    (
        (15, 15, _pair(-0.00014652216, -0.00001737645)),
        (20, 20.185718, _pair(0.00018486938, 0.000021924149)),
        (40, 40, _pair(-0.000038347226, -0.0000045476985)),
    ),
)
_DURATION = _Spline(
    _pair(0.11425297, 0.020041889),
    (
        (27, 27.6577, _pair(-0.000080091477, 0.0000065443781)),
        (40, 40, _pair(0.00017069483, -0.000013947696)),
        (50, 50.910335, _pair(-0.000090603358, 0.0000074033175)),
    ),
)
_QUIT = _Spline(
    _pair(-0.085684793, -0.023358962),
    (
        (0, 0, _pair(0.0065499693, 0.0019208669)),
        (0, 0.50513347, _pair(-0.0068305845, -0.0020031611)),
        (12, 12.295688, _pair(0.00028061519, 0.000082294194)),
    ),
)
_LOG_BASELINE_SURVIVAL = np.log(_pair(0.99629, 0.9917663))


def bach(person: People, horizon: float) -> Floats:
    smokes = person["smoking_status"] == CURRENT
    fixed = (
        _INTERCEPT
        + _FEMALE * (person["sex"] == FEMALE)
        + _ASBESTOS * person["asbestos"]
        + _AMOUNT(person["cigarettes_per_day"])
    )
    year = np.arange(horizon)[:, None]
    ratios_by_year = zip(
        _AGE.ahead(person["age"], year, moves=smokes | ~smokes),
        _DURATION.ahead(person["smoking_years"], year, moves=smokes),
        _QUIT.ahead(person["quit_years"], year, moves=~smokes),
        strict=True,
    )
    baseline = (_LOG_BASELINE_SURVIVAL * np.exp(fixed))[:, 0]
    risk, alive_and_well = np.zeros(smokes.size), np.ones(smokes.size)
    for of_age, of_duration, of_quitting in ratios_by_year:
        # The log of the chance of no cancer, and of no death: the baseline's, times each hazard ratio.
        no_cancer, no_death = of_age * of_duration * of_quitting * baseline
        risk -= alive_and_well * np.expm1(no_cancer)
        alive_and_well *= np.exp(no_cancer + no_death)
    return risk


MODELS = (
    Model(
        id="bach",
        name="Bach",
        outcome="lung_cancer",
        horizons=Horizons(10, choices=whole_years(10)),
        inputs=(
            "age",
            "sex",
            "smoking_status",
            "cigarettes_per_day",
            "smoking_years",
            "quit_years",
            "asbestos",
        ),
        formula=bach,
        scores_never_smokers=False,
        cautions=(
            developed_for("age", 50, 75),
            developed_for("cigarettes_per_day", 10, 60),
            developed_for("smoking_years", 25, 55),
        ),
        split_for_bounds=("cigarettes_per_day",),
        allows_for_other_death=True,
        is_default=True,
        citation="Bach PB, Kattan MW, Thornquist MD, et al. J Natl Cancer Inst 2003;95:470-478.",
        made_for="US ever-smokers, 50-75",
        population="18,172 current and former smokers of the CARET trial (USA), enrolled at 45-69.",
        ages=(45, 69),
        terms=NO_TERMS_STATED,
        evidence="two sources",
        provenance="Independent public implementations, which reproduce the paper's tables. The "
        "paper's online equations have not been seen.",
        thresholds=(
            Threshold(0.02, 5, "common to the models compared by Katki 2018"),
            *like_uspstf(5, 0.016, 0.008),
            Threshold(0.052, 10, "attributed to CHEST 2021; not checked"),
        ),
        other_software=(
            "NCI's lcmodels 2.0.0 also requires a case to survive the year of diagnosis, and takes everyone with "
            "0 quit years to be smoking. It misses four of the paper's eight examples, and at 10 years is "
            "typically 1.6% lower, at worst 17%. lungrisk follows the paper.",
        ),
        notes=(
            "A current smoker is taken to go on smoking. A former smoker with 0 quit years stops today.",
            "asbestos means 5 years or more in a high-risk trade, starting at least 15 years ago.",
        ),
    ),
)
