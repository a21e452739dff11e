"""What really happened to the people of the practice, whatever their records say. Days count from 1970."""

from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.people.batch import People
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.people.vocabulary import CURRENT, FORMER, NEVER, VARIABLES, code
from lungrisk.simulation.cohort import Simulation
from lungrisk.simulation.events import Hazards, built_in_hazard
from lungrisk.simulation.population import Sampler, draw_people

# Shares of those who have smoked.
_TAKE_A_BREAK = 0.15
_CHANGE_THEIR_AMOUNT = 0.15
# Shares of everyone, by the index date.
_HAVE_DIED = 0.01
_HAVE_LEFT = 0.03


@dataclass(frozen=True)
class SmokingHistories:
    """From `start` to `quit`, but for a break from `pause` to `relapse`. What never happens is on day infinity."""

    start: Floats
    pause: Floats
    relapse: Floats
    quit: Floats
    # The cigarettes a day change from the first amount to the last on the day `change`.
    change: Floats
    first_amount: Floats
    last_amount: Floats

    def take(self, rows: Indices) -> "SmokingHistories":
        return SmokingHistories(**{name: values[rows] for name, values in vars(self).items()})

    def is_on_break(self, day: Floats | float) -> Bools:
        return (self.pause <= day) & (day < self.relapse)

    def status(self, day: Floats | float) -> Floats:
        has_stopped = self.is_on_break(day) | (self.quit <= day)
        return np.select([day < self.start, has_stopped], [NEVER, FORMER], CURRENT).astype(float)

    def last_smoked(self, day: Floats | float) -> Floats:
        return np.where(self.is_on_break(day), self.pause, np.minimum(self.quit, day))

    def amount(self, day: Floats | float) -> Floats:
        """Cigarettes a day, when they last smoked."""
        return np.where(self.last_smoked(day) < self.change, self.first_amount, self.last_amount)

    def years_smoked(self, day: Floats | float) -> Floats:
        since_start = np.maximum(np.minimum(day, self.quit) - self.start, 0)
        on_break = np.maximum(np.minimum(day, self.relapse) - self.pause, 0)
        years: Floats = (since_start - on_break) / DAYS_A_YEAR
        return years

    def pack_years(self, day: Floats | float) -> Floats:
        before_change = self.years_smoked(np.minimum(day, self.change))
        after_change = self.years_smoked(day) - before_change
        return (self.first_amount * before_change + self.last_amount * after_change) / 20


@dataclass(frozen=True, kw_only=True)
class TrueLives:
    ids: Indices
    index_day: float
    # The true values on the index date.
    people: People
    smoking: SmokingHistories
    hazards: Hazards
    born: Floats
    registered: Floats
    # Infinity for what is never seen to happen. Everyone either dies or leaves.
    lung_cancer: Floats
    died: Floats
    left: Floats
    died_of_lung_cancer: Bools

    @property
    def last_day(self) -> Floats:
        return np.minimum(self.died, self.left)


def draw_lives(simulation: Simulation, ids: Indices, index_day: float, random: np.random.Generator) -> TrueLives:
    # Separate streams keep the same people under another truth.
    for_people, for_outcomes = random.spawn(2)
    size = ids.size
    people = draw_people(Sampler(simulation.preset, for_people, for_people.standard_normal((4, size))))
    # The practice records ethnicity, from which race follows.
    if "ethnicity" in simulation.preset["absent"]:
        people.values["ethnicity"] = _nearest_ethnicity(people["race"])
    del people.values["race"]
    # Not within days of a birthday, where years of 365.25 days and the calendar could give different ages.
    born = np.round(index_day - (people["age"] + for_people.uniform(0.01, 0.99, size)) * DAYS_A_YEAR)
    smoking = _smoking_histories(people, born, index_day, for_people)
    people.values |= _smoking_values(smoking, born, index_day)
    years_registered = np.minimum(for_people.uniform(4, 50, size), people["age"] - 12)

    past_day = np.floor(index_day - for_people.uniform(0, 3 * DAYS_A_YEAR, size))
    fate = for_people.random(size)
    has_died = fate < _HAVE_DIED
    has_left = fate > 1 - _HAVE_LEFT
    hazards = simulation.hazards(people)
    had_lung_cancer = (for_people.random(size) < 2 * built_in_hazard(people, simulation.preset, 1)[0]) & ~has_died
    earlier_diagnosis = past_day - np.floor(for_people.uniform(0, DAYS_A_YEAR, size))
    people.values["prior_lung_cancer"] = had_lung_cancer.astype(float)
    people.values["personal_cancer"] = np.maximum(people["personal_cancer"], had_lung_cancer)

    outcomes = hazards.draw_outcomes(simulation.preset, for_outcomes)
    is_followed = ~has_died & ~has_left
    diagnosis = index_day + np.ceil(outcomes["followup_years"] * DAYS_A_YEAR)
    last_day = np.where(is_followed, index_day + np.ceil(outcomes["death_followup_years"] * DAYS_A_YEAR), past_day)
    is_diagnosed = is_followed & (outcomes["lung_cancer"] == 1)
    dies = has_died | (is_followed & (outcomes["death"] == 1))
    return TrueLives(
        ids=ids,
        index_day=index_day,
        people=people,
        smoking=smoking,
        hazards=hazards,
        born=born,
        registered=np.floor(index_day - years_registered * DAYS_A_YEAR),
        lung_cancer=np.select([had_lung_cancer, is_diagnosed], [earlier_diagnosis, diagnosis], np.inf),
        died=np.where(dies, last_day, np.inf),
        left=np.where(dies, np.inf, last_day),
        died_of_lung_cancer=is_followed & (outcomes["lung_cancer_death"] == 1),
    )


