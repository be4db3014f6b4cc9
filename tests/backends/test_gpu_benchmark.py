"""The GPU benchmark's logic, on tiny data: fastsda on the double, and PyTorch on the CPU."""

import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from baselines import msda_numpy as oracle
from numpy.testing import assert_allclose
from support import ORACLE_TOLERANCE, bag_of_words

from fastsda import MSDA, SDA

pytest.importorskip("torch", reason="needs PyTorch, from the bench extra")

import gpu as benchmark
from baselines import gpu_torch

pytestmark = pytest.mark.slow


def test_the_pytorch_baseline_solves_the_same_equations():
    X = bag_of_words()
    expected = oracle.fit_layer(oracle.fit_transform(X, 0.7, 1)[0], 0.7)
    for ours, reference in zip(gpu_torch.fit_msda(X, 0.7, 2, "cpu")[1], expected, strict=True):
        assert_allclose(ours, reference, atol=ORACLE_TOLERANCE)


@pytest.fixture
def staged_clock(monkeypatch):
    """A clock that moves only during a fit, by an amount that tells which fit it was."""
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(benchmark, "time", clock)

    def stage(owner, name, seconds):
        real = getattr(owner, name)

        def fit(*arguments, **options):
            clock.now += seconds(*arguments)
            return real(*arguments, **options)

        monkeypatch.setattr(owner, name, fit)

    stage(
        MSDA,
        "fit",
        lambda model, X: {"full": 2, "fast": 0.75}[model.precision] if model.device == "cuda" else 100,
    )
    stage(SDA, "fit", lambda model, X: 1 + 0.5 * model.max_epochs if model.device == "cuda" else 100)
    stage(gpu_torch, "fit_msda", lambda X: 3)
    stage(gpu_torch, "fit_sda", lambda *arguments: 5 + 4 * arguments[-2])


@pytest.mark.usefixtures("gpu_double", "staged_clock")
@pytest.mark.parametrize(("status", "verdict"), [(0, "passed"), (1, "FAILED")])
def test_the_table_and_the_exit_status(monkeypatch, capsys, status, verdict):
    domain = SimpleNamespace(X_train=bag_of_words(100, 20), X_test=bag_of_words(50, 20))
    run = Mock(return_value=SimpleNamespace(returncode=status))
    monkeypatch.setattr(sys, "argv", ["gpu.py"])
    monkeypatch.setattr(benchmark, "REPEATS", 1)
    monkeypatch.setattr(benchmark, "fetch_amazon4", lambda binary: {"books": domain})
    monkeypatch.setattr(benchmark, "subprocess", SimpleNamespace(run=run))
    card = SimpleNamespace(is_available=lambda: True, get_device_name=lambda: "Some card")
    monkeypatch.setattr(benchmark, "torch", SimpleNamespace(cuda=card))
    for name in ("measure_msda", "measure_sda"):
        measure = getattr(benchmark, name)
        monkeypatch.setattr(benchmark, name, lambda X, device, _, measure=measure: measure(X, device, "cpu"))

    assert benchmark.main() == status
    assert run.call_args.args[0][2:] == ["pytest", "-q", "-m", "gpu"]
    title, header, *rows, last = capsys.readouterr().out.strip().splitlines()
    assert title.startswith("Some card; amazon4, 150 x 20")
    assert header.split()[:2] == ["fastsda", "PyTorch"]
    figures = {row[:40].strip(): [float(cell) for cell in row[40:].split()] for row in rows}
    # Two ways of solving never round alike, so a difference of zero means that one was compared with itself.
    assert 0 < figures.pop("mSDA, largest difference from the CPU")[0] < ORACLE_TOLERANCE
    assert figures == {
        "mSDA, fit of 5 layers (s)": [2, 3, 1],
        "mSDA, the same in TF32 (s)": [0.75],
        "SDA, each epoch (s)": [0.5, 4, 0.25],
        "SDA, fit of one epoch (s)": [1.5, 9],
    }
    assert last == f"The GPU tests {verdict}."


def test_it_stops_when_there_is_no_gpu(gpu_double, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["gpu.py"])
    gpu_double.status = 35
    with pytest.raises(SystemExit, match="no NVIDIA driver"):
        benchmark.main()
