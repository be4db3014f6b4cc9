"""Each backend operation against NumPy, over odd shapes."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastsda._backends import Activation, get_backend

ACTIVATIONS = {
    Activation.IDENTITY: lambda z: z,
    Activation.TANH: np.tanh,
    Activation.RECTIFIER: lambda z: np.maximum(z, 0),
}
sizes = st.sampled_from([1, 2, 3, 7, 8, 15, 16, 17, 33, 64, 65, 130, 257])
cases = {
    "m": sizes,
    "n": sizes,
    "k": sizes,
    "dtype": st.sampled_from([np.float32, np.float64]),
    "n_threads": st.integers(1, 3),
}
densities = st.sampled_from([0, 0.02, 0.3, 1])
index_types = st.sampled_from([np.int32, np.int64])


def normal(*shape, dtype):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def random_sparse(m, k, density, dtype, index_type=np.int32):
    matrix = sp.csr_array(normal(m, k, dtype=dtype) * (np.random.default_rng(0).random((m, k)) < density))
    matrix.indices, matrix.indptr = matrix.indices.astype(index_type), matrix.indptr.astype(index_type)
    return matrix


def assert_close(actual, expected, dtype):
    assert actual.dtype == dtype
    assert_allclose(actual, expected, rtol=0, atol=2e-4 if dtype == np.float32 else 1e-11)


@given(density=densities, index_type=index_types, activation=st.sampled_from(Activation), **cases)
def test_sparse_product(device, instruction_set, m, n, k, dtype, n_threads, density, index_type, activation):
    backend = get_backend(device, n_threads)
    a, b, bias = (
        random_sparse(m, k, density, dtype, index_type),
        normal(k, n, dtype=dtype),
        normal(n, dtype=dtype),
    )
    with backend.active():
        frame = backend.xp.full((m, n + 5), 7, dtype)
        weights, out = backend.put(b, dtype), frame[:, 2:-3]
        backend.product(a, weights, out, bias=backend.put(bias, dtype), activation=activation)
        backend.add_product(out, a.tocsc(), weights)
        frame = backend.get(frame)
    assert_close(frame[:, 2:-3], ACTIVATIONS[activation](a @ b + bias) + a @ b, dtype)
    assert (frame[:, :2] == 7).all()
    assert (frame[:, -3:] == 7).all()


@given(flips=st.tuples(st.booleans(), st.booleans()), activation=st.sampled_from(Activation), **cases)
def test_dense_product(device, instruction_set, m, n, k, dtype, n_threads, flips, activation):
    backend = get_backend(device, n_threads)
    a, b, x = normal(m, k, dtype=dtype), normal(k, n, dtype=dtype), normal(m, n, dtype=dtype)
    scale, gain, bias = normal(3, n, dtype=dtype)
    with backend.active():
        left, right = (
            backend.put(matrix.T, dtype).T if flip else backend.put(matrix, dtype)
            for matrix, flip in zip((a, b), flips, strict=True)
        )
        parts = {"scale": scale, "x": x, "gain": gain, "bias": bias}
        parts = {name: backend.put(part, dtype) for name, part in parts.items()}
        out = backend.product(left, right, activation=activation, **parts)
        backend.add_product(out, left, right)
        out = backend.get(out)
    assert_close(out, ACTIVATIONS[activation](a @ b * scale + x * gain + bias) + a @ b, dtype)


@given(density=densities, index_type=index_types, square=st.booleans(), **cases)
def test_sparse_scatter(device, instruction_set, m, n, k, dtype, n_threads, density, index_type, square):
    backend, n = get_backend(device, n_threads), m if square else n
    a, b = random_sparse(k, m, density, dtype, index_type), random_sparse(k, n, density, dtype)
    left, right = normal(2, m, dtype=np.float64), normal(2, n, dtype=np.float64)
    with backend.active():
        out = backend.xp.ones((m, n), dtype)
        terms = backend.put(left, np.float64), backend.put(right, np.float64)
        backend.add_scatter(out, a, None if square else b, *terms)
        out = backend.get(out)
    valid = np.tril if square else np.asarray
    assert_close(valid(out), valid(1 + (a.T @ b).toarray() + left.T @ right), dtype)


@given(flip=st.booleans(), **cases)
def test_gram_and_column_sums(device, instruction_set, m, n, k, dtype, n_threads, flip):
    backend, a = get_backend(device, n_threads), normal(k, n, dtype=dtype)
    with backend.active():
        out, sums, squares = backend.xp.ones((n, n), dtype), backend.xp.ones(n), backend.xp.ones(n)
        backend.add_gram(out, backend.put(a.T, dtype).T if flip else backend.put(a, dtype))
        backend.add_column_sums(sums, squares, backend.put(a, dtype))
        out, sums, squares = map(backend.get, (out, sums, squares))
    a = a.astype(np.float64)
    assert_close(np.tril(out), np.tril(1 + a.T @ a), dtype)
    assert_close(sums, 1 + a.sum(axis=0), np.float64)
    assert_close(squares, 1 + (a * a).sum(axis=0), np.float64)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n", [1, 2, 191, 192, 193, 257, 385, 700])
@pytest.mark.slow
def test_inverse_reads_only_the_lower_triangle(device, n, dtype):
    backend, a = get_backend(device, 2), normal(n + 3, n, dtype=np.float64)
    matrix = a.T @ a / n + np.eye(n)
    with backend.active():
        inverse = backend.get(backend.invert(backend.put(np.tril(matrix), dtype)))
    assert_close(inverse @ matrix.astype(dtype), np.eye(n), dtype)


@given(n=st.integers(1, 450), dtype=cases["dtype"], n_threads=cases["n_threads"])
@pytest.mark.slow
def test_inverse_of_any_size(n, dtype, n_threads):
    backend, a = get_backend("cpu", n_threads), normal(9, n, dtype=np.float64)
    matrix = (a.T @ a / n + np.eye(n)).astype(dtype)
    with backend.active():
        inverse = backend.invert(np.tril(matrix))
    assert_close(inverse, np.linalg.inv(matrix), dtype)


@given(
    n=st.sampled_from([1023, 1024, 1025, 3100]), m=sizes, dtype=cases["dtype"], n_threads=cases["n_threads"]
)
def test_column_sums_of_rows_wide_enough_to_share_out(instruction_set, m, n, dtype, n_threads):
    a, (sums, squares) = np.resize(normal(997, dtype=dtype), (m, n + 3))[:, 1:-2], np.zeros((2, n))
    get_backend("cpu", n_threads).add_column_sums(sums, squares, a)
    assert_close(sums, a.sum(axis=0, dtype=np.float64), np.float64)
    assert_close(squares, np.square(a, dtype=np.float64).sum(axis=0), np.float64)


@pytest.mark.parametrize("bad_row", [0, 299])
def test_inverse_refuses_an_indefinite_matrix(device, bad_row):
    backend, matrix = get_backend(device, 2), np.eye(300)
    matrix[bad_row, bad_row] = -1
    with backend.active(), pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        backend.invert(backend.put(matrix, np.float64))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_tanh_is_accurate_to_a_few_ulps(instruction_set, dtype):
    magnitudes = np.concatenate([[0, 1e30], np.logspace(-30, 3, 3001)])
    z = np.concatenate([magnitudes, -magnitudes]).astype(dtype)[None, :]
    out = get_backend("cpu", 1).product(sp.csr_array([[1.0]]), z, activation=Activation.TANH)
    assert_allclose(out, np.tanh(z.astype(np.float64)), rtol=4 * np.finfo(dtype).eps)
    assert np.abs(out).max() == 1


def test_tiles_larger_than_one_cover_the_matrix():
    backend, a = get_backend("cpu", 3), normal(9, 2700, dtype=np.float32)
    gram = np.zeros((2700, 2700), np.float32)
    with backend.active():
        backend.add_gram(gram, a)
        product = backend.product(a.T, a)
    assert_close(product, a.T @ a, np.float32)
    assert_close(gram, np.tril(a.T @ a), np.float32)


def test_sparse_product_of_a_row_does_not_depend_on_its_batch(instruction_set):
    backend, a, b = (
        get_backend("cpu", 2),
        random_sparse(500, 50, 0.2, np.float32),
        normal(50, 603, dtype=np.float32),
    )
    whole = backend.product(a, b, activation=Activation.TANH)
    assert_array_equal(backend.product(a[[17]], b, activation=Activation.TANH), whole[[17]])


@given(m=sizes, n=sizes, dtype=cases["dtype"], n_threads=cases["n_threads"])
def test_subtract_row(device, m, n, dtype, n_threads):
    backend, a, row = (
        get_backend(device, n_threads),
        normal(m, n + 1, dtype=dtype)[:, 1:],
        normal(n, dtype=dtype),
    )
    with backend.active():
        out = backend.xp.empty((m, n), dtype)
        backend.subtract_row(backend.put(a, dtype), backend.put(row, dtype), out)
        assert_array_equal(backend.get(out), a - row)


def test_a_large_host_output_is_an_ordinary_array(device):
    out = get_backend(device, 2).host_output((3001, 3001), np.float32)
    assert (type(out), out.shape, out.dtype, out.flags.owndata) == (
        np.ndarray,
        (3001, 3001),
        np.float32,
        True,
    )
