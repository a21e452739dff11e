"""The commands that describe the published models, the rules and the layouts."""

import json
from typing import Any

import click

import lungrisk
from lungrisk.cli.options import models_option, reads_people
from lungrisk.cli.progress import progress

_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead.")


def _print(text: str, facts: object, as_json: bool) -> None:
    click.echo(json.dumps(facts, indent=2) if as_json else text)


@click.group(invoke_without_command=True)
@_as_json
@click.pass_context
def models(context: click.Context, as_json: bool) -> None:
    """List the risk models; show, draw or install one."""
    context.obj = as_json
    if context.invoked_subcommand is None:
        context.invoke(list_models)


@models.command("list")
@_as_json
@click.pass_obj
def list_models(json_before: bool, as_json: bool) -> None:
    """List every model."""
    from lungrisk.models.catalogue import published_models
    from lungrisk.report.catalogue import model_facts, model_list

    published = published_models().values()
    _print(model_list(published), [model_facts(model) for model in published], as_json or json_before)


@models.command("show")
@click.argument("model_id", metavar="ID")
@_as_json
@click.pass_obj
def show_model(json_before: bool, model_id: str, as_json: bool) -> None:
    """Show a model's inputs, thresholds, citation and terms. ID may be a model file."""
    from lungrisk.models.catalogue import find_model
    from lungrisk.report.catalogue import model_facts, model_page

    model = find_model(model_id)
    _print(model_page(model), model_facts(model), as_json or json_before)


@models.command("plot")
@click.argument("data", metavar="[FILE]", required=False)
@models_option("every risk model that can score someone.")
@reads_people
@click.option(
    "--horizon",
    metavar="YEARS",
    default=6.0,
    show_default=True,
    help="The years over which risk is drawn. Each model takes the nearest horizon that it offers.",
)
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    default="lungrisk-models.svg",
    show_default=True,
    help="The figure to write: .svg, .png or .pdf.",
)
def plot(data: str | None, output: str, **options: Any) -> None:
    """Draw each model's risk for a few people.

    FILE holds up to 20 people. Without FILE, the five example people of ten Haaf 2017 are drawn.
    """
    click.echo(f"{lungrisk.plot_models(data, output=output, **options)}\n\nFigure: {output}")


@models.command("install")
@click.argument("model_id", metavar="ID")
@click.option("--from", "source", metavar="FILE", help="The authors' zip, as a path or a URL. Default: download it.")
def install(model_id: str, source: str | None) -> None:
    """Download a model that does not come with lungrisk: owl.

    The model is kept in your data folder, or in the folder that the environment variable LUNGRISK_HOME names.
    """
    from lungrisk.models.catalogue import find_model

    with progress(f"Fetching {model_id}"):
        path = lungrisk.install_model(model_id, source)
    click.echo(f"Installed {model_id} as {path}. {find_model(model_id).terms}", err=True)


@click.command()
@click.argument("rule_id", metavar="[ID]", required=False)
@_as_json
def criteria(rule_id: str | None, as_json: bool) -> None:
    """List the screening rules, or show one with its source."""
    from lungrisk.criteria.rules import find_rule, published_rules
    from lungrisk.report.catalogue import rule_facts, rule_list, rule_page

    if rule_id is None:
        published = published_rules().values()
        _print(rule_list(published), [rule_facts(rule) for rule in published], as_json)
    else:
        rule = find_rule(rule_id)
        _print(rule_page(rule), rule_facts(rule), as_json)


@click.command()
@click.argument("name", metavar="[NAME]", required=False)
def layouts(name: str | None) -> None:
    """List the built-in layouts, or print one to copy and edit."""
    from lungrisk.files.layouts.loading import built_in_text
    from lungrisk.report.catalogue import layout_list

    click.echo(layout_list(lungrisk.list_layouts()) if name is None else built_in_text(name).rstrip())
