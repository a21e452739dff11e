"""The command `plan`."""

from typing import Any

import click

import lungrisk
from lungrisk.cli.options import (
    criteria_option,
    missing_option,
    one_file,
    reads_people,
    repeatable,
    report_options,
    seed_option,
    strata_option,
    survey_options,
    tables_option,
)
from lungrisk.cli.progress import progress
from lungrisk.cli.summary import show_summary


@click.command()
@one_file
@criteria_option
@repeatable(
    "--sweep",
    metavar="MODEL=THRESHOLDS",
    help="Add a strategy for each risk threshold of a model: lcrat@5=0.01,0.02. Thresholds of lyfs_ct are in "
    "days of life gained.",
)
@repeatable(
    "--match",
    metavar="MODELS",
    help="Add a strategy for each model, at the threshold that selects as many people as the first rule of -c.",
)
@repeatable(
    "--ages", metavar="RANGES", help="The age limits of each --sweep and --match strategy: 50-80,55-74. Default: 40-84."
)
@click.option("--scenario", metavar="FILE", help="A TOML file of your uptake, scanner capacity and prices.")
@click.option("-o", "--output", metavar="DIR", required=True, help="The folder to write the report in.")
@repeatable("-m", "--models", metavar="LIST", help="Model files, or column:NAME, that a rule of -c names.")
@repeatable("--by", metavar="VARIABLES", help="Groups to show besides sex, race and age; sex:race crosses two.")
@reads_people
@missing_option
@click.option("--imputations", type=int, metavar="M", help="The number of imputed data sets. Default: 20.")
@seed_option
@survey_options
@strata_option
@report_options
@tables_option
def plan(data: str, output: str, **options: Any) -> None:
    """Estimate what screening strategies would yield and cost.

    FILE is a population, or a survey of one, with the inputs of LCDRAT. It needs no outcome. Each strategy offers
    today's people three yearly CT screens, and the first rule of -c is the reference for the others. DIR gets
    report.html, results.csv, tables/, figures/ and run.json.
    """
    with progress("Planning", withholds_counts=bool(options["min_cell"])):
        result = lungrisk.plan(data, output=output, **options)
    show_summary(result, output)
