"""Who is studied: the populations of a cohort, and the steps from its people to those of one analysis."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lungrisk.arrays import Bools
from lungrisk.cohorts.cohort import EVER_SMOKERS, EVERYONE
from lungrisk.cohorts.flow import LeftOut, Step, leave_out
from lungrisk.cohorts.groups import levels_of
from lungrisk.cohorts.sample import Sample
from lungrisk.models.application import limits_of
from lungrisk.models.conditions import Outside
from lungrisk.models.model import ModelAt
from lungrisk.people.vocabulary import NEVER, outcome_name
from lungrisk.scoring.model_set import SHARE_FOR_A_DEFAULT
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.lag import after_lag, left_out_by_lag
from lungrisk.wording import SentenceWithCounts, listed, people_count, years


class NotStudied(Exception):
    """One population and outcome cannot be studied; others may be."""

    def __init__(self, why: str) -> None:
        super().__init__(why)
        self.why = why


@dataclass(frozen=True)
class Population:
    name: str
    # In words, such as "ever-smokers aged 55-74".
    who: str
    models: tuple[ModelAt, ...]
    # Who is not a member, by reason, in the order applied.
    outsiders: dict[Step, Bools]
    # None for the study's.
    horizon: float | None = None


@dataclass(frozen=True)
class StudiedPeople:
    """The people of one analysis, among those of their cohort."""

    population: Population
    cohort: Comparison
    # In the order applied; each person is counted once.
    left_out: dict[Step, Bools]
    is_member: Bools
    # The members whom every model can score, and whose outcome is known.
    is_studied: Bools
    comparison: Comparison


def _in_no_population(sample: Sample) -> dict[Step, Bools]:
    return {
        Step(LeftOut.OUTSIDE_SURVEY): ~sample.in_survey,
        Step(LeftOut.EARLIER_LUNG_CANCER): sample.cohort.had_lung_cancer[sample.rows],
        Step(LeftOut.DIED_OR_LEFT): sample.cohort.had_died_or_left[sample.rows],
    }


def _not_smokers(sample: Sample) -> dict[Step, Bools]:
    return {
        Step(LeftOut.NEVER_SMOKED): sample.smoking_status == NEVER,
        Step(LeftOut.SMOKING_UNKNOWN): np.isnan(sample.smoking_status),
    }


def _is_scored(sample: Sample, models: tuple[ModelAt, ...]) -> Bools:
    return np.asarray(np.all([~np.isnan(sample.risk(model.column)) for model in models], axis=0))


def whole_population(sample: Sample, models: tuple[ModelAt, ...]) -> Population:
    return Population(EVERYONE, "people", models, _in_no_population(sample))


def populations(sample: Sample, models: tuple[ModelAt, ...]) -> list[Population]:
    """The ever-smokers; and everyone, where some models can score more than those."""
    status = sample.smoking_status
    smokers = Population(EVER_SMOKERS, "ever-smokers", models, _in_no_population(sample) | _not_smokers(sample))
    everyone = whole_population(sample, tuple(model for model in models if model.model.scores_never_smokers))
    if not everyone.models:
        return [smokers]
    if not (status > NEVER).any():
        return [everyone]
    is_scored = _is_scored(sample, everyone.models)
    adds_never_smokers = (is_scored & (status == NEVER)).any()
    adds_unknowns = everyone.models == models and (is_scored & np.isnan(status)).any()
    return [smokers, everyone] if adds_never_smokers or adds_unknowns else [smokers]


def companion_of(reference: ModelAt, model: ModelAt) -> ModelAt:
    """The reference model at its rival's horizon, if it offers that."""
    is_offered = reference.is_risk and model.is_risk and reference.model.horizons.supports(model.horizon)
    return replace(reference, horizon=model.horizon) if is_offered else reference


def own_populations(sample: Sample, models: tuple[ModelAt, ...], reference: ModelAt | None) -> Iterator[Population]:
    """Each model among the people that it was made for, at its horizon, beside the reference model (Liao 2023)."""
    age = np.floor(sample.trait("age"))
    for model in models:
        if model.model.outcome is None:
            continue
        youngest, oldest = _ages_made_for(model)
        ages = f"aged {youngest:g}-{oldest:g}" if oldest < np.inf else f"aged {youngest:g} or more"
        outsiders = _in_no_population(sample)
        outsiders[Step(LeftOut.OUTSIDE_AGES, ages)] = ~((age >= youngest) & (age <= oldest))
        who = f"people {ages}"
        if not model.model.scores_never_smokers:
            outsiders |= _not_smokers(sample)
            who = f"ever-smokers {ages}"
        compared = [model]
        if reference is not None and (companion := companion_of(reference, model)).column != model.column:
            is_scored = _is_scored(sample, (model,)) & ~np.any([*outsiders.values()], axis=0)
            if (is_scored & _is_scored(sample, (companion,))).sum() >= SHARE_FOR_A_DEFAULT * is_scored.sum():
                compared.append(companion)
        horizon = model.horizon if model.is_risk else None
        yield Population(f"own_{model.column}", who, tuple(compared), outsiders, horizon)


