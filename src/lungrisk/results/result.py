"""One result, with the counts of people that it is made of.

A weighted total or a ratio does not show those counts, but anyone could work them out from its digits. So a result
carries them, and `--min-cell` works the result out again from rounded ones.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import SupportsFloat

from lungrisk.stats import Estimate


@dataclass(frozen=True)
class Share:
    """The result is in proportion to some people out of more: to their number if it is a count, or their share."""

    # Those people, and the people whom they are among. Heads, whatever their weights.
    heads: tuple[float, ...]
    # For a result that falls as the share rises, such as E/O.
    is_inverse: bool = False


@dataclass(frozen=True)
class Formula:
    """The result moves as this function of some counts does. Its sampling error comes from the first."""

    heads: tuple[float, ...]
    function: Callable[..., float]
    # Whether the first is one count less another. A small difference is no small group of people.
    is_difference: bool = False


@dataclass(frozen=True)
class Result:
    """An estimate, as a job reports it. NaN stands for whatever the data cannot give, or may not show."""

    estimate: float
    se: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    # The people and the cases seen: 0 where they are not given, and None where they are withheld.
    n: int | None = 0
    events: int | None = 0
    method: str = ""
    made_of: Share | Formula | None = None
    # The sizes of any further groups of people that the result would describe.
    describes: tuple[float, ...] = ()
    # The least and the most over the imputed sets, where it differs and has no interval.
    imputed_range: tuple[float, float] | None = None
    is_withheld: bool = False

    @property
    def whole_number(self) -> int | None:
        return None if math.isnan(self.estimate) else round(self.estimate)

    def has_events(self, fewest: int) -> bool:
        return self.events is not None and self.events >= fewest

    def as_estimate(self) -> Estimate:
        return Estimate(self.estimate, self.se, self.low, self.high, self.p, self.n or 0, self.events or 0, self.method)


NO_RESULT = Result(math.nan)


def as_result(
    estimate: Estimate | Result | SupportsFloat,
    made_of: Share | Formula | None = None,
    describes: tuple[float, ...] = (),
) -> Result:
    if isinstance(estimate, Result):
        return estimate
    if not isinstance(estimate, Estimate):
        estimate = Estimate(float(estimate))
    numbers = (estimate.estimate, estimate.se, estimate.low, estimate.high, estimate.p)
    return Result(*numbers, estimate.n, estimate.events, estimate.method, made_of, describes)


def of_share(estimate: Estimate | SupportsFloat, part: SupportsFloat, whole: SupportsFloat) -> Result:
    """A count of `part` people out of `whole`, or their share, with or without weights."""
    return as_result(estimate, Share((float(part), float(whole))))


def of_inverse_share(estimate: Estimate, part: SupportsFloat, whole: SupportsFloat) -> Result:
    return as_result(estimate, Share((float(part), float(whole)), is_inverse=True))


def of_formula(estimate: Estimate, function: Callable[..., float], *heads: SupportsFloat) -> Result:
    return as_result(estimate, Formula(tuple(map(float, heads)), function))


def of_difference(estimate: Estimate, function: Callable[..., float], *heads: SupportsFloat) -> Result:
    return as_result(estimate, Formula(tuple(map(float, heads)), function, is_difference=True))


def describing(estimate: Estimate | SupportsFloat, people: SupportsFloat) -> Result:
    """A statistic or a value of this many people, where the estimate does not give its `n`."""
    return as_result(estimate, describes=(float(people),))
