"""The choices that define a validation study."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lungrisk.cohorts.design import Design
from lungrisk.errors import UsageError
from lungrisk.stats.calibration import INTERVALS, Interval

FEWEST_RESAMPLES, MOST_RESAMPLES = 20, 100_000
MOST_RISK_GROUPS = 100
# Each is a whole study, and the people are held once for each.
MOST_HORIZONS = 6


@dataclass(frozen=True, kw_only=True)
class StudyDesign(Design):
    """How the cohort is gathered and imputed, and then how it is analysed."""

    off_target: bool = False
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

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(0 < share <= 1 for share in self.sensitivity):
            raise UsageError("--sensitivity takes shares above 0 and at most 1, such as 0.8,0.9.")
        if self.risk_groups is not None and self.risk_groups not in range(2, MOST_RISK_GROUPS + 1):
            raise UsageError(f"--risk-groups must be from 2 to {MOST_RISK_GROUPS}.")
        if self.eo_interval not in (("delta",) if self.is_survey else INTERVALS):
            raise UsageError(
                "--eo-interval must be delta; or, without a survey design (--unweighted), poisson_log or poisson_wald."
            )
        if self.resamples and self.resamples not in range(FEWEST_RESAMPLES, MOST_RESAMPLES + 1):
            raise UsageError(f"--resamples must be from {FEWEST_RESAMPLES} to {MOST_RESAMPLES:,}.")


def common_design(designs: Sequence[StudyDesign]) -> StudyDesign:
    """Of a study whose files each have their own."""
    return replace(
        designs[0],
        weights=next((design.weights for design in designs if design.weights), None),
        strata=next((design.strata for design in designs if design.strata), None),
        cluster=next((design.cluster for design in designs if design.cluster), None),
    )
