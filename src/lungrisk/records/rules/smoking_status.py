"""Never, former or current, from the whole history."""

from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools
from lungrisk.people.vocabulary import CURRENT, FORMER, NEVER
from lungrisk.records.facts import Skip
from lungrisk.records.rules.charts import Charts, Role, only
from lungrisk.records.rules.history import History
from lungrisk.records.rules.notes import RuleNote

_CLASSES_OF_SMOKERS = ("current", "former", "maybe_current", "ever")


@dataclass(frozen=True, kw_only=True)
class SmokingRecords:
    """The facts about smoking, by the class that each counts as. Only those of `ever` may be undated."""

    current: History
    former: History
    not_current: History
    never: History
    maybe_current: History
    ever: History
    hint: History
    # The codes that show smoking, which may carry a band of cigarettes a day.
    codes_of_smokers: History
    never_in_childhood: History

    @property
    def signs_of_smoking(self) -> tuple[History, ...]:
        return self.current, self.former, self.maybe_current, self.ever


@dataclass(frozen=True, kw_only=True)
class SmokingStatus:
    is_current: Bools
    is_former: Bools
    is_never: Bools


def classify_smoking_records(charts: Charts) -> SmokingRecords:
    codes = charts.past["smoking_status"]
    is_undated_sign = ~codes.is_dated & codes.means(*_CLASSES_OF_SMOKERS)
    undated_signs = codes.where(is_undated_sign)
    codes = charts.dated("smoking_status", codes.where(~is_undated_sign))

    def coded(smoking_class: str) -> History:
        return codes.where(codes.means(smoking_class))

    # These say that someone has quit even with no value.
    quits = charts.past["quit_date"].plus(charts.past["quit_years"])
    never = coded("never")
    is_childhood = never.day < charts.lives.eighteenth_birthday[never.person]
    return SmokingRecords(
        current=coded("current"),
        former=coded("former").plus(quits.where(quits.is_dated)),
        not_current=coded("not_current").plus(never.where(is_childhood)),
        never=never.where(~is_childhood),
        maybe_current=coded("maybe_current"),
        ever=coded("ever").plus(undated_signs, quits.where(~quits.is_dated), _amounts_above_zero(charts)),
        hint=coded("hint"),
        codes_of_smokers=codes.where(codes.means(*_CLASSES_OF_SMOKERS)),
        never_in_childhood=never.where(is_childhood),
    )


def _amounts_above_zero(charts: Charts) -> History:
    """An amount, a duration or a start."""
    past = charts.past
    amounts = past["cigarettes_per_day"].plus(past["smoking_years"], past["pack_years"], past["smoking_start_age"])
    _, most = amounts.ends
    amounts = amounts.where((most > 0) | amounts.was_skipped_for(Skip.OVER_FIVE_PACKS))
    starts = past["start_date"]
    is_in_life = ~np.isnan(starts.number) & ~(starts.number <= charts.lives.born_to[starts.person])
    return amounts.plus(starts.where(is_in_life))


def decide_smoking_status(charts: Charts, records: SmokingRecords) -> SmokingStatus:
    """The latest deciding record says whether someone smokes. If not, any sign of smoking makes them former."""
    deciding = (records.current, records.former, records.not_current, records.never)
    last_day = np.fmax.reduce([facts.last_day for facts in deciding])
    has_smoked = np.any([facts.exists for facts in records.signs_of_smoking], axis=0)

    is_current = records.current.last_day == last_day
    is_former = ~np.isnan(last_day) & ~is_current & has_smoked
    is_never = records.never.exists & ~has_smoked & ~records.hint.exists
    status = SmokingStatus(is_current=is_current, is_former=is_former, is_never=is_never)
    charts.values["smoking_status"] = np.select([is_current, is_former, is_never], [CURRENT, FORMER, NEVER], np.nan)
    charts.values["ever_smoked"] = only(has_smoked | is_never, has_smoked.astype(float))

    classes_on_last_day = np.sum([facts.last_day == last_day for facts in deciding], axis=0)
    is_never_contradicted = is_former & (records.never.last_day == last_day)
    is_never_in_doubt = records.never.exists & ~has_smoked & records.hint.exists
    charts.note(RuleNote.SEVERAL_STATUSES, classes_on_last_day > 1)
    charts.note(RuleNote.NEVER_AFTER_SMOKING, is_never_contradicted)
    charts.note(RuleNote.NEVER_IN_DOUBT, is_never_in_doubt)
    charts.note(RuleNote.NEVER_IN_CHILDHOOD, records.never_in_childhood.exists & ~records.never.exists & ~has_smoked)
    if charts.with_evidence:
        _cite_status(charts, records, status)
    return status


def _cite_status(charts: Charts, records: SmokingRecords, status: SmokingStatus) -> None:
    name = "smoking_status"
    not_smoking = records.former.plus(records.not_current, records.never)
    signs = records.current.plus(records.former, records.maybe_current, records.ever)
    charts.cite(name, Role.DECIDES, records.current.of(status.is_current).latest())
    charts.cite(name, Role.CONFLICTS, not_smoking.of(status.is_current), on=records.current.last_day)

    charts.cite(name, Role.DECIDES, not_smoking.of(status.is_former).latest())
    # Where the latest record does not itself say "former", these are why the status is.
    rests_on_signs = status.is_former & (records.former.last_day != not_smoking.last_day)
    charts.cite(name, Role.CONFLICTS, signs.of(rests_on_signs & (records.never.last_day == not_smoking.last_day)))
    charts.cite(name, Role.DECIDES, signs.of(rests_on_signs & (records.never.last_day != not_smoking.last_day)))

    charts.cite(name, Role.DECIDES, records.never.of(status.is_never).latest())
    is_in_doubt = records.never.exists & ~signs.exists & records.hint.exists
    charts.cite(name, Role.CONFLICTS, records.never.plus(records.hint).of(is_in_doubt))

    charts.cite("ever_smoked", Role.DECIDES, records.never.of(status.is_never).latest())
    charts.cite("ever_smoked", Role.DECIDES, signs.latest())
    charts.cite("ever_smoked", Role.DECIDES, signs.of(np.isnan(signs.last_day)))
