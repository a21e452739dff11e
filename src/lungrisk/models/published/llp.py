"""The Liverpool Lung Project models."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.models.arithmetic import NO_TERMS_STATED, by_band, cox_risk, logistic, parameter_table
from lungrisk.models.conditions import defined_for, developed_for, has_family_history
from lungrisk.models.model import Horizons, Model, Threshold, like_uspstf
from lungrisk.people.batch import People
from lungrisk.people.vocabulary import MALE, code
from lungrisk.spans import through

# Emphysema and chronic bronchitis are counted in copd.
_LUNG_DISEASES = ("pneumonia", "copd", "tuberculosis")
_HISTORY = ("asbestos", "personal_cancer", "family_lung_cancer", "family_lung_cancer_early")


@cache
def _intercepts(version: str) -> Floats:
    """By sex, then by age from 40 to 84. The paper's five-year bands end at 80-84, which also serves for 85."""
    table = np.empty((2, 10))
    for row in parameter_table("llp.alpha.csv"):
        table[code("sex", row["sex"]), (int(row["age_from"]) - 40) // 5] = float(row[version])
    table[:, 9] = table[:, 8]
    # Cassidy 2008, appendix: from the middle of this year of age, five years span two bands.
    band, years_in = np.divmod(np.arange(45), 5)
    return np.ascontiguousarray(((4.5 - years_in) * table[:, band] + (years_in + 0.5) * table[:, band + 1]) / 5)


def _intercept(version: str, person: People) -> Floats:
    sex = person["sex"].astype(np.intp)
    table = _intercepts(version)

    def at_age(age: Floats) -> Floats:
        return table.take(45 * sex + np.clip(age.astype(np.intp), 40, 84) - 40)

    def turns() -> list[float]:
        rises = np.diff(table) > 0
        return [41.0 + place for place in np.flatnonzero(np.diff(rises).any(axis=0))]

    return through(at_age, person["age"], turns)


def _duration(person: People, under_20: float, from_20: float, from_40: float, from_60: float) -> Floats:
    years = person["smoking_years"]
    return (years > 0) * by_band(years, {20: from_20, 40: from_40, 60: from_60}, below=under_20)


def _family(person: People, *, early: float, late: float) -> Floats:
    return np.where(person["family_lung_cancer_early"] == 1, early, late) * has_family_history(person)


def _has_lung_disease(people: People) -> Bools:
    pneumonia, copd, tuberculosis = (people[disease] == 1 for disease in _LUNG_DISEASES)
    rows: Bools = pneumonia | copd | tuberculosis
    return rows


def llp(person: People, horizon: float) -> Floats:
    """Cassidy 2008, Table 2."""
    return logistic(
        _intercept("llp", person)
        + _duration(person, 0.769, 1.452, 2.507, 2.724)
        + 0.602 * person["pneumonia"]
        + 0.634 * person["asbestos"]
        + 0.675 * person["personal_cancer"]
        + _family(person, early=0.703, late=0.168)
    )


def llp_simplified(person: People, horizon: float) -> Floats:
    return llp(person.with_constants(dict.fromkeys(("pneumonia", *_HISTORY), 0)), horizon)


def llp_since_v2(version: str, person: People, horizon: float) -> Floats:
    return logistic(
        _intercept(version, person)
        + _duration(person, 0.7692, 1.4516, 2.5072, 2.7243)
        + 0.6025 * _has_lung_disease(person)
        + 0.6343 * person["asbestos"]
        + 0.6754 * person["personal_cancer"]
        + _family(person, early=0.7034, late=0.1677)
    )


def llpi(person: People, horizon: float) -> Floats:
    """Marcus 2015, Table 2."""
    return cox_risk(
        0.9728386,
        0.036 * person["age"]
        + 0.391 * (person["sex"] == MALE)
        + 0.043 * person["smoking_years"]
        + 0.890 * person["copd"]
        + 1.044 * person["personal_cancer"]
        + _family(person, early=0.521, late=0.071)
        - 3.556,
    )


def _not_settled_by_another(disease: str, people: People) -> Bools:
    rows: Bools = ~_has_lung_disease(people) | (people[disease] == 1)
    return rows


_BANDS = (
    "The bands of smoking start at exactly 20, 40 and 60 years, as in the Liverpool calculator. The amount smoked "
    "and the time since quitting play no part."
)
_DEFINITIONS = "asbestos means exposure at work for a year or more; personal_cancer, any cancer but of the lung."
_DISEASE_LIST = "The list of lung diseases is that of NHS England's questionnaire; the paper's has not been checked."

_ORIGINAL = Model(
    id="llp",
    name="LLP",
    outcome="lung_cancer",
    horizons=Horizons(5),
    inputs=("age", "sex", "smoking_years", "pneumonia", *_HISTORY),
    formula=llp,
    scores_never_smokers=True,
    limits=(defined_for("age", 40, 84),),
    needed_by={"family_lung_cancer_early": has_family_history},
    is_default=True,
    citation="Cassidy A et al. The LLP risk model. Br J Cancer 2008;98:270-276.",
    made_for="Liverpool adults, 40-84",
    population="579 cases and 1,157 controls in Liverpool, about 99% white, never-smokers included, scaled to the "
    "city's incidence in 2002-2004.",
    terms=NO_TERMS_STATED,
    evidence="two sources",
    provenance="The paper, and independent public implementations.",
    thresholds=(
        Threshold(0.025, 5, "the paper's illustration: sensitivity 62%"),
        Threshold(0.06, 5, "the paper's illustration: sensitivity 34%"),
    ),
    other_software=(
        "lcmodels 2.0.0 scores every family history as early onset, does not interpolate at ages 40-44, and puts "
        "exactly 20 and 40 years in the lower band. The paper's two tables disagree on those edges.",
    ),
    notes=("This is the model of 2008; NHS England uses llpv2.", _BANDS, _DEFINITIONS),
)

_SIMPLIFIED = replace(
    _ORIGINAL,
    id="llp_simplified",
    name="LLP simplified",
    inputs=("age", "sex", "smoking_years"),
    formula=llp_simplified,
    needed_by={},
    citation="ten Haaf K et al. PLoS Med 2017;14:e1002277, after Cassidy A et al. Br J Cancer 2008;98:270-276.",
    evidence="one source",
    provenance="The coefficients are those of llp. The definition is from the paper's text; its appendix has not "
    "been checked.",
    thresholds=(),
    other_software=(),
    notes=(
        "It is LLP, not refitted, with no pneumonia, asbestos, earlier cancer or family history, whatever the "
        "person's real values.",
        _BANDS,
    ),
)

_V2 = replace(
    _ORIGINAL,
    id="llpv2",
    name="LLPv2",
    inputs=("age", "sex", "smoking_years", *_LUNG_DISEASES, *_HISTORY),
    formula=partial(llp_since_v2, "llpv2"),
    needed_by={
        **_ORIGINAL.needed_by,
        **{disease: partial(_not_settled_by_another, disease) for disease in _LUNG_DISEASES},
    },
    citation="Field JK et al. Liverpool Lung Project lung cancer risk stratification model: calibration and "
    "prospective validation. Thorax 2021;76:161-168.",
    provenance=f"Independent scripts, each written from parameters that the authors supplied. {_DISEASE_LIST}",
    thresholds=(Threshold(0.025, 5, "NHS England"), Threshold(0.05, 5, "UKLS"), *like_uspstf(5, 0.023, 0.013)),
    other_software=(
        "Public scripts take one flag for lung disease, named COPD in one and pneumonia in another. IARC's gives "
        "0 years of smoking the coefficient for 1-19 years.",
    ),
    notes=(
        "Pneumonia, COPD, emphysema, chronic bronchitis and tuberculosis share one term, so one known yes "
        "settles it. Asthma does not count. Years of pipe and cigar smoking count as smoking years.",
        _BANDS,
        _DEFINITIONS,
    ),
)

_V3 = replace(
    _V2,
    id="llpv3",
    name="LLPv3",
    formula=partial(llp_since_v2, "llpv3"),
    made_for="English adults, 40-84",
    population="That of LLPv2, recalibrated to national incidence in 2017.",
    provenance=f"IARC's script, and results of the Liverpool calculator. {_DISEASE_LIST}",
    thresholds=like_uspstf(5, 0.013, 0.007),
    other_software=("AIConsult-LC swaps the coefficients of asbestos and earlier cancer.",),
    notes=(*_V2.notes, "It gives about half the risk of LLPv2, so NHS England's 2.5% does not carry over."),
)

_INCIDENCE = Model(
    id="llpi",
    name="LLPi",
    outcome="lung_cancer",
    horizons=Horizons(8.7),
    inputs=("age", "sex", "smoking_years", "copd", "personal_cancer", "family_lung_cancer", "family_lung_cancer_early"),
    formula=llpi,
    scores_never_smokers=True,
    cautions=(developed_for("age", 45, 79),),
    needed_by=_ORIGINAL.needed_by,
    citation="Marcus MW, Chen Y, Raji OY, Duffy SW, Field JK. Cancer Prev Res 2015;8:570-575.",
    made_for="Liverpool adults, 45-79",
    population="8,760 Liverpool residents aged 45-79, never-smokers included, with 237 cases.",
    terms=NO_TERMS_STATED,
    evidence="two sources",
    provenance="The paper's Table 2, and independent public implementations.",
    notes=(
        "8.7 years is the cohort's mean follow-up. The thresholds of 5- and 6-year models do not apply to it.",
        "The paper leaves melanoma out of personal_cancer.",
    ),
)

MODELS = (_ORIGINAL, _SIMPLIFIED, _V2, _V3, _INCIDENCE)
