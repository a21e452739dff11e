"""Show a job's progress on standard error: as a live line on a terminal, and as a line now and then in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from threading import Event, Thread
from time import monotonic
from typing import TYPE_CHECKING

from lungrisk.progress import JobProgress, reported_to

if TYPE_CHECKING:
    from rich.console import Console

FIRST_LINE_SECONDS, SECONDS_BETWEEN_LINES = 15, 30
_SECONDS_BETWEEN_LOOKS = 1.0


@dataclass
class JobStatus:
    """The latest that a job has reported, in words."""

    job: str
    # With --min-cell, the exact number of people is withheld.
    withholds_counts: bool = False
    latest: JobProgress = field(default_factory=JobProgress)
    started: float = field(default_factory=lambda: monotonic())
    next_line_seconds: float = FIRST_LINE_SECONDS

    def begin(self, job: str) -> None:
        self.job, self.latest = job, JobProgress()

    def update(self, latest: JobProgress) -> None:
        self.latest = latest

    def __str__(self) -> str:
        latest = self.latest
        doing = f"{self.job}. {latest.step}" if latest.step else self.job
        how_far = self._how_far(latest)
        elapsed = timedelta(seconds=int(monotonic() - self.started))
        return f"{doing}: {how_far} ({elapsed})" if how_far else f"{doing} ({elapsed})"

    def _how_far(self, latest: JobProgress) -> str:
        done, total, unit = latest.done, latest.total, latest.unit
        if done is None:
            return ""
        if unit == "rounds":
            return f"{done:,} of {total:,}"
        if unit == "bytes" or self.withholds_counts:
            return f"{100 * done // total}%" if total else ""
        return f"{done:,} of {total:,} {unit}" if total else f"{done:,} {unit}"

    def log_if_due(self) -> None:
        elapsed = monotonic() - self.started
        if elapsed >= self.next_line_seconds:
            self.next_line_seconds = elapsed + SECONDS_BETWEEN_LINES
            # A log that has gone is no reason to lose the job.
            with suppress(OSError):
                print(self, file=sys.stderr, flush=True)


@contextmanager
def progress(job: str, *, withholds_counts: bool = False, prints_rows: bool = False) -> Iterator[JobStatus]:
    """`prints_rows` says that the job writes to standard output as it goes, which on a terminal is progress enough."""
    status = JobStatus(job, withholds_counts)
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    if sys.stderr is None or (is_terminal and prints_rows and sys.stdout.isatty()):
        yield status
        return
    with _on_terminal(status) if is_terminal else _in_log(status), reported_to(status.update):
        yield status


@contextmanager
def _on_terminal(status: JobStatus) -> Iterator[None]:
    from rich.console import Console

    console = Console(stderr=True)
    # Some, such as an editor's shell, cannot redraw a line.
    with _live_line(status, console) if console.is_interactive else _in_log(status):
        yield


@contextmanager
def _live_line(status: JobStatus, console: "Console") -> Iterator[None]:
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots", style="progress.spinner")

    def line() -> Spinner:
        spinner.update(text=Text(str(status)))
        return spinner

    with Live(console=console, get_renderable=line, refresh_per_second=8, transient=True, redirect_stdout=False):
        yield


@contextmanager
def _in_log(status: JobStatus) -> Iterator[None]:
    """From a thread of its own, since a step can run for minutes and report nothing."""
    has_ended = Event()

    def keep_logging() -> None:
        while not has_ended.wait(_SECONDS_BETWEEN_LOOKS):
            status.log_if_due()

    thread = Thread(target=keep_logging, daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()
