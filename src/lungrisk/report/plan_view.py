"""A plan as its reader meets it: what each strategy is called, which few to tell of, and how numbers are written."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import TypeVar

from lungrisk.criteria.rules import LONGEST_NAME, published_rules
from lungrisk.models.model import DAYS, ModelAt
from lungrisk.people.vocabulary import outcome_name
from lungrisk.planning import tables
from lungrisk.planning.findings import PlanFindings, at_limits_of_effect
from lungrisk.planning.frontiers import FRONTIERS, Frontier
from lungrisk.planning.strategies import POPULATION_AGES, Basis, Strategy
from lungrisk.report import formats
from lungrisk.report.formats import Format, ResultFormatter
from lungrisk.report.plan_files import condition_of
from lungrisk.results import metrics as common_metrics
from lungrisk.results import plan_metrics as metrics
from lungrisk.results.metric import Metric
from lungrisk.results.table import NO_ROW, ResultRow, ResultTable
from lungrisk.stats.frontier import Status

# The most strategies, besides the reference, that the answer tells of.
MOST_FEATURED = 4
Choice = TypeVar("Choice")
# A condition's quoted texts, operators and words.
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[<>!=]+|NOT (?:BETWEEN|IN)\b|\w+""", re.IGNORECASE)
_OPERATORS = {">=": "is at least", "<=": "is at most", ">": "is over", "<": "is under", "=": "is", "==": "is"}
_OPERATORS |= {"<>": "is not", "!=": "is not", "BETWEEN": "is between", "IN": "is one of"}
_OPERATORS |= {"NOT BETWEEN": "is not between", "NOT IN": "is none of"}


class PlanFormatter(ResultFormatter):
    """Three significant digits at most, but for a count of the file's rows. A ratio with no divisor is left empty."""

    def style(self, row: ResultRow, metric: Metric) -> Format:
        show = self.limited(_style_of(metric), row[metric])
        return lambda value: "" if math.isnan(value) else show(value)

    def effect_range(self, row: ResultRow, metric: Metric) -> str:
        """For a cell: the result at the trial's weakest effect, and at its strongest."""
        limits = at_limits_of_effect(metric, row[metric].estimate)
        if limits is None or not row.has(metric):
            return self.number(row, metric)
        return " to ".join(map(self.style(row, metric), limits))


def _style_of(metric: Metric) -> Format:
    if metric is common_metrics.PEOPLE:
        return formats.whole
    if metric is metrics.LIFE_YEARS_GAP:
        return lambda gap: formats.rounded_per_cent(gap).removesuffix("%")
    if metric in metrics.DIFFERENCES.values():
        return formats.rounded_with_sign
    return formats.rounded_per_cent if metric.style == "per_cent" else formats.rounded


def model_name(chosen: ModelAt) -> str:
    """With its horizon, unless that is the published one."""
    return chosen.model.name if chosen.horizon == chosen.model.horizons.published else chosen.label


def _in_words(condition: str) -> str:
    """Word for word, so that its order and its brackets keep their meaning."""

    def spelt_out(token: re.Match[str]) -> str:
        text = token[0]
        if text[0] in "'\"":
            return f"“{text[1:-1]}”"
        if text.upper() in _OPERATORS:
            return f" {_OPERATORS[text.upper()]} "
        return text.lower().replace("_", " ")

    return " ".join(_TOKEN.sub(spelt_out, condition).split())


def spread_evenly(choices: list[Choice], most: int) -> list[Choice]:
    """The first, the last, and others at even steps between them."""
    if len(choices) <= most:
        return choices
    return [choices[round(step * (len(choices) - 1) / (most - 1))] for step in range(most)]


