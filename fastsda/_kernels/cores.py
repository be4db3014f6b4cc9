"""How many threads a kernel gets. Only a job that is large enough to ask imports joblib."""

import os
from functools import cache

from fastsda._kernels import machine

#: Waking a thread takes about as long as reading a tenth of this many characters.
_CHARACTERS_FOR_A_THREAD = 50_000

_is_forked = False


@cache
def _cores() -> int:
    try:
        from joblib import cpu_count  # it knows physical cores and a container's quota
    except ImportError:  # a Predictor needs nothing but NumPy
        return os.cpu_count() or 1
    return cpu_count(only_physical_cores=True)


def kernel_threads(n_threads: int | None) -> int:
    # GNU OpenMP hangs if a forked child asks for the threads that it believes it still has.
    if _is_forked and machine.has_openmp:
        return 1
    if n_threads is not None and n_threads > 0:
        return min(int(n_threads), 4 * (os.cpu_count() or 1))
    # joblib, Dask, Spark and threadpoolctl all prevent oversubscription by lowering OpenMP's limit.
    return min(_cores(), machine.openmp_threads()) if machine.has_openmp else _cores()


def threads_for(n_characters: int, n_threads: int | None) -> int:
    """Asking how many are usable takes longer than a small job does, so that is left until it matters."""
    if n_characters < 2 * _CHARACTERS_FOR_A_THREAD:
        return 1
    return min(kernel_threads(n_threads), n_characters // _CHARACTERS_FOR_A_THREAD)


def _after_fork() -> None:
    global _is_forked
    _is_forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
