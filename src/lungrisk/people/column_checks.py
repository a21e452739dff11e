"""Columns that are wrong as a whole, or in a large part: in other codes, or in other units.

The checks use counts over everyone, so that neither the order of the rows nor the size of a batch matters.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.people.batch import People
from lungrisk.people.checks import amount_is_in_packs, pack_years_disagree
from lungrisk.people.dates import read_date, spell_date
from lungrisk.people.own_numbers import OwnNumbers, is_own_number
from lungrisk.people.ranges import RangeColumn
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import FORMER, VARIABLES
from lungrisk.wording import listed

# With fewer values than this, nearly all of them must be wrong.
MANY_VALUES = 20
_NEARLY_ALL = 0.8
# Packs a day seldom pass the first of these, and cigarettes a day usually pass the second.
_MOST_PACKS, _FEW_CIGARETTES = 2.5, 7.5
_TWO_DIGIT_CODES = (77, 88, 96, 97, 98, 99)
# What questionnaires write for "don't know", "refused" and "not asked", where it could pass for an answer.
_MISSING_CODES = {
    **dict.fromkeys(
        ("cigarettes_per_day", "smoking_years", "quit_years", "smoking_start_age", "quit_age"), _TWO_DIGIT_CODES
    ),
    **dict.fromkeys(("followup_years", "death_followup_years", "age"), (99,)),
    "pack_years": (99, 777, 888, 997, 998, 999),
    "bmi": (88, 88.8, 99, 99.9, 99.99),
    **dict.fromkeys(("family_lung_cancer_count", "family_cancer_count"), (9,)),
}
# Nothing else in a row shows these to be wrong, so a few in a large file count too.
_NEVER_BY_CHANCE = {"cigarettes_per_day": (98, 99), "bmi": (99, 99.9, 99.99), "pack_years": (777, 888, 997, 998, 999)}
_NEIGHBOURS = 6
# The days from which SAS, Stata, R and Excel count, which an empty date becomes if it is taken for 0.
_DAY_ZEROS = tuple(map(read_date, ("1904-01-01", "1960-01-01", "1970-01-01")))
_EARLIEST_DAY, _FAR_AHEAD = read_date("1902-01-01"), read_date("2099-01-01")


@dataclass(frozen=True)
class Finding:
    text: str
    # What would mend it: the meaning of each value, the unit, or the meaning of one code.
    cure: Literal["values", "unit", "code"]
    code: float | None = None
    further_codes: tuple[float, ...] = ()


@dataclass
class ColumnCounts:
    """By variable: how many values are of each kind; and how often each value occurs that could be a code."""

    rows: int = 0
    kinds: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    values: defaultdict[str, Counter[float]] = field(default_factory=lambda: defaultdict(Counter))
    own_numbers: defaultdict[str, OwnNumbers] = field(default_factory=lambda: defaultdict(OwnNumbers))

    def add(self, people: People, variables: Iterable[Variable]) -> None:
        """`people` are as they were read."""
        self.rows += people.size
        for variable in variables:
            name = variable.name
            if variable.kind == "flag":
                self.kinds[name].update(_count_flag(people[name]))
                continue
            for kind, rows in _kinds(variable, people):
                self.kinds[name][kind] += int(np.count_nonzero(rows))
            if variable.kind == "date" or name in _MISSING_CODES:
                distinct, times = np.unique(_possible_codes(variable, people[name]), return_counts=True)
                self.values[name].update(dict(zip(distinct.tolist(), times.tolist(), strict=True)))
            elif is_own_number(variable):
                self.own_numbers[name].add(people[name][~variable.disallows(people[name])])

    def absorb(self, other: "ColumnCounts") -> None:
        self.rows += other.rows
        for name in other.kinds:
            self.kinds[name].update(other.kinds[name])
            self.values[name].update(other.values[name])
        for name, numbers in other.own_numbers.items():
            self.own_numbers[name].absorb(numbers)

    def finding(
        self, variable: Variable, *, closely: bool, has_unit: bool, codes: Iterable[float] = ()
    ) -> Finding | None:
        """Unless it is looked at `closely`, only many values that are mostly wrong count.

        `has_unit` and `codes` are what the user has stated, which settles the matter.
        """
        kinds = self.kinds[variable.name]
        if kinds["above 1"]:
            return Finding("it looks like per cent, and a risk must be a probability from 0 to 1", "unit")
        if kinds["known"] < MANY_VALUES and not closely:
            return None
        heap = self._heap(variable, set(codes)) if closely else None
        unit = None if has_unit else _wrong_unit(variable.name, kinds, closely=closely)
        wrong = _wrong_values(variable, kinds, closely=closely)
        return heap or wrong or unit

    def _heap(self, variable: Variable, explained: set[float]) -> Finding | None:
        """One value that so many people share that it must be a code."""
        if variable.kind == "date":
            return self._heap_of_dates(variable, explained)
        if is_own_number(variable) and variable.name not in _MISSING_CODES:
            return self._heap_of_own_numbers(variable.name, explained)
        kinds = self.kinds[variable.name]
        if kinds["former"] >= MANY_VALUES and _most(kinds["former at 0"], kinds["former"]) and 0 not in explained:
            return Finding("it is 0 for most former smokers, which looks like a code for unknown", "code", 0)
        return self._heap_at_a_missing_code(variable.name, explained)

    def _heap_of_dates(self, variable: Variable, explained: set[float]) -> Finding | None:
        known = self.kinds[variable.name]["known"]
        for day, times in self.values[variable.name].most_common(2):
            is_placeholder = day < _EARLIEST_DAY or day >= _FAR_AHEAD or (variable.is_event and day in _DAY_ZEROS)
            is_common = times >= 3 and 20 * times >= known
            is_most_peoples = variable.is_event and times >= MANY_VALUES and 2 * times > self.rows
            if day not in explained and ((is_placeholder and is_common) or is_most_peoples):
                return Finding(f"{times:,} of its dates are {_spelt(day)}, which looks like a code", "code", day)
        return None

    def _heap_of_own_numbers(self, name: str, explained: set[float]) -> Finding | None:
        numbers = self.own_numbers[name]
        heaps = [code for code in numbers.heaps() if code not in explained]
        if not heaps:
            return None
        times = sum(numbers.codes[code] for code in heaps)
        codes = listed((f"{code:g}" for code in heaps), "or")
        text = (
            f"{times:,} of its {self.kinds[name]['known']:,} values are {codes}, which is a usual code for a missing "
            "value and far from the rest"
        )
        return Finding(text, "code", heaps[0], tuple(heaps[1:]))

    def _heap_at_a_missing_code(self, name: str, explained: set[float]) -> Finding | None:
        values = self.values[name]
        known = self.kinds[name]["known"]
        for code in _MISSING_CODES.get(name, ()):
            times = values[code]
            # A round number is often given, so it says nothing of its neighbours. Two of those may be codes too.
            near = [count for value, count in values.items() if 0 < abs(value - code) <= _NEIGHBOURS and value % 5]
            usual = sorted([0, 0, 0, *near])[-3]
            is_common = (times >= 3 and 100 * times >= known) or (times >= 2 and 5 * times >= known)
            is_common |= times >= 10 and code in _NEVER_BY_CHANCE.get(name, ())
            if code not in explained and is_common and times > 5 * usual + 3 * np.sqrt(usual):
                text = f"{times:,} of its {known:,} values are {code:g}, which is a usual code for a missing value"
                return Finding(text, "code", code)
        return None


def _spelt(day: float) -> str:
    return spell_date(np.clip(day, read_date("0001-01-01"), read_date("9999-12-31")))


def _possible_codes(variable: Variable, values: Floats) -> Floats:
    if variable.kind == "date":
        return values[np.isfinite(values) & (variable.is_event | (values < _EARLIEST_DAY) | (values >= _FAR_AHEAD))]
    codes = _MISSING_CODES[variable.name]
    return np.round(values[(values >= min(codes) - _NEIGHBOURS) & (values <= max(codes) + _NEIGHBOURS)], 2)


def _count_flag(values: Floats) -> dict[str, int]:
    gaps, zeros, ones = (int(np.count_nonzero(rows)) for rows in (np.isnan(values), values == 0, values == 1))
    others = values.size - gaps - zeros - ones
    twos = int(np.count_nonzero(values == 2)) if others else 0
    return {"known": values.size - gaps, "not allowed": others, "0": zeros, "2": twos}


def _kinds(variable: Variable, people: People) -> Iterable[tuple[str, Bools]]:
    name, values = variable.name, people[variable.name]
    yield "known", ~np.isnan(values)
    if name in people.ranges:
        yield "known", people.has_range(name) & np.isnan(values)
    not_allowed = variable.disallows(values)
    if variable.is_event:
        # A date far ahead can only mean that there was no event. If it is common, it is a heap.
        not_allowed &= np.isinf(values) | (values < variable.low)
    yield "not allowed", not_allowed
    if (variable.kind, variable.low, variable.high) == ("number", 0, 1):
        yield "above 1", not_allowed & (values > 1) & np.isfinite(values)
    elif isinstance(variable, RangeColumn):
        yield "not allowed", ~not_allowed & (variable.part == "high") & (values < people[variable.belongs_to])
    elif name == "cigarettes_per_day":
        yield from _kinds_of_amount(people)
    elif name == "quit_years":
        is_former = people["smoking_status"] == FORMER
        yield "former", is_former & ~np.isnan(values)
        yield "former at 0", is_former & (values == 0)
    elif name == "weight" and people.has("height"):
        bmi = values / (np.where(people["height"] >= VARIABLES["height"].low, people["height"], np.nan) / 100) ** 2
        yield "measured", bmi > 0
        yield "heavy", bmi > 45
        yield "thin", bmi < 15
    elif name.endswith("followup_years"):
        yield "past 120", people["age"] + values > 120


def _kinds_of_amount(people: People) -> Iterable[tuple[str, Bools]]:
    # A band such as 1-2 counts by its upper end.
    amount = people.high("cigarettes_per_day")
    smokes = (amount > 0) & (amount <= VARIABLES["cigarettes_per_day"].high)
    yield "smokes", smokes
    yield "over 6", smokes & (amount > 6)
    yield "over 80", smokes & (amount > 80)
    yield "middling", (amount > _MOST_PACKS) & (amount <= _FEW_CIGARETTES)
    rows = np.flatnonzero(smokes & (amount <= _MOST_PACKS))
    light = amount[rows]
    years = people["smoking_years"][rows]
    pack_years = people["pack_years"][rows]
    yield "light", light > 0
    # As whole cigarettes divided by 20 are. A half is also how surveys write "less than one a day".
    twentieths = np.abs(20 * light - np.round(20 * light)) < 1e-6
    yield "twentieths", twentieths & (light % 1 > 0) & (light != 0.5)
    yield "other fractions", ~twentieths
    checkable = (years > 0) & (pack_years > 0)
    yield "checkable", checkable
    yield "borne out", checkable & ~pack_years_disagree(pack_years, light, years)
    yield "packs by pack-years", checkable & amount_is_in_packs(pack_years, light, years)


def _most(count: int, total: int, share: float = 0.5) -> bool:
    """One value is taken at its word."""
    return count > share * total if total >= MANY_VALUES else count >= max(2, _NEARLY_ALL * total)


def _wrong_values(variable: Variable, kinds: Counter[str], *, closely: bool) -> Finding | None:
    known, wrong = kinds["known"], kinds["not allowed"]
    # An event's dates are few, and each that cannot be read is asked about.
    if _most(wrong, known) and (known >= MANY_VALUES or not variable.is_event):
        return Finding(f"most of its values are not {variable.allowed}", "values")
    if closely and wrong >= MANY_VALUES and 4 * wrong > known:
        return Finding(f"{wrong:,} of its {known:,} values are not {variable.allowed}", "values")
    # Among many values, a single 2 may be a slip.
    fewest_twos = 2 if known >= MANY_VALUES else 1
    if not kinds["0"] and known > 1 and kinds["2"] >= fewest_twos:
        return Finding("it looks coded 1 and 2, and must be 0 or 1", "values")
    if closely and kinds["2"] >= 10 and 200 * kinds["2"] > known:
        return Finding(f"{kinds['2']:,} of its values are 2, so that 1 may not mean yes", "values")
    return None


def _wrong_unit(name: str, kinds: Counter[str], *, closely: bool) -> Finding | None:
    part = _in_packs(kinds, closely=closely) if name == "cigarettes_per_day" else None
    if part is not None:
        return Finding(f"{part} looks like packs a day, and must be cigarettes a day (20 to a pack)", "unit")
    if name == "cigarettes_per_day" and closely and _most(kinds["over 80"], kinds["smokes"]):
        return Finding("it gives most smokers over 80 cigarettes a day", "unit")
    # In US surveys, 3% of adults have such a BMI.
    has_many_heavy = kinds["heavy"] >= MANY_VALUES and _most(kinds["heavy"], kinds["measured"], 0.2)
    if _most(kinds["heavy"], kinds["measured"]) or (closely and has_many_heavy):
        return Finding("it gives many people a BMI over 45, so it looks like pounds, and must be kg", "unit")
    if closely and _most(kinds["thin"], kinds["measured"]):
        return Finding("it gives most people a BMI under 15", "unit")
    if _most(kinds["past 120"], kinds["known"], 0.25):
        return Finding("it takes many people past the age of 120, and must be in years", "unit")
    return None


def _in_packs(kinds: Counter[str], *, closely: bool) -> str | None:
    """Real light smokers are up to 40% of a group, but then nearly as many smoke 3 to 7 a day."""
    smokers, light = kinds["smokes"], kinds["light"]
    is_borne_out = 2 * kinds["borne out"] > kinds["checkable"]
    is_all_light = light >= 2 and 2 * light >= smokers and 20 * kinds["over 6"] <= smokers
    if (is_all_light or (smokers < MANY_VALUES and _most(light, smokers))) and not is_borne_out:
        return "it" if closely or smokers >= MANY_VALUES else None
    if not closely or smokers < MANY_VALUES:
        return None
    stands_apart = light > 2.5 * kinds["middling"] and kinds["other fractions"] < _NEARLY_ALL * light
    has_twentieths = kinds["twentieths"] >= max(5, 0.01 * smokers, 5 * kinds["other fractions"])
    is_shown = kinds["packs by pack-years"] >= max(5, 0.01 * smokers)
    is_a_part = is_shown or (stands_apart and (has_twentieths or (4 * light > smokers and not is_borne_out)))
    return "part of it" if is_a_part else None
