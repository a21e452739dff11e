"""Between which limits a value is drawn: its own range, and the room that the rest of a smoking history leaves."""

from collections.abc import Callable

import numpy as np

from lungrisk.arrays import Floats
from lungrisk.cohorts.imputation.draws import Limits
from lungrisk.people.variable import Variable

# The lowest and the highest that a variable can be for each person: the same if it is known, NaN for an open end.
Ends = Callable[[str], tuple[Floats, Floats]]
# Where nothing more is known of a smoker.
_YOUNGEST_START, _SHORTEST_HABIT, _FEWEST_A_DAY, _MOST_A_DAY = 5, 0.5, 0.1, 200
# Few people outlive these, though a regression's tail would: 80+ is drawn up to 90, and 85+ up to 95.
_OLD_AGE, _YEARS_ABOVE_A_TOP_CODE = 90, 10


def limits_of(variable: Variable, ends: Ends) -> Limits:
    """The person's own range comes first, should the two disagree."""
    own_low, own_high = ends(variable.name)
    with np.errstate(divide="ignore", invalid="ignore"):
        least, most = _room(variable.name, ends)
    if variable.name == "age":
        likely_most = np.maximum(own_low + _YEARS_ABOVE_A_TOP_CODE, _OLD_AGE)
        most = np.fmin(most, np.where(np.isnan(own_high), likely_most, np.nan))
    own_low, own_high = np.fmax(own_low, variable.low), np.fmin(own_high, variable.high)
    low = np.minimum(np.fmax(own_low, least), own_high)
    return low, np.maximum(np.fmin(own_high, most), low)


def _room(name: str, ends: Ends) -> tuple[Floats | float, Floats | float]:
    """Age = start age + years smoked + years quit + any breaks; and pack-years = amount × years smoked / 20."""
    if name == "cigarettes_per_day":
        (fewest_packs, most_packs), (shortest, longest) = ends("pack_years"), ends("smoking_years")
        return np.fmax(20 * fewest_packs / longest, _FEWEST_A_DAY), 20 * most_packs / shortest
    if name == "pack_years":
        (fewest, most), (shortest, longest) = ends("cigarettes_per_day"), ends("smoking_years")
        return fewest * shortest / 20, most * longest / 20
    if name not in ("age", "quit_years", "smoking_years", "smoking_start_age"):
        return np.nan, np.nan

    (youngest, oldest), (earliest, latest) = ends("age"), ends("smoking_start_age")
    (least_quit, most_quit), (shortest, longest) = ends("quit_years"), _years_smoked(ends)
    # Only where both were given can they leave room for a break; otherwise one is worked out as if there were none.
    latest = np.where((earliest == latest) & (shortest == longest), np.nan, latest)
    earliest, least_quit = np.nan_to_num(earliest, nan=_YOUNGEST_START), np.nan_to_num(least_quit)
    first_quit, last_quit = ends("quit_age")
    if name == "age":
        return np.ceil(np.fmax(earliest + shortest + least_quit, first_quit)), latest + longest + most_quit
    if name == "quit_years":
        least = np.fmax(youngest - latest - longest, youngest - np.where(first_quit > 0, last_quit, np.nan))
        return least, np.fmin(oldest - earliest - shortest, oldest - first_quit)
    if name == "smoking_years":
        return np.fmax(shortest, youngest - latest - most_quit), np.fmin(longest, oldest - earliest - least_quit)
    return np.nan, oldest - shortest - least_quit


def _years_smoked(ends: Ends) -> tuple[Floats, Floats]:
    """Their own ends, narrowed by pack-years and the amount."""
    (shortest, longest), (fewest_packs, most_packs) = ends("smoking_years"), ends("pack_years")
    fewest, most = ends("cigarettes_per_day")
    is_known = shortest == longest
    least = np.fmax(np.fmax(shortest, _SHORTEST_HABIT), 20 * fewest_packs / np.fmin(most, _MOST_A_DAY))
    return np.where(is_known, shortest, least), np.where(is_known, longest, np.fmin(longest, 20 * most_packs / fewest))
