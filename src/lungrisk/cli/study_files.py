"""The command that runs a study file."""

import click

import lungrisk
from lungrisk.cli.progress import progress


@click.command("run")
@click.argument("study", metavar="STUDY.toml")
@click.option(
    "-o", "--output", metavar="DIR", help="The folder to write the reports in. Default: `output` in the study file."
)
def run_study_file(study: str, output: str | None) -> None:
    """Run a study and its sensitivity analyses from one file.

    The file names a command (validate, develop, recalibrate, pool or plan), its options, and any variants. Paths in
    the file are relative to its own folder.
    """
    from lungrisk.api.options import as_path
    from lungrisk.api.study_format import read_study_file

    if output is None and read_study_file(as_path(study)).output is None:
        raise click.UsageError(f'Give -o DIR, or put output = "results" at the top of {study}.')
    # Any of its runs may have a min_cell.
    with progress("Reading", withholds_counts=True) as status:
        result = lungrisk.run(study, output=output, on_run=lambda name: status.begin(f"Running {name}"))
    click.echo(f"{result}\n\nSaved in {result.folder}")
