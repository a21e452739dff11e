"""From values as they were read to people as they are on the day of assessment."""

from collections.abc import Mapping

import numpy as np

from lungrisk.arrays import Bools, Floats, anyone
from lungrisk.people import timing
from lungrisk.people.annotations import RECORDED_ON
from lungrisk.people.batch import People
from lungrisk.people.checks import reject_contradictions, reject_not_allowed
from lungrisk.people.derivation import derive
from lungrisk.people.exclusions import EXCLUSIONS, PastEvents, mark_exclusions
from lungrisk.people.follow_up import settle_partial_date
from lungrisk.people.placeholders import doubt_old_pack_years, doubt_outgrown_totals, doubt_zeros
from lungrisk.people.ranges import fill_from_closed_ranges, take_range_columns
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CURRENT, FORMER, NEVER, OTHER_FORMS, VARIABLES, code

_EVER_SMOKED_CONTRADICTS = Reason(ReasonKind.CONTRADICTION, value="ever_smoked contradicts smoking_status")


def check_and_derive(
    people: People,
    variables: Mapping[str, Variable],
    as_of: Floats | float | None,
    events: PastEvents,
    *,
    imputes: bool = False,
) -> None:
    """As of baseline_date; then move on to `as_of`. `variables` are those that were read."""
    forms = [name for name in OTHER_FORMS if variables.get(name) == VARIABLES[name]]
    if as_of is not None and people.has("baseline_date"):
        people.values[RECORDED_ON] = people["baseline_date"]
    mark_exclusions(people, events, as_of)
    reject_not_allowed(people, variables.values())
    take_range_columns(people, variables)
    doubt_outgrown_totals(people, imputes=imputes)
    for exclusion in EXCLUSIONS:
        settle_partial_date(people, exclusion.date, as_of)

    elapsed = None
    if as_of is not None and (people.has("baseline_date") or people.has("age", "birth_date")):
        elapsed = _start_from_the_record(people, as_of)
    elif as_of is not None:
        people.values["baseline_date"] = np.full(people.size, as_of)
    if people.has("birth_date", "baseline_date"):
        timing.age_from_birth_date(people)
    if "quit_date" in forms and people.has("baseline_date"):
        timing.quit_years_from_date(people)
    if "quit_age" in forms:
        timing.spans_from_quit_age(people)
    if "hispanic" in forms:
        people.forget_remarks("race", people["hispanic"] == 1)
        people.fill("race", code("race", "hispanic"), people["hispanic"] == 1)
    _narrow_the_status(people, has_ever_smoked="ever_smoked" in forms)
    fill_from_closed_ranges(people)
    reject_contradictions(people)
    doubt_zeros(people)
    doubt_old_pack_years(people)
    derive(people)
    if as_of is not None and elapsed is not None:
        _move_on(people, as_of, *elapsed, has_quit_date="quit_date" in forms)


def _start_from_the_record(people: People, as_of: Floats | float) -> tuple[Floats, timing.Ends]:
    """The years from each record to `as_of`. One with no date is taken to be of that day, unless its age is stale."""
    years, (least, most) = timing.years_since_record(people, as_of)
    is_undated = people.unknown("baseline_date")
    people.forget_remarks("baseline_date", is_undated)
    people.fill("baseline_date", as_of, is_undated)
    if people.has("age", "birth_date"):
        behind = timing.years_between(people["birth_date"], people["baseline_date"]) - people["age"]
        is_stale = is_undated & (behind >= 2) & (behind < VARIABLES["age"].high - people["age"])
        most = np.where(is_stale & ~people.marked("age", "capped"), np.maximum(most, behind), most)
    return years, (least, most)


def _move_on(people: People, as_of: Floats | float, years: Floats, ends: timing.Ends, *, has_quit_date: bool) -> None:
    least, most = ends
    has_moved = (least != 0) | (most != 0)
    people.values["baseline_date"] = np.full(people.size, as_of)
    if not anyone(has_moved):
        return
    timing.move_age_on(people, years, ends)
    timing.move_smoking_on(people, years, ends)
    # A date gives the span more exactly than moving it on does.
    if people.has("birth_date"):
        is_dated = _clear_if_dated(people, "age", "birth_date", as_of, has_moved)
        timing.age_from_birth_date(people, is_dated)
    if has_quit_date and people.has("quit_date"):
        has_quit = has_moved & (people["smoking_status"] != CURRENT)
        is_dated = _clear_if_dated(people, "quit_years", "quit_date", as_of, has_quit)
        timing.quit_years_from_date(people, is_dated)
    reject_contradictions(people, involving="baseline_date")


def _clear_if_dated(people: People, name: str, date: str, as_of: Floats | float, among: Bools) -> Bools:
    """Make a span of years unknown where that date can give it again. Returns those rows."""
    rows = among & (people.low(date) <= as_of) & ~people.marked(name, "impossible")
    people.fill(name, np.nan, rows)
    people.drop_range(name, rows)
    people.forget_remarks(name, rows, but="converted")
    return rows


def _narrow_the_status(people: People, *, has_ever_smoked: bool) -> None:
    name = "smoking_status"
    if has_ever_smoked:
        ever = people["ever_smoked"]
        people.values.setdefault(name, people[name])
        disagree = ((ever == 1) & (people.high(name) == NEVER)) | ((ever == 0) & (people.low(name) > NEVER))
        people.reject([name, "ever_smoked"], _EVER_SMOKED_CONTRADICTS, disagree)
        people.narrow(name, FORMER, CURRENT, (ever == 1) & people.fillable(name))
        people.narrow(name, NEVER, NEVER, (ever == 0) & people.fillable(name))
        people.fill("ever_smoked", np.minimum(people[name], 1), people.fillable("ever_smoked") & ~people.unknown(name))
    if name in people.ranges:
        signs = ("cigarettes_per_day", "smoking_years", "pack_years", "quit_years", "smoking_start_age")
        has_smoked = np.any([people.low(sign) > 0 for sign in signs], axis=0)
        people.narrow(name, FORMER, CURRENT, has_smoked & people.has_range(name))
        people.narrow(name, FORMER, FORMER, (people.low("quit_years") > 0) & people.has_range(name))
    if "quit_years" in people.ranges:
        # A record of "current" that is too old to be sure of.
        may_have_quit = people.has_range("quit_years") & ~(people.high("quit_years") <= 0)
        people.set_range(name, FORMER, CURRENT, may_have_quit & (people[name] == CURRENT))
