"""When time alone could change a decision: the first day on which someone may qualify, and the year when they must."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.expressions.possibilities import Columns, Possible, possible
from lungrisk.expressions.tree import Node, Reference
from lungrisk.people.batch import People
from lungrisk.people.timing import years_on
from lungrisk.people.vocabulary import CURRENT, FORMER, NEVER, VARIABLES
from lungrisk.scoring.input_bounds import REGIONS_AT_ONCE, InputBounds, a_year_on, one_after_another, over_the_years
from lungrisk.scoring.rule_bounds import INVITE, NO, RuleBounds
from lungrisk.selection.ageing import CHANGED_BY_TIME, Ageing

YEARS_AHEAD = 10
# After so many, a day that is too early stands.
_MOST_SEARCHES = 3
_AGES = np.arange(VARIABLES["age"].high + 1)


def changes_with_time(bounds: RuleBounds) -> bool:
    return not CHANGED_BY_TIME.isdisjoint(bounds.rule.inputs)


@dataclass(frozen=True)
class _Candidates:
    """People who may yet qualify. Their years count from 0, which began on their last birthday."""

    rule: RuleBounds
    exclusions: Sequence[RuleBounds]
    ageing: Ageing
    not_before: Floats
    # Their places in the batch.
    places: Indices

    @property
    def size(self) -> int:
        return self.places.size

    def take(self, rows: Bools) -> "_Candidates":
        if rows.all():
            return self
        return _Candidates(
            self.rule.of_rows(rows),
            [exclusion.of_rows(rows) for exclusion in self.exclusions],
            self.ageing.take(rows),
            self.not_before[rows],
            self.places[rows],
        )

    def first_day_of(self, year: Indices) -> Floats:
        return np.maximum(self.ageing.birthday(year), self.not_before)

    def last_day_of(self, year: Indices) -> Floats:
        return np.maximum(self.ageing.birthday(year + 1) - 1, self.not_before)

    def may_qualify(self, first: Floats, last: Floats) -> Bools:
        """False only for those who qualify on no day from `first` to `last`."""

        def decisions(bounds: RuleBounds) -> Indices:
            moved = replace(bounds, people=self.ageing.during(bounds.people, first, last), gaps_may_be_null=True)
            return moved.decisions_in(moved.regions)

        rows = decisions(self.rule) != NO
        for exclusion in self.exclusions:
            rows &= decisions(exclusion) != INVITE
        return np.asarray(rows)


def review_days(rule: RuleBounds, exclusions: Sequence[RuleBounds], people: People, not_before: Floats) -> Floats:
    """The first day on which the rule could hold and no exclusion must; NaN if there is none, or no `not_before`.

    Whole stretches of time are ruled out by bounds, so the day can be early and is never late.
    """
    ages_of_never_smokers = _ages_allowed(rule.rule.condition, NEVER, NEVER)
    is_candidate = ~np.isnan(not_before)
    if not ages_of_never_smokers.size:
        is_candidate &= rule.people["smoking_status"] != NEVER
    ages = np.union1d(ages_of_never_smokers, _ages_allowed(rule.rule.condition, FORMER, CURRENT))
    days = np.full(people.size, np.nan)
    if not ages.size or not is_candidate.any():
        return days
    candidates = _Candidates(
        _without_remarks(rule).of_rows(is_candidate),
        [_without_remarks(exclusion).of_rows(is_candidate) for exclusion in exclusions],
        Ageing.of(people.take(is_candidate)),
        not_before[is_candidate],
        np.flatnonzero(is_candidate),
    )
    first_year, last_year = _years_of_age_to_search(candidates, ages[0], ages[-1])
    is_in_time = first_year <= last_year
    candidates, first_year, last_year = candidates.take(is_in_time), first_year[is_in_time], last_year[is_in_time]

    # Most are only waiting for a birthday, or for an exclusion to lapse.
    first_day = candidates.first_day_of(first_year)
    is_due = candidates.may_qualify(first_day, first_day)
    days[candidates.places[is_due]] = first_day[is_due]
    candidates = candidates.take(~is_due)
    days[candidates.places] = _search(candidates, first_year[~is_due], last_year[~is_due], _MOST_SEARCHES)
    return days


def _search(candidates: _Candidates, first_year: Indices, last_year: Indices, searches: int) -> Floats:
    """The year, then the day. Conditions may have held in different parts of a stretch, so that day is tried too."""
    days = np.full(candidates.size, np.nan)
    years = _first_possible_year(candidates, first_year, last_year)
    rows = np.flatnonzero(years >= 0)
    candidates = candidates.take(years >= 0)
    days[rows], is_tried = _first_possible_day(candidates, years[rows])
    if searches > 1 and not is_tried.all():
        candidates, rows = candidates.take(~is_tried), rows[~is_tried]
        is_early = ~candidates.may_qualify(days[rows], days[rows])
        candidates, rows = candidates.take(is_early), rows[is_early]
        days[rows] = _search(replace(candidates, not_before=days[rows] + 1), years[rows], last_year[rows], searches - 1)
    return days


def no_later_than(days: Floats, assessed: Floats, years: Floats) -> Floats:
    """Nor than so many years after the assessment, which a leap day could otherwise put a day earlier."""
    rows = ~np.isnan(assessed + years)
    days = days.copy()
    days[rows] = np.fmin(days[rows], years_on(assessed[rows], years[rows]))
    return days


def _without_remarks(bounds: RuleBounds) -> RuleBounds:
    return replace(bounds, people=replace(bounds.people, remarks={}))


def _ages_allowed(condition: Node, lowest_status: float, highest_status: float) -> Floats:
    """The completed years of age at which the condition could hold for anyone with such a smoking status."""
    nowhere = np.zeros(_AGES.size, dtype=bool)

    def bounds_of(reference: Reference) -> Possible:
        if reference.key == "age":
            return Possible(_AGES, np.nextafter(_AGES + 1, 0), ~nowhere)
        low, high = (0, 1) if reference.type == "truth" else (-np.inf, np.inf)
        if reference.key == "smoking_status":
            low, high = lowest_status, highest_status
        return Possible(np.full(_AGES.size, low, float), np.full(_AGES.size, high, float), ~nowhere)

    anyone = Columns(_AGES.size, bounds_of, lambda reference: np.full(_AGES.size, None))
    return _AGES[possible(condition, anyone).can_hold]


def _years_of_age_to_search(candidates: _Candidates, youngest: float, oldest: float) -> tuple[Indices, Indices]:
    """The first and the last of each person's years in which they could be within those ages."""
    ageing = candidates.ageing
    # An exact age with no date of birth passes a whole number part of the way through one of these years.
    has_birthdays = ageing.has_whole_age | ~np.isnan(ageing.born_from)
    first = np.nan_to_num(youngest - np.floor(ageing.highest_age) - ~has_birthdays)
    last = oldest - np.floor(np.nan_to_num(ageing.lowest_age)) + 1
    return np.maximum(first, 0).astype(np.intp), last.astype(np.intp)


