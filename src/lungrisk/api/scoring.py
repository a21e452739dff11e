"""The verb `score`."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from lungrisk.api.calls import checked_call
from lungrisk.api.opening import Data, Joined, Reading, input_files, opened
from lungrisk.api.options import Assume, Day, FilePath, Models, Names, chosen_models, chosen_rules, split
from lungrisk.api.output import deliver, target_of
from lungrisk.errors import UsageError
from lungrisk.files.formats.pandas import is_pandas
from lungrisk.files.table_writing import check_table_target, is_ndjson
from lungrisk.files.targets import check_file_target
from lungrisk.files.writing import all_or_nothing
from lungrisk.models.catalogue import at_usual_horizon
from lungrisk.models.published.screening import BENEFITS
from lungrisk.report.risk_assessments import for_risk_assessments, write_risk_assessments
from lungrisk.scoring.coverage import by_reason
from lungrisk.scoring.file_checks import FileCounts, refuse_repeated_ids, refuse_wrong_columns
from lungrisk.scoring.planning import Planned, make_plan
from lungrisk.scoring.request import Request
from lungrisk.scoring.results import choose_columns, stream_results
from lungrisk.scoring.tally import Tally

_log = logging.getLogger("lungrisk")


def scoring_request(models: Models, criteria: Names, benefits: bool, keep: Names) -> Request:
    extras = tuple(at_usual_horizon(model, None) for model in BENEFITS) if benefits else ()
    return Request(models=chosen_models(models), extras=extras, rules=chosen_rules(criteria), keep=tuple(split(keep)))


def log_plan(planned: Planned) -> None:
    """For a run that leaves no counts to print."""
    for hint in planned.plan.hints:
        _log.warning("%s", hint)
    if planned.passed_over:
        for line in by_reason(planned.not_run):
            _log.warning("Not run: %s", line)


@checked_call
def score(
    data: Data,
    *,
    models: Models = None,
    criteria: Names = None,
    benefits: bool = False,
    keep: Names = None,
    output: FilePath | IO[bytes] | None = None,
    on_progress: Callable[[int], None] | None = None,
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
    """Each person's risks, the notes on them, and each rule's answer: yes, no or unknown.

    `data` is a path, or a pandas or Polars frame. The options are those of `lungrisk score`. An empty list asks for no
    models, or no rules. `on_progress` is called with the number of rows read so far.

    The result is the same kind of frame as `data`, or a Polars frame for a path, in the same order and with the same
    pandas index. With `output`, the rows are streamed to that file instead, and the counts of the run are returned. A
    name that ends in .ndjson gets FHIR RiskAssessments.
    """
    reading = Reading.among(locals())
    target = target_of(output)
    if isinstance(target, Path) and is_ndjson(target):
        wanted = scoring_request(models, criteria or [], benefits, keep)
        return _score_for_fhir(data, wanted, reading, target, on_progress)
    wanted = scoring_request(models, criteria, benefits, keep)
    # Rows that have gone to a stream cannot be taken back, so there the file is checked first.
    is_a_stream = target is not None and not isinstance(target, Path)
    with all_or_nothing(), opened(data, wanted, reading) as (table, request):
        if target is not None:
            check_table_target(target, input_files(table, request))
        planned = make_plan(table, request, checks_later=not is_a_stream)
        columns = choose_columns(table, planned.plan, request.keep, has_index=is_pandas(data) and target is None)
        tally, counts = Tally(planned), FileCounts()
        frame = deliver(stream_results(table, columns, tally, counts, on_progress), columns, table, data, target)
        refuse_wrong_columns(table, planned.plan, request, counts)
    tally.repeated_ids = counts.repeated_ids()
    if target is not None:
        return tally

    # A model that did not run leaves no column to carry its reason.
    needs_attention = planned.passed_over or planned.plan.hints or tally.repeated_ids
    _log.log(logging.WARNING if needs_attention else logging.INFO, "%s", tally)
    return frame


def _score_for_fhir(
    data: Data, wanted: Request, reading: Reading, target: Path, on_progress: Callable[[int], None] | None
) -> Tally:
    for option, values in {"-c": wanted.rules, "--benefits": wanted.extras, "--keep": wanted.keep}.items():
        if values:
            raise UsageError(f"A RiskAssessment holds only a risk. Leave out {option}, or write a table such as .csv.")
    with all_or_nothing(), opened(data, wanted, reading) as (table, request):
        check_file_target(target, input_files(table, request))
        planned, columns = for_risk_assessments(make_plan(table, request, checks_later=True))
        tally, counts = Tally(planned), FileCounts()
        rows = stream_results(table, columns, tally, counts, on_progress)
        write_risk_assessments(
            rows, planned.plan.models, target, table.optimizations, ids_may_repeat=request.allow_repeated_ids
        )
        refuse_wrong_columns(table, planned.plan, request, counts)
        refuse_repeated_ids(table, planned.plan, request, counts)
    return tally
