"""Results as tidy tables, with all their digits."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from lungrisk.files.spreadsheet import as_inert
from lungrisk.models.model import UNVERIFIED
from lungrisk.report.censoring_verdict import lag_notes
from lungrisk.results.metric import Kind, Metric
from lungrisk.results.result import Result
from lungrisk.results.table import ALL, Holds, ResultRow, ResultTable
from lungrisk.validation.analyses.selection import matched_name
from lungrisk.validation.findings import Analysis, Findings, Study, labelled_if_synthetic
from lungrisk.validation.pooling import EACH_SET
from lungrisk.validation.sites import POOLED, PooledSites, ResultKey
from lungrisk.validation.sites_folders import BETWEEN_NOTES, OFF_TARGET_NOTE, WITHHELD_NOTE

# One row of a CSV file, by column.
Cells = dict[str, Any]

FITTED_HERE = "fitted to this study"
_OPTIONAL = {"imputed_min": pl.Float64, "imputed_max": pl.Float64, "note": pl.String}
_RESULT_SCHEMA = {
    **dict.fromkeys(("cohort", "population", "subgroup", "model", "versus", "outcome"), pl.String),
    "horizon": pl.Float64,
    "metric": pl.String,
    **dict.fromkeys(("estimate", "se", "low", "high", "p"), pl.Float64),
    **dict.fromkeys(("n", "events"), pl.Int64),
    **_OPTIONAL,
}
_KEY_COLUMNS = ("imputation", "cohort", "population", "subgroup", "model", "versus", "outcome", "horizon")
_STUDY_HORIZON = "study horizon"


def results_table(study: Study) -> pl.DataFrame:
    """Every scalar result, in one long table. It has the columns after `events` only if a row needs them."""
    if study.further_horizons:
        joined = _of_all_horizons({horizon: results_table(alone) for horizon, alone in study.by_horizon.items()})
        return joined.select(name for name in _RESULT_SCHEMA if name in joined.columns)
    of_cohorts = pl.DataFrame(list(_scalar_results(study)), schema=_RESULT_SCHEMA)
    return with_pooled_rows(of_cohorts, study.pooled, synthetic=study.synthetic)


def _scalar_results(study: Study, *, with_subgroups: bool = True) -> Iterator[Cells]:
    for table, findings, analysis, row in _written_rows(study):
        if table.holds is not Holds.RESULTS or not (with_subgroups or row.subgroup == ALL):
            continue
        keys, notes = _keys(findings, analysis, row), _notes_on_models(findings, row)
        notes += lag_notes(study.design.lag, analysis, row)
        for metric, result in row.results.items():
            if metric.is_in_results_csv:
                numbers = {name: getattr(result, name) for name in ("estimate", "se", "low", "high", "p")}
                note = joined_notes([*notes, *_notes_on_results(analysis, {metric: result})])
                rest = _people(analysis, result) | _imputed_range(result)
                yield {**keys, "metric": metric.id, **numbers, **rest, "note": note}


def _results_of_each_set(study: Study) -> pl.DataFrame:
    """Before pooling, so that a reader can apply Rubin's rules again. Subgroups are given only with `--by`."""
    rows = [
        cells | {"imputation": number}
        for number, of_set in enumerate(study.by_set, 1)
        for cells in _scalar_results(of_set, with_subgroups=bool(study.design.by))
    ]
    return tidy(pl.DataFrame(rows, schema={"imputation": pl.Int64, **_RESULT_SCHEMA}))


def with_pooled_rows(of_cohorts: pl.DataFrame, pooled: PooledSites | None, *, synthetic: bool) -> pl.DataFrame:
    """The finished results.csv. Pooled rows come first, with every note that their cohorts' rows have."""
    frame = of_cohorts.select(list(_RESULT_SCHEMA))
    if pooled is not None:
        rows = list(_pooled_rows(pooled, frame, labelled_if_synthetic(POOLED, synthetic=synthetic)))
        frame = pl.concat([pl.DataFrame(rows, schema=_RESULT_SCHEMA), frame])
    frame = finite(frame)
    return frame.drop(name for name in _OPTIONAL if not frame[name].count())


