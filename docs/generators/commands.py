"""The page of commands, from what `--help` prints."""

import inspect
import re
from collections.abc import Callable

import click

from generators.markdown import fenced, link_to_heading, table
from lungrisk.cli import COMMANDS_BY_JOB, main
from lungrisk.cli.development import new_model_options
from lungrisk.cli.options import imputation_options, reads_people, report_options, study_options, survey_options

ABOUT = """\
`lungrisk COMMAND --help` prints the same text as this page, and `lungrisk --version` prints the release. A wrong option
or an unusable file ends a command with exit code 2, and a message that says how to mend it.
The options that several commands share are listed once, [at the end](#shared-options)."""
# A group that includes another comes after it, and lists only what it adds.
SHARED_OPTIONS = {
    "Reading a file": reads_people,
    "Multiple imputation": imputation_options,
    "Survey design": survey_options,
    "Small counts and figures": report_options,
    "Outcomes and analyses": study_options,
    "Testing a new model": new_model_options,
}
# One item of a list for each option. A table of them would not fit a phone.
Rows = list[str]


def commands() -> list[str]:
    shared = _shared_rows()
    contents = [
        [job, ", ".join(link_to_heading(f"`{command.name}`", f"lungrisk {command.name}") for command in job_commands)]
        for job, job_commands in COMMANDS_BY_JOB.items()
    ]
    parts = ["# Commands", ABOUT, table([["job", "commands"], *contents])]
    program = click.Context(main, info_name="lungrisk")
    for job, job_commands in COMMANDS_BY_JOB.items():
        parts.append(f"## {job}")
        for command in job_commands:
            parts += _section(command, program, shared)
    parts.append("## Shared options")
    for heading, rows in shared.items():
        parts += [f"### {heading}", "\n".join(rows)]
    return parts


def _section(command: click.Command, parent: click.Context, shared: dict[str, Rows]) -> list[str]:
    """Of one command, and then of each of its subcommands."""
    context = click.Context(command, parent, info_name=command.name)
    parts = [f"### {context.command_path}", fenced("text", _usage(context)), *_description(command)]
    rows = _rows(context)
    groups = [heading for heading, group_rows in shared.items() if all(row in rows for row in group_rows)]
    own_rows = [row for row in rows if not any(row in shared[heading] for heading in groups)]
    if own_rows:
        parts.append("\n".join(own_rows))
    hidden = [f"`{option.opts[0]}`" for option in _options(context) if option.hidden]
    if hidden:
        parts.append(f"These rarer [variables](variables.md) are options too: {', '.join(hidden)}.")
    if groups:
        links = [link_to_heading(heading.lower(), heading) for heading in groups]
        parts.append(f"Shared options: {'; '.join(links)}.")
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            parts += _section(subcommand, context, shared)
    return parts


def _usage(context: click.Context) -> str:
    required = [f"{option.opts[0]} {option.make_metavar(context)}" for option in _options(context) if option.required]
    return " ".join([context.command_path, *context.command.collect_usage_pieces(context), *required])


def _description(command: click.Command) -> list[str]:
    paragraphs = inspect.cleandoc(command.help).split("\n\n")
    # Click keeps the lines of a paragraph that starts with a backspace.
    return [fenced("text", text[2:]) if text.startswith("\b") else _with_code_marked(text) for text in paragraphs]


def _options(context: click.Context) -> list[click.Option]:
    parameters = context.command.get_params(context)
    return [option for option in parameters if isinstance(option, click.Option) and "--help" not in option.opts]


def _rows(context: click.Context) -> Rows:
    rows = []
    for option in _options(context):
        if option.hidden:
            continue
        names, _ = option.get_help_record(context)
        extras = option.get_help_extra(context)
        meaning = _with_code_marked(option.help)
        if "default" in extras:
            meaning += f" Default: {extras['default']}."
        if option.required:
            meaning += " Required."
        rows.append(f"- **`{names}`**: {meaning}")
    return rows


def _shared_rows() -> dict[str, Rows]:
    shared: dict[str, Rows] = {}
    for heading, add_options in SHARED_OPTIONS.items():
        listed = [row for rows in shared.values() for row in rows]
        shared[heading] = [row for row in _rows_added_by(add_options) if row not in listed]
    return shared


def _rows_added_by(add_options: Callable[[click.Command], click.Command]) -> Rows:
    command = click.command("example")(add_options(lambda: None))
    return _rows(click.Context(command))


def _with_code_marked(text: str) -> str:
    """Help is plain text. Quoted examples, options and names with an underscore read better as code."""
    code = r"""`[^`]*`|"[^"]*"|(?<![\w-])--?[a-z][a-z-]*|(?<![\w=,@:])[A-Za-z][\w,=@:]*[_=@][\w,=@:.]*\w"""
    return re.sub(code, lambda match: f"`{match[0].strip('`')}`", text)
