"""What a command prints when it has written a report."""

from pathlib import Path

import click

from lungrisk.files.targets import REPORT_FILE


def show_summary(result: object, folder: str, *, with_model: bool = False) -> None:
    """The result in words, and then where its files are."""
    click.echo(f"{result}\n")
    if with_model:
        click.echo(f"Model: {Path(folder, 'model.json')}")
    click.echo(f"Report: {Path(folder, REPORT_FILE)}")
