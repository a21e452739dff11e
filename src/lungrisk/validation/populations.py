"""Who is studied: the populations of a cohort, and the steps from its people to those of one analysis."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools
from lungrisk.cohorts.cohort import EVER_SMOKERS, EVERYONE, NOT_SCORED, NOTED
from lungrisk.cohorts.sample import Sample
from lungrisk.models.application import limits_of
from lungrisk.models.conditions import Outside
from lungrisk.models.model import ModelAt
from lungrisk.people.vocabulary import NEVER, outcome_name
from lungrisk.scoring.model_set import SHARE_FOR_A_DEFAULT
from lungrisk.validation.comparison import TOO_SMALL, Comparison
from lungrisk.validation.description import FEWEST_DESCRIBED
from lungrisk.validation.findings import WITHHELD, Line
from lungrisk.wording import people_count, years

IN_ALL, STUDIED, CASES = "in all", "studied", "cases by the horizon"
DIED, CENSORED, FOLLOWED = (
    "died of another cause by the horizon",
    "censored before the horizon",
    "followed to the horizon",
)
_FEW_VALUES = 4
LEFT_OUT, NEVER_SMOKED, UNSCORED = "left out: ", "never smoked", "not scored by every model"
WHERE_UNKNOWN = "not known to meet it"


class NotStudied(Exception):
    """One population and outcome cannot be studied; others may be."""


@dataclass(frozen=True)
class Population:
    name: str
    who: str
    models: tuple[ModelAt, ...]
    # Who is not a member, by reason, in the order applied.
    outsiders: dict[str, Bools]
    # None for the study's.
    horizon: float | None = None


def _not_for_anyone(sample: Sample) -> dict[str, Bools]:
    earlier = sample.cohort.had_lung_cancer[sample.rows]
    return {"no weight, stratum or cluster": ~sample.in_survey, "had lung cancer before": earlier}


def _not_smokers(sample: Sample) -> dict[str, Bools]:
    return {NEVER_SMOKED: sample.smoking_status == NEVER, "smoking status unknown": np.isnan(sample.smoking_status)}


def whole_population(sample: Sample, models: tuple[ModelAt, ...]) -> Population:
    return Population(EVERYONE, "people", models, _not_for_anyone(sample))


def populations(sample: Sample, models: tuple[ModelAt, ...]) -> list[Population]:
    status = sample.smoking_status
    smokers = Population(EVER_SMOKERS, "ever-smokers", models, _not_for_anyone(sample) | _not_smokers(sample))
    everyone = whole_population(sample, tuple(it for it in models if it.model.scores_never_smokers))
    if not everyone.models:
        return [smokers]
    if not (status > NEVER).any():
        return [everyone]
    scored = np.all([~np.isnan(sample.risk(it.column)) for it in everyone.models], axis=0)
    adds_never_smokers = (scored & (status == NEVER)).any()
    adds_unknowns = everyone.models == models and (scored & np.isnan(status)).any()
    return [smokers, everyone] if adds_never_smokers or adds_unknowns else [smokers]


def companion_of(reference: ModelAt, model: ModelAt) -> ModelAt:
    """The reference model at its rival's horizon, if it offers that."""
    is_offered = reference.is_risk and model.is_risk and reference.model.horizons.supports(model.horizon)
    return replace(reference, horizon=model.horizon) if is_offered else reference


def own_populations(sample: Sample, models: tuple[ModelAt, ...], reference: ModelAt | None) -> Iterator[Population]:
    """Each model among the people that it was made for, at its horizon, beside the reference model (Liao 2023)."""
    age = np.floor(sample.trait("age"))
    for model in (it for it in models if it.model.outcome is not None):
        ranges = [
            it
            for it in (*limits_of(model.model), *model.model.cautions)
            if isinstance(it, Outside) and it.variable == "age"
        ]
        low, high = model.model.ages or (max(it.low for it in ranges), min(it.high for it in ranges))
        ages = f"aged {low:g}-{high:g}" if high < np.inf else f"aged {low:g} or more"
        outsiders = _not_for_anyone(sample) | {f"not {ages}": ~((age >= low) & (age <= high))}
        if not model.model.scores_never_smokers:
            outsiders |= _not_smokers(sample)
        compared = [model]
        if reference is not None and reference != model:
            companion = companion_of(reference, model)
            scored = ~np.any([*outsiders.values(), np.isnan(sample.risk(model.column))], axis=0)
            both = np.count_nonzero(scored & ~np.isnan(sample.risk(companion.column)))
            compared += [companion] * int(
                both >= SHARE_FOR_A_DEFAULT * scored.sum() and companion.column != model.column
            )
        who = f"{'people' if model.model.scores_never_smokers else 'ever-smokers'} {ages}"
        yield Population(
            f"own_{model.column}", who, tuple(compared), outsiders, model.horizon if model.is_risk else None
        )


