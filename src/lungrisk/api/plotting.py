"""The verb `plot_models`."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files

import numpy as np
import polars as pl

from lungrisk.api.opening import Data, Joined, Reading, input_files, opened
from lungrisk.api.options import Assume, Day, FilePath, Models, as_path, assumed, chosen_models
from lungrisk.errors import InputError, UsageError
from lungrisk.files.table import ROW, Table
from lungrisk.files.targets import check_file_target
from lungrisk.files.writing import write_bytes
from lungrisk.models.catalogue import DEFAULT_HORIZON, at_usual_horizon, published_models
from lungrisk.models.model import RISK, UNVERIFIED, ModelAt
from lungrisk.report.example_risks import ExampleRisks, risk_figure, risk_table
from lungrisk.report.overview import assumptions_in_words
from lungrisk.scoring.coverage import by_reason, commonest
from lungrisk.scoring.plan import Scored
from lungrisk.scoring.planning import Planned, checked_plan, make_plan
from lungrisk.scoring.request import Request
from lungrisk.scoring.tally import Tally
from lungrisk.wording import listed

MOST_PEOPLE = 20
_KINDS = ("svg", "png", "pdf")


def plot_models(
    data: "Data | None" = None,
    *,
    output: FilePath,
    models: Models = None,
    horizon: float = DEFAULT_HORIZON,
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
) -> str:
    """Draw each model's risk for a few people to an .svg, .png or .pdf file, and return the numbers as text.

    Without `data`, the people are the five examples of ten Haaf 2017, with reference values for all else. The options
    are those of `lungrisk models plot`.
    """
    reading = Reading.among(locals())
    kind = as_path(output).suffix.lower().removeprefix(".")
    if kind not in _KINDS:
        raise UsageError(f"Cannot tell the format of {output}. End its name with .svg, .png or .pdf.")
    if not horizon > 0:
        raise UsageError("--horizon must be above 0 years.")
    request = Request(models=chosen_models(models, horizon), common_horizon=horizon)
    if ranking := next((model for model in request.models or () if not model.is_risk), None):
        raise UsageError(
            f"{ranking.model.id} gives {ranking.model.scale.words}, and only risks are drawn. Leave it out."
        )
    examples = pl.read_csv(files(__package__).joinpath("example_people.csv").read_bytes())
    if data is None:
        reading = replace(reading, assume=(*assumed(assume), "reference"))

    with opened(examples if data is None else data, request, reading) as (table, request):
        table = table if data is not None else replace(table, name="the five examples")
        check_file_target(as_path(output), input_files(table, request))
        tally, scored = _score_few(table, request, horizon)
    drawn = [model for model in tally.planned.plan.models if tally.scored[model.column]]
    if not drawn:
        raise InputError(f"No model can score these people. Supply what they lack, or use --assume.\n{tally}")
    people = [
        ExampleRisks(
            f"Person {row + 1}" if data is None else f"Row {row + 1}",
            examples["description"][row].replace("|", "\n") if data is None else "",
            {
                model.column: None if np.isnan(risk := scored.risks[model.column].values[place]) else risk
                for model in drawn
            },
        )
        for place, row in enumerate(scored.prepared.frame[ROW])
    ]
    write_bytes(as_path(output), risk_figure(drawn, people, kind, assumes=bool(tally.assumed)))
    return "\n\n".join([risk_table(drawn, people), *_remarks(tally, drawn)])


def _score_few(table: Table, request: Request, horizon: float) -> tuple[Tally, Scored]:
    if request.models is None:
        usable = (
            model
            for model in published_models().values()
            if model.scale == RISK and model.is_at_hand and not model.is_unverified
        )
        planned = Planned(checked_plan(table, request, tuple(at_usual_horizon(model, horizon) for model in usable)))
    else:
        planned = make_plan(table, request)
    plan, kept = planned.plan, list[pl.DataFrame]()
    for batch in table.batches(plan.columns):
        kept.append(plan.prepare(batch).frame)
        if sum(map(len, kept)) > MOST_PEOPLE:
            raise InputError(
                f"{table.name} has more than the {MOST_PEOPLE} people that fit a figure. Pick some with --where."
            )
    tally, scored = Tally(planned), plan.score(pl.concat(kept))
    tally.add(scored)
    return tally, scored


def _remarks(tally: Tally, drawn: list[ModelAt]) -> Iterator[str]:
    yield "\n".join(tally.planned.plan.remarks)
    if gaps := {name: commonest(reasons) for name, reasons in tally.reasons.items() if reasons}:
        yield "\n  ".join(["Not scored:", *by_reason(gaps)])
    if tally.assumed:
        yield f"Assumed: {assumptions_in_words(tally.assumed)}."
    if unverified := [model.column for model in drawn if model.model.is_unverified]:
        yield f"With {UNVERIFIED}: {listed(unverified)}."
