"""Ctrl-C lands inside a kernel: each call here would take many seconds, and must be left unfinished."""

import numpy as np
import pytest
import scipy.sparse as sp
from support import stopped_by_ctrl_c, untouched_zeros

from fastsda._backends import Weights, get_backend

pytestmark = pytest.mark.slow


@pytest.fixture
def backend():
    backend = get_backend("cpu", 2)
    with backend.active():
        yield backend


def test_dense_product(backend):
    a, out = untouched_zeros(30_000, 3000), untouched_zeros(30_000, 30_000)
    with stopped_by_ctrl_c():
        backend.product(a, a.T, out, bias=np.ones(30_000, np.float32))
    assert out[-1, -1] == 0


def test_gram(backend):
    a, out = untouched_zeros(3000, 40_000), untouched_zeros(40_000, 40_000)
    a[0] = 1
    with stopped_by_ctrl_c():
        backend.add_gram(out, a)
    assert out[-1, -1] == 0


def test_sparse_product(backend):
    a, width = sp.csr_array(np.ones((1000, 2000), np.float32)), 2_000_000
    out = untouched_zeros(1000, width)
    with stopped_by_ctrl_c():
        backend.product(a, untouched_zeros(2000, width), out, bias=np.ones(width, np.float32))
    assert out[-1, -1] == 0


def test_scatter(backend):
    a, out = sp.csr_array(np.ones((200, 20_000), np.float32)), untouched_zeros(20_000, 20_000)
    with stopped_by_ctrl_c():
        backend.add_scatter(out, a, None, *np.zeros((2, 2, 20_000)))
    assert out[-1, -1] == 0


def test_sgd(backend):
    n_rows, width = 1_000_000, 1000
    last_row = sp.csr_array(([1.0], ([n_rows - 1], [0])), (n_rows, width))  # alone can move the encoder
    weights = Weights(*(np.full(shape, 0.01, np.float32) for shape in [(width, width), width] * 2))
    trainer = backend.masked_trainer(weights, noise=0, inclusion=None, batch_size=32, l1=0)
    with stopped_by_ctrl_c():
        trainer.train(last_row, last_row, np.arange(n_rows), 0, 1e-4)
    assert (weights.encoder == np.float32(0.01)).all()
