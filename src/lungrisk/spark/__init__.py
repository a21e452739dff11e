"""`extract`, `score`, `select` and `validate` on Spark DataFrames, by the code of the local verbs.

The options are theirs too, but for those that read or write files. Every executor needs lungrisk installed.
"""

import logging
from collections.abc import Callable
from dataclasses import replace
from os import fspath
from typing import TYPE_CHECKING

from lungrisk.api import validation
from lungrisk.api.extraction import Files, code_lists_of, names_of_event_frames, settings_among
from lungrisk.api.opening import Data, Joined, Reading, opened, several
from lungrisk.api.options import Assume, Day, FilePath, Models, Names, Years, split
from lungrisk.api.scoring import log_plan, scoring_request
from lungrisk.api.selection import leading_columns, selection_request, selection_run, selector_for
from lungrisk.api.selection_updates import with_updates
from lungrisk.api.study_options import Shares
from lungrisk.cohorts.design import DEFAULT_SEED
from lungrisk.errors import UsageError
from lungrisk.files.formats.options import is_day_first
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.layouts.loading import load_layout
from lungrisk.files.table import ROW, Style
from lungrisk.models.catalogue import known_variables
from lungrisk.report.extraction import ExtractionSummary
from lungrisk.scoring.planning import Planned, make_plan
from lungrisk.scoring.results import choose_columns, result_frame
from lungrisk.selection.output import decision_frame, refuse_clashes
from lungrisk.spark.extraction import extract_on_cluster
from lungrisk.spark.table import ClusterTable
from lungrisk.stats.calibration import Interval
from lungrisk.stats.outcome import Method
from lungrisk.validation.comparison import OnResample

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

__all__ = ["extract", "score", "select", "validate"]
_log = logging.getLogger("lungrisk")


def extract(
    data: "DataFrame",
    *,
    events: "DataFrame | list[DataFrame] | None" = None,
    as_of: Day = None,
    censor_date: Day = None,
    codes: Files = None,
    system: Names = None,
    palliative_years: float = 2,
    ct_days: float = 365,
    lung_cancer_years: float | None = None,
    open_ranges: bool = False,
    leave_empty: Names = None,
    layout: FilePath | None = None,
    date_order: str | None = None,
) -> "DataFrame":
    """A lazy DataFrame with the rows of `lungrisk.extract`. The events are read once first, to check them."""
    settings = settings_among(locals())
    systems, day_first = split(system), is_day_first(date_order)
    frames = several(events)
    if not frames:
        raise UsageError("Give the patients' events, as in events=spark.table('events').")
    if len(systems) > 1:
        raise UsageError("`system` names the one system of the events. For several, give them a column `system`.")
    names = names_of_event_frames(len(frames))
    patients, *tables = (
        replace(table, styles=dict.fromkeys(table.columns, Style(day_first=day_first)))
        for table in map(ClusterTable.of, [data, *frames], ["the patients", *names])
    )
    people, extraction = extract_on_cluster(
        patients,
        tables,
        system=systems[0] if systems else None,
        layout=Layout() if layout is None else load_layout(fspath(layout), known_variables()),
        code_lists=code_lists_of(codes),
        settings=settings,
    )
    for warning in ExtractionSummary(extraction).warnings:
        _log.warning("%s", warning)
    return people


def score(
    data: "DataFrame",
    *,
    models: Models = None,
    criteria: Names = None,
    benefits: bool = False,
    keep: Names = None,
    layout: FilePath | None = None,
    join: Joined = None,
    where: str | None = None,
    assume: Assume = None,
    as_of: Day = None,
    censor_date: Day = None,
    date_order: str | None = None,
    allow_repeated_ids: bool = False,
) -> "DataFrame":
    """A lazy DataFrame with the columns of `lungrisk.score`. The data is read once first, to check its columns."""
    reading, wanted = Reading.among(locals()), scoring_request(models, criteria, benefits, keep)
    with opened(ClusterTable.of(data), wanted, reading) as (table, request):
        planned = make_plan(table, request)
        plan, columns = planned.plan, choose_columns(table, planned.plan, request.keep, has_index=True)
        log_plan(planned)
        assert isinstance(table, ClusterTable)
        return table.transformed(
            plan.columns + columns.sources, lambda batch: result_frame(plan, columns, plan.score(batch)).drop(ROW)
        )


