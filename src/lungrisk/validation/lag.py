"""A lag: the study of those who are free of the outcome, and still followed, some years after baseline.

Times and horizons still run from baseline. Nobody studied leaves before the lag ends, so an observed risk is
conditional on reaching it as it stands; only the predicted risks need to change.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.cohorts.flow import LeftOut, Step
from lungrisk.cohorts.follow_up import FollowUp, OutcomeColumns
from lungrisk.cohorts.sample import Sample
from lungrisk.errors import InputError, UsageError
from lungrisk.models.model import ModelAt
from lungrisk.scoring.planning import Planned
from lungrisk.validation.design import StudyDesign
from lungrisk.wording import years


def check_follow_up_options(
    table: str, design: StudyDesign, outcomes: Sequence[OutcomeColumns], models: Iterable[ModelAt]
) -> None:
    """Refuses a `--lag` or a `--censoring-by` that this study cannot have."""
    horizon = design.horizon
    if not 0 <= design.lag < horizon:
        raise UsageError(f"--lag must be 0 or more, and under the horizon of {years(horizon)}, not {design.lag:g}.")
    has_times = bool(outcomes) and all(outcome.time for outcome in outcomes)
    for option, is_given in {"--lag": design.lag, "--censoring-by": design.censoring_by}.items():
        if is_given and not has_times:
            raise InputError(f"{option} needs an outcome and its time, and {table} has no followup_years for one.")
    if design.censoring_by and design.method == "binary":
        raise UsageError("--method binary ignores censoring, so it cannot go with --censoring-by. Use aj or km.")
    for model in models:
        if model.is_risk and model.horizon <= design.lag:
            raise UsageError(
                f"{model.label} predicts nothing beyond a lag of {years(design.lag)}. Give a shorter --lag, or name "
                "models with a longer horizon with -m."
            )


def model_at_lag(model: ModelAt, lag: float) -> ModelAt | None:
    """None if it gives no risk by the end of the lag."""
    return replace(model, horizon=lag) if model.is_risk and model.model.horizons.supports(lag) else None


def with_models_at_lag(planned: Planned, lag: float) -> tuple[Planned, dict[str, ModelAt]]:
    """A plan that also scores each model at the lag, and so again in each imputed set; and those, by result column."""
    at_lag = filter(None, (model_at_lag(model, lag) for model in planned.plan.models))
    extras = {model.column: model for model in at_lag}
    return replace(planned, plan=replace(planned.plan, models=(*planned.plan.models, *extras.values()))), extras


def risk_after(by_horizon: Floats, by_lag: Floats) -> Floats:
    """(F(h) − F(lag)) / (1 − F(lag)). A risk of 1 by the lag stays 1."""
    later = np.divide(by_horizon - by_lag, 1 - by_lag, out=by_horizon.copy(), where=by_lag != 1)
    return np.asarray(np.clip(later, 0, 1))


def risk_at_constant_hazard(by_horizon: Floats, share_of_time: float) -> Floats:
    return 1 - (1 - by_horizon) ** share_of_time


def after_lag(sample: Sample, models: Iterable[ModelAt], lag: float) -> Sample:
    """With each risk from the end of the lag to the model's horizon. A score stays as it is."""
    risks, later = sample.cohort.risks, {}
    for model in models:
        if at_lag := model_at_lag(model, lag):
            later[model.column] = risk_after(risks[model.column], risks[at_lag.column])
        elif model.is_risk:
            later[model.column] = risk_at_constant_hazard(risks[model.column], 1 - lag / model.horizon)
    return sample.with_later_risks(later)


def left_out_by_lag(follow_up: FollowUp, lag: float) -> dict[Step, Bools]:
    ends_early = np.asarray(follow_up.time) <= lag
    return {
        Step(LeftOut.CASE_IN_LAG): ends_early & (follow_up.event == 1),
        Step(LeftOut.GONE_IN_LAG): ends_early & (follow_up.event == 0),
    }
