"""Stop on a signal as on Ctrl+C, so that drafts and copies of patient data are removed on the way out."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Each would end the process at once. They come from a keyboard, a closed terminal, a scheduler or a limit on time.
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGXCPU", "SIGBREAK")
_is_finishing = ContextVar("is_finishing", default=False)


@contextmanager
def on_stop_signals(stop: Callable[[], None]) -> Iterator[None]:
    """A signal that is ignored, as under nohup, stays so."""
    earlier = {}
    if threading.current_thread() is threading.main_thread():
        available = [getattr(signal, name) for name in _STOP_SIGNALS if hasattr(signal, name)]
        for number in available:
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                earlier[number] = signal.signal(number, lambda *_: stop())
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def interruptible() -> Iterator[None]:
    """For one command: a stop signal raises KeyboardInterrupt, until `finish_regardless`."""
    token = _is_finishing.set(False)
    try:
        with on_stop_signals(_interrupt):
            yield
    finally:
        _is_finishing.reset(token)


def finish_regardless() -> None:
    """Once outputs are being moved into place, a command is all but done, and could not say that nothing changed."""
    _is_finishing.set(True)


def _interrupt() -> None:
    # A closed terminal signals twice, and the second must not cut the cleaning up short.
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    if error is None and not _is_finishing.get():
        raise KeyboardInterrupt