def _first_possible_year(candidates: _Candidates, first: Indices, last: Indices) -> Indices:
    """-1 for none. A stretch of years that cannot be ruled out is halved, and one that can is passed over."""
    years = np.full(candidates.size, -1)
    searching = np.arange(candidates.size)
    length = last - first + 1
    # Bounds over many years are loose, so the end of a stretch that was halved need not be the end of the search.
    halved_until = last
    while candidates.size:
        end = np.minimum(first + length - 1, last)
        may_qualify = candidates.may_qualify(candidates.first_day_of(first), candidates.last_day_of(end))
        is_found = may_qualify & (first == end)
        years[searching[is_found]] = first[is_found]
        rest_of_halved = halved_until - end
        next_length = np.where(rest_of_halved > 0, (rest_of_halved + 1) // 2, 2 * length)
        length = np.where(may_qualify, (end - first + 1) // 2, next_length)
        halved_until = np.where(may_qualify, end, halved_until)
        first = np.where(may_qualify, first, end + 1)
        goes_on = ~is_found & (first <= last)
        candidates, searching = candidates.take(goes_on), searching[goes_on]
        first, last, length, halved_until = first[goes_on], last[goes_on], length[goes_on], halved_until[goes_on]
    return years


def _first_possible_day(candidates: _Candidates, years: Indices) -> tuple[Floats, Bools]:
    """By bisection, after a look at the birthday itself. Also whether the day was tried alone."""
    first, last = candidates.first_day_of(years), candidates.last_day_of(years)
    middle = first.copy()
    is_tried = first == last
    while (is_open := first < last).any():
        may_qualify = np.zeros(candidates.size, dtype=bool)
        may_qualify[is_open] = candidates.take(is_open).may_qualify(first[is_open], middle[is_open])
        is_tried |= may_qualify & (first == middle)
        last = np.where(may_qualify, middle, last)
        first = np.where(is_open & ~may_qualify, middle + 1, first)
        middle = (first + last) // 2
    return first, is_tried


def years_until_eligible(bounds: RuleBounds, exclusions: Sequence[RuleBounds], is_refused: Bools) -> Floats:
    """The first whole year in which the rule holds whatever the unknown values are, if smoking stays as it is.

    NaN if there is none, or if an exclusion will hold by then; and for those who were not refused.
    """
    regions, size = bounds.regions, bounds.people.size
    is_first = regions.is_first
    # It must hold at one corner of the first region too. That is quick to try, and settles all who have no gap.
    corners = replace(regions, high=regions.low)
    is_tried = is_first & is_refused[regions.person]
    if regions.size > size:
        corners, is_tried = corners.take(is_tried), is_tried[is_tried]
    may_qualify, _ = bounds.outcome_in(over_the_years(corners, YEARS_AHEAD), is_tried)
    years = _first_eligible_year(bounds, corners.take(may_qualify), not_before=np.ones(size))
    has_gap = regions.people_with(~is_first | regions.any_open(regions.low), size)
    is_unsure = has_gap & ~np.isnan(years)
    if is_unsure.any():
        of_unsure = regions.take(is_unsure[regions.person])
        years[is_unsure] = _first_eligible_year(bounds, of_unsure, not_before=years)[is_unsure]
    for exclusion in exclusions:
        rows = ~np.isnan(years)
        years[rows] = np.where(_is_excluded_after(exclusion.of_rows(rows), years[rows]), np.nan, years[rows])
    return years


def _first_eligible_year(bounds: RuleBounds, regions: InputBounds, *, not_before: Floats) -> Floats:
    years = np.full(bounds.people.size, np.nan)
    first_year = not_before[regions.person]
    is_waiting = np.ones(regions.size, dtype=bool)
    at_once = max(REGIONS_AT_ONCE // max(regions.size, 1), 1)
    for start in range(1, YEARS_AHEAD + 1, at_once):
        if not is_waiting.any():
            break
        these_years = np.arange(start, min(start + at_once, YEARS_AHEAD + 1))
        by_year = []
        for _ in these_years:
            regions = a_year_on(regions)
            by_year.append(regions)
        is_tried = is_waiting & (first_year <= these_years[:, None])
        _, must_hold = bounds.outcome_in(one_after_another(by_year), is_tried.ravel())
        for year, holds in zip(these_years, must_hold.reshape(is_tried.shape), strict=True):
            may_not_qualify = regions.people_with(~holds, years.size)
            is_eligible = is_waiting & ~may_not_qualify[regions.person]
            years[regions.person[is_eligible]] = year
            is_waiting &= ~is_eligible
    return years


def _is_excluded_after(exclusion: RuleBounds, years: Floats) -> Bools:
    is_excluded = np.zeros(years.size, dtype=bool)
    regions = exclusion.regions
    for year in range(1, int(years.max(initial=0)) + 1):
        regions = a_year_on(regions)
        is_excluded |= exclusion.decisions_in(regions.take(years[regions.person] == year)) == INVITE
    return is_excluded
