"""Values that cannot be true, alone or together."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, Floats, anyone
from lungrisk.people.batch import People
from lungrisk.people.ranges import corners, in_any, outside_range
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CANCER_SITES, CURRENT, NEVER, VARIABLES

# Three durations, each rounded by up to half a year, against an age cut to completed years.
HISTORY_SLACK_YEARS = 2.5
# Beyond rounding: pack-years may allow for breaks, or for an amount that changed over the years.
PACK_YEARS_SLACK = 0.25
# Health records take weight and BMI on different days; pounds for kilograms give 2.2.
BMI_SLACK_FACTOR = 1.5


@dataclass(frozen=True)
class Contradiction:
    """`holds` takes the variables in order, and must be false where one is unknown.

    Ranges contradict only if it holds at every choice of their ends, so it must look to one side alone.
    """

    variables: tuple[str, ...]
    holds: Callable[..., Bools]
    text: str
    # By default nobody can tell which value is wrong, so all are emptied.
    blames: tuple[str, ...] = ()

    @property
    def reason(self) -> Reason:
        return Reason(ReasonKind.CONTRADICTION, value=self.text)

    def rows(self, people: People) -> Bools:
        rows = self.holds(*(people[name] for name in self.variables))
        if not people.ranges:
            return rows
        is_inexact = in_any(people, self.variables, people.inexact)
        if anyone(is_inexact):
            values = {name: people[name] for name in self.variables}
            with_ranges = People(people.size, values, ranges=people.ranges).take(is_inexact)
            ends = corners(with_ranges, self.variables, lambda name: people.inexact(name)[is_inexact])
            rows[is_inexact] = np.all([self.holds(*corner) for corner in ends], axis=0)
        return rows


def too_few_pack_years(pack_years: Floats, amount: Floats, years: Floats) -> Bools:
    least: Floats = np.maximum(amount - 0.5, 0) * np.maximum(years - 1, 0) / 20 * (1 - PACK_YEARS_SLACK) - 0.5
    return pack_years < least


def _too_many_pack_years(pack_years: Floats, amount: Floats, years: Floats) -> Bools:
    return pack_years > (amount + 0.5) * (years + 1) / 20 * (1 + PACK_YEARS_SLACK) + 0.5


def pack_years_disagree(pack_years: Floats, amount: Floats, years: Floats) -> Bools:
    return too_few_pack_years(pack_years, amount, years) | _too_many_pack_years(pack_years, amount, years)


def amount_is_in_packs(pack_years: Floats, amount: Floats, years: Floats) -> Bools:
    close = np.abs(amount * years - pack_years) <= PACK_YEARS_SLACK * pack_years
    return close & pack_years_disagree(pack_years, amount, years) if anyone(close) else close


def _bmi_ratio(bmi: Floats, height: Floats, weight: Floats) -> Floats:
    return bmi * (height / 100) ** 2 / weight


_AMOUNTS = ("pack_years", "cigarettes_per_day", "smoking_years")

# Of two that empty the same values, only the first is given as the reason, so the more specific comes first.
CONTRADICTIONS = (
    Contradiction(
        ("birth_date", "baseline_date"),
        lambda birth, baseline: birth > baseline,
        "birth_date is after the date of assessment",
    ),
    Contradiction(
        ("death_date", "baseline_date"),
        lambda died, baseline: died < baseline,
        "death_date is before the date of assessment",
        blames=("death_date",),
    ),
    *(
        Contradiction(
            ("smoking_status", name),
            lambda status, amount: (status == NEVER) & (amount > 0),
            f"a never-smoker has {name} above 0",
        )
        for name in (*_AMOUNTS, "quit_years", "smoking_start_age")
    ),
    Contradiction(
        ("smoking_status", "quit_years"),
        lambda status, quit: (status == CURRENT) & (quit > 0),
        "a current smoker has quit_years above 0",
    ),
    Contradiction(
        ("smoking_status", "cigarettes_per_day", "pack_years"),
        lambda status, amount, pack_years: (status > NEVER) & (amount == 0) & (pack_years == 0),
        "cigarettes_per_day and pack_years are 0 for someone who has smoked",
        blames=("cigarettes_per_day", "pack_years"),
    ),
    *(
        Contradiction(
            ("smoking_status", name),
            lambda status, value: (status > NEVER) & (value == 0),
            f"{name} is 0 for someone who has smoked",
            blames=(name,),
        )
        for name in ("cigarettes_per_day", "smoking_start_age", "age")
    ),
    # One a day for ten years would round to 1, so this 0 probably stands for a gap.
    Contradiction(
        ("pack_years", "smoking_years"),
        lambda pack_years, years: (pack_years == 0) & (years >= 10),
        "pack_years is 0 after 10 or more years of smoking",
        blames=("pack_years",),
    ),
    *(
        Contradiction(("age", name), lambda age, years: years > age, f"{name} exceeds age")
        for name in ("smoking_years", "quit_years")
    ),
    # Age and the time since quitting are better remembered than the start, and surveys cap the age.
    Contradiction(
        ("age", "smoking_start_age"),
        lambda age, start: start > age + 1,
        "smoking_start_age exceeds age",
        blames=("smoking_start_age",),
    ),
    Contradiction(
        ("age", "smoking_years", "quit_years"),
        lambda age, years, quit: years + quit > age + 1e-9,
        "smoking_years plus quit_years exceed age",
    ),
    *(
        Contradiction(
            ("age", "smoking_start_age", *spans),
            lambda age, *parts: sum(parts) > age + HISTORY_SLACK_YEARS,
            f"smoking_start_age plus {' and '.join(spans)} exceed age",
            blames=("smoking_start_age", *(span for span in spans if span == "smoking_years")),
        )
        for spans in (("smoking_years",), ("quit_years",), ("smoking_years", "quit_years"))
    ),
    Contradiction(
        _AMOUNTS,
        amount_is_in_packs,
        "pack_years contradicts cigarettes_per_day, which looks like packs a day (a layout can scale it by 20)",
    ),
    *(
        Contradiction(_AMOUNTS, holds, "pack_years contradicts cigarettes_per_day × smoking_years / 20")
        for holds in (too_few_pack_years, _too_many_pack_years)
    ),
    *(
        Contradiction(("bmi", "height", "weight"), holds, "bmi contradicts height in cm and weight in kg")
        for holds in (
            lambda *measures: _bmi_ratio(*measures) > BMI_SLACK_FACTOR,
            lambda *measures: _bmi_ratio(*measures) < 1 / BMI_SLACK_FACTOR,
        )
    ),
    Contradiction(
        ("family_lung_cancer", "family_lung_cancer_count"),
        lambda history, count: ((history == 0) & (count > 0)) | ((history == 1) & (count == 0)),
        "family_lung_cancer contradicts family_lung_cancer_count",
    ),
    *(
        Contradiction(
            (name, "family_lung_cancer_early"),
            lambda history, early: (history == 0) & (early == 1),
            f"family_lung_cancer_early is 1 but {name} is 0",
        )
        for name in ("family_lung_cancer", "family_lung_cancer_count")
    ),
    *(
        Contradiction(
            ("personal_cancer", site),
            lambda any_site, this_site: (any_site == 0) & (this_site == 1),
            f"{site} is 1 but personal_cancer is 0",
        )
        for site in CANCER_SITES
    ),
)


def reject_not_allowed(people: People, variables: Iterable[Variable]) -> None:
    """Empty each value that its variable does not allow, and keep the reason."""
    for variable in variables:
        name = variable.name
        if not people.has(name):
            continue
        outside = variable.disallows(people[name])
        if name in people.ranges:
            low, high = people.ranges[name]
            outside |= (low > high) | (low > variable.high) | (high < variable.low)
        if anyone(outside):
            people.reject([name], Reason(ReasonKind.NOT_ALLOWED, name, variable.allowed), outside)


def reject_contradictions(people: People, involving: str | None = None) -> None:
    """Empty the values that cannot all be true, and keep the reason."""
    # All look at the values as given, or the first to empty one would hide it from the rest.
    rows_by_contradiction = [
        (contradiction, contradiction.rows(people))
        for contradiction in CONTRADICTIONS
        if involving in (None, *contradiction.variables) and _can_arise(contradiction, people)
    ]
    for contradiction, rows in rows_by_contradiction:
        if anyone(rows):
            for name in contradiction.blames or contradiction.variables:
                people.reject([name], contradiction.reason, rows & (~people.unknown(name) | people.has_range(name)))


def _can_arise(contradiction: Contradiction, people: People) -> bool:
    return all(map(people.has_value_or_range, contradiction.variables))


def would_be_impossible(people: People, name: str, values: Floats) -> Bools:
    """Where these values of a variable are not allowed, lie outside its range, or contradict what is known."""
    ranges = {other: ends for other, ends in people.ranges.items() if other != name}
    trial = People(people.size, {**people.values, name: values}, people.remarks, ranges)
    rows = VARIABLES[name].disallows(values) if name in VARIABLES else np.zeros(people.size, dtype=bool)
    if name in people.ranges:
        rows |= outside_range(people, name, values)
    for contradiction in CONTRADICTIONS:
        if name in contradiction.variables and _can_arise(contradiction, trial):
            rows |= contradiction.rows(trial)
    return rows