@dataclass(frozen=True)
class Chosen:
    """The people of one analysis, among those of their cohort."""

    population: Population
    whole: Comparison
    # In the order applied; each person is counted once.
    left_out: dict[str, Bools]
    members: Bools
    studied: Bools
    comparison: Comparison


def choose(whole: Comparison, population: Population) -> Chosen:
    """Raises NotStudied."""
    sample, steps = whole.sample, dict(population.outsiders)
    if whole.event is not None:
        steps[UNSCORED] = np.any([np.isnan(sample.risk(model.column)) for model in population.models], axis=0)
        steps["outcome or follow-up time unknown or impossible"] = ~sample.follow_up(whole.event).known
    studied, left_out = sample.everyone, dict[str, Bools]()
    for reason, rows in steps.items():
        left_out |= {reason: studied & rows} if (studied & rows).any() else {}
        studied = studied & ~rows
    c = replace(
        whole,
        sample=sample.take(studied),
        models=population.models,
        horizon=population.horizon or whole.horizon,
        population_condition="smoking_status <> 'never' AND " * (NEVER_SMOKED in left_out),
    )
    problem = _problem(c, population.who, left_out)
    subject = f"The analysis of {outcome_name(c.event)} among the {population.who}" if c.event else "The cohort"
    if problem or not c.may_show(c.margins):
        # Any other reason would give counts away.
        is_safe = not c.ledger.is_on or problem.startswith(("Nobody is followed", "The file has no"))
        raise NotStudied(problem if is_safe else f"{subject} is withheld: too few people or cases, or {TOO_SMALL}.")
    if coarse := [it.column for it in c.models if c.ledger.is_on and c.event and _shows_its_cells(c, it)]:
        raise NotStudied(
            f"{subject} is withheld: {coarse[0]} has so few values that {TOO_SMALL}. Leave that model out."
        )
    members = ~np.any(list(population.outsiders.values()), axis=0)
    # A copy holds none of the arrays that were worked out, which every analysis would otherwise keep to the end.
    return Chosen(population, whole, left_out, members, studied, replace(c))


def _shows_its_cells(c: Comparison, model: ModelAt) -> bool:
    """The AUC and the calibration of a risk with very few values can be solved for its counts."""
    risk = c.sample.risk(model.column)
    values = np.unique(risk)
    return values.size <= _FEW_VALUES and not all(c.may_show(c.cells(risk == it)) for it in values)


def _problem(c: Comparison, who: str, left_out: dict[str, Bools]) -> str:
    if not c.sample.size:
        reasons = "; ".join(f"{reason} ({rows.sum():,})" for reason, rows in left_out.items())
        purpose = f" for {outcome_name(c.event)}" if c.event else ""
        return f"No {who} are left{purpose}: {reasons}. Name fewer models with -m, or use --assume."
    if c.event is None:
        return ""
    follow_up, what, horizon = c.follow_up, outcome_name(c.event), years(c.horizon)
    if not follow_up.event.any():
        return (
            f"There are no events: {c.event} is 0 for all {people_count(c.sample.size)} studied. "
            "Check that column, widen --where, or name another --outcome."
        )
    if follow_up.event.all():
        return (
            f"Everyone whose outcome and time are known has {c.event} = 1, so there is nobody to compare them "
            "with. Give the others a 0, not a gap, and the time for which they were followed."
        )
    if follow_up.time is None and c.horizon != c.design.horizon:
        return f"The file has no follow-up times, so it cannot show {what} within {horizon}."
    if not c.is_followed:
        followed = follow_up.followed(c.horizon)
        few = f"Only {followed} of {c.sample.size:,}, too few to stand for the rest, are" if followed else "Nobody is"
        return (
            f"{few} followed for {what} as far as the horizon of {horizon}. "
            f"Give a --horizon of {follow_up.longest_horizon():g} or less."
        )
    if not c.outcome.events:
        return f"There are no events of {what} within {horizon}. Give a longer --horizon."
    if not c.outcome.weights[~c.outcome.is_case].any():
        return f"Everyone whose outcome is known has {what}, so there is nobody to compare them with."
    return ""


