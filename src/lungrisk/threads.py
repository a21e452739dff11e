"""Work on several cores. NumPy lets go of the interpreter while it computes, so threads suffice."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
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


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_THREADS)


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], *, ahead: int | None = None
) -> Generator[Result, None, None]:
    """The results in order. Up to `ahead` more are made while one is used; by default, one for each core."""
    ahead = ahead or thread_count()
    pending: deque[Future[Result]] = deque()

    def next_result() -> Result:
        # It stays pending during the wait, which may be interrupted.
        wait([pending[0]])
        return pending.popleft().result()

    with _borrowed_pool(min(thread_count(), ahead)) as pool:
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > ahead:
                    yield next_result()
            while pending:
                yield next_result()
        finally:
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
