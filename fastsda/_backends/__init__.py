"""The same few array operations, once for each kind of device."""

import re
import sys
from importlib.util import find_spec

from fastsda._backends.base import Activation, Backend, Trainer, Weights
from fastsda._backends.cpu import CpuBackend
from fastsda._backends.cuda import CudaBackend
from fastsda._input.parameters import check_threads
from fastsda._kernels.arrays import aligned_copy, aligned_zeros

__all__ = [
    "Activation",
    "Backend",
    "Trainer",
    "Weights",
    "aligned_copy",
    "aligned_zeros",
    "get_backend",
    "lacks_cupy",
]

_DEVICE = re.compile(r"cpu|cuda(?::([0-9]+))?")


def get_backend(
    device: str, n_threads: int | None, *, fast: bool = False, repeatable: bool = True
) -> Backend:
    """A `fast` backend may lower the precision of what it does for training.

    A `repeatable` one gives the same bits on any number of threads. Another cuts its products to suit them.
    """
    check_threads(n_threads)
    if not isinstance(device, str) or not (match := _DEVICE.fullmatch(device)):
        raise ValueError(f"device must be 'cpu', 'cuda', or 'cuda:N' for GPU number N; got {device!r}.")
    if device == "cpu":
        return CpuBackend(n_threads, fast, repeatable)
    return CudaBackend(None if match[1] is None else int(match[1]), fast=fast)


def lacks_cupy(device: str) -> bool:
    """Whether this names a GPU that we cannot use, though PyTorch may."""
    is_gpu = device != "cpu" and _DEVICE.fullmatch(str(device)) is not None
    return is_gpu and not (sys.modules.get("cupy") or find_spec("cupy"))
