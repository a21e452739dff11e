"""Concordance within the matched sets of a nested case-control study."""

from itertools import permutations

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Floats
from lungrisk.cohorts.cohort import IS_CASE_OF_SET, MATCHED_SET
from lungrisk.models.model import ModelAt
from lungrisk.results import designs_metrics as matched
from lungrisk.results.table import Holds, ResultTable, Tables, row_about
from lungrisk.stats.matched import MatchedSets
from lungrisk.validation.comparison import Comparison

MATCHED_RANKING = ResultTable("matched_ranking")
MATCHED_DIFFERENCES = ResultTable("matched_differences")
MATCHED_SETS = ResultTable("matched_sets", Holds.PEOPLE)


def within_matched_sets(comparison: Comparison) -> Tables:
    if comparison.design.matched_set is None:
        return {}
    sample = comparison.sample
    is_case_of_set = sample.trait(IS_CASE_OF_SET) == 1
    sets = MatchedSets(sample.trait(MATCHED_SET), is_case_of_set & comparison.outcome.is_case)
    concordances = {model.column: sets.concordance(sample.risk(model.column)) for model in comparison.models}
    ranking = []
    for model in comparison.models:
        odds_ratio = sets.odds_ratio(_predictor(model, sample.risk(model.column)))
        results = {matched.MATCHED_C: concordances[model.column].alone, matched.MATCHED_ODDS_RATIO: odds_ratio}
        ranking.append(comparison.row(model.column, results))
    differences = []
    for first, second in permutations(concordances, 2):
        difference = stats.difference(concordances[first], concordances[second])
        differences.append(comparison.row(first, {matched.MATCHED_C_DIFFERENCE: difference}, second))
    counts = {
        matched.COMPLETE_SETS: sets.complete,
        matched.SETS_WITHOUT_CASE: sets.without_case,
        matched.SETS_WITHOUT_CONTROL: sets.without_control,
    }
    return {MATCHED_RANKING: ranking, MATCHED_DIFFERENCES: differences, MATCHED_SETS: [row_about(counts)]}


def _predictor(model: ModelAt, risk: Floats) -> Floats:
    """The log of a risk; a score as it is. A risk of 0 has no log, and so gives no odds ratio."""
    with np.errstate(divide="ignore"):
        return np.log(risk) if model.is_risk else risk
