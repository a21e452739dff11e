"""The efficient frontier of costs against effects, by the rules of R's dampack."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

# Sums that should be equal may differ in the last bits.
_ROUNDING_ERROR = 1e-12


class Status(StrEnum):
    EFFICIENT = "efficient"
    DOMINATED = "dominated"
    EXTENDEDLY_DOMINATED = "extendedly_dominated"


@dataclass(frozen=True)
class Standing:
    """Strategies are known by their places in the lists given."""

    strategy: int
    status: Status
    # Added cost over added effect, from the efficient strategy before. The first has none.
    icer: float = math.nan
    versus: int | None = None
    # An earlier strategy with the same cost and effect.
    twin: int | None = None


def frontier(costs: Sequence[float], effects: Sequence[float]) -> list[Standing]:
    """In order of cost, then of falling effect, and then as given."""

    def icer(before: int, strategy: int) -> float:
        return (costs[strategy] - costs[before]) / (effects[strategy] - effects[before])

    order = sorted(range(len(costs)), key=lambda strategy: (costs[strategy], -effects[strategy]))
    standings = {}
    efficient: list[int] = []
    for place, strategy in enumerate(order):
        if efficient and not _exceeds(effects[strategy], effects[efficient[-1]]):
            point = costs[strategy], effects[strategy]
            twins = (earlier for earlier in order[:place] if (costs[earlier], effects[earlier]) == point)
            standings[strategy] = Standing(strategy, Status.DOMINATED, twin=next(twins, None))
            continue
        while len(efficient) > 1 and _exceeds(icer(*efficient[-2:]), icer(efficient[-1], strategy)):
            passed_over = efficient.pop()
            standings[passed_over] = Standing(passed_over, Status.EXTENDEDLY_DOMINATED)
        if efficient:
            standings[strategy] = Standing(strategy, Status.EFFICIENT, icer(efficient[-1], strategy), efficient[-1])
        else:
            standings[strategy] = Standing(strategy, Status.EFFICIENT)
        efficient.append(strategy)
    return [standings[strategy] for strategy in order]


def _exceeds(first: float, second: float) -> bool:
    return first > second and not math.isclose(first, second, rel_tol=_ROUNDING_ERROR)
