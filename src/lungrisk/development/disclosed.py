"""A finished development, as `--min-cell` lets it be shown. The model's parameters stay exact, in its file alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from lungrisk.development import optimism
from lungrisk.development.developed import Developed
from lungrisk.development.job import population_in_words
from lungrisk.development.judging import widest_analysis
from lungrisk.development.model_file import model_of
from lungrisk.development.recipe import Row
from lungrisk.development.training import TrainingCounts, training_in_words
from lungrisk.errors import InputError
from lungrisk.models.model import ModelAt
from lungrisk.results import metrics
from lungrisk.results.disclosure import Disclosure
from lungrisk.results.result import describing, of_share
from lungrisk.validation.disclosed import disclosed_study
from lungrisk.validation.findings import Analysis, Findings, Study

# These columns are settings, and say nothing of the people. Any other whole number is taken to count them.
_SETTINGS = {"horizon", "target", "df", "parameters", "resamples", "eta", "max_depth", "min_child_weight", "rounds"}


def disclosed_development(developed: Developed, disclosure: Disclosure) -> Developed:
    exact = developed.counts
    if disclosure.is_small(exact.people, exact.cases or 0):
        raise InputError(
            f"The model is trained on fewer people or cases than the {disclosure.limit} of --min-cell, so nothing of "
            "it may be shown. Use a larger cohort, or --holdout 0."
        )
    shown = _with_rounded_description(developed, disclosure)
    warnings, study = disclosure.sentences(developed.warnings), None
    if developed.study:
        try:
            study = disclosed_study(_with_model(developed.study, shown.model), disclosure)
        except InputError as refusal:
            warnings.append(str(refusal))
    judged = widest_analysis(study)
    rows = _RowDisclosure(disclosure, exact)
    tables = {name: list(map(rows.for_table(name), table)) for name, table in developed.tables.items()}
    if "optimism" in tables and not developed.is_held_out:
        tables["optimism"] = optimism.from_validation(tables["optimism"], judged, shown.model.column) if judged else []
    return replace(
        shown,
        tables={name: kept for name, table in tables.items() if (kept := list(filter(None, table)))},
        warnings=warnings,
        notes=disclosure.sentences(developed.notes),
        methods=disclosure.sentences(developed.methods),
        reading=tuple(disclosure.sentences(developed.reading)),
        study=study,
        judged=judged,
        min_cell=disclosure.limit,
    )


def _with_rounded_description(developed: Developed, disclosure: Disclosure) -> Developed:
    """The model file says on whom it was trained, and repeats the notes of its fit."""
    exact = developed.counts
    counts = TrainingCounts(
        disclosure.count(exact.people) or 0,
        exact.cases and disclosure.count(exact.cases),
        exact.cases_within and disclosure.count(exact.cases_within),
    )
    trained_on = training_in_words(counts, developed.content["outcome"], developed.design.horizon)
    notes = [sentence for sentence in (*developed.warnings, *developed.notes) if sentence in developed.content["notes"]]
    content = developed.content | {
        "population": population_in_words(trained_on, synthetic=developed.synthetic),
        "notes": disclosure.sentences(notes),
    }
    model = replace(developed.model, model=model_of(content))
    return replace(developed, counts=counts, trained_on=trained_on, content=content, model=model)


def _with_model(study: Study, new: ModelAt) -> Study:
    """A study's page prints the description of each of its models."""

    def swapped(models: tuple[ModelAt, ...]) -> tuple[ModelAt, ...]:
        return tuple(replace(old, model=new.model) if old.model.id == new.model.id else old for old in models)

    def in_analysis(analysis: Analysis) -> Analysis:
        return replace(analysis, models=swapped(analysis.models))

    def in_findings(findings: Findings) -> Findings:
        source = findings.source
        source = replace(source, models=swapped(source.models), results=swapped(source.results))
        return replace(findings, source=source, analyses=list(map(in_analysis, findings.analyses)))

    return replace(study, cohorts=tuple(map(in_findings, study.cohorts)))


@dataclass(frozen=True)
class _RowDisclosure:
    """Discloses one row of a development's own tables. What is withheld becomes NaN, or None for a count."""

    disclosure: Disclosure
    training: TrainingCounts

    def for_table(self, name: str) -> Callable[[Row], Row]:
        special = {
            "coefficients": self._coefficient,
            "other_death_coefficients": self._coefficient,
            "sample_size": self._sample_size,
            "shapes": self._shape,
            "thresholds": self._threshold,
            "training": self._input,
        }
        return special.get(name, self._plain)

    def _plain(self, row: Row) -> Row:
        shown = dict(row)
        for column, value in row.items():
            if column in _SETTINGS or isinstance(value, bool):
                continue
            if isinstance(value, int):
                shown[column] = self.disclosure.count(value)
            elif isinstance(value, float):
                shown[column] = self.disclosure.statistic(value, self.training.cases or self.training.people)
        return shown

    def _share(self, share: float, whole: int) -> float:
        return self.disclosure.result(metrics.SHARE, of_share(share, share * whole, whole)).estimate

    def _coefficient(self, row: Row) -> Row:
        """The standard error of a level with k cases is at least 1 / √k, and its hazard ratio is in proportion to k."""
        if row["se"] ** 2 * self.disclosure.limit > 1:
            return {column: math.nan if isinstance(value, float) else value for column, value in row.items()}
        return self._plain(row)

    def _shape(self, row: Row) -> Row:
        """A point with a standard error is withheld as a coefficient is, since a step in a curve is one."""
        return self._coefficient(row) | {"value": self._plain(row)["value"]} if "se" in row else self._plain(row)

    def _sample_size(self, row: Row) -> Row:
        shown = self._plain(row)
        return shown | {"events_per_parameter": (shown["events"] or math.nan) / row["parameters"]}

    def _threshold(self, row: Row) -> Row:
        """Empty at a horizon with too few cases."""
        cases, others = row["events"], row["n"] - row["events"]
        if self.disclosure.is_small(cases, others):
            return {}
        shares = {"sensitivity": self._share(row["sensitivity"], cases)}
        return self._plain(row) | shares | {"specificity": self._share(row["specificity"], others)}

    def _input(self, row: Row) -> Row:
        people = self.training.people
        shown = row | {"share_missing": self._share(row["share_missing"], people)}
        for column, size in {"mean": people, "sd": people, "mean_of_cases": self.training.cases}.items():
            if row[column] is None or not size:
                continue
            if row["is_share"]:
                shown[column] = self._share(row[column], size)
            else:
                shown[column] = self.disclosure.result(metrics.MEAN, describing(row[column], size)).estimate
        return shown
