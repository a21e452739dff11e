"""What follows from what is known. A given value is kept."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, Floats, anyone, without_float_noise
from lungrisk.people.batch import People
from lungrisk.people.checks import would_be_impossible
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.people.follow_up import from_dates
from lungrisk.people.ranges import corners, in_any, limits_of, outside_range
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.people.vocabulary import CANCER_SITES, CURRENT, NEVER, OTHER_FORMS, VARIABLES, code

_RACES = {
    "white": "white",
    **dict.fromkeys(("indian", "pakistani", "bangladeshi", "other_asian", "chinese"), "asian"),
    **dict.fromkeys(("caribbean", "black_african"), "black"),
    "other": "other",
}
RACE_OF_ETHNICITY = np.array([code("race", _RACES[level]) for level in VARIABLES["ethnicity"].levels])
_PARTS_OF_COPD = ("emphysema", "chronic_bronchitis")


@dataclass(frozen=True)
class Derivation:
    """`formula` takes the sources in order, and gives NaN where nothing follows."""

    target: str
    sources: tuple[str, ...]
    formula: Callable[..., Floats]
    # True where possible sources can still imply an impossible result.
    checked: bool = False
    note: Reason | None = None
    # For arithmetic on measurements: the formula for the ends of ranges, which gives a number at every end.
    at_ends: Callable[..., Floats] | None = None
    # False where it settles the target only for some people, such as never-smokers.
    serves_everyone: bool = True


def _only(condition: Bools, value: Floats | float) -> Floats:
    return np.where(condition, value, np.nan)


def _rest_of_life(age: Floats, span: Floats, other_span: Floats) -> Floats:
    rest = _remainder(age, span, other_span)
    return _only(rest >= 0, rest)


def _other_factor(pack_years: Floats, factor: Floats) -> Floats:
    # Pack-years of 0 may be rounded down, so they settle neither factor.
    return without_float_noise(20 * pack_years / _only((factor > 0) & (pack_years > 0), factor))


def _remainder(age: Floats, span: Floats, other_span: Floats) -> Floats:
    return without_float_noise(age - span - other_span)


def _quotient(pack_years: Floats, factor: Floats) -> Floats:
    return without_float_noise(20 * pack_years / np.maximum(factor, 1e-9))


def _pack_years(amount: Floats, years: Floats) -> Floats:
    return without_float_noise(amount * years / 20)


def _bmi(height: Floats, weight: Floats) -> Floats:
    return without_float_noise(weight / (height / 100) ** 2)


def _for_some(target: str, source: str, formula: Callable[[Floats], Floats]) -> Derivation:
    return Derivation(target, (source,), formula, serves_everyone=False)


def _race(ethnicity: Floats) -> Floats:
    return _only(~np.isnan(ethnicity), RACE_OF_ETHNICITY[np.nan_to_num(ethnicity).astype(int)])


DERIVATIONS = (
    *(
        _for_some(name, "smoking_status", lambda status: _only(status == NEVER, 0))
        for name in ("cigarettes_per_day", "smoking_years", "pack_years")
    ),
    _for_some("quit_years", "smoking_status", lambda status: _only((status == NEVER) | (status == CURRENT), 0)),
    # Pack-years come before the start age, because they allow for breaks in smoking.
    Derivation("smoking_years", ("pack_years", "cigarettes_per_day"), _other_factor, checked=True, at_ends=_quotient),
    Derivation("smoking_years", ("age", "smoking_start_age", "quit_years"), _rest_of_life, at_ends=_remainder),
    Derivation("cigarettes_per_day", ("pack_years", "smoking_years"), _other_factor, checked=True, at_ends=_quotient),
    Derivation("pack_years", ("cigarettes_per_day", "smoking_years"), _pack_years, at_ends=_pack_years),
    Derivation(
        "smoking_start_age",
        ("smoking_status", "age", "smoking_years", "quit_years"),
        lambda status, *spans: _only(status > NEVER, _rest_of_life(*spans)),
        at_ends=lambda status, *spans: _only(status > NEVER, _remainder(*spans)),
    ),
    Derivation("bmi", ("height", "weight"), _bmi, checked=True, at_ends=_bmi),
    *(
        Derivation(f"{time}_years", (f"{time}_days",), lambda days: days / DAYS_A_YEAR)
        for time in ("followup", "death_followup")
    ),
    Derivation("race", ("ethnicity",), _race, note=Reason(ReasonKind.TAKEN_FROM, "race", "ethnicity")),
    Derivation(
        "family_lung_cancer",
        ("family_lung_cancer_count",),
        lambda count: np.minimum(count, 1),
        at_ends=lambda count: np.minimum(np.ceil(count), 1),
    ),
    _for_some("family_lung_cancer", "family_lung_cancer_early", lambda early: _only(early == 1, 1)),
    *(
        _for_some(name, "family_lung_cancer", lambda history: _only(history == 0, 0))
        for name in ("family_lung_cancer_count", "family_lung_cancer_early")
    ),
    *(_for_some("personal_cancer", site, lambda had: _only(had == 1, 1)) for site in CANCER_SITES),
    *(_for_some(site, "personal_cancer", lambda had: _only(had == 0, 0)) for site in CANCER_SITES),
    *(_for_some("copd", part, lambda has: _only(has == 1, 1)) for part in _PARTS_OF_COPD),
    *(_for_some(part, "copd", lambda copd: _only(copd == 0, 0)) for part in _PARTS_OF_COPD),
)
# What `check_and_derive` works out before the rest, from dates and from other forms of an answer.
_CONVERSIONS = (
    ("age", ("birth_date", "baseline_date")),
    ("quit_years", ("quit_date", "baseline_date")),
    ("quit_years", ("quit_age", "age")),
    ("smoking_status", ("ever_smoked",)),
)


def forms_of(name: str) -> list[str]:
    """The variables that say the same in another way, as the date of birth does for the age."""
    return [form for form, gives in {"birth_date": "age", **OTHER_FORMS}.items() if gives == name]


def is_stated(as_read: People, name: str) -> Bools:
    """Who has a cell for the variable, for its range or for another form of it, and so need not have it derived."""
    rows = np.zeros(as_read.size, dtype=bool)
    for column in (name, f"{name}_low", f"{name}_high", *forms_of(name)):
        if as_read.has_value_or_range(column):
            rows |= ~as_read.unknown(column) | as_read.has_range(column)
    return rows


def derive(people: People, *, but: Mapping[str, Bools] | None = None) -> None:
    """Fill each unknown value that follows from known ones, `but` in those rows of those variables."""
    for part in _PARTS_OF_COPD:
        if people.has("copd", part):
            # The one given value that is not kept: copd counts its parts, whatever it says itself.
            is_overruled = (people["copd"] == 0) & (people[part] == 1)
            people.fill("copd", 1, is_overruled)
            people.forget_remarks("copd", is_overruled, but="assumed")
    for derivation in DERIVATIONS:
        if all(map(people.has_value_or_range, derivation.sources)):
            _apply(derivation, people, (but or {}).get(derivation.target))
    if people.remarks:
        for derivation in DERIVATIONS:
            _pass_on_faults(derivation, people)


def _apply(derivation: Derivation, people: People, but: Bools | None) -> None:
    target, sources = derivation.target, derivation.sources
    rows = people.fillable(target) if but is None else people.fillable(target) & ~but
    if not anyone(rows):
        return
    values = _in_gaps(derivation, people, rows)
    if people.ranges and derivation.at_ends is not None:
        values = _with_ranges(derivation, derivation.at_ends, people, values, rows)
    rows &= ~np.isnan(values)
    if derivation.checked and anyone(rows):
        impossible = rows & would_be_impossible(people, target, values) & ~outside_range(people, target, values)
        people.reject((target, *sources), Reason(ReasonKind.IMPLIED_IMPOSSIBLE, target, sources), impossible)
        rows &= ~impossible
    people.fill(target, values, rows)
    people.inherit(target, sources, rows, "assumed", "unrecorded", "converted", "approximate")
    if derivation.note:
        people.remark(target, "converted", derivation.note, rows)


def _in_gaps(derivation: Derivation, people: People, gaps: Bools) -> Floats:
    """What follows in those rows. Where they are few, the others are spared the formula."""
    sources = [people[source] for source in derivation.sources]
    if 3 * np.count_nonzero(gaps) > people.size:
        return derivation.formula(*sources)
    places = np.flatnonzero(gaps)
    values = np.full(people.size, np.nan)
    values[places] = derivation.formula(*(source.take(places) for source in sources))
    return values


def _with_ranges(
    derivation: Derivation, at_ends: Callable[..., Floats], people: People, values: Floats, gaps: Bools
) -> Floats:
    """Give the target the range that follows from its sources'. Returns the values that may still be filled."""
    target, sources = derivation.target, derivation.sources
    is_ranged = gaps & in_any(people, sources, people.has_range)
    low = high = values
    if anyone(is_ranged):
        at_corners = [at_ends(*corner) for corner in corners(people, sources, people.has_range)]
        least, most = limits_of(VARIABLES[target])
        low = np.where(is_ranged, np.clip(np.fmin.reduce(at_corners), least, most), values)
        high = np.where(is_ranged, np.clip(np.fmax.reduce(at_corners), least, most), values)
        is_capped = in_any(people, sources, lambda source: people.marked(source, "capped"))
        values = np.where(is_ranged & (low == high), low, np.where(is_capped, np.nan, values))
    is_outside = gaps & (outside_range(people, target, low) & outside_range(people, target, high))
    if anyone(is_outside):
        is_outside &= (high < people.low(target)) | (low > people.high(target))
        nearest = np.where(high < people.low(target), people.low(target), people.high(target))
        contradicts = is_outside & would_be_impossible(people, target, nearest)
        people.reject((target, *sources), Reason(ReasonKind.CONTRADICTS_RANGE, target, sources), contradicts)
    people.narrow(target, low, high, gaps & ~is_outside & (people.has_range(target) | (is_ranged & (low < high))))
    return np.where(is_outside, np.nan, values)


