"""The real CUDA sources, built by the C++ compiler and launched on the CPU."""

import ctypes
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from cupy_double.arrays import ndarray, unwrap
from cupy_double.machine import gpu

COMPILER = None if sys.platform == "win32" else shutil.which("c++")

_TYPES = {
    "bool": np.bool_,
    "int": np.int32,
    "Index": np.int64,
    "Key": np.uint64,
    "float": np.float32,
    "double": np.float64,
}


def declarations(code):
    """Each kernel's parameters, as (name, dtype, whether it is a pointer)."""
    types = _TYPES | {"REAL": _TYPES[re.search(r"#define REAL (\w+)", code)[1]]}
    return {
        kernel: [
            (name, types[c_type], bool(star))
            for c_type, star, name in re.findall(r"(\w+) (\*?)(\w+)(?:,|$)", parameters)
        ]
        for kernel, parameters in re.findall(r"^KERNEL (\w+)\((.*?)\)", code, re.MULTILINE | re.DOTALL)
    }


@cache
def _build(code):
    launchers = "".join(f"LAUNCHER({kernel})\n" for kernel in declarations(code))
    with tempfile.TemporaryDirectory() as folder:
        library, shim = Path(folder, "kernels.so"), Path(__file__).with_name("shim.h")
        command = [COMPILER, "-std=c++17", "-O2", "-shared", "-fPIC", "-include", shim, "-o", library]
        subprocess.run([*command, "-x", "c++", "-"], input=code + launchers, text=True, check=True)
        return ctypes.PyDLL(str(library))  # holds the GIL, as the shim's indices are global


class RawModule:
    def __init__(self, code):
        self._code = code

    def get_function(self, name):
        kernel = RawKernel()
        kernel._name, kernel._parameters = name, declarations(self._code)[name]
        kernel._launch, kernel._device = getattr(_build(self._code), f"launch_{name}"), gpu.current
        return kernel


class RawKernel:
    def __call__(self, grid, block, args):
        (n_blocks, n_strips), (n_threads,) = grid, block
        assert 0 < n_blocks < 2**31
        assert 0 < n_strips < 2**16
        assert 0 < n_threads <= 1024
        assert self._device == gpu.current, "The kernel was loaded on another GPU."
        gpu.log.append(self._name)
        values = [_bytes(arg, *parameter) for arg, parameter in zip(args, self._parameters, strict=True)]
        self._launch(
            (ctypes.c_uint * 3)(n_blocks, n_strips, n_threads),
            ctypes.c_bool(gpu.runs_backwards),
            (ctypes.c_char_p * len(values))(*values),
        )


def _bytes(argument, name, dtype, is_pointer):
    """CuPy would pass any argument, and a wrong one would be read as nonsense."""
    if not is_pointer:
        assert type(argument) is dtype, f"{name} must be {dtype.__name__}, not {type(argument).__name__}."
        return argument.tobytes()
    if not isinstance(argument, ndarray):
        assert (type(argument), argument) == (np.uint64, 0), f"{name} must be a device array or null."
        return argument.tobytes()
    array = unwrap(argument)
    assert array.dtype == dtype, f"{name} must hold {dtype.__name__}, not {array.dtype}."
    # These two come with their row stride.
    assert (array[:1] if name in ("a", "out") else array).flags.c_contiguous, f"{name} is not contiguous."
    return np.uint64(array.ctypes.data).tobytes()
