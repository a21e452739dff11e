"""The records from which `select` learns its chances."""

from dataclasses import replace

from lungrisk.api.opening import Data, Reading, input_files, opened
from lungrisk.files.table import Table
from lungrisk.scoring.planning import checked_plan, sampled_plan
from lungrisk.scoring.request import Request
from lungrisk.selection.chances import ChanceModel
from lungrisk.selection.donors import DonorSample
from lungrisk.selection.selector import Selector


def chance_model_for(
    chances: "bool | Data", table: Table, selector: Selector, request: Request, reading: Reading
) -> ChanceModel | None:
    if chances is False or chances is None:
        return None
    main = DonorSample.of(table, selector.plan)
    if chances is True:
        return ChanceModel.learnt_from(selector, main)
    models = selector.rule.models
    # It is another file, so nothing that describes the main one applies. Its people stay as they were recorded.
    wanted = Request(models=models)
    with opened(chances, wanted, Reading(date_order=reading.date_order)) as (reference, wanted):
        if "baseline_date" not in sampled_plan(reference, wanted, models)[0].in_file:
            # A date of birth needs a day to give an age.
            wanted = replace(wanted, as_of=request.as_of)
        sample = DonorSample.of(reference, checked_plan(reference, wanted, models))
        model = ChanceModel.learnt_from(selector, main, sample)
        return replace(model, paths=tuple(input_files(reference, wanted)))
