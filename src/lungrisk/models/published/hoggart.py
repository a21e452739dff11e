"""Hoggart's EPIC model: Weibull hazards of lung cancer and of death, in strata of smoking history."""

from math import inf

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.models.arithmetic import NO_TERMS_STATED
from lungrisk.models.conditions import (
    RECENT_QUITTERS,
    Whenever,
    defined_from_age,
    developed_for,
    quit_earlier,
    smoked_this_year,
)
from lungrisk.models.model import Horizons, Model, whole_years
from lungrisk.people.batch import People

# Table 2. A person is in the first stratum whose limits hold them. The columns are: smokes; highest start
# age; most years smoked; then ln scale and ln shape, for cancer and for death.
_STRATA = np.array(
    [
        (1, 18, inf, 3.819, 0.999, 3.690, 1.220),
        (1, 20, inf, 4.056, 1.071, 3.774, 1.312),
        (1, 22, inf, 4.230, 1.298, 3.859, 1.560),
        (1, 24, inf, 4.339, 1.518, 3.944, 1.775),
        (1, 26, inf, 4.380, 1.679, 3.979, 1.925),
        (1, 28, inf, 4.567, 1.517, 4.049, 1.854),
        (1, 30, inf, 4.506, 1.615, 4.096, 1.838),
        (1, inf, inf, 4.504, 1.684, 4.069, 1.912),
        (0, 22, 20, 4.987, 0.750, 3.754, 1.210),
        (0, 22, 30, 4.723, 0.819, 3.750, 1.511),
        (0, 22, inf, 4.321, 1.032, 3.800, 1.669),
        (0, 26, 20, 5.179, 1.165, 4.008, 1.621),
        (0, 26, 30, 4.786, 1.353, 3.975, 1.742),
        (0, 26, 36, 4.651, 1.460, 3.954, 1.835),
        (0, 26, 42, 4.654, 1.318, 3.928, 2.129),
        (0, 26, inf, 4.366, 1.662, 3.982, 2.150),
        (0, inf, 20, 5.563, 1.088, 4.123, 1.769),
        (0, inf, 30, 4.680, 1.705, 4.058, 1.865),
        (0, inf, 36, 4.491, 1.879, 4.020, 2.148),
        (0, inf, 42, 4.241, 2.336, 3.999, 2.360),
        (0, inf, inf, 4.177, 2.574, 4.041, 2.490),
    ]
)
# For former smokers, then current: the centre of cigarettes a day, and β for cancer and for death.
_AMOUNT = np.array(
    [(10.27171, 0.0421816490792434, 0.0146138105962148), (11.27674, 0.105300795832441, 0.0497334248502077)]
)


def hoggart(person: People, horizon: float) -> Floats:
    smokes = smoked_this_year(person)
    for_smokers, latest_start, most_years = _STRATA.T[:3, :, None]
    fits = (for_smokers == smokes) & (person["smoking_start_age"] <= latest_start)
    fits &= ~(person["smoking_years"] > most_years)
    weibull = np.exp(_STRATA[:, 3:]).T[:, fits.argmax(axis=0)]
    amount_terms = _AMOUNT.T[:, smokes.astype(np.intp)]
    # From here on, one row is for cancer and one for death.
    scale, shape = weibull[0::2], weibull[1::2]
    centre, beta = amount_terms[0], amount_terms[1:]
    relative = np.exp(beta * (np.minimum(person["cigarettes_per_day"], 15) - centre))
    cumulative = [((person["age"] - 35 + year) / scale) ** shape for year in range(int(horizon) + 1)]

    risk, alive_and_well = np.zeros(person.size), np.ones(person.size)
    for year in range(int(horizon)):
        cancer, death = -np.expm1(-relative * (cumulative[year + 1] - cumulative[year]))
        risk += alive_and_well * cancer * (1 - death)
        alive_and_well *= (1 - cancer) * (1 - death)
    return risk


def _has_no_stratum(people: People) -> Bools:
    rows: Bools = (people["smoking_start_age"] == 0) | (quit_earlier(people) & (people["smoking_years"] == 0))
    return rows


MODELS = (
    Model(
        id="hoggart",
        name="Hoggart",
        outcome="lung_cancer",
        horizons=Horizons(1, choices=whole_years(5)),
        inputs=("age", "smoking_status", "cigarettes_per_day", "smoking_start_age", "smoking_years", "quit_years"),
        formula=hoggart,
        scores_never_smokers=False,
        limits=(
            defined_from_age(35),
            Whenever(_has_no_stratum, "not defined for a start age of 0, or a former smoker of 0 years"),
        ),
        cautions=(developed_for("age", 40, 65), RECENT_QUITTERS),
        needed_by={"smoking_years": quit_earlier},
        allows_for_other_death=True,
        is_default=True,
        citation="Hoggart C, Brennan P, Tjonneland A, et al. Cancer Prev Res 2012;5:834-846.",
        made_for="European ever-smokers, 40-65",
        population="169,035 current and former smokers of the European EPIC cohort, mostly recruited at 40-65.",
        terms=NO_TERMS_STATED,
        evidence="two sources",
        provenance="The paper's Table 2, and lcmodels, which alone gives the centres of the cigarette term. No "
        "outside code goes beyond one year. For current smokers the paper's Figure 1 is higher than its own "
        "equation, for reasons unknown; lungrisk follows the equation.",
        other_software=(
            "lcmodels 2.0.0 counts someone who quit under a year ago as a former smoker, and can give one person "
            "another's risk after a row with missing values. kgrid takes the table's logarithms for plain values.",
        ),
        notes=(
            "Robbins 2021 found that it greatly overestimates risk in UK cohorts.",
            "The start age dominates: a current smoker of 62, at 20 a day, gets 3.5% a year having started at 17 and "
            "0.08% at 27. More than 15 a day counts as 15.",
        ),
    ),
)