def _pooled_rows(pooled: PooledSites, of_cohorts: pl.DataFrame, cohort: str) -> Iterator[Cells]:
    notes_by_key: dict[tuple[object, ...], list[str]] = {}
    for *cells, note in of_cohorts.drop_nulls("note").select(*ResultKey._fields, "note").iter_rows():
        notes_by_key.setdefault(tuple(cells), []).extend(note.split(BETWEEN_NOTES))
    for key, result in pooled.results.items():
        keys = key._asdict() | {"metric": key.metric.id}
        notes = [note for note in dict.fromkeys(notes_by_key.get(tuple(keys.values()), [])) if note != WITHHELD_NOTE]
        if len(result.used) < len(pooled.sites):
            notes.append(f"from {len(result.used)} of {len(pooled.sites)} cohorts")
        if result.sites_withheld:
            notes.append(f"{result.sites_withheld} withheld")
        for metric, numbers in result.results.items():
            yield {
                "cohort": cohort,
                **keys,
                "metric": metric.id,
                **{name: getattr(numbers, name) for name in ("estimate", "se", "low", "high", "p")},
                "n": numbers.n or None,
                "events": numbers.events if numbers.n and key.outcome else None,
                "note": joined_notes(notes),
            }


def report_tables(study: Study) -> dict[str, pl.DataFrame]:
    """By file name, with a column for each metric. A table with no rows is absent, and so is an empty column."""
    if not study.further_horizons:
        return _tables_at_one_horizon(study, is_one_of_several=False)
    by_name: dict[str, dict[float, pl.DataFrame]] = {}
    for horizon, alone in study.by_horizon.items():
        for name, table in _tables_at_one_horizon(alone, is_one_of_several=True).items():
            by_name.setdefault(name, {})[horizon] = table
    return {name: _of_all_horizons(by_horizon) for name, by_horizon in by_name.items()}


def _of_all_horizons(by_horizon: Mapping[float, pl.DataFrame]) -> pl.DataFrame:
    """Several studies can give one result, such as the calibration of a 6-year model, which is always at 6 years.

    It is taken from the study at the row's own horizon, or else from the first that has it.
    """
    source = pl.col(_STUDY_HORIZON)
    parts = [table.with_columns(pl.lit(horizon).alias(_STUDY_HORIZON)) for horizon, table in by_horizon.items()]
    joined = pl.concat(parts, how="diagonal_relaxed")
    keys = [name for name in _KEY_COLUMNS if name in joined.columns]
    alike = [pl.col(name) for name in (*keys, "metric") if name in joined.columns and name != "subgroup"]
    if "subgroup" in keys:
        joined = joined.with_columns(pl.col("subgroup").fill_null(ALL))
        # The risk groups of a model come from one study, as another may have cut fifths and not tenths.
        alike.append(pl.col("subgroup").str.replace(r"risk_group=\d+", "risk_group"))
    is_at_own_horizon = source.eq_missing(pl.col("horizon"))
    is_kept = pl.when(is_at_own_horizon.any().over(alike)).then(is_at_own_horizon)
    kept = joined.filter(is_kept.otherwise(source == source.first().over(alike)))
    notes = ["note"] if "note" in kept.columns else []
    return kept.select(*keys, pl.exclude(*keys, *notes, _STUDY_HORIZON), *notes)


def _tables_at_one_horizon(study: Study, *, is_one_of_several: bool) -> dict[str, pl.DataFrame]:
    rows: dict[str, list[Cells]] = {}
    for table, findings, analysis, row in _written_rows(study):
        cells = _keys(findings, analysis, row) | detail_cells(row) | _people(analysis, next(iter(row.results.values())))
        if is_one_of_several and row.horizon is None:
            # The tables about the people count cases too.
            cells["horizon"] = analysis.horizon
        notes = [*_notes_on_models(findings, row), *_notes_on_results(analysis, row.results)]
        notes += lag_notes(study.design.lag, analysis, row)
        if analysis.n_in_first_set is not None and table.holds is Holds.PEOPLE:
            notes.append("in the first imputed set" if table.is_of_first_set else "mean over the imputed sets")
        rows.setdefault(table.name, []).append(cells | result_cells(row, table) | {"note": joined_notes(notes)})
    tables = {name: tidy(pl.DataFrame(cells, infer_schema_length=None)) for name, cells in rows.items()}
    # A new model's results may be corrected for optimism, which those of its sets are not.
    if study.by_set and study.design.lead is None:
        tables[EACH_SET.name] = _results_of_each_set(study)
    return tables


