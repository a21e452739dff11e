"""The time since quitting. The date of an "ex-smoker" code is never the quit date: it only bounds it."""

from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.people.timing import STILL_CURRENT_YEARS
from lungrisk.records.rules.charts import Charts, RangedValue, Role, only
from lungrisk.records.rules.history import History, open_if_infinite, timeline_keys
from lungrisk.records.rules.lives import in_years
from lungrisk.records.rules.notes import RuleNote, Unused
from lungrisk.records.rules.smoking_status import SmokingRecords, SmokingStatus

_NAME = "quit_years"


@dataclass(frozen=True, kw_only=True)
class QuitDays:
    """The day that is stated, and the first and last on which smoking can have stopped."""

    stated: Floats
    earliest: Floats
    latest: Floats


def time_since_quitting(charts: Charts, records: SmokingRecords, status: SmokingStatus) -> RangedValue:
    index_day = charts.lives.index_day
    last_smoking = np.fmax(records.current.last_day, records.maybe_current.last_day)
    current = _of_current_smokers(charts, records, status.is_current)
    stated = _from_stated_dates(charts, last_smoking, status.is_former)
    has_stated_date = ~np.isnan(stated.latest)
    unstated = _between_records(charts, records, last_smoking, status.is_former & ~has_stated_date)

    relapsed_until = _after_later_amount(charts, records, np.fmax(stated.latest, unstated.latest))

    def years_since(*days: Floats) -> Floats:
        # Each person is in at most one of the three cases, and a relapse is later than any.
        return in_years(index_day - np.fmax.reduce(days))

    return RangedValue(
        value=years_since(current.stated, stated.stated),
        low=years_since(current.latest, stated.latest, unstated.latest, relapsed_until),
        high=years_since(current.earliest, stated.earliest, unstated.earliest),
    )


def _after_later_amount(charts: Charts, records: SmokingRecords, quit_by: Floats) -> Floats:
    """The last possible day of smoking, for those who may have started again.

    Cigarettes a day, recorded after quitting and with no status, may be what they once smoked or what they smoke now.
    """
    not_smoking = records.former.plus(records.not_current, records.never)
    amounts = charts.past["cigarettes_per_day"].after(quit_by)
    amounts = amounts.where(amounts.ends[1] > 0)
    statuses = not_smoking.of(amounts.exists)
    amounts = amounts.where(
        ~np.isin(timeline_keys(amounts.person, amounts.day), timeline_keys(statuses.person, statuses.day))
    )
    charts.note(RuleNote.AMOUNT_AFTER_QUITTING, amounts.exists)
    charts.withdraw(_NAME, amounts.exists, Role.CONFLICTS, roles=[Role.LOW])
    charts.cite(_NAME, Role.LOW, amounts.latest())
    return only(amounts.exists, np.fmin(statuses.after(amounts.last_day).first_day, charts.lives.index_day))


def _of_current_smokers(charts: Charts, records: SmokingRecords, is_current: Bools) -> QuitDays:
    """After 2 years without a record, they may have quit on any day since."""
    index_day = only(is_current, charts.lives.index_day)
    last_current = only(is_current, records.current.last_day)
    is_stale = index_day - last_current > STILL_CURRENT_YEARS * DAYS_A_YEAR
    charts.note(RuleNote.STALE_CURRENT, is_stale)
    charts.cite(_NAME, Role.DECIDES, records.current, on=last_current)
    charts.cite(_NAME, Role.HIGH, records.current, on=only(is_stale, last_current))
    return QuitDays(stated=index_day, earliest=np.where(is_stale, last_current, index_day), latest=index_day)


def _from_stated_dates(charts: Charts, last_smoking: Floats, is_former: Bools) -> QuitDays:
    """The latest record gives the value, and all of them the range."""
    dates = _usable(charts, "quit_date", last_smoking).of(is_former)
    spans = _usable(charts, "quit_years", last_smoking).of(is_former)
    facts = dates.plus(spans)
    of_dates = _days_stated(dates, "quit_date")
    of_spans = _days_stated(spans, "quit_years")
    # A partial date or a band may reach back before the last smoking, or on beyond its own record.
    earliest = np.fmax(np.concatenate([of_dates.earliest, of_spans.earliest]), last_smoking[facts.person])
    latest = np.minimum(np.concatenate([of_dates.latest, of_spans.latest]), facts.day)
    stated = np.clip(np.concatenate([of_dates.stated, of_spans.stated]), earliest, latest)

    is_last_number = facts.day == facts.greatest(only(~np.isnan(stated), facts.day))[facts.person]
    days = QuitDays(
        stated=facts.greatest(only(is_last_number, stated)),
        earliest=open_if_infinite(facts.least(earliest)),
        latest=facts.greatest(latest),
    )
    charts.cite(_NAME, Role.DECIDES, facts.where(is_last_number & (stated == days.stated[facts.person])))
    charts.cite(_NAME, Role.LOW, facts.where(latest == days.latest[facts.person]))
    charts.cite(_NAME, Role.HIGH, facts.where(earliest == days.earliest[facts.person]))
    return days


def _days_stated(facts: History, variable: str) -> QuitDays:
    """For each fact."""
    least, most = facts.ends
    if variable == "quit_date":
        return QuitDays(stated=facts.number, earliest=least, latest=most)
    return QuitDays(
        stated=facts.day - facts.number * DAYS_A_YEAR,
        earliest=facts.day - most * DAYS_A_YEAR,
        latest=facts.day - least * DAYS_A_YEAR,
    )


def _usable(charts: Charts, variable: str, last_smoking: Floats) -> History:
    facts = charts.measurements(variable)
    # Such as 1 January 1900, or the date of birth: a placeholder.
    first_birthday = charts.lives.born_to[facts.person] + DAYS_A_YEAR
    facts = charts.skip(variable, facts, _days_stated(facts, variable).latest < first_birthday, Unused.IMPOSSIBLE)
    facts = charts.skip(variable, facts, _days_stated(facts, variable).earliest > facts.day, Unused.AFTER_OWN_RECORD)
    has_relapsed = _days_stated(facts, variable).latest < last_smoking[facts.person]
    return charts.skip(variable, facts, has_relapsed, Unused.RELAPSE)


def _between_records(charts: Charts, records: SmokingRecords, last_smoking: Floats, is_chosen: Bools) -> QuitDays:
    """After the last record of current smoking, and by the first since then that shows no smoking."""
    former = records.former.of(is_chosen).after(np.nan_to_num(last_smoking, nan=-np.inf))
    # With no record of smoking before it, "non-smoker" may be from before they started.
    non_smoker = records.not_current.plus(records.never).of(is_chosen & ~former.exists).after(last_smoking)
    first_without = np.fmin(former.first_day, non_smoker.first_day)
    last_current = only(is_chosen, records.current.last_day)
    charts.cite(_NAME, Role.LOW, former, on=first_without)
    charts.cite(_NAME, Role.LOW, non_smoker, on=first_without)
    charts.cite(_NAME, Role.LOW, records.maybe_current, on=only(is_chosen & np.isnan(first_without), last_smoking))
    charts.cite(_NAME, Role.HIGH, records.current, on=last_current)
    return QuitDays(
        stated=np.full(charts.size, np.nan),
        earliest=last_current,
        latest=only(is_chosen, np.fmin(first_without, charts.lives.index_day)),
    )
