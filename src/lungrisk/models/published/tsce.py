"""The parameter sets of the two-stage clonal expansion model."""

from dataclasses import replace

from lungrisk.models.arithmetic import NO_TERMS_STATED, parameter_table
from lungrisk.models.engines.tsce import HORIZONS, INPUTS, BySex, Parameters
from lungrisk.models.model import Model


def _formula(model_id: str) -> BySex:
    by_sex = {
        row["sex"]: Parameters(**{name: float(row[name]) for name in Parameters.__annotations__})
        for row in parameter_table("tsce.parameters.csv")
        if row["model"] == model_id
    }
    return BySex(**by_sex)


_NOTES = (
    "Smoking is one spell, which ends quit_years ago; a current smoker goes on smoking. Quitting changes nothing for "
    "the first 5 years, the lag from the first malignant cell.",
    "In heavy long-term smokers the hazard peaks and then falls, so more smoking can lower the risk.",
)

_CPS_DEATH = Model(
    id="tsce_cps_death",
    name="TSCE CPS death",
    outcome="lung_cancer_death",
    horizons=HORIZONS,
    inputs=("sex", *INPUTS),
    formula=_formula("tsce_cps_death"),
    scores_never_smokers=True,
    is_default=True,
    citation="Hazelton WD, Clements MS, Moolgavkar SH. Cancer Epidemiol Biomarkers Prev 2005;14:1171.",
    made_for="US adults",
    population="The American Cancer Society's Cancer Prevention Studies, never-smokers included; believed to be the "
    "fit to CPS-II.",
    terms=NO_TERMS_STATED,
    evidence="one source",
    provenance="Second-hand, from Chrysanthopoulou 2017 and Nanayakkara 2024, which share one origin. The paper's "
    "table has not been seen, and the 5-year lag has not been checked. It is probably not the set that ten Haaf 2017 "
    "calls TSCE CPS, so that paper's results do not apply to it.",
    other_software=(
        "MILC drops a former smoker at once to a never-smoker's hazard, but the model has memory. msce::tsce 1.0.2 "
        "is wrong where the rate of malignant conversion changes with smoking.",
    ),
    notes=_NOTES,
)


def _unverified(model_id: str, name: str, outcome: str, citation: str, population: str) -> Model:
    return replace(
        _CPS_DEATH,
        id=model_id,
        name=name,
        outcome=outcome,
        formula=_formula(model_id),
        is_default=False,
        citation=citation,
        population=population,
        evidence="unverified",
        provenance="These are unverified parameters: they have not been checked against the paper or any "
        "implementation. The model runs only when named, and cannot be used in a rule. If you hold the paper, put "
        "its values in a model file.",
    )


MODELS = (
    _CPS_DEATH,
    _unverified(
        "tsce_cps1_death",
        "TSCE CPS-I death",
        "lung_cancer_death",
        _CPS_DEATH.citation,
        "The American Cancer Society's first Cancer Prevention Study, never-smokers included.",
    ),
    _unverified(
        "tsce_incidence",
        "TSCE incidence",
        "lung_cancer",
        "Meza R, Hazelton WD, Colditz GA, Moolgavkar SH. Cancer Causes Control 2008;19:317.",
        "Women of the Nurses' Health Study and men of the Health Professionals Follow-up Study (USA).",
    ),
    _unverified(
        "tsce_nhs_death",
        "TSCE NHS/HPFS death",
        "lung_cancer_death",
        "Hazelton WD, Jeon J, Meza R, Moolgavkar SH. Risk Anal 2012;32:S99.",
        "Women of the Nurses' Health Study and men of the Health Professionals Follow-up Study (USA).",
    ),
)