def detail_cells(row: ResultRow) -> Cells:
    """A step, a reason or a rule becomes words here."""
    return {
        name: value if isinstance(value, str | int | float | None) else str(value)
        for name, value in row.details.items()
    }


def result_cells(row: ResultRow, table: ResultTable) -> Cells:
    cells: Cells = {}
    for metric, result in row.results.items():
        # A mean over imputed sets has a fraction, which a table about the people drops.
        is_head_count = metric.kind is Kind.COUNT and result.made_of is None and table.holds is not Holds.RESULTS
        cells[metric.column] = result.whole_number if is_head_count else result.estimate
        others = {"low": result.low, "high": result.high, "p": result.p, **_imputed_range(result)}
        cells |= {f"{metric.column}_{name}": value for name, value in others.items()}
    return cells


def table_files(tables: Mapping[str, pl.DataFrame]) -> dict[str, bytes]:
    """By their paths in the folder."""
    return {f"tables/{name}.csv": as_csv(table).encode() for name, table in tables.items()}


def as_csv(table: pl.DataFrame) -> str:
    return as_inert(table).write_csv()


def finite(table: pl.DataFrame) -> pl.DataFrame:
    numbers = pl.selectors.float()
    return table.with_columns(pl.when(numbers.is_finite()).then(numbers))


def _written_rows(study: Study) -> Iterator[tuple[ResultTable, Findings, Analysis, ResultRow]]:
    for findings, analysis in study.every_analysis:
        for table, rows in analysis.tables.items():
            if table.is_written:
                yield from ((table, findings, analysis, row) for row in rows)


def _keys(findings: Findings, analysis: Analysis, row: ResultRow) -> Cells:
    return {
        "cohort": findings.cohort,
        "population": analysis.population,
        "subgroup": row.subgroup,
        "model": row.model,
        "versus": row.versus,
        "outcome": analysis.outcome,
        "horizon": row.horizon,
    }


def _people(analysis: Analysis, result: Result) -> Cells:
    return {"n": result.n or None, "events": result.events if result.n and analysis.outcome else None}


def _imputed_range(result: Result) -> Cells:
    return dict(zip(("imputed_min", "imputed_max"), result.imputed_range or (), strict=False))


def _notes_on_models(findings: Findings, row: ResultRow) -> list[str]:
    source, named = findings.source, {row.model, row.versus, row.details.get("of")}

    def names_any(columns: Iterable[str]) -> bool:
        matched = (matched_name(column, rule.id) for column in columns for rule in source.rules)
        return not named.isdisjoint([*columns, *matched])

    notes = {
        OFF_TARGET_NOTE: row.details.get("off_target"),
        UNVERIFIED: names_any(source.unverified),
        FITTED_HERE: names_any(source.fitted_here),
    }
    return [text for text, applies in notes.items() if applies]


def _notes_on_results(analysis: Analysis, results: Mapping[Metric, Result]) -> Iterator[str]:
    if any(result.is_withheld for result in results.values()):
        yield WITHHELD_NOTE
    totals = [metric for metric, result in results.items() if metric.total_of and result.made_of]
    of_cases = [metric.id for metric in totals if metric.total_of == "cases"]
    of_people = [metric.id for metric in totals if metric.total_of == "people"]
    if analysis.is_weighted and totals:
        yield f"{', '.join(of_cases + of_people)}: weighted to the population, unlike n and events"
    elif analysis.has_estimated_cases and of_cases:
        yield f"{', '.join(of_cases)}: estimated as if nobody were censored, unlike events"


def joined_notes(notes: Iterable[str]) -> str | None:
    return BETWEEN_NOTES.join(notes) or None


def tidy(table: pl.DataFrame) -> pl.DataFrame:
    """Without the columns that say nothing, and with the note last."""
    table = finite(table)
    unneeded = [column.name for column in table if not column.count()]
    if "subgroup" in table and (table["subgroup"] == ALL).all():
        unneeded.append("subgroup")
    return table.select(pl.exclude("note"), "note").drop(unneeded)