def _ages_made_for(model: ModelAt) -> tuple[float, float]:
    conditions = (*limits_of(model.model), *model.model.cautions)
    ranges = [limit for limit in conditions if isinstance(limit, Outside) and limit.variable == "age"]
    return model.model.ages or (max(limit.low for limit in ranges), min(limit.high for limit in ranges))


def choose_people(cohort: Comparison, population: Population) -> StudiedPeople:
    """Raises NotStudied."""
    sample, steps = cohort.sample, dict(population.outsiders)
    if cohort.event is not None and cohort.design.lag:
        sample = after_lag(sample, population.models, cohort.design.lag)
        steps |= left_out_by_lag(sample.follow_up(cohort.event), cohort.design.lag)
    if cohort.event is not None:
        steps[Step(LeftOut.NOT_SCORED)] = ~_is_scored(sample, population.models)
        steps[Step(LeftOut.OUTCOME_UNKNOWN)] = ~sample.follow_up(cohort.event).known
    is_studied, left_out = leave_out(sample.size, steps)
    comparison = replace(
        cohort,
        sample=sample.take(is_studied),
        models=population.models,
        horizon=population.horizon or cohort.horizon,
        population_conditions=("smoking_status <> 'never'",) if Step(LeftOut.NEVER_SMOKED) in left_out else (),
    )
    if not comparison.sample.size:
        raise NotStudied(_nobody_left(cohort.event, population.who, left_out))
    if comparison.event is not None and (why := _why_outcome_is_unusable(comparison, comparison.event)):
        raise NotStudied(why)
    if comparison.event is not None and comparison.design.censoring_by:
        comparison = _with_censoring_groups(comparison)
    is_member = ~np.any(list(population.outsiders.values()), axis=0)
    # A copy holds none of the arrays that were worked out, which every analysis would otherwise keep to the end.
    return StudiedPeople(population, cohort, left_out, is_member, is_studied, replace(comparison))


def _with_censoring_groups(comparison: Comparison) -> Comparison:
    """A group is a combination of levels that someone has. Raises NotStudied."""
    sample, names = comparison.sample, comparison.design.censoring_by
    variables = [levels_of(sample, name) for name in names]
    groups = np.zeros(sample.size, dtype=np.intp)
    for levels in variables:
        level = np.argmax(list(levels.values()), axis=0)
        _, groups = np.unique(groups * len(levels) + level, return_inverse=True)
    grouped = replace(comparison, sample=sample.with_censoring_groups(groups))
    if grouped.unfollowed_group is None:
        return grouped
    member = np.argmax(groups == grouped.unfollowed_group)
    labels = [label for levels in variables for label, rows in levels.items() if rows[member]]
    rest = (
        f"are followed for {outcome_name(str(comparison.event))} as far as the horizon of {years(comparison.horizon)} "
        "to stand for those censored. Give --censoring-by fewer or broader groups, give a shorter --horizon, or leave "
        "that group out with --where."
    )
    # The label of a very small group could itself name someone.
    why = SentenceWithCounts(f"Too few people with {listed(labels)} {rest}", f"Too few people in one group {rest}")
    raise NotStudied(why)


def _nobody_left(event: str | None, who: str, left_out: dict[Step, Bools]) -> str:
    opening = f"No {who} are left for {outcome_name(event)}" if event else f"No {who} are left"
    reasons = "; ".join(f"{step.words} ({rows.sum():,})" for step, rows in left_out.items())
    cure = "Name fewer models with -m, or use --assume."
    return SentenceWithCounts(f"{opening}: {reasons}. {cure}", f"{opening}. {cure}")


def _why_outcome_is_unusable(comparison: Comparison, event: str) -> str | None:
    follow_up, what, horizon = comparison.follow_up, outcome_name(event), years(comparison.horizon)
    if not follow_up.event.any():
        cure = "Check that column, widen --where, or name another --outcome."
        return SentenceWithCounts(
            f"There are no events: {event} is 0 for all {people_count(comparison.sample.size)} studied. {cure}",
            f"There are no events: {event} is 0 for everyone studied. {cure}",
        )
    if follow_up.event.all():
        return (
            f"Everyone whose outcome and time are known has {event} = 1, so there is nobody to compare them "
            "with. Give the others a 0, not an empty cell, and the time for which they were followed."
        )
    if follow_up.time is None and comparison.horizon != comparison.design.horizon:
        return f"The file has no follow-up times, so it cannot show {what} within {horizon}."
    if not comparison.is_followed:
        followed = follow_up.followed(comparison.horizon)
        few = f"Only {followed} of {comparison.sample.size:,}, too few to stand for the rest, are"
        rest = f"followed for {what} as far as the horizon of {horizon}."
        cure = f"Give a --horizon of {follow_up.longest_horizon():g} or less."
        return SentenceWithCounts(f"{few if followed else 'Nobody is'} {rest} {cure}", f"Too few are {rest} {cure}")
    outcome = comparison.outcome
    if not outcome.events:
        return f"There are no events of {what} within {horizon}. Give a longer --horizon."
    if not outcome.weights[~outcome.is_case].any():
        return f"Everyone whose outcome is known has {what}, so there is nobody to compare them with."
    return None
