"""Refusing, before any work is done, a job that cannot fit in memory."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

_TOO_SMALL_TO_CHECK = 2**26
_MAX_PAGE_FILE = 3  # times the memory, when Windows manages its size
_MEMBERSHIPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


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
    """The tightest of the allowances that can be measured here."""
    allowances = [sys.maxsize]
    for measure in (_left_on_the_machine, _left_in_the_control_groups, _left_of_the_address_space):
        with suppress(Exception):  # what psutil raises depends on the system, and none of it may stop a fit
            allowances.append(measure())
    return max(0, min(allowances))


def _left_on_the_machine() -> int:
    memory = psutil.virtual_memory()
    try:
        return memory.available + psutil.swap_memory().free
    except (OSError, RuntimeError):  # Windows, with its performance counters turned off
        return memory.available + _MAX_PAGE_FILE * memory.total


def _left_in_the_control_groups() -> int:
    """A container's, a batch job's or a service's limit, which the machine's figures do not show."""
    return min(_control_group_limits(), default=sys.maxsize) - psutil.Process().memory_info().rss


def _control_group_limits() -> Iterator[int]:
    """Those of this process's group and of every group above it, in either version of Linux's interface."""
    for line in _read(_MEMBERSHIPS).splitlines():
        _, controllers, path = line.split(":", 2)
        group = PurePosixPath(path.lstrip("/"))
        # In a container, the mount may start at the process's own group, and the longer paths do not exist.
        for folder in (group, *group.parents):
            if not controllers:
                yield from map(int, re.findall(r"^\d+$", _read(_GROUPS / folder / "memory.max")))
            elif "memory" in controllers.split(","):
                # The second file has the tightest limit of all the groups above, even those out of sight.
                for name in ("memory.limit_in_bytes", "memory.stat"):
                    text = _read(_GROUPS / "memory" / folder / name)
                    yield from map(int, re.findall(r"^(?:hierarchical_memory_limit )?(\d+)$", text, re.M))


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def _left_of_the_address_space() -> int:
    process = psutil.Process()
    if (
        hasattr(psutil, "RLIMIT_AS")
        and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY
    ):
        return limit - process.memory_info().vms
    return sys.maxsize
