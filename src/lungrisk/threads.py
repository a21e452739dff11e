"""Work on several cores. NumPy lets go of the interpreter while it computes, so threads suffice."""

import os
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
# Each holds its own working arrays, so more would cost memory.
_MOST_THREADS = 4
# By their number of threads. Linux gives a new thread another of its many heaps, and each retains what it frees.
_idle_pools: defaultdict[int, list[ThreadPoolExecutor]] = defaultdict(list)
if hasattr(os, "register_at_fork"):
    # A forked process has none of the threads.
    os.register_at_fork(after_in_child=_idle_pools.clear)


class _ThisThread(threading.local):
    # In a worker, it is set once nobody waits for the result.
    is_abandoned: threading.Event | None = None


_this_thread = _ThisThread()


def is_worker() -> bool:
    """Whether this is a thread of `in_threads`."""
    return _this_thread.is_abandoned is not None


def stop_if_abandoned() -> None:
    """Long work calls this between its steps, so that Ctrl-C or a failure elsewhere need not wait for its end."""
    if _this_thread.is_abandoned is not None and _this_thread.is_abandoned.is_set():
        raise CancelledError


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_THREADS)


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], *, ahead: int | None = None
) -> Generator[Result, None, None]:
    """The results in order. Up to `ahead` more are made while one is used; by default, one for each core."""
    ahead = ahead or thread_count()
    pending: deque[Future[Result]] = deque()
    is_abandoned = threading.Event()

    def as_worker(item: Item) -> Result:
        _this_thread.is_abandoned = is_abandoned
        return work(item)

    def next_result() -> Result:
        # It stays pending during the wait, which may be interrupted.
        wait([pending[0]])
        return pending.popleft().result()

    with _borrowed_pool(min(thread_count(), ahead)) as pool:
        try:
            for item in items:
                pending.append(pool.submit(as_worker, item))
                if len(pending) > ahead:
                    yield next_result()
            while pending:
                yield next_result()
        finally:
            is_abandoned.set()
            wait([future for future in pending if not future.cancel()])


@contextmanager
def _borrowed_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Nobody else has it meanwhile, so its work may itself use threads."""
    try:
        pool = _idle_pools[threads].pop()
    except IndexError:
        pool = ThreadPoolExecutor(threads)
    try:
        yield pool
    finally:
        _idle_pools[threads].append(pool)
