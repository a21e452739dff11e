"""Memory: how much a job may still take before the system kills it, and reusing or returning what it has freed."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lungrisk.threads import thread_count

MIB, GIB = 2**20, 2**30
_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# `ulimit` also counts what libraries and threads set aside and never touch: so much, and more for each thread.
_SET_ASIDE, _SET_ASIDE_A_THREAD = 200 * MIB, 120 * MIB


@dataclass(frozen=True)
class _GroupFiles:
    """Where one version of Linux's control groups tells of memory."""

    folder: str
    limit: str
    usage: str
    # The lines of memory.stat that count cached files, which the system drops before it kills.
    cached: tuple[str, str]


_VERSION_1 = _GroupFiles(
    "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")
)
_VERSION_2 = _GroupFiles("", "memory.max", "memory.current", ("active_file", "inactive_file"))


def reuse_freed_memory() -> None:
    """Linux hands back the arrays of each batch and maps them anew, which is a tenth of the time of `score`.

    Once a block this large has been freed, it keeps twice as much: see M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(31 * MIB, dtype=np.uint8)


def return_freed_memory() -> None:
    """Linux keeps freed arrays that lie between others, where no larger array can use them: see malloc_trim(3)."""
    if sys.platform == "linux":
        # Only the GNU C library has it.
        with suppress(AttributeError):
            ctypes.CDLL(None).malloc_trim(0)


def free_bytes() -> int:
    """The least of what the machine, the job's control groups and `ulimit` leave."""
    import psutil

    least: int = min([psutil.virtual_memory().available, *_free_in_groups(), *_free_under_ulimit()])
    return max(least, 0)


def _free_in_groups() -> Iterator[int]:
    """A container or a scheduler such as SLURM sets a limit for its control group, which psutil does not read."""
    memberships = []
    with suppress(OSError):
        memberships = _MEMBERSHIP.read_text().splitlines()
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        files = _VERSION_1 if controllers else _VERSION_2
        innermost = Path(path.lstrip("/"))
        for group in (innermost, *innermost.parents):
            # A container may not see the outer groups, and one without a limit says "max".
            with suppress(OSError, ValueError):
                yield _free_in_group(_GROUPS / files.folder / group, files)


def _free_in_group(folder: Path, files: _GroupFiles) -> int:
    free = int((folder / files.limit).read_text())
    # Some sandboxes show only the limit.
    with suppress(OSError):
        free -= int((folder / files.usage).read_text())
        statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
        free += sum(int(statistics.get(name, 0)) for name in files.cached)
    return free


def _free_under_ulimit() -> Iterator[int]:
    """`ulimit -v` and `-d`, which only Linux enforces."""
    if sys.platform == "linux":
        import resource

        import psutil

        used = psutil.Process().memory_info()
        for kind, size in {resource.RLIMIT_AS: used.vms, resource.RLIMIT_DATA: used.data}.items():
            limit, _ = resource.getrlimit(kind)
            if limit != resource.RLIM_INFINITY:
                yield limit - size - _SET_ASIDE - _SET_ASIDE_A_THREAD * thread_count()


def size_in_words(size: float) -> str:
    return f"{size / GIB:,.1f} GiB" if size >= GIB else f"{size / MIB:,.0f} MiB"
