"""Park's Cox model for Korean men."""

from lungrisk.arrays import Bools, Floats
from lungrisk.models.arithmetic import NO_TERMS_STATED, by_band, cox_risk
from lungrisk.models.conditions import (
    RECENT_QUITTERS,
    Equal,
    Whenever,
    developed_for,
    quit_earlier,
    quit_this_year,
    smoked_this_year,
)
from lungrisk.models.model import Horizons, Model
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import FEMALE


def korean_men(person: People, horizon: float) -> Floats:
    """Park 2013, Table 3. Every term is centred, also where it is 0."""
    age = person["age"] - 44.66
    bmi, activity = person["bmi"], person["physical_activity"]
    smokes = smoked_this_year(person)
    amount = by_band(person["cigarettes_per_day"], {10: 0.9414, 20: 1.3889}, below=0.4444)
    start = by_band(person["smoking_start_age"], {16: 0.5249, 19: 0.2809, 30: 0.2194, 40: 0}, below=0.7120)
    return cox_risk(
        0.9983894078,
        0.1668 * age
        - 0.0020 * (age * age - 107.3007)
        + 0.4180 * (quit_earlier(person) - 0.1511)
        + smokes * (amount + start)
        - (0.4444 * 0.0905 + 0.9414 * 0.3330 + 1.3889 * 0.1390)
        - (0.2194 * 0.1441 + 0.2809 * 0.3570 + 0.5249 * 0.0164 + 0.7120 * 0.0064)
        + 0.3306 * ((bmi < 18.5) - 0.0239)
        - 0.2468 * (((bmi >= 23) & (bmi < 25)) - 0.2837)
        - 0.3386 * ((bmi >= 25) - 0.2851)
        - 0.0909 * ((activity == 1) - 0.1590)
        - 0.1412 * ((activity == 2) - 0.2952)
        - 0.0521 * ((activity == 3) - 0.0676)
        + 0.0792 * ((person["fasting_glucose"] >= 126) - 0.0605),
    )


def _quit_time_unknown(people: People) -> Bools:
    return quit_earlier(people) & people.unknown("quit_years")


MODELS = (
    Model(
        id="korean_men",
        name="Korean men",
        outcome="lung_cancer",
        horizons=Horizons(8),
        inputs=(
            *("age", "sex", "smoking_status", "cigarettes_per_day", "smoking_start_age", "quit_years", "bmi"),
            *("physical_activity", "fasting_glucose"),
        ),
        formula=korean_men,
        scores_never_smokers=True,
        limits=(Equal("sex", FEMALE, "not defined for women"),),
        cautions=(
            developed_for("age", 30, 80),
            RECENT_QUITTERS,
            Whenever(_quit_time_unknown, "taken to have quit a year ago or more"),
        ),
        needed_by={
            **dict.fromkeys(("cigarettes_per_day", "smoking_start_age"), smoked_this_year),
            "quit_years": quit_this_year,
        },
        own_variables=(
            Variable(
                "physical_activity",
                "number",
                "Leisure exercise a week: 0 none; 1 up to four sessions under 30 minutes; 2 two to four longer "
                "ones, or five or more short ones; 3 five or more longer ones",
                low=0,
                high=3,
                whole=True,
                reference="0",
            ),
            # The lower limit is above nearly every value in mmol/L, so that unit is not read as normal.
            Variable("fasting_glucose", "number", "Fasting blood glucose", "mg/dL", 30, 1500, reference="90"),
        ),
        citation="Park S, Nam BH, Yang HR, et al. Individualized risk prediction model for lung cancer in Korean "
        "men. PLoS One 2013;8:e54823.",
        made_for="Korean men, 30-80",
        population="1,309,144 Korean men aged 30-80 with no earlier cancer, examined in 1996-97; 10,007 cases.",
        terms=NO_TERMS_STATED,
        evidence="two sources",
        provenance="The paper, and independent public implementations. Its rounded coefficient of age² leaves "
        "risks at 70 about 2.5% below its own Table 4.",
        other_software=(
            "kgrid centres age at 45, not 44.66. AIConsult-LC loses the BMI, activity and glucose terms, and applies "
            "the start age to former smokers too.",
        ),
        notes=("A former smoker has quit for a year or more; one with no quit_years is taken at his word.",),
    ),
)
