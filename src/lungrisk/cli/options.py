"""Options that several commands share. Each has the name of the library's argument."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def _or_none(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...] | None:
    return values or None


def repeatable(*names: str, metavar: str, help: str) -> Callable[[Command], Command]:
    return click.option(*names, multiple=True, callback=_or_none, metavar=metavar, help=help)


def _only_once(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
    """Click would keep the last and drop the others in silence, which changes who is studied."""
    if len(values) > 1:
        raise click.UsageError("Give --where once, with its conditions joined by AND.")
    return values[0] if values else None


def _years(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> float | list[float] | None:
    try:
        horizons = [float(number) for value in values for number in value.split(",")]
    except ValueError:
        raise click.BadParameter("Give it in years, as in 6 or 2.5. `validate` takes several, as in 3,5,6.") from None
    return horizons[0] if len(horizons) == 1 else horizons or None


def _one_file(context: click.Context, argument: click.Parameter, paths: tuple[str, ...]) -> str:
    if len(paths) > 1:
        raise click.UsageError(
            "Give one FILE. To add another's columns, use --join. To read Parquet in parts, give its folder, or a "
            "pattern in quotes. A value with spaces needs quotes too."
        )
    return paths[0]


def one_file(command: Command) -> Command:
    return click.argument("data", metavar="FILE", nargs=-1, required=True, callback=_one_file)(command)


def keep_option(command: Command) -> Command:
    help = "Columns or derived variables to copy to the output, or `all`."
    return repeatable("--keep", metavar="COLUMNS", help=help)(command)


def table_output_option(*, required: bool) -> Callable[[Command], Command]:
    help = ".csv, .tsv, .csv.gz, .parquet, .xlsx or .dta."
    if not required:
        help += " Default: CSV on standard output."
    return click.option("-o", "--output", metavar="OUT", required=required, help=help)


def models_option(default: str = "those that can score most ever-smokers.") -> Callable[[Command], Command]:
    help = "Ids, model files or column:NAME, each with an optional horizon: plcom2012,bach@5."
    return repeatable("-m", "--models", metavar="LIST", help=f"{help} Default: {default}")


def criteria_option(command: Command) -> Command:
    help = "Ids, column:NAME, or your own rule: 'mine: age >= 55 AND bach_6y >= 0.02'. Default: uspstf2021."
    return repeatable("-c", "--criteria", metavar="RULES", help=help)(command)


def with_options(command: Command, options: Sequence[Callable[[Command], Command]]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def reads_people(command: Command) -> Command:
    options = (
        repeatable(
            "--assume",
            metavar="LIST",
            help="Values for gaps, such as asbestos=0,bmi=27. `reference` fills only the predictors that the file "
            "has no column for.",
        ),
        click.option(
            "--where",
            metavar="CONDITION",
            multiple=True,
            callback=_only_once,
            help="Keep only these people: \"age >= 50 AND sex = 'female'\".",
        ),
        click.option(
            "--layout",
            metavar="NAME",
            help="A built-in layout, or a TOML file that maps your columns, codes and units.",
        ),
        repeatable("--join", metavar="FILE", help="Add the columns of another file, by the id."),
        click.option(
            "--as-of", metavar="DATE", help="The day of assessment, to which ages and histories move on: 2026-03-01."
        ),
        click.option("--censor-date", metavar="DATE", help="The day on which follow-up ends: 2022-12-31."),
        click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="For dates such as 01/03/1976."),
        click.option("--sheet", metavar="NAME", help="Of a workbook; or the data frame of an .rda file."),
        click.option("--separator", metavar="CHARACTER", help="Default: comma, semicolon or tab, by the header."),
        click.option("--encoding", metavar="NAME", help="Of a text file that is not UTF-8, UTF-16 or cp1252."),
        click.option("--allow-repeated-ids", is_flag=True, help="Take each row for a person, even if its id repeats."),
    )
    return with_options(command, options)


def imputation_options(command: Command) -> Command:
    options = (
        click.option(
            "--imputations",
            type=int,
            metavar="M",
            help="The number of imputed sets. Default: 20; 5 in the slower recipes of develop.",
        ),
        click.option(
            "--impute-without-outcome",
            is_flag=True,
            help="Impute from the predictors alone, as would have to be done for records in use.",
        ),
        click.option("--seed", metavar="N", default=1, show_default=True, help="The same seed gives the same draws."),
    )
    return with_options(command, options)


def missing_option(command: Command) -> Command:
    help = "Where a needed input has gaps: impute them many times and pool, or study only those without."
    choices = click.Choice(["impute", "complete"])
    return click.option("--missing", type=choices, default="impute", show_default=True, help=help)(command)


def survey_options(command: Command) -> Command:
    options = (
        click.option("--weights", metavar="COLUMN", help="Sampling weights. Default: survey_weight, if there is one."),
        click.option(
            "--cluster",
            metavar="COLUMN",
            help="Sampling units, such as practices. Default: survey_psu within survey_stratum, if there is one.",
        ),
        click.option("--unweighted", is_flag=True, help="Do not use survey_weight, survey_stratum or survey_psu."),
    )
    return with_options(command, options)


def strata_option(command: Command) -> Command:
    help = "Sampling strata, within which clusters are numbered. Default: survey_stratum."
    return click.option("--strata", metavar="COLUMN", help=help)(command)


def report_options(command: Command) -> Command:
    options = (
        click.option("--min-cell", type=int, metavar="N", help="Withhold counts under N, and round the rest to 5."),
        repeatable("--figures", metavar="pdf|png", help="Also save each figure in this format."),
    )
    return with_options(command, options)


def study_options(command: Command) -> Command:
    options = (
        repeatable(
            "--outcome",
            metavar="NAME",
            help="A column of 0 and 1. Default: lung_cancer and lung_cancer_death; a new model takes one.",
        ),
        click.option(
            "--horizon",
            multiple=True,
            callback=_years,
            metavar="YEARS",
            help="At which models are ranked and select; validate takes several: 3,5,6. Default: 6, but in "
            "recalibrate the model's own.",
        ),
        click.option(
            "--method",
            type=click.Choice(["aj", "km", "binary"]),
            default="aj",
            show_default=True,
            help="aj: other deaths compete. km: they are censored. binary: everyone without the event is a non-case.",
        ),
        missing_option,
        imputation_options,
        repeatable(
            "--by",
            metavar="VARIABLES",
            help="Subgroups to study in depth; sex:race crosses two. Default, briefly: sex, age, deprivation, race, "
            "smoking, education, BMI.",
        ),
        repeatable(
            "--sensitivity", metavar="SHARES", help="Give the thresholds that find these shares of cases: 0.8,0.9."
        ),
        survey_options,
        report_options,
    )
    return with_options(command, options)
