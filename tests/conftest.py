"""Shared fixtures. Tests run against the installed package, never the unbuilt source folder."""

import sys
from pathlib import Path

# `python -m pytest` puts the checkout first on the path.
CHECKOUT = Path(__file__).resolve().parents[1]
sys.path[:] = [entry for entry in sys.path if Path(entry or ".").resolve() != CHECKOUT]
sys.path.append(str(CHECKOUT / "benchmarks"))  # for the float64 oracle

import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402

from fastsda import datasets  # noqa: E402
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


@pytest.fixture(params=["cpu"])
def device(request):
    """Each backend in turn."""
    return request.param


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


@pytest.fixture(scope="session")
def real_data():
    """Call a fetcher on the data home, or skip."""

    def fetch(name, **options):
        try:
            return getattr(datasets, f"fetch_{name}")(download_if_missing=False, **options)
        except OSError:
            pytest.skip(f"{name} is not in the data home")

    return fetch
