"""The people of a plan in one imputed set: who is in the population, what screening gives each, and who is selected."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.cohorts.cohort import IS_EXCLUDED, Cohort
from lungrisk.cohorts.flow import LeftOut, Step, leave_out
from lungrisk.cohorts.sample import Sample
from lungrisk.errors import InputError
from lungrisk.models.published.screening import SHARE_OF_DEATHS_AVERTED, SHARE_OF_EXTRA_DIAGNOSES
from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.people.vocabulary import NEVER
from lungrisk.planning.scenario import Scenario
from lungrisk.planning.strategies import POPULATION_AGES, Basis, Strategy
from lungrisk.planning.valuation import Valuation
from lungrisk.stats import Survey
from lungrisk.stats.survey import ALL_BUT_ROUNDING
from lungrisk.stats.totals import Selections
from lungrisk.wording import people_count

# The values of a person. These three are what screening would give if they came,
PEOPLE, POSSIBLE_DEATHS_AVERTED, POSSIBLE_LIFE_YEARS = "people", "possible deaths averted", "possible life-years"
# and these allow for their chance of coming.
SCREENED, DEATHS_AVERTED, LIFE_YEARS = "screened", "deaths averted", "life-years"
DIAGNOSES, FALSE_ALARMS, DISCOUNTED_LIFE_YEARS = "diagnoses", "false alarms", "discounted life-years"


@dataclass(frozen=True)
class PlanPopulation:
    """Ever-smokers aged 40-84 who could be screened, and whose benefit can be estimated."""

    everyone: Sample
    # Of everyone; 0 outside the survey.
    weights: Floats
    # In the order applied; each person is counted once.
    left_out: dict[Step, Bools]
    # Among everyone: the members, and those who are not known to be outside.
    is_member: Bools
    may_be_member: Bools
    members: Sample
    survey: Survey
    values: dict[str, Floats]


@dataclass(frozen=True)
class StrategySelections:
    """The members whom each strategy selects."""

    selections: Selections
    # By strategy, as places among everyone: who has no answer, and who is selected but is no member.
    no_answer: list[Indices]
    not_valued: list[Indices]
    matched_thresholds: dict[str, float]


def population_of(cohort: Cohort, valuation: Valuation, scenario: Scenario, table: str) -> PlanPopulation:
    everyone = Sample(cohort, np.arange(cohort.size))
    is_of_age, status = everyone.answer(POPULATION_AGES.rule.id), everyone.smoking_status
    outside = {
        Step(LeftOut.OUTSIDE_SURVEY): ~everyone.in_survey,
        Step(LeftOut.EARLIER_LUNG_CANCER): cohort.had_lung_cancer,
        Step(LeftOut.EXCLUDED): cohort.had_died_or_left | (everyone.trait(IS_EXCLUDED) == 1),
        Step(LeftOut.NEVER_SMOKED): status == NEVER,
        Step(LeftOut.OUTSIDE_AGES, f"aged {POPULATION_AGES}"): is_of_age == 0,
    }
    unknown = {
        Step(LeftOut.SMOKING_UNKNOWN): np.isnan(status),
        Step(LeftOut.AGE_UNKNOWN): np.isnan(is_of_age),
        Step(LeftOut.NOT_VALUED): np.any([np.isnan(cohort.risks[model.column]) for model in valuation.models], axis=0),
    }
    is_member, left_out = leave_out(cohort.size, outside | unknown)
    if np.count_nonzero(is_member) < 2:
        reasons = "; ".join(f"{step.words} ({np.count_nonzero(rows):,})" for step, rows in left_out.items())
        raise InputError(
            f"{table} has too few ever-smokers aged {POPULATION_AGES} whose benefit can be estimated. Left out: "
            f"{reasons or 'nobody'}. `lungrisk check` shows what is missing, and --assume can supply it."
        )
    members = everyone.take(is_member)
    if cohort.survey is None:
        weights, survey = np.ones(cohort.size), Survey(np.ones(cohort.size)).take(is_member)
    else:
        whole, places = cohort.survey
        weights, survey = np.where(places >= 0, whole.weights[places], 0), whole.take(places[is_member])
    return PlanPopulation(
        everyone=everyone,
        weights=weights,
        left_out=left_out,
        is_member=is_member,
        may_be_member=~np.any(list(outside.values()), axis=0),
        members=members,
        survey=survey,
        values=_values(members, valuation, scenario, table),
    )


def _values(members: Sample, valuation: Valuation, scenario: Scenario, table: str) -> dict[str, Floats]:
    uptake, scale = _uptake(members, scenario.uptake, table), scenario.risk_scale
    deaths_averted = scale * SHARE_OF_DEATHS_AVERTED * members.risk(valuation.lung_cancer_death.column)
    life_years = scale * members.risk(valuation.days_gained.column) / DAYS_A_YEAR
    values = {
        PEOPLE: np.ones(members.size),
        POSSIBLE_DEATHS_AVERTED: deaths_averted,
        POSSIBLE_LIFE_YEARS: life_years,
        SCREENED: uptake,
        DEATHS_AVERTED: uptake * deaths_averted,
        LIFE_YEARS: uptake * life_years,
        DIAGNOSES: uptake * scale * (1 + SHARE_OF_EXTRA_DIAGNOSES) * members.risk(valuation.lung_cancer.column),
        FALSE_ALARMS: uptake * scenario.false_alarm_scale * members.risk(valuation.false_alarms.column),
    }
    if discounted := valuation.discounted_days_gained:
        values[DISCOUNTED_LIFE_YEARS] = uptake * scale * members.risk(discounted.column) / DAYS_A_YEAR
    return values


def _uptake(members: Sample, uptake: float | str, table: str) -> Floats:
    if not isinstance(uptake, str):
        return np.full(members.size, uptake)
    chances = members.trait(members.cohort.meanings.get(uptake, uptake))
    if blank := int(np.isnan(chances).sum()):
        raise InputError(
            f"In {table}, the scenario's uptake column, {uptake}, is empty for {people_count(blank)} of the "
            "population. Give each of them a share from 0 to 1."
        )
    if wrong := int(((chances < 0) | (chances > 1)).sum()):
        raise InputError(
            f"In {table}, the scenario's uptake column, {uptake}, is below 0 or above 1 for {people_count(wrong)}. "
            "Write each as a share, such as 0.55 for 55%."
        )
    return chances


def selected_by(strategies: Sequence[Strategy], population: PlanPopulation, reference: Strategy) -> StrategySelections:
    everyone, is_member = population.everyone, population.is_member
    cohort = everyone.cohort
    others = np.flatnonzero(~is_member & (population.weights > 0))
    may_be_member = np.flatnonzero(population.may_be_member)
    by_strategy, no_answer, not_valued, matched = [], [], [], {}
    for strategy in strategies:
        if strategy.rule is not None:
            answers = cohort.answers[strategy.rule.id]
            is_selected, is_unknown = answers == 1, np.isnan(answers)
        elif strategy.model is not None:
            if strategy.basis is Basis.MATCHED:
                matched[strategy.name] = _matched_threshold(strategy, population, reference)
            threshold = matched[strategy.name] if strategy.threshold is None else float(strategy.threshold)
            risk, is_of_age = cohort.risks[strategy.model.column], cohort.answers[strategy.ages.rule.id]
            is_selected = (risk >= threshold) & (is_of_age == 1)
            is_unknown = ~(is_selected | (risk < threshold) | (is_of_age == 0))
        else:
            is_selected = is_unknown = np.zeros(cohort.size, dtype=bool)
        by_strategy.append(is_selected[is_member])
        no_answer.append(may_be_member[is_unknown[may_be_member]])
        not_valued.append(others[is_selected[others]])
    return StrategySelections(
        np.ascontiguousarray(np.array(by_strategy).T).view(np.int8), no_answer, not_valued, matched
    )


def _matched_threshold(strategy: Strategy, population: PlanPopulation, reference: Strategy) -> float:
    """The highest that selects at least the reference's weighted number of members. Ties go in."""
    assert strategy.model is not None
    assert reference.rule is not None
    members, weights = population.members, population.survey.weights
    wanted = weights[members.answer(reference.rule.id) == 1].sum()
    if not wanted:
        raise InputError(
            f"{reference.name} selects nobody here, so --match has no number to match. Change the first -c."
        )
    risk = members.risk(strategy.model.column)
    candidates = np.flatnonzero((members.answer(strategy.ages.rule.id) == 1) & ~np.isnan(risk))
    highest_first = candidates[np.argsort(-risk[candidates])]
    place = np.searchsorted(np.cumsum(weights[highest_first]), wanted * ALL_BUT_ROUNDING)
    if place == highest_first.size:
        raise InputError(
            f"No threshold of {strategy.model.model.id} at ages {strategy.ages} selects as many people as "
            f"{reference.name}. Widen --ages, or match a model that can score more of them."
        )
    return float(risk[highest_first[place]])
