"""Offsets past 2**31 elements, in memory that is mapped but hardly touched."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from support import bag_of_words, untouched_zeros

from fastsda._backends import Activation, Weights, get_backend

#: The last rows of a matrix this tall and this wide start past 2**31.
HEIGHT, WIDTH = 2**19 + 100, 2**12
LAST = HEIGHT - 20 + np.arange(20)


@pytest.fixture
def backend():
    backend = get_backend("cpu", 2)
    with backend.active():
        yield backend


def normal(*shape):
    return np.random.default_rng(shape).normal(0, 0.1, shape).astype(np.float32)


def spread(matrix):
    """A copy with its rows so far apart that the later half of them start past 2**31."""
    view = untouched_zeros(len(matrix), 2**32 // (len(matrix) - 1) + 2**16)[:, : matrix.shape[1]]
    view[...] = matrix
    return view


def at_the_end(rows):
    whole = untouched_zeros(HEIGHT, *rows.shape[1:])
    whole[LAST] = rows
    return whole


def in_the_last_columns(X):
    return sp.csr_array((X.data, LAST[X.indices], X.indptr), (X.shape[0], HEIGHT))


def test_sparse_product(backend, instruction_set):
    X, weights, out = bag_of_words(9, 20, density=0.3), normal(20, WIDTH), spread(normal(9, WIDTH))
    backend.product(in_the_last_columns(X), at_the_end(weights), out, activation=Activation.TANH)
    assert_allclose(out, np.tanh(X @ weights), atol=1e-5)


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("n_rows", [5, 1400], ids=["within a tile", "between tiles"])
def test_dense_product(backend, n_rows, flip):
    a, b, x, gain = normal(n_rows, 7), normal(7, 20), normal(n_rows, 20), normal(20)
    left, right = (spread(a.T).T, spread(b.T).T) if flip else (spread(a), spread(b))
    out = backend.product(left, right, spread(x), x=spread(x), gain=gain)
    assert_allclose(out, a @ b + x * gain, atol=1e-5)


@pytest.mark.parametrize("flip", [False, True])
def test_gram(backend, flip):
    a, out = normal(5, 1400), spread(np.zeros((1400, 1400)))
    backend.add_gram(out, spread(a.T).T if flip else spread(a))
    assert_allclose(np.tril(out), np.tril(a.T @ a), atol=1e-5)


def test_column_sums(backend, instruction_set):
    a, (sums, squares) = normal(9, 1100), np.zeros((2, 1100))
    backend.add_column_sums(sums, squares, spread(a))
    assert_allclose([sums, squares], [a.sum(axis=0), (a * a).sum(axis=0)], atol=1e-5)


def test_sgd_step(backend, instruction_set):
    X, small = bag_of_words(8, 20, density=0.3), normal(2, 20, WIDTH)
    inclusion = np.resize(np.float32([1, 0]), 20)  # no chance involved, so the columns' numbers do not matter

    def step(place, rows):
        weights = Weights(place(small[0]), normal(WIDTH), place(small[1]), place(normal(20)))
        trainer = backend.masked_trainer(weights, noise=0, inclusion=place(inclusion), batch_size=4, l1=0.01)
        return trainer.train(rows, rows, np.arange(8), 0, 0.01), weights

    (loss, near), (far_loss, far) = step(np.copy, X), step(at_the_end, in_the_last_columns(X))
    assert far_loss == loss
    assert not np.array_equal(near.encoder, small[0])
    assert_array_equal(far.encoder[LAST], near.encoder)
    assert_array_equal(far.decoder[LAST], near.decoder)


def test_more_entries_than_the_kernels_can_index_are_refused(backend):
    rows = sp.csr_array((1, 2))
    rows.indptr = np.array([0, 2**31])  # with its entries, it would take 16 GB
    trainer = backend.masked_trainer(
        Weights(normal(2, 3), normal(3), normal(2, 3), normal(2)), noise=0, inclusion=None, batch_size=1, l1=0
    )
    with pytest.raises(ValueError, match="fewer rows at a time"):
        trainer.train(rows, rows, np.arange(1), 0, 0.1)
