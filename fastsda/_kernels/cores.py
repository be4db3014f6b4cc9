"""How many threads a kernel gets. Only a job that is large enough to ask imports joblib."""

import os
import threading
from functools import cache

from fastsda._kernels import threads

#: Waking a thread takes about as long as reading a tenth of this many characters.
_CHARACTERS_FOR_A_THREAD = 50_000


def _limit_of_the_process() -> int:
    """joblib, Dask and Spark prevent oversubscription by setting this variable for their workers."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() and int(outermost) else os.cpu_count() or 1


class _Limit(threading.local):
    """Each thread has its own, as with OpenMP."""

    n_threads = _limit_of_the_process()


_limit = _Limit()


@cache
def _cores() -> int:
    try:
        from joblib import cpu_count  # it knows physical cores and a container's quota
    except ImportError:  # a Predictor needs nothing but NumPy
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return cpu_count(only_physical_cores=True)


def kernel_threads(n_threads: int | None) -> int:
    if n_threads is not None and n_threads > 0:
        return min(int(n_threads), 4 * (os.cpu_count() or 1))
    return min(_cores(), _limit.n_threads)


def threads_for(n_characters: int, n_threads: int | None) -> int:
    """Asking how many are usable takes longer than a small job does, so that is left until it matters."""
    if n_characters < 2 * _CHARACTERS_FOR_A_THREAD:
        return 1
    return min(kernel_threads(n_threads), n_characters // _CHARACTERS_FOR_A_THREAD)


def _register_with_threadpoolctl() -> None:
    try:
        import threadpoolctl
    except ImportError:
        return

    class PoolController(threadpoolctl.LibController):
        user_api = "openmp"  # so that a program that limits OpenMP limits these threads too
        internal_api = "fastsda"
        filename_prefixes = (os.path.basename(threads.__file__).lower(),)
        check_symbols = ("PyInit_threads",)

        def get_num_threads(self) -> int:
            return _limit.n_threads

        def set_num_threads(self, num_threads: int) -> None:
            _limit.n_threads = max(1, num_threads)

        def get_version(self) -> None:
            return None

    threadpoolctl.register(PoolController)


_register_with_threadpoolctl()
