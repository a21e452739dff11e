"""The commands that write a report."""

from typing import Any

import click

import lungrisk
from lungrisk.cli.options import (
    cohort_size_option,
    criteria_option,
    models_option,
    reads_people,
    repeatable,
    strata_option,
    study_options,
    subcohort_option,
    tables_option,
)
from lungrisk.cli.progress import progress
from lungrisk.cli.summary import show_summary


@click.command()
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    default="lungrisk-demo",
    show_default=True,
    help="The folder to write the report in.",
)
def demo(output: str) -> None:
    """Compare the models on a made-up cohort."""
    with progress("Comparing the models on a synthetic cohort"):
        result = lungrisk.demo(output)
    show_summary(result, output)


@click.command()
@click.argument("data", metavar="FILE...", nargs=-1, required=True)
@models_option()
@criteria_option
@reads_people
@click.option("-o", "--output", metavar="DIR", required=True, help="The folder to write the report in.")
@study_options
@click.option(
    "--first-stage",
    metavar="RULE",
    help="Judge a two-stage programme: the work saved and the cases missed by asking only people who meet this rule.",
)
@click.option(
    "--off-target",
    is_flag=True,
    help="Also judge each model's calibration for outcomes and horizons that it was not made to predict.",
)
@click.option(
    "--cohort",
    metavar="COLUMN",
    help="Treat each value of this column, such as a trial arm, as a cohort. They are studied apart and combined.",
)
@click.option(
    "--own-population",
    is_flag=True,
    help="Also judge each model on the ages and smokers it was made for, beside the first model of -m.",
)
@click.option(
    "--marker",
    metavar="COLUMN",
    help="Give the observed risk by thirds of this marker, within each group of predicted risk.",
)
@strata_option
@click.option(
    "--risk-groups",
    type=int,
    metavar="N",
    help="The number of groups in calibration plots. Default: 10, or 5 with few events.",
)
@click.option(
    "--eo-interval",
    type=click.Choice(["delta", "poisson_log", "poisson_wald"]),
    help="The confidence interval of expected/observed (E/O). poisson_log is that of Robbins 2021, and "
    "poisson_wald that of Pan 2023. Default: delta.",
)
@click.option(
    "--whole-follow-up",
    is_flag=True,
    help="Use all follow-up for Harrell's C and Royston's D. Default: cut it at the horizon.",
)
@click.option(
    "--resamples",
    type=int,
    metavar="N",
    help="Add bootstrap intervals and permutation tests, from N resamples; 1000 is usual.",
)
@subcohort_option
@cohort_size_option
@click.option(
    "--matched-set",
    metavar="COLUMN",
    help="In a nested case-control study, the column that groups each case with its controls.",
)
@click.option(
    "--lag",
    type=float,
    metavar="YEARS",
    help="Leave out the first years: study only people who are still followed, and free of the outcome, after "
    "this long.",
)
@repeatable("--censoring-by", metavar="VARIABLES", help="Estimate censoring within the groups of these variables.")
@tables_option
def validate(data: tuple[str, ...], output: str, **options: Any) -> None:
    """Compare models and rules on a cohort with outcomes.

    The report gives each model's discrimination, calibration and net benefit, and the cases that it finds beside each
    rule. DIR gets report.html, results.csv, tables/, figures/ and run.json.

    FILE needs lung_cancer or lung_cancer_death with followup_years, or their dates. Without an outcome, the report says
    only who is selected. Several files are studied side by side and combined, and each may name its own layout:
    nlst.csv::nlst.
    """
    with progress("Validating", withholds_counts=bool(options["min_cell"])):
        result = lungrisk.validate(data, output=output, **options)
    show_summary(result, output)
