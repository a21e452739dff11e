"""NCI's LCRAT and LCDRAT: Cox models of lung cancer, of death from it, and of other death."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from lungrisk.arrays import Bools, Floats, anyone, without_float_noise
from lungrisk.models.arithmetic import band, parameter_table, predictors, sum_in_order
from lungrisk.models.conditions import Equal, developed_for
from lungrisk.models.model import Horizons, Model, StandIn, Threshold, like_uspstf
from lungrisk.people.batch import People
from lungrisk.people.vocabulary import FEMALE, code
from lungrisk.spans import Span, as_span, has_spans, through

# For each term: incidence, lung cancer death, other death. Nothing is centred.
_COEFFICIENTS = {
    "female": (-0.08057231219128483, -0.17844720662530067, -0.5697089961462865),
    "black": (0.21789212196251279, 0.39364405139776154, 0.3838528272032458),
    "hispanic": (-0.43413327448435046, -0.3752493238746119, 0.0008739375674067796),
    "other race": (-0.39556189101898726, -0.42084796833913146, -0.1637095357861994),
    "education": (-0.07143447840188284, -0.09708152050226364, -0.04451075198031694),
    "relatives": (0.4183142482749603, 0.42206688417110144, 0),
    "emphysema": (0.5634223603302638, 0.5544491729840105, 0.6511171028094914),
    "underweight": (0.060925046443548646, 0.3560827653585278, 0.6961086128407983),
    "over a pack": (0.3106088796130295, 0.2416716337672652, 0.12105005157868068),
    "ln age": (4.38686574636739, 6.067989872971984, 0),
    "ln bmi": (-0.7238568408346228, -0.8054156899548763, 0),
    "ln (quit + 1)": (-0.32090455789884326, -0.377529292318733, -0.18665845610754486),
    "years": (0.02400207198379798, 0, 0.0019489466051970945),
    "ln years": (0, 0.3329563335159114, 0),
    "age²": (0, 0, 0.0008416231106237788),
    "(bmi - 25)²": (0, 0, 0.003605627791888026),
}
# Likewise for under 30 pack-years, 30-39, 40-49, and 50 or more.
_BY_PACK_YEARS = np.array(
    [
        (0, 0, 0),
        (0.49125382572442394, 0.5555150982724602, 0.07720778854305786),
        (0.562333781005111, 0.7476170362127077, 0.12331876063455777),
        (0.715752070796829, 0.8945033024266952, 0.18753174926346775),
    ]
).T

# The short tables stand in for the authors' full ones, to a relative 1e-9, up to these relative hazards.
_SHORT_TABLE_LIMITS = {"lcrat": 2e9, "lcdrat": 5e12}
_SHORT_TABLE_OTHER_DEATH_LIMIT = 2000


@dataclass(frozen=True)
class _RelativeHazards:
    incidence: Floats
    lung_cancer_death: Floats
    other_death: Floats


def race_terms(person: People) -> tuple[Bools, Bools, Bools]:
    """Black, Hispanic, and any other race but white."""
    black, hispanic, white = (person["race"] == code("race", level) for level in ("black", "hispanic", "white"))
    return black, hispanic, ~(white | black | hispanic)


def _relative_hazards(person: People) -> _RelativeHazards:
    age, bmi, years = person["age"], person["bmi"], person["smoking_years"]
    pack_years = through(without_float_noise, years * person["cigarettes_per_day"] / 20)
    black, hispanic, other_race = race_terms(person)
    excess = bmi - 25
    terms: dict[str, Floats | Bools] = {
        "female": person["sex"] == FEMALE,
        "black": black,
        "hispanic": hispanic,
        "other race": other_race,
        "education": person["education"],
        "relatives": np.minimum(person["family_lung_cancer_count"], 2),
        "emphysema": person["emphysema"],
        "underweight": bmi <= 18.5,
        "over a pack": person["cigarettes_per_day"] > 20,
        "ln age": np.log(age),
        "ln bmi": np.log(bmi),
        "ln (quit + 1)": np.log(person["quit_years"] + 1),
        "years": years,
        "ln years": np.log(years),
        "age²": age * age,
        "(bmi - 25)²": excess * excess,
    }
    pack_year_term = through(lambda amount: _BY_PACK_YEARS[:, band(amount, (30, 40, 50))], pack_years)
    other_terms = predictors((terms[name], coefficients) for name, coefficients in _COEFFICIENTS.items())
    return _RelativeHazards(*np.exp(pack_year_term + other_terms))


@cache
def _steps(model: str, horizon: float, *, short: bool) -> Floats:
    """The hazard jump `w` at each event time, with the cumulative hazards of the outcome and other death."""
    if short:
        rows = [row for row in parameter_table(f"{model}.compact.csv") if float(row["horizon"]) == horizon]
    else:
        rows = [row for row in parameter_table(f"{model}.baseline.csv") if float(row["time"]) <= horizon]
    return np.array([[float(row[name]) for row in rows] for name in ("w", "A", "B")])[:, :, None]


def _sum_over(steps: Floats, relative: Floats, death_relative: Floats) -> Floats:
    """Over the event times: the person's jump in hazard, times their chance of neither outcome nor death so far."""
    jump, event_hazard, death_hazard = steps

    def terms(people: slice) -> Floats:
        table = relative[people] * -event_hazard
        table -= death_relative[people] * death_hazard
        np.exp(table, out=table)
        table *= jump
        return np.asarray(table)

    return relative * sum_in_order(terms, jump.size, relative.size)


