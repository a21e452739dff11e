"""Which columns say what happened, and when, for each outcome."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.lost_outcomes import OutcomeCounts, refuse_blank_non_cases, refuse_unequal_loss
from lungrisk.errors import InputError
from lungrisk.people.batch import People
from lungrisk.people.follow_up import died_or_left_before
from lungrisk.stats.outcome import Method

# Two times that mean the same day may have been rounded differently.
_SAME_TIME_YEARS = 1 / 365
FEWEST_FOLLOWED = 20
_MOST_STOOD_FOR = 10
USUAL_OUTCOMES = ("lung_cancer", "lung_cancer_death")
_DATES = {"lung_cancer": "lung_cancer_date", "lung_cancer_death": "death_date", "death": "death_date"}


@dataclass(frozen=True)
class FollowUp:
    """NaN where the event or its time is not known."""

    event: Floats
    time: Floats | None
    other_death: Bools
    # Of everyone who was read, so `take` leaves them behind.
    counts: OutcomeCounts = field(default_factory=OutcomeCounts)

    @staticmethod
    def joined(parts: "Sequence[FollowUp]") -> "FollowUp | None":
        """None if only some have times."""
        times = [part.time for part in parts if part.time is not None]
        if 0 < len(times) < len(parts):
            return None
        events = np.concatenate([part.event for part in parts])
        deaths = np.concatenate([part.other_death for part in parts])
        counts = sum((part.counts for part in parts), OutcomeCounts())
        return FollowUp(events, np.concatenate(times) if times else None, deaths, counts)

    def take(self, rows: Indices) -> "FollowUp":
        return FollowUp(self.event[rows], None if self.time is None else self.time[rows], self.other_death[rows])

    @property
    def known(self) -> Bools:
        return ~np.isnan(self.event if self.time is None else self.event + self.time)

    def is_case(self, horizon: float) -> Bools:
        rows: Bools = self.event == 1
        return rows if self.time is None else rows & (self.time <= horizon)

    def followed(self, horizon: float) -> int:
        """People still followed at the horizon."""
        return self.event.size if self.time is None else int(np.count_nonzero(self.time >= horizon))

    def reaches(self, horizon: float) -> bool:
        """A handful cannot stand for a censored multitude: one mistyped time would decide every result."""
        followed = self.followed(horizon)
        if self.time is None or followed >= FEWEST_FOLLOWED:
            return True
        censored = np.count_nonzero((self.time < horizon) & (self.event == 0) & ~self.other_death)
        return followed > 0 and bool(censored <= _MOST_STOOD_FOR * followed)

    def longest_horizon(self) -> float:
        """In tenths of a year."""
        tenths = np.unique(np.floor(np.sort(np.asarray(self.time))[-FEWEST_FOLLOWED:] * 10)) / 10
        return next((float(horizon) for horizon in tenths[::-1] if self.reaches(horizon)), 0.0)

    def unfollowed_group(self, groups: Floats, horizon: float, method: Method) -> int | None:
        """The first group in which too few are followed to the horizon to stand for those who are censored."""
        is_censored = (np.asarray(self.time) < horizon) & (self.event == 0)
        if method == "aj":
            is_censored &= ~self.other_death
        for group in np.unique(groups[is_censored]):
            if not self.take(np.flatnonzero(groups == group)).reaches(horizon):
                return int(group)
        return None

    def at(
        self, horizon: float, method: Method, survey: stats.Survey | None, censoring_groups: Floats | None = None
    ) -> stats.Outcome:
        if self.time is None:
            return stats.Outcome(self.event, survey=survey)
        return stats.Outcome(
            self.event,
            self.time,
            horizon=horizon,
            competing=self.other_death,
            method=method,
            survey=survey,
            censoring_groups=censoring_groups,
        )


@dataclass(frozen=True)
class OutcomeColumns:
    event: str
    time: str | None
    # The event's date, if the file has one.
    date: str | None = None

    @classmethod
    def find(cls, event: str, in_file: Collection[str]) -> "OutcomeColumns":
        """Without a time, if the file has none that belongs to this event."""
        time = next((name for name in _times_of(event, in_file) if name in in_file), None)
        date = _DATES.get(event)
        return cls(event, time, date if date in in_file else None)

    def read(self, people: People) -> FollowUp:
        follow_up = self._follow_up(people)
        is_gone = died_or_left_before(people)
        if is_gone.any():
            time = None if follow_up.time is None else np.where(is_gone, np.nan, follow_up.time)
            follow_up = replace(follow_up, event=np.where(is_gone, np.nan, follow_up.event), time=time)
        return replace(follow_up, counts=OutcomeCounts.among(people, self.event, follow_up.known))

    def refuse_unequal_loss(self, follow_up: FollowUp, table: str) -> None:
        """`follow_up` is that of a whole file, as it was read and joined."""
        refuse_unequal_loss(follow_up.counts, table, event=self.event, time=self.time, date=self.date)
        refuse_blank_non_cases(follow_up.event, follow_up.time, table, self.event)

    def _follow_up(self, people: People) -> FollowUp:
        died = (people["death"] == 1) | (people["lung_cancer_death"] == 1)
        if self.time is None:
            return FollowUp(people[self.event], None, died)
        time = people[self.time]
        # A death after this outcome's follow-up ended did not end it.
        died_later = people["death_followup_years"] > time + _SAME_TIME_YEARS
        # Whether such a non-case died or was censored is unknown, and so is their outcome.
        is_unclear = people.marked("death", "impossible") & (people[self.event] == 0) & ~died_later
        return FollowUp(np.where(is_unclear, np.nan, people[self.event]), time, died & ~died_later)


def _times_of(event: str, in_file: Collection[str]) -> list[str]:
    """The best first. Only in a file without diagnoses does one time serve every outcome."""
    times = ["followup_years", "death_followup_years"]
    if event in ("lung_cancer_death", "death"):
        times.reverse()
    return times[:1] if "lung_cancer" in in_file else times


def find_outcomes(table: str, in_file: Collection[str], design: Design) -> tuple[list[OutcomeColumns], list[str]]:
    """The outcomes that can be studied, and why any other that the file has cannot."""
    if absent := [name for name in design.outcomes if name not in in_file]:
        raise InputError(f"{table} has no column {absent[0]} for --outcome. Check its header.")
    has_times = "followup_years" in in_file or "death_followup_years" in in_file
    outcomes, problems = [], []
    for event in design.outcomes or [name for name in USUAL_OUTCOMES if name in in_file]:
        outcome = OutcomeColumns.find(event, in_file)
        if outcome.time is not None or (not has_times and design.method == "binary"):
            outcomes.append(outcome)
        elif has_times:
            problems.append(
                f"{event} needs a time of its own, because follow-up for diagnosis and for death "
                f"end apart. Add {_times_of(event, in_file)[0]}."
            )
        else:
            problems.append(
                f"{event} has no follow-up time. Add followup_years; or, if everyone was followed for exactly "
                "the horizon, use --method binary."
            )
    if problems and (design.outcomes or not outcomes):
        raise InputError(f"In {table}, {problems[0]}")
    return outcomes, problems
