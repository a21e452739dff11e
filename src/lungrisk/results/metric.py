"""What is declared of a metric. Tables, pages, pooling, disclosure and the manual all read it from here."""

import math
from dataclasses import dataclass, replace
from enum import Enum
from typing import Literal

from lungrisk.stats.pooling import Scale
from lungrisk.wording import suggestion


class Kind(Enum):
    """Decides what `--min-cell` does with a result."""

    COUNT = "count"
    RATIO = "ratio of counts"
    STATISTIC = "statistic"
    # A summary of a measurement, in its own units, such as a median age.
    VALUE = "value"


class Better(Enum):
    HIGHER = "higher"
    LOWER = "lower"
    NEAR_NULL = "near"
    NEITHER = ""


# Each is a function of `report.formats`.
Style = Literal["whole", "signed", "rounded", "short", "one", "two", "three", "four", "per_cent", "risk", "p_value"]


@dataclass(frozen=True, eq=False)
class Metric:
    id: str
    label: str
    kind: Kind
    style: Style
    low: float = -math.inf
    high: float = math.inf
    better: Better = Better.NEITHER
    # The scale of Rubin's rules. A test takes the median of its statistics and of its p values instead.
    pooling: Scale | Literal["median"] = "plain"
    # The value that its p value tests against.
    null: float = 0
    # What a count counts, if weights for a survey or for censoring make it a total and not a number of heads.
    total_of: Literal["people", "cases"] | None = None
    # A test on a table of counts can be solved for them, so no rounding makes it safe.
    reveals_counts: bool = False
    is_in_results_csv: bool = True
    # Its column in a table, where that is not its id.
    heading: str = ""

    @property
    def column(self) -> str:
        return self.heading or self.id

    @property
    def reference_line(self) -> float | None:
        """Where a figure marks the null: the ideal of calibration, or no difference. None if it means nothing."""
        return self.null if self.better is Better.NEAR_NULL or self.low < self.null else None

    def variant(self, ending: str) -> "Metric":
        """Such as `sensitivity_equal_number`, once it has been declared."""
        return metric_named(f"{self.id}_{ending}")

    def __repr__(self) -> str:
        return f"Metric({self.id!r})"


class UnknownName(Exception):
    """A misspelt metric or table. It is no KeyError, which a template would take for a blank."""


_DECLARED: dict[str, Metric] = {}


def declare(metric: Metric) -> Metric:
    if metric.id in _DECLARED:
        raise ValueError(f"The metric {metric.id} is declared twice.")
    _DECLARED[metric.id] = metric
    return metric


def declare_variants(ending: str, meaning: str, *metrics: Metric) -> None:
    """The same metrics of another selection of people, each with `ending` after its id."""
    for metric in metrics:
        declare(replace(metric, id=f"{metric.id}_{ending}", label=f"{metric.label}, {meaning}"))


def declared_metrics() -> list[Metric]:
    return list(_DECLARED.values())


def metric_named(name: "str | Metric") -> Metric:
    if isinstance(name, Metric):
        return name
    if name not in _DECLARED:
        raise UnknownName(f"No metric {name} is declared in results/metrics.py.{suggestion(str(name), _DECLARED)}")
    return _DECLARED[name]
