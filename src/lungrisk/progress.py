"""How far a job is. Each layer says what it is doing, and the command line listens; by default nobody does.

A report holds the name of a step and counts, never a person's value.
"""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, TypeVar

Batch = TypeVar("Batch", bound=Sized)
# Rounds are imputed sets, resamples and the like.
Unit = Literal["rows", "documents", "bytes", "rounds"]


@dataclass(frozen=True)
class JobProgress:
    # Empty for the job's main work.
    step: str = ""
    done: int | None = None
    total: int | None = None
    unit: Unit = "rows"


Listener = Callable[[JobProgress], None]
_listener = ContextVar[Listener]("listener", default=lambda progress: None)
_step = ContextVar[str]("step", default="")


@contextmanager
def reported_to(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def step(doing: str) -> Iterator[None]:
    """Names the work in a block, or in a function that it decorates. Not for use around a `yield`."""
    token = _step.set(doing)
    _listener.get()(JobProgress(doing))
    try:
        yield
    finally:
        _step.reset(token)
        _listener.get()(JobProgress(_step.get()))


def reporter() -> Listener:
    """A new thread has no listener, so take this, or a `counter`, before the work moves to one."""
    return _listener.get()


def counter(total: int | None = None, unit: Unit = "rows") -> Callable[[int], None]:
    """A function to call with how many of the current step's units are done."""
    report, doing = reporter(), _step.get()
    return lambda done: report(JobProgress(doing, done, total, unit))


def counting_rows(batches: Iterable[Batch], total: int | None = None) -> Iterator[Batch]:
    """The same batches. Each is counted when the next is asked for, in whichever thread."""
    report, doing = reporter(), _step.get()

    def counted_batches() -> Iterator[Batch]:
        done = 0
        for batch in batches:
            yield batch
            done += len(batch)
            report(JobProgress(doing, done, total))
        report(JobProgress(doing))

    return counted_batches()
