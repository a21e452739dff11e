"""The files of a plan: its results and tables with all their digits, and its record."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

import polars as pl

from lungrisk.files.targets import RECORD_FILE, record_text
from lungrisk.people.dates import spell_date
from lungrisk.planning import tables
from lungrisk.planning.findings import PlanFindings
from lungrisk.planning.frontiers import FRONTIERS
from lungrisk.planning.strategies import Strategy
from lungrisk.report.record import Run, common_record
from lungrisk.report.tables import Cells, as_csv, detail_cells, finite, joined_notes, result_cells, table_files, tidy
from lungrisk.results import plan_metrics as metrics
from lungrisk.results.metric import Metric
from lungrisk.results.table import Holds, ResultRow, ResultTable
from lungrisk.validation.sites_folders import WITHHELD_NOTE
from lungrisk.validation.sites_results_file import RESULTS_FILE

# A pattern for all that a plan could write, besides its page and its record.
PLAN_FILES = (
    r"results\.csv|tables\.docx|figures/(frontier|shares)_\w+\.(svg|pdf|png)|"
    r"tables/(flow|population|strategies|differences|frontier|workload|costs|equity|effect_range)\.csv"
)
_RESULT_SCHEMA = {
    **dict.fromkeys(("strategy", "subgroup", "metric"), pl.String),
    **dict.fromkeys(("estimate", "se", "low", "high"), pl.Float64),
    "n": pl.Int64,
    "note": pl.String,
}
_SYNTHETIC_NOTE = "synthetic data"
_DESIGN = ("by", "missing", "imputations", "seed", "weights", "strata", "cluster", "unweighted")


def plan_files(findings: PlanFindings, run: Run) -> dict[str, bytes]:
    """Each output, by its path in the folder."""
    from lungrisk.report.plan_page import page_files

    files = table_files(plan_tables(findings))
    files[RESULTS_FILE] = as_csv(plan_results(findings)).encode()
    files |= page_files(findings, run)
    return files | {RECORD_FILE: record_text(common_record(run, files, _record(findings, run))).encode()}


def plan_results(findings: PlanFindings) -> pl.DataFrame:
    """The rows of the population's size have no strategy."""
    rows = []
    for table, table_rows in findings.tables.items():
        if table.holds is not Holds.RESULTS:
            continue
        for row in table_rows:
            for metric, result in row.results.items():
                numbers = (result.estimate, result.se, result.low, result.high, result.n)
                rows.append((row.model, row.subgroup, metric.id, *numbers, _note(findings, row, [metric])))
    return finite(pl.DataFrame(rows, schema=_RESULT_SCHEMA, orient="row"))


def plan_tables(findings: PlanFindings) -> dict[str, pl.DataFrame]:
    """By file name, with a column for each metric."""
    rows = {
        tables.file_name(table): [_cells(findings, table, row) for row in table_rows]
        for table, table_rows in findings.tables.items()
    }
    rows["effect_range"] = list(_effect_range(findings))
    return {name: tidy(pl.DataFrame(cells, infer_schema_length=None)) for name, cells in rows.items() if cells}


def _cells(findings: PlanFindings, table: ResultTable, row: ResultRow) -> Cells:
    cells = {"strategy": row.model, "subgroup": row.subgroup, "versus": row.versus} | detail_cells(row)
    if table is tables.STRATEGIES:
        strategy = next(strategy for strategy in findings.strategies if strategy.name == row.model)
        cells["condition"] = condition_of(findings, strategy)
    if table is tables.FRONTIER:
        (kind,) = (kind for kind in FRONTIERS if kind.name == row.details["frontier"])
        cells |= {"cost": row[kind.cost].estimate, "cost_is": kind.cost.id}
        cells |= {"effect": row[kind.effect].estimate, "effect_is": kind.effect.id, "icer": row[metrics.ICER].estimate}
    else:
        cells |= result_cells(row, table)
    return cells | {"note": _note(findings, row, row.results)}


def condition_of(findings: PlanFindings, strategy: Strategy) -> str | None:
    """As `-c` takes one. None for no screening, and for a matched threshold that is withheld."""
    if strategy.rule is not None:
        return findings.source.conditions[strategy.rule.id]
    row = findings.row(tables.STRATEGIES, model=strategy.name)
    if strategy.model is None or (strategy.threshold is None and not row.has("threshold")):
        return None
    threshold = repr(row["threshold"].estimate) if strategy.threshold is None else f"{strategy.threshold:f}"
    return f"{strategy.ages.rule.condition} AND {strategy.model.column} >= {threshold}"


def _effect_range(findings: PlanFindings) -> Iterator[Cells]:
    for row, metric, (at_weakest, at_strongest) in findings.moved_by_the_effect():
        yield {
            "strategy": row.model,
            "metric": metric.id,
            "frontier": row.details.get("frontier"),
            "estimate": row[metric].estimate,
            "at_weakest_effect": at_weakest,
            "at_strongest_effect": at_strongest,
            "note": _note(findings, row, [metric]),
        }


def _note(findings: PlanFindings, row: ResultRow, of_metrics: Iterable[Metric]) -> str | None:
    notes = [_SYNTHETIC_NOTE] if findings.source.synthetic else []
    for metric in of_metrics:
        if row[metric].is_withheld:
            notes.append(WITHHELD_NOTE)
        elif metric in metrics.RATIOS and not row.has(metric):
            _, _, divisor = metrics.RATIOS[metric]
            notes.append(f"no {divisor.label.lower()} to divide by")
    return joined_notes(dict.fromkeys(notes))


def _record(findings: PlanFindings, run: Run) -> Mapping[str, Any]:
    source, design = findings.source, findings.design
    options = {name: getattr(design, name) for name in _DESIGN}
    return {
        "synthetic": source.synthetic,
        "options": {**run.options, **options, "min_cell": findings.min_cell, "figures": run.figures},
        "layout": source.layout or None,
        "where": source.where,
        "as_of": None if source.as_of is None else spell_date(source.as_of),
        "scenario": asdict(findings.scenario),
        "reference": findings.reference.name,
        "strategies": {strategy.name: condition_of(findings, strategy) for strategy in findings.strategies},
        "life_gained_by": findings.valuation.days_gained.model.id,
        "assumptions": source.assumed,
        "imputed": source.imputed,
        "flow": {str(row.details["step"]): row["people"].whole_number for row in findings.rows(tables.FLOW)},
    }