def select(
    data: "DataFrame",
    *,
    criteria: Names = None,
    exclude: Names = None,
    models: Models = None,
    capacity: int | None = None,
    update: Joined = None,
    ask_assumed: bool = False,
    chances: bool = False,
    chances_from: "Data | None" = None,
    since: "Data | None" = None,
    keep: Names = None,
    layout: FilePath | None = None,
    join: Joined = None,
    where: str | None = None,
    assume: Assume = None,
    as_of: Day = None,
    censor_date: Day = None,
    date_order: str | None = None,
    allow_repeated_ids: bool = False,
) -> "DataFrame":
    """A lazy DataFrame with the columns of `lungrisk.select`.

    `update`, `since` and `chances_from` are files or local frames, and travel to every executor.
    """
    reading = Reading.among(locals())
    wanted = selection_request(criteria, exclude, models, capacity, keep, ask_assumed=ask_assumed)
    with opened(ClusterTable.of(data), wanted, reading) as (records, request):
        table, request = with_updates(records, request, update, reading)
        selector = selector_for(table, request)
        columns = leading_columns(table, selector.plan, request, has_index=True)
        learn_from = chances if chances_from is None else chances_from
        run = selection_run(selector, table, request, reading, capacity=capacity, chances=learn_from, since=since)
        refuse_clashes(run, columns)
        log_plan(Planned(selector.plan))
        assert isinstance(table, ClusterTable)
        return table.transformed(
            run.columns + columns.sources,
            lambda batch: decision_frame(run.selector, columns, run.select(batch)).drop(ROW),
        )


def validate(
    data: "DataFrame | list[DataFrame] | dict[str, DataFrame]",
    *,
    models: Models = None,
    criteria: Names = None,
    output: FilePath | None = None,
    outcome: Names = None,
    horizon: Years = None,
    method: Method = "aj",
    missing: str = "impute",
    imputations: int | None = None,
    impute_without_outcome: bool = False,
    seed: int = DEFAULT_SEED,
    by: Names = None,
    sensitivity: Shares = None,
    weights: str | None = None,
    cluster: str | None = None,
    unweighted: bool = False,
    resamples: int | None = None,
    min_cell: int | None = None,
    figures: Names = None,
    strata: str | None = None,
    first_stage: str | None = None,
    off_target: bool = False,
    cohort: str | None = None,
    own_population: bool = False,
    marker: str | None = None,
    risk_groups: int | None = None,
    eo_interval: Interval | None = None,
    whole_follow_up: bool = False,
    subcohort: str | None = None,
    cohort_size: int | None = None,
    matched_set: str | None = None,
    lag: float | None = None,
    censoring_by: Names = None,
    tables: Names = None,
    layout: FilePath | None = None,
    join: Joined = None,
    where: str | None = None,
    assume: Assume = None,
    as_of: Day = None,
    censor_date: Day = None,
    date_order: str | None = None,
    allow_repeated_ids: bool = False,
    on_progress: Callable[[int], None] | None = None,
    on_resample: OnResample | None = None,
) -> validation.Validation:
    """The study of `lungrisk.validate`, with the people scored on the cluster.

    Their risks, outcomes and a few variables must then fit in the driver's memory.
    """
    arguments = dict(locals())
    del arguments["data"]
    if isinstance(data, dict):
        return validation.validate({name: ClusterTable.of(cohort) for name, cohort in data.items()}, **arguments)
    return validation.validate(list(map(ClusterTable.of, several(data))), **arguments)
