"""Keeping BLAS's own threads out of the way of the kernels' threads."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _BlasLimit:
    """BLAS's thread count belongs to the process, so the first caller sets it and the last restores it."""

    lock = threading.Lock()
    n_callers = 0
    limiter: Any = None


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _leaving_blas_unclaimed() -> AbstractContextManager[object]:
    """From threadpoolctl 3.8, a thread that sets OpenBLAS's limit locks other threads out until it leaves
    a `with` block. This block limits nothing, and lets the last caller undo what the first one did."""
    return _blas().select(user_api=[]).limit()


@contextmanager
def one_thread_pool() -> Iterator[None]:
    """Two pools would fight for the cores. Apple's Accelerate has no limit to set, and is left alone."""
    with _BlasLimit.lock:
        if _BlasLimit.n_callers == 0:
            with _leaving_blas_unclaimed():
                _BlasLimit.limiter = _blas().limit(limits=1)
        _BlasLimit.n_callers += 1
    try:
        yield
    finally:
        with _BlasLimit.lock:
            _BlasLimit.n_callers -= 1
            if _BlasLimit.n_callers == 0:
                with _leaving_blas_unclaimed():
                    _BlasLimit.limiter.restore_original_limits()


def _after_fork() -> None:
    _BlasLimit.lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
