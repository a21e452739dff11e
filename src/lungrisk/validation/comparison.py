"""One set of people, one outcome and one horizon: what every analysis starts from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from operator import call
from typing import Any, SupportsFloat

from numpy.typing import ArrayLike

from lungrisk import stats
from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.follow_up import FollowUp
from lungrisk.cohorts.sample import Sample
from lungrisk.criteria.rules import Rule
from lungrisk.models.model import ModelAt
from lungrisk.stats.outcome import exit_order
from lungrisk.threads import Result, in_threads
from lungrisk.validation.disclosure import Ledger
from lungrisk.validation.findings import ALL, WITHHELD, Line, Results

# Is told what is being resampled, the resamples done and their number.
OnResample = Callable[[str, int, int], None]
_WORTH_THREADS = 50_000
TOO_SMALL = "it would reveal a count below --min-cell"


@dataclass(frozen=True, kw_only=True)
class Comparison:
    design: Design
    ledger: Ledger
    sample: Sample
    # None where there is no outcome.
    event: str | None
    horizon: float
    models: tuple[ModelAt, ...]
    rules: tuple[Rule, ...]
    subgroup: str = ALL
    # The condition that keeps a pasted rule to this population; empty if it needs none.
    population_condition: str = ""
    on_resample: OnResample | None = None

    @cached_property
    def follow_up(self) -> FollowUp:
        return self.sample.follow_up(str(self.event))

    @cached_property
    def outcome(self) -> stats.Outcome:
        return self.follow_up.at(self.horizon, self.design.method, self.sample.survey)

    def in_exit_order(self) -> "Comparison":
        """The same people, in the order in which their statistics are quickest."""
        it = self.sample.follow_up(str(self.event))
        is_censored = (it.event == 0) & ~(it.other_death & (self.design.method == "aj"))
        return replace(
            self, sample=self.sample.in_order(slice(None) if it.time is None else exit_order(it.time, is_censored))
        )

    def run(self, tasks: Sequence[Callable[[], Result]]) -> list[Result]:
        """What is withheld depends on the order, and so does the count of resamples that is shown."""
        is_serial = self.ledger.is_on or self.design.resamples or self.sample.size < _WORTH_THREADS
        return [it() for it in tasks] if is_serial else [*in_threads(call, tasks, ahead=len(tasks))]

    def at(self, horizon: float) -> "Comparison":
        return self if horizon == self.horizon else replace(self, horizon=horizon)

    def among(self, rows: Bools, subgroup: str | None = None) -> "Comparison":
        """Censoring is estimated anew for a subset."""
        if rows.all() and subgroup is None:
            return self
        return replace(self, sample=self.sample.take(rows), subgroup=subgroup or self.subgroup)

    @property
    def is_followed(self) -> bool:
        """Whether the outcome at this horizon can be estimated at all."""
        if self.follow_up.time is None and self.horizon != self.design.horizon:
            return False
        return self.sample.size > 0 and self.follow_up.reaches(self.horizon)

    def obstacle(self) -> str:
        """Why these people cannot be studied at this horizon; empty if they can."""
        if not self.is_followed:
            return (
                "the file has no follow-up times" if self.follow_up.time is None else "too few were followed that long"
            )
        if not self.outcome.events:
            return "there was no event by then"
        return "" if self.may_show(self.margins) else TOO_SMALL

    @property
    def margins(self) -> list[Bools]:
        """Everyone, and the cases and the others."""
        cases = [] if self.event is None else [self.follow_up.is_case(self.horizon)]
        return [self.sample.everyone, *cases, *(~it for it in cases)]

    def cells(self, selected: Bools) -> list[Bools]:
        """The sets of people that a selection's results count. Only `--min-cell` needs them."""
        return [whole & it for whole in self.margins[::-1] for it in (selected, ~selected)] if self.ledger.is_on else []

    def may_show(self, sets: Iterable[Bools]) -> bool:
        return self.ledger.allows(self.sample, sets)

    def shown(self, results: Results, sets: Iterable[Bools]) -> Results:
        return results if self.may_show(sets) else withheld(results)

    def line(self, model: str | None, results: Results, versus: str | None = None, /, **details: Any) -> Line:
        horizon = None if self.event is None else self.horizon
        return Line(
            model=model, versus=versus, subgroup=self.subgroup, horizon=horizon, details=details, results=results
        )

    def plain(self, value: SupportsFloat) -> stats.Estimate:
        """A number about these people that has no interval."""
        return stats.Estimate(float(value), n=self.sample.size, events=0 if self.event is None else self.outcome.events)

    def ticker(self, what: str, total: int) -> Callable[[], None]:
        done = count(1)
        return lambda: self.on_resample(what, min(next(done), total), total) if self.on_resample else None

    def bootstrap(self, what: str, statistic: Callable[[Indices, stats.Outcome], ArrayLike]) -> Floats:
        """Every model meets the same resamples, so their differences are paired."""
        tick = self.ticker(what, self.design.resamples)

        def counted(rows: Indices, outcome: stats.Outcome) -> ArrayLike:
            tick()
            return statistic(rows, outcome)

        return stats.bootstrap(counted, self.outcome, self.design.resamples, self.design.seed)


def withheld(results: Results) -> Results:
    return dict.fromkeys(results, WITHHELD)
