"""Years smoked, from the time between starting and stopping, less any breaks."""

import math
from collections.abc import Mapping
from typing import Any

from lungrisk.people.batch import People

# Enough to drop float noise, and no more, since the years are then multiplied.
_DECIMALS = 12


def with_stopping_bounded(record: Mapping[str, Any]) -> dict[str, Any]:
    """An unknown time of stopping becomes a range, so that the years smoked get one too."""
    has_time_of_stopping = any(record.get(name) is not None for name in ("quit_years", "quit_date", "quit_age"))
    if has_time_of_stopping or record.get("smoking_status") == "current":
        return dict(record)
    return {"quit_years_low": 0, **record}


def years_less_breaks(unbroken: People, break_years: float) -> dict[str, float]:
    """The value and the range to give for the years smoked. `unbroken` is the person as read with no total."""
    years = {"smoking_years": unbroken["smoking_years"][0]}
    if unbroken.has_range("smoking_years")[0]:
        years["smoking_years_low"] = unbroken.low("smoking_years")[0]
        years["smoking_years_high"] = unbroken.high("smoking_years")[0]
    return {
        name: max(round(float(span) - break_years, _DECIMALS), 0)
        for name, span in years.items()
        if not math.isnan(span)
    }
