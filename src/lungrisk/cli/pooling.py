"""The command that pools the results of several sites."""

import click

import lungrisk
from lungrisk.cli.options import figures_option, tables_option
from lungrisk.cli.progress import progress
from lungrisk.cli.summary import show_summary


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="DIR", required=True, help="The folder to write the report in.")
@figures_option
@tables_option
def pool(
    folders: tuple[str, ...], output: str, figures: tuple[str, ...] | None, tables: tuple[str, ...] | None
) -> None:
    """Pool what `validate` found at several sites.

    Each DIR needs only the results.csv and run.json that `validate` wrote there, so no person's row leaves a site.
    The output gets report.html, results.csv, tables/, forest plots in figures/, and run.json.
    """
    with progress("Pooling"):
        result = lungrisk.pool(folders, output=output, figures=figures, tables=tables)
    show_summary(result, output)
