"""The Spitz model: relative risks for never, former and current smokers, applied to US rates."""

import numpy as np

from lungrisk.arrays import Bools, Floats, without_float_noise
from lungrisk.models.arithmetic import NO_TERMS_STATED, band, by_band
from lungrisk.models.conditions import (
    RECENT_QUITTERS,
    Contradictory,
    Who,
    defined_from_age,
    has_family_history,
    has_smoked,
    never_smoked,
    quit_earlier,
    smoked_this_year,
)
from lungrisk.models.model import Horizons, Model, StandIn
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable, flag
from lungrisk.spans import through

# Per 100,000 a year, by five-year band from 40: incidence in women and in men, then other death likewise.
_RATES = np.array(
    [
        (11.03, 10.78, 153.2, 275.1),
        (23.19, 25.49, 218.8, 400.7),
        (45.51, 56.6, 313.4, 560.0),
        (93.93, 116.58, 479.1, 786.9),
        (164.9, 221.18, 762.9, 1210.2),
        (246.85, 346.77, 1197.0, 1855.1),
        (318.69, 478.1, 1968.3, 2947.4),
        (344.67, 564.36, 3306.1, 4836.4),
        (308.28, 532.36, 5761.2, 7980.7),
        (266.72, 498.44, 14016.2, 15559.4),
    ]
)
# For never, former and current smokers: the incidence factor of women and of men, and the attributable risk.
_FACTORS = np.array([(0.34, 0.21), (3.76, 3.17), (4.17, 3.88)])
_ATTRIBUTABLE = np.array([0.4751, 0.45352, 0.51404])


def spitz(person: People, horizon: float) -> Floats:
    two_relatives = person["family_cancer_count"] >= 2
    never = 0.5874 * person["secondhand_smoke"] + 0.6954 * two_relatives
    former = (
        0.4636 * two_relatives
        + 0.9734 * person["emphysema"]
        + 0.4654 * person["dust"]
        + 0.3711 * (1 - person["hay_fever"])
        + by_band(through(without_float_noise, person["age"] - person["quit_years"]), {42: 0.2130, 54: 0.4080})
    )
    current = (
        0.3859 * person["family_smoking_cancer"]
        + 0.7561 * person["emphysema"]
        + 0.3067 * person["dust"]
        + 0.4109 * person["asbestos"]
        + 0.4047 * (1 - person["hay_fever"])
        + by_band(person["pack_years"], {28: 0.2219, 42: 0.3747, 57.5: 0.6151})
    )
    sex = person["sex"].astype(np.intp)
    age_band = band(person["age"], range(45, 90, 5))
    never_ratio, former_ratio, current_ratio = (
        np.exp(log_odds_ratio) * _FACTORS[status, sex] * (1 - _ATTRIBUTABLE[status])
        for status, log_odds_ratio in enumerate((never, former, current))
    )
    ratio = np.where(has_smoked(person), np.where(smoked_this_year(person), current_ratio, former_ratio), never_ratio)
    incidence = ratio * _RATES[age_band, sex] / 100_000
    other_death = _RATES[age_band, 2 + sex] / 100_000
    return through(lambda cancer: cancer / (cancer + other_death) * -np.expm1(-cancer - other_death), incidence)


def _does_not_smoke(people: People) -> Bools:
    return never_smoked(people) | quit_earlier(people)


def _denies_a_relative(people: People) -> Bools:
    given = (people["family_smoking_cancer"] == 0) & ~people.marked("family_smoking_cancer", "assumed")
    rows: Bools = smoked_this_year(people) & given & has_family_history(people)
    return rows


_NEEDED_BY: dict[str, Who] = {
    **dict.fromkeys(("quit_years", "emphysema", "dust", "hay_fever"), has_smoked),
    **dict.fromkeys(("pack_years", "asbestos", "family_smoking_cancer"), smoked_this_year),
    "secondhand_smoke": never_smoked,
    "family_cancer_count": _does_not_smoke,
}

MODELS = (
    Model(
        id="spitz",
        name="Spitz",
        outcome="lung_cancer",
        horizons=Horizons(1),
        inputs=("age", "sex", "smoking_status", *_NEEDED_BY),
        formula=spitz,
        scores_never_smokers=True,
        limits=(
            defined_from_age(40),
            Contradictory(_denies_a_relative, "family_smoking_cancer is 0 but a relative had lung cancer"),
        ),
        cautions=(RECENT_QUITTERS,),
        needed_by=_NEEDED_BY,
        # A relative with lung cancer is one with a cancer, and with a smoking-related one.
        stand_ins={
            "family_smoking_cancer": StandIn("family_lung_cancer", at_least=1),
            "family_cancer_count": StandIn("family_lung_cancer_count", at_least=2),
        },
        own_variables=(
            flag("secondhand_smoke", "Regular exposure to others' smoke, at home or at work"),
            flag("dust", "Exposure to dusts for 8 hours a week, or for a year or more"),
            flag("hay_fever", "Hay fever, diagnosed by a physician"),
            Variable(
                "family_cancer_count",
                "number",
                "Parents, siblings and children with any cancer",
                low=0,
                high=20,
                whole=True,
                reference="0",
            ),
            flag(
                "family_smoking_cancer",
                "Cancer of the lung, upper aerodigestive tract, oesophagus, kidney, pancreas, bladder or cervix in a "
                "parent, sibling or child",
            ),
        ),
        allows_for_other_death=True,
        citation="Spitz MR, Hong WK, Amos CI, et al. J Natl Cancer Inst 2007;99:715-726.",
        made_for="white Texans, 40+",
        population="1,851 cases and 2,001 controls among non-Hispanic white Texans, never-smokers included.",
        terms=NO_TERMS_STATED,
        evidence="two sources",
        provenance="The paper's Table 3 and appendix, and independent public implementations. The paper's examples "
        "use rounded odds ratios, and differ by under 0.4%.",
        other_software=(
            "lcmodels 2.0.0 starts the top band of quitting age at 53.1, not 54; counts recent quitters as former "
            "smokers; and scores never-smokers as current ones. AIConsult-LC gives never-smokers the family history "
            "of current smokers.",
        ),
        notes=("Never, former and current smokers each need other inputs. Having no hay fever raises the risk.",),
    ),
)
