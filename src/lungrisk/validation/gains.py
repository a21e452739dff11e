"""What one selection gains on another, as results. Each test is that of its interval, so the two never disagree."""

from dataclasses import replace

from lungrisk import stats
from lungrisk.arrays import Bools, Floats
from lungrisk.results import metrics
from lungrisk.results.metric import Metric
from lungrisk.results.result import Result, of_difference


def cases_gained(
    places: Bools | Floats, by_rule: Bools, outcome: stats.Outcome, all_cases: float
) -> dict[Metric, Result]:
    gain = stats.sensitivity_difference(places, by_rule, outcome).with_test_of_interval()
    # In cases of average weight.
    gained = gain.estimate * outcome.events
    mean_weight = all_cases / outcome.events
    return {
        metrics.SENSITIVITY_DIFFERENCE: of_difference(gain, lambda more, cases: more / cases, gained, outcome.events),
        metrics.EXTRA_CASES: of_difference(gain.times(all_cases), lambda more: more * mean_weight, gained),
    }


def people_added(selected: Bools, by_rule: Bools, outcome: stats.Outcome) -> Result:
    more_people = stats.number_difference(selected, by_rule, outcome.survey).with_test_of_interval()
    mean_weight = 1 if outcome.survey is None else float(outcome.survey.weights.mean())
    return of_difference(
        replace(more_people, events=outcome.events),
        lambda people: people * mean_weight,
        more_people.estimate / mean_weight,
    )
