"""The steps from everyone in a file to the people studied, and what became of those."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

import numpy as np

from lungrisk.arrays import Bools


class Stage(Enum):
    IN_ALL = "in all"
    STUDIED = "studied"
    CASES = "cases by the horizon"
    DIED = "died of another cause by the horizon"
    CENSORED = "censored before the horizon"
    FOLLOWED = "followed to the horizon"


class LeftOut(Enum):
    FAILS_WHERE = "not meeting --where"
    WHERE_UNKNOWN = "not known to meet it"
    OUTSIDE_SURVEY = "no weight, stratum or cluster"
    EARLIER_LUNG_CANCER = "had lung cancer before"
    OUTSIDE_AGES = "not {}"
    NEVER_SMOKED = "never smoked"
    SMOKING_UNKNOWN = "smoking status unknown"
    NOT_SCORED = "not scored by every model"
    OUTCOME_UNKNOWN = "outcome or follow-up time unknown or impossible"


@dataclass(frozen=True)
class Step:
    kind: Stage | LeftOut
    # What fills the gap in its words, such as "aged 55-74".
    about: str = ""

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
    remaining, left_out = np.ones(size, dtype=bool), {}
    for step, applies in steps.items():
        if (going := remaining & applies).any():
            left_out[step] = going
            remaining = remaining & ~applies
    return remaining, left_out
