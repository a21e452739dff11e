"""A nested case-control file: each row's set, and who is the case of that set."""

from dataclasses import replace

import numpy as np
import polars as pl

from lungrisk.cohorts.cohort import IS_CASE_OF_SET, MATCHED_SET, Cohort
from lungrisk.cohorts.columns import NamedColumns
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.follow_up import OutcomeColumns
from lungrisk.errors import InputError
from lungrisk.files.ids import ids_as_text
from lungrisk.people.variable import MISSING_WORDS
from lungrisk.wording import counted

# Of the rows with the outcome: the share that may be controls with no set of their own.
_MOST_UNEXPLAINED = 1 / 3
_ONE_CASE = "Give each case a set of its own, and an outcome of 0 to whoever is its control."


def set_rows(named: NamedColumns, design: Design, outcome: OutcomeColumns, frame: pl.DataFrame) -> pl.DataFrame:
    """For each row: its set, its id, and when it had the outcome, if it did."""
    assert design.matched_set is not None
    # A set's case stays its case when --where leaves it out.
    follow_up = outcome.read(replace(named.plan, where=None).score(frame).people)
    # A case whose time is unknown is taken to be the first, so that no control takes its place.
    time = 0 if follow_up.time is None else np.nan_to_num(follow_up.time, nan=-1)
    id_columns = named.plan.mapping.id_columns
    event_times = pl.Series(np.where(follow_up.event == 1, time, np.nan), nan_to_null=True)
    rows = pl.DataFrame({"set": named.words(design.matched_set, frame), "event_time": event_times})
    return rows.with_columns(id=ids_as_text(frame, id_columns) if id_columns else pl.lit(None, pl.String))


def with_matched_sets(cohort: Cohort, rows: pl.DataFrame, design: Design, table: str) -> Cohort:
    """`rows` are a whole file's `set_rows`, and whether `--where` kept each. A set's case is its first event."""
    ((event, follow_up),) = cohort.follow_up.items()
    is_first = pl.col("event_time") == pl.col("event_time").min().over("set")
    rows = rows.with_columns(is_case=is_first.fill_null(False))
    _refuse_faulty_sets(rows, design, table)
    _refuse_several_cases(rows, table, has_times=follow_up.time is not None)
    kept = rows.filter("kept")
    is_case = kept["is_case"].to_numpy()
    sets = {MATCHED_SET: kept["set"].rank("dense").to_numpy().astype(float), IS_CASE_OF_SET: is_case.astype(float)}
    if design.is_only_matched:
        # Someone who had the outcome later is a control here, and is counted as a case in their own set.
        follow_up = replace(follow_up, event=np.where(~is_case & (follow_up.event == 1), 0, follow_up.event))
    return replace(cohort, traits=cohort.traits | sets, follow_up={event: follow_up})


def _refuse_faulty_sets(rows: pl.DataFrame, design: Design, table: str) -> None:
    if gaps := int(rows["set"].fill_null("").str.to_lowercase().is_in([*MISSING_WORDS, ""]).sum()):
        raise InputError(
            f"{design.matched_set} is empty in {counted(gaps, 'row')} of {table}. Give each its set, or remove it."
        )
    is_complete = pl.col("is_case").any() & ~pl.col("is_case").all()
    if not rows.group_by("set").agg(is_complete)["is_case"].any():
        raise InputError(
            f"No value of {design.matched_set} in {table} has both a case and a control. Name the column whose value "
            "a case shares with its controls."
        )
    named = rows.drop_nulls("id")
    if named.select("set", "id").is_duplicated().any():
        raise InputError(f"An id of {table} is twice in one set of {design.matched_set}. Keep one of those rows.")
    if design.weights and named["id"].is_duplicated().any():
        raise InputError(
            f"Some ids of {table} are in several sets, and {design.weights} would count those people more than once. "
            "For the sets, leave out --weights and give --unweighted. For absolute risk, keep one row for each person "
            "and leave out --matched-set."
        )


def _refuse_several_cases(rows: pl.DataFrame, table: str, *, has_times: bool) -> None:
    """Matching by frequency puts many cases in one set, and all but the first would pass for controls."""
    events = rows.drop_nulls("event_time")
    if not has_times and events["set"].is_duplicated().any():
        raise InputError(
            f"Some sets of {table} have several people with the outcome, and no times to show which is the case. Add "
            f"followup_years. Or: {_ONE_CASE.lower()}"
        )
    cases, later = events.filter("is_case"), events.filter(~pl.col("is_case"))
    unexplained = later.join(cases, on="id" if events["id"].count() else "event_time", how="anti")
    if unexplained.height > _MOST_UNEXPLAINED * events.height:
        raise InputError(
            f"Of those with the outcome in {table}, {unexplained.height / events.height:.0%} are never the first in a "
            f"set, so these are not sets of one case and its controls. {_ONE_CASE}"
        )
