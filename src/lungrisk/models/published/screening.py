"""What three yearly CT screens gain and cost a person, by NCI's models of the National Lung Screening Trial."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial, reduce
from math import inf, log1p, nextafter
from operator import add, mul
from typing import Any

import numpy as np

from lungrisk.arrays import Floats, Indices
from lungrisk.models.arithmetic import FEW_PEOPLE, add_rows, by_band, parameter_table, predictors
from lungrisk.models.conditions import Whenever, developed_for, everyone
from lungrisk.models.model import DAYS, MEAN, RISK, Formula, Horizons, Model, Scale, Threshold
from lungrisk.models.published.lcrat import LCDRAT, lcdrat, lcdrat_at, lcrat, race_terms
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable, flag
from lungrisk.people.vocabulary import FEMALE
from lungrisk.spans import through

_exp: Callable[[Floats], Floats] = np.exp
_YEARS_OF_BENEFIT = 5
SHARE_OF_DEATHS_AVERTED = 0.204
# Its 95% limits (NLST, NEJM 2011;365:395).
LIMITS_OF_DEATHS_AVERTED = (0.068, 0.267)
SHARE_OF_EXTRA_DIAGNOSES = 0.124
# A multinomial logit for 1, 2 and 3 false alarms against none: the intercept, and the slope on ln risk.
_FALSE_ALARM_TERMS = (
    (-0.6357493415456651, 0.21647208389278014),
    (-0.8395325866751139, 0.183391631484449),
    (-0.9917012534897136, 0.3066310467637203),
)
_CONDITIONS = {
    "emphysema": 0.47924881735776514,
    "hypertension": 0.11166172382952382,
    "coronary_heart_disease": 0.16751462254681257,
    "angina": -0.09203280547204279,
    "heart_attack": 0.2581788869051435,
    "other_heart_disease": 0.13376496849494338,
    "stroke": 0.276873416507632,
    "diabetes": 0.417306973003259,
    "chronic_bronchitis": 0.1225776660577609,
    "kidney_disease": 0.38846025696783887,
    "liver_disease": 0.5009558594627345,
    "special_equipment": 0.5584800176679496,
    "personal_cancer": 0.27919149484209793,
}


def deaths_averted(person: People, horizon: float) -> Floats:
    return SHARE_OF_DEATHS_AVERTED * lcdrat(person, horizon)


def extra_diagnoses(person: People, horizon: float) -> Floats:
    return SHARE_OF_EXTRA_DIAGNOSES * lcrat(person, horizon)


def _false_alarm_chances(person: People, horizon: float) -> list[Floats]:
    log_risk = np.log((1 + SHARE_OF_EXTRA_DIAGNOSES) * lcrat(person, horizon))
    odds = [np.exp(intercept + slope * log_risk) for intercept, slope in _FALSE_ALARM_TERMS]
    return [count_odds / (1 + odds[0] + odds[1] + odds[2]) for count_odds in odds]


def false_alarm(person: People, horizon: float) -> Floats:
    once, twice, thrice = _false_alarm_chances(person, horizon)
    return once + twice + thrice


def false_alarms(person: People, horizon: float) -> Floats:
    once, twice, thrice = _false_alarm_chances(person, horizon)
    return once + 2 * twice + 3 * thrice


def relative_mortality(form: str, person: People) -> Floats:
    amount = person["cigarettes_per_day"]
    black, hispanic, other_race = race_terms(person)
    full, basic = predictors(
        [
            (person["sex"] == FEMALE, (-0.34523250054755905, -0.2906184671359094)),
            (black, (0.2576950792609071, 0.36586731056070765)),
            (hispanic, (-0.20820883305594182, -0.16925218681164472)),
            (other_race, (-0.47895778629540875, -0.3608002191532776)),
            (np.log1p(person["quit_years"]), (-0.1758593496905414, -0.16646314299262774)),
            (np.log(amount), (-0.03420155813613252, -0.15434252738389312)),
            (np.sqrt(amount * person["smoking_years"] / 20), (0.07802555175519317, 0.14653186595461373)),
        ]
    )
    if form == "basic":
        return _exp(basic + 0.10521473448252901)
    # These bands include their upper ends.
    by_bmi = {
        18.5: 0.3145037633923539,
        20: 0,
        25: -0.23194981413696764,
        30: -0.20444617155192982,
        35: -0.02039411856696321,
    }
    just_above = {nextafter(end, inf): coefficient for end, coefficient in by_bmi.items()}
    full += by_band(person["bmi"], just_above, below=0.6309717027591418)
    full += -0.07298083455364436 * person["education"] - 0.023159941065812116 * person["assessment_year"]
    for name, coefficient in _CONDITIONS.items():
        full += coefficient * person[name]
    return _exp(full + 46.579676782916465)


@cache
def _mortality_table(form: str) -> Floats:
    """Ages from 0, and the cumulative hazard at each."""
    rows = parameter_table("lyfs_ct.baseline.csv")
    return np.array([(0, 0), *((float(row["age"]), float(row[f"H_{form}"])) for row in rows)]).T.copy()


def life_expectancy(form: str, age: Floats, mortality: Floats, discount: float = 0) -> Floats:
    """With a `discount`, each stretch of life is discounted from its middle to `age`."""
    ages, hazard = _mortality_table(form)
    step_now = np.searchsorted(ages, age, side="right") - 1

    def years_lived(step: Any, length: Any, age: Floats, hazard_so_far: Floats, mortality: Floats) -> Floats:
        """In those steps of the table, of which so many years are still to come."""
        log_value = mortality * np.minimum(hazard_so_far - hazard[step + 1], 0)
        if discount:
            log_value -= log1p(discount) * (ages[step + 1] - length / 2 - age)
        lived: Floats = length * np.exp(log_value)
        return lived

    def still_to_come(step: Indices, age: Floats) -> Floats:
        return np.asarray(np.maximum(ages[step + 1] - np.maximum(ages[step], age), 0))

    steps = np.arange(ages.size - 1)
    if age.size < FEW_PEOPLE:
        every_step = steps[:, None]
        return add_rows(years_lived(every_step, still_to_come(every_step, age), age, hazard[step_now], mortality))

    # The same sum, without the steps that have passed. With the youngest first, those who need a step are a slice.
    order = np.argsort(step_now)
    age, mortality, step_now = age[order], mortality[order], step_now[order]
    hazard_so_far = hazard[step_now]
    first_step = np.minimum(step_now, steps[-1])
    total = years_lived(first_step, still_to_come(first_step, age), age, hazard_so_far, mortality)
    for step, length, count in zip(steps, np.diff(ages), np.searchsorted(step_now, steps), strict=True):
        total[:count] += years_lived(step, length, age[:count], hazard_so_far[:count], mortality[:count])
    expectancy = np.empty(age.size)
    expectancy[order] = total
    return expectancy


def days_gained(form: str, person: People, horizon: float, discount: float = 0) -> Floats:
    """The authors give no discounted form. In ours, each of the first five years counts from its middle."""
    years = range(1, _YEARS_OF_BENEFIT + 1)
    *by_earlier_years, by_year_5 = lcdrat_at(person, years)
    *earlier_values, value_of_year_5 = ((1 + discount) ** (0.5 - year) for year in years)
    afterwards = through(
        partial(life_expectancy, form, person["age"] + _YEARS_OF_BENEFIT, discount=discount),
        relative_mortality(form, person),
    )
    earlier = reduce(add, map(mul, by_earlier_years, earlier_values))
    later = by_year_5 * (value_of_year_5 + afterwards * (1 + discount) ** -_YEARS_OF_BENEFIT)
    gained: Floats = 365.25 * SHARE_OF_DEATHS_AVERTED * (earlier + later)
    return gained


def with_discount(lyfs_ct: Model, discount: float) -> Model:
    """Either form, with life discounted at this yearly rate."""
    assert callable(lyfs_ct.formula)
    return replace(lyfs_ct, id=f"{lyfs_ct.id}_discounted", formula=partial(lyfs_ct.formula, discount=discount))  # type: ignore[call-arg]


_SCREENING = replace(LCDRAT, horizons=Horizons(_YEARS_OF_BENEFIT), is_default=False, thresholds=(), other_software=())

_BASIC = replace(
    _SCREENING,
    id="lyfs_ct_basic",
    name="LYFS-CT basic",
    scale=DAYS,
    split_for_bounds=(),
    formula=partial(days_gained, "basic"),
    cautions=(developed_for("age", 40, 84),),
    citation="Cheung LC, Berg CD, Castle PE, Katki HA, Chaturvedi AK. Ann Intern Med 2019;171:623-632.",
    made_for="US ever-smokers, 40-84",
    ages=(40, 84),
    fitted_to=("plco", "nhis"),
    population="LCDRAT's, with mortality fitted to 56,740 US ever-smokers aged 40-84 in the National Health "
    "Interview Survey.",
    provenance="The authors' fitted models and code in lcrisks 4.1.3. They have not been compared with the paper's "
    "tables.",
    other_software=("After a row that it cannot score, lcrisks 4.1.3 gives later people another's mortality.",),
    notes=(
        "The days of life expectancy that three yearly CT screens add, as in the US trial. This form leaves other "
        "illness out of the mortality; NCI's software uses it when none is given.",
    ),
)

_FULL = replace(
    _BASIC,
    id="lyfs_ct",
    name="LYFS-CT",
    inputs=tuple(dict.fromkeys((*LCDRAT.inputs, "assessment_year", *_CONDITIONS))),
    formula=partial(days_gained, "full"),
    own_variables=(
        Variable("assessment_year", "number", "Calendar year of the assessment", low=1950, high=2100),
        flag("hypertension", "Hypertension"),
        flag("coronary_heart_disease", "Coronary heart disease"),
        flag("angina", "Angina"),
        flag("heart_attack", "An earlier heart attack"),
        flag("other_heart_disease", "Another heart disease"),
        flag("stroke", "An earlier stroke"),
        flag("kidney_disease", "Weak or failing kidneys in the past year"),
        flag("liver_disease", "A liver condition in the past year"),
        flag("special_equipment", "A health problem that needs special equipment"),
    ),
    thresholds=(Threshold(16.2, _YEARS_OF_BENEFIT, "attributed to Cheung 2019 and CHEST 2021; not checked"),),
    notes=(
        "The days of life expectancy that three yearly CT screens add, as in the US trial.",
        "Mortality falls 2.3% with each calendar year, without limit, from data that centre on 2002. So "
        "assessment_year is an input, and is never taken from the clock. chronic_bronchitis means in the past year.",
    ),
)

MODELS = (_FULL, _BASIC)

_TRIAL_SCREENS = Whenever(everyone, "for three yearly CT screens as in the US trial NLST")
_TRIAL_READING = Whenever(everyone, "for three yearly CT screens, read by the rules of the US trial NLST")


def _effect(model_id: str, formula: Formula, scenario: Whenever, scale: Scale = RISK) -> Model:
    name = model_id.replace("_", " ").capitalize()
    cautions = (*LCDRAT.cautions, scenario)
    return replace(_SCREENING, id=model_id, name=name, scale=scale, formula=formula, cautions=cautions)


FALSE_ALARMS = _effect("false_alarms", false_alarms, _TRIAL_READING, MEAN)
# What `score --benefits` adds. They predict no outcome of a cohort, so they are not listed as models.
BENEFITS = (
    _effect("deaths_averted", deaths_averted, _TRIAL_SCREENS),
    _effect("extra_diagnoses", extra_diagnoses, _TRIAL_SCREENS),
    _effect("false_alarm", false_alarm, _TRIAL_READING),
    FALSE_ALARMS,
)
