"""What a marker adds to a model that is recalibrated on the same people without it."""

from lungrisk.results.metric import Better
from lungrisk.results.metrics import count, difference_of_counts, ratio, statistic, test

RATIO_PER_SD = statistic("marker_ratio_per_sd", "Ratio for one SD of a marker", "two", low=0, pooling="log", null=1)
RATIO_IF_PRESENT = statistic("marker_ratio", "Ratio for a marker's level", "two", low=0, pooling="log", null=1)
WALD = test("marker_wald", "Wald χ² of the marker's terms", low=0)

THRESHOLD = statistic("marker_threshold", "Threshold at which a marker is judged", "risk", low=0, high=1)
AUC_DIFFERENCE = statistic(
    "marker_auc_difference", "Change in AUC with the marker", "three", low=-1, high=1, better=Better.HIGHER
)
BRIER_DIFFERENCE = statistic(
    "marker_brier_difference", "Change in Brier score with the marker", "four", low=-1, high=1, better=Better.LOWER
)
NET_BENEFIT_DIFFERENCE = statistic(
    "marker_net_benefit_difference", "Change in net benefit with the marker", "four", better=Better.HIGHER
)
EXTRA_CASES = difference_of_counts(
    "marker_extra_cases", "More cases with the marker, at an equal number", better=Better.HIGHER, total_of="cases"
)

BELOW_IN_BOTH = count("below_in_both", "Below in both")
MOVED_UP = count("moved_up", "Moved up")
MOVED_DOWN = count("moved_down", "Moved down")
ABOVE_IN_BOTH = count("above_in_both", "Above in both")
NET_MOVED_UP = ratio("net_moved_up", "Net share moved up", "per_cent", low=-1, high=1)
