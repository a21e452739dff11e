"""Options that several commands share. Each has the name of the library's argument."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def _or_none(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...] | None:
    return values or None


def repeatable(*names: str, metavar: str, help: str) -> Callable[[Command], Command]:
    return click.option(*names, multiple=True, callback=_or_none, metavar=metavar, help=help)


seed_option = click.option(
    "--seed", metavar="N", default=1, show_default=True, help="The random seed. The same seed gives the same results."
)
figures_option = repeatable("--figures", metavar="pdf|png", help="Save each figure in this format, as well as in SVG.")
tables_option = repeatable(
    "--tables", metavar="docx", help="Also save the tables, captions and Methods as a Word file."
)
date_order_option = click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy"]),
    help="How to read dates such as 01/03/1976: day first (dmy) or month first (mdy).",
)
separator_option = click.option(
    "--separator",
    metavar="CHARACTER",
    help="The separator of a text file. Default: comma, semicolon or tab, whichever the header uses.",
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="The encoding of a text file that is not UTF-8, UTF-16 or cp1252."
)
subcohort_option = click.option(
    "--subcohort",
    metavar="COLUMN",
    help="In a case-cohort study, the column that is 1 for members of the random subcohort.",
)
cohort_size_option = click.option(
    "--cohort-size", type=int, metavar="N", help="With --subcohort: the number of people in the whole cohort."
)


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
    help = "Copy these columns or derived variables to the output; `all` copies every column."
    return repeatable("--keep", metavar="COLUMNS", help=help)(command)


def table_output_option(*, required: bool) -> Callable[[Command], Command]:
    help = "The file to write: .csv, .tsv, .csv.gz, .parquet, .xlsx or .dta."
    if not required:
        help += " Default: CSV on standard output."
    return click.option("-o", "--output", metavar="OUT", required=required, help=help)


def models_option(default: str = "those that can score most ever-smokers.") -> Callable[[Command], Command]:
    help = (
        "The risk models: ids, model files, or column:NAME for risks that the file holds. Add @YEARS to "
        "choose a horizon: plcom2012,bach@5."
    )
    return repeatable("-m", "--models", metavar="LIST", help=f"{help} Default: {default}")


def criteria_option(command: Command) -> Command:
    help = (
        'The eligibility rules: ids, column:NAME, or your own rule, such as "mine: age >= 55 AND bach_6y >= '
        '0.02". Default: uspstf2021.'
    )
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
            help="Use these in place of missing values: asbestos=0,bmi=27. `reference` gives a reference value to each "
            "predictor that the file has no column for.",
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
        repeatable("--join", metavar="FILE", help="Add the columns of another file, matching people by their id."),
        click.option(
            "--as-of",
            metavar="DATE",
            help="The date of assessment: 2026-03-01. Ages and smoking histories are brought forward to it.",
        ),
        click.option("--censor-date", metavar="DATE", help="The day on which follow-up ends: 2022-12-31."),
        date_order_option,
        click.option(
            "--sheet", metavar="NAME", help="The sheet to read in a workbook, or the data frame in an .rda file."
        ),
        separator_option,
        encoding_option,
        click.option("--allow-repeated-ids", is_flag=True, help="Take each row for a person, even if its id repeats."),
    )
    return with_options(command, options)


def imputation_options(command: Command) -> Command:
    options = (
        click.option(
            "--imputations",
            type=int,
            metavar="M",
            help="The number of imputed data sets. Default: 20; 5 in the slower recipes of `develop`.",
        ),
        click.option(
            "--impute-without-outcome",
            is_flag=True,
            help="Leave the outcome out of the imputation, as a programme would have to when it scores people.",
        ),
        seed_option,
    )
    return with_options(command, options)


def missing_option(command: Command) -> Command:
    help = "How to handle missing values: by multiple imputation, or by studying only complete cases."
    choices = click.Choice(["impute", "complete"])
    return click.option("--missing", type=choices, default="impute", show_default=True, help=help)(command)


def survey_options(command: Command) -> Command:
    options = (
        click.option(
            "--weights", metavar="COLUMN", help="The sampling weights. Default: survey_weight, if the file has it."
        ),
        click.option(
            "--cluster",
            metavar="COLUMN",
            help="The sampling units, such as practices. Default: survey_psu within survey_stratum, if the file has "
            "them.",
        ),
        click.option("--unweighted", is_flag=True, help="Do not use survey_weight, survey_stratum or survey_psu."),
    )
    return with_options(command, options)


def strata_option(command: Command) -> Command:
    help = "The sampling strata, within which clusters are numbered. Default: survey_stratum."
    return click.option("--strata", metavar="COLUMN", help=help)(command)


def report_options(command: Command) -> Command:
    options = (
        click.option(
            "--min-cell",
            type=int,
            metavar="N",
            help="For disclosure control: withhold counts under N, and round the rest to the nearest 5.",
        ),
        figures_option,
    )
    return with_options(command, options)


def study_options(command: Command) -> Command:
    options = (
        repeatable(
            "--outcome",
            metavar="NAME",
            help="The outcome, a column of 0 and 1. Default: lung_cancer and lung_cancer_death. A new model takes one "
            "outcome.",
        ),
        click.option(
            "--horizon",
            multiple=True,
            callback=_years,
            metavar="YEARS",
            help="The years of follow-up over which discrimination and selection are judged. `validate` takes several: "
            "3,5,6. Default: 6; in `recalibrate`, the model's own.",
        ),
        click.option(
            "--method",
            type=click.Choice(["aj", "km", "binary"]),
            default="aj",
            show_default=True,
            help="How observed risk is estimated. aj (Aalen-Johansen): other deaths are a competing risk. km "
            "(Kaplan-Meier): they are censored. binary: everyone without the event is a non-case.",
        ),
        missing_option,
        imputation_options,
        repeatable(
            "--by",
            metavar="VARIABLES",
            help="Study these subgroups in depth; sex:race crosses two variables. Default: the main results by sex, "
            "age, deprivation, race, smoking, education and BMI.",
        ),
        repeatable(
            "--sensitivity",
            metavar="SHARES",
            help="Also give the risk thresholds that find these shares of the cases: 0.8,0.9.",
        ),
        survey_options,
        report_options,
    )
    return with_options(command, options)
