"""Work on several cores. NumPy lets go of the interpreter while it computes, so threads suffice."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
# Each holds its own working arrays, so more would cost memory.
_MOST_THREADS = 4


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], *, ahead: int | None = None) -> Iterator[Result]:
    """The results in order. Up to `ahead` more are made while one is used; by default, one for each core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    ahead = ahead or min(cores, _MOST_THREADS)
    pool = ThreadPoolExecutor(min(cores, _MOST_THREADS, ahead))
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
