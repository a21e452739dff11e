"""What a selection takes and finds, as results. Every analysis of rules and thresholds reports these."""

from dataclasses import replace

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats
from lungrisk.results import metrics
from lungrisk.results.metric import Metric
from lungrisk.results.result import Result, of_inverse_share, of_share
from lungrisk.validation.comparison import Comparison

_DEATH = "lung_cancer_death"


def heads(selected: Bools | Floats) -> float:
    """People tied at a threshold may each have a share of a place."""
    return float(np.count_nonzero(selected) if selected.dtype == bool else selected.sum())


def number_selected(comparison: Comparison, selected: Bools) -> Result:
    return of_share(stats.number_selected(selected, comparison.sample.survey), heads(selected), selected.size)


def share_selected(comparison: Comparison, selected: Bools) -> Result:
    return of_share(stats.share_selected(selected, comparison.sample.survey), heads(selected), selected.size)


def yields(selected: Bools | Floats, outcome: stats.Outcome) -> dict[Metric, Result]:
    accuracy = stats.accuracy(selected, outcome)
    people, cases = outcome.n, outcome.events
    screened, cases_found = heads(selected), heads(selected[outcome.cases])
    others_spared = (people - cases) - (screened - cases_found)
    return {
        metrics.SELECTED: of_share(accuracy.selected, screened, people),
        metrics.SHARE_SELECTED: of_share(accuracy.share_selected, screened, people),
        metrics.CASES_FOUND: of_share(accuracy.sensitivity.times(accuracy.cases), cases_found, cases),
        metrics.ALL_CASES: of_share(stats.Estimate(accuracy.cases, n=people, events=cases), cases, people),
        metrics.SENSITIVITY: of_share(accuracy.sensitivity, cases_found, cases),
        metrics.SPECIFICITY: of_share(accuracy.specificity, others_spared, people - cases),
        metrics.PPV: of_share(accuracy.ppv, cases_found, screened),
        metrics.NPV: of_share(accuracy.npv, others_spared, people - screened),
        metrics.NUMBER_NEEDED_TO_SCREEN: of_inverse_share(accuracy.number_needed_to_screen, cases_found, screened),
    }


class LungCancerDeaths:
    """The deaths from lung cancer among the very people selected for its diagnosis."""

    def __init__(self, comparison: Comparison) -> None:
        self._outcome: stats.Outcome | None = None
        if comparison.event == "lung_cancer" and _DEATH in comparison.sample.cohort.follow_up:
            self._is_known = comparison.sample.follow_up(_DEATH).known
            on_death = replace(comparison, event=_DEATH).among(self._is_known)
            self._outcome = None if on_death.obstacle() else on_death.outcome

    def found_by(self, selected: Bools | Floats) -> dict[Metric, Result]:
        if self._outcome is None:
            return {}
        of_deaths = yields(selected[self._is_known], self._outcome)
        return {
            metrics.DEATHS_FOUND: of_deaths[metrics.CASES_FOUND],
            metrics.DEATH_SENSITIVITY: of_deaths[metrics.SENSITIVITY],
        }
