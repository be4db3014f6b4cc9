"""The GPU benchmark's logic, on tiny data: fastsda on the double, and PyTorch on the CPU."""

import sys
from types import SimpleNamespace

import pytest
from baselines import msda_numpy as oracle
from numpy.testing import assert_allclose
from support import bag_of_words

pytest.importorskip("torch", reason="needs PyTorch, from the bench extra")

import gpu as benchmark
from baselines import gpu_torch


def test_the_pytorch_baseline_solves_the_same_equations():
    X = bag_of_words()
    expected = oracle.fit_layer(oracle.fit_transform(X, 0.7, 1)[0], 0.7)
    for ours, reference in zip(gpu_torch.fit_msda(X, 0.7, 2, "cpu")[1], expected, strict=True):
        assert_allclose(ours, reference, atol=1e-4)


@pytest.mark.parametrize(("status", "verdict"), [(0, "passed"), (1, "FAILED")])
def test_the_table_and_the_exit_status(gpu_double, monkeypatch, capsys, status, verdict):
    domain = SimpleNamespace(X_train=bag_of_words(100, 20), X_test=bag_of_words(50, 20))
    monkeypatch.setattr(sys, "argv", ["gpu.py"])
    monkeypatch.setattr(benchmark, "REPEATS", 1)
    monkeypatch.setattr(benchmark, "fetch_amazon4", lambda binary: {"books": domain})
    monkeypatch.setattr(
        benchmark, "subprocess", SimpleNamespace(run=lambda *_, cwd: SimpleNamespace(returncode=status))
    )
    card = SimpleNamespace(is_available=lambda: True, get_device_name=lambda: "Some card")
    monkeypatch.setattr(benchmark, "torch", SimpleNamespace(cuda=card))
    for name in ("measure_msda", "measure_sda"):
        measure = getattr(benchmark, name)
        monkeypatch.setattr(benchmark, name, lambda X, device, _, measure=measure: measure(X, device, "cpu"))

    assert benchmark.main() == status
    title, _, *rows, last = capsys.readouterr().out.strip().splitlines()
    assert title.startswith("Some card; amazon4, 150 x 20")
    assert len(rows) == 4
    assert float(rows[1].split()[-2]) < 1e-3
    assert last == f"The GPU tests {verdict}."


def test_it_stops_when_there_is_no_gpu(gpu_double, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["gpu.py"])
    gpu_double.status = 35
    with pytest.raises(SystemExit, match="no NVIDIA driver"):
        benchmark.main()
