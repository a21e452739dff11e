"""The commands that write a model file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import lungrisk
from lungrisk.cli.options import (
    Command,
    criteria_option,
    models_option,
    one_file,
    reads_people,
    repeatable,
    study_options,
    with_options,
)
from lungrisk.cli.progress import progress


def _shared(command: Command) -> Command:
    options = (
        click.option("-o", "--output", metavar="DIR", required=True, help="The folder for model.json and the report."),
        click.option("--id", metavar="NAME", help="Of the new model; it starts the name of its result column."),
        click.option(
            "--holdout",
            type=float,
            metavar="SHARE",
            help="Of the people, or clusters, kept for judging it. With 0, the bootstrap corrects for optimism. "
            "Default: 0.25 if that holds 100 cases, and otherwise 0.",
        ),
        click.option("--holdout-where", metavar="CONDITION", help="Keep these people instead: \"region = 'north'\"."),
        click.option("--resamples", type=int, metavar="N", help="Of the bootstrap for optimism. Default: 25 to 200."),
        study_options,
        click.option(
            "--subcohort", metavar="COLUMN", help="Of a case-cohort study: 1 for those in the random subcohort."
        ),
        click.option("--cohort-size", type=int, metavar="N", help="With --subcohort: the people in the whole cohort."),
        click.option(
            "--matched-set",
            metavar="COLUMN",
            help="Of a nested case-control study, which needs --weights: also judge the model within these sets.",
        ),
        click.option("--whole-cohort", is_flag=True, help="Fit a cohort that is refused for looking like a sample."),
        repeatable("--tables", metavar="docx", help="Also save the tables, captions and Methods as a Word file."),
        criteria_option,
        reads_people,
    )
    return with_options(command, options)


@click.command()
@one_file
@click.option("--recipe", type=click.Choice(["cox", "canpredict", "owl", "hunt", "tsce", "knoke"]), required=True)
@repeatable(
    "--predictors",
    metavar="LIST",
    help="Variables, columns or expressions: 'age,SQRT(pack_years)'. They replace hunt's, and add to those of "
    "canpredict and owl.",
)
@click.option("--ties", type=click.Choice(["efron", "breslow"]), help="Default: efron.")
@click.option("--strata", metavar="COLUMN", help="cox and hunt: give each of its values a baseline hazard of its own.")
@click.option(
    "--select",
    type=click.Choice(["none", "backward", "forward"]),
    help="By AIC: backward for cox and hunt, forward for tsce. Default: only hunt selects, among its own predictors.",
)
@click.option("--shrink/--no-shrink", default=None, help="cox and hunt: by the bootstrap's slope. Default: only hunt.")
@click.option(
    "--fp-alpha", type=float, metavar="P", help="canpredict: simplify a curve at this level. Default: 1, never."
)
@click.option("--tune/--no-tune", default=None, help="owl: search 12 settings, or take the paper's. Default: search.")
@click.option(
    "--leave-out", metavar="COLUMN", help="Fit without each of its values in turn, judge on that one, and pool."
)
@models_option("those that can score most ever-smokers. They are compared with the new one.")
@_shared
def develop(data: str, **options: Any) -> None:
    """Build a new model on a cohort with outcomes.

    It is fitted to three quarters of the people, and judged beside the published models on the rest. If those
    hold under 100 cases, it is fitted to everyone and judged by the bootstrap. Give DIR/model.json wherever a
    model's id goes.
    """
    _run(lungrisk.develop, data, options)


@click.command()
@one_file
@repeatable(
    "-m", "--models", metavar="MODEL", help="The model to update: an id, a model file or column:NAME. Required."
)
@click.option(
    "--level", type=click.Choice(["overall", "slope"]), help="The overall level, or the slope too. Default: overall."
)
@repeatable(
    "--add",
    metavar="LIST",
    help="Markers: variables, columns or expressions. They are judged against the model recalibrated without them.",
)
@click.option(
    "--rate",
    type=float,
    metavar="N",
    help="A registry's cases in 100,000 a year, in people like those whom the model scores here. No outcome is read.",
)
@_shared
def recalibrate(data: str, **options: Any) -> None:
    """Update a model to your own population.

    It keeps its horizon, unless --horizon gives another. A ranking score gains an absolute risk.
    """
    _run(lungrisk.recalibrate, data, options)


def _run(verb: Callable[..., object], data: str, options: dict[str, Any]) -> None:
    with progress("Reading") as shown:
        result = verb(data, on_progress=shown.rows, on_step=shown.step, **options)
    folder = Path(options["output"])
    click.echo(f"{result}\n\nModel: {folder / 'model.json'}\nReport: {folder / 'report.html'}")
