"""The choices that define an extraction."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ExtractionSettings:
    # Days since 1970. Without `as_of`, each person needs a `baseline_date`. Outcomes need `censor_date`.
    as_of: float | None
    censor_date: float | None = None
    # For how long each excludes someone. None is for ever.
    palliative_years: float = 2
    ct_days: float = 365
    lung_cancer_years: float | None = None
    # Records understate smoking, so this leaves open the upper ends of the amount, the years and the pack-years.
    open_ranges: bool = False
    # The flags that stay empty where there is no code, and do not become 0.
    leave_empty: tuple[str, ...] = ()
