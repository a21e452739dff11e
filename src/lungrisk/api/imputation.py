"""The verb `impute`."""

import logging
from dataclasses import replace
from typing import Any

import polars as pl

from lungrisk.api.calls import checked_call
from lungrisk.api.opening import Data, Joined, Reading, input_files, opened
from lungrisk.api.options import Assume, Day, FilePath, Names, as_path, split
from lungrisk.api.output import as_callers_frame
from lungrisk.checking.canonical import canonical_variables
from lungrisk.checking.profile import plan_for_everything
from lungrisk.cohorts.design import DEFAULT_IMPUTATIONS, Design
from lungrisk.cohorts.imputation.stacking import PERSON, SET, stack
from lungrisk.files.table_writing import check_table_target, write_blocks
from lungrisk.scoring.problems import refuse_problems
from lungrisk.scoring.request import Request
from lungrisk.scoring.results import choose_columns
from lungrisk.wording import listed

_log = logging.getLogger("lungrisk")


@checked_call
def impute(
    data: Data,
    *,
    imputations: int | None = None,
    impute_without_outcome: bool = False,
    seed: int = 1,
    keep: Names = None,
    output: FilePath | None = None,
    layout: FilePath | None = None,
    join: Joined = None,
    where: str | None = None,
    assume: Assume = None,
    as_of: Day = None,
    censor_date: Day = None,
    date_order: str | None = None,
    sheet: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    allow_repeated_ids: bool = False,
) -> Any:
    """The people as `read` gives them, and then once for each imputation with their gaps filled.

    `imputation` numbers the sets from 0, which is the original, and `row` the people. The result is the same kind
    of frame, or Polars for a path. With `output`, it is streamed to that file instead, and a summary is returned.
    """
    reading = Reading.among(locals())
    imputations = DEFAULT_IMPUTATIONS if imputations is None else imputations
    design = Design(imputations=imputations, impute_without_outcome=impute_without_outcome, seed=seed)
    with opened(data, Request(keep=tuple(split(keep))), reading) as (table, request):
        if output is not None:
            check_table_target(as_path(output), input_files(table, request))
        plan, problems = plan_for_everything(table, request, one_row_each=True)
        refuse_problems(problems)
        variables = canonical_variables(plan)
        columns = replace(
            choose_columns(table, plan, request.keep, given=[*variables, SET, PERSON]), numbers_rows=False
        )
        stacked = stack(table, request, plan, columns, variables, design)
    gaps = listed(f"{name} ({count:,})" for name, count in stacked.imputer.counts.items())
    summary = f"Imputed {gaps}, {imputations} times, with {listed(stacked.outcomes) or 'no outcome'} in the model."
    if stacked.weights:
        summary += f" The model also holds {stacked.weights}."
    warnings = stacked.imputer.warnings()
    summary = "\n".join([*plan.remarks, summary, *plan.hints, *warnings])
    if output is not None:
        write_blocks(stacked.sets(imputations), as_path(output))
        return summary
    _log.log(logging.WARNING if warnings else logging.INFO, "%s", summary)
    return as_callers_frame(pl.concat(stacked.sets(imputations)), data)
