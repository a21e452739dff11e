"""The one route from records to people. Files, frames, Spark, `risk`, the calculator and HTTP all take it.

Only reading the cells differs between them. Nothing here or below imports Polars.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

from lungrisk.arrays import Floats
from lungrisk.people.answers import Answers, apply_answers
from lungrisk.people.assumptions import Assumption, assume
from lungrisk.people.batch import People
from lungrisk.people.derivation import with_derivable, with_sources
from lungrisk.people.exclusions import (
    EXCLUSIONS,
    FOLLOW_UP_TIMES,
    PastEvents,
    flag_the_excluded,
    is_cohort,
    undated_outcomes,
)
from lungrisk.people.follow_up import derive_follow_up
from lungrisk.people.preparation import check_and_derive
from lungrisk.people.variable import Variable

# Each of these dates gives a number of years, once there is a day to count to.
DATES_THAT_GIVE = {"birth_date": "age", "quit_date": "quit_years"}


@dataclass(frozen=True, kw_only=True)
class Preparation:
    """All that a person's values depend on, besides their own record."""

    # Those that were read.
    variables: Mapping[str, Variable]
    # Days since 1970.
    as_of: float | None
    censor_date: float | None = None
    past_events: PastEvents
    assumptions: tuple[Assumption, ...]
    # Whether gaps will be imputed.
    imputes: bool = False


def prepare_people(
    as_read: People,
    preparation: Preparation,
    where: Callable[[People], Floats] | None = None,
    answers: Iterable[Answers] = (),
) -> tuple[People, Floats | None]:
    """Check, derive, move on in time, take in answers, work out follow-up, filter and assume.

    Returns those whom `where` keeps, and its answer for everyone: 1, 0 or NaN.
    """
    people = as_read.copy()
    check_and_derive(
        people, preparation.variables, preparation.as_of, preparation.past_events, imputes=preparation.imputes
    )
    apply_answers(people, as_read, answers)
    derive_follow_up(people, preparation.censor_date)
    if preparation.past_events.sets_flags:
        flag_the_excluded(people)
    meets_where = None
    if where is not None:
        meets_where = where(people)
        people = people.take(meets_where == 1)
    assume(people, preparation.assumptions)
    return people, meets_where


def exclusion_variables(given: Collection[str], as_of: float | None) -> set[str]:
    """Those that can show a death or a lung cancer before the assessment, in records with these variables."""
    names = {name for exclusion in EXCLUSIONS for name in (exclusion.flag, exclusion.date)}
    names.update(undated_outcomes(given))
    if as_of is not None and "baseline_date" in given and is_cohort(given):
        names.update(FOLLOW_UP_TIMES, (exclusion.outcome for exclusion in EXCLUSIONS))
    return names


def variables_in_use(inputs: Collection[str], exclusions: Collection[str]) -> frozenset[str]:
    """Those that a result may rest on, whose columns are therefore checked closely."""
    return frozenset(with_sources({*inputs, *exclusions}))


def dates_without_a_day(given: Collection[str], in_use: Collection[str]) -> dict[str, str]:
    """The dates that cannot give their number of years, for want of a day of assessment; each with that variable."""
    dates = {date: name for date, name in DATES_THAT_GIVE.items() if date in given}
    derivable = with_derivable(given, for_everyone=True) if dates else set()
    return {date: name for date, name in dates.items() if name not in derivable and (name == "age" or name in in_use)}
