"""The metrics of a nested case-control study. docs/methods/study-designs.md defines them."""

from lungrisk.results.metric import Better
from lungrisk.results.metrics import count, statistic

MATCHED_C = statistic(
    "matched_c", "Concordance within sets", "three", low=0, high=1, better=Better.HIGHER, pooling="logit"
)
MATCHED_C_DIFFERENCE = statistic(
    "matched_c_difference", "Difference in concordance", "three", low=-1, high=1, better=Better.HIGHER
)
MATCHED_ODDS_RATIO = statistic(
    "matched_odds_ratio", "Odds ratio for one SD", "two", low=0, better=Better.HIGHER, pooling="log", null=1
)
COMPLETE_SETS = count("complete_sets", "Sets with a case and a control")
SETS_WITHOUT_CASE = count("sets_without_case", "Sets with no case by the horizon")
SETS_WITHOUT_CONTROL = count("sets_without_control", "Sets with no control")
