"""What is written down about smoking, and where that falls short of the truth.

Each flaw follows from how a record was made. None is found by reading the record back.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.people.vocabulary import CURRENT, FORMER, NEVER
from lungrisk.simulation.practice.coding import Dating, Events, codes_of
from lungrisk.simulation.practice.lives import SmokingHistories, TrueLives
from lungrisk.simulation.practice.visits import Visits

_BANDS = {"1-9": (1, 9), "10-19": (10, 19), "20-39": (20, 39), "40+": (40, np.inf)}


class Flaws(NamedTuple):
    """For each person, in their record up to the index date."""

    # It says something false that nothing else in it corrects.
    wrong_record: Bools
    # They stopped smoking, or started again, and no dated status says so.
    hidden_break: Bools
    # They changed how much they smoked, and it has only one of the amounts.
    hidden_amount: Bools
    # A date is partial, or a total or an age is in whole numbers.
    rounded: Bools


@dataclass(frozen=True, kw_only=True)
class _SmokingReview:
    """What is written at each visit at which smoking is asked about."""

    current: Bools
    former: Bools
    not_current: Bools
    never: Bools
    is_false: Bools
    dependence: Bools
    # The amount, in one of three forms.
    band: Bools
    cigarettes: Bools
    packs: Bools
    # The number of cigarettes, too many to be taken for packs, was typed in the box for packs.
    mistyped_packs: Bools
    pack_years: Bools
    smoking_years: Bools
    start_age: Bools
    quit_date: Bools
    # The day of the visit was entered as the quit date.
    misdated_quit: Bools


def record_smoking(lives: TrueLives, attendance: Floats, random: np.random.Generator) -> tuple[list[Events], Flaws]:
    has_smoked = lives.people["smoking_status"] != NEVER
    visits = Visits.draw(lives, attendance * np.where(has_smoked, 8, 3), random)
    smoking = lives.smoking.take(visits.person)
    review = _draw_review(visits, smoking)
    events = [*_status_events(visits, smoking, review), *_amount_events(visits, smoking, review)]
    return events, _flaws(visits, smoking, review)


def _draw_review(visits: Visits, smoking: SmokingHistories) -> _SmokingReview:
    status = smoking.status(visits.day)
    # The wrong code was picked, or the wrong patient.
    is_false = visits.by_chance(0.004)
    smokes = (status == CURRENT) & ~is_false
    has_stopped = (status == FORMER) & ~is_false
    wording = visits.random.random(status.size)
    former = has_stopped & (wording < 0.75)
    # Some who have stopped are called never-smokers.
    never = ((status == NEVER) & ~is_false & (wording < 0.8)) | (has_stopped & (wording > 0.93))
    current = smokes | (is_false & (status != CURRENT))

    gives_amount = (smokes & visits.by_chance(0.6)) | (former & visits.by_chance(0.35))
    form = visits.random.random(status.size)
    band = gives_amount & (former | (form < 0.7))
    packs = gives_amount & ~band & (form > 0.95)
    takes_history = (smokes | former) & visits.by_chance(0.07)
    quit_date = former & visits.by_chance(0.15)
    return _SmokingReview(
        current=current,
        former=former,
        not_current=~(current | former | never),
        never=never,
        is_false=is_false,
        dependence=smokes & visits.by_chance(0.05),
        band=band,
        cigarettes=gives_amount & ~band & ~packs,
        packs=packs,
        mistyped_packs=packs & (smoking.amount(visits.day) >= 10) & visits.by_chance(0.1),
        pack_years=takes_history & visits.by_chance(0.7),
        smoking_years=takes_history & visits.by_chance(0.6),
        start_age=takes_history & visits.by_chance(0.3),
        quit_date=quit_date,
        misdated_quit=quit_date & visits.by_chance(0.04),
    )


def _status_events(visits: Visits, smoking: SmokingHistories, review: _SmokingReview) -> Iterator[Events]:
    amount = smoking.amount(visits.day)
    for status, is_written in (("current", review.current), ("former", review.former)):
        yield _some_as_answers(visits.events(status, is_written & ~review.band), visits.random)
        for band, (low, high) in _BANDS.items():
            yield visits.events(f"{status} {band}", is_written & review.band & (low <= amount) & (amount <= high))
    yield visits.events("not_current", review.not_current)
    yield _some_as_answers(visits.events("never", review.never), visits.random)
    yield visits.events("dependence", review.dependence)
    yield visits.events("cessation advice", review.current & visits.by_chance(0.2))


def _some_as_answers(statuses: Events, random: np.random.Generator) -> Events:
    """A form asks the question, and holds the status as its answer."""
    is_answer = random.random(statuses.size) < 0.05
    statuses["answer"][is_answer] = statuses["code"][is_answer]
    statuses["code"][is_answer] = codes_of("status question")[0]
    return statuses


def _amount_events(visits: Visits, smoking: SmokingHistories, review: _SmokingReview) -> Iterator[Events]:
    day = visits.day
    amount = smoking.amount(day)
    has_unit = visits.by_chance(0.7)
    yield visits.events("cigarettes_per_day", review.cigarettes & has_unit, amount, "/d")
    yield visits.events("cigarettes_per_day", review.cigarettes & ~has_unit, amount)
    yield visits.events("packs_per_day", review.packs, np.where(review.mistyped_packs, amount, amount / 20))

    # A form shows the last total, and it is often saved again unchanged.
    last_total = visits.latest(review.pack_years)
    is_copied = (last_total >= 0) & (review.current | review.former) & visits.by_chance(0.4)
    yield visits.events("pack_years", review.pack_years | is_copied, smoking.pack_years(day).round()[last_total])
    yield visits.events("smoking_years", review.smoking_years, smoking.years_smoked(day).round(), "a")
    start_age = np.floor((smoking.start - visits.lives.born[visits.person]) / DAYS_A_YEAR)
    yield visits.events("smoking_start_age", review.start_age, start_age, "a")
    yield visits.events("quit_date", review.quit_date, np.where(review.misdated_quit, day, smoking.last_smoked(day)))


def _flaws(visits: Visits, smoking: SmokingHistories, review: _SmokingReview) -> Flaws:
    lives, day = visits.lives, visits.day
    is_dated = visits.dating != Dating.NONE
    has_status = visits.ever(is_dated)
    has_smoked = lives.people["smoking_status"] != NEVER
    is_only_denied = has_smoked & visits.ever(review.never) & ~visits.ever(review.current | review.former)

    shows_break = visits.ever(is_dated & smoking.is_on_break(day))
    shows_relapse = visits.ever(is_dated & (smoking.relapse <= day) & (day < smoking.quit))
    hides_break = np.isfinite(lives.smoking.pause) & has_status & ~(shows_break & shows_relapse)
    has_quit = lives.smoking.quit <= lives.index_day
    hides_quit = has_quit & visits.ever(review.current) & ~visits.ever(is_dated & (smoking.quit <= day))

    gives_amount = is_dated & (review.band | review.cigarettes | review.packs) & ~review.mistyped_packs
    is_first_amount = smoking.last_smoked(day) < smoking.change
    shows_one_amount = visits.ever(gives_amount & is_first_amount) != visits.ever(gives_amount & ~is_first_amount)
    is_partly_dated = is_dated & (visits.dating != Dating.DAY)
    return Flaws(
        wrong_record=visits.ever(review.is_false | review.misdated_quit) | is_only_denied,
        hidden_break=hides_break | hides_quit,
        hidden_amount=np.isfinite(lives.smoking.change) & shows_one_amount,
        rounded=visits.ever(is_partly_dated | review.pack_years | review.smoking_years | review.start_age),
    )
