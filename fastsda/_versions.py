"""What a bug report needs to say about the installation."""

import platform
from importlib.metadata import PackageNotFoundError, version

from threadpoolctl import threadpool_info

from fastsda._backends.cpu.threads import usable_threads
from fastsda._kernels import dense, machine  # noqa: F401 (dense loads the BLAS that is reported)


def show_versions() -> None:
    """Print the versions, kernels, threads and BLAS that fastsda runs with.

    Include this in a bug report, or beside a timing.

    Examples
    --------
    >>> from fastsda import show_versions
    >>> show_versions()  # doctest: +ELLIPSIS, +NORMALIZE_WHITESPACE
             python: 3...
            fastsda: ...
    instruction set: ...
     fast precision: ...
            threads: ...
               BLAS:...
    """
    facts = {"python": platform.python_version(), "platform": platform.platform()}
    for package in ("fastsda", "numpy", "scipy", "scikit-learn", "dask", "cupy-cuda12x", "cupy-cuda13x"):
        try:
            facts[package] = version(package)
        except PackageNotFoundError:
            continue
    facts["instruction set"] = machine.instruction_set()
    facts["fast precision"] = _fast_precision()
    facts["threads"] = f"{usable_threads(None)}, {'with' if machine.has_openmp else 'without'} OpenMP"
    facts["BLAS"] = ", ".join(
        f"{pool['internal_api']} {pool['version']}"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    )
    for name, fact in facts.items():
        print(f"{name:>16}: {fact}")


def _fast_precision() -> str:
    if not machine.has_fast_bytes():
        return "float32, since this build has no 8-bit kernels for this processor"
    kernels = "avx2" if machine.instruction_set() == "avx512" else machine.instruction_set()
    return f"int8 with {kernels}" + ("" if machine.has_openmp else ", but float32 in MSDA without OpenMP")
