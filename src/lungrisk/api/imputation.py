"""The verb `impute`."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from lungrisk.api.calls import checked_call
from lungrisk.api.opening import Data, Joined, Reading, input_files, opened
from lungrisk.api.options import Assume, Day, FilePath, Models, Names, as_path, chosen_models, split
from lungrisk.api.output import as_callers_frame
from lungrisk.api.study_options import design_among, for_a_study, rules_and_first_stage
from lungrisk.checking.profile import plan_for_everything
from lungrisk.cohorts.design import DEFAULT_SEED
from lungrisk.cohorts.imputation.stacking import Stack, stack_budget, stack_for_a_study, stack_for_every_gap
from lungrisk.errors import InputError, UsageError
from lungrisk.files.table import Table
from lungrisk.files.table_writing import check_table_target, write_blocks
from lungrisk.progress import JobProgress, reporter, step
from lungrisk.scoring.file_checks import SET_COLUMN
from lungrisk.scoring.problems import refuse_problems
from lungrisk.scoring.request import Request
from lungrisk.stats.outcome import Method
from lungrisk.validation.design import StudyDesign
from lungrisk.validation.imputing import imputer_if_needed
from lungrisk.validation.intake import take_in
from lungrisk.wording import listed

_log = logging.getLogger("lungrisk")
# Those of `validate` on which its sets depend, besides the models.
_STUDY_OPTIONS = (
    *("criteria", "first_stage", "outcome", "method", "by", "cohort", "marker", "censoring_by"),
    *("weights", "strata", "cluster", "unweighted", "matched_set"),
)


@checked_call
def impute(
    data: Data,
    *,
    imputations: int | None = None,
    impute_without_outcome: bool = False,
    seed: int = DEFAULT_SEED,
    models: Models = None,
    criteria: Names = None,
    first_stage: str | None = None,
    outcome: Names = None,
    method: Method | None = None,
    by: Names = None,
    cohort: str | None = None,
    marker: str | None = None,
    censoring_by: Names = None,
    weights: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    unweighted: bool = False,
    matched_set: str | None = None,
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
    """Multiple imputation: the people as `read` gives them, followed by each imputed data set.

    The column `imputation` numbers the sets, with 0 for the original data, and `row` numbers the people. With `models`,
    they are the sets that `validate` uses with the same options, in which only the values that it needs are imputed.
    The options are those of `lungrisk impute`.

    The result is the same kind of frame as `data`, or a Polars frame for a path. With `output`, the rows are streamed
    to that file instead, and a summary is returned.
    """
    arguments = dict(locals())
    if models is None:
        _refuse_study_options(arguments)
    rules, first_rule = rules_and_first_stage(criteria, first_stage)
    design = design_among(arguments | {"first_stage": first_rule})
    wanted = Request(keep=tuple(split(keep)))
    if models is not None:
        wanted = for_a_study(replace(wanted, models=chosen_models(models, design.horizon), rules=rules), design)
    with opened(data, wanted, Reading.among(arguments)) as (table, request):
        if output is not None:
            check_table_target(as_path(output), input_files(table, request))
        is_streamed = output is not None and as_path(output).suffix.lower() not in (".xlsx", ".dta")
        stack_for = _every_gap if models is None else _as_in_a_study
        stacked = stack_for(table, request, design, is_streamed=is_streamed)
    sets = _reported(stacked.sets(design.imputations), design.imputations)
    summary = _summary(stacked, design.imputations)
    if output is not None:
        write_blocks(sets, as_path(output))
        return summary
    _log.log(logging.WARNING if stacked.imputer.warnings() else logging.INFO, "%s", summary)
    return as_callers_frame(pl.concat(sets), data)


def _reported(batches: Iterator[pl.DataFrame], imputations: int) -> Iterator[pl.DataFrame]:
    """The same batches. A set is drawn before its first batch comes, and that is most of the time."""
    report = reporter()
    for batch in batches:
        yield batch
        if batch.height:
            report(JobProgress("Sets drawn", batch[SET_COLUMN][0], imputations, "rounds"))


def _refuse_study_options(arguments: Mapping[str, Any]) -> None:
    given = [f"--{name.replace('_', '-')}" for name in _STUDY_OPTIONS if arguments[name]]
    if given:
        raise UsageError(
            f"Name the study's models with -m to get the sets of validate, or leave out {listed(given)} to fill "
            "every missing value."
        )


@step("Reading the people")
def _every_gap(table: Table, request: Request, design: StudyDesign, *, is_streamed: bool) -> Stack:
    plan, problems = plan_for_everything(table, request, one_row_each=True)
    refuse_problems(problems)
    return stack_for_every_gap(table, request, plan, design, is_streamed=is_streamed)


@step("Reading the people")
def _as_in_a_study(table: Table, request: Request, design: StudyDesign, *, is_streamed: bool) -> Stack:
    budget_for = partial(stack_budget, table=table, keep=request.keep, is_streamed=is_streamed)
    intake = take_in(table, request, design, name=table.name, budget_for=budget_for)
    imputer = imputer_if_needed([intake], intake.design)
    if imputer is None or not imputer.counts:
        raise InputError(
            f"{table.name} lacks no value that these models and rules need and its other rows could fill, so validate "
            "imputes nothing. Leave out -m to impute other variables."
        )
    return stack_for_a_study(table, request.keep, intake.gathered, imputer)


def _summary(stacked: Stack, imputations: int) -> str:
    gaps = listed(f"{name} ({count:,})" for name, count in stacked.imputer.counts.items())
    imputed = f"Imputed {gaps}, {imputations} times, with {listed(stacked.outcomes) or 'no outcome'} in the model."
    if stacked.also_held:
        imputed += f" The model also holds {listed(stacked.also_held)}."
    return "\n".join([*stacked.plan.remarks, imputed, *stacked.plan.hints, *stacked.imputer.warnings()])
