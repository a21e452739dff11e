"""The command that pools the results of several sites."""

from pathlib import Path

import click

import lungrisk
from lungrisk.cli.options import repeatable
from lungrisk.cli.progress import progress


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="DIR", required=True, help="The folder to write the report in.")
@repeatable("--figures", metavar="pdf|png", help="Save each figure in this format, as well as in SVG.")
@repeatable("--tables", metavar="docx", help="Also save the tables, captions and Methods as a Word file.")
def pool(
    folders: tuple[str, ...], output: str, figures: tuple[str, ...] | None, tables: tuple[str, ...] | None
) -> None:
    """Pool what `validate` found at several sites.

    Each DIR needs only the results.csv and run.json that `validate` wrote there, so no person's row leaves a site.
    The output gets report.html, results.csv, tables/, forest plots in figures/, and run.json.
    """
    with progress("Pooling"):
        result = lungrisk.pool(folders, output=output, figures=figures, tables=tables)
    click.echo(f"{result}\n\nReport: {Path(output, 'report.html')}")
