"""The choices that define a validation study."""

from dataclasses import dataclass

from lungrisk.errors import UsageError
from lungrisk.models.catalogue import DEFAULT_HORIZON
from lungrisk.models.model import LONGEST_HORIZON
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import OUTCOME_VARIABLES, VARIABLES
from lungrisk.stats.calibration import INTERVALS, Interval
from lungrisk.stats.outcome import METHODS, Method

DEFAULT_SEED = 1
DEFAULT_IMPUTATIONS, MOST_IMPUTATIONS = 20, 500
FEWEST_RESAMPLES, MOST_RESAMPLES = 20, 100_000
MOST_RISK_GROUPS = 100


@dataclass(frozen=True, kw_only=True)
class Design:
    # Empty for lung cancer and death from it, whichever the file has.
    outcomes: tuple[str, ...] = ()
    horizon: float = DEFAULT_HORIZON
    method: Method = "aj"
    missing: str = "impute"
    imputations: int = DEFAULT_IMPUTATIONS
    impute_without_outcome: bool = False
    off_target: bool = False

    # Each names a variable or a column.
    by: tuple[str, ...] = ()
    cohort: str | None = None
    marker: str | None = None
    weights: str | None = None
    strata: str | None = None
    cluster: str | None = None
    # Whether to pass over a file's `survey_` columns, which otherwise fill those three.
    unweighted: bool = False

    sensitivity: tuple[float, ...] = ()
    # The id of a rule that comes before the others.
    first_stage: str | None = None
    own_population: bool = False
    # The result column of a model that is first judged alone, on everyone whom it can score.
    lead: str | None = None
    # None for tenths, or fifths with few events.
    risk_groups: int | None = None
    eo_interval: Interval = "delta"
    whole_follow_up: bool = False
    resamples: int = 0
    seed: int = DEFAULT_SEED

    def __post_init__(self) -> None:
        if self.imputations not in range(2, MOST_IMPUTATIONS + 1):
            raise UsageError(f"--imputations must be from 2 to {MOST_IMPUTATIONS}; {DEFAULT_IMPUTATIONS} is usual.")
        if not isinstance(self.seed, int) or self.seed < 0:
            raise UsageError("--seed must be a whole number, 0 or more.")
        checks = {
            f"--horizon is in years: above 0 and at most {LONGEST_HORIZON:g}, not {self.horizon:g}.": (
                0 < self.horizon <= LONGEST_HORIZON
            ),
            f"--method must be aj, km or binary, not {self.method}.": self.method in METHODS,
            f"--missing must be impute or complete, not {self.missing}.": self.missing in ("impute", "complete"),
            "--sensitivity takes shares above 0 and at most 1, such as 0.8,0.9.": all(
                0 < it <= 1 for it in self.sensitivity
            ),
            f"--risk-groups must be from 2 to {MOST_RISK_GROUPS}.": self.risk_groups
            in (None, *range(2, MOST_RISK_GROUPS + 1)),
            "--eo-interval must be delta; or, without a survey design (--unweighted), poisson_log or poisson_wald.": (
                self.eo_interval in (INTERVALS[:1] if self.is_survey else INTERVALS)
            ),
            "Give --weights or --unweighted, not both.": not (self.weights and self.unweighted),
            f"--resamples must be from {FEWEST_RESAMPLES} to {MOST_RESAMPLES:,}.": (
                not self.resamples or self.resamples in range(FEWEST_RESAMPLES, MOST_RESAMPLES + 1)
            ),
            "--impute-without-outcome and --missing complete exclude each other.": self.imputes
            or not self.impute_without_outcome,
        }
        for message in (message for message, holds in checks.items() if not holds):
            raise UsageError(message)
        for variable in self.variables:
            if variable.name in self.outcomes and variable.kind != "flag":
                raise UsageError(f"--outcome needs a column of 0 and 1, and {variable.name} is {variable.allowed}.")

    @property
    def imputes(self) -> bool:
        return self.missing == "impute"

    @property
    def groupings(self) -> tuple[str, ...]:
        return self.by if self.cohort is None else (self.cohort, *self.by)

    @property
    def is_survey(self) -> bool:
        return any((self.weights, self.strata, self.cluster))

    @property
    def variables(self) -> tuple[Variable, ...]:
        """What the study reads besides the predictors."""
        names = dict.fromkeys((*OUTCOME_VARIABLES, *self.outcomes))
        return tuple(VARIABLES.get(name, Variable(name, "flag", "An outcome")) for name in names)
