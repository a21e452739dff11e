"""The commands that write a model file."""

from collections.abc import Callable
from typing import Any

import click

import lungrisk
from lungrisk.cli.options import (
    Command,
    cohort_size_option,
    criteria_option,
    models_option,
    one_file,
    reads_people,
    repeatable,
    study_options,
    subcohort_option,
    tables_option,
    with_options,
)
from lungrisk.cli.progress import progress
from lungrisk.cli.summary import show_summary


def new_model_options(command: Command) -> Command:
    options = (
        click.option("-o", "--output", metavar="DIR", required=True, help="The folder for model.json and the report."),
        click.option(
            "--id", metavar="NAME", help="The id of the new model, which starts the name of its result column."
        ),
        click.option(
            "--holdout",
            type=float,
            metavar="SHARE",
            help="The share of people, or of clusters, held out to test the model. With 0, the bootstrap corrects for "
            "optimism. Default: 0.25 if that holds 100 cases, and otherwise 0.",
        ),
        click.option(
            "--holdout-where", metavar="CONDITION", help="Hold out these people instead: \"region = 'north'\"."
        ),
        click.option(
            "--resamples",
            type=int,
            metavar="N",
            help="The number of bootstrap resamples that correct for optimism. Default: 25 to 200, fewer in large "
            "cohorts.",
        ),
        study_options,
        subcohort_option,
        cohort_size_option,
        click.option(
            "--matched-set",
            metavar="COLUMN",
            help="In a nested case-control study, the column of matched sets, within which the model is also judged. "
            "It needs --weights.",
        ),
        click.option(
            "--whole-cohort",
            is_flag=True,
            help="Confirm that the file is a whole cohort, if it is refused for looking like a sample of one.",
        ),
        tables_option,
        criteria_option,
        reads_people,
    )
    return with_options(command, options)


@click.command()
@one_file
@click.option(
    "--recipe",
    type=click.Choice(["cox", "canpredict", "owl", "hunt", "tsce", "knoke"]),
    required=True,
    help="The kind of model: a Cox model of your own predictors, or the method of a published model.",
)
@repeatable(
    "--predictors",
    metavar="LIST",
    help='Variables, columns or expressions: "age,SQRT(pack_years)". cox needs them. They replace the '
    "predictors of hunt, and add to those of canpredict and owl.",
)
@click.option(
    "--ties", type=click.Choice(["efron", "breslow"]), help="How a Cox model handles tied event times. Default: efron."
)
@click.option(
    "--strata", metavar="COLUMN", help="For cox and hunt: fit a separate baseline hazard for each value of this column."
)
@click.option(
    "--select",
    type=click.Choice(["none", "backward", "forward"]),
    help="Select predictors by AIC: backward for cox and hunt, forward for tsce. Default: only hunt selects, "
    "among its own predictors.",
)
@click.option(
    "--shrink/--no-shrink",
    default=None,
    help="For cox and hunt: shrink the coefficients by the bootstrap's calibration slope. Default: only hunt shrinks.",
)
@click.option(
    "--fp-alpha",
    type=float,
    metavar="P",
    help="For canpredict: the significance level at which a fractional polynomial is simplified. Default: 1, never.",
)
@click.option(
    "--tune/--no-tune",
    default=None,
    help="For owl: try 12 settings by cross-validation, or take the paper's. Default: tune.",
)
@click.option(
    "--leave-out",
    metavar="COLUMN",
    help="Internal-external cross-validation: leave out each value of this column, such as a site, in turn. "
    "The model is judged on the people left out, and the results are pooled.",
)
@models_option("those that can score most ever-smokers. They are compared with the new one.")
@new_model_options
def develop(data: str, **options: Any) -> None:
    """Build a new model on a cohort with outcomes.

    The model is fitted to three quarters of the people, and compared with the published models on the rest. If the rest
    hold under 100 cases, it is fitted to everyone and judged by the bootstrap. To use the new model, give
    DIR/model.json to -m in any command.
    """
    _run(lungrisk.develop, data, options)


@click.command()
@one_file
@repeatable(
    "-m", "--models", metavar="MODEL", help="The model to update: an id, a model file or column:NAME. Required."
)
@click.option(
    "--level",
    type=click.Choice(["overall", "slope"]),
    help="What to update: the overall level of risk, or the calibration slope too. Default: overall.",
)
@repeatable(
    "--add",
    metavar="LIST",
    help="Markers to add to the model: variables, columns or expressions. They are judged against the model "
    "recalibrated without them.",
)
@click.option(
    "--rate",
    type=float,
    metavar="N",
    help="Recalibrate to a registry's rate: cases per 100,000 a year, in people like those whom the model "
    "scores in FILE. No outcome is read.",
)
@new_model_options
def recalibrate(data: str, **options: Any) -> None:
    """Update a model to your own population.

    The model keeps its horizon, unless --horizon gives another. A score that only ranks people gains an absolute risk.
    To use the updated model, give DIR/model.json to -m in any command.
    """
    _run(lungrisk.recalibrate, data, options)


def _run(verb: Callable[..., object], data: str, options: dict[str, Any]) -> None:
    with progress("Making the model", withholds_counts=bool(options["min_cell"])):
        result = verb(data, **options)
    show_summary(result, options["output"], with_model=True)
