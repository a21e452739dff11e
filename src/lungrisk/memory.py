"""Memory: refusing a job that cannot fit before the system kills it, and reusing that of each batch."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lungrisk.errors import InputError


def reuse_freed_memory() -> None:
    """Linux hands back the arrays of each batch and maps them anew, which is a tenth of the time of `score`.

    Once a block this large has been freed, it keeps twice as much: see M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(31 * 2**20, dtype=np.uint8)


def free_bytes() -> int:
    import psutil

    return int(min([psutil.virtual_memory().available, *_limits_of_job()]))


def _limits_of_job() -> list[int]:
    """A container or a scheduler such as SLURM sets one for its control group, which psutil does not read."""
    limits = []
    with suppress(OSError):
        membership = Path("/proc/self/cgroup").read_text()
        innermost = Path(membership.rpartition("::")[2].strip().lstrip("/"))
        for group in (innermost, *innermost.parents):
            with suppress(OSError, ValueError):
                limits.append(int(Path("/sys/fs/cgroup", group, "memory.max").read_text()))
    return limits


@dataclass(frozen=True)
class Budget:
    # Somewhat less than the job has been seen to need, so that one which would fit is not refused.
    bytes_each: float
    cure: str
    free: int = field(default_factory=lambda: free_bytes())

    def check(self, people: int) -> None:
        if people * self.bytes_each > self.free:
            raise InputError(
                f"{people:,} people need at least {people * self.bytes_each / 2**30:,.1f} GiB of memory here, and "
                f"{self.free / 2**30:,.1f} GiB is free. {self.cure}, take a part with --where, or use a larger machine."
            )
