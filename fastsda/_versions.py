"""What a bug report needs to say about the installation."""

import platform
from importlib.metadata import PackageNotFoundError, version

from threadpoolctl import threadpool_info

from fastsda._kernels import dense, machine  # noqa: F401 (dense loads the BLAS that is reported)
from fastsda._kernels.cores import kernel_threads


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
    facts["threads"] = str(kernel_threads(None))
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    libraries = ", ".join(f"{pool['internal_api']} {pool['version']}" for pool in pools)
    facts["BLAS"] = libraries or "one that threadpoolctl does not know, such as Accelerate"
    for name, fact in facts.items():
        print(f"{name:>16}: {fact}")


def _fast_precision() -> str:
    if not machine.has_fast_bytes():
        return "float32, since this build has no 8-bit kernels for this processor"
    kernels = "avx2" if machine.instruction_set() == "avx512" else machine.instruction_set()
    return f"int8 with {kernels}"
