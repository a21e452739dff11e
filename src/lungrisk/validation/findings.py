"""What a validation found. Nothing here is about one person."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lungrisk.cohorts.design import Design
from lungrisk.criteria.rules import Rule
from lungrisk.models.model import ModelAt
from lungrisk.stats import Estimate
from lungrisk.validation.age_limits import AgeLimits

ALL = "all"
NOTHING = Estimate(math.nan)
WITHHELD = Estimate(math.nan, method="withheld")
Results = dict[str, Estimate]
# `--min-cell` does not guard these tables. They decide what the opening says, and are never written.
RANGE_CHECK, LOSSES = UNPUBLISHED = ("range_check", "losses")


@dataclass(frozen=True)
class OverSets(Estimate):
    """A result with no interval, and the least and the most that it is in the imputed sets."""

    least: float = math.nan
    most: float = math.nan


@dataclass(frozen=True, kw_only=True)
class Line:
    """One row of a table: what it is about, and its results by metric."""

    # A result column, a rule's id, or a threshold written as a condition.
    model: str | None = None
    versus: str | None = None
    subgroup: str = ALL
    horizon: float | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    results: Results

    def __getitem__(self, metric: str) -> Estimate:
        return self.results.get(metric, NOTHING)

    def has(self, metric: str) -> bool:
        return not math.isnan(self[metric].estimate)


NO_LINE = Line(results={})
# By the table's name.
Tables = dict[str, list[Line]]


def together(*parts: Tables) -> Tables:
    tables: Tables = {}
    for part in parts:
        for name, lines in part.items():
            tables[name] = [*tables.get(name, ()), *lines]
    return tables


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """One population and one outcome: the same people throughout."""

    population: str
    # The population in words, such as "ever-smokers aged 55-74".
    who: str
    # None where the file has no outcome, so that only selection is studied.
    outcome: str | None
    horizon: float
    n: int
    events: int
    has_times: bool
    # From the highest AUC down.
    models: tuple[ModelAt, ...]
    tables: Tables
    # By result column, why it is not calibrated; by rule, why no model is matched to it.
    not_calibrated: Mapping[str, str] = field(default_factory=dict)
    not_matched: Mapping[str, str] = field(default_factory=dict)
    # By rule, for those that have any.
    age_limits: Mapping[str, AgeLimits] = field(default_factory=dict)
    # Where imputed values decide who is studied, `n` is a mean, and this is the number in the first set.
    n_in_first_set: int | None = None

    @cached_property
    def _by_model(self) -> dict[tuple[str, object], list[Line]]:
        found: dict[tuple[str, object], list[Line]] = {}
        for name, lines in self.tables.items():
            for line in lines:
                found.setdefault((name, line.model), []).append(line)
        return found

    def lines(self, table: str, **wanted: object) -> list[Line]:
        """Those with these fields or details."""
        return [
            line
            for line in (
                self._by_model.get((table, wanted["model"]), ()) if "model" in wanted else self.tables.get(table, ())
            )
            if all(
                (line.details[key] if key in line.details else getattr(line, key, None)) == it
                for key, it in wanted.items()
            )
        ]

    def line(self, table: str, **wanted: object) -> Line:
        return next(iter(self.lines(table, **wanted)), NO_LINE)

    @property
    def first_matched_rule(self) -> str | None:
        """In the order of `-c`. Subgroups keep the thresholds that match it."""
        rules = (line.model for line in self.lines("screening", versus=None))
        return next((rule for rule in rules if self.lines("screening", versus=rule)), None)

    @property
    def is_weighted(self) -> bool:
        """Of several files, only some may be."""
        return self.line("totals").has("weighted_people")

    @cached_property
    def has_estimated_cases(self) -> bool:
        """Whether weights make the cases of some selection differ from those seen."""
        totals = (line["all_cases"] for lines in self.tables.values() for line in lines)
        return any(abs(total.estimate - total.events) >= 0.5 for total in totals)

    def step(self, name: str) -> float:
        """The people at a step of the flow; NaN if withheld."""
        return self.line("flow", step=name)["people"].estimate


@dataclass(frozen=True, kw_only=True)
class CohortSource:
    """How a cohort was read and scored."""

    models: tuple[ModelAt, ...]
    # Those, and the models that only a rule needs.
    results: tuple[ModelAt, ...]
    rules: tuple[Rule, ...]
    # `--where` and each rule's condition, as a report may show them.
    where: str | None
    conditions: Mapping[str, str]
    synthetic: bool
    records_deaths: bool
    layout: str = ""
    # The result columns of models that were fitted to this very study.
    fitted_here: tuple[str, ...] = ()
    # The variables that were drawn; none in a study of complete cases.
    imputed: tuple[str, ...] = ()
    first_stage: Rule | None = None
    # By rule, for those that have any.
    age_limits: Mapping[str, AgeLimits] = field(default_factory=dict)
    as_of: float | None = None
    censor_date: float | None = None
    # The people for whom each was used; None where that is withheld.
    assumed: Mapping[str, int | None] = field(default_factory=dict)
    not_run: Mapping[str, str] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    # The people whom `--where` left out, by the step's name.
    filtered: Counter[str] = field(default_factory=Counter)

    @cached_property
    def unverified(self) -> set[str]:
        return {it.column for it in self.results if it.model.is_unverified}


@dataclass(frozen=True, kw_only=True)
class Findings:
    """On one cohort."""

    cohort: str
    source: CohortSource
    analyses: list[Analysis]
    # With `--own-population`: one for each model and outcome.
    own: list[Analysis]
    # An outcome or a population that could not be studied, and why.
    skipped: list[str]


@dataclass(frozen=True)
class Study:
    """The cohorts of one run; of several, their combination comes first. They share rules, but not always models."""

    design: Design
    cohorts: tuple[Findings, ...]

    @property
    def synthetic(self) -> bool:
        return any(it.source.synthetic for it in self.cohorts)

    @property
    def analyses(self) -> list[tuple[Findings, Analysis]]:
        return [(findings, analysis) for findings in self.cohorts for analysis in findings.analyses]

    @property
    def every_analysis(self) -> list[tuple[Findings, Analysis]]:
        return [*self.analyses, *((findings, analysis) for findings in self.cohorts for analysis in findings.own)]

    @property
    def models(self) -> list[ModelAt]:
        """Those compared, starting with the order of the first ranking."""
        ranked = [model for _, analysis in self.every_analysis for model in analysis.models]
        return list(
            {it.column: it for it in (*ranked, *(it for one in self.cohorts for it in one.source.models))}.values()
        )

    @property
    def results(self) -> list[ModelAt]:
        return list({it.column: it for one in self.cohorts for it in one.source.results}.values())

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self.cohorts[0].source.rules
