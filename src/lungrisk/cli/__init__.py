"""The command line: a thin layer over the library. Heavy imports wait until a command needs them."""

import gc
import os
import sys
from contextlib import suppress
from typing import Any

import click

from lungrisk.cli.catalogue import criteria, layouts, models
from lungrisk.cli.development import develop, recalibrate
from lungrisk.cli.extraction import codes, extract
from lungrisk.cli.jobs import check, impute, score, select, simulate
from lungrisk.cli.person import risk, serve
from lungrisk.cli.planning import plan
from lungrisk.cli.pooling import pool
from lungrisk.cli.study_files import run_study_file
from lungrisk.cli.validation import demo, validate
from lungrisk.errors import LungriskError
from lungrisk.files.stopping import interruptible
from lungrisk.version import __version__

COMMANDS_BY_JOB: dict[str, tuple[click.Command, ...]] = {
    "Try lungrisk on made-up people": (demo, simulate),
    "Assess one person": (risk, serve),
    "Score people and choose whom to invite": (extract, check, score, select),
    "Compare and build models": (validate, pool, impute, recalibrate, develop, run_study_file),
    "Weigh screening strategies": (plan,),
    "Look up what is built in": (models, criteria, layouts, codes),
}


class _Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        # One width for every job, so that the summaries line up.
        name_width = max(map(len, self.commands))
        for job, commands in COMMANDS_BY_JOB.items():
            rows = [(f"{command.name:{name_width}}", command.get_short_help_str(limit=100)) for command in commands]
            with formatter.section(job):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        # For sums of this size, a second BLAS thread spends more time waiting than it saves.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        try:
            with interruptible():
                return super().invoke(ctx)
        except LungriskError as error:
            raise _Refusal(str(error)) from None
        except MemoryError:
            raise _Refusal(
                "This job ran out of memory. No output file was written or changed. Take a part of the people with "
                "--where, or use a larger machine."
            ) from None
        except KeyboardInterrupt:
            # The terminal may be what has gone.
            with suppress(OSError):
                click.echo("\nStopped. No output file was written or changed.", err=True)
            raise click.exceptions.Exit(130) from None


@click.group(
    cls=_Commands,
    commands=[command for commands in COMMANDS_BY_JOB.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="lungrisk")
def main() -> None:
    """Whom should we screen for lung cancer, and by which model?

    Start with `lungrisk demo`. `lungrisk COMMAND --help` gives a command's options. Your data never leaves this
    computer.
    """


def _let_polars_reuse_memory() -> None:
    """Left alone, it hands back each batch's memory and maps it anew, which is a tenth of a run that streams.

    Polars reads this when it is imported: see opt.narenas and opt.dirty_decay_ms in jemalloc(3).
    """
    heaps = max((os.cpu_count() or 1) // 2, 1)
    os.environ.setdefault("_RJEM_MALLOC_CONF", f"narenas:{heaps},dirty_decay_ms:10000")


def run() -> None:
    """As a process of its own. Searching for cycles among what is imported would be a tenth of a short run."""
    if sys.argv[1:2] != ["serve"]:
        gc.set_threshold(500_000)
    if sys.argv[1:2] in (["score"], ["select"]):
        _let_polars_reuse_memory()
    try:
        main(prog_name="lungrisk")
    finally:
        gc.freeze()
