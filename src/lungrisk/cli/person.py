"""The commands for one person at a time."""

import json
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

import lungrisk
from lungrisk.cli.options import repeatable

if TYPE_CHECKING:
    from lungrisk.people.variable import Variable

_RARELY_ASKED = ("baseline_date", "deceased", "death_date", "lung_cancer_date", "imd_decile")
_NOT_VARIABLES = ("fhir", "codes", "as_of", "assume", "models", "criteria", "benefits", "break_years")
_METAVARS = {"flag": "[yes|no]", "number": "N", "date": "DATE", "category": "WORD"}


def _option_for(variable: "Variable", *, hidden: bool) -> click.Option:
    description = variable.description
    if variable.unit:
        description += f" ({variable.unit})"
    if variable.levels:
        description += f": {variable.allowed}"
    # --copd alone means --copd yes.
    value_is_optional: dict[str, Any] = {"is_flag": False, "flag_value": "yes"} if variable.kind == "flag" else {}
    return click.Option(
        [f"--{variable.name.replace('_', '-')}"],
        multiple=True,
        metavar=_METAVARS[variable.kind],
        help=f"{description}.",
        hidden=hidden,
        **value_is_optional,
    )


class _WithVariables(click.Command):
    """An option for each variable. They are declared beside NumPy, which the other commands' help can do without."""

    @cached_property
    def _variables(self) -> list[click.Parameter]:
        from lungrisk.people.vocabulary import CANCER_SITES, VARIABLES
        from lungrisk.scoring.typed import variables_for

        listed_in_help = VARIABLES.keys() - {*CANCER_SITES, *_RARELY_ASKED}
        return [
            _option_for(variable, hidden=name not in listed_in_help) for name, variable in variables_for(()).items()
        ]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self._variables, *super().get_params(ctx)]


@click.command(cls=_WithVariables)
@repeatable(
    "--set", "settings", metavar="NAME=VALUE", help="Give a value to a variable that a model file declares: radon=120."
)
@click.option("--break-years", type=float, metavar="N", help="Years without smoking between starting and stopping.")
@repeatable("--fhir", metavar="BUNDLE", help="Read the person from their FHIR record. A value typed beside it wins.")
@repeatable("--codes", metavar="FILE", help="With --fhir: a code list of your own, as for `extract`.")
@click.option(
    "--as-of", metavar="DATE", help="The date of assessment, which --fhir and any other date need: 2026-03-01."
)
@repeatable(
    "--assume",
    metavar="LIST",
    help="Values to use and mark as assumed, such as asbestos=0; or `reference`, for the reference value of "
    "each predictor left out.",
)
@repeatable(
    "-m",
    "--models",
    metavar="LIST",
    help="The risk models: ids or model files. Default: those that the rules use, and all that can score this person.",
)
@repeatable(
    "-c",
    "--criteria",
    metavar="RULES",
    help='The eligibility rules: ids, or "name: condition". Default: uspstf2021,nhs_england.',
)
@click.option("--benefits", is_flag=True, help="Add deaths averted, extra diagnoses and false alarms.")
@click.option("--json", "as_json", is_flag=True, help="Print one flat JSON object, with the columns of `score`.")
def risk(settings: tuple[str, ...] | None, as_json: bool, **given: Any) -> None:
    """Give one person's eligibility and risk.

    Leave out what is not known: the risk becomes a range, and you are told what to ask. Every predictor in the
    manual's page Variables is an option, though --help lists only the usual ones.

    \b
    lungrisk risk --age 62 --smoking-status former --smoking-start-age 16 --cigarettes-per-day 20 \\
        --break-years 5 --quit-years 7
    lungrisk risk --fhir patient.json --as-of 2026-03-01 --education 5
    """
    from lungrisk.scoring.typed import by_plain_name

    options = {name: given.pop(name) for name in _NOT_VARIABLES}
    pairs = [(name, value) for name, values in given.items() for value in values]
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not equals:
            raise click.UsageError("--set takes a name and a value, as in --set radon=120.")
        pairs.append((name, value))
    result = lungrisk.risk(by_plain_name(pairs), **options)
    click.echo(json.dumps(result, indent=2) if as_json else repr(result))


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    metavar="N",
    help="The port to listen on; 0 takes any free one. Default: 8000.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="The address to listen on. Default: 127.0.0.1, this computer alone. Any other needs a token.",
)
@click.option(
    "--token",
    envvar="LUNGRISK_TOKEN",
    metavar="TEXT",
    help="The secret that callers must give. It is safer in the environment variable LUNGRISK_TOKEN.",
)
@repeatable("-m", "--models", metavar="FILES", help="Model files to offer, besides the published models.")
@repeatable("-c", "--criteria", metavar="RULE", help='A rule of your own to offer: "name: condition".')
@click.option(
    "--cds-hooks",
    metavar="RULE",
    help="Serve a CDS Hooks card to health record systems, by this rule: an id, or a name from -c.",
)
@click.option(
    "--cds-clients", metavar="FILE", help="The health record systems that may call CDS Hooks, with their keys."
)
@repeatable(
    "--assume", metavar="LIST", help="For CDS Hooks: values to assume where records lack them, such as education=4."
)
@repeatable("--codes", metavar="FILE", help="For CDS Hooks: a code list of your own, as for `extract`.")
def serve(**options: Any) -> None:
    """Serve the calculator and spreadsheet page to a browser.

    The server also scores people over HTTP, and can answer CDS Hooks. It stores nothing, and loads nothing from
    outside. Stop it with Ctrl+C.
    """
    try:
        from lungrisk.web.server import run
    except ModuleNotFoundError:
        raise lungrisk.UsageError('The calculator needs FastAPI: pip install "lungrisk[web]"') from None
    run(on_ready=lambda text: click.echo(text, err=True), **options)
