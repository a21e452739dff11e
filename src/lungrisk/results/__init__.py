"""What the jobs return: declared metrics, rows of results, and what may be disclosed of them."""

# A metric can be looked up by its id only once it is declared.
from lungrisk.results import designs_metrics, groups_metrics, marker_metrics, metrics, plan_metrics, time_metrics

__all__ = ["designs_metrics", "groups_metrics", "marker_metrics", "metrics", "plan_metrics", "time_metrics"]
