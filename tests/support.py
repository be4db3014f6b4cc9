"""Data and helpers for several test modules."""

import subprocess
import sys
import textwrap

import numpy as np
import scipy.sparse as sp


def bag_of_words(n_rows=200, n_features=60, *, density=0.06, counts=False, seed=0):
    """Rows with topics and a Zipf-like spread of frequencies."""
    rng = np.random.default_rng(seed)
    topics = rng.gamma(0.5, 2, (4, n_features)) / np.sqrt(np.arange(1, n_features + 1))
    rates = topics[rng.integers(4, size=n_rows)] * density / topics.mean()
    values = rng.poisson(rates)
    return sp.csr_array((values if counts else values > 0).astype(np.float32))


def row_blocks(X, size):
    return [X[start : start + size] for start in range(0, X.shape[0], size)]


def python_command(code):
    return [sys.executable, "-P", "-c", textwrap.dedent(code)]


def run_python(code, **options):
    return subprocess.run(python_command(code), capture_output=True, text=True, timeout=120, **options)
