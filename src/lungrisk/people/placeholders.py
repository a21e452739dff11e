"""Amounts that records understate: a 0 that stands for a gap, and totals that were never brought up to date.

The value stays, with a note. But no decision rests on it.
"""

import numpy as np

from lungrisk.arrays import Bools, Floats, anyone
from lungrisk.people.batch import People
from lungrisk.people.checks import HISTORY_SLACK_YEARS, too_few_pack_years
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.people.vocabulary import CURRENT, NEVER

# In years or pack-years. Less than this may be rounding.
_LEAST_SHORTFALL = 1


def _years_since_starting(people: People) -> Floats:
    quit = np.where(people["smoking_status"] == CURRENT, 0, people["quit_years"])
    return people["age"] - people["smoking_start_age"] - quit


def doubt_zeros(people: People) -> None:
    """Unless the rest of the history bears them out."""
    names = ("cigarettes_per_day", "smoking_years", "pack_years")
    is_zero = {name: (people[name] == 0) & (people["smoking_status"] != NEVER) for name in names}
    if not any(map(anyone, is_zero.values())):
        return
    # In a file with no status, no years or no pack-years is the only way to say never. Records also give an
    # ex-smoker 0 a day.
    may_have_smoked = is_zero["cigarettes_per_day"] | people.has("smoking_status")
    span = _years_since_starting(people)
    no_years = is_zero["smoking_years"] & people.has("smoking_status") & ~(span <= HISTORY_SLACK_YEARS)
    years = np.where(no_years | people.unknown("smoking_years"), span, people["smoking_years"])
    is_little = (years <= HISTORY_SLACK_YEARS) | (
        (people["cigarettes_per_day"] > 0)
        & ~np.isnan(years)
        & ~too_few_pack_years(np.zeros(people.size), people["cigarettes_per_day"], years)
    )
    doubted = {
        "cigarettes_per_day": is_zero["cigarettes_per_day"],
        "smoking_years": no_years,
        "pack_years": is_zero["pack_years"] & may_have_smoked & ~is_little,
    }
    for name, rows in doubted.items():
        _at_least(people, name, np.nan, rows, Reason(ReasonKind.ZERO_MAY_BE_MISSING, name))


def doubt_old_pack_years(people: People) -> None:
    """Far fewer than the amount and the start age imply, where no years smoked show a break."""
    lacks_years = people.fillable("smoking_years")
    if not (anyone(lacks_years) and people.has("pack_years", "cigarettes_per_day", "smoking_start_age", "age")):
        return
    amount = people["cigarettes_per_day"]
    span = _years_since_starting(people)
    rows = lacks_years & too_few_pack_years(people["pack_years"], amount, span)
    _at_least(people, "pack_years", amount * span / 20, rows, Reason(ReasonKind.PACK_YEARS_MAY_BE_OLD))


def doubt_outgrown_totals(people: People, *, imputes: bool) -> None:
    """A total at or below the low end of its range was stated before some of the smoking. It is only a minimum."""
    for name in ("smoking_years", "pack_years"):
        if name not in people.ranges:
            continue
        total, (low, high) = people[name], people.ranges[name]
        if imputes:
            is_a_minimum = (total <= low) & ~(high <= total + _LEAST_SHORTFALL)
            # A top code is imputed only where a result needs it.
            people.fill(name, np.nan, is_a_minimum & ~people.inexact(name))
        else:
            people.remark(name, "converted", Reason(ReasonKind.BELOW_ITS_RANGE, name), total < low - _LEAST_SHORTFALL)


def _at_least(people: People, name: str, most: Floats | float, rows: Bools, note: Reason) -> None:
    rows = rows & ~people.has_range(name)
    people.set_range(name, people[name], most, rows)
    people.remark(name, "approximate", note, rows)
