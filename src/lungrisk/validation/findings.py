"""What a validation found. Nothing here is about one person."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from lungrisk.cohorts.age_limits import AgeLimits
from lungrisk.cohorts.flow import LeftOut, Stage, Step
from lungrisk.criteria.rules import Rule
from lungrisk.models.model import ModelAt
from lungrisk.results import metrics
from lungrisk.results.result import NO_RESULT, Result
from lungrisk.results.table import NO_ROW, Holds, ResultRow, ResultTable, Tables, table_named
from lungrisk.validation.analyses.flow import FLOW, TOTALS
from lungrisk.validation.analyses.screening import SCREENING
from lungrisk.validation.design import StudyDesign
from lungrisk.validation.sites import PooledSites, ResultKey, SiteResult, pool_sites
from lungrisk.validation.source import CohortSource

SYNTHETIC_ENDING = " (synthetic)"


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
    # Whether weights, for a survey or for censoring, make the cases of some selection differ from those seen.
    has_estimated_cases: bool = False

    @cached_property
    def _rows_by_model(self) -> dict[tuple[ResultTable, object], list[ResultRow]]:
        by_model: dict[tuple[ResultTable, object], list[ResultRow]] = {}
        for table, rows in self.tables.items():
            for row in rows:
                by_model.setdefault((table, row.model), []).append(row)
        return by_model

    def rows(self, table: ResultTable | str, **wanted: object) -> list[ResultRow]:
        """Those with these fields or details. A name that is not declared raises."""
        table = table_named(table)
        rows = self._rows_by_model.get((table, wanted["model"])) if "model" in wanted else self.tables.get(table)
        return table.where(rows or (), wanted)

    def row(self, table: ResultTable | str, **wanted: object) -> ResultRow:
        """The first of those, or an empty row."""
        return next(iter(self.rows(table, **wanted)), NO_ROW)

    @property
    def first_matched_rule(self) -> str | None:
        """In the order of `-c`. Subgroups keep the thresholds that match it."""
        rules = (row.model for row in self.rows(SCREENING, versus=None))
        return next((rule for rule in rules if self.rows(SCREENING, versus=rule)), None)

    @cached_property
    def is_weighted(self) -> bool:
        """Of several files, only some may be."""
        return self.row(TOTALS).has(metrics.WEIGHTED_PEOPLE)

    @cached_property
    def flow(self) -> dict[Step, Result]:
        """The people at each step."""
        return {row.details["step"]: row[metrics.PEOPLE] for row in self.rows(FLOW)}

    def people_at(self, step: Stage | LeftOut) -> float:
        """NaN if there is no such step, or its count is withheld."""
        return self.flow.get(Step(step), NO_RESULT).estimate


@dataclass(frozen=True, kw_only=True)
class Findings:
    """On one cohort."""

    name: str
    source: CohortSource
    analyses: list[Analysis]
    # With `--own-population`: one for each model and outcome.
    own_populations: list[Analysis]
    # An outcome or a population that could not be studied, and why.
    skipped: list[str]
    # In the study of a new model: whether this is its comparison with others, and not the model alone.
    is_comparison: bool = False

    @property
    def cohort(self) -> str:
        """The name, which says if the people are made up."""
        return labelled_if_synthetic(self.name, synthetic=self.source.synthetic)

    @property
    def scalar_results(self) -> list[SiteResult]:
        """Those of results.csv."""
        return [
            SiteResult(
                ResultKey(
                    analysis.population, row.subgroup, row.model, row.versus, analysis.outcome, row.horizon, metric
                ),
                result,
                bool(row.details.get("off_target")),
            )
            for analysis in (*self.analyses, *self.own_populations)
            for table, rows in analysis.tables.items()
            if table.is_written and table.holds is Holds.RESULTS
            for row in rows
            for metric, result in row.results.items()
            if metric.is_in_results_csv
        ]


def labelled_if_synthetic(cohort: str, *, synthetic: bool) -> str:
    return cohort + SYNTHETIC_ENDING if synthetic and "synthetic" not in cohort.lower() else cohort


@dataclass(frozen=True)
class Study:
    """The cohorts of one run; of several, their combination comes first. They share rules, but not always models."""

    design: StudyDesign
    cohorts: tuple[Findings, ...]
    # The limit of `--min-cell`, once that has been applied.
    min_cell: int = 0
    # Of several cohorts: their results, by random effects.
    pooled: PooledSites | None = None
    # With imputation: the study of each set. Under `--min-cell` there are none.
    by_set: tuple["Study", ...] = ()
    # The whole study again, at each value of `--horizon` after the first. All else here is of the first alone.
    further_horizons: tuple["Study", ...] = ()

    @property
    def by_horizon(self) -> dict[float, "Study"]:
        """Each as a run with that horizon alone would give it."""
        studies = (replace(self, further_horizons=()), *self.further_horizons)
        return {study.design.horizon: study for study in studies}

    def with_cohorts_pooled(self) -> "Study":
        # The two cohorts of a new model are the same people: alone, and beside its rivals.
        if len(self.cohorts) < 2 or self.design.lead is not None:
            return self
        return replace(self, pooled=pool_sites({cohort.name: cohort.scalar_results for cohort in self.cohorts[1:]}))

    @property
    def synthetic(self) -> bool:
        return any(findings.source.synthetic for findings in self.cohorts)

    @property
    def analyses(self) -> list[tuple[Findings, Analysis]]:
        return [(findings, analysis) for findings in self.cohorts for analysis in findings.analyses]

    @property
    def every_analysis(self) -> list[tuple[Findings, Analysis]]:
        of_own = [(findings, analysis) for findings in self.cohorts for analysis in findings.own_populations]
        return self.analyses + of_own

    @property
    def models(self) -> list[ModelAt]:
        """Those compared, starting with the order of the first ranking."""
        ranked = [model for _, analysis in self.every_analysis for model in analysis.models]
        asked_for = [model for findings in self.cohorts for model in findings.source.models]
        return list({model.column: model for model in ranked + asked_for}.values())

    @property
    def results(self) -> list[ModelAt]:
        return list({model.column: model for findings in self.cohorts for model in findings.source.results}.values())

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self.cohorts[0].source.rules
