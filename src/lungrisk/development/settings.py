"""The choices that define a development, beside those of its validation."""

from dataclasses import dataclass

from lungrisk.errors import UsageError
from lungrisk.stats.risk_sets import TIES, Ties

DEFAULT_HOLDOUT = 0.25


@dataclass(frozen=True, kw_only=True)
class Settings:
    # Variables, columns or expressions, as the user wrote them.
    predictors: tuple[str, ...] = ()
    id: str | None = None
    # None for a quarter, if that is enough to judge the model on, and otherwise nobody.
    holdout: float | None = None
    holdout_where: str | None = None
    # The user's word that a file which looks like a sample is none.
    whole_cohort: bool = False

    # Each of these applies to some recipes only. None leaves it to the recipe.
    ties: Ties | None = None
    strata: str | None = None
    select: str | None = None
    shrink: bool | None = None
    fp_alpha: float | None = None
    tune: bool | None = None

    # For recalibration. A rate is of cases in 100,000 people a year.
    level: str = "overall"
    rate: float | None = None

    @property
    def held_share(self) -> float:
        return DEFAULT_HOLDOUT if self.holdout is None else self.holdout

    def __post_init__(self) -> None:
        if not 0 <= self.held_share <= 0.9:
            raise UsageError("--holdout is a share from 0 to 0.9, such as 0.25.")
        if self.ties not in (None, *TIES):
            raise UsageError("--ties must be efron or breslow.")
        if self.select not in (None, "none", "backward", "forward"):
            raise UsageError("--select must be none, backward or forward.")
        if self.fp_alpha is not None and not 0 < self.fp_alpha <= 1:
            raise UsageError("--fp-alpha must be above 0 and at most 1.")
        if self.level not in ("overall", "slope"):
            raise UsageError("--level must be overall or slope.")
        if self.rate is not None and not 1 <= self.rate <= 20_000:
            raise UsageError("--rate is of cases in 100,000 people a year: from 1 to 20,000.")
        if self.rate is not None and (self.level != "overall" or self.predictors):
            raise UsageError("A rate can only set the overall level. Leave out --level and --add, or --rate.")
