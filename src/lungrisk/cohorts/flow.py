"""The steps from everyone in a file to the people studied, and what became of those."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

import numpy as np

from lungrisk.arrays import Bools
from lungrisk.people.reasons import Reason


class Stage(Enum):
    IN_ALL = "in all"
    STUDIED = "studied"
    CASES = "cases by the horizon"
    DIED = "died of another cause by the horizon"
    CENSORED = "censored before the horizon"
    FOLLOWED = "followed to the horizon"
    # In developing a model.
    IN_FILE = "in the file"
    HELD_OUT = "held out"
    TRAINED_ON = "trained on"
    # In a plan.
    IN_POPULATION = "in the population"


class LeftOut(Enum):
    FAILS_WHERE = "not meeting --where"
    WHERE_UNKNOWN = "not known to meet it"
    OUTSIDE_SURVEY = "no weight, stratum or cluster"
    EARLIER_LUNG_CANCER = "had lung cancer before"
    DIED_OR_LEFT = "had died or left by the start"
    OUTSIDE_AGES = "not {}"
    NEVER_SMOKED = "never smoked"
    SMOKING_UNKNOWN = "smoking status unknown"
    CASE_IN_LAG = "had the outcome during the lag"
    GONE_IN_LAG = "died or left during the lag"
    NOT_SCORED = "not scored by every model"
    OUTCOME_UNKNOWN = "outcome or follow-up time unknown or impossible"
    # In developing a model.
    HOLDOUT_UNKNOWN = "not known whether held out"
    IMPOSSIBLE_VALUE = "{!s}"
    UNDER_18 = "under 18"
    NOT_A_SMOKER = "never smoked, or not known to have"
    NO_VALUE = "no value of {}"
    OUTSIDE_BASE_MODEL = "{}"
    NO_BASE_RESULT = "no result of {}"
    # In a plan.
    EXCLUDED = "dead, or excluded from screening"
    AGE_UNKNOWN = "not known to be of those ages"
    NOT_VALUED = "no estimate of benefit"


@dataclass(frozen=True)
class Step:
    kind: Stage | LeftOut
    # What fills the gap in its words, such as "aged 55-74".
    about: str | Reason = ""

    @property
    def leaves_out(self) -> bool:
        return isinstance(self.kind, LeftOut)

    @property
    def words(self) -> str:
        return str(self.kind.value).format(self.about)

    def __str__(self) -> str:
        return f"left out: {self.words}" if self.leaves_out else self.words


def leave_out(size: int, steps: Mapping[Step, Bools]) -> tuple[Bools, dict[Step, Bools]]:
    """Who remains, and who goes at each step that takes anyone. Each person goes at the first that applies."""
    remaining = np.ones(size, dtype=bool)
    left_out = {}
    for step, applies in steps.items():
        going = remaining & applies
        if going.any():
            left_out[step] = going
            remaining = remaining & ~applies
    return remaining, left_out
