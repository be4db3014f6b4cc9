"""Data and helpers for several test modules."""

import _thread
import json
import mmap
import signal
import subprocess
import sys
import textwrap
import threading
import tracemalloc
from contextlib import contextmanager, suppress

import numpy as np
import pytest
import scipy.sparse as sp

from fastsda import MSDA, SDA
from fastsda._persistence.container import write_arrays

#: How far float32 may stray from the float64 oracle. The largest error measured in these tests is 1.2e-5.
ORACLE_TOLERANCE = 5e-5


def small_sda(**parameters):
    defaults = {"hidden_layer_sizes": (12, 8), "max_epochs": 2, "batch_size": 16, "random_state": 0}
    return SDA(**defaults | parameters)


#: One quick estimator for each way of fitting a layer to `bag_of_words()`.
FORMS = {
    "exact": MSDA(n_layers=3),
    "pivots": MSDA(n_layers=3, n_pivots=20, block_size=25),
    "low rank": MSDA(n_layers=3, rank=8, random_state=0),
    "low rank with pivots": MSDA(n_layers=3, rank=8, n_pivots=20, random_state=0),
    "sda": small_sda(),
    "sda with pivots": small_sda(n_pivots=20, block_size=25, n_sampled=10),
}


def bag_of_words(n_rows=200, n_features=60, *, density=0.06, counts=False, seed=0):
    """Rows with topics and a Zipf-like spread of frequencies."""
    rng = np.random.default_rng(seed)
    topics = rng.gamma(0.5, 2, (4, n_features)) / np.sqrt(np.arange(1, n_features + 1))
    rates = topics[rng.integers(4, size=n_rows)] * density / topics.mean()
    values = rng.poisson(rates)
    return sp.csr_array((values if counts else values > 0).astype(np.float32))


def row_blocks(X, size):
    return [X[start : start + size] for start in range(0, X.shape[0], size)]


def write_model(path, tree, arrays):
    """A model file with any contents, and the right checksum."""
    arrays = {name: array for name, array in arrays.items() if name != "checksum"}
    with open(path, "wb") as file:
        write_arrays(file, arrays | {"model": np.frombuffer(json.dumps(tree).encode(), np.uint8)})


def python_command(code):
    return [sys.executable, "-P", "-c", textwrap.dedent(code)]


def run_python(code, **options):
    return subprocess.run(python_command(code), capture_output=True, text=True, timeout=120, **options)


def untouched_zeros(*shape, dtype=np.float32):
    """An array of any size, of which only the pages that are written take memory."""
    if sys.platform != "linux":
        pytest.skip("needs Linux's lazily mapped memory")
    no_reserve = getattr(mmap, "MAP_NORESERVE", 0x4000)
    try:
        memory = mmap.mmap(-1, int(np.prod(shape)) * np.dtype(dtype).itemsize, mmap.MAP_PRIVATE | no_reserve)
    except OSError:
        pytest.skip("needs more address space than this process may map")
    with suppress(OSError):  # a kernel without huge pages refuses
        memory.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(memory, dtype).reshape(shape)


def peak_bytes(function, *arguments):
    """The most memory that a call holds at once, in Python objects and NumPy arrays."""
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@contextmanager
def stopped_by_ctrl_c(delay=0.2):
    """Press Ctrl-C after a moment, and require that to end the block."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    timer = threading.Timer(delay, _thread.interrupt_main)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            timer.start()
            yield
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, handler)


_DOUBTS = {
    "few_labelled_rows": "There are only",
    "small_class": "Some classes have too few",
    "near_chance": "On labelled rows that it had not seen",
    "weak_transfer": "What was learned from the source",
    "little_shared_vocabulary": "The target shares little",
    "repeated_target": "The target repeats",
    "empty_label": "The empty string",
    "checked_rows_in_source": "Some of the checked rows are among",
}


def doubted(*codes):
    """Mark a test whose data are meant to raise these diagnostics. Any other is an error."""
    return pytest.mark.filterwarnings(*(f"ignore:{_DOUBTS[code]}:fastsda.TransferWarning" for code in codes))
