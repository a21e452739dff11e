"""Thresholds as conditions that can be read, and pasted as a rule."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any

import numpy as np

from lungrisk import stats
from lungrisk.criteria.rules import LONGEST_NAME, quoted
from lungrisk.models.model import ModelAt
from lungrisk.results import metrics
from lungrisk.results.result import Result, describing
from lungrisk.results.table import ResultRow
from lungrisk.validation.comparison import Comparison

# The details of a row that `threshold_details` gives.
THRESHOLD_DETAILS = ("at_least", "as_a_rule")
_THRESHOLDS = (metrics.THRESHOLD, *map(metrics.THRESHOLD.variant, (metrics.WITHIN_AGES, metrics.EQUAL_SENSITIVITY)))


def shortest_between(above: float, at_most: float) -> str:
    """A decimal of three digits or more in that range."""
    exact = Decimal(repr(at_most))
    cut_short = (Context(prec=digits, rounding=ROUND_FLOOR).plus(exact) for digits in range(3, 18))
    return f"{next((value for value in cut_short if float(value) > above), exact):f}"


def _condition(model: ModelAt, threshold: str) -> str:
    return f"{model.column if model.column.isidentifier() else quoted(model.column)} >= {threshold}"


@dataclass(frozen=True)
class PasteableRule:
    """A value for `-c`."""

    name: str
    # Those that keep the rule to the people studied.
    conditions: tuple[str, ...]
    model: ModelAt
    at_least: str

    def __str__(self) -> str:
        return f"{self.name}: {' AND '.join([*self.conditions, _condition(self.model, self.at_least)])}"


def threshold_of(match: stats.Match, comparison: Comparison) -> Result:
    """It is the lowest risk of those whom it selects, and so tells of them."""
    threshold = replace(match.threshold, n=comparison.sample.size, events=comparison.events)
    return describing(threshold, np.count_nonzero(match.places))


def threshold_details(comparison: Comparison, model: ModelAt, match: stats.Match, purpose: str) -> dict[str, Any]:
    """The shortest decimal that selects the same people, and that selection as a rule."""
    at_least = shortest_between(match.next_score, match.threshold.estimate)
    name = re.sub(r"\W|^(?=\d)", "_", f"{model.column}_{purpose}")[:LONGEST_NAME]
    rule = PasteableRule(name, comparison.population_conditions, model, at_least)
    return {"at_least": at_least, "as_a_rule": None if model.model.is_unverified else rule}


def with_threshold_respelt(row: ResultRow) -> ResultRow:
    """Once pooling or rounding has moved a threshold, it lies between nobody's risks in particular."""
    if "as_a_rule" not in row.details:
        return row
    threshold = next((row[metric].estimate for metric in _THRESHOLDS if row.has(metric)), None)
    if threshold is None:
        return replace(row, details={**row.details, **dict.fromkeys(THRESHOLD_DETAILS)})
    at_least, rule = f"{Decimal(f'{threshold:.4g}'):f}", row.details["as_a_rule"]
    moved = {"at_least": at_least, "as_a_rule": rule and replace(rule, at_least=at_least)}
    return replace(row, details={**row.details, **moved})


@dataclass(frozen=True)
class PublishedThreshold:
    model: ModelAt
    value: float
    meaning: str

    @property
    def condition(self) -> str:
        return _condition(self.model, f"{self.value:g}")

    @property
    def details(self) -> dict[str, str]:
        return {"of": self.model.column, "at_least": f"{self.value:g}", "meaning": self.meaning}


def published_thresholds(models: tuple[ModelAt, ...]) -> Iterator[PublishedThreshold]:
    """Those of these models at their horizons."""
    for model in models:
        meanings: dict[float, list[str]] = {}
        for threshold in model.model.thresholds:
            if threshold.horizon == model.horizon:
                meanings.setdefault(threshold.value, []).append(threshold.meaning)
        for value, texts in sorted(meanings.items()):
            yield PublishedThreshold(model, value, "; ".join(texts))