def _absolute_risk(model: str, horizon: float, relative: Floats, death_relative: Floats) -> Floats:
    if has_spans(relative, death_relative):
        return _bounded_risk(model, horizon, as_span(relative), as_span(death_relative))  # type: ignore[return-value]
    short = _steps(model, horizon, short=True)
    risk = _sum_over(short, relative, death_relative)
    beyond = (relative > _SHORT_TABLE_LIMITS[model]) | (death_relative > _SHORT_TABLE_OTHER_DEATH_LIMIT)
    # Only some horizons have a short table.
    beyond |= not short.size
    if anyone(beyond):
        risk[beyond] = _sum_over(_steps(model, horizon, short=False), relative[beyond], death_relative[beyond])
    return risk


def _bounded_risk(model: str, horizon: float, event: Span, death: Span) -> Span:
    """The risk falls as other deaths rise, and rises with its own hazard as far as the short tables go."""
    jump, event_hazard, death_hazard = _steps(model, horizon, short=False)
    most, most_death = _SHORT_TABLE_LIMITS[model], _SHORT_TABLE_OTHER_DEATH_LIMIT
    low = _absolute_risk(model, horizon, np.minimum(event.low, most), np.minimum(death.high, most_death))
    high = _absolute_risk(model, horizon, np.minimum(event.high, most), np.minimum(death.low, most_death))
    # Beyond them, each term's chance of survival lies between 1 and that of the last.
    survival = np.exp(-event.high * event_hazard.max(initial=0) - death.high * death_hazard.max(initial=0))
    is_within = (event.high <= most) & (most * event_hazard.max(initial=0) < 1)
    low = np.where(is_within & (death.high <= most_death), low, event.low * jump.sum() * survival)
    high = np.where(is_within, high, np.minimum(event.high * jump.sum(), 1))
    # The short tables are good to 1e-9.
    return Span(low * (1 - 1e-8), high * (1 + 1e-8))


def lcdrat_at(person: People, horizons: Iterable[float]) -> list[Floats]:
    hazards = _relative_hazards(person)
    return [_absolute_risk("lcdrat", horizon, hazards.lung_cancer_death, hazards.other_death) for horizon in horizons]


def lcdrat(person: People, horizon: float) -> Floats:
    return lcdrat_at(person, [horizon])[0]


def lcrat(person: People, horizon: float) -> Floats:
    """The authors floor the risk of diagnosis at the risk of dying from it."""
    hazards = _relative_hazards(person)
    cancer_death, other_death = hazards.lung_cancer_death, hazards.other_death
    risk = _absolute_risk("lcrat", horizon, hazards.incidence, other_death)
    if has_spans(risk):
        return np.maximum(risk, _absolute_risk("lcdrat", horizon, cancer_death, other_death))
    # Few come near the floor, which is below the cumulative hazard of dying.
    jumps, _, _ = _steps("lcdrat", horizon, short=False)
    near = risk < 1.001 * cancer_death * jumps.sum()
    if anyone(near):
        risk[near] = np.maximum(risk[near], _absolute_risk("lcdrat", horizon, cancer_death[near], other_death[near]))
    return risk


LCDRAT = Model(
    id="lcdrat",
    name="LCDRAT",
    outcome="lung_cancer_death",
    horizons=Horizons(5, longest=10),
    inputs=(
        *("age", "sex", "smoking_status", "cigarettes_per_day", "smoking_years", "quit_years", "bmi"),
        *("race", "education", "emphysema", "family_lung_cancer_count"),
    ),
    formula=lcdrat,
    scores_never_smokers=False,
    limits=(Equal("smoking_years", 0, "not defined for 0 years of smoking"),),
    cautions=(developed_for("age", 50, 80),),
    split_for_bounds=("cigarettes_per_day",),
    stand_ins={"emphysema": StandIn("copd")},
    allows_for_other_death=True,
    is_default=True,
    citation="Katki HA, Kovalchik SA, Berg CD, Cheung LC, Chaturvedi AK. JAMA 2016;315:2300-2311.",
    made_for="US ever-smokers, 50-80",
    ages=(55, 74),
    fitted_to=("plco",),
    population="39,180 ever-smokers aged 55-74 in the control arm of the PLCO trial (USA). The authors apply it "
    "at ages 50-80.",
    terms="From the US National Cancer Institute. Its R packages are GPL-2; only their numbers are used here.",
    evidence="one source",
    provenance="The authors' fitted models, identical in lcmodels 2.0.0 and lcrisks 4.1.3. They have "
    "not been compared with the paper's printed hazard ratios.",
    thresholds=(
        *(Threshold(value, 5, "an earlier proposal, cited by Robbins 2021") for value in (0.012, 0.0133, 0.017)),
        *like_uspstf(5, 0.008, 0.004),
    ),
    other_software=(
        "lcrisks gives risks per 1,000. NCI's Excel tool is reported to drop two pack-year terms from other death.",
    ),
    notes=(
        "The risk is that without CT screening.",
        "Where emphysema is unknown, copd serves, as in NCI's software. Pack-years are always worked out from the "
        "amount and the years. Relatives are first-degree relatives, and more than two count as two.",
        "Other death rises steeply at extreme BMI, which pushes the risk down.",
    ),
)

_LCRAT = replace(
    LCDRAT,
    id="lcrat",
    name="LCRAT",
    outcome="lung_cancer",
    formula=lcrat,
    thresholds=(Threshold(0.02, 5, "common to the models compared by Katki 2018"), *like_uspstf(5, 0.014, 0.008)),
    notes=(*LCDRAT.notes, "The risk is never below that of LCDRAT; the floor is the authors'."),
)

MODELS = (_LCRAT, LCDRAT)
