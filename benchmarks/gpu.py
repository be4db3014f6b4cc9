"""Run the GPU tests, then time mSDA and SDA on binarised amazon4 beside PyTorch on the same card.

pip install ".[test,bench,cuda12]"
python benchmarks/gpu.py
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from baselines import gpu_torch

from fastsda import MSDA, SDA
from fastsda._backends import get_backend
from fastsda.datasets import fetch_amazon4

MSDA_SETTINGS = {"noise": 0.7, "n_layers": 5}
NOISE, L1, RATE, BATCH_SIZE = 0.8, 1e-3, 0.2, 128
TIMED_EPOCHS = 5
REPEATS = 3
COMPARED_ROWS = 2000


class Result(NamedTuple):
    measure: str
    fastsda: float
    pytorch: float | None = None
    h100_target: float | None = None


def best_time(fit: Callable[[], object]) -> float:
    """A first run compiles the kernels. A fit ends by copying its weights to the host, so it has finished."""
    fit()
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        fit()
        times.append(time.perf_counter() - start)
    return min(times)


def measure_msda(X: sp.csr_array, device: str, torch_device: str) -> list[Result]:
    model = MSDA(device=device, **MSDA_SETTINGS)
    ours = best_time(lambda: model.fit(X))
    theirs = best_time(lambda: gpu_torch.fit_msda(X, device=torch_device, **MSDA_SETTINGS))
    rows = X[:: max(1, X.shape[0] // COMPARED_ROWS)]
    error = np.abs(model.transform(rows) - MSDA(**MSDA_SETTINGS).fit(X).transform(rows)).max()
    fast = best_time(lambda: model.set_params(precision="fast").fit(X))
    return [
        Result("mSDA, fit of 5 layers (s)", ours, theirs, 1),
        Result("mSDA, the same in TF32 (s)", fast),
        Result("mSDA, largest difference from the CPU", float(error), None, 1e-3),
    ]


def measure_sda(X: sp.csr_array, device: str, torch_device: str) -> list[Result]:
    n_hidden = X.shape[1]
    model = SDA(hidden_layer_sizes=(n_hidden,), noise=NOISE, activation_l1=L1, learning_rate=RATE)
    model.set_params(batch_size=BATCH_SIZE, n_sampled=None, device=device, random_state=0)

    def times(n_epochs: int) -> np.ndarray:
        ours = best_time(lambda: model.set_params(max_epochs=n_epochs).fit(X))
        theirs = best_time(
            lambda: gpu_torch.fit_sda(X, n_hidden, NOISE, L1, RATE, BATCH_SIZE, n_epochs, torch_device)
        )
        return np.array([ours, theirs])

    # The difference leaves out what a fit does only once: drawing the weights, and copying them.
    short, long = times(1), times(1 + TIMED_EPOCHS)
    ours, theirs = (long - short) / TIMED_EPOCHS
    return [Result("SDA, each epoch (s)", ours, theirs, 0.25), Result("SDA, fit of one epoch (s)", *short)]


def table(results: list[Result]) -> str:
    lines = [f"{'':40}{'fastsda':>10}{'PyTorch':>10}{'H100 target':>14}"]
    for measure, *figures in results:
        ours, theirs, target = ("" if figure is None else f"{figure:.3g}" for figure in figures)
        lines.append(f"{measure:40}{ours:>10}{theirs:>10}{target:>14}".rstrip())
    return "\n".join(lines)


def main() -> int:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    try:
        get_backend("cuda", None)  # without a GPU the tests would skip, and so seem to pass
    except (ImportError, RuntimeError, ValueError) as error:
        sys.exit(str(error))
    if not torch.cuda.is_available():
        sys.exit("PyTorch cannot use the GPU. Install a build of it with CUDA.")

    checkout = Path(__file__).resolve().parents[1]
    status = subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "gpu"], cwd=checkout).returncode

    domains = fetch_amazon4(binary=True).values()
    X = sp.csr_array(sp.vstack([part for domain in domains for part in (domain.X_train, domain.X_test)]))
    results = measure_msda(X, "cuda", "cuda") + measure_sda(X, "cuda", "cuda")
    print(f"\n{torch.cuda.get_device_name()}; amazon4, {X.shape[0]:,} x {X.shape[1]:,}; best of {REPEATS}")
    print(table(results))
    print("The GPU tests", "FAILED." if status else "passed.")
    return status


if __name__ == "__main__":
    sys.exit(main())
