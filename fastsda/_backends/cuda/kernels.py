"""Compiling the CUDA sources in `_kernels`, and launching their kernels."""

import re
from functools import cache
from importlib.resources import files
from types import ModuleType

import numpy as np
from numpy.typing import DTypeLike

#: Each source, with the precisions in which it is compiled.
PROGRAMS = {"linear.cu": (np.float32, np.float64), "descent.cu": (np.float32,)}

#: In a block.
THREADS = 256

_MAX_STRIPS = 65535  # CUDA's limit on a grid's second dimension
_NULL = np.uint64(0)


def source(name: str, dtype: DTypeLike) -> str:
    """A program as one text, so that it needs no include path and CuPy's cache notices any change."""

    def expanded(name: str) -> str:
        text = (files("fastsda._kernels") / name).read_text(encoding="utf-8")
        return re.sub(r'#include "(.+)"', lambda match: expanded(match[1]), text)

    return f"#define REAL {'float' if np.dtype(dtype) == np.float32 else 'double'}\n{expanded(name)}"


class Program:
    """The kernels of one source, in one precision, on one GPU."""

    def __init__(self, cupy: ModuleType, name: str, dtype: DTypeLike) -> None:
        if np.dtype(dtype) not in PROGRAMS[name]:
            raise TypeError(f"The kernels of {name} do not take {np.dtype(dtype)}.")
        self._kernel = cache(cupy.RawModule(code=source(name, dtype)).get_function)

    def launch(self, kernel: str, extent: tuple[int, int], *arguments: object) -> None:
        """Queue a kernel, with a block for each of `extent[0]` and a thread for each of `extent[1]`."""
        n_blocks, n_threads = extent
        if n_blocks and n_threads:
            grid = n_blocks, min(-(-n_threads // THREADS), _MAX_STRIPS)
            self._kernel(kernel)(grid, (THREADS,), tuple(map(_typed, arguments)))


@cache
def program(cupy: ModuleType, device: int, name: str, dtype: np.dtype) -> Program:
    """Compiled on first use, and then kept in CuPy's cache on disk. Each GPU loads its own copy."""
    return Program(cupy, name, dtype)


def _typed(argument: object) -> object:
    """CuPy passes a scalar's bytes unchecked, and the kernels take only Index, float, Key and pointers."""
    if argument is None:
        return _NULL
    if isinstance(argument, int):
        return np.int64(argument)
    return np.float32(argument) if isinstance(argument, float) else argument
