"""Who is of screening age, and so counts in a programme's rates; and which groups have most gaps in their records."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.cohorts.age_limits import AgeLimits
from lungrisk.people.batch import People
from lungrisk.people.reasons import Note, ReasonKind
from lungrisk.results import metrics
from lungrisk.results.table import ResultRow
from lungrisk.scoring.rule_bounds import DECISIONS
from lungrisk.stats.comparing import compare_counts

ANY_AGE = AgeLimits(0, math.inf)
# The band of those who may be of screening age, or whose band nothing tells.
UNCERTAIN_AGE = "uncertain"
DIED_OR_LEFT = "died or left"
_USUAL_BAND_STARTS = range(40, 81, 5)
_FEWEST_YEARS_IN_A_BAND = 3
# Over all the groups that are compared.
_SIGNIFICANCE = 0.05
# Among millions, a difference can be sure and yet too small to act on.
_LEAST_DIFFERENCE = 0.02


@dataclass
class AgeCounts:
    """The decisions in each band of screening age, and the people who are in none."""

    limits: AgeLimits
    by_band: dict[str, Counter[str]] = field(default_factory=dict)
    # By why they count in no rate.
    outside: Counter[str] = field(default_factory=Counter)

    @cached_property
    def bands(self) -> list[AgeLimits]:
        """Of five years, but for the first and the last, which end at the limits."""
        earliest = self.limits.low + _FEWEST_YEARS_IN_A_BAND
        latest = self.limits.high + 1 - _FEWEST_YEARS_IN_A_BAND
        later_starts = [start for start in _USUAL_BAND_STARTS if earliest <= start <= latest]
        starts = [self.limits.low, *later_starts]
        ends = [*(start - 1 for start in later_starts), self.limits.high]
        return list(map(AgeLimits, starts, ends))

    @property
    def of_screening_age(self) -> Counter[str]:
        return sum(self.by_band.values(), Counter[str]())

    def add(self, people: People, reasons: list[Note], decisions: Indices) -> Bools:
        """Gives those of screening age. Anyone who may be is among them, so that a gap hides nobody."""
        youngest, age, oldest = _completed_years(people)
        has_gone = _have_died_or_left(reasons, people.size)
        outside = {}
        if self.limits.low > 0:
            outside[f"under {self.limits.low:g}"] = (oldest < self.limits.low) & ~has_gone
        if math.isfinite(self.limits.high):
            outside[f"over {self.limits.high:g}"] = (youngest > self.limits.high) & ~has_gone
        outside[DIED_OR_LEFT] = has_gone
        self.outside.update({why: int(rows.sum()) for why, rows in outside.items()})
        is_counted = np.asarray(~np.any(list(outside.values()), axis=0))

        is_surely_within = (youngest >= self.limits.low) & (oldest <= self.limits.high)
        is_unplaced = is_counted.copy()
        for band in self.bands:
            has_value_in_band = is_surely_within & (age >= band.low) & (age <= band.high)
            has_range_in_band = (youngest >= band.low) & (oldest <= band.high)
            rows = is_unplaced & (has_value_in_band | has_range_in_band)
            self._add_to_band(str(band), decisions.take(np.flatnonzero(rows)))
            is_unplaced &= ~rows
        self._add_to_band(UNCERTAIN_AGE, decisions[is_unplaced])
        return is_counted

    def _add_to_band(self, label: str, decisions: Indices) -> None:
        self.by_band.setdefault(label, Counter()).update(count_decisions(decisions))


def count_decisions(decisions: Indices) -> dict[str, int]:
    return dict(zip(DECISIONS, np.bincount(decisions, minlength=len(DECISIONS)).tolist(), strict=True))


def _completed_years(people: People) -> tuple[Floats, Floats, Floats]:
    """The least that each age can be, its value, and the most. An assumed age is no evidence."""
    is_assumed = people.marked("age", "assumed")
    youngest = np.where(is_assumed, np.nan, people.low("age"))
    age = np.where(is_assumed, np.nan, people["age"])
    oldest = np.where(is_assumed, np.nan, people.high("age"))
    return np.floor(np.fmax(youngest, 0)), np.floor(age), np.floor(np.where(np.isnan(oldest), np.inf, oldest))


def _have_died_or_left(reasons: list[Note], size: int) -> Bools:
    has_gone = np.zeros(size, dtype=bool)
    for reason, rows in reasons:
        if reason.kind in (ReasonKind.DIED, ReasonKind.LEFT):
            has_gone |= rows
    return has_gone


def asked_more_than_others(everyone: ResultRow, groups: Sequence[ResultRow]) -> list[ResultRow]:
    """The groups in which more must be asked than among the rest, beyond chance. The highest share comes first.

    Each has Fisher's test, with Bonferroni's correction. Only counts that may be shown are read, so that the choice
    of groups tells no withheld one.
    """
    all_asked, all_people = everyone[metrics.DECIDED["ask"]].estimate, everyone[metrics.PEOPLE].estimate
    above = []
    for group in groups:
        asked, people = group[metrics.DECIDED["ask"]].estimate, group[metrics.PEOPLE].estimate
        rest_asked, rest = all_asked - asked, all_people - people
        # A withheld count is NaN, and fails this.
        is_higher = people > 0 and rest > 0 and asked / people - rest_asked / rest >= _LEAST_DIFFERENCE
        if not is_higher:
            continue
        # Rounded counts can make a part seem larger than the whole.
        counts = np.maximum([[asked, people - asked], [rest_asked, rest - rest_asked]], 0)
        if compare_counts(counts).p < _SIGNIFICANCE / len(groups):
            above.append(group)
    return sorted(above, key=lambda group: -group[metrics.SHARE_DECIDED["ask"]].estimate)
