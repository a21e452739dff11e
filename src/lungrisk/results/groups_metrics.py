"""The metrics that set one subgroup against another, and the spread of predicted risk."""

from lungrisk.results.metrics import ratio, statistic

AUC_GROUP_DIFFERENCE = statistic(
    "auc_group_difference", "AUC less that of the reference group", "three", low=-1, high=1
)
EO_GROUP_RATIO = ratio("eo_group_ratio", "E/O over that of the reference group", "two", low=0, pooling="log", null=1)
# By the share of people below each.
RISK_CENTILES = {
    centile / 100: statistic(f"risk_p{centile}", f"{centile}th centile of risk", "risk", low=0, high=1)
    for centile in (5, 25, 50, 75, 95)
}