def _pass_on_faults(derivation: Derivation, people: People) -> None:
    """Where only an impossible source kept a value from following, that is why it is unknown."""
    if not any(people.notes_on(source, "impossible") for source in derivation.sources):
        return
    rows = people.fillable(derivation.target)
    for source in derivation.sources:
        rows &= ~people.fillable(source)
    people.inherit(derivation.target, derivation.sources, rows, "impossible")


def _routes(*, for_everyone: bool = False) -> list[tuple[str, tuple[str, ...]]]:
    """Each variable that can be worked out, with its sources."""
    derivations = (derivation for derivation in DERIVATIONS if derivation.serves_everyone or not for_everyone)
    conversions = _CONVERSIONS if for_everyone else (*_CONVERSIONS, ("race", ("hispanic",)))
    return [*conversions, *((derivation.target, derivation.sources) for derivation in derivations)]


def with_sources(names: Iterable[str]) -> set[str]:
    """These variables, and all that they may be derived from."""
    reached = set(names)
    routes = _routes()
    while True:
        sources_of_reached = {source for target, sources in routes if target in reached for source in sources}
        if sources_of_reached <= reached:
            return reached
        reached |= sources_of_reached


def with_derivable(names: Iterable[str], *, for_everyone: bool = False) -> set[str]:
    """These variables, and all that may follow from them: for someone, or for everyone who has them."""
    reached = set(names)
    reached |= from_dates(reached)
    routes = _routes(for_everyone=for_everyone)
    while True:
        targets = {target for target, sources in routes if reached.issuperset(sources)}
        if targets <= reached:
            return reached
        reached |= targets
