"""One set of people, one outcome and one horizon: what every analysis starts from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from itertools import count
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from lungrisk import stats
from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.cohorts.follow_up import FollowUp
from lungrisk.cohorts.sample import Sample
from lungrisk.criteria.rules import Rule
from lungrisk.models.model import ModelAt
from lungrisk.results.metric import Kind
from lungrisk.results.table import ALL, Estimates, ResultRow, checked_results
from lungrisk.stats.outcome import exit_order
from lungrisk.validation.design import StudyDesign

# Is told what is being resampled, the resamples done and their number.
OnResample = Callable[[str, int, int], None]
# The statistics of a risk with no more values than this can be solved for the cases at each value.
_FEW_VALUES = 4


class Obstacle(Enum):
    """Why some people cannot be studied at a horizon."""

    NO_TIMES = "the file has no follow-up times"
    TOO_FEW_FOLLOWED = "too few were followed that long"
    GROUP_NOT_FOLLOWED = "too few in a group of --censoring-by were followed that long"
    NO_EVENTS = "there was no event by then"


@dataclass(frozen=True, kw_only=True)
class Comparison:
    design: StudyDesign
    sample: Sample
    # The outcome's name; None where there is none.
    event: str | None
    horizon: float
    models: tuple[ModelAt, ...]
    rules: tuple[Rule, ...]
    subgroup: str = ALL
    # The conditions that keep a pasted rule to these people.
    population_conditions: tuple[str, ...] = ()
    # By result column, the values of each risk that has only a few.
    few_values: tuple[tuple[str, Floats], ...] = ()
    on_resample: OnResample | None = None

    @cached_property
    def follow_up(self) -> FollowUp:
        return self.sample.follow_up(str(self.event))

    @cached_property
    def outcome(self) -> stats.Outcome:
        return self.follow_up.at(self.horizon, self.design.method, self.sample.survey, self.sample.censoring_groups)

    @property
    def events(self) -> int:
        return 0 if self.event is None else self.outcome.events

    def ready_for_analysis(self) -> "Comparison":
        """The same people, in the order in which their statistics are quickest."""
        if self.event is None:
            return self
        follow_up = self.sample.follow_up(self.event)
        is_censored = (follow_up.event == 0) & ~(follow_up.other_death & (self.design.method == "aj"))
        order = slice(None) if follow_up.time is None else exit_order(follow_up.time, is_censored)
        sample = self.sample.in_order(order)
        values = ((model.column, _values_if_few(sample.risk(model.column))) for model in self.models)
        return replace(self, sample=sample, few_values=tuple(pair for pair in values if pair[1].size))

    def at(self, horizon: float) -> "Comparison":
        return self if horizon == self.horizon else replace(self, horizon=horizon)

    def among(self, rows: Bools, subgroup: str | None = None) -> "Comparison":
        """Censoring is estimated anew for a subset."""
        if rows.all() and subgroup is None:
            return self
        return replace(self, sample=self.sample.take(rows), subgroup=subgroup or self.subgroup)

    def without_resampling(self) -> "Comparison":
        return replace(self, design=replace(self.design, resamples=0))

    @cached_property
    def is_followed(self) -> bool:
        """Whether the outcome at this horizon can be estimated at all."""
        if self.follow_up.time is None and self.horizon != self.design.horizon:
            return False
        return self.sample.size > 0 and self.follow_up.reaches(self.horizon) and self.unfollowed_group is None

    @cached_property
    def unfollowed_group(self) -> int | None:
        """Of `--censoring-by`."""
        groups = self.sample.censoring_groups
        return None if groups is None else self.follow_up.unfollowed_group(groups, self.horizon, self.design.method)

    def obstacle(self) -> Obstacle | None:
        if not self.is_followed:
            if self.follow_up.time is None:
                return Obstacle.NO_TIMES
            is_one_group = self.unfollowed_group is not None and self.follow_up.reaches(self.horizon)
            return Obstacle.GROUP_NOT_FOLLOWED if is_one_group else Obstacle.TOO_FEW_FOLLOWED
        return None if self.outcome.events else Obstacle.NO_EVENTS

    def row(
        self, model: str | None, estimates: Estimates, versus: str | None = None, /, *, within: str = "", **details: Any
    ) -> ResultRow:
        """`within` names a part of these people, such as `risk_group=3`."""
        results = checked_results(estimates)
        if cells := tuple(size for column in (model, versus) for size in self._cells_by_value.get(column, ())):
            for metric in results:
                if metric.kind is Kind.STATISTIC:
                    results[metric] = replace(results[metric], describes=(*results[metric].describes, *cells))
        subgroup = self.subgroup
        if within:
            subgroup = within if subgroup == ALL else f"{subgroup}, {within}"
        horizon = None if self.event is None else self.horizon
        return ResultRow(
            model=model, versus=versus, subgroup=subgroup, horizon=horizon, details=details, results=results
        )

    @cached_property
    def _cells_by_value(self) -> dict[str | None, list[int]]:
        """For each risk with few values: the cases and the others at each value."""
        cells: dict[str | None, list[int]] = {}
        for column, values in self.few_values:
            risk, is_case = self.sample.risk(column), self.follow_up.is_case(self.horizon)
            cells[column] = [int(((risk == value) & rows).sum()) for value in values for rows in (is_case, ~is_case)]
        return cells

    def number(self, value: SupportsFloat) -> stats.Estimate:
        """A number about these people that has no interval."""
        return stats.Estimate(float(value), n=self.sample.size, events=self.events)

    def progress_counter(self, what: str, total: int) -> Callable[[], None]:
        """To be called once for each resample."""
        done = count(1)
        return lambda: self.on_resample(what, min(next(done), total), total) if self.on_resample else None

    def bootstrap(self, what: str, statistic: Callable[[Indices, stats.Outcome], ArrayLike]) -> Floats:
        """Every model meets the same resamples, so their differences are paired."""
        count_resample = self.progress_counter(what, self.design.resamples)

        def counted(rows: Indices, outcome: stats.Outcome) -> ArrayLike:
            count_resample()
            return statistic(rows, outcome)

        return stats.bootstrap(counted, self.outcome, self.design.resamples, self.design.seed)


def _values_if_few(risk: Floats) -> Floats:
    # The first people nearly always show that there are many, which spares a sort of them all.
    for some in (risk[:100], risk):
        if (values := np.unique(some)).size > _FEW_VALUES:
            return values[:0]
    return values
