"""The metrics of the check on censoring."""

from lungrisk.results.metric import Better
from lungrisk.results.metrics import ratio, statistic

EO_WITHIN_GROUPS = ratio(
    "eo_within_groups",
    "E/O within groups of risk and smoking",
    "two",
    low=0,
    better=Better.NEAR_NULL,
    pooling="log",
    null=1,
)
EO_CENSORING_RATIO = statistic("eo_censoring_ratio", "Ratio to the usual E/O", "two", low=0, pooling="log", null=1)
