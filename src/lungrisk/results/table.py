"""Tables of results. One writer serves them all, so a job only has to declare its own and fill them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, SupportsFloat

from lungrisk.results.metric import Kind, Metric, UnknownName, metric_named
from lungrisk.results.result import NO_RESULT, Result, as_result
from lungrisk.stats import Estimate
from lungrisk.wording import suggestion

# The subgroup of everyone studied.
ALL = "all"
# What an analysis may give for a row. A bare number has no interval.
Estimates = Mapping[Metric, Result | Estimate | SupportsFloat]


@dataclass(frozen=True, kw_only=True)
class ResultRow:
    """What some results are about, and the results by metric."""

    # A model's result column, a rule's id, or a threshold written as a condition.
    model: str | None = None
    versus: str | None = None
    subgroup: str = ALL
    horizon: float | None = None
    # Further columns that say what the row is about. They are never withheld, so they must count nobody.
    details: Mapping[str, Any] = field(default_factory=dict)
    results: Mapping[Metric, Result]

    def __getitem__(self, metric: Metric | str) -> Result:
        """Empty for a metric that this row lacks; an error for one that is not declared."""
        return self.results.get(metric_named(metric), NO_RESULT)

    def __contains__(self, metric: Metric | str) -> bool:
        return metric_named(metric) in self.results

    def has(self, metric: Metric | str) -> bool:
        """Whether there is a number to show."""
        return not math.isnan(self[metric].estimate)


NO_ROW = ResultRow(results={})
_ROW_FIELDS = ("model", "versus", "subgroup", "horizon")


def checked_results(estimates: Estimates) -> dict[Metric, Result]:
    """Refuses a result that `--min-cell` could not guard, so that the fault shows in every run."""
    results = {metric: as_result(estimate) for metric, estimate in estimates.items()}
    for metric, result in results.items():
        is_head_count = metric.kind is Kind.COUNT and math.isnan(result.se)
        if metric.kind in (Kind.COUNT, Kind.RATIO) and result.made_of is None and not is_head_count:
            raise ValueError(f"{metric.id} must say which counts it is made of: see results/result.py.")
    return results


def row_about(estimates: Estimates, **details: Any) -> ResultRow:
    """A row that is about no model."""
    return ResultRow(details=details, results=checked_results(estimates))


class Holds(Enum):
    # Scalar results, which results.csv has too.
    RESULTS = auto()
    PEOPLE = auto()
    CURVES = auto()


class Order(Enum):
    AS_GIVEN = auto()
    BY_AUC = auto()
    BY_CASES_GAINED = auto()


_DECLARED: dict[str, "ResultTable"] = {}


@dataclass(frozen=True, eq=False)
class ResultTable:
    """Declared by making one. Its name is that of its CSV file."""

    name: str
    holds: Holds = Holds.RESULTS
    # The details that tell its rows apart, and those that follow from the results and so vary with the imputed set.
    keys: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    order: Order = Order.AS_GIVEN
    # True for one about the people as they were recorded, which no imputed set changes.
    is_of_first_set: bool = False
    # False for one that only decides what a report says.
    is_written: bool = True

    def __post_init__(self) -> None:
        if _DECLARED.setdefault(self.name, self) is not self:
            raise ValueError(f"The table {self.name} is declared twice.")

    def where(self, rows: Iterable[ResultRow], wanted: Mapping[str, object]) -> list[ResultRow]:
        """The rows with these fields or details."""
        rows = list(rows)
        for key, value in wanted.items():
            if key in _ROW_FIELDS:
                rows = [row for row in rows if getattr(row, key) == value]
            elif key in self.keys or key in self.extras:
                rows = [row for row in rows if row.details.get(key) == value]
            else:
                raise UnknownName(f"The table {self.name} declares no {key}.")
        return rows


def declared_tables() -> list[ResultTable]:
    return list(_DECLARED.values())


def table_named(name: str | ResultTable) -> ResultTable:
    if isinstance(name, ResultTable):
        return name
    if name not in _DECLARED:
        raise UnknownName(f"No table {name} is declared.{suggestion(name, _DECLARED)}")
    return _DECLARED[name]


Tables = dict[ResultTable, list[ResultRow]]


def together(*parts: Tables) -> Tables:
    tables: Tables = {}
    for part in parts:
        for table, rows in part.items():
            tables.setdefault(table, []).extend(rows)
    return tables
