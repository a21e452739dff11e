"""Put new values in the place of a record's, and derive again whatever rested on the old ones."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from lungrisk.arrays import Bools
from lungrisk.people.batch import People
from lungrisk.people.checks import CONTRADICTIONS, reject_contradictions
from lungrisk.people.derivation import DERIVATIONS, RACE_OF_ETHNICITY, derive, forms_of, is_stated, with_sources
from lungrisk.people.vocabulary import CURRENT, FORMER, NEVER

QUITTING = ("quit_years", "quit_date", "quit_age")
_HISTORY = ("cigarettes_per_day", "smoking_years", "pack_years", "smoking_start_age", *QUITTING)
_PARTS = {"pack_years": ("cigarettes_per_day", "smoking_years"), "bmi": ("height", "weight")}
# Where an answer contradicts several values of the record, these give way first, in this order, until it does not.
_LEAST_SURE = ("pack_years", "bmi", "smoking_start_age", "cigarettes_per_day", "smoking_years", "quit_years")
_NEVER_GIVE_WAY = ("age", "birth_date", "baseline_date", "death_date")


def override(record: People, record_as_read: People, told: People, names: Iterable[str]) -> dict[str, Bools]:
    """Both are as of one day. Returns, by variable, whose value is now that of `told`."""
    merge = _RecordMerge(record, record_as_read)
    for name in names:
        merge.take_answer(name, told)
    merge.forget_derived_values()
    merge.forget_the_old_history()
    merge.forget_products()
    merge.forget_contradicted_values()
    merge.forget_other_forms()
    reject_contradictions(record)
    derive(record)
    return dict(merge.answered)


class _RecordMerge:
    def __init__(self, record: People, as_read: People) -> None:
        self.record = record
        self.old = record.copy()
        self.as_read = as_read
        nobody = np.zeros(record.size, dtype=bool)
        # By variable: who has an answer; one that says something new; and one that the record had ruled out.
        self.answered: defaultdict[str, Bools] = defaultdict(nobody.copy)
        self.changed: defaultdict[str, Bools] = defaultdict(nobody.copy)
        self.disagrees: defaultdict[str, Bools] = defaultdict(nobody.copy)

    def take_answer(self, name: str, told: People) -> None:
        old = self.old
        low, high = told.low(name), told.high(name)
        # "Non-smoker" adds nothing to "former".
        is_vaguer = told.has_range(name) & told.unknown(name) & ~(old.low(name) < low) & ~(old.high(name) > high)
        is_vaguer &= ~np.isnan(old.low(name)) & ~np.isnan(old.high(name))
        rows = (~told.fillable(name) | told.has_range(name)) & ~is_vaguer
        is_same = (old[name] == told[name]) & ~old.has_range(name) & ~told.has_range(name)
        self.answered[name] = rows
        self.changed[name] = rows & ~is_same
        self.disagrees[name] = rows & ((low > old.high(name)) | (high < old.low(name)))
        self.record.copy_variable(name, told, rows)

    def _forget(self, name: str, rows: Bools) -> None:
        self.record.clear(name, rows & ~self.answered[name])

    def _was_stated(self, name: str) -> Bools:
        """By the record, or by an earlier answer."""
        return np.asarray(is_stated(self.as_read, name) | self.old.marked(name, "answered"))

    def _any_changed(self, names: Iterable[str]) -> Bools:
        return np.asarray(np.any([self.changed[name] for name in names], axis=0))

    def forget_derived_values(self) -> None:
        for name in dict.fromkeys(derivation.target for derivation in DERIVATIONS):
            self._forget(name, self._any_changed(with_sources([name])) & ~self._was_stated(name))

    def forget_the_old_history(self) -> None:
        """The totals of someone who stopped or started at another time than the record says."""
        record, old = self.record, self.old
        was_never = (old.high("smoking_status") == NEVER) & np.any(
            [record.low(name) > 0 for name in ("smoking_status", *_HISTORY)], axis=0
        )
        for name in ("smoking_status", *_HISTORY):
            self._forget(name, was_never)
        has_stopped = (old.low("smoking_status") == CURRENT) & (record.high("smoking_status") == FORMER)
        self._forget("quit_years", has_stopped)

        spans = ("quit_years", "smoking_start_age")
        has_moved = has_stopped | self.disagrees["quit_years"] | self.disagrees["smoking_start_age"]
        has_moved &= ~was_never & ~self.answered["smoking_years"] & (record.high("smoking_status") != NEVER)
        years_lost = np.zeros(record.size)
        for name in spans:
            longest = np.where(np.isnan(record.high(name)), np.inf, record.high(name))
            is_new = self.changed[name] | (self._was_stated(name) & record.unknown(name) & ~record.has_range(name))
            years_lost += np.where(is_new, np.maximum(longest - np.nan_to_num(old.low(name)), 0), 0)
        years_lost[has_stopped & np.isnan(record.high("quit_years"))] = np.inf
        # Nothing says when the record's totals were added up, so only what they are at least still holds.
        least_years = old.low("smoking_years") - years_lost
        self._forget("smoking_years", has_moved)
        is_derivable = ~record.unknown("smoking_start_age")
        record.set_range("smoking_years", least_years, np.nan, has_moved & ~is_derivable & (least_years > 0))
        has_old_total = has_moved & ~self.answered["pack_years"]
        self._forget("pack_years", has_old_total)
        still_holds = has_old_total & (years_lost == 0) & ~self.disagrees["cigarettes_per_day"]
        record.set_range("pack_years", old.low("pack_years"), np.nan, still_holds & (old.low("pack_years") > 0))

    def forget_products(self) -> None:
        """Pack-years and BMI, where a new part gives them again or shows that they were wrong."""
        record = self.record
        for name, parts in _PARTS.items():
            has_parts = np.all([~record.unknown(part) & ~record.inexact(part) for part in parts], axis=0)
            was_wrong = np.any([self.disagrees[part] for part in parts], axis=0)
            self._forget(name, self._any_changed(parts) & (has_parts | was_wrong))

    def forget_contradicted_values(self) -> None:
        record = self.record
        for contradiction in CONTRADICTIONS:
            names = contradiction.variables
            has_answer = np.any([self.answered[name] for name in names], axis=0)
            if not has_answer.any() or not all(map(record.has_value_or_range, names)):
                continue
            for name in dict.fromkeys((*_LEAST_SURE, *names)):
                if name in (contradiction.blames or names) and name not in _NEVER_GIVE_WAY:
                    self._forget(name, has_answer & contradiction.rows(record))

    def forget_other_forms(self) -> None:
        """Such as the date of quitting beside the years since, and the ethnic group beside the race."""
        for name in ("age", "quit_years", "smoking_status"):
            for form in forms_of(name):
                self._forget(form, self.changed[name] | (self.record.unknown(name) & ~self.old.unknown(name)))
        ethnicity = self.record["ethnicity"]
        its_race = RACE_OF_ETHNICITY[np.nan_to_num(ethnicity).astype(int)]
        self._forget("ethnicity", self.disagrees["race"] & (its_race != self.record["race"]))
