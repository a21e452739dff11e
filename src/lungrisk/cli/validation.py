"""The commands that write a report."""

from pathlib import Path
from typing import Any

import click

import lungrisk
from lungrisk.cli.options import criteria_option, models_option, reads_people, repeatable, strata_option, study_options
from lungrisk.cli.progress import progress


@click.command()
@click.option("-o", "--output", metavar="DIR", default="lungrisk-demo", show_default=True, help="The report's folder.")
def demo(output: str) -> None:
    """Compare the models on a made-up cohort."""
    with progress("Comparing the models on a synthetic cohort"):
        result = lungrisk.demo(output)
    _show(result, output)


@click.command()
@click.argument("data", metavar="FILE...", nargs=-1, required=True)
@models_option()
@criteria_option
@reads_people
@click.option("-o", "--output", metavar="DIR", required=True, help="The report's folder.")
@study_options
@click.option("--first-stage", metavar="RULE", help="Show what is saved and missed by asking only those who pass it.")
@click.option("--off-target", is_flag=True, help="Also judge calibration off a model's own outcome and horizon.")
@click.option("--cohort", metavar="COLUMN", help="Study each of its values, such as trial arms, apart and combined.")
@click.option(
    "--own-population",
    is_flag=True,
    help="Also judge each model on the ages and smokers it was made for, beside the first model of -m.",
)
@click.option("--marker", metavar="COLUMN", help="Give incidence by thirds of a second marker in each risk group.")
@strata_option
@click.option("--risk-groups", type=int, metavar="N", help="In calibration plots. Default: 10, or 5 with few events.")
@click.option(
    "--eo-interval",
    type=click.Choice(["delta", "poisson_log", "poisson_wald"]),
    help="The Poisson intervals of E/O are those of Robbins 2021 and Pan 2023. Default: delta.",
)
@click.option("--whole-follow-up", is_flag=True, help="Do not cut follow-up at the horizon for C and D.")
@click.option(
    "--resamples", type=int, metavar="N", help="Add bootstrap intervals and permutation tests; 1000 is usual."
)
@click.option("--subcohort", metavar="COLUMN", help="Of a case-cohort study: 1 for those in the random subcohort.")
@click.option("--cohort-size", type=int, metavar="N", help="With --subcohort: the people in the whole cohort.")
@click.option("--matched-set", metavar="COLUMN", help="Of a nested case-control study: each case with its controls.")
@click.option(
    "--lag", type=float, metavar="YEARS", help="Study those still followed, and free of the outcome, by then."
)
@repeatable("--censoring-by", metavar="VARIABLES", help="Estimate censoring within the groups of these variables.")
@repeatable("--tables", metavar="docx", help="Also save the tables, captions and Methods as a Word file.")
def validate(data: tuple[str, ...], output: str, **options: Any) -> None:
    """Compare models and rules on a cohort with outcomes.

    FILE needs lung_cancer or lung_cancer_death with followup_years, or their dates; without them, the report
    says who is selected. Several files are studied side by side and combined, and each may name its own layout:
    nlst.csv::nlst. DIR gets report.html, results.csv, tables/, figures/ and run.json.
    """
    with progress("Validating") as shown:
        result = lungrisk.validate(data, output=output, on_progress=shown.rows, on_resample=shown.resamples, **options)
    _show(result, output)


def _show(result: object, folder: str) -> None:
    click.echo(f"{result}\n\nReport: {Path(folder, 'report.html')}")