@dataclass(frozen=True)
class PlanView:
    findings: PlanFindings

    @cached_property
    def formatter(self) -> PlanFormatter:
        return PlanFormatter(self.findings.min_cell)

    @property
    def reference(self) -> Strategy:
        return self.findings.reference

    @property
    def has_reference_rule(self) -> bool:
        """Without one the reference is no screening, and a difference from it is the strategy's own total."""
        return self.reference.basis is not Basis.NOBODY

    @cached_property
    def strategies(self) -> list[Strategy]:
        """All but no screening."""
        return [strategy for strategy in self.findings.strategies if strategy.basis is not Basis.NOBODY]

    @property
    def alternatives(self) -> list[Strategy]:
        return [strategy for strategy in self.strategies if strategy is not self.reference]

    @property
    def frontiers(self) -> list[Frontier]:
        return [frontier for frontier in FRONTIERS if self.findings.rows(tables.FRONTIER, frontier=frontier.name)]

    @cached_property
    def _rows(self) -> dict[tuple[ResultTable, str | None], ResultRow]:
        by_strategy = (tables.STRATEGIES, tables.DIFFERENCES, tables.WORKLOAD, tables.COSTS)
        return {(table, row.model): row for table in by_strategy for row in self.findings.rows(table)}

    def row(self, strategy: Strategy, table: ResultTable = tables.STRATEGIES) -> ResultRow:
        return self._rows.get((table, strategy.name), NO_ROW)

    def rows(self, table: ResultTable) -> list[ResultRow]:
        """Without that of no screening."""
        return [row for strategy in self.strategies if (row := self.row(strategy, table)) is not NO_ROW]

    @cached_property
    def featured(self) -> list[Strategy]:
        """Those that the answer tells of: the matched, and then, of many, the efficient nearest to the reference."""
        if len(self.alternatives) <= MOST_FEATURED:
            return sorted(self.alternatives, key=lambda strategy: strategy.basis is not Basis.MATCHED)
        efficient = {row.model for row in self.findings.rows(tables.FRONTIER, status=Status.EFFICIENT)}
        shown = [strategy for strategy in self.alternatives if self.row(strategy).has(metrics.SCREENED)]
        # A withheld reference screens next to nobody.
        of_reference = self.row(self.reference)
        screened = of_reference[metrics.SCREENED].estimate if of_reference.has(metrics.SCREENED) else 0
        shown.sort(key=lambda strategy: abs(self.row(strategy)[metrics.SCREENED].estimate - screened))
        matched = [strategy for strategy in self.alternatives if strategy.basis is Basis.MATCHED]
        nearest = [strategy for strategy in shown if strategy.name in efficient and strategy not in matched]
        if not self.has_reference_rule:
            # Those nearest to no screening would all be tiny.
            return spread_evenly(nearest, MOST_FEATURED)
        return [*matched, *nearest][:MOST_FEATURED]

    @cached_property
    def labels(self) -> dict[str | None, str]:
        """By a strategy's name in the files, which stands in where two labels would be alike."""
        labels = {strategy.name: self.label(strategy, with_ages=True) for strategy in self.findings.strategies}
        uses = Counter(labels.values())
        return {name: label if uses[label] == 1 else name for name, label in labels.items()}

    def label(self, strategy: Strategy, *, with_ages: bool) -> str:
        if strategy.model is None:
            return strategy.rule.name if strategy.rule else "No screening"
        label = model_name(strategy.model)
        if threshold := self.threshold(strategy):
            label += f" ≥\N{NO-BREAK SPACE}{threshold}"
        if with_ages and strategy.ages != POPULATION_AGES:
            label += f", ages {strategy.ages}"
        return f"{label} (matched)" if strategy.basis is Basis.MATCHED else label

    def in_a_sentence(self, strategy: Strategy) -> str:
        """A rule may bear the name of a country, whose people these are not."""
        label = self.labels[strategy.name]
        return f"the {label} rule" if strategy.rule else label

    def threshold(self, strategy: Strategy) -> str:
        """In per cent or days. Empty for a matched one that is withheld."""
        assert strategy.model is not None
        threshold, row = strategy.threshold, self.row(strategy)
        if threshold is None:
            if not row.has(common_metrics.THRESHOLD):
                return ""
            threshold = Decimal(f"{row[common_metrics.THRESHOLD].estimate:.3g}")
        if strategy.model.is_risk:
            return formats.exact_per_cent(f"{threshold:f}")
        return f"{threshold:f} days" if strategy.model.model.scale == DAYS else f"{threshold:f}"

    def condition_in_words(self, strategy: Strategy) -> str:
        if strategy.model is None:
            assert strategy.rule is not None
            return _in_words(self.findings.source.conditions[strategy.rule.id])
        chosen, threshold = strategy.model, self.threshold(strategy) or "a threshold that is withheld"
        if chosen.is_risk:
            of_what = f" of {outcome_name(chosen.model.outcome)}" if chosen.model.outcome else ""
            measure = f"{chosen.horizon:g}-year risk{of_what}"
        else:
            measure = "life gained from screening" if chosen.model.scale == DAYS else "score"
        return f"age is {strategy.ages} and {measure}, by {chosen.model.name}, is at least {threshold}"

    def as_a_rule(self, strategy: Strategy) -> str:
        """As `-c` takes it. Empty if its threshold is withheld."""
        if strategy.name in published_rules():
            return strategy.name
        condition = condition_of(self.findings, strategy)
        name = re.sub(r"\W", "_", strategy.name)[:LONGEST_NAME]
        return f"{name}: {condition}" if condition else ""

    def money(self, amount: float) -> str:
        """Its size, for a sentence that says which way it goes."""
        currency = self.findings.scenario.currency or ""
        is_symbol = len(currency) == 1 and not currency.isalnum()
        return f"{currency}{'' if is_symbol else ' '}{formats.rounded_in_words(abs(amount))}"

    @property
    def discount(self) -> str:
        return formats.exact_per_cent(repr(self.findings.scenario.discount or 0))
