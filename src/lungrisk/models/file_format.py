"""The shape of a model file. docs/reference/model-files.md explains each key.

Files of a released version must open in every later one, so a key is never removed or redefined here. A class
named …File is a whole file of one type, and one named …Section is an object within it.
"""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, Tag, TypeAdapter

from lungrisk.models.model import LONGEST_HORIZON

FORMAT_VERSION = 1


def _rising(pair: list[float]) -> list[float]:
    if pair[0] > pair[1]:
        raise ValueError("the lower limit comes first")
    return pair


def _falling(survival: dict[float, float]) -> dict[float, float]:
    by_horizon = dict(sorted(survival.items()))
    if list(by_horizon.values()) != sorted(by_horizon.values(), reverse=True):
        raise ValueError("survival cannot rise with time; give the chance of staying free of the event")
    return by_horizon


Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Horizon = Annotated[float, Field(gt=0, le=LONGEST_HORIZON)]
Range = Annotated[list[float], Field(min_length=2, max_length=2), AfterValidator(_rising)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$", max_length=40)]
Coefficients = Annotated[dict[str, float], Field(min_length=1, max_length=1000)]
BaselineSurvival = Annotated[
    # JSON's keys are text.
    dict[Annotated[Horizon, Field(strict=False)], Annotated[float, Field(gt=0, le=1)]],
    Field(min_length=1),
    AfterValidator(_falling),
]


class _StrictKeys(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class OwnVariableSection(_StrictKeys):
    type: Literal["number", "flag", "category"]
    description: str = ""
    unit: str = ""
    range: Range | None = None
    levels: list[Annotated[str, Field(min_length=1)]] = []


class CommonKeys(_StrictKeys):
    format_version: int
    id: Name
    name: Annotated[str, Field(max_length=80)] = ""
    outcome: Name
    never_smokers: bool
    variables: dict[Name, OwnVariableSection] = {}
    developed_for: dict[str, Range] = {}
    defined_for: dict[str, Range | list[str]] = {}
    unverified: bool = False
    citation: str = ""
    population: str = "Not stated."
    terms: str = "Those of its maker."
    notes: list[str] = []


class LogisticFile(CommonKeys):
    type: Literal["logistic"]
    horizon: Horizon
    intercept: float
    coefficients: Coefficients


class HazardSection(_StrictKeys):
    centre: float = 0
    coefficients: Annotated[dict[str, float], Field(max_length=1000)]
    # One of the two. A stratum's key is its condition.
    baseline_survival: BaselineSurvival | None = None
    strata: dict[str, BaselineSurvival] = {}


class CauseSpecificKeys(CommonKeys):
    """Of a model of the event's own hazard over time, with which deaths from other causes can compete."""

    other_death: HazardSection | None = None


class CoxFile(CauseSpecificKeys, HazardSection):
    type: Literal["cox"]
    horizon: Horizon
    coefficients: Coefficients


class SplitSection(_StrictKeys):
    feature: Annotated[int, Field(ge=0)]
    below: float
    # Places in the tree's list of nodes. That of a gap is one of the other two.
    yes: int
    no: int
    gap: int


# A split, or a leaf's value. The tag is what an error calls a split.
TreeNode = Annotated[SplitSection, Tag("Split")] | float


class TreesFile(CauseSpecificKeys):
    type: Literal["trees"]
    horizon: Horizon
    features: Annotated[list[str], Field(min_length=1, max_length=1000)]
    may_be_unknown: list[str] = []
    slope: float = 1
    centre: float = 0
    baseline_survival: BaselineSurvival
    trees: Annotated[list[Annotated[list[TreeNode], Field(min_length=1)]], Field(min_length=1)]


class RecalibratedFile(CommonKeys):
    type: Literal["recalibrated"]
    horizon: Horizon
    # A published id, `column:` and a name, or a whole model file.
    base: str | dict[str, Any]
    base_horizon: Horizon
    link: Literal["logit", "cloglog"]
    intercept: float
    slope: float = 1
    coefficients: Annotated[dict[str, float], Field(max_length=1000)] = {}


class TsceParametersSection(_StrictKeys):
    cells: Positive
    nu0: Positive
    mu0: Positive
    alpha0: Positive
    g0: float
    init_c: float
    init_p: float
    prom_c: NotNegative
    prom_p: float
    conv_c: NotNegative
    conv_p: float
    lag: NotNegative


class TsceFile(CauseSpecificKeys):
    type: Literal["tsce"]
    female: TsceParametersSection
    male: TsceParametersSection


class KnokeParametersSection(_StrictKeys):
    a0: NotNegative
    a1: float
    b0: NotNegative
    b1: float
    b2: float
    b3: float
    c0: float
    c1: float
    lag: NotNegative


class KnokeFile(CauseSpecificKeys):
    type: Literal["knoke"]
    parameters: KnokeParametersSection


class PolynomialSection(_StrictKeys):
    shift: float = 0
    scale: Positive
    powers: Annotated[list[float], Field(min_length=1)]
    centres: list[float]
    clamp: Range | None = None


class EquationSection(_StrictKeys):
    polynomials: dict[str, PolynomialSection]
    undefined_classes: list[Literal["light", "moderate", "heavy"]] = []
    coefficients: Coefficients
    baseline_survival: BaselineSurvival


class CanPredictFile(CauseSpecificKeys):
    type: Literal["canpredict"]
    horizon: Horizon
    female: EquationSection
    male: EquationSection


Document = LogisticFile | CoxFile | TsceFile | KnokeFile | CanPredictFile | TreesFile | RecalibratedFile
DOCUMENT: TypeAdapter[Document] = TypeAdapter(Annotated[Document, Field(discriminator="type")])
