"""Cigarettes a day, years smoked and pack-years: the latest number, and a range from the whole record."""

import numpy as np

from lungrisk.arrays import Bools, Floats, without_float_noise
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.records.facts import Skip
from lungrisk.records.rules.charts import Charts, RangedValue, Role, only
from lungrisk.records.rules.history import History, open_if_infinite, timeline_keys
from lungrisk.records.rules.notes import RuleNote, Unused
from lungrisk.records.rules.observed_smoking import ObservedSmoking, SmokingStart
from lungrisk.records.rules.smoking_status import SmokingRecords


def cigarettes_per_day(charts: Charts, records: SmokingRecords) -> RangedValue:
    """People cut down, so the range spans every recorded amount. The lifetime average may still lie outside it."""
    name = "cigarettes_per_day"
    amounts = _stated_amounts(charts, name)
    codes = records.codes_of_smokers
    facts = amounts.plus(codes.where(codes.has_band))
    least, most = facts.ends
    low = open_if_infinite(facts.least(least))
    high = only(_are_all_read(charts, name), open_if_infinite(facts.greatest(most)))
    charts.cite(name, Role.LOW, facts.where(least == low[facts.person]))
    charts.cite(name, Role.HIGH, facts.where(most == high[facts.person]))
    return RangedValue(_latest_number(charts, name, amounts), low, high)


def smoking_years(
    charts: Charts, records: SmokingRecords, start: SmokingStart, last_possible_day: Floats
) -> RangedValue:
    """A stated duration grows by at least the smoking observed since, and at most the time since."""
    name = "smoking_years"
    facts = _stated_amounts(charts, name)
    facts = charts.skip(name, facts, facts.ends[0] > charts.lives.age[facts.person], Unused.IMPOSSIBLE)
    value = _latest_number(charts, name, facts)
    facts = _without_copies(facts)
    least, most = facts.ends

    observed = ObservedSmoking(records, start)
    least_now = least + observed.days_after(facts.person, facts.day) / DAYS_A_YEAR
    most_now = most + np.maximum(last_possible_day[facts.person] - facts.day, 0) / DAYS_A_YEAR
    low = open_if_infinite(np.fmax(facts.greatest(least_now), only(observed.days > 0, observed.days / DAYS_A_YEAR)))
    high = only(_are_all_read(charts, name), open_if_infinite(facts.greatest(most_now)))

    rests_on_observed = (observed.days > 0) & ~(low <= facts.greatest(least))
    charts.note(RuleNote.OBSERVED_SMOKING, rests_on_observed)
    charts.cite(name, Role.LOW, facts.where(least_now == low[facts.person]))
    charts.cite(name, Role.HIGH, facts.where(most_now == high[facts.person]))
    if charts.with_evidence:
        charts.cite(name, Role.LOW, observed.bounding(records.current).plus(start.facts).of(rests_on_observed))
    return RangedValue(value, without_float_noise(low), without_float_noise(high))


def pack_years(charts: Charts, last_possible_day: Floats) -> RangedValue:
    """A total can only grow, and goes on growing unless it was stated after the smoking stopped."""
    name = "pack_years"
    facts = _stated_amounts(charts, name)
    value = _latest_number(charts, name, facts)
    facts = _without_copies(facts)
    least, most = facts.ends
    low = open_if_infinite(facts.greatest(least))
    greatest = only(_are_all_read(charts, name), open_if_infinite(facts.greatest(most)))
    final = facts.where((most == greatest[facts.person]) & (facts.day >= last_possible_day[facts.person]))
    charts.cite(name, Role.LOW, facts.where(least == low[facts.person]))
    charts.cite(name, Role.HIGH, final)
    return RangedValue(value, low, only(final.exists, greatest))


def _are_all_read(charts: Charts, name: str) -> Bools:
    """For each person. An amount that could not be read may be their greatest."""
    facts = charts.past[name]
    return ~facts.where(facts.was_skipped_for(Skip.UNKNOWN_UNIT) | facts.was_skipped_for(Skip.UNREADABLE)).exists


def _stated_amounts(charts: Charts, name: str) -> History:
    facts = charts.measurements(name)
    # Forms give an ex-smoker 0 a day, which says nothing of when they smoked.
    facts = charts.skip(name, facts, facts.ends[1] == 0, Unused.ZERO)
    least, most = facts.ends
    return charts.skip(name, facts, (most < 0) | (least > VARIABLES[name].high), Unused.IMPOSSIBLE)


def _latest_number(charts: Charts, name: str, facts: History) -> Floats:
    """Of several on that day, the greatest. A band is no number."""
    latest = facts.where(~np.isnan(facts.number)).latest()
    value = latest.greatest(latest.number)
    if charts.with_evidence:
        is_value = latest.number == value[latest.person]
        charts.cite(name, Role.DECIDES, latest.where(is_value))
        charts.cite(name, Role.CONFLICTS, latest.where(~is_value))
    return without_float_noise(value)


def _without_copies(facts: History) -> History:
    """Forms copy values forward, so drop any that the person's previous record of the variable also has."""
    least, most = facts.ends
    _, visit = np.unique(timeline_keys(facts.person, facts.day), return_inverse=True)
    order = np.lexsort((visit, most, least, facts.person))
    person, least, most, visit = facts.person[order], least[order], most[order], visit[order]
    is_same_value = (person[1:] == person[:-1]) & (least[1:] == least[:-1]) & (most[1:] == most[:-1])
    starts_run = np.concatenate([[True], ~is_same_value | (np.diff(visit) > 1)])[: len(facts)]
    first_visit_of_run = visit[starts_run][np.cumsum(starts_run) - 1]
    return facts.take(order[visit == first_visit_of_run])
