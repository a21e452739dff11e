"""The models from QResearch: QCancer, and its successor CanPredict, whose coefficients are not public."""

from lungrisk.models.arithmetic import parameter_table
from lungrisk.models.conditions import defined_for
from lungrisk.models.engines.qresearch import EachSex, Equation, Polynomial, WeightedTerm, parse_term
from lungrisk.models.model import Horizons, Model, NotBundled, whole_years
from lungrisk.people.variable import flag
from lungrisk.people.vocabulary import VARIABLES

# For each sex and variable: the two powers, then the centre of each term.
_POLYNOMIALS = {
    "female": {
        "age": ((0, 3), (1.501477479934692, 90.417015075683594)),
        "bmi": ((-2, -2), (0.151186034083366, 0.142813667654991)),
        "townsend": ((2, 2), (0.512877285480499, -0.171228870749474)),
    },
    "male": {
        "age": ((1, 1), (4.428966999053955, 6.591039657592773)),
        "bmi": ((-1, -1), (0.380103737115860, 0.367678552865982)),
        "townsend": ((2, 2), (0.526906073093414, -0.168803051114082)),
    },
}


def _equation(sex: str) -> Equation:
    polynomials = {
        name: Polynomial(
            shift=7 if name == "townsend" else 0,
            scale=10,
            powers=powers,
            centres=centres,
            clamp=(20, 40) if name == "bmi" else None,
        )
        for name, (powers, centres) in _POLYNOMIALS[sex].items()
    }
    terms = tuple(
        WeightedTerm(parse_term(row["term"], polynomials, VARIABLES), float(row[sex]))
        for row in parameter_table("qcancer10_lung.coefficients.csv")
    )
    baseline = {float(row["horizon"]): float(row[sex]) for row in parameter_table("qcancer10_lung.baseline.csv")}
    return Equation(polynomials, terms, baseline)


_QCANCER = EachSex(_equation("female"), _equation("male"))
_HORIZONS = Horizons(10, choices=whole_years(10))
_SMOKING_CLASSES = (
    "Smoking is a class: never, former, or current at under 10, 10-19 or 20 or more a day. Duration and time since "
    "quitting play no part. Age is completed years."
)

MODELS = (
    Model(
        id="qcancer10_lung",
        name="QCancer",
        outcome="lung_cancer",
        horizons=_HORIZONS,
        inputs=_QCANCER.inputs,
        formula=_QCANCER,
        scores_never_smokers=True,
        limits=(defined_for("age", 25, 84), defined_for("townsend", -7, 11)),
        cautions=_QCANCER.cautions,
        needed_by=_QCANCER.needed_by,
        split_for_bounds=("cigarettes_per_day",),
        citation="Hippisley-Cox J, Coupland C. BMJ Open 2015;5:e007825.",
        made_for="English adults, 25-84",
        population="4.96 million people aged 25-84 in English primary care (QResearch), with no earlier lung cancer.",
        terms="The figures are ClinRisk's, from its open-source release by way of a Java port under AGPL-3.0; no code "
        "is taken. ClinRisk's own notice has not been seen, and it has not endorsed this implementation. Check "
        "results against the original before relying on them.",
        evidence="one source",
        provenance="The Java port. An R port of another release confirms the coefficients to 0.0007, but for the "
        "Townsend terms and the baseline. The shift of 7 in the Townsend score is inferred. Results have not been "
        "compared with the official calculator.",
        other_software=(
            "The Java port's wrapper omits that shift. The R port replaces the Townsend terms, and moves the smoking "
            "and alcohol classes by one.",
        ),
        notes=(
            "This is QCancer's 10-year risk. It is not CanPredict, nor the QCancer that takes symptoms.",
            _SMOKING_CLASSES,
            "personal_cancer = 0 settles every site of earlier cancer, but 1 does not say which. Each sex needs only "
            "its own sites, and women need neither alcohol nor asbestos.",
        ),
    ),
    Model(
        id="canpredict",
        name="CanPredict",
        outcome="lung_cancer",
        horizons=_HORIZONS,
        inputs=(*_QCANCER.inputs, "pneumonia", "venous_thromboembolism"),
        formula=NotBundled(
            "Its coefficients are not public. `lungrisk develop --recipe canpredict` fits its form to a cohort. "
            "If you have them from the authors, "
            'put them in a model file of "type": "canpredict" and name that file with -m; the manual\'s page on model '
            "files gives the format. The nearest model that can be scored is qcancer10_lung."
        ),
        scores_never_smokers=True,
        limits=(defined_for("age", 25, 84),),
        own_variables=(flag("venous_thromboembolism", "An earlier venous thromboembolism"),),
        citation="Liao W, Coupland CAC, Burchardt J, Baldwin DR, Gleeson FV, Hippisley-Cox J. Lancet Respir Med 2023, "
        "doi:10.1016/S2213-2600(23)00050-4.",
        made_for="English adults, 25-84",
        population="12,991,042 people aged 25-84 in English primary care (QResearch, 2005-2020), with 73,380 cases.",
        terms="The authors intend to publish it, subject to funding and to medical device rules.",
        evidence="not public",
        provenance="The article gives the form, but no powers, centres, continuous coefficients or baseline. The "
        "equation is that of qcancer10_lung with two more flags, and is tested through that model.",
        notes=(
            "To fit it, use a Cox model for each sex that censors other deaths, with two fractional polynomial terms "
            "each for age, BMI and Townsend score, and age crossed with smoking. Give a refit a name of its own.",
            _SMOKING_CLASSES,
        ),
    ),
)
