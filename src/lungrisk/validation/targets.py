"""Which risks are judged at which horizon. Calibration and net benefit need a model's own outcome and horizon."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from lungrisk.people.vocabulary import outcome_name
from lungrisk.validation.comparison import Comparison, Obstacle
from lungrisk.wording import years

# For each result column that is judged: whether that outcome or horizon is not the one that the risk is for.
OffTarget = dict[str, bool]


@dataclass(frozen=True)
class Targets:
    by_horizon: dict[float, OffTarget]
    # By result column, why it is not judged.
    not_judged: dict[str, str]

    def within(self, comparison: Comparison) -> Iterator[tuple[Comparison, OffTarget]]:
        """The horizons at which these people can be judged."""
        for horizon, off_target in self.by_horizon.items():
            at_horizon = comparison.at(horizon)
            if not at_horizon.obstacle():
                yield at_horizon, off_target


def find_targets(comparison: Comparison) -> Targets:
    @cache
    def obstacle_at(horizon: float) -> Obstacle | None:
        return comparison.at(horizon).obstacle()

    targets, allows_off_target = Targets({}, {}), comparison.design.off_target
    for model in comparison.models:
        predicts = model.model.outcome or comparison.event
        is_other_outcome = predicts != comparison.event
        if not model.is_risk:
            targets.not_judged[model.column] = f"gives {model.model.scale.words}, not a risk"
            continue
        if is_other_outcome and not allows_off_target:
            targets.not_judged[model.column] = f"predicts {outcome_name(str(predicts))}"
            continue
        horizons = [model.horizon, comparison.horizon] if allows_off_target else [model.horizon]
        usable = [horizon for horizon in dict.fromkeys(horizons) if not obstacle_at(horizon)]
        for horizon in usable:
            targets.by_horizon.setdefault(horizon, {})[model.column] = is_other_outcome or horizon != model.horizon
        if not usable and (obstacle := obstacle_at(model.horizon)):
            targets.not_judged[model.column] = f"is for {years(model.horizon)}, and {obstacle.value}"
    return targets
