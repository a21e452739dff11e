"""The commands for coded health records."""

import sys
from typing import Any

import click

import lungrisk
from lungrisk.cli.options import repeatable, table_output_option
from lungrisk.cli.progress import progress

_codes_option = repeatable(
    "--codes",
    metavar="FILE",
    help="Add a code list of your own; or one from OpenCodelists, as FILE::copd=snomed.",
)


@click.command()
@click.argument("data", metavar="SOURCE", nargs=-1, required=True)
@repeatable("--events", metavar="FILE", help="Of the patients in SOURCE: id, date, code; system, value and unit.")
@click.option(
    "--format",
    type=click.Choice(["generic", "omop", "aurum", "fhir"]),
    default="generic",
    help="SOURCE is a file of patients; or a folder of OMOP or CPRD Aurum tables; or FHIR Bundles or NDJSON.",
)
@click.option("--as-of", metavar="DATE", help="The index date: 2026-04-01. Or give the patients a baseline_date.")
@click.option("--censor-date", metavar="DATE", help="Also write outcomes, up to this day.")
@_codes_option
@repeatable("--system", metavar="NAME", help="Of events with no such column: snomed. For OMOP: condition=icd.")
@click.option("--social-history", metavar="FILE", help="A US table of smoking at each contact, beside the events.")
@click.option("--palliative-years", type=float, default=2, show_default=True, help="For which such care excludes.")
@click.option("--ct-days", type=float, default=365, show_default=True, help="For which a chest CT excludes.")
@click.option("--lung-cancer-years", type=float, help="For which a lung cancer excludes. Default: for ever.")
@click.option("--open-ranges", is_flag=True, help="Set no upper limit on smoking, since records understate it.")
@repeatable("--leave-empty", metavar="FLAGS", help="Where there is no code, leave these empty and not 0: asbestos.")
@click.option("--evidence", metavar="FILE", help="Also write the rows behind each value.")
@click.option("--layout", metavar="TOML", help="A file that gives your names for the columns.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="For dates such as 01/03/1976.")
@repeatable("--sheet", metavar="NAME", help="One for each table in a workbook: of the patients, then of the events.")
@click.option("--separator", metavar="CHARACTER", help="Default: comma, semicolon or tab, by the header.")
@click.option("--encoding", metavar="NAME", help="Of a text file that is not UTF-8, UTF-16 or cp1252.")
@table_output_option(required=False)
def extract(data: tuple[str, ...], output: str | None, **options: Any) -> None:
    """Turn coded health records into one row for each person.

    The whole history up to the index date decides. Bands and uncertain dates become ranges. The output goes
    straight into select, validate and develop; a record of the run is saved beside it.
    """
    with progress("Extracting", wanted=output is not None or not sys.stdout.isatty()) as shown:
        target = sys.stdout.buffer if output in (None, "-") else output
        summary = lungrisk.extract(data, output=target, on_progress=shown.rows, **options)
    click.echo(summary, err=True)


@click.command()
@_codes_option
def codes(codes: tuple[str, ...] | None) -> None:
    """Print the codes that extract goes by, as CSV."""
    from lungrisk.files.table_writing import write_table

    write_table(lungrisk.list_codes(codes).lazy(), sys.stdout.buffer)
