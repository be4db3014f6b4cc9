"""Refusing, before any work is done, a job that cannot fit in memory."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

_TOO_SMALL_TO_CHECK = 2**26
_CONTROL_GROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class Need(NamedTuple):
    n_bytes: float
    purpose: str
    cure: str


def require_memory(*needs: Need) -> None:
    total = sum(need.n_bytes for need in needs)
    if total < _TOO_SMALL_TO_CHECK or total <= (available := available_memory()):
        return
    largest = max(needs)
    raise MemoryError(
        f"This needs about {total / 1e9:,.1f} GB of memory, {largest.n_bytes / 1e9:,.1f} GB of it for "
        f"{largest.purpose}, and {available / 1e9:,.1f} GB is available. To need less, {largest.cure}."
    )


def available_memory() -> int:
    return max(0, min(_allowances()))


def _allowances() -> Iterator[int]:
    yield psutil.virtual_memory().available + psutil.swap_memory().free
    process = psutil.Process()
    for path in _CONTROL_GROUP_LIMITS:  # a container's limit, which the machine's figures do not show
        try:
            yield int(Path(path).read_text()) - process.memory_info().rss
        except (OSError, ValueError):
            continue
    if (
        hasattr(psutil, "RLIMIT_AS")
        and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY
    ):
        yield limit - process.memory_info().vms
