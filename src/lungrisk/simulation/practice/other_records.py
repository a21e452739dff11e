"""Everything in the records but smoking: measurements, diseases, care, and the many events that do not matter."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.people.vocabulary import MALE, VARIABLES
from lungrisk.simulation.practice.coding import UNITS, Events, choose_codes, coded_events, codes_of, practice_codes
from lungrisk.simulation.practice.lives import TrueLives
from lungrisk.simulation.practice.visits import Visits

# Of those who have it, and are ever seen.
_SHARE_RECORDED = {
    "copd": 0.95,
    "emphysema": 0.9,
    "chronic_bronchitis": 0.9,
    "asthma": 0.95,
    "pneumonia": 0.9,
    "tuberculosis": 0.8,
    "diabetes": 0.98,
    "personal_cancer": 0.98,
    "asbestos": 0.3,
    "family_lung_cancer": 0.5,
}
_KILOGRAMS_A_POUND = 0.45359237


class Care(NamedTuple):
    """The day of each person's care that could put off screening, or infinity."""

    palliative: Floats
    chest_ct: Floats


def record_measurements(lives: TrueLives, attendance: Floats, random: np.random.Generator) -> Iterator[Events]:
    visits = Visits.draw(lives, 1.6 * attendance, random)
    years_before = (lives.index_day - visits.day) / DAYS_A_YEAR
    drift = random.normal(0, 0.01, years_before.size) * np.sqrt(np.abs(years_before))
    bmi = lives.people["bmi"][visits.person] * np.exp(drift)
    metres = np.where(lives.people["sex"][visits.person] == MALE, 1.76, 1.62)
    kilograms = bmi * metres**2

    has_bmi = visits.by_chance(0.7)
    has_unit = visits.by_chance(0.9)
    is_weighed = ~has_bmi | visits.by_chance(0.5)
    is_in_pounds = has_unit & visits.by_chance(0.1)
    is_measured = ~has_bmi | visits.by_chance(0.2)
    is_in_metres = visits.by_chance(0.3)
    yield visits.events("bmi", has_bmi & has_unit, bmi.round(1), "kg/m2")
    yield visits.events("bmi", has_bmi & ~has_unit, bmi.round(1))
    yield visits.events("weight", is_weighed & has_unit & ~is_in_pounds, kilograms.round(1), "kg")
    yield visits.events("weight", is_weighed & is_in_pounds, (kilograms / _KILOGRAMS_A_POUND).round(), "[lb_av]")
    yield visits.events("weight", is_weighed & ~has_unit, kilograms.round(1))
    yield visits.events("height", is_measured & is_in_metres, metres, "m")
    yield visits.events("height", is_measured & ~is_in_metres, 100 * metres, "cm")


def record_history(lives: TrueLives, is_seen: Bools, random: np.random.Generator) -> Iterator[Events]:
    """Diseases and ethnicity, on some day by the index date."""
    people = lives.people
    recorded = {
        disease: (people[disease] == 1) & (random.random(people.size) < share)
        for disease, share in _SHARE_RECORDED.items()
    }
    recorded["personal_cancer"] &= people["prior_lung_cancer"] == 0
    has_ethnicity = random.random(people.size) < 0.75
    for number, level in enumerate(VARIABLES["ethnicity"].levels):
        recorded[f"ethnicity {level}"] = has_ethnicity & (people["ethnicity"] == number)
    last_day = np.minimum(lives.last_day, lives.index_day)
    for kind, is_recorded in recorded.items():
        person = np.flatnonzero(is_recorded & is_seen)
        days = np.floor(random.uniform(lives.registered[person], last_day[person]))
        yield Visits.on_days(lives, person, days, random).events(kind, np.ones(person.size, bool))


def draw_care(lives: TrueLives, is_seen: Bools, random: np.random.Generator) -> Care:
    def in_the_last_three_years(share_at_70: float) -> Floats:
        size = lives.ids.size
        day = np.floor(lives.index_day - random.uniform(0, 3 * DAYS_A_YEAR, size))
        has_it = random.random(size) < share_at_70 * (lives.people["age"] / 70) ** 3
        return np.where(has_it & is_seen & (day <= lives.last_day), day, np.inf)

    return Care(palliative=in_the_last_three_years(0.015), chest_ct=in_the_last_three_years(0.1))


def record_care(lives: TrueLives, care: Care, random: np.random.Generator) -> Iterator[Events]:
    """These, and lung cancer, are always recorded on the day."""
    for kind, days in {**care._asdict(), "lung_cancer": lives.lung_cancer}.items():
        happens = np.isfinite(days)
        yield coded_events(lives.ids[happens], days[happens], choose_codes(kind, days[happens], random))


def record_unrelated(lives: TrueLives, attendance: Floats, count: int, random: np.random.Generator) -> Events:
    """Events that must change nothing, though a few have codes that resemble those that matter."""
    if not attendance.any():
        return coded_events(lives.ids[:0], lives.born[:0], lives.ids[:0])
    person = np.repeat(np.arange(attendance.size), random.multinomial(count, attendance / attendance.sum()))
    days = np.floor(random.uniform(lives.registered[person], lives.last_day[person]))
    codes = random.choice(codes_of("unrelated"), count)
    look_alikes = np.flatnonzero(random.random(count) < 0.005)
    codes[look_alikes] = random.choice(codes_of("look-alike"), look_alikes.size)

    table = practice_codes()
    values = table["mean"].to_numpy()[codes] + table["sd"].to_numpy()[codes] * random.standard_normal(count)
    scale = np.where(table["mean"].to_numpy() < 20, 10, 1)[codes]
    events = coded_events(lives.ids[person], days, codes, value=np.round(values * scale) / scale)
    events["unit"] = np.array([UNITS.index(unit) for unit in table["unit"]])[codes]
    return events
