"""The commands for coded health records."""

import sys
from typing import Any

import click

import lungrisk
from lungrisk.cli.options import date_order_option, encoding_option, repeatable, separator_option, table_output_option
from lungrisk.cli.progress import progress

_codes_option = repeatable(
    "--codes",
    metavar="FILE",
    help="Add a code list of your own. For a list from OpenCodelists, name its variable and coding system: "
    "FILE::copd=snomed.",
)


@click.command()
@click.argument("data", metavar="SOURCE", nargs=-1, required=True)
@repeatable(
    "--events",
    metavar="FILE",
    help="The coded events of the patients in SOURCE, with the columns id, date and code, and optionally "
    "system, value and unit. Repeat it for more files.",
)
@click.option(
    "--format",
    type=click.Choice(["generic", "omop", "aurum", "fhir"]),
    default="generic",
    help="What SOURCE is. generic (the default): a file of patients. omop, aurum: a folder of OMOP or CPRD "
    "Aurum tables. fhir: FHIR Bundles or NDJSON.",
)
@click.option(
    "--as-of",
    metavar="DATE",
    help="The index date, at which each person is described: 2026-04-01. Or give the patients a baseline_date.",
)
@click.option(
    "--censor-date", metavar="DATE", help="Also write each person's outcomes, with follow-up ending on this day."
)
@_codes_option
@repeatable(
    "--system",
    metavar="NAME",
    help="The coding system, if the events have no column `system`: snomed. For OMOP, name the table too: "
    "condition=icd.",
)
@click.option("--social-history", metavar="FILE", help="A US table of smoking at each contact, beside the events.")
@click.option(
    "--palliative-years",
    type=float,
    default=2,
    show_default=True,
    help="How many years a record of palliative care excludes someone for.",
)
@click.option(
    "--ct-days", type=float, default=365, show_default=True, help="How many days a chest CT excludes someone for."
)
@click.option(
    "--lung-cancer-years", type=float, help="How many years a lung cancer excludes someone for. Default: for ever."
)
@click.option(
    "--open-ranges", is_flag=True, help="Set no upper limit on the amount smoked, since records understate it."
)
@repeatable(
    "--leave-empty",
    metavar="FLAGS",
    help="Leave these yes/no variables empty, and not 0, for people with no code: asbestos.",
)
@click.option("--evidence", metavar="FILE", help="Also write the coded events on which each value rests.")
@click.option("--layout", metavar="TOML", help="A layout file that gives your names for the columns.")
@date_order_option
@repeatable(
    "--sheet",
    metavar="NAME",
    help="The sheets to read in a workbook: first the patients', then the events'. Repeat it for each.",
)
@separator_option
@encoding_option
@table_output_option(required=False)
def extract(data: tuple[str, ...], output: str | None, **options: Any) -> None:
    """Turn coded health records into one row for each person.

    Each value is worked out from the person's whole history up to the index date. Coded bands and uncertain dates
    become ranges. The output can be given straight to `select`, `validate` and `develop`. A record of the run is saved
    beside it.
    """
    with progress("Extracting", prints_rows=output in (None, "-")):
        target = sys.stdout.buffer if output in (None, "-") else output
        summary = lungrisk.extract(data, output=target, **options)
    click.echo(summary, err=True)


@click.command()
@_codes_option
def codes(codes: tuple[str, ...] | None) -> None:
    """Print the clinical codes that extract uses, as CSV."""
    from lungrisk.files.table_writing import write_table

    write_table(lungrisk.list_codes(codes).lazy(), sys.stdout.buffer)
