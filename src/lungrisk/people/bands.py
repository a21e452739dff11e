"""The groups into which a variable's values fall, for tables by subgroup."""

from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Floats, Indices
from lungrisk.errors import UsageError
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.stats.survey import cut_points

UNKNOWN = "unknown"
MOST_LEVELS = 50
# A number with more values than this is cut into quarters.
MOST_CODES = 12
_MOST_CLASSES = 6
# Each band starts at its number. Those of amount and BMI are Robbins 2021's.
_FIXED = {
    "age": {"under 40": 0, "40-49": 40, "50-59": 50, "60-69": 60, "70-79": 70, "80 or more": 80},
    "cigarettes_per_day": {"none": 0, "up to 10": np.nextafter(0, 1), "11-29": np.nextafter(10, 11), "30 or more": 30},
    "bmi": {"under 18.5": 0, "18.5 to 25": 18.5, "25 to 30": 25, "30 or more": 30},
    "imd_decile": {"1-2": 1, "3-4": 3, "5-6": 5, "7-8": 7, "9-10": 9},
}


@dataclass(frozen=True)
class Bands:
    # The last is UNKNOWN.
    labels: tuple[str, ...]
    starts: tuple[float, ...]
    # True where each band is one value, so that any other is unknown.
    is_exact: bool = False

    def of(self, values: Floats) -> Indices:
        band = np.searchsorted(self.starts, values, side="right") - 1
        is_known = np.isin(values, self.starts) if self.is_exact else ~np.isnan(values) & (band >= 0)
        return np.where(is_known, band, len(self.starts))


def bands_for(name: str, values: Floats, people: Floats | None = None, *, cut: bool = True) -> Bands:
    """Quarters are those of these values, with so many `people` at each. Without `cut`, each value is a band."""
    if cut and name in _FIXED:
        return Bands((*_FIXED[name], UNKNOWN), tuple(_FIXED[name].values()))
    variable = VARIABLES.get(name)
    known = values[~np.isnan(values)]
    distinct = np.unique(known).tolist()
    if variable is not None and (variable.kind in ("category", "flag") or variable.spellings):
        distinct = _declared_codes(variable)
    elif cut and len(distinct) > MOST_CODES:
        return _quarters(known, None if people is None else people[~np.isnan(values)])
    refuse_many(name, len(distinct))
    labels = (variable.spell(value) if variable else f"{value:.15g}" for value in distinct)
    return Bands((*labels, UNKNOWN), tuple(distinct), is_exact=True)


def _declared_codes(variable: Variable) -> list[float]:
    """Every level or class gets a row, even if nobody has it."""
    if variable.levels:
        last = len(variable.levels) - 1
    else:
        last = int(min(variable.high, _MOST_CLASSES)) if variable.whole else 1
    return [float(code) for code in range(int(max(variable.low, 0)), last + 1)]


def _quarters(values: Floats, people: Floats | None) -> Bands:
    quartiles = np.unique(cut_points(values, [0.25, 0.5, 0.75], people))
    tops = quartiles[quartiles < values.max()].tolist()
    spans = [f"up to {top:.4g}" for top in tops]
    spans.append(f"over {tops[-1]:.4g}" if tops else "any")
    labels = (f"Q{number} ({span})" for number, span in enumerate(spans, 1))
    starts = (float(np.nextafter(top, np.inf)) for top in tops)
    return Bands((*labels, UNKNOWN), (-np.inf, *starts))


def refuse_many(name: str, levels: int) -> None:
    if levels > MOST_LEVELS:
        raise UsageError(f"{name} has {levels:,} values, and the limit for groups is {MOST_LEVELS}. Merge some first.")
