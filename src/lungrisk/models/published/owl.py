"""OWL: boosted trees with a Cox objective. Their authors give no licence, so the trees are not bundled."""

import struct
from functools import cache, partial

import numpy as np

from lungrisk.arrays import Floats
from lungrisk.models.conditions import developed_for, has_smoked
from lungrisk.models.downloads import Download
from lungrisk.models.engines.trees import Trees
from lungrisk.models.model import Formula, Horizons, Model, NotBundled, Threshold, whole_years
from lungrisk.people.batch import People

_DOWNLOAD = Download(
    model_id="owl",
    url="https://raw.githubusercontent.com/WeiLab4Research/OWL/3450fac1b92e775a18a8d78e42a7618a5fd0cb71/OWL_data.zip",
    zip_sha256="dcb1bbfc1cb28f2aff126d0ebaa9f337982f73fd7683a9ab6c9ff3c08878b4df",
    member="data/OWL_model",
    member_sha256="115880267ccaa9ea4648e75c9224527bf454865fc047a75d27267a7e6a961111",
    member_bytes=165_674,
)

_BASE_SCORE = 0.5
_SLOPE = 1.0540551528309601
# At 1 to 8 years. Later, follow-up thins and the curve flattens.
_BASELINE_HAZARD = (
    0.00076085951603802157,
    0.00172462698364559569,
    0.00282067912034683101,
    0.00402547274350418746,
    0.00528475609699117013,
    0.00664848432519931590,
    0.00835119513058225731,
    0.00940309811649787768,
)
_SMOKING = ("cigarettes_per_day", "smoking_years", "quit_years", "smoking_start_age")
_MAY_BE_UNKNOWN = ("bmi", "education", "copd", "emphysema", "chronic_bronchitis", "diabetes", "family_lung_cancer")


def owl(trees: Trees, person: People, horizon: float) -> Floats:
    smoked = has_smoked(person)
    # The authors count both the first year and the last.
    duration = np.where(smoked, person["smoking_years"] + 1, 0)
    features = [
        person["smoking_status"],
        duration,
        person["quit_years"],
        person["age"],
        person["copd"],
        person["bmi"],
        person["family_lung_cancer"],
        person["education"],
        person["cigarettes_per_day"],
        person["cigarettes_per_day"] * duration / 20,
        np.where(smoked, person["smoking_start_age"], 99),
        person["sex"],
        person["chronic_bronchitis"],
        person["emphysema"],
        person["diabetes"],
    ]
    # The trees were trained on a sparse matrix, in which a zero is a missing value.
    margin = np.log(_BASE_SCORE) + trees.margin(features, zero_is_missing=True)
    risk: Floats = -np.expm1(-_BASELINE_HAZARD[int(horizon) - 1] * np.exp(_SLOPE * margin))
    return risk


# The binary format of XGBoost 1.4, which its later versions no longer read.
_TREE_COUNT_AT, _TREES_AT, _TREE_HEADER_BYTES, _STATISTICS_BYTES = 174, 334, 148, 16
_NODE = np.dtype([("parent", "<i4"), ("children", "<i4", 2), ("split", "<u4"), ("value", "<f4")])


@cache
def _read_trees(content: bytes) -> Trees:
    trees, offset = [], _TREES_AT
    for _ in range(struct.unpack_from("<i", content, _TREE_COUNT_AT)[0]):
        (count,) = struct.unpack_from("<i", content, offset + 4)
        trees.append(np.frombuffer(content, _NODE, count, offset + _TREE_HEADER_BYTES))
        offset += _TREE_HEADER_BYTES + count * (_NODE.itemsize + _STATISTICS_BYTES)
    nodes = np.concatenate(trees)
    sizes = np.array([tree.size for tree in trees])
    roots = np.cumsum(sizes) - sizes
    is_leaf = nodes["children"][:, 0] == -1
    children = nodes["children"] + np.repeat(roots, sizes)[:, None]
    return Trees(
        roots=roots,
        feature=np.where(is_leaf, 0, nodes["split"] & 0x7FFFFFFF).astype(np.intp),
        value=nodes["value"].copy(),
        missing_goes_left=nodes["split"] >> 31 == 1,
        children=np.where(is_leaf[:, None], np.arange(nodes.size)[:, None], children),
    )


def _formula(content: bytes) -> Formula:
    return partial(owl, _read_trees(content))


MODELS = (
    Model(
        id="owl",
        name="OWL",
        outcome="lung_cancer",
        horizons=Horizons(6, choices=whole_years(8)),
        inputs=("age", "sex", "smoking_status", *_SMOKING, *_MAY_BE_UNKNOWN),
        formula=NotBundled(
            "Its trees may not be bundled. `lungrisk models install owl` downloads them from the authors, or takes "
            "their zip with --from FILE.",
            _DOWNLOAD,
            _formula,
        ),
        scores_never_smokers=True,
        cautions=(developed_for("age", 37, 73),),
        needed_by=dict.fromkeys(_SMOKING, has_smoked),
        may_be_unknown=_MAY_BE_UNKNOWN,
        is_default=True,
        citation="Pan Z, Zhang R, Shen S, et al. eBioMedicine 2023;88:104443.",
        made_for="English adults, 37-73",
        fitted_to=("ukb",),
        population="323,344 UK Biobank participants in England, aged 37-73, with no earlier cancer; 1,655 cases. The "
        "authors offer it for people of European ancestry aged 40 or more.",
        terms="The authors' repository, WeiLab4Research/OWL, has no licence. lungrisk does not pass the trees on: "
        "you download them yourself, and should ask the authors about any use beyond research.",
        evidence="one source",
        provenance="The authors' own files and code. XGBoost sums in 32-bit floats, so results agree to a relative "
        "1e-5.",
        thresholds=(Threshold(0.00303, 8, "sensitivity 80%, specificity 74% (Pan 2023)"),),
        other_software=("AIConsult-LC gives it a family history of any smoking-related cancer, not of lung cancer.",),
        notes=(
            "An unknown BMI, education or flag takes the trees' own branch for missing values, with a note. "
            "An unknown flag then scores as no.",
            "Risk moves in steps, and not always the way an input does. Age adds nothing beyond 69. Pack-years are "
            "worked out from the amount and the years.",
            "OWL+ and the PLG score of the same paper cannot be scored: their parameters are not released.",
        ),
    ),
)
