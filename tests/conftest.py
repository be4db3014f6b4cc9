"""Shared fixtures. Tests run against the installed package, never the unbuilt source folder."""

import ctypes
import os
import sys
from pathlib import Path

# `python -m pytest` puts the checkout first on the path.
CHECKOUT = Path(__file__).resolve().parents[1]
sys.path[:] = [entry for entry in sys.path if Path(entry or ".").resolve() != CHECKOUT]
sys.path.append(str(CHECKOUT / "benchmarks"))  # for the float64 oracle

import cupy_double  # noqa: E402
import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402
from sklearn.base import clone  # noqa: E402
from support import FORMS  # noqa: E402

from fastsda import datasets  # noqa: E402
from fastsda._backends import get_backend  # noqa: E402
from fastsda._kernels import machine  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


CUDA_DEVICES = ["double", pytest.param("cuda", marks=pytest.mark.gpu)]


def pytest_configure(config):
    """A test that fits on doubtful rows must say so.

    In pyproject.toml, this filter would import fastsda from the checkout before the path is put right.
    """
    config.addinivalue_line("filterwarnings", "error::fastsda.TransferWarning")


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not _repeats_a_cuda_test(item)]
    try:
        get_backend("cuda", None)
    except (ImportError, RuntimeError, ValueError):
        skip = pytest.mark.skip(reason="needs an NVIDIA GPU, its driver and CuPy")
        for item in items:
            if item.get_closest_marker("gpu"):
                item.add_marker(skip)


def _repeats_a_cuda_test(item):
    """The processor's instruction set means nothing to the CUDA backend, so one is enough."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    return params.get("device", "cpu") != "cpu" and params.get("instruction_set", "baseline") != "baseline"


def _lacks(what):
    if os.environ.get("FASTSDA_REQUIRE_CUDA_CHECKS") == "1":
        pytest.fail(f"FASTSDA_REQUIRE_CUDA_CHECKS is set, and this check needs {what}.")
    pytest.skip(f"needs {what}")


def _device_name(request):
    if request.param != "double":
        return request.param
    request.getfixturevalue("gpu_double")
    return "cuda"


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path_factory):
    """No test writes word vectors into the user's cache."""
    monkeypatch.setenv("FASTSDA_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(autouse=True, scope="session")
def no_cluster_under_wine():
    def skip(*arguments, **options):
        pytest.skip("Wine is at fault: its clock ticks finer than Windows', and Dask waits for it to repeat")

    with pytest.MonkeyPatch.context() as patch:
        if sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version"):
            patch.setattr("distributed.LocalCluster.__init__", skip)
        yield


@pytest.fixture(params=["cpu", *CUDA_DEVICES])
def device(request):
    """Each backend in turn."""
    return _device_name(request)


@pytest.fixture(params=CUDA_DEVICES)
def cuda(request):
    """The CUDA backend, on the double and then on a real GPU."""
    return _device_name(request)


@pytest.fixture
def gpu_double(monkeypatch):
    """Put the double in CuPy's place, and return its imaginary GPU."""
    if cupy_double.kernels.COMPILER is None:
        _lacks("a C++ compiler")
    monkeypatch.setitem(sys.modules, "cupy", cupy_double.cupy)
    cupy_double.gpu.reset()
    return cupy_double.gpu


@pytest.fixture
def real_cupy():
    """CuPy itself, with or without a GPU."""
    try:
        import cupy
    except ImportError:
        _lacks("CuPy (pip install --group cuda-check)")
    return cupy


@pytest.fixture
def nvrtc(real_cupy):
    """NVIDIA's compiler, which needs no GPU."""
    try:
        real_cupy.cuda.nvrtc.getVersion()
    except (ImportError, RuntimeError):
        _lacks("NVRTC (pip install --group cuda-check)")
    return real_cupy.cuda.nvrtc


@pytest.fixture(params=machine.instruction_sets())
def instruction_set(request):
    """Each set that this processor runs, in turn."""
    before = machine.instruction_set()
    machine.use_instruction_set(request.param)
    yield request.param
    machine.use_instruction_set(before)


@pytest.fixture
def small_blocks(monkeypatch):
    """Cut even a test's matrices into several row blocks."""
    monkeypatch.setattr("fastsda._rows.base.BLOCK_CELLS", 2000)
    monkeypatch.setattr("fastsda._rows.stream.BLOCK_CELLS", 2000)


@pytest.fixture
def scratch_on_disk(monkeypatch):
    """Send even a test's layer outputs to the temporary file."""
    monkeypatch.setattr("fastsda._backends.cpu.backend.CpuBackend.scratch_bytes", lambda self: 0)


@pytest.fixture(params=FORMS)
def each_form(request):
    """An unfitted transformer of each form in turn."""
    return clone(FORMS[request.param])


@pytest.fixture(params=["exact", "sda"])
def transformer(request):
    """An unfitted MSDA, then an unfitted SDA."""
    return clone(FORMS[request.param])


@pytest.fixture(scope="session")
def real_data():
    """Call a fetcher on the data home, or skip."""

    def fetch(name, **options):
        try:
            return getattr(datasets, f"fetch_{name}")(download_if_missing=False, **options)
        except OSError:
            pytest.skip(f"{name} is not in the data home")

    return fetch
