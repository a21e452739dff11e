"""The commands that check, score, select, impute and make up people."""

import sys
from typing import Any

import click

import lungrisk
from lungrisk.cli.options import (
    criteria_option,
    imputation_options,
    keep_option,
    models_option,
    one_file,
    reads_people,
    repeatable,
    table_output_option,
)
from lungrisk.cli.progress import progress

_AS_IN_VALIDATE = "With -m: as it was given to validate."


@click.command()
@one_file
@models_option("every model at hand.")
@reads_people
@keep_option
@click.option("-o", "--output", metavar="OUT", help="Save the people as lungrisk reads them.")
@click.option(
    "--write-layout", metavar="TOML", help="Draft a layout from the file's columns and values, for you to finish."
)
def check(data: str, output: str | None, write_layout: str | None, **options: Any) -> None:
    """Show what is read from a file, and what is wrong.

    It lists what is missing or impossible, and which models can run. If a column is wrong as a whole, the exit
    code is 2, unless a layout is being drafted.
    """
    with progress("Checking") as shown:
        checked = lungrisk.check(data, output=output, write_layout=write_layout, on_progress=shown.rows, **options)
    click.echo(checked.summary)
    if write_layout is not None:
        click.echo(f"\nDrafted {write_layout}. Finish it, then check again with --layout {write_layout}.", err=True)
    elif checked.problems:
        raise lungrisk.InputError("\n\n".join(checked.problems))
    if output is not None:
        click.echo(f"\nSaved the people to {output}.", err=True)


@click.command()
@one_file
@models_option()
@criteria_option
@reads_people
@click.option(
    "--benefits",
    is_flag=True,
    help="Add deaths averted, extra diagnoses and false alarms from three yearly CT screens.",
)
@keep_option
@table_output_option(required=False)
def score(data: str, output: str | None, **options: Any) -> None:
    """Give each person's risks and each rule's answer.

    FILE has one row for each person: text, Parquet, Excel, Stata, SPSS, SAS or R, or - for standard input.
    Risks are probabilities from 0 to 1; an empty one has its reason in the note beside it. A rule answers yes, no
    or unknown.

    With -o risks.ndjson, each risk is written as a FHIR RiskAssessment, in per cent. That needs ids, and --as-of or
    a baseline_date.
    """
    with progress("Scoring", wanted=output is not None or not sys.stdout.isatty()) as shown:
        target = sys.stdout.buffer if output in (None, "-") else output
        tally = lungrisk.score(data, output=target, on_progress=shown.rows, **options)
    click.echo(tally, err=True)


@click.command()
@one_file
@repeatable("-c", "--criteria", metavar="RULE", help="Your programme's rule: an id, or 'name: condition'. Required.")
@repeatable(
    "--exclude",
    metavar="'NAME: CONDITION'",
    help="Exclude those for whom this holds, with NAME as the reason. Repeat it for more.",
)
@models_option("those of the rule.")
@reads_people
@click.option("--capacity", type=int, metavar="N", help="Invite only the N at highest risk. The rest wait.")
@repeatable("--update", metavar="FILE", help="Answers that override the records, by id. Repeat it for more.")
@click.option("--call-sheet", metavar="OUT", help="Write those to ask, with their questions, to fill in for --update.")
@click.option("--ask-assumed", is_flag=True, help="Give ask in place of a no that rests on an assumption.")
@click.option("--chances", is_flag=True, help="For each ask, give the chance of qualifying, from the fuller records.")
@click.option("--chances-from", metavar="FILE", help="Learn the chances from this file's people instead.")
@click.option("--since", metavar="OLD", help="Say who differs from this earlier output of select, and why.")
@click.option("--explain", metavar="ID", help="Explain this person's decision in words, and write nothing.")
@keep_option
@repeatable("--by", metavar="VARIABLES", help="Also count the decisions by these; sex:race crosses two.")
@click.option("--report", metavar="DIR", help="Write a page about the decisions, which names nobody.")
@click.option(
    "--min-cell",
    type=int,
    metavar="N",
    help="In the summary and the report, withhold counts under N and round the rest. Each person's row stays as it is.",
)
@table_output_option(required=False)
def select(data: str, output: str | None, **options: Any) -> None:
    """Decide whom to invite, and whom to ask first.

    Unknown values are bounded, not guessed. The decision is invite if the rule holds whatever they are, no if it
    never does, and otherwise ask, with the questions in ask_about. Those with an earlier lung cancer, or who have
    died, are excluded, as are those whom --exclude describes.
    """
    with progress("Selecting", wanted=output is not None or not sys.stdout.isatty()) as shown:
        target = sys.stdout.buffer if output in (None, "-") else output
        # The count of rows read so far would end at the exact number of people.
        on_progress = None if options["min_cell"] else shown.rows
        summary = lungrisk.select(data, output=target, on_progress=on_progress, **options)
    click.echo(summary, err=options["explain"] is None)
    unwritten = [path for path in (output, options["report"], options["call_sheet"]) if path not in (None, "-")]
    if options["explain"] is not None and unwritten:
        click.echo(f"\nWith --explain nothing is written, so not {' or '.join(unwritten)}.", err=True)