def _nearest_ethnicity(races: Floats) -> Floats:
    """A US preset gives only race, so take the nearest of the UK's groups."""
    nearest = {"white": "white", "black": "black_african", "asian": "other_asian"}
    of_race = np.array([code("ethnicity", nearest.get(race, "other")) for race in VARIABLES["race"].levels])
    return np.asarray(of_race[races.astype(int)], dtype=float)


def _smoking_histories(people: People, born: Floats, index_day: float, random: np.random.Generator) -> SmokingHistories:
    """Spread the preset's whole years over days, and add breaks and changes of amount before the index date."""
    size = people.size
    status = people["smoking_status"]
    has_smoked = status != NEVER
    start = np.ceil(born + (people["smoking_start_age"] + random.uniform(0.01, 0.99, size)) * DAYS_A_YEAR)
    past_quit = np.ceil(index_day - (people["quit_years"] - random.uniform(0, 0.99, size)) * DAYS_A_YEAR)
    # Only the records see a later quit, which catches a reader who looks past the index date.
    later_quit = index_day + np.ceil(random.exponential(15 * DAYS_A_YEAR, size))
    quit_day = np.where(status == FORMER, past_quit, later_quit)
    span = np.minimum(quit_day, index_day) - start

    is_long = span > 5 * DAYS_A_YEAR
    has_break = is_long & (random.random(size) < _TAKE_A_BREAK)
    break_days = np.ceil(np.minimum(random.uniform(0.5, 8, size) * DAYS_A_YEAR, span / 3))
    pause = np.floor(start + (span - break_days) * random.uniform(0.3, 0.95, size))
    has_change = is_long & (random.random(size) < _CHANGE_THEIR_AMOUNT)
    change = np.floor(start + span * random.uniform(0.3, 0.95, size))
    amount = people["cigarettes_per_day"]
    # Most cut down.
    changed_amount = np.minimum(np.ceil(amount * np.where(random.random(size) < 0.7, 0.5, 1.5)), 100)
    has_change &= changed_amount != amount
    return SmokingHistories(
        start=np.where(has_smoked, start, np.inf),
        pause=np.where(has_break, pause, np.inf),
        relapse=np.where(has_break, pause + break_days, np.inf),
        quit=np.where(has_smoked, quit_day, np.inf),
        change=np.where(has_change, change, np.inf),
        first_amount=amount,
        last_amount=np.where(has_change, changed_amount, amount),
    )


def _smoking_values(smoking: SmokingHistories, born: Floats, day: float) -> dict[str, Floats]:
    years = smoking.years_smoked(day)
    pack_years = smoking.pack_years(day)
    average_amount = np.divide(20 * pack_years, years, out=np.zeros_like(years), where=years > 0)
    return {
        "smoking_start_age": np.where(years > 0, (smoking.start - born) / DAYS_A_YEAR, np.nan),
        "quit_years": (day - smoking.last_smoked(day)) / DAYS_A_YEAR,
        "smoking_years": years,
        "cigarettes_per_day": np.where(np.isfinite(smoking.change), average_amount, smoking.first_amount),
        "pack_years": pack_years,
    }