def _step(name: str, people: float, is_shown: bool = True) -> Line:
    return Line(details={"step": name}, results={"people": stats.Estimate(float(people)) if is_shown else WITHHELD})


def flow(chosen: Chosen, filtered: Counter[str]) -> list[Line]:
    """`filtered` are the people whom `--where` left out before."""
    whole, c, ledger = chosen.whole, chosen.comparison, chosen.comparison.ledger
    allowed = ledger.allowed_levels(whole.sample, [whole.sample.everyone], {STUDIED: chosen.studied, **chosen.left_out})
    shows_filtered = not any(map(ledger.is_small, filtered.values()))
    lines = [_step(IN_ALL, whole.sample.size + filtered.total(), STUDIED in allowed and shows_filtered)]
    lines += [_step(LEFT_OUT + reason, people, shows_filtered) for reason, people in (+filtered).items()]
    lines += [_step(LEFT_OUT + reason, rows.sum(), reason in allowed) for reason, rows in chosen.left_out.items()]
    lines.append(_step(STUDIED, c.sample.size))
    if c.event is None:
        return lines
    is_case, time = c.outcome.is_case, c.follow_up.time
    fates = {}
    if time is not None:
        died = c.follow_up.other_death & (c.follow_up.event == 0) & (time <= c.horizon)
        fates = {
            DIED: died,
            CENSORED: ~is_case & ~died & (time < c.horizon),
            FOLLOWED: ~is_case & ~died & (time >= c.horizon),
        }
    allowed = ledger.allowed_levels(c.sample, [~is_case], fates)
    return [
        *lines,
        _step(CASES, is_case.sum()),
        *(_step(name, it.sum(), name in allowed) for name, it in fates.items()),
    ]


def totals(chosen: Chosen) -> Line:
    c, members = chosen.comparison, chosen.members
    results = chosen.whole.shown({"members": stats.Estimate(float(members.sum()))}, [members])
    if c.sample.survey is not None and c.design.weights:
        results["weighted_people"] = stats.number_selected(c.sample.everyone, c.sample.survey)
    if c.event is not None and c.follow_up.time is not None and c.sample.size >= FEWEST_DESCRIBED:
        results["median_follow_up"] = c.plain(np.median(c.follow_up.time))
    return Line(results=results)


def coverage(chosen: Chosen, *, with_reasons: bool) -> Iterator[Line]:
    """How far each model got among the members. A reason's count is withheld whole, since the reasons overlap."""
    whole = chosen.whole
    for model in chosen.population.models:
        unscored = np.isnan(whole.sample.risk(model.column))
        count = {"people": stats.Estimate(float(np.count_nonzero(unscored & chosen.members)))}
        results = whole.shown(count, [chosen.members & it for it in (unscored, ~unscored)])
        yield Line(model=model.column, details={"status": NOT_SCORED, "reason": None}, results=results)
        for status in (NOT_SCORED, NOTED) if with_reasons else ():
            notes = whole.sample.cohort.notes.get((chosen.population.name, model.column, status), Counter())
            texts = {str(reason): people for reason, people in notes.items()}
            for text, people in sorted(texts.items(), key=lambda it: (0 if whole.ledger.is_on else -it[1], it[0])):
                results = {"people": WITHHELD if whole.ledger.is_on else stats.Estimate(float(people))}
                yield Line(model=model.column, details={"status": status, "reason": text}, results=results)