@click.command()
@one_file
@reads_people
@imputation_options
@models_option("none, and every gap is filled.")
@criteria_option
@click.option("--first-stage", metavar="RULE", help=_AS_IN_VALIDATE)
@repeatable("--outcome", metavar="NAME", help=_AS_IN_VALIDATE)
@click.option("--method", type=click.Choice(["aj", "km", "binary"]), help=_AS_IN_VALIDATE)
@repeatable("--by", metavar="VARIABLES", help=_AS_IN_VALIDATE)
@click.option("--cohort", metavar="COLUMN", help=_AS_IN_VALIDATE)
@click.option("--marker", metavar="COLUMN", help=_AS_IN_VALIDATE)
@repeatable("--censoring-by", metavar="VARIABLES", help=_AS_IN_VALIDATE)
@click.option("--weights", metavar="COLUMN", help=_AS_IN_VALIDATE)
@click.option("--strata", metavar="COLUMN", help=_AS_IN_VALIDATE)
@click.option("--cluster", metavar="COLUMN", help=_AS_IN_VALIDATE)
@click.option("--unweighted", is_flag=True, help=_AS_IN_VALIDATE)
@click.option("--matched-set", metavar="COLUMN", help=_AS_IN_VALIDATE)
@keep_option
@table_output_option(required=True)
def impute(data: str, output: str, **options: Any) -> None:
    """Write imputed sets, one below the other, for R or Stata.

    The column `imputation` is 0 for the people as they are, and `row` numbers the people. With -m, these are the
    sets that `validate` uses with the same options and seed, and the same order of models and rules.
    """
    with progress("Imputing"):
        summary = lungrisk.impute(data, output=output, **options)
    click.echo(f"{summary}\nSaved to {output}.", err=True)


@click.command()
@click.option(
    "--preset",
    metavar="NAME",
    help="ukb, epic_uk, generations, nlst, plco, qresearch, dlcst or hunt. Required, but qresearch with --records.",
)
@click.option("-n", type=int, metavar="N", required=True, help="The number of people.")
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    required=True,
    help=".csv, .tsv, .csv.gz, .parquet, .xlsx or .dta. With --records, a folder.",
)
@click.option("--seed", metavar="N", default=1, show_default=True, help="The same seed gives the same cohort.")
@click.option(
    "--missing",
    type=click.Choice(["none", "mcar", "mar"]),
    help="No gaps; the real cohort's gaps at random (the default); or more of them in older people and men.",
)
@click.option("--truth", metavar="MODEL", help="Draw lung cancer from this model. Default: none of the published ones.")
@click.option("--hazard-scale", metavar="K", type=float, help="Default: the preset's own, or 1 with --truth.")
@click.option("--competing-death/--no-competing-death", default=True, help="Whether people die of other causes.")
@click.option("--true-risk", metavar="YEARS", type=float, help="Add true_risk and true_net_risk at this horizon.")
@click.option("--records", is_flag=True, help="Write a general practice's coded records, to try `extract` on.")
@click.option("--as-of", metavar="DATE", help="With --records: the index date of the truth. Default: 2026-04-01.")
@click.option(
    "--events-per-person", metavar="N", type=int, help="With --records: the mean, from 20 to 200. Default: 50."
)
@click.option("--parquet", is_flag=True, help="With --records: write Parquet in place of CSV.")
def simulate(preset: str | None, n: int, output: str, **options: Any) -> None:
    """Make up a cohort like a published one, with a known truth."""
    with progress("Simulating"):
        lungrisk.simulate(preset, n, output=output, **options)
    if options["records"]:
        click.echo(f"Wrote the coded records of {n:,} synthetic (made-up) people to {output}.", err=True)
    else:
        click.echo(f"Wrote {n:,} synthetic (made-up) people like the {preset} cohort to {output}.", err=True)
    if options["truth"]:
        from lungrisk.models.catalogue import parse_models
        from lungrisk.models.model import UNVERIFIED

        (truth,) = parse_models([options["truth"]])
        caveat = f" ({UNVERIFIED})" if truth.model.is_unverified else ""
        click.echo(f"Their cancers follow {truth.model.id}{caveat}.", err=True)
