"""Codes for a missing value among a user's own numbers, where only the other values show what is plausible."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from lungrisk.arrays import Floats
from lungrisk.people.ranges import RangeColumn
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import VARIABLES

_CODES = np.array(
    [
        *(-99999, -9999, -999, -888, -777, -99, -98, -88, -77, -9, -8, -7, -3, -1),
        *(9, 77, 88, 97, 98, 99, 99.9, 777, 888, 997, 998, 999, 999.9, 7777, 8888, 9997, 9998, 9999, 99999, 999999),
    ]
)
# So that 9 is a code beside 0, 1 and 2, but not beside 1 to 5.
_LEAST_DISTANCE = 7
# Fewer values than this say little of how far the real ones reach.
_ENOUGH_VALUES = 20


def is_own_number(variable: Variable) -> bool:
    """A column that only an expression reads has no description, and the expression says what its codes mean."""
    is_declared = variable.name in VARIABLES or isinstance(variable, RangeColumn)
    return variable.kind == "number" and bool(variable.description) and not is_declared


@dataclass
class OwnNumbers:
    """How often each usual code occurs in a column, and how far the other values reach."""

    codes: Counter[float] = field(default_factory=Counter)
    others: int = 0
    low: float = math.inf
    high: float = -math.inf
    has_fractions: bool = False

    def add(self, values: Floats) -> None:
        values = values[np.isfinite(values)]
        # 99.9 may have been stored in single precision.
        rounded = np.round(values, 4)
        is_code = np.isin(rounded, _CODES)
        codes, times = np.unique(rounded[is_code], return_counts=True)
        others = values[~is_code]
        self.absorb(
            OwnNumbers(
                Counter(dict(zip(codes.tolist(), times.tolist(), strict=True))),
                others.size,
                float(others.min(initial=math.inf)),
                float(others.max(initial=-math.inf)),
                bool((others != np.rint(others)).any()),
            )
        )

    def absorb(self, other: "OwnNumbers") -> None:
        self.codes.update(other.codes)
        self.others += other.others
        self.low = min(self.low, other.low)
        self.high = max(self.high, other.high)
        self.has_fractions |= other.has_fractions

    def heaps(self) -> list[float]:
        """The codes that stand far apart from the other values, if one of them is repeated enough to be no chance."""
        apart = [code for code in sorted(self.codes) if self.others and self._stands_apart(code)]
        most = max((self.codes[code] for code in apart), default=0)
        return apart if most >= 3 or (most == 2 and self.others < _ENOUGH_VALUES) else []

    def _stands_apart(self, code: float) -> bool:
        distance = max(code - self.high, self.low - code)
        if self.others < _ENOUGH_VALUES:
            return distance > max(_LEAST_DISTANCE, 5 * abs(self.low), 5 * abs(self.high))
        if code < 0 <= self.low:
            # Nothing else is negative. But -1 may be a step of a scale, as in -1, 0, 1, or one side of a contrast.
            is_a_step = not self.has_fractions and (self.low == 0 or self.low == self.high)
            return code < -1 or not is_a_step
        return distance >= max(_LEAST_DISTANCE, (self.high - self.low) / 2)
