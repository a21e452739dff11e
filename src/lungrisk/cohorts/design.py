"""The choices by which a cohort is gathered and imputed."""

from dataclasses import dataclass
from numbers import Integral

from lungrisk.errors import UsageError
from lungrisk.models.catalogue import DEFAULT_HORIZON
from lungrisk.models.model import LONGEST_HORIZON
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import OUTCOME_VARIABLES, VARIABLES
from lungrisk.stats.outcome import METHODS, Method

DEFAULT_SEED = 1
DEFAULT_IMPUTATIONS, MOST_IMPUTATIONS = 20, 500


@dataclass(frozen=True, kw_only=True)
class Design:
    # Empty for lung cancer and death from it, whichever the file has.
    outcomes: tuple[str, ...] = ()
    horizon: float = DEFAULT_HORIZON
    method: Method = "aj"
    missing: str = "impute"
    imputations: int = DEFAULT_IMPUTATIONS
    impute_without_outcome: bool = False
    seed: int = DEFAULT_SEED

    # Each names a variable or a column.
    by: tuple[str, ...] = ()
    cohort: str | None = None
    marker: str | None = None
    weights: str | None = None
    strata: str | None = None
    cluster: str | None = None
    # Whether to pass over a file's `survey_` columns, which otherwise fill those three.
    unweighted: bool = False
    # Of a case-cohort study: the column that marks the subcohort, and the people in the whole cohort.
    subcohort: str | None = None
    cohort_size: int | None = None
    # Of a nested case-control study.
    matched_set: str | None = None
    # The years of follow-up that are left out at its start.
    lag: float = 0
    # The variables within whose groups censoring is estimated.
    censoring_by: tuple[str, ...] = ()
    # The column whose values a new model is fitted without, in turn.
    leave_out: str | None = None

    def __post_init__(self) -> None:
        if self.imputations not in range(2, MOST_IMPUTATIONS + 1):
            raise UsageError(f"--imputations must be from 2 to {MOST_IMPUTATIONS}; {DEFAULT_IMPUTATIONS} is usual.")
        if not isinstance(self.seed, int) or self.seed < 0:
            raise UsageError("--seed must be a whole number, 0 or more.")
        if not 0 < self.horizon <= LONGEST_HORIZON:
            raise UsageError(f"--horizon is in years: above 0 and at most {LONGEST_HORIZON:g}, not {self.horizon:g}.")
        if self.method not in METHODS:
            raise UsageError(f"--method must be aj, km or binary, not {self.method}.")
        if self.missing not in ("impute", "complete"):
            raise UsageError(f"--missing must be impute or complete, not {self.missing}.")
        if self.weights and self.unweighted:
            raise UsageError("Give --weights or --unweighted, not both.")
        self._check_sampling()
        if self.impute_without_outcome and not self.imputes:
            raise UsageError("--impute-without-outcome and --missing complete exclude each other.")
        for variable in self.variables:
            if variable.name in self.outcomes and variable.kind != "flag":
                raise UsageError(f"--outcome needs a column of 0 and 1, and {variable.name} is {variable.allowed}.")

    def _check_sampling(self) -> None:
        if bool(self.subcohort) != (self.cohort_size is not None):
            raise UsageError("A case-cohort study needs both --subcohort COLUMN and --cohort-size N.")
        if self.cohort_size is not None and not (
            isinstance(self.cohort_size, Integral) and 0 < self.cohort_size < 1e10
        ):
            raise UsageError("--cohort-size must be a whole number: the people in the whole cohort.")
        if not all(isinstance(column, str | None) for column in (self.subcohort, self.matched_set)):
            raise UsageError("--subcohort and --matched-set each take the name of one column.")
        if self.subcohort and self.matched_set:
            raise UsageError("Give --subcohort for a case-cohort study or --matched-set for a nested one, not both.")
        if self.subcohort and any((self.weights, self.strata, self.cluster)):
            raise UsageError(
                "--subcohort makes its own weights, so it cannot go with --weights, --strata or --cluster, or with a "
                "file's survey_ columns, which --unweighted passes over. For both, leave out --subcohort and give "
                "--weights that allow for both samplings."
            )
        if self.subcohort and self.impute_without_outcome:
            raise UsageError(
                "Imputed without the outcome, the subcohort's missing values would be drawn from people of whom too "
                "many are cases. With --subcohort, leave out --impute-without-outcome."
            )
        if self.matched_set and len(self.outcomes) > 1:
            raise UsageError("Sets are matched for one outcome. With --matched-set, name only that one in --outcome.")

    @property
    def imputes(self) -> bool:
        return self.missing == "impute"

    @property
    def groupings(self) -> tuple[str, ...]:
        """Every variable or column whose values are gathered to make groups."""
        return tuple(dict.fromkeys(name for name in (self.cohort, *self.by, *self.censoring_by) if name))

    @property
    def measurements(self) -> tuple[str, ...]:
        """Every variable or column that is gathered as exact numbers."""
        return (self.marker,) if self.marker else ()

    @property
    def heeds_exclusions(self) -> bool:
        """A study of outcomes keeps people whom a programme would exclude."""
        return False

    @property
    def is_survey(self) -> bool:
        return any((self.weights, self.strata, self.cluster, self.subcohort))

    @property
    def is_weighted(self) -> bool:
        return bool(self.weights or self.subcohort)

    @property
    def is_only_matched(self) -> bool:
        """Whether people can be compared only within their sets, as nothing makes them stand for a cohort."""
        return bool(self.matched_set) and not self.weights

    @property
    def variables(self) -> tuple[Variable, ...]:
        """What the study reads besides the predictors."""
        names = dict.fromkeys((*OUTCOME_VARIABLES, *self.outcomes))
        return tuple(VARIABLES.get(name, Variable(name, "flag", "An outcome")) for name in names)
