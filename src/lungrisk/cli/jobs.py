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

_AS_IN_VALIDATE = "With -m: the same as you gave to `validate`."


@click.command()
@one_file
@models_option("every available model.")
@reads_people
@keep_option
@click.option("-o", "--output", metavar="OUT", help="Save the people under lungrisk's names, codes and units.")
@click.option(
    "--write-layout", metavar="TOML", help="Draft a layout from the file's columns and values, for you to finish."
)
def check(data: str, output: str | None, write_layout: str | None, **options: Any) -> None:
    """Show what is read from a file, and what is wrong.

    It lists what is missing or impossible, and which models can run. If a column is wrong as a whole, the exit
    code is 2, unless a layout is being drafted.
    """
    with progress("Checking"):
        checked = lungrisk.check(data, output=output, write_layout=write_layout, **options)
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
    """Give each person's risks, and eligibility by each rule.

    FILE has one row for each person: text, Parquet, Excel, Stata, SPSS, SAS or R, or - for standard input. Risks are
    probabilities from 0 to 1; an empty one has its reason in the note beside it. A rule answers yes, no or unknown.

    With `-o risks.ndjson`, each risk is written as a FHIR RiskAssessment, in per cent. That needs ids, and --as-of or a
    baseline_date.
    """
    with progress("Scoring", prints_rows=output in (None, "-")):
        target = sys.stdout.buffer if output in (None, "-") else output
        tally = lungrisk.score(data, output=target, **options)
    click.echo(tally, err=True)


@click.command()
@one_file
@repeatable(
    "-c",
    "--criteria",
    metavar="RULE",
    help='Your programme\'s eligibility rule: an id, or "name: condition". Required.',
)
@repeatable(
    "--exclude",
    metavar='"NAME: CONDITION"',
    help="Exclude people who meet the condition, with NAME as the reason. Repeat it for more.",
)
@models_option("those that the rule uses.")
@reads_people
@click.option(
    "--capacity", type=int, metavar="N", help="Invite only the N eligible people at highest risk. The rest wait."
)
@repeatable(
    "--update",
    metavar="FILE",
    help="A file of people's answers, which override their records by id. Repeat it for more.",
)
@click.option(
    "--call-sheet",
    metavar="OUT",
    help="Write a list of the people to ask, with their questions. Fill it in, then give it to --update.",
)
@click.option("--ask-assumed", is_flag=True, help="Decide `ask` in place of a `no` that depends on an assumed value.")
@click.option(
    "--chances",
    is_flag=True,
    help="For each `ask`, estimate the chance of qualifying, from the people with fuller records.",
)
@click.option("--chances-from", metavar="FILE", help="Estimate those chances from the people of another file.")
@click.option(
    "--since",
    metavar="OLD",
    help="Compare with this earlier output of `select`: say whose decision has changed, and why.",
)
@click.option("--explain", metavar="ID", help="Explain this person's decision in words, and write nothing.")
@keep_option
@repeatable(
    "--by", metavar="VARIABLES", help="Also count the decisions in these subgroups; sex:race crosses two variables."
)
@click.option("--report", metavar="DIR", help="Write a report on the decisions, which names nobody, in this folder.")
@click.option(
    "--min-cell",
    type=int,
    metavar="N",
    help="In the summary and the report, withhold counts under N and round the rest. Each person's row stays as it is.",
)
@table_output_option(required=False)
def select(data: str, output: str | None, **options: Any) -> None:
    """Decide whom to invite, and whom to ask first.

    Missing values are not guessed. The decision is `invite` if the person meets the rule whatever those values are, and
    `no` if they cannot meet it. Otherwise it is `ask`, with the questions in the column ask_about. People are excluded
    if they have had lung cancer, have died, or meet a condition of --exclude.
    """
    prints_rows = output in (None, "-") and options["explain"] is None
    with progress("Selecting", withholds_counts=bool(options["min_cell"]), prints_rows=prints_rows):
        target = sys.stdout.buffer if output in (None, "-") else output
        summary = lungrisk.select(data, output=target, **options)
    click.echo(summary, err=options["explain"] is None)
    unwritten = [path for path in (output, options["report"], options["call_sheet"]) if path not in (None, "-")]
    if options["explain"] is not None and unwritten:
        click.echo(f"\nWith --explain nothing is written, so not {' or '.join(unwritten)}.", err=True)


@click.command()
@one_file
@reads_people
@imputation_options
@models_option("none, and every missing value is imputed.")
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
    """Write multiply imputed data sets, for R or Stata.

    The sets are stacked in one file. The column `imputation` numbers them, with 0 for the original data, and `row`
    numbers the people. With -m, these are the sets that `validate` uses with the same options and seed, and the same
    order of models and rules.
    """
    with progress("Imputing"):
        summary = lungrisk.impute(data, output=output, **options)
    click.echo(f"{summary}\nSaved to {output}.", err=True)


@click.command()
@click.option(
    "--preset",
    metavar="NAME",
    help="The cohort to imitate: ukb, epic_uk, generations, nlst, plco, qresearch, dlcst or hunt. Required, "
    "except with --records, where the default is qresearch.",
)
@click.option("-n", type=int, metavar="N", required=True, help="The number of people.")
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    required=True,
    help="The file to write: .csv, .tsv, .csv.gz, .parquet, .xlsx or .dta. With --records, a folder.",
)
@click.option(
    "--seed", metavar="N", default=1, show_default=True, help="The random seed. The same seed gives the same people."
)
@click.option(
    "--missing",
    type=click.Choice(["none", "mcar", "mar"]),
    help="none: no missing values. mcar (the default): as many as in the real cohort, completely at random. "
    "mar: as many, but more often in older people and men.",
)
@click.option(
    "--truth",
    metavar="MODEL",
    help="Draw lung cancers from this model's risks. Default: a hazard that is no published model's.",
)
@click.option(
    "--hazard-scale",
    metavar="K",
    type=float,
    help="Multiply the lung cancer hazard by K. Default: the preset's own factor, or 1 with --truth.",
)
@click.option("--competing-death/--no-competing-death", default=True, help="Whether people die of other causes.")
@click.option(
    "--true-risk",
    metavar="YEARS",
    type=float,
    help="Add each person's true risk over this horizon: true_risk, and true_net_risk if nobody died first.",
)
@click.option("--records", is_flag=True, help="Write a general practice's coded records, to try `extract` on.")
@click.option(
    "--as-of", metavar="DATE", help="With --records: the index date, which truth.csv describes. Default: 2026-04-01."
)
@click.option(
    "--events-per-person",
    metavar="N",
    type=int,
    help="With --records: the mean number of coded events, from 20 to 200. Default: 50.",
)
@click.option("--parquet", is_flag=True, help="With --records: write Parquet in place of CSV.")
def simulate(preset: str | None, n: int, output: str, **options: Any) -> None:
    """Make up a cohort like a published one, with known risks."""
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
